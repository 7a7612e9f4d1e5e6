"""A dialog that ends in a `convert`: its form, its command line, its progress and cancelling."""

from collections.abc import Sequence
from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container, Horizontal
from textual.content import Content
from textual.widgets import Label, ProgressBar, Static

from tfrbrowse.display.safe import safe
from tfrbrowse.display.values import counted
from tfrbrowse.errors import Cancelled, TfrbrowseError
from tfrbrowse.formats import registry
from tfrbrowse.operations.convert import Convert
from tfrbrowse.options import Option
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.output.export import Export, Written
from tfrbrowse.pipeline.progress import Progress
from tfrbrowse.storage.staging import OutputExists
from tfrbrowse.tui.dialog import Confirm, Dialog
from tfrbrowse.tui.form import Form, Typed
from tfrbrowse.tui.tasks import Task
from tfrbrowse.tui.writing.draft import Draft

#: A preview waits this long after a key, since the user may still be typing.
TYPING_PAUSE_SECONDS = 0.15
_WRITING_HINTS = [("Esc", "cancel"), ("b", "browse meanwhile")]
_COMMAND_LINES = 3


def export_of(request: Convert) -> Export:
    return Export(str(request.output), request.force, request.write)


class WritingDialog(Dialog[None]):
    """Subclasses give `panels`, `hints`, `preview` and `complain`."""

    #: What the status line calls the job.
    DOING = "writing"
    BINDINGS = [
        Binding("ctrl+s", "write"),
        Binding("b", "keep_browsing"),
        Binding("ctrl+y", "copy_command"),
    ]
    DEFAULT_CSS = """
    WritingDialog {
        #panels { height: 1fr; margin: 1 0; }
        #advice { height: 1; color: $text-muted; text-wrap: nowrap; text-overflow: ellipsis; }
        #command { max-height: 3; margin-bottom: 1; color: $text-success; }
        #progress { height: 1; margin-bottom: 1; display: none; }
        #progress ProgressBar, #progress Bar { width: 1fr; }
        #written { padding-left: 2; }
        &.writing #progress { display: block; }
        &.cramped #panels, &.cramped #command { margin: 0; }
    }
    """

    def __init__(self, title: str, draft: Draft, rows: Sequence[Sequence[Option]]) -> None:
        super().__init__(title)
        self.draft = draft
        titles = {name: format.title for name, format in registry.FORMATS.items()}
        self.form = Form(rows, draft.values, self._typed, titles)
        self.writing: Task | None = None
        # The job may outlive the dialog, which then no longer knows its app.
        self._owner = self.browser

    def panels(self) -> ComposeResult:
        """The form, and whatever goes with it."""
        raise NotImplementedError

    def hints(self) -> list[tuple[str, str]]:
        raise NotImplementedError

    def preview(self, job: Job, request: Convert) -> None:
        """Starts to show what would be written."""
        raise NotImplementedError

    def complain(self, error: TfrbrowseError) -> None:
        """Shows why nothing can be written."""
        raise NotImplementedError

    def request(self) -> Convert:
        return self.draft.request()

    def body(self) -> ComposeResult:
        with Container(id="panels"):
            yield from self.panels()
        yield Static(id="advice")
        yield Static(id="command")
        with Horizontal(id="progress"):
            yield ProgressBar(show_eta=False)
            yield Label(id="written")

    def on_mount(self) -> None:
        self.call_after_refresh(self.show_draft)

    def on_descendant_focus(self) -> None:
        self._advise()

    def show_draft(self) -> None:
        """Brings the form, the command and the preview in line with the draft."""
        draft = self.draft
        self.form.offer_only(draft.applies)
        self._advise()
        if not self.writing and (request := self._checked()):
            self.preview(draft.job(request), request)

    def action_close(self) -> None:
        if self.writing:
            self.writing.cancel()
        else:
            self.dismiss()

    def action_keep_browsing(self) -> None:
        """The status line goes on showing the progress, and ctrl+c cancels."""
        if self.writing:
            self.dismiss()

    def action_copy_command(self) -> None:
        if request := self._checked():
            self.browser.copy(request.command_line(), "the command")

    def action_write(self) -> None:
        if self.writing or not (request := self._checked()):
            return
        job = self.draft.job(request)
        self._progressed(Progress(0, None))
        task = self.browser.tasks.start_job(
            self.DOING,
            job,
            request.apply,
            partial(self._wrote, job, request),
            failed=self._failed,
            progressed=self._progressed,
            precious=True,
        )
        self._set_writing(task)

    def _typed(self, name: str, value: Typed) -> None:
        before = self.draft.values | {name: value}
        self.draft.set(name, value)
        self.form.show(
            {key: now for key, now in self.draft.values.items() if now != before.get(key)}
        )
        self.show_draft()

    def _advise(self) -> None:
        self.query_one("#advice", Static).update(Content(safe(self.form.advice(), 300)))
        self.show_hints(_WRITING_HINTS if self.writing else self.hints())

    def _checked(self) -> Convert | None:
        """Shows the command, or why there is none."""
        command = self.query_one("#command", Static)
        try:
            request = self.request()
            export_of(request).check()
            self.draft.job(request)
        except TfrbrowseError as error:
            self._refuse(error)
            command.update("")
            return None
        line = safe(request.command_line(), _COMMAND_LINES * self.frame.size.width - 20)
        command.update(Content.assemble(("$ ", "dim"), line))
        return request

    def _refuse(self, error: TfrbrowseError) -> None:
        # A preview that is still on its way would cover the complaint.
        self.browser.tasks.drop(self)
        self.complain(error)

    @property
    def _is_open(self) -> bool:
        return self in self._owner.screen_stack

    def _set_writing(self, writing: Task | None) -> None:
        self.writing = writing
        if not self._is_open:
            return
        self.set_class(writing is not None, "writing")
        self.query_one("#panels").disabled = writing is not None
        self.set_focus(None if writing else self.query(self.AUTO_FOCUS or "*").first())
        self._advise()

    def _progressed(self, progress: Progress) -> None:
        if self._is_open:
            total = None if progress.fraction is None else 1
            self.query_one(ProgressBar).update(total=total, progress=progress.fraction or 0)
            self.query_one("#written", Label).update(counted(progress.records, "record"))

    def _wrote(self, job: Job, request: Convert, written: Written) -> None:
        account = job.account.lines() if request.mends else []
        self._owner.say(*account, *written.remarks())
        self.draft.written()
        self._set_writing(None)
        if self._is_open and self.is_current:
            self.dismiss()

    def _failed(self, error: TfrbrowseError) -> None:
        self._set_writing(None)
        if isinstance(error, Cancelled):
            self._owner.say("Cancelled. Nothing was written.")
        elif not self._is_open:
            self._owner.say(str(error), "Nothing was written.", severity="error")
        elif isinstance(error, OutputExists) and not self.draft.force:
            question = Confirm("Replace", f"{error.obstacle} Write over it?")
            self.app.push_screen(question, self._answered)
        else:
            self._refuse(TfrbrowseError(f"Nothing was written. {error}"))

    def _answered(self, may_replace: bool | None) -> None:
        if may_replace:
            self.draft.force = True
            self.action_write()

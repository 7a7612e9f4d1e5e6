"""A dialog that ends in a `convert`: its command line, its progress, and cancelling it."""

from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Label, ProgressBar, Static

from tfrbrowse.display.safe import safe
from tfrbrowse.display.values import counted
from tfrbrowse.errors import Cancelled, TfrbrowseError
from tfrbrowse.operations.convert import Convert
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.output.export import Export, Written
from tfrbrowse.pipeline.progress import Progress
from tfrbrowse.tui.dialog import Dialog
from tfrbrowse.tui.shell.overlay import Confirm
from tfrbrowse.tui.tasks import Task

_WRITING_HINTS = [("Esc", "cancel"), ("b", "browse meanwhile")]


def export_of(request: Convert) -> Export:
    return Export(str(request.output), request.force, request.write)


class WritingDialog(Dialog[None]):
    """Its body has a #form, which is disabled while it writes, and ends in `ending()`."""

    #: What the status line calls the job.
    DOING = "writing"
    BINDINGS = [
        Binding("ctrl+s", "write"),
        Binding("b", "keep_browsing"),
        Binding("ctrl+y", "copy_command"),
    ]
    DEFAULT_CSS = """
    WritingDialog {
        #command { max-height: 3; margin-bottom: 1; color: $text-success; }
        #progress { height: 1; margin-bottom: 1; display: none; }
        #progress ProgressBar, #progress Bar { width: 1fr; }
        #written { padding-left: 2; }
        &.writing #progress { display: block; }
    }
    """

    def __init__(self, title: str) -> None:
        super().__init__(title)
        self.writing: Task | None = None
        # The job may outlive the dialog, which then no longer knows its app.
        self._owner = self.browser

    def prepare(self) -> tuple[Job, Convert]:
        raise NotImplementedError

    def complain(self, error: TfrbrowseError) -> None:
        raise NotImplementedError

    def allow_replacing(self) -> None:
        raise NotImplementedError

    def hints(self) -> list[tuple[str, str]]:
        raise NotImplementedError

    def wrote(self) -> None:
        raise NotImplementedError

    def ending(self) -> ComposeResult:
        yield Static(id="command")
        with Horizontal(id="progress"):
            yield ProgressBar(show_eta=False)
            yield Label(id="written")

    def checked(self) -> tuple[Job, Convert] | None:
        """Shows the command, or why there is none."""
        command = self.query_one("#command", Static)
        try:
            job, request = self.prepare()
            export_of(request).check()
        except TfrbrowseError as error:
            self.complain(error)
            command.update("")
            return None
        line = safe(request.command_line(), 3 * self.frame.size.width - 20)
        command.update(Content.assemble(("$ ", "dim"), line))
        return job, request

    def update_hints(self) -> None:
        self.show_hints(_WRITING_HINTS if self.writing else self.hints())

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
        if ready := self.checked():
            self.browser.copy(ready[1].command_line(), "the command")

    def action_write(self) -> None:
        if self.writing or not (ready := self.checked()):
            return
        job, request = ready
        self._progressed(Progress(0, None))
        self._set_writing(
            self.browser.tasks.start_job(
                self.DOING,
                job,
                request.apply,
                partial(self._wrote, job),
                failed=partial(self._failed, request),
                progressed=self._progressed,
                precious=True,
            )
        )

    @property
    def _is_open(self) -> bool:
        return self in self._owner.screen_stack

    def _set_writing(self, writing: Task | None) -> None:
        self.writing = writing
        if not self._is_open:
            return
        self.set_class(writing is not None, "writing")
        self.query_one("#form").disabled = writing is not None
        if writing:
            self.set_focus(None)
        else:
            self.query_one(self.AUTO_FOCUS or "*").focus()
        self.update_hints()

    def _progressed(self, progress: Progress) -> None:
        if self._is_open:
            total = None if progress.fraction is None else 1
            self.query_one(ProgressBar).update(total=total, progress=progress.fraction or 0)
            self.query_one("#written", Label).update(counted(progress.records, "record"))

    def _wrote(self, job: Job, written: Written) -> None:
        self._owner.say(*(job.account.lines() if job.selection.mends else ()), *written.remarks())
        self.wrote()
        self._set_writing(None)
        if self._is_open and self.is_current:
            self.dismiss()

    def _failed(self, request: Convert, error: TfrbrowseError) -> None:
        self._set_writing(None)
        obstacle, is_in_the_way, _ = str(error).partition(" Pass --force")
        if isinstance(error, Cancelled):
            self._owner.say("Cancelled. Nothing was written.")
        elif not self._is_open:
            self._owner.say(str(error), "Nothing was written.", severity="error")
        elif is_in_the_way and not request.force:
            self.app.push_screen(Confirm("Replace", f"{obstacle} Write over it?"), self._confirmed)
        else:
            self.complain(TfrbrowseError(f"Nothing was written. {error}"))

    def _confirmed(self, yes: bool | None) -> None:
        if yes:
            self.allow_replacing()
            self.action_write()

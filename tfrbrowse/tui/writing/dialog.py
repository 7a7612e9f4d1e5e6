"""A dialog that ends in a `convert`: its form, preview, command line, progress and cancelling."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.widget import Widget

from tfrbrowse.display.pages.page import Page
from tfrbrowse.display.safe import safe
from tfrbrowse.display.spans import Span
from tfrbrowse.errors import Cancelled, TfrbrowseError
from tfrbrowse.formats import registry
from tfrbrowse.operations.convert import Convert
from tfrbrowse.options import Option
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.output.export import Export, Written
from tfrbrowse.records.schema import Schema
from tfrbrowse.storage.staging import OutputExists
from tfrbrowse.tui.dialog import Dialog
from tfrbrowse.tui.form import Form, Typed
from tfrbrowse.tui.lists import Entries, ListLine, PageView, meter, note, plain
from tfrbrowse.tui.shell.hints import Hint
from tfrbrowse.tui.tasks import BackgroundTask
from tfrbrowse.tui.writing.draft import ConvertDraft

#: A preview waits this long after a key, since the user may still be typing.
_TYPING_PAUSE_SECONDS = 0.15
_WRITING_HINTS = [("Esc", "cancel"), ("b", "browse meanwhile")]
#: The command, and the notices, each take no more lines than this.
_MOST_LINES = 3


class Previewed(NamedTuple):
    heading: str
    lines: list[list[Span]]
    notices: list[str]
    #: Of the records that would be written.
    schema: Schema


def export_of(request: Convert) -> Export:
    return Export(str(request.output), request.force, request.write)


class WritingDialog(Dialog[None]):
    """Subclasses give `previewer`, which works off the UI thread, and `learn`."""

    #: What the status line calls the job.
    DOING = "writing"
    BINDINGS = [
        Binding("ctrl+s", "write"),
        Binding("b", "keep_browsing"),
        Binding("ctrl+y", "copy_command"),
    ]
    DEFAULT_CSS = """
    WritingDialog {
        Form { max-height: 50%; margin-bottom: 1; }
        #middle { height: 1fr; }
        PageView { background: $surface; }
        PageView:focus { background-tint: $foreground 5%; }
    }
    """

    def __init__(self, title: str, draft: ConvertDraft, rows: Sequence[Sequence[Option]]) -> None:
        super().__init__(title)
        self.draft = draft
        titles = {name: format.title for name, format in registry.FORMATS.items()}
        self.form = Form(rows, draft.values, self._typed, titles)
        self.preview = PageView(resized=self.show_draft)
        self.preview.shows_cursor = False
        self.writing: BackgroundTask | None = None
        self._previewed: Previewed | None = None
        #: Under the preview: its notices or an error, and then the command.
        self._footer = Entries()
        self._footer.can_focus = False
        self._notices: list[ListLine] = []
        self._command: list[ListLine] = []

    def previewer(self, request: Convert, width: int) -> Callable[[Job], Previewed]:
        raise NotImplementedError

    def learn(self, schema: Schema) -> None:
        """Takes in the keys that a preview has found."""
        raise NotImplementedError

    def middle_widgets(self) -> list[Widget]:
        return [self.preview]

    def hints(self) -> Sequence[Hint]:
        return self.HINTS

    def request(self) -> Convert:
        return self.draft.request()

    def body(self) -> ComposeResult:
        yield from (self.form, Horizontal(*self.middle_widgets(), id="middle"), self._footer)

    def on_descendant_focus(self) -> None:
        self._show_footer()

    def show_draft(self) -> None:
        """Brings the form, the command and the preview in line with the draft."""
        self.form.offer_only(self.draft.applies)
        if not self.writing and (request := self._checked()):
            self.browser.tasks.start_job(
                "previewing",
                self.draft.job(request),
                self.previewer(request, self.preview.size.width - 1),
                self._show_preview,
                failed=self.complain,
                slot=self,
                delay=_TYPING_PAUSE_SECONDS,
            )

    def complain(self, error: TfrbrowseError | str) -> None:
        """Says why nothing can be written. The last preview stays, dimmed."""
        # A preview that is still on its way would cover the complaint.
        self.browser.tasks.drop(self)
        if last := self._previewed:
            dimmed = [[(text, "dim") for text, _ in line] for line in last.lines]
            self.preview.show(Page.of(dimmed, last.heading), 0)
        self._notices = note(str(error), "error", self.text_width)
        self._show_footer()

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
        task = self.browser.tasks.start_job(
            self.DOING,
            job,
            request.apply,
            partial(self._wrote, job, request),
            failed=self._failed,
            progressed=lambda progress: self._show_footer(),
            precious=True,
        )
        self._set_writing(task)

    def _typed(self, name: str, value: Typed) -> None:
        """Other fields may follow from this one."""
        before = self.draft.values | {name: value}
        self.draft.set(name, value)
        after = self.draft.values
        self.form.show(
            {other: after[other] for other in after if after[other] != before.get(other)}
        )
        self.show_draft()

    def _checked(self) -> Convert | None:
        """Shows the command, or why there is none."""
        try:
            request = self.request()
            export_of(request).check()
            self.draft.job(request)
        except TfrbrowseError as error:
            self._command = []
            self.complain(error)
            return None
        command = safe(f"$ {request.command_line()}", (_MOST_LINES - 1) * self.text_width)
        self._command = note(command, "bytes", self.text_width)
        self._show_footer()
        return request

    def _show_preview(self, previewed: Previewed) -> None:
        self._previewed = previewed
        self.learn(previewed.schema)
        self.preview.show(Page.of(previewed.lines, previewed.heading), 0)
        notices = dict.fromkeys([*self.draft.notices, *previewed.notices])
        self._notices = [line for text in notices for line in note(text, "float", self.text_width)]
        self._show_footer()

    def _show_footer(self) -> None:
        if self not in self.browser.screen_stack:
            return  # The job may outlive the dialog.
        advice = plain((f" {safe(self.form.advice(), 300)}", "dim"))
        status = meter(self.writing.progress) if self.writing else advice
        entries = [*self._notices[: _MOST_LINES + 1], status, *self._command]
        self._footer.styles.height = len(entries)
        self._footer.show(entries)
        self.hint_bar.show(_WRITING_HINTS if self.writing else self.hints())

    def _set_writing(self, writing: BackgroundTask | None) -> None:
        self.writing = writing
        if self in self.browser.screen_stack:
            self.form.disabled = self.query_one("#middle").disabled = writing is not None
            self.set_focus(None if writing else self.query(self.AUTO_FOCUS or "*").first())
            self._show_footer()

    def _wrote(self, job: Job, request: Convert, written: Written) -> None:
        account = job.account.lines() if request.mends else []
        self.browser.say(*account, *written.remarks())
        self.draft.written()
        self._set_writing(None)
        self.dismiss()

    def _failed(self, error: TfrbrowseError) -> None:
        self._set_writing(None)
        if isinstance(error, Cancelled):
            self.browser.say("Cancelled. Nothing was written.")
        elif self not in self.browser.screen_stack:
            self.browser.say(str(error), "Nothing was written.", severity="error")
        elif isinstance(error, OutputExists) and not self.draft.force:
            self.browser.ask_to_replace(error.obstacle, self._write_over)
        else:
            self.complain(f"Nothing was written. {error}")

    def _write_over(self) -> None:
        self.draft.force = True
        self.action_write()

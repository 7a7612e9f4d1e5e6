"""The edit dialog. It fills in a Convert, and shows what that does to a record."""

from typing import Any
from weakref import WeakKeyDictionary

from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.widgets import Static

from tfrbrowse.display.safe import safe
from tfrbrowse.errors import TfrbrowseError
from tfrbrowse.operations.convert import Convert
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.stages import planning
from tfrbrowse.storage.locations.paths import natural_key
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.edit.draft import Draft
from tfrbrowse.tui.edit.form import Form
from tfrbrowse.tui.edit.preview import BeforeAndAfter
from tfrbrowse.tui.export.writing import WritingDialog

#: What was typed is still there after Esc.
_drafts: "WeakKeyDictionary[Browser, Draft]" = WeakKeyDictionary()


def show(browser: Browser, **options: Any) -> None:
    """Filled in with these options of `convert`, or else as it was left."""
    if options or browser not in _drafts:
        _drafts[browser] = Draft(browser.state, **options)
    browser.push_screen(EditDialog(_drafts[browser]))


class EditDialog(WritingDialog):
    AUTO_FOCUS = ".put"
    DOING = "editing"
    BINDINGS = [
        Binding("ctrl+t", "apply"),
        Binding("pagedown", "step(1)"),
        Binding("pageup", "step(-1)"),
    ]
    DEFAULT_CSS = """
    EditDialog {
        #advice { height: 1; color: $text-muted; text-wrap: nowrap; text-overflow: ellipsis; }
        #form, #advice, BeforeAndAfter { margin: 1 0; }
        &.cramped #form, &.cramped #advice, &.cramped BeforeAndAfter { margin: 0; }
        &.cramped #command { margin: 0; }
    }
    """

    def __init__(self, draft: Draft) -> None:
        super().__init__("Edit")
        self.draft = draft
        self._row = self.browser.state.row
        self._form = Form(draft, self._changed)
        self._preview = BeforeAndAfter(self.browser.tasks, self._learn)
        self._learn([key.name for key in self.browser.state.columns.every if key])

    def body(self) -> ComposeResult:
        yield self._form
        yield Static(id="advice")
        yield self._preview
        yield from self.ending()

    def on_mount(self) -> None:
        self.update_hints()
        self.call_after_refresh(self._changed)

    @on(events.DescendantFocus)
    def _advise(self) -> None:
        self.query_one("#advice", Static).update(Content(safe(self._form.advice(), 300)))

    def on_input_submitted(self) -> None:
        self._form.action_row(1)

    def prepare(self) -> tuple[Job, Convert]:
        request = self.draft.request()
        return self.draft.job(request), request

    def complain(self, error: TfrbrowseError) -> None:
        self._preview.complain(error)

    def allow_replacing(self) -> None:
        self.draft.force = True

    def wrote(self) -> None:
        self.draft.written()

    def hints(self) -> list[tuple[str, str]]:
        return [
            ("ctrl+s", "write"),
            ("ctrl+t", "try in table"),
            ("PgDn", "next record"),
            ("ctrl+y", "copy"),
            ("Esc", "close"),
        ]

    def action_step(self, step: int) -> None:
        self._row = max(0, min(self._row + step, self.browser.state.row_count - 1))
        self._changed()

    def action_apply(self) -> None:
        """Shows every record with the renames, puts and drops. Nothing is written."""
        browser, edits = self.browser, self.draft.edits()

        def check(job: Job) -> None:
            planning.edits(edits, job.dataset, job.notify, thorough=False)

        def apply(_: None) -> None:
            self.dismiss()
            browser.edit(edits)

        if not self.writing:
            job = browser.state.stored_job()
            browser.tasks.start_job(
                "checking the edits", job, check, apply, failed=self.complain, slot=self
            )

    def _changed(self) -> None:
        state = self.browser.state
        self._advise()
        if not self.writing and (ready := self.checked()):
            number = state.number_at(self._row) if self._row < state.row_count else None
            self._preview.start(ready[0], number)

    def _learn(self, names: list[str]) -> None:
        self._form.names[:] = sorted(set(filter(str.isprintable, names)), key=natural_key)

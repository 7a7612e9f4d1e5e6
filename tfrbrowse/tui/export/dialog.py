"""The export and conversion dialog. It fills in a Convert, and applies it."""

from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.widgets import Input

from tfrbrowse.errors import TfrbrowseError
from tfrbrowse.formats.options import ReadOptions
from tfrbrowse.operations.convert import Convert
from tfrbrowse.pipeline.job import Job
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.export.draft import Draft
from tfrbrowse.tui.export.fields import Fields
from tfrbrowse.tui.export.input_options import InputOptions, has_input_options
from tfrbrowse.tui.export.key_list import KeyList
from tfrbrowse.tui.export.preview import PreviewPane
from tfrbrowse.tui.export.writing import WritingDialog, export_of


def open_export(browser: Browser) -> None:
    browser.push_screen(ExportDialog(Draft(browser.state)))


class ExportDialog(WritingDialog):
    AUTO_FOCUS = "#output"
    DOING = "exporting"
    BINDINGS = [Binding("down", "app.focus('keys')"), Binding("ctrl+o", "input_options")]
    DEFAULT_CSS = """
    ExportDialog {
        &.cramped Fields .row { margin-top: 0; }
        #form, #middle { height: 1fr; }
        #middle { margin: 1 0; }
        #keys { width: 34%; min-width: 26; max-width: 48; height: 100%; }
    }
    """

    def __init__(self, draft: Draft) -> None:
        converts = draft.format.name == "tfrecord"
        super().__init__("Convert" if converts else "Export")
        self.draft = draft
        self._keys = KeyList(draft, self._changed)
        self._fields = Fields(draft, self._changed)
        self._preview = PreviewPane(self.browser.tasks, draft, self._keys.redraw)

    def body(self) -> ComposeResult:
        with Vertical(id="form"):
            yield self._fields
            with Horizontal(id="middle"):
                yield self._keys
                yield self._preview
        yield from self.ending()

    def on_mount(self) -> None:
        self.call_after_refresh(self._fields.show_draft)
        self.call_after_refresh(self._changed)

    @on(events.DescendantFocus)
    def _focus_moved(self) -> None:
        self.update_hints()

    def on_input_submitted(self) -> None:
        self.action_write()

    def on_button_pressed(self) -> None:
        self.action_write()

    def action_input_options(self) -> None:
        def chosen(options: ReadOptions | None) -> None:
            self.draft.choose_read(options or self.draft.read)
            self._changed()

        if has_input_options(self.draft) and not self.writing:
            self.app.push_screen(InputOptions(self.draft), chosen)

    def prepare(self) -> tuple[Job, Convert]:
        job = self.draft.job()
        return job, self.draft.request(job)

    def complain(self, error: TfrbrowseError) -> None:
        self._preview.complain(error)

    def allow_replacing(self) -> None:
        self.draft.force = True

    def wrote(self) -> None:
        self.draft.written()

    def hints(self) -> list[tuple[str, str]]:
        hints = [("ctrl+s", "write"), ("Tab", "next")]
        if self._keys.has_focus:
            hints += [("Space", "tick"), ("a", "all")] + [("t", "type")] * self.draft.reads("types")
        else:
            hints += [("↓", "keys")] * isinstance(self.focused, Input)
            hints += [("ctrl+o", "input")] * has_input_options(self.draft)
            hints += [("ctrl+y", "copy")]
        return [*hints, ("Esc", "close")]

    def _changed(self) -> None:
        """Brings the keys, the command and the preview in line with the draft."""
        self._keys.redraw()
        if not self.writing and (ready := self.checked()):
            self._preview.start(ready[0], export_of(ready[1]))

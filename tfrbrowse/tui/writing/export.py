"""The export and conversion dialog: a file, its format, the keys, and a preview of the output."""

import re
from collections.abc import Callable
from itertools import cycle

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from tfrbrowse.display.spans import Span, wrapped
from tfrbrowse.display.values import counted
from tfrbrowse.errors import UsageError
from tfrbrowse.formats.options import ReadOptions
from tfrbrowse.operations.convert import Convert
from tfrbrowse.options import Option
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.output.preview import preview
from tfrbrowse.records.schema import Schema
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.dialog import Dialog
from tfrbrowse.tui.form import Form, Typed
from tfrbrowse.tui.writing.dialog import Previewed, WritingDialog, export_of
from tfrbrowse.tui.writing.draft import SCOPE, ConvertDraft, input_stem, is_format_option
from tfrbrowse.tui.writing.key_list import KeyList

_JSON_KEY = re.compile(r'("[^"]*":)')


def show(browser: Browser) -> None:
    """TFRecords are exported as JSON Lines, and other formats are converted to TFRecords."""
    state = browser.state
    stem = input_stem(state.dataset)
    converts = any(source.format != "tfrecord" for source in state.dataset.sources)
    draft = ConvertDraft(state, f"{stem}.tfrecord" if converts else f"{stem}-export.jsonl")
    # Whoever converts a file, and has pointed at nothing, wants more than one row of it.
    if state.selected or state.matches or not converts:
        draft.set(SCOPE, list(draft.scopes)[-1])
    browser.push_screen(ExportDialog("Convert" if converts else "Export", draft))


def show_corrected(browser: Browser) -> None:
    """Every record, as a TFRecord file."""
    draft = ConvertDraft(browser.state, f"{input_stem(browser.state.dataset)}-corrected.tfrecord")
    browser.push_screen(ExportDialog("Write a corrected copy", draft))


def _rows(draft: ConvertDraft) -> list[list[Option]]:
    options = Convert.options()
    of_formats = [
        option
        for name, option in options.items()
        if is_format_option(name) and option.heading == "Output" and name != "compression"
    ]
    # A row is headed by a label, which a flag in the middle of a row does not have.
    of_formats.sort(key=lambda option: option.kind == "flag")
    return [
        [options["output"]._replace(help="The new file. Its name tells its format.")],
        [options["to"]._replace(help="The format to write."), options["compression"]],
        of_formats,
        [draft.scope_option, options["skip_damaged"]],
    ]


class ExportDialog(WritingDialog):
    AUTO_FOCUS = ".output"
    DOING = "exporting"
    BINDINGS = [Binding("ctrl+o", "input_options")]
    DEFAULT_CSS = """
    ExportDialog #keys { width: 34%; min-width: 26; max-width: 48; margin-right: 1; }
    ExportDialog PageView { width: 1fr; }
    """

    def __init__(self, title: str, draft: ConvertDraft) -> None:
        super().__init__(title, draft, _rows(draft))
        state = self.browser.state
        self._keys = KeyList(draft, self.show_draft)
        self._keys.add({key.name for key in state.columns.every if key})
        self._keys.add({key.name for key in state.columns.hidden if key}, left_out=True)
        if state.inference:
            self._keys.learn(state.inference.schema)
        # The files have been chosen by now, and with them the split.
        self._input_options = [
            option
            for name, option in ReadOptions.options().items()
            if draft.applies(name) and name != "split"
        ]

    def middle_widgets(self) -> list[Widget]:
        return [self._keys, self.preview]

    def hints(self) -> list[tuple[str, str]]:
        hints = [("ctrl+s", "write"), ("Tab", "next")]
        if self._keys.has_focus:
            hints += [("Space", "tick"), ("a", "all")]
            if self.draft.applies("types"):
                hints.append(("t", "type"))
        else:
            if self._input_options:
                hints.append(("ctrl+o", "input"))
            hints.append(("ctrl+y", "copy"))
        return [*hints, ("Esc", "close")]

    def request(self) -> Convert:
        if self._keys.has_none_ticked:
            raise UsageError("Tick at least one key.")
        return super().request()

    def previewer(self, request: Convert, width: int) -> Callable[[Job], Previewed]:
        numbers, format = self.draft.scope.first_numbers, self.draft.format.name

        def make(job: Job) -> Previewed:
            notices: list[str] = []
            shown = preview(job, export_of(request), numbers, notices.append)
            lines = [spans for line in shown.lines for spans in _styled(line, format, width)]
            heading = f" Preview of {counted(shown.schema.sampled, 'record')}"
            return Previewed(heading, lines, notices, shown.schema)

        return make

    def learn(self, schema: Schema) -> None:
        self._keys.learn(schema)

    def on_input_submitted(self) -> None:
        self.action_write()

    def action_input_options(self) -> None:
        def apply(typed: dict[str, Typed]) -> None:
            if typed:
                self.draft.update(**typed)
                self._keys.forget()
                self.show_draft()

        if self._input_options and not self.writing:
            self.app.push_screen(InputOptions(self._input_options, self.draft, apply))


def _styled(line: str, format: str, width: int) -> list[list[Span]]:
    """JSON and text are wrapped. A table is cut, so that its columns stay in line."""
    if line.startswith("#"):
        return [[(f" {line}", "dim")]]
    if "json" in format:
        # Splitting puts what the pattern matched at the odd places.
        pieces = (_JSON_KEY.split(f" {part}") for part in wrapped(line, width - 1))
        return [list(zip(texts, cycle(["", "key"]))) for texts in pieces]
    return [
        [(f" {part}", "")] for part in (wrapped(line, width - 1) if format == "text" else [line])
    ]


class InputOptions(Dialog[None]):
    """How the input is read: a field for each option that its format takes."""

    HINTS = (("Enter", "apply"), ("Tab", "next"), ("Esc", "close"))
    BINDINGS = [Binding("ctrl+s", "apply")]
    DEFAULT_CSS = """
    InputOptions Form { margin: 1 0; }
    InputOptions #advice { height: 2; color: $text-muted; }
    """

    def __init__(
        self, options: list[Option], draft: ConvertDraft, apply: Callable[[dict[str, Typed]], None]
    ) -> None:
        super().__init__("Input options", classes="small")
        self._typed: dict[str, Typed] = {}
        self._apply = apply
        self._form = Form([[option] for option in options], draft.values, self._typed.__setitem__)

    def body(self) -> ComposeResult:
        yield self._form
        yield Static(id="advice")

    def on_descendant_focus(self) -> None:
        self.query_one("#advice", Static).update(Content(self._form.advice()))

    def on_input_submitted(self) -> None:
        self.action_apply()

    def action_apply(self) -> None:
        self.dismiss()
        self._apply(self._typed)

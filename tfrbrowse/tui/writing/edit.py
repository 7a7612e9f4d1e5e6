"""The edit dialog: every option that changes or chooses records, and what they do to one."""

from functools import partial
from weakref import WeakKeyDictionary

from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.widgets import Static

from tfrbrowse.display.safe import safe
from tfrbrowse.errors import TfrbrowseError
from tfrbrowse.formats.options import OutputOptions
from tfrbrowse.operations.convert import Convert
from tfrbrowse.options import Option
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.selection import Selection
from tfrbrowse.storage.locations.paths import natural_key
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.form import rows_of
from tfrbrowse.tui.writing.comparison import Comparison, Line, Side, compare
from tfrbrowse.tui.writing.dialog import TYPING_PAUSE_SECONDS, WritingDialog
from tfrbrowse.tui.writing.draft import Draft, input_stem

#: The browser sets these in other ways: by the selection, the columns, B, = and its command line.
_NOT_IN_THE_FORM = ("records", "keys", "vocab", "temp_dir", "patch")
#: What was typed is still there after Esc.
_drafts: WeakKeyDictionary[Browser, Draft] = WeakKeyDictionary()


def show(browser: Browser, **options: object) -> None:
    """With these options of `convert` on top of the table's edits, or else as it was left."""
    state = browser.state
    if options or browser not in _drafts:
        ending = ".tfrecord.gz" if state.dataset.paths[0].endswith(".gz") else ".tfrecord"
        _drafts[browser] = Draft(state, f"{input_stem(state.dataset)}-edited{ending}")
    draft = _drafts[browser]
    draft.catch_up()
    draft.add(**options)
    browser.push_screen(EditDialog(draft))


def _rows(draft: Draft) -> list[list[Option]]:
    options = Convert.options()
    names = [*Selection.options(), *OutputOptions.options()]
    output = options["output"]._replace(help="The new file. The input is never changed.")
    return [
        [output, options["shard_size"]],
        [draft.scope_option],
        *rows_of(options[name] for name in names if name not in _NOT_IN_THE_FORM),
    ]


class EditDialog(WritingDialog):
    AUTO_FOCUS = ".put"
    DOING = "editing"
    BINDINGS = [
        Binding("ctrl+t", "try_in_table"),
        Binding("pagedown", "step(1)"),
        Binding("pageup", "step(-1)"),
    ]
    DEFAULT_CSS = """
    EditDialog {
        Form { max-height: 60%; margin-bottom: 1; }
        #record { height: 1fr; }
        #lines-area { background: $surface; scrollbar-size-vertical: 1; }
        #lines-area:focus { background-tint: $foreground 5%; }
        #lines.stale { text-opacity: 45%; }
        #trouble { max-height: 3; color: $text-warning; display: none; }
        #trouble.error { color: $text-error; text-style: bold; }
        &.cramped Form { margin: 0; }
    }
    """

    def __init__(self, draft: Draft) -> None:
        super().__init__("Edit", draft, _rows(draft))
        state = self.browser.state
        self._row = state.row
        self._lines, self._trouble = Static(id="lines"), Static(id="trouble")
        self._learn([key.name for key in state.columns.every if key])

    def panels(self) -> ComposeResult:
        yield self.form
        yield Vertical(VerticalScroll(self._lines, id="lines-area"), self._trouble, id="record")

    def hints(self) -> list[tuple[str, str]]:
        return [
            ("ctrl+s", "write"),
            ("ctrl+t", "try in table"),
            ("PgDn", "next record"),
            ("ctrl+y", "copy"),
            ("Esc", "close"),
        ]

    def preview(self, job: Job, request: Convert) -> None:
        state = self.browser.state
        number = state.number_at(self._row) if self._row < state.row_count else None
        value_width = max(12, self._lines.size.width * 3 // 10 - 14)
        self.browser.tasks.start_job(
            "previewing",
            job,
            partial(compare, number=number, width=value_width),
            partial(self._show, number),
            failed=self.complain,
            slot=self,
            delay=TYPING_PAUSE_SECONDS,
        )

    def complain(self, error: TfrbrowseError) -> None:
        """The last record that could be shown stays, dimmed."""
        self._tell([str(error)], is_error=True)

    def on_input_submitted(self) -> None:
        self.form.action_row(1)

    def action_step(self, rows: int) -> None:
        self._row = max(0, min(self._row + rows, self.browser.state.row_count - 1))
        self.show_draft()

    def action_try_in_table(self) -> None:
        """Shows every record with the edits. Nothing is written."""
        if self.writing:
            return
        browser = self.browser
        try:
            edits = self.draft.edits()
        except TfrbrowseError as error:
            self.complain(error)
            return

        def check(job: Job) -> None:
            _ = job.selecting(**vars(edits)).quick_planner().record_stages

        def apply(_: None) -> None:
            self.dismiss()
            browser.edit(edits)

        job = browser.state.stored_job()
        browser.tasks.start_job(
            "checking the edits", job, check, apply, failed=self.complain, slot=self
        )

    def _learn(self, names: list[str]) -> None:
        self.form.names[:] = sorted(set(filter(str.isprintable, names)), key=natural_key)

    def _show(self, number: int | None, comparison: Comparison) -> None:
        self._learn(comparison.names)
        self._lines.update(self._table(comparison.lines, number))
        self._tell(comparison.notices, is_error=False)

    def _tell(self, messages: list[str], is_error: bool) -> None:
        self._lines.set_class(is_error, "stale")
        self._trouble.set_class(is_error, "error").display = bool(messages)
        lines = [safe(message, 400) for message in dict.fromkeys(messages)]
        self._trouble.update(Content("\n".join(lines)))

    def _table(self, lines: list[Line], number: int | None) -> Table:
        colours = self.app.get_css_variables()
        heading = f"bold on {colours['panel']}"
        table = Table(box=None, expand=True, header_style=heading, padding=(0, 1))
        title = "" if number is None else f"  Record {number:,}"
        table.add_column(title, no_wrap=True, max_width=self._lines.size.width * 2 // 5)
        for name in "Before", "After":
            table.add_column(name, ratio=1, no_wrap=True)
        for before, after, is_changed in lines:
            names = " → ".join(dict.fromkeys(safe(side.name) for side in (before, after) if side))
            if not is_changed:
                mark, style = " ", "dim"
            elif before and after:
                mark, style = "~", colours["text-warning"]
            else:
                mark, style = (
                    ("+", colours["text-success"]) if after else ("-", colours["text-error"])
                )
            old = _cell(before, "" if is_changed else style)
            table.add_row(Text(f"{mark} {names}", style), old, _cell(after, style))
        return table


def _cell(side: Side | None, style: str) -> Text:
    return Text.assemble((side.values, style), (f"  {side.type}", "dim")) if side else Text()

"""The record under the cursor before and after, kept up with the typing."""

from collections.abc import Callable
from functools import partial

from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.widgets import Static

from tfrbrowse.display.safe import safe
from tfrbrowse.errors import TfrbrowseError
from tfrbrowse.pipeline.job import Job
from tfrbrowse.tui.dialog import TYPING_PAUSE_SECONDS
from tfrbrowse.tui.edit.comparison import Comparison, Line, Side, compare
from tfrbrowse.tui.tasks import Tasks


class BeforeAndAfter(Vertical):
    DEFAULT_CSS = """
    BeforeAndAfter {
        height: 1fr;
        #lines-area { background: $surface; scrollbar-size-vertical: 1; }
        #lines-area:focus { background-tint: $foreground 5%; }
        #lines.stale { text-opacity: 45%; }
        #trouble { max-height: 3; color: $text-warning; display: none; }
        #trouble.error { color: $text-error; text-style: bold; }
    }
    """

    def __init__(self, tasks: Tasks, learned: Callable[[list[str]], None]) -> None:
        """`learned` is told the names of the keys."""
        super().__init__()
        self._tasks = tasks
        self._learned = learned
        self._lines, self._trouble = Static(id="lines"), Static(id="trouble")

    def compose(self) -> ComposeResult:
        yield VerticalScroll(self._lines, id="lines-area")
        yield self._trouble

    def start(self, job: Job, number: int | None) -> None:
        def show(comparison: Comparison) -> None:
            self._learned(comparison.names)
            self._lines.update(self._table(comparison.lines, number))
            self._tell(comparison.notices, is_error=False)

        width = max(12, self.size.width * 3 // 10 - 14)
        work = partial(compare, number=number, width=width)
        self._tasks.start_job(
            "previewing",
            job,
            work,
            show,
            failed=self.complain,
            slot=self.screen,
            delay=TYPING_PAUSE_SECONDS,
        )

    def complain(self, error: TfrbrowseError) -> None:
        """The last record that could be shown stays, dimmed."""
        self._tasks.drop(self.screen)
        self._tell([str(error)], is_error=True)

    def _tell(self, messages: list[str], is_error: bool) -> None:
        self._lines.set_class(is_error, "stale")
        self._trouble.set_class(is_error, "error").display = bool(messages)
        self._trouble.update(Content("\n".join(safe(one, 400) for one in dict.fromkeys(messages))))

    def _table(self, lines: list[Line], number: int | None) -> Table:
        colours = self.app.get_css_variables()
        heading = f"bold on {colours['panel']}"
        table = Table(box=None, expand=True, header_style=heading, padding=(0, 1))
        title = "" if number is None else f"Record {number:,}"
        table.add_column(f"  {title}", no_wrap=True, max_width=self.size.width * 2 // 5)
        for name in "Before", "After":
            table.add_column(name, ratio=1, no_wrap=True)
        for before, after, is_changed in lines:
            names = " → ".join(dict.fromkeys(safe(one.name) for one in (before, after) if one))
            mark, colour = "~", "text-warning"
            if not (before and after):
                mark, colour = ("+", "text-success") if after else ("-", "text-error")
            style = colours[colour] if is_changed else "dim"
            key = Text(f"{mark if is_changed else ' '} {names}", style)
            table.add_row(key, _cell(before, "" if is_changed else style), _cell(after, style))
        return table


def _cell(side: Side | None, style: str) -> Text:
    return Text.assemble((side.values, style), (f"  {side.type}", "dim")) if side else Text()

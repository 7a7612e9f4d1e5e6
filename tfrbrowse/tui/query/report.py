"""What the views of a whole pass share: a job with its progress, and lists that lead to records."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from rich.cells import cell_len
from textual.app import ComposeResult
from textual.binding import Binding

from tfrbrowse.display.safe import safe
from tfrbrowse.display.spans import Span, fit
from tfrbrowse.display.values import counted
from tfrbrowse.errors import Cancelled, TfrbrowseError
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.progress import Progress
from tfrbrowse.pipeline.selection import Selection
from tfrbrowse.tui.dialog import Dialog
from tfrbrowse.tui.lines import CursorLines

_METER_WIDTH = 30


class Entry(NamedTuple):
    #: Its text, for a given width.
    spans: Callable[[int], list[Span]]
    #: What Enter does. The cursor passes over an entry with none.
    run: Callable[[], object] | None = None


def plain(*spans: Span, run: Callable[[], object] | None = None) -> Entry:
    return Entry(lambda width: list(spans), run)


def title(text: str) -> Entry:
    return Entry(lambda width: [(fit(f" {text}", width), "heading")])


def wrapped(
    text: str, role: str, width: int, run: Callable[[], object] | None = None
) -> list[Entry]:
    from textwrap import wrap

    lines = wrap(safe(text, 2000), max(20, width - 4), subsequent_indent="  ")
    return [plain((f" {line}", role), run=None if i else run) for i, line in enumerate(lines)]


def aligned(
    rows: Sequence[Sequence[str]], right: Sequence[int] = (), most: int = 40
) -> list[list[str]]:
    """The cells, each padded to its column. A column with nothing under its heading is empty."""
    columns = list(zip(*rows, strict=True))
    widths = [min(most, max(map(cell_len, column))) * any(column[1:]) for column in columns]
    return [
        [f" {fit(row[i], width, i in right)} " if width else "" for i, width in enumerate(widths)]
        for row in rows
    ]


class Entries(CursorLines):
    def __init__(self, id: str | None = None) -> None:
        super().__init__(id)
        self.entries: Sequence[Entry] = []
        self.after_move: Callable[[], None] = lambda: None

    @property
    def count(self) -> int:
        return len(self.entries)

    def show(self, entries: Sequence[Entry], cursor: int | None = None) -> None:
        self.entries, self.top = entries, 0
        first = next((i for i, entry in enumerate(entries) if entry.run), 0)
        self.move_to(first if cursor is None else cursor)
        self.moved()

    def line(self, index: int, width: int) -> list[Span]:
        entry = self.entries[index]
        # The mark shows the cursor where there is no colour.
        mark = "›" if index == self.cursor and entry.run and self.has_focus else " "
        return [(mark, "mark"), *entry.spans(width - 1)]

    def activate(self) -> None:
        if self.entries and (run := self.entries[self.cursor].run):
            run()

    def moved(self) -> None:
        self.redraw()
        self.after_move()

    def step(self, step: int) -> None:
        ahead = range(self.cursor + step, self.count if step > 0 else -1, step)
        stop = next((i for i in ahead[: self.page] if self.entries[i].run), None)
        if stop is not None:
            self.move_to(stop)
        elif self.count > self.page:
            self.move(step)


class Report(Dialog[None]):
    """Closing it cancels its job."""

    BINDINGS = [Binding("ctrl+c", "close")]

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.entries = Entries("entries")

    def body(self) -> ComposeResult:
        yield self.entries

    @property
    def text_width(self) -> int:
        return self.entries.size.width or self.app.size.width - 4

    def start(
        self, doing: str, job: Job, work: Callable[[Job], Any], done: Callable[[Any], object]
    ) -> None:
        self.progressed(Progress(0, 0))
        self.browser.tasks.start_job(
            doing, job, work, done, failed=self.failed, progressed=self.progressed, slot=self
        )

    def progressed(self, progress: Progress) -> None:
        self.entries.show([meter(progress)])

    def failed(self, error: TfrbrowseError) -> None:
        role = "dim" if isinstance(error, Cancelled) else "error"
        self.entries.show(wrapped(str(error), role, self.text_width))

    def lead_to(self, selection: Selection, label: str = "") -> None:
        """Closes, and narrows the table to these records."""
        browser = self.browser
        self.dismiss()
        browser.narrow(selection, label)
        browser.open_pane("table")


def meter(progress: Progress) -> Entry:
    filled = round(_METER_WIDTH * (progress.fraction or 0))
    share = "" if progress.fraction is None else f" {progress.fraction:.0%} "
    read = f"{share} {counted(progress.records, 'record')} read"
    return plain((" " + "━" * filled, "key"), ("─" * (_METER_WIDTH - filled), "dim"), (read, ""))

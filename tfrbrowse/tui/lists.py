"""The two kinds of list in a dialog: entries that lead somewhere, and pages of any length."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rich.cells import cell_len

from tfrbrowse.display.pages.page import Page, TablePage
from tfrbrowse.display.safe import safe
from tfrbrowse.display.spans import Span, fit, wrapped
from tfrbrowse.display.values import counted
from tfrbrowse.pipeline.progress import Progress
from tfrbrowse.tui.lines import CursorLines

_METER_WIDTH = 30
#: An error may quote a value, and a screenful of that helps no one.
_LONGEST_NOTE = 2000
Run = Callable[[], object]


class ListLine(NamedTuple):
    #: Its text, for a given width.
    spans: Callable[[int], list[Span]]
    #: What Enter does. The cursor passes over an entry with none.
    run: Run | None = None


def plain(*spans: Span, run: Run | None = None) -> ListLine:
    return ListLine(lambda width: list(spans), run)


def title(text: str) -> ListLine:
    return ListLine(lambda width: [(fit(f" {text}", width), "heading")])


def note(text: str, role: str, width: int, run: Run | None = None) -> list[ListLine]:
    """A paragraph of any text, whose later lines are indented."""
    first, *rest = wrapped(safe(text, _LONGEST_NOTE), width - len("   "))
    return [plain((f" {first}", role), run=run), *(plain((f"   {line}", role)) for line in rest)]


def meter(progress: Progress) -> ListLine:
    filled = round(_METER_WIDTH * (progress.fraction or 0))
    share = "" if progress.fraction is None else f" {progress.fraction:.0%} "
    read = f"{share} {counted(progress.records, 'record')} read"
    return plain((" " + "━" * filled, "key"), ("─" * (_METER_WIDTH - filled), "dim"), (read, ""))


class Entries(CursorLines):
    def __init__(self, id: str | None = None, moved: Run = lambda: None) -> None:
        super().__init__(id)
        self.entries: Sequence[ListLine] = []
        self._moved = moved

    @property
    def count(self) -> int:
        return len(self.entries)

    def show(self, entries: Sequence[ListLine], cursor: int | None = None) -> None:
        """The cursor starts on the first entry that leads somewhere. With none, it is hidden."""
        first = next((place for place, entry in enumerate(entries) if entry.run), None)
        self.entries, self.top, self.shows_cursor = entries, 0, first is not None
        self.move_to(first or 0 if cursor is None else cursor)
        self.moved()

    def line(self, index: int, width: int) -> list[Span]:
        entry = self.entries[index]
        # The mark shows the cursor where there is no colour.
        mark = "›" if index == self.cursor and entry.run and self.has_focus else " "
        return [(mark, "mark"), *entry.spans(width - 1)]

    def activate(self) -> None:
        if self.entries and (run := self.entries[self.cursor].run):
            self.base_app.attempt(run)

    def moved(self) -> None:
        self.redraw()
        self._moved()

    def step(self, direction: int) -> None:
        """To the next entry that leads somewhere, if that is within a page."""
        ahead = range(self.cursor + direction, self.count if direction > 0 else -1, direction)
        stop = next((index for index in ahead[: self.page] if self.entries[index].run), None)
        if stop is not None:
            self.move_to(stop)
        elif self.count > self.page:
            super().step(direction)


class PageView(CursorLines):
    """Only the lines in view become text, so the page or table may have any size."""

    HEADING_LINES = 1

    def __init__(self, chosen: Run = lambda: None, resized: Run = lambda: None) -> None:
        """A page is made for a width, so `resized` is called whenever there is a new one."""
        super().__init__()
        self._shown: Page | TablePage = Page.of([])
        self._chosen, self._resized = chosen, resized
        self._width = 0
        #: Of a table: the first column in view, and the lines in view.
        self._left = 0
        self._lines: dict[int, list[Span]] = {}

    @property
    def count(self) -> int:
        return self._shown.length

    def show(self, page: Page | TablePage, line: int) -> None:
        self._shown, self._left = page, 0
        self.move_to(line)
        self.redraw()

    def heading(self, width: int, shown: range) -> list[list[Span]]:
        table = self._shown
        if isinstance(table, Page):
            return [[(fit(table.heading, width + 1), "heading dim")]]
        margin = len(f"{table.length:,}") + 2
        titles = "#".rjust(margin) + " "
        self._lines = {index: [(f"{index:{margin},} ", "dim")] for index in shown}
        for column in range(self._left, len(table.titles)):
            if cell_len(titles) >= width:
                break
            cells = [table.cell(index, column) for index in shown]
            size = max(map(cell_len, [table.titles[column], *(text for text, _ in cells)]))
            is_right = column in table.numeric
            titles += f" {fit(table.titles[column], size, is_right)} "
            for index, (text, role) in zip(shown, cells, strict=True):
                self._lines[index].append((f" {fit(text, size, is_right)} ", role))
        return [[(fit(titles.rstrip(), width + 1), "heading")]]

    def line(self, index: int, width: int) -> list[Span]:
        return self._shown.line(index) if isinstance(self._shown, Page) else self._lines[index]

    def sideways(self, steps: int) -> None:
        if isinstance(self._shown, TablePage):
            self._left = max(0, min(self._left + steps, len(self._shown.titles) - 1))

    def activate(self) -> None:
        self._chosen()

    def on_resize(self) -> None:
        if self._width != self.size.width:
            self._width = self.size.width
            self._resized()

"""The evidence for a finding, drawn in the terminal: records side by side, with their values."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.text import Text

from tfrbrowse.checks.evidence.exhibits import Side
from tfrbrowse.display.drawing.drawing import (
    FAINT,
    FAULT,
    STRONG,
    Line,
    Surface,
    line_width,
    side_by_side,
)
from tfrbrowse.display.drawing.plots import MARGIN, curves
from tfrbrowse.display.pages.page import Span
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.content.canvas import Canvas

_STYLES = {
    "dim": FAINT,
    "strong": STRONG,
    "title": Style(color="#5fafff"),
    "problem": FAULT,
    # Reversed or underlined, so that the marks show without colour too.
    "error": FAULT + Style(reverse=True),
    "shared": Style(color="#ffd75f", underline=True),
}
#: The fewest columns in which a record can be read.
SIDE_WIDTH = 36
#: With no more lines than this, there is room for no words under a picture.
LOW = 12
_GAP = 3
_TALLEST_CURVE = 8
_console = Console()


class Panel(Canvas):
    """It draws in the background whatever it was last asked to show."""

    def __init__(self, browser: Browser) -> None:
        super().__init__(self._redraw)
        self._browser = browser
        self._paint: Callable[[Surface], list[Line]] = lambda surface: []

    def display_lines(self, paint: Callable[[Surface], list[Line]]) -> None:
        self._paint = paint
        self._redraw()

    def on_unmount(self) -> None:
        self._browser.tasks.drop(self)

    def _redraw(self) -> None:
        def show(lines: list[Line]) -> None:
            if paint is self._paint:
                self.show(lines[: self.size.height], centred=False)

        paint = self._paint
        if self.size.area:
            work = partial(paint, self.surface)
            self._browser.tasks.start(work, show, failed=self.complain, slot=self)


def wrapped(spans: Sequence[Span], width: int) -> list[Line]:
    text = Text.assemble(*((part, _STYLES.get(role, "")) for part, role in spans))
    return [list(line.render(_console)) for line in text.wrap(_console, max(1, width))]


def sides_lines(sides: Sequence[Side], surface: Surface) -> list[Line]:
    """Each gets an equal share of the width."""
    width = (surface.width - _GAP * (len(sides) - 1)) // max(1, len(sides))
    columns = [_padded(_side(side, replace(surface, width=width)), width) for side in sides]
    return side_by_side(columns, _GAP)


def _side(side: Side, room: Surface) -> list[Line]:
    """The values go beside the picture where there is room for both, and else under it."""
    caption = wrapped([(side.caption, "strong")], room.width) if side.caption else []
    if not side.picture:
        return caption + _values(side, replace(room, height=room.height - len(caption)))
    if room.width < 3 * room.height and room.height > LOW:
        values = _values(side, replace(room, height=room.height // 3))
        height = max(room.height // 2, room.height - len(caption) - len(values) - 1)
        picture, notes = _picture(side, replace(room, height=height))
        return [*caption, *picture, *wrapped(notes, room.width)[:1], *values]
    picture, notes = _picture(side, replace(room, width=room.width * 3 // 5 - _GAP))
    picture_width = max(map(line_width, picture), default=-_GAP)
    rest = replace(room, width=room.width - picture_width - _GAP, height=room.height - 2)
    words = [*caption, *_values(side, rest), *wrapped(notes, rest.width)]
    return side_by_side([picture, _padded(words, rest.width)], _GAP)


def _picture(side: Side, room: Surface) -> tuple[list[Line], list[Span]]:
    drawing = side.drawing(room)
    problems = [(f"{problem}  ", "problem") for problem in drawing.problems]
    return drawing.lines, [*problems, (drawing.caption, "dim")]


def _values(side: Side, room: Surface) -> list[Line]:
    lines = [
        line
        for title, spans in side.lines.items()
        for line in wrapped([(f"{title} ", "title"), *spans], room.width)
    ]
    height = min(_TALLEST_CURVE, room.height - len(lines) - 1)
    if side.curve is None or height < 2:
        return lines
    width = room.width - MARGIN
    plot = curves(side.curve, width, height)
    if side.marked_point is not None and side.marked_point < len(side.curve):
        column = round(side.marked_point * (width - 1) / (len(side.curve) - 1))
        plot.append([Segment(" " * (MARGIN + column)), Segment("▲", FAULT)])
    return lines + plot


def _padded(lines: list[Line], width: int) -> list[Line]:
    return [[*line, Segment(" " * (width - line_width(line)))] for line in lines]

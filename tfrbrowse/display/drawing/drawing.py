"""What every picture, plot and episode is drawn from, and what it comes out as."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from rich.cells import cell_len, set_cell_size
from rich.color import Color
from rich.segment import Segment
from rich.style import Style

if TYPE_CHECKING:
    from PIL.Image import Image

FAINT = Style(color="#8a8a8a")
HEADING = Style(color="#5fafff", bold=True)
STRONG = Style(bold=True)
FAULT = Style(color="#ff5f5f", bold=True)


class Pixels(NamedTuple):
    """A run of block characters, each with two colours of its own.

    As Segments and Styles, a frame of a film would take five times as long to reach the terminal.
    """

    text: str
    #: For each character: 0xRRGGBB, or its number in the terminal's palette.
    fronts: list[int]
    backs: list[int]
    is_palette: bool

    def part(self, start: int, stop: int | None) -> "Pixels":
        columns = slice(start, stop)
        return Pixels(
            self.text[columns], self.fronts[columns], self.backs[columns], self.is_palette
        )

    def segments(self) -> list[Segment]:
        cells = groupby(zip(self.text, self.fronts, self.backs, strict=True))
        return [
            Segment(glyph * len(list(run)), _style(front, back, self.is_palette))
            for (glyph, front, back), run in cells
        ]

    def escape_codes(self) -> str:
        """What makes a terminal show it. A colour is named only where it changes."""
        name = "5;{}".format if self.is_palette else _rgb_parameters
        parts, shown_front, shown_back = [], -1, -1
        for glyph, front, back in zip(self.text, self.fronts, self.backs, strict=True):
            if glyph != " " and front != shown_front:
                tail = "" if back == shown_back else f";48;{name(back)}"
                parts.append(f"\x1b[38;{name(front)}{tail}m")
                shown_front = front
            elif back != shown_back:
                parts.append(f"\x1b[48;{name(back)}m")
            shown_back = back
            parts.append(glyph)
        return "".join(parts) + "\x1b[0m"


Line = list[Segment | Pixels]


def _rgb_parameters(rgb: int) -> str:
    return f"2;{rgb >> 16};{rgb >> 8 & 255};{rgb & 255}"


@lru_cache(maxsize=1 << 14)
def _style(front: int, back: int, is_palette: bool) -> Style:
    def colour(number: int) -> Color:
        return Color.from_ansi(number) if is_palette else Color.from_rgb(*number.to_bytes(3, "big"))

    return Style.from_color(colour(front), colour(back))


@dataclass(frozen=True)
class Surface:
    """The room to draw in, in characters."""

    width: int
    height: int
    #: Whether the terminal has a palette of 256 colours, so that pictures are dithered.
    few_colours: bool = False
    #: The pixels of one character, where a graphics protocol can show a picture as it is.
    cell_pixels: tuple[int, int] | None = None


@dataclass(frozen=True)
class Framing:
    """What the user has chosen to see. Each drawing heeds the fields that apply to it."""

    #: The step of an episode, or the frame of a clip.
    step: int = 0
    #: A plot shows one part in 2 ** zoom, scrolled by so many halves of that.
    zoom: int = 0
    scroll: int = 0
    boxes: bool = True
    #: The number of the box that stands out.
    box: int | None = None
    masks: bool = False
    #: The names of the bands that are shown as red, green and blue.
    bands: tuple[str, ...] = ()
    #: Counts through the contrast stretches, round and round.
    contrast: int = 0


@dataclass
class Drawing:
    #: The framing that was drawn: what was asked for, kept within what there is.
    framing: Framing = Framing()
    lines: list[Line] = field(default_factory=list)
    #: In place of the lines, for a graphics protocol.
    image: "Image | None" = None
    caption: str = ""
    problems: list[str] = field(default_factory=list)
    step_count: int = 1
    box_count: int = 0
    has_masks: bool = False
    #: The names of all the bands that there are to choose from.
    bands: Sequence[str] = ()


def text_line(text: str, style: Style | None, width: int) -> Line:
    """Safe text, with an ellipsis if it is cut."""
    if cell_len(text) > width:
        text = set_cell_size(text, max(0, width - 1)) + "…"
    return [Segment(text, style)]


def line_width(line: Line) -> int:
    return sum(len(p.text) if isinstance(p, Pixels) else cell_len(p.text) for p in line)


def centred(lines: Sequence[Line], width: int) -> list[Line]:
    """The lines must be equally long."""
    spare = max(0, width - line_width(lines[0])) if lines else 0
    left, right = Segment(" " * (spare // 2)), Segment(" " * (spare - spare // 2))
    return [[left, *line, right] for line in lines]


def side_by_side(columns: Sequence[Sequence[Line]], gap: int) -> list[Line]:
    """The lines of each column must be equally long. A short column is blank at the bottom."""
    lines: list[Line] = [[] for _ in range(max(map(len, columns), default=0))]
    for place, column in enumerate(filter(None, columns)):
        blank = [Segment(" " * line_width(column[0]))]
        for row, line in enumerate(lines):
            line.append(Segment(" " * gap if place else ""))
            line += column[row] if row < len(column) else blank
    return lines

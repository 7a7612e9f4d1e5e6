"""What every picture, plot and episode is drawn from, and what it comes out as."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from rich.cells import cell_len
from rich.color import Color
from rich.segment import Segment
from rich.style import Style

from tfrbrowse.display.spans import Span, fit_start

if TYPE_CHECKING:
    from PIL.Image import Image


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


Line = Sequence[Span | Pixels]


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


def line_width(line: Line) -> int:
    return sum(len(part.text) if isinstance(part, Pixels) else cell_len(part[0]) for part in line)


def blank(width: int) -> Span:
    return " " * width, ""


def colour_role(rgb: Sequence[int]) -> str:
    return "#{:02x}{:02x}{:02x}".format(*rgb)


def centred(lines: Sequence[Line], width: int) -> list[Line]:
    """Each line in the middle of `width` cells."""
    spares = [max(0, width - line_width(line)) for line in lines]
    return [
        [blank(spare // 2), *line, blank(spare - spare // 2)]
        for line, spare in zip(lines, spares, strict=True)
    ]


def side_by_side(columns: Sequence[Sequence[Line]], gap: int) -> list[Line]:
    """Each column is as wide as its longest line. A short one is blank at the bottom."""
    lines: list[list[Span | Pixels]] = [[] for _ in range(max(map(len, columns), default=0))]
    for place, column in enumerate(filter(None, columns)):
        width = max(map(line_width, column))
        for row, line in enumerate(lines):
            part = column[row] if row < len(column) else []
            line += blank(gap if place else 0), *part, blank(width - line_width(part))
    return list(lines)


def captioned(picture: Sequence[Line], caption: Span, tile: Surface) -> list[Line]:
    """A tile of that size with the picture at its bottom, over a line for the caption."""
    above: list[Line] = [[]] * (tile.height - len(picture))
    text, role = caption
    lines = [*above, *picture[: tile.height], [(fit_start(text, tile.width), role)]]
    return centred(lines, tile.width)

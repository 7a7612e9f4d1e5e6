"""What every picture, plot and episode is drawn from, and what it comes out as."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style

if TYPE_CHECKING:
    from PIL.Image import Image

Line = list[Segment]

FAINT = Style(color="#8a8a8a")
HEADING = Style(color="#5fafff", bold=True)
STRONG = Style(bold=True)
FAULT = Style(color="#ff5f5f", bold=True)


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
    return sum(cell_len(segment.text) for segment in line)


def centred(lines: Sequence[Line], width: int) -> list[Line]:
    """The lines must be equally long. Measuring each line of a picture would be slow."""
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

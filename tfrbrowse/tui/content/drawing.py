"""A picture or a plot as strips, ready for the screen. This runs off the UI thread."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from rich.console import Console
from rich.text import Text
from textual.strip import Strip

from tfrbrowse.content.kinds.pixels import CLASS_COLOURS
from tfrbrowse.description.model import Description
from tfrbrowse.display.array_text import statistics_text
from tfrbrowse.display.drawing.blocks import blocks
from tfrbrowse.display.drawing.pictures import picture_of
from tfrbrowse.display.drawing.series import plotted_array, thinned
from tfrbrowse.display.drawing.visuals import visual_of
from tfrbrowse.display.meaning_text import meaning_text
from tfrbrowse.display.trees.node import Node
from tfrbrowse.errors import DataError
from tfrbrowse.tui.content import graphics

_LINE_COLOURS = [CLASS_COLOURS[i] for i in (1, 5, 3, 4, 0, 2, 7, 6)]
_FEWEST_POINTS = 16


@dataclass(frozen=True)
class Framing:
    """What the user has chosen to see."""

    #: Of a picture, the frame. Of a plot, how many half windows it is scrolled by.
    frame: int = 0
    zoom: int = 0
    boxes: bool = True
    masks: bool = False


@dataclass
class Drawing:
    strips: list[Strip] = field(default_factory=list)
    #: In place of strips, for a graphics protocol.
    image: Any = None
    caption: str = ""
    problems: list[str] = field(default_factory=list)
    frame: int = 0
    frames: int = 1
    zoom: int = 0
    #: The hints for the keys that apply to it.
    hints: list[tuple[str, str]] = field(default_factory=list)


def draw(
    node: Node,
    description: Description,
    size: tuple[int, int],
    framing: Framing,
    protocol: str | None,
    few_colours: bool,
) -> Drawing:
    if visual_of(node) == "plot":
        return _plot(node, size, framing)
    across, down = graphics.cell_pixels() if protocol else (1, 2)
    pixels = size[0] * across, size[1] * down
    picture = picture_of(
        node, description, pixels, framing.frame, framing.boxes, framing.masks, 1 if protocol else 2
    )
    drawing = Drawing([], None, picture.caption, picture.problems, picture.frame, picture.frames)
    drawing.caption += "  with its mask" * (framing.masks and picture.has_masks)
    if picture.frames > 1:
        drawing.caption += f"  frame {picture.frame + 1:,} of {picture.frames:,}"
    offers = {
        ("h l", "frame"): picture.frames > 1,
        ("b", "boxes"): picture.has_boxes,
        ("m", "mask"): picture.has_masks,
        ("g", "gallery"): node.key is not None,
    }
    drawing.hints = [hint for hint, applies in offers.items() if applies]
    if picture.image and protocol:
        drawing.image = graphics.with_tags(picture.image, picture.tags)
    elif picture.image:
        lines = blocks(picture.image, picture.tags, few_colours)
        drawing.strips = [Strip(line, picture.image.width // 2) for line in lines]
    return drawing


def _plot(node: Node, size: tuple[int, int], framing: Framing) -> Drawing:
    from textual_plotext.plot import Plot

    array = plotted_array(node)
    zoom = min(framing.zoom, max(0, (len(array) // _FEWEST_POINTS).bit_length() - 1))
    frames = 2 ** (zoom + 1) - 1
    frame = min(framing.frame, frames - 1)
    start, stop = (len(array) * half >> zoom + 1 for half in (frame, frame + 2))
    lines = [thinned(column, start, 2 * size[0]) for column in array[start:stop].T]
    heights = [y for line in lines for y in line.ys]
    if not heights:
        raise DataError("none of these numbers is finite")
    low, high = min(heights), max(heights)
    plot: Any = Plot()
    plot.theme("clear")
    plot.ticks_color((128, 128, 128))
    # As the library's own widget does; it would stop at what it takes for the terminal's size.
    plot._limit_size(False, False)
    plot.plot_size(*size)
    for index, line in enumerate(lines):
        # Drawn from 0 to 1, since the library fails on huge, tiny and equal values.
        ys = [(y / 2 - low / 2) / (high / 2 - low / 2 or 1) for y in line.ys]
        label = f"[{index}]" if len(lines) > 1 else None
        if ys:
            plot.plot(line.xs, ys, marker="braille", color=_LINE_COLOURS[index], label=label)
    levels = [0, 0.25, 0.5, 0.75, 1] if high > low else [0]
    plot.ylim(*((0, 1) if high > low else (-1, 1)))
    plot.yticks(levels, [f"{low * (1 - level) + high * level:.4g}" for level in levels])
    marks = sorted({int(x) for x in np.linspace(start, stop - 1, 5)})
    plot.xlim(start, max(stop - 1, start + 1))
    plot.xticks(marks, [f"{mark:,}" for mark in marks])
    console = Console(width=size[0])
    rows = Text.from_ansi(plot.build()).split("\n")
    strips = [Strip(row.render(console)).adjust_cell_length(size[0]) for row in rows]
    parts = [meaning_text(node.meaning) or node.type, statistics_text(array[start:stop])]
    hints = [("+ -", "zoom"), *[("h l", "scroll")] * (frames > 1)]
    return Drawing(strips, None, "  ".join(parts), [], frame, frames, zoom, hints)

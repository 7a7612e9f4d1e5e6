"""Lists of numbers as a plot with axes, which can be zoomed and scrolled."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from tfrbrowse.content.kinds.arrays import array_of
from tfrbrowse.content.kinds.pixels import CLASS_COLOURS
from tfrbrowse.display.array_text import statistics_text
from tfrbrowse.display.drawing import braille
from tfrbrowse.display.drawing.drawing import Drawing, Framing, Line, Surface, colour_role
from tfrbrowse.display.drawing.visuals import MAX_SERIES
from tfrbrowse.display.meaning_text import meaning_text
from tfrbrowse.display.spans import Span, runs
from tfrbrowse.display.trees.node import Node
from tfrbrowse.errors import DataError
from tfrbrowse.records.record import Feature

SERIES_COLOURS = [CLASS_COLOURS[place] for place in (1, 5, 3, 4, 0, 2, 7, 6)]
#: The columns left of a plot: a label such as "-1.234e+05", and the axis.
MARGIN = 11
#: The lines under a plot: the axis and its labels.
AXIS_LINES = 2
#: Zooming stops before fewer points than this are in view.
_FEWEST_POINTS = 16
#: About how far apart the labels of the axes are.
_LINES_PER_LABEL, _COLUMNS_PER_LABEL = 6, 14


class Plot:
    def __init__(self, node: Node) -> None:
        self._node = node

    @cached_property
    def _array(self) -> np.ndarray:
        return series_of(self._node)

    def draw(self, surface: Surface, framing: Framing) -> Drawing:
        framing, shown = window(len(self._array), framing)
        array = self._array[shown.start : shown.stop]
        width = max(1, surface.width - MARGIN)
        legend = _legend(array.shape[1])
        lines = legend + curves(array, width, surface.height - AXIS_LINES - len(legend))
        lines += bottom_axis(shown.start, shown.stop - 1, width, "{:,.0f}".format, least_step=1)
        name = meaning_text(self._node.meaning) or self._node.type
        return Drawing(framing, lines, caption=f"{name}  {statistics_text(array)}")


def series_of(node: Node) -> np.ndarray:
    """Points by series. Of several bytes values or steps of them, the first is taken."""
    value = node.value
    if not isinstance(value, Feature | bytes) and len(value) and value[0].dtype == "bytes":
        value = value[0]
    if isinstance(value, Feature) and value.dtype == "bytes" and value.values:
        value = value.values[0]
    array = array_of(value, node.meaning)
    if array is None or array.dtype == object or not array.size:
        raise DataError("this value holds no numbers")
    array = np.abs(array) if array.dtype.kind == "c" else np.atleast_1d(array)
    array = array.reshape(len(array), -1)
    if array.shape[1] <= MAX_SERIES:
        return array
    return array.T if len(array) <= MAX_SERIES else array.reshape(-1, 1)


def window(count: int, framing: Framing) -> tuple[Framing, range]:
    """The zoom and scroll that `count` points allow, and the points that are then in view."""
    zoom = max(0, min(framing.zoom, (count // _FEWEST_POINTS).bit_length() - 1))
    halves = 2 ** (zoom + 1)
    scroll = max(0, min(framing.scroll, halves - 2))
    shown = range(count * scroll // halves, count * (scroll + 2) // halves)
    return replace(framing, zoom=zoom, scroll=scroll), shown


def curves(array: np.ndarray, width: int, height: int) -> list[Line]:
    """Each column of the array in a colour of its own, beside the left axis."""
    height = max(1, height)
    limits = braille.finite_range(array)
    if limits is None:
        raise DataError("none of these numbers is finite")
    bits, owners = np.zeros((2, height, width), int)
    for place, values in enumerate(array.T):
        dots = braille.curve(values, limits, width, height)
        bits |= dots
        owners[dots > 0] = place
    axis = left_axis(*limits, height, "{:.4g}".format)
    roles = np.array([colour_role(colour) for colour in SERIES_COLOURS])[owners].tolist()
    return [
        [start, *runs(zip(braille.text_of(row_bits), row_roles, strict=True))]
        for start, row_bits, row_roles in zip(axis, bits, roles, strict=True)
    ]


def left_axis(low: float, high: float, height: int, label: Callable[[float], str]) -> list[Span]:
    """The start of each line, `MARGIN` wide. The top line stands for `high`."""
    if low == high or height == 1:
        labels = {(height - 1) // 2: label(high)}
    else:
        rows = np.linspace(0, height - 1, max(2, height // _LINES_PER_LABEL + 1)).round()
        shares = {int(row): row / (height - 1) for row in rows}
        labels = {row: label(high * (1 - share) + low * share) for row, share in shares.items()}
    starts = (f"{labels[row]}┤" if row in labels else "│" for row in range(height))
    return [(start.rjust(MARGIN), "dim") for start in starts]


def bottom_axis(
    low: float, high: float, width: int, label: Callable[[float], str], least_step: float = 0
) -> list[Line]:
    """A rule with ticks at round numbers, and a line with their labels."""
    span = high - low or 1
    step = max(least_step, _round_step(span * _COLUMNS_PER_LABEL / width))
    rule, labels = ["─"] * width, ""
    for multiple in range(math.ceil(low / step), math.floor(high / step) + 1):
        column = min(width - 1, round((multiple * step - low) / span * (width - 1)))
        text = label(multiple * step)
        start = min(MARGIN + column - len(text) // 2, MARGIN + width - len(text))
        if start > len(labels):
            rule[column] = "┬"
            labels = labels.ljust(start) + text
    texts = "└".rjust(MARGIN) + "".join(rule), labels.ljust(MARGIN + width)
    return [[(text, "dim")] for text in texts]


def _round_step(least: float) -> float:
    """The first of 1, 2, 5, 10, 20 and so on, at any scale, that is not below `least`."""
    scale = 10.0 ** math.floor(math.log10(least))
    return next(scale * factor for factor in (1, 2, 5, 10, 20) if scale * factor >= least)


def _legend(series_count: int) -> list[Line]:
    colours = enumerate(SERIES_COLOURS[:series_count])
    entries = [(f"━ [{place}]  ", colour_role(colour)) for place, colour in colours]
    return [entries] if series_count > 1 else []

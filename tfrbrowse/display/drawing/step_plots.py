"""A small plot for each dimension of an episode's numbers, with a cursor at the step."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from tfrbrowse.display.drawing import braille
from tfrbrowse.display.drawing.drawing import Line, blank, colour_role, side_by_side
from tfrbrowse.display.drawing.plots import SERIES_COLOURS
from tfrbrowse.display.spans import fit

#: Left of each plot stand the number of its dimension and its value, as in "12 -0.001234 ".
_VALUE_WIDTH = 9
_LABEL_WIDTH = _VALUE_WIDTH + 4
NARROWEST_COLUMN = _LABEL_WIDTH + 11
_GAP = 2
_TALLEST_PLOT = 10
_FEWEST_PARTIAL_LINES = 6
#: A plot much wider than this shows no more, so further room goes to its height.
_WIDE_ENOUGH = 60
#: The steps still to come are drawn darker.
_FUTURE_ROLES = [colour_role([level * 5 // 8 for level in rgb]) for rgb in SERIES_COLOURS]
_PAST_ROLES = [colour_role(rgb) for rgb in SERIES_COLOURS]
_CURSOR = "#ffffff on #444444"


class _Dimension(NamedTuple):
    key: str
    place: int


class StepPlots:
    """The curves are drawn once for a size. A step then only moves the cursor."""

    def __init__(self, numbers: Mapping[str, np.ndarray], width: int, height: int) -> None:
        """`numbers` has an array of steps by dimensions for each key."""
        self._numbers = numbers
        self._columns, self._plot_height = _best_layout(numbers, width, height)
        count = max(1, len(self._columns))
        self._column_width = (width - _GAP * (count - 1)) // count
        self._plot_width = max(1, self._column_width - _LABEL_WIDTH)
        self._curves = {
            dimension: self._curve(dimension) for column in self._columns for dimension in column
        }
        #: How many dimensions there was no room for.
        self.left_out = sum(array.shape[1] for array in numbers.values()) - len(self._curves)

    def lines(self, step: int) -> list[Line]:
        return side_by_side([self._column(column, step) for column in self._columns], _GAP)

    def _curve(self, dimension: _Dimension) -> list[str]:
        values = self._numbers[dimension.key][:, dimension.place]
        limits = braille.finite_range(values) or (0, 0)
        dots = braille.curve(values, limits, self._plot_width, self._plot_height)
        return [braille.text_of(row) for row in dots]

    def _column(self, dimensions: list[_Dimension], step: int) -> list[Line]:
        lines: list[Line] = []
        key = None
        for dimension in dimensions:
            if dimension.key != key:
                key = dimension.key
                lines.append([(fit(key, self._column_width), "key strong")])
            lines += self._plot(dimension, step)
        return lines

    def _plot(self, dimension: _Dimension, step: int) -> Iterator[Line]:
        array, colour = self._numbers[dimension.key], dimension.place % len(SERIES_COLOURS)
        value = _value_text(array[step, dimension.place]) if step < len(array) else "-"
        number = str(dimension.place) if array.shape[1] > 1 else ""
        label = [(f"{number:>2} ", "dim"), (f"{value:>{_VALUE_WIDTH}} ", "")]
        share = min(1, step / max(1, len(array) - 1))
        cursor = round(share * (2 * self._plot_width - 1)) // 2
        for row, text in enumerate(self._curves[dimension]):
            yield [
                *(label if row == (self._plot_height - 1) // 2 else [blank(_LABEL_WIDTH)]),
                (text[:cursor], _PAST_ROLES[colour]),
                (text[cursor].replace(" ", "│"), _CURSOR),
                (text[cursor + 1 :], _FUTURE_ROLES[colour]),
            ]


def lines_wanted(numbers: Mapping[str, np.ndarray], width: int, most: int) -> int:
    """Enough for a key's plots to stand in one column, two lines high or else one.

    If `most` cannot hold them all, it is worth taking only where the screen has several columns.
    """
    longest = max((array.shape[1] for array in numbers.values()), default=0)
    for plot_height in (2, 1) if numbers else ():
        for height in range(1 + plot_height * longest, most + 1):
            if len(_columns(numbers, height, plot_height)) <= _most_columns(width):
                return height
    return most if numbers and most > _FEWEST_PARTIAL_LINES and _most_columns(width) > 1 else 0


def _best_layout(
    numbers: Mapping[str, np.ndarray], width: int, height: int
) -> tuple[list[list[_Dimension]], int]:
    """The columns and the height of a plot. If all cannot fit, the last are left out."""
    most_columns = _most_columns(width)
    best, best_area = (_columns(numbers, height, 1)[:most_columns], 1), 0
    for plot_height in range(1, min(_TALLEST_PLOT, height - 1) + 1):
        columns = _columns(numbers, height, plot_height)
        if 0 < len(columns) <= most_columns:
            area = plot_height * min(_WIDE_ENOUGH, width // len(columns) - _LABEL_WIDTH)
            if area > best_area:
                best, best_area = (columns, plot_height), area
    return best


def _most_columns(width: int) -> int:
    return max(1, (width + _GAP) // (NARROWEST_COLUMN + _GAP))


def _columns(
    numbers: Mapping[str, np.ndarray], height: int, plot_height: int
) -> list[list[_Dimension]]:
    """A key stays in one column, unless it is too long for any."""
    columns: list[list[_Dimension]] = []
    room = 0
    for key, array in numbers.items() if height > plot_height else ():
        needed = 1 + array.shape[1] * plot_height
        room = 0 if room < needed <= height else room - 1
        for place in range(array.shape[1]):
            if room < plot_height:
                columns.append([])
                room = height - 1
            columns[-1].append(_Dimension(key, place))
            room -= plot_height
    return columns


def _value_text(value: np.number) -> str:
    """With as many digits as fit."""
    texts = [str(value)] if isinstance(value, np.integer) else []
    texts += (f"{value:.{digits}g}" for digits in (4, 3, 2, 1))
    return next(text for text in texts if len(text) <= _VALUE_WIDTH)

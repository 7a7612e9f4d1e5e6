"""One step of an episode: its instruction, every camera, its words, and a plot of each number."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from tfrbrowse.content.kinds.arrays import array_of
from tfrbrowse.description.groups import Group
from tfrbrowse.description.model import Description
from tfrbrowse.display.drawing.drawing import (
    Drawing,
    Framing,
    Line,
    Surface,
    captioned,
    centred,
    line_width,
    side_by_side,
)
from tfrbrowse.display.drawing.pictures import draw_picture
from tfrbrowse.display.drawing.step_plots import NARROWEST_COLUMN, StepPlots, lines_wanted
from tfrbrowse.display.drawing.visuals import MAX_DIMENSIONS, instruction_at
from tfrbrowse.display.spans import Span, clipped, wrapped
from tfrbrowse.display.table.titles import short_titles
from tfrbrowse.display.trees.node import Node
from tfrbrowse.display.values import feature_text
from tfrbrowse.errors import DataError
from tfrbrowse.records.record import Feature, Record

#: Every step of an episode has these at the same places, so a plot of them says nothing.
_UNPLOTTED_ROLES = ("is_first", "is_last", "is_terminal", "box", "count")
_GAP = 2
#: A narrower picture shows too little, so the last cameras are left out instead.
_NARROWEST_CAMERA = 16
#: Under the cameras, the plots may take this share of the lines.
_PLOTS_SHARE = 0.5
_MOST_INSTRUCTION_LINES = 3
_WIDEST_WORD = 40


class Episode:
    def __init__(
        self, record: Record, group: Group, nodes: Sequence[Node], description: Description
    ) -> None:
        """`nodes` are those of the group's keys."""
        self._record, self._group, self._description = record, group, description
        self._step_count = max(1, group.item_count(record))
        self._nodes = {node.key: node for node in nodes if node.key}
        titles = short_titles([node.label for node in nodes])
        self._titles = {key: titles.get(n.label, n.label) for key, n in self._nodes.items()}
        pictures = [node for node in nodes if node.meaning and node.meaning.is_picture]
        # A mask is drawn over its picture.
        self._cameras = [n for n in pictures if not (n.meaning and n.meaning.mask)] or pictures
        self._plots: dict[tuple[int, int], StepPlots] = {}

    def draw(self, surface: Surface, framing: Framing) -> Drawing:
        step = max(0, min(framing.step, self._step_count - 1))
        drawing = Drawing(replace(framing, step=step), step_count=self._step_count)
        top, bottom = self._instruction(step, surface.width), self._words(step, surface.width)
        room = replace(surface, height=surface.height - len(top) - len(bottom), cell_pixels=None)
        drawing.lines = [*top, *self._cameras_and_plots(room, drawing), *bottom]
        return drawing

    def _cameras_and_plots(self, room: Surface, drawing: Drawing) -> list[Line]:
        """The plots go beside the cameras if those leave room at their full height, else below."""
        if not self._cameras:
            return self._plot_lines(room.width, room.height, drawing)
        natural_width = sum(2 * (room.height - 1) * _aspect(node) + _GAP for node in self._cameras)
        if self._numbers and room.width - natural_width >= NARROWEST_COLUMN * 1.5:
            cameras = self._camera_lines(replace(room, width=int(natural_width)), drawing)
            plots = self._plot_lines(room.width - int(natural_width) - _GAP, room.height, drawing)
            return side_by_side([cameras, plots], _GAP)
        kept = lines_wanted(self._numbers, room.width, int(room.height * _PLOTS_SHARE))
        cameras = self._camera_lines(replace(room, height=room.height - kept), drawing)
        spare = room.height - len(cameras) if kept else 0
        return cameras + self._plot_lines(room.width, spare, drawing)

    # Cameras

    def _camera_lines(self, room: Surface, drawing: Drawing) -> list[Line]:
        rows, height = _camera_rows(self._cameras, room)
        lines = []
        for row in rows:
            tiles = [self._camera(node, room, height, drawing) for node in row]
            lines += centred(side_by_side(tiles, _GAP), room.width)
        return lines

    def _camera(self, node: Node, room: Surface, height: int, drawing: Drawing) -> list[Line]:
        """Its picture over its name. What it has to tell goes into `drawing`."""
        assert node.key
        title, step = self._titles[node.key], drawing.framing.step
        width = max(1, min(room.width, round(2 * height * _aspect(node))))
        tile = replace(room, width=width, height=height)
        picture = draw_picture(node, self._description, tile, drawing.framing)
        if step >= picture.step_count:
            picture = Drawing(problems=[f"it has only {picture.step_count:,} frames"])
        drawing.problems += (f"{title}: {problem}" for problem in picture.problems)
        drawing.has_masks |= picture.has_masks
        drawing.box_count = max(drawing.box_count, picture.box_count)
        return captioned(picture.lines, (title, "error" if picture.problems else "dim"), tile)

    # Numbers

    def _plot_lines(self, width: int, height: int, drawing: Drawing) -> list[Line]:
        if not (self._numbers and height > 0):
            return []
        if (width, height) not in self._plots:
            self._plots[width, height] = StepPlots(self._numbers, width, height)
        plots = self._plots[width, height]
        if plots.left_out:
            drawing.caption = f"no room for {plots.left_out:,} more plots"
        return plots.lines(drawing.framing.step)

    @cached_property
    def _numbers(self) -> dict[str, np.ndarray]:
        """What is worth a plot, with the vectors first."""
        plotted = {t: array for t, array in self._arrays.items() if not _is_one_number(array)}
        return dict(sorted(plotted.items(), key=lambda entry: entry[1].shape[1] == 1))

    @cached_property
    def _arrays(self) -> dict[str, np.ndarray]:
        """Steps by dimensions, by title."""
        arrays = {}
        for key, node in self._nodes.items():
            known = self._description[key]
            if known.role in _UNPLOTTED_ROLES or known.classes or known.is_picture:
                continue
            array = _steps_array(node, self._group.values_per_item[key])
            if array is not None and array.size and array.dtype.kind in "biuf":
                arrays[self._titles[key]] = array.astype(int) if array.dtype == bool else array
        return arrays

    # Words

    def _instruction(self, step: int, width: int) -> list[Line]:
        text = instruction_at(self._record, self._description, step)
        lines = wrapped(text, width)[:_MOST_INSTRUCTION_LINES] if text else []
        return [[(line.rstrip(), "strong")] for line in lines]

    def _words(self, step: int, width: int) -> list[Line]:
        """The step's texts and classes, and the numbers that never change, on one line."""
        line: list[Span] = []
        for key in self._nodes:
            known = self._description[key]
            is_word = known.classes or known.kind in ("text", "json")
            if not is_word or known.role == "instruction":
                continue
            values = self._group.item(self._record, key, step)
            if known.classes and known.meaning and all(isinstance(v, int) for v in values[:16]):
                values = [(known.meaning.class_name(v) or str(v)).encode() for v in values[:16]]
            text = feature_text(Feature("bytes", values), _WIDEST_WORD)
            line += (f"{self._titles[key]} ", "dim"), (f"{text}   ", "")
        for title, array in self._arrays.items():
            if _is_one_number(array):
                line += (f"{title} ", "dim"), (f"{array[0, 0]!s}   ", "")
        return [line if line_width(line) <= width else clipped(line, width)] if line else []


def _steps_array(node: Node, values_per_step: int | None) -> np.ndarray | None:
    """Steps by dimensions; None for a key with too many of them, or with no numbers."""
    value, meaning = node.value, node.meaning
    is_list = isinstance(value, Feature)
    first = value if is_list else next((step for step in value if step.values), None)
    if first is None or not first.values:
        return None
    if first.dtype == "bytes":
        if not meaning or meaning.kind not in ("raw", "tensor") or meaning.guess:
            return None
        if math.prod(meaning.shape or ()) > MAX_DIMENSIONS:
            return None
        stored = value.values if is_list else [item for step in value for item in step.values[:1]]
        try:
            return np.stack([np.ravel(np.asarray(array_of(item, meaning))) for item in stored])
        except (DataError, ValueError):  # The steps differ in size.
            return None
    width = values_per_step if is_list else max(len(step.values) for step in value)
    if not width or width > MAX_DIMENSIONS:
        return None
    array = array_of(value, None)
    if array is None:
        return None
    return array.ravel()[: array.size // width * width].reshape(-1, width)


def _is_one_number(array: np.ndarray) -> bool:
    return array.shape[1] == 1 and bool((array == array[0]).all())


def _aspect(node: Node) -> float:
    """Of one frame: its width over its height."""
    shape = (node.meaning and node.meaning.shape) or ()
    height, width = shape[1:3] if len(shape) == 4 else (*shape, 1, 1)[:2]
    return width / height if min(height, width) > 0 else 1.0


def _camera_rows(cameras: Sequence[Node], room: Surface) -> tuple[list[Sequence[Node]], int]:
    """The arrangement that makes the pictures largest, and their height in lines."""
    best: tuple[list[Sequence[Node]], int] = [], 0
    for count in range(len(cameras), 0, -1):
        shown = cameras[:count]
        for across in range(count, 0, -1):
            rows = [shown[start : start + across] for start in range(0, count, across)]
            widest = max(sum(2 * _aspect(node) for node in row) for row in rows)
            by_width = int((room.width - _GAP * (across - 1)) / widest)
            height = min(by_width, room.height // len(rows) - 1)
            if height > best[1]:
                best = rows, height
        if 2 * best[1] >= _NARROWEST_CAMERA:
            break
    return best if best[1] else ([cameras[:1]], 1)

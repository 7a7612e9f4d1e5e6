"""Gives records their numbers as the results of a pass arrive in order.

A worker knows only a record's row in its own portion. Its number depends on all that came before.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.formats.pieces import RangePiece
from tfrbrowse.formats.places import Places
from tfrbrowse.formats.source import Problem
from tfrbrowse.pipeline.sources import Portion
from tfrbrowse.pipeline.tasks import Damaged, Outcome, Worked
from tfrbrowse.storage.tfrecord.scanning import Damage

if TYPE_CHECKING:
    from tfrbrowse.pipeline.spilling.segments import Segment


class Numbering:
    """Call `enter` and `leave` around the results of each portion."""

    def __init__(self, dataset: Dataset, limit: int | None) -> None:
        self._dataset = dataset
        #: How many more records the pass may give; None for any number.
        self.allowed = limit
        #: The byte of the current file at which the last portion ended.
        self.end_offset = 0
        self._file = 0
        #: The number of the current file's first record.
        self._file_start = 0
        #: The index, in the current file, of the current portion's row 0.
        self._portion_start = 0

    def has_passed(self, portion: Portion | Segment) -> bool:
        """Whether it is a byte range that lies wholly within a record that was read already."""
        piece = portion.piece if isinstance(portion, Portion) else None
        if not isinstance(piece, RangePiece) or piece.exact or piece.stop is None:
            return False
        return self.end_offset >= piece.stop

    def enter(self, portion: Portion | Segment) -> None:
        if not isinstance(portion, Portion):
            return
        if portion.file_start is not None:
            self._file_start, self._portion_start = portion.file_start, 0
        elif portion.file != self._file:
            self._file_start, self._portion_start = self._file_start + self._portion_start, 0
        self._file = portion.file

    def leave(self, outcome: Outcome) -> None:
        self._portion_start += outcome.extent.rows
        self.end_offset = outcome.extent.end
        if self.allowed is not None:
            self.allowed -= outcome.count

    def places(self, result: Worked, outcome: Outcome) -> Places:
        rows = result.rows
        if outcome.origins is not None:
            chosen = slice(rows.start, rows.stop) if isinstance(rows, range) else rows
            return places_of(outcome.origins[chosen], self._dataset)
        numbers = _shifted(rows, self._file_start + self._portion_start)
        positions = _shifted(rows, self._portion_start) if result.lines is None else result.lines
        return Places(self._file_name, numbers, positions)

    def problem(self, damaged: Damaged) -> Problem:
        index = self._portion_start + damaged.row
        return Problem(self._file_name, self._file_start + index, index, damaged.damage)

    def oddities(self, outcome: Outcome) -> Iterator[Problem]:
        """The faults that take no record's place."""
        for offset, cause in outcome.extent.notes:
            yield Problem(self._file_name, None, None, Damage(offset, offset, cause))

    @property
    def _file_name(self) -> str:
        return self._dataset.sources[self._file].file.name


def places_of(origins: Any, dataset: Dataset) -> Places:
    """From rows of three: a file's position among the sources, a number, and an index or line."""
    import numpy as np

    files, numbers, positions = np.asarray(origins).T
    first_file = dataset.sources[files[0]].file.name
    each_file = None
    if (files != files[0]).any():
        used, which = np.unique(files, return_inverse=True)
        names = np.array([dataset.sources[file].file.name for file in used], object)
        each_file = names[which].tolist()
    return Places(first_file, numbers.tolist(), positions.tolist(), each_file)


def _shifted(rows: Sequence[int], by: int) -> Sequence[int]:
    if isinstance(rows, range):
        return range(rows.start + by, rows.stop + by)
    return [row + by for row in rows]

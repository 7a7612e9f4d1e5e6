"""Many records by column, in Arrow arrays, with nothing lost."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from tfrbrowse.codec import arrays
from tfrbrowse.records.record import SECTIONS, Dtype, FeatureKey, Kind
from tfrbrowse.records.schema import Extent, FeatureSchema, Schema

ARROW_TYPES: dict[Dtype, pa.DataType] = {
    "int64": pa.int64(),
    "float": pa.float32(),
    "bytes": pa.large_binary(),
}


@dataclass
class Column:
    """One key. It has a cell for each record, or in a feature list for each step.

    A sparse column stands for a rare key. It holds only the records that have the key, and makes
    `present`, `cells` and `steps` anew at each use. `rows` and `held` are cheap for both forms.
    """

    #: Whether each record has the key.
    present: np.ndarray
    #: A large_list array for each dtype that occurs, null in the cells that have another dtype.
    #: A cell that is null in all of them is absent or has no kind.
    cells: dict[Dtype, pa.LargeListArray]
    #: In a feature list, record i has the cells steps[i]:steps[i + 1].
    #: A plain default would be a class attribute, and hide it from __getattr__.
    steps: np.ndarray | None = field(default_factory=lambda: None)

    @classmethod
    def sparse(cls, size: int, rows: np.ndarray, held: "Column") -> "Column":
        """A key that only the rising `rows` of `size` records have, as `held` gives it for them."""
        column = cls.__new__(cls)
        vars(column)["_rare"] = _RareKey(size, rows, held)
        return column

    if not TYPE_CHECKING:  # Or mypy would accept any attribute.

        def __getattr__(self, name: str) -> object:
            """Only a sparse column lacks its fields."""
            if name not in ("present", "cells", "steps"):
                raise AttributeError(name)
            return getattr(self._rare_key, name)

    @property
    def _rare_key(self) -> "_RareKey | None":
        return vars(self).get("_rare")

    @property
    def is_sparse(self) -> bool:
        return self._rare_key is not None

    @property
    def rows(self) -> np.ndarray:
        """The records that have the key."""
        return self._rare_key.rows if self._rare_key else np.flatnonzero(self.present)

    @property
    def held(self) -> "Column":
        """The column of just those records."""
        if self._rare_key:
            return self._rare_key.held
        if self.present.all():
            return self
        rows = self.rows
        ends = np.append(rows, len(self.present))
        if self.steps is not None:
            return Column(self.present[rows], self.cells, self.steps[ends])
        cells = {}
        for dtype, lists in self.cells.items():
            values, offsets = arrays.list_parts(lists)
            cells[dtype] = arrays.lists(values, offsets[ends], arrays.is_valid(lists)[rows])
        return Column(self.present[rows], cells)

    def take(self, records: np.ndarray) -> "Column":
        """The column of these records, which may repeat."""
        held, rows = self.held, np.flatnonzero(self.present[records])
        places, steps = np.searchsorted(self.rows, records[rows]), None
        if held.steps is not None:
            step_counts = np.diff(held.steps)[places]
            places = arrays.runs(held.steps[places], step_counts)
            steps = arrays.offsets_of(step_counts)
        cells = {dtype: lists.take(arrays.numbers(places)) for dtype, lists in held.cells.items()}
        taken = Column(np.ones(len(rows), bool), cells, steps)
        return taken if len(rows) == len(records) else Column.sparse(len(records), rows, taken)

    @property
    def is_used(self) -> bool:
        """Whether any record has the key."""
        return bool(len(self.rows) if self.is_sparse else self.present.any())

    @property
    def cell_count(self) -> int:
        return len(self.present) if self.steps is None else int(self.steps[-1])

    def lengths(self) -> np.ndarray:
        """The number of values in each cell."""
        lengths = np.zeros(self.cell_count, np.int64)
        for lists in self.cells.values():
            lengths += arrays.lengths(lists)
        return lengths

    def has_kind(self) -> np.ndarray:
        """For each cell, whether it holds a list, even an empty one."""
        flags = np.zeros(self.cell_count, bool)
        for lists in self.cells.values():
            flags |= arrays.is_valid(lists)
        return flags

    def values_by_record(self, dtype: Dtype) -> tuple[pa.Array, np.ndarray]:
        """All the values of this dtype, and where those of each record start and end."""
        values, offsets = arrays.list_parts(self.cells[dtype])
        return values, offsets if self.steps is None else offsets[self.steps]

    def schema(self) -> FeatureSchema:
        held = self.held
        lengths = held.lengths()
        steps = None if held.steps is None else _extent(np.diff(held.steps))
        dtypes: Counter[Dtype | None] = Counter(
            {dtype: len(lists) - lists.null_count for dtype, lists in held.cells.items()}
        )
        dtypes[None] = len(lengths) - dtypes.total()
        return FeatureSchema(len(held.present), +dtypes, _extent(lengths), steps)


class _RareKey(NamedTuple):
    """What a sparse column holds, and the fields that a dense one would have."""

    size: int
    rows: np.ndarray
    held: Column

    @property
    def present(self) -> np.ndarray:
        return arrays.spread(self.held.present, self.rows, self.size)

    @property
    def steps(self) -> np.ndarray | None:
        return None if self.held.steps is None else self._spread_offsets(self.held.steps)

    @property
    def cells(self) -> dict[Dtype, pa.LargeListArray]:
        if self.held.steps is not None:
            return self.held.cells
        cells = {}
        for dtype, lists in self.held.cells.items():
            values, offsets = arrays.list_parts(lists)
            valid = arrays.spread(arrays.is_valid(lists), self.rows, self.size)
            cells[dtype] = arrays.lists(values, self._spread_offsets(offsets), valid)
        return cells

    def _spread_offsets(self, offsets: np.ndarray) -> np.ndarray:
        return arrays.offsets_of(arrays.spread(np.diff(offsets), self.rows, self.size))


@dataclass
class Batch:
    size: int
    #: Both in sorted key order. A key that no record of the batch has is left out.
    context: dict[str, Column]
    sequence: dict[str, Column]
    #: Whether each record is a SequenceExample.
    is_sequence: np.ndarray
    #: By row, the payloads that are neither kind. Those rows have no keys.
    other: dict[int, bytes] = field(default_factory=dict)

    def columns(self) -> Iterator[tuple[FeatureKey, Column]]:
        for section in SECTIONS:
            for name, column in getattr(self, section).items():
                yield FeatureKey(section, name), column

    def only(self, wanted: Callable[[str], bool]) -> "Batch":
        return replace(
            self,
            context={name: column for name, column in self.context.items() if wanted(name)},
            sequence={name: column for name, column in self.sequence.items() if wanted(name)},
        )

    def schema(self) -> Schema:
        sequences = int(self.is_sequence.sum())
        kinds: Counter[Kind] = Counter({"sequence_example": sequences, "other": len(self.other)})
        kinds["example"] = self.size - kinds.total()
        return Schema(
            +kinds,
            {name: column.schema() for name, column in self.context.items()},
            {name: column.schema() for name, column in self.sequence.items()},
        )


def _extent(counts: np.ndarray) -> Extent | None:
    return Extent(int(counts.min()), int(counts.max())) if len(counts) else None

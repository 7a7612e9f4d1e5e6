"""Many records by column, in Arrow arrays, with nothing lost."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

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
    """One key. It has a cell for each record, or in a feature list for each step."""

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
        """A key that only the rising `rows` of `size` records have, as `held` gives it for those.

        It takes no memory for the others: `present`, `cells` and `steps` are made at each use.
        """
        column = cls.__new__(cls)
        vars(column)["_sparse"] = size, rows, held
        return column

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> object:
            if name not in ("present", "cells", "steps"):
                raise AttributeError(name)
            size, rows, held = self._sparse
            if name == "present":
                return arrays.spread(held.present, rows, size)
            if held.steps is not None:
                return held.cells if name == "cells" else _spread(held.steps, rows, size)
            return (
                None
                if name == "steps"
                else {
                    dtype: _spread_lists(lists, rows, size) for dtype, lists in held.cells.items()
                }
            )

    @property
    def is_sparse(self) -> bool:
        return "_sparse" in vars(self)

    @property
    def rows(self) -> np.ndarray:
        """The records that have the key."""
        return vars(self)["_sparse"][1] if self.is_sparse else np.flatnonzero(self.present)

    @property
    def is_used(self) -> bool:
        """Whether any record has the key."""
        return bool(len(self.rows) if self.is_sparse else self.present.any())

    @property
    def held(self) -> "Column":
        """The column of just those records. Its cost follows the values, however rare the key."""
        if self.is_sparse:
            return vars(self)["_sparse"][2]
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
    def cell_count(self) -> int:
        return len(self.present) if self.steps is None else int(self.steps[-1])

    def lengths(self) -> np.ndarray:
        """The number of values in each cell."""
        lengths = np.zeros(self.cell_count, np.int64)
        for lists in self.cells.values():
            lengths += arrays.lengths(lists)
        return lengths

    def schema(self) -> FeatureSchema:
        held = self.held
        lengths = held.lengths()
        steps = None if held.steps is None else _extent(np.diff(held.steps))
        dtypes: Counter[Dtype | None] = Counter(
            {dtype: len(lists) - lists.null_count for dtype, lists in held.cells.items()}
        )
        dtypes[None] = len(lengths) - dtypes.total()
        return FeatureSchema(len(held.present), +dtypes, _extent(lengths), steps)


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


def _spread(offsets: np.ndarray, rows: np.ndarray, size: int) -> np.ndarray:
    return arrays.offsets_of(arrays.spread(np.diff(offsets), rows, size))


def _spread_lists(lists: pa.Array, rows: np.ndarray, size: int) -> pa.Array:
    values, offsets = arrays.list_parts(lists)
    valid = arrays.spread(arrays.is_valid(lists), rows, size)
    return arrays.lists(values, _spread(offsets, rows, size), valid)

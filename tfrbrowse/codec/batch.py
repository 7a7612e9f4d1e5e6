"""Many records by column, in Arrow arrays, with nothing lost."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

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
    steps: np.ndarray | None = None

    @property
    def cell_count(self) -> int:
        return len(self.present) if self.steps is None else int(self.steps[-1])

    def lengths(self) -> np.ndarray:
        """The number of values in each cell."""
        lengths = np.zeros(self.cell_count, np.int64)
        for lists in self.cells.values():
            lengths += np.diff(lists.offsets.to_numpy())
        return lengths

    def schema(self) -> FeatureSchema:
        lengths = self.lengths()
        steps = None
        if self.steps is None:
            lengths = lengths[self.present]
        else:
            steps = _extent(np.diff(self.steps)[self.present])
        dtypes: Counter[Dtype | None] = Counter(
            {dtype: len(lists) - lists.null_count for dtype, lists in self.cells.items()}
        )
        dtypes[None] = len(lengths) - dtypes.total()
        return FeatureSchema(int(self.present.sum()), +dtypes, _extent(lengths), steps)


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

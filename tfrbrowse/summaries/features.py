"""The statistics of one key."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from tfrbrowse.codec import arrays
from tfrbrowse.codec.batch import Column
from tfrbrowse.records.record import Dtype
from tfrbrowse.summaries.dimensions import Dimensions, Pixels
from tfrbrowse.summaries.hashing import Cells
from tfrbrowse.summaries.values import Numbers, Texts


@dataclass
class FeatureStats:
    present: int
    #: Features of each dtype, a step counting as one; under None, those with no kind.
    dtypes: Counter[Dtype | None]
    #: Values in a feature or a step.
    lengths: Numbers
    #: None for a context feature.
    steps: Numbers | None
    by_dtype: dict[Dtype, Any]
    #: Its size in the records, as protobuf writes them.
    encoded_bytes: int
    #: Only `stats` works out these three. The first is of the numbers in raw bytes or tensors.
    unpacked: Numbers | None = None
    dimensions: Dimensions | None = None
    pixels: Pixels | None = None

    @classmethod
    def of(cls, name: str, column: Column, cells: dict[Dtype, Cells]) -> "FeatureStats":
        """`column` is of the records that have the key."""
        count, is_flat = column.cell_count, any(one.is_flat for one in cells.values())
        dtypes: Counter[Dtype | None] = Counter(
            {dtype: len(lists) - lists.null_count for dtype, lists in column.cells.items()}
        )
        dtypes[None] = count - dtypes.total()
        return cls(
            len(column.present),
            +dtypes,
            Numbers.ones(count) if is_flat and count else Numbers.of(column.lengths()),
            None if column.steps is None else Numbers.of(np.diff(column.steps)),
            {d: Texts.of(c) if d == "bytes" else Numbers.of(c.values) for d, c in cells.items()},
            _encoded_bytes(name, column, cells),
        )

    @property
    def main_dtype(self) -> Dtype | None:
        return max(sorted(self.by_dtype), key=self.dtypes.__getitem__, default=None)

    @property
    def dtype(self) -> str | None:
        return "mixed" if len(self.by_dtype) > 1 else self.main_dtype

    @property
    def values(self) -> Numbers | Texts | None:
        """Those of the most common dtype."""
        return self.by_dtype[self.main_dtype] if self.main_dtype else None

    @property
    def shown_values(self) -> Numbers | Texts | None:
        return self.unpacked or self.values

    @property
    def is_single(self) -> bool:
        """Whether no record has more than one value."""
        return self.steps is None and self.lengths.high <= 1

    @property
    def chance_of_equal(self) -> float:
        """That two of its values, drawn at random, are the same."""
        values = self.values
        if not values or values.count < 2:
            return 1.0
        counts = values.tally.counts.astype(np.float64)
        pairs = max(1, (counts * (counts - 1)).sum())
        return max(
            pairs / values.count / (values.count - 1),
            1 / max(1, values.distinct) - 1 / values.count,
        )

    def merge(self, other: "FeatureStats") -> None:
        self.present += other.present
        self.dtypes.update(other.dtypes)
        self.lengths.merge(other.lengths)
        if self.steps and other.steps:
            self.steps.merge(other.steps)
        for dtype, values in other.by_dtype.items():
            if self.by_dtype.setdefault(dtype, values) is not values:
                self.by_dtype[dtype].merge(values)
        self.encoded_bytes += other.encoded_bytes


def _encoded_bytes(name: str, column: Column, cells: dict[Dtype, Cells]) -> int:
    sizes, name_size = np.zeros(column.cell_count, np.int64), len(name.encode())
    for dtype, (values, offsets, valid, binaries, is_flat) in cells.items():
        if is_flat and dtype != "bytes" and column.steps is None and name_size < 100:
            # Each of the five fields around so little has a tag and a length of one byte.
            packed = values.nbytes if dtype == "float" else _widths(values).sum()
            return int(packed) + len(values) * (name_size + 10)
        if dtype == "bytes":
            lists = _totals(_as_field(np.diff(arrays.binary_parts(binaries)[1])), offsets)
        else:
            packed = 4 * np.diff(offsets) if dtype == "float" else _totals(_widths(values), offsets)
            lists = _as_field(packed) * (packed > 0)
        sizes += _as_field(lists) * valid
    if column.steps is not None:
        sizes = _totals(_as_field(sizes), column.steps)
    return int(_as_field(_as_field(np.array([name_size])) + _as_field(sizes)).sum())


def _as_field(sizes: np.ndarray) -> np.ndarray:
    """With a tag and a length in front."""
    return sizes + 2 if sizes.max(initial=0) < 0x80 else sizes + 1 + _widths(sizes)


def _widths(values: np.ndarray) -> np.ndarray:
    """Of varints."""
    bits, widths = values.view(np.uint64), np.ones(len(values), np.int64)
    for shift in range(7, int(bits.max(initial=0)).bit_length(), 7):
        widths += bits >= np.uint64(1 << shift)
    return widths


def _totals(sizes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    return np.diff(arrays.offsets_of(sizes)[offsets])

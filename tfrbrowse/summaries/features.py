"""The statistics of one key."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from tfrbrowse.codec import arrays
from tfrbrowse.codec.batch import Column
from tfrbrowse.records.record import Dtype
from tfrbrowse.summaries.dimensions import Dimensions, PixelFigures
from tfrbrowse.summaries.hashing import TypedCells, run_sums
from tfrbrowse.summaries.values import Numbers, Texts


@dataclass
class FeatureStats:
    present: int
    #: A table has these for each key of each chunk, so they are kept in their cheapest form.
    #: `_lengths` may be None while every length is 1.
    _dtypes: dict[Dtype | None, int]
    _lengths: Numbers | None
    #: None for a context feature.
    steps: Numbers | None
    by_dtype: dict[Dtype, Any]
    #: Its size in the records, as protobuf writes them.
    encoded_bytes: int
    #: Only `stats` works out these three. The first is of the numbers in raw bytes or tensors.
    unpacked: Numbers | None = None
    dimensions: Dimensions | None = None
    pixels: PixelFigures | None = None

    @classmethod
    def of(cls, name: str, column: Column, cells: dict[Dtype, TypedCells]) -> "FeatureStats":
        """`column` is of the records that have the key."""
        count = column.cell_count
        dtypes: dict[Dtype | None, int] = {
            dtype: len(lists) - lists.null_count for dtype, lists in column.cells.items()
        }
        dtypes[None] = count - sum(dtypes.values())
        is_flat = count > 0 and any(typed.is_flat for typed in cells.values())
        return cls(
            len(column.present),
            {dtype: features for dtype, features in dtypes.items() if features},
            None if is_flat else Numbers.of(column.lengths()),
            None if column.steps is None else Numbers.of(np.diff(column.steps)),
            {
                dtype: Texts.of(typed) if dtype == "bytes" else Numbers.of(typed.values)
                for dtype, typed in cells.items()
            },
            _encoded_bytes(name, column, cells),
        )

    @property
    def dtypes(self) -> Counter[Dtype | None]:
        """Features of each dtype, a step counting as one; under None, those with no kind."""
        return Counter(self._dtypes)

    @property
    def lengths(self) -> Numbers:
        """Values in a feature or a step."""
        self._lengths = self._lengths or Numbers.ones(sum(self._dtypes.values()))
        return self._lengths

    @property
    def main_dtype(self) -> Dtype | None:
        return max(
            sorted(self.by_dtype), key=lambda dtype: self._dtypes.get(dtype, 0), default=None
        )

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
        if self._lengths or other._lengths:
            self.lengths.merge(other.lengths)
        for kind, count in other._dtypes.items():
            self._dtypes[kind] = self._dtypes.get(kind, 0) + count
        if self.steps and other.steps:
            self.steps.merge(other.steps)
        for dtype, values in other.by_dtype.items():
            if self.by_dtype.setdefault(dtype, values) is not values:
                self.by_dtype[dtype].merge(values)
        self.encoded_bytes += other.encoded_bytes


def _encoded_bytes(name: str, column: Column, cells: dict[Dtype, TypedCells]) -> int:
    sizes, name_size = np.zeros(column.cell_count, np.int64), len(name.encode())
    for dtype, (values, offsets, valid, binaries, is_flat) in cells.items():
        if is_flat and dtype != "bytes" and column.steps is None and name_size < 100:
            # Each of the five fields around so little has a tag and a length of one byte.
            size = values.nbytes
            if dtype == "int64":
                size = len(values) + sum(map(np.count_nonzero, _further_bytes(values)))
            return int(size) + len(values) * (name_size + 10)
        if dtype == "bytes":
            lists = arrays.sums(_as_field(arrays.lengths(binaries)), offsets)
        else:
            packed = 4 * np.diff(offsets) if dtype == "float" else _varint_bytes(values, offsets)
            lists = _as_field(packed) * (packed > 0)
        sizes += _as_field(lists) * valid
    if column.steps is not None:
        sizes = arrays.sums(_as_field(sizes), column.steps)
    return int(_as_field(_as_field(np.array([name_size])) + _as_field(sizes)).sum())


def _as_field(sizes: np.ndarray) -> np.ndarray:
    """With a tag and a length in front."""
    return sum(_further_bytes(sizes), sizes + 2)


def _varint_bytes(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Of each list."""

    def widths(start: int, stop: int) -> np.ndarray:
        return sum(_further_bytes(values[start:stop]), np.ones(stop - start, np.uint8))

    return run_sums(offsets, widths).view(np.int64)


def _further_bytes(values: np.ndarray) -> Iterator[np.ndarray]:
    """Whether each value's varint has a second byte, then a third, while any has."""
    bits = values.view(np.uint64)
    for shift in range(7, 64, 7):
        has_byte = bits >= np.uint64(1 << shift)
        if not np.count_nonzero(has_byte):
            return
        yield has_byte

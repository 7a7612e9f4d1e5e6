"""The statistics of one key."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from tfrbrowse.codec.batch import Column
from tfrbrowse.records.record import Dtype
from tfrbrowse.summaries.dimensions import Dimensions, PixelFigures
from tfrbrowse.summaries.hashing import TypedCells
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
    def of(
        cls, column: Column, cells: dict[Dtype, TypedCells], encoded_bytes: int
    ) -> "FeatureStats":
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
            encoded_bytes,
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

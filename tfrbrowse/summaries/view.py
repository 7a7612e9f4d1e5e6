"""A chunk by key, with each costly thing worked out once for all who look at it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from tfrbrowse.codec import arrays
from tfrbrowse.codec.batch import Batch, Column
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.records.record import Dtype, FeatureKey
from tfrbrowse.summaries import hashing

_Result = TypeVar("_Result")
NO_ROWS = np.zeros(0, np.int64)


@dataclass(frozen=True)
class Values:
    """All the values of one dtype under one key, end to end."""

    #: Numbers in NumPy, bytes in Arrow.
    data: Any
    #: The row holders[i] has the values offsets[i]:offsets[i + 1].
    holders: np.ndarray
    offsets: np.ndarray

    @cached_property
    def rows(self) -> np.ndarray:
        """The row of each value."""
        return np.repeat(self.holders, np.diff(self.offsets))

    def joined_bytes(self) -> tuple[np.ndarray, np.ndarray]:
        """Of bytes values: all their bytes, and where each holder's start, then the last's end."""
        data, bounds = arrays.binary_parts(self.data)
        return data, bounds[self.offsets]

    def rows_with(self, chosen: np.ndarray) -> np.ndarray:
        """The rows that have any of the chosen values."""
        return np.unique(self.rows[chosen]) if chosen.any() else NO_ROWS


class View:
    def __init__(self, chunk: Chunk, wanted: Callable[[str], bool] | None = None) -> None:
        self.chunk = chunk
        self.size = len(chunk)
        self._wanted = wanted
        self._known: dict[Any, Any] = {}

    @cached_property
    def batch(self) -> Batch:
        return self.chunk.decode(self._wanted) if self._wanted else self.chunk.batch

    @cached_property
    def columns(self) -> dict[FeatureKey, Column]:
        return dict(self.batch.columns())

    def once(self, work: "Callable[[View, FeatureKey], _Result]", key: FeatureKey) -> _Result:
        if (work, key) not in self._known:
            self._known[work, key] = work(self, key)
        return self._known[work, key]

    def values(self, key: FeatureKey, *dtypes: Dtype) -> Values | None:
        """Those of the first of these dtypes that the key has here."""
        held = self.held(key).cells if key in self.columns else {}
        return next((self.once(_values, key)[dtype] for dtype in dtypes if dtype in held), None)

    def held(self, key: FeatureKey) -> Column:
        """The column of just the rows that have the key."""
        return self.once(_held, key)

    def is_flat(self, key: FeatureKey) -> bool:
        """Whether each row that has the key has one value."""
        return key.section == "context" and any(cells.is_flat for cells in self.cells(key).values())

    def counts(self, key: FeatureKey, *dtypes: Dtype) -> np.ndarray:
        """The number of values in each row: of these dtypes, or of any."""
        counts = np.zeros(self.size, np.int64)
        for dtype, values in self.once(_values, key).items():
            if dtype in dtypes or not dtypes:
                counts[values.holders] += np.diff(values.offsets)
        return counts

    def has(self, key: FeatureKey) -> np.ndarray:
        return self.columns[key].present if key in self.columns else np.zeros(self.size, bool)

    def has_any(self, keys: Iterable[FeatureKey], *, filled: bool = False) -> np.ndarray:
        """Whether each row has one of these keys; if `filled`, with a value."""
        found = np.zeros(self.size, bool)
        for key in filter(self.columns.__contains__, keys):
            found[self.counts(key) > 0 if filled else self.columns[key].rows] = True
            if found.all():
                break
        return found

    def singles(self, key: FeatureKey, *dtypes: Dtype) -> np.ndarray:
        """Each row's number, or NaN where it has not exactly one."""
        values = self.values(key, *dtypes or ("int64", "float"))
        if values and len(values.data) == self.size and self.is_flat(key):
            return values.data.astype(np.float64)
        singles = np.full(self.size, np.nan)
        if values:
            is_single = np.diff(values.offsets) == 1
            singles[values.holders[is_single]] = values.data[values.offsets[:-1][is_single]]
        return singles

    def side_by_side(self, *typed: tuple[FeatureKey, Dtype]) -> tuple[np.ndarray, list[Any]]:
        """Of the rows where these lists are equally long: the row of each value, and the values."""
        lists = [values for key, dtype in typed if (values := self.values(key, dtype))]
        if len(lists) < len(typed):
            return NO_ROWS, []
        counts = [self.counts(key, dtype) for key, dtype in typed]
        agree = np.equal(counts, counts[0]).all(axis=0)
        if agree.all():
            return lists[0].rows, [values.data for values in lists]
        kept = [np.flatnonzero(agree[values.rows]) for values in lists]
        return lists[0].rows[kept[0]], [
            values.data.take(arrays.numbers(some) if dtype == "bytes" else some)
            for values, some, (_, dtype) in zip(lists, kept, typed, strict=True)
        ]

    def cells(self, key: FeatureKey) -> dict[Dtype, hashing.TypedCells]:
        return self.once(_cells, key)

    def fingerprints(self, keys: Iterable[FeatureKey] | None = None) -> np.ndarray:
        """Of each whole record, or of these keys in it."""
        total = np.zeros(self.size, np.uint64)
        for key in self.columns if keys is None else filter(self.columns.__contains__, keys):
            hashes = self.once(_hashes, key)
            total[slice(None) if len(hashes) == self.size else self.columns[key].rows] += hashes
        for row, payload in self.batch.other.items() if keys is None else ():
            total[row] = hashing.hash_of(payload)
        return hashing.mixed(total)


def _held(view: View, key: FeatureKey) -> Column:
    return view.columns[key].held


def _values(view: View, key: FeatureKey) -> dict[Dtype, Values]:
    found: dict[Dtype, Values] = {}
    if column := view.columns.get(key):
        held = view.held(key)
        for dtype, lists in held.cells.items():
            data, offsets = arrays.list_parts(lists)
            offsets = offsets if held.steps is None else offsets[held.steps]
            data = data if dtype == "bytes" else arrays.number_parts(data)
            found[dtype] = Values(data, column.rows, offsets)
    return found


def _cells(view: View, key: FeatureKey) -> dict[Dtype, hashing.TypedCells]:
    return hashing.cells_of(view.held(key))


def _hashes(view: View, key: FeatureKey) -> np.ndarray:
    return hashing.key_hashes(key, view.held(key), view.cells(key))

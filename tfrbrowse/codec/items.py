"""The items of a group, such as steps or boxes, cut out of whole columns and put back."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from tfrbrowse.codec import arrays
from tfrbrowse.codec.batch import Column
from tfrbrowse.errors import RowError
from tfrbrowse.records.record import FeatureKey

#: How many values of a key belong to one item: a number; the key whose values count them, item by
#: item; or None if a record's items share its values evenly. In a feature list it is one step.
Width = int | FeatureKey | None
#: The count of a key that says nothing of how many items a record has.
_SILENT = -1
_MOST_KEYS_NAMED = 4


@dataclass(frozen=True, eq=False)
class Items:
    """The items of one group in some records."""

    #: For each record, how many items it has.
    counts: np.ndarray
    columns: Mapping[FeatureKey, Column]
    widths: Mapping[FeatureKey, Width]

    @classmethod
    def of(
        cls, size: int, columns: Mapping[FeatureKey, Column], widths: Mapping[FeatureKey, Width]
    ) -> "Items":
        """A RowError names the keys of the first record in which they differ in length."""
        stated = {key: _stated_counts(column, widths[key]) for key, column in columns.items()}
        counts = np.zeros(size)
        for key, own in stated.items():
            rows = columns[key].rows
            counts[rows] = np.maximum(counts[rows], own)
        items = cls(counts.astype(np.int64), columns, widths)
        faulty = [
            column.rows[(own != _SILENT) & (own != items.counts[column.rows])]
            for column, own in zip(columns.values(), stated.values(), strict=True)
        ]
        if first_rows := [int(rows[0]) for rows in faulty if len(rows)]:
            raise RowError(min(first_rows), _disagreement(min(first_rows), columns, stated))
        return items

    @cached_property
    def bounds(self) -> np.ndarray:
        """Record i has the items bounds[i]:bounds[i + 1]."""
        return arrays.offsets_of(self.counts)

    @cached_property
    def owners(self) -> np.ndarray:
        """For each item, its record."""
        return np.repeat(np.arange(len(self.counts)), self.counts)

    @cached_property
    def numbers(self) -> np.ndarray:
        """For each item, its place in its record."""
        return np.arange(self.bounds[-1]) - self.bounds[self.owners]

    def split(self, key: FeatureKey) -> Column:
        """A key of the group, as a context key of a record for each item."""
        column = self.columns[key]
        held, counts = column.held, self.counts[column.rows]
        cells = held.cells
        if held.steps is None:
            lengths = self._item_lengths(key)
            cells = {dtype: _cut(lists, counts, lengths) for dtype, lists in cells.items()}
        return self._of_items(column.rows, Column(np.ones(counts.sum(), bool), cells))

    def kept(self, key: FeatureKey, is_kept: np.ndarray) -> Column:
        """A key of the group, with only the flagged items."""
        column = self.columns[key]
        held, counts = column.held, self.counts[column.rows]
        is_kept = is_kept[arrays.runs(self.bounds[column.rows], counts)]
        ends = arrays.offsets_of(counts)
        if held.steps is None:
            lengths, steps = self._item_lengths(key), None
            cells = {
                dtype: _joined(_cut(lists, counts, lengths), is_kept, ends, arrays.is_valid(lists))
                for dtype, lists in held.cells.items()
            }
        else:
            flags, steps = arrays.numbers(is_kept), arrays.offsets_of(is_kept)[ends]
            cells = {dtype: lists.filter(flags) for dtype, lists in held.cells.items()}
        return _at_rows(len(self.counts), column.rows, Column(held.present, cells, steps))

    def _of_items(self, records: np.ndarray, held: Column) -> Column:
        rows = arrays.runs(self.bounds[records], self.counts[records])
        return _at_rows(int(self.bounds[-1]), rows, held)

    def _item_lengths(self, key: FeatureKey) -> np.ndarray:
        """The number of values in each item of the records that have this context key."""
        column, width = self.columns[key], self.widths[key]
        counts, lengths = self.counts[column.rows], column.held.lengths()
        shares = np.ones(counts.sum(), np.int64)
        if isinstance(width, FeatureKey) and width in self.columns:
            places = arrays.runs(self.bounds[column.rows], counts)
            shares = _totals(self.split(width))[places]
        totals = arrays.sums(shares, arrays.offsets_of(counts))
        units = lengths // totals.clip(1)
        for place in np.flatnonzero(units * totals != lengths)[:1]:
            raise RowError(
                int(column.rows[place]),
                f"the {lengths[place]:,} values of {key.name} cannot be shared among "
                f"{counts[place]:,} items",
            )
        return shares * np.repeat(units, counts)


def _stated_counts(column: Column, width: Width) -> np.ndarray:
    """For each record that has the key, how many items it holds. A fraction is a broken item."""
    held = column.held
    if held.steps is not None:
        return np.diff(held.steps)
    if not isinstance(width, int):
        return np.full(len(held.present), _SILENT)
    return np.where(held.has_kind(), held.lengths() / max(width, 1), _SILENT)


def _disagreement(
    row: int, columns: Mapping[FeatureKey, Column], stated: Mapping[FeatureKey, np.ndarray]
) -> str:
    counts = {}
    for key, column in columns.items():
        for count in stated[key][column.rows == row].tolist():
            if count != _SILENT:
                counts[key.name] = count
    usual = Counter(counts.values()).most_common(1)[0][0]
    odd = [name for name, count in counts.items() if count != usual]
    like_most = next(name for name, count in counts.items() if count == usual)
    named = [f"{name} has {counts[name]:g}" for name in [*odd[:_MOST_KEYS_NAMED], like_most]]
    return f"its keys differ in their number of items: {', '.join(named)}"


def _cut(lists: pa.Array, counts: np.ndarray, lengths: np.ndarray) -> pa.Array:
    """A list for each item. The records that have another dtype give null lists."""
    values, _ = arrays.list_parts(lists)
    is_valid = np.repeat(arrays.is_valid(lists), counts)
    return arrays.lists(values, arrays.offsets_of(lengths * is_valid), is_valid)


def _joined(
    items: pa.Array, is_kept: np.ndarray, ends: np.ndarray, is_valid: np.ndarray
) -> pa.Array:
    """A list for each record, of the values of its kept items."""
    values, offsets = arrays.list_parts(items)
    lengths = np.diff(offsets)
    kept = values.filter(arrays.numbers(np.repeat(is_kept, lengths)))
    return arrays.lists(kept, arrays.offsets_of(lengths * is_kept)[ends], is_valid)


def _totals(column: Column) -> np.ndarray:
    """The sum of each record's integers."""
    if "int64" not in column.cells:
        return np.zeros(len(column.present), np.int64)
    values, offsets = arrays.list_parts(column.cells["int64"])
    return arrays.sums(arrays.number_parts(values).clip(0), offsets)


def _at_rows(size: int, rows: np.ndarray, held: Column) -> Column:
    return held if len(rows) == size else Column.sparse(size, rows, held)

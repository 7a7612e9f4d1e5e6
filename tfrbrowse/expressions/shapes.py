"""Indexing and axes, which follow the described shape as they do in NumPy.

The axes of some Values are their steps if they have any, then the rows of a cell, then those of
`row_shape`. The first two may differ in length from record to record.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from tfrbrowse.codec import unpacking
from tfrbrowse.codec.arrays import offsets_of, runs
from tfrbrowse.content.meaning import Meaning, shape_text
from tfrbrowse.errors import DataError
from tfrbrowse.expressions.functions.numbers import floats
from tfrbrowse.expressions.pairing import aligned, unified
from tfrbrowse.expressions.syntax import ExpressionError, excerpt
from tfrbrowse.expressions.values import (
    FAULT,
    UNEVEN,
    Kind,
    Mismatch,
    Unfit,
    Values,
    blanks,
    first_gaps,
    gaps_where,
    greatest_gaps,
    noun,
    packed,
)

#: Beyond any list's length, and small enough that sums of such positions do not overflow.
_FARTHEST = 2**40


class Slice(NamedTuple):
    start: Values | None = None
    stop: Values | None = None
    step: int = 1

    @property
    def is_whole(self) -> bool:
        return self.start is None and self.stop is None and self.step == 1


#: A position for each record, a condition for each value or row, or a slice.
Index = Values | Slice


def rank(values: Values) -> int:
    """The number of axes, those inside packed bytes included."""
    content = unpacking.packed_content(values.meaning)
    if content is None:
        return _stored_rank(values)
    return _stored_rank(values) + (1 if content.shape is None else len(content.shape))


def indexed(values: Values, indices: Sequence[Index], lack: str) -> Values:
    """`lack` is the gap for a record in which a position is out of range."""
    if len(indices) > rank(values):
        raise ExpressionError(
            f"it gives {len(indices)} indices to a list of {rank(values)} dimension(s). "
            "Say the key's shape, as in --as 'KEY=array[-1,7]'."
        )
    if len(indices) > _stored_rank(values):
        values = unpacked(values)
    first, *inner = indices
    if inner and isinstance(first, Values) and first.kind != "bool":
        return indexed(_item(values, first, lack), inner, lack)
    if inner and values.steps is not None:
        cells = values.as_cells()
        in_cells = indexed(cells, [_for_cells(index, cells.size) for index in inner], lack)
        values = replace(in_cells, steps=values.steps, is_list=True)
    elif inner:
        values = _within_rows(values, tuple(map(_written, inner)))
    if isinstance(first, Slice):
        return sliced(values, first)
    if first.kind == "bool":
        return _where(values, first)
    return _item(values, first, lack)


def assigned(values: Values, indices: Sequence[Index], new: Values, lack: str) -> Values:
    """A copy with `new` at the places that the indices pick."""
    stored, is_packed = values, len(indices) > _stored_rank(values)
    if is_packed:
        values = unpacked(values)
    positions = values.holding("int64", np.arange(len(values.items)))
    picked = indexed(positions, indices, lack)
    values, new = unified([values, new])
    places, new = aligned([picked, new])
    is_uneven = places.flat().lengths != picked.flat().lengths
    items, is_set = values.items.astype(np.result_type(values.items, new.items)), ~places.missing
    items[places.items[is_set]] = new.items[is_set]
    gaps = first_gaps(places.record_gaps, gaps_where(is_uneven, UNEVEN))
    values = _packed_again(stored, items) if is_packed else replace(values, items=items)
    return values.unless(gaps)


def _packed_again(stored: Values, numbers: np.ndarray) -> Values:
    """`numbers` take the places of those in `unpacked(stored)`."""
    content = unpacking.packed_content(stored.meaning)
    if content is None or stored.kind != "bytes":
        raise Mismatch("has too many indices. Say the key's shape with --as")

    def pack(old: np.ndarray, value: bytes, start: int) -> bytes:
        wanted = numbers[start : start + old.size].reshape(old.shape)
        wanted = floats(wanted) if old.dtype.kind == "f" else wanted
        new = old if wanted.dtype == object else wanted.astype(old.dtype)
        fits = np.isfinite(new) == np.isfinite(wanted) if old.dtype.kind == "f" else new == wanted
        if not fits.all():
            raise Unfit(f"{excerpt(wanted[~fits].item(0))} does not fit in {content.dtype}")
        return unpacking.pack(content, new, value)

    arrays = stored.each("objects", partial(unpack, content))
    starts = Values.single("int64", offsets_of(np.array([*map(np.size, arrays.items)], int))[:-1])
    return replace(arrays.each("bytes", pack, stored, starts), meaning=stored.meaning)


def length(values: Values) -> Values:
    """Of the first axis."""
    rows = by_rows(unpacked(values) if _stored_rank(values) == 0 else values)
    return Values.single("int64", np.diff(rows.bounds), rows.record_gaps)


def sliced(values: Values, index: Slice) -> Values:
    if index.is_whole:
        return values
    rows = by_rows(values)
    lengths = np.diff(rows.bounds)
    # Python's own rule: going backwards, the ends lie one place lower.
    low, high = (0, lengths) if index.step > 0 else (-1, lengths - 1)
    defaults = (low, high) if index.step > 0 else (high, low)
    start, stop = (
        default if end is None else _from_start(end, lengths).clip(low, high)
        for end, default in zip(index[:2], defaults, strict=True)
    )
    counts = np.maximum(-((start - stop) // index.step), 0)
    strides = index.step * runs(np.zeros(len(counts), np.int64), counts)
    picked = rows.pick(np.repeat(rows.bounds[:-1] + start, counts) + strides, counts)
    gaps = greatest_gaps(*(part.record_gaps for part in (rows, *index[:2]) if part))
    result = from_rows(picked.unless(gaps), values)
    ends = [end for end in index[:2] if end]
    if values.steps is None and values.rows and all(end.literal is not None for end in ends):
        return replace(result, rows=len(np.arange(values.rows)[_written(index)]))
    return result


def by_rows(values: Values) -> Values:
    """With each row as a step, so that whatever works on steps works on the first axis."""
    if values.steps is not None or not values.row_shape:
        return values
    if -1 in values.row_shape:
        raise ExpressionError(
            f"the shape {shape_text((-1, *values.row_shape))} varies, so it cannot be indexed. "
            "Say the key's shape with --as."
        )
    size = max(math.prod(values.row_shape), 1)
    is_broken = (values.lengths % size > 0) & ~_has_gap(values)
    broken = f"{FAULT}its values do not make whole rows of {shape_text(values.row_shape)}"
    values = values.unless(gaps_where(is_broken, broken))
    counts = -(-values.lengths // size)
    starts = np.repeat(values.offsets[:-1], counts) + size * runs(np.zeros_like(counts), counts)
    return replace(
        values,
        offsets=np.append(starts, values.offsets[-1]),
        steps=offsets_of(counts),
        kindless=None,
        rows=values.row_shape[0],
        row_shape=values.row_shape[1:],
        width=size,
    )


def from_rows(rows: Values, original: Values) -> Values:
    """Undoes `by_rows(original)`, after rows were added or taken away."""
    if original.steps is not None:
        return replace(rows, origins=frozenset())
    return replace(rows.flat(), row_shape=original.row_shape, rows=None, origins=frozenset())


def along_last_axis(reduce: Callable[[Values], Values], values: Values) -> Values:
    """`reduce` gives one value for each list."""
    if not values.row_shape and values.steps is None:
        return reduce(values)
    if values.row_shape:
        lines = by_rows(replace(values.as_cells(), row_shape=values.row_shape[-1:]))
        reduced = replace(reduce(lines.as_cells()), offsets=lines.bounds, rows=values.rows)
    else:
        reduced = replace(reduce(values.as_cells()), rows=1)
    row_shape, origins = values.row_shape[:-1], values.origins
    return replace(reduced, steps=values.steps, is_list=True, row_shape=row_shape, origins=origins)


def unpacked(values: Values) -> Values:
    """Raw bytes and tensors of a described type as their numbers; anything else as it is."""
    content = unpacking.packed_content(values.meaning)
    if content is None or values.kind != "bytes":
        return values
    arrays = values.each("objects", partial(unpack, content))
    found = [array for array in arrays.items if isinstance(array, np.ndarray)]
    shape = (-1,) if content.shape is None else content.shape
    # Where a cell is one array, that array's first axis is the cell's.
    skipped = 1 if _holds_one(values) else 0
    row_shape = shape[skipped:]
    if any(array.shape[skipped:] != row_shape for array in found):
        row_shape = (-1,) * max(len(row_shape), 1)
    rows = math.prod(shape[:1]) if skipped else values.rows
    numbers = flattened(arrays, number_kind(content.dtype or ""))
    # Where each value is an item of a group, so is each row of the numbers.
    origins = frozenset() if skipped and values.steps is None else values.origins
    return replace(numbers, row_shape=row_shape, rows=None if rows == -1 else rows, origins=origins)


def unpack(content: Meaning, value: bytes) -> np.ndarray:
    try:
        return unpacking.unpack(content, value)
    except DataError as error:
        raise Unfit(str(error).rstrip(".")) from error


def number_kind(dtype: str) -> Kind:
    if "float" in dtype:
        return "double" if dtype == "float64" else "float"
    return "int64"


def flattened(arrays: Values, kind: Kind) -> Values:
    """Each item, which is an array or a list, gives way to its values."""
    gap = blanks(kind, 1)
    parts = [
        gap if is_gap else _as_items(np.ravel(array), kind)
        for array, is_gap in zip(arrays.items, arrays.missing, strict=True)
    ]
    counts = np.fromiter(map(len, parts), np.int64, len(parts))
    return Values(
        kind,
        np.concatenate([blanks(kind, 0), *parts]),
        offsets_of(counts)[arrays.offsets],
        None if arrays.gaps is None else np.repeat(arrays.gaps, counts),
        arrays.steps,
        arrays.kindless,
        is_list=True,
    )


def whole_numbers(positions: Values) -> np.ndarray:
    if positions.kind not in ("int64", None):
        cause = f"needs an integer as a position, and has {noun(positions.kind)}"
        raise Mismatch(f"{cause}. Write int(...)")
    return positions.items.clip(-_FARTHEST, _FARTHEST).astype(np.int64)


def _as_items(array: np.ndarray, kind: Kind) -> np.ndarray:
    if array.dtype == np.uint64:
        return packed(kind, array.tolist())
    return array.astype(np.int64 if kind == "int64" else float, copy=False)


def _holds_one(values: Values) -> bool:
    return not values.is_list or (values.rows == 1 and not values.row_shape)


def _stored_rank(values: Values) -> int:
    """A cell that holds one packed array is that array, and adds no axis of its own."""
    is_one_array = unpacking.packed_content(values.meaning) and _holds_one(values)
    cell_rank = 0 if is_one_array else 1 + len(values.row_shape)
    return cell_rank if values.steps is None else cell_rank + 1


def _has_gap(values: Values) -> np.ndarray:
    if values.record_gaps is None:
        return np.zeros(values.size, bool)
    return values.record_gaps.astype(bool)


def _from_start(positions: Values, lengths: np.ndarray) -> np.ndarray:
    numbers = whole_numbers(positions)
    return np.where(numbers < 0, numbers + lengths, numbers)


def _item(values: Values, index: Values, lack: str) -> Values:
    rows = by_rows(values)
    lengths = np.diff(rows.bounds)
    positions = _from_start(index, lengths)
    is_outside = (positions < 0) | (positions >= lengths)
    gaps = first_gaps(rows.record_gaps, index.gaps, gaps_where(is_outside, lack))
    picked = rows.pick(rows.bounds[:-1] + positions, np.ones(rows.size, np.int64), gaps)
    is_list = rows.steps is not None
    count = picked.rows if is_list else None
    return replace(picked, steps=None, is_list=is_list, rows=count, origins=frozenset())


def _where(values: Values, condition: Values) -> Values:
    """The values for which the condition holds, or the rows if it has one value for each."""
    if values.row_shape and values.steps is None and not condition.row_shape:
        rows = by_rows(values)
        positions = Values("int64", np.arange(rows.bounds[-1]), rows.bounds, is_list=True)
        kept = _where(positions, condition)
        gaps = greatest_gaps(rows.record_gaps, kept.record_gaps)
        return from_rows(rows.pick(kept.items, kept.lengths).unless(gaps), values)
    values, condition = aligned([values, condition])
    is_kept = condition.items | values.missing
    return replace(
        values,
        items=values.items[is_kept],
        gaps=None if values.gaps is None else values.gaps[is_kept],
        offsets=offsets_of(is_kept)[values.offsets],
        row_shape=(),
        rows=None,
        origins=frozenset(),
    )


def _within_rows(values: Values, indices: tuple[int | slice, ...]) -> Values:
    """The same places in every row."""
    rows = by_rows(values)
    try:
        within = np.arange(math.prod(values.row_shape)).reshape(values.row_shape)[indices]
    except IndexError:
        shape = shape_text((values.rows or -1, *values.row_shape))
        raise ExpressionError(f"an index lies outside the shape {shape}. Correct it.") from None
    places = np.add.outer(rows.offsets[:-1], np.ravel(within)).ravel()
    picked = rows.pick_items(places, np.diff(rows.bounds) * np.size(within))
    result = replace(picked, steps=None, row_shape=np.shape(within), rows=values.rows)
    return result.unless(rows.record_gaps)


def _written(index: Index) -> int | slice:
    """Only the first index may differ from record to record."""

    def number(values: Values | None) -> int | None:
        if values is None or isinstance(values.literal, int):
            return values and values.literal  # type: ignore[return-value]
        raise ExpressionError(
            "only the first index may be worked out. Write the others as numbers."
        )

    if isinstance(index, Slice):
        return slice(number(index.start), number(index.stop), index.step)
    return number(index) or 0


def _for_cells(index: Index, size: int) -> Index:
    written = _written(index)
    if isinstance(written, int):
        return Values.constant(size, written)
    ends = written.start, written.stop
    start, stop = (None if end is None else Values.constant(size, end) for end in ends)
    return Slice(start, stop, written.step)

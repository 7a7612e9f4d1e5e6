"""The Python values of one key as cells: what each holds, and all of them as a Column.

A cell is the value of the key in one row, or in a feature list one step of it.
"""

import base64
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from itertools import chain, compress, repeat
from typing import Any

import numpy as np
import pyarrow as pa

from tfrbrowse.codec import arrays
from tfrbrowse.codec.batch import Column
from tfrbrowse.codec.narrowing import narrowed
from tfrbrowse.formats.common.dtypes import Holds
from tfrbrowse.formats.objects.fields import LISTS, KeyValues, is_base64
from tfrbrowse.records.record import Dtype

NAMED_FLOATS = ("NaN", "Infinity", "-Infinity")
#: Takes a row that cannot be a record, and what is wrong with the key there.
Refuse = Callable[[int, str], None]

_HOLDS_BY_TYPE = {
    int: Holds.INTEGER,
    bool: Holds.INTEGER,
    float: Holds.FLOAT,
    str: Holds.TEXT,
    bytes: Holds.TEXT,
}
_INT64_RANGE = range(-(2**63), 2**63)
_CONVERSION_ERRORS = TypeError, ValueError, OverflowError
#: The bits of a double that float32 drops, and their value where it lies halfway between two.
_DROPPED_BITS, _HALFWAY = 2**29 - 1, 2**28


def has_steps(field: KeyValues) -> bool:
    """Whether some value is a list of lists."""
    if isinstance(field.values, pa.ChunkedArray):
        return False
    lists = (value for value in field.values if type(value) is list)
    return not LISTS.isdisjoint(map(type, chain.from_iterable(lists)))


def flat_values(column: pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """The values of a column of a table, and the offset at which those of each row start."""
    cells = column.combine_chunks()
    is_list = pa.types.is_list(cells.type)
    return arrays.list_parts(cells) if is_list else (cells, np.arange(len(cells) + 1))


class KeyCells:
    def __init__(self, field: KeyValues, *, are_steps: bool) -> None:
        self.are_steps = are_steps
        self._rows_with_key = np.array(field.rows, np.int64)
        values = field.values
        #: The row of each cell.
        self.rows = self._rows_with_key
        self._step_counts = None
        if are_steps:
            values, self._step_counts = _joined_lists(list(map(_steps_of, values)))
            self.rows = np.repeat(self.rows, self._step_counts)
        self._is_from_table = isinstance(values, pa.ChunkedArray)
        if isinstance(values, pa.ChunkedArray):
            kinds: set[type] = {list if pa.types.is_list(values.type) else object}
            self._items, self._counts = _items_of_column(values)
        else:
            kinds = set(map(type, values))
            self._items, self._counts = _items_of(values, kinds)
        #: Whether a value stands without a list around it, which none does in our own JSON.
        self.has_scalars = not kinds <= {list, type(None)}
        #: For a key with no values at all, the dtype that its empty arrays have.
        self.array_dtype = _array_dtype(values) if np.ndarray in kinds else None
        self._has_kind = np.ones(len(values), bool)
        if not kinds.isdisjoint({dict, type(None)}):
            self._has_kind[:] = [not _has_no_kind(value) for value in values]

        self._item_holds = _holds_of(self._items)
        self._holds = np.zeros(len(values), np.uint8)
        is_filled = self._counts > 0
        starts = arrays.offsets_of(self._counts)[:-1][is_filled]
        self._holds[is_filled] = np.bitwise_or.reduceat(self._item_holds, starts)

    @cached_property
    def first_rows(self) -> dict[Holds, int]:
        """Each kind of cell, and the row of the first, in the order of the rows."""
        holds, rows = self._holds[self._has_kind], self.rows[self._has_kind]
        firsts = sorted(np.unique(holds, return_index=True)[1])
        return {Holds(int(holds[first])): int(rows[first]) for first in firsts}

    def numbers(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The integers and then the floats, each with the row of every value."""
        for kinds, dtype in (Holds.INTEGER, np.int64), (Holds.FLOAT | Holds.HUGE, np.float64):
            is_chosen = self._item_holds & kinds.value != 0
            if is_chosen.any():
                items = self._chosen_items(is_chosen)
                with suppress(OverflowError):
                    rows = np.repeat(self.rows, self._counts)[is_chosen]
                    yield items if isinstance(items, np.ndarray) else np.array(items, dtype), rows

    def refuse_unfit(self, refuse: Refuse) -> None:
        """The rows with a cell that no dtype holds, unless the user names one."""
        for holds in self.first_rows:
            if holds & Holds.NESTED:
                what = "a null, a list or an object"
            elif holds & Holds.TEXT and holds & Holds.NUMBER:
                what = "both numbers and text"
            else:
                continue
            advice = "give it the type bytes with --types to keep them as text"
            for row in self.rows[self._holds == holds].tolist():
                refuse(row, f"has {what} among its values; {advice}")

    def column(self, size: int, dtypes: Mapping[Holds, Dtype], refuse: Refuse) -> Column:
        """`dtypes` says what a cell becomes, by what it holds."""
        steps = None if self._step_counts is None else arrays.offsets_of(self._step_counts)
        column = Column(np.ones(len(self._rows_with_key), bool), {}, steps)
        holds_by_dtype: dict[Dtype, list[int]] = {}
        for holds in sorted(self.first_rows):
            if holds in dtypes:
                holds_by_dtype.setdefault(dtypes[holds], []).append(holds.value)
            elif holds:
                for row in self.rows[self._holds == holds].tolist():
                    refuse(row, "holds a kind of value that it did not when types were inferred")
        for dtype, wanted in holds_by_dtype.items():
            is_chosen = self._has_kind & np.isin(self._holds, wanted)
            offsets = arrays.offsets_of(self._counts * is_chosen)
            values = self._converted(dtype, is_chosen, refuse)
            column.cells[dtype] = arrays.lists(values, offsets, is_chosen)
        if len(self._rows_with_key) == size:
            return column
        return Column.sparse(size, self._rows_with_key, column)

    def _chosen_items(self, is_chosen: np.ndarray) -> list[Any] | np.ndarray:
        if is_chosen.all():
            return self._items
        if isinstance(self._items, np.ndarray):
            return self._items[is_chosen]
        return list(compress(self._items, is_chosen.tolist()))

    def _converted(self, dtype: Dtype, is_chosen: np.ndarray, refuse: Refuse) -> pa.Array:
        items = self._chosen_items(np.repeat(is_chosen, self._counts))
        if isinstance(items, np.ndarray):
            if dtype == "float":
                is_text = self._is_from_table and items.dtype == np.float64
                return arrays.numbers(_singles_of(items) if is_text else narrowed(items))
            if dtype == "int64" and items.dtype.kind != "f":
                return arrays.numbers(items.astype(np.int64, copy=False))
            items = items.tolist()
        with suppress(*_CONVERSION_ERRORS):
            return _ARRAY_OF[dtype](items)
        values = []
        for row, item in zip(np.repeat(self.rows, self._counts * is_chosen), items, strict=True):
            try:
                values.append(_VALUE_OF[dtype](item))
            except _CONVERSION_ERRORS:
                refuse(int(row), f"is {dtype}, but here it holds {_json(item)[:40]}")
                values.append(b"" if dtype == "bytes" else 0)
        return _ARRAY_OF[dtype](values)


def _singles_of(doubles: np.ndarray) -> np.ndarray:
    """Doubles that were read from text, as the float32 that the text is nearest to."""
    singles = narrowed(doubles)
    # A double halfway between two floats would be rounded twice; its text tells which way.
    ties = np.flatnonzero(doubles.view(np.uint64) & np.uint64(_DROPPED_BITS) == _HALFWAY)
    if len(ties):
        singles[ties] = arrays.numbers(doubles[ties]).cast(pa.string()).cast(pa.float32())
    return singles


def _has_no_kind(value: object) -> bool:
    return value is None or (type(value) is dict and not value)


def _as_list(value: object) -> list[Any]:
    if isinstance(value, list):
        return value
    if isinstance(value, np.ndarray):
        return value.ravel().tolist()
    return [] if _has_no_kind(value) else [value]


def _steps_of(value: object) -> list[Any]:
    return list(value) if isinstance(value, np.ndarray) and value.ndim > 1 else _as_list(value)


def _joined_lists(lists: list[list[Any]]) -> tuple[list[Any], np.ndarray]:
    return list(chain.from_iterable(lists)), np.fromiter(map(len, lists), np.int64, len(lists))


def _items_of(values: list[Any], kinds: set[type]) -> tuple[list[Any] | np.ndarray, np.ndarray]:
    """The items of all the cells, and how many each has."""
    if kinds.isdisjoint({list, np.ndarray, dict, type(None)}):
        return values, np.ones(len(values), np.int64)
    if kinds == {np.ndarray}:
        filled = [array.ravel() for array in values if array.size]
        if len({array.dtype.kind == "f" for array in filled}) == 1:
            return np.concatenate(filled), np.array([array.size for array in values], np.int64)
    return _joined_lists(values if kinds == {list} else list(map(_as_list, values)))


def _items_of_column(column: pa.ChunkedArray) -> tuple[list[Any] | np.ndarray, np.ndarray]:
    values, offsets = flat_values(column)
    is_text = values.type == pa.string()
    items = values.view(pa.binary()).to_pylist() if is_text else arrays.number_parts(values)
    return items, np.diff(offsets).astype(np.int64)


def _array_dtype(values: list[Any]) -> Dtype:
    first = next(value for value in values if isinstance(value, np.ndarray))
    return "float" if first.dtype.kind == "f" else "int64"


def _holds_of(items: list[Any] | np.ndarray) -> np.ndarray:
    def all_hold(holds: Holds) -> np.ndarray:
        return np.full(len(items), holds.value, np.uint8)

    if isinstance(items, np.ndarray):
        return all_hold(Holds.FLOAT if items.dtype.kind == "f" else Holds.INTEGER)
    kinds = set(map(type, items))
    if not items or (
        kinds <= {int, bool} and min(items) in _INT64_RANGE and max(items) in _INT64_RANGE
    ):
        return all_hold(Holds.INTEGER)
    if kinds in ({float}, {bytes}) or (kinds == {str} and set(NAMED_FLOATS).isdisjoint(items)):
        return all_hold(_HOLDS_BY_TYPE[kinds.pop()])
    holds = np.fromiter(map(_HOLDS_BY_TYPE.get, map(type, items), repeat(Holds.NESTED)), np.uint8)
    for place in np.flatnonzero(holds != Holds.FLOAT).tolist():
        item = items[place]
        if type(item) is str and item in NAMED_FLOATS:
            holds[place] = Holds.NAMED_FLOAT
        elif type(item) is int and item not in _INT64_RANGE:
            holds[place] = Holds.HUGE
        elif is_base64(item):
            holds[place] = Holds.TEXT
    return holds


def _integer_array(items: list[Any]) -> pa.Array:
    if not set(map(type, items)) <= {int, bool}:
        raise TypeError
    return arrays.numbers(np.array(items, np.int64))


def _float_array(items: list[Any]) -> pa.Array:
    return arrays.numbers(_singles_of(np.fromiter(map(float, items), np.float64, len(items))))


def _bytes_array(items: list[Any]) -> pa.Array:
    are_bytes = set(map(type, items)) == {bytes}
    return arrays.binaries_of(items if are_bytes else list(map(str.encode, items)))


def _integer(item: Any) -> int:
    value = int(item)
    if (type(item) is float and value != item) or value not in _INT64_RANGE:
        raise ValueError
    return value


def _bytes(item: Any) -> bytes:
    if is_base64(item):
        return base64.b64decode(item["b64"], validate=True)
    if type(item) is bytes:
        return item
    return (item if type(item) is str else _json(item)).encode()


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=_for_json)


def _for_json(value: bytes | np.ndarray) -> object:
    if isinstance(value, np.ndarray):
        return value.tolist()
    try:
        return value.decode()
    except UnicodeDecodeError:
        return {"b64": base64.b64encode(value).decode()}


#: These fail on the first item that is not plainly of their dtype.
_ARRAY_OF: dict[Dtype, Callable[[list[Any]], pa.Array]] = {
    "int64": _integer_array,
    "float": _float_array,
    "bytes": _bytes_array,
}
_VALUE_OF: dict[Dtype, Callable[[Any], object]] = {
    "int64": _integer,
    "float": float,
    "bytes": _bytes,
}

"""Columns as the values of an expression, and its values as a column."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tfrbrowse.codec import arrays, unpacking
from tfrbrowse.codec.batch import Batch, Column
from tfrbrowse.codec.narrowing import narrowed
from tfrbrowse.description.key import KeyDescription
from tfrbrowse.expressions import shapes
from tfrbrowse.expressions.functions.numbers import INT64_LIMIT
from tfrbrowse.expressions.syntax import excerpt
from tfrbrowse.expressions.values import (
    FLOATS,
    LACK,
    Kind,
    Unfit,
    Values,
    any_in_runs,
    blanks,
    gaps_where,
    packed,
)
from tfrbrowse.records.record import Dtype, FeatureKey
from tfrbrowse.records.schema import FeatureSchema

DTYPES: tuple[Dtype, ...] = ("int64", "float", "bytes")
_STORED_AS: dict[Kind | None, Dtype] = {
    "int64": "int64",
    "bool": "int64",
    "float": "float",
    "double": "float",
    "bytes": "bytes",
}


@dataclass(frozen=True)
class Source:
    """A key that an expression reads, and what is known of it."""

    key: FeatureKey
    feature: FeatureSchema
    known: KeyDescription
    #: Whether each item of this context key counts as a step, to pair with a feature list.
    is_stepped: bool = False

    @property
    def usual_dtype(self) -> Dtype | None:
        return next((dtype for dtype, _ in self.feature.dtypes.most_common() if dtype), None)

    @property
    def shape_keys(self) -> list[str]:
        """The keys in which each record states this one's shape."""
        content = self.known.content
        return (
            [size for size in content.shape_from or () if isinstance(size, str)] if content else []
        )

    def absent(self, dtype: Dtype | None, size: int) -> Values:
        values = self._described(Values.gap(size, self._lack, dtype))
        return values.as_steps() if self.key.section == "sequence" else values

    def read(self, column: Column, dtype: Dtype | None, rows: np.ndarray) -> Values:
        """The values of this dtype, in these records."""
        values = _all_values(column, dtype)
        if len(rows) < len(column.present) or not column.present.all():
            stepped, is_absent = values.as_steps(), ~column.present[rows]
            counts = np.where(is_absent, 1, np.diff(stepped.bounds)[rows])
            gaps = gaps_where(np.repeat(is_absent, counts), self._lack)
            picked = stepped.pick(arrays.runs(stepped.bounds[rows], counts), counts, gaps)
            values = picked.as_cells() if column.steps is None else picked
        return self._described(values)

    def with_shape(self, shape: unpacking.Shape | None) -> "Source":
        """For the records that state this shape."""
        assert self.known.content
        known = replace(self.known, content=unpacking.with_shape(self.known.content, shape))
        return replace(self, known=known if known.dtype == "bytes" else replace(known, shape=shape))

    @property
    def _lack(self) -> str:
        return f"{LACK}lacked the key {self.key.name}"

    def _described(self, values: Values) -> Values:
        known, lengths = self.known, self.feature.lengths
        if known.group and self.key.section == "context":
            rows, row_shape = None, known.shape if known.values_per_item else ()
        elif known.shape is None:
            rows, row_shape = (1 if lengths == (1, 1) else None), ()
        else:
            first = known.shape[0] if known.shape else 1
            rows, row_shape = (None if first == -1 else first), known.shape[1:]
        values = replace(
            values,
            is_list=True,
            rows=rows,
            row_shape=row_shape or (),
            origins=frozenset([self.key.name]),
            width=lengths.high if lengths else 1,
            meaning=known if known.dtype in (values.kind, None) else None,
        )
        if self.is_stepped:
            return shapes.by_rows(replace(values, row_shape=values.row_shape or (1,)))
        return values


class Part(NamedTuple):
    """Some records of a batch, in which each key has one dtype and one stated shape."""

    rows: np.ndarray
    keys: dict[FeatureKey, Values]
    #: The feature lists whose steps differ in dtype.
    mixed: frozenset[str]


def parts_of(batch: Batch, sources: Mapping[FeatureKey, Source]) -> Iterator[Part]:
    """A key with no values takes its usual dtype, so the result is the same however chunks fall."""
    columns = {key: _column(batch, source, sources) for key, source in sources.items()}
    dtypes = {key: _dtype_bits(columns[key], source, batch.size) for key, source in sources.items()}
    stated = {
        key: unpacking.stated_shapes(source.known.content, batch)
        for key, source in sources.items()
        if source.known.content and source.shape_keys
    }
    # One set of chats may hold a field as a list, and another as a feature list.
    only_in_steps = {
        name: column.present & ~_presence(batch.context.get(name), batch.size)
        for name, column in batch.sequence.items()
        if ("context", name) in sources and ("sequence", name) in sources
    }
    labels = [*dtypes.values(), *map(_numbered, stated.values()), *only_in_steps.values()]
    for rows in _alike(batch.size, labels):
        keys, mixed = {}, set()
        for key, source in sources.items():
            held = [dtype for bit, dtype in enumerate(DTYPES) if dtypes[key][rows[0]] >> bit & 1]
            dtype, column = next(iter(held), None), columns[key]
            if len(held) > 1:
                mixed.add(key.name)
            if key in stated:
                source = source.with_shape(stated[key][rows[0]])
            if column is None:
                keys[key] = source.absent(dtype, len(rows))
            else:
                keys[key] = source.read(column, dtype, rows)
        for name, holds in only_in_steps.items():
            if holds[rows[0]]:
                keys[FeatureKey("context", name)] = keys[FeatureKey("sequence", name)]
        yield Part(rows, keys, frozenset(mixed))


def stored_dtype(values: Values) -> Dtype | None:
    return _STORED_AS.get(values.kind)


def storable(values: Values) -> Values:
    """As a record would hold them, with a gap for an integer that it cannot."""
    if values.kind in FLOATS:
        stored = values.holding("float", narrowed(values.items))
    elif values.kind == "bool":
        stored = values.holding("int64", values.items.astype(np.int64))
    elif values.kind == "int64" and values.items.dtype == object:
        stored = values.each("int64", _int64)
    else:
        return values
    return replace(stored, meaning=values.meaning)


def same(new: Values, old: Values) -> np.ndarray:
    """The records in which storing `new` would change nothing."""
    if (new.steps is None) != (old.steps is None):
        return np.zeros(new.size, bool)
    new, old = new.as_steps(), old.as_steps()
    counts = np.diff(new.bounds)
    has_same_steps = counts == np.diff(old.bounds)
    old = old.spread_steps(counts)
    differs = (new.lengths != old.lengths) | (_kindless(new) != _kindless(old))
    if new.kind != old.kind:
        differs |= ~_kindless(new)
    else:
        old = old.spread(new.lengths)
        differs |= any_in_runs(_unequal(new.items, old.items) | old.missing, new.offsets)
    return has_same_steps & ~any_in_runs(differs, new.bounds)


def as_column(values: Values, is_wanted: np.ndarray, rows: np.ndarray, size: int) -> Column:
    """A column of `size` records. `values` are those of `rows`, of which only some are wanted."""
    present = arrays.spread(is_wanted, rows, size)
    stepped = values.as_steps()
    counts = np.diff(stepped.bounds) * is_wanted
    if not is_wanted.all():
        stepped = stepped.pick(arrays.runs(stepped.bounds[:-1], counts), counts)
    steps = arrays.offsets_of(arrays.spread(counts, rows, size))
    offsets, has_kind = stepped.offsets, ~_kindless(stepped)
    if values.steps is None:
        offsets, has_kind = offsets[steps], arrays.spread(has_kind, np.flatnonzero(present), size)
    cells = {}
    if (dtype := stored_dtype(values)) and has_kind.any():
        if dtype == "bytes":
            items = arrays.binaries_of(stepped.items.tolist())
        else:
            number_type = np.float32 if dtype == "float" else np.int64
            items = arrays.numbers(stepped.items.astype(number_type, copy=False))
        cells[dtype] = arrays.lists(items, offsets, has_kind)
    return Column(present, cells, None if values.steps is None else steps)


def _presence(column: Column | None, size: int) -> np.ndarray:
    return np.zeros(size, bool) if column is None else column.present


def _alike(size: int, labels: list[np.ndarray]) -> list[np.ndarray]:
    """The rows, divided into those that agree in every one of the labels."""
    varied = [label for label in labels if (label != label[0]).any()]
    if not varied:
        return [np.arange(size)]
    part_of_row = np.zeros(size, np.int64)
    for label in varied:
        part_of_row = np.unique(part_of_row * (label.max() + 1) + label, return_inverse=True)[1]
    order = np.argsort(part_of_row, kind="stable")
    return np.split(order, np.cumsum(np.bincount(part_of_row))[:-1])


def _numbered(stated: list[unpacking.Shape | None]) -> np.ndarray:
    numbers = {shape: number for number, shape in enumerate(dict.fromkeys(stated))}
    return np.array([numbers[shape] for shape in stated])


def _column(batch: Batch, source: Source, sources: Mapping[FeatureKey, Source]) -> Column | None:
    section, name = source.key
    column = (batch.context if section == "context" else batch.sequence).get(name)
    if column is None and not source.feature.present and ("sequence", name) not in sources:
        # The sample missed the key, so it may be a feature list.
        return batch.sequence.get(name)
    return column


def _dtype_bits(column: Column | None, source: Source, size: int) -> np.ndarray:
    """For each record, one bit for each dtype that it has."""
    bits = np.zeros(size, np.int64)
    for bit, dtype in enumerate(DTYPES):
        if column and dtype in column.cells:
            has_dtype = arrays.is_valid(column.cells[dtype])
            if column.steps is not None:
                has_dtype = any_in_runs(has_dtype, column.steps)
            bits |= has_dtype << bit
    if source.usual_dtype:
        bits[bits == 0] = 1 << DTYPES.index(source.usual_dtype)
    return bits


def _all_values(column: Column, dtype: Dtype | None) -> Values:
    if dtype is None or dtype not in column.cells:
        count = column.cell_count
        offsets, kindless = np.zeros(count + 1, np.int64), np.ones(count, bool)
        return Values(dtype, blanks(dtype, 0), offsets, None, column.steps, kindless)
    cells = column.cells[dtype]
    array, offsets = arrays.list_parts(cells)
    if dtype == "bytes":
        items = packed(dtype, array.to_pylist())
    else:
        items = arrays.number_parts(array).astype(float if dtype == "float" else int, copy=False)
    has_no_kind = ~arrays.is_valid(cells) if cells.null_count else None
    return Values(dtype, items, offsets, None, column.steps, has_no_kind)


def _unequal(new: np.ndarray, old: np.ndarray) -> np.ndarray:
    """Among floats, NaN equals NaN, and 0.0 differs from -0.0."""
    if new.dtype.kind != "f":
        return new != old
    return ((new != old) | (np.signbit(new) != np.signbit(old))) & ~(np.isnan(new) & np.isnan(old))


def _int64(value: float) -> int:
    if value != int(value):
        raise Unfit(f"{value} is not an integer; write the power with a float, as in 2.0 ** x")
    if not -INT64_LIMIT <= value < INT64_LIMIT:
        raise Unfit(f"{excerpt(value)} does not fit in 64 bits")
    return int(value)


def _kindless(values: Values) -> np.ndarray:
    return values.has_no_kind | (values.kind is None)

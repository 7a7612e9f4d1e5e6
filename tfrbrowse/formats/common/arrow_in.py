"""Arrow tables in. Structs give a/b keys, lists features, and lists of lists feature lists.

A list of structs is a group. One with nulls in it, such as a chat whose messages have optional
fields, is irregular: its rows go through Python, and come out as they would from JSON.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pyarrow as pa

from tfrbrowse.codec import arrays
from tfrbrowse.codec.batch import ARROW_TYPES, Column
from tfrbrowse.codec.building import batch_of, scalar_column
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.errors import DataError, UsageError
from tfrbrowse.formats.common.arrow_leaves import Leaf, leaves_of, without_views
from tfrbrowse.formats.common.dtypes import find_harm, harm_error
from tfrbrowse.formats.common.given_types import Types, check_matches
from tfrbrowse.formats.common.reading import PART_BYTES, around_faults
from tfrbrowse.formats.contract import Notify, Part
from tfrbrowse.formats.objects.fields import Object
from tfrbrowse.formats.objects.inference import Inference, Plan
from tfrbrowse.formats.objects.python_values import UnfitValue, plain_object
from tfrbrowse.formats.options import ReadOptions
from tfrbrowse.records.keys import KeyFilter
from tfrbrowse.records.record import Dtype
from tfrbrowse.storage.tfrecord.scanning import Damage

#: In a field's metadata: the key, where the column could not be named after it.
KEY = b"tfrbrowse.key"
#: In a field's metadata: the column holds whole payloads of neither kind.
PAYLOADS = b"tfrbrowse.payloads"
#: In the schema's metadata: the records are SequenceExamples, with feature lists or without.
SEQUENCES = b"tfrbrowse.sequences"
#: A feature list is a list of lists, and a record has nothing deeper.
_MOST_LEVELS = 2
_MOST_ROWS = 1 << 14


class TableReader:
    """What the readers of Parquet, of Arrow files and of frames share."""

    def __init__(self, options: ReadOptions, notify: Notify) -> None:
        self._columns = None if options.columns is None else KeyFilter.parse(options.columns)
        self._notify: Notify = cache(notify)
        self._loader = _Loader(Plan(Types.parse(options.types)))
        #: The keys of each list of structs, after the first pass.
        self.groups: Mapping[str, Sequence[str]] = {}

    def is_wanted(self, column: str) -> bool:
        return self._columns is None or self._columns(column)

    def names(self, schema: pa.Schema) -> list[str]:
        """The columns to read. It checks the options against them."""
        if self._columns:
            check_matches("--columns", self._columns, schema.names)
        names = list(filter(self.is_wanted, schema.names))
        leaves = list(_leaves(_empty_table(schema), names))
        types = self._loader.plan.types
        types.check([*names, *(parent for leaf in leaves for parent in _with_parents(leaf.name))])
        _refuse_unfit_columns(leaves)
        for leaf in leaves:
            if pa.types.is_decimal(leaf.values.type) and not types.of(leaf.name):
                self._notify(
                    f"'{leaf.name}' holds decimals, which are kept as text. For numbers, give "
                    f"--types '{leaf.name}={'float' if leaf.values.type.scale else 'int64'}'."
                )
        for field in schema:
            extension = (field.metadata or {}).get(b"ARROW:extension:name", b"").decode()
            if field.name in names and "pandas.period" in f"{extension} {field.type}":
                self._notify(f"'{field.name}' holds periods of pandas, read as numbers since 1970.")
        return names

    def first_pass(self, tables: Callable[[], Iterable[tuple[str, pa.Table]]]) -> Iterator[None]:
        """Finds the irregular columns, and infers their keys. It yields after each table.

        `tables` gives all the rows of at least the `group_columns`, each with its file's name.
        """
        irregular: set[str] = set()
        groups: defaultdict[str, set[str]] = defaultdict(set)
        for _, table in tables():
            for column in set(group_columns(table.schema)) - irregular:
                for leaf in _leaves(table, [column]):
                    if leaf.group and _is_irregular(leaf):
                        irregular.add(column)
                    elif leaf.group:
                        groups[leaf.group].add(leaf.name)
            yield
        self.groups = {name: sorted(keys) for name, keys in groups.items()}
        if not irregular:
            return
        inference = Inference(self._loader.plan.types, is_json=False)
        for _ in inference.passes():
            for name, table in tables():
                inference.add(_objects(table, irregular), lambda row, name=name: name)  # type: ignore[misc]
                yield
        self._loader = _Loader(inference.plan(self._notify), frozenset(irregular))
        self.groups = {**self.groups, **self._loader.plan.groups}

    def small_tables(
        self, schema: pa.Schema, batches: Iterable[pa.RecordBatch]
    ) -> Iterator[tuple[pa.Table, int]]:
        """The wanted columns of batches of any size, each table with its share of their bytes."""
        fields = [field.with_type(without_views(field.type)) for field in schema]
        names = set(self.names(pa.schema(fields, schema.metadata)))
        places = [place for place, field in enumerate(fields) if field.name in names]
        schema = pa.schema([fields[place] for place in places], schema.metadata)
        for batch in batches:
            # Arrow has no checksums, and trusts its offsets.
            batch.validate(full=True)
            size, batch = batch.get_total_buffer_size(), batch.select(places)
            rows = rows_of_a_part(len(batch), batch.nbytes)
            for start in range(0, len(batch), rows):
                table = _copied(batch.slice(start, rows), schema)
                yield table, size * len(table) // len(batch)

    def part(self, name: str, table: pa.Table, stored_bytes: int) -> Part:
        """`name` is that of the file."""
        if not table.num_columns:
            # Such a table forgets its number of rows when it is pickled.
            is_sequence = SEQUENCES in (table.schema.metadata or {})
            return Part(stored_bytes, partial(_keyless_records, len(table), is_sequence))
        return Part(stored_bytes, partial(self._loader.load, name, table))


@dataclass(frozen=True)
class _Loader:
    #: For the irregular columns. Its --types are for all.
    plan: Plan
    irregular: frozenset[str] = frozenset()

    def load(self, file_name: str, table: pa.Table) -> list[Chunk | Damage]:
        context: dict[str, Column] = {}
        sequence: dict[str, Column] = {}
        faults: dict[int, str] = {}
        if self.irregular:
            batch, faults = self.plan.batch(_objects(table, self.irregular))
            context, sequence = batch.context, batch.sequence

        names, payloads = [], {}
        for field in table.schema:
            if PAYLOADS in (field.metadata or {}):
                cells = enumerate(table[field.name].to_pylist())
                payloads = {row: payload for row, payload in cells if payload is not None}
            elif field.name not in self.irregular:
                names.append(field.name)
        for leaf in _leaves(table, names):
            dtype = self._dtype(leaf, file_name)
            section = sequence if len(leaf.levels) == _MOST_LEVELS else context
            section[leaf.name] = _column(leaf, dtype, faults)

        is_sequence = SEQUENCES in (table.schema.metadata or {})
        is_sequence = is_sequence or bool(sequence or self.plan.stepped)
        return around_faults(batch_of(len(table), context, sequence, is_sequence, payloads), faults)

    def _dtype(self, leaf: Leaf, file_name: str) -> Dtype:
        kind = leaf.values.type
        if given := self.plan.types.of(leaf.name):
            return given
        if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
            return "int64"
        doubles = arrays.number_parts(leaf.values.drop_null()) if kind == pa.float64() else None
        if doubles is not None and (harm := find_harm(doubles)):
            raise harm_error(file_name, leaf.name, harm.cause)
        return "float" if pa.types.is_floating(kind) else "bytes"


def group_columns(schema: pa.Schema) -> list[str]:
    """The columns that hold a list of structs. A map is not counted as one."""
    table = _empty_table(schema)
    nested = [f.name for f in schema if pa.types.is_nested(f.type) and not pa.types.is_map(f.type)]
    return [name for name in nested if any(leaf.group for leaf in _leaves(table, [name]))]


def rows_of_a_part(rows: int, size: int) -> int:
    """How many of these rows, which take `size` bytes in memory, make one part."""
    return max(1, min(_MOST_ROWS, 2 * PART_BYTES * rows // max(1, size)))


def named_range_index(schema: pa.Schema) -> dict[str, range]:
    """pandas keeps an index that counts evenly in the metadata alone."""
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        for index in json.loads((schema.metadata or {})[b"pandas"])["index_columns"]:
            if isinstance(index, dict) and index["name"] not in (None, *schema.names):
                return {str(index["name"]): range(index["start"], index["stop"], index["step"])}
    return {}


def _empty_table(schema: pa.Schema) -> pa.Table:
    return pa.Table.from_arrays([pa.nulls(0, field.type) for field in schema], schema=schema)


def _copied(batch: pa.RecordBatch, schema: pa.Schema) -> pa.Table:
    """It shares no buffers, and so is fit to pickle."""
    if not batch.num_columns:
        return pa.Table.from_batches([batch])
    columns = [
        arrays.compact(column if column.type == field.type else column.cast(field.type))
        for column, field in zip(batch.columns, schema, strict=True)
    ]
    return pa.Table.from_arrays(columns, schema=schema)


def _leaves(table: pa.Table, names: Iterable[str]) -> Iterator[Leaf]:
    wanted = set(names)
    for field, column in zip(table.schema, table.columns, strict=True):
        if field.name in wanted:
            key = (field.metadata or {}).get(KEY, field.name.encode()).decode()
            yield from leaves_of(key, column)


def _with_parents(name: str) -> list[str]:
    parts = name.split("/")
    return ["/".join(parts[:count]) for count in range(1, len(parts) + 1)]


def _refuse_unfit_columns(leaves: list[Leaf]) -> None:
    seen = set()
    for leaf in leaves:
        # A context feature and a feature list may share a name.
        key = leaf.name, len(leaf.levels) == _MOST_LEVELS
        if key in seen:
            why = "occurs twice"
        elif len(leaf.levels) > _MOST_LEVELS and not leaf.group:
            why = "nests lists more than two deep"
        else:
            seen.add(key)
            continue
        raise UsageError(f"The column '{leaf.name}' {why}. Read others with --columns.")


def _is_irregular(leaf: Leaf) -> bool:
    has_null_lists = not all(level.is_valid.all() for level in leaf.levels[1:])
    return bool(leaf.values.null_count) or has_null_lists or len(leaf.levels) > _MOST_LEVELS


def _objects(table: pa.Table, columns: Iterable[str]) -> list[Object]:
    present = sorted(set(columns).intersection(table.column_names))
    try:
        rows = table.select(present).to_pylist() if present else [{}] * len(table)
        return list(map(plain_object, rows))
    except (UnfitValue, ValueError, OverflowError) as error:
        raise DataError(f"{error}. Read other columns with --columns.") from error


def _column(leaf: Leaf, dtype: Dtype, faults: dict[int, str]) -> Column:
    if len(leaf.levels) > _MOST_LEVELS:
        raise UsageError(f"The column '{leaf.name}' nests too deep. Read others with --columns.")
    values = _converted(leaf, dtype)
    if not leaf.levels:
        return scalar_column(values)
    if values.null_count:
        for row in leaf.rows_of(np.flatnonzero(~arrays.is_valid(values))).tolist():
            faults[row] = f"'{leaf.name}' has a null inside a list, which a feature cannot hold"
        values = values.fill_null(b"" if dtype == "bytes" else 0)
    outer, inner = leaf.levels[0], leaf.levels[-1]
    cells = {dtype: arrays.lists(values, *inner)} if inner.is_valid.any() else {}
    return Column(outer.is_valid, cells, None if inner is outer else outer.offsets)


def _converted(leaf: Leaf, dtype: Dtype) -> pa.Array:
    values, kind = leaf.values, leaf.values.type
    try:
        if dtype == "bytes" and not _is_binary(kind):
            values = values.cast(pa.large_string())
            if pa.types.is_duration(kind):
                unit = f" {kind.unit}".encode()
                values = arrays.concatenated(values.cast(pa.large_binary()), unit)
        elif dtype == "int64" and kind in (pa.date32(), pa.time32("ms")):
            values = values.cast(pa.int32())
        return values.cast(ARROW_TYPES[dtype], safe=dtype != "float")
    except pa.ArrowException as error:
        remedy = "Save it as text" if dtype == "bytes" else f"Give --types '{leaf.name}=bytes'"
        raise DataError(
            f"The column '{leaf.name}' cannot be {dtype}: {str(error)[:120]}. "
            f"{remedy}, or read others with --columns."
        ) from error


def _is_binary(kind: pa.DataType) -> bool:
    is_plain = kind in (pa.binary(), pa.large_binary(), pa.binary_view())
    return is_plain or pa.types.is_fixed_size_binary(kind)


def _keyless_records(count: int, is_sequence: bool) -> list[Chunk]:
    return [Chunk(batch_of(count, {}, is_sequence=is_sequence))] if count else []

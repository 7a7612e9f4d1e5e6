"""Arrow tables in. Structs give a/b keys, lists features, and lists of lists feature lists.

A list of structs is a group. One with nulls in it, such as a chat whose messages have optional
fields, is irregular: its rows go through Python, and come out as they would from JSON.
"""

import json
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tfrbrowse.codec import arrays
from tfrbrowse.codec.batch import ARROW_TYPES, Column
from tfrbrowse.codec.building import batch_of, scalar_column
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.errors import DataError, UsageError
from tfrbrowse.formats.common.arrow_leaves import ColumnLeaf, leaves_of, without_views
from tfrbrowse.formats.common.arrow_out import KEY, PAYLOADS, SEQUENCES
from tfrbrowse.formats.common.dtypes import refuse_harmed_doubles
from tfrbrowse.formats.common.given_types import Types, check_matches
from tfrbrowse.formats.common.reading import PART_BYTES, FirstPass, around_faults
from tfrbrowse.formats.contract import Notify, Part, Reader
from tfrbrowse.formats.objects.fields import Object
from tfrbrowse.formats.objects.inference import Inference, Plan
from tfrbrowse.formats.objects.python_values import UnfitValue, plain_object
from tfrbrowse.formats.options import ReadOptions
from tfrbrowse.records.keys import KeyFilter
from tfrbrowse.records.record import Dtype, FeatureKey
from tfrbrowse.storage.locations.files import InputFile
from tfrbrowse.storage.tfrecord.scanning import Damage

#: A feature list is a list of lists, and a record has nothing deeper.
_MOST_LEVELS = 2
_MOST_ROWS = 1 << 14


class OpenTable(NamedTuple):
    schema: pa.Schema
    #: None if only reading them all would tell.
    rows: int | None
    #: Gives some columns as small tables, each with its share of the stored bytes.
    read: Callable[[list[str]], Iterable[tuple[pa.Table, int]]]
    #: Columns that are not stored, and have one value in every row.
    constants: Mapping[str, pa.Scalar] = {}

    @classmethod
    def of_batches(
        cls, schema: pa.Schema, batches: Iterable[pa.RecordBatch], rows: int | None = None
    ) -> "OpenTable":
        """The batches may be of any size, and are read once."""
        fields = [field.with_type(without_views(field.type)) for field in schema]

        def read(names: list[str]) -> Iterator[tuple[pa.Table, int]]:
            wanted = set(names)
            places = [place for place, field in enumerate(fields) if field.name in wanted]
            narrow = pa.schema([fields[place] for place in places], schema.metadata)
            for batch in batches:
                # Arrow has no checksums, and trusts its offsets.
                batch.validate(full=True)
                size, batch = batch.get_total_buffer_size(), batch.select(places)
                step = rows_of_a_part(len(batch), batch.nbytes)
                for start in range(0, len(batch), step):
                    table = _copied(batch.slice(start, step), narrow)
                    yield table, size * len(table) // len(batch)

        return cls(pa.schema(fields, schema.metadata), rows, read)


class TableReader(Reader):
    """Reads Parquet, Arrow files and frames, which differ only in how they are opened."""

    def __init__(self, files: Sequence[InputFile], options: ReadOptions, notify: Notify) -> None:
        super().__init__(files, options, notify)
        self._loader = _Loader(Plan(Types.parse(options.types)))
        self._first_pass = FirstPass(self._find_groups())
        #: For each key, its dtype and the first file that had a value of it.
        self._dtypes: dict[FeatureKey, tuple[Dtype, str]] = {}

    @abstractmethod
    def opened(self, file: InputFile) -> AbstractContextManager[OpenTable]: ...

    def parts(self, file: InputFile) -> Iterator[Part]:
        yield from self._first_pass.waiting()
        with self.opened(file) as stored:
            names, unstored = self._columns(stored)
            unseen = set(names) - self._loader.irregular if len(self.files) > 1 else set()
            first = 0
            for table, stored_bytes in stored.read(names):
                self._refuse_other_dtypes(file, table, unseen)
                unseen = {name for name in unseen if table[name].null_count == len(table)}
                for name, value in unstored.items():
                    table = table.append_column(name, _unstored_column(value, first, len(table)))
                first += len(table)
                load = partial(self._loader.load, file.name, table)
                # A table with no columns forgets its number of rows when it is pickled.
                yield Part(stored_bytes, load if table.num_columns else partial(list, load()))

    def _columns(self, stored: OpenTable) -> tuple[list[str], dict[str, pa.Scalar | range]]:
        """The wanted columns: those that are stored, and the values of the others."""
        schema = stored.schema
        unstored = {
            name: value for name, value in stored.constants.items() if name not in schema.names
        }
        for name, index in named_range_index(schema).items():
            if len(index) == stored.rows:
                unstored[name] = index
            else:
                self.notify(
                    f"The pandas index '{name}' is left out: its values were not stored. "
                    "Write the frame with index=True, or after reset_index()."
                )
        for name, value in unstored.items():
            schema = schema.append(pa.field(name, _unstored_column(value, 0, 0).type))
        names = schema.names
        if self.options.columns is not None:
            wanted = KeyFilter.parse(self.options.columns)
            check_matches("--columns", wanted, names)
            names = list(filter(wanted, names))
        self._check(schema, names)
        stored_names = [name for name in names if name not in unstored]
        return stored_names, {name: unstored[name] for name in unstored.keys() & names}

    def _check(self, schema: pa.Schema, names: list[str]) -> None:
        leaves = list(_leaves(_empty_table(schema), names))
        types = self._loader.plan.types
        types.check([*names, *(parent for leaf in leaves for parent in _with_parents(leaf.name))])
        _refuse_unfit_columns(leaves)
        for leaf in leaves:
            if pa.types.is_decimal(leaf.values.type) and not types.of(leaf.name):
                self.notify(
                    f"'{leaf.name}' holds decimals, which are kept as text. For numbers, give "
                    f"--types '{leaf.name}={'float' if leaf.values.type.scale else 'int64'}'."
                )
        for field in schema:
            extension = (field.metadata or {}).get(b"ARROW:extension:name", b"").decode()
            if field.name in names and "pandas.period" in f"{extension} {field.type}":
                self.notify(f"'{field.name}' holds periods of pandas, read as numbers since 1970.")

    def _refuse_other_dtypes(self, file: InputFile, table: pa.Table, names: set[str]) -> None:
        """pandas makes floats of integers in just those shards that have a gap."""
        for leaf in _leaves(table, names):
            if leaf.values.null_count == len(leaf.values):
                continue
            dtype = self._loader.dtype(leaf, file.name)
            earlier, other_file = self._dtypes.setdefault(_key_of(leaf), (dtype, file.name))
            if dtype != earlier:
                wider = "bytes" if "bytes" in (dtype, earlier) else "float"
                raise DataError(
                    f"'{leaf.name}' is {dtype} in {file.name} and {earlier} in {other_file}. "
                    f"For one type, give --types '{leaf.name}={wider}'."
                )

    def _tables_of_groups(self) -> Iterator[tuple[InputFile, pa.Table]]:
        """The columns that hold lists of structs. None at all, if the first file has none."""
        for file in self.files:
            with self.opened(file) as stored:
                wanted, _ = self._columns(stored)
                names = [name for name in group_columns(stored.schema) if name in wanted]
                if not names:
                    return
                yield from ((file, table) for table, _ in stored.read(names))

    def _find_groups(self) -> Iterator[None]:
        """Also finds the irregular columns, and infers their keys. It yields after each table."""
        irregular: set[str] = set()
        groups: defaultdict[str, set[str]] = defaultdict(set)
        for _, table in self._tables_of_groups():
            for column in set(table.column_names) - irregular:
                for leaf in _leaves(table, [column]):
                    if leaf.group and _is_irregular(leaf):
                        irregular.add(column)
                    elif leaf.group:
                        groups[leaf.group].add(leaf.name)
            yield
        if irregular:
            inference = Inference(self._loader.plan.types, is_json=False)
            for _ in inference.passes():
                for file, table in self._tables_of_groups():
                    inference.add(_objects(table, irregular), lambda row: file.name)  # noqa: B023
                    yield
            self._loader = _Loader(inference.plan(self.notify), frozenset(irregular))
        regular = {name: sorted(keys) for name, keys in groups.items()}
        self.groups = {**regular, **self._loader.plan.groups}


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
            dtype = self.dtype(leaf, file_name)
            section = sequence if len(leaf.levels) == _MOST_LEVELS else context
            section[leaf.name] = _column(leaf, dtype, faults)

        is_sequence = SEQUENCES in (table.schema.metadata or {})
        is_sequence = is_sequence or bool(sequence or self.plan.stepped)
        return around_faults(batch_of(len(table), context, sequence, is_sequence, payloads), faults)

    def dtype(self, leaf: ColumnLeaf, file_name: str) -> Dtype:
        kind = leaf.values.type
        if given := self.plan.types.of(leaf.name):
            return given
        if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
            return "int64"
        if kind == pa.float64():
            doubles = arrays.number_parts(leaf.values.drop_null())
            refuse_harmed_doubles(doubles, file_name, leaf.name)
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


def _leaves(table: pa.Table, names: Iterable[str]) -> Iterator[ColumnLeaf]:
    wanted = set(names)
    for field, column in zip(table.schema, table.columns, strict=True):
        if field.name in wanted:
            key = (field.metadata or {}).get(KEY, field.name.encode()).decode()
            yield from leaves_of(key, column)


def _key_of(leaf: ColumnLeaf) -> FeatureKey:
    return FeatureKey("sequence" if len(leaf.levels) == _MOST_LEVELS else "context", leaf.name)


def _with_parents(name: str) -> list[str]:
    parts = name.split("/")
    return ["/".join(parts[:count]) for count in range(1, len(parts) + 1)]


def _refuse_unfit_columns(leaves: list[ColumnLeaf]) -> None:
    seen = set()
    for leaf in leaves:
        key = _key_of(leaf)
        if key in seen:
            why = "occurs twice"
        elif len(leaf.levels) > _MOST_LEVELS and not leaf.group:
            why = "nests lists more than two deep"
        else:
            seen.add(key)
            continue
        raise UsageError(f"The column '{leaf.name}' {why}. Read others with --columns.")


def _is_irregular(leaf: ColumnLeaf) -> bool:
    has_null_lists = not all(level.is_valid.all() for level in leaf.levels[1:])
    return bool(leaf.values.null_count) or has_null_lists or len(leaf.levels) > _MOST_LEVELS


def _objects(table: pa.Table, columns: Iterable[str]) -> list[Object]:
    present = sorted(set(columns).intersection(table.column_names))
    try:
        rows = table.select(present).to_pylist() if present else [{}] * len(table)
        return list(map(plain_object, rows))
    except (UnfitValue, ValueError, OverflowError) as error:
        raise DataError(f"{error}. Read other columns with --columns.") from error


def _column(leaf: ColumnLeaf, dtype: Dtype, faults: dict[int, str]) -> Column:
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


def _converted(leaf: ColumnLeaf, dtype: Dtype) -> pa.Array:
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


def _unstored_column(value: pa.Scalar | range, first: int, count: int) -> pa.Array:
    if isinstance(value, range):
        return arrays.numbers(np.array(value[first : first + count], np.int64))
    return pa.repeat(value, count)

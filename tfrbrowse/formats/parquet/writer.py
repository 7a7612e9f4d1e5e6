"""Parquet out. Records are gathered into row groups of some tens of megabytes."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tfrbrowse.codec import arrays
from tfrbrowse.codec.batch import Batch
from tfrbrowse.formats.common.arrow_out import Parcel, array_of, schema_of
from tfrbrowse.formats.common.packed_columns import PackedColumns
from tfrbrowse.formats.common.table import ColumnType, Heading, column_in, is_rare, write_table
from tfrbrowse.formats.contract import Records, Writer
from tfrbrowse.storage.output import Destination

_ROW_GROUP_BYTES = 32 << 20
#: Arrow's own limit, which records with few values or none would otherwise pass.
_ROW_GROUP_ROWS = 1 << 20
#: About what Arrow takes for a slice of an array.
_SLICE_BYTES = 400


class ParquetWriter(Writer):
    def write(self, records: Records, destination: Destination) -> int:
        sink = partial(_open_file, records, destination)
        return write_table(records, _rows_of, sink, is_stream=destination.is_stream)


class _Rows(NamedTuple):
    """One chunk, as a worker hands it over."""

    length: int
    #: The columns that most rows have.
    common: Parcel
    #: Their bytes, measured before pickling joins their buffers.
    common_bytes: int
    #: For each other column, the rows that have it, and their cells.
    rare: dict[str, tuple[np.ndarray, pa.Array]]


def _rows_of(heading: Heading, batch: Batch) -> _Rows:
    common, rare = {}, {}
    for _, name, key in heading.columns_in(batch):
        if key is None:
            common[name] = pa.array(map(batch.other.get, range(batch.size)), pa.binary())
        elif is_rare(column := column_in(batch, key), batch.size):
            rare[name] = column.rows, arrays.compact(array_of(heading, key, column.held))
        else:
            common[name] = array_of(heading, key, column)
    table = pa.RecordBatch.from_arrays(list(common.values()), list(common))
    return _Rows(batch.size, Parcel(table), table.get_total_buffer_size(), rare)


class _RowGroup:
    """Holds only the cells that there are, so that a rare key costs nothing where it is absent."""

    def __init__(self) -> None:
        self.rows = 0
        self._bytes = 0
        #: For each column, its runs of cells, each with the row that it starts at.
        self._runs: defaultdict[str, list[tuple[int, pa.Array]]] = defaultdict(list)

    @property
    def is_full(self) -> bool:
        return self._bytes >= _ROW_GROUP_BYTES or self.rows >= _ROW_GROUP_ROWS

    def add(self, rows: _Rows) -> None:
        batch = rows.common.batch
        for name, cells in zip(batch.schema.names, batch.columns, strict=True):
            self._runs[name].append((self.rows, cells))
        for name, (places, cells) in rows.rare.items():
            for position, row in enumerate(places.tolist()):
                self._runs[name].append((self.rows + row, cells.slice(position, 1)))
            self._bytes += cells.nbytes + _SLICE_BYTES * len(places)
        self.rows += rows.length
        self._bytes += rows.common_bytes

    def table(self, schema: pa.Schema) -> pa.Table:
        # Every gap, in every column of one type, is a slice of the same array of nulls.
        nulls_of = cache(partial(pa.nulls, self.rows))
        columns = []
        for field in schema:
            pieces, filled = [], 0
            for start, cells in self._runs[field.name]:
                if start > filled:
                    pieces.append(nulls_of(field.type)[: start - filled])
                pieces.append(cells)
                filled = start + len(cells)
            if self.rows > filled:
                pieces.append(nulls_of(field.type)[: self.rows - filled])
            columns.append(pa.chunked_array(pieces, field.type))
        return pa.Table.from_arrays(columns, schema=schema)


@contextmanager
def _open_file(
    records: Records, destination: Destination, heading: Heading
) -> Iterator[Callable[[_Rows], None]]:
    stored, group = schema_of(heading), _RowGroup()
    packed = PackedColumns.of_file(heading, records)
    schema = packed.schema(stored)

    def write_group() -> None:
        table = group.table(stored)
        if packed.contents:
            table = pa.Table.from_batches(map(packed.unpacked, table.to_batches()), schema)
        writer.write_table(table)

    def put(rows: _Rows) -> None:
        nonlocal group
        if group.is_full:
            write_group()
            group = _RowGroup()
        group.add(rows)

    with destination.together() as joined:
        draft = joined.reserve()
        with draft.open() as stream:
            # Arrow copies each page that it writes to a Python stream.
            sink = stream.name if draft.is_local_file else stream
            with pq.ParquetWriter(sink, schema, **_encodings(heading, schema)) as writer:
                yield put
                if group.rows:
                    write_group()


def _encodings(heading: Heading, schema: pa.Schema) -> dict[str, object]:
    """A dictionary, statistics and compression each hold a copy of a value, or two.

    Pictures and embeddings gain nothing from the first two, and huge values cannot afford any.
    """
    compression, encodings, indexed = {}, {}, []
    for name, key in heading.columns().items():
        kind = schema.field(name).type
        leaf = name + ".list.element" * _depth(kind)
        column_type = heading.keys[key] if key else ColumnType(is_binary=True)
        compression[leaf] = "none" if column_type.is_huge else "snappy"
        if column_type.is_huge and "int64" in column_type.dtypes:
            encodings[leaf] = "DELTA_BINARY_PACKED"
        if not (column_type.is_huge or column_type.is_binary or kind == pa.list_(pa.float32())):
            indexed.append(leaf)
    is_huge = any(column_type.is_huge for column_type in heading.keys.values())
    return {
        "use_dictionary": indexed,
        "write_statistics": indexed,
        "compression": compression,
        "column_encoding": encodings or None,
        # Arrow's own pool is slow to give back a buffer that has been outgrown.
        "memory_pool": pa.system_memory_pool() if is_huge else None,
    }


def _depth(kind: pa.DataType) -> int:
    return 1 + _depth(kind.value_type) if pa.types.is_list(kind) else 0

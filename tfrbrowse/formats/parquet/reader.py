"""Parquet in, with the columns that only the names of its folders or its metadata hold."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tfrbrowse.codec import arrays
from tfrbrowse.errors import DataError
from tfrbrowse.formats.common.arrow_in import (
    TableReader,
    group_columns,
    named_range_index,
    rows_of_a_part,
)
from tfrbrowse.formats.common.reading import PART_BYTES, FirstPass
from tfrbrowse.formats.contract import Notify, Part, Reader
from tfrbrowse.formats.options import ReadOptions
from tfrbrowse.formats.parquet.folders import live_files, partition_values
from tfrbrowse.storage.locations.files import InputFile

#: The furthest from 1970 that int64 reaches in nanoseconds.
_MOST_MILLISECONDS = 2**63 // 10**6 - 1


class ParquetReader(Reader):
    inputs = staticmethod(live_files)

    def __init__(self, files: Sequence[InputFile], options: ReadOptions, notify: Notify) -> None:
        super().__init__(files, options, notify)
        self._tables = TableReader(options, notify)
        self._partitions = partition_values(files)
        self._first_pass = FirstPass(self._tables.first_pass(self._tables_with_groups))

    def parts(self, file: InputFile) -> Iterator[Part]:
        yield from self._first_pass.waiting()
        self.groups = self._tables.groups
        with _errors_of(file), file.open() as stream:
            parquet = _opened(stream, "ns")
            if far := (yield from _far_timestamps(stream, parquet)):
                self.notify(
                    f"{file.name}: '{far}' has a date outside the years 1677 to 2262, so this "
                    "file's old-style timestamps are read in microseconds, not nanoseconds."
                )
                parquet = _opened(stream, "us")
            schema, metadata = parquet.schema_arrow, parquet.metadata
            unstored = self._unstored(file, schema, metadata.num_rows)
            names = self._tables.names(_widened(schema, unstored))
            stored = [name for name in names if name not in unstored]
            first = 0
            for table in _tables(parquet, stored):
                for name in unstored.keys() & names:
                    table = table.append_column(name, _column(unstored[name], first, len(table)))
                first += len(table)
                size = (file.size or 0) * len(table) // max(1, metadata.num_rows)
                yield self._tables.part(file.name, table, size)

    def _tables_with_groups(self) -> Iterator[tuple[str, pa.Table]]:
        """Only those columns. There are none if the first file has no such column."""
        for file in self.files:
            with _errors_of(file), file.open() as stream:
                parquet = _opened(stream, "us")
                names = list(filter(self._tables.is_wanted, group_columns(parquet.schema_arrow)))
                if not names:
                    return
                yield from ((file.name, table) for table in _tables(parquet, names))

    def _unstored(
        self, file: InputFile, schema: pa.Schema, rows: int
    ) -> dict[str, pa.Scalar | range]:
        found: dict[str, pa.Scalar | range] = {**self._partitions[file]}
        for name, index in named_range_index(schema).items():
            if len(index) == rows:
                found[name] = index
            else:
                self.notify(
                    f"The pandas index '{name}' is left out: its values were not stored. "
                    "Write the frame with index=True."
                )
        return {name: found[name] for name in found if name not in schema.names}


@contextmanager
def _errors_of(file: InputFile) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise DataError(f"{file.name} cannot be read as Parquet: {cause}.") from error


def _opened(stream: BinaryIO, int96_unit: str) -> pq.ParquetFile:
    return pq.ParquetFile(
        stream,
        buffer_size=PART_BYTES,
        pre_buffer=False,
        page_checksum_verification=True,
        coerce_int96_timestamp_unit=int96_unit,
    )


def _far_timestamps(stream: BinaryIO, parquet: pq.ParquetFile) -> Generator[Part, None, str | None]:
    """An INT96 column, as Spark writes times, that would wrap round in nanoseconds.

    The parts are empty, and let whoever waits cancel.
    """
    columns = map(parquet.schema.column, range(len(parquet.schema)))
    for path in [column.path for column in columns if column.physical_type == "INT96"]:
        for batch in _opened(stream, "ms").iter_batches(columns=[path], use_threads=False):
            for times in _timestamps(batch.column(0)):
                if (pc.max(pc.abs(times.view(pa.int64()))).as_py() or 0) > _MOST_MILLISECONDS:
                    return path
            yield Part(0, tuple)
    return None


def _timestamps(values: pa.Array) -> Iterator[pa.Array]:
    if pa.types.is_timestamp(values.type):
        yield values
    elif pa.types.is_struct(values.type):
        for member in values.flatten():
            yield from _timestamps(member)
    elif pa.types.is_nested(values.type):
        yield from _timestamps(values.values)


def _tables(parquet: pq.ParquetFile, names: list[str]) -> Iterator[pa.Table]:
    for number in range(parquet.num_row_groups):
        group = parquet.metadata.row_group(number)
        columns = map(group.column, range(group.num_columns))
        size = group.total_byte_size + 8 * sum(column.num_values for column in columns)
        rows = rows_of_a_part(group.num_rows, size)
        for batch in parquet.iter_batches(rows, [number], names, use_threads=False):
            yield pa.Table.from_batches([batch])


def _widened(schema: pa.Schema, unstored: dict[str, pa.Scalar | range]) -> pa.Schema:
    for name, value in unstored.items():
        schema = schema.append(pa.field(name, _column(value, 0, 0).type))
    return schema


def _column(value: pa.Scalar | range, first: int, count: int) -> pa.Array:
    if isinstance(value, range):
        return arrays.numbers(np.array(value[first : first + count], np.int64))
    return pa.repeat(value, count)

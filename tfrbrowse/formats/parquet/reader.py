"""Parquet in, with the columns that only the names of its folders or its metadata hold."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tfrbrowse.errors import DataError
from tfrbrowse.formats.common.arrow_in import (
    OpenTable,
    TableReader,
    rows_of_a_part,
)
from tfrbrowse.formats.common.reading import PART_BYTES
from tfrbrowse.formats.contract import Notify
from tfrbrowse.formats.options import ReadOptions
from tfrbrowse.formats.parquet.folders import live_files, partition_values
from tfrbrowse.storage.locations.files import InputFile

#: The furthest from 1970 that int64 reaches in nanoseconds.
_MOST_MILLISECONDS = 2**63 // 10**6 - 1


class ParquetReader(TableReader):
    inputs = staticmethod(live_files)

    def __init__(self, files: Sequence[InputFile], options: ReadOptions, notify: Notify) -> None:
        super().__init__(files, options, notify)
        self._partitions = partition_values(files)

    @contextmanager
    def opened(self, file: InputFile) -> Iterator[OpenTable]:
        try:
            with file.open() as stream:
                parquet = _opened(stream, "ns")
                if far := _far_timestamps(stream, parquet):
                    self.notify(
                        f"{file.name}: '{far}' has a date outside the years 1677 to 2262, so this "
                        "file's old-style timestamps are read in microseconds, not nanoseconds."
                    )
                    parquet = _opened(stream, "us")
                read = partial(_tables, parquet, file.size or 0)
                rows = parquet.metadata.num_rows
                yield OpenTable(parquet.schema_arrow, rows, read, self._partitions[file])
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


def _far_timestamps(stream: BinaryIO, parquet: pq.ParquetFile) -> str | None:
    """An INT96 column, as Spark writes times, that would wrap round in nanoseconds."""
    columns = map(parquet.schema.column, range(len(parquet.schema)))
    for path in [column.path for column in columns if column.physical_type == "INT96"]:
        for batch in _opened(stream, "ms").iter_batches(columns=[path], use_threads=False):
            for times in _timestamps(batch.column(0)):
                if (pc.max(pc.abs(times.view(pa.int64()))).as_py() or 0) > _MOST_MILLISECONDS:
                    return path
    return None


def _timestamps(values: pa.Array) -> Iterator[pa.Array]:
    if pa.types.is_timestamp(values.type):
        yield values
    elif pa.types.is_struct(values.type):
        for member in values.flatten():
            yield from _timestamps(member)
    elif pa.types.is_nested(values.type):
        yield from _timestamps(values.values)


def _tables(
    parquet: pq.ParquetFile, stored_bytes: int, names: list[str]
) -> Iterator[tuple[pa.Table, int]]:
    all_rows = parquet.metadata.num_rows
    for number in range(parquet.num_row_groups):
        group = parquet.metadata.row_group(number)
        columns = map(group.column, range(group.num_columns))
        size = group.total_byte_size + 8 * sum(column.num_values for column in columns)
        rows = rows_of_a_part(group.num_rows, size)
        for batch in parquet.iter_batches(rows, [number], names, use_threads=False):
            yield pa.Table.from_batches([batch]), stored_bytes * len(batch) // max(1, all_rows)

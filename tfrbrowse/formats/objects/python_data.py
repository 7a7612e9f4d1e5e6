"""Python's own data as records: frames, Arrow tables, dicts of columns and iterables of dicts."""

import os
import pickle
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import IO, Any

import numpy as np
import pyarrow as pa

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.errors import DataError
from tfrbrowse.formats.common.arrow_in import TableReader, group_columns
from tfrbrowse.formats.common.given_types import Types
from tfrbrowse.formats.common.reading import PART_BYTES
from tfrbrowse.formats.contract import Notify
from tfrbrowse.formats.objects.fields import Object
from tfrbrowse.formats.objects.inference import Inference
from tfrbrowse.formats.objects.python_values import UnfitValue, plain_object
from tfrbrowse.formats.options import ReadOptions

NAME = "The data"
_MOST_ROWS = 1 << 12
#: How much larger than the last a block may be, since later rows may be larger than the first.
_GROWTH = 16
#: Less data than this waits in memory.
_HELD_BYTES = 32 << 20


class PythonData:
    def __init__(self, data: Any, types: str | None, notify: Notify) -> None:
        self._data = data
        self._types = types
        self._notify = notify
        #: The keys of each list of dicts or of structs, once the chunks have been read.
        self.groups: Mapping[str, Sequence[str]] = {}

    def chunks(self) -> Iterator[Chunk]:
        """An iterator is read once. Types rest on every row, so rows wait in a temporary file."""
        try:
            data = _table_or_rows(self._data, self._notify)
            with tempfile.SpooledTemporaryFile(_HELD_BYTES, prefix="tfrbrowse-") as waiting:
                if isinstance(data, pa.RecordBatchReader):
                    yield from self._from_table(data, waiting)
                else:
                    yield from self._from_rows(data, waiting)
        except pa.ArrowInvalid as error:
            raise DataError(f"{NAME} is no valid Arrow: {error}. Cast that column.") from error

    def _from_table(self, stream: pa.RecordBatchReader, waiting: IO[bytes]) -> Iterator[Chunk]:
        reader = TableReader(ReadOptions(types=self._types), self._notify)
        tables: Iterator[pa.Table]
        tables = (table for table, _ in reader.small_tables(stream.schema, stream))
        if group_columns(stream.schema):
            for table in tables:
                pickle.dump(table, waiting)
            for _ in reader.first_pass(lambda: ((NAME, table) for table in _unpickled(waiting))):
                pass
            tables = _unpickled(waiting)
        self.groups = reader.groups
        row = 0
        for table in tables:
            for item in reader.part(NAME, table, 0).load():
                if not isinstance(item, Chunk):
                    raise DataError(f"{NAME}, row {row}: {item.cause}. Fill it or drop it.")
                yield item
                row += len(item)

    def _from_rows(self, rows: Iterable[Any], waiting: IO[bytes]) -> Iterator[Chunk]:
        _pickle_in_blocks(_plain_rows(rows), waiting)
        types = Types.parse(self._types)
        inference = Inference(types, is_json=False)
        for _ in inference.passes():
            for first_row, objects in _unpickled(waiting):
                if faults := inference.add(objects, partial(_place, first_row)):
                    raise DataError(f"{_place(first_row, min(faults))}: {faults[min(faults)]}.")
        plan = inference.plan(self._notify)
        if plan.dtypes:
            types.check(key.name for key in plan.dtypes)
        self.groups = plan.groups
        for _, objects in _unpickled(waiting):
            yield Chunk(plan.batch(objects)[0])


def _place(first_row: int, row: int) -> str:
    return f"{NAME}, row {first_row + row}"


def _plain_rows(rows: Iterable[Any]) -> Iterator[Object]:
    for number, row in enumerate(rows):
        if not isinstance(row, Mapping):
            raise TypeError(f"Row {number} is {type(row).__name__}, where write() needs a dict")
        try:
            yield plain_object(row)
        except UnfitValue as error:
            raise DataError(f"{_place(0, number)}: {error}.") from None


def _pickle_in_blocks(rows: Iterator[Object], waiting: IO[bytes]) -> None:
    """Each block is its first row's number and its rows. They grow to about a part's size."""
    first_row, block_rows = 0, 1
    while block := list(islice(rows, block_rows)):
        size = waiting.write(pickle.dumps((first_row, block), pickle.HIGHEST_PROTOCOL))
        first_row += len(block)
        block_rows = max(1, min(_GROWTH * block_rows, _MOST_ROWS, block_rows * PART_BYTES // size))


def _unpickled(waiting: IO[bytes]) -> Iterator[Any]:
    end = waiting.seek(0, os.SEEK_END)
    waiting.seek(0)
    while waiting.tell() < end:
        yield pickle.load(waiting)


def _table_or_rows(data: Any, notify: Notify) -> pa.RecordBatchReader | Iterable[Any]:
    """Frames are known by what they offer, so that neither pandas nor Polars is imported."""
    if hasattr(type(data), "to_frame"):
        data = data.to_frame()
    if hasattr(data, "collect") and hasattr(data, "collect_schema"):
        data = data.collect()
    if "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame):
        data = _from_pandas(data, notify)
    elif hasattr(data, "iter_rows") and "Object" in map(str, getattr(data, "dtypes", ())):
        # Polars gives Arrow the addresses of such cells.
        data = data.iter_rows(named=True)
    elif isinstance(data, np.ndarray) and data.dtype.names:
        data = {name: data[name] for name in data.dtype.names}

    if hasattr(data, "__arrow_c_stream__"):
        return pa.RecordBatchReader.from_stream(data)
    if isinstance(data, str | bytes | np.ndarray) or not isinstance(data, Iterable):
        raise TypeError(
            "write() takes a frame, an Arrow table, a dict of columns or an iterable of dicts, "
            f"not {type(data).__name__}"
        )
    return _rows_of(data) if isinstance(data, Mapping) else data


def _from_pandas(frame: Any, notify: Notify) -> pa.Table | dict[str, Any] | list[Object]:
    """A missing cell is an absent key, but NaN inside a cell's array is a value."""
    columns: dict[str, Any] = {}
    for name, cells in _with_index_as_columns(frame, notify).items():
        key = "/".join(filter(None, map(str, name if isinstance(name, tuple) else [name])))
        if key in columns:
            raise DataError(f"{NAME} has two columns named '{key}'. Rename one.")
        columns[key] = _pandas_column(cells)
    if not columns:
        return [{}] * len(frame)
    if all(isinstance(column, pa.Array | pa.ChunkedArray) for column in columns.values()):
        return pa.table(columns)
    return columns


def _with_index_as_columns(frame: Any, notify: Notify) -> Any:
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        if name is None and values.dtype.kind != "i":
            notify("The frame's index has no name, and is left out. reset_index() keeps it.")
        elif name is not None and not (name in frame and values.equals(type(values)(frame[name]))):
            frame = frame.copy(deep=False)
            frame.insert(len(frame.columns), name, values.array, allow_duplicates=True)
    return frame


def _pandas_column(cells: Any) -> pa.Array | pa.ChunkedArray | list[Any]:
    """Arrow types Python objects by the first, and would cut the time off a later datetime."""
    if str(cells.dtype).startswith("period"):
        # Arrow would give a period as its number since 1970.
        cells = cells.astype("string")
    if str(cells.dtype) == "category":
        cells = cells.astype(object)
    if cells.dtype != object:
        with suppress(pa.ArrowException):
            return pa.array(cells)
    values = cells.astype(object).where(cells.notna(), None).tolist()
    is_text = set(map(type, values)) - {type(None)} in ({str}, {bytes})
    with suppress(UnicodeError):
        return pa.array(values) if is_text else values
    return values


def _rows_of(columns: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    columns = {name: _python_values(column) for name, column in columns.items()}
    lengths = {name: len(column) if _is_list(column) else None for name, column in columns.items()}
    if None in lengths.values() or len(set(lengths.values())) > 1:
        found = ", ".join(f"{name}: {size}" for name, size in islice(lengths.items(), 8))
        raise DataError(f"Columns need one length, not {found}. For one record, give [record].")
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))


def _python_values(column: Any) -> Any:
    if isinstance(column, pa.Array | pa.ChunkedArray):
        # The same text as a table gives.
        is_time = pa.types.is_timestamp(column.type)
        return (column.cast(pa.string()) if is_time else column).to_pylist()
    return column.to_list() if hasattr(column, "to_list") else column


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) > 0

"""Python's own data as records: frames, Arrow tables, dicts of columns and iterables of dicts."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.errors import DataError
from tfrbrowse.formats.common.arrow_in import OpenTable, TableReader, group_columns
from tfrbrowse.formats.common.given_types import Types
from tfrbrowse.formats.common.reading import PART_BYTES
from tfrbrowse.formats.contract import Notify
from tfrbrowse.formats.objects.fields import Object
from tfrbrowse.formats.objects.inference import Inference
from tfrbrowse.formats.objects.python_values import UnfitValue, plain_object
from tfrbrowse.formats.options import ReadOptions
from tfrbrowse.storage.locations.files import FileGroup, InputFile
from tfrbrowse.storage.spool import Shelf, Spool

NAME = "The data"
_MOST_ROWS = 1 << 12
#: How much larger than the last a block may be, since later rows may be larger than the first.
_GROWTH = 16


class _StreamReader(TableReader):
    """Reads a stream of Arrow batches as if it were a file."""

    def __init__(self, stream: pa.RecordBatchReader, types: str | None, notify: Notify) -> None:
        super().__init__([FileGroup(NAME, [])], ReadOptions(types=types), notify)
        self._table = OpenTable.of_batches(stream.schema, stream)
        if group_columns(stream.schema):
            # Groups take several passes, and the stream gives only one.
            shelf: Shelf[pa.Table] = Shelf(Spool())
            for table, _ in self._table.read(stream.schema.names):
                shelf.append(table)
            self._table = self._table._replace(
                read=lambda names: ((table.select(names), 0) for table in shelf)
            )

    def opened(self, file: InputFile) -> AbstractContextManager[OpenTable]:
        return nullcontext(self._table)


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
            is_table = isinstance(data, pa.RecordBatchReader)
            yield from self._from_table(data) if is_table else self._from_rows(data)
        except pa.ArrowInvalid as error:
            raise DataError(f"{NAME} is no valid Arrow: {error}. Cast that column.") from error

    def _from_table(self, stream: pa.RecordBatchReader) -> Iterator[Chunk]:
        reader, row = _StreamReader(stream, self._types, self._notify), 0
        for part in reader.parts(reader.files[0]):
            for item in part.load():
                if not isinstance(item, Chunk):
                    raise DataError(f"{NAME}, row {row}: {item.cause}. Fill it or drop it.")
                yield item
                row += len(item)
        self.groups = reader.groups

    def _from_rows(self, rows: Iterable[Any]) -> Iterator[Chunk]:
        waiting = _in_blocks(_plain_rows(rows))
        types = Types.parse(self._types)
        inference = Inference(types, is_json=False)
        for _ in inference.passes():
            for first_row, objects in waiting:
                if faults := inference.add(objects, partial(_place, first_row)):
                    raise DataError(f"{_place(first_row, min(faults))}: {faults[min(faults)]}.")
        plan = inference.plan(self._notify)
        if plan.dtypes:
            types.check(key.name for key in plan.dtypes)
        self.groups = plan.groups
        for _, objects in waiting:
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


def _in_blocks(rows: Iterator[Object]) -> Shelf[tuple[int, list[Object]]]:
    """Each block is its first row's number and its rows. They grow to about a part's size."""
    waiting: Shelf[tuple[int, list[Object]]] = Shelf(Spool())
    first_row, block_rows = 0, 1
    while block := list(islice(rows, block_rows)):
        size = waiting.append((first_row, block))
        first_row += len(block)
        block_rows = max(1, min(_GROWTH * block_rows, _MOST_ROWS, block_rows * PART_BYTES // size))
    return waiting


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

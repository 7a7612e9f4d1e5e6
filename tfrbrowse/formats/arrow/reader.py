"""Arrow in: a file, or a stream."""

import io
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO

import pyarrow as pa

from tfrbrowse.errors import DataError
from tfrbrowse.formats.arrow.saved_datasets import files_of_rows
from tfrbrowse.formats.common.arrow_in import TableReader, group_columns, named_range_index
from tfrbrowse.formats.common.reading import PART_BYTES, FirstPass
from tfrbrowse.formats.contract import Notify, Part, Reader
from tfrbrowse.formats.options import ReadOptions
from tfrbrowse.storage.locations.files import InputFile

_MAGIC = b"ARROW1\0\0"
#: A stream ends with a message whose length is 0.
_END_OF_STREAM = bytes(4)


class ArrowReader(Reader):
    inputs = staticmethod(files_of_rows)

    def __init__(self, files: Sequence[InputFile], options: ReadOptions, notify: Notify) -> None:
        super().__init__(files, options, notify)
        self._tables = TableReader(options, notify)
        self._first_pass = FirstPass(self._tables.first_pass(self._tables_with_groups))

    def parts(self, file: InputFile) -> Iterator[Part]:
        yield from self._first_pass.waiting()
        self.groups = self._tables.groups
        for table, stored_bytes in self._tables_of(file):
            yield self._tables.part(file.name, table, stored_bytes)

    def _tables_with_groups(self) -> Iterator[tuple[str, pa.Table]]:
        """None, if the first rows have no such column."""
        for file in self.files:
            for table, _ in self._tables_of(file):
                if not group_columns(table.schema):
                    return
                yield file.name, table

    def _tables_of(self, file: InputFile) -> Iterator[tuple[pa.Table, int]]:
        try:
            with file.open() as stream:
                yield from self._tables.small_tables(*self._opened(file, stream))
        except (pa.ArrowException, OSError, UnicodeError) as error:
            cause = str(error).strip().partition("\n")[0].rstrip(".")[:160]
            raise DataError(
                f"{file.name} cannot be read as Arrow: {cause}. "
                "It is damaged, cut short or of another format."
            ) from error

    def _opened(
        self, file: InputFile, stream: BinaryIO
    ) -> tuple[pa.Schema, Iterable[pa.RecordBatch]]:
        is_file, rows = file.head(len(_MAGIC)) == _MAGIC, None
        if is_file and file.size is not None:
            reader = pa.ipc.open_file(stream)
            numbers = range(reader.num_record_batches)
            batches: Iterable[pa.RecordBatch] = map(reader.get_batch, numbers)
            if named_range_index(reader.schema):
                rows = sum(len(reader.get_batch(number)) for number in numbers)
        else:
            source = _PatientStream(stream)
            if is_file:
                # A file is a stream between its magic and its footer.
                source.read(len(_MAGIC))
            reader = pa.ipc.open_stream(source)
            batches = self._to_its_end(file.name, reader, source, is_file)
        for name, index in named_range_index(reader.schema).items():
            if len(index) == rows:
                field = pa.field(name, pa.int64())
                return reader.schema.append(field), _with_index(batches, field, index)
            self.notify(f"The pandas index '{name}' is left out. Write it after reset_index().")
        return reader.schema, batches

    def _to_its_end(
        self, name: str, batches: Iterable[pa.RecordBatch], source: "_PatientStream", is_file: bool
    ) -> Iterator[pa.RecordBatch]:
        """Arrow stops without a word at the first mark of an end, or where the bytes run out."""
        yield from batches
        has_ended = source.last_read == _END_OF_STREAM
        if not has_ended and is_file:
            raise OSError("it has no footer")
        if not has_ended:
            self.notify(f"{name} lacks the mark that ends a stream, so it may be cut short.")
        elif not is_file and source.read(1):
            raise DataError(
                f"{name} goes on after the end of its stream. If streams were joined, give them "
                "one by one."
            )


class _PatientStream(io.RawIOBase):
    """Waits for a slow pipe, whose short read Arrow would take for damage."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self.last_read = b""

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        parts = []
        # In steps, since the size is only what the stream claims.
        while size > 0 and (part := self._stream.read(min(size, 16 * PART_BYTES))):
            parts.append(part)
            size -= len(part)
        self.last_read = b"".join(parts)
        return self.last_read


def _with_index(
    batches: Iterable[pa.RecordBatch], field: pa.Field, index: range
) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        own, index = index[: len(batch)], index[len(batch) :]
        yield batch.append_column(field, pa.array(own, pa.int64()))

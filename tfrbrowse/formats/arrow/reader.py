"""Arrow in: a file, or a stream."""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import BinaryIO

import pyarrow as pa

from tfrbrowse.errors import DataError
from tfrbrowse.formats.arrow.saved_datasets import files_of_rows
from tfrbrowse.formats.common.arrow_in import (
    OpenTable,
    TableReader,
    named_range_index,
)
from tfrbrowse.formats.common.reading import PART_BYTES
from tfrbrowse.storage.locations.files import InputFile

_MAGIC = b"ARROW1\0\0"
#: A stream ends with a message whose length is 0.
_END_OF_STREAM = bytes(4)


class ArrowReader(TableReader):
    inputs = staticmethod(files_of_rows)

    @contextmanager
    def opened(self, file: InputFile) -> Iterator[OpenTable]:
        try:
            with file.open() as stream:
                yield self._table_in(file, stream)
        except (pa.ArrowException, OSError, UnicodeError) as error:
            cause = str(error).strip().partition("\n")[0].rstrip(".")[:160]
            raise DataError(
                f"{file.name} cannot be read as Arrow: {cause}. "
                "It is damaged, cut short or of another format."
            ) from error

    def _table_in(self, file: InputFile, stream: BinaryIO) -> OpenTable:
        is_file = file.head(len(_MAGIC)) == _MAGIC
        if is_file and file.size is not None:
            reader = pa.ipc.open_file(stream)
            numbers, rows = range(reader.num_record_batches), None
            if named_range_index(reader.schema):
                rows = sum(len(reader.get_batch(number)) for number in numbers)
            return OpenTable.of_batches(reader.schema, map(reader.get_batch, numbers), rows)
        source = _PatientStream(stream)
        if is_file:
            # A file is a stream between its magic and its footer.
            source.read(len(_MAGIC))
        reader = pa.ipc.open_stream(source)
        batches = self._to_its_end(file.name, reader, source, is_file)
        return OpenTable.of_batches(reader.schema, batches)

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

"""One TFRecord file, plain or compressed, read from any offset."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from tfrbrowse.errors import UsageError, os_cause
from tfrbrowse.storage.compression import Compression, Inflater
from tfrbrowse.storage.files import InputFile
from tfrbrowse.storage.framing import Frames
from tfrbrowse.storage.identify import identify
from tfrbrowse.storage.scanning import BLOCK_BYTES, Damage, Stream, first_header, scan


class RecordFile:
    def __init__(self, file: InputFile) -> None:
        self.file = file
        #: Stored bytes that the latest scan has read.
        self.progress = 0
        #: What a scan to the end found to be intact but lost on TensorFlow: offset and cause.
        self.notes: list[tuple[int, str]] = []

    @cached_property
    def compression(self) -> Compression:
        identity = identify(self.file)
        if identity.foreign:
            raise UsageError(f"{self.file.name} is {identity.foreign}")
        return identity.compression

    @property
    def plain_size(self) -> int | None:
        """The size of a file whose stored offsets are its record offsets, else None."""
        return self.file.size if self.compression == "none" else None

    def scan(
        self,
        offset: int = 0,
        stop: int | None = None,
        *,
        block: int = BLOCK_BYTES,
        last_pass: bool = False,
    ) -> Iterator[Frames | Damage]:
        """The frames and damage that start from `offset` up to `stop`, in uncompressed bytes."""
        size = self.plain_size
        if size is not None:
            # What was appended since the file was opened waits for a reload.
            stop = size if stop is None else min(stop, size)
        with self._stream(offset, last_pass) as stream:
            for item in scan(stream, offset, stop=stop, size=size, block=block):
                self.progress = stream.raw.tell() if isinstance(stream, Inflater) else item.end
                yield item
            if isinstance(stream, Inflater) and stop is None:
                self.notes = stream.notes

    def first_header(self, offset: int, stop: int) -> int | None:
        with self._stream(offset) as stream:
            return first_header(stream, offset, stop)

    @contextmanager
    def _stream(self, offset: int, last_pass: bool = False) -> Iterator[Stream]:
        compression = self.compression
        try:
            with self.file.open(last_pass=last_pass) as raw:
                if compression == "none":
                    raw.seek(offset)
                    yield raw
                else:
                    inflater = Inflater(raw, compression)
                    inflater.skip(offset)
                    yield inflater
        except OSError as error:
            raise UsageError(f"{self.file.name}: {os_cause(error)}. Try again.") from error

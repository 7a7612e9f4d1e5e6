"""One TFRecord file, plain or compressed, read from any offset."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, cast

from tfrbrowse.errors import UsageError, os_cause
from tfrbrowse.storage.compression.inflating import Compression, Inflater
from tfrbrowse.storage.compression.seek_points import SPACING_BYTES, SeekPoints
from tfrbrowse.storage.locations.files import FileCursor, InputFile
from tfrbrowse.storage.tfrecord.framing import Frames
from tfrbrowse.storage.tfrecord.identify import identify
from tfrbrowse.storage.tfrecord.scanning import (
    BLOCK_BYTES,
    FIRST_BLOCK_BYTES,
    ByteStream,
    Damage,
    StreamFault,
    first_header,
    scan,
)

#: The inflater that stands where the last read ended. Scrolling goes on from there, and so need
#: not start again at a seek point. It is in a list so that one thread at most can take it.
_resting: list[tuple[SeekPoints, Inflater]] = []


class RecordFile:
    def __init__(self, file: InputFile, compression: Compression | None = None) -> None:
        self.file = file
        #: None until the file has been looked at.
        self.known_compression = compression
        #: Stored bytes that the latest scan has read.
        self.progress = 0
        #: What a scan to the end found to be intact but lost on TensorFlow: offset and cause.
        self.notes: list[tuple[int, str]] = []

    @property
    def compression(self) -> Compression:
        if self.known_compression is None:
            kind = identify(self.file)
            if kind.foreign:
                raise UsageError(f"{self.file.name} is {kind.foreign}")
            self.known_compression = kind.compression
        return self.known_compression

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
        points: SeekPoints | None = None,
    ) -> Iterator[Frames | Damage]:
        """The frames and damage that start from `offset` up to `stop`, in uncompressed bytes."""
        size = self.plain_size
        if size is not None:
            # What was appended since the file was opened waits for a reload.
            stop = size if stop is None else min(stop, size)
        with self._stream(offset, last_pass, points) as stream:
            temp_dir = self.file.temp_dir
            for item in scan(stream, offset, stop=stop, size=size, block=block, temp_dir=temp_dir):
                self.progress = stream.raw.tell() if isinstance(stream, Inflater) else item.end
                yield item
            if isinstance(stream, Inflater) and stop is None:
                self.notes = stream.notes

    def first_header(self, offset: int, stop: int) -> int | None:
        if self.file.remote and stop - offset <= BLOCK_BYTES:
            # The whole range is about to be read, and one request is cheaper than three.
            self.file.read_at(offset, stop - offset + FIRST_BLOCK_BYTES)
        with self._stream(offset) as stream:
            return first_header(stream, offset, stop)

    def read(self, offset: int, size: int, points: SeekPoints) -> bytes:
        """Uncompressed bytes; fewer if the file has no more to give."""
        if self.compression == "none":
            return self.file.read_at(offset, size)
        inflater = _take_resting(points, offset) or Inflater(
            self._raw(), self.compression, points, points.before(offset)
        )
        inflater.skip(offset - inflater.offset)
        try:
            data = inflater.read(size)
        except StreamFault:
            return b""
        _resting[:] = [(points, inflater)]
        return data

    def _raw(self, last_pass: bool = False) -> BinaryIO:
        if self.file.size is None:
            return self.file.open(last_pass=last_pass)
        # The reads are large, and a buffer between would only copy them.
        return cast(BinaryIO, FileCursor(self.file))

    @contextmanager
    def _stream(
        self, offset: int, last_pass: bool = False, points: SeekPoints | None = None
    ) -> Iterator[ByteStream]:
        compression = self.compression
        try:
            with self._raw(last_pass) as raw:
                if compression == "none":
                    raw.seek(offset)
                    yield raw
                else:
                    inflater = Inflater(raw, compression, points)
                    inflater.skip(offset)
                    yield inflater
        except OSError as error:
            raise UsageError(f"{self.file.name}: {os_cause(error)}. Try again.") from error


def _take_resting(points: SeekPoints, offset: int) -> Inflater | None:
    with suppress(IndexError):
        owner, inflater = _resting.pop()
        if owner is points and 0 <= offset - inflater.offset < SPACING_BYTES:
            return inflater
    return None

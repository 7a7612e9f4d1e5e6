"""Gzip and zlib as a stream that gives every byte it can before it reports a fault."""

import os
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from typing import Any, BinaryIO, Literal

from isal import isal_zlib
from isal.igzip_lib import IsalError

from tfrbrowse.storage.compression.libz import Decompressor, LibzError
from tfrbrowse.storage.compression.seek_points import SeekPoint, SeekPoints
from tfrbrowse.storage.tfrecord.scanning import StreamCut, StreamFault

Compression = Literal["none", "gzip", "zlib"]

WINDOW_BITS = {"gzip": 31, "zlib": 15}
_NO_WRAPPER_BITS = -15
_TRAILER_BYTES = {"gzip": 8, "zlib": 4}
_READ_BYTES = 128 << 10
_OUTPUT_BYTES = 1 << 20
#: A jump should inflate little more than it needs.
_SEEKING_BYTES = 128 << 10


def by_magic(head: bytes) -> Compression:
    """What the first bytes suggest. A plain TFRecord can start with either magic."""
    if head[:2] == b"\x1f\x8b":
        return "gzip"
    if len(head) >= 2 and head[0] & 0x8F == 8 and int.from_bytes(head[:2], "big") % 31 == 0:
        return "zlib"
    return "none"


class Inflater:
    """The uncompressed bytes of all the members of `raw`, which stands at its start.

    With `points`, it adds to them as it goes, and may begin at one, given with its window.
    """

    def __init__(
        self,
        raw: BinaryIO,
        compression: Compression,
        points: SeekPoints | None = None,
        start: tuple[SeekPoint, bytes] | None = None,
    ) -> None:
        self.raw = raw
        self.compression = compression
        #: Of the next byte that `read` gives.
        self.offset = start[0].offset if start else 0
        #: Uncompressed offset and cause, for what is intact here but lost on TensorFlow.
        self.notes: list[tuple[int, str]] = []
        self._points = points
        self._parts = self._all_parts(start)
        self._held = b""
        self._fault: StreamFault | None = None

    def read(self, size: int) -> bytes:
        parts, held = [self._held], len(self._held)
        try:
            while held < size and (part := next(self._parts, None)) is not None:
                parts.append(part)
                held += len(part)
        except StreamFault as fault:
            self._fault = fault
        if self._fault and not held:
            raise self._fault
        data = b"".join(parts)
        self._held = data[size:]
        self.offset += min(size, held)
        return data[:size]

    def skip(self, count: int) -> None:
        with suppress(StreamFault):
            while count and (data := self.read(min(count, _OUTPUT_BYTES))):
                count -= len(data)

    def _all_parts(self, start: tuple[SeekPoint, bytes] | None) -> Iterator[bytes]:
        given = start[0].offset if start else 0
        if self.raw.seekable():
            # ISA-L is the fastest and libz can seek, but both lose the output of a call that fails.
            fast: Any = isal_zlib.decompressobj if self._points is None else Decompressor
            with suppress(IsalError, LibzError):  # type: ignore[arg-type]
                for part in self._members(fast, start):
                    given += len(part)
                    yield part
                return
            self.raw.seek(0)
            self.notes.clear()
        for part in self._members(zlib.decompressobj):
            yield part[given:]
            given = max(0, given - len(part))

    def _members(
        self, new: Callable[[int], Any], start: tuple[SeekPoint, bytes] | None = None
    ) -> Iterator[bytes]:
        offset = (yield from self._rest_of_member(*start)) if start else 0
        data = self.raw.read(_READ_BYTES)
        hides_the_rest = None
        while data:
            if by_magic(data) != self.compression and len(data) > 1:
                raise StreamFault(f"bytes that are not {self.compression} follow the stream")
            first = offset
            inflater = new(WINDOW_BITS[self.compression])
            for part in self._member(inflater, data, offset, salvage=new is zlib.decompressobj):
                if part and hides_the_rest:
                    self.notes.append((offset, hides_the_rest))
                    hides_the_rest = None
                offset += len(part)
                yield part
            data = inflater.unused_data or self.raw.read(_READ_BYTES)
            if self.compression == "zlib":
                hides_the_rest = "a second zlib stream starts here; TensorFlow reads only the first"
            elif offset == first:
                hides_the_rest = "an empty gzip member hides the records after it from TensorFlow"

    def _rest_of_member(self, point: SeekPoint, window: bytes) -> Generator[bytes, None, int]:
        """Returns the offset at its end. Its checksum covers bytes that were not read."""
        inflater, offset = Decompressor(_NO_WRAPPER_BITS), point.offset
        self.raw.seek(point.stored - 1)
        data = self.raw.read(_READ_BYTES)
        inflater.resume(window, point.bits, data[0] if data else 0)
        for part in self._member(inflater, data[1:], offset, salvage=False):
            offset += len(part)
            yield part
        self.raw.seek(_TRAILER_BYTES[self.compression] - len(inflater.unused_data), os.SEEK_CUR)
        return offset

    def _member(self, inflater: Any, data: bytes, offset: int, salvage: bool) -> Iterator[bytes]:
        points = self._points if isinstance(inflater, Decompressor) else None
        while not inflater.eof:
            data = data or self.raw.read(_READ_BYTES)
            before = inflater.copy() if salvage else None
            if points:
                inflater.stops_at_block = points.is_due(offset, self.raw.tell() - len(data))
            try:
                part = inflater.decompress(data, _SEEKING_BYTES if points else _OUTPUT_BYTES)
            except zlib.error as error:
                yield from _up_to_the_fault(before, data)
                raise self._corrupt(error) from None
            if not (data or part or inflater.eof):
                raise StreamCut(f"the {self.compression} stream is cut: it has no trailer")
            data = inflater.unconsumed_tail
            offset += len(part)
            if points and (boundary := inflater.boundary()):
                points.add(offset, self.raw.tell() - len(data), boundary[1], boundary[0])
            yield part

    def _corrupt(self, error: zlib.error) -> StreamFault:
        reason = str(error).rpartition(": ")[2]
        return StreamFault(
            f"the {self.compression} stream is corrupt ({reason}) and cannot be read past here"
        )


def _up_to_the_fault(inflater: Any, data: bytes) -> Iterator[bytes]:
    with suppress(zlib.error):
        for position in range(len(data)):
            yield inflater.decompress(data[position : position + 1])

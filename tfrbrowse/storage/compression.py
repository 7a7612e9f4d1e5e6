"""Gzip and zlib as a stream that gives every byte it can before it reports a fault."""

import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, BinaryIO, Literal

from isal import isal_zlib
from isal.igzip_lib import IsalError

from tfrbrowse.storage.scanning import StreamFault

Compression = Literal["none", "gzip", "zlib"]

WINDOW_BITS = {"gzip": 31, "zlib": 15}
_READ_BYTES = 128 << 10
_OUTPUT_BYTES = 1 << 20


def by_magic(head: bytes) -> Compression:
    """What the first bytes suggest. A plain TFRecord can start with either magic."""
    if head[:2] == b"\x1f\x8b":
        return "gzip"
    if len(head) >= 2 and head[0] & 0x8F == 8 and int.from_bytes(head[:2], "big") % 31 == 0:
        return "zlib"
    return "none"


class Inflater:
    """The uncompressed bytes of all the members of `raw`, which stands at its start."""

    def __init__(self, raw: BinaryIO, compression: Compression) -> None:
        self.raw = raw
        self.compression = compression
        #: Uncompressed offset and cause, for what is intact here but lost on TensorFlow.
        self.notes: list[tuple[int, str]] = []
        self._parts = self._all_parts()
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
        return data[:size]

    def skip(self, count: int) -> None:
        with suppress(StreamFault):
            while count and (data := self.read(min(count, _OUTPUT_BYTES))):
                count -= len(data)

    def _all_parts(self) -> Iterator[bytes]:
        given = 0
        if self.raw.seekable():
            # ISA-L is the faster, but it loses what it had inflated in the call that fails.
            with suppress(IsalError):
                for part in self._members(isal_zlib):
                    given += len(part)
                    yield part
                return
            self.raw.seek(0)
            self.notes.clear()
        for part in self._members(zlib):
            yield part[given:]
            given = max(0, given - len(part))

    def _members(self, library: Any) -> Iterator[bytes]:
        offset = 0
        data = self.raw.read(_READ_BYTES)
        hides_the_rest = None
        while data:
            if by_magic(data) != self.compression and len(data) > 1:
                raise StreamFault(f"bytes that are not {self.compression} follow the stream")
            start = offset
            inflater = library.decompressobj(WINDOW_BITS[self.compression])
            while not inflater.eof:
                data = data or self.raw.read(_READ_BYTES)
                before = inflater.copy() if library is zlib else None
                try:
                    part = inflater.decompress(data, _OUTPUT_BYTES)
                except zlib.error as error:
                    yield from _up_to_the_fault(before, data)
                    raise self._corrupt(error) from None
                if not (data or part or inflater.eof):
                    raise StreamFault(f"the {self.compression} stream is cut: it has no trailer")
                if part and hides_the_rest:
                    self.notes.append((offset, hides_the_rest))
                    hides_the_rest = None
                offset += len(part)
                yield part
                data = inflater.unconsumed_tail
            data = inflater.unused_data or self.raw.read(_READ_BYTES)
            if self.compression == "zlib":
                hides_the_rest = "a second zlib stream starts here; TensorFlow reads only the first"
            elif offset == start:
                hides_the_rest = "an empty gzip member hides the records after it from TensorFlow"

    def _corrupt(self, error: zlib.error) -> StreamFault:
        reason = str(error).rpartition(": ")[2]
        return StreamFault(
            f"the {self.compression} stream is corrupt ({reason}) and cannot be read past here"
        )


def _up_to_the_fault(inflater: Any, data: bytes) -> Iterator[bytes]:
    with suppress(zlib.error):
        for position in range(len(data)):
            yield inflater.decompress(data[position : position + 1])

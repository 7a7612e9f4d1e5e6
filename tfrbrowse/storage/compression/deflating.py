"""Gzip and zlib out, on several threads, as one stream that TensorFlow reads to its end."""

import io
import os
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, BinaryIO, cast

from tfrbrowse.storage.prefetching import in_background

if TYPE_CHECKING:
    from concurrent.futures import Future

_BLOCK_BYTES = 1 << 20
_LEVEL = 4
_BLOCKS_AT_ONCE = 2 * min(8, os.cpu_count() or 1)
# No name and no time, so equal input gives equal bytes.
_HEADERS = {"gzip": b"\x1f\x8b\x08\0\0\0\0\0\0\xff", "zlib": b"\x78\x5e"}


@contextmanager
def deflating(stream: BinaryIO, compression: str) -> Iterator[BinaryIO]:
    if compression == "none":
        yield stream
        return
    deflater = _Deflater(stream, compression)
    yield cast(BinaryIO, deflater)
    deflater.finish()


class _Deflater(io.RawIOBase):
    """Blocks of a fixed size are deflated apart, so how the writes were cut makes no difference."""

    def __init__(self, stream: BinaryIO, compression: str) -> None:
        self._stream = stream
        self._is_gzip = compression == "gzip"
        self._running: deque[Future[bytes]] = deque()
        self._held = bytearray()
        self._add = zlib.crc32 if self._is_gzip else zlib.adler32
        self._checksum = self._add(b"")
        self._size = 0
        stream.write(_HEADERS[compression])

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._checksum = self._add(data, self._checksum)
        self._size += len(data)
        self._held += data
        while len(self._held) >= _BLOCK_BYTES:
            block = self._held[:_BLOCK_BYTES]
            del self._held[:_BLOCK_BYTES]
            self._running.append(in_background(_deflated, block))
            if len(self._running) > _BLOCKS_AT_ONCE:
                self._stream.write(self._running.popleft().result())
        return len(data)

    def finish(self) -> None:
        for block in self._running:
            self._stream.write(block.result())
        self._stream.write(_deflated(self._held, zlib.Z_FINISH))
        self._stream.write(self._checksum.to_bytes(4, "little" if self._is_gzip else "big"))
        if self._is_gzip:
            self._stream.write((self._size % 2**32).to_bytes(4, "little"))


def _deflated(block: bytearray, ending: int = zlib.Z_SYNC_FLUSH) -> bytes:
    deflater = zlib.compressobj(_LEVEL, wbits=-zlib.MAX_WBITS)
    return deflater.compress(block) + deflater.flush(ending)

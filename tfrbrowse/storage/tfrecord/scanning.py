"""Reads a stream as runs of frames and spans of damage.

A damaged span takes one record number, as a record does. The spans are the same whether or not
the caller goes on to check each payload, so every reader numbers a file alike.

A header has a checksum of its own. So after damage, the next record is found by looking for twelve
bytes that make a header.
"""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Protocol

from tfrbrowse.storage.spool import temporary_file
from tfrbrowse.storage.tfrecord.framing import (
    FOOTER_BYTES,
    HEADER_BYTES,
    MAX_RECORD_BYTES,
    OVERHEAD_BYTES,
    Frames,
    checksum_of_parts,
    declared_length,
    find_header,
    walk,
)

BLOCK_BYTES = 4 << 20
#: Where the first records matter more than throughput, reads start at this size and double.
FIRST_BLOCK_BYTES = 64 << 10
BAD_PAYLOAD = "bad payload checksum"
#: In a stream of unknown size, a longer record is checked on disk before it is given memory.
TRUSTED_BYTES = 64 << 20

# Once glibc has freed a block this large, it keeps smaller ones for reuse. Otherwise it would
# return each block of records to the kernel, and take a page fault for every page of the next.
bytes(30 << 20)


class ByteStream(Protocol):
    def read(self, size: int, /) -> bytes: ...


@dataclass(frozen=True)
class Damage:
    #: Where the span starts and ends in the uncompressed file.
    offset: int
    end: int
    cause: str
    #: In a text format, the line that cannot be read.
    line: int | None = None
    #: Whether the file ends too soon.
    is_cut: bool = False

    def __len__(self) -> int:
        return 1

    @property
    def place(self) -> str:
        """Empty in a format whose records have neither lines nor bytes of their own."""
        if self.line is not None:
            return f"line {self.line}"
        return f"byte {self.offset:,}" if self.offset or self.end else ""


class StreamFault(Exception):
    """A compressed stream has given all the bytes that it can, and did not end properly."""


class StreamCut(StreamFault):
    """It was sound as far as it went."""


def scan(
    stream: ByteStream,
    offset: int = 0,
    *,
    stop: int | None = None,
    size: int | None = None,
    block: int = BLOCK_BYTES,
    temp_dir: str | None = None,
) -> Iterator[Frames | Damage]:
    """What starts from `offset`, where `stream` stands, up to `stop`.

    Knowing the file's `size` saves reading a record that cannot be whole.
    """
    window = _Window(stream, offset, temp_dir)
    while stop is None or window.offset < stop:
        span = block if stop is None else min(block, stop - window.offset)
        block = min(2 * block, BLOCK_BYTES)
        # Reading a little past the range keeps its last record in the same run as the others.
        slack = min(span // 32, size - window.offset - span) if size else 0
        window.fill(HEADER_BYTES, span + max(0, slack))
        if not window.data:
            if window.fault:
                is_cut = isinstance(window.fault, StreamCut)
                yield Damage(window.offset, window.offset, str(window.fault), is_cut=is_cut)
            return
        item = _next_item(window, span, size)
        yield item
        if isinstance(item, Damage):
            if not window.data:
                return
            block = FIRST_BLOCK_BYTES


def first_header(stream: ByteStream, offset: int, stop: int) -> int | None:
    """The offset of the first header from `offset`, where `stream` stands, up to `stop`."""
    window = _Window(stream, offset)
    return window.offset if window.skip_to_header(stop) else None


def _next_item(window: "_Window", span: int, size: int | None) -> Frames | Damage:
    """The frames that start in the next `span` bytes, or the damage that comes before any."""
    length = declared_length(window.data)
    if length is None:
        return _bad_header(window)
    if length > MAX_RECORD_BYTES:
        cause = f"the header claims {length:,} bytes, over the limit of 2 GiB for a record"
        return _skip(window, HEADER_BYTES, cause)
    needed = length + OVERHEAD_BYTES
    available = needed if size is None else size - window.offset
    if size is None and length > TRUSTED_BYTES:
        available, is_intact = _checked_on_disk(window, length)
        if available == needed and not is_intact:
            return _skip(window, HEADER_BYTES, f"{BAD_PAYLOAD} in a record of {length:,} bytes")
    if available >= needed:
        window.fill(needed)
        available = len(window.data)
    if available < needed:
        cause = f"truncated record: the file ends after {available:,} of its {needed:,} bytes"
        return _skip(window, HEADER_BYTES, cause, is_cut=True)

    frames = Frames(window.data, window.offset, walk(window.data, span))
    if _overruns(frames, window):
        if len(frames) == 1:
            ends_in_zeros = not any(window.data[needed - FOOTER_BYTES : needed])
            why = "a zero-filled hole starts in it" if ends_in_zeros else "no record follows it"
            return _skip(window, HEADER_BYTES, f"{BAD_PAYLOAD}: {why}")
        frames = frames.slice(0, len(frames) - 1)
    window.drop(frames.bounds[-1])
    return frames


def _checked_on_disk(window: "_Window", length: int) -> tuple[int, bool]:
    """How many bytes of the next frame there are, and whether its checksum is right."""
    spool = window.spooled(length + OVERHEAD_BYTES)
    window.fill(HEADER_BYTES)
    starts = range(0, length, BLOCK_BYTES)
    found = checksum_of_parts(spool.read(min(BLOCK_BYTES, length - start)) for start in starts)
    is_intact = found == spool.read(FOOTER_BYTES)
    available = spool.tell()
    spool.seek(HEADER_BYTES)
    return available, is_intact


def _overruns(frames: Frames, window: "_Window") -> bool:
    """Whether the last frame lost bytes, so that its length reaches into the records after it."""
    end = frames.bounds[-1]
    if declared_length(window.data[end : end + HEADER_BYTES]) is not None:
        return False
    if not frames.slice(len(frames) - 1, len(frames)).wrong():
        return False
    window.fill(end + HEADER_BYTES)
    following = window.data[end : end + HEADER_BYTES]
    return bool(following) and declared_length(following) is None


def _bad_header(window: "_Window") -> Damage:
    head = window.data[:HEADER_BYTES]
    if len(head) < HEADER_BYTES:
        cause = f"truncated record: the file ends {len(head)} bytes into its header"
        cause += " (TensorFlow drops it in silence)"
    elif not any(head):
        cause = "zero-filled hole"
    elif head[4:8].count(0) >= 3:
        # The high half of a real length is zeros, and one flipped bit leaves three of them.
        cause = "bad length checksum"
    else:
        cause = "garbage where a record should start"
    return _skip(window, 1, cause, is_cut=len(head) < HEADER_BYTES)


def _skip(window: "_Window", known_bad: int, cause: str, *, is_cut: bool = False) -> Damage:
    """The span from here to the next header, which is not among the first `known_bad` bytes."""
    start = window.offset
    window.shrink()
    window.drop(known_bad)
    if not window.skip_to_header() and window.fault:
        cause = f"{cause}; {window.fault}"
        is_cut = is_cut or isinstance(window.fault, StreamCut)
    return Damage(start, window.offset, cause, is_cut=is_cut)


class _Window:
    """The bytes read from a stream and not yet used."""

    def __init__(self, stream: ByteStream, offset: int, temp_dir: str | None = None) -> None:
        self._temp_dir = temp_dir
        self._stream = stream
        self._ended = False
        #: Bytes that were read and put back. The last of these comes first.
        self._put_back: list[IO[bytes]] = []
        self.data = b""
        self.offset = offset
        self.fault: StreamFault | None = None

    def fill(self, needed: int, wanted: int = 0) -> None:
        """Hold `needed` bytes unless the stream ends first, and `wanted` if one read gives them."""
        parts = [self.data] if self.data else []
        held = len(self.data)
        target = max(needed, wanted)
        while held < target and not self._ended:
            part = self._read(target - held)
            parts.append(part)
            held += len(part)
            target = needed
        self.data = b"".join(parts)

    def shrink(self) -> None:
        """Where damage is dense, each step past it would otherwise copy a whole block."""
        if len(self.data) > 4 * FIRST_BLOCK_BYTES:
            rest = io.BytesIO(self.data)
            self.data, self._ended = rest.read(FIRST_BLOCK_BYTES), False
            self._put_back.append(rest)

    def spooled(self, count: int) -> IO[bytes]:
        """Moves the next `count` bytes to a temporary file, to be read from there."""
        spool = temporary_file(self._temp_dir)
        held = spool.write(self.data)
        while held < count and (part := self._read(min(BLOCK_BYTES, count - held))):
            held += spool.write(part)
        spool.seek(0)
        self.data, self._ended = b"", False
        self._put_back.append(spool)
        return spool

    def _read(self, size: int) -> bytes:
        while self._put_back:
            if part := self._put_back[-1].read(size):
                return part
            self._put_back.pop().close()
        try:
            part = self._stream.read(size)
        except StreamFault as fault:
            self.fault, part = fault, b""
        self._ended = not part
        return part

    def drop(self, count: int) -> None:
        self.data = self.data[count:]
        self.offset += count

    def skip_to_header(self, stop: int | None = None) -> bool:
        """Drops all that comes before the next header. Tells whether one starts before `stop`."""
        step = FIRST_BLOCK_BYTES
        while stop is None or self.offset < stop:
            self.fill(step)
            found = find_header(self.data)
            if found is not None:
                self.drop(found)
                return stop is None or self.offset < stop
            if self._ended:
                self.drop(len(self.data))
                break
            # A header may straddle two reads.
            self.drop(len(self.data) - HEADER_BYTES + 1)
            step = min(2 * step, BLOCK_BYTES)
        return False

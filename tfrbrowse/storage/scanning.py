"""Reads a stream as runs of frames and spans of damage.

A damaged span takes one record number, as a record does. The spans are the same whether or not
the caller goes on to check each payload, so every reader numbers a file alike.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from tfrbrowse.storage.framing import (
    HEADER_BYTES,
    MAX_RECORD_BYTES,
    OVERHEAD_BYTES,
    Frames,
    declared_length,
    find_header,
    walk,
)

BLOCK_BYTES = 4 << 20
#: Where the first records matter more than throughput, reads start at this size and double.
FIRST_BLOCK_BYTES = 64 << 10
BAD_PAYLOAD = "bad payload checksum"


class Stream(Protocol):
    def read(self, size: int, /) -> bytes: ...


@dataclass(frozen=True)
class Damage:
    #: Where the span starts and ends in the uncompressed file.
    offset: int
    end: int
    cause: str
    #: In a text format, the line that cannot be read.
    line: int | None = None

    def __len__(self) -> int:
        return 1


class StreamFault(Exception):
    """A compressed stream has given all the bytes that it can, and did not end properly."""


def scan(
    stream: Stream,
    offset: int = 0,
    *,
    stop: int | None = None,
    size: int | None = None,
    block: int = BLOCK_BYTES,
) -> Iterator[Frames | Damage]:
    """What starts from `offset`, where `stream` stands, up to `stop`.

    Knowing the file's `size` saves reading a record that cannot be whole.
    """
    window = _Window(stream, offset)
    while stop is None or window.offset < stop:
        span = block if stop is None else min(block, stop - window.offset)
        block = min(2 * block, BLOCK_BYTES)
        window.fill(HEADER_BYTES, span)
        if not window.data:
            if window.fault:
                yield Damage(window.offset, window.offset, window.fault)
            return
        item = _next_item(window, span, size)
        yield item
        if isinstance(item, Damage) and not window.data:
            return


def first_header(stream: Stream, offset: int, stop: int) -> int | None:
    """The offset of the first header from `offset`, where `stream` stands, up to `stop`."""
    window = _Window(stream, offset)
    return window.offset if window.skip_to_header(stop) else None


def _next_item(window: "_Window", span: int, size: int | None) -> Frames | Damage:
    length = declared_length(window.data)
    if length is None:
        return _bad_header(window)
    if length > MAX_RECORD_BYTES:
        cause = f"the header claims {length:,} bytes, over the limit of 2 GiB for a record"
        return _skip(window, HEADER_BYTES, cause)
    needed = length + OVERHEAD_BYTES
    available = needed if size is None else size - window.offset
    if available >= needed:
        window.fill(needed)
        available = len(window.data)
    if available < needed:
        cause = f"truncated record: the file ends after {available:,} of its {needed:,} bytes"
        return _skip(window, HEADER_BYTES, cause)

    frames = Frames(window.data, window.offset, walk(window.data, span))
    if _overruns(frames, window):
        if len(frames) == 1:
            return _skip(window, HEADER_BYTES, f"{BAD_PAYLOAD}, and no record follows it directly")
        frames = frames.slice(0, len(frames) - 1)
    window.drop(frames.bounds[-1])
    return frames


def _overruns(frames: Frames, window: "_Window") -> bool:
    """Whether the last frame lost bytes, so that its length reaches into the records after it."""
    end = frames.bounds[-1]
    if declared_length(window.data[end : end + HEADER_BYTES]) is not None:
        return False
    if not frames.slice(len(frames) - 1, len(frames)).payloads()[1]:
        return False
    window.fill(end + HEADER_BYTES)
    following = window.data[end : end + HEADER_BYTES]
    return bool(following) and declared_length(following) is None


def _bad_header(window: "_Window") -> Damage:
    head = window.data[:HEADER_BYTES]
    if len(head) < HEADER_BYTES:
        cause = f"truncated record: the file ends {len(head)} bytes into its header"
    elif not any(head):
        cause = "zero-filled hole"
    elif head[4:8].count(0) >= 3:
        cause = "bad length checksum"
    else:
        cause = "garbage where a record should start"
    return _skip(window, 1, cause)


def _skip(window: "_Window", known_bad: int, cause: str) -> Damage:
    start = window.offset
    window.drop(known_bad)
    if not window.skip_to_header() and window.fault:
        cause = f"{cause}; {window.fault}"
    return Damage(start, window.offset, cause)


class _Window:
    """The bytes read from a stream and not yet used."""

    def __init__(self, stream: Stream, offset: int) -> None:
        self._stream = stream
        self._ended = False
        self.data = b""
        self.offset = offset
        self.fault: str | None = None

    def fill(self, needed: int, wanted: int = 0) -> None:
        """Hold `needed` bytes unless the stream ends first, and `wanted` if one read gives them."""
        parts = [self.data] if self.data else []
        held = len(self.data)
        target = max(needed, wanted)
        while held < target and not self._ended:
            try:
                part = self._stream.read(target - held)
            except StreamFault as fault:
                self.fault, part = str(fault), b""
            self._ended = not part
            parts.append(part)
            held += len(part)
            target = needed
        self.data = b"".join(parts)

    def drop(self, count: int) -> None:
        self.data = self.data[count:]
        self.offset += count

    def skip_to_header(self, stop: int | None = None) -> bool:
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

"""The frame around each record: u64 length, its checksum, the payload, its checksum."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from itertools import accumulate, pairwise

from tfrbrowse.kernel.library import FUNCTIONS, blank_bytearray, call, flagged, struct

HEADER_BYTES = 12
FOOTER_BYTES = 4
OVERHEAD_BYTES = HEADER_BYTES + FOOTER_BYTES
#: Protobuf cannot hold a larger message.
MAX_RECORD_BYTES = 2**31 - 1

_MASK_DELTA = 0xA282EAD8
_crc32c = FUNCTIONS["crc32c"]


def crc32c(data: bytes, before: int = 0) -> int:
    """Of `data`, following bytes whose CRC was `before`."""
    return _crc32c(data, len(data), before)


def checksum(data: bytes, before: int = 0) -> bytes:
    """As TFRecord stores it: the CRC, rotated and with a constant added."""
    crc = _crc32c(data, len(data), before)
    rotated = crc >> 15 | crc << 17
    return ((rotated + _MASK_DELTA) & 0xFFFFFFFF).to_bytes(4, "little")


def checksum_of_parts(parts: Iterable[bytes]) -> bytes:
    return checksum(b"", reduce(lambda before, part: crc32c(part, before), parts, 0))


@lru_cache(maxsize=1 << 14)
def header(length: int) -> bytes:
    packed = length.to_bytes(8, "little")
    return packed + checksum(packed)


def declared_length(data: bytes) -> int | None:
    """The payload length in the header that `data` starts with; None if it starts with none."""
    length = int.from_bytes(data[:8], "little")
    return length if header(length) == data[:HEADER_BYTES] else None


def frame(payloads: Iterable[bytes]) -> bytes:
    return framed(payloads)[0]


def framed(payloads: Iterable[bytes]) -> tuple[bytes, "array[int]"]:
    """The frames, and their bounds."""
    payloads = list(payloads)
    sizes = [len(payload) + OVERHEAD_BYTES for payload in payloads]
    bounds = array("q", accumulate(sizes, initial=0))
    if not payloads:
        return b"", bounds
    # The payloads are joined with blanks around them, which the kernel then fills in.
    parts = [bytes(OVERHEAD_BYTES)] * (2 * len(payloads) + 1)
    parts[0], parts[-1] = bytes(HEADER_BYTES), bytes(FOOTER_BYTES)
    parts[1::2] = payloads
    data = b"".join(parts)
    call("seal", described(data, bounds))
    return data, bounds


def described(data: bytes, bounds: "array[int]") -> "array[int]":
    """Frames as the kernel takes them. The caller keeps both alive."""
    return struct(data, len(data), bounds, len(bounds) - 1)


def shifted(bounds: "array[int]", by: int) -> "array[int]":
    copy = bounds[:]
    call("shift", copy, len(copy), by)
    return copy


@dataclass(frozen=True)
class Frames:
    """Whole frames that follow each other. Their headers are checked, their payloads not yet."""

    data: bytes
    #: Where `data` starts in the uncompressed file.
    base: int
    #: Where each frame starts in `data`, then where the last one ends.
    bounds: "array[int]"

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @property
    def offset(self) -> int:
        return self.base + self.bounds[0]

    @property
    def end(self) -> int:
        return self.base + self.bounds[-1]

    def slice(self, start: int, stop: int) -> "Frames":
        return Frames(self.data, self.base, self.bounds[start : stop + 1])

    def wrong(self) -> list[int]:
        """The positions of the payloads whose checksum is wrong."""
        call("check", described(self.data, self.bounds), flags := bytearray(len(self)))
        return flagged(flags)


def unframed(data: bytes, bounds: Sequence[int]) -> list[bytes]:
    return [data[start + HEADER_BYTES : end - FOOTER_BYTES] for start, end in pairwise(bounds)]


def walk(data: bytes, limit: int) -> "array[int]":
    """The bounds of the whole frames at the start of `data` that begin before `limit`."""
    room = min(limit, len(data)) // OVERHEAD_BYTES + 2
    count = call("walk", data, len(data), limit, found := blank_bytearray(8 * room), room)
    return array("q", found[: 8 * (count + 1)])


def find_header(data: bytes) -> int | None:
    """Where the first header in `data` starts, among those of a length under 4 GiB."""
    found = call("find_header", data, len(data))
    return found if found < len(data) else None

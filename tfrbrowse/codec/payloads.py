"""Many payloads in one buffer."""

from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from tfrbrowse.errors import DataError
from tfrbrowse.kernel.library import blank_bytes, call, flagged, zeros
from tfrbrowse.storage.tfrecord import framing
from tfrbrowse.storage.tfrecord.framing import FOOTER_BYTES, HEADER_BYTES, Frames

_DIGEST_BYTES = 16


class Payloads(Sequence[bytes]):
    """They stay in their TFRecord frames, so reading and writing a file both cost no copy."""

    def __init__(self, data: bytes, bounds: "array[int]") -> None:
        self.data = data
        #: Where each intact frame starts in `data`, then where the last one ends.
        self.bounds = bounds
        #: Kept here by `survey_of`, so that all who read these payloads share one walk.
        self.survey: Any = None

    @classmethod
    def of(cls, payloads: Iterable[bytes]) -> "Payloads":
        return payloads if isinstance(payloads, Payloads) else cls(*framing.framed(payloads))

    @classmethod
    def from_frames(cls, data: bytes) -> "Payloads":
        """Reads back what `framed` gave, or several of those joined."""
        frames = Frames(data, 0, framing.walk(data, len(data)))
        if frames.end != len(data) or frames.wrong():
            raise DataError("Records were damaged in a temporary file. Check the disk.")
        return cls(data, frames.bounds)

    @classmethod
    def gathered(
        cls, parts: Sequence["Payloads"], which: "array[int] | None", rows: "array[int]"
    ) -> "Payloads":
        """A copy of parts[which[i]][rows[i]] for each i. With one part, `which` may be None."""
        described = array("q", chain.from_iterable(part.described() for part in parts))
        bounds = zeros(len(rows) + 1)
        arguments = described, len(parts), which, rows, len(rows), bounds
        size = call("take", *arguments, None, 0)
        call("take", *arguments, data := blank_bytes(size), size)
        return cls(data, bounds)

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, index: Any) -> Any:
        """A slice shares the buffer."""
        rows = range(len(self))[index]
        if isinstance(rows, int):
            start, end = self.bounds[rows : rows + 2]
            return self.data[start + HEADER_BYTES : end - FOOTER_BYTES]
        if rows.step != 1:
            return self.take(rows)
        return Payloads(self.data, self.bounds[rows.start : rows.start + len(rows) + 1])

    def __iter__(self) -> Iterator[bytes]:
        return iter(framing.unframed(self.data, self.bounds))

    def __reduce__(self) -> tuple[Any, ...]:
        return Payloads, self.framed()

    @property
    def nbytes(self) -> int:
        """Frames included."""
        return self.bounds[-1] - self.bounds[0]

    def view(self) -> memoryview:
        """As a TFRecord file, without a copy."""
        return memoryview(self.data)[self.bounds[0] : self.bounds[-1]]

    def framed(self) -> tuple[bytes, "array[int]"]:
        """As a TFRecord file, and the bounds of its frames."""
        start, end = self.bounds[0], self.bounds[-1]
        return self.data[start:end], framing.shifted(self.bounds, -start)

    def described(self) -> "array[int]":
        return framing.described(self.data, self.bounds)

    def take(self, positions: Iterable[int]) -> "Payloads":
        """A copy of these, in this order. None may be negative."""
        return Payloads.gathered([self], None, integers(positions))

    def replaced(self, payloads: Mapping[int, bytes]) -> "Payloads":
        which, rows = zeros(len(self)), array("q", range(len(self)))
        for position, row in enumerate(payloads):
            which[row], rows[row] = 1, position
        return Payloads.gathered([self, Payloads.of(payloads.values())], which, rows)

    def digests(self) -> bytearray:
        """Sixteen bytes of BLAKE2b for each."""
        call("digests", self.described(), out := bytearray(_DIGEST_BYTES * len(self)))
        return out

    def ill_wrapped(self) -> list[int]:
        """The rows that are anything but field 1, field 2 or both, filling the payload exactly."""
        call("ill_wrapped", self.described(), flags := bytearray(len(self)))
        return flagged(flags)


def integers(numbers: Any) -> "array[int]":
    """From a NumPy array, without a Python number for each."""
    if hasattr(numbers, "dtype"):
        if numbers.dtype.kind not in "iu" and len(numbers):
            raise TypeError(f"positions are integers, not {numbers.dtype}")
        return array("q", numbers.astype("int64", copy=False).tobytes())
    return array("q", numbers)

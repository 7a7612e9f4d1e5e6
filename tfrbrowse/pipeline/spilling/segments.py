"""A segment is a known number of records that a worker can load, and say where each came from.

Leaving records out only masks a segment, so that it moves no payload.
"""

import marshal
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import NamedTuple, Protocol

import numpy as np

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.codec.payloads import Payloads, integers
from tfrbrowse.errors import DataError
from tfrbrowse.formats.pieces import Extent, RangePiece
from tfrbrowse.pipeline.spilling.spill import Extract
from tfrbrowse.storage.locations.paths import is_url
from tfrbrowse.storage.tfrecord.scanning import BLOCK_BYTES

_LENGTH_BYTES = 8
_OBJECTS = np.dtype(object).str


class Rows(NamedTuple):
    payloads: Payloads
    #: For each record: its file's place among the sources, its number, and its index or line.
    origins: np.ndarray
    #: While they are being put in order, what they are ordered by.
    keys: np.ndarray | None = None

    @classmethod
    def joined(cls, parts: Sequence["Rows"]) -> "Rows":
        """In the order of their keys, if they have any, and otherwise one part after another."""
        origins = np.concatenate([part.origins for part in parts])
        order, keys = np.arange(len(origins)), None
        if keys_of_parts := [part.keys for part in parts if part.keys is not None]:
            keys = np.concatenate(keys_of_parts)
            order = np.argsort(keys)
            keys = keys[order]
        counts = np.array([len(part.origins) for part in parts])
        which = np.repeat(np.arange(len(parts)), counts)[order]
        rows = order - (np.cumsum(counts) - counts)[which]
        payloads = [part.payloads for part in parts]
        return cls(
            Payloads.gathered(payloads, integers(which), integers(rows)), origins[order], keys
        )

    @classmethod
    def unpacked(cls, parts: Iterable[bytes]) -> "Rows":
        """The rows of one or more parts that `packed` gave."""
        frames, origins, keys = [], [], []
        for part in (memoryview(data) for data in parts):
            frames_start = _LENGTH_BYTES + int.from_bytes(part[:_LENGTH_BYTES], "little")
            own_origins, dtype, own_keys = marshal.loads(part[_LENGTH_BYTES:frames_start])
            frames.append(part[frames_start:])
            origins.append(own_origins)
            if dtype == _OBJECTS:
                keys.append(np.array(own_keys, object))
            elif dtype:
                keys.append(np.frombuffer(own_keys, dtype))
        return cls(
            Payloads.from_frames(b"".join(frames)),
            np.frombuffer(b"".join(origins), "<i8").reshape(-1, 3),
            np.concatenate(keys) if keys else None,
        )

    def packed(self) -> list[bytes | memoryview]:
        """The buffers of one part: the length of a head, the head, and the frames.

        The head is no pickle, which would run whatever others with access to the folder put there.
        """
        dtype, keys = "", None
        if self.keys is not None:
            dtype = self.keys.dtype.str
            keys = self.keys.tolist() if dtype == _OBJECTS else self.keys.tobytes()
        head = marshal.dumps((self.origins.astype("<i8").tobytes(), dtype, keys))
        return [len(head).to_bytes(_LENGTH_BYTES, "little") + head, self.payloads.view()]

    def take(self, positions: np.ndarray) -> "Rows":
        keys = None if self.keys is None else self.keys[positions]
        return Rows(self.payloads.take(positions), self.origins[positions], keys)

    def cut(self, start: int, stop: int) -> "Rows":
        keys = None if self.keys is None else self.keys[start:stop]
        return Rows(self.payloads[start:stop], self.origins[start:stop], keys)

    def hollow(self) -> "Rows":
        """For a job that needs only to know which records these are."""
        return self._replace(payloads=Payloads.of([b""] * len(self.origins)))

    def blocks(self) -> list[range]:
        """The rows, cut into runs that each make a chunk of the usual size."""
        block_of_row = np.cumsum(self.sizes()) // BLOCK_BYTES
        cuts = [0, *(np.flatnonzero(np.diff(block_of_row)) + 1).tolist(), len(block_of_row)]
        return [range(start, stop) for start, stop in pairwise(cuts)]

    def sizes(self) -> np.ndarray:
        return np.diff(np.asarray(self.payloads.bounds))


class Loader(Protocol):
    """It must pickle."""

    @property
    def is_brief(self) -> bool:
        """Whether loading is nearly all compiled code, with no wait for a network."""

    def load(self) -> Rows: ...


@dataclass(frozen=True)
class InPlace:
    """Records that follow each other in a plain TFRecord file, from where they are read again."""

    piece: RangePiece
    size: int
    #: The origin of the first record.
    first: tuple[int, int, int]

    @property
    def is_brief(self) -> bool:
        return not self.piece.records.file.remote

    def load(self) -> Rows:
        items = [item for _, item in self.piece.read(Extent())]
        parts = [item.stored for item in items if isinstance(item, Chunk)]
        if len(parts) < len(items) or sum(map(len, parts)) != self.size:
            raise DataError(f"{self.piece.records.file.name} changed while it was read. Try again.")
        origins = np.arange(self.size)[:, None] * [0, 1, 1] + self.first
        # A piece is seldom read as more than one chunk.
        whole = parts[0] if len(parts) == 1 else Payloads.of(chain.from_iterable(parts))
        return Rows(whole, origins)


@dataclass(frozen=True)
class Spilled:
    extract: Extract
    #: Added to the origins, which the worker that spilled them knew only within its piece.
    shift: tuple[int, int, int] = (0, 0, 0)

    @property
    def is_brief(self) -> bool:
        return not is_url(self.extract.path)

    def load(self) -> Rows:
        rows = Rows.unpacked([self.extract.read()])
        return rows._replace(origins=rows.origins + self.shift)


@dataclass(frozen=True)
class Segment:
    loader: Loader
    count: int
    #: Of all that the loader reads.
    stored_bytes: int
    #: A bit for each record that the loader gives; None keeps them all.
    mask: bytes | None = None

    @property
    def is_brief(self) -> bool:
        return self.loader.is_brief

    def load(self) -> Rows:
        rows = self.loader.load()
        return rows if self.mask is None else rows.take(np.flatnonzero(_bits(self.mask)))

    def keeping(self, kept: np.ndarray) -> "Segment":
        """`kept` has a truth for each record that it has now."""
        if (count := int(kept.sum())) == self.count:
            return self
        if self.mask is not None:
            bits = _bits(self.mask)
            bits[np.flatnonzero(bits)] = kept
            kept = bits
        return replace(self, count=count, mask=np.packbits(kept).tobytes())


def total(segments: Iterable[Segment]) -> int:
    return sum(segment.count for segment in segments)


def numbered(segments: Iterable[Segment]) -> Iterator[tuple[int, Segment]]:
    """Each with the place of its first record among them all."""
    first = 0
    for segment in segments:
        yield first, segment
        first += segment.count


def marked(segments: Iterable[Segment], marks: np.ndarray, mark: int) -> list[Segment]:
    """The records with this mark. `marks` has one for each record."""
    kept = (
        segment.keeping(marks[first : first + segment.count] == mark)
        for first, segment in numbered(segments)
    )
    return [segment for segment in kept if segment.count]


def runs(segments: Iterable[Segment], counts: Iterable[int]) -> Iterator[list[Segment]]:
    """The records in order, cut into runs of these lengths."""
    waiting = list(segments)[::-1]
    for count in counts:
        run = []
        while count and waiting:
            segment = waiting.pop()
            if segment.count > count:
                is_head = np.arange(segment.count) < count
                waiting.append(segment.keeping(~is_head))
                segment = segment.keeping(is_head)
            run.append(segment)
            count -= segment.count
        yield run


def _bits(mask: bytes) -> np.ndarray:
    return np.unpackbits(np.frombuffer(mask, np.uint8))

"""A piece is a stretch of one file that a worker can read without the rest."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.codec.payloads import Payloads
from tfrbrowse.formats.contract import Part
from tfrbrowse.storage.tfrecord.framing import Frames, shifted
from tfrbrowse.storage.tfrecord.record_file import RecordFile
from tfrbrowse.storage.tfrecord.scanning import BAD_PAYLOAD, BLOCK_BYTES, Damage

#: Records or a damaged span, after the row of the piece that they start at.
Item = tuple[int, Chunk | Damage]


@dataclass
class Extent:
    """What reading a piece turned out to cover."""

    rows: int = 0
    #: For a byte range, where its first item starts (None if nothing does) and its last ends.
    begin: int | None = None
    end: int = 0
    notes: list[tuple[int, str]] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class _Stretch:
    #: What is done to the records as they are read, such as renumbering their classes.
    change: Callable[[Chunk], Chunk] | None = None

    def _numbered(self, items: Iterable[Chunk | Damage], extent: Extent) -> Iterator[Item]:
        for item in items:
            first = extent.rows
            extent.rows += len(item)
            if isinstance(item, Chunk):
                item = replace(item, rows=range(first, extent.rows))
                item = self.change(item) if self.change else item
            yield first, item


@dataclass(frozen=True)
class RangePiece(_Stretch):
    """The frames that start in a byte range, or with no `stop`, the whole file."""

    records: RecordFile
    stored_bytes: int
    start: int = 0
    stop: int | None = None
    #: Whether a frame is known to start at `start`. If not, the first header there is a guess.
    exact: bool = True
    #: The most that one chunk holds, but for a larger record.
    chunk_bytes: int = BLOCK_BYTES

    def read(self, extent: Extent) -> Iterator[Item]:
        extent.begin = self.start
        if not self.exact and self.stop is not None:
            extent.begin = self.records.first_header(self.start, self.stop)
        if extent.begin is None:
            return
        for item in self.records.scan(extent.begin, self.stop, block=self.chunk_bytes):
            extent.end = item.end
            yield from self._numbered(checked(item), extent)
        extent.notes = self.records.notes

    def cut(self, most_bytes: int) -> Iterator["RangePiece"]:
        """Smaller ranges. A whole file stays as it is."""
        if self.stop is None:
            yield self
            return
        for start in range(self.start, self.stop, most_bytes):
            stop = min(self.stop, start + most_bytes)
            is_exact = self.exact and start == self.start
            yield replace(self, stored_bytes=stop - start, start=start, stop=stop, exact=is_exact)

    def starting_at(self, offset: int) -> "RangePiece":
        return replace(self, start=offset, exact=True)


@dataclass(frozen=True)
class PartPiece(_Stretch):
    part: Part

    @property
    def stored_bytes(self) -> int:
        return self.part.stored_bytes

    def read(self, extent: Extent) -> Iterator[Item]:
        return self._numbered(self.part.load(), extent)


@dataclass(frozen=True)
class HeldPiece(_Stretch):
    """What has been read already, and travels to the worker."""

    stored_bytes: int
    items: list[Frames | Chunk | Damage]
    notes: list[tuple[int, str]] = field(default_factory=list)

    def read(self, extent: Extent) -> Iterator[Item]:
        extent.notes = self.notes
        for item in self.items:
            yield from self._numbered([item] if isinstance(item, Chunk) else checked(item), extent)


@dataclass(frozen=True)
class PickedPiece(_Stretch):
    """Records picked by number. Their rows are already their indices in the file."""

    stored_bytes: int
    item: Item

    def read(self, extent: Extent) -> Iterator[Item]:
        yield self.item


Piece = RangePiece | PartPiece | HeldPiece | PickedPiece


def joined(pieces: Iterable[Piece], most_bytes: int) -> Iterator[Piece]:
    """One file's pieces, with neighbouring byte ranges joined to be read as one chunk."""
    held: RangePiece | None = None
    for piece in pieces:
        if not isinstance(piece, RangePiece) or piece.stop is None:
            yield piece
        elif held is None:
            held = piece
        elif (size := piece.stop - held.start) <= most_bytes:
            held = replace(held, stored_bytes=size, stop=piece.stop, chunk_bytes=size)
        else:
            yield held
            held = piece
    if held:
        yield held


def is_brief(piece: Piece) -> bool:
    """Whether it is a few megabytes for compiled code to read, with no wait for a network."""
    if isinstance(piece, PartPiece):
        return piece.part.releases_gil
    if isinstance(piece, RangePiece):
        return piece.stop is not None and not piece.records.file.remote
    return isinstance(piece, HeldPiece) and not any(isinstance(i, Chunk) for i in piece.items)


def checked(item: Frames | Damage) -> Iterator[Chunk | Damage]:
    """Splits a run of frames around the payloads whose checksum is wrong."""
    if isinstance(item, Damage):
        yield item
        return
    offsets, start = shifted(item.bounds, item.base), 0
    for stop in [*item.wrong(), len(item)]:
        if stop > start:
            payloads = Payloads(item.data, item.bounds[start : stop + 1])
            yield Chunk(payloads, offsets=offsets[start:stop])
        if stop < len(item):
            yield Damage(offsets[stop], offsets[stop + 1], BAD_PAYLOAD)
        start = stop + 1

"""Where a pass gets its records: the files of a dataset, or segments left by an earlier stage.

A source cuts its records into portions, each of which a worker can read without the rest.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.dataset.dataset import Dataset, Entry
from tfrbrowse.display.values import counted
from tfrbrowse.formats.pieces import Extent, PickedPiece, Piece, RangePiece, is_brief, joined
from tfrbrowse.formats.source import Stored, sniffed
from tfrbrowse.pipeline.progress import Meter
from tfrbrowse.pipeline.record_lists import Excluded, count_listed, parse_records, record_numbers
from tfrbrowse.storage.tfrecord.framing import OVERHEAD_BYTES
from tfrbrowse.storage.tfrecord.scanning import BLOCK_BYTES, Damage

if TYPE_CHECKING:
    from tfrbrowse.pipeline.spilling.segments import Segment

#: An input that is cut finely has at least this many portions.
_FINE_PORTIONS = 16
#: A large input that is cut coarsely has portions of this size.
_COARSE_BYTES = 4 * BLOCK_BYTES
EXCLUDE = "--exclude"


class Portion(NamedTuple):
    """Some records of one file."""

    piece: Piece
    #: The file's position among the dataset's sources.
    file: int
    #: The number of the file's first record. None where only the portions before this one tell.
    file_start: int | None = None

    @property
    def stored_bytes(self) -> int:
        return self.piece.stored_bytes

    @property
    def is_brief(self) -> bool:
        return is_brief(self.piece)


@dataclass(frozen=True)
class Cutting:
    """How a pass wants the files cut."""

    #: A compressed file may be one portion, for a worker to inflate.
    whole_files: bool
    #: Small portions come first, because the pass may end soon.
    small_first: bool
    #: Each portion must know the numbers of its records.
    numbered: bool
    #: No pass follows, so a pipe needs no copy on disk.
    last_pass: bool
    #: The work may be so slow that even a small input is worth sharing among the workers.
    finely: bool
    #: Much of the work is the same for a chunk of any size, so larger chunks save time.
    coarsely: bool
    stop_if_cancelled: Callable[[], None]
    #: Counts the records that the source leaves out.
    left_out: Counter[tuple[str, str]] = field(default_factory=Counter)


@dataclass(frozen=True)
class FileSource:
    """A dataset's records as they are stored: all of them, or those of some numbers."""

    dataset: Dataset
    #: As --records takes them, or the numbers themselves.
    records: str | Sequence[int] | None = None
    exclude: str | None = None
    #: If not None, only the dataset's sources at these positions are read.
    files: frozenset[int] | None = None

    @property
    def label(self) -> str:
        words = list(self.dataset.paths)
        if isinstance(self.records, str):
            words += ["--records", self.records]
        if self.exclude is not None:
            words += [EXCLUDE, self.exclude]
        return " ".join(words)

    @property
    def is_everything(self) -> bool:
        return self.records is None and self.exclude is None and self.files is None

    @property
    def stored_bytes(self) -> int | None:
        """How much a pass reads, if that is known."""
        if self.records is not None or self.dataset.stored_bytes is None:
            return None
        if self.files is None:
            return self.dataset.stored_bytes
        return sum(self.dataset.sources[file].file.size or 0 for file in self.files)

    @property
    def is_plain(self) -> bool:
        """Whether reading costs hardly more than copying. The first file speaks for all."""
        return all(
            source.format == "tfrecord" and not source.file.remote and source.compression == "none"
            for source in self.dataset.sources[:1]
        )

    @property
    def can_be_read_in_place(self) -> bool:
        """Whether any worker can read a run of these records again, given their offsets."""
        if self.records is not None or self.dataset.merged_classes:
            return False
        return all(
            source.format == "tfrecord" and source.file.portable and source.compression == "none"
            for source in self.dataset.sources
        )

    def meter(self) -> Meter:
        if self.records is None:
            return Meter(self.stored_bytes)
        if isinstance(self.records, str):
            return Meter(None, count_listed(parse_records(self.records), self.dataset))
        return Meter(None, len(self.records))

    def portions(self, cutting: Cutting) -> Iterator[Portion]:
        if self.records is not None:
            return _picked(self.dataset, self._numbers(self.records, cutting))
        if self.exclude is not None or cutting.numbered:
            return self._in_turn(cutting)
        return self._unread(cutting)

    def _unread(self, cutting: Cutting) -> Iterator[Portion]:
        """The quick way: it leaves all the reading to the workers."""
        files = [file for file in range(len(self.dataset.sources)) if self._reads(file)]
        sources = [self.dataset.sources[file] for file in files]
        ready = sources if cutting.small_first else sniffed(sources)
        most_bytes = cutting.finely and -(-(self.stored_bytes or 0) // _FINE_PORTIONS)
        is_coarse = cutting.coarsely and (self.stored_bytes or 0) > _FINE_PORTIONS * _COARSE_BYTES
        for file, source in zip(files, ready, strict=True):
            pieces = source.pieces(
                whole=cutting.whole_files, head=cutting.small_first, last_pass=cutting.last_pass
            )
            for piece in joined(pieces, _COARSE_BYTES) if is_coarse else pieces:
                if most_bytes and isinstance(piece, RangePiece):
                    yield from (Portion(part, file) for part in piece.cut(most_bytes))
                else:
                    yield Portion(piece, file)

    def _in_turn(self, cutting: Cutting) -> Iterator[Portion]:
        """Reads the files here, one after another, so that each record's number is known."""
        excluded = Excluded(self.exclude, self.dataset)
        file_start = 0
        for file, source in enumerate(self.dataset.sources):
            if not self._reads(file):
                while not source.complete:
                    self.dataset.advance(source)
                file_start += source.known
                continue
            extent = Extent()
            for piece in source.pieces(whole=False, head=True, last_pass=cutting.last_pass):
                unreported_bytes = piece.stored_bytes
                for index, item in piece.read(extent):
                    first = file_start + index
                    if gone := excluded.among(first, first + len(item)):
                        cutting.left_out[EXCLUDE, "removed"] += len(gone)
                        if len(gone) == len(item):
                            continue
                        if isinstance(item, Chunk):
                            rows = range(len(item))
                            item = item.take([row for row in rows if first + row not in gone])
                    yield Portion(PickedPiece(unreported_bytes, (index, item)), file, file_start)
                    unreported_bytes = 0
            file_start += extent.rows

    def _numbers(self, records: str | Sequence[int], cutting: Cutting) -> Iterator[int]:
        numbers: Iterable[int]
        if isinstance(records, str):
            numbers = record_numbers(parse_records(records), self.dataset)
        else:
            numbers = records
        excluded = Excluded(self.exclude, self.dataset)
        for number in numbers:
            cutting.stop_if_cancelled()
            if not self._reads(self.dataset.file_of(number)):
                continue
            if self.exclude is not None and excluded.among(number, number + 1):
                cutting.left_out[EXCLUDE, "removed"] += 1
            else:
                yield number

    def _reads(self, file: int) -> bool:
        return self.files is None or file in self.files


@dataclass(frozen=True)
class SegmentSource:
    """What a whole stage gave."""

    #: The one that the records first came from.
    dataset: Dataset
    segments: list[Segment]

    is_plain = True

    @property
    def label(self) -> str:
        return counted(sum(segment.count for segment in self.segments), "record")

    @property
    def stored_bytes(self) -> int:
        return sum(segment.stored_bytes for segment in self.segments)

    def meter(self) -> Meter:
        return Meter(self.stored_bytes)

    def portions(self, cutting: Cutting) -> Iterator[Segment]:
        return iter(self.segments)


Source = FileSource | SegmentSource


def _picked(dataset: Dataset, numbers: Iterable[int]) -> Iterator[Portion]:
    """Records by number, gathered into chunks. Damage is a portion of its own."""
    held: list[Entry] = []
    held_bytes = 0
    for number in numbers:
        entry = dataset.stored_entry(number)
        is_damage = isinstance(entry.content, Damage)
        if held and (is_damage or entry.source is not held[0].source or held_bytes > BLOCK_BYTES):
            yield _gathered(dataset, held, held_bytes)
            held, held_bytes = [], 0
        if isinstance(entry.content, Damage):
            piece = PickedPiece(0, (entry.index, entry.content))
            yield Portion(piece, dataset.file_of(number), number - entry.index)
        else:
            held.append(entry)
            held_bytes += len(entry.content.payload) + OVERHEAD_BYTES
    if held:
        yield _gathered(dataset, held, held_bytes)


def _gathered(dataset: Dataset, entries: list[Entry], stored_bytes: int) -> Portion:
    records = [entry.content for entry in entries if isinstance(entry.content, Stored)]
    chunk = Chunk(
        [record.payload for record in records],
        lines=[record.line for record in records if record.line is not None] or None,
        offsets=[record.offset for record in records if record.offset is not None] or None,
        rows=[entry.index for entry in entries],
    )
    first = entries[0]
    piece = PickedPiece(stored_bytes, (first.index, chunk))
    return Portion(piece, dataset.file_of(first.number), first.number - first.index)

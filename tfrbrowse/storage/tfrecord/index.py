"""Where the records of a file are, found a block at a time or recalled from the cache."""

import threading
import time
from array import array
from collections import deque
from collections.abc import Iterator, MutableMapping
from functools import cache
from typing import Any, NamedTuple

from tfrbrowse.storage.compression.seek_points import MOST_POINTS, SeekPoints
from tfrbrowse.storage.locations.files import InputFile
from tfrbrowse.storage.tfrecord import index_cache
from tfrbrowse.storage.tfrecord.framing import (
    FOOTER_BYTES,
    HEADER_BYTES,
    MAX_RECORD_BYTES,
    OVERHEAD_BYTES,
    Frames,
    checksum,
    declared_length,
    walk,
)
from tfrbrowse.storage.tfrecord.held_open import HeldOpen, held_open
from tfrbrowse.storage.tfrecord.pages import PageTable
from tfrbrowse.storage.tfrecord.record_file import RecordFile
from tfrbrowse.storage.tfrecord.scanning import BLOCK_BYTES, FIRST_BLOCK_BYTES, Damage

CHANGED = "the file has changed since it was opened"
#: A long indexing is saved this often, so that the next run can go on from there.
_CHECKPOINT_SECONDS = 5
#: How much memory goes to the bounds of the records in recently used pages.
_BOUNDS_BYTES = 64 << 20


class _Pace(NamedTuple):
    """How much one step of indexing a plain file does."""

    block_bytes: int
    #: From records of this size on, reading each header costs less than reading everything.
    hop_bytes: int
    hops: int


_LOCAL = _Pace(block_bytes=1 << 20, hop_bytes=16 << 10, hops=1024)
_REMOTE = _Pace(block_bytes=BLOCK_BYTES, hop_bytes=1 << 20, hops=8)

_caching = threading.Lock()
#: The last few sets of seek points that the cache did not take, and so are held in memory.
_uncached: deque[SeekPoints] = deque()


@cache
def _recent_bounds() -> "MutableMapping[tuple[PageTable, int], array[int]]":
    """Where each record of a page starts, for the pages that single records were last read from."""
    from cachetools import FIFOCache

    return FIFOCache(_BOUNDS_BYTES, lambda bounds: bounds.itemsize * len(bounds) + 400)


class Index:
    """One thread may advance it while others read what is known."""

    def __init__(self, records: RecordFile, *, strict: bool = False) -> None:
        """`strict` takes nothing from the cache that was not found in the file as it is now."""
        self.records = records
        #: Stored bytes indexed so far.
        self.progress = 0
        self._strict = strict
        #: None until the file or the cache has been looked at.
        self._table: PageTable | None = None
        #: A compressed file or a pipe is followed by one scan, which stays open between steps.
        self._scan: Iterator[Frames | Damage] | None = None
        #: The mean size of the records that the last step found.
        self._record_bytes = 0
        self._saved_at = 0.0
        self._advancing = threading.RLock()
        self._reader: HeldOpen | InputFile | None = None

    def __getstate__(self) -> dict[str, Any]:
        # A scan under way cannot be copied, so the copy starts that file again.
        state = Index(self.records) if self._scan else self
        return vars(state) | {"_advancing": None, "_reader": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _advancing=threading.RLock())

    @property
    def known(self) -> int:
        """Records and damaged spans found so far."""
        return self._table.known if self._table else 0

    @property
    def complete(self) -> bool:
        return self._table.complete if self._table else False

    @property
    def damage(self) -> dict[int, Damage]:
        """The spans that the headers alone show, by index."""
        return self._table.damage if self._table else {}

    def recall(self) -> None:
        """Takes what the cache has, if nothing is known yet."""
        with self._advancing:
            file = self.records.file
            if not self._table and (table := index_cache.recall(file, strict=self._strict)):
                self.records.known_compression = table.compression
                self._table, self._saved_at = table, time.monotonic()
                self.progress = (file.size or 0) if table.complete else table.offsets[-1]

    def advance(self) -> None:
        """Indexes a few more megabytes."""
        with self._advancing:
            self.recall()
            if not self._table:
                points = SeekPoints(self.records.file.size)
                self._table = PageTable(self.records.compression, points)
                self._saved_at = time.monotonic()
            if self._table.complete:
                return
            try:
                self._step(self._table)
            except BaseException:
                self._scan = None
                raise
            is_overdue = time.monotonic() - self._saved_at > _CHECKPOINT_SECONDS
            if self._table.complete or (is_overdue and not self._scan):
                self._save(self._table)

    def page(self, index: int) -> tuple[int, Frames | list[Damage]]:
        """The page that holds a known record, after the index of its first record."""
        assert self._table
        if damage := self.damage.get(index):
            return index, [damage]
        page = self._table.page_of(index)
        first, stop = self._table.firsts[page : page + 2]
        start, end = self._table.offsets[page : page + 2]
        data = self.records.read(start, end - start, self._table.points)
        frames = Frames(data, start, walk(data, len(data)))
        if (len(frames), frames.end) == (stop - first, end):
            return first, frames
        index_cache.forget(self.records.file)
        return first, [Damage(start, end, CHANGED)] * (stop - first)

    def payload(self, index: int) -> bytes | None:
        """A known record of a plain file, or None if it is damaged.

        The first read from a page finds the bounds of its records. Later ones read only their own.
        """
        table = self._table
        assert table
        page = table.page_of(index)
        row = index - table.firsts[page]
        try:
            bounds = _recent_bounds()[table, page]
        except KeyError:
            _, frames = self.page(index)
            if not isinstance(frames, Frames):
                return None
            # Bounds within a page fit 32 bits, so the low half of each is enough.
            with _caching:
                _recent_bounds()[table, page] = array("I", frames.bounds.tobytes())[::2]
            frame = frames.data[frames.bounds[row] : frames.bounds[row + 1]]
        else:
            start = bounds[row]
            self._reader = self._reader or held_open(self.records.file)
            frame = self._reader.read_at(table.offsets[page] + start, bounds[row + 1] - start)
        payload = frame[HEADER_BYTES:-FOOTER_BYTES]
        return payload if checksum(payload) == frame[-FOOTER_BYTES:] else None

    def _step(self, table: PageTable) -> None:
        size, offset = self.records.plain_size, table.offsets[-1]
        if size is not None:
            item = self._next_of_plain_file(offset, size)
        else:
            # After a failed read this is not the start, and the stream is followed up to it again.
            self._scan = self._scan or self.records.scan(
                offset, block=FIRST_BLOCK_BYTES, points=table.points
            )
            item = next(self._scan, None)
        if item is not None:
            table.add(item)
            self._record_bytes = (item.end - offset) // len(item)
            self.progress = self.records.progress if size is None else item.end
        if item is None or item.end == size:
            self.progress = self.records.file.size or self.progress
            table.complete, self._scan = True, None

    def _next_of_plain_file(self, offset: int, size: int) -> Frames | Damage | None:
        """Nothing is held between calls, so any number of files may be part way through."""
        pace = _REMOTE if self.records.file.remote else _LOCAL
        if self._record_bytes >= pace.hop_bytes and (frames := self._hop(offset, size, pace.hops)):
            return frames
        # Steps start small, so that the first records are known at once.
        block = min(pace.block_bytes, offset + FIRST_BLOCK_BYTES)
        return next(self.records.scan(offset, block=block), None)

    def _hop(self, offset: int, size: int, most: int) -> Frames:
        """The next frames, without their data, for as long as each is plainly sound.

        One is so if another header, or the end of the file, follows it. `scan` judges any other.
        """

        def length_at(start: int) -> int | None:
            return declared_length(self.records.file.read_at(start, HEADER_BYTES))

        bounds, length = [offset], length_at(offset)
        while length is not None and length <= MAX_RECORD_BYTES and len(bounds) <= most:
            end = bounds[-1] + length + OVERHEAD_BYTES
            length = length_at(end) if end < size else None
            if length is not None or end == size:
                bounds.append(end)
        return Frames(b"", 0, array("q", bounds))

    def _save(self, table: PageTable) -> None:
        self._saved_at = time.monotonic()
        if not index_cache.remember(self.records.file, table) and table.points.points:
            _uncached.append(table.points)
            while sum(len(held.points) for held in list(_uncached)) > 2 * MOST_POINTS:
                _uncached.popleft().points = []

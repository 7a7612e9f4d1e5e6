"""Where the records of a file are, found a block at a time or recalled from the cache."""

import threading
import time
from array import array
from collections import deque
from collections.abc import Iterator, MutableMapping
from functools import cache
from typing import Any

from tfrbrowse.errors import UsageError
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
from tfrbrowse.storage.tfrecord.pages import Findings, Pages
from tfrbrowse.storage.tfrecord.record_file import RecordFile
from tfrbrowse.storage.tfrecord.scanning import BLOCK_BYTES, FIRST_BLOCK_BYTES, Damage

CHANGED = "the file has changed since it was opened"
_LOCAL_BLOCK_BYTES = 1 << 20
#: From this size on, a read for each header costs less than reading the payloads between them.
_HOP_BYTES = {"local": 16 << 10, "remote": 1 << 20}
_HOPS = {"local": 1024, "remote": 8}
_CHECKPOINT_SECONDS = 5

_caching = threading.Lock()
#: The last few sets of seek points that the cache did not take, and so are held in memory.
_uncached: deque[SeekPoints] = deque()


@cache
def _page_bounds() -> "MutableMapping[tuple[Pages, int], array[int]]":
    """Where each record of a page starts, for the pages that single records were last read from."""
    from cachetools import FIFOCache

    return FIFOCache(64 << 20, lambda bounds: 4 * len(bounds) + 400)


class Index:
    """One thread may advance it while others read what is known."""

    def __init__(self, records: RecordFile, *, strict: bool = False) -> None:
        """`strict` takes nothing from the cache that was not found in the file as it is now."""
        self.records = records
        #: Stored bytes indexed so far.
        self.progress = 0
        self._strict = strict
        self._found: Findings | None = None
        self._scan: Iterator[Frames | Damage] | None = None
        self._record_bytes = 0
        self._checkpoint = 0.0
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
        return self._found.known if self._found else 0

    @property
    def complete(self) -> bool:
        return self._found.complete if self._found else False

    @property
    def damage(self) -> dict[int, Damage]:
        """The spans that the headers alone show, by index."""
        return self._found.damage if self._found else {}

    def recall(self) -> None:
        """Take what the cache has, if nothing is known yet."""
        with self._advancing:
            file = self.records.file
            if not self._found and (found := index_cache.recall(file, strict=self._strict)):
                self.records.known_compression = found.compression
                self._found, self._checkpoint = found, time.monotonic()
                self.progress = (file.size or 0) if found.complete else self._pages().offsets[-1]

    def advance(self) -> None:
        with self._advancing:
            self.recall()
            if self.complete:
                return
            if not self._found:
                self._found = self._nothing_found()
                self._checkpoint = time.monotonic()
            found = self._found
            try:
                self._step(found, self._pages())
            except BaseException:
                self._scan = None
                raise
            is_overdue = time.monotonic() - self._checkpoint > _CHECKPOINT_SECONDS
            if found.complete or (is_overdue and not self._scan):
                self._save(found)

    def page(self, index: int) -> tuple[int, Frames | list[Damage]]:
        """The known records that cost one read together with this one, after the first's index."""
        if damage := self.damage.get(index):
            return index, [damage]
        pages = self._pages()
        page = pages.find(index)
        first, stop = pages.firsts[page : page + 2]
        start, end = pages.offsets[page : page + 2]
        assert self._found
        data = self.records.read(start, end - start, self._found.points)
        frames = Frames(data, start, walk(data, len(data)))
        if (len(frames), frames.end) == (stop - first, end):
            return first, frames
        index_cache.forget(self.records.file)
        return first, [Damage(start, end, CHANGED)] * (stop - first)

    def payload(self, index: int) -> bytes | None:
        """A known record of a plain file, read without the rest of its page. None if damaged."""
        pages = self._pages()
        page = pages.find(index)
        try:
            bounds = _page_bounds()[pages, page]
        except KeyError:
            bounds = None
        row = index - pages.firsts[page]
        if bounds is None:
            frames = self.page(index)[1]
            if not isinstance(frames, Frames):
                return None
            # The low half of each number.
            with _caching:
                _page_bounds()[pages, page] = array("I", frames.bounds.tobytes())[::2]
            data = frames.data[frames.bounds[row] : frames.bounds[row + 1]]
        else:
            start = bounds[row]
            reader = self._reader = self._reader or held_open(self.records.file)
            data = reader.read_at(pages.offsets[page] + start, bounds[row + 1] - start)
        payload = data[HEADER_BYTES:-FOOTER_BYTES]
        return payload if checksum(payload) == data[-FOOTER_BYTES:] else None

    def _nothing_found(self) -> Findings:
        return Findings(self.records.compression, SeekPoints(self.records.file.size))

    def _step(self, found: Findings, pages: Pages) -> None:
        size, offset = self.records.plain_size, pages.offsets[-1]
        item = self._next_of_stream(found) if size is None else self._next_of_file(offset, size)
        if item is not None:
            if isinstance(item, Damage):
                found.damage[found.known] = item
            pages.add(item)
            found.known = pages.firsts[-1]
            self._record_bytes = (item.end - offset) // len(item)
            self.progress = self.records.progress if size is None else item.end
        if item is None or item.end == size:
            self.progress = self.records.file.size or self.progress
            found.complete, self._scan = True, None

    def _next_of_stream(self, found: Findings) -> Frames | Damage | None:
        if self._scan is None:
            # After a failed read this is not the start, and the stream is followed up to it again.
            offset = self._pages().offsets[-1]
            self._scan = self.records.scan(offset, block=FIRST_BLOCK_BYTES, points=found.points)
        return next(self._scan, None)

    def _next_of_file(self, offset: int, size: int) -> Frames | Damage | None:
        """Nothing is held between calls, so any number of files may be part way through."""
        where = "remote" if self.records.file.remote else "local"
        if self._record_bytes >= _HOP_BYTES[where] and (frames := self._hop(offset, size, where)):
            return frames
        most = BLOCK_BYTES if where == "remote" else _LOCAL_BLOCK_BYTES
        return next(self.records.scan(offset, block=min(most, offset + FIRST_BLOCK_BYTES)), None)

    def _hop(self, offset: int, size: int, where: str) -> Frames:
        """Frames without their data. Each ends at a header or the end; `scan` judges any other."""
        bounds, end = [offset], offset
        for _ in range(_HOPS[where] + 1):
            length = declared_length(self.records.file.read_at(end, HEADER_BYTES))
            if end > size or (length is None and end < size):
                break
            bounds += [end] if end > offset else []
            if end == size or length is None or length > MAX_RECORD_BYTES:
                break
            end += length + OVERHEAD_BYTES
        return Frames(b"", 0, array("q", bounds))

    def _pages(self) -> Pages:
        found = self._found
        assert found
        if isinstance(found.pages, Pages):
            return found.pages
        with self._advancing:
            if not isinstance(found.pages, Pages):
                packed = found.pages()
                found.pages = self._find_again(found) if packed is None else Pages(packed)
            return found.pages

    def _find_again(self, found: Findings) -> Pages:
        """The cache gave the count, and has lost the pages since."""
        index_cache.forget(self.records.file)
        again = Index(self.records, strict=True)
        while not again.complete:
            again.advance()
        if again.known != found.known:
            raise UsageError(f"{self.records.file.name}: {CHANGED}. Open it again.")
        return again._pages()

    def _save(self, found: Findings) -> None:
        self._checkpoint = time.monotonic()
        if (
            not index_cache.remember(self.records.file, found, self._pages())
            and found.points.points
        ):
            _uncached.append(found.points)
            while sum(len(held.points) for held in list(_uncached)) > 2 * MOST_POINTS:
                _uncached.popleft().points = []

"""Where the records of a file are: one offset for each page of them, found a block at a time."""

from array import array
from bisect import bisect_right
from collections.abc import Iterator

from tfrbrowse.storage.framing import Frames
from tfrbrowse.storage.record_file import RecordFile
from tfrbrowse.storage.scanning import FIRST_BLOCK_BYTES, Damage

_PAGE_BYTES = 256 << 10


class Index:
    """One thread may advance it while others read what is known."""

    def __init__(self, records: RecordFile) -> None:
        self.records = records
        #: Records and damaged spans found so far.
        self.known = 0
        self.complete = False
        #: Stored bytes read so far.
        self.progress = 0
        #: The spans that the headers alone show, by index.
        self.damage: dict[int, Damage] = {}
        self._page_firsts = array("q")
        self._page_offsets = array("q")
        self._end = 0
        self._scan: Iterator[Frames | Damage] | None = None

    def advance(self) -> None:
        self._scan = self._scan or self.records.scan(block=FIRST_BLOCK_BYTES)
        item = next(self._scan, None)
        if item is None:
            self.complete = True
            return
        if isinstance(item, Damage):
            self.damage[self.known] = item
            self._add_page(self.known, item.offset)
        else:
            row = 0
            while row < len(item):
                self._add_page(self.known + row, item.base + item.bounds[row])
                row = bisect_right(item.bounds, item.bounds[row] + _PAGE_BYTES, row + 1)
        self._end, self.progress = item.end, self.records.progress
        self.known += len(item)

    def page(self, index: int) -> range:
        """The known records that cost one read together with this one."""
        known, page = self.known, bisect_right(self._page_firsts, index)
        stop = self._page_firsts[page] if page < len(self._page_firsts) else known
        return range(self._page_firsts[page - 1], stop)

    def read(self, start: int, stop: int) -> Iterator[tuple[int, Frames | Damage]]:
        """The known records from `start` up to `stop`, each run with the index of its first."""
        first_page = bisect_right(self._page_firsts, start) - 1
        last_page = bisect_right(self._page_firsts, stop - 1)
        end = self._page_offsets[last_page] if last_page < len(self._page_offsets) else self._end
        index, offset = self._page_firsts[first_page], self._page_offsets[first_page]
        items = self.records.scan(offset, end)
        while index < stop:
            # A fault at the very end of a compressed stream covers no bytes, so no scan meets it.
            item = next(items, None) or self.damage.get(index)
            if item is None:
                item = Damage(offset, offset, "the file has changed since it was opened")
            if index + len(item) > start:
                skipped = max(0, start - index)
                wanted = item.slice(skipped, stop - index) if isinstance(item, Frames) else item
                yield index + skipped, wanted
            index += len(item)
            offset = item.end

    def _add_page(self, first: int, offset: int) -> None:
        self._page_offsets.append(offset)
        self._page_firsts.append(first)

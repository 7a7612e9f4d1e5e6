"""Many files as one numbered run of records, indexed only as far as someone has asked."""

import threading
from bisect import bisect_right
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from tfrbrowse.dataset.converted_source import ConvertedSource, Spool
from tfrbrowse.dataset.discovery import discover
from tfrbrowse.dataset.source import Problem, Source, Stored
from tfrbrowse.dataset.tfrecord_source import TFRecordSource
from tfrbrowse.formats.contract import Notify
from tfrbrowse.formats.options import ReadOptions
from tfrbrowse.formats.registry import FORMATS
from tfrbrowse.storage.scanning import Damage

_CACHED_PAGES = 8


@dataclass(frozen=True)
class Entry:
    """What one record number holds: a payload whose checksum is right, or damage."""

    number: int
    source: Source
    index: int
    content: Stored | Damage

    @property
    def origin(self) -> str:
        line = self.content.line
        return f"{self.source.file.name}:{self.index if line is None else line}"

    @property
    def problem(self) -> Problem | None:
        if isinstance(self.content, Stored):
            return None
        return Problem(self.source.file.name, self.number, self.index, self.content)


class Dataset:
    """Safe to share between threads."""

    def __init__(
        self, paths: Sequence[str], options: ReadOptions | None = None, notify: Notify | None = None
    ) -> None:
        self.paths = tuple(paths)
        self.options = options or ReadOptions()
        self.sources = _sources(self.paths, self.options, notify or (lambda message: None))
        #: The number of the first record of each file that indexing has reached.
        self.starts = [0]
        self._indexing = threading.Lock()
        self._caching = threading.Lock()
        self._pages: OrderedDict[tuple[int, int], list[Stored | Damage]] = OrderedDict()

    @property
    def complete(self) -> bool:
        return len(self.starts) > len(self.sources)

    @property
    def known(self) -> int:
        """Records and damaged spans found so far."""
        reached = len(self.starts) - 1
        return self.starts[reached] + sum(s.known for s in self.sources[reached : reached + 1])

    @cached_property
    def stored_bytes(self) -> int | None:
        """None if there is a pipe among the files."""
        sizes = [source.file.size for source in self.sources]
        return None if None in sizes else sum(filter(None, sizes))

    def advance(self, source: Source | None = None) -> None:
        """Index a few more megabytes, of the first unfinished file unless one is named."""
        with self._indexing:
            if self.complete:
                return
            current = self.sources[len(self.starts) - 1]
            source = source or current
            if not source.complete:
                source.advance()
            if current.complete:
                self.starts.append(self.starts[-1] + current.known)

    def reach(self, number: int) -> bool:
        """Index up to a record, and say whether it exists."""
        while number >= self.known and not self.complete:
            self.advance()
        return number < self.known

    def count(self) -> int:
        while not self.complete:
            self.advance()
        return self.known

    def file_of(self, number: int) -> int:
        """The position in `sources` of the file with this known record."""
        return min(bisect_right(self.starts, number), len(self.sources)) - 1

    def entry(self, number: int) -> Entry:
        """A known record."""
        file = self.file_of(number)
        index = number - self.starts[file]
        first, page = self._page(file, index)
        return Entry(number, self.sources[file], index, page[index - first])

    def _page(self, file: int, index: int) -> tuple[int, list[Stored | Damage]]:
        with self._caching:
            for (cached_file, first), page in reversed(self._pages.items()):
                if cached_file == file and first <= index < first + len(page):
                    self._pages.move_to_end((file, first))
                    return first, page
        first, page = self.sources[file].page(index)
        with self._caching:
            if _is_huge(page):
                self._pages.clear()
            self._pages[file, first] = page
            if len(self._pages) > _CACHED_PAGES:
                self._pages.popitem(last=False)
        return first, page


def _is_huge(page: list[Stored | Damage]) -> bool:
    return isinstance(page[-1], Stored) and len(page[-1].payload) > 4 << 20


def _sources(paths: Sequence[str], options: ReadOptions, notify: Notify) -> list[Source]:
    found = discover(paths, options, notify)
    # One reader for each format, since types are inferred over all of its files.
    readers = {
        name: FORMATS[name].module.reader([f for f, n in found if n == name], options, notify)
        for name in {one.format for one in found} - {"tfrecord"}
    }
    spool = Spool()
    return [
        ConvertedSource(file, name, readers[name], spool)
        if name in readers
        else TFRecordSource(file)
        for file, name in found
    ]

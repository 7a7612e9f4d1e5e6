"""A file of another format as a source. Its converted records wait in a temporary file."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property

from tfrbrowse.formats.common.reading import compression_of
from tfrbrowse.formats.contract import Part, Reader
from tfrbrowse.formats.pieces import PartPiece, Piece
from tfrbrowse.formats.source import Stored, flattened
from tfrbrowse.storage.locations.files import InputFile
from tfrbrowse.storage.spool import Shelf, Spool
from tfrbrowse.storage.tfrecord.scanning import Damage

_PAGE_BYTES = 256 << 10


class ConvertedSource:
    declared: int | None = None

    def __init__(self, file: InputFile, format: str, reader: Reader, spool: Spool) -> None:
        self.file = file
        self.format = format
        self.known = 0
        self.complete = False
        self.progress = 0
        self.damage: dict[int, Damage] = {}
        self.reader = reader
        self._spool = spool
        self._parts: Iterator[Part] | None = None
        self._page_firsts: list[int] = []
        self._pages: Shelf[list[Stored | Damage]] = Shelf(spool)

    @cached_property
    def compression(self) -> str:
        return compression_of(self.file)

    def advance(self) -> None:
        self._parts = self._parts or self.reader.parts(self.file)
        part = next(self._parts, None)
        if part is None:
            self.complete = True
            return
        page: list[Stored | Damage] = []
        size = 0
        for item in flattened(part.load()):
            if isinstance(item, Damage):
                self.damage[self.known + len(page)] = item
            else:
                size += len(item.payload)
            page.append(item)
            if size >= _PAGE_BYTES:
                self._keep(page)
                page, size = [], 0
        if page:
            self._keep(page)
        self.progress += part.stored_bytes

    def page(self, index: int) -> tuple[int, list[Stored | Damage]]:
        page = bisect_right(self._page_firsts, index) - 1
        return self._page_firsts[page], self._pages[page]

    def opening(self) -> "ConvertedSource | None":
        """The first few records alone, from a reader that offers them before it knows the types."""
        reader = self.reader.opening(self.file)
        return ConvertedSource(self.file, self.format, reader, self._spool) if reader else None

    def payload(self, index: int) -> None:
        return None

    def pieces(self, *, whole: bool, head: bool, last_pass: bool) -> Iterator[Piece]:
        return map(PartPiece, self.reader.parts(self.file))

    def probe(self, fraction: float, count: int) -> None:
        return None

    def _keep(self, page: list[Stored | Damage]) -> None:
        self._pages.append(page)
        self._page_firsts.append(self.known)
        self.known += len(page)

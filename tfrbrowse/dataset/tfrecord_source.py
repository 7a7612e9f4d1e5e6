"""A TFRecord file as a source."""

from collections.abc import Iterator, Mapping

from tfrbrowse.dataset.pieces import HeldPiece, Piece, RangePiece, checked
from tfrbrowse.dataset.source import Stored, flattened
from tfrbrowse.storage.files import InputFile
from tfrbrowse.storage.index import Index
from tfrbrowse.storage.record_file import RecordFile
from tfrbrowse.storage.scanning import BLOCK_BYTES, FIRST_BLOCK_BYTES, Damage

#: How far a probe looks for the next record before it gives up.
_PROBE_REACH = 16 << 20


class TFRecordSource:
    format = "tfrecord"

    def __init__(self, file: InputFile) -> None:
        self.file = file
        self._index = Index(RecordFile(file))

    @property
    def known(self) -> int:
        return self._index.known

    @property
    def complete(self) -> bool:
        return self._index.complete

    @property
    def progress(self) -> int:
        return self._index.progress

    @property
    def damage(self) -> Mapping[int, Damage]:
        return self._index.damage

    @property
    def compression(self) -> str:
        return self._index.records.compression

    def advance(self) -> None:
        self._index.advance()

    def page(self, index: int) -> tuple[int, list[Stored | Damage]]:
        page = self._index.page(index)
        runs = self._index.read(page.start, page.stop)
        return page.start, [one for _, run in runs for one in flattened(checked(run))]

    def pieces(self, *, whole: bool, head: bool, last_pass: bool) -> Iterator[Piece]:
        records = RecordFile(self.file)
        size = records.plain_size
        if size is not None and not head:
            for start in range(0, size, BLOCK_BYTES):
                stop = min(size, start + BLOCK_BYTES)
                yield RangePiece(records, stop - start, start, stop, exact=not start)
        elif whole and self.file.portable:
            yield RangePiece(records, self.file.size or 0)
        else:
            done = 0
            block = FIRST_BLOCK_BYTES if head else BLOCK_BYTES
            for item in records.scan(block=block, last_pass=last_pass):
                yield HeldPiece(records.progress - done, [item])
                done = records.progress
            if records.notes:
                yield HeldPiece(0, [], records.notes)

    def probe(self, fraction: float, count: int) -> list[bytes] | None:
        records = self._index.records
        size = records.plain_size
        if size is None:
            return None
        near = int(size * fraction)
        start = records.first_header(near, near + _PROBE_REACH)
        if start is None:
            return []
        items = records.scan(start, start + FIRST_BLOCK_BYTES, block=FIRST_BLOCK_BYTES)
        found = (one for item in items for one in flattened(checked(item)))
        return [one.payload for one in found if isinstance(one, Stored)][:count]

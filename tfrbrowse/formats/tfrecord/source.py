"""A TFRecord file as a source."""

from collections.abc import Iterator, Mapping
from functools import cached_property

from tfrbrowse.errors import DataError
from tfrbrowse.formats.pieces import HeldPiece, Piece, RangePiece, checked
from tfrbrowse.formats.source import Stored, flattened
from tfrbrowse.storage.cache import OFF_SWITCH
from tfrbrowse.storage.locations.files import InputFile
from tfrbrowse.storage.locations.tfds import SIDECAR
from tfrbrowse.storage.tfrecord.framing import Frames
from tfrbrowse.storage.tfrecord.index import Index
from tfrbrowse.storage.tfrecord.record_file import RecordFile
from tfrbrowse.storage.tfrecord.scanning import BLOCK_BYTES, FIRST_BLOCK_BYTES, Damage

#: How far a probe looks for the next record before it gives up.
_PROBE_REACH = 16 << 20
#: Each piece of a remote file costs several requests, so it has this many blocks where it may.
_REMOTE_BLOCKS = 8


class TFRecordSource:
    format = "tfrecord"

    def __init__(self, file: InputFile) -> None:
        self.file = file
        #: The number of records that a sidecar gives, until the file itself is read.
        self.declared: int | None = None

    @cached_property
    def index(self) -> Index:
        # Two threads may get here at once, and must share one.
        return vars(self).setdefault("index", Index(RecordFile(self.file)))

    @property
    def known(self) -> int:
        return self.index.known if self.declared is None else self.declared

    @property
    def complete(self) -> bool:
        return self.declared is not None or self.index.complete

    @property
    def progress(self) -> int:
        return self.index.progress if self.declared is None else self.file.size or 0

    @property
    def damage(self) -> Mapping[int, Damage]:
        return self.index.damage

    @property
    def compression(self) -> str:
        return self.index.records.compression

    def advance(self) -> None:
        self.index.advance()

    def page(self, index: int) -> tuple[int, list[Stored | Damage]]:
        self._reach(index)
        first, page = self.index.page(index)
        return first, list(flattened(checked(page)) if isinstance(page, Frames) else page)

    def payload(self, index: int) -> bytes | None:
        """One known record without its page. None where it takes `page` to tell."""
        self._reach(index)
        return self.index.payload(index) if self.index.records.known_compression == "none" else None

    def pieces(self, *, whole: bool, head: bool, last_pass: bool) -> Iterator[Piece]:
        records = RecordFile(self.file, self.index.records.compression)
        size = records.plain_size
        if size is not None and not head:
            step = BLOCK_BYTES * (_REMOTE_BLOCKS if whole and self.file.remote else 1)
            for start in range(0, size, step):
                stop = min(size, start + step)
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
        records = self.index.records
        size = records.plain_size
        if size is None:
            return None
        if not count:
            return []
        near = int(size * fraction)
        start = records.first_header(near, near + _PROBE_REACH)
        if start is None:
            return []
        items = records.scan(start, start + FIRST_BLOCK_BYTES, block=FIRST_BLOCK_BYTES)
        found = (content for item in items for content in flattened(checked(item)))
        return [content.payload for content in found if isinstance(content, Stored)][:count]

    def _reach(self, wanted: int) -> None:
        """Indexes a shard that was taken on trust, and holds it to what was declared."""
        declared, index = self.declared, self.index
        if declared is None:
            return
        # A whole local shard is soon checked. A remote one is, when its last record is read.
        if not self.file.remote or wanted == declared - 1:
            wanted = declared
        while index.known <= wanted and not index.complete:
            index.advance()
        if index.known > declared or (index.complete and index.known < declared):
            found = f"{index.known:,}" if index.complete else "more"
            raise DataError(
                f"{self.file.name} has {found} records, but {SIDECAR} says {declared:,}. "
                f"Set {OFF_SWITCH}=1 to go by the files alone."
            )

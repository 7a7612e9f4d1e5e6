"""ArrayRecord, which Grain and TensorFlow Datasets read by record number."""

import os
import re
import shutil
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, lru_cache, partial
from typing import Any, BinaryIO

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.errors import DataError, UsageError
from tfrbrowse.formats.contract import Part, Records
from tfrbrowse.formats.making import chunked
from tfrbrowse.formats.options import WriteOptions
from tfrbrowse.formats.pieces import PartPiece, Piece
from tfrbrowse.formats.sharding import Shard, ShardWriter
from tfrbrowse.formats.source import Stored
from tfrbrowse.storage.locations.files import InputFile, LocalFile
from tfrbrowse.storage.output import Destination, Draft
from tfrbrowse.storage.spool import spilling_to, temporary_file
from tfrbrowse.storage.tfrecord.scanning import BLOCK_BYTES, FIRST_BLOCK_BYTES, Damage

_OPEN_FILES = 64
_MOST_ROWS = 1 << 14
#: The library's threads, which these options keep unstarted, would not survive a fork.
_ONE_AT_A_TIME = "readahead_buffer_size:0,max_parallelism:0"


def library() -> Any:
    try:
        from array_record.python import array_record_module
    except ImportError as error:
        raise UsageError(
            "ArrayRecord needs one more package. Run: pip install 'tfrbrowse[arrayrecord]'"
        ) from error
    return array_record_module


class ArrayRecordSource:
    """The footer of the file says where each record is."""

    format = "arrayrecord"
    compression = "none"
    declared: int | None = None

    def __init__(self, file: InputFile) -> None:
        library()
        self.file = file
        self.known = self.progress = 0
        self.complete = False
        self.damage: dict[int, Damage] = {}

    def __reduce__(self) -> Any:
        return ArrayRecordSource, (self.file,)

    def advance(self) -> None:
        self.known, self.progress, self.complete = self._count, self.file.size or 0, True

    def page(self, index: int) -> tuple[int, list[Stored | Damage]]:
        items = _read(self._local, index, min(index + self._rows(FIRST_BLOCK_BYTES), self._count))
        return index, [
            item if isinstance(item, Damage) else Stored(item, None, None) for item in items
        ]

    def payload(self, index: int) -> bytes | None:
        (item,) = _read(self._local, index, index + 1)
        return None if isinstance(item, Damage) else item

    def pieces(self, *, whole: bool, head: bool, last_pass: bool) -> Iterator[Piece]:
        step = self._rows(FIRST_BLOCK_BYTES if head else BLOCK_BYTES)
        for start in range(0, self._count, step):
            stop = min(start + step, self._count)
            load = partial(_load, self._local, start, stop)
            # Another machine could not open a temporary copy.
            load = load if self._local is self.file else partial(list, load())
            yield PartPiece(Part((self.file.size or 0) * (stop - start) // self._count, load))

    def probe(self, fraction: float, count: int) -> list[bytes]:
        start = int(self._count * fraction)
        items = _read(self._local, start, min(start + count, self._count))
        return [item for item in items if isinstance(item, bytes)]

    def _rows(self, stored_bytes: int) -> int:
        return max(1, min(_MOST_ROWS, stored_bytes * self._count // self._local.size))

    @cached_property
    def _count(self) -> int:
        return int(_opened(self._local).reader.num_records())

    @cached_property
    def _local(self) -> LocalFile:
        """The library opens paths, so a pipe or a URL is copied first."""
        if isinstance(self.file, LocalFile):
            return self.file
        self._copy = temporary_file(self.file.temp_dir, named=True)
        with spilling_to(os.path.dirname(self._copy.name)), self.file.open() as stream:
            shutil.copyfileobj(stream, self._copy, BLOCK_BYTES)
            self._copy.flush()
        local = LocalFile(self._copy.name)
        local.path, local.name = self._copy.name, self.file.name
        return local


class _OpenFile:
    def __init__(self, path: str, name: str) -> None:
        self.lock = threading.Lock()
        self._path, self._name = path, name
        self.reopen()
        group = re.search(r"group_size:(\d+)", self.reader.writer_options_string() or "")
        #: This many records share one checksum.
        self.group_size = int(group[1]) if group else 1

    def reopen(self) -> None:
        self.reader = library().ArrayRecordReader(
            self._path, _ONE_AT_A_TIME, file_reader_buffer_size=32 << 10
        )
        if self.reader.ok():
            return
        cause = "no footer"
        try:
            self.reader.close()
        except RuntimeError as error:
            cause = _cause(error)
        raise DataError(
            f"{self._name} cannot be read as ArrayRecord: {cause}. "
            "It is cut short, or of another format; fetch or write it again."
        )


def _opened(file: LocalFile) -> _OpenFile:
    return _cached(file.path, file.name, file.stamp.version, os.getpid())


@lru_cache(_OPEN_FILES)
def _cached(path: str, name: str, version: str, process: int) -> _OpenFile:
    return _OpenFile(path, name)


def _read(file: LocalFile, start: int, stop: int) -> list[bytes | Damage]:
    items: list[bytes | Damage] = []
    opened = _opened(file)
    with opened.lock:
        while (index := start + len(items)) < stop:
            try:
                opened.reader.seek(index)
                read = opened.reader.read
                for _ in range(index, stop):
                    items.append(read())
            except (RuntimeError, IndexError) as error:
                index = start + len(items)
                lost = min(stop - index, opened.group_size - index % opened.group_size)
                items += [Damage(0, 0, _cause(error))] * lost
                with suppress(RuntimeError):
                    opened.reader.close()
                opened.reopen()
    # The library opens the file by its name, and does not notice a change.
    file.read_at(0, 0)
    return items


def _load(file: LocalFile, start: int, stop: int) -> list[Chunk | Damage]:
    return chunked(_read(file, start, stop))


def _cause(error: Exception) -> str:
    return re.sub(r" \(computed .*?\)|^Corrupted Riegeli/records file: ", "", str(error))[:200]


class ArrayRecordWriter(ShardWriter[list[bytes]]):
    """It writes a record to a group, as Grain and TensorFlow Datasets want for random access."""

    is_light = True
    #: The footer, and the padding to whole blocks before and after it.
    overhead_bytes = 3 << 16

    def __init__(self, options: WriteOptions) -> None:
        super().__init__(options)
        library()
        self._temp_dir: str | None = None

    def write(self, records: Records, destination: Destination) -> int:
        self._temp_dir = records.spool().temp_dir
        return super().write(records, destination)

    def render(self, chunk: Chunk) -> list[bytes]:
        return chunk.payloads

    def sizes(self, rendered: list[bytes]) -> list[int]:
        """At most: with a group's header, its line in the footer, and the headers of blocks."""
        return [size + size // 1000 + 96 for size in map(len, rendered)]

    def write_file(self, shard: Shard, runs: Iterable[list[bytes]]) -> None:
        with shard.data.open() as stream, _path_to(stream, shard.data, self._temp_dir) as path:
            writer = library().ArrayRecordWriter(path, "group_size:1")
            try:
                for payloads in runs:
                    with _as_os_error():
                        for payload in payloads:
                            writer.write(payload)
            except BaseException:
                with suppress(RuntimeError):
                    writer.close()
                raise
            with _as_os_error():
                writer.close()


@contextmanager
def _path_to(stream: BinaryIO, draft: Draft, temp_dir: str | None) -> Iterator[str]:
    """The library writes to a path. Where the stream has none, a temporary file goes between."""
    if draft.is_local_file:
        yield stream.name
        return
    with temporary_file(temp_dir, named=True) as between:
        yield between.name
        shutil.copyfileobj(between, stream, 1 << 20)


@contextmanager
def _as_os_error() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise OSError(str(error).partition(";")[0]) from error

"""What the readers share."""

import threading
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, BinaryIO

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.errors import TfrbrowseError, UsageError, os_cause
from tfrbrowse.formats.contract import Notify, Part, Reader
from tfrbrowse.formats.options import ReadOptions
from tfrbrowse.storage.compression.inflating import WINDOW_BITS, Compression, Inflater, by_magic
from tfrbrowse.storage.locations.files import InputFile
from tfrbrowse.storage.locations.names import some
from tfrbrowse.storage.tfrecord.scanning import ByteStream, Damage

if TYPE_CHECKING:
    from tfrbrowse.codec.batch import Batch

#: Input for one part. Its payloads may be ten times as large.
PART_BYTES = 1 << 20
_TRIAL_BYTES = 4 << 10


def compression_of(file: InputFile) -> Compression:
    """Text and raw numbers can start with either magic, so a trial decides."""
    head = file.head(_TRIAL_BYTES)
    compression = by_magic(head)
    if compression == "none" or file.name.lower().endswith((".gz", ".zz", ".zlib")):
        return compression
    inflater = zlib.decompressobj(WINDOW_BITS[compression])
    try:
        inflater.decompress(head)
    except zlib.error:
        return "none"
    is_likely = compression == "gzip" or inflater.eof or len(head) == _TRIAL_BYTES
    return compression if is_likely else "none"


class Content:
    """The uncompressed bytes of a file."""

    def __init__(self, raw: BinaryIO, compression: Compression) -> None:
        self._raw = raw
        self._counted = 0
        self._stream: ByteStream = raw if compression == "none" else Inflater(raw, compression)

    def read(self, size: int) -> bytes:
        return self._stream.read(size)

    def newly_read(self) -> int:
        """Stored bytes since the last call."""
        before, self._counted = self._counted, self._raw.tell()
        return max(0, self._counted - before)


@contextmanager
def content_of(file: InputFile) -> Iterator[Content]:
    try:
        compression = compression_of(file)
        with file.open() as raw:
            yield Content(raw, compression)
    except OSError as error:
        raise UsageError(f"{file.name}: {os_cause(error)}. Try again.") from error


class FirstPass:
    """Work that comes before any record, such as inferring types, done once for all threads."""

    def __init__(self, steps: Iterator[None]) -> None:
        self._steps = steps
        self._lock = threading.Lock()
        self._failure: BaseException | None = None

    def waiting(self) -> Iterator[Part]:
        """An empty part after each step, so that whoever waits can cancel."""
        while self._step():
            yield Part(0, tuple)

    def _step(self) -> bool:
        with self._lock:
            if self._failure:
                raise self._failure
            try:
                return next(self._steps, self) is not self
            except BaseException as failure:
                self._failure = failure
                raise


class Opening(Reader):
    """The first rows of a file, typed by themselves. Any fault is left to the real reading."""

    def __init__(self, load: Callable[[], Iterable[Chunk | Damage]]) -> None:
        super().__init__([], ReadOptions(), lambda notice: None)
        self._load = load

    def parts(self, file: InputFile) -> Iterator[Part]:
        with suppress(TfrbrowseError):
            yield Part(0, partial(list, list(self._load())))


def tell_of_empty(files: Sequence[InputFile], notify: Notify) -> None:
    """A failed export leaves such a file."""
    if files:
        notify(f"There are no rows in {some(file.name for file in files)}.")


def around_faults(
    batch: "Batch", faults: Mapping[int, str], lines: Sequence[int] | None = None
) -> list[Chunk | Damage]:
    """The records in order, with damage in place of the rows in `faults`."""
    whole = Chunk(batch, lines=lines)
    items: list[Chunk | Damage] = []
    start = 0
    for row in sorted(faults):
        if start < row:
            items.append(whole.take(range(start, row)))
        items.append(Damage(0, 0, faults[row], lines[row] if lines else None))
        start = row + 1
    if start < batch.size:
        items.append(whole.take(range(start, batch.size)) if start else whole)
    return items

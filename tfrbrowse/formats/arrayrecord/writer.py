"""ArrayRecord out, a record to a group, as Grain and TensorFlow Datasets want for random access."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.formats.arrayrecord import library
from tfrbrowse.formats.contract import Records
from tfrbrowse.formats.options import WriteOptions
from tfrbrowse.formats.sharding import Shard, ShardWriter
from tfrbrowse.storage.output import Destination, Draft


class Writer(ShardWriter):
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
    with tempfile.NamedTemporaryFile(prefix=".tfrbrowse-", dir=temp_dir) as between:
        yield between.name
        shutil.copyfileobj(between, stream, 1 << 20)


@contextmanager
def _as_os_error() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise OSError(str(error).partition(";")[0]) from error

"""A source for each file that was found, and what is done to several of them at once."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import suppress
from functools import partial

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.errors import TfrbrowseError
from tfrbrowse.formats.common.converted_source import ConvertedSource
from tfrbrowse.formats.contract import Notify
from tfrbrowse.formats.implementations import reader_of, source_of
from tfrbrowse.formats.options import ReadOptions
from tfrbrowse.formats.pieces import Extent
from tfrbrowse.formats.registry import FORMATS
from tfrbrowse.formats.source import Source
from tfrbrowse.storage.locations.files import InputFile
from tfrbrowse.storage.prefetching import ahead
from tfrbrowse.storage.spool import Spool


def sources_of(
    found: Sequence[tuple[InputFile, str]], options: ReadOptions, notify: Notify
) -> list[Source]:
    """`found` has each file with the name of its format."""
    makers: dict[str, Callable[[InputFile], Source]] = {}
    spool = Spool(found[0][0].temp_dir if found else None)
    for name in dict.fromkeys(name for _, name in found):
        format = FORMATS[name]
        if format.holds_payloads:
            makers[name] = source_of(format)
            continue
        # One reader for each format, since types are inferred over all of its files.
        files = [file for file, own in found if own == name]
        reader = reader_of(format)(files, options, notify)
        if (options.embed or options.images) and format.takes("embed", writing=False):
            from tfrbrowse.formats.embedding import Embedding

            reader = Embedding(reader)
        makers[name] = partial(ConvertedSource, format=name, reader=reader, spool=spool)
    return [makers[name](file) for file, name in found]


def stands_alone(source: Source) -> bool:
    """Whether it shares no reader with others, and so can be pickled, or indexed in a thread."""
    return FORMATS[source.format].holds_payloads


def first_payloads(sources: Iterable[Source]) -> Generator[Sequence[bytes], None, None]:
    """Short runs of them, without indexing. Any fault is left for the real reading to report."""
    with suppress(TfrbrowseError):
        for source in sources:
            for piece in source.pieces(whole=False, head=True, last_pass=False):
                for _, item in piece.read(Extent()):
                    if isinstance(item, Chunk):
                        yield item.stored
                        # The writer of a pipe may take its time over the rest.
                        if source.file.size is None:
                            return


def begin_together(sources: Sequence[Source]) -> None:
    """Most small or cached remote shards take one round trip, and they can share the wait."""

    def begin(source: Source) -> None:
        if stands_alone(source) and not (source.progress or source.complete):
            with suppress(TfrbrowseError):
                source.advance()

    deque(ahead(begin, sources), maxlen=0)


def index_together(sources: Sequence[Source]) -> None:
    stopped = threading.Event()

    def finish(source: Source) -> None:
        while stands_alone(source) and not (source.complete or stopped.is_set()):
            source.advance()

    try:
        deque(ahead(finish, sources), maxlen=0)
    finally:
        stopped.set()

"""Records made one at a time, for formats that hold no columns."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import groupby
from typing import Any

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.formats.contract import Part
from tfrbrowse.storage.tfrecord.scanning import BLOCK_BYTES, Damage

Maker = Callable[[], bytes | Damage]
_MOST_ROWS = 1 << 12


def chunked(items: Iterable[bytes | Damage]) -> list[Chunk | Damage]:
    runs: Iterable[tuple[type, Any]] = groupby(items, type)
    return [one for kind, run in runs for one in (run if kind is Damage else [Chunk(list(run))])]


def parts_of(makers: Iterable[tuple[int, Maker]]) -> Iterator[Part]:
    """Gathers records, each with its size, to be made in whichever process loads the part."""
    held: list[Maker] = []
    size = 0
    for stored_bytes, maker in makers:
        held.append(maker)
        size += stored_bytes
        if size >= BLOCK_BYTES or len(held) >= _MOST_ROWS:
            yield Part(size, partial(_made, held))
            held, size = [], 0
    if held:
        yield Part(size, partial(_made, held))


def ready(item: bytes | Damage) -> Maker:
    return partial(_itself, item)


def _itself(item: bytes | Damage) -> bytes | Damage:
    return item


def _made(makers: list[Maker]) -> list[Chunk | Damage]:
    return chunked(make() for make in makers)

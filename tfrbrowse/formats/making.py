"""Records made one at a time, for formats that hold no columns."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.formats.contract import Part
from tfrbrowse.formats.source import Stored
from tfrbrowse.storage.tfrecord.scanning import BLOCK_BYTES, Damage

#: A payload, one that knows its line, or damage in its place.
Made = bytes | Stored | Damage
#: One of those, or a function that makes it in whichever process loads its part.
Maker = Made | Callable[[], Made]
_MOST_ROWS = 1 << 12


def parts_of(makers: Iterable[tuple[int, Maker]]) -> Iterator[Part]:
    """Gathers records, each with its size, into parts."""
    held: list[Maker] = []
    size = 0
    for stored_bytes, maker in makers:
        held.append(maker)
        size += stored_bytes
        if size >= BLOCK_BYTES or len(held) >= _MOST_ROWS:
            yield Part(size, partial(chunked, held))
            held, size = [], 0
    if held:
        yield Part(size, partial(chunked, held))


def chunked(makers: Iterable[Maker]) -> list[Chunk | Damage]:
    """The runs of records between the damage."""
    items: list[Chunk | Damage] = []
    payloads: list[bytes] = []
    lines: list[int] = []
    for maker in [*makers, None]:
        made = maker() if callable(maker) else maker
        if isinstance(made, Stored):
            payloads.append(made.payload)
            lines += [] if made.line is None else [made.line]
        elif isinstance(made, bytes):
            payloads.append(made)
        else:
            items += [Chunk(payloads, lines=lines or None)] if payloads else []
            items += [] if made is None else [made]
            payloads, lines = [], []
    return items

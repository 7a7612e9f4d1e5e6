"""What a dataset needs from each of its files, whatever their format."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.formats.pieces import Piece
from tfrbrowse.storage.locations.files import InputFile
from tfrbrowse.storage.prefetching import ahead
from tfrbrowse.storage.tfrecord.scanning import Damage


class Stored(NamedTuple):
    """An intact record."""

    payload: bytes
    offset: int | None
    line: int | None


@dataclass(frozen=True)
class Problem:
    """Damage, and where it is in the dataset."""

    file: str
    #: Its number, and its index in the file. None for a fault that takes no record's place.
    record: int | None
    index: int | None
    damage: Damage

    def __str__(self) -> str:
        in_file = "" if self.index == self.record else f" ({self.index} of this file)"
        record = "" if self.record is None else f"record {self.record}{in_file}"
        where = ", ".join(filter(None, [record, self.damage.place]))
        return ": ".join(filter(None, [self.file, where, self.damage.cause]))


class Source(Protocol):
    file: InputFile
    format: str
    #: The number of records that a sidecar gives, where that is taken on trust.
    declared: int | None

    @property
    def known(self) -> int:
        """Records and damaged spans found so far."""

    @property
    def complete(self) -> bool: ...

    @property
    def progress(self) -> int:
        """Stored bytes indexed so far."""

    @property
    def damage(self) -> Mapping[int, Damage]:
        """What indexing has met, by index. It does not check payloads."""

    @property
    def compression(self) -> str: ...

    def advance(self) -> None:
        """Index a few more megabytes."""

    def page(self, index: int) -> tuple[int, list[Stored | Damage]]:
        """The known records that cost one read together with this one, after the first's index."""

    def payload(self, index: int) -> bytes | None:
        """One known record without its page. None where it takes `page` to tell."""

    def pieces(self, *, whole: bool, head: bool, last_pass: bool) -> Iterator[Piece]:
        """The file in order.

        `whole` lets a compressed file be one piece. `head` asks for small pieces at the start.
        """

    def probe(self, fraction: float, count: int) -> list[bytes] | None:
        """Payloads from about that far into the file, or None if that takes an index."""


def sniffed(sources: Sequence[Source]) -> Iterator[Source]:
    """In order, with the starts of the next few remote files fetched meanwhile."""

    def sniff(source: Source) -> Source:
        _ = source.file.remote and source.compression
        return source

    return ahead(sniff, sources) if any(s.file.remote for s in sources) else iter(sources)


def flattened(items: Iterable[Chunk | Damage]) -> Iterator[Stored | Damage]:
    for item in items:
        if isinstance(item, Damage):
            yield item
        else:
            unknown = [None] * len(item)
            yield from map(
                Stored,
                item.payloads,
                unknown if item.offsets is None else item.offsets,
                unknown if item.lines is None else item.lines,
            )

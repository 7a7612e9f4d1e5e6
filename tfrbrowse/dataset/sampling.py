"""Records spread over a whole dataset, at a cost that does not grow with its size."""

import random
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.codec.thinning import blocks, studied_records
from tfrbrowse.content.options import ViewOptions
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.formats.source import Source, Stored, sniffed
from tfrbrowse.formats.tfrecord.source import TFRecordSource
from tfrbrowse.records.keys import KeyFilter
from tfrbrowse.records.schema import Schema
from tfrbrowse.storage.prefetching import ahead
from tfrbrowse.storage.tfrecord.scanning import Damage

if TYPE_CHECKING:
    from tfrbrowse.description.model import Description

DEFAULT_SAMPLE = 1000
#: Stored bytes worth indexing to draw a sample by record number.
_INDEX_BUDGET = 64 << 20
_REMOTE_INDEX_BUDGET = 8 << 20
#: A sample of large records ends early, at this many bytes.
_PAYLOAD_BUDGET = 256 << 20
_MOST_FILES = 32
_MOST_PROBES = 64


class Sample:
    """Iterates over payloads, the same ones each time."""

    def __init__(
        self,
        dataset: Dataset,
        size: int = DEFAULT_SAMPLE,
        edit: Callable[[Chunk], Chunk] | None = None,
    ) -> None:
        self._edit = edit
        self._dataset = dataset
        self._size = size
        self._is_remote = any(source.file.remote for source in dataset.sources)
        self._budget = _REMOTE_INDEX_BUDGET if self._is_remote else _INDEX_BUDGET
        #: Once iterated: whether that was every intact record of the dataset.
        self.exhaustive = False
        #: Once iterated: whether some file could be sampled only near its start.
        self.heads_only = False
        #: Once iterated: the damaged spans that were drawn and left out.
        self.damaged = 0

    def __iter__(self) -> Iterator[bytes]:
        if self._edit is None and self._dataset.layout is None:
            return self._drawn()
        return (payload for chunk in self.chunks() for payload in chunk.stored)

    def chunks(self) -> Iterator[Chunk]:
        for payloads in blocks(self._drawn()):
            chunk = Chunk(payloads, layout=self._dataset.layout).as_examples()
            yield self._edit(chunk) if self._edit else chunk

    def schema(self, keys: KeyFilter | None = None) -> Schema:
        schema = Schema()
        for chunk in self.chunks():
            schema.merge(chunk.schema(keys))
        return schema

    def _drawn(self) -> Iterator[bytes]:
        budget = _PAYLOAD_BUDGET
        self.damaged = 0
        for payload in self._payloads():
            yield payload
            budget -= len(payload)
            if budget < 0 and self._size <= DEFAULT_SAMPLE:
                self.exhaustive = False
                return

    def _payloads(self) -> Iterator[bytes]:
        dataset = self._dataset
        stored = dataset.stored_bytes
        is_small = stored is not None and stored <= self._budget and len(dataset.sources) <= 256
        if is_small or self._is_indexed() or self._size > 10 * DEFAULT_SAMPLE:
            self.exhaustive = dataset.count() <= self._size
            for number in _spread(dataset.known, self._size):
                payload = dataset.stored_payload(number)
                self.damaged += payload is None
                yield from () if payload is None else (payload,)
            return
        files = _spread(len(dataset.sources), min(_MOST_FILES, self._size))
        for position, source in enumerate(sniffed([dataset.sources[file] for file in files])):
            yield from self._from_file(source, (self._size + position) // len(files), len(files))

    def _is_indexed(self) -> bool:
        """Whether any record is a short read away."""
        dataset = self._dataset
        if self._is_remote or not dataset.complete:
            return False
        return not any(isinstance(s, TFRecordSource) and s.declared for s in dataset.sources)

    def _from_file(self, source: Source, count: int, files: int) -> Iterator[bytes]:
        budget = self._budget // files
        probes = min(count, max(2, _MOST_PROBES // files))
        if (source.file.size or 0) > budget and source.probe(0, 0) is not None:

            def near(probe: int) -> list[bytes]:
                return source.probe(probe / probes, (count + probe) // probes) or []

            for found in (ahead if self._is_remote else map)(near, range(probes)):
                yield from found
            return
        while not source.complete and source.progress < budget:
            self._dataset.advance(source)
            # The writer of a pipe may take its time over the rest.
            if source.file.size is None and source.known >= count:
                break
        self.heads_only |= not source.complete
        self.exhaustive = len(self._dataset.sources) == 1 and source.complete
        self.exhaustive &= source.known <= count
        first = 0
        page: list[Stored | Damage] = []
        for index in _spread(source.known, count):
            if not first <= index < first + len(page):
                first, page = source.page(index)
            yield from self._intact(page[index - first])

    def _intact(self, content: Stored | Damage) -> Iterator[bytes]:
        if isinstance(content, Stored):
            yield content.payload
        else:
            self.damaged += 1


def sample_schema(dataset: Dataset) -> Schema:
    """Of the stored records, drawn once."""
    return dataset.remembered(Schema, Sample(dataset).schema)


def stored_description(
    dataset: Dataset, view: ViewOptions, stop_if_cancelled: Callable[[], None]
) -> "Description":
    """What is declared of the stored records, completed from a sample that is drawn once."""
    from tfrbrowse.description.inference import infer

    def inferred() -> "Description":
        # A reader of JSON or tables finds its groups in its first pass.
        dataset.index_to(0, stop_if_cancelled)
        return infer(dataset.declared(view), studied_records(Sample(dataset)))

    return dataset.remembered(view, inferred)


def _spread(total: int, count: int) -> list[int]:
    """One number from each of `count` equal strata, the first and last numbers among them.

    Jitter keeps it from falling in step with data that repeats, such as labels in rotation.
    """
    if total <= count:
        return list(range(total))
    chance = random.Random(0)
    numbers = [chance.randrange(total * i // count, total * (i + 1) // count) for i in range(count)]
    if numbers:
        numbers[-1], numbers[0] = total - 1, 0
    return numbers

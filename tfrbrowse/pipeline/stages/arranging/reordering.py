"""Puts any number of records in the order of their keys: --shuffle, and the ground of --sort.

Workers deal the records, a batch at a time, into buckets on disk. Each bucket takes one range of
keys and fits in memory, so it is sorted when it is read.
"""

import math
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import ClassVar, NamedTuple

import numpy as np

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.codec.messages.layout import Layout
from tfrbrowse.errors import OriginError, RowError
from tfrbrowse.pipeline.chance import draws
from tfrbrowse.pipeline.runner import Stream
from tfrbrowse.pipeline.spilling.segments import Rows, Segment, Spilled, numbered, total
from tfrbrowse.pipeline.spilling.spill import Extract, Spill
from tfrbrowse.pipeline.stages.whole import WholeStage
from tfrbrowse.storage.locations.paths import is_url
from tfrbrowse.storage.prefetching import ahead

#: The usual size of a bucket. A task holds up to twice this, and a few copies of it.
BUCKET_BYTES = 12 << 20
#: More buckets than this would each get too little of a batch, so larger data is dealt twice.
MOST_BUCKETS = 1024
#: In an object store each part of a bucket costs a request, which smaller parts do not repay.
_LEAST_REMOTE_PART_BYTES = 512 << 10
#: So buckets there grow with the data, up to what a worker with 1 GB of memory can sort.
_MOST_REMOTE_BUCKET_BYTES = 96 << 20
#: Up to this --limit, the keys of the first records fit in memory, and the rest are not spilled.
_MOST_LEADERS = 1 << 20
#: What a record's origin and key take in memory.
_ROW_BYTES = 64
#: With so many sampled keys for each bucket, few buckets come out at twice their size.
_SAMPLES_PER_BUCKET = 16


@dataclass(frozen=True)
class Reordering(WholeStage):
    #: If not None, only so many of the first records will be used.
    most: int | None

    #: Whether the keys are uint64 that are spread evenly, and cost nothing to work out.
    has_random_keys: ClassVar[bool] = False

    @abstractmethod
    def keys(self, chunk: Chunk, places: np.ndarray) -> np.ndarray:
        """A key for each record, no two alike. `places` counts the records as they came in."""

    def arrange(self, records: Stream) -> list[Segment]:
        if records.are_payloads_wanted and self.most is None and records.expected_bytes:
            records.spill_area.require_room(records.expected_bytes)
        segments = records.segments()
        sorter = _Sorter.suiting(self, records, segments)
        if sorter.fit_one_batch(segments):
            batch = _Batch(sorter, list(numbered(segments)))
            return [Segment(batch, batch.count, batch.stored_bytes)] if segments else []
        batches = _batches(sorter, segments)
        if self.most and self.most <= min(_MOST_LEADERS, total(segments) // 2):
            last_key = _lowest_keys(records, batches, self.most)[-1:]
            buckets = _dealt(records, batches, last_key, drops_rest=True)
        else:
            if records.are_payloads_wanted:
                unmasked = (segment for segment in segments if segment.mask is None)
                records.spill_area.require_room(sum(segment.stored_bytes for segment in unmasked))
            count = sorter.bucket_count(segments)
            if self.has_random_keys:
                splitters = _even_splitters(count)
            else:
                splitters = _sampled_splitters(records, batches, count)
            buckets = _dealt(records, batches, splitters)
        records.spill_area.spill().release(_spill_files(segments))
        return _made_small(records, sorter, buckets, total(segments))


@dataclass(frozen=True)
class Shuffle(Reordering):
    seed: int

    label = "--shuffle"
    reads_payloads = False
    has_random_keys = True

    def keys(self, chunk: Chunk, places: np.ndarray) -> np.ndarray:
        return draws(places, self.seed, "shuffle")


@dataclass(frozen=True)
class _Sorter:
    """Sorts, in a worker, as many records as fit in its memory."""

    order: Reordering
    keeps_payloads: bool
    bucket_bytes: int
    most_buckets: int
    layout: Layout | None

    @classmethod
    def suiting(cls, order: Reordering, records: Stream, segments: list[Segment]) -> "_Sorter":
        size, most = BUCKET_BYTES, MOST_BUCKETS
        if records.spill_area.is_remote:
            # There is a part for each batch and bucket, and a batch is as large as two buckets.
            wanted = math.isqrt(_weight(segments) * _LEAST_REMOTE_PART_BYTES // 2)
            size = max(size, min(wanted, _MOST_REMOTE_BUCKET_BYTES))
            most = min(most, 2 * _MOST_REMOTE_BUCKET_BYTES // _LEAST_REMOTE_PART_BYTES)
        return cls(order, records.are_payloads_wanted, size, most, records.layout)

    def bucket_count(self, segments: list[Segment]) -> int:
        return min(self.most_buckets, math.ceil(_weight(segments) / self.bucket_bytes))

    def fit_one_batch(self, segments: list[Segment]) -> bool:
        return _weight(segments) <= 2 * self.bucket_bytes or total(segments) < 2

    def sorted(self, segments: list[tuple[int, Segment]]) -> Rows:
        """Each segment comes after the place of its first record."""
        # Requests to a store are made several at once.
        each = map if all(segment.is_brief for _, segment in segments) else ahead
        return Rows.joined(list(each(self._keyed, segments)))

    def _keyed(self, numbered_segment: tuple[int, Segment]) -> Rows:
        first, segment = numbered_segment
        rows = segment.load()
        # Records that have been dealt once bring their keys with them.
        if rows.keys is None:
            places = first + np.arange(len(rows.origins))
            chunk = Chunk(rows.payloads, rows=range(len(places)), layout=self.layout)
            try:
                rows = rows._replace(keys=self.order.keys(chunk, places))
            except RowError as error:
                raise OriginError(rows.origins[error.row].tolist(), error.cause) from None
        return rows if self.keeps_payloads else rows.hollow()


@dataclass(frozen=True)
class _Batch:
    """As many segments as one task holds in memory."""

    sorter: _Sorter
    #: Each after the place of its first record.
    segments: list[tuple[int, Segment]]

    @property
    def stored_bytes(self) -> int:
        return sum(segment.stored_bytes for _, segment in self.segments)

    @property
    def count(self) -> int:
        return sum(segment.count for _, segment in self.segments)

    @property
    def is_brief(self) -> bool:
        parts_are_brief = all(segment.is_brief for _, segment in self.segments)
        return parts_are_brief and self.sorter.order.has_random_keys

    def load(self) -> Rows:
        return self.sorter.sorted(self.segments)


class _DealtFile(NamedTuple):
    """One batch, sorted and cut into a part for each bucket."""

    path: str
    #: Where each part starts, then where the last one ends.
    bounds: np.ndarray
    counts: np.ndarray


@dataclass(frozen=True)
class _Bucket:
    """A part of each dealt file. The parts are too many to keep as objects."""

    paths: list[str]
    #: For each file: where the part starts and ends, and its records.
    parts: np.ndarray

    @property
    def is_brief(self) -> bool:
        return not is_url(self.paths[0])

    def segments(self) -> list[Segment]:
        return [
            Segment(Spilled(extract), count, extract.stop - extract.start)
            for extract, count in self._filled_parts()
        ]

    def _filled_parts(self) -> Iterator[tuple[Extract, int]]:
        for path, (start, stop, count) in zip(self.paths, self.parts.tolist(), strict=True):
            if count:
                yield Extract(path, start, stop), count

    def load(self) -> Rows:
        extracts = [extract for extract, _ in self._filled_parts()]
        each = map if self.is_brief else ahead
        return Rows.joined([Rows.unpacked(each(Extract.read, extracts))])


def _made_small(
    records: Stream, sorter: _Sorter, buckets: list[_Bucket], dealt: int
) -> list[Segment]:
    """The buckets as segments. One that is too large is dealt again, unless that got nowhere."""
    segments: list[Segment] = []
    are_files_needed = False
    for bucket in buckets:
        starts, stops, counts = bucket.parts.T
        whole = Segment(bucket, int(counts.sum()), int((stops - starts).sum()))
        if whole.count == dealt or sorter.fit_one_batch([whole]):
            segments.append(whole)
            are_files_needed = True
        else:
            parts = bucket.segments()
            batches = _batches(sorter, parts)
            splitters = _sampled_splitters(records, batches, sorter.bucket_count(parts))
            smaller = _dealt(records, batches, splitters)
            segments += _made_small(records, sorter, smaller, whole.count)
    if not are_files_needed:
        records.spill_area.spill().release(buckets[0].paths)
    return [segment for segment in segments if segment.count]


def _dealt(
    records: Stream, batches: list[_Batch], splitters: np.ndarray, *, drops_rest: bool = False
) -> list[_Bucket]:
    """A bucket ends with its splitter. One more takes the rest, unless those are dropped."""
    sorter = batches[0].sorter
    deal = partial(_deal, records.spill_area.spill(), splitters, drops_rest)
    files = list(records.spread(deal, batches, is_light=sorter.order.has_random_keys))
    paths = [file.path for file in files]
    bounds = np.stack([file.bounds for file in files])
    counts = np.stack([file.counts for file in files])
    return [
        _Bucket(paths, np.column_stack([bounds[:, number : number + 2], counts[:, number]]))
        for number in range(len(splitters) + 1)
    ]


def _deal(spill: Spill, splitters: np.ndarray, drops_rest: bool, batch: _Batch) -> _DealtFile:
    rows = batch.load()
    cuts = [0, *np.searchsorted(_keys_of(rows), splitters, "right").tolist()]
    cuts.append(cuts[-1] if drops_rest else len(rows.origins))
    parts = (
        rows.cut(start, stop).packed() if start < stop else [] for start, stop in pairwise(cuts)
    )
    path, bounds = spill.put(parts)
    return _DealtFile(path, np.array(bounds), np.diff(cuts))


def _even_splitters(buckets: int) -> np.ndarray:
    return np.array([(number << 64) // buckets for number in range(1, buckets)], np.uint64)


def _sampled_splitters(records: Stream, batches: list[_Batch], buckets: int) -> np.ndarray:
    weight = _weight(segment for batch in batches for _, segment in batch.segments)
    sample = partial(_sampled_keys, max(1, weight // buckets // _SAMPLES_PER_BUCKET))
    keys = np.sort(np.concatenate(list(records.spread(sample, batches))))
    return np.unique(keys[np.arange(1, buckets) * len(keys) // buckets])


def _sampled_keys(step_bytes: int, batch: _Batch) -> np.ndarray:
    """A key for every so many bytes. Each batch starts elsewhere, or all would give the same."""
    rows = batch.load()
    ends = np.cumsum(rows.sizes() + _ROW_BYTES)
    first_place, _ = batch.segments[0]
    start = np.random.default_rng(first_place).integers(min(step_bytes, ends[-1]))
    return _keys_of(rows)[np.searchsorted(ends, np.arange(start, ends[-1], step_bytes))]


def _lowest_keys(records: Stream, batches: list[_Batch], count: int) -> np.ndarray:
    each_batch = records.spread(partial(_first_keys, count), batches)
    lowest = next(each_batch)
    for keys in each_batch:
        lowest = np.sort(np.concatenate([lowest, keys]))[:count]
    return lowest


def _first_keys(count: int, batch: _Batch) -> np.ndarray:
    return _keys_of(batch.load())[:count]


def _batches(sorter: _Sorter, segments: list[Segment]) -> list[_Batch]:
    batches, weight = [_Batch(sorter, [])], 0
    for first, segment in numbered(segments):
        if weight >= 2 * sorter.bucket_bytes:
            batches.append(_Batch(sorter, []))
            weight = 0
        batches[-1].segments.append((first, segment))
        weight += _weight([segment])
    return batches


def _weight(segments: Iterable[Segment]) -> int:
    """About what they take in memory."""
    return sum(segment.stored_bytes + _ROW_BYTES * segment.count for segment in segments)


def _spill_files(segments: list[Segment]) -> set[str]:
    loaders = (segment.loader for segment in segments)
    return {loader.extract.path for loader in loaders if isinstance(loader, Spilled)}


def _keys_of(rows: Rows) -> np.ndarray:
    assert rows.keys is not None
    return rows.keys

"""Puts any number of records in the order of their keys: --shuffle, and the ground of --sort.

Workers deal the records, a batch at a time, into buckets on disk. Each bucket takes one range of
keys and fits in memory, so it is sorted when it is read.
"""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import ClassVar, NamedTuple

import numpy as np

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.errors import OriginError, RowError
from tfrbrowse.pipeline.spilling.segments import Rows, Segment, Spilled, numbered, total
from tfrbrowse.pipeline.spilling.spill import Extract, Spill
from tfrbrowse.pipeline.stages.arranging.chance import draws
from tfrbrowse.pipeline.stages.stage import Upstream, WholeStage
from tfrbrowse.pipeline.stamp import Stamp

#: The usual size of a bucket. A task holds up to twice this, and a few copies of it.
BUCKET_BYTES = 12 << 20
#: More buckets than this would each get too little of a batch, so larger data is dealt twice.
MOST_BUCKETS = 1024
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

    def arrange(self, records: Upstream) -> list[Segment]:
        if records.are_payloads_wanted and self.most is None and records.expected_bytes:
            records.spill_area.require_room(records.expected_bytes)
        segments = records.segments()
        sorter = _Sorter(self, records.stamp, records.are_payloads_wanted)
        if _fit_one_batch(segments):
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
            splitters = (
                _even_splitters(_bucket_count(segments))
                if self.has_random_keys
                else _sampled_splitters(records, batches, _bucket_count(segments))
            )
            buckets = _dealt(records, batches, splitters)
        records.spill_area.spill().release(_spill_files(segments))
        return list(_made_small(records, buckets, total(segments)))


@dataclass(frozen=True)
class Shuffle(Reordering):
    seed: int

    reads_payloads = False
    has_random_keys = True

    @property
    def label(self) -> str:
        return "--shuffle"

    def keys(self, chunk: Chunk, places: np.ndarray) -> np.ndarray:
        return draws(places, self.seed, "shuffle")


@dataclass(frozen=True)
class _Sorter:
    """Sorts, in a worker, as many records as fit in its memory."""

    order: Reordering
    stamp: Stamp
    keeps_payloads: bool

    def sorted(self, segments: Iterable[tuple[int, Segment]]) -> Rows:
        """Each segment comes after the place of its first record."""
        rows = Rows.joined([self._keyed(first, segment) for first, segment in segments])
        return rows.take(np.argsort(_keys_of(rows)))

    def _keyed(self, first: int, segment: Segment) -> Rows:
        rows = segment.load()
        # Records that have been dealt once bring their keys with them.
        if rows.keys is None:
            places = first + np.arange(len(rows.origins))
            try:
                rows = rows._replace(keys=self.order.keys(self.stamp(rows.payloads), places))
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

    sorter: _Sorter
    paths: list[str]
    #: For each file: where the part starts and ends, and its records.
    parts: np.ndarray

    @property
    def is_brief(self) -> bool:
        return Extract(self.paths[0], 0, 0).is_local

    def segments(self) -> list[Segment]:
        return [
            Segment(Spilled(Extract(path, start, stop)), count, stop - start)
            for path, (start, stop, count) in zip(self.paths, self.parts.tolist(), strict=True)
            if count
        ]

    def load(self) -> Rows:
        return self.sorter.sorted(numbered(self.segments()))


def _made_small(records: Upstream, buckets: Iterable[_Bucket], dealt: int) -> Iterator[Segment]:
    """The buckets as segments. One that is too large is dealt again, unless that got nowhere."""
    for bucket in buckets:
        parts = bucket.segments()
        count = total(parts)
        if not count:
            continue
        if count == dealt or _fit_one_batch(parts):
            yield Segment(bucket, count, sum(part.stored_bytes for part in parts))
        else:
            batches = _batches(bucket.sorter, parts)
            splitters = _sampled_splitters(records, batches, _bucket_count(parts))
            yield from _made_small(records, _dealt(records, batches, splitters), count)


def _dealt(
    records: Upstream, batches: list[_Batch], splitters: np.ndarray, *, drops_rest: bool = False
) -> Iterator[_Bucket]:
    """A bucket ends with its splitter. One more takes the rest, unless those are dropped."""
    sorter = batches[0].sorter
    deal = partial(_deal, records.spill_area.spill(), splitters, drops_rest)
    files = list(records.spread(deal, batches, is_light=sorter.order.has_random_keys))
    paths = [file.path for file in files]
    bounds = np.stack([file.bounds for file in files])
    counts = np.stack([file.counts for file in files])
    return (
        _Bucket(sorter, paths, np.column_stack([bounds[:, number : number + 2], counts[:, number]]))
        for number in range(len(splitters) + 1)
    )


def _deal(spill: Spill, splitters: np.ndarray, drops_rest: bool, batch: _Batch) -> _DealtFile:
    rows = batch.load()
    cuts = [0, *np.searchsorted(_keys_of(rows), splitters, "right").tolist()]
    cuts.append(cuts[-1] if drops_rest else len(rows.origins))
    parts = (
        rows.cut(start, stop).packed() if start < stop else b"" for start, stop in pairwise(cuts)
    )
    path, bounds = spill.put(parts)
    return _DealtFile(path, np.array(bounds), np.diff(cuts))


def _bucket_count(segments: list[Segment]) -> int:
    return min(MOST_BUCKETS, -(-sum(map(_weight, segments)) // BUCKET_BYTES))


def _even_splitters(buckets: int) -> np.ndarray:
    return np.array([(number << 64) // buckets for number in range(1, buckets)], np.uint64)


def _sampled_splitters(records: Upstream, batches: list[_Batch], buckets: int) -> np.ndarray:
    weight = sum(_weight(segment) for batch in batches for _, segment in batch.segments)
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


def _lowest_keys(records: Upstream, batches: list[_Batch], count: int) -> np.ndarray:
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
        if weight >= 2 * BUCKET_BYTES:
            batches.append(_Batch(sorter, []))
            weight = 0
        batches[-1].segments.append((first, segment))
        weight += _weight(segment)
    return batches


def _fit_one_batch(segments: list[Segment]) -> bool:
    return sum(map(_weight, segments)) <= 2 * BUCKET_BYTES or total(segments) < 2


def _weight(segment: Segment) -> int:
    """About what it takes in memory."""
    return segment.stored_bytes + _ROW_BYTES * segment.count


def _spill_files(segments: list[Segment]) -> Iterator[str]:
    loaders = (segment.loader for segment in segments)
    return (loader.extract.path for loader in loaders if isinstance(loader, Spilled))


def _keys_of(rows: Rows) -> np.ndarray:
    assert rows.keys is not None
    return rows.keys

"""--split-into: draws records into splits in exact shares, stratum by stratum, groups whole.

Each record draws a lot, and the records of one group draw the same. In the order of their lots,
the groups of a stratum fill its quota of the first split, then of the second, and so on.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.display.values import counted
from tfrbrowse.pipeline.chance import draws
from tfrbrowse.pipeline.runner import Stream
from tfrbrowse.pipeline.spilling.partitions import Partitions, blank_marks, run_starts
from tfrbrowse.pipeline.spilling.segments import Segment, marked, total
from tfrbrowse.pipeline.stages.arranging.shares import quotas
from tfrbrowse.pipeline.stages.whole import WholeStage
from tfrbrowse.records.keys import KeyFilter

#: The columns of the table that has a row for each record.
_LOT, _STRATUM, _PLACE = range(3)


@dataclass
class Division:
    """One draw, which the stages of all the splits share."""

    #: By the name of each split.
    weights: dict[str, int]
    seed: int
    stratify: KeyFilter | None = None
    group: KeyFilter | None = None
    _drawn: dict[str, list[Segment]] = field(default_factory=dict)

    def segments_of(self, name: str, records: Stream) -> list[Segment]:
        if not self._drawn:
            weights = list(self.weights.values())
            parts = divided(
                records, records.segments(), weights, self.seed, "split", self.stratify, self.group
            )
            self._drawn = dict(zip(self.weights, parts, strict=True))
        if self.weights[name] and not self._drawn[name]:
            few = "groups" if self.group else "records"
            records.notify(f"The split {name} is empty: there are too few {few} for its share.")
        return self._drawn[name]


@dataclass(frozen=True)
class Split(WholeStage):
    """Gives the records of one split."""

    division: Division
    name: str

    keeps_count = False

    @property
    def label(self) -> str:
        return f"--split-into, its part {self.name}"

    def arrange(self, records: Stream) -> list[Segment]:
        return self.division.segments_of(self.name, records)


class _KeyValues(NamedTuple):
    """What the records of a chunk hold under --stratify or --group."""

    fingerprints: np.ndarray
    has_key: np.ndarray

    @classmethod
    def of(cls, chunk: Chunk, keys: KeyFilter | None) -> "_KeyValues":
        if keys is None:
            return cls.absent(len(chunk))
        fingerprints = chunk.identities(keys)
        of_no_keys = Chunk([b""]).identities(keys)
        return cls(fingerprints[:, 0], (fingerprints != of_no_keys).any(axis=1))

    @classmethod
    def absent(cls, count: int) -> "_KeyValues":
        return cls(np.zeros(count, np.uint64), np.zeros(count, bool))


def divided(
    records: Stream,
    segments: list[Segment],
    weights: list[int],
    seed: int,
    purpose: str,
    stratify: KeyFilter | None = None,
    group: KeyFilter | None = None,
) -> list[list[Segment]]:
    """The segments of each part. Draws for different purposes are independent."""
    table = Partitions(records.spill_area.local_folder)
    count = unstratified = ungrouped = 0
    for strata, groups in _strata_and_groups(records, segments, stratify, group):
        places = count + np.arange(len(strata.has_key))
        group_lots = draws(groups.fingerprints, seed, "group")
        lots = np.where(groups.has_key, group_lots, draws(places, seed, purpose))
        table.add(lots, draws(strata.fingerprints, seed, "stratum"), places)
        count += len(places)
        unstratified += int((~strata.has_key).sum())
        ungrouped += int((~groups.has_key).sum())
    if stratify and unstratified:
        without = counted(unstratified, "record")
        records.notify(f"--stratify: {without} without it count as one value.")
    if group and ungrouped:
        records.notify(f"--group: {counted(ungrouped, 'record')} without it go their own ways.")
    marks = blank_marks(total(segments), records.spill_area.local_folder)
    if len(marks):
        for places, splits in _splits(table, weights):
            records.stop_if_cancelled()
            marks[places] = splits
    return [marked(segments, marks, split) for split in range(len(weights))]


def _strata_and_groups(
    records: Stream, segments: list[Segment], stratify: KeyFilter | None, group: KeyFilter | None
) -> Iterator[tuple[_KeyValues, _KeyValues]]:
    if stratify or group:
        for _, values in records.over(segments).map(partial(_values_of, stratify, group)):
            yield values
    else:
        for segment in segments:
            yield _KeyValues.absent(segment.count), _KeyValues.absent(segment.count)


def _values_of(
    stratify: KeyFilter | None, group: KeyFilter | None, chunk: Chunk
) -> tuple[_KeyValues, _KeyValues]:
    return _KeyValues.of(chunk, stratify), _KeyValues.of(chunk, group)


def _splits(table: Partitions, weights: list[int]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Records' places and their splits, for one part of the table after another.

    Picture all the records on one line: stratum after stratum, and within each in the order of
    their lots. The quotas cut that line into stretches, and a group goes where its middle falls.
    """
    strata, stratum_sizes = _stratum_sizes(table)
    stretch_ends = np.cumsum(quotas(stratum_sizes, weights))
    next_free = np.cumsum(stratum_sizes) - stratum_sizes
    for rows in table:
        group_strata, group_sizes = _groups(rows)
        stratum = np.searchsorted(strata, group_strata)
        added = np.bincount(stratum, group_sizes, len(strata)).astype(np.int64)
        # Where each group would start if this part were all there is, then where it truly does.
        order = np.argsort(stratum, kind="stable")
        starts = np.empty_like(group_sizes)
        starts[order] = np.cumsum(group_sizes[order]) - group_sizes[order]
        starts += (next_free - (np.cumsum(added) - added))[stratum]
        stretches = np.searchsorted(stretch_ends, starts + group_sizes // 2, "right")
        yield rows[:, _PLACE], np.repeat(stretches % len(weights), group_sizes)
        next_free += added


def _stratum_sizes(table: Partitions) -> tuple[np.ndarray, np.ndarray]:
    """The strata in rising order, and the records in each."""
    names, sizes = [], []
    for rows in table:
        strata, counts = np.unique(np.repeat(*_groups(rows)), return_counts=True)
        names.append(strata)
        sizes.append(counts)
    strata, which = np.unique(np.concatenate(names), return_inverse=True)
    return strata, np.bincount(which, np.concatenate(sizes)).astype(np.int64)


def _groups(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The stratum and the size of each group. One that spans strata counts under the first."""
    starts = np.flatnonzero(run_starts(rows[:, _LOT]))
    return np.minimum.reduceat(rows[:, _STRATUM], starts), np.diff(starts, append=len(rows))

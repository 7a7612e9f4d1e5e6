"""--unique and --not-in, by 128-bit fingerprints that are sorted on disk."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.codec.survey import FINGERPRINT_BYTES
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.dataset.sampling import sample_schema
from tfrbrowse.display.values import counted
from tfrbrowse.errors import UsageError
from tfrbrowse.pipeline.runner import Stream
from tfrbrowse.pipeline.spilling.partitions import Partitions, blank_marks, run_starts
from tfrbrowse.pipeline.spilling.segments import Segment, marked, total
from tfrbrowse.pipeline.stages.whole import WholeStage
from tfrbrowse.records.keys import KeyFilter
from tfrbrowse.records.schema import Schema

if TYPE_CHECKING:
    from tfrbrowse.codec.batch import Batch

#: Stands for a record of the other data. It sorts before the place of every record of ours.
ELSEWHERE = -1
_KEPT, _REMOVED = 0, 1


class ExactPrints(NamedTuple):
    #: Two uint64 for each record.
    bits: np.ndarray
    #: False for a record whose identity holds no value. Such a record is nobody's copy.
    is_known: np.ndarray


@dataclass(frozen=True)
class Identity:
    """What makes two records equal."""

    #: None compares whole records.
    keys: KeyFilter | None = None
    #: The keys whose integers are compared as decimal text, because some records hold them so.
    as_text: frozenset[str] = frozenset()
    #: It is drawn in the job's process and goes to the workers, so that all of them agree.
    seed: bytes = field(default=os.urandom(FINGERPRINT_BYTES), repr=False)

    @property
    def releases_gil(self) -> bool:
        return not self.as_text

    def __call__(self, chunk: Chunk) -> ExactPrints:
        if self.as_text:
            chunk = Chunk(_integers_as_text(chunk.decode(self.keys), self.as_text))
        is_known = np.ones(len(chunk), bool) if self.keys is None else _has_value(chunk, self.keys)
        return ExactPrints(chunk.fingerprints(self.keys, self.seed), is_known)


class ExactCopies:
    """Finds equal records, in memory that does not grow with their number.

    Records are numbered from 0 as they are added.
    """

    def __init__(self, folder: str) -> None:
        self._table = Partitions(folder)
        self.count = 0
        #: How many of them have an identity that holds no value.
        self.unknown = 0

    def add(self, prints: ExactPrints) -> None:
        known = np.flatnonzero(prints.is_known)
        self._store(prints.bits[known], self.count + known)
        self.count += len(prints.is_known)
        self.unknown += len(prints.is_known) - len(known)

    def add_other(self, prints: ExactPrints) -> None:
        """Records of other data. A copy of one has -1 for its first match."""
        bits = prints.bits[prints.is_known]
        self._store(bits, np.full(len(bits), ELSEWHERE))

    def pairs(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The records that repeat an earlier one, and the first match of each; in no order."""
        for rows in self._table:
            # Most records share not even the first half of their fingerprint with a neighbour.
            is_new = run_starts(rows[:, 0])
            is_alone = is_new & np.append(is_new[1:], True)
            high, low, places = rows[~is_alone].T
            order = np.lexsort((places, low, high))
            places = places[order].astype(np.int64) + ELSEWHERE
            is_first = run_starts(high[order], low[order])
            firsts = places[is_first][np.cumsum(is_first) - 1]
            is_copy = ~is_first & (places != ELSEWHERE)
            yield places[is_copy], firsts[is_copy]

    def _store(self, bits: np.ndarray, places: np.ndarray) -> None:
        self._table.add(bits[:, 0], bits[:, 1], places - ELSEWHERE)


@dataclass(frozen=True)
class Unique(WholeStage):
    """Keeps the first of each set of equal records."""

    identity: Identity

    label = "--unique"
    keeps_count = False

    def arrange(self, records: Stream) -> list[Segment]:
        copies = ExactCopies(records.spill_area.local_folder)
        segments = records.segments(self.identity, copies.add)
        repeats = (places for places, _ in copies.pairs())
        return without(repeats, segments, records, self.label, copies.unknown)


@dataclass(frozen=True)
class NotIn(WholeStage):
    """Leaves out the records that other data has too."""

    identity: Identity
    other: Dataset

    label = "--not-in"
    keeps_count = False

    @classmethod
    def plan(cls, keys: KeyFilter | None, schema: Schema, other: Dataset) -> "NotIn":
        """`schema` is that of our records. It refuses a comparison in which none could match."""
        ours, theirs = dict(schema.items()), dict(sample_schema(other).items())
        if keys is None:
            _refuse_unlike_records(schema, sample_schema(other))
        as_text = set()
        for key in ours.keys() & theirs.keys():
            dtypes = {*ours[key].dtypes, *theirs[key].dtypes} - {None}
            if len(dtypes) < 2 or (keys and not keys(key.name)):
                continue
            if dtypes == {"int64", "bytes"}:
                as_text.add(key.name)
            elif ours[key].dtypes.keys().isdisjoint(theirs[key].dtypes):
                raise UsageError(
                    f"--not-in: '{key.name}' is {ours[key].dtype} here and {theirs[key].dtype} in "
                    f"{other.paths[0]}, so no record could match. Give both one type, with --put "
                    "here or by converting the other."
                )
        return cls(Identity(keys, frozenset(as_text)), other)

    def arrange(self, records: Stream) -> list[Segment]:
        copies = ExactCopies(records.spill_area.local_folder)
        for _, prints in records.over(self.other).map(self.identity, bulky=True):
            copies.add_other(prints)
        segments = records.segments(self.identity, copies.add)
        shared = (places[firsts == ELSEWHERE] for places, firsts in copies.pairs())
        return without(shared, segments, records, self.label, copies.unknown)


def without(
    places: Iterable[np.ndarray],
    segments: list[Segment],
    records: Stream,
    label: str,
    unknown: int = 0,
) -> list[Segment]:
    """Leaves out the records at these places. `unknown` of the rest could not be compared."""
    marks = blank_marks(total(segments), records.spill_area.local_folder)
    for some in places:
        records.stop_if_cancelled()
        marks[some] = _REMOVED
    kept = marked(segments, marks, _KEPT)
    records.account.remove(label, total(segments) - total(kept))
    if unknown:
        records.notify(f"--identity: kept {counted(unknown, 'record')} with no value in its keys.")
    return kept


def _refuse_unlike_records(ours: Schema, theirs: Schema) -> None:
    for schema, other, side in (ours, theirs, "these records"), (theirs, ours, "the other data"):
        others_keys = {key for key, _ in other.items()}
        for key, feature in schema.items():
            if other.sampled and feature.present >= schema.sampled and key not in others_keys:
                raise UsageError(
                    f"--not-in compares whole records, and '{key.name}' is only in {side}, so none "
                    "could match. Name the keys to compare with --identity."
                )


def _has_value(chunk: Chunk, keys: KeyFilter) -> np.ndarray:
    """An absent key, an empty list, an empty text and NaN all say that the value is not known."""
    from tfrbrowse.codec import arrays

    batch = chunk.decode(keys)
    found = np.zeros(batch.size, bool)
    # A record that is no Example is compared whole.
    found[list(batch.other)] = True
    for _, column in batch.columns():
        for dtype in column.cells:
            values, offsets = column.values_by_record(dtype)
            if dtype == "bytes":
                is_value = arrays.lengths(values) > 0
            else:
                is_value = ~np.isnan(arrays.number_parts(values))
            found |= arrays.sums(is_value, offsets) > 0
    return found


def _integers_as_text(batch: "Batch", names: frozenset[str]) -> "Batch":
    import pyarrow as pa

    from tfrbrowse.codec import arrays
    from tfrbrowse.codec.batch import Column

    sections = {"context": dict(batch.context), "sequence": dict(batch.sequence)}
    for key, column in batch.columns():
        if key.name in names and "int64" in column.cells:
            cells = dict(column.cells)
            texts = cells.pop("int64").cast(pa.large_list(pa.large_string()))
            texts = texts.cast(pa.large_list(pa.large_binary()))
            cells["bytes"] = arrays.first_valid(cells.get("bytes", texts), texts)
            sections[key.section][key.name] = Column(column.present, cells, column.steps)
    return replace(batch, context=sections["context"], sequence=sections["sequence"])

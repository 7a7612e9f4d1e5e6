"""Compares two datasets: their schemas, their distributions and their records."""

import shlex
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from tfrbrowse.checks.check import ChunkPlace, Context, Results, numbers_text
from tfrbrowse.checks.families.copies import OURS, Copies
from tfrbrowse.checks.families.declared import NarrowVectors
from tfrbrowse.checks.survey import Survey
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.display.report import Report, table
from tfrbrowse.display.safe import safe
from tfrbrowse.display.values import counted
from tfrbrowse.findings import MOST_LISTED, Finding
from tfrbrowse.pipeline.chance import mixed
from tfrbrowse.pipeline.job import Job
from tfrbrowse.records.record import FeatureKey, Record
from tfrbrowse.summaries.comparison import Difference, differences, record_differences
from tfrbrowse.summaries.summary import Summary
from tfrbrowse.summaries.view import NO_ROWS, View

_SHOWN_NUMBERS = 10


class Shared(NamedTuple):
    """The records of one dataset that the other has too."""

    records: int
    #: The first of them, as --records takes them.
    numbers: str


class RecordPair(NamedTuple):
    #: The records' numbers.
    a: int
    b: int
    differences: list[Difference]


@dataclass(frozen=True, repr=False)
class Comparison(Report):
    names: list[str]
    a: Summary
    b: Summary
    same_records: bool
    same_order: bool
    schema: list[Difference]
    drift: list[Difference]
    shared: tuple[Shared, Shared]
    #: The first that differ, place by place; None if that was not asked.
    pairs: list[RecordPair] | None
    #: Tells of content that is in both though its records are not.
    hint: str = ""

    @property
    def same(self) -> bool:
        return self.same_records and not self.pairs

    @property
    def verdict(self) -> str:
        if self.same_records:
            return f"The same records, in {'the same' if self.same_order else 'another'} order."
        ours, theirs = self.shared
        if not ours.records:
            return "No record is in both."
        return (
            f"In both: {ours.records:,} of A's {counted(self.a.records, 'record')}, "
            f"{theirs.records:,} of B's {self.b.records:,}."
        )

    @property
    def ok(self) -> bool:
        return self.same

    def lines(self) -> Iterator[str]:
        for side, name, summary in zip("AB", self.names, (self.a, self.b), strict=True):
            yield f"{side}: {safe(name)}, {counted(summary.records, 'record')}"
        yield f"\n{self.verdict}"
        if not self.same_records:
            for side, shared in zip("AB", self.shared, strict=True):
                if numbers := shared.numbers and shared.numbers.split(","):
                    more = " and more" if shared.records > _SHOWN_NUMBERS else ""
                    yield f"  In {side}: --records {','.join(numbers[:_SHOWN_NUMBERS])}{more}"
            if self.hint:
                yield safe(self.hint)
            yield from _section("Schema", self.schema, "The schemas agree.")
            yield from _section("Drift", self.drift, "No drift.")
        for x, y, found in self.pairs or ():
            yield from _section(
                f"Record {x}" if x == y else f"Record {x} of A, {y} of B", found, ""
            )
        if self.pairs == [] and not self.same_records:
            yield "\nThe records agree place by place, until the shorter dataset ends."

    def to_dict(self) -> dict[str, Any]:
        report: dict[str, Any] = {"same": self.same, "same_order": self.same_order}
        for name, summary, shared in zip("ab", (self.a, self.b), self.shared, strict=True):
            report[name] = {"records": summary.records, "shared": shared.records}
            report[name]["shared_records"] = shared.numbers
        report |= {"hint": self.hint} if self.hint else {}
        report.update(approximate=[], schema=_json(self.schema), drift=_json(self.drift))
        if self.pairs is not None:
            report["by_record"] = [
                {"a": a, "b": b, "differences": _json(found)} for a, b, found in self.pairs
            ]
        return report


@dataclass
class _Digest:
    """Sums of the fingerprints of all the records: as a bag, and as a sequence."""

    unordered: int = 0
    ordered: int = 0

    def add(self, fingerprints: np.ndarray, start: int) -> None:
        places = np.arange(start, start + len(fingerprints), dtype=np.uint64)
        self.unordered = (self.unordered + int(fingerprints.sum())) % 2**64
        self.ordered = (self.ordered + int(mixed(fingerprints + places).sum())) % 2**64


class _SharedRecords(Copies):
    """The audit's search for copies, asked which whole records are on both sides."""

    def begin(self, context: Context) -> None:
        super().begin(context)
        self.ours, self.theirs = _Digest(), _Digest()

    def merge(
        self, place: ChunkPlace, collected: tuple[np.ndarray, np.ndarray, np.ndarray]
    ) -> None:
        super().merge(place, collected)
        (self.theirs if place.is_other else self.ours).add(collected[2], place.start)

    def shared(self, results: Results, is_ours: bool) -> Shared:
        count, first_indexes = 0, NO_ROWS
        for entries in self.entries:
            wholes, indexes = entries[:, 2], (entries[:, 3] % OURS).astype(np.int64)
            is_own = (entries[:, 3] >= OURS) == is_ours
            found = indexes[is_own][np.isin(wholes[is_own], wholes[~is_own])]
            count += len(found)
            first_indexes = np.sort(np.append(first_indexes, found))[:MOST_LISTED]
        return Shared(count, numbers_text(results.numbering.numbers_at(first_indexes)))


class _BothVectors(NarrowVectors):
    """The other side's values are cut into vectors as ours are."""

    reads_other = True

    def begin(self, context: Context) -> None:
        super().begin(context)
        self._theirs = NarrowVectors(context)
        self._theirs.begin(context)

    def merge(self, place: ChunkPlace, collected: dict[FeatureKey, Any]) -> None:
        if place.is_other:
            self._theirs.merge(place, collected)
        else:
            super().merge(place, collected)

    def findings(self, results: Results, marked: list[Finding]) -> Iterable[Finding]:
        assert results.other
        return [*super().findings(results, marked), *self._theirs.findings(results.other, marked)]


def compare(a: Job, b: Job, by_record: int | None = None) -> Comparison:
    """`by_record` is how many differing records to describe."""
    names = [" ".join(job.dataset.paths) for job in (a, b)]
    survey = Survey(Context(a, against=names[1]), [_SharedRecords, _BothVectors])
    theirs, ours, [search, _] = survey.run_on_other(b), survey.run().results, survey.checks
    assert isinstance(search, _SharedRecords)
    same_records = search.ours.unordered == search.theirs.unordered
    same_order = search.ours.ordered == search.theirs.ordered
    pairs: list[RecordPair] | None = None if by_record is None else []
    if by_record and not same_order:
        with closing(_differing(a, b)) as differing:
            pairs = list(islice(differing, by_record))
    shared, hint = (search.shared(ours, True), search.shared(theirs, False)), ""
    for leak in [] if same_records else survey.findings():
        if leak.matches_other and leak.count > shared[0].records:
            command = shlex.join(["tfrbrowse", "audit", *a.dataset.paths, "--against", names[1]])
            hint = f"For {leak.count:,} of A's records, {leak.cause}. See: {command}"
    summaries = ours.summary, theirs.summary
    schema, drift = differences(*summaries, (a.description, b.description))
    return Comparison(
        names, *summaries, same_records, same_order, schema, drift, shared, pairs, hint
    )


def _differing(a: Job, b: Job) -> Generator[RecordPair, None, None]:
    for (x, ours, one), (y, theirs, other) in zip(_numbered(a), _numbered(b), strict=False):
        if ours != theirs:
            yield RecordPair(x, y, list(record_differences(one(), other())))


def _numbered(job: Job) -> Iterator[tuple[int, int, Callable[[], Record]]]:
    """Each record's number and fingerprint, and a way to read it as the edits have left it."""
    for places, (hashes, payloads) in job.map(_fingerprinted, bulky=True):
        for row, (number, fingerprint) in enumerate(zip(places.numbers, hashes, strict=True)):
            yield number, fingerprint, partial(_record, payloads, row)


def _fingerprinted(chunk: Chunk) -> tuple[list[int], Sequence[bytes]]:
    return View(chunk).fingerprints().tolist(), chunk.chosen


def _record(payloads: Sequence[bytes], row: int) -> Record:
    return Record(payloads[row])


def _json(found: list[Difference]) -> list[dict[str, Any]]:
    return [
        row._asdict() | {"key": row.key and row.key.name, "section": row.key and row.key.section}
        for row in found
    ]


def _section(title: str, found: list[Difference], if_none: str) -> Iterator[str]:
    yield f"\n{title if found else if_none}"
    rows = [difference.texts() for difference in found]
    yield from table(["key", "what", "A", "B", "distance"], rows, ["distance"])

"""Compares two datasets: their schemas, their distributions and their records."""

import shlex
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from tfrbrowse.checks.check import Context, numbers_text
from tfrbrowse.checks.families.copies import Copies
from tfrbrowse.checks.survey import Survey
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.display.report import Report, table
from tfrbrowse.display.safe import safe
from tfrbrowse.display.values import counted
from tfrbrowse.pipeline.job import Job
from tfrbrowse.records.record import Record
from tfrbrowse.summaries.comparison import Difference, drift, record_differences, schema_differences
from tfrbrowse.summaries.summary import Summary
from tfrbrowse.summaries.view import View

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
    schema: list[Difference]
    drift: list[Difference]
    shared: tuple[Shared, Shared]
    #: The first that differ, place by place; None if that was not asked.
    pairs: list[RecordPair] | None
    #: Tells of content that is in both though its records are not.
    hint: str = ""

    @property
    def same_records(self) -> bool:
        return self.a.fingerprints.digest == self.b.fingerprints.digest

    @property
    def same_order(self) -> bool:
        return self.a.fingerprints.ordered_digest == self.b.fingerprints.ordered_digest

    @property
    def same(self) -> bool:
        return self.same_records and not self.pairs

    @property
    def is_estimate(self) -> bool:
        return self.a.fingerprints.thinning > 1 or self.b.fingerprints.thinning > 1

    @property
    def verdict(self) -> str:
        if self.same_records:
            return f"The same records, in {'the same' if self.same_order else 'another'} order."
        ours, theirs = self.shared
        if not ours.records:
            return f"No record {'of a sample ' * self.is_estimate}is in both."
        about = "about " * self.is_estimate
        return (
            f"In both: {about}{ours.records:,} of A's {counted(self.a.records, 'record')}, "
            f"{about}{theirs.records:,} of B's {self.b.records:,}."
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
                    more = " and more" * (shared.records > _SHOWN_NUMBERS)
                    yield f"  In {side}: --records {','.join(numbers[:_SHOWN_NUMBERS])}{more}"
            yield from [safe(self.hint)] * bool(self.hint)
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
        report["approximate"] = ["shared"] * self.is_estimate
        report.update(schema=_json(self.schema), drift=_json(self.drift))
        if self.pairs is not None:
            report["by_record"] = [
                {"a": a, "b": b, "differences": _json(found)} for a, b, found in self.pairs
            ]
        return report


def compare(a: Job, b: Job, by_record: int | None = None) -> Comparison:
    """`by_record` is how many differing records to describe."""
    names = [" ".join(job.dataset.paths) for job in (a, b)]
    survey = Survey(Context(a, against=names[1]), [Copies])
    theirs = survey.run_on_other(b).summary
    ours = survey.run().results.summary
    pairs: list[RecordPair] | None = None if by_record is None else []
    if by_record and ours.fingerprints.ordered_digest != theirs.fingerprints.ordered_digest:
        with closing(_differing(a, b)) as differing:
            pairs = list(islice(differing, by_record))
    schema = list(schema_differences(ours, theirs))
    shared, hint = (_shared(ours, theirs), _shared(theirs, ours)), ""
    for leak in survey.findings():
        if leak.matches_other and leak.count > shared[0].records:
            command = shlex.join(["tfrbrowse", "audit", *a.dataset.paths, "--against", names[1]])
            hint = f"For {leak.count:,} of A's records, {leak.cause}. See: {command}"
    return Comparison(names, ours, theirs, schema, drift(ours, theirs), shared, pairs, hint)


def _shared(ours: Summary, theirs: Summary) -> Shared:
    count, numbers = ours.fingerprints.shared_with(theirs.fingerprints)
    return Shared(count, numbers_text(numbers))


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


def _json(differences: list[Difference]) -> list[dict[str, Any]]:
    return [
        one._asdict() | {"key": one.key and one.key.name, "section": one.key and one.key.section}
        for one in differences
    ]


def _section(title: str, differences: list[Difference], if_none: str) -> Iterator[str]:
    yield f"\n{title if differences else if_none}"
    rows = [difference.texts() for difference in differences]
    yield from table(["key", "what", "A", "B", "distance"], rows, ["distance"])

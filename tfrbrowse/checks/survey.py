"""The pass that feeds the checks, and the second pass that finds the records they mean."""

from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from tfrbrowse.checks.check import Check, ChunkPlace, Context, Locator, Mark, Results
from tfrbrowse.checks.numbering import Numbering
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.findings import MOST_LISTED, Finding, Fix
from tfrbrowse.formats.places import Places
from tfrbrowse.pipeline.executors.dispatcher import POOL_WORTH_BYTES
from tfrbrowse.pipeline.job import Job
from tfrbrowse.records.keys import KeyFilter
from tfrbrowse.summaries.summary import ChunkSummary, summarise
from tfrbrowse.summaries.view import NO_ROWS, View

#: The record numbers that one finding keeps. The rest are only counted.
MOST_KEPT = 1_000_000
#: With one value under this size in each key, the time goes on the keys and not on their values.
_CELL_BYTES = 100
#: A chunk's summary, and for each check its marks and what it collected.
Examined = tuple[ChunkSummary, list[tuple[list[Mark], object]]]


@dataclass
class _RecordList:
    parts: list[np.ndarray] = field(default_factory=list)
    kept: int = 0
    unlisted: int = 0
    positions: dict[int, int] = field(default_factory=dict)

    def add(self, numbers: np.ndarray, positions: Iterable[int] = ()) -> None:
        if len(self.positions) < MOST_LISTED:
            for number, position in zip(numbers.tolist(), positions, strict=False):
                self.positions.setdefault(number, int(position))
        kept = numbers[: MOST_KEPT - self.kept]
        if len(kept):
            self.parts.append(kept)
        self.kept += len(kept)
        self.unlisted += len(numbers) - len(kept)

    def joined(self) -> np.ndarray:
        return np.unique(np.concatenate([NO_ROWS, *self.parts]))

    def given_to(self, finding: Finding) -> Finding:
        return replace(
            finding, records=self.joined(), unlisted=self.unlisted, positions=self.positions
        )


@dataclass
class _JoinedMarks:
    """The marks of one fault under one set of keys."""

    #: The mark of the earliest record, which gives the cause.
    first: Mark
    first_number: int
    put: dict[str, None] = field(default_factory=dict)
    keep: dict[str, None] = field(default_factory=dict)
    mendable: _RecordList = field(default_factory=_RecordList)
    lost: _RecordList = field(default_factory=_RecordList)

    def add(self, mark: Mark, numbers: np.ndarray) -> None:
        if numbers[0] < self.first_number:
            self.first, self.first_number = mark, int(numbers[0])
        self.put.update(dict.fromkeys(mark.put))
        self.keep.update(dict.fromkeys(mark.keep))
        (self.mendable if mark.put or mark.keep else self.lost).add(numbers, mark.positions)

    def finding(self) -> Finding:
        mendable, lost = self.mendable.joined(), self.lost.joined()
        spared = np.setdiff1d(mendable, lost)
        return Finding(
            self.first.fault,
            self.first.keys,
            self.first.cause,
            Fix(tuple(self.put), leaves_out=True, spared=spared, keep=tuple(self.keep)),
            np.union1d(mendable, lost),
            self.mendable.unlisted + self.lost.unlisted,
            positions=self.mendable.positions | self.lost.positions,
        )


class Survey:
    """Some checks at work on one selection of records."""

    def __init__(self, context: Context, kinds: Iterable[type[Check[Any]]]) -> None:
        self.results = Results(context)
        with np.errstate(all="ignore"):
            self.checks = [kind(context) for kind in kinds]
        # The workers' copies must not grow with what is merged here.
        self._fresh_checks = deepcopy(self.checks)
        with np.errstate(all="ignore"):
            for check in self.checks:
                check.begin(context)
        self._marks: list[dict[object, _JoinedMarks]] = [{} for _ in self.checks]

    def examine(self, chunk: Chunk) -> Examined:
        """What a worker does with a chunk."""
        return _examine(self._fresh_checks, False, chunk)

    def run_on_other(self, job: Job) -> Results:
        """Reads the data of --against. This comes before `run`."""
        self.results.other = Results(replace(self.results.context, job=job))
        self._run(job, is_other=True)
        return self.results.other

    def run(self, job: Job | None = None) -> "Survey":
        self._run(job or self.results.context.job, is_other=False)
        return self

    def _run(self, job: Job, is_other: bool) -> None:
        # Decoding pictures repays workers far sooner than counting does.
        worth = POOL_WORTH_BYTES // 4 if self.results.description.pictures else POOL_WORTH_BYTES
        work = partial(_examine, self._fresh_checks, is_other)
        is_table = all(
            known.observed.is_single and known.observed.typical_bytes < _CELL_BYTES
            for known in self.results.description.keys.values()
        )
        for places, examined in job.map(
            work, bulky=True, coarsely=is_table, pool_worth_bytes=worth
        ):
            self.add(places, examined, is_other)

    def add(self, places: Places, examined: Examined, is_other: bool = False) -> None:
        results = self.results.other if is_other and self.results.other else self.results
        place = ChunkPlace(results.numbering.count, len(places), is_other)
        numbers = results.numbering.add(places)
        summary, by_check = examined
        results.summary.add(numbers, summary)
        for check, joined, (marks, collected) in zip(
            self.checks, self._marks, by_check, strict=True
        ):
            if collected is not None:
                check.merge(place, collected)
            for mark in marks:
                records = numbers[np.asarray(mark.rows)]
                same = mark.fault, frozenset(mark.keys)
                joined.setdefault(same, _JoinedMarks(mark, int(records[0]))).add(mark, records)

    def so_far(self) -> list[Finding]:
        """The faults that need no other chunk to be judged. Another thread may call this."""
        return [marks.finding() for joined in self._marks for marks in list(joined.values())]

    def findings(self) -> list[Finding]:
        """Some of them lack their records, until they are `located`."""
        found: list[Finding] = []
        for check, joined in zip(self.checks, self._marks, strict=True):
            self.results.context.job.stop_if_cancelled()
            # Sorted, so that the order does not depend on where the chunks were cut.
            ordered = sorted(joined.values(), key=_first_met)
            with np.errstate(all="ignore"):
                found += check.findings(self.results, [marks.finding() for marks in ordered])
        return found

    def located(self, findings: Sequence[Finding]) -> list[Finding]:
        """With all their records, from a second pass that decodes only the keys at fault."""
        locators = self.results.locators
        sought = {finding: _RecordList() for finding in findings if finding in locators}
        if not sought:
            return list(findings)
        wanted = KeyFilter.exactly({key.name for finding in sought for key in finding.keys})
        work = partial(_locate, wanted, [locators[finding] for finding in sought])
        numbering = Numbering()
        for places, rows_by_finding in self.results.context.quiet_job.map(work):
            numbers = numbering.add(places)
            for records, found in zip(sought.values(), rows_by_finding, strict=True):
                rows, *positions = np.atleast_2d(found)
                records.add(numbers[rows], *positions)
        return [sought[found].given_to(found) if found in sought else found for found in findings]


def _first_met(marks: _JoinedMarks) -> tuple[object, ...]:
    return marks.first_number, marks.first.fault.name, marks.first.keys


def _examine(checks: Sequence[Check[Any]], is_other: bool, chunk: Chunk) -> Examined:
    view = View(chunk)
    by_check: list[tuple[list[Mark], object]] = []
    with np.errstate(all="ignore"):
        summary = summarise(view)
        for check in checks:
            marks = [] if is_other else [mark for mark in check.mark(view) if len(mark.rows)]
            takes_part = check.reads_other or not is_other
            by_check.append((marks, check.collect(view) if takes_part else None))
    return summary, by_check


def _locate(wanted: KeyFilter, locators: Sequence[Locator], chunk: Chunk) -> list[np.ndarray]:
    view = View(chunk, wanted)
    with np.errstate(all="ignore"):
        return [locate(view) for locate in locators]

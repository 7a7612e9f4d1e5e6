"""One pass over a selection, for its summary and for any checks."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from tfrbrowse.checks.check import FAULTS, Check, Mark, Subject
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.findings import Finding, Fix
from tfrbrowse.formats.places import Places
from tfrbrowse.pipeline.job import POOL_WORTH_BYTES, Job
from tfrbrowse.records.keys import KeyFilter
from tfrbrowse.summaries.summary import ChunkSummary, Summary, summarise
from tfrbrowse.summaries.view import NO_ROWS, View

_Check = TypeVar("_Check", bound=Check)
Looked = tuple[ChunkSummary, list[tuple[list[Mark], Any]]]
#: The record numbers that one finding keeps. The rest are only counted.
MOST_KEPT = 1_000_000


@dataclass
class _Records:
    parts: list[np.ndarray] = field(default_factory=list)
    kept: int = 0
    unlisted: int = 0

    def add(self, numbers: np.ndarray) -> None:
        room = MOST_KEPT - self.kept
        self.parts += [numbers[:room]] * bool(room and len(numbers))
        self.kept += min(room, len(numbers))
        self.unlisted += max(0, len(numbers) - room)

    def joined(self) -> np.ndarray:
        return np.unique(np.concatenate([NO_ROWS, *self.parts]))


@dataclass
class _Marked:
    """The marks of one fault under one key."""

    first: Mark
    put: dict[str, None] = field(default_factory=dict)
    mendable: _Records = field(default_factory=_Records)
    lost: _Records = field(default_factory=_Records)
    positions: dict[int, int] = field(default_factory=dict)

    def finding(self) -> Finding:
        mendable, lost = self.mendable.joined(), self.lost.joined()
        return Finding(
            self.first.fault,
            self.first.keys,
            self.first.cause,
            Fix(tuple(self.put), leaves_out=True, spared=np.setdiff1d(mendable, lost)),
            np.union1d(mendable, lost),
            self.mendable.unlisted + self.lost.unlisted,
            positions=self.positions,
        )


class Survey:
    def __init__(self, subject: Subject, kinds: Iterable[type[Check]]) -> None:
        self.subject = subject
        self.summary = Summary()
        self.checks = [kind(subject) for kind in kinds]
        self.work = partial(_look, deepcopy(self.checks))
        self._marked: list[dict[Any, _Marked]] = [{} for _ in self.checks]

    def check(self, kind: type[_Check]) -> _Check:
        return next(check for check in self.checks if isinstance(check, kind))

    def run(self, job: Job) -> "Survey":
        # Decoding pictures repays workers far sooner than counting does.
        worth = POOL_WORTH_BYTES // (4 if self.subject.roles.pictures else 1)
        for places, looked in job.map(self.work, bulky=True, pool_worth_bytes=worth):
            self.add(places, looked)
        return self

    def add(self, places: Places, looked: Looked) -> None:
        numbers = _numbers(places)
        self.summary.add(numbers, looked[0])
        for check, marked, (marks, measured) in zip(
            self.checks, self._marked, looked[1], strict=True
        ):
            if measured is not None:
                check.merge(places, numbers, measured)
            for mark in marks:
                records = numbers[np.asarray(mark.rows)]
                name = mark.fault.name, frozenset(mark.keys)
                # A worker's fault is a copy, and checks know theirs by identity.
                one = marked.setdefault(name, _Marked(mark._replace(fault=FAULTS[name[0]])))
                for number, position in zip(records.tolist(), mark.positions, strict=False):
                    one.positions.setdefault(number, int(position))
                one.put |= dict.fromkeys(mark.put)
                (one.mendable if mark.put else one.lost).add(records)

    def so_far(self) -> list[Finding]:
        """What needs no other chunk to be judged."""
        return [one.finding() for marked in self._marked for one in list(marked.values())]

    def findings(self) -> list[Finding]:
        found: list[Finding] = []
        for check, marked in zip(self.checks, self._marked, strict=True):
            own = [one.finding() for one in marked.values()]
            found += check.findings(self.subject, self.summary, own)
        return found

    def compared(self, other: "Survey") -> list[Finding]:
        found: list[Finding] = []
        for theirs in other.checks:
            ours = self.check(type(theirs))
            found += ours.compared(self.subject, self.summary, theirs, other.summary)
        return found


def located(job: Job, findings: Sequence[Finding]) -> list[Finding]:
    """With their records, from a pass that decodes only their keys."""
    sought = [finding for finding in findings if finding.locate]
    if not sought:
        return list(findings)
    wanted = KeyFilter.exactly({key.name for finding in sought for key in finding.keys})
    work = partial(_locate, wanted, [finding.locate for finding in sought])
    found: dict[Finding, _Records] = defaultdict(_Records)
    for places, rows in job.map(work):
        numbers = _numbers(places)
        for finding, own in zip(sought, rows, strict=True):
            found[finding].add(numbers[own])
    return [
        replace(one, records=found[one].joined(), unlisted=found[one].unlisted, locate=None)
        if one.locate
        else one
        for one in findings
    ]


def _look(checks: Sequence[Check], chunk: Chunk) -> Looked:
    view = View(chunk)
    with np.errstate(all="ignore"):
        return summarise(view), [
            ([mark for mark in check.look(view) if len(mark.rows)], check.measure(view))
            for check in checks
        ]


def _locate(wanted: KeyFilter, locators: Sequence[Any], chunk: Chunk) -> list[np.ndarray]:
    view = View(chunk, wanted)
    return [locate(view) for locate in locators]


def _numbers(places: Places) -> np.ndarray:
    numbers = places.numbers
    if isinstance(numbers, range):
        return np.arange(numbers.start, numbers.stop, numbers.step)
    return np.asarray(numbers, np.int64)

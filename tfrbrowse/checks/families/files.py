"""Faults of whole files: damage, shards that are missing or uneven, and records in order."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tfrbrowse.checks.check import Check, Subject, advice, fault, numbers_text
from tfrbrowse.checks.integrity import (
    DAMAGE,
    MISSING_SHARD,
    SHARD_LENGTH,
    miscounted,
    missing_shards,
)
from tfrbrowse.checks.survey import MOST_KEPT
from tfrbrowse.display.values import counted
from tfrbrowse.findings import Finding, Fix
from tfrbrowse.formats.places import Places
from tfrbrowse.formats.source import Problem
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.summaries.summary import Summary
from tfrbrowse.summaries.view import View

NO_RECORDS = fault("no_records", "error", "There is nothing to train on.", proven=True)
EMPTY_SHARD = fault("empty_shard", "warning", "The job that wrote it may have failed.")
UNEVEN = fault("uneven_shards", "warning", "Workers that read small shards idle, or repeat them.")
SORTED = fault(
    "sorted", "warning", "Each batch holds few classes, so the model forgets the others."
)

_LABEL = re.compile(r"(?i)(^|[/_.])(labels?|class|target|category|y)(_id|/text)?$")
_SPLIT = re.compile(r"train|val|test|dev")
_MOST_RUNS = 25_000


class Damage(Check):
    def __init__(self, subject: Subject) -> None:
        self.first: Problem | None = None
        self.files: set[str] = set()
        self.numbers: list[int] = []
        self.count = 0

    def add(self, problem: Problem) -> None:
        self.first = self.first or problem
        self.files.add(problem.file)
        self.count += 1
        if problem.record is not None and len(self.numbers) < MOST_KEPT:
            self.numbers.append(problem.record)

    def findings(self, subject: Subject, summary: Summary, marked: Any) -> Iterator[Finding]:
        if self.first:
            cause = str(self.first) + f"; and {self.count - 1:,} more" * (self.count > 1)
            records = np.unique(np.array(self.numbers, np.int64))
            yield Finding(DAMAGE, (), cause, Fix(options={"skip_damaged": True}), records)
        if missing := missing_shards(subject.job.dataset):
            yield Finding(MISSING_SHARD, (), f"{_listed(missing)}: not there", None)


class Shards(Check):
    def __init__(self, subject: Subject) -> None:
        super().__init__(subject)
        #: The records of each file, and the number of its first.
        self.sizes: Counter[str] = Counter()
        self.starts: dict[str, int] = {}
        self.damaged: set[str] = set()

    def measure(self, view: View) -> int:
        return view.size

    def merge(self, places: Places, numbers: np.ndarray, measured: int) -> None:
        self.sizes.update(places.files or {places.file: measured})
        rows = range(measured if places.files else 1)
        for file, number in ((places.file_of(row), int(numbers[row])) for row in rows):
            self.starts[file] = min(number, self.starts.get(file, number))

    def findings(self, subject: Subject, summary: Summary, marked: Any) -> Iterator[Finding]:
        job, sizes = subject.job, self.sizes
        if not summary.records:
            yield Finding(
                NO_RECORDS,
                (),
                "no records" + " are selected" * (not job.selection.takes_every_record),
            )
            return
        files = [file.name for file in job.files]
        if not (files and job.selection.takes_every_record) or len(set(files)) < len(files):
            return
        even = advice(shards=len(files))
        if self.is_audit:
            wrong = dict(miscounted(job, sizes, self.damaged))
            yield from (Finding(SHARD_LENGTH, (), f"{f}: {cause}") for f, cause in wrong.items())
            files = [file for file in files if file not in self.damaged and file not in wrong]
            if empty := [file for file in files if not sizes[file]]:
                yield Finding(EMPTY_SHARD, (), f"{_listed(empty)}: no records", even)
            # The splits of a dataset differ in size on purpose.
            sets: dict[str, list[str]] = {}
            for file in filter(sizes.__getitem__, files):
                sets.setdefault(" ".join(_SPLIT.findall(file)), []).append(file)
        for one in sets.values() if self.is_audit else [files]:
            least, most = min(one, key=sizes.__getitem__), max(one, key=sizes.__getitem__)
            if sizes[most] > 2 * sizes[least] + 1:
                cause = f"uneven shards: {counted(sizes[least], 'record')} in {least}, "
                cause += f"{sizes[most]:,} in {most}"
                shown = least if sizes[least] else most
                examples = f"{self.starts[shown]}:{self.starts[shown] + sizes[shown]}"
                # A writer that fills each shard leaves the last one short.
                is_rest = len(one) > 2 and all(sizes[file] == sizes[most] for file in one[:-1])
                kind = UNEVEN.at("note") if is_rest and 10 * sizes[least] > sizes[most] else UNEVEN
                yield Finding(kind, (), cause, even, examples=examples)


class Runs(NamedTuple):
    """Of records that share a label, in one chunk."""

    first: Any
    last: Any
    runs: int
    #: The first row of each value. None if one comes back.
    rows: dict[Any, int] | None


@dataclass
class _Grouping:
    """Whether the records of each value of a label all lie together."""

    #: The first record of each value; None once a value has come back.
    firsts: dict[Any, int] | None = field(default_factory=dict)
    records: int = 0
    runs: int = 0
    last: Any = None

    def add(self, runs: Runs | None, numbers: np.ndarray) -> None:
        self.records += len(numbers)
        self.runs += runs.runs - (runs.first == self.last) if runs else len(numbers)
        self.last = runs and runs.last
        if not runs or runs.rows is None or self.firsts is None or len(self.firsts) > _MOST_RUNS:
            self.firsts = None
            return
        for value, row in runs.rows.items():
            if value not in self.firsts:
                self.firsts[value] = int(numbers[row])
            elif value != next(reversed(self.firsts)):
                self.firsts = None
                return


class Order(Check):
    def __init__(self, subject: Subject) -> None:
        super().__init__(subject)
        self.labels = subject.roles.labels
        #: By label and file; under None, for all the files together.
        self.groupings: dict[tuple[FeatureKey, str | None], _Grouping] = {}

    def measure(self, view: View) -> dict[FeatureKey, Runs | None]:
        keys = (key for key in view.columns if key.section == "context")
        is_label = self.labels.__contains__ if self.is_audit else lambda k: _LABEL.search(k.name)
        return {key: _runs(view, key) for key in filter(is_label, keys) if view.counts(key).any()}

    def merge(self, places: Places, numbers: np.ndarray, measured: Any) -> None:
        for key, runs in measured.items():
            for file in [None] if places.files else [None, places.file]:
                self.groupings.setdefault((key, file), _Grouping()).add(runs, numbers)

    def findings(self, subject: Subject, summary: Summary, marked: Any) -> Iterator[Finding]:
        found: dict[FeatureKey, Finding] = {}
        for (key, file), grouping in self.groupings.items():
            firsts = list((grouping.firsts or {}).values())
            is_sorted = len(firsts) > 1 and grouping.records >= max(10, 3 * len(firsts))
            if self.is_audit:
                # A few strays do not mix the data, and a rare class is in one run by chance.
                shuffled = grouping.records * (1 - summary.features[key].chance_of_equal)
                is_sorted = (is_sorted and grouping.runs < shuffled / 2) or (
                    file is None and 1 < grouping.runs < shuffled / 5
                )
            if is_sorted and key not in found:
                what = "the records are" if file is None else f"{file} is"
                runs = len(firsts) or grouping.runs
                cause = f"{what} sorted by it, in {runs:,} runs, so a shuffle buffer mixes little"
                examples = numbers_text(firsts) or None
                found[key] = Finding(SORTED, (key,), cause, advice(shuffle=True), examples=examples)
        yield from list(found.values())[: 1 if self.is_audit else None]


def _runs(view: View, key: FeatureKey) -> Runs | None:
    """None unless each record has at most one value."""
    cells = max(view.cells(key).values(), key=lambda cells: len(cells.values))
    values, lengths = cells.values, np.diff(cells.offsets)
    if lengths.max() > 1:
        return None
    starts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
    rows = None
    if len(np.unique(values[starts[:1000]])) == len(starts[:1000]):
        first_rows = view.columns[key].rows[lengths > 0][starts]
        rows = dict(zip(values[starts].tolist(), first_rows.tolist(), strict=True))
    is_grouped = rows is not None and len(rows) == len(starts)
    return Runs(values[0].item(), values[-1].item(), len(starts), rows if is_grouped else None)


def _listed(names: list[str]) -> str:
    return ", ".join(names[:3]) + f" and {len(names) - 3:,} more" * (len(names) > 3)

"""A check looks at chunks, merges what it saw, and gives findings."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import numpy as np

from tfrbrowse.display.safe import safe
from tfrbrowse.errors import UsageError
from tfrbrowse.findings import FAULTS, MOST_LISTED, Fault, Finding, Fix, fault
from tfrbrowse.formats.places import Places
from tfrbrowse.pipeline.job import Job
from tfrbrowse.records.keys import KeyFilter, nearest_key
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.summaries.roles import Roles
from tfrbrowse.summaries.summary import Summary
from tfrbrowse.summaries.view import View

PARTLY = fault("partly_checked", "note", "A fault in the rest goes unseen.")


def advice(**options: Any) -> Fix:
    return Fix(options=options)


def title(finding: Finding) -> str:
    return f"{finding.check} in {safe(finding.key.name, 200)}" if finding.key else finding.check


class FindingFilter:
    """The findings that --ignore or --fix-also names: by CHECK or CHECK:KEY, which may be globs."""

    def __init__(self, option: str, given: Iterable[str] = ()) -> None:
        #: Each pattern of checks, with its pattern of keys if it has one.
        self.patterns: list[tuple[str, KeyFilter | None]] = []
        for text in given:
            # A key may have commas in it, but a check has none.
            checks, colon, key = text.partition(":")
            for check in map(str.strip, checks.split(",")):
                if not any(fnmatchcase(name, check) for name in FAULTS):
                    near, names = nearest_key(check, FAULTS), ", ".join(sorted(FAULTS))
                    hint = f"Did you mean {near}?" if near else f"There are {names}."
                    raise UsageError(f"{option}: there is no check '{check}'. {hint}")
                self.patterns.append((check, KeyFilter((key,)) if colon else None))

    def __call__(self, finding: Finding) -> bool:
        return any(fnmatchcase(finding.check, check) for check in self._checks_for(finding))

    def names_exactly(self, finding: Finding) -> bool:
        return finding.check in self._checks_for(finding)

    def _checks_for(self, finding: Finding) -> list[str]:
        key = finding.key
        return [check for check, keys in self.patterns if not keys or (key and keys(key.name))]


class Mark(NamedTuple):
    """Rows of one chunk that are at fault, whatever the other chunks hold."""

    fault: Fault
    #: The key at fault, then any others that are involved. Empty for the whole record.
    keys: tuple[FeatureKey, ...]
    rows: Sequence[int] | np.ndarray
    #: Of the first row.
    cause: str
    #: What mends these rows and changes no sound one. Without it they are left out.
    put: tuple[str, ...] = ()
    #: For each row, the step, frame, box or value at fault.
    positions: Sequence[int] | np.ndarray = ()


@dataclass(frozen=True)
class Subject:
    """What is known before the pass."""

    job: Job
    roles: Roles
    #: False for `stats`, which takes no sample and tells of less.
    is_audit: bool = False
    #: Paths and keys, as the user gave them.
    against: str | None = None
    schema: str | None = None
    identity: str | None = None
    file_sizes: Counter[str] = field(default_factory=Counter)

    @property
    def quiet_job(self) -> Job:
        """For a further pass. The first has told of the damage, and of what the edits did."""
        return replace(self.job, on_problem=lambda problem: None, notify=lambda notice: None)


class Check:
    """`look` and `measure` run in workers, on a copy from before the pass. So it must pickle."""

    def __init__(self, subject: Subject) -> None:
        self.is_audit = subject.is_audit

    def look(self, view: View) -> Iterable[Mark]:
        return ()

    def measure(self, view: View) -> Any:
        """What can be judged only with the other chunks. Unless None, it goes to `merge`."""

    def merge(self, places: Places, numbers: np.ndarray, measured: Any) -> None:
        pass

    def findings(
        self, subject: Subject, summary: Summary, marked: list[Finding]
    ) -> Iterable[Finding]:
        """`marked` is what `look` found."""
        return marked

    def compared(
        self, subject: Subject, summary: Summary, other: Any, theirs: Summary
    ) -> Iterable[Finding]:
        """`other` is this same check, having seen the data of --against."""
        return ()


def is_rare(count: int, total: int, share: float) -> bool:
    return 0 < count <= max(1, share * total) and 2 * count < total


def numbers_text(numbers: Any) -> str:
    """The first of them, as --records takes them."""
    return ",".join(map(str, numbers[:MOST_LISTED]))


def ranges_text(numbers: np.ndarray) -> str:
    """All of these sorted numbers, as --records takes them."""
    numbers = np.sort(np.asarray(numbers, np.int64))
    breaks = np.flatnonzero(np.diff(numbers, prepend=-2, append=-2) != 1)
    ends = zip(numbers[breaks[:-1]].tolist(), numbers[breaks[1:] - 1].tolist(), strict=True)
    return ",".join(f"{a}:{b + 1}" if b > a + 1 else numbers_text(range(a, b + 1)) for a, b in ends)

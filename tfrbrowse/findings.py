"""What `verify`, `stats` and `audit` report: a fault, where it is, and what would mend it.

This module imports no NumPy, so that `verify` starts quickly.
"""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from tfrbrowse.records.record import FeatureKey

if TYPE_CHECKING:
    import numpy as np

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")
RecordNumbers: TypeAlias = "Sequence[int] | np.ndarray"
Value = int | float | str
#: How many records of one finding a report lists.
MOST_LISTED = 10_000


@dataclass(frozen=True)
class Fault:
    """A kind of finding. The manual calls it a check."""

    name: str
    #: How bad the fault is, if it is real.
    severity: Severity
    #: Why it matters, in one line.
    why: str
    #: Whether it breaks a declaration, or no sound dataset could look like this.
    proven: bool = False
    #: Globs of the faults that cause this one. A record that has one of them is not listed twice.
    symptom_of: tuple[str, ...] = ()

    def at(self, severity: Severity) -> "Fault":
        """A note proves nothing, since it is about what sound data may do."""
        return replace(self, severity=severity, proven=self.proven and severity != "note")

    def proven_if(self, is_proven: bool) -> "Fault":
        return replace(self, proven=bool(is_proven))


#: Every kind of finding, by name. Each check adds its own when it is imported.
FAULTS: dict[str, Fault] = {}


def fault(
    name: str, severity: Severity, why: str, symptom_of: str = "", *, proven: bool = False
) -> Fault:
    """Declares a kind of finding. `symptom_of` is globs with spaces between them."""
    FAULTS[name] = Fault(name, severity, why, proven, tuple(symptom_of.split()))
    return FAULTS[name]


class Place(NamedTuple):
    """Where in a file a fault lies."""

    #: Empty for a fault that lies in no one file.
    file: str
    #: In uncompressed bytes.
    offset: int | None = None
    #: How many bytes cannot be read.
    size: int | None = None
    line: int | None = None

    @property
    def within_file(self) -> str:
        if self.line is not None:
            return f"line {self.line:,}"
        is_nowhere = self.offset is None or self.offset == self.size == 0
        return "" if is_nowhere else f"byte {self.offset:,}"


NOWHERE = Place("")


@dataclass(frozen=True, eq=False)
class Fix:
    """What to give a command so that the fault goes away."""

    #: Values for --put. They mend the faulty records, and change no other.
    put: tuple[str, ...] = ()
    #: Whether the finding's records are left out, apart from those that are `spared`.
    leaves_out: bool = False
    spared: RecordNumbers = ()
    #: Records with another fault, on which `put` would fail. They are left out too.
    barred: RecordNumbers = ()
    #: Any other options, by their Python names: {"shuffle": True}.
    options: Mapping[str, str | int | bool] = field(default_factory=dict)
    #: Values for --keep. They take the faulty items out of their records, and no sound one.
    keep: tuple[str, ...] = ()

    @property
    def edits(self) -> dict[str, tuple[str, ...]]:
        """The options that mend records, by their Python names. Empty if it mends none."""
        return {name: edits for name, edits in (("keep", self.keep), ("put", self.put)) if edits}


LEAVE_OUT = Fix(leaves_out=True)


@dataclass(frozen=True, eq=False)
class Finding:
    fault: Fault
    #: The key at fault, then any others that are involved. Empty for whole records or files.
    keys: tuple[FeatureKey, ...]
    #: What is wrong with the first of the records, or with the whole.
    cause: str
    fix: Fix | None = None
    #: In rising order, or the surest first where a model ranks them.
    records: RecordNumbers = ()
    #: Records that were counted, but whose numbers were not kept.
    unlisted: int = 0
    _: KW_ONLY
    #: By record: the step, frame, box or value at fault.
    positions: Mapping[int, int] = field(default_factory=dict)
    #: By record: the record that it is a copy of, here or in the data of --against.
    matches: Mapping[int, int] = field(default_factory=dict)
    #: Whether the `matches` are records of the data of --against.
    matches_other: bool = False
    #: By record: the value that `key` should probably have.
    suggested: Mapping[int, Value] = field(default_factory=dict)
    place: Place = NOWHERE
    #: A filter that finds the records.
    where: str | None = None
    #: Records that show a finding about the whole dataset, as --records takes them.
    examples: str | None = None
    #: Whether it is about all its keys alike, so that none of them heads it.
    is_joint: bool = False
    is_estimate: bool = False

    @property
    def check(self) -> str:
        return self.fault.name

    @property
    def severity(self) -> Severity:
        return self.fault.severity

    @property
    def proven(self) -> bool:
        return self.fault.proven

    @property
    def key(self) -> FeatureKey | None:
        return self.keys[0] if self.keys and not self.is_joint else None

    @property
    def label(self) -> str:
        """As --ignore and a saved description name it."""
        return f"{self.check}:{self.key.name}" if self.key else self.check

    @property
    def count(self) -> int:
        return len(self.records) + self.unlisted

    def listed(self, most: int = MOST_LISTED) -> list[int]:
        return [int(number) for number in self.records[:most]]

    def at(self, severity: Severity) -> "Finding":
        return replace(self, fault=self.fault.at(severity))

    def noted_if(self, is_meant: object) -> "Finding":
        """As a note, where there is a sign that the data is meant to be so."""
        return self.at("note") if is_meant else self

    def proven_if(self, is_proven: bool) -> "Finding":
        return replace(self, fault=self.fault.proven_if(is_proven))


def worst_first(findings: Sequence[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity))

"""What many records have in common: their keys, types, lengths and presence."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tfrbrowse.records.record import SECTIONS, Dtype, FeatureKey, Kind, Record
from tfrbrowse.storage.locations.paths import natural_key


class Extent(NamedTuple):
    low: int
    high: int


@dataclass
class FeatureSchema:
    #: Records that have the key, even empty or with no kind.
    present: int = 0
    #: Features of each dtype, a step counting as one; under None, those with no kind.
    dtypes: Counter[Dtype | None] = field(default_factory=Counter)
    #: Values in a feature or a step. None where no step was seen.
    lengths: Extent | None = None
    #: Steps in a feature list. None for a context feature.
    steps: Extent | None = None

    @property
    def dtype(self) -> str | None:
        found = [dtype for dtype in self.dtypes if dtype]
        return "mixed" if len(found) > 1 else next(iter(found), None)

    def merge(self, other: "FeatureSchema") -> None:
        self.present += other.present
        self.dtypes.update(other.dtypes)
        self.lengths = _union(self.lengths, other.lengths)
        self.steps = _union(self.steps, other.steps)

    def to_json(self) -> dict[str, Any]:
        low, high = self.lengths or (0, 0)
        report: dict[str, Any] = {"dtype": self.dtype, "present": self.present}
        report.update(min_len=low, max_len=high, no_kind=self.dtypes[None])
        if self.steps:
            report.update(min_steps=self.steps.low, max_steps=self.steps.high)
        if self.dtype == "mixed":
            report["dtypes"] = {dtype: count for dtype, count in self.dtypes.items() if dtype}
        return report


@dataclass
class Schema:
    kinds: Counter[Kind] = field(default_factory=Counter)
    context: dict[str, FeatureSchema] = field(default_factory=dict)
    sequence: dict[str, FeatureSchema] = field(default_factory=dict)

    @classmethod
    def of(cls, records: Iterable[Record]) -> "Schema":
        schema = cls()
        for record in records:
            schema.add(record)
        return schema

    @property
    def sampled(self) -> int:
        return self.kinds.total()

    @property
    def kind(self) -> Kind:
        if 2 * self.kinds["other"] > self.sampled:
            return "other"
        # A SequenceExample with no feature lists is the same bytes as an Example.
        return "sequence_example" if self.kinds["sequence_example"] else "example"

    def items(self) -> Iterator[tuple[FeatureKey, FeatureSchema]]:
        """Context first, each section in natural order."""
        for section in SECTIONS:
            features = getattr(self, section)
            for name in sorted(features, key=natural_key):
                yield FeatureKey(section, name), features[name]

    def add(self, record: Record) -> None:
        self.kinds[record.kind] += 1
        for name, (dtype, values) in record.context.items():
            known = self.context.get(name) or self.context.setdefault(name, FeatureSchema())
            known.present += 1
            known.dtypes[dtype] += 1
            known.lengths = _including(known.lengths, len(values))
        for name, steps in record.sequence.items():
            known = self.sequence.setdefault(name, FeatureSchema())
            known.present += 1
            known.steps = _including(known.steps, len(steps))
            for dtype, values in steps:
                known.dtypes[dtype] += 1
                known.lengths = _including(known.lengths, len(values))

    def merge(self, other: "Schema") -> None:
        self.kinds.update(other.kinds)
        for ours, theirs in (self.context, other.context), (self.sequence, other.sequence):
            for name, feature in theirs.items():
                ours.setdefault(name, FeatureSchema()).merge(feature)

    def to_json(self) -> dict[str, Any]:
        report: dict[str, Any] = {"kind": self.kind, "sampled": self.sampled}
        report.update(kinds=dict(self.kinds), context={}, sequence={})
        for key, feature in self.items():
            report[key.section][key.name] = feature.to_json()
        return report


def kinds_as_stored(kinds: Counter[Kind], stored_kind: Kind | None) -> Counter[Kind]:
    """Programs choose a parser by the kind, so a message with keys must not pass for an Example."""
    if stored_kind is None:
        return kinds
    keyed = kinds.total() - kinds["other"]
    return Counter({stored_kind: keyed}) + Counter({"other": kinds["other"]})


def _including(extent: Extent | None, count: int) -> Extent | None:
    if extent and extent.low <= count <= extent.high:
        return extent
    return _union(extent, Extent(count, count))


def _union(first: Extent | None, second: Extent | None) -> Extent | None:
    if first and second:
        return Extent(min(first.low, second.low), max(first.high, second.high))
    return first or second

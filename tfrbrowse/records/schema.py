"""What many records have in common: their keys, types, lengths and presence."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tfrbrowse.records.record import SECTIONS, Dtype, Feature, FeatureKey, Kind, Record, Section
from tfrbrowse.storage.locations.paths import natural_key


class Extent(NamedTuple):
    low: int
    high: int


@dataclass(frozen=True)
class FeatureSchema:
    """It never changes, so keys that are alike may share one."""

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

    @property
    def is_one_number(self) -> bool:
        """Whether no feature or step holds more than that."""
        return "bytes" not in self.dtypes and (self.lengths is None or self.lengths.high <= 1)

    @classmethod
    def of(cls, key: FeatureKey, features: Sequence[Feature]) -> "FeatureSchema":
        """Of one record's feature, or its steps."""
        lengths = [len(feature.values) for feature in features]
        return cls(
            1,
            Counter(feature.dtype for feature in features),
            Extent(min(lengths), max(lengths)) if lengths else None,
            Extent(len(lengths), len(lengths)) if key.section == "sequence" else None,
        )

    def merged(self, other: "FeatureSchema") -> "FeatureSchema":
        return FeatureSchema(
            self.present + other.present,
            self.dtypes + other.dtypes,
            _union(self.lengths, other.lengths),
            _union(self.steps, other.steps),
        )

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
        for key in record.keys():  # noqa: SIM118
            self.add_key(key.section, key.name, FeatureSchema.of(key, record.features(key) or ()))

    def add_key(self, section: Section, name: str, feature: FeatureSchema) -> None:
        features = getattr(self, section)
        features[name] = features[name].merged(feature) if name in features else feature

    def merge(self, other: "Schema") -> None:
        self.kinds.update(other.kinds)
        for section in SECTIONS:
            for name, feature in getattr(other, section).items():
                self.add_key(section, name, feature)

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


def _union(first: Extent | None, second: Extent | None) -> Extent | None:
    if first and second:
        return Extent(min(first.low, second.low), max(first.high, second.high))
    return first or second

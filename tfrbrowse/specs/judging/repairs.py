"""The nearest entry that fits the data. It keeps whatever was right."""

from dataclasses import replace
from typing import Any

from tfrbrowse.codec.spec import (
    FIXED,
    RAGGED,
    SPARSE,
    STEPS,
    VARIABLE,
    Call,
    Entry,
    FeatureSpec,
    Spec,
)
from tfrbrowse.records.keys import nearest_key
from tfrbrowse.records.record import Dtype, FeatureKey, Section
from tfrbrowse.records.schema import FeatureSchema, Schema
from tfrbrowse.specs.judging.validity import default_fault, unpacked

_FILLERS: dict[Dtype, Any] = {"int64": -1, "float": 0.0, "bytes": ""}
_MOST_GUESSES = 200


class SpecAndData:
    """What the records hold, set against the spec: in particular, which key a missing one meant."""

    def __init__(self, spec: Spec, schema: Schema, noun: str = "record") -> None:
        self.spec = spec
        self.schema = schema
        #: What one Example is called: a record, or the context or an item of a ranking list.
        self.noun = noun
        read = {key for entry in spec.entries for key in (entry.stored, *entry.index_keys)}
        self._unread = {key: facts for key, facts in schema.items() if key not in read}
        self._meant: dict[FeatureKey, FeatureKey | None] = {}

    def facts(self, key: FeatureKey) -> FeatureSchema | None:
        return getattr(self.schema, key.section).get(key.name)

    def is_everywhere(self, facts: FeatureSchema) -> bool:
        return facts.present == self.schema.sampled - self.schema.kinds["other"]

    def meant(self, key: FeatureKey, dtype: Dtype | None) -> FeatureKey | None:
        """The stored key that the spec's author had in mind. No two missing keys get the same."""
        if self.facts(key):
            return key
        if self.facts(moved := across(key)):
            return moved
        if key not in self._meant and len(self._meant) < _MOST_GUESSES:
            self._meant[key] = found = self._nearest(key.name, dtype)
            self._unread.pop(found or key, None)
        return self._meant.get(key)

    def spare(self, section: Section, dtype: Dtype | None) -> list[FeatureKey]:
        """The keys of that type which the spec does not read, and no missing key is like."""
        unread = self._unread.items()
        return [key for key, facts in unread if (key.section, facts.dtype) == (section, dtype)]

    def _nearest(self, name: str, dtype: Dtype | None) -> FeatureKey | None:
        alike = [key for key, facts in self._unread.items() if facts.dtype == dtype]
        for keys in alike, self._unread:
            by_name = {key.name: key for key in keys}
            if (nearest := nearest_key(name, by_name)) is not None:
                return by_name[nearest]
        return None


def across(key: FeatureKey) -> FeatureKey:
    return FeatureKey("sequence" if key.section == "context" else "context", key.name)


def repaired(entry: Entry, evidence: SpecAndData, is_sequence: bool) -> Entry | None:
    """None where nothing can read it."""
    feature = unpacked(entry.feature)
    if isinstance(inner := feature.get("value"), tuple) and inner:
        feature = inner[0] if isinstance(inner[0], FeatureSpec) else feature
    key = evidence.meant(entry.stored, feature.dtype)
    if key is None or (facts := evidence.facts(key)) is None:
        return _without_data(replace(entry, feature=feature), is_sequence)
    if facts.dtype == "mixed":
        return None
    dtype = next((stored for stored in facts.dtypes if stored), feature.dtype or "bytes")
    is_alias = entry.stored.name != entry.key
    if feature.is_composite and (feature.dtype != dtype or key != entry.stored):
        changes = {"dtype": FeatureSpec.of(RAGGED, dtype).get("dtype")}
        changes |= {"value_key": key.name} if is_alias else {}
        changed = FeatureSpec(feature.kind, feature.arguments | changes)
        return Entry(key.section, entry.key if is_alias else key.name, changed)
    if feature.kind in (RAGGED, SPARSE) and is_alias:
        return Entry(key.section, entry.key, FeatureSpec.of(RAGGED, dtype, value_key=key.name))
    # The items of a ranking list take the features of an Example, however they are stored.
    section: Section = "context" if evidence.spec.ranking else key.section
    fitted = fitting(facts, evidence.is_everywhere(facts), section, is_sequence, dtype, feature)
    return Entry(key.section, key.name, fitted)


def fitting(
    facts: FeatureSchema,
    is_everywhere: bool,
    section: Section,
    is_sequence: bool,
    dtype: Dtype,
    old: FeatureSpec | None = None,
) -> FeatureSpec:
    """The feature that reads these values, as like `old` as can be."""
    old = old or FeatureSpec(FIXED, {})
    if old.kind in (VARIABLE, RAGGED):
        return FeatureSpec.of(old.kind, dtype)
    low, high = facts.lengths or (old.size, old.size)
    has_blanks = bool(facts.dtypes[None])
    shape = old.get("shape") if old.shape is not None and old.size == high else _shape_of(high)
    if section == "sequence":
        if low != high or has_blanks or not high:
            return FeatureSpec.of(RAGGED, dtype)
        is_optional = not is_everywhere or bool(old.get("allow_missing"))
        extra: dict[str, Any] = {"allow_missing": True} if is_optional else {}
        return FeatureSpec.of(STEPS, dtype, shape=shape, **extra)
    if low != high or has_blanks or not high or (old.kind == STEPS and not is_sequence):
        if is_sequence:
            return FeatureSpec.of(RAGGED, dtype)
        return _steps_of_example(old, dtype, low, high)
    plain = FeatureSpec.of(FIXED, dtype, shape=shape)
    if is_everywhere and not old.has_default:
        return plain
    defaults = (
        FeatureSpec(FIXED, plain.arguments | {"default_value": d}) for d in _defaults(old, plain)
    )
    return next(candidate for candidate in defaults if not default_fault(candidate, section))


def _shape_of(length: int) -> list[int]:
    return [] if length == 1 else [length]


def _steps_of_example(old: FeatureSpec, dtype: Dtype, low: int, high: int) -> FeatureSpec:
    """Keeps a shape such as [None, 4] or [4] for one step, where the lengths allow."""
    given = old.get("shape") if isinstance(old.get("shape"), list | tuple) else []
    step = given if old.kind == STEPS else type(given)()
    if given and given[0] in (None, -1):
        step = given[1:]
    kept = FeatureSpec.of(STEPS, dtype, shape=step, allow_missing=True)
    is_news = kept.arguments != {name: old.get(name) for name in kept.arguments}
    if is_news and kept.shape and kept.size and not (low % kept.size or high % kept.size):
        return kept
    return FeatureSpec.of(STEPS, dtype, shape=[] if step else step, allow_missing=True)


def _defaults(old: FeatureSpec, new: FeatureSpec) -> list[Any]:
    """The user's own first, then its first value repeated or converted, then ours."""
    given = first = old.get("default_value")
    while isinstance(first, list | tuple) and first:
        first = first[0]
    if isinstance(given, Call) and (old.shape, old.dtype) == (new.shape, new.dtype):
        return [given]
    if isinstance(first, bool) or (isinstance(first, float) and new.dtype == "int64"):
        given, first = None, int(first) if float(first).is_integer() else None

    def filled(value: Any) -> Any:
        return [value] * new.size if new.shape else value

    ours = filled(_FILLERS[new.dtype or "bytes"])
    if not isinstance(first, int | float | str | bytes):
        return [ours]
    return [filled(first), ours] if given is None else [given, filled(first), ours]


def _without_data(entry: Entry, is_sequence: bool) -> Entry | None:
    """A key that no record has is dropped, unless it was optional all along."""
    feature = entry.feature
    if feature.kind != FIXED or not feature.has_default or entry.section != "context":
        return None
    sizes = FeatureSchema(lengths=None)
    return replace(
        entry,
        feature=fitting(sizes, False, "context", is_sequence, feature.dtype or "int64", feature),
    )

"""What the user does to a record, as a line of the patch; and such a line in words. No widgets."""

import base64
import json
import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from tfrbrowse.codec.patch import LARGEST_EXACT, Correction, Json
from tfrbrowse.description.model import Description
from tfrbrowse.display.table.titles import short_titles
from tfrbrowse.display.values import brief_float_text, float_text
from tfrbrowse.errors import UsageError
from tfrbrowse.records.record import Feature, FeatureKey, Record

#: Up to this many characters, a key that lost values is written out, which is easier to read.
_LONGEST_PUT = 200
_Value = int | float | bytes


@dataclass(frozen=True)
class Spot:
    """The values that one change replaces."""

    key: FeatureKey
    #: In a feature list; None for all its steps.
    step: int | None = None
    #: Among the values of the key or the step; None for all of them.
    index: int | None = None

    def __str__(self) -> str:
        places = (place for place in (self.step, self.index) if place is not None)
        return self.key.name + "".join(f"[{place}]" for place in places)

    def read(self, record: Record) -> Json:
        """None where the record has nothing here."""
        value = key_json(record, self.key)
        for place in self.step, self.index:
            if place is not None:
                value = value[place] if isinstance(value, list) and place < len(value) else None
        return value

    def put(self, record: Record, new: Json) -> dict[str, Json]:
        """The key's values, with `new` in this spot."""
        if self.step is None and self.index is None:
            return {self.key.name: new}
        if self.read(record) is None:
            raise UsageError(f"This record has no {self}.")
        whole = inner = key_json(record, self.key)
        *outer, last = (place for place in (self.step, self.index) if place is not None)
        for place in outer:
            assert isinstance(inner, list)
            inner = inner[place]
        assert isinstance(inner, list)
        inner[last] = new
        return {self.key.name: whole}


class LabelClass(NamedTuple):
    #: None for a label that is stored only as text.
    number: int | None
    name: str

    def __str__(self) -> str:
        return self.name if self.number is None else f"{self.number} {self.name}".strip()


class LabelClasses(NamedTuple):
    """The keys that hold a class as a number and as a name, and the classes that are known."""

    label: FeatureKey | None
    names: FeatureKey | None
    known: list[LabelClass]

    @staticmethod
    def are_held_by(key: FeatureKey, description: Description) -> bool:
        known = description[key]
        is_label = known.role in ("label", "names") or bool(known.classes)
        return is_label and known.dtype in ("int64", "bytes")

    @classmethod
    def of(
        cls, key: FeatureKey, description: Description, sample: Iterable[Record]
    ) -> "LabelClasses":
        """Where the data spells its classes out, that comes before a label map's spelling."""
        if description[key].role == "names":
            key = description.referent(key) or key
        if description[key].dtype == "bytes":
            texts = {_text(name) for record in sample for name in values_of(record, key)}
            return cls(None, key, [LabelClass(None, text) for text in sorted(texts)])
        names = next(iter(description.with_role("names", of=key)), None)
        by_number = {n: name for n, name in enumerate(description[key].classes) if name}
        seen = Counter[tuple[_Value, _Value]]()
        for record in sample if names or not by_number else ():
            numbers = values_of(record, key)
            spellings = values_of(record, names) if names else [b""] * len(numbers)
            if len(numbers) == len(spellings):
                seen.update(zip(numbers, spellings, strict=True))
        for (number, name), _ in reversed(seen.most_common()):
            if isinstance(number, int):
                by_number[number] = _text(name)
        return cls(key, names, [LabelClass(*pair) for pair in sorted(by_number.items())])

    def typed(self, text: str) -> LabelClass | None:
        """A class that is not among the known, if `text` says all that must be stored."""
        if self.label is None:
            return LabelClass(None, text) if text else None
        number, _, name = text.partition(" ")
        if not re.fullmatch(r"-?[0-9]{1,18}", number) or bool(name) != bool(self.names):
            return None
        is_taken = any(known.number == int(number) for known in self.known)
        return None if is_taken else LabelClass(int(number), name.strip())

    def at(self, record: Record, spot: Spot) -> LabelClass | None:
        number, name = (
            _single(replace(spot, key=key).read(record)) if key else None for key in self[:2]
        )
        if not isinstance(number, int):
            return LabelClass(None, name) if isinstance(name, str) else None
        usual = next((known.name for known in self.known if known.number == number), "")
        return LabelClass(number, name if isinstance(name, str) else usual)

    def put(self, record: Record, spot: Spot, new: LabelClass) -> dict[str, Json]:
        """The number and the name change together, if the record has both."""
        put: dict[str, Json] = {}
        for key, value in (self.label, new.number), (self.names, new.name):
            if key and (key == spot.key or record.features(key)):
                put |= replace(spot, key=key).put(record, [value] if spot.index is None else value)
        return put


def key_json(record: Record, key: FeatureKey) -> Json:
    """The key's values, in the form that `put` stores as they are."""
    features = record.features(key)
    if features is None:
        return None
    steps: list[Json] = [_feature_json(feature) for feature in features]
    return steps if key.section == "sequence" else steps[0]


def difference(number: int, old: Record, new: Record) -> Correction:
    """A key that only lost values is cut, so that a trimmed episode's frames are not copied."""
    put: dict[str, Json] = {}
    cut: dict[str, list[list[int]]] = {}
    for key in old.keys():  # noqa: SIM118
        before, after = key_json(old, key), key_json(new, key)
        if before == after:
            continue
        ranges = None
        if isinstance(before, list) and isinstance(after, list):
            ranges = _left_out(before, after) if len(json.dumps(after)) > _LONGEST_PUT else None
        if ranges and (key.section == "sequence" or key.name not in old.sequence):
            cut[key.name] = ranges
        else:
            put[key.name] = after
    return Correction(number, put, cut)


def in_words(correction: Correction) -> str:
    if correction.remove:
        return f"removed: {correction.why}" if correction.why else "removed"
    titles = short_titles(correction.put.keys())
    puts = [f"{titles.get(name, name)} = {_brief(new)}" for name, new in correction.put.items()]
    return correction.why or ", ".join([*puts, *(f"cut {name}" for name in correction.cut)])


def _brief(value: Json) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_brief, value[:4]))}{', …' if len(value) > 4 else ''}]"
    return brief_float_text(value) if isinstance(value, float) else json.dumps(value)[:40]


def _left_out(before: list[Json], after: list[Json]) -> list[list[int]] | None:
    """The ranges of `before` without which it is `after`; None if there are none such."""
    ranges: list[list[int]] = []
    matched = 0
    for place, value in enumerate(before):
        if matched < len(after) and value == after[matched] and repr(value) == repr(after[matched]):
            matched += 1
        elif ranges and ranges[-1][1] == place:
            ranges[-1][1] += 1
        else:
            ranges.append([place, place + 1])
    return ranges if matched == len(after) else None


def _single(value: Json) -> Json:
    return value[0] if isinstance(value, list) and value else value


def _text(value: _Value) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def values_of(record: Record, key: FeatureKey) -> list[_Value]:
    return [value for feature in record.features(key) or () for value in feature.values]


def _feature_json(feature: Feature) -> Json:
    return [_value_json(value) for value in feature.values] if feature.dtype else {}


def _value_json(value: _Value) -> Json:
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return {"b64": base64.b64encode(value).decode()}
    if isinstance(value, int):
        return value
    if not math.isfinite(value):
        return json.dumps(value)
    # The shortest text of a large number would look like one that float32 cannot hold.
    return value if abs(value) > LARGEST_EXACT else float(float_text(value))

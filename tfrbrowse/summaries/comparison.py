"""How two datasets differ, going by their summaries; and how two records do."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from tfrbrowse.description.model import Description
from tfrbrowse.display.safe import safe
from tfrbrowse.display.schema_text import KIND_NAMES, percent_text
from tfrbrowse.display.values import counted, feature_text, size_text, type_text, value_text
from tfrbrowse.records.record import Feature, FeatureKey, Record
from tfrbrowse.summaries.drift import departures, distribution_of
from tfrbrowse.summaries.features import FeatureStats
from tfrbrowse.summaries.hashing import bits_of
from tfrbrowse.summaries.summary import Summary
from tfrbrowse.summaries.text import extent_text

_TEXT_WIDTH = 40


class Difference(NamedTuple):
    key: FeatureKey | None
    what: str
    #: Safe text for each side.
    a: str
    b: str
    #: For drift, from 0 to 1.
    distance: float | None = None

    def texts(self) -> list[str]:
        distance = "" if self.distance is None else f"{self.distance:.2f}"
        return [safe(self.key.name, 200) if self.key else "", self.what, self.a, self.b, distance]


def schema_differences(a: Summary, b: Summary) -> Iterator[Difference]:
    kinds = [", ".join(KIND_NAMES[kind] for kind in sorted(+side.kinds)) for side in (a, b)]
    if kinds[0] != kinds[1] and all(kinds):
        yield Difference(None, "kind", kinds[0], kinds[1])
    for key in dict(a.items()) | dict(b.items()):
        ours, theirs = a.features.get(key), b.features.get(key)
        if not (ours and theirs):
            sides = [_dtypes(side) if side else "absent" for side in (ours, theirs)]
            yield Difference(key, f"only in {'A' if ours else 'B'}", sides[0], sides[1])
            continue
        if ours.by_dtype.keys() != theirs.by_dtype.keys():
            yield Difference(key, "dtype", _dtypes(ours), _dtypes(theirs))
        extents = {"length": (ours.lengths, theirs.lengths), "steps": (ours.steps, theirs.steps)}
        for what, (here, there) in extents.items():
            # Where both vary, their extremes differ by chance.
            is_fixed = here and there and (here.low == here.high or there.low == there.high)
            if here and there and is_fixed and extent_text(here) != extent_text(there):
                yield Difference(key, what, extent_text(here), extent_text(there))
        if (ours.present == a.records) != (theirs.present == b.records):
            present = percent_text(ours.present, a.records), percent_text(theirs.present, b.records)
            yield Difference(key, "present", *present)


def differences(
    a: Summary, b: Summary, descriptions: tuple[Description, Description]
) -> tuple[list[Difference], list[Difference]]:
    """Those of the schemas, and the drift from A to B with the largest first."""
    schema, drift = list(schema_differences(a, b)), []
    told = {(difference.key, difference.what) for difference in schema}
    saved = {}
    for key, stats in a.items():
        if key in b.features:
            ours, theirs = (description[key] for description in descriptions)
            saved[key] = distribution_of(key, ours, stats, a.records)
            # Times may move on, so this is the only sign of seconds that became milliseconds.
            if ours.unit and theirs.unit and ours.unit != theirs.unit:
                schema.append(Difference(key, "unit", ours.unit, theirs.unit))
    for key, shifts in departures(saved, b, descriptions[0].labels).items():
        for shift in shifts:
            if (key, shift.what) in told:
                continue
            if shift.what == "present":
                schema.append(Difference(key, shift.what, *shift.sides))
            else:
                drift.append(
                    Difference(key, shift.what, *shift.sides, abs(shift.now - shift.saved))
                )
    return schema, sorted(drift, key=lambda difference: -(difference.distance or 0))


def record_differences(a: Record, b: Record) -> Iterator[Difference]:
    if "other" in (a.kind, b.kind):
        sides = [f"{KIND_NAMES[side.kind]}, {size_text(len(side.payload))}" for side in (a, b)]
        yield Difference(None, "payload", sides[0], sides[1])
        return
    for key in sorted({*a.keys(), *b.keys()}):
        ours, theirs = a.features(key), b.features(key)
        if ours is None or theirs is None:
            shown = ours if theirs is None else theirs
            text = counted(len(shown or ()), "step")
            text = (
                feature_text(shown[0], _TEXT_WIDTH) if shown and key.section == "context" else text
            )
            sides = [text, "absent"] if theirs is None else ["absent", text]
            yield Difference(key, f"only in {'A' if theirs is None else 'B'}", sides[0], sides[1])
        elif len(ours) != len(theirs):
            yield Difference(key, "steps", f"{len(ours):,}", f"{len(theirs):,}")
        else:
            for step, pair in enumerate(zip(ours, theirs, strict=True)):
                if found := _first_difference(*pair):
                    place = f"step {step}, " if key.section == "sequence" else ""
                    yield Difference(key, place + found[0], found[1], found[2])
                    break


def _first_difference(a: Feature, b: Feature) -> tuple[str, str, str] | None:
    if a.dtype != b.dtype or len(a.values) != len(b.values):
        return "dtype" if a.dtype != b.dtype else "length", type_text(a), type_text(b)
    x, y = a.array(), b.array()
    if isinstance(x, np.ndarray) and isinstance(y, np.ndarray):
        # By their bits, so that NaN equals NaN.
        unequal = np.flatnonzero(bits_of(x) != bits_of(y)).tolist()
    else:
        unequal = [i for i in range(len(x)) if x[i] != y[i]]
    if not unequal:
        return None
    ours, theirs = a.values[unequal[0]], b.values[unequal[0]]
    what = "value" if len(x) == 1 else f"value {unequal[0]}"
    texts = value_text(ours, _TEXT_WIDTH), value_text(theirs, _TEXT_WIDTH)
    if texts[0] == texts[1] and isinstance(ours, bytes):
        byte = next(i for i, (p, q) in enumerate(zip_longest(ours, theirs)) if p != q)
        what += f", from byte {byte:,}"
    if len(unequal) > 1:
        what += f" and {len(unequal) - 1:,} more"
    return what, *texts


def _dtypes(feature: FeatureStats) -> str:
    return "+".join(sorted(feature.by_dtype)) or "no kind"

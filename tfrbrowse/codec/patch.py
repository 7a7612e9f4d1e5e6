"""The patch file: corrections by hand, as JSON Lines. docs/corrections.md describes the format.

A correction names values and positions, never roles or groups. So it does the same to its record
whatever a later version, or --as, makes of the keys.
"""

import base64
import hashlib
import json
import math
from collections.abc import Callable, Mapping, MutableSequence, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

from tfrbrowse.errors import DataError, UsageError
from tfrbrowse.records import protos
from tfrbrowse.records.keys import nearest_key
from tfrbrowse.records.record import Dtype, FeatureKey, Record

VERSION = 1
HEADER = json.dumps({"version": VERSION})
Json: TypeAlias = "None | int | float | str | list[Json] | dict[str, Json]"
#: Each field of a line, its type, and what to call that in a message.
_FIELDS: dict[str, tuple[type, str]] = {
    "record": (int, "a record's number"),
    "put": (dict, 'keys and their values, as in {"label": [3]}'),
    "cut": (dict, 'keys and ranges of positions, as in {"frames": [[0, 5]]}'),
    "remove": (bool, "true or false"),
    "why": (str, "text"),
    "fingerprint": (str, "text"),
}
_NAMED_FLOATS = ("NaN", "Infinity", "-Infinity")
#: float32 holds every whole number up to this one.
LARGEST_EXACT = 2**24


class Unfit(DataError):
    """A correction is malformed, or does not suit its record. The caller adds the line."""


def fingerprint(payload: bytes) -> str:
    return hashlib.sha256(payload).hexdigest()[:16]


@dataclass(frozen=True)
class Correction:
    """One line. `cut` comes before `put`."""

    record: int
    #: The new values of keys, as `--to jsonl` writes them. None takes the key away.
    put: Mapping[str, Json] = field(default_factory=dict)
    #: For each key, the values or steps that go, as [start, stop] pairs.
    cut: Mapping[str, Sequence[Sequence[int]]] = field(default_factory=dict)
    remove: bool = False
    why: str = ""
    #: Of the record as it is stored, before any correction.
    fingerprint: str | None = None
    line: int = field(default=0, compare=False)

    def to_line(self) -> str:
        required = ("record",) if self.put or self.cut else ("record", "remove")
        names = (name for name in _FIELDS if name in required or getattr(self, name))
        return json.dumps({name: getattr(self, name) for name in names})

    def fits(self, stored: bytes) -> bool:
        return self.fingerprint in (None, fingerprint(stored))

    def applied(self, payload: bytes, dtypes: Mapping[FeatureKey, Dtype]) -> bytes:
        """`dtypes` are those of other records, for a key that has none in this one."""
        if not (self.put or self.cut):
            return payload
        record = Record(payload)
        if record.kind == "other":
            raise Unfit("it is neither an Example nor a SequenceExample, so it has no keys")
        message = protos.SequenceExample.FromString(payload)
        for name, ranges in self.cut.items():
            _cut(message, record, name, ranges)
        for name, value in self.put.items():
            _put(message, record, name, value, dtypes)
        return bytes(message.SerializeToString(deterministic=True))


@dataclass(frozen=True)
class Patch:
    corrections: tuple[Correction, ...] = ()

    @classmethod
    def parse(cls, data: bytes, path: str) -> "Patch":
        corrections, has_version = [], False
        for number, line in enumerate(_as_utf8(data).split(b"\n"), 1):
            if not line.strip():
                continue
            try:
                fields = _json_object(line)
                if "version" in fields:
                    has_version = _check_version(fields)
                elif not has_version:
                    raise Unfit(f"a patch starts with the line {HEADER}")
                else:
                    corrections.append(_correction(fields, number))
            except Unfit as error:
                raise UsageError(f"{path}, line {number}: {error}.") from None
        return cls(tuple(corrections))

    @cached_property
    def by_record(self) -> dict[int, list[Correction]]:
        """A record's corrections are applied in the order of their lines."""
        grouped: dict[int, list[Correction]] = {}
        for correction in self.corrections:
            grouped.setdefault(correction.record, []).append(correction)
        return grouped


# Reading a line


def _as_utf8(data: bytes) -> bytes:
    """PowerShell writes UTF-16, and Notepad a byte-order mark."""
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        return data.decode("utf-16", "replace").encode()
    return data.removeprefix(b"\xef\xbb\xbf")


def _json_object(line: bytes) -> dict[str, Any]:
    try:
        fields = json.loads(line.decode(), object_pairs_hook=_without_repeats)
    except UnicodeDecodeError:
        raise Unfit("it is not UTF-8 text") from None
    except json.JSONDecodeError as error:
        raise Unfit(f"it is not JSON at column {error.colno} ({error.msg})") from None
    except (RecursionError, ValueError):
        raise Unfit("it is nested too deeply, or has too long a number") from None
    if not isinstance(fields, dict):
        raise Unfit('each line is one object, as in {"record": 17, "put": {"label": [3]}}')
    return fields


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields:
            raise Unfit(f'"{name}" is given twice')
        fields[name] = value
    return fields


def _check_version(fields: dict[str, Any]) -> bool:
    if fields["version"] != VERSION:
        raise Unfit(f"this tfrbrowse reads version {VERSION}, not {_shown(fields['version'])}")
    if not fields.keys().isdisjoint(_FIELDS):
        raise Unfit(f"{HEADER} needs a line of its own")
    return True


def _correction(fields: dict[str, Any], line: int) -> Correction:
    for name, value in fields.items():
        if name not in _FIELDS:
            nearest = nearest_key(name, _FIELDS)
            advice = f'did you mean "{nearest}"' if nearest else f"use {', '.join(_FIELDS)}"
            raise Unfit(f"there is no field {_shown(name)}; {advice}")
        kind, words = _FIELDS[name]
        if type(value) is not kind:
            raise Unfit(f'"{name}" takes {words}, not {_shown(value)}')
    if fields.get("record", -1) < 0:
        raise Unfit('it needs "record", a number from 0')
    if fields.keys().isdisjoint(("put", "cut", "remove")):
        raise Unfit('it needs "put", "cut" or "remove"')
    return Correction(**fields, line=line)


def _shown(value: object) -> str:
    text = json.dumps(value)
    return text if len(text) <= 40 else f"{text[:39]}…"


# Changing a record


def _cut(message: Any, record: Record, name: str, ranges: Sequence[Sequence[int]]) -> None:
    items: MutableSequence[object]
    if name in record.sequence:
        items = message.feature_lists.feature_list[name].feature
    elif name in record.context and (dtype := record.context[name].dtype):
        items = getattr(message.context.feature[name], f"{dtype}_list").value
    else:
        raise Unfit(f"it has no values of {name} to cut")
    try:
        edges = [edge for start, stop in ranges for edge in (start, stop)]
    except (TypeError, ValueError):
        edges = [-1]
    are_inside = all(type(edge) is int and 0 <= edge <= len(items) for edge in edges)
    if not are_inside or edges != sorted(edges):
        raise Unfit(f"the cut of {name} needs rising [start, stop] pairs within 0 to {len(items)}")
    for start, stop in reversed(ranges):
        del items[start:stop]


def _put(
    message: Any, record: Record, name: str, value: Json, dtypes: Mapping[FeatureKey, Dtype]
) -> None:
    key = _key_meant(record, name, value, dtypes)
    is_list = key.section == "sequence"
    entries = message.feature_lists.feature_list if is_list else message.context.feature
    old = record.features(key)
    if old is not None:
        del entries[name]
    if value is None:
        return
    steps: Json = value if is_list else [value]
    if not isinstance(steps, list):
        raise Unfit(f"{name} is a feature list, and takes a list for each step, as in [[1], [2]]")
    kinds = [step.dtype for step in old or ()]
    dtype = next(filter(None, kinds), None) or dtypes.get(key) or _dtype_of(steps)
    try:
        entry = entries[name]
    except ValueError:
        raise Unfit(f"the key {_shown(name)} is not UTF-8 text") from None
    entry.SetInParent()
    for place, step in enumerate(steps):
        feature = entry.feature.add() if is_list else entry
        if step not in ({}, None):
            own_dtype = (kinds[place] if len(kinds) == len(steps) else None) or dtype
            _fill(feature, name, own_dtype, step if isinstance(step, list) else [step])


def _key_meant(
    record: Record, name: str, value: Json, dtypes: Mapping[FeatureKey, Dtype]
) -> FeatureKey:
    """The section that has the name. Where both or neither do, a list of lists means steps."""
    keys = [FeatureKey("context", name), FeatureKey("sequence", name)]
    known = [key for key in keys if record.features(key) is not None]
    known = known or [key for key in keys if key in dtypes]
    has_steps = isinstance(value, list) and any(isinstance(step, list) for step in value)
    key = known[0] if len(known) == 1 else keys[has_steps]
    if key.section == "sequence" and not known and record.kind == "example":
        raise Unfit(f"it is an Example, so {name} takes one flat list")
    return key


def _dtype_of(steps: list[Json]) -> Dtype | None:
    """For a key that is new to the data."""
    items = [item for step in steps for item in (step if isinstance(step, list) else [step])]
    if any(isinstance(item, float) for item in items):
        return "float"
    return None if not items else "int64" if isinstance(items[0], int) else "bytes"


def _fill(feature: Any, name: str, dtype: Dtype | None, items: list[Json]) -> None:
    if dtype is None:
        raise Unfit(f"no record tells the dtype of {name}; write {{}} for a key with no kind")
    values = getattr(feature, f"{dtype}_list")
    values.SetInParent()
    for item in items:
        try:
            values.value.append(_STORED[dtype](item))
        except (TypeError, ValueError, OverflowError):
            raise Unfit(f"{name} is {dtype}, and cannot hold {_shown(item)}") from None


def _stored_integer(item: Any) -> int:
    if int(item) != item:
        raise ValueError
    return int(item)


def _stored_float(item: Any) -> float:
    if not isinstance(item, int | float) and item not in _NAMED_FLOATS:
        raise TypeError
    if LARGEST_EXACT < abs(float(item)) < math.inf:
        import numpy as np

        from tfrbrowse.codec.narrowing import first_harm

        if harm := first_harm(np.array([float(item)])):
            raise Unfit(harm.cause)
    return float(item)


def _stored_bytes(item: Any) -> bytes:
    if isinstance(item, dict) and item.keys() == {"b64"}:
        return base64.b64decode(item["b64"], validate=True)
    return str.encode(item)


_STORED: dict[Dtype, Callable[[Any], object]] = {
    "int64": _stored_integer,
    "float": _stored_float,
    "bytes": _stored_bytes,
}

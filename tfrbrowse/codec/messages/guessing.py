"""A type for messages that come without one, worked out from the wire format of a sample."""

import hashlib
import struct
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from math import inf
from typing import Any

from tfrbrowse.codec.messages.fields import REPEATED, SINGLE
from tfrbrowse.content.detection import is_text
from tfrbrowse.records import wire
from tfrbrowse.records.proto_files import ProtoFile

#: People number fields from 1, and extensions from 1000 or so. Random bytes give larger numbers.
_LARGEST_NUMBER = 4095
_DEEPEST = 12
#: So many values of a field settle its type, and so many fields of a message its members.
_MOST_VALUES, _MOST_FIELDS = 512, 100_000
#: Four or eight bytes are a float if its size is that of a measurement, and otherwise an integer.
_SMALLEST_FLOAT, _LARGEST_FLOAT = 1e-30, 1e30
_FIXED = {wire.FIXED32: ("<f", "float", "sfixed32"), wire.FIXED64: ("<d", "double", "sfixed64")}


@dataclass(frozen=True)
class GuessedType:
    #: The name and the fields of each message, as a ProtoFile takes them. The outermost is M.
    messages: tuple[tuple[str, str], ...]
    name = ""

    def message_class(self) -> Any:
        return _proto_file(self.messages).message("M")


@cache
def _proto_file(messages: tuple[tuple[str, str], ...]) -> ProtoFile:
    package = f"guess{hashlib.sha256(repr(messages).encode()).hexdigest()[:16]}"
    return ProtoFile(f"{package}.proto", package, dict(messages))


def guess_type(sample: Sequence[bytes]) -> GuessedType | None:
    """None unless most of the payloads are messages."""
    parsed = [fields for payload in sample if (fields := _fields_of(payload))]
    if 2 * len(parsed) <= len(sample):
        return None
    messages: dict[str, str] = {}
    _declare("M", parsed, messages)
    return GuessedType(tuple(messages.items()))


def _fields_of(value: bytes) -> list[wire.WireField] | None:
    fields = []
    try:
        for field in wire.fields(value):
            if field.number > _LARGEST_NUMBER:
                return None
            fields.append(field)
            if len(fields) == _MOST_FIELDS:
                break
    except wire.WireError:
        return None
    return fields


def _declare(name: str, sample: list[list[wire.WireField]], messages: dict[str, str]) -> None:
    by_number: defaultdict[int, list[wire.WireField]] = defaultdict(list)
    for fields in sample:
        for field in fields:
            by_number[field.number].append(field)
    repeated = set()
    for fields in sample:
        counts = Counter(field.number for field in fields)
        repeated |= {number for number, count in counts.items() if count > 1}
    members = []
    for number, fields in sorted(by_number.items()):
        wire_type = Counter(field.wire_type for field in fields).most_common(1)[0][0]
        values = [field.value for field in fields if field.wire_type == wire_type]
        spread = values[:: len(values) // _MOST_VALUES + 1]
        kind = _type_of(f"{name}_{number}", wire_type, spread, messages)
        # Of a field that is declared single and occurs twice, protobuf would keep only the last.
        members.append(f"{number}:{REPEATED if number in repeated else SINGLE}{number}:*{kind}")
    messages[name] = " ".join(members)


def _type_of(name: str, wire_type: int, values: list[Any], messages: dict[str, str]) -> str:
    """A message is declared under `name`."""
    if wire_type == wire.VARINT:
        return "int64"
    if wire_type in _FIXED:
        layout, float_type, integer_type = _FIXED[wire_type]
        sizes = [abs(struct.unpack(layout, value)[0]) for value in values]
        is_odd = any(0 < size < _SMALLEST_FLOAT or _LARGEST_FLOAT < size < inf for size in sizes)
        return integer_type if is_odd else float_type
    filled = list(filter(None, values))
    # Short words often parse by chance. A message that starts with a string starts with "\n".
    are_words = all(is_text(value) and not value.startswith(b"\n") for value in filled)
    if are_words or name.count("_") > _DEEPEST:
        return "bytes"
    inner = []
    for value in filled:
        if (fields := _fields_of(value)) is None:
            return "bytes"
        inner.append(fields)
    _declare(name, inner, messages)
    return name

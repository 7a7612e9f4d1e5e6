"""Any protobuf message as an Example, in which the path to each field is a key.

A repeated message is a group, like a list of objects in JSON. A field that each item has once
gives a list. Any other gives a feature list with a step for each item, and so stays in line.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.unknown_fields import UnknownFieldSet

from tfrbrowse.codec.messages.layout import OWN_FORM
from tfrbrowse.codec.narrowing import LARGEST_EXACT_INTEGER, first_harm
from tfrbrowse.codec.payloads import Payloads
from tfrbrowse.content.kinds import messages
from tfrbrowse.content.kinds.protos import TENSOR
from tfrbrowse.content.meaning import Meaning
from tfrbrowse.description.model import Declaration, Description
from tfrbrowse.records import wire
from tfrbrowse.records.record import Dtype, Feature, Kind, Record, example

#: A key, the kind of its values, and some of them. "double" is not yet a dtype.
_Leaf = tuple[str, str, Sequence[Any]]
_KINDS = {
    FieldDescriptor.CPPTYPE_FLOAT: "float",
    FieldDescriptor.CPPTYPE_DOUBLE: "double",
    FieldDescriptor.CPPTYPE_STRING: "bytes",
}
_DTYPES: dict[str, Dtype] = {
    "int64": "int64",
    "float": "float",
    "double": "float",
    "bytes": "bytes",
}
_RAW_DOUBLES = Meaning("raw", dtype="float64")
_NO_FEATURE = Feature(None, ())
#: In a guessed type every field is declared repeated, and its name says whether it was seen to be.
REPEATED, SINGLE = "repeated", "single"


class MessageType(Protocol):
    @property
    def name(self) -> str: ...

    def message_class(self) -> Any: ...


@dataclass(frozen=True)
class NamedType:
    given_name: str
    descriptor_set: tuple[bytes, str] | None = field(default=None, repr=False)

    @property
    def name(self) -> str:
        return self.message_class().DESCRIPTOR.full_name

    def message_class(self) -> Any:
        return messages.find_type(self.given_name, *(self.descriptor_set or (None, None)))


class _Member(NamedTuple):
    """A key of a group."""

    group: str
    dtype: Dtype
    #: Whether every item of the sample has exactly one value of it.
    is_single: bool


@dataclass(frozen=True)
class MessageFields:
    type: MessageType
    members: Mapping[str, _Member]
    #: Doubles that float32 would spoil, such as times. They are kept as raw bytes.
    exact_keys: frozenset[str]
    is_ranking = False
    stored_kind: ClassVar[Kind] = "other"

    @classmethod
    def learnt_from(cls, type: MessageType, sample: Sequence[bytes]) -> "MessageFields | None":
        """None if no payload of the sample has that type."""
        parsed = [messages.parse(type.message_class(), payload) for payload in sample]
        flats = [
            _Flat(message, by_name=bool(type.name)) for message in parsed if message is not None
        ]
        if not flats:
            return None
        doubles: defaultdict[str, list[float]] = defaultdict(list)
        kinds, group_of = {}, {}
        for flat in flats:
            group_of.update(flat.group_of)
            for key, (kind, steps) in flat.keys.items():
                kinds[key] = kind
                if kind == "double":
                    doubles[key] += [value for values in steps.values() for value in values]
        exact_keys = frozenset(key for key in doubles if first_harm(np.array(doubles[key])))
        members = {}
        for key, group in group_of.items():
            is_single = all(flat.is_single(key) for flat in flats if group in flat.counts)
            dtype = "bytes" if key in exact_keys else _DTYPES[kinds[key]]
            members[key] = _Member(group, dtype, is_single)
        return cls(type, members, exact_keys)

    @property
    def name(self) -> str:
        return self.type.name

    def declared(self) -> Description:
        facts: list[tuple[str, dict[str, object]]] = []
        for group in dict.fromkeys(member.group for member in self.members.values()):
            facts.append((f"{group}/*", {"group": group}))
        facts += [(key, {"shape": ()}) for key, member in self.members.items() if member.is_single]
        facts += [(key, {"content": _RAW_DOUBLES}) for key in sorted(self.exact_keys)]
        return Description(
            declarations=tuple(Declaration(*fact, OWN_FORM, is_glob=True) for fact in facts),
            payloads=Meaning("message", self.name, guess=not self.name),
        )

    def keyed(self, payloads: Payloads) -> Payloads:
        return Payloads.of([self._keyed(payload) for payload in payloads])

    def _keyed(self, payload: bytes) -> bytes:
        message = messages.parse(self.type.message_class(), payload)
        if message is None:
            return payload
        flat = _Flat(message, by_name=bool(self.name))
        context: dict[str, Feature] = {}
        sequence: dict[str, list[Feature]] = {}
        # A list of no items does not show its keys, and has each of them with no values.
        for key, member in self.members.items():
            if member.group not in flat.counts and member.is_single:
                context[key] = Feature(member.dtype, ())
            elif member.group not in flat.counts:
                sequence[key] = []
        for key, (kind, steps) in flat.keys.items():
            if kind == "double" and (key in self.exact_keys or _are_too_large(steps)):
                features = [Feature("bytes", [array("d", own).tobytes()]) for own in steps.values()]
            else:
                features = [Feature(_DTYPES[kind], own) for own in steps.values()]
            if key not in flat.group_of:
                context[key] = features[0]
            elif key in self.members and self.members[key].is_single and flat.is_single(key):
                context[key] = Feature(features[0].dtype, [own.values[0] for own in features])
            else:
                by_item = dict(zip(steps, features, strict=True))
                count = flat.counts[flat.group_of[key]]
                sequence[key] = [by_item.get(item, _NO_FEATURE) for item in range(count)]
        has_steps = sequence or not all(member.is_single for member in self.members.values())
        return example(context, sequence if has_steps else None)


def _are_too_large(steps: Mapping[int, list[float]]) -> bool:
    """For the doubles of a record that the sample did not foresee."""
    large = [value for own in steps.values() for value in own if abs(value) > LARGEST_EXACT_INTEGER]
    return bool(large and first_harm(np.array(large)))


class _Flat:
    """The values of one message, by key."""

    def __init__(self, message: Any, *, by_name: bool) -> None:
        self._by_name = by_name
        #: For each key, its kind and its values in each item. Outside a group the item is 0.
        self.keys: dict[str, tuple[str, dict[int, list[Any]]]] = {}
        self.group_of: dict[str, str] = {}
        #: The number of items of each group.
        self.counts: dict[str, int] = {}
        self._add_message(message, "", None, 0)

    def is_single(self, key: str) -> bool:
        if key not in self.keys:
            return False
        steps = self.keys[key][1]
        is_in_all = len(steps) == self.counts[self.group_of[key]]
        return is_in_all and all(len(values) == 1 for values in steps.values())

    def _add_message(self, message: Any, prefix: str, group: str | None, item: int) -> None:
        """A list inside an item starts no group of its own: its values all go to that item."""
        for member, value in _members(message) if self._by_name else message.ListFields():
            key = prefix + (member.name if self._by_name else str(member.number))
            inner = member.message_type
            if inner and inner.GetOptions().map_entry:
                for name in sorted(value):
                    entry = inner.fields_by_name["value"]
                    self._add_values(entry, f"{key}/{name}", [value[name]], group, item)
            elif not _is_repeated(member):
                self._add_values(member, key, [value], group, item)
            elif inner and group is None and (self._by_name or member.name.startswith(REPEATED)):
                for own in value:
                    self.counts[key] = self.counts.get(key, 0) + 1
                    self._add_values(member, key, [own], key, self.counts[key] - 1)
            else:
                self._add_values(member, key, value, group, item)
        for leaf in _unknown_leaves(message, prefix):
            self._add(leaf, group, item)

    def _add_values(
        self, member: Any, key: str, values: Sequence[Any], group: str | None, item: int
    ) -> None:
        type_name = member.message_type and member.message_type.full_name
        if type_name == TENSOR:
            self._add((key, "bytes", [value.SerializeToString() for value in values]), group, item)
        elif type_name == "tensorflow.Example":
            for value in values:
                for name, (dtype, inner) in Record(value.SerializeToString()).context.items():
                    if dtype:
                        self._add((f"{key}/{name}", dtype, inner), group, item)
        elif type_name:
            for value in values:
                self._add_message(value, f"{key}/", group, item)
        else:
            self._add((key, *_scalars(member, values)), group, item)

    def _add(self, leaf: _Leaf, group: str | None, item: int) -> None:
        key, kind, values = leaf
        if key in self.keys and self.keys[key][0] != kind:
            # A feature has one dtype, and a field of no declared type may have several.
            key = f"{key}:{kind}"
        self.keys.setdefault(key, (kind, {}))[1].setdefault(item, []).extend(values)
        if group is not None:
            self.group_of[key] = group


def _members(message: Any) -> Iterator[tuple[Any, Any]]:
    """The fields that are set, and those of proto3 whose zero is a value that is never stored."""
    stored = dict(message.ListFields())
    yield from stored.items()
    for member in message.DESCRIPTOR.fields:
        if member not in stored and not member.has_presence and not member.message_type:
            yield member, getattr(message, member.name)


def _is_repeated(member: Any) -> bool:
    # Protobuf 7 has only the first, and 5 only the second.
    return member.is_repeated if hasattr(member, "is_repeated") else member.label == 3


def _scalars(member: Any, values: Sequence[Any]) -> tuple[str, Sequence[Any]]:
    if member.enum_type:
        named = member.enum_type.values_by_number
        values = [named[value].name if value in named else str(value) for value in values]
    elif member.cpp_type not in _KINDS:
        is_unsigned = member.cpp_type == FieldDescriptor.CPPTYPE_UINT64
        return "int64", list(map(_signed if is_unsigned else int, values))
    elif _KINDS[member.cpp_type] != "bytes":
        return _KINDS[member.cpp_type], values
    return "bytes", [value.encode() if isinstance(value, str) else value for value in values]


def _unknown_leaves(message: Any, prefix: str) -> Iterator[_Leaf]:
    """Fields that the type does not declare go by number, with their bits as they are."""
    unknowns: Any = UnknownFieldSet(message)
    for unknown in unknowns:
        key = f"{prefix}{unknown.field_number}"
        if unknown.wire_type == wire.DELIMITED:
            yield key, "bytes", [unknown.data]
        elif isinstance(unknown.data, int):
            yield key, "int64", [_signed(unknown.data)]


def _signed(value: int) -> int:
    """uint64 keeps its bits, as in TensorFlow Datasets."""
    return value - 2**64 if value >= 2**63 else value

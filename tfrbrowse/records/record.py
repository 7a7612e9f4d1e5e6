"""One payload, told by its content to be an Example, a SequenceExample or something else."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar
from weakref import WeakValueDictionary

from tfrbrowse.records import long_lists, protos, wire
from tfrbrowse.storage.locations.paths import natural_key

if TYPE_CHECKING:
    import numpy as np

Kind = Literal["example", "sequence_example", "other"]
Dtype = Literal["int64", "float", "bytes"]
Section = Literal["context", "sequence"]
SECTIONS: tuple[Section, ...] = ("context", "sequence")

_DTYPES: dict[str, Dtype] = {"int64_list": "int64", "float_list": "float", "bytes_list": "bytes"}
_Value = TypeVar("_Value")
#: A record over this size is worth some care, so that few copies of it are held at once.
HUGE_BYTES = 32 << 20
#: By the id of their payload, which each keeps alive.
_huge_records: "WeakValueDictionary[int, Record]" = WeakValueDictionary()


class FeatureKey(NamedTuple):
    """A context feature and a feature list may share a name."""

    section: Section
    name: str


def key_order(key: FeatureKey) -> tuple[Section, object]:
    """Sorts the context first, and each section in natural order."""
    return key.section, natural_key(key.name)


class Feature(NamedTuple):
    #: None for a feature with no kind.
    dtype: Dtype | None
    #: A view into the parsed message: slicing a long list converts only the slice.
    values: Sequence[Any]

    def array(self) -> "np.ndarray | list[bytes]":
        if self.dtype not in ("int64", "float"):
            return list(self.values)
        import numpy as np

        return np.array(for_numpy(self.values), np.int64 if self.dtype == "int64" else np.float32)


class Record:
    """An Example's features are its `context`. Keys iterate in natural order."""

    def __init__(self, payload: bytes) -> None:
        self.payload = payload
        parsed = parse(payload) if len(payload) <= HUGE_BYTES else _parse_huge(self)
        #: The payload as a SequenceExample, of which an Example is the first half.
        self.message = protos.SequenceExample() if parsed is None else parsed
        self.kind: Kind = "other" if parsed is None else "example"
        if self.message.HasField("feature_lists"):
            self.kind = "sequence_example"
        self.context = _Map(self.message.context.feature, _feature)
        self.sequence = _Map(self.message.feature_lists.feature_list, _Steps)

    def keys(self) -> list[FeatureKey]:
        return [
            FeatureKey(section, name) for section in SECTIONS for name in getattr(self, section)
        ]

    def features(self, key: FeatureKey) -> Sequence[Feature] | None:
        """The steps of a feature list, a context feature as one step, or None where absent."""
        if key.section == "sequence":
            return self.sequence.get(key.name)
        return [self.context[key.name]] if key.name in self.context else None

    def names(self) -> list[str]:
        """Those of both sections, in no order."""
        return [*self.message.context.feature, *self.message.feature_lists.feature_list]

    def only(self, wanted: Callable[[str], bool]) -> "Record":
        if self.kind == "other":
            return self
        message = protos.SequenceExample.FromString(self.payload)
        for mapping in message.context.feature, message.feature_lists.feature_list:
            for name in [name for name in mapping if not wanted(name)]:
                del mapping[name]
        return Record(message.SerializeToString(deterministic=True))


def example(
    context: Mapping[str, Feature], sequence: Mapping[str, Sequence[Feature]] | None = None
) -> bytes:
    """The payload of an Example, or with `sequence` of a SequenceExample."""
    message = protos.SequenceExample()
    message.context.SetInParent()
    for name, feature in context.items():
        fill(message.context.feature[name], feature)
    if sequence is not None:
        message.feature_lists.SetInParent()
    for name, steps in (sequence or {}).items():
        stored_steps = message.feature_lists.feature_list[name].feature
        for step in steps:
            fill(stored_steps.add(), step)
    return message.SerializeToString(deterministic=True)


def fill(message: Any, feature: Feature) -> None:
    """`message` is an empty tf.train.Feature."""
    message.SetInParent()
    if feature.dtype:
        values = getattr(message, f"{feature.dtype}_list")
        values.SetInParent()
        values.value.extend(feature.values)


def _parse_huge(record: Record) -> Any:
    """As `parse`, with no copy but the message, which the Records of one payload share."""
    payload = record.payload
    twin = _huge_records.get(id(payload))
    if twin is not None and hasattr(twin, "kind"):
        return None if twin.kind == "other" else twin.message
    _huge_records[id(payload)] = record
    return parse(payload, is_known_example=long_lists.is_plain_example(payload))


def for_numpy(values: Sequence[Any]) -> Sequence[Any]:
    """Protobuf hands NumPy a long list in one copy, at a cost that a short one cannot repay."""
    return values if len(values) > 48 else values[:]


def parse(payload: bytes, is_known_example: bool = False) -> Any:
    """The payload as a SequenceExample, unless it is another message that happens to parse."""
    try:
        if len(payload) > long_lists.LONG_BYTES and (parts := long_lists.split(payload)):
            message = parse(parts[0])
            for name, packed in parts[1].items() if message is not None else ():
                long_lists.fill(message.context.feature[name].int64_list, packed)
            return message
        message = protos.SequenceExample.FromString(payload)
    except protos.DecodeError:
        return None
    message.DiscardUnknownFields()
    if is_known_example:
        return message  # Measuring it would serialize it, and hold two more copies meanwhile.
    known_size = message.ByteSize()
    if known_size == len(payload):
        return message
    has_unknown_fields = protos.SequenceExample.FromString(payload).ByteSize() != known_size
    return message if not has_unknown_fields and _entries_are_pairs(payload) else None


def _entries_are_pairs(payload: bytes) -> bool:
    """A list of Examples parses too, with whole features taken for keys."""
    try:
        for section in wire.fields(payload):
            for entry in _children(section):
                parts = list(_children(entry))
                numbers = sorted(part.number for part in parts)
                if numbers not in ([1, 2], [1], [2], []):
                    return False
                lone_key = parts[0].value if numbers == [1] else None
                if isinstance(lone_key, bytes) and lone_key.startswith(b"\n"):
                    return False
    except wire.WireError:
        return False
    return True


def _children(field: wire.WireField) -> Iterator[wire.WireField]:
    if not isinstance(field.value, bytes):
        raise wire.WireError("a number where a message belongs")
    return wire.fields(field.value)


def _feature(message: Any) -> Feature:
    kind = message.WhichOneof("kind")
    return Feature(_DTYPES[kind], getattr(message, kind).value) if kind else Feature(None, ())


class _Steps(Sequence[Feature]):
    def __init__(self, feature_list: Any) -> None:
        self._steps = feature_list.feature

    def __len__(self) -> int:
        return len(self._steps)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [_feature(step) for step in self._steps[index]]
        return _feature(self._steps[index])


class _Map(Mapping[str, _Value]):
    """Wraps a value only when it is asked for: a table row shows ten keys of a thousand."""

    def __init__(self, entries: Any, wrap: Callable[[Any], _Value]) -> None:
        self._entries = entries
        self._wrap = wrap

    def __len__(self) -> int:
        return len(self._entries)

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._entries, key=natural_key))

    def __contains__(self, key: object) -> bool:
        return isinstance(key, str) and key in self._entries

    def __getitem__(self, key: str) -> _Value:
        # Indexing a protobuf map would create the entry.
        if key not in self._entries:
            raise KeyError(key)
        return self._wrap(self._entries[key])

    def unsorted(self) -> Iterator[tuple[str, _Value]]:
        """As `items`, in no order and several times as fast."""
        names = list(self._entries)
        return zip(names, map(self._wrap, map(self._entries.__getitem__, names)), strict=True)

"""Long lists of integers, parsed a slice at a time: protobuf holds up every thread as it works."""

from collections.abc import Iterator
from typing import Any

from tfrbrowse.records.wire import WireError, field, read_varint

LONG_BYTES = 4 << 20
_SLICE_BYTES = 1 << 20
_FIRST, _SECOND, _INT64_LIST = 0x0A, 0x12, 0x1A


def split(payload: bytes) -> tuple[bytes, dict[str, Any]] | None:
    """A plainly encoded Example with its long lists emptied, and those lists by key."""
    entries, lists, names = [], {}, set()
    try:
        for entry in _parts(_only(memoryview(payload), _FIRST), _FIRST):
            key, rest = _take(entry, _FIRST)
            name, feature = str(key, "utf-8"), _only(rest, _SECOND)
            names.add(name)
            if len(feature) > LONG_BYTES and feature[0] == _INT64_LIST:
                lists[name] = _only(_only(feature, _INT64_LIST), _FIRST)
                entry = field(1, key) + field(2, field(3, b""))
            entries.append(entry)
    except (WireError, UnicodeDecodeError):
        return None
    if not lists or len(names) < len(entries):
        return None
    return field(1, b"".join(field(1, entry) for entry in entries)), lists


def is_plain_example(payload: bytes) -> bool:
    """Whether it is laid out as TensorFlow writes an Example. Nothing is copied to find out."""
    try:
        for entry in _parts(_only(memoryview(payload), _FIRST), _FIRST):
            feature = _only(_take(entry, _FIRST)[1], _SECOND)
            if feature and feature[0] not in (_FIRST, _SECOND, _INT64_LIST):
                return False
            values = _only(feature, feature[0]) if feature else b""
            if values and values[0] != _FIRST:
                return False
    except WireError:
        return False
    return True


def fill(int64_list: Any, packed: Any) -> None:
    while packed:
        end = min(len(packed), _SLICE_BYTES)
        while end < len(packed) and packed[end - 1] & 0x80 and end < _SLICE_BYTES + 10:
            end += 1
        int64_list.MergeFromString(field(1, packed[:end]))
        packed = packed[end:]


def _take(data: Any, tag: int) -> tuple[Any, Any]:
    size, start = read_varint(data, 1)
    if data[0] != tag or start + size > len(data):
        raise WireError("not plainly encoded")
    return data[start : start + size], data[start + size :]


def _parts(data: Any, tag: int) -> Iterator[Any]:
    while data:
        part, data = _take(data, tag)
        yield part


def _only(data: Any, tag: int) -> Any:
    part, rest = _take(data, tag)
    if rest:
        raise WireError("not plainly encoded")
    return part

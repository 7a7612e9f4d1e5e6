"""One payload as a dict of NumPy arrays and lists of bytes.

This is most of what a record read by number costs. The kernel unpacks a usual Example several
times as fast as protobuf, which takes all the rest.
"""

import threading
from functools import lru_cache
from typing import Any

import numpy as np

from tfrbrowse.kernel.library import FUNCTIONS, address, struct
from tfrbrowse.records.record import for_numpy, parse

_INT64, _FLOAT32 = np.dtype(np.int64), np.dtype(np.float32)
_NO_FLOATS = np.empty(0, _FLOAT32)
_BYTES_KIND, _FLOAT_KIND, _INT64_KIND = 1, 2, 3
#: A record with more values than this is left to protobuf, whose cost for each is small.
_ROOM = 1 << 16
_unpack = FUNCTIONS["unpack"]


class _Scratch(threading.local):
    """The Unpacked of unpack.c and its buffers, which each call of a thread uses again."""

    def __init__(self) -> None:
        signature, counts, texts = (np.empty(_ROOM, kind) for kind in ("u1", "u4", "u4"))
        integers, floats = np.empty(_ROOM, _INT64), np.empty(_ROOM, _FLOAT32)
        unpacked = struct(_ROOM, 0, 0, 0, 0, signature, counts, integers, floats, texts)
        self.parts = (
            *(address(unpacked), unpacked),
            *(signature.data, counts.data, integers, floats, texts.data),
        )


_scratch = _Scratch()


def plain(payload: bytes) -> dict[str, Any]:
    at, unpacked, signature, counts, integers, floats, texts = _scratch.parts
    if _unpack(payload, len(payload), at) < 0:
        return _by_protobuf(payload)
    _, signature_size, integer_count, float_count = unpacked[:4]
    keys, blank = _keys(signature[:signature_size].tobytes())
    if blank is None:
        return _by_protobuf(payload)
    integers = integers[:integer_count].copy()
    floats = floats[:float_count].copy() if float_count else _NO_FLOATS
    # Each key takes the next so many values of its dtype.
    record, integer, real, text = blank.copy(), 0, 0, 0
    for position, name, kind in keys:
        count = counts[position]
        if kind == _INT64_KIND:
            record[name] = integers[integer : integer + count]
            integer += count
        elif kind == _FLOAT_KIND:
            record[name] = floats[real : real + count]
            real += count
        elif kind == _BYTES_KIND:
            record[name] = values = []
            for start in range(text, text + 2 * count, 2):
                values.append(payload[texts[start] : texts[start + 1]])
            text += 2 * count
    return record


@lru_cache(maxsize=64)
def _keys(signature: bytes) -> tuple[list[tuple[int, str, int]], dict[str, Any] | None]:
    """Each key's position, name and kind in wire order, and a dict that has the names sorted.

    There is no dict if a name comes twice or is not UTF-8.
    """
    keys: list[tuple[int, str, int]] = []
    end = 0
    while end < len(signature):
        kind, start, end = signature[end], end + 2, end + 2 + signature[end + 1]
        try:
            keys.append((len(keys), signature[start:end].decode(), kind))
        except UnicodeDecodeError:
            return [], None
    blank = dict.fromkeys(sorted(name for _, name, _ in keys))
    return keys, blank if len(blank) == len(keys) else None


def _by_protobuf(payload: bytes) -> dict[str, Any]:
    message = parse(payload)
    if message is None:
        return {"payload": payload}
    features = message.context.feature
    context = {name: _values(features[name]) for name in sorted(features)}
    if not message.HasField("feature_lists"):
        return context
    lists = message.feature_lists.feature_list
    sequence = {name: list(map(_values, lists[name].feature)) for name in sorted(lists)}
    return {"context": context, "sequence": sequence}


def _values(feature: Any) -> Any:
    kind = feature.WhichOneof("kind")
    if kind == "int64_list":
        return np.array(for_numpy(feature.int64_list.value), _INT64)
    if kind == "float_list":
        return np.array(for_numpy(feature.float_list.value), _FLOAT32)
    return feature.bytes_list.value[:] if kind else None

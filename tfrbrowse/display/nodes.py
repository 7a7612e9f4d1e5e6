"""A record as a tree whose branches are built only when they are opened."""

import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

from tfrbrowse.display.safe import safe
from tfrbrowse.display.values import (
    as_text,
    feature_text,
    float_text,
    size_text,
    steps_text,
    steps_type_text,
    type_text,
    value_text,
)
from tfrbrowse.records import wire
from tfrbrowse.records.record import Feature, FeatureKey, Record

#: The most children of a node. Longer lists are split into ranges.
FAN_OUT = 100
MAX_DEPTH = 32
MAX_WIRE_FIELDS = 10_000
_WIDTH = 160
_LABEL_WIDTH = 200
_HEX_ROW_BYTES = 8


@dataclass(frozen=True)
class Node:
    """Its three texts are already safe."""

    label: str
    type: str = ""
    summary: str = ""
    children: Callable[[], list["Node"]] | None = None
    #: What opening or copying it gives: a value, a Feature, or the steps of a feature list.
    value: Any = None
    key: FeatureKey | None = None
    starts_open: bool = False


def record_nodes(record: Record) -> list[Node]:
    if record.kind == "other":
        return _payload_nodes(record.payload)
    if record.kind == "example":
        return _context_nodes(record)
    return [
        Node("context", children=partial(_context_nodes, record), starts_open=True),
        Node("sequence", children=partial(_sequence_nodes, record), starts_open=True),
    ]


def _context_nodes(record: Record) -> list[Node]:
    return [
        _feature_node(safe(name, _LABEL_WIDTH), feature, FeatureKey("context", name))
        for name, feature in record.context.items()
    ]


def _sequence_nodes(record: Record) -> list[Node]:
    return [
        _steps_node(FeatureKey("sequence", name), steps) for name, steps in record.sequence.items()
    ]


def _steps_node(key: FeatureKey, steps: Sequence[Feature]) -> Node:
    def step(index: int) -> Node:
        return _feature_node(f"step {index:,}", steps[index], key)

    children = partial(ranged, range(len(steps)), step) if steps else None
    label = safe(key.name, _LABEL_WIDTH)
    return Node(label, steps_type_text(steps), steps_text(steps, _WIDTH), children, steps, key)


def _feature_node(label: str, feature: Feature, key: FeatureKey) -> Node:
    def item(index: int) -> Node:
        value = feature.values[index]
        return Node(f"[{index:,}]", summary=value_text(value), value=value, key=key)

    count = len(feature.values)
    children = partial(ranged, range(count), item) if count > 1 else None
    return Node(label, type_text(feature), feature_text(feature, _WIDTH), children, feature, key)


def ranged(indices: range, node: Callable[[int], Node]) -> list[Node]:
    """A node for each index, under as many levels of ranges as it takes."""
    if len(indices) <= FAN_OUT:
        return [node(index) for index in indices]
    span = FAN_OUT
    while span * FAN_OUT < len(indices):
        span *= FAN_OUT
    groups = (indices[start : start + span] for start in range(0, len(indices), span))
    return [Node(f"[{g[0]:,}…{g[-1]:,}]", children=partial(ranged, g, node)) for g in groups]


def _payload_nodes(payload: bytes) -> list[Node]:
    nodes = []
    fields = message_fields(payload)
    if fields:
        children = partial(_field_nodes, fields, 0)
        nodes.append(Node("fields", "protobuf", "", children, payload, starts_open=True))
    elif as_text(payload, _WIDTH) is not None:
        nodes.append(Node("text", "", value_text(payload), value=payload))
    rows = range(-(-len(payload) // _HEX_ROW_BYTES))
    hex_rows = partial(ranged, rows, partial(_hex_node, payload))
    return [*nodes, Node("hex", size_text(len(payload)), "", hex_rows, payload, None, not fields)]


def message_fields(data: bytes) -> list[wire.WireField]:
    """The fields of a message, at most one past the limit; none if it is no message."""
    try:
        return list(islice(wire.fields(data), MAX_WIRE_FIELDS + 1))
    except wire.WireError:
        return []


def _field_nodes(fields: list[wire.WireField], depth: int) -> list[Node]:
    shown = range(min(len(fields), MAX_WIRE_FIELDS))
    nodes = ranged(shown, lambda index: _field_node(fields[index], depth))
    if len(fields) > MAX_WIRE_FIELDS:
        nodes.append(Node("…", summary=f"fields past the first {MAX_WIRE_FIELDS:,}: see hex"))
    return nodes


def _field_node(field: wire.WireField, depth: int) -> Node:
    label, value = str(field.number), field.value
    if isinstance(value, int):
        signed = value - (value >> 63 << 64)
        return Node(label, "varint", str(signed), value=signed)
    if field.wire_type == wire.FIXED32:
        as_float = float_text(struct.unpack("<f", value)[0])
        return Node(label, "fixed32", f"{as_float} (0x{value[::-1].hex()})", value=value)
    if field.wire_type == wire.FIXED64:
        as_float = repr(struct.unpack("<d", value)[0])
        return Node(label, "fixed64", f"{as_float} (0x{value[::-1].hex()})", value=value)
    text = as_text(value, _WIDTH)
    inner = [] if (text and text.isprintable()) or depth >= MAX_DEPTH else message_fields(value)
    if not inner:
        return Node(label, "bytes", value_text(value), value=value)
    children = partial(_field_nodes, inner, depth + 1)
    return Node(label, "message", size_text(len(value)), children, value, None, len(inner) < 4)


def _hex_node(data: bytes, row: int) -> Node:
    start = row * _HEX_ROW_BYTES
    return Node(f"{start:08x}", summary=hex_line(data[start : start + _HEX_ROW_BYTES], 8))


def hex_line(data: bytes, width: int) -> str:
    letters = "".join(chr(byte) if 0x20 <= byte < 0x7F else "." for byte in data)
    return f"{data.hex(' '):{3 * width}} {letters}"


def branches(nodes: Sequence[Any]) -> Iterator[tuple[Any, str, str]]:
    """Each node, with the guide before it and the guide before its children."""
    for index, node in enumerate(nodes, start=1):
        yield (node, "└─ ", "   ") if index == len(nodes) else (node, "├─ ", "│  ")

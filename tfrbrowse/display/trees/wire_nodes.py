"""Bytes of no known type as a tree: numbered fields, and hex."""

import struct
from functools import partial
from itertools import islice

from tfrbrowse.display.trees.node import MAX_DEPTH, SUMMARY_WIDTH, Node, ranged
from tfrbrowse.display.values import as_text, float_text, size_text, value_text
from tfrbrowse.records import wire

MAX_WIRE_FIELDS = 10_000
_HEX_ROW_BYTES = 8
#: A message with no more fields than this starts open.
_FEW_FIELDS = 3


def wire_nodes(data: bytes) -> list[Node]:
    return _field_nodes(message_fields(data), 0)


def payload_nodes(payload: bytes) -> list[Node]:
    nodes = []
    fields = message_fields(payload)
    if fields:
        children = partial(_field_nodes, fields, 0)
        nodes.append(Node("fields", "protobuf", "", children, payload, starts_open=True))
    elif as_text(payload, SUMMARY_WIDTH) is not None:
        nodes.append(Node("text", "", value_text(payload), value=payload))
    rows = range(-(-len(payload) // _HEX_ROW_BYTES))
    hex_rows = partial(ranged, rows, partial(_hex_node, payload))
    nodes.append(
        Node("hex", size_text(len(payload)), "", hex_rows, payload, starts_open=not fields)
    )
    return nodes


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
        signed = value - 2**64 if value >= 2**63 else value
        return Node(label, "varint", str(signed), value=signed)
    if field.wire_type in (wire.FIXED32, wire.FIXED64):
        is_single = field.wire_type == wire.FIXED32
        (number,) = struct.unpack("<f" if is_single else "<d", value)
        summary = f"{float_text(number) if is_single else repr(number)} (0x{value[::-1].hex()})"
        return Node(label, "fixed32" if is_single else "fixed64", summary, value=value)
    text = as_text(value, SUMMARY_WIDTH)
    inner = [] if (text and text.isprintable()) or depth >= MAX_DEPTH else message_fields(value)
    if not inner:
        return Node(label, "bytes", value_text(value), value=value)
    children = partial(_field_nodes, inner, depth + 1)
    is_small = len(inner) <= _FEW_FIELDS
    return Node(label, "message", size_text(len(value)), children, value, starts_open=is_small)


def _hex_node(data: bytes, row: int) -> Node:
    start = row * _HEX_ROW_BYTES
    line = hex_line(data[start : start + _HEX_ROW_BYTES], _HEX_ROW_BYTES)
    return Node(f"{start:08x}", summary=line)


def hex_line(data: bytes, width: int) -> str:
    letters = "".join(chr(byte) if 0x20 <= byte < 0x7F else "." for byte in data)
    return f"{data.hex(' '):{3 * width}} {letters}"

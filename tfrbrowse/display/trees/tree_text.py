"""A record as a tree of plain text. Numbers and text are in full; a picture is a line about it."""

import base64
import math
from collections.abc import Iterator
from typing import Any

from tfrbrowse.content.kinds.tensors import tensor_array, tensor_meaning
from tfrbrowse.description.model import Description
from tfrbrowse.display.meaning_text import meaning_text
from tfrbrowse.display.safe import safe
from tfrbrowse.display.trees.node import Node, branches
from tfrbrowse.display.trees.nodes import record_nodes
from tfrbrowse.display.values import as_text, binary_text, size_text, value_text
from tfrbrowse.records.record import Feature, Record

#: A hash is spelt out, and longer bytes that are no text are not.
_MOST_SPELT_BYTES = 64
#: A longer name does not push the other lines' values to the right.
_WIDEST_NAME = 48


def tree_lines(
    record: Record, description: Description | None = None, message_type: str | None = None
) -> Iterator[str]:
    nodes = record_nodes(record, description, message_type)
    if nodes and nodes[0].label == "payload" and not nodes[0].key:
        del nodes[1:]  # Hex would only repeat a payload that has been understood.
    return _lines(nodes, "")


def _lines(nodes: list[Node], indent: str) -> Iterator[str]:
    nodes = list(_without_ranges(nodes))
    features = [node for node in nodes if isinstance(node.value, Feature)]
    name_width = min(_WIDEST_NAME, max((len(node.label) for node in features), default=0))
    type_width = max((len(node.type) for node in features), default=0)
    for node, guide, below in branches(nodes):
        opens = _shows_children(node)
        columns = [f"{node.label:{name_width}}", f"{node.type:{type_width}}", _text(node, opens)]
        yield f"{indent}{guide}{'  '.join(filter(None, columns))}".rstrip()
        if node.children and opens:
            yield from _lines(node.children(), indent + below)


def _without_ranges(nodes: list[Node]) -> Iterator[Node]:
    for node in nodes:
        is_range = node.children and node.value is None and not node.type and "…" in node.label
        yield from _without_ranges(node.children()) if node.children and is_range else [node]


def _shows_children(node: Node) -> bool:
    """Values go on their feature's line, unless they hold messages."""
    if node.children is None:
        return False
    if node.meaning and isinstance(node.value, Feature | bytes):
        return node.meaning.kind in ("example", "message") and not node.meaning.guess
    return not isinstance(node.value, Feature)


def _text(node: Node, opens: bool) -> str:
    value, meaning = node.value, node.meaning
    if not isinstance(value, Feature | bytes):
        return "" if opens else node.summary
    if opens or node.type.startswith("fixed"):
        return node.summary
    values = value.values[:] if isinstance(value, Feature) else [value]
    if meaning and meaning.kind in ("image", "audio", "raw") and isinstance(values[0], bytes):
        size = f", {size_text(sum(map(len, values)))} in all" if len(values) > 1 else ""
        return node.summary + size
    write = _tensor_text if meaning and meaning.kind == "tensor" else _value_text
    text = ", ".join(map(write, values))
    if meaning is None or meaning.kind in ("text", "json", "plain", "tokens"):
        return text
    note = node.summary if meaning.kind == "classes" else meaning_text(meaning)
    problem = f" ! {safe(meaning.problem)}" if meaning.problem else ""
    return f"({note}{problem})  {text}"


def _value_text(value: bytes | float) -> str:
    if not isinstance(value, bytes):
        return value_text(value)
    text = as_text(value)
    if text is not None:
        return '"' + safe(text.replace("\\", "\\\\").replace('"', '\\"')) + '"'
    if len(value) > _MOST_SPELT_BYTES:
        return binary_text(value)
    return f"b64:{base64.b64encode(value).decode()}"


def _tensor_text(value: bytes) -> str:
    meaning = tensor_meaning(value)
    # A few bytes may state one value and an enormous shape.
    if meaning is None or math.prod(filter(None, meaning.shape or ())) > len(value) + 1000:
        return _value_text(value)
    return _nested_text(tensor_array(value)[()])


def _nested_text(part: Any) -> str:
    if getattr(part, "ndim", 0):
        return f"[{', '.join(map(_nested_text, part))}]"
    return _value_text(part) if isinstance(part, bytes) else str(part)

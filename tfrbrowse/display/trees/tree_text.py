"""A record as a tree of plain text, with every value in full."""

import math
from collections.abc import Iterator
from typing import Any

from tfrbrowse.content.kinds.tensors import tensor_array, tensor_meaning
from tfrbrowse.description.model import Description
from tfrbrowse.display.meaning_text import meaning_text
from tfrbrowse.display.safe import safe
from tfrbrowse.display.trees.node import Node, branches
from tfrbrowse.display.trees.nodes import record_nodes
from tfrbrowse.display.values import full_value_text
from tfrbrowse.records.record import Feature, Record


def tree_lines(
    record: Record, description: Description | None = None, message_type: str | None = None
) -> Iterator[str]:
    nodes = record_nodes(record, description, message_type)
    # Hex would only repeat a payload that has been understood.
    return _lines(
        nodes[:1] if nodes and nodes[0].label == "payload" and not nodes[0].key else nodes, ""
    )


def _lines(nodes: list[Node], indent: str) -> Iterator[str]:
    nodes = list(_without_ranges(nodes))
    features = [node for node in nodes if isinstance(node.value, Feature)]
    name_width = min(48, max((len(node.label) for node in features), default=0))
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
    if opens or not isinstance(value, Feature | bytes) or node.type.startswith("fixed"):
        return "" if opens and not isinstance(value, Feature | bytes) else node.summary
    whole = _tensor_text if meaning and meaning.kind == "tensor" else full_value_text
    text = ", ".join(map(whole, value.values[:] if isinstance(value, Feature) else [value]))
    if meaning is None or meaning.kind in ("text", "json", "plain", "tokens"):
        return text
    note = node.summary if meaning.kind == "classes" else meaning_text(meaning)
    return f"({note}{f' ! {safe(meaning.problem)}' if meaning.problem else ''})  {text}"


def _tensor_text(value: bytes) -> str:
    meaning = tensor_meaning(value)
    # A few bytes may state one value and an enormous shape.
    if meaning is None or math.prod(filter(None, meaning.shape or ())) > len(value) + 1000:
        return full_value_text(value)
    return _nested_text(tensor_array(value)[()])


def _nested_text(part: Any) -> str:
    if getattr(part, "ndim", 0):
        return f"[{', '.join(map(_nested_text, part))}]"
    return full_value_text(part) if isinstance(part, bytes) else str(part)

"""Which values of a record can be drawn, and the labels to put under them."""

from collections.abc import Iterator, Sequence
from typing import Literal

from tfrbrowse.description.conventions import is_named
from tfrbrowse.description.model import Description
from tfrbrowse.display.cells import cell_text
from tfrbrowse.display.trees.node import Node
from tfrbrowse.records.record import Feature, Record

Visual = Literal["picture", "plot"]
#: More series than this are drawn as a heat map.
MAX_SERIES = 8
_DEEPEST = 6


def visual_of(node: Node) -> Visual | None:
    value, meaning = node.value, node.meaning
    if meaning and meaning.is_picture:
        return "picture"
    if meaning and meaning.kind in ("raw", "tensor", "array", "audio"):
        shape = meaning.shape or ()
        if meaning.dtype == "string" or (not shape and not meaning.problem):
            return None
        is_grid = len(shape) == 2 and min(shape) > MAX_SERIES
        return "picture" if is_grid else "plot"
    if isinstance(value, Feature):
        return "plot" if value.dtype != "bytes" and len(value.values) > 1 else None
    if isinstance(value, Sequence) and not isinstance(value, bytes):
        return "plot" if any(step.values and step.dtype != "bytes" for step in value[:8]) else None
    return None


def visual_nodes(nodes: Sequence[Node]) -> list[Node]:
    """Pictures first, masks after them, then plots."""
    found = [node for node in unfolded(nodes) if visual_of(node)]
    return sorted(found, key=_rank)


def label_texts(record: Record, description: Description, width: int) -> dict[str, str]:
    """By key, the record's labels and its caption, the plainest label first."""
    captions = [key for key in description.texts if is_named("caption", key.name)]
    keys = [
        key
        for key in description.with_role("label", "names") + captions
        if key.section == "context" and not description[key].group and key.name in record.context
    ]
    keys.sort(key=lambda key: len(key.name))
    return {key.name: cell_text(record, key, width, description) for key in keys[:3]}


def _rank(node: Node) -> int:
    if node.meaning and node.meaning.is_picture:
        return node.meaning.mask
    return 2 if node.meaning or len(getattr(node.value, "values", node.value)) >= 16 else 3


def unfolded(nodes: Sequence[Node], depth: int = 0) -> Iterator[Node]:
    for node in nodes:
        yield node
        is_list = node.value is None and node.type
        if node.children and (node.starts_open or is_list) and depth < _DEEPEST:
            yield from unfolded(node.children(), depth + 1)

"""One line of a tree whose branches are built only when they are opened."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from tfrbrowse.content.meaning import Meaning
from tfrbrowse.description.groups import Group
from tfrbrowse.records.record import FeatureKey, Record

#: The most children of a node. Longer lists are split into ranges.
FAN_OUT = 100
MAX_DEPTH = 32
SUMMARY_WIDTH = 160
LABEL_WIDTH = 200
_DEEPEST_UNFOLDED = 6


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
    #: Of the value; for several bytes values or steps, of the first.
    meaning: Meaning | None = None
    #: The record that has `key`, which for an Example inside another is the inner one.
    record: Record | None = None
    #: Which step of a feature list, or else which of several values, this is.
    position: int = 0
    #: Which value of its feature or step this is; None for the whole of either.
    index: int | None = None
    #: Of a branch that holds the keys of a group. It opens as a table of the items.
    group: Group | None = None


def ranged(indices: range, node: Callable[[int], Node]) -> list[Node]:
    """A node for each index, under as many levels of ranges as it takes."""
    if len(indices) <= FAN_OUT:
        return [node(index) for index in indices]
    span = FAN_OUT
    while span * FAN_OUT < len(indices):
        span *= FAN_OUT
    groups = (indices[start : start + span] for start in range(0, len(indices), span))
    return [Node(f"[{g[0]:,}…{g[-1]:,}]", children=partial(ranged, g, node)) for g in groups]


def branches(nodes: Sequence[Any]) -> Iterator[tuple[Any, str, str]]:
    """Each node, with the guide before it and the guide before its children."""
    for index, node in enumerate(nodes, start=1):
        yield (node, "└─ ", "   ") if index == len(nodes) else (node, "├─ ", "│  ")


def unfolded(nodes: Sequence[Node], depth: int = 0) -> Iterator[Node]:
    """The nodes, with those under the branches that start open or are plain lists."""
    for node in nodes:
        yield node
        is_list = node.value is None and node.type
        if node.children and (node.starts_open or is_list) and depth < _DEEPEST_UNFOLDED:
            yield from unfolded(node.children(), depth + 1)

"""Which value of a record is most worth a look."""

from collections.abc import Sequence
from typing import Literal

from tfrbrowse.description.conventions import box_coordinate
from tfrbrowse.display.drawing.visuals import unfolded, visual_of
from tfrbrowse.display.prose import is_prose
from tfrbrowse.display.trees.node import Node
from tfrbrowse.records.record import Feature, FeatureKey

Kind = Literal["picture", "text", "plot"]
_FEWEST_POINTS = 8
_PICTURE, _MASK, _TEXT, _TOKENS, _PLOT, _FLAT_PLOT = range(6)


def previewed(nodes: Sequence[Node], key: FeatureKey | None = None) -> list[Node]:
    """The values worth a look: that of `key`, then pictures, text and plots."""
    ranked = [(node, rank) for node in unfolded(nodes) if (rank := _rank(node)) is not None]
    ranked.sort(key=lambda pair: (key is None or pair[0].key != key, pair[1]))
    return [node for node, _ in ranked]


def leading_kind(nodes: Sequence[Node]) -> Kind | None:
    rank = min((rank for rank in map(_rank, unfolded(nodes)) if rank is not None), default=None)
    if rank is None:
        return None
    return "picture" if rank <= _MASK else "text" if rank <= _TOKENS else "plot"


def is_text(node: Node) -> bool:
    if node.meaning and node.meaning.kind == "tokens":
        return True
    value = Feature("bytes", [node.value]) if isinstance(node.value, bytes) else node.value
    return isinstance(value, Feature) and is_prose(value, node.meaning)


def _rank(node: Node) -> int | None:
    if is_text(node):
        return _TOKENS if node.meaning and node.meaning.kind == "tokens" else _TEXT
    visual = visual_of(node)
    if visual == "picture":
        return _MASK if node.meaning and node.meaning.mask else _PICTURE
    if visual is None or (node.meaning and node.meaning.kind == "classes"):
        return None
    if node.meaning:
        return _PLOT
    is_list = isinstance(node.value, Feature)
    points = node.value.values if is_list else node.value
    if len(points) < _FEWEST_POINTS or (node.key and box_coordinate(node.key.name)):
        return None
    is_float = (node.value if is_list else points[0]).dtype == "float"
    return _PLOT if is_float and not (is_list and len(set(points[:64])) <= 2) else _FLAT_PLOT

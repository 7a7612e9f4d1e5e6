"""The keys of a record, nested by the slashes in their names."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby

from tfrbrowse.description.groups import Group
from tfrbrowse.description.model import Description
from tfrbrowse.display.trees.node import MAX_DEPTH, Node
from tfrbrowse.display.values import counted


def nested(nodes: Sequence[Node], description: Description, depth: int = 0) -> list[Node]:
    """Keys that start alike share an open branch. One whose start no other has stays whole."""
    result: list[Node] = []
    for folder, run in groupby(nodes, _folder):
        members = list(run)
        if not folder or len(members) == 1 or depth >= MAX_DEPTH:
            result += (_with_nested_children(node, description) for node in members)
            continue
        inside = [replace(node, label=node.label.removeprefix(folder)) for node in members]
        children = nested(inside, description, depth + 1)
        if len(children) == 1:
            result.append(replace(children[0], label=folder + children[0].label))
        else:
            branch = Node(folder, children=partial(list, children), starts_open=True)
            result.append(_with_group(branch, members, description))
    return result


def _folder(node: Node) -> str:
    """Such as "image/", or "" for a name with no slash in its middle."""
    start, slash, rest = node.label.partition("/")
    return start + slash if node.key and start and rest else ""


def _with_nested_children(node: Node, description: Description) -> Node:
    """The sections of a SequenceExample hold keys too."""
    if not (node.children and node.starts_open and node.value is None):
        return node
    members = node.children()
    section = replace(node, children=partial(nested, members, description))
    return _with_group(section, members, description)


def _with_group(branch: Node, members: Sequence[Node], description: Description) -> Node:
    groups: set[str | None] = {description[node.key].group for node in members if node.key}
    group: Group | None = description.groups.get(groups.pop() or "") if len(groups) == 1 else None
    record = members[0].record if members else None
    if group is None or record is None:
        return branch
    # Within a group's branch, the smaller branches need not repeat its length.
    is_whole = len(members) >= len(group.item_counts(record))
    count = counted(group.item_count(record), "item") if is_whole else ""
    return replace(branch, type=count, group=group, record=record)

"""A record as a tree of plain text, with every value in full."""

from collections.abc import Iterator, Mapping

from tfrbrowse.display.nodes import Node, branches, record_nodes
from tfrbrowse.display.safe import safe
from tfrbrowse.display.values import full_value_text, steps_type_text, type_text
from tfrbrowse.records.record import Feature, Record


def tree_lines(record: Record) -> Iterator[str]:
    if record.kind == "other":
        yield from _node_lines(record_nodes(record), "")
    elif record.kind == "example":
        yield from _feature_lines(record.context, "")
    else:
        yield "├─ context"
        yield from _feature_lines(record.context, "│  ")
        yield "└─ sequence"
        for (name, steps), guide, below in branches(list(record.sequence.items())):
            yield f"   {guide}{safe(name)}  {steps_type_text(steps)}"
            numbered = {f"step {index}": step for index, step in enumerate(steps)}
            yield from _feature_lines(numbered, "   " + below)


def _feature_lines(features: Mapping[str, Feature], indent: str) -> Iterator[str]:
    rows = [(safe(name), type_text(feature), feature) for name, feature in features.items()]
    name_width = min(48, max((len(name) for name, _, _ in rows), default=0))
    type_width = max((len(kind) for _, kind, _ in rows), default=0)
    for (name, kind, feature), guide, _ in branches(rows):
        values = ", ".join(map(full_value_text, feature.values[:]))
        yield f"{indent}{guide}{name:{name_width}}  {kind:{type_width}}  {values}".rstrip()


def _node_lines(nodes: list[Node], indent: str) -> Iterator[str]:
    for node, guide, below in branches(nodes):
        summary = full_value_text(node.value) if node.type == "bytes" else node.summary
        yield indent + guide + "  ".join(filter(None, [node.label, node.type, summary]))
        if node.children:
            yield from _node_lines(node.children(), indent + below)

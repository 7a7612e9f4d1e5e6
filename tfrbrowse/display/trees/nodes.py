"""A record as a tree, with each value shown by what it means."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from tfrbrowse.content.detection import detect_bytes
from tfrbrowse.content.kinds import messages
from tfrbrowse.content.meaning import Meaning
from tfrbrowse.description.model import Description
from tfrbrowse.description.values import (
    meaning_of_bytes,
    meaning_of_feature,
    meaning_of_payload,
    message_type,
)
from tfrbrowse.display import cells
from tfrbrowse.display.meaning_text import meaning_text
from tfrbrowse.display.safe import safe
from tfrbrowse.display.trees import wire_nodes
from tfrbrowse.display.trees.message_nodes import message_nodes
from tfrbrowse.display.trees.node import LABEL_WIDTH, MAX_DEPTH, SUMMARY_WIDTH, Node, ranged
from tfrbrowse.display.values import counted, size_text, type_text, value_text
from tfrbrowse.errors import DataError
from tfrbrowse.records.record import Feature, FeatureKey, Record

Children = Callable[[], list[Node]]


def record_nodes(
    record: Record, description: Description | None = None, message_type: str | None = None
) -> list[Node]:
    """With a `message_type`, the payload is shown as that, whatever else it may parse as."""
    tree = _Tree(record, description or Description())
    if record.kind != "other" and message_type is None:
        return tree.sections()
    meaning = Meaning("message", message_type) if message_type else meaning_of_payload(record)
    plain = wire_nodes.payload_nodes(record.payload)
    if meaning is None or meaning.kind == "text" or meaning == Meaning("message", guess=True):
        return plain
    node = tree.bytes_node("payload", record.payload, meaning)
    return [replace(node, starts_open=True), replace(plain[-1], starts_open=False)]


def key_node(record: Record, key: FeatureKey, description: Description) -> Node | None:
    """The node of one key, without the cost of the others."""
    steps, tree = record.features(key), _Tree(record, description)
    if steps is None:
        return None
    if key.section == "sequence":
        return tree.steps_node(key, steps)
    return tree.feature_node(safe(key.name, LABEL_WIDTH), steps[0], key)


@dataclass(frozen=True)
class _Tree:
    """Makes the nodes of one record. `depth` counts the records and messages around it."""

    record: Record
    description: Description
    depth: int = 0

    def sections(self) -> list[Node]:
        if self.record.kind == "example":
            return self._context()
        return [
            Node("context", children=self._context, starts_open=True),
            Node("sequence", children=self._sequence, starts_open=True),
        ]

    def bytes_node(self, label: str, value: bytes, meaning: Meaning | None = None) -> Node:
        """For bytes that belong to no key, such as a field of a message."""
        meaning = meaning or detect_bytes(value)
        summary = _with_details(cells.value_summary(value, meaning, SUMMARY_WIDTH, True), meaning)
        node = Node(label, "bytes", summary, self._inside(value, meaning), value, meaning=meaning)
        return replace(node, type="message") if meaning and meaning.kind == "message" else node

    def _context(self) -> list[Node]:
        return [
            self.feature_node(safe(name, LABEL_WIDTH), feature, FeatureKey("context", name))
            for name, feature in self.record.context.items()
        ]

    def _sequence(self) -> list[Node]:
        return [
            self.steps_node(FeatureKey("sequence", name), steps)
            for name, steps in self.record.sequence.items()
        ]

    def steps_node(self, key: FeatureKey, steps: Sequence[Feature]) -> Node:
        def step(index: int) -> Node:
            return self.feature_node(f"step {index:,}", steps[index], key, index)

        first = meaning_of_feature(self.description, self.record, key, steps[0]) if steps else None
        return Node(
            safe(key.name, LABEL_WIDTH),
            counted(len(steps), "step"),
            cells.steps_summary(steps, first, SUMMARY_WIDTH),
            partial(ranged, range(len(steps)), step) if steps else None,
            steps,
            key,
            meaning=first,
            record=self.record,
        )

    def feature_node(self, label: str, feature: Feature, key: FeatureKey, step: int = 0) -> Node:
        fetched = cells.fetched(feature)
        values = fetched.values
        meaning = meaning_of_feature(self.description, self.record, key, fetched)
        summary = cells.feature_summary(fetched, meaning, SUMMARY_WIDTH)
        children: Children | None = None
        if len(values) > 1:
            children = partial(ranged, range(len(values)), partial(self._item, values, key, step))
        elif feature.dtype == "bytes" and values:
            children = self._inside(values[0], meaning)
            summary = _with_details(summary, meaning, values[0])
        return Node(
            label,
            type_text(feature),
            summary,
            children,
            value=feature,
            key=key,
            meaning=meaning,
            record=self.record,
            position=step,
        )

    def _item(self, values: Sequence[Any], key: FeatureKey, step: int, index: int) -> Node:
        value, position = values[index], step if key.section == "sequence" else index
        node = Node(
            f"[{index:,}]", value=value, key=key, record=self.record, position=position, index=index
        )
        if not isinstance(value, bytes):
            return replace(node, summary=value_text(value))
        meaning = meaning_of_bytes(self.description, self.record, key, value)
        summary = cells.value_summary(value, meaning, SUMMARY_WIDTH, quoted=True)
        summary = _with_details(summary, meaning, value)
        return replace(
            node, summary=summary, children=self._inside(value, meaning), meaning=meaning
        )

    def _inside(self, value: bytes, meaning: Meaning | None) -> Children | None:
        """What a value opens into: an Example's keys, a message's fields or an array's rows."""
        if meaning is None or meaning.problem or self.depth >= MAX_DEPTH:
            return None
        if meaning.kind == "example":
            return lambda: _Tree(Record(value), self.description, self.depth + 1).sections()
        if meaning.kind == "message" and meaning.format:
            return partial(replace(self, depth=self.depth + 1)._fields, value, meaning.format)
        if meaning.kind == "message":
            return partial(wire_nodes.wire_nodes, value)
        if meaning.kind in ("raw", "tensor"):
            return partial(_array_nodes, value, meaning)
        return None

    def _fields(self, value: bytes, type_name: str) -> list[Node]:
        message = messages.parse(message_type(self.description, type_name), value)
        if message is None:
            return [Node("!", summary=f"not a {safe(type_name)}"), *wire_nodes.wire_nodes(value)]
        unknown = messages.unknown_bytes(message)
        nodes = message_nodes(message, self.bytes_node)
        if unknown:
            summary = f"{size_text(unknown)} of fields that the type lacks; all fields by number"
            nodes.append(Node("!", "", summary, partial(wire_nodes.wire_nodes, value), value))
        return nodes


def _with_details(summary: str, meaning: Meaning | None, value: bytes | None = None) -> str:
    """The tree has room to follow "JPEG 640x480" with its colour mode and its size."""
    if meaning is None or meaning.problem or summary != meaning_text(meaning):
        return summary
    mode = meaning.detail if meaning.kind == "image" else ""
    return " ".join(filter(None, [summary, mode])) + (f", {size_text(len(value))}" if value else "")


def _array_nodes(value: bytes, meaning: Meaning) -> list[Node]:
    from tfrbrowse.content.kinds.arrays import array_of
    from tfrbrowse.display.array_text import array_nodes

    try:
        array = array_of(value, meaning)
    except DataError as error:
        return [Node("!", summary=safe(str(error)))]
    return [] if array is None else array_nodes(array)

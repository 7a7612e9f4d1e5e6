"""A protobuf message as a tree, by field name."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from google.protobuf.descriptor_pb2 import FieldDescriptorProto
from google.protobuf.message import Message

from tfrbrowse.content.kinds import protos
from tfrbrowse.content.kinds.tensors import tensor_meaning
from tfrbrowse.display.safe import safe
from tfrbrowse.display.trees.node import LABEL_WIDTH, Node, ranged
from tfrbrowse.display.values import counted, float_text, value_text

#: Makes the node of a label and some bytes.
BytesNode = Callable[[str, bytes], Node]

_EXAMPLES = ("tensorflow.Example", "tensorflow.SequenceExample")
#: Lists of messages up to this length start open.
_FEW_MESSAGES = 8


def message_nodes(message: Message, bytes_node: BytesNode) -> list[Node]:
    return [_field_node(field, value, bytes_node) for field, value in message.ListFields()]


def _field_node(field: Any, value: Any, bytes_node: BytesNode) -> Node:
    label = safe(field.name, LABEL_WIDTH)
    if isinstance(value, str | bytes | int | float | Message):
        return _value_node(label, field, value, bytes_node)
    is_map = field.message_type and field.message_type.GetOptions().map_entry
    keys = sorted(value) if is_map else range(len(value))
    item_field = field.message_type.fields_by_name["value"] if is_map else field

    def item(index: int) -> Node:
        name = safe(str(keys[index]), LABEL_WIDTH) if is_map else f"[{index:,}]"
        return _value_node(name, item_field, value[keys[index]], bytes_node)

    children = partial(ranged, range(len(value)), item)
    opens = bool(field.message_type) and len(value) <= _FEW_MESSAGES
    return Node(label, counted(len(value), "item"), "", children, starts_open=opens)


def _value_node(label: str, field: Any, value: Any, bytes_node: BytesNode) -> Node:
    kind = FieldDescriptorProto.Type.Name(field.type).removeprefix("TYPE_").lower()
    if field.message_type:
        return _message_node(label, value, bytes_node)
    if isinstance(value, bytes):
        return bytes_node(label, value)
    if isinstance(value, str):
        return Node(label, kind, value_text(value.encode()), value=value.encode())
    named = field.enum_type and field.enum_type.values_by_number.get(value)
    summary = safe(named.name) if named else float_text(value) if kind == "float" else repr(value)
    return Node(label, kind, summary, value=value)


def _message_node(label: str, message: Message, bytes_node: BytesNode) -> Node:
    descriptor, data = message.DESCRIPTOR, message.SerializePartialToString()
    name = safe(descriptor.name, LABEL_WIDTH)
    is_example = descriptor.full_name in _EXAMPLES
    if is_example or (descriptor.full_name == protos.TENSOR and tensor_meaning(data)):
        node = bytes_node(label, data)
        if node.children:
            summary = "" if is_example else node.summary
            return replace(node, type=name, summary=summary, starts_open=True)
    children = partial(message_nodes, message, bytes_node) if data else None
    return Node(label, name, "", children, data, starts_open=True)

"""Protobuf types declared in a few lines of text, so that neither protoc nor TensorFlow is needed.

They live in a private pool, where they cannot clash with TensorFlow's own.
"""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

_declaring = threading.RLock()


@dataclass(frozen=True, eq=False)
class ProtoFile:
    """Protobuf is slow to import, so nothing is declared until a message is asked for."""

    name: str
    package: str
    #: Each message's fields, between spaces, as NUMBER:NAME:TYPE. A message that is only read
    #: as text may leave the numbers out. Before TYPE, "*" makes the field repeated, "{}" a map
    #: from strings, and "|" a member of the message's one oneof, which is called "kind".
    messages: Mapping[str, str]
    #: Each enum's names, in order from 0.
    enums: Mapping[str, Sequence[str]] = field(default_factory=dict)
    imports: Sequence["ProtoFile"] = ()
    #: In proto2 every field has presence, so a stored zero is shown.
    syntax: str = "proto2"

    def message(self, name: str) -> Any:
        """The class of one of this file's messages."""
        with _declaring:
            return _message_class(self, name)


@cache
def _message_class(file: ProtoFile, name: str) -> Any:
    from google.protobuf.message_factory import GetMessageClass

    _add_to_pool(file)
    return GetMessageClass(_pool().FindMessageTypeByName(f"{file.package}.{name}"))


@cache
def _pool() -> Any:
    from google.protobuf.descriptor_pool import DescriptorPool

    return DescriptorPool()


@cache
def _add_to_pool(file: ProtoFile) -> None:
    from google.protobuf.descriptor_pb2 import FileDescriptorProto

    declared = FileDescriptorProto(name=file.name, package=file.package, syntax=file.syntax)
    for imported in file.imports:
        _add_to_pool(imported)
        declared.dependency.append(imported.name)
    for name, values in file.enums.items():
        enum = declared.enum_type.add(name=name)
        for number, value in enumerate(values):
            enum.value.add(name=value, number=number)
    for name, fields in file.messages.items():
        message = declared.message_type.add(name=name)
        for place, text in enumerate(fields.split(), start=1):
            *stated_number, field_name, kind = text.split(":")
            number = int(stated_number[0]) if stated_number else place
            _add_field(message, number, field_name, kind)
    _pool().Add(declared)


def _add_field(message: Any, number: int, name: str, kind: str) -> None:
    if kind.startswith("{}"):
        entry = message.nested_type.add(name=name.title().replace("_", "") + "Entry")
        entry.options.map_entry = True
        _add_field(entry, 1, "key", "string")
        _add_field(entry, 2, "value", kind.removeprefix("{}"))
        kind = f"*{entry.name}"
    label = "LABEL_REPEATED" if kind.startswith("*") else "LABEL_OPTIONAL"
    added = message.field.add(name=name, number=number, label=label)
    if kind.startswith("|"):
        if not message.oneof_decl:
            message.oneof_decl.add(name="kind")
        added.oneof_index = 0
    kind = kind.lstrip("*|")
    if kind.islower():
        added.type = getattr(added, f"TYPE_{kind.upper()}")
    else:
        added.type_name = kind

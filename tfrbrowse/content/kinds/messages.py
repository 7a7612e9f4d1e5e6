"""Protobuf messages by field name: the well-known ones, and those of a descriptor set."""

import base64
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from google.protobuf.message import DecodeError

from tfrbrowse.content.kinds import protos
from tfrbrowse.errors import UsageError
from tfrbrowse.records.keys import nearest_key

_MAKE_ONE = "Make it with protoc --include_imports --descriptor_set_out=FILE."

#: Bytes parse as almost anything, so each type must also look like itself.
_LOOKS: dict[str, Callable[[Any], bool]] = {
    protos.EVENT: lambda event: 1e8 < event.wall_time < 1e11 or event.HasField("file_version"),
    protos.EXAMPLE_LIST: lambda group: any(
        feature.WhichOneof("kind")
        for example in [*group.examples[:4], group.context]
        for feature in example.features.feature.values()
    ),
    protos.PREDICTION_LOG: lambda log: any(
        field.message_type and field.name.endswith("_log") and _has_request(entry)
        for field, entry in log.ListFields()
    ),
}


def _has_request(log: Any) -> bool:
    return any(field.name == "request" for field, _ in log.ListFields()) and log.ByteSize() > 8


def recognised_type(payload: bytes) -> str | None:
    """The well-known type that accounts for every field of a payload."""
    for name, looks_right in _LOOKS.items():
        message = parse(protos.known_type(name), payload)
        if message is not None and looks_right(message) and not unknown_bytes(message):
            return name
    return None


def parse(message_type: Any, payload: bytes) -> Any:
    try:
        return message_type.FromString(payload)
    except (DecodeError, UnicodeDecodeError):
        return None


def unknown_bytes(message: Any) -> int:
    """Drops the fields that the type does not declare, and returns their size."""
    size = len(message.SerializePartialToString())
    message.DiscardUnknownFields()
    return size - len(message.SerializePartialToString())


@lru_cache(maxsize=32)
def find_type(name: str, descriptor_set: bytes | None, path: str | None) -> Any:
    """By its full name, or its last part if only one type has that."""
    from google.protobuf import message_factory

    pool, names = _read_set(descriptor_set, path) if descriptor_set is not None else (None, [])
    known = [protos.EVENT, protos.TENSOR, protos.PREDICTION_LOG, protos.EXAMPLE_LIST]
    name = name.lstrip(".")
    for candidates in names, known:
        matches = [full for full in candidates if full == name]
        matches = matches or [full for full in candidates if full.endswith(f".{name}")]
        if len(matches) > 1:
            raise UsageError(f"{name} may be {' or '.join(matches)}. Give the full name.")
        if matches and pool and candidates is names:
            return message_factory.GetMessageClass(pool.FindMessageTypeByName(matches[0]))
        if matches:
            return protos.known_type(matches[0])
    if pool is None:
        raise UsageError(f"The message type {name} is not built in. Give --descriptor-set too.")
    near = nearest_key(name, names) or nearest_key(name, [n.rpartition(".")[2] for n in names])
    advice = f"Did you mean {near}?" if near else f"It has {', '.join(names[-5:])}."
    raise UsageError(f"{path} declares no message {name}. {advice}")


def to_json(message: Any, payload: bytes) -> dict[str, Any]:
    """In protobuf's JSON mapping. Where that would lose fields, the payload comes along."""
    from google.protobuf import json_format

    whole = {"@payload": {"b64": base64.b64encode(payload).decode()}}
    try:
        fields = json_format.MessageToDict(
            message, preserving_proto_field_name=True, descriptor_pool=message.DESCRIPTOR.file.pool
        )
    except (json_format.Error, TypeError, ValueError):
        return whole
    return {**fields, **whole} if unknown_bytes(message) else fields


def _read_set(data: bytes, path: str | None) -> tuple[Any, list[str]]:
    from google.protobuf import descriptor_pb2, descriptor_pool

    described = parse(descriptor_pb2.FileDescriptorSet, data)
    if described is None or not described.file:
        raise UsageError(f"{path} is not a descriptor set. {_MAKE_ONE}")
    pool = descriptor_pool.DescriptorPool()
    names: list[str] = []
    for file in described.file:
        try:
            pool.Add(file)
        except TypeError as error:
            raise UsageError(f"{path} lacks what {file.name} imports. {_MAKE_ONE}") from error
        pending = [(file.package, message) for message in file.message_type]
        for scope, message in pending:
            names.append(f"{scope}.{message.name}".lstrip("."))
            pending += ((names[-1], inner) for inner in message.nested_type)
    return pool, names

"""Example and SequenceExample, declared in a private pool so that TensorFlow is not needed."""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

_Field = descriptor_pb2.FieldDescriptorProto


def _declare() -> descriptor_pool.DescriptorPool:
    file = descriptor_pb2.FileDescriptorProto(
        name="example.proto", package="tensorflow", syntax="proto3"
    )

    def add(message: Any, name: str, number: int, kind: Any, **extra: Any) -> None:
        typed = {"type_name": kind} if isinstance(kind, str) else {"type": kind}
        message.field.add(name=name, number=number, **typed, **extra)

    repeated: dict[str, Any] = {"label": _Field.LABEL_REPEATED}
    feature = file.message_type.add(name="Feature")
    feature.oneof_decl.add(name="kind")
    for number, (name, kind) in enumerate(
        [("Bytes", _Field.TYPE_BYTES), ("Float", _Field.TYPE_FLOAT), ("Int64", _Field.TYPE_INT64)],
        start=1,
    ):
        add(file.message_type.add(name=f"{name}List"), "value", 1, kind, **repeated)
        add(feature, f"{name.lower()}_list", number, f"{name}List", oneof_index=0)
    add(file.message_type.add(name="FeatureList"), "feature", 1, "Feature", **repeated)

    for value, field in [("Feature", "feature"), ("FeatureList", "feature_list")]:
        mapping = file.message_type.add(name=f"{value}s")
        entry = mapping.nested_type.add(name=f"{value}Entry")
        entry.options.map_entry = True
        add(entry, "key", 1, _Field.TYPE_STRING)
        add(entry, "value", 2, value)
        add(mapping, field, 1, f"{value}Entry", **repeated)

    add(file.message_type.add(name="Example"), "features", 1, "Features")
    sequence_example = file.message_type.add(name="SequenceExample")
    add(sequence_example, "context", 1, "Features")
    add(sequence_example, "feature_lists", 2, "FeatureLists")

    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return pool


_POOL = _declare()
Example: Any = message_factory.GetMessageClass(_POOL.FindMessageTypeByName("tensorflow.Example"))
SequenceExample: Any = message_factory.GetMessageClass(
    _POOL.FindMessageTypeByName("tensorflow.SequenceExample")
)

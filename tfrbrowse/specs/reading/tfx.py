"""The spec that a TFX schema.pbtxt stands for, by the rules that tfx-bsl infers tensors with."""

import re
from collections.abc import Iterator
from typing import Any

from tfrbrowse.codec.spec import (
    FIXED,
    RAGGED,
    SPARSE,
    UNIFORM,
    VARIABLE,
    Call,
    Entry,
    FeatureSpec,
    Spec,
    Symbol,
)
from tfrbrowse.description.sidecars import tfx
from tfrbrowse.display.safe import safe
from tfrbrowse.records.record import Dtype, Section
from tfrbrowse.specs.reading.values import MAX_ELEMENTS, MAX_KEYS, MAX_SOURCE_BYTES, SpecError


def is_schema(source: str) -> bool:
    return re.search(r"^feature[ \t]*:?[ \t]*\{\s*\w+\s*[:{]", source, re.MULTILINE) is not None


def read_schema(source: str) -> Spec:
    if len(source) > MAX_SOURCE_BYTES:
        raise SpecError(None, "A schema may be at most 1 MiB of text. Leave out its domains.")
    try:
        schema = tfx.parse(source)
    except tfx.SchemaSyntaxError as error:
        raise SpecError(error.line, safe(error.cause)) from None
    lines: dict[str, int] = {}
    for number, line in enumerate(source.split("\n"), start=1):
        if match := re.search(r'\bname: *"(.*?)"', line):
            lines.setdefault(match[1], number)
    stated = [Entry(*found, lines.get(found[1])) for found in _representations(schema)]
    covered = {(e.section, e.key) for e in stated} | {
        key for e in stated for key in (e.stored, *e.index_keys)
    }
    inferred = (found for found in _features(schema) if found[:2] not in covered)
    entries = [*(Entry(*found, lines.get(found[1])) for found in inferred), *stated]
    if not 0 < len(entries) <= MAX_KEYS or any(e.feature.size > MAX_ELEMENTS for e in entries):
        raise SpecError(None, f"A schema needs 1 to {MAX_KEYS:,} typed features, of modest shapes.")
    return Spec(tuple(entries), any(entry.section == "sequence" for entry in entries))


def _features(schema: Any) -> Iterator[tuple[Section, str, FeatureSpec]]:
    by_name = {feature.name: feature for feature in schema.feature}
    for sparse in schema.sparse_feature:
        indices = [by_name.pop(index.name, index) for index in sparse.index_feature]
        values = by_name.pop(sparse.value_feature.name, sparse.value_feature)
        if dtype := tfx.dtype_in_use(values):
            arguments = {
                "index_key": [index.name for index in indices],
                "value_key": values.name,
                "size": [index.int_domain.max + 1 for index in indices],
                "already_sorted": sparse.is_sorted,
            }
            yield "context", sparse.name, FeatureSpec.of(SPARSE, dtype, **arguments)
    variable = RAGGED if schema.represent_variable_length_as_ragged else VARIABLE
    for name, feature in by_name.items():
        for steps in feature.struct_domain.feature if name == tfx.FEATURE_LISTS else ():
            if dtype := tfx.dtype_in_use(steps):
                yield "sequence", steps.name, FeatureSpec.of(RAGGED, dtype)
        if (dtype := tfx.dtype_in_use(feature)) and feature.HasField("shape"):
            shape = [dim.size for dim in feature.shape.dim]
            yield "context", name, FeatureSpec.of(FIXED, dtype, shape=shape)
        elif dtype:
            yield "context", name, FeatureSpec.of(variable, dtype)


def _representations(schema: Any) -> Iterator[tuple[Section, str, FeatureSpec]]:
    """The default group says how its features are parsed, and overrules what would be inferred."""
    dtypes: dict[tuple[str, ...], Dtype | None] = {
        (feature.name,): tfx.stored_dtype(feature) for feature in schema.feature
    }
    for feature in schema.feature:
        for steps in feature.struct_domain.feature:
            dtypes[feature.name, steps.name] = tfx.stored_dtype(steps)
    groups = (group.value for group in schema.tensor_representation_group if not group.key)
    for named in (one for group in groups for one in group.tensor_representation):
        path, kind, arguments = _representation(named.value)
        if not (dtype := dtypes.get(path)):
            raise SpecError(
                None,
                f"The tensor representation '{safe(named.key, 60)}' reads no feature that the "
                "schema gives a type. Check its kind and its column.",
            )
        key = named.key if "value_key" in arguments else path[-1]
        section: Section = "sequence" if path[0] == tfx.FEATURE_LISTS else "context"
        yield section, key, FeatureSpec.of(kind, dtype, **arguments)


def _representation(tensor: Any) -> tuple[tuple[str, ...], str, dict[str, Any]]:
    """The path of the feature with its values, the kind that parses it, and the arguments."""
    arguments: dict[str, Any]
    if tensor.HasField("dense_tensor"):
        dense = tensor.dense_tensor
        arguments = {"shape": [dim.size for dim in dense.shape.dim]}
        for _, default in dense.default_value.ListFields():
            dtype = {int: "tf.int64", float: "tf.float32", bytes: "tf.string"}[type(default)]
            layout = {"dtype": Symbol(dtype), "shape": arguments["shape"]}
            arguments["default_value"] = Call(Symbol("tf.constant"), (default,), layout)
        return (dense.column_name,), FIXED, arguments
    if tensor.HasField("sparse_tensor"):
        sparse = tensor.sparse_tensor
        arguments = {
            "index_key": list(sparse.index_column_names),
            "value_key": sparse.value_column_name,
            "size": [dim.size for dim in sparse.dense_shape.dim],
            "already_sorted": sparse.already_sorted,
        }
        return (sparse.value_column_name,), SPARSE, arguments
    if path := tuple(tensor.ragged_tensor.feature_path.step):
        partitions = [
            Call(Symbol("tf.io.RaggedFeature.RowLengths"), (one.row_length,))
            if one.row_length
            else Call(Symbol(f"tf.io.RaggedFeature.{UNIFORM}"), (one.uniform_row_length,))
            for one in tensor.ragged_tensor.partition
        ]
        return path, RAGGED, {"value_key": path[-1], "partitions": partitions}
    return (tensor.varlen_sparse_tensor.column_name,), VARIABLE, {}

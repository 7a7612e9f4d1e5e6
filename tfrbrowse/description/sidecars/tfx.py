"""The schema.pbtxt of TFX and TensorFlow Data Validation: reading one, and writing one."""

import math
import os
from collections.abc import Iterator
from typing import Any

from tfrbrowse.content.small_files import read_text
from tfrbrowse.description.key import KeyDescription, Rules
from tfrbrowse.description.model import Declaration, Description
from tfrbrowse.errors import UsageError
from tfrbrowse.records.proto_files import ProtoFile
from tfrbrowse.records.record import Dtype, FeatureKey

#: The feature that holds the feature lists of a SequenceExample.
FEATURE_LISTS = "##SEQUENCE##"
_TYPES = ["TYPE_UNKNOWN", "BYTES", "INT", "FLOAT", "STRUCT"]
_DTYPES: dict[str, Dtype] = {"BYTES": "bytes", "INT": "int64", "FLOAT": "float"}
_STAGES_IN_USE = ["UNKNOWN_STAGE", "BETA", "PRODUCTION"]
_OTHER_STAGES = ["PLANNED", "ALPHA", "DEPRECATED", "DEBUG_ONLY", "DISABLED", "VALIDATION_DERIVED"]

#: Only the fields that bear on parsing or on an audit.
_FILE = ProtoFile(
    "schema.proto",
    "tfx",
    {
        "Schema": """feature:*Feature sparse_feature:*Sparse string_domain:*Strings
            int_domain:*Range float_domain:*Floats dataset_constraints:DatasetConstraints
            represent_variable_length_as_ragged:bool tensor_representation_group:*NamedGroup""",
        "Feature": """name:string type:Type presence:Presence shape:Shape value_count:Range
            deprecated:bool lifecycle_stage:Stage domain:string int_domain:Range
            float_domain:Floats string_domain:Strings bool_domain:Booleans struct_domain:Schema
            distribution_constraints:Constraints""",
        "Shape": "dim:*Dim",
        "Dim": "size:int64",
        "Range": "name:string min:int64 max:int64 is_categorical:bool",
        "Floats": "name:string min:double max:double disallow_nan:bool disallow_inf:bool",
        "Strings": "name:string value:*bytes",
        "Booleans": "name:string true_value:bytes false_value:bytes",
        "Presence": "min_fraction:double min_count:int64",
        "Constraints": "min_domain_mass:double",
        "DatasetConstraints": "min_examples_count:int64 max_examples_count:int64",
        "Sparse": "name:string index_feature:*Feature value_feature:Feature is_sorted:bool",
        "NamedGroup": "key:string value:Group",
        "Group": "tensor_representation:*NamedTensor",
        "NamedTensor": "key:string value:Tensor",
        "Tensor": """dense_tensor:Column varlen_sparse_tensor:Column sparse_tensor:SparseTensor
            ragged_tensor:RaggedTensor""",
        "Column": "column_name:string shape:Shape default_value:Default",
        "Default": "float_value:double int_value:int64 bytes_value:bytes uint_value:uint64",
        "SparseTensor": """dense_shape:Shape index_column_names:*string value_column_name:string
            already_sorted:bool""",
        "RaggedTensor": "feature_path:Path partition:*Partition",
        "Path": "step:*string",
        "Partition": "uniform_row_length:int64 row_length:string",
    },
    enums={"Type": _TYPES, "Stage": _STAGES_IN_USE + _OTHER_STAGES},
)


class SchemaSyntaxError(Exception):
    def __init__(self, line: int | None, cause: str) -> None:
        super().__init__(line, cause)
        self.line = line
        self.cause = cause


def names(data_name: str) -> list[str]:
    return [f"{os.path.splitext(data_name)[0]}.schema.pbtx[t]", "schema.pbtxt"]


def parse(text: str) -> Any:
    from google.protobuf import text_format

    try:
        return text_format.Parse(text, _FILE.message("Schema")(), allow_unknown_field=True)
    except text_format.ParseError as error:
        cause = (str(error).partition(" : ")[2] or str(error))[:120]
        raise SchemaSyntaxError(
            error.GetLine(), f"This TFX schema does not parse: {cause}"
        ) from None
    except RecursionError:
        raise SchemaSyntaxError(None, "This TFX schema nests too deeply.") from None


def features(schema: Any) -> Iterator[tuple[FeatureKey, Any]]:
    for feature in schema.feature:
        if feature.name == FEATURE_LISTS:
            for steps in feature.struct_domain.feature:
                yield FeatureKey("sequence", steps.name), steps
        else:
            yield FeatureKey("context", feature.name), feature


def stored_dtype(feature: Any) -> Dtype | None:
    return _DTYPES.get(_TYPES[feature.type])


def dtype_in_use(feature: Any) -> Dtype | None:
    """None for a feature that is not to be parsed."""
    is_in_use = not feature.deprecated and feature.lifecycle_stage < len(_STAGES_IN_USE)
    return stored_dtype(feature) if is_in_use else None


def read(path: str) -> Description:
    try:
        schema = parse(read_text(path))
    except SchemaSyntaxError as error:
        place = f"{path}, line {error.line}" if error.line else path
        raise UsageError(f"{place}: {error.cause}") from None
    declarations = tuple(
        Declaration(key.name, _statements(schema, key, feature), path, section=key.section)
        for key, feature in features(schema)
    )
    if not declarations:
        raise UsageError(f"{path} declares no feature. Give a TFX schema.pbtxt.")
    return Description(
        declarations=declarations,
        closed_by=path,
        min_records=schema.dataset_constraints.min_examples_count,
        max_records=_given(schema.dataset_constraints, "max_examples_count"),
    )


def _statements(schema: Any, key: FeatureKey, feature: Any) -> dict[str, Any]:
    dtype = dtype_in_use(feature)
    if dtype is None:
        return {}
    statements: dict[str, Any] = {"dtype": dtype}
    shortest, longest = _given(feature.value_count, "min"), _given(feature.value_count, "max")
    if feature.HasField("shape"):
        shape = tuple(dimension.size for dimension in feature.shape.dim)
        shortest = longest = math.prod(shape)
        if len(shape) > 1 and key.section == "context":
            statements["shape"] = shape

    numbers = _domain(schema, feature, "float_domain" if dtype == "float" else "int_domain")
    minimum, maximum = _given(numbers, "min"), _given(numbers, "max")
    values = list(_domain(schema, feature, "string_domain").value)
    if feature.HasField("bool_domain") and dtype == "bytes":
        values = list(
            filter(None, [feature.bool_domain.true_value, feature.bool_domain.false_value])
        )
    elif feature.HasField("bool_domain"):
        minimum, maximum = 0, 1
    mass = _given(feature.distribution_constraints, "min_domain_mass")
    statements["rules"] = Rules(
        min_presence=feature.presence.min_fraction,
        min_records=feature.presence.min_count,
        min_length=shortest,
        max_length=longest,
        minimum=minimum,
        maximum=maximum,
        values=tuple(values) if values and dtype == "bytes" else None,
        min_share_in_values=1 if mass is None else mass,
        allows_nan=not (dtype == "float" and numbers.disallow_nan),
        allows_infinity=not (dtype == "float" and numbers.disallow_inf),
    )
    return statements


def _domain(schema: Any, feature: Any, kind: str) -> Any:
    """A feature has a domain of its own, or names one that the schema lists."""
    shared = (domain for domain in getattr(schema, kind) if domain.name == feature.domain)
    return next(shared, getattr(feature, kind)) if feature.domain else getattr(feature, kind)


def _given(message: Any, name: str) -> Any:
    return getattr(message, name) if message.HasField(name) else None


def text_of(description: Description) -> str:
    """A TFX schema of the dtypes and rules of a description."""
    from google.protobuf import text_format

    schema = _FILE.message("Schema")()
    feature_lists = None
    for key, known in description.keys.items():
        if key.section == "sequence" and feature_lists is None:
            feature_lists = schema.feature.add(name=FEATURE_LISTS, type="STRUCT").struct_domain
        parent = schema if key.section == "context" else feature_lists
        assert parent is not None
        _fill(parent.feature.add(name=key.name), known)
    return text_format.MessageToString(schema, as_utf8=True)


def _fill(feature: Any, known: KeyDescription) -> None:
    rules = known.rules
    types = {dtype: name for name, dtype in _DTYPES.items()}
    # Data Validation needs a type, and itself says BYTES of a key that never has a value.
    feature.type = _TYPES.index(types[known.dtype or "bytes"])
    if rules.min_presence:
        feature.presence.min_fraction = rules.min_presence
        feature.presence.min_count = 1
    if known.section == "sequence":
        # Data Validation counts the steps of a feature list, where the rules count values.
        return
    is_fixed = rules.min_length is not None and rules.min_length == rules.max_length
    if is_fixed and rules.min_presence == 1 and rules.min_length:
        is_shaped = known.shape and known.values_per_item == rules.min_length
        for size in (known.shape if is_shaped else None) or [rules.min_length]:
            feature.shape.dim.add(size=size)
    elif rules.max_length is not None:
        feature.value_count.min = rules.min_length or 0
        feature.value_count.max = rules.max_length

    if known.dtype == "bytes":
        if rules.values:
            feature.string_domain.value.extend(rules.values)
        return
    domain = feature.int_domain if known.dtype == "int64" else feature.float_domain
    number = int if known.dtype == "int64" else float
    if rules.minimum is not None:
        domain.min = number(rules.minimum)
    if rules.maximum is not None:
        domain.max = number(rules.maximum)

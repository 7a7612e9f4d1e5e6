"""The entries that TensorFlow rejects before it sees any data, and why."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from tfrbrowse.codec.spec import (
    FIXED,
    NOT_A_FEATURE,
    SIGNATURES,
    SPARSE,
    STEPS,
    Entry,
    FeatureSpec,
    Spec,
    dtype_name,
)
from tfrbrowse.display.safe import safe
from tfrbrowse.display.values import counted
from tfrbrowse.specs.writing.source_text import code

#: `codec.parsing.rejection`, in whichever process has TensorFlow.
Trace = Callable[[Spec], str | None]

_REMEMBERED = 4096
#: Tracing takes milliseconds for each feature, and an edit changes few of them.
_verdicts: dict[tuple[bool, str, str], str | None] = {}


def rejected(spec: Spec, trace: Trace) -> dict[int, str]:
    """The cause, by the entry's position."""
    spec = spec.for_tensorflow()
    causes = {
        position: _cause(entry, spec.is_sequence) or f"TensorFlow rejects it: {safe(message)}"
        for position, entry in enumerate(spec.entries)
        if (message := _rejection(entry, spec.is_sequence, trace))
    }
    readers = Counter(key for e in spec.entries for key in (e.stored, *e.index_keys))
    sharing: list[Entry] = []
    for position, entry in enumerate(spec.entries):
        shared = [key for key in (entry.stored, *entry.index_keys) if readers[key] > 1]
        if position in causes or not shared:
            continue
        rivals = [e for e in sharing if {e.stored, *e.index_keys}.intersection(shared)]
        if rivals and trace(spec.having([*rivals[-8:], entry])):
            causes[position] = (
                f"It reads {code(shared[0].name)}, which {code(rivals[0].key)} reads in another "
                "way. One spec can read a stored key in only one way."
            )
        else:
            sharing.append(entry)
    return causes


def _rejection(entry: Entry, is_sequence: bool, trace: Trace) -> str | None:
    key = is_sequence, entry.section, repr(entry.feature)
    if key not in _verdicts:
        if len(_verdicts) >= _REMEMBERED:
            _verdicts.clear()
        _verdicts[key] = trace(Spec((Entry(entry.section, "key", entry.feature),), is_sequence))
    return _verdicts[key]


def unpacked(feature: FeatureSpec) -> FeatureSpec:
    """What was meant where one pair of parentheses holds all the arguments."""
    if feature.kind == NOT_A_FEATURE or "dtype" in feature.arguments:
        return feature
    inner = feature.get("shape")
    if not isinstance(inner, list | tuple) or len(inner) < 2 or not dtype_name(inner[1]):
        return feature
    names = SIGNATURES[feature.kind][0]
    return FeatureSpec(feature.kind, {**feature.arguments, **dict(zip(names, inner, strict=False))})


def _cause(entry: Entry, is_sequence: bool) -> str | None:
    feature = entry.feature
    if feature.kind == NOT_A_FEATURE:
        return _not_a_feature(feature.get("value"))
    causes = []
    if (meant := unpacked(feature)) is not feature:
        causes.append(
            f"A parenthesis is misplaced: {_text(feature.get('shape'))} is all passed as the "
            "shape, so there is no dtype."
        )
    causes += filter(None, [_arguments(meant), _place(entry, is_sequence), _dtype(meant)])
    if meant.kind in (FIXED, STEPS) and "shape" in meant.arguments:
        causes += filter(None, [_shape(meant) or default_fault(meant, entry.section)])
    if meant.kind == STEPS and not is_sequence and not meant.get("allow_missing"):
        causes.append("In an Example, FixedLenSequenceFeature needs allow_missing=True.")
    return " ".join(causes) or None


def _not_a_feature(value: Any) -> str:
    if isinstance(value, tuple) and len(value) == 1 and isinstance(value[0], FeatureSpec):
        return "A stray comma after the feature makes it a tuple."
    if isinstance(value, dict):
        return 'A spec cannot be nested. Join the keys of the levels, as in "image/height".'
    what = "a dtype" if dtype_name(value) else "no feature"
    return f"{_text(value)} is {what}. Each value of a spec is a feature, such as FixedLenFeature."


def _arguments(feature: FeatureSpec) -> str | None:
    names, required = SIGNATURES[feature.kind]
    signature = f"{feature.kind} takes ({', '.join(names)})"
    if unknown := [name for name in feature.arguments if name not in names]:
        return f"{signature}; it has no `{safe(unknown[0], 40)}`."
    if feature.surplus:
        return f"{signature}, and is given more than that."
    if missing := [name for name in names[:required] if name not in feature.arguments]:
        swapped = missing == ["dtype"] and dtype_name(feature.get("shape"))
        return f"{signature}; the {'shape' if swapped else missing[0]} is missing."
    return None


def _place(entry: Entry, is_sequence: bool) -> str | None:
    kind = entry.feature.kind
    if is_sequence and kind == SPARSE:
        return "A SequenceExample cannot be parsed with SparseFeature."
    if entry.section == "sequence" and kind == FIXED:
        return "FixedLenFeature is for the context, and this is among the sequence features."
    if is_sequence and entry.section == "context" and kind == STEPS:
        return "FixedLenSequenceFeature is for feature lists, and this is in the context."
    return None


def _dtype(feature: FeatureSpec) -> str | None:
    if feature.dtype or "dtype" not in feature.arguments:
        return None
    return (
        f"Only tf.int64, tf.float32 and tf.string can be parsed, not {_text(feature.get('dtype'))}."
    )


def _shape(feature: FeatureSpec) -> str | None:
    shape = feature.get("shape")
    if feature.shape is not None or dtype_name(shape):
        return None
    if not isinstance(shape, list | tuple) or any(isinstance(size, float) for size in shape):
        return f"The shape {_text(shape)} is not a list of integers."
    if feature.kind == STEPS:
        return (
            f"The shape is that of one step, so {_text(shape)} cannot have an unknown size: the "
            "dimension that varies is added for you. A step of one value has the shape ()."
        )
    return f"FixedLenFeature needs a shape that is fully known, and {_text(shape)} is not."


def default_fault(feature: FeatureSpec, section: str) -> str | None:
    if not feature.has_default:
        return None
    if section == "sequence":
        return "A feature list cannot have a default_value; allow_missing=True covers its absence."
    default = feature.get("default_value")
    values = _flat(default)
    fitting = {"int64": int, "float": int | float, "bytes": str | bytes}.get(feature.dtype or "")
    literals = [value for value in values if isinstance(value, int | float | str | bytes)]
    if fitting and not all(isinstance(value, fitting) for value in literals):
        return f"The default {_text(default)} is not of the type {_text(feature.get('dtype'))}."
    wanted = feature.size if feature.kind == FIXED else 1
    if len(literals) == len(values) != wanted:
        if feature.kind == STEPS:
            return "Here default_value is the one value to pad with, not a list."
        return (
            f"The default has {counted(len(values), 'value')}, but the shape "
            f"{_text(feature.get('shape'))} needs {wanted:,}. A default is never repeated to fit."
        )
    return None


def _flat(value: Any) -> list[Any]:
    is_list = isinstance(value, list | tuple)
    return [leaf for item in value for leaf in _flat(item)] if is_list else [value]


def _text(value: Any) -> str:
    return safe(code(value), 60)

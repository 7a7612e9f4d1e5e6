"""TensorFlow's spec objects as built-in values, and the spec that a function really parses with."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Iterator, Mapping
from typing import Any

#: Whether each takes a SequenceExample.
PARSERS = {
    "parse_single_example": False,
    "parse_example": False,
    "parse_single_sequence_example": True,
    "parse_sequence_example": True,
}
#: The key of a dict that stands for an object. Its value is the kind, and then the fields.
TAG = "\0object"
_FEATURES = ["FixedLen", "VarLen", "FixedLenSequence", "Ragged", "Sparse"]


def plain(value: Any) -> Any:
    import numpy as np
    import tensorflow as tf

    for kind in _FEATURES:
        if isinstance(value, getattr(tf.io, f"{kind}Feature")):
            return {TAG: ["feature", f"{kind}Feature", plain(value._asdict())]}
    if type(value) in vars(tf.io.RaggedFeature).values():
        return {TAG: ["call", f"tf.io.RaggedFeature.{type(value).__name__}", plain(tuple(value))]}
    if isinstance(value, tf.DType):
        return {TAG: ["symbol", f"tf.{value.name}"]}
    if isinstance(value, tf.TensorShape):
        return None if value.rank is None else value.as_list()
    if tf.is_tensor(value):
        known = value.numpy() if hasattr(value, "numpy") else tf.get_static_value(value)
        if known is None:
            # Which records parse depends on a default's shape and dtype, and not on its values.
            return {TAG: ["call", "tf.zeros", plain((value.shape, value.dtype))]}
        return {TAG: ["call", "tf.constant", plain((known, value.dtype))]}
    if isinstance(value, (np.ndarray, np.generic)):
        return value.tolist()
    if isinstance(value, np.dtype):
        return plain(value.type)
    if isinstance(value, type):
        module = "np." if issubclass(value, np.generic) else ""
        return {TAG: ["symbol", module + value.__name__]}
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return (list if isinstance(value, list) else tuple)(map(plain, value))
    # A member of an enum may be a string or a number too.
    for base, convert in (bool, bool), (str, str.__str__), (int, int), (float, float):
        if isinstance(value, base):
            return convert(value)
    return value if value is None or type(value) is bytes else {TAG: ["symbol", repr(value)]}


@contextlib.contextmanager
def watching(records: list[Any]) -> Iterator[list[tuple[Any, Any]]]:
    """The context and sequence features of each parse of one of `records`, as they are made."""
    import tensorflow as tf

    seen: list[tuple[Any, Any]] = []

    def is_record(value: Any) -> bool:
        """Inside a tf.function of the user's, the record goes by another tensor."""
        op = getattr(value, "op", None)
        is_argument = op and op.type == "Placeholder" and type(op.graph).__name__ == "FuncGraph"
        return bool(is_argument) or any(value is record for record in records)

    def watched(parser: Any, is_sequence: bool) -> Any:
        @tf.autograph.experimental.do_not_convert
        def parse(*args: Any, **kwargs: Any) -> Any:
            given = inspect.signature(parser).bind(*args, **kwargs).arguments
            if is_record(given["serialized"]):
                context = given.get("context_features" if is_sequence else "features") or {}
                sequence = (given.get("sequence_features") or {}) if is_sequence else None
                seen.append((plain(context), plain(sequence)))
            return parser(*args, **kwargs)

        return parse

    modules = tf.io, tf.compat.v1, tf.compat.v1.io, tf.compat.v2.io
    real = [(module, name, getattr(module, name, None)) for module in modules for name in PARSERS]
    real = [found for found in real if found[2]]
    try:
        for module, name, parser in real:
            setattr(module, name, watched(parser, PARSERS[name]))
        yield seen
    finally:
        for module, name, parser in real:
            setattr(module, name, parser)

"""Records through a function in tf.data, and its results and errors as built-in values."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

MOST_SHAPES = 4
MOST_RANK = 8
_SHOWN_VALUES = 12
_NOISE = re.compile(
    r"\{\{.*?\}\}|\[\[.*?\]\]|\[Op:.*"
    r"|Error in user-defined function.*?Iterator::\S+|Name: <unknown>,"
)


def op_errors() -> tuple[type[Exception], ...]:
    """Where a message quotes a record that is not UTF-8, TensorFlow fails to raise its own."""
    import tensorflow as tf

    return tf.errors.OpError, UnicodeDecodeError


def full_message(error: BaseException) -> str:
    if isinstance(error, UnicodeDecodeError):
        return error.object.decode(errors="backslashreplace")
    return str(getattr(error, "message", None) or error)


def message_of(error: BaseException) -> str:
    """On one line, without the names of TensorFlow's own functions and devices."""
    text = _NOISE.sub("", full_message(error)[:2000])
    return " ".join(text.split())[:300] or type(error).__name__


def untouched(function: Callable[..., Any]) -> Callable[..., Any]:
    """Spares our own functions AutoGraph, which is slow and which they do not need."""
    import tensorflow as tf

    return tf.autograph.experimental.do_not_convert(lambda *args: function(*args))


def records(payloads: Sequence[bytes]) -> Any:
    import tensorflow as tf

    return tf.data.Dataset.from_tensor_slices(tf.constant(payloads, tf.string))


def survivors(
    payloads: Sequence[bytes], parse: Callable[[Any], Any], measure: Callable[[Any], Any]
) -> Iterator[tuple[Any, Any]]:
    """Batches of the rows that `parse` gets through, each with the `measure` of its result."""
    parsed = records(payloads).enumerate().map(untouched(lambda row, record: (row, parse(record))))
    measured = parsed.map(untouched(lambda row, result: (row, measure(result))))
    return unfused(measured.ignore_errors().batch(4096))


def unfused(dataset: Any) -> Iterator[Any]:
    """Its elements. Fusing a map with one that measures it would prune the ops on trial."""
    import tensorflow as tf

    options = tf.data.Options()
    options.experimental_optimization.apply_default_optimizations = False
    return dataset.with_options(options).as_numpy_iterator()


def described(tensor: Any) -> dict[str, Any]:
    import numpy as np
    import tensorflow as tf

    layout, values = "", tensor
    if isinstance(tensor, tf.SparseTensor):
        layout, values = "sparse", tensor.values
    elif isinstance(tensor, tf.RaggedTensor):
        layout, values = "ragged", tensor.flat_values
    flat = np.asarray(values.numpy(), object if values.dtype == tf.string else None).reshape(-1)
    return {
        "dtype": tensor.dtype.name,
        "shape": tuple(tensor.shape),
        "layout": layout,
        "values": flat[:_SHOWN_VALUES].tolist(),
        "size": len(flat),
    }


def leaves(element: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(element, Mapping):
        for key in sorted(element):
            yield from leaves(element[key], f"{name}[{key!r}]")
    elif isinstance(element, (tuple, list)):
        for index, part in enumerate(element):
            yield from leaves(part, f"{name}[{index}]")
    elif element is not None and hasattr(element, "dtype"):
        yield name, element


def padded_shapes(element: Any) -> tuple[Any, ...]:
    """As they really are. Padded to one width, so that they batch even where the rank varies."""
    import tensorflow as tf

    sizes = [
        tf.raw_ops.Shape(input=leaf) if isinstance(leaf, tf.Tensor) else tf.zeros([0], tf.int32)
        for _, leaf in leaves(element)
    ]
    return tuple(tf.concat([size, tf.fill([MOST_RANK], -1)], 0)[:MOST_RANK] for size in sizes)


def distinct_shapes(sizes: Any) -> list[tuple[int, ...]]:
    """The first few among a batch of one tensor's `padded_shapes`."""
    import numpy as np

    rows = np.unique(sizes, axis=0)[:MOST_SHAPES].tolist()
    return [tuple(size for size in row if size >= 0) for row in rows]

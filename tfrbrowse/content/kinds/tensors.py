"""Payloads of tf.io.serialize_tensor."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

from tfrbrowse.content.kinds import messages, protos
from tfrbrowse.content.meaning import Meaning
from tfrbrowse.errors import DataError

if TYPE_CHECKING:
    import numpy as np

#: A tensor may state one value and any shape, so its size is not bounded by its bytes.
MAX_ELEMENTS = 2**28
_HIGHEST_RANK = 32


class _Layout(NamedTuple):
    #: As TensorFlow names it.
    dtype: str
    item_bytes: int
    #: The field that lists the elements, where they are not packed into `tensor_content`.
    field: str


#: By the name in TensorFlow's DataType enum.
_LAYOUTS = {
    "FLOAT": _Layout("float32", 4, "float_val"),
    "DOUBLE": _Layout("float64", 8, "double_val"),
    "HALF": _Layout("float16", 2, "half_val"),
    "BFLOAT16": _Layout("bfloat16", 2, "half_val"),
    "INT8": _Layout("int8", 1, "int_val"),
    "INT16": _Layout("int16", 2, "int_val"),
    "INT32": _Layout("int32", 4, "int_val"),
    "INT64": _Layout("int64", 8, "int64_val"),
    "UINT8": _Layout("uint8", 1, "int_val"),
    "UINT16": _Layout("uint16", 2, "int_val"),
    "UINT32": _Layout("uint32", 4, "uint32_val"),
    "UINT64": _Layout("uint64", 8, "uint64_val"),
    "BOOL": _Layout("bool", 1, "bool_val"),
    "COMPLEX64": _Layout("complex64", 8, "scomplex_val"),
    "COMPLEX128": _Layout("complex128", 16, "dcomplex_val"),
    "STRING": _Layout("string", 0, "string_val"),
}


def dtype_name(data_type: int) -> str | None:
    """TensorFlow's name for a value of its DataType enum."""
    layout = _LAYOUTS.get(protos.DATA_TYPES[data_type])
    return layout.dtype if layout else None


def tensor_meaning(value: bytes) -> Meaning | None:
    tensor = _parse(value)
    if tensor is None:
        return None
    return Meaning("tensor", dtype=_layout(tensor).dtype, shape=_shape(tensor))


def tensor_array(value: bytes) -> "np.ndarray":
    import numpy as np

    tensor = _parse(value)
    if tensor is None:
        raise DataError("These bytes are not from tf.io.serialize_tensor.")
    shape = _shape(tensor)
    if math.prod(filter(None, shape)) > MAX_ELEMENTS:
        raise DataError(f"This tensor has more than {MAX_ELEMENTS:,} elements, the most shown.")
    elements, count = _stored_elements(tensor), math.prod(shape)
    if len(elements) < count:
        # TensorFlow repeats the last element that is listed.
        blank = np.array([b"" if elements.dtype == object else 0], elements.dtype)
        last = elements[-1:] if len(elements) else blank
        elements = np.concatenate([elements, last.repeat(count - len(elements))])
    return elements[:count].reshape(shape)


def _stored_elements(tensor: Any) -> "np.ndarray":
    import numpy as np

    layout = _layout(tensor)
    dtype = np.dtype({"string": "O", "bfloat16": "uint16"}.get(layout.dtype, layout.dtype))
    listed = getattr(tensor, layout.field)[:]
    if content := tensor.tensor_content:
        elements = np.frombuffer(content, dtype)
    elif layout.field == "half_val":
        # The bits of each float are listed as an integer.
        elements = np.array(listed, np.int64).astype(np.uint16).view(dtype)
    elif dtype.kind == "c":
        # Real and imaginary parts alternate.
        pairs = np.array(listed[: len(listed) // 2 * 2], np.float64)
        elements = pairs.view(np.complex128).astype(dtype)
    else:
        elements = np.array(listed, object if layout.dtype == "string" else None).astype(dtype)
    if layout.dtype == "bfloat16":
        # NumPy lacks this dtype, which is the upper half of a float32.
        return (elements.astype(np.uint32) << 16).view(np.float32)
    return elements


def _parse(value: bytes) -> Any:
    """The TensorProto, if the bytes are exactly what serialize_tensor would write."""
    starts_with_dtype_and_shape = value[:1] == b"\x08" and value[2:3] == b"\x12"
    if not starts_with_dtype_and_shape:
        return None
    tensor = messages.parse(protos.known_type(protos.TENSOR), value)
    if tensor is None or dtype_name(tensor.dtype) is None or messages.unknown_bytes(tensor):
        return None
    layout, shape = _layout(tensor), _shape(tensor)
    if min(shape, default=0) < 0 or len(shape) > _HIGHEST_RANK:
        return None
    fields = {declared.name for declared, _ in tensor.ListFields()} - {"version_number"}
    if fields == {"dtype", "tensor_shape", "tensor_content"}:
        is_full = 0 < len(tensor.tensor_content) == layout.item_bytes * math.prod(shape)
        return tensor if is_full else None
    return tensor if fields <= {"dtype", "tensor_shape", layout.field} else None


def _layout(tensor: Any) -> _Layout:
    return _LAYOUTS[protos.DATA_TYPES[tensor.dtype]]


def _shape(tensor: Any) -> tuple[int, ...]:
    return tuple(dimension.size for dimension in tensor.tensor_shape.dim)

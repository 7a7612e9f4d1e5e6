"""Payloads of tf.io.serialize_tensor."""

import math
from typing import TYPE_CHECKING, Any

from tfrbrowse.content.kinds import messages, protos
from tfrbrowse.content.meaning import Meaning
from tfrbrowse.errors import DataError

if TYPE_CHECKING:
    import numpy as np

#: A tensor may state one value and any shape, so its size is not bounded by its bytes.
MAX_ELEMENTS = 2**28

#: By DataType: TensorFlow's name, the bytes of an element, and the field that lists elements.
_DTYPES = {
    "FLOAT": ("float32", 4, "float_val"),
    "DOUBLE": ("float64", 8, "double_val"),
    "HALF": ("float16", 2, "half_val"),
    "BFLOAT16": ("bfloat16", 2, "half_val"),
    "INT8": ("int8", 1, "int_val"),
    "INT16": ("int16", 2, "int_val"),
    "INT32": ("int32", 4, "int_val"),
    "INT64": ("int64", 8, "int64_val"),
    "UINT8": ("uint8", 1, "int_val"),
    "UINT16": ("uint16", 2, "int_val"),
    "UINT32": ("uint32", 4, "uint32_val"),
    "UINT64": ("uint64", 8, "uint64_val"),
    "BOOL": ("bool", 1, "bool_val"),
    "COMPLEX64": ("complex64", 8, "scomplex_val"),
    "COMPLEX128": ("complex128", 16, "dcomplex_val"),
    "STRING": ("string", 0, "string_val"),
}


def dtype_name(data_type: int) -> str | None:
    """TensorFlow's name for a value of its DataType enum."""
    layout = _DTYPES.get(protos.DATA_TYPES[data_type])
    return layout[0] if layout else None


def tensor_meaning(value: bytes) -> Meaning | None:
    tensor = _parse(value)
    if tensor is None:
        return None
    return Meaning("tensor", dtype=_layout(tensor)[0], shape=_shape(tensor))


def tensor_array(value: bytes) -> "np.ndarray":
    import numpy as np

    tensor = _parse(value)
    if tensor is None:
        raise DataError("These bytes are not from tf.io.serialize_tensor.")
    (dtype, _, field), shape = _layout(tensor), _shape(tensor)
    count = math.prod(shape)
    if math.prod(filter(None, shape)) > MAX_ELEMENTS:
        raise DataError(f"This tensor has more than {MAX_ELEMENTS:,} elements, the most shown.")
    stored = np.dtype({"string": "O", "bfloat16": "uint16"}.get(dtype, dtype))
    listed = getattr(tensor, field)[:]
    if content := tensor.tensor_content:
        flat = np.frombuffer(content, stored)
    elif field == "half_val":
        flat = np.array(listed, np.int64).astype(np.uint16).view(stored)
    elif stored.kind == "c":
        flat = np.array(listed[: len(listed) & ~1], np.float64).view(np.complex128).astype(stored)
    else:
        flat = np.array(listed, object if dtype == "string" else None).astype(stored)
    if len(flat) < count:
        # TensorFlow repeats the last value listed.
        last = flat[-1] if len(flat) else b"" if dtype == "string" else 0
        flat = np.concatenate([flat, np.repeat(np.array([last], stored), count - len(flat))])
    if dtype == "bfloat16":
        flat = (flat.astype(np.uint32) << 16).view(np.float32)
    return flat[:count].reshape(shape)


def _parse(value: bytes) -> Any:
    if value[:1] != b"\x08" or value[2:3] != b"\x12":
        return None
    tensor = messages.parse(protos.known_type(protos.TENSOR), value)
    if tensor is None or protos.DATA_TYPES[tensor.dtype] not in _DTYPES:
        return None
    (_, width, field), shape = _layout(tensor), _shape(tensor)
    fields = {declared.name for declared, _ in tensor.ListFields()} - {"version_number"}
    if min(shape, default=0) < 0 or len(shape) > 32 or messages.unknown_bytes(tensor):
        return None
    if fields == {"dtype", "tensor_shape", "tensor_content"}:
        return tensor if 0 < len(tensor.tensor_content) == width * math.prod(shape) else None
    return tensor if fields <= {"dtype", "tensor_shape", field} else None


def _layout(tensor: Any) -> tuple[str, int, str]:
    return _DTYPES[protos.DATA_TYPES[tensor.dtype]]


def _shape(tensor: Any) -> tuple[int, ...]:
    return tuple(dimension.size for dimension in tensor.tensor_shape.dim)

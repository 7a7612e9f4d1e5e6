"""Raw bytes and serialized tensors as the arrays that the Description says they are, and back."""

import io
import zlib
from dataclasses import replace

import numpy as np

from tfrbrowse.codec.batch import Batch
from tfrbrowse.content.kinds import images, messages, protos, raw, tensors
from tfrbrowse.content.meaning import RAW_DTYPES, Meaning, shape_text
from tfrbrowse.description.key import KeyDescription
from tfrbrowse.errors import DataError

Shape = tuple[int, ...]


def packed_content(known: KeyDescription | None) -> Meaning | None:
    """The content of a key whose bytes are real numbers, if their type is more than a guess."""
    content = known.content if known else None
    if content is None or content.kind not in ("raw", "tensor") or content.guess:
        return None
    return content if content.dtype in (*RAW_DTYPES, "bfloat16") else None


def stated_shapes(content: Meaning, batch: Batch) -> list[Shape | None]:
    """Each record's shape. The batch must have the keys that `content.shape_from` names."""
    if not content.shape_from:
        return [content.shape] * batch.size
    sizes: list[list[list[int] | None]] = []
    for dimension in content.shape_from:
        if isinstance(dimension, int):
            sizes.append([[dimension]] * batch.size)
        elif (column := batch.context.get(dimension)) and "int64" in column.cells:
            sizes.append(column.cells["int64"].to_pylist())
        else:
            return [None] * batch.size
    return [
        tuple(size for part in parts for size in part) if all(parts) else None
        for parts in zip(*sizes, strict=True)
    ]


def with_shape(content: Meaning, shape: Shape | None) -> Meaning:
    """For a record that states this shape."""
    return replace(content, shape=shape, shape_from=None)


def unpack(content: Meaning, value: bytes) -> np.ndarray:
    """One stored value as an array. A DataError says why the bytes do not fit the content."""
    if content.kind == "tensor":
        return tensors.tensor_array(value)
    dtype = np.dtype(content.dtype or "uint8").newbyteorder("<")
    if content.packing == "PNG":
        # TFDS stores the four bytes of each float32 as the four channels of a pixel.
        image = images.load_image(value)
        if image.mode != "RGBA":
            raise DataError("the value is not an RGBA PNG, which packed floats are")
        return np.asarray(image).view(dtype)
    try:
        data = raw.unpacked(content, value)
    except DataError as error:
        raise DataError(f"the value {error}") from error
    shape = (-1,) if content.shape is None else content.shape
    try:
        return np.frombuffer(data, dtype).reshape(shape if shape.count(-1) < 2 else -1)
    except ValueError:
        wanted = f"{content.dtype}{shape_text(content.shape)}"
        raise DataError(f"{len(data):,} bytes are not {wanted}") from None


def pack(content: Meaning, array: np.ndarray, like: bytes) -> bytes:
    """The array, stored in the same way as the value `like`, which gave its dtype."""
    array = np.ascontiguousarray(array)
    if content.kind == "tensor":
        return _tensor(array, like)
    if content.packing == "PNG":
        from PIL import Image

        output = io.BytesIO()
        Image.fromarray(array.view(np.uint8)).save(output, "PNG")
        return output.getvalue()
    return zlib.compress(array.tobytes()) if content.packing == "zlib" else array.tobytes()


def _tensor(array: np.ndarray, like: bytes) -> bytes:
    tensor_type = protos.known_type(protos.TENSOR)
    tensor = messages.parse(tensor_type, like)
    dtype = tensor.dtype
    if protos.DATA_TYPES[dtype] == "BFLOAT16":
        # It is read as float32, of which it is the upper half.
        array = (array.view(np.uint32) >> 16).astype(np.uint16)
    tensor.Clear()
    tensor.dtype, tensor.tensor_content = dtype, array.tobytes()
    for size in array.shape:
        tensor.tensor_shape.dim.add(size=size)
    return tensor.SerializeToString()

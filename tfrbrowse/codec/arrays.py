"""Arrow arrays from NumPy parts and back, without copying."""

from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa


def offsets_of(counts: np.ndarray) -> np.ndarray:
    """Run i of these lengths, laid end to end, is offsets[i]:offsets[i + 1]."""
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=offsets[1:])
    return offsets


def runs(firsts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The ranges firsts[i]:firsts[i] + counts[i], one after another."""
    offsets = offsets_of(counts)
    return np.arange(offsets[-1]) + np.repeat(firsts - offsets[:-1], counts)


def spread(values: np.ndarray, places: np.ndarray, size: int) -> np.ndarray:
    """The values at these places among `size` zeros. The places may be given as a mask."""
    whole = np.zeros(size, values.dtype)
    whole[places] = values
    return whole


def numbers(values: np.ndarray) -> pa.Array:
    """As pa.array, which would import pandas wherever that is installed."""
    if values.dtype == bool:
        return pa.Array.from_buffers(pa.bool_(), len(values), [None, _bitmap(values)])
    buffer = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, buffer])


def binaries(data: Any, offsets: np.ndarray, valid: np.ndarray | None = None) -> pa.Array:
    buffers = [_bitmap(valid), pa.py_buffer(np.ascontiguousarray(offsets)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers)


def binaries_of(values: list[bytes]) -> pa.Array:
    return binaries(b"".join(values), offsets_of(np.fromiter(map(len, values), np.int64)))


def lists(values: pa.Array, offsets: np.ndarray, valid: np.ndarray | None = None) -> pa.Array:
    buffers = [_bitmap(valid), pa.py_buffer(np.ascontiguousarray(offsets))]
    kind = pa.large_list(values.type)
    return pa.Array.from_buffers(kind, len(offsets) - 1, buffers, children=[values])


def list_parts(array: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The values that a list array covers, and its offsets into them."""
    offsets = _offsets(array)
    first, last = offsets.item(0), offsets.item(-1)
    return array.values.slice(first, last - first), offsets - first


def number_parts(array: pa.Array) -> np.ndarray:
    """As to_numpy, which would import pandas wherever that is installed. Nulls are not seen."""
    if pa.types.is_floating(array.type):
        kind = "f"
    else:
        kind = "u" if pa.types.is_unsigned_integer(array.type) else "i"
    width = array.type.byte_width
    skipped_bytes = width * array.offset if len(array) else 0
    return np.frombuffer(array.buffers()[1] or b"", f"{kind}{width}", len(array), skipped_bytes)


def binary_parts(array: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The bytes that a large_binary array covers, and its offsets into them."""
    _, offset_buffer, data = array.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64, len(array) + 1, 8 * array.offset)
    return np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]], offsets - offsets[0]


def compact(array: pa.Array) -> pa.Array:
    """A copy fit to pickle. A slice would take along all of the buffer that it shares."""
    return pa.concat_arrays([array])


def lengths(array: pa.Array) -> np.ndarray:
    """Of each element of a large_binary, large_string or large_list array."""
    offsets = _offsets(array)
    return offsets[1:] - offsets[:-1]


def sums(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The total of each run offsets[i]:offsets[i + 1]."""
    return np.diff(offsets_of(values)[offsets])


def flags(array: pa.Array) -> np.ndarray:
    """A boolean array, with null as false."""
    return _bits(array.buffers()[1] or b"", array) & is_valid(array)


def is_valid(array: pa.Array) -> np.ndarray:
    bitmap = array.buffers()[0]
    return np.ones(len(array), bool) if bitmap is None else _bits(bitmap, array)


def masked(array: pa.Array, valid: np.ndarray) -> pa.Array:
    """The same binaries, null where `valid` is false."""
    return binaries(*binary_parts(array), valid)


def concatenated(*parts: pa.Array | bytes, skip_nulls: bool = False) -> pa.Array:
    """Joins binaries element by element. A null part makes the result null unless skipped."""
    import pyarrow.compute as pc  # Slow to import, and a filter does without it.

    arguments = [binary_scalar(part) if isinstance(part, bytes) else part for part in (*parts, b"")]
    return pc.binary_join_element_wise(
        *arguments, null_handling="replace" if skip_nulls else "emit_null"
    )


def grouped(array: pa.Array, offsets: np.ndarray, valid: np.ndarray | None = None) -> pa.Array:
    """Joins each run offsets[i]:offsets[i + 1] of binaries into one."""
    data, bounds = binary_parts(array)
    return binaries(data, bounds[offsets], valid)


def matching(array: pa.Array, pattern: str) -> np.ndarray:
    """Whether each value holds a match of the regular expression."""
    import pyarrow.compute as pc

    return flags(pc.match_substring_regex(array, pattern))


def first_valid(*choices: pa.Array | bytes) -> pa.Array:
    import pyarrow.compute as pc

    return pc.coalesce(*[binary_scalar(c) if isinstance(c, bytes) else c for c in choices])


def repeated(value: bytes, count: int) -> pa.Array:
    return binaries(value * count, np.arange(count + 1) * len(value))


@lru_cache(maxsize=1 << 12)
def binary_scalar(value: bytes) -> pa.Scalar:
    return repeated(value, 1)[0]


def _bits(bitmap: pa.Buffer | bytes, array: pa.Array) -> np.ndarray:
    """Those of one of the array's bitmaps, which a slice shares with its parent."""
    bits = np.unpackbits(np.frombuffer(bitmap, np.uint8), bitorder="little")
    return bits[array.offset : array.offset + len(array)].view(bool)


def _bitmap(bits: np.ndarray | None) -> pa.Buffer | None:
    return None if bits is None else pa.py_buffer(np.packbits(bits, bitorder="little"))


def _offsets(array: pa.Array) -> np.ndarray:
    if not len(array):
        return np.zeros(1, np.int64)
    kind = np.dtype(np.int32 if pa.types.is_list(array.type) else np.int64)
    return np.frombuffer(array.buffers()[1], kind, len(array) + 1, kind.itemsize * array.offset)

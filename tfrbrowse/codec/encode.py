"""A Batch to payloads, a column at a time. Keys are sorted, so equal records give equal bytes."""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np
import pyarrow as pa

from tfrbrowse.codec import arrays, varints
from tfrbrowse.codec.batch import Batch, Column
from tfrbrowse.codec.layout import DTYPE_TAGS
from tfrbrowse.codec.spans import FIELD_1, FIELD_2
from tfrbrowse.records.record import Dtype

_FEW_LENGTHS = 16


def encode(batch: Batch) -> list[bytes]:
    parts = [wrap(1, _map(batch.context, batch.size))]
    if batch.is_sequence.any():
        parts.append(arrays.masked(wrap(2, _map(batch.sequence, batch.size)), batch.is_sequence))
    payloads = arrays.concatenated(*parts, skip_nulls=True).to_pylist()
    for row, payload in batch.other.items():
        payloads[row] = payload
    return payloads


def wrap(number: int, contents: pa.Array) -> pa.Array:
    """Each binary as a length-delimited field. A null stays null."""
    lengths = arrays.lengths(contents)
    return arrays.concatenated(varints.encode(lengths, prefix=number << 3 | 2), contents)


def _map(columns: dict[str, Column], size: int) -> pa.Array:
    parts = [part for name in sorted(columns) for part in _entries(name, columns[name])]
    return arrays.concatenated(arrays.repeated(b"", size), *parts, skip_nulls=True)


def _entries(name: str, column: Column) -> list[pa.Array]:
    """Each record's map entry as a head and a body, both empty or null where it has none."""
    key = _opening(FIELD_1, len(name.encode())) + name.encode()
    if column.steps is None and len(column.cells) == 1:
        [(dtype, cells)] = column.cells.items()
        if len(cells) - cells.null_count == np.count_nonzero(column.present):
            return _headed(_values(dtype, cells), partial(_entry_head, key, dtype))
    kinds = [
        arrays.concatenated(*_headed(_values(dtype, cells), partial(_feature_head, dtype)))
        for dtype, cells in column.cells.items()
    ]
    features = arrays.first_valid(*kinds, arrays.repeated(b"", column.cell_count))
    if column.steps is not None:
        features = arrays.grouped(wrap(1, features), column.steps)
    return _headed(arrays.masked(features, column.present), partial(_entry_head, key, None))


def _values(dtype: Dtype, cells: pa.Array) -> pa.Array:
    values, offsets = arrays.list_parts(cells)
    valid = arrays.is_valid(cells) if cells.null_count else None
    if dtype == "float":
        return arrays.binaries(values.to_numpy(), offsets * 4, valid)
    items = wrap(1, values) if dtype == "bytes" else varints.encode(values.to_numpy())
    return arrays.grouped(items, offsets, valid)


def _headed(bodies: pa.Array, head: Callable[[int], bytes]) -> list[pa.Array]:
    """The tags and lengths before a body follow from its length, so each is made only once."""
    lengths = arrays.lengths(bodies)
    low, high = (lengths.min(), lengths.max()) if len(lengths) else (0, 0)
    if high - low < _FEW_LENGTHS:
        distinct, codes = np.arange(low, high + 1), lengths - low
    else:
        distinct, codes = np.unique(lengths, return_inverse=True)
    heads = arrays.binaries_of(list(map(head, distinct.tolist()))).take(arrays.numbers(codes))
    return [arrays.masked(heads, arrays.is_valid(bodies)) if bodies.null_count else heads, bodies]


@lru_cache(maxsize=1 << 14)
def _entry_head(key: bytes, dtype: Dtype | None, length: int) -> bytes:
    """With no dtype, the body is the whole Feature or FeatureList."""
    head = _feature_head(dtype, length) if dtype else b""
    head = key + _opening(FIELD_2, len(head) + length) + head
    return _opening(FIELD_1, len(head) + length) + head


def _feature_head(dtype: Dtype, length: int) -> bytes:
    # Numbers are one packed field, which an empty list leaves out.
    head = _opening(FIELD_1, length) if length and dtype != "bytes" else b""
    return _opening(DTYPE_TAGS[dtype], len(head) + length) + head


def _opening(tag: int, length: int) -> bytes:
    head = [tag]
    while length > 0x7F:
        head.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes([*head, length])

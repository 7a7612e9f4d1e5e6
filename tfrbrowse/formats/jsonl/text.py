"""Columns as JSON text, without a Python call for each value."""

from collections.abc import Callable

import numpy as np
import orjson
import pyarrow as pa

from tfrbrowse.codec import arrays
from tfrbrowse.codec.batch import Batch, Column
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.codec.json_text import base64_json, dumps, json_lines, payload_json
from tfrbrowse.records.record import Dtype

#: Values this long seldom repeat, and finding out would cost as much as rendering them.
_LONG_BYTES = 1000
_PLAIN = np.array([0x20 <= byte < 0x7F and byte not in b'"\\' for byte in range(256)])


def bytes_json(value: bytes) -> bytes:
    try:
        return dumps(value.decode())
    except UnicodeDecodeError:
        return base64_json(value)


def records_json(batch: Batch) -> pa.Array:
    """One JSON object for each record."""
    lines = json_lines(Chunk(batch), scalars=False, other=payload_json)
    return arrays.binaries_of(bytes(lines).split(b"\n")[:-1])


def with_others(objects: pa.Array, batch: Batch, other: Callable[[int, bytes], bytes]) -> pa.Array:
    if not batch.other:
        return objects
    texts = objects.to_pylist()
    for row, payload in batch.other.items():
        texts[row] = other(row, payload)
    return arrays.binaries_of(texts)


def lines_of(texts: pa.Array) -> bytes:
    return arrays.binary_parts(arrays.concatenated(texts, b"\n"))[0].tobytes()


def column_json(column: Column) -> pa.Array:
    """The JSON of one key for each record; null where the record lacks the key."""
    texts = [_cells(dtype, cells) for dtype, cells in column.cells.items()]
    if len(texts) == 1 and not texts[0].null_count:
        values = texts[0]
    else:
        values = arrays.first_valid(*texts, arrays.repeated(b"null", column.cell_count))
    if column.steps is not None:
        values = bracketed(arrays.grouped(arrays.concatenated(b",", values), column.steps))
    return arrays.masked(values, column.present)


def items_json(dtype: Dtype, values: pa.Array) -> pa.Array:
    """Each value after a comma."""
    return _strings(values) if dtype == "bytes" else _numbers(arrays.number_parts(values))


def _cells(dtype: Dtype, cells: pa.Array) -> pa.Array:
    values, offsets = arrays.list_parts(cells)
    texts = bracketed(arrays.grouped(items_json(dtype, values), offsets))
    return arrays.masked(texts, arrays.is_valid(cells)) if cells.null_count else texts


def _numbers(values: np.ndarray) -> pa.Array:
    if not len(values):
        return arrays.repeated(b"", 0)
    text = b"," + orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1]
    if values.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
        names = {np.inf: b'"Infinity"', -np.inf: b'"-Infinity"'}
        odd = tuple(names.get(value, b'"NaN"') for value in values[~finite].tolist())
        text = text.replace(b"null", b"%b") % odd
    commas = np.flatnonzero(np.frombuffer(text, np.uint8) == ord(","))
    return arrays.binaries(text, np.append(commas, len(text)))


def _strings(values: pa.Array) -> pa.Array:
    data, _ = arrays.binary_parts(values)
    # Looking at the start first spares image bytes the full test.
    if _PLAIN[data[:4096]].all() and _PLAIN[data].all():
        return arrays.concatenated(b',"', values, b'"')
    if len(data) > _LONG_BYTES * len(values):
        return arrays.binaries_of([b"," + bytes_json(value) for value in values.to_pylist()])
    distinct = values.dictionary_encode()
    texts = [b"," + bytes_json(value) for value in distinct.dictionary.to_pylist()]
    return arrays.binaries_of(texts).take(distinct.indices)


def bracketed(items: pa.Array, brackets: bytes = b"[]") -> pa.Array:
    """Each run of items that all start with a comma, in brackets."""
    if arrays.lengths(items).all():
        return arrays.concatenated(_opened(items, brackets), brackets[1:])
    return arrays.concatenated(brackets[:1], without_comma(items), brackets[1:])


def _opened(items: pa.Array, brackets: bytes) -> pa.Array:
    data, offsets = arrays.binary_parts(items)
    opened = data.copy()
    opened[offsets[:-1]] = brackets[0]
    return arrays.binaries(opened, offsets)


def without_comma(items: pa.Array) -> pa.Array:
    data, offsets = arrays.binary_parts(items)
    filled = offsets[1:] > offsets[:-1]
    return arrays.binaries(
        np.delete(data, offsets[:-1][filled]), offsets - arrays.offsets_of(filled)
    )

"""A Batch to payloads, a column at a time. Keys are sorted, so equal records give equal bytes."""

import numpy as np
import pyarrow as pa

from tfrbrowse.codec import arrays, varints
from tfrbrowse.codec.batch import Batch, Column
from tfrbrowse.codec.layout import DTYPE_TAGS
from tfrbrowse.records.record import Dtype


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
    lengths = np.diff(arrays.binary_parts(contents)[1])
    return arrays.concatenated(varints.encode(lengths, prefix=number << 3 | 2), contents)


def _map(columns: dict[str, Column], size: int) -> pa.Array:
    entries = [_entries(name, columns[name]) for name in sorted(columns)]
    return arrays.concatenated(arrays.repeated(b"", size), *entries, skip_nulls=True)


def _entries(name: str, column: Column) -> pa.Array:
    kinds = [wrap(DTYPE_TAGS[dtype] >> 3, _lists(dtype, c)) for dtype, c in column.cells.items()]
    values = arrays.first_valid(*kinds, arrays.repeated(b"", column.cell_count))
    if column.steps is not None:
        values = arrays.grouped(wrap(1, values), column.steps)
    key = wrap(1, arrays.binaries_of([name.encode()]))[0].as_py()
    return wrap(1, arrays.concatenated(key, wrap(2, arrays.masked(values, column.present))))


def _lists(dtype: Dtype, cells: pa.Array) -> pa.Array:
    values, offsets = arrays.list_parts(cells)
    valid = arrays.is_valid(cells)
    if dtype == "bytes":
        return arrays.grouped(wrap(1, values), offsets, valid)
    filled = np.diff(offsets) > 0
    if dtype == "float":
        packed = arrays.binaries(values.to_numpy(), offsets * 4, filled)
    else:
        packed = arrays.grouped(varints.encode(values.to_numpy()), offsets, filled)
    # An empty list has no field at all.
    return arrays.masked(arrays.first_valid(wrap(1, packed), b""), valid)

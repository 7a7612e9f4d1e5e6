"""A Batch to payloads. Keys are sorted, so equal records give equal bytes."""

from array import array
from typing import Any

import numpy as np
import pyarrow as pa

from tfrbrowse.codec.batch import ARROW_TYPES, Batch, Column
from tfrbrowse.codec.payloads import Payloads
from tfrbrowse.codec.survey import DTYPES
from tfrbrowse.kernel.library import blank_bytes, call, struct, zeros
from tfrbrowse.records.record import Dtype

#: The Lists of encode.c for a dtype that a key never has.
_NO_LISTS = [0] * 7


def encoded(batch: Batch) -> Payloads:
    fields = [
        _fields(name, section[name], batch.size)
        for section in (batch.context, batch.sequence)
        for name in sorted(section)
    ]
    columns = array("q")
    for addresses in fields:
        columns += struct(*addresses)
    is_sequence = np.ascontiguousarray(np.broadcast_to(batch.is_sequence, batch.size), bool)
    bounds, sizes = zeros(batch.size + 1), zeros(2 * batch.size)
    arguments = columns, len(fields), is_sequence, batch.size, sizes, bounds
    data = blank_bytes(call("measure", *arguments))
    call("encode", *arguments, data)
    payloads = Payloads(data, bounds)
    call("seal", payloads.described())
    return payloads.replaced(batch.other) if batch.other else payloads


def _fields(name: str, column: Column, size: int) -> list[Any]:
    """Those of the kernel's Column. The kernel checks each offset against the lengths given."""
    rows, is_sparse = np.ascontiguousarray(column.rows, np.int64), column.is_sparse
    column = column.held if is_sparse else column
    steps = None if column.steps is None else np.ascontiguousarray(column.steps, np.int64)
    records, cells = len(rows) if is_sparse else size, column.cell_count
    if (
        len(column.present) != records
        or (steps is not None and len(steps) != records + 1)
        or any(len(lists) != cells for lists in column.cells.values())
    ):
        raise ValueError(f"the parts of the column '{name}' differ in length")
    key = name.encode()
    fields = [key, len(key), rows, len(rows), is_sparse, steps, cells]
    for dtype in filter(None, DTYPES):
        fields += _lists(column.cells[dtype], dtype) if dtype in column.cells else _NO_LISTS
    return fields


def _lists(lists: pa.Array, dtype: Dtype) -> list[int]:
    """The fields of the kernel's Lists."""
    values = lists.values
    is_fit = pa.types.is_large_list(lists.type) and values.type == ARROW_TYPES[dtype]
    if not is_fit or (values.null_count and lists.flatten().null_count):
        raise TypeError(f"cells of {dtype} cannot be {lists.type}, nor hold a null")
    valid, offsets = lists.buffers()[:2]
    head = [_at(valid, 0) if lists.null_count else 0, lists.offset, _at(offsets, 8 * lists.offset)]
    if dtype != "bytes":
        skipped = values.offset * values.type.byte_width
        return [*head, _at(values.buffers()[1], skipped), len(values), 0, 0]
    _, bounds, text = values.buffers()
    size = 0 if text is None else text.size
    return [*head, _at(text, 0), len(values), _at(bounds, 8 * values.offset), size]


def _at(buffer: pa.Buffer | None, offset: int) -> int:
    return 0 if buffer is None else buffer.address + offset

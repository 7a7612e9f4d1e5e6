"""Reads the values of a batch straight from the wire."""

import numpy as np
import pyarrow as pa

from tfrbrowse.codec import arrays, varints
from tfrbrowse.codec.layout import runs
from tfrbrowse.codec.spans import FIELD_1, Spans, Wire
from tfrbrowse.records.record import Dtype


def read_values(
    wire: Wire, dtype: Dtype, lists: Spans, order: np.ndarray
) -> tuple[pa.Array, np.ndarray]:
    """All the values of `lists`, list after list in `order`, and the offsets between the lists."""
    if dtype == "bytes":
        counts, items = wire.repeated(lists)
        firsts, counts = arrays.offsets_of(counts)[order], counts[order]
        return wire.copy(items, runs(firsts, counts)), arrays.offsets_of(counts)

    packed = packed_runs(wire, dtype, lists)
    if dtype == "int64" and (lone := varints.lone(wire.bytes, *packed)) is not None:
        return arrays.numbers(lone.take(order)), np.arange(len(order) + 1)
    data, bounds = arrays.binary_parts(wire.copy(packed, order))
    if dtype == "float":
        return arrays.numbers(data.view("<f4")), bounds >> 2
    values, between = varints.decode(data)
    if len(values) == len(data):
        return arrays.numbers(values), bounds
    overlong = between[:-1][np.diff(between) > varints.MAX_BYTES]
    if len(overlong):
        owners = order[np.searchsorted(bounds, overlong, "right") - 1]
        wire.refuse(np.ones(len(owners), bool), lists.starts[owners])
    return arrays.numbers(values), np.searchsorted(between, bounds)


def packed_runs(wire: Wire, dtype: Dtype, lists: Spans) -> Spans:
    """The one packed run in each list of numbers."""
    tags, packed = wire.only(lists)
    if dtype == "float":
        ragged = (packed.ends - packed.starts) & 3 != 0
    else:
        ragged = (wire.bytes.take(packed.ends - 1) > 0x7F) & (packed.starts < packed.ends)
    wire.refuse(ragged | (tags != FIELD_1) & (tags != 0), lists.starts)
    return packed

"""Batches from values that were never payloads."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from tfrbrowse.codec import arrays
from tfrbrowse.codec.batch import ARROW_TYPES, Batch, Column
from tfrbrowse.records.record import Dtype

_DTYPES = {arrow: dtype for dtype, arrow in ARROW_TYPES.items()}


def dtype_of(values: pa.Array) -> Dtype:
    return _DTYPES[values.type]


def scalar_column(values: pa.Array) -> Column:
    """One value for each record. A null is an absent key."""
    present = arrays.is_valid(values)
    if not values.null_count:
        return fixed_column(values, 1)
    cells = arrays.lists(values.drop_null(), arrays.offsets_of(present), present)
    return Column(present, {dtype_of(values): cells} if present.any() else {})


def fixed_column(values: pa.Array, length: int) -> Column:
    """`length` values for each record."""
    offsets = np.arange(0, len(values) + 1, length)
    return Column(
        np.ones(len(offsets) - 1, bool), {dtype_of(values): arrays.lists(values, offsets)}
    )


def batch_of(
    size: int,
    context: Mapping[str, Column],
    sequence: Mapping[str, Column] | None = None,
    is_sequence: np.ndarray | bool = False,
    other: dict[int, bytes] | None = None,
) -> Batch:
    def used(columns: Mapping[str, Column]) -> dict[str, Column]:
        return {name: columns[name] for name in sorted(columns) if columns[name].is_used}

    flags = np.zeros(size, bool) | is_sequence
    flags[list(other or ())] = False
    return Batch(size, used(context), used(sequence or {}), flags, other or {})

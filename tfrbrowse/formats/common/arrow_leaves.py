"""A nested Arrow column as its leaves: flat arrays of values, with the lists around them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tfrbrowse.codec import arrays


class Level(NamedTuple):
    """One list around the values."""

    offsets: np.ndarray
    #: Which of the lists are not null.
    is_valid: np.ndarray


@dataclass(frozen=True)
class ColumnLeaf:
    #: The names of the structs on the way to it, joined by slashes.
    name: str
    values: pa.Array
    #: Outermost first.
    levels: tuple[Level, ...] = ()
    #: The name of the outermost list of structs that it is in.
    group: str | None = None

    def rows_of(self, positions: np.ndarray) -> np.ndarray:
        """The row of the table that each of these values is in."""
        for level in reversed(self.levels):
            positions = np.searchsorted(level.offsets, positions, "right") - 1
        return positions


def leaves_of(name: str, column: pa.ChunkedArray) -> Iterator[ColumnLeaf]:
    # Arrow cannot make an empty array of every type by joining no chunks.
    values = column.combine_chunks() if len(column) else pa.nulls(0, column.type)
    return _below(ColumnLeaf(name, values))


def without_views(kind: pa.DataType) -> pa.DataType:
    """Polars writes text as views. A slice takes along all of it, and few kernels read it."""
    if pa.types.is_dictionary(kind):
        return pa.dictionary(kind.index_type, without_views(kind.value_type))
    if pa.types.is_large_list(kind):
        return pa.large_list(kind.value_field.with_type(without_views(kind.value_type)))
    if pa.types.is_struct(kind):
        return pa.struct([member.with_type(without_views(member.type)) for member in kind])
    if pa.types.is_string_view(kind):
        return pa.large_string()
    return pa.large_binary() if pa.types.is_binary_view(kind) else kind


def _below(leaf: ColumnLeaf) -> Iterator[ColumnLeaf]:
    values, kind = leaf.values, leaf.values.type
    if isinstance(kind, pa.FixedShapeTensorType) and kind.permutation:
        yield _in_order_of_axes(leaf)
    elif isinstance(kind, pa.BaseExtensionType):
        yield from _below(replace(leaf, values=values.storage))
    elif pa.types.is_dictionary(kind):
        yield from _below(replace(leaf, values=values.dictionary_decode()))
    elif pa.types.is_map(kind):
        entries = pa.list_(pa.struct([kind.key_field, kind.item_field]))
        yield from _below(replace(leaf, values=values.cast(entries)))
    elif pa.types.is_struct(kind):
        group = leaf.group or (leaf.name if leaf.levels else None)
        for member, child in zip(kind, values.flatten(), strict=True):
            yield from _below(ColumnLeaf(f"{leaf.name}/{member.name}", child, leaf.levels, group))
    elif pa.types.is_nested(kind):
        counts = pc.list_value_length(values)
        counts = counts.fill_null(0) if counts.null_count else counts
        level = Level(arrays.offsets_of(arrays.number_parts(counts)), arrays.is_valid(values))
        yield from _below(replace(leaf, values=values.flatten(), levels=(*leaf.levels, level)))
    else:
        yield leaf


def _in_order_of_axes(tensors: ColumnLeaf) -> ColumnLeaf:
    """A tensor with a permutation is stored in another order than that of its axes."""
    kind = tensors.values.type
    (flat,) = _below(replace(tensors, values=tensors.values.storage))
    order = np.arange(kind.storage_type.list_size).reshape(kind.shape)
    starts = np.arange(0, len(flat.values), max(1, order.size))[:, None]
    positions = (starts + order.transpose(kind.permutation).ravel()).ravel()
    return replace(flat, values=flat.values.take(arrays.numbers(positions)))

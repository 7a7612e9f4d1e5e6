"""Numbers on their way into SQL and out of it."""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tfrbrowse.codec import arrays
from tfrbrowse.codec.narrowing import first_harm, narrowed
from tfrbrowse.codec.unpacking import pack
from tfrbrowse.content.meaning import Meaning
from tfrbrowse.errors import DataError, UsageError

#: A decimal of up to this many digits is the only such one that rounds to its float32.
_SURE_DIGITS = 6
#: Larger numbers are stored whole, and powers of ten past 10**22 are not exact.
_DECIMAL_RANGE = 1e-16, 1e6


def widened_schema(schema: pa.Schema) -> pa.Schema:
    return _with_leaves(schema, lambda leaf: pa.float64() if leaf == pa.float32() else leaf)


def widened(column: pa.Array) -> pa.Array:
    """With doubles for floats, since SQL adds a float and an integer in 24 bits.

    A float that was stored from a short decimal becomes that decimal, so that `price = 0.1` holds.
    Every value still rounds to the float that it came from.
    """
    if pa.types.is_list(column.type):
        values, offsets = arrays.list_parts(column)
        lists = arrays.lists(widened(values), offsets.astype(np.int64), arrays.is_valid(column))
        return lists.cast(pa.list_(lists.type.value_type))
    if column.type != pa.float32():
        return column
    floats = arrays.number_parts(column)
    with np.errstate(invalid="ignore", over="ignore"):
        exact = floats.astype(np.float64)
        sizes = np.clip(np.abs(exact), *_DECIMAL_RANGE)
        scales = 10.0 ** (_SURE_DIGITS - 1 - np.floor(np.log10(sizes))).clip(0)
        decimals = np.round(exact * scales) / scales
        doubles = np.where(decimals.astype(np.float32) == floats, decimals, exact)
    validity = pa.py_buffer(np.packbits(arrays.is_valid(column), bitorder="little"))
    return pa.Array.from_buffers(pa.float64(), len(doubles), [validity, pa.py_buffer(doubles)])


def packed(name: str, column: pa.Array, content: Meaning) -> pa.Array:
    """Raw bytes in place of each innermost list of numbers."""
    if content.kind != "raw" or content.packing == "PNG":
        raise UsageError(
            f"The query computes with '{name}' and also writes it, which would turn its bytes into "
            f'numbers. Select records with -w, or for the numbers write "{name}" as "{name}".'
        )
    if pa.types.is_list(column.type.value_type):
        inner = packed(name, column.values, content)
        return pa.ListArray.from_arrays(column.offsets, inner, mask=column.is_null())
    dtype = np.dtype(content.dtype).newbyteorder("<")
    cells = [
        pack(content, cell.values.to_numpy(zero_copy_only=False).astype(dtype), b"")
        if cell.is_valid
        else None
        for cell in column
    ]
    return pa.array(cells, pa.binary())


def _plain_schema(schema: pa.Schema) -> pa.Schema:
    """Without decimals, which is how DuckDB gives every sum of integers, and 1.5."""

    def plain(leaf: pa.DataType) -> pa.DataType:
        if pa.types.is_decimal(leaf):
            return pa.float64() if leaf.scale else pa.int64()
        return leaf.value_type if pa.types.is_dictionary(leaf) else leaf

    return _with_leaves(schema, plain)


def without_decimals(batch: pa.RecordBatch, *, is_written: bool) -> pa.RecordBatch:
    """In the types of `_plain_schema`. Decimals and integers are exact, and must stay so."""
    for name, column in zip(batch.schema.names, batch.columns, strict=True):
        for values, _ in _leaves_of(column):
            is_decimal = pa.types.is_decimal(values.type)
            if is_decimal and values.type.scale:
                if is_written:
                    _refuse_rounding(name, values.drop_null())
            elif is_decimal or (is_written and values.type == pa.uint64()):
                _refuse_beyond_int64(name, values)
    schema = _plain_schema(batch.schema)
    return batch if batch.schema == schema else batch.cast(schema)


def _refuse_rounding(name: str, decimals: pa.Array) -> None:
    """A float32 holds a decimal if it is printed as that decimal."""
    exact = arrays.number_parts(decimals.cast(pa.string()).cast(pa.float64()))
    printed = arrays.numbers(narrowed(exact)).cast(pa.string())
    rounded = np.flatnonzero(arrays.number_parts(printed.cast(pa.float64())) != exact)
    if len(rounded):
        raise DataError(
            f"In the result's column '{name}', the decimal {decimals[rounded[0]]} would become "
            f"{printed[rounded[0]]} as a float32. In the query, cast it to VARCHAR to keep its "
            "digits, or to FLOAT to round it."
        )


def _refuse_beyond_int64(name: str, integers: pa.Array) -> None:
    for extreme in pc.min_max(integers).as_py().values():
        if extreme is not None and not -(2**63) <= extreme < 2**63:
            raise DataError(
                f"In the result's column '{name}', {extreme} does not fit int64. In the query, "
                "cast it to VARCHAR to keep its digits, or to FLOAT to round it."
            )


def refuse_what_no_record_holds(batch: pa.RecordBatch) -> None:
    """A record holds its floats in 32 bits, and its lists have no gaps."""
    for name, column in zip(batch.schema.names, batch.columns, strict=True):
        for values, is_listed in _leaves_of(column):
            if is_listed and values.null_count:
                raise DataError(
                    f"The result's column '{name}' has a NULL inside a list. In the query, use "
                    "coalesce(), or list(x) filter (x is not null)."
                )
            is_double = values.type == pa.float64()
            if is_double and (harm := first_harm(arrays.number_parts(values.drop_null()))):
                raise DataError(
                    f"In the result's column '{name}', {harm.cause}. In the query, cast it to "
                    "BIGINT or VARCHAR to keep its digits, or to FLOAT to round it."
                )


def _leaves_of(column: pa.Array, is_listed: bool = False) -> Iterator[tuple[pa.Array, bool]]:
    """The arrays of plain values, and whether each lies right inside a list."""
    if pa.types.is_struct(column.type):
        for member in column.flatten():
            yield from _leaves_of(member)
    elif pa.types.is_list(column.type) or pa.types.is_fixed_size_list(column.type):
        yield from _leaves_of(column.flatten(), is_listed=True)
    else:
        yield column, is_listed


def _with_leaves(schema: pa.Schema, change: Callable[[pa.DataType], pa.DataType]) -> pa.Schema:
    def changed(kind: pa.DataType) -> pa.DataType:
        if pa.types.is_struct(kind):
            return pa.struct([(member.name, changed(member.type)) for member in kind])
        if pa.types.is_list(kind):
            return pa.list_(changed(kind.value_type))
        if pa.types.is_fixed_size_list(kind):
            return pa.list_(changed(kind.value_type), kind.list_size)
        return change(kind)

    return pa.schema([(field.name, changed(field.type)) for field in schema])

"""Flat JSON Lines with the same keys throughout, parsed by Arrow, which takes half the time.

Arrow cannot tell null from absent, nor 1 from 1.0, so it gets only blocks where that is no loss.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import json as arrow_json

from tfrbrowse.codec import arrays
from tfrbrowse.formats.common.text_blocks import TextBlock
from tfrbrowse.formats.objects.cells import NAMED_FLOATS, flat_values
from tfrbrowse.formats.objects.inference import Plan

_MOST_BRACKETS = 500
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[{\n"))
#: The keys are taken from this much of a block's start.
_TRIAL_BYTES = 64 << 10
_TRIAL_LINES = 256
_NAMED_FLOATS = arrays.binaries_of([name.encode() for name in NAMED_FLOATS]).cast(pa.string())
#: For each type of value, the --types that it fits with no closer look.
_FITTING = {
    pa.int64(): (None, "int64", "float"),
    pa.float64(): (None, "float"),
    pa.string(): (None, "bytes"),
}


def flat_table(block: TextBlock, plan: Plan) -> pa.Table | None:
    """Each column holds numbers or text, or lists of them, and has no null."""
    table = None if plan.stepped or plan.groups else _table(block.data, len(block.numbers))
    if table is None:
        return None
    is_ordinary = not all(map(pa.types.is_list, table.schema.types))
    for name, column in zip(table.column_names, table.columns, strict=True):
        values, offsets = flat_values(column)
        is_plain = not (column.null_count or values.null_count)
        if not is_plain or plan.given_dtype(name) not in _FITTING.get(values.type, ()):
            return None
        if not _is_sure(values, offsets, is_ordinary):
            return None
    return table


def _table(data: bytes, line_count: int) -> pa.Table | None:
    if not line_count or _may_nest_deeply(data, line_count):
        return None
    # Arrow gives every key a cell in every line, so it is held to the keys of the first lines.
    start = data[: data.index(b"\n", min(len(data) - 1, _TRIAL_BYTES)) + 1]
    first_lines = b"\n".join(start.split(b"\n", _TRIAL_LINES)[:_TRIAL_LINES])
    try:
        schema = _parsed(first_lines, None).schema
        if len(schema) * line_count > len(data):
            return None
        table = _parsed(data, schema)
        table.validate(full=True)
        # A name that is not UTF-8 fails only when it is asked for.
        has_keys = bool(table.column_names)
    except (pa.ArrowException, UnicodeError):
        return None
    return table if has_keys and len(table) == line_count else None


def _parsed(data: bytes, schema: pa.Schema | None) -> pa.Table:
    whole = arrow_json.ReadOptions(use_threads=False, block_size=len(data) + 1)
    others = "infer" if schema is None else "error"
    parsing = arrow_json.ParseOptions(explicit_schema=schema, unexpected_field_behavior=others)
    return arrow_json.read_json(pa.BufferReader(data), whole, parsing)


def _may_nest_deeply(data: bytes, line_count: int) -> bool:
    """Arrow would recurse without a limit. Each level takes a bracket, so count them by line."""
    # A line that is left open would go on into the next.
    closed = data.count(b"}\n") + data.count(b"}\r\n")
    if not closed == data.count(b"\n{") + 1 == line_count:
        return True
    return max(map(len, data.translate(None, _NOT_BRACKETS).split(b"\n"))) > _MOST_BRACKETS


def _is_sure(values: pa.Array, offsets: np.ndarray, is_ordinary: bool) -> bool:
    """Whether Python's parser would have found the same kinds of value."""
    if values.type == pa.string():
        return not arrays.flags(pc.is_in(values, _NAMED_FLOATS)).any()
    if values.type == pa.int64():
        return True
    doubles = arrays.number_parts(values)
    # An integer arrives as a double too if floats stand beside it, and may have lost digits.
    if (np.abs(doubles) >= 2**53).any():
        return False
    has_fraction = arrays.sums(doubles != np.trunc(doubles), offsets) > 0
    return is_ordinary or bool((has_fraction | (np.diff(offsets) == 0)).all())

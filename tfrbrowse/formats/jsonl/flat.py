"""Flat JSON Lines with the same keys throughout, parsed by Arrow, which is many times faster.

Arrow cannot tell null from absent, nor 1 from 1.0, so it gets only blocks where that is no loss.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import json as arrow_json

from tfrbrowse.codec import arrays
from tfrbrowse.codec.batch import Column
from tfrbrowse.formats.common.dtypes import Holds
from tfrbrowse.formats.common.text_blocks import Block
from tfrbrowse.formats.objects.cells import NAMED_FLOATS, singles_of
from tfrbrowse.records.record import Dtype

_MOST_BRACKETS = 500
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[{\n"))
#: The keys are taken from this much of a block's start.
_TRIAL_BYTES = 64 << 10
_TRIAL_LINES = 256
_NAMED_FLOATS = arrays.binaries_of([name.encode() for name in NAMED_FLOATS]).cast(pa.string())
_HOLDS = {pa.int64(): Holds.INTEGER, pa.float64(): Holds.FLOAT, pa.string(): Holds.TEXT}
#: The dtypes that each kind of value takes with no chance of failing.
_FITTING = {Holds.INTEGER: ("int64", "float"), Holds.FLOAT: ("float",), Holds.TEXT: ("bytes",)}


class FlatCells(NamedTuple):
    """The values of one key, all of one kind. Every line has the key."""

    values: pa.Array
    offsets: np.ndarray
    has_scalars: bool

    @property
    def holds(self) -> Holds:
        return _HOLDS[self.values.type]

    @property
    def first_rows(self) -> dict[Holds, int]:
        is_filled = np.diff(self.offsets) > 0
        rows = {self.holds: int(is_filled.argmax())} if is_filled.any() else {}
        return rows if is_filled.all() else {**rows, Holds.NOTHING: int(is_filled.argmin())}

    def numbers(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        if self.holds != Holds.TEXT:
            rows = np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))
            yield arrays.number_parts(self.values), rows

    def fits(self, dtype: Dtype | None) -> bool:
        return dtype is None or dtype in _FITTING[self.holds]

    def column(self, dtypes: Mapping[Holds, Dtype]) -> Column | None:
        """None if the cells are to become something that takes a closer look."""
        dtype, *others = {dtypes.get(holds) for holds in self.first_rows}
        if others or dtype is None or not self.fits(dtype):
            return None
        values = self.values
        if dtype == "bytes":
            values = values.cast(pa.large_binary())
        elif dtype == "float":
            numbers = arrays.number_parts(values)
            values = arrays.numbers(singles_of(numbers.astype(np.float64, copy=False)))
        present = np.ones(len(self.offsets) - 1, bool)
        return Column(present, {dtype: arrays.lists(values, self.offsets)})


def flat_columns(block: Block) -> dict[str, FlatCells] | None:
    table = None if block.damage else _flat_table(block.data, len(block.numbers))
    if table is None:
        return None
    columns = {}
    for name, chunks in zip(table.column_names, table.columns, strict=True):
        cells = chunks.combine_chunks()
        if pa.types.is_list(cells.type):
            values, offsets = arrays.list_parts(cells)
        else:
            values, offsets = cells, np.arange(len(cells) + 1)
        if cells.null_count or values.null_count or values.type not in _HOLDS:
            return None
        columns[name] = FlatCells(values, offsets.astype(np.int64), has_scalars=values is cells)
    is_ordinary = any(cells.has_scalars for cells in columns.values())
    return columns if all(_is_sure(cells, is_ordinary) for cells in columns.values()) else None


def _flat_table(data: bytes, line_count: int) -> pa.Table | None:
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


def _is_sure(cells: FlatCells, is_ordinary: bool) -> bool:
    """Whether Python's parser would have found the same kinds of value."""
    if cells.holds == Holds.TEXT:
        return not arrays.flags(pc.is_in(cells.values, _NAMED_FLOATS)).any()
    if cells.holds == Holds.INTEGER:
        return True
    doubles = arrays.number_parts(cells.values)
    # An integer arrives as a double too if floats stand beside it, and may have lost digits.
    if (np.abs(doubles) >= 2**53).any():
        return False
    has_fraction = arrays.sums(doubles != np.trunc(doubles), cells.offsets) > 0
    return is_ordinary or bool((has_fraction | (np.diff(cells.offsets) == 0)).all())

"""A block of CSV as columns of text. Columns of plain integers skip the text."""

import csv
import io
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from tfrbrowse.codec import arrays
from tfrbrowse.display.values import counted
from tfrbrowse.formats.common.text_blocks import BAD_ENCODING, UNDECODABLE, TextBlock
from tfrbrowse.formats.csv.dialect import Dialect
from tfrbrowse.kernel.library import call


@dataclass
class ParsedRows:
    texts: dict[str, pa.Array]
    lines: Sequence[int]
    #: By row, why it cannot be read. The cells of such a row are empty.
    faults: dict[int, str]
    #: The columns that were read as integers at once, and so are not in `texts`.
    integers: dict[str, np.ndarray] = field(default_factory=dict)


def rows_of(
    block: TextBlock, dialect: Dialect, keep_empty: bool, numeric: Collection[str]
) -> ParsedRows:
    """`keep_empty` takes a row of bare delimiters for a record.

    The `numeric` columns need not be given as text.
    """
    if dialect.guards_formulas:
        block = replace(block, data=dialect.without_guards(block.data))
    with suppress(pa.ArrowInvalid):
        if rows := _one_row_a_line(block, dialect, keep_empty, numeric):
            return rows
    return _row_by_row(block, dialect, keep_empty)


def strings(texts: Sequence[str]) -> pa.Array:
    """As pa.array, which would import pandas wherever that is installed."""
    return arrays.binaries_of(list(map(str.encode, texts))).view(pa.large_string())


def trimmed(cells: pa.Array) -> pa.Array:
    import pyarrow.compute as pc  # Slow to import, and a table of integers does without it.

    has_spaces = arrays.binary_parts(cells)[0].min(initial=0xFF) <= ord(" ")
    return pc.ascii_trim_whitespace(cells) if has_spaces else cells


def _one_row_a_line(
    block: TextBlock, dialect: Dialect, keep_empty: bool, numeric: Collection[str]
) -> ParsedRows | None:
    """Arrow is the faster, but it tells no line numbers and it forgives bad quoting."""
    has_quotes = dialect.is_quoted and b'"' in block.data
    if has_quotes and (dialect.is_padded or not dialect.is_well_quoted(block.data)):
        return None
    lines = block.numbers
    integers = {} if has_quotes else _integer_columns(block.data, dialect, len(lines), numeric)
    names = [name for name in dialect.names if name not in integers]
    columns = _text_columns(block.data, dialect, names) if names else []
    if columns and len(columns[0]) != len(lines):
        return None
    if dialect.header and not integers and _may_repeat_header(columns, dialect):
        return None
    may_have_blank_rows = not integers and not (keep_empty and len(columns) > 1)
    if may_have_blank_rows and _has_blank_row(columns):
        return None
    return ParsedRows(dict(zip(names, columns, strict=True)), lines, {}, integers)


def _integer_columns(
    data: bytes, dialect: Dialect, rows: int, wanted: Collection[str]
) -> dict[str, np.ndarray]:
    """Those of the `wanted` columns whose cells are all plainly written integers."""
    width, delimiter = len(dialect.names), dialect.delimiter
    if not wanted or width * rows > len(data) or delimiter in "-0123456789":
        return {}
    values, is_other = np.empty((width, rows), np.int64), bytearray(width)
    if not call("csv_integers", data, len(data), ord(delimiter), width, rows, values, is_other):
        return {}
    columns = zip(dialect.names, values, is_other, strict=True)
    return {name: column for name, column, other in columns if name in wanted and not other}


def _text_columns(data: bytes, dialect: Dialect, names: list[str]) -> list[pa.Array]:
    from pyarrow import csv as arrow_csv

    reading = arrow_csv.ReadOptions(
        use_threads=False, block_size=len(data) + 1, column_names=dialect.names
    )
    parsing = arrow_csv.ParseOptions(
        delimiter=dialect.delimiter, quote_char='"' if dialect.is_quoted else False
    )
    converting = arrow_csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.large_string()), include_columns=names
    )
    table = arrow_csv.read_csv(pa.py_buffer(data), reading, parsing, converting)
    return [column.combine_chunks() for column in table.columns]


def _may_repeat_header(columns: list[pa.Array], dialect: Dialect) -> bool:
    """Going by the second cell, since the first may have a byte-order mark before it."""
    import pyarrow.compute as pc

    name = strings([dialect.header[1].strip()])[0]
    return bool(arrays.flags(pc.equal(trimmed(columns[1]), name)).any())


def _has_blank_row(columns: list[pa.Array]) -> bool:
    is_blank = np.ones(len(columns[0]), bool)
    for cells in columns:
        is_blank &= arrays.lengths(trimmed(cells)) == 0
        if not is_blank.any():
            return False
    return True


def _row_by_row(block: TextBlock, dialect: Dialect, keep_empty: bool) -> ParsedRows:
    source = block.data.decode(errors="surrogateescape")
    source_lines = io.StringIO(source, newline="").readlines()
    reader = dialect.reader(source)
    width = len(dialect.names)
    rows: list[list[str]] = []
    lines, faults = [], {}
    while (position := reader.line_num) < len(source_lines):
        try:
            cells, fault = next(reader), None
        except csv.Error as error:
            cells, fault = [], f"bad quoting ({error}); see --no-quotes"
        text = "".join(cells)
        if not fault and not text.strip():
            # Quotes show that blank cells are meant.
            is_meant = (keep_empty and width > 1) or '"' in source_lines[position]
            if not is_meant or len(cells) != width:
                continue
        if not "".join(cells[width:]).strip():
            del cells[width:]
        if len(cells) != width:
            fault = fault or f"the row has {counted(len(cells), 'cell')} instead of {width}"
        elif UNDECODABLE in text:
            fault = BAD_ENCODING
        elif (cells[0].removeprefix("\ufeff"), *cells[1:]) == dialect.header:
            fault = "the header again, as where files were joined"
        if fault:
            faults[len(rows)] = fault
        rows.append([""] * width if fault else cells)
        lines.append(block.numbers[0] + position)
    columns = zip(*rows, strict=True) if rows else [()] * width
    return ParsedRows(dict(zip(dialect.names, map(strings, columns), strict=True)), lines, faults)

"""CSV and TSV out. A list is JSON and an absent key is an empty cell."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from tfrbrowse.codec import arrays
from tfrbrowse.codec.batch import Batch, Column
from tfrbrowse.codec.building import fixed_column
from tfrbrowse.codec.json_text import base64_json, dumps
from tfrbrowse.display.safe import safe
from tfrbrowse.formats.common.doubles import DoubleKeys, with_doubles
from tfrbrowse.formats.common.json_cells import column_json, lines_of
from tfrbrowse.formats.common.table import (
    Heading,
    column_in,
    is_rare,
    is_text,
    scalars_of,
    write_table,
)
from tfrbrowse.formats.contract import Records, Writer
from tfrbrowse.formats.csv import formulas
from tfrbrowse.formats.csv.quoting import LIKE_A_NUMBER, NEEDS_QUOTES
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.storage.output import Destination

#: The first cell of a record with no keys, since readers pass over a row with nothing in it.
_EMPTY_RECORD = b'""'
_TEXT_TO_QUOTE = f"{NEEDS_QUOTES}|(?i:^{LIKE_A_NUMBER}$)"

#: By the position of a column, its texts and the row of each.
_Cells = dict[int, tuple[pa.Array, Sequence[int]]]


class CsvWriter(Writer):
    @property
    def _delimiter(self) -> str:
        return "\t" if self.options.to == "tsv" else ","

    def write(self, records: Records, destination: Destination) -> int:
        self._doubles = DoubleKeys.of(records)
        sink = partial(self._sink, records, destination)
        return write_table(records, self._render, sink, is_stream=destination.is_stream)

    @contextmanager
    def _sink(
        self, records: Records, destination: Destination, heading: Heading
    ) -> Iterator[Callable[[tuple[bytes, set[str]]], None]]:
        defused: set[str] = set()

        def put(rendered: tuple[bytes, set[str]]) -> None:
            rows, defused_columns = rendered
            stream.write(_visible(rows) if destination.is_terminal else rows)
            defused.update(defused_columns)

        with destination.open() as stream:
            names, changed = self._inert(
                arrays.binaries_of([n.encode() for n in heading.columns()])
            )
            header = self._delimiter.encode().join(self._quoted(names).to_pylist())
            put((header + b"\n" if header else b"", {"the header"} if changed else set()))
            yield put
        for name in sorted(defused):
            records.notify(
                f"Put ' before text in {name} that a spreadsheet would run as a formula. "
                "To leave it as it is, give --keep-formulas."
            )

    def _render(self, heading: Heading, batch: Batch) -> tuple[bytes, set[str]]:
        columns = [
            (place, name, key, key and column_in(batch, key))
            for place, name, key in heading.columns_in(batch)
        ]
        rare = [column for *_, column in columns if column and is_rare(column, batch.size)]
        is_sparse = len(rare) > len(columns) / 2
        cells: _Cells = {}
        defused = set()
        for place, name, key, column in columns:
            if key is None or column is None:
                cells[place] = self._payloads(batch), range(batch.size)
                continue
            texts, changed = self._cells(heading, key, column.held if is_sparse else column)
            cells[place] = texts, column.rows.tolist() if is_sparse else range(batch.size)
            if changed:
                defused.add(f"'{name}'")
        join = _cell_by_cell if is_sparse else _column_by_column
        return join(cells, batch.size, heading.width, self._delimiter.encode()), defused

    def _payloads(self, batch: Batch) -> pa.Array:
        texts = {row: base64_json(value) for row, value in batch.other.items()}
        return self._quoted(pa.array(map(texts.get, range(batch.size)), pa.large_binary()))

    def _cells(self, heading: Heading, key: FeatureKey, column: Column) -> tuple[pa.Array, bool]:
        """Null where absent, and whether a formula was among them."""
        is_list = key.section == "sequence" or heading.keys[key].is_list
        if key in self._doubles:
            texts = column_json(column, scalars=not is_list).to_pylist()
            texts = [text and dumps(with_doubles(json.loads(text))).strip(b'"') for text in texts]
            return self._quoted(pa.array(texts, pa.large_binary())), False
        if is_list:
            return self._quoted(column_json(column)), False
        choices, changed = [pa.nulls(len(column.present), pa.large_binary())], False
        for dtype, cells in column.cells.items():
            values, offsets = arrays.list_parts(cells)
            if dtype == "bytes":
                values, changed = self._inert(_readable(values))
            texts = self._quoted(values, _TEXT_TO_QUOTE) if dtype == "bytes" else _numbers(values)
            choices.insert(0, scalars_of(arrays.lists(texts, offsets, arrays.is_valid(cells))))
        return arrays.first_valid(*choices), changed

    def _inert(self, texts: pa.Array) -> tuple[pa.Array, bool]:
        """With an apostrophe before each formula, and whether there was any."""
        if self.options.keep_formulas or not (risky := formulas.need_guard(texts)).any():
            return texts, False
        guarded = arrays.masked(arrays.concatenated(b"'", texts), risky)
        return arrays.first_valid(guarded, texts), True

    def _quoted(self, texts: pa.Array, pattern: str = NEEDS_QUOTES) -> pa.Array:
        needy = arrays.matching(texts, pattern)
        if not needy.any():
            return texts
        quoted = arrays.concatenated(b'"', pc.replace_substring(texts, '"', '""'), b'"')
        return arrays.first_valid(arrays.masked(quoted, needy), texts)


def _column_by_column(cells: _Cells, size: int, width: int, delimiter: bytes) -> bytes:
    parts: list[pa.Array | bytes] = [arrays.repeated(b"", size)]
    before = 0
    for place, (texts, _) in cells.items():
        parts += [delimiter * (place - before), texts]
        before = place
    rows = arrays.concatenated(*parts, delimiter * (width - 1 - before), skip_nulls=True)
    filled = arrays.masked(rows, arrays.lengths(rows) >= max(1, width))
    return lines_of(arrays.first_valid(filled, _EMPTY_RECORD + delimiter * (width - 1)))


def _cell_by_cell(cells: _Cells, size: int, width: int, delimiter: bytes) -> bytes:
    """Slower for each cell, but it spends nothing on the empty ones."""
    lines, before = [bytearray() for _ in range(size)], [0] * size
    for place, (texts, rows) in cells.items():
        for row, text in zip(rows, texts.to_pylist(), strict=True):
            if text:
                lines[row] += delimiter * (place - before[row]) + text
                before[row] = place
    for line, last in zip(lines, before, strict=True):
        line += (b"" if line else _EMPTY_RECORD) + delimiter * (width - 1 - last) + b"\n"
    return b"".join(lines)


def _numbers(values: pa.Array) -> pa.Array:
    if values.type == pa.int64():
        return values.cast(pa.large_string()).view(pa.large_binary())
    # Arrow would write 1.0 as 1, which reads back as an integer. JSON has quotes around NaN.
    return pc.replace_substring(column_json(fixed_column(values, 1), scalars=True), '"', "")


def _readable(values: pa.Array) -> pa.Array:
    """Bytes that are not UTF-8 become {"b64": ...}."""
    if is_text(values):
        return values
    return arrays.binaries_of(
        [
            value if value.decode(errors="ignore").encode() == value else base64_json(value)
            for value in values.to_pylist()
        ]
    )


def _visible(rows: bytes) -> bytes:
    lines = (line.split("\t") for line in rows.decode().split("\n"))
    return "\n".join("\t".join(map(safe, cells)) for cells in lines).encode()

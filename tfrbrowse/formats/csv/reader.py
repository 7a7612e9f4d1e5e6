"""CSV and TSV in. Types are inferred from every row of every file before the first record.

The browser cannot wait for that, nor for NumPy and Arrow to load, so it starts with an opening.
"""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.formats.common.given_types import Types
from tfrbrowse.formats.common.reading import FirstPass, Opening
from tfrbrowse.formats.contract import Notify, Part, Reader
from tfrbrowse.formats.csv.dialect import delimiter_option, dialect_of, row_blocks
from tfrbrowse.formats.options import ReadOptions
from tfrbrowse.records.record import Feature, example
from tfrbrowse.storage.locations.files import InputFile

#: More than a screen shows.
_OPENING_ROWS = 64
_INTEGER = re.compile(r"-?(0|[1-9]\d{0,17})")
_DECIMAL = re.compile(r"-?(0|[1-9]\d{0,5})(\.\d+)?")


class CsvReader(Reader):
    def __init__(self, files: Sequence[InputFile], options: ReadOptions, notify: Notify) -> None:
        super().__init__(files, options, notify)
        delimiter_option(options.delimiter)
        self._first_pass = FirstPass(self._infer(files, Types.parse(options.types)))

    def parts(self, file: InputFile) -> Iterator[Part]:
        yield from self._first_pass.waiting()
        dialect = self._inference.dialects[file]
        for block in row_blocks(file, dialect, self.options, self.notify):
            load = partial(self._inference.plan.load, block, dialect)
            yield Part(block.stored_bytes, load, releases_gil=b'"' not in block.data)

    def opening(self, file: InputFile) -> Reader:
        return Opening(partial(_first_rows, file, self.options))

    def _infer(self, files: Sequence[InputFile], types: Types) -> Iterator[None]:
        from tfrbrowse.formats.csv.inference import CsvInference

        self._inference = CsvInference(self.options, types, self.notify)
        yield from self._inference.steps(files)


def _first_rows(file: InputFile, options: ReadOptions) -> list[Chunk]:
    """Plainly written numbers are numbers here, and all else is text."""
    dialect = dialect_of(file, options, lambda message: None)
    block = next(row_blocks(file, dialect, options, lambda message: None, small=True), None)
    if block is None:
        return []
    reader = dialect.reader(block.data.decode(errors="replace"))
    rows, lines = [], []
    with suppress(csv.Error):
        for cells in islice(reader, _OPENING_ROWS):
            if len(cells) == len(dialect.names):
                rows.append(cells)
                lines.append(block.numbers[0] + reader.line_num - 1)
    records: list[dict[str, Feature]] = [{} for _ in rows]
    for name, column in zip(dialect.names, zip(*rows, strict=True), strict=False):
        filled = {row: cell for row, cell in enumerate(column) if cell}
        for row, feature in zip(filled, _features(list(filled.values())), strict=True):
            records[row][name] = feature
    return [Chunk(list(map(example, records)), lines=lines)] if rows else []


def _features(cells: list[str]) -> list[Feature]:
    if all(map(_INTEGER.fullmatch, cells)):
        return [Feature("int64", [int(cell)]) for cell in cells]
    if all(map(_DECIMAL.fullmatch, cells)):
        return [Feature("float", [float(cell)]) for cell in cells]
    return [Feature("bytes", [cell.encode()]) for cell in cells]

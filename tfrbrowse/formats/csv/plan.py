"""What becomes of each CSV column: its type, its default, and the list that it joins."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tfrbrowse.codec import arrays
from tfrbrowse.codec.building import batch_of, fixed_column, scalar_column
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.errors import UsageError
from tfrbrowse.formats.common.given_types import check_matches
from tfrbrowse.formats.common.reading import around_faults
from tfrbrowse.formats.common.text_blocks import TextBlock
from tfrbrowse.formats.csv.dialect import Dialect
from tfrbrowse.formats.csv.numbers import nulled, numbers_of, without_thousands
from tfrbrowse.formats.csv.rows import ParsedRows, rows_of, strings, trimmed
from tfrbrowse.records.keys import KeyFilter
from tfrbrowse.records.record import Dtype
from tfrbrowse.storage.locations.paths import natural_key
from tfrbrowse.storage.tfrecord.scanning import Damage


@dataclass(frozen=True)
class Gaps:
    """Which cells count as empty, and what fills them: --missing and --defaults."""

    marks: Sequence[str]
    defaults: Mapping[str, str]

    def rows_of(self, block: TextBlock, dialect: Dialect, numeric: Collection[str]) -> ParsedRows:
        # A mark such as -999 must be seen as text.
        has_numeric_mark = any(mark.lstrip("-").isdigit() for mark in self.marks)
        return rows_of(block, dialect, bool(self.defaults), () if has_numeric_mark else numeric)

    def as_nulls(self, cells: pa.Array) -> pa.Array:
        is_empty = arrays.lengths(cells) == 0
        if self.marks:
            is_empty |= arrays.flags(pc.is_in(cells, strings(self.marks)))
        return nulled(cells, is_empty)

    def filled(self, name: str, cells: pa.Array) -> pa.Array:
        cells = self.as_nulls(cells)
        has_default = cells.null_count and name in self.defaults
        return cells.fill_null(self.defaults[name]) if has_default else cells


@dataclass(frozen=True)
class CsvPlan:
    dtypes: Mapping[str, Dtype]
    gaps: Gaps
    #: The columns of each list that --pack makes.
    packs: Mapping[str, Sequence[str]]
    #: The comma or point that a column has shown to separate thousands, if any.
    thousands_separators: Mapping[str, str]

    def load(self, block: TextBlock, dialect: Dialect) -> list[Chunk | Damage]:
        integer_names = {name for name, dtype in self.dtypes.items() if dtype == "int64"}
        rows = self.gaps.rows_of(block, dialect, integer_names)
        faults = rows.faults
        values = {name: self._values(name, rows, dialect, faults) for name in self.dtypes}
        packed_names = {name for names in self.packs.values() for name in names}
        columns = {name: scalar_column(values[name]) for name in values.keys() - packed_names}
        for key, names in self.packs.items():
            columns[key] = fixed_column(_packed(key, names, values, faults), len(names))
        batch = batch_of(len(rows.lines), columns)
        return [*around_faults(batch, faults, rows.lines), *block.damage]

    def _values(
        self, name: str, rows: ParsedRows, dialect: Dialect, faults: dict[int, str]
    ) -> pa.Array:
        """One for each row, or null."""
        if name in rows.integers:
            return arrays.numbers(rows.integers[name])
        dtype = self.dtypes[name]
        # Another file may have a column that this one lacks.
        cells = rows.texts[name] if name in rows.texts else strings([""] * len(rows.lines))
        if dialect.is_padded or dtype != "bytes":
            cells = trimmed(cells)
        cells = self.gaps.filled(name, cells)
        if dtype == "bytes":
            return cells.view(pa.large_binary())
        if dtype == "float":
            separator = self.thousands_separators.get(name, "")
        else:
            # An integer has no decimals, so only the custom of the file's country counts.
            separator = "." if dialect.delimiter == ";" else ","
        decimal_comma = separator == "." or dialect.delimiter != ","
        values, unfit_rows = numbers_of(without_thousands(cells, separator), dtype, decimal_comma)
        for row in unfit_rows.tolist():
            cell = cells[row].as_py()[:40]
            faults.setdefault(row, f"'{name}' is {dtype}, but here it holds '{cell}'")
        return values


def packs_of(options: Sequence[str], names: Sequence[str]) -> dict[str, list[str]]:
    """The columns of each --pack: by pattern, and within a pattern in natural order."""
    packs: dict[str, list[str]] = {}
    for option in options:
        key, _, patterns = option.partition("=")
        if not key or not patterns or key in packs:
            raise UsageError(f"--pack: cannot read '{option}'. Give each KEY=GLOB once.")
        keys = KeyFilter.parse(patterns)
        check_matches("--pack", keys, names)
        in_order = sorted(names, key=natural_key)
        members: list[str] = []
        for pattern in keys.patterns:
            members += filter(KeyFilter((pattern,)), in_order)
        packs[key] = list(dict.fromkeys(members))
    unpacked_names = set(names).difference(*packs.values())
    if taken := sorted(unpacked_names.intersection(packs)):
        raise UsageError(f"--pack: a column is named '{taken[0]}' already. Choose another key.")
    return packs


def _packed(
    key: str, names: Sequence[str], values: Mapping[str, pa.Array], faults: dict[int, str]
) -> pa.Array:
    """The values of the columns, row after row."""
    for name in names:
        for row in np.flatnonzero(~arrays.is_valid(values[name])).tolist():
            cause = f"'{name}' is empty, which leaves a gap in '{key}'; see --defaults"
            faults.setdefault(row, cause)
    by_column = pa.concat_arrays([values[name] for name in names])
    if by_column.null_count:
        by_column = by_column.fill_null(b"" if by_column.type == pa.large_binary() else 0)
    rows = len(by_column) // len(names)
    by_row = np.arange(len(by_column)).reshape(len(names), rows).T.ravel()
    return by_column.take(arrays.numbers(by_row))

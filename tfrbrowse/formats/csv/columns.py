"""What the cells of a CSV column show about its type, and why a column of numbers stays text."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tfrbrowse.formats.common.dtypes import Holds, KeyEvidence, dtype_of
from tfrbrowse.formats.csv.numbers import Spelling, by_spelling, exact_values, padded_twin
from tfrbrowse.records.record import Dtype

_WITH_POINT = {Spelling.POINT, Spelling.POINT_OR_THOUSANDS}
_WITH_COMMA = {Spelling.COMMA, Spelling.COMMA_OR_THOUSANDS}
_WITH_EXPONENT = {Spelling.EXPONENT, Spelling.CODE_OR_EXPONENT}
_WORDS = {Spelling.NAN, Spelling.INFINITY}
_FLOATS = {*_WITH_POINT, *_WITH_COMMA, *_WITH_EXPONENT, *_WORDS}
_NUMBERS = {*_FLOATS, Spelling.INTEGER}
_GROUPED = (Spelling.COMMA_GROUPS, Spelling.POINT_GROUPS, Spelling.OTHER_GROUPS)
_SHOWN_CHARACTERS = 40
#: So many cells at the start of a column are searched for two spellings of one number.
_COMPARED_CELLS = 2000


class CommaUse(NamedTuple):
    """What a whole table shows about cells such as 1,234 and 1.234."""

    #: Some column has a comma that can only be a decimal mark.
    is_proven_decimal: bool = False
    #: That, or the delimiter is the semicolon of the countries that write numbers so.
    is_likely_decimal: bool = False
    #: Commas are the delimiter, so "1,5" in quotes may as well be a list.
    is_delimiter: bool = False


@dataclass
class ColumnSurvey:
    counts: Counter[Spelling] = field(default_factory=Counter)
    #: For each spelling, its first cell and where that is.
    examples: dict[Spelling, tuple[str, str]] = field(default_factory=dict)
    evidence: KeyEvidence = field(default_factory=KeyEvidence)
    #: Its numbers are in quotes, in a file where that marks text.
    is_quoted: bool = False
    #: Such as 1.10 and 1.1, with the place of the first.
    twins: tuple[str, str, str] | None = None

    def add_texts(self, cells: pa.Array, where: Callable[[int], str]) -> None:
        """`cells` are trimmed, and null where empty."""
        for spelling, rows, alike in by_spelling(cells):
            are_first_decimals = spelling == Spelling.POINT and spelling not in self.counts
            if are_first_decimals and (found := padded_twin(alike[:_COMPARED_CELLS])):
                self.twins = alike[found[0]].as_py(), found[1], where(rows[found[0]])
            self.counts[spelling] += len(rows)
            if spelling not in self.examples:
                self.examples[spelling] = alike[0].as_py(), where(rows[0])
            if spelling in _NUMBERS:
                values = exact_values(alike, spelling)
                self.evidence.add_numbers(values, lambda place, rows=rows: where(rows[place]))  # type: ignore[misc]

    def add_integers(self, values: np.ndarray, where: Callable[[int], str]) -> None:
        self.counts[Spelling.INTEGER] += len(values)
        self.evidence.add_numbers(values, where)

    @property
    def proves_decimal_comma(self) -> bool:
        return Spelling.COMMA in self.counts and Spelling.TEXT not in self.counts

    @property
    def thousands_separator(self) -> str:
        """The comma or the point, where cells that can be read in only one way show which."""
        by_comma = Spelling.COMMA_GROUPS in self.counts
        has_only_commas = self.proves_decimal_comma and _WITH_POINT.isdisjoint(self.counts)
        by_point = Spelling.POINT_GROUPS in self.counts or has_only_commas
        return "" if by_comma == by_point else "," if by_comma else "."

    def dtype(self, commas: CommaUse) -> Dtype:
        """A CSV file gives a key one dtype, so the whole column counts as one cell."""
        is_text = self.is_quoted or self._doubtful_spelling(commas) or self._spelling_of_codes()
        holds = Holds.TEXT if is_text else Holds.NOTHING
        for spelling in self.counts:
            if spelling == Spelling.INTEGER:
                holds |= Holds.INTEGER
            else:
                holds |= Holds.FLOAT if spelling in _FLOATS else Holds.TEXT
        return dtype_of(holds, holds)

    def refuse_harm(self, name: str) -> None:
        """For a column that is about to become float32 unasked."""
        advice = ""
        if self.counts.keys() == {Spelling.INTEGER, Spelling.NAN}:
            mark = self.examples[Spelling.NAN][0]
            advice = f"If '{mark}' marks a missing value, give --missing '{mark}'. "
        self.evidence.refuse_harm(name, Holds.NUMBER, advice)

    def merged_cells(self, name: str) -> str | None:
        """Nothing tells codes from prices that were typed in two ways, so this is only a notice."""
        if not self.twins:
            return None
        padded, plain, where = self.twins
        return (
            f"{where}: in '{name}', {padded} and {plain} become one number. "
            f"If they are codes, give --types '{name}=bytes'."
        )

    def why_text(self, name: str, commas: CommaUse) -> str | None:
        """For a text column that looks as if it was meant to be numbers."""
        texts = self.counts[Spelling.TEXT]
        numbers = self.counts.total() - texts
        if Spelling.CODE in self.counts or not numbers or numbers < texts:
            return None
        grouped = [spelling for spelling in _GROUPED if spelling in self.counts]
        if texts and self.examples[Spelling.TEXT][0].strip() == name:
            spelling, why = Spelling.TEXT, "repeats the header"
            advice = "If files were joined, give them one by one."
        elif texts:
            spelling, why = Spelling.TEXT, "is no number"
            mark = self.examples[spelling][0][:_SHOWN_CHARACTERS]
            advice = f"If it marks a missing value, give --missing '{mark}'."
        elif Spelling.WITH_UNIT in self.counts:
            spelling, why, advice = Spelling.WITH_UNIT, "has a unit", "For numbers, save them bare."
        elif grouped:
            spelling, why = grouped[0], "has thousands separators"
            advice = f"For numbers, give --types '{name}=int64' or '{name}=float'."
        elif commas.is_delimiter and Spelling.COMMA in self.counts:
            spelling, why = Spelling.COMMA, "may be a list"
            advice = f"For decimals, give --types '{name}=float'."
        elif doubtful := self._doubtful_spelling(commas):
            spelling, why = doubtful, "may have a thousands separator or decimals"
            advice = f"For decimals, give --types '{name}=float'; for thousands, '{name}=int64'."
        elif self.is_quoted:
            spelling, why = next(iter(self.examples)), "is in quotes"
            dtype = "int64" if self.counts.keys() == {Spelling.INTEGER} else "float"
            advice = f"For numbers, give --types '{name}={dtype}'."
        elif code := self._spelling_of_codes():
            spelling, why = code, "may be a code or a name"
            advice = f"For numbers, give --types '{name}=float'."
        else:
            return None
        cell, where = self.examples[spelling]
        shown = cell[:_SHOWN_CHARACTERS]
        return f"{where}: '{name}' is kept as text, since '{shown}' {why}. {advice}"

    def _spelling_of_codes(self) -> Spelling | None:
        """That of cells that no program writes for a float, if no others are surely floats."""
        spellings = self.counts.keys()
        if Spelling.NAN in spellings and spellings <= _WORDS:
            return Spelling.NAN if self.examples[Spelling.NAN][0] == "Nan" else None
        has_codes = Spelling.CODE_OR_EXPONENT in spellings
        if has_codes and spellings <= {*_WITH_EXPONENT, Spelling.INTEGER}:
            return Spelling.CODE_OR_EXPONENT
        return None

    def _doubtful_spelling(self, commas: CommaUse) -> Spelling | None:
        """That of the cells that can be read in two ways, if there are any."""
        points = _WITH_POINT & self.counts.keys()
        if Spelling.COMMA_OR_THOUSANDS in self.counts:
            is_decimal = commas.is_likely_decimal or Spelling.COMMA in self.counts
            if points or commas.is_delimiter or not is_decimal:
                return Spelling.COMMA_OR_THOUSANDS
        if Spelling.COMMA in self.counts and (points or commas.is_delimiter):
            return Spelling.COMMA
        if commas.is_proven_decimal and points == {Spelling.POINT_OR_THOUSANDS}:
            return Spelling.POINT_OR_THOUSANDS
        return None

"""The first pass over CSV files, which settles their dialects and the type of each column."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from tfrbrowse.codec import arrays
from tfrbrowse.errors import UsageError
from tfrbrowse.formats.common.given_types import Types
from tfrbrowse.formats.common.reading import tell_of_empty
from tfrbrowse.formats.common.text_blocks import TextBlock
from tfrbrowse.formats.contract import Notify
from tfrbrowse.formats.csv import formulas
from tfrbrowse.formats.csv.columns import ColumnSurvey, CommaUse
from tfrbrowse.formats.csv.dialect import Dialect, dialect_of, listed, row_blocks
from tfrbrowse.formats.csv.numbers import are_words, nulled, numbers_of
from tfrbrowse.formats.csv.plan import CsvPlan, Gaps, packs_of
from tfrbrowse.formats.csv.rows import ParsedRows, rows_of, strings, trimmed
from tfrbrowse.formats.options import ReadOptions
from tfrbrowse.records.record import Dtype
from tfrbrowse.storage.locations.files import InputFile
from tfrbrowse.storage.prefetching import ahead

#: Parsing is compiled code, so a second thread parses the next block while this one is surveyed.
_BLOCKS_AT_ONCE = 2


class CsvInference:
    #: It is there once the `steps` have run.
    plan: CsvPlan

    def __init__(self, options: ReadOptions, types: Types, notify: Notify) -> None:
        self._options = options
        self._types = types
        self._notify = notify
        self.dialects: dict[InputFile, Dialect] = {}

    def steps(self, files: Sequence[InputFile]) -> Iterator[None]:
        for file in files:
            self.dialects[file] = dialect_of(file, self._options, self._notify)
            yield
        tell_of_empty([file for file in files if not self.dialects[file].names], self._notify)
        names = self._names()
        packs = packs_of(list(self._options.pack), names)
        self._types.check([*names, *packs])
        gaps = Gaps(listed(self._options.missing or ""), self._defaults(names))
        given = {name: self._given_dtype(name, packs, gaps) for name in names}

        # A column of floats shows how it separates thousands, even where its type is given.
        surveys = {name: ColumnSurvey() for name in names if given[name] in (None, "float")}
        numeric = [name for name in names if given[name] in ("int64", "float")]
        for file in files if set(given.values()) != {"int64"} else ():
            yield from self._survey(file, surveys, gaps, numeric)

        dtypes = self._dtypes(given, surveys, packs)
        separators = {name: survey.thousands_separator for name, survey in surveys.items()}
        self.plan = CsvPlan(dtypes, gaps, packs, separators)

    def _names(self) -> list[str]:
        """Files are matched by the names of their columns, in any order."""
        headers = {file: dialect.names for file, dialect in self.dialects.items() if dialect.names}
        names = list(dict.fromkeys(name for header in headers.values() for name in header))
        for file, header in headers.items():
            if len(header) < len(names):
                absent = next(name for name in names if name not in header)
                self._notify(f"{file.name} has no column '{absent}', which another file has.")
        return names

    def _defaults(self, names: list[str]) -> dict[str, str]:
        if self._options.defaults is None or not names:
            return {}
        values = listed(self._options.defaults)
        if len(values) != len(names):
            raise UsageError(
                f"--defaults has {len(values)} values for {len(names)} columns. "
                "Give one for each, or leave its place empty."
            )
        return {name: value for name, value in zip(names, values, strict=True) if value}

    def _given_dtype(self, name: str, packs: Mapping[str, list[str]], gaps: Gaps) -> Dtype | None:
        """By --types, for the column or a list that it joins, or else by its default."""
        dtype = self._types.of(name, *(key for key in packs if name in packs[key]))
        if name not in gaps.defaults:
            return dtype
        default = strings([gaps.defaults[name]])
        if dtype is None:
            survey = ColumnSurvey()
            survey.add_texts(default, str)
            dtype = survey.dtype(CommaUse())
        if dtype != "bytes" and len(numbers_of(default, dtype, decimal_comma=False)[1]):
            raise UsageError(f"--defaults: '{name}' is {dtype}, but '{default[0]}' is not.")
        return dtype

    def _survey(
        self, file: InputFile, surveys: Mapping[str, ColumnSurvey], gaps: Gaps, numeric: list[str]
    ) -> Iterator[None]:
        """A row with a word in one of the `numeric` columns is damage, and so has no say."""
        dialect = self.dialects[file]

        def parsed(block: TextBlock) -> tuple[TextBlock, ParsedRows, bool]:
            wanted = {*surveys, *numeric}
            rows = gaps.rows_of(block, dialect, wanted) if surveys else ParsedRows({}, (), {})
            return block, rows, dialect.has_guards(block.data)

        has_guards = dialect.guards_formulas
        for block, rows, is_guarded in ahead(parsed, self._blocks(file), _BLOCKS_AT_ONCE):
            has_guards = has_guards or is_guarded
            where = partial(_place, file, rows.lines)
            is_damaged = np.zeros(len(rows.lines), bool)
            for name in rows.texts.keys() & numeric:
                is_damaged |= are_words(gaps.as_nulls(trimmed(rows.texts[name])))
            for name in surveys.keys() & rows.integers.keys():
                surveys[name].add_integers(rows.integers[name], where)
            unseen = [
                name for name in surveys.keys() & rows.texts.keys() if not surveys[name].counts
            ]
            for name in surveys.keys() & rows.texts.keys():
                cells = gaps.as_nulls(trimmed(rows.texts[name]))
                surveys[name].add_texts(nulled(cells, is_damaged), where)
            # The first block in which a column has values shows how it is quoted.
            begun = [name for name in unseen if surveys[name].counts]
            for name in _of_quoted_numbers(begun, block, dialect):
                surveys[name].is_quoted = True
            yield
        if has_guards:
            yield from self._settle_guards(file)

    def _blocks(self, file: InputFile) -> Iterator[TextBlock]:
        return row_blocks(file, self.dialects[file], self._options, self._notify)

    def _settle_guards(self, file: InputFile) -> Iterator[None]:
        """The apostrophes are guards only if no text in the file that needs one is without."""
        as_written = self.dialects[file] = replace(self.dialects[file], guards_formulas=False)
        for block in self._blocks(file):
            columns = rows_of(block, as_written, keep_empty=False, numeric=()).texts.values()
            if any(formulas.need_guard(cells, even_if_guarded=False).any() for cells in columns):
                return
            yield
        self.dialects[file] = replace(as_written, guards_formulas=True)
        self._notify(f"{file.name}: took off the ' that keeps a spreadsheet from running text.")

    def _dtypes(
        self,
        given: Mapping[str, Dtype | None],
        surveys: Mapping[str, ColumnSurvey],
        packs: Mapping[str, list[str]],
    ) -> dict[str, Dtype]:
        is_proven = any(survey.proves_decimal_comma for survey in surveys.values())
        delimiters = {dialect.delimiter for dialect in self.dialects.values()}
        commas = CommaUse(is_proven, is_proven or delimiters == {";"}, delimiters == {","})
        dtypes = {name: dtype or surveys[name].dtype(commas) for name, dtype in given.items()}
        inferred = [name for name, dtype in given.items() if dtype is None]
        for name in inferred:
            if dtypes[name] == "bytes" and (why := surveys[name].why_text(name, commas)):
                self._notify(why)
        for key, members in packs.items():
            dtypes.update(dict.fromkeys(members, _dtype_of_pack(key, members, dtypes)))
        for name in inferred:
            if dtypes[name] == "float":
                surveys[name].refuse_harm(name)
                if merged := surveys[name].merged_cells(name):
                    self._notify(merged)
        return dtypes


def _of_quoted_numbers(names: list[str], block: TextBlock, dialect: Dialect) -> list[str]:
    """Those of the columns that hold nothing but numbers in quotes, where that marks text."""
    if not (names and dialect.quotes_mark_text):
        return []
    data = dialect.without_quoted_numbers(block.data)
    if len(data) == len(block.data):
        return []
    rest = rows_of(replace(block, data=data), dialect, keep_empty=False, numeric=()).texts
    return [name for name in names if not arrays.lengths(rest[name]).any()]


def _place(file: InputFile, lines: Sequence[int], row: int) -> str:
    return f"{file.name}:{lines[row]}"


def _dtype_of_pack(key: str, members: list[str], dtypes: Mapping[str, Dtype]) -> Dtype:
    texts = [name for name in members if dtypes[name] == "bytes"]
    numbers = [name for name in members if dtypes[name] != "bytes"]
    if texts and numbers:
        raise UsageError(
            f"--pack: '{texts[0]}' is text and '{numbers[0]}' is numbers, but a list has "
            f"one type. Leave one out, or give --types '{key}=bytes'."
        )
    return "float" if any(dtypes[name] == "float" for name in members) else dtypes[members[0]]

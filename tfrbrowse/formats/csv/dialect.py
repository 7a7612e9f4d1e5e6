"""How one CSV file is laid out: its delimiter, its quotes, and where its header and rows start."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import dropwhile, islice
from typing import TYPE_CHECKING, NamedTuple

from tfrbrowse.errors import DataError, UsageError
from tfrbrowse.formats.common.text_blocks import (
    BAD_ENCODING,
    MAX_ROW_BYTES,
    UNDECODABLE,
    TextBlock,
    blocks,
    refuse_foreign,
    whole_lines,
)
from tfrbrowse.formats.contract import Notify
from tfrbrowse.formats.csv import formulas
from tfrbrowse.formats.csv.quoting import LIKE_A_NUMBER, NEEDS_QUOTES
from tfrbrowse.formats.options import ReadOptions
from tfrbrowse.storage.locations.files import InputFile

if TYPE_CHECKING:
    from _csv import Reader as CsvRows

#: Where several fit, the one that is least often found inside a cell is the likeliest.
_DELIMITERS = "\t;|,"
_NAMED_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " "}
#: Excel's way to name the delimiter, on a first line of its own.
_DELIMITER_LINE = re.compile(r"sep=([ -~\t])\r?\n")
_SAMPLE_ROWS = 40
_NUMBER = re.compile(r"\s*[+-]?(\d+([.,]\d*)?|\.\d+)(e[+-]?\d+)?\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Dialect:
    delimiter: str = ","
    is_quoted: bool = True
    #: A space follows each delimiter, and is no part of the cell.
    is_padded: bool = False
    #: Text that a spreadsheet would run has an apostrophe before it, which is no part of the cell.
    guards_formulas: bool = False
    #: Only what needs quotes has them, so a number in quotes is meant as text.
    quotes_mark_text: bool = False
    names: tuple[str, ...] = ()
    #: The cells of the header, if a row of just these can only be the header again.
    header: tuple[str, ...] = ()
    lines_before_rows: int = 0

    def reader(self, text: str) -> "CsvRows":
        csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
        return csv.reader(
            io.StringIO(text, newline=""),
            delimiter=self.delimiter,
            quoting=csv.QUOTE_MINIMAL if self.is_quoted else csv.QUOTE_NONE,
            skipinitialspace=self.is_padded,
            strict=True,
        )

    def quoted_cells(self, data: bytes) -> list[re.Match[bytes]]:
        """Each match also has the byte `after` its closing quote."""
        if not self.is_quoted or b'"' not in data:
            return []
        separators = re.escape(self.delimiter.encode()) + rb"\r\n"
        # Looking back from the quote lets the search skip from one quote to the next.
        starts_cell = rb'(?<![^%b]")' % separators
        if self.is_padded:
            starts_cell = rb'(?:%b|(?<=[%b] "))' % (starts_cell, separators)
        pattern = rb'"%b[^"]*(?:""[^"]*)*"?(?=(?P<after>.?))' % starts_cell
        return list(re.finditer(pattern, data, re.DOTALL))

    def is_well_quoted(self, data: bytes) -> bool:
        cell_ends = {b"", b"\r", b"\n", self.delimiter.encode()}
        return all(cell["after"] in cell_ends for cell in self.quoted_cells(data))

    def whole_rows(self, data: bytes) -> int:
        """How many bytes at the start of `data` are complete rows. Cells may hold line breaks."""
        end = whole_lines(data)
        for cell in reversed(self.quoted_cells(data)):
            if cell.end() < end:
                break
            if cell.start() < end:
                end = data.rfind(b"\n", 0, cell.start()) + 1
        return end

    def without_quoted_numbers(self, data: bytes) -> bytes:
        """Their cells are left empty."""
        ends = re.escape(self.delimiter) + r"\r\n"
        pattern = rf'"(?<![^{ends}]")(?=[^{ends}"]*"){LIKE_A_NUMBER}"(?![^{ends}])'
        return re.sub(pattern.encode(), b"", data, flags=re.IGNORECASE)

    def has_guards(self, data: bytes) -> bool:
        return len(self.without_guards(data)) < len(data)

    def without_guards(self, data: bytes) -> bytes:
        if b"'" not in data:
            return data
        guards = formulas.guard_positions(data, self.quoted_cells(data))
        pieces = zip([-1, *guards], [*guards, len(data)], strict=True)
        return b"".join(data[before + 1 : end] for before, end in pieces)


class _Row(NamedTuple):
    first_line: int
    last_line: int
    cells: list[str]

    @property
    def has_numbers(self) -> bool:
        return any(map(_NUMBER.fullmatch, self.cells))

    @property
    def filled_cells(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


def delimiter_option(text: str | None) -> str | None:
    text = _NAMED_DELIMITERS.get(text or "", text)
    if text is not None and (len(text.encode()) != 1 or text in '"\r\n'):
        raise UsageError(f"--delimiter '{text}' is not one ASCII character. For a tab, give tab.")
    return text


def listed(text: str) -> list[str]:
    """An option's items between commas, quoted as in CSV where they hold one."""
    return [item.strip() for item in next(csv.reader(io.StringIO(text)), [])]


def dialect_of(file: InputFile, options: ReadOptions, notify: Notify) -> Dialect:
    """Going by the first few rows. It has no names if the file has no rows."""
    head = _head(file, options, notify)
    text = head.decode(errors="surrogateescape")
    delimiter, lines_skipped = delimiter_option(options.delimiter), 0
    if hint := _DELIMITER_LINE.match(text):
        text, delimiter, lines_skipped = text[hint.end() :], delimiter or hint[1], 1
    sample = "\n".join(text.split("\n", _SAMPLE_ROWS)[:_SAMPLE_ROWS])
    if not delimiter:
        is_tsv = options.from_format == "tsv" or re.search(r"\.(tsv|tab)\b", file.name.lower())
        delimiter, *rivals = _likeliest_delimiters(sample, bool(is_tsv))
        usual = "\t" if is_tsv else ","
        if delimiter != usual and _is_one_column(sample, usual, delimiter, file.name):
            delimiter = usual
        elif rivals:
            notify(f"{file.name}: took {delimiter!r} for the delimiter. If not, give --delimiter.")

    dialect = Dialect(delimiter, is_quoted=not options.no_quotes)
    # Most TSV files have no quoting, and their text may well start with a quote.
    if delimiter == "\t" and not dialect.is_well_quoted(head):
        dialect = replace(dialect, is_quoted=False)
    # With --defaults the cells are read as tf.io.decode_csv reads them, spaces and all.
    dialect = replace(dialect, is_padded=not options.defaults and _is_padded(sample, delimiter))
    dialect = replace(dialect, guards_formulas=dialect.has_guards(head))

    text = dialect.without_guards(text.encode(errors="surrogateescape")).decode(
        errors="surrogateescape"
    )
    rows = list(islice(_rows(dialect, text), _SAMPLE_ROWS))
    if not rows:
        return dialect
    if options.no_header:
        where = f"{file.name}: line {rows[0].first_line + lines_skipped}"
        names = _names([""] * len(rows[0].cells), options.columns, where)
        return replace(dialect, names=names, lines_before_rows=lines_skipped)
    header = _header(rows, file.name, lines_skipped, notify)
    where = f"{file.name}: line {header.first_line + lines_skipped}"
    names = _names(header.cells, options.columns, where)
    dialect = replace(dialect, names=names, lines_before_rows=header.last_line + lines_skipped)
    dialect = replace(dialect, quotes_mark_text=_quotes_sparingly(dialect, sample, header))
    # In one column, or among numbers, a row may equal the header by chance.
    is_telling = len(names) > 1 and not header.has_numbers and header.cells[1].strip()
    return replace(dialect, header=tuple(header.cells)) if is_telling else dialect


def row_blocks(
    file: InputFile, dialect: Dialect, options: ReadOptions, notify: Notify, small: bool = False
) -> Iterator[TextBlock]:
    """The rows below the header."""
    if dialect.names:
        skipped = dialect.lines_before_rows
        whole_rows = dialect.whole_rows
        yield from blocks(
            file, options.encoding, notify, whole_rows=whole_rows, skip_lines=skipped, small=small
        )


def _head(file: InputFile, options: ReadOptions, notify: Notify) -> bytes:
    head = b""
    for block in blocks(file, options.encoding, notify, small=True):
        head += block.data
        if block.damage and not head.strip():
            raise DataError(f"{file.name}: line {block.damage[0].line}: {block.damage[0].cause}.")
        if head.strip().count(b"\n") > _SAMPLE_ROWS:
            break
    refuse_foreign(file.name, head, also_markup=True)
    return head


def _likeliest_delimiters(sample: str, is_tsv: bool) -> list[str]:
    """Those that give the most lines one width."""
    if is_tsv and "\t" in sample:
        return ["\t"]
    lines = [line for line in re.sub(r'"[^"]*"', "q", sample).split("\n") if line.strip()]
    agreeing_lines = {}
    for delimiter in _DELIMITERS:
        widths = Counter(line.count(delimiter) for line in lines if delimiter in line)
        # One that most lines lack is just a character in some cells.
        if widths and 2 * widths.total() >= len(lines):
            agreeing_lines[delimiter] = max(widths.values())
    if not agreeing_lines:
        return ["\t" if is_tsv else ","]
    most = max(agreeing_lines.values())
    return [delimiter for delimiter, count in agreeing_lines.items() if count == most]


def _is_one_column(sample: str, usual: str, delimiter: str, file_name: str) -> bool:
    """A first line without the delimiter is a table's title, or the name of a column of lists."""
    as_column, data = Dialect(usual), sample.encode(errors="surrogateescape")
    if not as_column.is_well_quoted(data):
        return False
    lines = list(_rows(as_column, sample))
    rows = list(dropwhile(lambda row: len(row.cells) == 1, _rows(Dialect(delimiter), sample)))
    if not rows or any(len(line.cells) > 1 for line in lines):
        return False
    first, header, below = lines[0], rows[0], rows[1:]
    lines_above = sum(line.last_line < header.first_line for line in lines)
    is_set_off = header.first_line - first.first_line > lines_above
    names_numbers = not header.has_numbers and 2 * sum(r.has_numbers for r in below) > len(below)
    if not lines_above or is_set_off or names_numbers or first.cells[0].startswith("#"):
        return False
    # A table has rows of one width, and the names of its columns are not among their values.
    names = set(header.cells) - {""}
    has_lists = any(len(row.cells) != len(header.cells) or names & {*row.cells} for row in below)
    has_title = len(first.cells[0].split()) > 1
    if has_lists == has_title:
        options = ["tab" if mark == "\t" else f"'{mark}'" for mark in (usual, delimiter)]
        raise UsageError(
            f"{file_name}: line {first.first_line} may name the only column, or be a title above "
            f"a table. For one column, give --delimiter {options[0]}; for a table, --delimiter "
            f"{options[1]}."
        )
    return has_lists


def _quotes_sparingly(dialect: Dialect, sample: str, header: _Row) -> bool:
    """Some programs quote every cell, and then a name or a word has needless quotes."""
    lines = sample.encode(errors="surrogateescape").splitlines(keepends=True)
    rows = dialect.without_quoted_numbers(b"".join(lines[header.last_line :]))
    cells = dialect.quoted_cells(b"".join(lines[: header.last_line]) + rows)
    return dialect.is_quoted and all(re.search(NEEDS_QUOTES.encode(), c[0][1:-1]) for c in cells)


def _is_padded(sample: str, delimiter: str) -> bool:
    """Going by the rows, since a header is often typed without the spaces."""
    lines = [line for line in re.sub(r'"[^"]*"', '"', sample).splitlines() if delimiter in line]
    lines = lines[1:] or lines
    unpadded_cell = re.compile(re.escape(delimiter) + r'[^ "]')
    padded_lines = sum(f"{delimiter} " in line for line in lines)
    return 2 * padded_lines > len(lines) and not any(map(unpadded_cell.search, lines))


def _rows(dialect: Dialect, text: str) -> Iterator[_Row]:
    """Those that are not blank."""
    reader, last_line = dialect.reader(text), 0
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield _Row(last_line + 1, reader.line_num, cells)
            last_line = reader.line_num
    except csv.Error:
        # A header that the strict reader refuses is still the header.
        line = text.split("\n", last_line + 1)[last_line]
        cells = next(csv.reader(line.splitlines(), delimiter=dialect.delimiter), [""])
        yield _Row(last_line + 1, last_line + 1, cells)


def _header(rows: list[_Row], file_name: str, lines_skipped: int, notify: Notify) -> _Row:
    titles = _count_titles(rows)
    header = rows[titles]
    line = header.first_line + lines_skipped
    if titles:
        notify(f"{file_name}: took line {line} for the header, and passed over the lines above.")
    if UNDECODABLE in "".join(header.cells):
        raise DataError(f"{file_name}: line {line}: {BAD_ENCODING}.")
    if header.has_numbers:
        notify(
            f"{file_name}: took line {line} for the header, though it holds numbers. "
            "If it is data, give --no-header."
        )
    return header


def _count_titles(rows: list[_Row]) -> int:
    """How many rows stand above the header: comments, short ones, or ones set off by a blank."""
    # Among equally common widths, that of the later rows wins.
    width = Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]
    titles = 0
    for index, (row, following) in enumerate(zip(rows, rows[1:], strict=False)):
        is_set_off = following.first_line > row.last_line + 1
        is_mostly_empty = 2 * row.filled_cells <= width and bool(row.cells[0].strip())
        looks_like_title = is_mostly_empty or _starts_with_comment(rows[index:])
        is_short = len(row.cells) < width or (is_set_off and row.filled_cells < width)
        if not (looks_like_title or is_short):
            break
        may_be_header = len(following.cells) == width and not following.has_numbers
        may_be_header = may_be_header and not _starts_with_comment(rows[index + 1 :])
        if may_be_header and (looks_like_title or is_set_off):
            titles = index + 1
            if following.filled_cells == width:
                break
    return titles


def _starts_with_comment(rows: list[_Row]) -> bool:
    """A header may start with # too, but then the numbers begin right below it."""
    plain_rows = [row for row in rows if not row.cells[0].startswith("#")]
    has_header_of_its_own = [row.has_numbers for row in plain_rows[:2]] == [False, True]
    return rows[0].cells[0].startswith("#") and has_header_of_its_own


def _names(header: list[str], columns: str | None, where: str) -> tuple[str, ...]:
    given = header if columns is None else listed(columns)
    if len(given) != len(header):
        raise UsageError(
            f"{where} has {len(header)} cells, but --columns names {len(given)}. Name them all."
        )
    names = tuple(name.strip() or f"col{number}" for number, name in enumerate(given, 1))
    commonest, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise DataError(
            f"{where}: {count} columns are named '{commonest}'. Name them with --columns, "
            "or if this line is data, give --no-header."
        )
    return names

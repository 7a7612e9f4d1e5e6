"""Numbers as people write them in CSV: which cells are numbers, and their values."""

from collections.abc import Iterator
from contextlib import suppress
from enum import Enum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tfrbrowse.codec import arrays
from tfrbrowse.codec.batch import ARROW_TYPES
from tfrbrowse.records.record import Dtype

_WHOLE = r"(0|[1-9]\d*)"
_EXPONENT = r"e[+-]?\d+"
_UNIT = "[$€£¥%]"
#: What separates thousands in any country: an apostrophe, or a space of one of three kinds.
_SPACES = r"' \x{a0}\x{202f}"
#: Any integer of this many digits fits int64.
_SAFE_DIGITS = 18
_PARSEABLE: dict[Dtype, str] = {
    "int64": r"[+-]?\d+(\.0*)?",
    "float": rf"[+-]?((\d+\.?\d*|\.\d+)({_EXPONENT})?|nan|inf|infinity)",
}


class Spelling(Enum):
    """A cell has the first of these whose pattern it fits."""

    #: 1.234
    POINT_OR_THOUSANDS = r"-?[1-9]\d{0,2}\.\d{3}"
    POINT = rf"[+-]?({_WHOLE}\.\d*|\.\d+)({_EXPONENT})?"
    #: A plus before many digits is a phone number.
    INTEGER = r"-?(0|[1-9]\d{0,18})|\+(0|[1-9]\d{0,6})"
    #: 1,234
    COMMA_OR_THOUSANDS = r"-?[1-9]\d{0,2},\d{3}"
    COMMA = rf"[+-]?{_WHOLE},\d+({_EXPONENT})?"
    #: 12e4, which a program would write as 1.2e5.
    CODE_OR_EXPONENT = r"[1-9]\d+e\d+"
    EXPONENT = rf"[+-]?{_WHOLE}{_EXPONENT}"
    NAN = r"[+-]?nan"
    INFINITY = r"[+-]?(inf|infinity)"
    #: Digits that a number would not keep: leading zeros, or too many.
    CODE = r"[+-]?\d+"
    #: 1,234,567 or 1,234.5
    COMMA_GROUPS = r"-?[1-9]\d{0,2}(,\d{3})+(,\d{3}|\.\d+)"
    POINT_GROUPS = r"-?[1-9]\d{0,2}(\.\d{3})+(\.\d{3}|,\d+)"
    OTHER_GROUPS = rf"-?\d{{1,3}}([,.{_SPACES}]\d{{3}})+([.,]\d+)?"
    WITH_UNIT = rf"-?{_UNIT} ?-?\d[\d.,]*|-?\d[\d.,]* ?{_UNIT}"
    TEXT = ""


def by_spelling(cells: pa.Array) -> Iterator[tuple[Spelling, np.ndarray, pa.Array]]:
    """The rows and the cells of each spelling. `cells` are trimmed, and null where empty."""
    rows = np.flatnonzero(arrays.is_valid(cells))
    cells = cells.drop_null() if cells.null_count else cells
    if len(rows) and _are_plain_integers(cells):
        yield Spelling.INTEGER, rows, cells
        return
    for spelling in Spelling:
        if not len(rows):
            return
        fits = np.ones(len(rows), bool)
        if spelling != Spelling.TEXT:
            fits = _matches(cells, spelling.value)
        if spelling == Spelling.INTEGER:
            fits &= _fit_int64(nulled(cells, ~fits))
        if fits.any():
            yield spelling, rows[fits], cells.filter(arrays.numbers(fits))
            rows, cells = rows[~fits], cells.filter(arrays.numbers(~fits))


def exact_values(cells: pa.Array, spelling: Spelling) -> np.ndarray:
    """As int64 or float64. The spelling is one of a bare number."""
    kind = pa.int64() if spelling == Spelling.INTEGER else pa.float64()
    plain = pc.ascii_ltrim(pc.replace_substring(cells, ",", "."), "+")
    return arrays.number_parts(plain.cast(kind))


def padded_twin(decimals: pa.Array) -> tuple[int, str] | None:
    """The place of a cell such as 1.10, and the 1.1 that is among the cells too."""
    data, offsets = arrays.binary_parts(decimals)
    if not (data[offsets[1:] - 1] == ord("0")).any():
        return None
    plain = pc.ascii_rtrim(decimals, "0")
    is_padded = arrays.lengths(plain) < arrays.lengths(decimals)
    places = np.flatnonzero(is_padded & arrays.flags(pc.is_in(plain, decimals)))
    # The zero of an exponent is no padding.
    twins = ((place, plain[place].as_py()) for place in places.tolist())
    return next((twin for twin in twins if "e" not in twin[1].lower()), None)


def numbers_of(cells: pa.Array, dtype: Dtype, decimal_comma: bool) -> tuple[pa.Array, np.ndarray]:
    """The values of trimmed cells, and the rows of those that are no such number."""
    if decimal_comma and dtype == "float":
        cells = pc.replace_substring(cells, ",", ".")
    # Arrow would take 0x10 for an integer.
    if dtype == "float" or _has_no_letters(cells):
        with suppress(pa.ArrowInvalid):
            return cells.cast(ARROW_TYPES[dtype]), np.zeros(0, int)
    fits = _matches(cells, _PARSEABLE[dtype])
    plain = pc.ascii_ltrim(nulled(cells, ~fits), "+")
    if dtype == "int64":
        plain = pc.replace_substring_regex(plain, r"\.0*$", "")
        fits &= _fit_int64(plain)
    values = nulled(plain, ~fits).cast(ARROW_TYPES[dtype])
    return values, np.flatnonzero(arrays.is_valid(cells) & ~fits)


def are_words(cells: pa.Array) -> np.ndarray:
    """The cells that no way of writing numbers could explain."""
    return _matches(cells, r"\D+") & ~_matches(cells, _PARSEABLE["float"])


def without_thousands(cells: pa.Array, separator: str) -> pa.Array:
    """`separator` is a comma, a point or empty. Spaces and apostrophes always separate."""
    data = arrays.binary_parts(cells)[0]
    may_have_any = (data <= ord("'")) | (data > 127) | (data == ord(separator or " "))
    if not may_have_any.any():
        return cells
    separators = f"[{_SPACES}{separator}]"
    decimal_mark = {"": "[.,]", ".": ",", ",": r"\."}[separator]
    pattern = rf"[+-]?[1-9]\d{{0,2}}({separators}\d{{3}})+({decimal_mark}\d+)?"
    is_grouped = _matches(cells, pattern)
    if not is_grouped.any():
        return cells
    bare = pc.replace_substring_regex(cells, separators, "")
    return pc.if_else(arrays.numbers(is_grouped), bare, cells)


def nulled(cells: pa.Array, where: np.ndarray) -> pa.Array:
    if not where.any():
        return cells
    return arrays.masked(cells, arrays.is_valid(cells) & ~where).view(pa.large_string())


def _are_plain_integers(cells: pa.Array) -> bool:
    """The usual case, told from the bytes, which is many times faster than by pattern."""
    data, offsets = arrays.binary_parts(cells)
    lengths = np.diff(offsets)
    starts_of_long = offsets[:-1][lengths > 1]
    has_sign = data[starts_of_long] == ord("-")
    non_digits = np.count_nonzero(data - np.uint8(ord("0")) > 9)
    if non_digits != np.count_nonzero(has_sign) or lengths.max() > _SAFE_DIGITS:
        return False
    return not (data[starts_of_long + has_sign] == ord("0")).any()


def _has_no_letters(cells: pa.Array) -> bool:
    return bool(arrays.binary_parts(cells)[0].max(initial=0) <= ord("9"))


def _matches(cells: pa.Array, pattern: str) -> np.ndarray:
    return arrays.flags(pc.match_substring_regex(cells, f"^(?:{pattern})$", ignore_case=True))


def _fit_int64(integers: pa.Array) -> np.ndarray:
    fits = np.ones(len(integers), bool)
    is_long = arrays.is_valid(integers) & (arrays.lengths(integers) > _SAFE_DIGITS)
    for row in np.flatnonzero(is_long):
        text = integers[row].as_py()
        # Python refuses to read an integer of thousands of digits.
        fits[row] = len(text) < 100 and -(2**63) <= int(text) < 2**63
    return fits

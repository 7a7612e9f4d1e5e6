"""The one rule for which numbers may be stored as float32, the only float that a record has.

Rounding an ordinary decimal is what every writer of TFRecords does. But float32 has 24 bits, so it
also merges ids and times, and it turns very large numbers into infinity. Whoever stores numbers
asks `first_harm`, and refuses them unless the user has named the type.
"""

from dataclasses import dataclass

import numpy as np

#: Beyond this float32 skips whole numbers, so rounding changes more than a fraction.
LARGEST_EXACT_INTEGER = 2**24
#: No id or time is larger. What is, is a measurement such as 6.02214076e23, and may be rounded.
LARGEST_ID = 2.0**64
#: float32 gives back every decimal of this many digits, so 3e10 and 2.5e15 come to no harm.
SAFE_DIGITS = 6
#: Numbers that agree to this many digits differ only by the noise of float64 arithmetic.
MEANT_DIGITS = 14
#: Smaller numbers are not times or ids, and may merge: 0.99999999 and 0.999999999 are scores.
SMALLEST_TIME = 1000
#: How many numbers are searched for merges. Among many more, ordinary decimals meet by chance.
MERGE_SAMPLE = 1000
#: Of a thousand numbers drawn from a range as narrow as 10,000 to 10,010, a twentieth merge.
MERGED_SHARE = 0.1


@dataclass(frozen=True)
class Harm:
    """A number that float32 would spoil."""

    position: int
    #: Such as "1700000001 would become 1700000000 as a float32".
    cause: str


def narrowed(values: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore", invalid="ignore"):
        return values.astype(np.float32, copy=False)


def first_harm(values: np.ndarray, *, are_exact: bool = True) -> Harm | None:
    """Looks at the integers or floats of one key, before they are `narrowed`.

    Numbers that were worked out from float32 are not exact: their last digits never meant
    anything, so they are harmed only by merging or overflowing.
    """
    if values.dtype.kind == "f" and values.dtype.itemsize <= 4:
        return None
    large = np.flatnonzero((values >= SMALLEST_TIME) | (values <= -SMALLEST_TIME))
    large = large[np.isfinite(values[large])]
    doubles = values[large].astype(np.float64)
    singles = narrowed(doubles)
    is_harmed = np.isinf(singles)
    if are_exact:
        is_harmed |= _changes_whole_part(doubles, singles)
    if values.dtype.kind in "iu":
        # Beyond 2**53 the double has lost digits already, and may look rounder than the integer.
        with np.errstate(invalid="ignore"):
            is_harmed |= doubles.astype(values.dtype) != values[large]
    harmed = np.flatnonzero(is_harmed)
    if not len(harmed):
        harmed = _merged(doubles[:MERGE_SAMPLE])
    if not len(harmed):
        return None
    position = int(large[harmed[0]])
    value, single = values[position].item(), float(singles[harmed[0]])
    return Harm(position, f"{_written(value)} would become {_written(single)} as a float32")


def _changes_whole_part(doubles: np.ndarray, singles: np.ndarray) -> np.ndarray:
    sizes = np.abs(doubles)
    is_changed = (sizes > LARGEST_EXACT_INTEGER) & (sizes <= LARGEST_ID) & (singles != doubles)
    changed = doubles[is_changed]
    is_changed[is_changed] = _rounded(changed, SAFE_DIGITS) != changed
    return is_changed


def _merged(doubles: np.ndarray) -> np.ndarray:
    """The places of rounded numbers that float32 makes equal to others, if they are many."""
    distinct, places = np.unique(_rounded(doubles, MEANT_DIGITS), return_index=True)
    singles = narrowed(distinct)
    repeats = np.flatnonzero(singles[1:] == singles[:-1])
    if len(repeats) <= MERGED_SHARE * len(distinct):
        return repeats[:0]
    merged = np.union1d(places[repeats], places[repeats + 1])
    return merged[narrowed(doubles[merged]) != doubles[merged]]


def _rounded(doubles: np.ndarray, digits: int) -> np.ndarray:
    """To this many significant digits. None of the numbers is zero."""
    last_digit = 10.0 ** (np.floor(np.log10(np.abs(doubles))) - digits + 1)
    return np.rint(doubles / last_digit) * last_digit


def _written(number: float) -> str:
    is_whole = abs(number) <= LARGEST_ID and number == int(number)
    return str(int(number)) if is_whole else repr(number)

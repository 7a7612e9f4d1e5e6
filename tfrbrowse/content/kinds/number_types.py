"""Guesses the dtype of numbers that are stored as bare bytes, with no header to say it.

Bytes that are read in the wrong dtype give huge integers, or floats of any exponent. So a dtype
fits if it gives ordinary numbers. Only 16-bit values need more thought: see `are_half_floats`.
"""

import math
import struct
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from statistics import median_low

from tfrbrowse.content.meaning import RAW_DTYPES, Meaning

#: Fewer bytes than this say too little about their dtype.
_SHORTEST_GUESS = 32
_PROBE_BYTES = 512
_LARGEST_ORDINARY_INTEGER = {"int32": 2**20, "int64": 2**31}

#: A code is the 16 bits of a value, read as an unsigned integer.
_SIGN_BIT = 0x8000
#: The codes of the half floats from 0.0001 to the largest.
_ORDINARY_CODES = range(0x068E, 0x7C00)
#: The code of 1/128. Lower ones are far more often the counts of a 12-bit or 13-bit sensor.
_LOWEST_TYPICAL_CODE = 0x2000
#: The code of 1024. Loud sound has codes of both signs above this, and activations do not.
_HIGHEST_SIGNED_CODE = 0x6400
#: Half floats have so many codes from one power of two to the next.
_CODES_TO_AN_OCTAVE = 1024
#: Codes are counted in windows of this width, two on either side of each power of two.
_WINDOW = 128


def item_bytes(dtype: str) -> int:
    return struct.calcsize("<" + RAW_DTYPES[dtype])


def numbers_of_any_width(value: bytes) -> Meaning | None:
    """A flat list in the first dtype that gives ordinary numbers, as other bytes seldom do."""
    if len(value) < _SHORTEST_GUESS:
        return None
    for dtype in "int64", "int32", "float16", "float32", "float64":
        count, rest = divmod(len(value), item_bytes(dtype))
        if not rest and _fits_without_a_shape(value, dtype):
            is_undecided = dtype == "float16" and are_half_floats(_probe(value, "uint16")) is None
            return Meaning("raw", dtype=dtype, shape=(count,), guess=True, undecided=is_undecided)
    return None


def numbers_of_width(value: bytes, width: int, must_fit: bool) -> Meaning | None:
    """Where a shape tells the bytes of each number. If `must_fit`, odd numbers will do too."""
    if width == 1:
        return Meaning("raw", dtype="uint8")
    if width == 2:
        return sixteen_bit_numbers(value, _probe(value, "uint16"))
    dtypes = {4: ["float32", "int32"], 8: ["float64", "int64"]}.get(width, [])
    fitting = [dtype for dtype in dtypes if _are_ordinary(_probe(value, dtype), dtype)]
    if fitting or (dtypes and must_fit):
        return Meaning("raw", dtype=(fitting or dtypes)[0], guess=True)
    return None


def sixteen_bit_numbers(value: bytes, codes: Sequence[int]) -> Meaning:
    """`codes` are some of its values, or those of many values like it."""
    are_floats = are_half_floats(codes)
    if are_floats is False:
        return Meaning("raw", dtype="int16" if _is_signed(value) else "uint16", guess=True)
    return Meaning("raw", dtype="float16", guess=True, undecided=are_floats is None)


def are_half_floats(codes: Sequence[int]) -> bool | None:
    """None where they cannot be told from integers.

    Between two powers of two, a half float is just its code scaled and shifted. So values that
    stay in such a range, as 280 ± 10 does, look exactly like integers.
    """
    filled = [code for code in codes if code & ~_SIGN_BIT]
    unsigned = (code & ~_SIGN_BIT for code in filled)
    magnitudes = [code for code in unsigned if code in _ORDINARY_CODES]
    if len(filled) < 8 or len(magnitudes) < 0.97 * len(filled):
        return False
    negative_share = sum(code > _SIGN_BIT for code in filled) / len(filled)
    if 0.1 <= negative_share <= 0.9:
        # As integers these would be two bands, 32,768 apart, with nothing between.
        return sum(code < _HIGHEST_SIGNED_CODE for code in magnitudes) >= 0.97 * len(filled)
    verdict = _crowd_above_powers_of_two(magnitudes)
    if verdict is None and median_low(magnitudes) < _LOWEST_TYPICAL_CODE:
        return False
    return verdict


def _crowd_above_powers_of_two(codes: list[int]) -> bool | None:
    """Half floats lie twice as far apart above a power of two, so each code gets twice the values.

    Integers show no such step. None where too few codes lie around a power of two to tell.
    """
    lowest, highest = min(codes), max(codes)
    # A background or a fill value is no evidence, however often it occurs.
    times = Counter(codes)
    most_times = 3 * median_low(times.values())
    windows: Counter[int] = Counter()
    for code, count in times.items():
        power = round(code / _CODES_TO_AN_OCTAVE) * _CODES_TO_AN_OCTAVE
        if lowest <= power - 2 * _WINDOW and power + 2 * _WINDOW <= highest:
            windows[(code - power) // _WINDOW] += min(count, most_times)
    # These weights cancel the slope of a bell curve, and leave the logarithm of the step.
    weights = {-2: 0.5, -1: -1.5, 0: 1.5, 1: -0.5}
    if not all(windows[place] for place in weights):
        return None
    step = sum(weight * math.log(windows[place]) for place, weight in weights.items())
    error = math.sqrt(sum(weight**2 / windows[place] for place, weight in weights.items()))
    # Three standard errors, and a little for curves that are no bell.
    margin = 3 * error + 0.1
    may_be_floats, may_be_integers = abs(step - math.log(2)) < margin, abs(step) < margin
    return may_be_floats if may_be_floats != may_be_integers else None


def _probe(value: bytes, dtype: str) -> Sequence[int]:
    """Numbers from where the zeros at the start end, and from the middle."""
    start = (len(value) - len(value.lstrip(b"\0"))) // 8 * 8
    middle = max(start + _PROBE_BYTES, len(value) // 16 * 8)
    probe = value[start : start + _PROBE_BYTES] + value[middle : middle + _PROBE_BYTES]
    return struct.unpack(f"<{len(probe) // item_bytes(dtype)}{RAW_DTYPES[dtype]}", probe)


def _fits_without_a_shape(value: bytes, dtype: str) -> bool:
    numbers = _probe(value, "uint16" if dtype == "float16" else dtype)
    # Round floats, read at half their width, alternate with zeros.
    if dtype in ("float16", "float32") and not any(numbers[::2]):
        return False
    if dtype != "float16":
        return _are_ordinary(numbers, dtype)
    # The two bytes of a float differ in kind, and two neighbouring pixels do not.
    lows, highs = {code % 256 for code in numbers}, {code // 256 for code in numbers}
    return 2 * len(lows & highs) < len(lows | highs) and are_half_floats(numbers) is not False


def _are_ordinary(numbers: Sequence[float], dtype: str) -> bool:
    magnitudes = [abs(number) for number in numbers if number and not math.isnan(number)]
    if not magnitudes:
        return False
    if dtype in _LARGEST_ORDINARY_INTEGER:
        return max(magnitudes) < _LARGEST_ORDINARY_INTEGER[dtype]
    return sum(1e-9 < magnitude < 1e10 for magnitude in magnitudes) >= 0.98 * len(magnitudes)


def _is_signed(value: bytes) -> bool:
    """Read with the wrong sign, 16-bit values that pass 0 or 32768 leap across the whole range."""
    numbers = memoryview(value).cast("h")
    # 65535 is no evidence, since it often marks a gap.
    signed = [number for number in numbers[:: len(numbers) // _PROBE_BYTES | 1] if number != -1]
    unsigned = [number & 0xFFFF for number in signed]
    return 1.5 * _distance_travelled(signed) < _distance_travelled(unsigned)


def _distance_travelled(numbers: list[int]) -> int:
    return sum(abs(after - before) for before, after in pairwise(numbers))

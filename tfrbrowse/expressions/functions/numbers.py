"""Arithmetic and comparisons, with the results that Python gives. The operands come aligned.

NumPy does the work where it is sure to agree with Python. Integers that might overflow go
through Python itself, one at a time.
"""

import ast
import math
import operator
import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import repeat
from typing import Any

import numpy as np

from tfrbrowse.codec.narrowing import narrowed
from tfrbrowse.expressions.shortcut import ORDERINGS, as_stored
from tfrbrowse.expressions.syntax import MAX_BITS, ExpressionError, excerpt
from tfrbrowse.expressions.values import (
    FAULT,
    FLOATS,
    NUMBERS,
    Constant,
    Mismatch,
    Unfit,
    Values,
    gaps_where,
    noun,
)

#: Up to here a float64 holds every integer.
EXACT_IN_FLOAT64 = 2**53
INT64_LIMIT = 2**63
#: No float64 has digits further from the point.
_MOST_DIGITS = 300

ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
}


def expect_numbers(*operands: Values) -> None:
    for operand in operands:
        if operand.kind is None or operand.kind in NUMBERS:
            continue
        if operand.meaning and operand.meaning.kind == "raw":
            advice = "Say their type, as in --as 'KEY=raw:float32[28,28]'"
            raise Mismatch(f"needs a number, and has bytes whose type is only guessed. {advice}")
        raise Mismatch(f"needs a number, and has {noun(operand.kind)}. Check the key's dtype")


def magnitude(integers: np.ndarray) -> float:
    """The largest absolute value."""
    if integers.dtype == object:
        return math.inf
    return max(-int(integers.min(initial=0)), int(integers.max(initial=0)))


def integers(values: Values) -> np.ndarray:
    """The items, with a condition as 0 and 1."""
    return values.items.astype(np.int64) if values.kind == "bool" else values.items


def floats(items: np.ndarray) -> np.ndarray:
    if items.dtype == object:
        items = np.where(abs(items) < 2**1023, items, np.where(items > 0, math.inf, -math.inf))
    return items.astype(float, copy=False)


def calculate(op: type, left: Values, right: Values) -> Values:
    kinds, function = {left.kind, right.kind}, ARITHMETIC[op]
    if op is ast.Add and kinds - {None} == {"bytes"}:
        return left.each("bytes", function, right)
    expect_numbers(left, right)
    is_negative_power = op is ast.Pow and isinstance(right.literal, int) and right.literal < 0
    if is_negative_power or not kinds.isdisjoint(FLOATS):
        return left.holding("double", function(floats(left.items), floats(right.items)))
    a, b = integers(left), integers(right)
    if op is ast.Div:
        if max(magnitude(a), magnitude(b)) <= EXACT_IN_FLOAT64:
            return left.holding("double", a / b)
        return left.each("double", _quotient, right)
    if not _fits_int64(op, a, b):
        return left.each("int64", _power if op is ast.Pow else partial(_exactly, function), right)
    divides = op in (ast.FloorDiv, ast.Mod)
    gaps = gaps_where(b == 0, FAULT + "it divides by zero") if divides else None
    return left.holding("int64", function(a, b), gaps)


def compare(op: type, left: Values, right: Values) -> Values:
    kinds = {left.kind, right.kind}
    if "bool" in kinds:
        raise ExpressionError("a condition cannot be compared. Use it as it is, or after `not`.")
    if None in kinds:
        return left.test(np.zeros(len(left.items), bool))
    if "bytes" in kinds and len(kinds) > 1:
        advice = "Put text in quotes, and numbers not"
        raise Mismatch(f"compares {noun(left.kind)} with {noun(right.kind)}. {advice}")
    a, b = _compared_with(right, left), _compared_with(left, right)
    if "int64" in kinds and len(kinds) > 1:
        # NumPy would round the integers to floats, and Python compares them exactly.
        whole = a if left.kind == "int64" else b
        if magnitude(whole) > EXACT_IN_FLOAT64:
            a, b = a.astype(object), b.astype(object)
    return left.test(ORDERINGS[op](a, b))


def positions(needles: Values, constants: Sequence[Constant]) -> np.ndarray:
    """Which of the constants each value equals, as `compare` would have it, or -1."""
    if needles.kind == "float":
        constants = [as_stored(value) if isinstance(value, float) else value for value in constants]
    table = {value: position for position, value in enumerate(constants)}
    found = map(table.get, needles.items.tolist(), repeat(-1))
    return np.fromiter(found, np.int64, len(needles.items))


def keeping_digits(function: np.ufunc, values: Values) -> Values:
    """`function` changes only the sign, so a stored float stays one."""
    expect_numbers(values)
    if values.kind in FLOATS:
        return values.holding(values.kind, function(values.items))
    items = integers(values)
    items = items if magnitude(items) < INT64_LIMIT else items.astype(object)
    return values.holding("int64", function(items))


def of_floats(function: np.ufunc, values: Values) -> Values:
    expect_numbers(values)
    result = function(floats(values.items))
    return values.test(result) if result.dtype == bool else values.holding("double", result)


def whole(rounding: np.ufunc, values: Values) -> Values:
    expect_numbers(values)
    if values.kind not in FLOATS:
        return values.holding("int64", integers(values))
    rounded = rounding(values.items)
    if (abs(rounded) < INT64_LIMIT).all():
        return values.holding("int64", rounded.astype(np.int64))
    return values.holding("double", rounded).each("int64", partial(_converted, int))


def rounded(values: Values, digits: Values | None = None) -> Values:
    if digits is None:
        return whole(np.rint, values)
    expect_numbers(values)
    if not isinstance(digits.literal, int) or abs(digits.literal) > _MOST_DIGITS:
        raise ExpressionError("round needs a number of digits, as in round(x, 2).")
    return values.each("double" if values.kind in FLOATS else "int64", round, digits)


def to_int(values: Values) -> Values:
    if values.kind == "bytes":
        return values.each("int64", _read_integer)
    return whole(np.trunc, values)


def to_float(values: Values) -> Values:
    if values.kind == "bytes":
        return values.each("double", partial(_converted, float))
    return values.holding("float" if values.kind == "float" else "double", floats(values.items))


def to_float32(values: Values) -> Values:
    """By naming the type, the user consents to whatever its rounding does."""
    doubles = to_float(values)
    return doubles.holding("float", narrowed(doubles.items).astype(float))


def to_text(values: Values) -> Values:
    if values.kind == "bytes":
        return values
    if values.kind == "float":
        # The shortest digits that give the same float32, as `cat` prints it.
        return values.each("bytes", lambda number: str(np.float32(number)).encode())
    numbers = values.holding(values.kind, integers(values))
    return numbers.each("bytes", lambda number: str(number).encode())


def finite(result: Values, operands: Sequence[Values]) -> Values:
    """With a gap where an infinity or NaN came of ordinary numbers."""
    if result.kind != "double" or any(operand.kind not in NUMBERS for operand in operands):
        return result
    is_new = ~np.isfinite(result.items)
    if not is_new.any():
        return result
    for operand in operands:
        is_new &= np.isfinite(floats(operand.items))
    cause = "it divides by zero, or otherwise has no finite result"
    return result.holding(result.kind, result.items, gaps_where(is_new, FAULT + cause))


def _compared_with(other: Values, values: Values) -> np.ndarray:
    if other.kind == "float" and isinstance(values.literal, float):
        return np.broadcast_to(as_stored(values.literal), len(values.items))
    return values.items


def _fits_int64(op: type, a: np.ndarray, b: np.ndarray) -> bool:
    """Whether every result is sure to be an int64."""
    x, y = magnitude(a), magnitude(b)
    if op is ast.Pow:
        is_whole = b.min(initial=0) >= 0
        return is_whole and x < math.inf and y < 64 and max(x, 1) ** y < INT64_LIMIT
    return (max(x, 1) * max(y, 1) if op is ast.Mult else x + y) < INT64_LIMIT


def _converted(kind: type, value: Constant) -> Constant:
    try:
        return kind(value)
    except (ValueError, OverflowError):
        wanted = "an integer" if kind is int else "a number"
        raise Unfit(f"{excerpt(value)} is not {wanted}") from None


def _read_integer(text: bytes) -> Constant:
    """A spreadsheet writes 3 as "3.0"."""
    return _converted(int, re.sub(rb"\.0*\s*$", b"", text) if b"." in text else text)


def _exactly(function: Callable[[float, float], float], a: float, b: float) -> float:
    try:
        return function(a, b)
    except ZeroDivisionError:
        raise Unfit("it divides by zero") from None
    except OverflowError:
        raise _too_large() from None


def _quotient(a: int, b: int) -> float:
    """A division by zero gives what it does for floats, as it does for smaller integers."""
    if b:
        return _exactly(operator.truediv, a, b)
    if a == 0:
        return math.nan
    return math.inf if a > 0 else -math.inf


def _power(base: float, exponent: float) -> float:
    if abs(base) > 1 and exponent > MAX_BITS / math.log2(abs(base)):
        raise _too_large()
    if isinstance(result := _exactly(operator.pow, base, exponent), complex):
        raise Unfit("it takes a root of a negative number")
    return result


def _too_large() -> ExpressionError:
    return ExpressionError(f"an integer grows past {MAX_BITS:,} bits. Use floats, as in 2.0 ** x.")

"""Filters that only compare numbers with constants, without importing NumPy and Arrow.

Those imports cost more than such a filter does on a million records. The evaluator remains the
meaning of every filter, and takes each chunk in which a record has anything but one number.
"""

import ast
import math
import operator
from array import array
from collections.abc import Callable, Iterator, Mapping
from functools import partial, reduce
from itertools import repeat
from typing import Any

from tfrbrowse.records.schema import Schema

#: With more comparisons than this, NumPy soon repays its import.
_MOST_PARTS = 4
#: Beyond this float32 skips whole numbers.
_LARGEST_EXACT_INTEGER = 2**24
#: The most digits with which a float32 is printed.
_FLOAT32_DIGITS = 9

ORDERINGS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


def as_stored(written: float) -> float:
    """What a written number means beside a stored float.

    A stored 0.1 is the float32 nearest to 0.1, so that is what a written 0.1 must mean. A large
    number, such as a time, means itself, unless it is how some float32 is printed.
    """
    if isinstance(written, int):
        return written
    single = array("f", [written])[0]
    if abs(written) < _LARGEST_EXACT_INTEGER:
        return single
    printed = (float(f"{single:.{digits}g}") for digits in range(1, _FLOAT32_DIGITS + 1))
    return single if math.isfinite(single) and written in printed else written


def applies(node: ast.expr, schema: Schema) -> bool:
    """If so, the evaluator would find no fault with the filter."""
    match node:
        case ast.BoolOp(values=parts):
            return len(parts) <= _MOST_PARTS and all(applies(part, schema) for part in parts)
        case ast.Compare(ast.Name(id=name), [op], [ast.Constant(value=int() | float())]):
            known = schema.context.get(name) if type(op) in ORDERINGS else None
            return bool(known and known.dtype in ("int64", "float") and known.lengths == (1, 1))
    return False


def holds(node: ast.expr, numbers: Mapping[str, "array[Any]"]) -> Iterator[bool]:
    """For each record, of a filter that `applies`. `numbers` has an array for each key."""
    match node:
        case ast.BoolOp(op=op, values=parts):
            join = operator.and_ if isinstance(op, ast.And) else operator.or_
            return reduce(partial(map, join), (holds(part, numbers) for part in parts))
        case ast.Compare(ast.Name(id=name), [op], [ast.Constant(value=int() | float() as written)]):
            values = numbers[name]
            meant = as_stored(written) if values.typecode == "f" else written
            return map(ORDERINGS[type(op)], values, repeat(meant))
    raise ValueError("the shortcut does not apply")

"""Functions of each record's whole list."""

import ast
from dataclasses import replace
from itertools import pairwise

import numpy as np

from tfrbrowse.codec.arrays import offsets_of, runs
from tfrbrowse.expressions import shapes
from tfrbrowse.expressions.functions import numbers
from tfrbrowse.expressions.pairing import aligned, chosen, shared_meaning, unified
from tfrbrowse.expressions.syntax import ExpressionError
from tfrbrowse.expressions.values import (
    FLOATS,
    LACK,
    NONE,
    Values,
    any_in_runs,
    blank,
    first_gaps,
    gaps_where,
    gather,
    greatest_gaps,
    packed,
)

#: A longer `pad` or `repeat` is more likely a slip than a wish, and would fill the memory.
MAX_PADDED = 1_000_000
#: fmin and fmax pass over NaN.
_REDUCTIONS: dict[str, np.ufunc] = {"min": np.fmin, "max": np.fmax, "sum": np.add}

# One value for the list


def sole(values: Values) -> Values:
    """The value of each list that has exactly one."""
    values = values.flat()
    is_other = values.lengths != 1
    if is_other.any():
        gaps = gaps_where(is_other, LACK + "did not hold exactly one value")
        values = values.pick(values.offsets[:-1], np.ones(values.size, np.int64), gaps)
    return replace(values, is_list=False, origins=frozenset())


def count(values: Values) -> Values:
    """The number of values, whatever their shape."""
    return Values.single("int64", values.flat().lengths, values.record_gaps)


def is_there(values: Values) -> np.ndarray:
    return ~any_in_runs(values.missing, values.flat().offsets)


def is_none(values: Values) -> np.ndarray:
    return ~is_there(values) | values.flat().has_no_kind


def any_holds(tests: Values) -> Values:
    tests = tests.flat()
    holds = any_in_runs(tests.items & ~tests.missing, tests.offsets)
    gaps = None if tests.record_gaps is None else np.where(holds, "", tests.record_gaps)
    return Values.single("bool", holds, gaps)


def all_hold(tests: Values) -> Values:
    tests = tests.flat()
    holds = ~any_in_runs(~tests.items | tests.missing, tests.offsets)
    return Values.single("bool", holds, tests.record_gaps)


def reduced(name: str, lack: str, values: Values) -> Values:
    """min, max, sum, mean, argmin or argmax. `lack` is the gap for an empty list."""
    numbers.expect_numbers(values)
    values = values.flat()
    if name in ("argmin", "argmax"):
        return _first_place_of(reduced(name.removeprefix("arg"), lack, values), values, lack)
    is_filled = values.lengths > 0
    gaps = first_gaps(values.record_gaps, None if name == "sum" else gaps_where(~is_filled, lack))
    adds = name in ("sum", "mean")
    items = _summable(values) if adds else numbers.integers(values)
    result = np.zeros(values.size, items.dtype)
    reduction = np.add if adds else _REDUCTIONS[name]
    result[is_filled] = reduction.reduceat(items, values.offsets[:-1][is_filled])
    if values.kind not in FLOATS:
        total = Values.single("int64", result, gaps)
    else:
        total = Values.single("double" if adds else values.kind, result, gaps)
    if name != "mean":
        return total
    return numbers.calculate(ast.Div, total, Values.single("int64", values.lengths.clip(1), gaps))


def _summable(values: Values) -> np.ndarray:
    items = numbers.integers(values)
    if values.kind in FLOATS:
        return items
    largest_sum = numbers.magnitude(items) * int(values.lengths.max(initial=0))
    return items if largest_sum < numbers.INT64_LIMIT else items.astype(object)


def _first_place_of(wanted: Values, values: Values, lack: str) -> Values:
    hits = np.flatnonzero(values.items == np.repeat(wanted.items, values.lengths))
    starts = values.offsets[:-1]
    places = gather(hits, np.searchsorted(hits, starts), -1) - starts
    is_missed = (places < 0) | (places >= values.lengths)
    return Values.single("int64", places, first_gaps(wanted.gaps, gaps_where(is_missed, lack)))


# Along the list


def running_sum(values: Values) -> Values:
    numbers.expect_numbers(values)
    lists = values.flat()
    items = _summable(lists)
    sums = np.empty_like(items)
    # List by list, so that the rounding or a NaN of one record does not reach the next.
    for start, end in pairwise(lists.offsets.tolist()):
        np.cumsum(items[start:end], out=sums[start:end])
    return values.holding("double" if values.kind in FLOATS else "int64", sums)


def from_first(tests: Values) -> Values:
    """True from the first place where the condition holds, to the end."""
    lists = tests.flat()
    so_far = offsets_of(lists.items)
    return _decided(tests, so_far[1:] > np.repeat(so_far[lists.offsets[:-1]], lists.lengths))


def to_last(tests: Values) -> Values:
    """True from the start, to the last place where the condition holds."""
    lists = tests.flat()
    so_far = offsets_of(lists.items)
    return _decided(tests, so_far[:-1] < np.repeat(so_far[lists.offsets[1:]], lists.lengths))


def _decided(tests: Values, holds: np.ndarray) -> Values:
    """A gap is no matter where another place has decided."""
    gaps = None if tests.gaps is None else np.where(holds, "", tests.gaps)
    return replace(tests, items=holds, gaps=gaps)


# Other lists


def step_lengths(values: Values) -> Values:
    return Values("int64", values.lengths, values.bounds, is_list=True).unless(values.record_gaps)


def concat(*operands: Values) -> Values:
    """Values after values, or if there is a feature list among them, steps after steps."""
    has_steps = any(operand.steps is not None for operand in operands)
    parts = [part.as_steps() if has_steps else part for part in unified(operands)]
    # All the parts end to end, of which each record then picks its own run from each part.
    counts = np.array([np.diff(part.bounds) for part in parts])
    bounds = offsets_of(counts.ravel())
    row_shapes = {part.row_shape for part in parts}
    sizes = [part.rows if part.is_list else 1 for part in parts]
    rows = None
    if has_steps and len(set(sizes)) == 1:
        rows = sizes[0]
    elif not has_steps and len(row_shapes) == 1 and None not in sizes:
        rows = sum(filter(None, sizes))
    together = Values(
        parts[0].kind,
        np.concatenate([part.items for part in parts]),
        offsets_of(np.concatenate([part.lengths for part in parts])),
        steps=bounds if has_steps else None,
        kindless=np.concatenate([part.has_no_kind for part in parts]) if has_steps else None,
        is_list=True,
        row_shape=parts[0].row_shape if len(row_shapes) == 1 else (),
        rows=rows,
        width=max(part.width for part in parts),
        meaning=shared_meaning(parts),
    )
    places = runs(bounds[:-1].reshape(counts.shape).T.ravel(), counts.T.ravel())
    gaps = greatest_gaps(*(part.record_gaps for part in parts))
    return together.pick(places, counts.sum(0)).unless(gaps)


def flatten(values: Values) -> Values:
    """The values of all the steps or rows, as one list."""
    values = shapes.unpacked(values)
    if values.steps is None and not values.row_shape:
        return values
    return replace(values.flat(), origins=frozenset()).unless(values.record_gaps)


def repeat(values: Values, counts: Values) -> Values:
    """Each value as many times as its count says, as in NumPy."""
    values, counts = aligned([values, counts])
    times = np.where(values.missing, 1, shapes.whole_numbers(counts))
    ends = offsets_of(times)[values.offsets]
    if times.min(initial=0) < 0 or np.diff(ends).max(initial=0) > MAX_PADDED:
        raise ExpressionError(f"repeat makes from 0 to {MAX_PADDED:,} values. Give other counts.")
    repeated = values.pick_items(np.repeat(np.arange(len(times)), times), np.diff(ends))
    return replace(
        repeated, is_list=True, row_shape=(), rows=None, origins=frozenset(), literal=None
    )


def pad(values: Values, length: Values, filler: Values | None = None) -> Values:
    """Cut or padded to that many values, rows or steps."""
    length = sole(length)
    wanted = np.where(length.missing, 0, shapes.whole_numbers(length))
    if wanted.min(initial=0) < 0 or wanted.max(initial=0) > MAX_PADDED:
        raise ExpressionError(f"pad needs a length from 0 to {MAX_PADDED:,}. Give another.")
    if filler is None:
        filler = Values.single(values.kind, packed(values.kind, [blank(values.kind)] * values.size))
    filler = sole(suited(filler, values))
    kept = shapes.by_rows(shapes.sliced(values, shapes.Slice(stop=length)))
    lacking = (wanted - np.diff(kept.bounds)).clip(0)
    if kept.steps is None:
        padding = filler.spread(lacking)
    else:
        last_widths = gather(kept.lengths, kept.steps[1:] - 1, 0)
        widths = np.where(np.diff(kept.steps) > 0, last_widths, kept.width)
        padding = filler.spread(widths).spread_steps(lacking)
    padded = shapes.from_rows(concat(kept, padding), values)
    rows = values.rows if values.steps is not None else length.literal
    return replace(
        padded,
        row_shape=values.row_shape,
        rows=rows if isinstance(rows, int) else None,
        meaning=values.meaning if padded.kind == values.kind else None,
    )


def fill(values: Values, filler: Values) -> Values:
    """The filler in place of an absent key, an empty list, no kind and NaN."""
    values, filler = unified([values, suited(filler, values)])
    marks = np.zeros(0, "U1") if values.gaps is None else values.gaps.astype("U1")
    is_absent = np.isin(gather(marks, values.offsets[:-1], ""), [LACK, NONE])
    is_vacant = (values.lengths == 0) | (values.lengths == 1) & is_absent
    values = chosen(_for_each_cell(values, is_vacant), filler, values)
    if values.kind in FLOATS and (is_nan := np.isnan(values.items)).any():
        # Only a cell with a NaN meets the filler, which may be a list of another length.
        mended = chosen(values.test(is_nan), filler, values)
        return chosen(_for_each_cell(values, any_in_runs(is_nan, values.offsets)), mended, values)
    return values


def _for_each_cell(values: Values, holds: np.ndarray) -> Values:
    return replace(Values.single("bool", holds), steps=values.steps)


# Bounds, value by value


def extreme(function: np.ufunc, *operands: Values) -> Values:
    """The minimum or maximum of operands that come aligned."""
    numbers.expect_numbers(*operands)
    first, *rest = unified(operands)
    items = first.items
    for other in rest:
        items = function(items, other.items)
    return replace(first.holding(first.kind, items), meaning=first.meaning)


def clip(values: Values, low: Values, high: Values) -> Values:
    raised = extreme(np.maximum, values, suited(low, values))
    return extreme(np.minimum, raised, suited(high, values))


def suited(other: Values, values: Values) -> Values:
    """A written 0.0 does not make floats of the integers that it is put among."""
    if isinstance(other.literal, float) and other.literal.is_integer() and values.kind == "int64":
        return replace(numbers.to_int(other), literal=int(other.literal))
    return other

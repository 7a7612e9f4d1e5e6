"""Sets several operands side by side, so that an operation can go value by value."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from tfrbrowse.codec.arrays import runs
from tfrbrowse.content.meaning import shape_text
from tfrbrowse.description.key import KeyDescription
from tfrbrowse.expressions.functions.numbers import floats
from tfrbrowse.expressions.shortcut import as_stored
from tfrbrowse.expressions.values import (
    NUMBERS,
    Kind,
    Mismatch,
    Values,
    blanks,
    gather,
    greatest_gaps,
    noun,
)


def paired(operands: Sequence[Values]) -> list[Values]:
    """With the same cells, of the same lengths. Each keeps its own gaps."""
    if any(operand.steps is not None for operand in operands):
        steps = _common_steps(operands)
        operands = [operand.spread_steps(steps) for operand in operands]
    operands = _broadcast(operands)
    counts = _common_lengths(operands)
    spread = [operand.spread(counts) for operand in operands]
    return [_with_layout_of(spread, operand) for operand in spread]


def aligned(operands: Sequence[Values]) -> list[Values]:
    """Paired, and a gap in one is a gap in all."""
    operands = paired(operands)
    gaps = greatest_gaps(*(operand.gaps for operand in operands))
    return [replace(operand, gaps=gaps) for operand in operands]


def unified(operands: Sequence[Values]) -> list[Values]:
    """As one kind: the widest among numbers."""
    kinds = {operand.kind for operand in operands if operand.kind}
    if len(kinds) > 1 and not kinds <= {*NUMBERS}:
        number = min(noun(kind) for kind in kinds if kind in NUMBERS)
        raise Mismatch(f"mixes {number} with text. Convert one with int, float or str")
    if "float" in kinds:
        # A number written among stored floats is one of them: fill(x, 0.1) == 0.1.
        operands = [_as_stored(operand) for operand in operands]
        kinds = {operand.kind for operand in operands if operand.kind}
    kind: Kind | None
    if len(kinds) < 2:
        kind = min(kinds, default=None)
    else:
        kind = "int64" if kinds == {"int64", "bool"} else "double"
    return [as_kind(operand, kind) for operand in operands]


def as_kind(values: Values, kind: Kind | None) -> Values:
    if values.kind == kind:
        return values
    if values.kind is None:
        return replace(values, kind=kind, items=blanks(kind, len(values.items)))
    items = values.items.astype(np.int64) if kind == "int64" else floats(values.items)
    return replace(values, kind=kind, items=items, meaning=None)


def chosen(condition: Values, yes: Values, no: Values) -> Values:
    """A condition with one value chooses a whole list, and a longer one each value."""
    meaning = shared_meaning([yes, no])
    parts = [condition, yes, no]
    if any(part.steps is not None for part in parts):
        if_yes, if_no = (np.diff(branch.as_steps().bounds) for branch in (yes, no))
        steps = _decided(condition.flat(), if_yes, if_no, _common_steps(parts))
        parts = [part.spread_steps(steps) for part in parts]
    if condition.is_list:
        parts = _broadcast(parts)
    condition, yes, no = parts
    lengths = _decided(condition, yes.lengths, no.lengths, _common_lengths(parts))
    kindless = _decided(condition, yes.has_no_kind, no.has_no_kind, condition.has_no_kind)
    condition, yes, no = parts = [part.spread(lengths) for part in parts]
    gaps = None
    if yes.gaps is not None or no.gaps is not None:
        branch_gaps = ("" if branch.gaps is None else branch.gaps for branch in (yes, no))
        gaps = np.where(condition.items, *branch_gaps)
    result = condition.holding(yes.kind, np.where(condition.items, yes.items, no.items), gaps)
    result = _with_layout_of(parts, result)
    # The branches may differ in length, unless the condition pairs them value by value.
    counts = {1 if not branch.is_list else branch.rows for branch in (yes, no)}
    is_fixed = len(counts) == 1 or (condition.rows or 0) > 1
    return replace(
        result,
        kindless=(kindless == 1) & (lengths == 0),
        rows=result.rows if is_fixed else None,
        meaning=meaning,
    )


def shared_meaning(parts: Sequence[Values]) -> KeyDescription | None:
    """What values mean that were put together from these. Constants take on the others' meaning."""
    meanings = [part.meaning for part in parts if part.literal is None and part.kind]
    return reduce(_common_meaning, meanings) if meanings else None


def _common_meaning(
    first: KeyDescription | None, other: KeyDescription | None
) -> KeyDescription | None:
    if not first or not other or (first.kind, first.classes) != (other.kind, other.classes):
        return None
    if not first.content or not other.content or first.content == other.content:
        return first
    if first.kind != "image":
        return None
    # Encoded pictures say their own size and format, so they may be mixed.
    shapes = first.content.shape or (-1, -1, -1), other.content.shape or (-1, -1, -1)
    shape = tuple(a if a == b else -1 for a, b in zip(*shapes, strict=True))
    formats = {*first.content.format.split("/"), *other.content.format.split("/")}
    content = replace(first.content, shape=shape, format="/".join(sorted(formats - {""})))
    return replace(first, content=content)


def _as_stored(values: Values) -> Values:
    if values.literal is None or isinstance(values.literal, bytes):
        return values
    stored = as_stored(values.literal)
    if float(np.float32(min(abs(stored), 1e39))) != abs(stored):
        return values
    return replace(values, kind="float", items=np.broadcast_to(float(stored), len(values.items)))


def _broadcast(operands: Sequence[Values]) -> list[Values]:
    """As in NumPy, an array of fewer dimensions is repeated along the first ones of the others."""
    widest = max(operands, key=lambda operand: len(operand.row_shape))
    if not widest.row_shape or -1 in widest.row_shape:
        return list(operands)
    return [_repeated_along(widest, operand) for operand in operands]


def _repeated_along(widest: Values, values: Values) -> Values:
    rank = len(values.row_shape)
    if rank and values.row_shape != widest.row_shape[-rank:]:
        shapes = " and ".join(shape_text((-1, *part.row_shape)) for part in (widest, values))
        raise Mismatch(f"pairs the shapes {shapes}. Index one of them")
    if rank == len(widest.row_shape) or not values.is_list:
        return values
    block = math.prod(widest.row_shape[-rank - 1 :])
    is_repeated = (values.lengths == block) & (widest.lengths % max(block, 1) == 0)
    counts = np.where(is_repeated, widest.lengths, values.lengths)
    within = runs(np.zeros(len(counts), np.int64), counts) % np.repeat(values.lengths, counts)
    repeated = values.pick_items(np.repeat(values.offsets[:-1], counts) + within, counts)
    return replace(repeated, rows=None)


def _decided(condition: Values, yes: np.ndarray, no: np.ndarray, rest: np.ndarray) -> np.ndarray:
    """For each cell `yes` or `no` where the condition is one value, and otherwise `rest`."""
    starts = condition.offsets[:-1]
    picked = np.where(gather(condition.items, starts, False), yes, no)
    picked = np.where(gather(condition.missing, starts, False), 1, picked)
    return np.where(condition.lengths == 1, picked, rest)


def _common_steps(operands: Sequence[Values]) -> np.ndarray:
    counts = _longest([np.diff(operand.as_steps().bounds) for operand in operands])
    for operand in operands:
        if operand.record_gaps is not None:
            counts = np.maximum(counts, operand.record_gaps.astype(bool))
    return counts


def _common_lengths(operands: Sequence[Values]) -> np.ndarray:
    counts = _longest([operand.lengths for operand in operands])
    for operand in operands:
        if operand.gaps is not None:
            # A gap must not vanish beside an empty list.
            is_gap = (operand.lengths == 1) & gather(operand.missing, operand.offsets[:-1], False)
            counts = np.maximum(counts, is_gap)
    return counts


def _longest(counts: list[np.ndarray]) -> np.ndarray:
    """A count of one gives way to any other, even to zero."""
    return np.abs(reduce(np.maximum, (np.where(count == 1, -1, count) for count in counts)))


def _with_layout_of(operands: Sequence[Values], values: Values) -> Values:
    """What is true of the layout of any of the paired operands is true of them all."""
    kindless = [operand.kindless for operand in operands if operand.kindless is not None]
    row_shape = max((operand.row_shape for operand in operands), key=len)
    lists = [operand for operand in operands if operand.is_list and operand.row_shape == row_shape]
    rows = [operand.rows for operand in lists if operand.rows != 1]
    return replace(
        values,
        kindless=reduce(np.logical_or, kindless) if kindless else None,
        is_list=any(operand.is_list for operand in operands),
        row_shape=row_shape,
        rows=rows[0] if rows else 1,
        origins=frozenset().union(*(operand.origins for operand in operands)),
        width=max(operand.width for operand in operands),
    )

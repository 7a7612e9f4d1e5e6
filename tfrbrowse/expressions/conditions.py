"""Works out comparisons, and the `and`, `or` and `not` that join them.

At a gap a condition is what a filter takes it for: a test is false there, and its opposite true.
"""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal, Protocol

import numpy as np

from tfrbrowse.expressions import shapes
from tfrbrowse.expressions.functions import lists, numbers, table
from tfrbrowse.expressions.pairing import aligned, paired
from tfrbrowse.expressions.syntax import ExpressionError, constant, function_name, shown
from tfrbrowse.expressions.values import LACK, NUMBERS, Constant, Values, blank, greatest_gaps
from tfrbrowse.records.keys import nearest_key

#: A filter asks about the whole "record". An edit, or a function such as any, about "each" value.
Mode = Literal["record", "each"]
_OPPOSITES: dict[type, type] = {ast.NotEq: ast.Eq, ast.NotIn: ast.In, ast.IsNot: ast.Is}
_EQUALS = partial(numbers.compare, ast.Eq)
_CONTAINS = table.OF_BYTES["contains"]


class _Hinted(Protocol):
    hints: list[str]


class Operands(Protocol):
    """What gives the values that a condition compares. The Evaluator does, and explains these."""

    remarks: Counter[str]

    @property
    def trial(self) -> _Hinted | None: ...

    def value(self, node: ast.expr, mode: Mode = ...) -> Values: ...

    def typed(
        self, node: ast.expr, function: Callable[..., Values], *operands: object
    ) -> Values: ...

    def singly(self, values: Values, node: ast.expr) -> Values: ...

    def listed(self, node: ast.expr, use: str) -> Values: ...

    def holds_one_text(self, node: ast.expr) -> bool: ...


def condition(evaluator: Operands, node: ast.expr, mode: Mode) -> Values:
    match node:
        case ast.Tuple(elts=[_, _, *_]):
            raise ExpressionError(
                "a comma makes a list, which is always true. Write `and` or `or`."
            )
        case ast.BoolOp(op=op, values=parts):
            for part in parts:
                _refuse_bare_value(part)
            tests = [condition(evaluator, part, mode) for part in parts]
            return _any_of(tests) if isinstance(op, ast.Or) else _all_of(tests)
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return _opposite(condition(evaluator, operand, mode))
        case ast.Compare(left=first, ops=ops, comparators=rest):
            chain = zip(ops, [first, *rest], rest, strict=False)
            return _all_of([_comparison(evaluator, mode, type(op), a, b) for op, a, b in chain])
    values = evaluator.value(node, mode)
    if mode == "record" and values.is_list:
        # One value counts by its own truth, and a longer list is true, as it is in Python.
        holds = _truth(lists.sole(values)).items | (values.flat().lengths > 1)
        return Values.single("bool", holds, values.record_gaps)
    return _truth(values)


def _refuse_bare_value(part: ast.expr) -> None:
    """`label == 1 or 2` is valid Python, and holds for every record."""
    if isinstance(part, ast.Constant) and not isinstance(part.value, bool):
        raise ExpressionError(
            f"{shown(part)} is no condition by itself. To allow several values write "
            "KEY in [1, 2], and to replace a missing one fill(KEY, 0)."
        )


def _comparison(
    evaluator: Operands, mode: Mode, op: type, left: ast.expr, right: ast.expr
) -> Values:
    if opposite := _OPPOSITES.get(op):
        return _opposite(_comparison(evaluator, mode, opposite, left, right))
    if op in (ast.Eq, ast.Is) and isinstance(left, ast.Constant | ast.List | ast.Tuple):
        left, right = right, left
    node = ast.Compare(left, [op()], [right])
    if op in (ast.Eq, ast.Is) and isinstance(right, ast.Constant) and right.value is None:
        return Values.single("bool", lists.is_none(evaluator.value(left, mode)))
    if op is ast.Is:
        raise ExpressionError("`is` goes only with None. Write == to compare.")
    if op is ast.In and isinstance(right, ast.List | ast.Tuple | ast.Set):
        return _among(evaluator, mode, left, right.elts)
    if op is ast.Eq and isinstance(right, ast.List | ast.Tuple | ast.Set):
        values = evaluator.listed(left, "Comparing with a list")
        return _equals_list(evaluator, node, values, right.elts)
    a, b = _comparable(evaluator.value(left, mode), evaluator.value(right, mode))
    if op is ast.In:
        return _inside(evaluator, node, a, b)
    if mode == "record" and op is ast.Eq and a.is_list and b.is_list:
        a, b = a.flat(), b.flat()
        equal = lists.all_hold(_tested(evaluator, node, _EQUALS, a, b))
        return equal.test(equal.items & (a.lengths == b.lengths))
    if mode == "record":
        a, b = evaluator.singly(a, left), evaluator.singly(b, right)
    _hint_at_len_of_text(evaluator, left, b)
    _hint_at_len_of_text(evaluator, right, a)
    return _tested(evaluator, node, partial(numbers.compare, op), a, b)


def _comparable(a: Values, b: Values) -> tuple[Values, Values]:
    """Packed bytes are numbers where they are compared with numbers, and so is a class's name."""
    a, b = (
        Values.constant(side.size, _meant(side.literal, other)) if side.literal else side
        for side, other in ((a, b), (b, a))
    )
    if a.kind in NUMBERS or b.kind in NUMBERS:
        return shapes.unpacked(a), shapes.unpacked(b)
    return a, b


def _meant(written: Constant, beside: Values) -> Constant:
    """Beside a label whose classes are described, a name stands for its number."""
    classes = beside.meaning.classes if beside.meaning and beside.kind == "int64" else ()
    if not classes or not isinstance(written, bytes):
        return written
    name = written.decode(errors="replace")
    if name in classes:
        return classes.index(name)
    nearest = nearest_key(name, classes)
    advice = f'Did you mean "{nearest}"?' if nearest else "`tfrbrowse stats` lists them."
    raise ExpressionError(f'there is no class "{name}". {advice}')


def _tested(evaluator: Operands, node: ast.expr, test: table.Function, *of: Values) -> Values:
    return _truth(evaluator.typed(node, lambda *operands: test(*aligned(operands)), *of))


def _among(evaluator: Operands, mode: Mode, node: ast.expr, items: list[ast.expr]) -> Values:
    """`x in [...]`. The constants are looked up in one step, however many there are."""
    constants: dict[Constant, ast.expr] = {}
    others, needles = [], evaluator.value(node, mode)
    for item in items:
        value = constant(item) if isinstance(item, ast.Constant) else None
        if value is None:
            others.append(item)
        else:
            constants[_meant(value, needles)] = item
    if any(not isinstance(value, bytes) for value in constants):
        needles = shapes.unpacked(needles)
    if mode == "record":
        needles = evaluator.singly(needles, node)
    if evaluator.trial:
        # One constant of each type shows whether the types fit.
        others += {type(value): item for value, item in constants.items()}.values()
    tests = [_comparison(evaluator, mode, ast.Eq, node, item) for item in others]
    return _any_of([needles.test(numbers.positions(needles, list(constants)) >= 0), *tests])


def _equals_list(
    evaluator: Operands, node: ast.expr, values: Values, items: list[ast.expr]
) -> Values:
    """A list of lists is compared row by row, and any other value by value."""
    if not any(isinstance(item, ast.List | ast.Tuple) for item in items):
        is_bytes = any(isinstance(getattr(item, "value", None), bytes | str) for item in items)
        values = (values if is_bytes else shapes.unpacked(values)).flat()
    counts = shapes.length(values)
    tests = [counts.test(counts.items == len(items))]
    for position, item in enumerate(items):
        index = Values.constant(values.size, position)
        row = shapes.indexed(values, [index], f"{LACK}had no value at position {position}")
        if isinstance(item, ast.List | ast.Tuple):
            tests.append(_equals_list(evaluator, node, row, item.elts))
        else:
            wanted = evaluator.singly(evaluator.value(item, "record"), item)
            tests.append(_tested(evaluator, node, _EQUALS, lists.sole(row), wanted))
    return _all_of(tests)


def _inside(evaluator: Operands, node: ast.Compare, needle: Values, haystack: Values) -> Values:
    """`in` finds a substring of a text, and a whole value of a list."""
    source = node.comparators[0]

    def anywhere(test: table.Function, needle: Values) -> Values:
        return lists.any_holds(_tested(evaluator, node, test, haystack.flat(), needle.flat()))

    gives_text = function_name(source) in (*table.TO_TEXT, "text") and haystack.kind == "bytes"
    if gives_text or not haystack.is_list:
        return anywhere(_CONTAINS, needle)
    needle = evaluator.singly(needle, node.left)
    found = anywhere(_EQUALS, needle)
    if not haystack.kind == needle.kind == "bytes":
        return found
    if evaluator.holds_one_text(source):
        within = _tested(evaluator, node, _CONTAINS, lists.sole(haystack), needle)
        return found.holding("bool", found.items | within.items)
    if needle.literal:
        only_within = anywhere(_CONTAINS, needle).items & ~found.items
        text, key = shown(node.left), shown(source)
        remark = f"had {text} only inside a longer value of {key}: write contains({key}, {text})"
        evaluator.remarks[remark] += int(only_within.sum())
    return found


def _hint_at_len_of_text(evaluator: Operands, node: ast.expr, limit: Values) -> None:
    """`len(text) > 300` is valid, but never means what it says."""
    if not evaluator.trial or not isinstance(limit.literal, int | float) or limit.literal < 2:
        return
    match node:
        case ast.Call(func=ast.Name(id="len"), args=[key]) if evaluator.holds_one_text(key):
            text = shown(key)
            evaluator.trial.hints.append(
                f"len({text}) counts values, and {text} holds one. "
                f"For the length of its text, write chars({text}), words({text}) or size({text})."
            )


def _truth(values: Values) -> Values:
    return values if values.kind == "bool" else values.test(values.items != blank(values.kind))


def _opposite(tests: Values) -> Values:
    return tests.holding("bool", ~tests.items)


def _any_of(tests: Sequence[Values]) -> Values:
    return _joined(tests, deciding=True)


def _all_of(tests: Sequence[Values]) -> Values:
    return _joined(tests, deciding=False)


def _joined(tests: Sequence[Values], *, deciding: bool) -> Values:
    """One part that is `deciding` settles it, even beside a gap, as in `has(x) and x > 3`."""
    if len(tests) == 1:
        return tests[0]
    tests = paired(tests)
    join = np.logical_or if deciding else np.logical_and
    gaps = greatest_gaps(*(test.gaps for test in tests))
    if gaps is not None:
        is_settled = np.any([(test.items == deciding) & ~test.missing for test in tests], 0)
        gaps = np.where(is_settled, "", gaps)
    return replace(tests[0], items=join.reduce([test.items for test in tests]), gaps=gaps)

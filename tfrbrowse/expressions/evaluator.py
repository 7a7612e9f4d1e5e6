"""Works out an expression's tree, on whole columns, for records in which each key has one dtype."""

import ast
import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from tfrbrowse.codec.unpacking import packed_content
from tfrbrowse.expressions import shapes
from tfrbrowse.expressions.conditions import Mode, condition
from tfrbrowse.expressions.functions import lists, numbers, table, texts
from tfrbrowse.expressions.pairing import aligned, chosen, unified
from tfrbrowse.expressions.syntax import (
    OF_VOCABULARIES,
    REDUCTIONS,
    ExpressionError,
    check_call,
    constant,
    excerpt,
    function_name,
    shown,
)
from tfrbrowse.expressions.values import (
    FAULT,
    FLOATS,
    LACK,
    NONE,
    NUMBERS,
    Constant,
    Mismatch,
    Values,
    any_in_runs,
    blanks,
    gaps_where,
    gather,
    greatest_gaps,
    kind_of,
    noun,
    packed,
)
from tfrbrowse.records.record import FeatureKey

#: The functions that change a picture, and those that measure one.
PICTURE_EDITS = ("jpeg", "png", "rgb", "gray", "upright", "resize")
_PICTURE_SIDES = ("image_height", "image_width", "image_channels")
_OF_PICTURES = (*PICTURE_EDITS, *_PICTURE_SIDES, "image_format")


@dataclass(frozen=True)
class Setting:
    """What is the same for all the records that an expression meets."""

    #: The keys that hold at most one value, so that `in` looks for a substring of it.
    single_keys: frozenset[str] = frozenset()
    #: The vocabulary of keys that have none of their own, and that of the key being put.
    vocabulary: str | None = None
    target_vocabulary: str | None = None
    #: Whether the result is written. A filter may compare an infinity, but an edit makes none.
    is_stored: bool = False


@dataclass
class Trial:
    """What is learnt by working an expression out on a record with no values, before any work."""

    #: For each operation by its source: None if its types ever fitted, else why they do not.
    mismatches: dict[str, str | None] = field(default_factory=dict)
    #: The keys that were taken for one value.
    taken_singly: set[str] = field(default_factory=set)
    hints: list[str] = field(default_factory=list)


@dataclass
class Evaluator:
    size: int
    keys: Mapping[FeatureKey, Values]
    setting: Setting
    #: The feature lists whose steps differ in dtype. Only one dtype's values are seen.
    mixed: frozenset[str] = frozenset()
    #: In --keep, each "record" is an item, and record i has the items bounds[i]:bounds[i + 1].
    item_bounds: np.ndarray | None = None
    trial: Trial | None = None
    #: How many records each remark holds for.
    remarks: Counter[str] = field(default_factory=Counter)

    def value(self, node: ast.expr, mode: Mode = "each") -> Values:
        values = self._unfinished(node, mode)
        if values.kind != "image":
            return values
        from tfrbrowse.expressions.functions import images

        return images.finished(values)

    def typed(self, node: ast.expr, function: Callable[..., Values], *operands: object) -> Values:
        """Calls the function. Where the types do not fit, every record gets a gap that says so."""
        try:
            result = function(*operands)
        except Mismatch as mismatch:
            if self.trial:
                self.trial.mismatches.setdefault(shown(node), str(mismatch))
            cause = f"{shown(node)} {mismatch}".partition(". ")[0]
            own = Values.gap(self.size, FAULT + cause)
            given = [operand.record_gaps for operand in operands if isinstance(operand, Values)]
            return replace(own, gaps=greatest_gaps(own.gaps, *given), is_list=True)
        if self.trial:
            self.trial.mismatches[shown(node)] = None
        return result

    def singly(self, values: Values, node: ast.expr) -> Values:
        """Where one value is needed."""
        least = (values.rows or 1) * abs(math.prod(values.row_shape))
        if self.trial and values.is_list and least > 1 and not values.origins:
            source = shown(node)
            raise ExpressionError(
                f"{source} holds several values, where one is needed. "
                f"Write any({source} == ...), max({source}) or {source}[0]."
            )
        if self.trial:
            self.trial.taken_singly |= values.origins
        return lists.sole(values)

    def listed(self, node: ast.expr, use: str) -> Values:
        values = self.value(node)
        if values.is_list or packed_content(values.meaning):
            return values
        raise ExpressionError(f"{use} needs a list, and '{shown(node)}' is one value. Give a key.")

    def holds_one_text(self, node: ast.expr) -> bool:
        if not isinstance(node, ast.Name) or node.id not in self.setting.single_keys:
            return False
        values = self.value(node)
        return values.kind == "bytes" and not packed_content(values.meaning)

    def _unfinished(self, node: ast.expr, mode: Mode) -> Values:
        """A picture is left as it is, so that the next function can add its change."""
        match node:
            case ast.Constant():
                written = constant(node)
                if written is None:
                    return Values.gap(self.size, NONE)
                return Values.constant(self.size, written)
            case ast.Name(id=name):
                context = self.keys.get(FeatureKey("context", name))
                return context or self.keys[FeatureKey("sequence", name)]
            case ast.BoolOp() | ast.Compare() | ast.UnaryOp(op=ast.Not()):
                return condition(self, node, mode)
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as op, operand=operand):
                sign = np.negative if isinstance(op, ast.USub) else np.positive
                signed = partial(numbers.keeping_digits, sign)
                return self._value_by_value(node, signed, [self._numbers(operand, mode)])
            case ast.BinOp(left=left, op=op, right=right) if type(op) in numbers.ARITHMETIC:
                operands = [self._numbers(left, mode), self._numbers(right, mode)]
                _refuse_list_arithmetic(node, operands)
                return self._value_by_value(node, partial(numbers.calculate, type(op)), operands)
            case ast.IfExp(test=test, body=yes, orelse=no):
                branches = self.value(yes, mode), self.value(no, mode)
                return self._chosen(node, condition(self, test, mode), *branches)
            case ast.List(elts=[]) | ast.Tuple(elts=[]):
                return Values(None, blanks(None, 0), np.zeros(self.size + 1, int), is_list=True)
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return self._called(node, "concat", items, mode)
            case ast.Subscript(value=ast.Dict() as mapping, slice=key):
                return self._mapped(node, mapping, key, mode, None)
            case ast.Subscript(value=subject, slice=index):
                values = self.listed(subject, "Indexing")
                indices = self._indices(index, values)
                return self.typed(node, shapes.indexed, values, indices, _lack(node))
            case ast.NamedExpr(target=ast.Subscript(value=subject, slice=index), value=source):
                # This cannot be typed. It stands for --put 'key[index]=source'.
                values, new = self.listed(subject, "Indexing"), self.value(source)
                indices = self._indices(index, values)
                return self.typed(node, shapes.assigned, values, indices, new, _lack(node.target))
            case ast.Call(func=ast.Name(id="get"), args=[ast.Dict() as mapping, key, default]):
                return self._mapped(node, mapping, key, mode, self.value(default, mode))
            case ast.Call(func=ast.Name(id="get"), args=[ast.Dict() as mapping, key]):
                lack = Values.gap(self.size, f"{LACK}had a value that the mapping lacks")
                return self._mapped(node, mapping, key, mode, lack)
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
                check_call(name, len(arguments))
                return self._called(node, name, arguments, mode)
            case ast.Call(
                func=ast.Name(id="tokenize" | "token_count" as name),
                keywords=[ast.keyword("special", special)],
            ):
                check_call(name, len(node.args))
                return self._of_vocabulary(node, name, node.args, special=bool(constant(special)))
            case ast.Call(
                func=ast.Name(id=name), args=[subject], keywords=[ast.keyword("axis", axis)]
            ) if name in REDUCTIONS:
                return self._reduced(node, name, subject, constant(axis))
        raise ExpressionError(
            f"'{shown(node)}' has no meaning here. Use keys, values and functions: label == 3."
        )

    def _numbers(self, node: ast.expr, mode: Mode = "each") -> Values:
        return shapes.unpacked(self.value(node, mode))

    def _value_by_value(
        self, node: ast.expr, function: table.Function, operands: Sequence[Values]
    ) -> Values:
        def apply(*given: Values) -> Values:
            side_by_side = aligned(given)
            result = function(*side_by_side)
            return numbers.finite(result, side_by_side) if self.setting.is_stored else result

        return self.typed(node, apply, *operands)

    def _chosen(self, node: ast.expr, test: Values, yes: Values, no: Values) -> Values:
        branch = self.typed(node, lambda: unified([yes, no])[0])
        if branch.kind is None and (yes.kind or no.kind):
            # The branches differ in dtype, so one of them is now a gap. That does no harm if a key
            # of several dtypes is tested for its dtype, since only the other branch is then taken.
            yes, no = (yes, branch) if test.items.any() else (branch, no)
        return chosen(test, *unified([yes, no]))

    def _mapped(
        self, node: ast.expr, mapping: ast.Dict, key: ast.expr, mode: Mode, default: Values | None
    ) -> Values:
        keys, results = _constants(mapping.keys), _constants(mapping.values)
        if len({isinstance(result, bytes) for result in results}) > 1:
            raise ExpressionError("a mapping cannot give both text and numbers. Give one kind.")
        needles = self.value(key, mode)
        needles = needles if isinstance(keys[0], bytes) else shapes.unpacked(needles)
        self.typed(ast.Subscript(mapping, key), _fitting, needles, keys)
        found, kind = numbers.positions(needles, keys), kind_of(results)
        mapped = needles.holding(kind, gather(packed(kind, results), found, 0))
        if default is not None:
            return self._chosen(node, needles.test(found >= 0), mapped, default)
        gaps = gaps_where(found < 0, FAULT)
        if gaps is not None:
            absent = map(excerpt, needles.items[found < 0].tolist())
            gaps[found < 0] = [f"{FAULT}the mapping has no {value}" for value in absent]
        return mapped.holding(mapped.kind, mapped.items, gaps)

    def _indices(self, index: ast.expr, values: Values) -> list[shapes.Index]:
        indices: list[shapes.Index] = []
        parts = index.elts if isinstance(index, ast.Tuple) and index.elts else [index]
        for part in parts:
            if isinstance(part, ast.Constant) and part.value is Ellipsis:
                indices += [shapes.Slice()] * (shapes.rank(values) - len(parts) + 1)
            elif isinstance(part, ast.Slice):
                indices.append(self._slice(part))
            else:
                position = self.value(part)
                indices.append(position if position.kind == "bool" else self.singly(position, part))
        is_of_all_items = indices[:1] == [shapes.Slice()] and len(indices) > shapes.rank(values)
        if self.item_bounds is not None and is_of_all_items:
            # In --keep, `action[:, 0]` is the same as each item's `action[0]`.
            del indices[0]
        return indices or [shapes.Slice()]

    def _slice(self, node: ast.Slice) -> shapes.Slice:
        step = 1 if node.step is None else constant(node.step)
        if not isinstance(step, int) or not 0 < abs(step) < 2**31:
            raise ExpressionError(f"the step of '{shown(node)}' is no integer above or below 0.")
        ends = node.lower, node.upper
        start, stop = (self.singly(self.value(end), end) if end else None for end in ends)
        return shapes.Slice(start, stop, step)

    # Functions

    def _called(self, node: ast.expr, name: str, arguments: list[ast.expr], mode: Mode) -> Values:
        first = arguments[0]
        if len(arguments) > 1:
            name = {"min": "minimum", "max": "maximum"}.get(name, name)
        if name in table.TESTS and mode == "record":
            return lists.any_holds(condition(self, node, "each"))
        if name in table.OF_NUMBERS:
            operands = [self._numbers(argument, mode) for argument in arguments]
            return self._value_by_value(node, table.OF_NUMBERS[name], operands)
        if name in table.OF_BYTES:
            operands = [self.value(argument, mode) for argument in arguments]
            return self._value_by_value(node, table.OF_BYTES[name], operands)
        if name in table.OF_LISTS:
            return self.typed(node, table.OF_LISTS[name], *map(self.value, arguments))
        if name in REDUCTIONS:
            return self._reduced(node, name, first)
        if name in table.RUNNING:
            return self._running(node, name, first)
        if name in _OF_PICTURES:
            return self._of_picture(node, name, arguments)
        if name in OF_VOCABULARIES:
            return self._of_vocabulary(node, name, arguments)
        if name in ("steps", "lens"):
            return self._of_feature_list(name, first)
        if name == "dtype":
            return self._dtype(node, first)
        values = self.value(first)
        if name == "has":
            return Values.single("bool", lists.is_there(values))
        if name == "size" and values.kind in NUMBERS:
            return lists.count(values)
        if name == "size":
            return self.typed(node, texts.of_bytes, "int64", len, values)
        is_text = not values.is_list or function_name(first) in table.TO_TEXT
        if is_text and not packed_content(values.meaning):
            return self.typed(node, texts.characters, values)
        return shapes.length(values)

    def _reduced(
        self, node: ast.expr, name: str, subject: ast.expr, axis: Constant | None = None
    ) -> Values:
        reduce: Callable[[Values], Values]
        if name in ("any", "all"):
            values = condition(self, subject, "each")
            reduce = lists.any_holds if name == "any" else lists.all_hold
        else:
            values = shapes.unpacked(self.listed(subject, name))
            reduce = partial(lists.reduced, name, _lack(node))
        if axis is None:
            return self.typed(node, reduce, values)
        # In --keep, the axis of the items may be counted or not.
        last = shapes.rank(values) - 1
        if axis not in (-1, last, last if self.item_bounds is None else last + 1):
            raise ExpressionError(f"{name} goes along the last axis only. Write axis=-1.")
        return self.typed(node, shapes.along_last_axis, reduce, values)

    def _running(self, node: ast.expr, name: str, subject: ast.expr) -> Values:
        function = table.RUNNING[name]
        if self.item_bounds is None:
            is_sum = name == "cumsum"
            values = self._numbers(subject) if is_sum else condition(self, subject, "each")
            return self.typed(node, function, values)
        if name == "cumsum":
            items = self.singly(self._numbers(subject), subject)
        else:
            items = condition(self, subject, "record")
        bounds = self.item_bounds

        def along_items(items: Values) -> Values:
            return replace(function(replace(items, offsets=bounds)), offsets=items.offsets)

        return self.typed(node, along_items, replace(items, kindless=None))

    def _of_picture(self, node: ast.expr, name: str, arguments: list[ast.expr]) -> Values:
        from tfrbrowse.expressions.functions import images

        functions: dict[str, table.Function] = {
            "jpeg": partial(images.encoded, "JPEG"),
            "png": partial(images.encoded, "PNG"),
            "rgb": partial(images.in_mode, "RGB"),
            "gray": partial(images.in_mode, "L"),
            "upright": images.upright,
            "resize": images.resize,
            "image_format": images.format_of,
            **{side: partial(images.measure, axis) for axis, side in enumerate(_PICTURE_SIDES)},
        }

        def apply(picture: Values, *rest: Values) -> Values:
            return functions[name](*aligned([images.pictures(picture), *rest]))

        first, *rest = arguments
        return self.typed(node, apply, self._unfinished(first, "each"), *map(self.value, rest))

    def _of_vocabulary(
        self, node: ast.expr, name: str, arguments: list[ast.expr], special: bool = True
    ) -> Values:
        from tfrbrowse.content.kinds.vocabulary import load_vocabulary
        from tfrbrowse.expressions.functions import tokens

        values = self.value(arguments[0])
        written = constant(arguments[1]) if len(arguments) > 1 else b""
        if not isinstance(written, bytes):
            raise ExpressionError(f'{name} takes a path in quotes, as in {name}(x, "vocab.txt").')
        path = (
            written.decode(errors="surrogateescape")
            or (name != "text" and self.setting.target_vocabulary)
            or (values.meaning and values.meaning.vocabulary)
            or self.setting.vocabulary
        )
        if not path:
            raise ExpressionError(
                f'{name} needs a vocabulary. Give --vocab, or write {name}(x, "vocab.txt").'
            )
        functions: dict[str, table.Function] = {
            "tokenize": partial(tokens.tokenize, special=special),
            "token_count": partial(tokens.token_count, special=special),
            "lookup": tokens.lookup,
            "text": tokens.text,
        }
        return self.typed(node, functions[name], load_vocabulary(path), values)

    def _of_feature_list(self, name: str, key: ast.expr) -> Values:
        values = (
            self.keys.get(FeatureKey("sequence", key.id)) if isinstance(key, ast.Name) else None
        )
        if values is None:
            raise ExpressionError(f"{name} needs a feature list, and '{shown(key)}' is none.")
        values = replace(values.as_steps(), origins=frozenset())
        return values if name == "steps" else lists.step_lengths(values)

    def _dtype(self, node: ast.expr, key: ast.expr) -> Values:
        values = self.listed(key, "dtype")
        name = {"double": "float", "bool": "int64"}.get(values.kind or "", values.kind or "")
        names = Values.constant(
            self.size, b"mixed" if values.origins & self.mixed else name.encode()
        )
        has_kind = any_in_runs(~values.has_no_kind, values.as_steps().bounds)
        is_unknown = ~(has_kind & lists.is_there(values))
        return names.holding("bytes", names.items, gaps_where(is_unknown, _lack(node)))


def _refuse_list_arithmetic(node: ast.BinOp, operands: list[Values]) -> None:
    """Python joins lists with + and repeats them with *, and here both go value by value.

    So a written list is taken only where it is plainly meant value by value.
    """
    sides = [node.left, node.right]
    for written, other in zip(sides, reversed(operands), strict=True):
        if not isinstance(written, ast.List | ast.Tuple):
            continue
        length = len(written.elts)
        if isinstance(node.op, ast.Mult) and length == 1:
            advice = f"To repeat a value, write repeat({shown(written.elts[0])}, count)."
            raise ExpressionError(f"{shown(node)} would multiply, and not repeat. {advice}")
        fits = length == (other.row_shape or (other.width,))[-1] or other.kind in FLOATS
        if isinstance(node.op, ast.Add) and (length < 2 or not fits):
            advice = f"To join lists, write concat({shown(node.left)}, {shown(node.right)})."
            raise ExpressionError(f"{shown(node)} would add value by value. {advice}")


def _constants(nodes: Sequence[ast.expr | None]) -> list[Constant]:
    written = [value for value in map(constant, nodes) if value is not None]
    if not nodes or len(written) < len(nodes):
        raise ExpressionError('a mapping holds numbers or text, as in {"cat": 0, "dog": 1}.')
    return written


def _fitting(needles: Values, keys: list[Constant]) -> Values:
    is_text = needles.kind == "bytes"
    if needles.kind and all(isinstance(key, bytes) != is_text for key in keys):
        held = "numbers" if is_text else "text"
        raise Mismatch(
            f"looks for {noun(needles.kind)} among {held}. Put text in quotes, and numbers not"
        )
    return needles


def _lack(node: ast.expr) -> str:
    return f"{LACK}had no value for {shown(node)}"

"""Works out expressions from their syntax alone.

`value` sends each node to the method that is named after its class in `ast`, such as `_Name`. A
node that has no method is unknown, and may have changed whatever it mentions.
"""

import ast
from collections.abc import Callable
from functools import partial
from typing import Any

from tfrbrowse.specs.reading.evaluating import pure
from tfrbrowse.specs.reading.evaluating.attributes import AttributeAccess, asked_as
from tfrbrowse.specs.reading.evaluating.branches import Exit
from tfrbrowse.specs.reading.evaluating.names import undefined
from tfrbrowse.specs.reading.evaluating.objects import (
    Scope,
    Setup,
    Variables,
)
from tfrbrowse.specs.reading.values import (
    ABSENT,
    Arguments,
    Gap,
    Lazy,
    Table,
    Unknown,
    files_in,
    gap_in,
    unknowns_in,
)


class Expressions(AttributeAccess):
    def __init__(self, setup: Setup) -> None:
        super().__init__()
        self.setup = setup
        #: The free names that are tested for truth.
        self.switches: set[str] = set()
        self._undefined: dict[str, Any] = {}

    def bind(self, target: Any, value: Any, scope: Scope) -> None:
        raise NotImplementedError

    def value(self, node: Any, scope: Scope) -> Any:
        self.spend(1)
        if method := getattr(self, f"_{type(node).__name__}", None):
            found = method(node, scope)
            if self.trying and isinstance(found, Unknown) and not found.path:
                self.risk(found)
            return found
        inner = [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
        return self.hand_over(Arguments(node, self.spread(inner, scope)), is_harmless=False)

    def condition(self, node: ast.expr, scope: Scope) -> bool | Unknown:
        found = self.truth(self.value(node, scope), node)
        if isinstance(found, Unknown) and _is_bare(node):
            self.switches.update(root.name for root in found.roots if root.name)
        return found

    def spread(self, nodes: list[ast.expr], scope: Scope) -> list[Any]:
        """The values of the nodes, with `*items` unpacked."""
        found = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                found += self.listed(self.value(node.value, scope), node)
            else:
                found.append(self.value(node, scope))
        return found

    def variable(self, name: str, node: Any, scope: Scope) -> Any:
        if home := scope.holding(name):
            return home.names[name]
        if name not in self._undefined:
            self._undefined[name] = undefined(name, node)
        return self._undefined[name]

    def _Constant(self, node: ast.Constant, scope: Scope) -> Any:
        return node.value

    def _Name(self, node: ast.Name, scope: Scope) -> Any:
        return asked_as(self.variable(node.id, node, scope), node, in_place=True)

    def _Attribute(self, node: ast.Attribute, scope: Scope) -> Any:
        return asked_as(self.attribute(self.value(node.value, scope), node.attr, node), node)

    def _Subscript(self, node: ast.Subscript, scope: Scope) -> Any:
        owner, index = self.value(node.value, scope), self.value(node.slice, scope)
        found = self.item(owner, index, node)
        if isinstance(node.slice, ast.Constant):
            return asked_as(found, node)
        # Its text means another item each time, so the whole is asked for.
        return Unknown.of(unknowns_in([owner, index])) if isinstance(owner, Unknown) else found

    def _Slice(self, node: ast.Slice, scope: Scope) -> Any:
        bounds = [part and self.value(part, scope) for part in (node.lower, node.upper, node.step)]
        return self.apply(node, slice, *bounds)

    def _List(self, node: ast.List, scope: Scope) -> Any:
        items = self.made(self.spread(node.elts, scope), node)
        if gap := gap_in(items):
            self.blur(items, gap)
        return items

    def _Tuple(self, node: ast.Tuple, scope: Scope) -> Any:
        return tuple(self.spread(node.elts, scope))

    def _Set(self, node: ast.Set, scope: Scope) -> Any:
        return self.apply(node, set, self.spread(node.elts, scope))

    def _Dict(self, node: ast.Dict, scope: Scope) -> Any:
        table = self.made(Table(), node)
        for key, item in zip(node.keys, node.values, strict=True):
            if key is None:
                self.merge(table, self.value(item, scope), item)
            else:
                self.put(table, self.value(key, scope), self.value(item, scope), key)
        return table

    def _BinOp(self, node: ast.BinOp, scope: Scope) -> Any:
        return self.operate(node, node.op, *self.spread([node.left, node.right], scope))

    def _UnaryOp(self, node: ast.UnaryOp, scope: Scope) -> Any:
        if isinstance(node.op, ast.Not):
            return self.operate(node, node.op, self.condition(node.operand, scope))
        return self.operate(node, node.op, self.value(node.operand, scope))

    def _Compare(self, node: ast.Compare, scope: Scope) -> Any:
        left, verdict = self.value(node.left, scope), True
        for op, operand in zip(node.ops, node.comparators, strict=True):
            right = self.value(operand, scope)
            if (verdict := self.operate(node, op, left, right)) is not True:
                break
            left = right
        return verdict

    def _BoolOp(self, node: ast.BoolOp, scope: Scope, start: int = 0) -> Any:
        for position in range(start, len(node.values) - 1):
            found = self.value(node.values[position], scope)
            if isinstance(truth := self.truth(found, node.values[position]), Unknown):
                rest = partial(self._BoolOp, node, scope, position + 1)
                return self.one_of(truth, [partial(lambda value: value, found), rest])
            if truth == isinstance(node.op, ast.Or):
                return found
        return self.value(node.values[-1], scope)

    def _IfExp(self, node: ast.IfExp, scope: Scope) -> Any:
        condition = self.condition(node.test, scope)
        if not isinstance(condition, Unknown):
            return self.value(node.body if condition else node.orelse, scope)
        arms = [partial(self.value, arm, scope) for arm in (node.body, node.orelse)]
        return self.one_of(condition, arms)

    def _NamedExpr(self, node: ast.NamedExpr, scope: Scope) -> Any:
        found = self.value(node.value, scope)
        while scope.is_comprehension and scope.parent:
            scope = scope.parent
        self.bind(node.target, found, scope)
        return found

    def _JoinedStr(self, node: ast.JoinedStr, scope: Scope) -> Any:
        pieces = self.spread(node.values, scope)
        if isinstance(found := self.apply(node, "".join, pieces), Unknown):
            found.files = files_in(["".join(p if isinstance(p, str) else "*" for p in pieces)])
        return found

    def _FormattedValue(self, node: ast.FormattedValue, scope: Scope) -> Any:
        found = self.value(node.value, scope)
        if node.conversion != -1:
            convert: Any = {"s": str, "r": repr, "a": ascii}[chr(node.conversion)]
            found = self.apply(node, convert, found)
        layout = self.value(node.format_spec, scope) if node.format_spec else ""
        return self.apply(node, pure.formatted, found, layout)

    def _ListComp(self, node: Any, scope: Scope) -> Any:
        return self._gathered(node, scope, self.value(node.generators[0].iter, scope))

    def _GeneratorExp(self, node: ast.GeneratorExp, scope: Scope) -> Lazy:
        """Python works out what the first loop goes over at once, and the rest when it is used."""
        source = self.value(node.generators[0].iter, scope)
        return self.lazy(node, partial(self._gathered, node, scope, source))

    def _gathered(self, node: Any, scope: Scope, source: Any) -> Any:
        items = self.made([], node)

        def add(inner: Scope) -> None:
            found = self.value(node.elt, inner)
            self.changing(items)
            items.append(found)

        self._generate(node.generators, self._inner(scope), add, source)
        return items

    def _SetComp(self, node: ast.SetComp, scope: Scope) -> Any:
        return self.apply(node, set, self._ListComp(node, scope))

    def _DictComp(self, node: ast.DictComp, scope: Scope) -> Any:
        table = self.made(Table(), node)

        def add(inner: Scope) -> None:
            self.put(table, self.value(node.key, inner), self.value(node.value, inner), node.key)

        self._generate(node.generators, self._inner(scope), add)
        return table

    def _inner(self, scope: Scope) -> Scope:
        return Scope(self.born(Variables()), scope, is_comprehension=True)

    def _generate(
        self,
        loops: list[ast.comprehension],
        scope: Scope,
        add: Callable[[Scope], None],
        source: Any = ABSENT,
    ) -> None:
        """`source` is what the first loop goes over."""
        if not loops:
            add(scope)
            return
        loop = loops[0]

        def admit(tests: list[ast.expr]) -> Exit | None:
            passes = self.condition(tests[0], scope) if tests else ABSENT
            if passes is ABSENT:
                self._generate(loops[1:], scope, add)
            elif isinstance(passes, Unknown):
                self.perhaps(passes, [lambda: None, lambda: admit(tests[1:])])
            elif passes:
                admit(tests[1:])
            return None

        def step(item: Any) -> None:
            self.bind(loop.target, item, scope)
            admit(loop.ifs)

        items = self.value(loop.iter, scope) if source is ABSENT else source
        for item in self.each(items, loop.iter):
            self.spend(1)
            if type(item) is Gap:
                self.repeatedly(item, partial(step, Unknown.of([item])))
            else:
                step(item)

    def _Yield(self, node: ast.Yield | ast.YieldFrom, scope: Scope) -> Any:
        found = node.value and self.value(node.value, scope)
        if self.frames and (items := self.frames[-1].yielded) is not None:
            more = self.listed(found, node) if isinstance(node, ast.YieldFrom) else [found]
            self.changing(items)
            items += more
            if gap := gap_in(more):
                self.blur(items, gap)
        return Unknown(node)

    _YieldFrom = _Yield


def _is_bare(test: ast.expr) -> bool:
    if isinstance(test, ast.BoolOp):
        return all(map(_is_bare, test.values))
    return isinstance(test, ast.Name | ast.Attribute | ast.Subscript)

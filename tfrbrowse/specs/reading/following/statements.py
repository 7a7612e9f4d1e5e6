"""Reads statements. `block` sends each to the method named after its class, such as `_do_If`."""

import ast
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from tfrbrowse.specs.reading.evaluating.branches import Arm, Exit, Fork, History
from tfrbrowse.specs.reading.evaluating.mentions import mentions
from tfrbrowse.specs.reading.evaluating.objects import Function, Instance, Scope
from tfrbrowse.specs.reading.following.definitions import named
from tfrbrowse.specs.reading.following.imports import Imports
from tfrbrowse.specs.reading.values import (
    ABSENT,
    Arguments,
    Gap,
    Lazy,
    Unknown,
    file_of,
    gap_in,
    text_of,
)

_EXITS = ("sys.exit", "exit", "quit", "os._exit")
_RAISE, _RETURN = frozenset([ast.Raise]), frozenset([ast.Return])


class Statements(Imports):
    def bind(self, target: Any, value: Any, scope: Scope) -> None:
        """Assigns to a name, an attribute, an item or a tuple. A value of ABSENT deletes it."""
        if isinstance(target, ast.Name) and value is ABSENT:
            self.remove(scope.outer.get(target.id, scope).names, target.id, target)
        elif isinstance(target, ast.Name):
            self.store(target.id, named(value, target.id), scope)
        elif isinstance(target, ast.Attribute):
            owner = self.value(target.value, scope)
            self.set_attribute(owner, target.attr, named(value, text_of(target)), target)
        elif isinstance(target, ast.Subscript):
            owner, index = self.value(target.value, scope), self.value(target.slice, scope)
            self.is_argv_changed |= getattr(owner, "path", "") == "sys.argv"
            self.set_item(owner, index, value, target.slice)
        elif isinstance(target, ast.Starred):
            self.bind(target.value, value, scope)
        else:
            items = [value] * len(target.elts) if value is ABSENT else self._unpacked(target, value)
            for part, item in zip(target.elts, items, strict=True):
                self.bind(part, item, scope)

    def _unpacked(self, target: ast.Tuple | ast.List, value: Any) -> list[Any]:
        items, count = self.listed(value, target), len(target.elts)
        stars = [at for at, part in enumerate(target.elts) if isinstance(part, ast.Starred)]
        if stars and not gap_in(items) and len(items) >= count - 1:
            middle = slice(stars[0], len(items) - (count - 1 - stars[0]))
            items[middle] = [self.made(items[middle], target)]
        if len(items) == count and not gap_in(items):
            return items
        why = gap_in(items) or Unknown(target, fault="the number of values does not match")
        return [Unknown.of([why]) for _ in target.elts]

    def _do_Assert(self, node: ast.Assert, scope: Scope) -> None:
        self.risk(Unknown(node.test))
        self.value(node.test, scope)

    def _do_Assign(self, node: ast.Assign, scope: Scope) -> None:
        first = node.targets[0]
        self.is_unpacked = isinstance(first, ast.Tuple | ast.List)
        self.assigned_name = getattr([*getattr(first, "elts", ()), first][0], "id", "")
        value = self.value(node.value, scope)
        self.assigned_name, self.is_unpacked = "", False
        for target in node.targets:
            self.bind(target, value, scope)

    def _do_AnnAssign(self, node: ast.AnnAssign, scope: Scope) -> None:
        if node.value:
            self.bind(node.target, self.value(node.value, scope), scope)

    def _do_AugAssign(self, node: ast.AugAssign, scope: Scope) -> None:
        old, more = self.value(node.target, scope), self.value(node.value, scope)
        if isinstance(old, list) and isinstance(node.op, ast.Add):
            self.method(old, "extend", Arguments(node, [more]))
            return
        if isinstance(old, dict) and isinstance(node.op, ast.BitOr):
            self.method(old, "update", Arguments(node, [more]))
            return
        # The variable gets the result. Another name for the old object may or may not see it.
        found = self.operate(node, node.op, old, more)
        if isinstance(old, Unknown):
            self.change_through(old, node)
        elif isinstance(old, list | set | dict | Instance):
            self.spoil([old], found if isinstance(found, Unknown) else Unknown(node))
        self.bind(node.target, found, scope)

    def _do_Delete(self, node: ast.Delete, scope: Scope) -> None:
        for target in node.targets:
            self.bind(target, ABSENT, scope)

    def _do_Global(self, node: ast.Global, scope: Scope) -> None:
        scope.outer.update(dict.fromkeys(node.names, scope.top) if scope.parent else {})

    def _do_Nonlocal(self, node: ast.Nonlocal, scope: Scope) -> None:
        for name in node.names if scope.parent else ():
            scope.outer[name] = scope.parent and scope.parent.holding(name) or scope.parent or scope

    def _do_FunctionDef(self, node: ast.FunctionDef, scope: Scope) -> None:
        function = self.define(node, scope)
        found = self.decorated(function, node.decorator_list, scope)
        if not file_of(node) and not scope.class_name:
            is_same = isinstance(found, Function) and found.node is node
            self.defined.append(found if is_same else function)
        self.store(node.name, found, scope)

    _do_AsyncFunctionDef = _do_FunctionDef

    def _do_ClassDef(self, node: ast.ClassDef, scope: Scope) -> None:
        self.store(node.name, self.define_class(node, scope), scope)

    def block(self, statements: list[ast.stmt], scope: Scope) -> Exit | None:
        for position, node in enumerate(statements):
            self.spend(1)
            if not file_of(node):
                self.line = node.lineno
            method = getattr(self, f"_do_{type(node).__name__}", None)
            if left := method and method(node, scope):
                return self._then(left, partial(self.block, statements[position + 1 :], scope))
        return None

    def _then(self, left: Exit, rest: Callable[[], Exit | None]) -> Exit | None:
        """Reads the code after a block that was left early, or that may have been."""
        if not left.fork:
            return left
        return self.perhaps(left.fork, [lambda: left._replace(fork=None), rest], first=-2)

    def _do_Return(self, node: ast.Return, scope: Scope) -> Exit:
        return Exit(_RETURN, node.value and self.value(node.value, scope))

    def _do_Raise(self, node: ast.Raise, scope: Scope) -> Exit | None:
        self.risk(Unknown(node))
        # A check that would stop the script is no reason to stop reading it.
        return Exit(_RAISE) if self.trying or self._is_undecided else None

    def _do_Expr(self, node: ast.Expr, scope: Scope) -> Exit | None:
        node.value.is_statement = True  # type: ignore[attr-defined]
        self.value(node.value, scope)
        is_exit = isinstance(node.value, ast.Call) and text_of(node.value.func) in _EXITS
        return Exit(frozenset([SystemExit])) if is_exit and self._is_undecided else None

    @property
    def _is_undecided(self) -> bool:
        return len(self.forks) > (self.frames[-1].forks if self.frames else 0)

    def _do_Break(self, node: ast.stmt, scope: Scope) -> Exit:
        return Exit(frozenset([type(node)]))

    _do_Continue = _do_Break

    def _do_If(self, node: ast.If, scope: Scope) -> Exit | None:
        condition = self.condition(node.test, scope)
        if not isinstance(condition, Unknown):
            return self.block(node.body if condition else node.orelse, scope)
        arms = [partial(self.block, arm, scope) for arm in (node.body, node.orelse)]
        return self.perhaps(condition, arms)

    def _do_Match(self, node: ast.Match, scope: Scope) -> Exit | None:
        """Patterns are not read, so any case may be taken, or none."""
        subject = self.value(node.subject, scope)
        why = Unknown(node.subject, fault="`match` is not followed", holds=(subject,))
        for case in node.cases:
            for part in ast.walk(case.pattern):
                if name := getattr(part, "name", None) or getattr(part, "rest", None):
                    self.store(name, why, scope)
        arms = [partial(self.block, case.body, scope) for case in node.cases]
        return self.perhaps(why, [*arms, lambda: None])

    def _do_With(self, node: ast.With, scope: Scope) -> Exit | None:
        may_suppress = False
        for item in node.items:
            manager = self.value(item.context_expr, scope)
            may_suppress |= isinstance(manager, Instance) or "suppress" in mentions(item)
            if not isinstance(manager, Unknown):
                given = Arguments(item.context_expr, [manager])
                manager = self.hand_over(given, is_harmless=not isinstance(manager, Instance))
            if item.optional_vars:
                self.bind(item.optional_vars, manager, scope)
        body = partial(self.block, node.body, scope)
        return self._attempt(node, body, [lambda: None]) if may_suppress else body()

    _do_AsyncWith = _do_With

    def _do_Try(self, node: ast.Try, scope: Scope) -> Exit | None:
        def handle(handler: ast.ExceptHandler) -> Exit | None:
            if handler.name:
                self.store(handler.name, Unknown(handler), scope)
            return self.block(handler.body, scope)

        body, orelse = (partial(self.block, part, scope) for part in (node.body, node.orelse))
        handlers = [partial(handle, handler) for handler in node.handlers]
        left = self._attempt(node, body, handlers, orelse) if handlers else body()
        return self.block(node.finalbody, scope) or left

    _do_TryStar = _do_Try

    def _attempt(
        self, node: ast.stmt, body: Any, handlers: list[Any], orelse: Any = lambda: None
    ) -> Exit | None:
        """Reads a `try`. A handler may take over wherever the body may raise."""
        condition, risks = Unknown(None, may_raise=True), len(self.risks)

        def tried() -> Exit | None:
            self.trying += 1
            with self.recording(includes_new=True) as history:
                left = body()
            self.trying -= 1
            if len(self.risks) > risks:
                condition.node = self.risks[risks].node or node
                arms.extend(partial(handled, handler, history) for handler in handlers)
            left = left and _without(left, _RAISE)
            return self._then(left, orelse) if left else orelse()

        def handled(handler: Arm, history: History) -> Exit | None:
            self.unsettle(history, condition)
            return handler()

        # `tried` adds the handlers to this list, and only if it met something that may raise.
        arms: list[Arm] = [tried]
        return self.perhaps(condition, arms)

    def _do_For(self, node: ast.For, scope: Scope) -> Exit | None:
        source = self.value(node.iter, scope)
        items = self.items_of(source)

        def step(item: Any) -> Exit | None:
            self.bind(node.target, Unknown.of([item]) if type(item) is Gap else item, scope)
            return self.block(node.body, scope)

        left = self._rounds(node, self.each(items, node.iter), step, scope)
        if isinstance(source, Lazy) and isinstance(items, list) and self._again(source) != items:
            why = Unknown(node.iter, fault="the loop changes what its own iterator reads")
            return self._rounds(node, iter([Gap.of([why], [items])]), step, scope) or left
        return left

    _do_AsyncFor = _do_For

    def _again(self, iterator: Lazy) -> Any:
        """The items that it would give as things stand now."""
        was_rehearsing, self.is_rehearsing = self.is_rehearsing, True
        try:
            with self.tentatively():
                return iterator.produce()
        finally:
            self.is_rehearsing = was_rehearsing

    def _do_While(self, node: ast.While, scope: Scope) -> Exit | None:
        def tests() -> Iterator[Any]:
            while condition := self.condition(node.test, scope):
                yield Gap.of([condition]) if isinstance(condition, Unknown) else None

        def step(item: Any) -> Exit | None:
            if item:
                self.value(node.test, scope)
            return self.block(node.body, scope)

        return self._rounds(node, self.rounds(tests(), node), step, scope)

    def _rounds(self, node: Any, items: Iterator[Any], step: Any, scope: Scope) -> Exit | None:
        """Reads a loop. A gap among the items stands for any number of rounds."""
        left = None
        for item in items:
            if type(item) is Gap:
                arm = partial(self.repeatedly, item, partial(step, item))
            else:
                arm = partial(step, item)
            left = self._then(left, arm) if left else arm()
            left = left and _without(left, frozenset([ast.Continue]))
            if type(item) is Gap or left and not left.fork:
                break
            if left and left.fork and isinstance(node, ast.While):
                # It may have ended, so the rounds can no longer be counted.
                gap = Gap.of([left.fork.condition])
                left = self._then(left, partial(self.repeatedly, gap, partial(step, gap)))
                break
        orelse = partial(self.block, node.orelse, scope)
        if not left:
            return orelse()
        after = _without(left, frozenset([ast.Break]))
        if left.fork and node.orelse:
            return self.perhaps(left.fork, [lambda: after, orelse])
        return after


def _without(left: Exit, kinds: frozenset[type]) -> Exit | None:
    """What is left of an exit once a loop or a `try` has caught these kinds of it."""
    if not left.kinds & kinds:
        return left
    if not (rest := left.kinds - kinds) or not left.condition:
        return None
    return left._replace(kinds=rest, fork=left.fork or Fork(left.condition))

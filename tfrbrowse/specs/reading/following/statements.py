"""Statements that bind names and change objects."""

import ast
from typing import Any

from tfrbrowse.specs.reading.evaluating.objects import Function, Instance, Scope
from tfrbrowse.specs.reading.following.functions import named
from tfrbrowse.specs.reading.following.imports import Imports
from tfrbrowse.specs.reading.values import (
    ABSENT,
    Arguments,
    Unknown,
    file_of,
    gap_in,
    text_of,
)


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

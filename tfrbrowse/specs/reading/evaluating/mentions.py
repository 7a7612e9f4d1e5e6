"""What the syntax alone says of a piece of code. Each answer is kept on its node."""

import ast
from collections import Counter
from collections.abc import Collection
from typing import Any

from tfrbrowse.specs.reading.evaluating.pure import CHANGING_METHODS

_MOST_CALLS_AWAY = 8
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)


def mentions(node: Any) -> Counter[str]:
    """How often it uses each name, as a variable or as an attribute."""
    if not hasattr(node, "mentions"):
        found: Counter[str] = Counter()
        waiting = [node]
        while waiting:
            one = waiting.pop()
            if one is not node and isinstance(one, ast.FunctionDef | ast.ClassDef):
                found.update(mentions(one))
                continue
            if isinstance(one, ast.Name | ast.Attribute) and isinstance(one.ctx, ast.Load):
                found[one.id if isinstance(one, ast.Name) else one.attr] += 1
            waiting += ast.iter_child_nodes(one)
        node.mentions = found
    return node.mentions


def is_generator(function: Any) -> bool:
    if not hasattr(function, "is_generator"):
        waiting, function.is_generator = list(function.body), False
        while waiting and not function.is_generator:
            function.is_generator = isinstance(one := waiting.pop(), ast.Yield | ast.YieldFrom)
            waiting += () if isinstance(one, _FUNCTIONS) else ast.iter_child_nodes(one)
    return function.is_generator


def definitions(module: Any) -> list[tuple[str, Collection[str]]]:
    """Its functions, classes, renamed imports and constants, each with the names that it uses."""
    if not hasattr(module, "definitions"):
        found: list[tuple[str, Collection[str]]] = []
        module.definitions = found
        waiting = [(one, True) for one in module.body]
        while waiting:
            node, is_top = waiting.pop()
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                found.append((node.name, mentions(node)))
            elif isinstance(node, ast.ImportFrom):
                found += [(one.asname, [one.name]) for one in node.names if one.asname]
            elif is_top and isinstance(node, ast.Assign) and hasattr(node.targets[0], "id"):
                found.append((node.targets[0].id, mentions(node)))
            inner = (*getattr(node, "body", ()), *getattr(node, "orelse", ()))
            waiting += [(one, False) for one in inner]
    return module.definitions


def written_outside(node: Any) -> set[str]:
    """The outer variables that its functions may set, or whose objects they may change."""
    if not hasattr(node, "written_outside"):
        node.written_outside = found = set()
        own: set[str] = set()
        changed: set[str] = set()
        waiting = list(ast.iter_child_nodes(node))
        while waiting:
            if isinstance(one := waiting.pop(), _FUNCTIONS):
                changed |= written_outside(one)
                continue
            waiting += ast.iter_child_nodes(one)
            if isinstance(one, ast.Global | ast.Nonlocal):
                found.update(one.names)
            elif isinstance(one, ast.arg) or isinstance(one, ast.Name) and _is_target(one):
                own.add(one.arg if isinstance(one, ast.arg) else one.id)
            elif isinstance(node, _FUNCTIONS) and _is_changed(one):
                while isinstance(one, ast.Attribute | ast.Subscript):
                    one = one.value
                changed.add(getattr(one, "id", ""))
        found |= changed - own - {""} if isinstance(node, _FUNCTIONS) else changed
    return node.written_outside


def _is_target(node: Any) -> bool:
    return not isinstance(node.ctx, ast.Load)


def _is_changed(node: ast.AST) -> bool:
    is_part = isinstance(node, ast.Attribute | ast.Subscript)
    return is_part and (_is_target(node) or getattr(node, "attr", "") in CHANGING_METHODS)


def leading_to(names: Collection[str], trees: list[ast.Module]) -> set[str]:
    """These names, and those of all that is defined by way of them."""
    found = set(names)
    for _ in range(_MOST_CALLS_AWAY):
        defined = (one for tree in trees for one in definitions(tree))
        more = {name for name, used in defined if not found.isdisjoint(used)}
        if more - {"__init__"} <= found:
            break
        found |= more - {"__init__"}
    return found

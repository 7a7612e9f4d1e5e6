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
            part = waiting.pop()
            if part is not node and isinstance(part, ast.FunctionDef | ast.ClassDef):
                found.update(mentions(part))
                continue
            if isinstance(part, ast.Name | ast.Attribute) and isinstance(part.ctx, ast.Load):
                found[part.id if isinstance(part, ast.Name) else part.attr] += 1
            waiting += ast.iter_child_nodes(part)
        node.mentions = found
    return node.mentions


def is_generator(function: Any) -> bool:
    """Whether its body runs later than its call. That holds for a coroutine too."""
    if not hasattr(function, "is_generator"):
        waiting = list(ast.iter_child_nodes(function))
        function.is_generator = isinstance(function, ast.AsyncFunctionDef)
        while waiting and not function.is_generator:
            function.is_generator = isinstance(part := waiting.pop(), ast.Yield | ast.YieldFrom)
            waiting += () if isinstance(part, _FUNCTIONS) else ast.iter_child_nodes(part)
    return function.is_generator


def definitions(module: Any) -> list[tuple[str, Collection[str]]]:
    """Its functions, classes, renamed imports and constants, each with the names that it uses."""
    if not hasattr(module, "definitions"):
        found: list[tuple[str, Collection[str]]] = []
        module.definitions = found
        waiting = [(statement, True) for statement in module.body]
        while waiting:
            node, is_top = waiting.pop()
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                found.append((node.name, mentions(node)))
            elif isinstance(node, ast.ImportFrom):
                found += [(alias.asname, [alias.name]) for alias in node.names if alias.asname]
            elif is_top and isinstance(node, ast.Assign) and hasattr(node.targets[0], "id"):
                found.append((node.targets[0].id, mentions(node)))
            inner = (*getattr(node, "body", ()), *getattr(node, "orelse", ()))
            waiting += [(statement, False) for statement in inner]
    return module.definitions


def written_outside(node: Any) -> set[str]:
    """The outer variables that the functions in this node may set or change."""
    if not hasattr(node, "written_outside"):
        node.written_outside = found = set()
        own: set[str] = set()
        changed: set[str] = set()
        waiting = list(ast.iter_child_nodes(node))
        while waiting:
            if isinstance(part := waiting.pop(), _FUNCTIONS):
                changed |= written_outside(part)
                continue
            waiting += ast.iter_child_nodes(part)
            if isinstance(part, ast.Global | ast.Nonlocal):
                found.update(part.names)
            elif isinstance(part, ast.arg) or isinstance(part, ast.Name) and _is_target(part):
                own.add(part.arg if isinstance(part, ast.arg) else part.id)
            elif isinstance(node, _FUNCTIONS) and _is_changed(part):
                while isinstance(part, ast.Attribute | ast.Subscript):
                    part = part.value
                changed.add(getattr(part, "id", ""))
        found |= changed - own - {""} if isinstance(node, _FUNCTIONS) else changed
    return node.written_outside


def _is_target(node: Any) -> bool:
    return not isinstance(node.ctx, ast.Load)


def _is_changed(node: ast.AST) -> bool:
    is_part = isinstance(node, ast.Attribute | ast.Subscript)
    return is_part and (_is_target(node) or getattr(node, "attr", "") in CHANGING_METHODS)


def leading_to(names: Collection[str], trees: list[ast.Module]) -> set[str]:
    """These names, and the name of every definition that uses one, directly or not."""
    found = set(names)
    for _ in range(_MOST_CALLS_AWAY):
        defined = (definition for tree in trees for definition in definitions(tree))
        more = {name for name, used in defined if not found.isdisjoint(used)}
        if more - {"__init__"} <= found:
            break
        found |= more - {"__init__"}
    return found

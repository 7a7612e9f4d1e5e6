"""A slice as source text, which any version of Python can run."""

import ast
from copy import deepcopy
from typing import Any

from tfrbrowse.specs.running.slicing.project import (
    FUNCTIONS,
    Project,
    Scope,
    bound_name,
    is_package,
)
from tfrbrowse.specs.running.slicing.settings import expression, hook

_BINDERS = ast.Import | ast.ImportFrom | FUNCTIONS | ast.ClassDef


def plan_of(
    project: Project, modules: dict[Scope, list[ast.stmt]], targets: set[Scope]
) -> dict[str, Any]:
    """What `guest.function.load` takes. Each of the `targets` tells the hooks that it is called."""
    files = {}
    for module, body in modules.items():
        marked = {
            (target.node.lineno, target.name) for target in targets if target.module is module
        }
        tree = ast.Module(deepcopy(body), [])
        for node in ast.walk(tree):
            if isinstance(node, FUNCTIONS) and (node.lineno, node.name) in marked:
                node.body.insert(0, ast.Expr(hook("reached.append", ast.Constant(True))))
        whole = {node.lineno for node in _uncut_functions(body, project)}
        tree.body = _guarded(tree.body, whole, _library_names(module.node))
        lines = [getattr(statement, "lineno", 0) for statement in _statements(tree)]
        text = ast.unparse(ast.fix_missing_locations(tree)) + "\n"
        written = [statement.lineno for statement in _statements(ast.parse(text))]
        files[module.name] = {
            "text": text,
            "path": module.path,
            "package": project.package_of(module),
            "is_package": is_package(module),
            "lines": dict(zip(written, lines, strict=True)),
        }
    return {"files": files, "roots": project.roots, "is_marked": bool(targets)}


def _statements(tree: ast.AST) -> list[ast.stmt]:
    return [node for node in ast.walk(tree) if isinstance(node, ast.stmt)]


def _uncut_functions(body: list[ast.stmt], project: Project) -> list[Any]:
    nodes = (node for statement in body for node in ast.walk(statement))
    return [node for node in nodes if isinstance(node, FUNCTIONS) and node in project.scopes]


def _guarded(block: list[Any], whole: set[int], names: list[str]) -> list[Any]:
    """Wraps each assignment and import in a `try`, so it fails only if its name is used."""
    result: list[Any] = []
    for node in block:
        is_uncut = isinstance(node, FUNCTIONS) and node.lineno in whole
        # The script may be counting on the failure of what it tries.
        for name in ("orelse", "finalbody") if hasattr(node, "handlers") else ("body", "orelse"):
            if hasattr(node, name) and getattr(node, name) and not is_uncut:
                setattr(node, name, _guarded(getattr(node, name), whole, names))
        result.append(_in_try(node) if _targets(node) else node)
        for alias in node.names if isinstance(node, ast.Import) else ():
            if alias.name == "tensorflow":
                name = alias.asname or alias.name
                used = [
                    dotted.partition(".")[2] for dotted in names if dotted.startswith(f"{name}.")
                ]
                chosen = hook("tensorflow", expression(repr(used)))
                result.append(ast.Assign([ast.Name(name, ast.Store())], chosen))
    return result


def _targets(node: Any) -> list[Any]:
    if isinstance(node, _BINDERS):
        names = map(bound_name, getattr(node, "names", [node]))
        return [ast.Name(name, ast.Store()) for name in names if name and name != "*"]
    if not isinstance(node, ast.Assign | ast.AnnAssign) or node.value is None:
        return []
    given = node.targets if isinstance(node, ast.Assign) else [node.target]
    targets = [part for target in given for part in getattr(target, "elts", [target])]
    return (
        targets if all(isinstance(target, ast.Name | ast.Attribute) for target in targets) else []
    )


def _in_try(node: Any) -> ast.stmt:
    stand_ins: list[ast.stmt] = [
        ast.Assign([target], hook("failed", ast.Constant(ast.unparse(target))))
        for target in _targets(node)
    ]
    handler = ast.ExceptHandler(expression("(Exception, SystemExit)"), None, stand_ins)
    return ast.Try([node], [handler], [], [])


def _library_names(tree: ast.AST) -> list[str]:
    """Such as tf.image.resize, in the order of their lines."""
    nodes = [node for node in ast.walk(tree) if isinstance(node, ast.Attribute)]
    names = (ast.unparse(node) for node in sorted(nodes, key=lambda node: node.lineno))
    return [name for name in dict.fromkeys(names) if name.replace(".", "").isidentifier()]

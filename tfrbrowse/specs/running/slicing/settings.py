"""A script with the values of --set written into it, and no need of a command line.

The older spellings of tf.data's steps are rewritten here too, so that the slicer meets only one.
"""

import ast
import re
from collections.abc import Mapping
from typing import Any

from tfrbrowse.codec.tensorflow.guest.loading import HOOKS
from tfrbrowse.codec.tensorflow.guest.steps import OPENING
from tfrbrowse.specs.reading.evaluating.names import MODES
from tfrbrowse.specs.reading.libraries.flags import click_parameter

#: The method for each function of tf.data.experimental that has another name.
_RENAMED_STEPS = {
    "dense_to_ragged_batch": "ragged_batch",
    "parallel_interleave": "interleave",
    "shuffle_and_repeat": "repeat",
}


def with_settings(tree: ast.Module, settings: Mapping[str, Any], is_script: bool) -> ast.Module:
    given = {"__name__": "__main__"} if is_script else {}
    return ast.fix_missing_locations(_Setter({**given, **settings}).visit(tree))


def expression(source: str) -> Any:
    return ast.parse(source, mode="eval").body


def hook(name: str, *args: Any) -> ast.Call:
    return ast.Call(expression(f"{HOOKS}.{name}"), list(args), [])


def literal(value: Any) -> Any:
    """Syntax for a constant, or for a list or a tuple of constants and nodes."""
    if isinstance(value, list | tuple):
        return ast.Tuple(list(map(literal, value)), ast.Load())
    return value if isinstance(value, ast.AST) else ast.Constant(value)


def deferred(node: ast.expr) -> ast.Lambda:
    """`lambda: node`, so that a hook decides when to work it out, and can catch its errors."""
    if isinstance(node, ast.Starred):
        node = hook("missing", ast.Constant(ast.unparse(node)))
    return ast.Lambda(ast.arguments([], [], None, [], [], None, []), node)


def last_name(node: Any) -> str:
    return getattr(node, "attr", None) or getattr(node, "id", "")


def _flag_name(call: ast.Call) -> str | None:
    """Of the flag that the call defines, in absl or argparse."""
    words = {keyword.arg: keyword.value for keyword in call.keywords}
    if last_name(call.func).startswith("DEFINE_"):
        names = _texts([*call.args[:1], words.get("name")])
    elif last_name(call.func) == "add_argument":
        spellings = sorted(_texts(call.args), key=lambda text: not text.startswith("--"))
        names = _texts([words.get("dest")]) or spellings
    else:
        return None
    return names[0].lstrip("-").replace("-", "_") if names else None


def _texts(nodes: list[Any]) -> list[str]:
    return [node.value for node in nodes if isinstance(getattr(node, "value", None), str)]


def _give_click_defaults(function: ast.FunctionDef) -> None:
    """As defaults of its parameters, since it is called without its decorators."""
    parameters = [parameter.arg for parameter in function.args.args]
    defaults = dict(zip(parameters[::-1], function.args.defaults[::-1], strict=False))
    options: list[Any] = [
        decorator
        for decorator in function.decorator_list
        if ast.unparse(getattr(decorator, "func", decorator)) in ("click.option", "click.argument")
    ]
    for option in options:
        given = {keyword.arg: keyword.value for keyword in option.keywords}
        name = click_parameter(words := _texts(option.args))
        is_switch = "is_flag" in given or "/" in "".join(words)
        unset = ast.Constant(False) if is_switch else hook("missing", ast.Constant(name))
        defaults[name] = given.get("default", unset)
    if options:
        function.args.defaults = [
            defaults.get(name, hook("missing", ast.Constant(name))) for name in parameters
        ]


def _plain_step(call: Any) -> Any:
    """`data.apply(X(2))` becomes `data.X(2)`, and the function of `interleave` becomes a lambda."""

    def method(owner: Any, name: str, args: list[Any], keywords: list[Any]) -> Any:
        func = ast.copy_location(ast.Attribute(owner, name, ast.Load()), call.func)
        return ast.Call(func, args, keywords)

    call.args = call.args or [word.value for word in call.keywords if word.arg == "map_func"]
    call.keywords = [word for word in call.keywords if word.arg != "map_func"]
    dataset, given = call.func.value, next(iter(call.args), None)
    if call.func.attr in OPENING:
        if isinstance(given, ast.Name | ast.Attribute):
            call.args[0] = expression("lambda *element: function(*element)")
            call.args[0].body.func = given
        return call
    if not isinstance(given, ast.Call) or not re.search(
        "contrib|experimental", ast.unparse(given.func)
    ):
        return call
    name = _RENAMED_STEPS.get(last_name(given.func), last_name(given.func))
    if not name.startswith("map_and_batch"):
        step = method(dataset, name, given.args, given.keywords)
        return _plain_step(step) if name in OPENING else step
    mapping = [word for word in given.keywords if word.arg == "map_func"]
    batching = [word for word in given.keywords if word not in mapping]
    return method(
        method(dataset, "map", given.args[:1], mapping), "batch", given.args[1:2], batching
    )


class _Setter(ast.NodeTransformer):
    def __init__(self, settings: Mapping[str, Any]) -> None:
        self._values = {name: repr(value) for name, value in settings.items()}
        self._flags = {name.rpartition(".")[2]: value for name, value in self._values.items()}

    def visit_Name(self, node: Any) -> Any:
        if isinstance(node.ctx, ast.Load):
            if last_name(getattr(node, "value", None)) == "ModeKeys" and last_name(node) in MODES:
                return ast.Constant(MODES[node.attr])
            if value := self._values.get(ast.unparse(node)):
                return expression(value)
        return self.generic_visit(node)

    visit_Attribute = visit_Subscript = visit_Name

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        """A parameter that the function goes on to change is set once, at the start."""
        _give_click_defaults(node)
        names = (part for part in ast.walk(node) if isinstance(part, ast.Name))
        changed = {name.id for name in names if isinstance(name.ctx, ast.Store)}
        changed &= {
            parameter.arg for parameter in node.args.args + node.args.kwonlyargs
        } & self._values.keys()
        held = {name: self._values.pop(name) for name in changed}
        self.generic_visit(node)
        self._values.update(held)
        for name, value in held.items():
            assignment = ast.Assign([ast.Name(name, ast.Store())], expression(value))
            node.body.insert(0, ast.copy_location(assignment, node))
        return node

    def visit_Call(self, node: ast.Call) -> Any:
        self.generic_visit(node)
        if last_name(node.func) in ("Option", "Argument") and "typer" in ast.unparse(node.func):
            defaults = (keyword.value for keyword in node.keywords if keyword.arg == "default")
            return next(iter([*node.args, *defaults]), node)
        if isinstance(node.func, ast.Attribute) and node.func.attr in ("apply", *OPENING):
            return _plain_step(node)
        if not (name := _flag_name(node)):
            return node
        value = self._flags.get(name)
        if last_name(node.func) != "add_argument":
            if value and len(node.args) > 1:
                node.args[1] = expression(value)
            for keyword in node.keywords:
                if value and keyword.arg == "default":
                    keyword.value = expression(value)
            return node
        words = {keyword.arg: getattr(keyword.value, "value", None) for keyword in node.keywords}
        is_optional = _texts(node.args)[:1] != [] and _texts(node.args)[0].startswith("-")
        if value or words.get("required") or not (is_optional or words.get("nargs") in ("?", "*")):
            default = expression(value) if value else hook("missing", ast.Constant(name))
            node.args, node.keywords = (
                [ast.Constant(f"--{name}")],
                [ast.keyword("default", default)],
            )
        return node

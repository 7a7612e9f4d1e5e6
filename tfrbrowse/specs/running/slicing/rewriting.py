"""Rewrites a script so that it needs no command line, and makes the syntax of the hooks.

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
from tfrbrowse.specs.reading.settings import Setter, last_name

#: The method for each function of tf.data.experimental that has another name.
_RENAMED_STEPS = {
    "dense_to_ragged_batch": "ragged_batch",
    "parallel_interleave": "interleave",
    "shuffle_and_repeat": "repeat",
}


def rewritten(tree: ast.Module, settings: Mapping[str, Any], is_script: bool) -> ast.Module:
    given = {"__name__": "__main__"} if is_script else {}
    setter = Setter({**given, **settings})
    return ast.fix_missing_locations(_Rewriter(setter).visit(setter.applied(tree)))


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
    if name == "parse_example_dataset" and given.args:
        parser = expression("lambda records: tf.io.parse_example(records, spec)")
        parser.body.args[1] = given.args[0]
        return method(dataset, "map", [ast.copy_location(parser, given)], [])
    if not name.startswith("map_and_batch"):
        if last_name(given.func) == "shuffle_and_repeat":
            given.args = given.args[1:2]
            given.keywords = [word for word in given.keywords if word.arg == "count"]
        step = method(dataset, name, given.args, given.keywords)
        return _plain_step(step) if name in OPENING else step
    mapping = [word for word in given.keywords if word.arg == "map_func"]
    batching = [word for word in given.keywords if word not in mapping]
    return method(
        method(dataset, "map", given.args[:1], mapping), "batch", given.args[1:2], batching
    )


class _Rewriter(ast.NodeTransformer):
    def __init__(self, setter: Setter) -> None:
        self._flags = {flag: repr(setter.values[name]) for flag, name in setter.flags.items()}

    def visit_Attribute(self, node: ast.Attribute) -> Any:
        is_mode = last_name(node.value) == "ModeKeys" and node.attr in MODES
        return ast.Constant(MODES[node.attr]) if is_mode else self.generic_visit(node)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        _give_click_defaults(node)
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> Any:
        self.generic_visit(node)
        if last_name(node.func) in ("Option", "Argument") and "typer" in ast.unparse(node.func):
            defaults = (keyword.value for keyword in node.keywords if keyword.arg == "default")
            return next(iter([*node.args, *defaults]), node)
        if isinstance(node.func, ast.Attribute) and node.func.attr in ("apply", *OPENING):
            return _plain_step(node)
        if last_name(node.func).startswith("DEFINE_"):
            self._define_flag(node)
        elif last_name(node.func) == "add_argument":
            self._add_argument(node)
        return node

    def _define_flag(self, call: ast.Call) -> None:
        words = {keyword.arg: keyword for keyword in call.keywords}
        names = _texts([*call.args[:1], getattr(words.get("name"), "value", None)])
        if value := names and self._flags.get(names[0]):
            if "default" in words:
                words["default"].value = expression(value)
            else:
                call.args[1:2] = [expression(value)]

    def _add_argument(self, call: ast.Call) -> None:
        """One that --set gives, or that the command line would have to, becomes an option."""
        words = {word.arg: getattr(word.value, "value", None) for word in call.keywords}
        spellings = sorted(_texts(call.args), key=lambda text: not text.startswith("--"))
        if not spellings:
            return
        name = str(words.get("dest") or spellings[0]).lstrip("-").replace("-", "_")
        is_optional = spellings[0].startswith("-") or words.get("nargs") in ("?", "*")
        if (value := self._flags.get(name)) or words.get("required") or not is_optional:
            default = expression(value) if value else hook("missing", ast.Constant(name))
            call.args, call.keywords = (
                [ast.Constant(f"--{name}")],
                [ast.keyword("default", default)],
            )

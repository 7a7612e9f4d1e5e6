"""The values of --set, and how they are written into a script, to be read or to be run."""

import ast
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from tfrbrowse.errors import UsageError

#: A value of this form is a name in a library, and not text.
_LIBRARY_NAME = re.compile(r"(tf|np)(\.\w+)+")


def parse_settings(texts: Iterable[str]) -> dict[str, Any]:
    """NAME=VALUE pairs. A value that is no Python literal is a string."""
    settings = {}
    for text in texts:
        name, value = _split_setting(text)
        if not name:
            raise UsageError(
                f"--set: cannot read '{text}'. Give NAME=VALUE, as in args.length=256."
            )
        value = value.strip()
        try:
            is_flag = value.lower() in ("true", "false")
            settings[name] = ast.literal_eval(value.capitalize() if is_flag else value)
        except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            settings[name] = value
    return settings


def _split_setting(text: str) -> tuple[str, str]:
    """At the first = that ends an expression, since a call may have keywords."""
    for equals in re.finditer("=", text[:2000]):
        with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
            name = ast.parse(text[: equals.start()].strip(), mode="eval")
            return ast.unparse(name), text[equals.end() :]
    return "", ""


class Setter(ast.NodeTransformer):
    """Puts each value wherever the script reads its name."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.values = dict(settings)
        #: The settings by their last word, which is all of the name that a flag has.
        self.flags = {name.rpartition(".")[2]: name for name in settings}
        #: The names that the script turned out to have.
        self.used: set[str] = set()
        #: For each function, the names that a caller computes an argument from.
        self._computed: dict[str, set[str]] = {}
        #: A list or a dict gets a variable of its own, since the script may go on to change it.
        self._shared: dict[str, ast.stmt] = {}

    def applied(self, node: ast.Module) -> ast.Module:
        """The same module, changed in place."""
        if not self.values:
            return node
        for call in (part for part in ast.walk(node) if isinstance(part, ast.Call)):
            for argument in (*call.args, *(keyword.value for keyword in call.keywords)):
                if isinstance(argument, ast.BinOp):
                    names = self._computed.setdefault(last_name(call.func), set())
                    names.update(map(last_name, ast.walk(argument)))
        self._shared.clear()
        self.visit(node)
        node.body[:0] = self._shared.values()
        return node

    def visit_Name(self, node: Any) -> Any:
        is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        if is_read and (name := ast.unparse(node)) in self.values:
            return self._value(name, node)
        return self.generic_visit(node)

    visit_Attribute = visit_Subscript = visit_Call = visit_Name

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        """A parameter that the function goes on to change is set once, at the start.

        One that the caller computes is left alone: with n=3, `f(n=2 * n)` must get 6.
        """
        given = {part.arg for part in node.args.args + node.args.kwonlyargs} & self.values.keys()
        names = (part for part in ast.walk(node) if isinstance(part, ast.Name))
        changed = {name.id for name in names if isinstance(name.ctx, ast.Store)} if given else set()
        computed = self._computed.get(node.name, set())
        held = {name: self.values.pop(name) for name in given & (changed | computed)}
        self.generic_visit(node)
        self.values.update(held)
        for name in held.keys() - computed:
            target = ast.copy_location(ast.Name(name, ast.Store()), node)
            node.body.insert(
                0, ast.copy_location(ast.Assign([target], self._value(name, node)), node)
            )
        return node

    def _value(self, name: str, at: ast.AST) -> Any:
        self.used.add(name)
        value = self.values[name]
        is_name = isinstance(value, str) and _LIBRARY_NAME.fullmatch(value)
        text = value if is_name else repr(value)
        if isinstance(value, list | dict | set):
            variable = "_given_" + re.sub(r"\W", "_", name)
            self._shared[name], text = _parsed(f"{variable} = {text}", at), variable
        return _parsed(text, at).value


def _parsed(statement: str, at: ast.AST) -> Any:
    node = ast.parse(statement).body[0]
    for part in ast.walk(node):
        ast.copy_location(part, at)
    return node


def last_name(node: Any) -> str:
    return getattr(node, "attr", None) or getattr(node, "id", "")

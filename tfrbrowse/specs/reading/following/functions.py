"""Defines the script's functions and classes, and calls them."""

import ast
from dataclasses import replace
from functools import partial
from typing import Any

from tfrbrowse.codec.spec import Symbol
from tfrbrowse.specs.reading.evaluating.branches import Exit, either
from tfrbrowse.specs.reading.evaluating.effects import Frame
from tfrbrowse.specs.reading.evaluating.mentions import is_generator
from tfrbrowse.specs.reading.evaluating.objects import (
    Class,
    Function,
    Instance,
    Scope,
    Setup,
    Variables,
)
from tfrbrowse.specs.reading.following.calls import SELF, Calls
from tfrbrowse.specs.reading.values import (
    ABSENT,
    MORE,
    Arguments,
    Table,
    Unknown,
    file_of,
    gap_in,
    objects,
    survey,
)

_MOST_DEPTH = 20
#: A decorator from any other library may fill the function's parameters.
_PLAIN_DECORATORS = ("tf.", "functools.wraps", "abc.", "typing.", "contextlib.")
#: These decorators are modelled in `libraries.standard`.
_DESCRIBING = ("property", "staticmethod", "classmethod")


class Functions(Calls):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        #: The script's own functions and classes, in the order that they are defined.
        self.defined: list[Any] = []
        #: Each function that has been called, paired with the class of its `self` and with None.
        self.called: set[tuple[ast.AST, Any]] = set()

    def block(self, statements: list[ast.stmt], scope: Scope) -> Exit | None:
        raise NotImplementedError

    def define(self, node: Any, scope: Scope) -> Function:
        declared = node.args
        positional = [*declared.posonlyargs, *declared.args]
        pairs = [
            *zip(reversed(positional), reversed(declared.defaults), strict=False),
            *zip(declared.kwonlyargs, declared.kw_defaults, strict=True),
        ]
        defaults = {
            parameter.arg: self.value(default, scope) for parameter, default in pairs if default
        }
        name = getattr(node, "name", "lambda")
        if scope.class_name and scope.parent:
            # A method does not see the names of its class.
            return Function(node, scope.parent, defaults, f"{scope.class_name}.{name}")
        return Function(node, scope, defaults, name)

    def _Lambda(self, node: ast.Lambda, scope: Scope) -> Function:
        function = self.define(node, scope)
        if not file_of(node):
            self.defined.append(function)
        return function

    def decorated(self, value: Any, decorators: list[ast.expr], scope: Scope) -> Any:
        for node in reversed(decorators):
            decorator = self.value(node, scope)
            if decorator is None:
                continue
            if not isinstance(decorator, Unknown) or decorator.path.endswith(_DESCRIBING):
                value = self.call(decorator, Arguments(node, [value]))
            elif isinstance(value, Class) and not decorator.is_harmless:
                self.spoil([value], Unknown(node, is_effect=True))
            elif isinstance(value, Function):
                callee = self.value(node.func, scope) if isinstance(node, ast.Call) else decorator
                if not getattr(callee, "path", "").startswith(_PLAIN_DECORATORS):
                    wrapper = None if decorator.is_harmless else Unknown(node, is_effect=True)
                    value = replace(value, is_configured=True, wrapper=wrapper or value.wrapper)
        return value

    def follow(self, function: Function, given: Arguments, unprompted: bool) -> Any:
        node = function.node
        # Recursion under a condition that cannot be decided would never end.
        is_undecided = any(
            f.function.node is node and f.forks < len(self.forks) for f in self.frames
        )
        if is_undecided or len(self.frames) >= _MOST_DEPTH:
            self.spoil(given.all, too_deep := Unknown(node, fault="its calls nest too deeply"))
            return too_deep
        cls = getattr(given.get(0, ""), "cls", None) if "." in function.name else None
        scope = Scope(self.born(Variables()), function.scope)
        self._bind_arguments(function, given, scope, unprompted or function.is_configured)
        if is_generator(node):
            found = self.lazy(given.node, partial(self._enter, function, cls, scope))
        else:
            found = self._enter(function, cls, scope)
        if function.wrapper and found is not None:
            return Unknown.of([function.wrapper], [found])
        return found

    def _enter(self, function: Function, cls: Class | None, scope: Scope) -> Any:
        node = function.node
        self.called |= {(node, None), (node, cls)}
        own = function.name.rpartition(".")[2]
        names = (cls.name, function.name, f"{cls.name}.{own}") if cls else (function.name,)
        frame = Frame(function, len(self.forks), self.line, (*names, own))
        was_in_script, self.is_in_script = self.is_in_script, not file_of(node)
        self.frames.append(frame)
        try:
            return self._result(frame, scope)
        finally:
            self.frames.pop()
            self.line, self.is_in_script = frame.line, was_in_script

    def _result(self, frame: Frame, scope: Scope) -> Any:
        node = frame.function.node
        if isinstance(node, ast.Lambda):
            return self.value(node.body, scope)
        if is_generator(node):
            frame.yielded = self.made([], node)
            self.block(node.body, scope)
            return frame.yielded
        left = self.block(node.body, scope)
        if left is None:
            return None
        if left.value is ABSENT:
            return Unknown(node, fault="it raises an exception") if not left.fork else None
        return either(left.fork.condition, [left.value, None]) if left.fork else left.value

    def _bind_arguments(
        self, function: Function, given: Arguments, scope: Scope, is_assumed: bool
    ) -> None:
        """A parameter that gets no value is unknown, and --set can give it.

        With `is_assumed` the real caller cannot be seen, so a default is only assumed.
        """
        declared, names = function.node.args, scope.names
        positional = [*declared.posonlyargs, *declared.args]
        kwargs = function.options | given.kwargs
        # `*more` or `**more` of unknown content may fill any parameter that is left.
        hidden = gap_in(given.args)
        known = given.args[: given.args.index(hidden)] if hidden else given.args
        hidden = hidden or kwargs.get(MORE)
        for position, parameter in enumerate([*positional, *declared.kwonlyargs]):
            default = function.defaults.get(parameter.arg, ABSENT)
            if position < min(len(known), len(positional)):
                found = known[position]
            elif parameter.arg in kwargs:
                found = kwargs.pop(parameter.arg)
            elif hidden:
                found = Unknown(
                    parameter, parameter.arg, holds=Unknown.of([hidden], [default]).holds
                )
            elif default is ABSENT:
                found = Unknown(parameter, parameter.arg)
            else:
                is_data = is_assumed and all(isinstance(p, Symbol) for p in survey(default)[1])
                found = self.assumed(parameter.arg, default, parameter) if is_data else default
            if function.wrapper and not isinstance(found, Unknown | Instance):
                found = Unknown(parameter, parameter.arg, holds=objects([found]))
            names[parameter.arg] = named(found, parameter.arg)
        if declared.vararg:
            names[declared.vararg.arg] = (*known[len(positional) :], *given.args[len(known) :])
        if declared.kwarg:
            names[declared.kwarg.arg] = self.made(Table(kwargs), function.node)
        if positional and "." in function.name:
            names[SELF] = names[positional[0].arg]


def named(value: Any, name: str) -> Any:
    """A dict takes the name of the first variable that holds it."""
    if isinstance(value, Table) and not value.name:
        value.name = name
    return value

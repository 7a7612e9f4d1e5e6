"""Defines the script's functions and classes, and calls them."""

import ast
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import Any

from tfrbrowse.codec.spec import Symbol
from tfrbrowse.specs.reading.evaluating.attributes import member
from tfrbrowse.specs.reading.evaluating.branches import Exit, either
from tfrbrowse.specs.reading.evaluating.effects import Frame
from tfrbrowse.specs.reading.evaluating.mentions import is_generator, mentions, written_outside
from tfrbrowse.specs.reading.evaluating.objects import (
    Attributes,
    Class,
    Descriptor,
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
#: With any of these, what is read from an attribute need not be what was put there.
_HOOKS = {"__setattr__", "__getattribute__", "__new__", "__init_subclass__"}
_FOLLOWED_METHODS = ("__init__", "__post_init__", "__call__", "__enter__", "__exit__")
_EMPTY_BASES = ("object", "abc.ABC", "typing.NamedTuple")
_MOST_BASES = 32


class Definitions(Calls):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        #: The script's own functions and classes, in the order that they are defined.
        self.defined: list[Any] = []
        #: The last instance that the script made of each class, for reading its uncalled methods.
        self.made_by_script: dict[Class, Instance] = {}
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

    def define_class(self, node: ast.ClassDef, scope: Scope) -> Any:
        bases = self.spread(node.bases, scope)
        paths = [base.path if isinstance(base, Symbol | Unknown) else "" for base in bases]
        cls = Class(node.name, self.born(Attributes()), node=node)
        outside = scope.parent if scope.class_name else scope
        cell = Scope(self.born(Variables(__class__=cls)), outside)
        self.block(node.body, Scope(cls.attributes, cell, class_name=node.name))
        parents = [
            base if isinstance(base, Class | Unknown) else Unknown(node, is_harmless=True)
            for base, path in zip(bases, paths, strict=True)
            if path not in _EMPTY_BASES
        ]
        cls.order = [cls, *_linearised(parents)][:_MOST_BASES]
        known = [base for base in cls.order if isinstance(base, Class)]
        metaclasses = [self.value(keyword.value, scope) for keyword in node.keywords]
        cls.is_opaque = any(base.is_opaque or _HOOKS & set(base.attributes) for base in known)
        cls.is_opaque |= not all(
            getattr(metaclass, "is_harmless", False) for metaclass in metaclasses
        )
        # Defining a class calls the `__init_subclass__` of its bases, and its metaclass.
        self._doubt_special_methods(cls.order[1:], only="__init_subclass__")
        for metaclass in (found for found in metaclasses if isinstance(found, Class)):
            self._doubt_special_methods(metaclass.order, followed=())
        cls.is_tuple = "typing.NamedTuple" in paths or any(base.is_tuple for base in known)
        is_dataclass = any("dataclass" in mentions(decorator) for decorator in node.decorator_list)
        if "typing.NamedTuple" in paths or is_dataclass and "__init__" not in cls.attributes:
            inherited = [name for base in known[::-1] for name in base.fields or ()]
            cls.fields = list(dict.fromkeys([*inherited, *_annotated(node)]))
        elif cls.is_tuple:
            cls.fields = next(base.fields for base in known if base.fields is not None)
        if any(path.startswith("enum.") for path in paths):
            self._enumerate(cls)
        if not file_of(node):
            self.defined.append(cls)
        return self.decorated(cls, node.decorator_list, scope)

    def _doubt_special_methods(
        self, classes: list[Any], only: str = "__", followed: Collection[str] = _FOLLOWED_METHODS
    ) -> None:
        """Python calls them by itself, and we do not. If one may change anything, nothing is sure.

        A destructor runs at no place in the code, so even a change through `self` would be missed.
        """
        for cls in (cls for cls in classes if isinstance(cls, Class)):
            for name, method in cls.attributes.items():
                is_special = name.startswith(only) and name.endswith("__") and name not in followed
                if is_special and isinstance(method, Function):
                    fault = "Python calls it by itself, and what it changes is not followed"
                    if name == "__del__" or written_outside(method.node):
                        self.doubt = self.doubt or Unknown(method.node, fault=fault)

    def _enumerate(self, cls: Class) -> None:
        cls.members = []
        for name, value in cls.attributes.items():
            if not name.startswith("_") and not isinstance(value, Function | Descriptor):
                twins = (known for known in cls.members if known.attributes["value"] == value)
                found = next(twins, None) or Instance(
                    cls, self.born(Attributes(name=name, value=value))
                )
                if found not in cls.members:
                    cls.members.append(found)
                cls.attributes[name] = found

    def instantiate(self, cls: Class, given: Arguments, unprompted: bool) -> Any:
        if cls.members is not None:
            by_value = {id(option): option.attributes["value"] for option in cls.members}
            value = given.get(0, "value")
            found = [
                option for option in cls.members if option is value or by_value[id(option)] == value
            ]
            why = value if isinstance(value, Unknown) else Unknown(given.node)
            return found[0] if found else Unknown.of([why])
        self._doubt_special_methods(cls.order)
        instance = Instance(cls, self.born(Attributes()))
        if not unprompted:
            self.made_by_script[cls] = instance
        with_self = Arguments(given.node, [instance, *given.args], given.kwargs)
        maker = next(
            (
                base
                for base in cls.order
                if isinstance(base, Class)
                and (base.fields is not None or "__init__" in base.attributes)
            ),
            None,
        )
        if maker and maker.fields is not None:
            self._fill(instance, maker, given, unprompted)
            start, with_self = member(cls, "__post_init__"), Arguments(given.node, [instance])
        else:
            start = member(cls, "__init__")
        if start is not ABSENT:
            self.call(start, with_self, unprompted)
        elif given.all and not maker:
            # A decorator or a library's class takes them.
            self.blur(instance.attributes, self.hand_over(given, is_harmless=True))
        return instance

    def _fill(self, instance: Instance, maker: Class, given: Arguments, unprompted: bool) -> None:
        for position, name in enumerate(maker.fields or ()):
            if (found := given.get(position, name)) is ABSENT:
                found = member(maker, name)
                if isinstance(found, Descriptor) and found.kind == "field":
                    found = self.call(found.function, Arguments(given.node))
                elif found is ABSENT or unprompted:
                    found = self.assumed(f"self.{name}", found, given.node)
            instance.attributes[name] = named(found, name)


def named(value: Any, name: str) -> Any:
    """A dict takes the name of the first variable that holds it."""
    if isinstance(value, Table) and not value.name:
        value.name = name
    return value


def _annotated(node: ast.ClassDef) -> list[str]:
    annotated = (statement for statement in node.body if isinstance(statement, ast.AnnAssign))
    fields = (
        statement.target
        for statement in annotated
        if "ClassVar" not in mentions(statement.annotation)
    )
    return [target.id for target in fields if isinstance(target, ast.Name)]


def _linearised(parents: list[Any]) -> list[Any]:
    """Python's order of lookup: no class comes before one that inherits from it."""
    chains = [
        *(list(parent.order) if isinstance(parent, Class) else [parent] for parent in parents),
        parents,
    ]
    order: list[Any] = []
    while chains := [chain for chain in chains if chain]:
        heads = [chain[0] for chain in chains]
        free = (head for head in heads if not any(head in chain[1:] for chain in chains))
        order.append(next(free, heads[0]))
        chains = [[base for base in chain if base is not order[-1]] for chain in chains]
    return order

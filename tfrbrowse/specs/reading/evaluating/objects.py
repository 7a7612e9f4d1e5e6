"""The script's own functions, classes, instances and modules, as values."""

import ast
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from tfrbrowse.specs.reading.settings import Setter
from tfrbrowse.specs.reading.values import ABSENT, Table, Unknown


@dataclass(frozen=True)
class Setup:
    """What one reading of a script starts from."""

    #: Writes the values of --set into each file that is read.
    setter: Setter
    path: str | None
    #: The names of the flags and parameters that have their defaults. The others are unknown.
    adopted: Collection[str]


class Variables(Table):
    """The variables of a function or a module."""


class Attributes(Table):
    """The attributes of a class or an instance."""


@dataclass(eq=False)
class Scope:
    names: Table
    parent: "Scope | None" = None
    #: The names that are declared global or nonlocal, and where they live.
    outer: dict[str, "Scope"] = field(default_factory=dict)
    is_comprehension: bool = False
    #: Set while the body of a class is read.
    class_name: str = ""

    @property
    def top(self) -> "Scope":
        return self.parent.top if self.parent else self

    def holding(self, name: str) -> "Scope | None":
        scope: Scope | None = self
        while scope and name not in scope.names and name not in scope.outer:
            scope = scope.parent
        scope = scope and scope.outer.get(name, scope)
        return scope if scope and name in scope.names else None


@dataclass(eq=False)
class Function:
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    scope: Scope
    defaults: dict[str, Any]
    #: For a method, "Class.method".
    name: str
    #: Whether something outside the script may fill its parameters, as gin and click do.
    is_configured: bool = False
    #: Values for its parameters, from the command line.
    options: dict[str, Any] = field(default_factory=dict)
    #: A decorator that cannot be read, and so may change its result.
    wrapper: Unknown | None = None


@dataclass(eq=False)
class Partial:
    """Something to call, with the arguments that an instance or functools.partial has bound."""

    callee: Any
    args: tuple[Any, ...]
    kwargs: dict[str, Any] = field(default_factory=dict)


@dataclass(eq=False)
class Method:
    """A bound method of a built-in value, such as `spec.update`."""

    owner: Any
    name: str


@dataclass(eq=False)
class Descriptor:
    """What staticmethod, classmethod, property or a dataclass's field makes of a function."""

    kind: str
    function: Any


@dataclass(eq=False)
class Class:
    name: str
    attributes: Table
    node: ast.ClassDef | None = None
    #: Itself and its bases, in the order of lookup. A base that cannot be read is unknown.
    order: list[Any] = field(default_factory=list)
    #: What the constructor of a dataclass or a named tuple takes.
    fields: list[str] | None = None
    is_tuple: bool = False
    #: The members, if it is an enumeration.
    members: list["Instance"] | None = None
    #: Whether it has a metaclass or a hook such as __setattr__, which makes attributes unknown.
    is_opaque: bool = False


@dataclass(eq=False)
class Instance:
    """With no class, a bare holder of attributes, such as parsed arguments."""

    cls: Class | None
    attributes: Table
    has_flags: bool = False


@dataclass(eq=False)
class Super:
    after: Class
    owner: Instance | Class


@dataclass(eq=False)
class Module:
    """A file of the user's project, or a folder of them."""

    file: str | None
    #: Where its submodules are, if it is a package.
    folder: str | None
    scope: Scope
    is_read: bool = False

    @property
    def attributes(self) -> Table:
        return self.scope.names


class Model:
    """An object of a library, whose behaviour is written out here."""

    @property
    def holds(self) -> tuple[Any, ...]:
        """Its state, which code that cannot be read may change."""
        return ()

    def attribute(self, name: str) -> Any:
        """Its value, or ABSENT for a method."""
        return ABSENT

    def call(self, reader: Any, method: str, given: Any) -> Any:
        raise NotImplementedError


CALLABLES = (Function, Partial, Method)

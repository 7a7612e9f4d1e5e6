"""The variables and attributes that the code kept so far may read."""

import ast
from collections.abc import Sized
from copy import copy
from typing import Any

from tfrbrowse.specs.running.slicing.project import LIBRARY, Project, Scope, Variable
from tfrbrowse.specs.running.slicing.settings import hook, last_name
from tfrbrowse.specs.running.slicing.writes import Write, Writes

#: These read attributes without naming them.
_REFLECTION = {"getattr", "vars", "asdict", "astuple", "__dict__"}


class Needs:
    def __init__(self, project: Project, writes: Writes) -> None:
        self._project, self._writes = project, writes
        self.variables: set[Variable] = set()
        #: By name alone, whatever object has them.
        self.attributes: set[str] = set()
        self.modules: dict[Scope, None] = {project.script: None}
        #: Functions that are kept as they are.
        self.whole: set[Scope] = set()
        #: Functions that are called only for what they change.
        self.entered: set[Scope] = set()

    @property
    def size(self) -> int:
        parts: tuple[Sized, ...] = (
            self.variables,
            self.attributes,
            self.modules,
            self.whole,
            self.entered,
        )
        return sum(map(len, parts))

    def has(self, variable: Variable) -> bool:
        scope, name = variable
        is_attribute = scope.is_class or (scope in self.modules and bool(scope.name))
        return variable in self.variables or (is_attribute and name in self.attributes)

    def cares_for(self, write: Write) -> bool:
        owner = write.variable and not write.rebinds and self._project.definition(write.variable)
        if owner and owner in self.modules and write.attributes:
            # What a module holds may be read by another, under its own name there.
            name, *rest = write.attributes
            return self.cares_for(Write(Variable(owner, name), tuple(rest)))
        attributes = self.attributes
        is_read = attributes & _REFLECTION or attributes >= set(write.attributes) - {"__dict__"}
        if not is_read or not write.variable:
            return bool(is_read)
        return any(map(self.has, self._names_of(write)))

    def add(self, node: Any) -> Any:
        """Needs all that the node reads, and returns the node."""
        project = self._project
        for part in ast.walk(node):
            self._add_own(part)
            if part in project.scopes:
                self.whole.add(project.scopes[part])
            elif isinstance(part, ast.alias):
                self.add_import(part)
        return node

    def add_import(self, alias: ast.alias) -> None:
        modules = self._project.imported(alias)
        self.modules.update(dict.fromkeys(modules))
        if not modules or isinstance(self._project.parents[alias], ast.Import):
            return
        home, source = self._project.homes[alias], modules[-1]
        starred = [name for scope, name in self.variables if scope is home and alias.name == "*"]
        self.variables.update(Variable(source, name) for name in [alias.name, *starred])
        if inner := self._project.module(f"{source.name}.{alias.name}"):
            self.modules[inner] = None

    def lean(self, node: Any) -> Any:
        """As `add`, but returns a copy without the arguments that no constructor has a use for."""
        if isinstance(node, list):
            return [self.lean(item) for item in node]
        if not isinstance(node, ast.AST):
            return node
        if node in self._project.scopes:
            return self.add(node)
        if isinstance(node, ast.Call) and node in self._project.homes:
            found = self._project.resolve(node.func)
            if found and found.is_class:
                return self.call(node, self.lean(node.func))
        self._add_own(node)
        kept = copy(node)
        for name, value in ast.iter_fields(node):
            setattr(kept, name, self.lean(value))
        return kept

    def call(self, call: ast.Call, func: Any) -> ast.Call:
        """A copy of the call, with a stand-in for each argument that will not be read."""
        callees = self._writes.callees(call)

        def argument(node: Any) -> Any:
            names = [
                Variable(callee.function, callee.parameters.get(node, "")) for callee in callees
            ]
            if names and all(parameter.name and not self.has(parameter) for parameter in names):
                return hook("missing", ast.Constant(names[0].name))
            return self.lean(node)

        keywords = [ast.keyword(keyword.arg, argument(keyword.value)) for keyword in call.keywords]
        return ast.copy_location(ast.Call(func, list(map(argument, call.args)), keywords), call)

    def _add_own(self, node: Any) -> None:
        is_known = node in self._project.homes
        if isinstance(node, ast.Name) and is_known:
            self.variables.add(self._project.variable(node, node.id))
            self.attributes |= {node.id} & _REFLECTION
        elif isinstance(node, ast.Attribute):
            is_library = is_known and self._project.resolve(node.value) is LIBRARY
            if not is_library or "FLAGS" in last_name(node.value) or node.attr in _REFLECTION:
                self.attributes.add(node.attr)
            if node.attr in ("environ", "getenv"):
                self.attributes.add("environ")
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            # Some settings are set as attributes and read as items.
            self.attributes |= {node.value} - _REFLECTION

    def _names_of(self, write: Write) -> list[Variable]:
        """A change to an imported object shows in the module that it came from."""
        assert write.variable
        scope, name = write.variable
        aliases = [
            binding for binding in scope.bindings.get(name, ()) if isinstance(binding, ast.alias)
        ]
        sources = (
            Variable(module, alias.name)
            for alias in aliases
            for module in self._project.imported(alias)[-1:]
            if not write.rebinds
        )
        return [write.variable, *sources]

"""A script and the modules of its own that it imports, and what each name in them stands for."""

import ast
import os
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from glob import escape, iglob
from typing import Any, NamedTuple

from tfrbrowse.errors import TfrbrowseError
from tfrbrowse.specs.reading.source_file import read_source
from tfrbrowse.specs.reading.syntax import parse_source
from tfrbrowse.specs.running.slicing.settings import with_settings

FUNCTIONS = ast.FunctionDef | ast.AsyncFunctionDef
_EXPRESSIONS = ast.Lambda | ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
#: What a snippet may use without importing it.
_GIVEN = {"tf": "tensorflow", "np": "numpy"}


@dataclass(eq=False)
class Scope:
    """A module, a class, a function, a lambda or a comprehension."""

    node: Any
    parent: "Scope | None" = None
    #: Of a module: the name that imports it, which is empty for the script, and its file.
    name: str = ""
    path: str = ""
    bindings: dict[str, list[ast.AST]] = field(default_factory=dict)
    #: Names that a `global` or `nonlocal` statement gives to a scope further out.
    borrowed: set[str] = field(default_factory=set)

    @property
    def module(self) -> "Scope":
        return self.parent.module if self.parent else self

    @property
    def is_class(self) -> bool:
        return isinstance(self.node, ast.ClassDef)

    @property
    def is_function(self) -> bool:
        return isinstance(self.node, FUNCTIONS)

    @property
    def is_method(self) -> bool:
        return self.is_function and self.parent is not None and self.parent.is_class


class Variable(NamedTuple):
    scope: Scope
    name: str


#: Stands for anything from an installed package.
LIBRARY = Scope(None)


class Project:
    def __init__(self, source: str, path: str, settings: Mapping[str, Any]) -> None:
        self._settings = settings
        #: Where imports are looked for: the script's folder, and that of its outermost package.
        self.roots = [os.path.dirname(os.path.abspath(path))]
        while os.path.isfile(os.path.join(self.roots[-1], "__init__.py")):
            self.roots[1:] = [os.path.dirname(self.roots[-1])]
        self.homes: dict[ast.AST, Scope] = {}
        self.parents: dict[ast.AST, Any] = {}
        self.scopes: dict[ast.AST, Scope] = {}
        self.methods: dict[str, list[Scope]] = {}
        self._modules: dict[str, Scope | None] = {}
        self.script = self._indexed(source, "", os.path.abspath(path))
        for name in _GIVEN.keys() - self.script.bindings.keys():
            statement = ast.Import([ast.alias(_GIVEN[name], name)])
            self.script.node.body.insert(0, self.adopt(statement, self.script))

    def adopt(self, node: Any, scope: Scope) -> Any:
        self.homes[node] = scope
        inner = scope
        if isinstance(node, FUNCTIONS | ast.ClassDef | _EXPRESSIONS):
            inner = self.scopes[node] = Scope(node, scope, getattr(node, "name", ""))
            if inner.is_method:
                self.methods.setdefault(inner.name, []).append(inner)
        if isinstance(node, ast.Global | ast.Nonlocal):
            scope.borrowed.update(node.names)
        elif (name := bound_name(node)) and name not in scope.borrowed:
            scope.bindings.setdefault(name, []).append(node)
        outside = getattr(node, "decorator_list", []) + getattr(node, "bases", [])
        for child in ast.iter_child_nodes(node):
            self.parents[child] = node
            is_default = isinstance(node, ast.arguments) and not isinstance(child, ast.arg)
            home = scope.parent if is_default else scope if child in outside else inner
            self.adopt(child, home or scope)
        return node

    def variable(self, node: ast.AST, name: str) -> Variable:
        """The one that `name` refers to where `node` stands."""
        scope, sees_class = self.homes[node], True
        while scope.parent and not (name in scope.bindings and (sees_class or not scope.is_class)):
            sees_class &= not scope.is_function
            scope = scope.parent
        return Variable(scope, name)

    def resolve(self, node: ast.AST) -> Scope | None:
        """The module, class or function that an expression names, or LIBRARY."""
        if isinstance(node, ast.Name):
            return self.definition(self.variable(node, node.id))
        owner = self.resolve(node.value) if isinstance(node, ast.Attribute) else None
        return owner and self.member(owner, node.attr)  # type: ignore[attr-defined]

    def member(self, owner: Scope, name: str, depth: int = 0) -> Scope | None:
        if owner is LIBRARY:
            return LIBRARY
        if owner.is_class:
            inherited = (
                Variable(base, name) for base in self.lineage(owner) if name in base.bindings
            )
            return next(map(self.definition, inherited), None)
        if owner.parent:
            return None
        found = self.definition(Variable(owner, name), depth + 1) if depth < 8 else None
        return found or self.module(f"{owner.name}.{name}")

    def definition(self, variable: Variable, depth: int = 0) -> Scope | None:
        scope, name = variable
        for node in reversed(scope.bindings.get(name, [])):
            if isinstance(node, ast.alias):
                modules = self.imported(node)
                if not modules:
                    return LIBRARY
                if isinstance(self.parents[node], ast.Import):
                    return modules[-1 if node.asname else 0]
                return self.member(modules[-1], node.name, depth)
            if node in self.scopes:
                return self.scopes[node]
        starred = () if name in scope.bindings else scope.bindings.get("*", ())
        owners = (module for star in starred for module in self.imported(star)[-1:])
        return next(filter(None, (self.member(module, name, depth) for module in owners)), None)

    def lineage(self, cls: Scope, depth: int = 0) -> Iterator[Scope]:
        """The class and those of its bases that the project defines."""
        yield cls
        for base in map(self.resolve, cls.node.bases if depth < 16 else ()):
            if base and base.is_class and base is not cls:
                yield from self.lineage(base, depth + 1)

    def imported(self, alias: Any) -> list[Scope]:
        """The project's modules that an import goes through, outermost first."""
        statement = self.parents[alias]
        name = alias.name if isinstance(statement, ast.Import) else statement.module or ""
        if level := getattr(statement, "level", 0):
            package = self.package_of(self.homes[alias].module).split(".")
            name = ".".join(filter(None, [*package[: len(package) - level + 1], name]))
        parts = name.split(".")
        found = [self.module(".".join(parts[: end + 1])) for end in range(len(parts))]
        return [module for module in found if module] if all(found) else []

    def package_of(self, module: Scope) -> str:
        if module is self.script:
            folder = os.path.relpath(self.roots[0], self.roots[-1])
            return folder.replace(os.sep, ".").strip(".")
        return module.name if is_package(module) else module.name.rpartition(".")[0]

    def module(self, name: str) -> Scope | None:
        if name not in self._modules:
            self._modules[name] = self._found(name)
        return self._modules[name]

    def _found(self, name: str) -> Scope | None:
        if not name or name.partition(".")[0] in (*sys.stdlib_module_names, *_GIVEN.values()):
            return None
        for stem in (os.path.join(root, *name.split(".")) for root in self.roots):
            marker = os.path.join(stem, "__init__.py")
            try:
                for path in filter(os.path.isfile, (marker, f"{stem}.py")):
                    return self._indexed(read_source(path), name, path)
            except TfrbrowseError:
                # Python's own import will say what is wrong with it.
                return None
            if os.path.isdir(stem) and _holds_code(stem):
                return self._indexed("", name, marker)
        return None

    def _indexed(self, source: str, name: str, path: str) -> Scope:
        tree = with_settings(parse_source(source), self._settings, is_script=not name)
        scope = Scope(tree, None, name, path)
        self.adopt(tree, scope)
        return scope


def is_package(module: Scope) -> bool:
    return os.path.basename(module.path) == "__init__.py"


def bound_name(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name):
        return None if isinstance(node.ctx, ast.Load) else node.id
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    if isinstance(node, FUNCTIONS | ast.ClassDef):
        return node.name
    return node.arg if isinstance(node, ast.arg) else None


def _holds_code(folder: str) -> bool:
    """A folder of data or logs may share its name with an installed package."""
    return any(any(iglob(os.path.join(escape(folder), glob))) for glob in ("*.py", "*/*.py"))

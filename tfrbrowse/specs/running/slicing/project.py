"""A script and the modules of its own that it imports, and what each name in them stands for."""

import ast
import os
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from glob import escape, iglob
from typing import Any, NamedTuple

from tfrbrowse.errors import TfrbrowseError
from tfrbrowse.specs.reading.settings import last_name
from tfrbrowse.specs.reading.source_file import read_source
from tfrbrowse.specs.reading.syntax import parse_source
from tfrbrowse.specs.running.slicing.rewriting import rewritten

FUNCTIONS = ast.FunctionDef | ast.AsyncFunctionDef
DEFINITIONS = FUNCTIONS | ast.ClassDef
COMPREHENSIONS = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_IMPORTS = ast.Import | ast.ImportFrom
#: What a snippet may use without importing it.
_GIVEN = {"tf": "tensorflow", "np": "numpy"}


class Variable(NamedTuple):
    """Attributes, methods and the globals of imported modules have no scope, and go by name alone.

    A call's node as the scope, with no name, stands for the result of that call.
    """

    scope: ast.AST | None
    name: str = ""


class SourceFile(NamedTuple):
    tree: ast.Module
    path: str
    package: str


class Project:
    def __init__(self, source: str, path: str, settings: Mapping[str, Any]) -> None:
        self._settings = settings
        #: Where imports are looked for: the script's folder, and that of its outermost package.
        self.roots = [os.path.dirname(os.path.abspath(path))]
        while os.path.isfile(os.path.join(self.roots[-1], "__init__.py")):
            self.roots[1:] = [os.path.dirname(self.roots[-1])]
        #: By the name that imports each, which is empty for the script.
        self.modules: dict[str, SourceFile] = {}
        #: For every node: its parent, the scope that it is evaluated in, and its module.
        self.parents: dict[Any, Any] = {}
        self.homes: dict[Any, Any] = {}
        self.module_of: dict[Any, SourceFile] = {}
        #: The `ast.alias` of each import of an installed package.
        self.library_imports: set[ast.AST] = set()
        self._library_names: set[tuple[SourceFile, str | None]] = set()
        self._locals: dict[Any, set[str]] = defaultdict(set)
        self._borrowed: dict[Any, set[str]] = defaultdict(set)

        self.script = rewritten(parse_source(source), settings, is_script=True)
        self.script.body[:0] = [ast.Import([ast.alias(_GIVEN[name], name)]) for name in _GIVEN]
        package = os.path.relpath(self.roots[0], self.roots[-1]).replace(os.sep, ".").strip(".")
        self.modules[""] = SourceFile(self.script, os.path.abspath(path), package)
        self._load_imports()
        for module in self.modules.values():
            self._index(module.tree, module.tree, module)
        for alias in self.library_imports:
            self._library_names.add((self.module_of[alias], bound_name(alias)))
        self._definitions: dict[Variable, list[Any]] = defaultdict(list)
        for node in self.parents:
            if isinstance(node, DEFINITIONS | ast.alias):
                self._definitions[self.variable(node)].append(node)

    def variable(self, node: Any) -> Variable:
        """The one that a name, an attribute, a parameter, an import or a definition refers to."""
        if isinstance(node, ast.Attribute):
            return Variable(None, node.attr)
        name, scope = bound_name(node) or node.id, self.homes[node]
        while scope in self.homes and name not in self._locals[scope]:
            scope = self.homes[scope]
            while isinstance(scope, ast.ClassDef):
                scope = self.homes[scope]
        if scope is self.script:
            # A star import may give any name, and absl's flags are one object in every module.
            is_own = name in self._locals[scope] - {"FLAGS"} and "*" not in self._locals[scope]
            return Variable(scope if is_own else None, name)
        return Variable(None if isinstance(scope, ast.Module | ast.ClassDef) else scope, name)

    def is_library(self, node: Any) -> bool:
        """Whether it is a dotted name that starts with an installed package."""
        while isinstance(node, ast.Attribute):
            node = node.value
        is_global = isinstance(node, ast.Name) and self.variable(node).scope in (None, self.script)
        return is_global and (self.module_of[node], node.id) in self._library_names

    def definitions(self, node: Any) -> list[Any]:
        """The functions and classes of the project that an expression may name."""
        if not isinstance(node, ast.Name | ast.Attribute | ast.alias) or self.is_library(node):
            return []
        if isinstance(node, ast.Attribute) and is_super(node.value):
            bases = (cls for owner in self.around(node) for cls in self.lineage(owner)[1:])
            return [method for cls in bases for method in members(cls, node.attr)]
        found = list(self._definitions.get(self.variable(node), ()))
        for alias in [alias for alias in found if isinstance(alias, ast.alias)]:
            if alias not in self.library_imports:
                found += self._definitions.get(Variable(None, alias.name), ())
        return [part for part in dict.fromkeys(found) if isinstance(part, DEFINITIONS)]

    def lineage(self, cls: Any) -> list[ast.ClassDef]:
        """The class and those of its bases that the project defines. Empty for any other node."""
        found = [cls] if isinstance(cls, ast.ClassDef) else []
        for known in found:
            bases = (base for node in known.bases for base in self.definitions(node))
            found += [
                base for base in bases if isinstance(base, ast.ClassDef) and base not in found
            ]
        return found

    def methods(self, cls: Any, name: str) -> list[Any]:
        """The method of that name that the class has or inherits, in a list of one or none."""
        return [method for base in self.lineage(cls) for method in members(base, name)][:1]

    def around(self, node: Any) -> Iterator[Any]:
        """The nodes that it is inside, innermost first."""
        while node := self.parents.get(node):
            yield node

    def _load_imports(self) -> None:
        """Of an imported module, only what the script may come to name is kept and followed.

        Otherwise one import from a large project would bring in all of it.
        """
        words: set[str] = set()
        kept: set[ast.AST] = set()
        while new := [
            (statement, module)
            for module in self.modules.values()
            for statement in module.tree.body
            if statement not in kept
            and (module.tree is self.script or _may_matter(statement, words))
        ]:
            for statement, module in new:
                kept.add(statement)
                for node in ast.walk(statement):
                    words.add(node.name if isinstance(node, ast.alias) else last_name(node))
                    for alias in node.names if isinstance(node, _IMPORTS) else ():
                        if not self._import(node, alias, module.package):
                            self.library_imports.add(alias)
        for module in self.modules.values():
            module.tree.body = [statement for statement in module.tree.body if statement in kept]

    def _index(self, node: Any, scope: Any, module: SourceFile) -> None:
        if isinstance(node, ast.Global | ast.Nonlocal):
            self._borrowed[scope].update(node.names)
        elif (name := bound_name(node)) and name not in self._borrowed[scope]:
            self._locals[scope].add(name)
        inner = node if isinstance(node, DEFINITIONS | ast.Lambda | COMPREHENSIONS) else scope
        outside = getattr(node, "decorator_list", []) + getattr(node, "bases", [])
        for child in ast.iter_child_nodes(node):
            is_default = isinstance(node, ast.arguments) and not isinstance(child, ast.arg)
            home = self.homes[scope] if is_default else scope if child in outside else inner
            self.parents[child], self.homes[child], self.module_of[child] = node, home, module
            self._index(child, home, module)

    def _import(self, statement: ast.AST, alias: ast.alias, package: str) -> bool:
        """Adds the modules that the import goes through, and says whether they are ours."""
        parts = [*(getattr(statement, "module", None) or "").split("."), *alias.name.split(".")]
        if level := getattr(statement, "level", 0):
            parts[:0] = package.split(".")[: package.count(".") + 2 - level]
        parts = [part for part in parts if part]
        if parts[0] in (*sys.stdlib_module_names, *_GIVEN.values()):
            return False
        for end in range(1, len(parts) + 1):
            if ".".join(parts[:end]) not in self.modules:
                self._find(parts[:end])
        return parts[0] in self.modules

    def _find(self, parts: list[str]) -> None:
        name = ".".join(parts)
        for stem in (os.path.join(root, *parts) for root in self.roots):
            start = os.path.join(stem, "__init__.py")
            path = next(filter(os.path.isfile, (start, f"{stem}.py")), None)
            if path or _holds_code(stem):
                try:
                    tree = parse_source(read_source(path) if path else "")
                except TfrbrowseError:
                    return  # Python's own import will say what is wrong with it.
                package = name if path in (start, None) else ".".join(parts[:-1])
                tree = rewritten(tree, self._settings, is_script=False)
                self.modules[name] = SourceFile(tree, path or start, package)
                return


def bound_name(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name):
        return None if isinstance(node.ctx, ast.Load) else node.id
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    if isinstance(node, DEFINITIONS):
        return node.name
    return node.arg if isinstance(node, ast.arg) else None


def members(cls: ast.ClassDef, name: str) -> list[Any]:
    return [node for node in cls.body if isinstance(node, FUNCTIONS) and node.name == name]


def own_nodes(node: ast.AST) -> Iterator[Any]:
    """The nodes that run when this one does, so not the inside of a definition."""
    yield node
    if not isinstance(node, DEFINITIONS | ast.Lambda):
        for child in ast.iter_child_nodes(node):
            yield from own_nodes(child)


def is_super(node: Any) -> bool:
    return isinstance(node, ast.Call) and last_name(node.func) == "super"


def _may_matter(statement: Any, words: set[str]) -> bool:
    """False for one that only binds names which are not among the words."""
    binders = [*getattr(statement, "names", ()), *getattr(statement, "targets", ()), statement]
    names = [bound_name(node) for node in binders if isinstance(node, ast.AST)]
    only_binds = isinstance(statement, _IMPORTS | DEFINITIONS) or any(names)
    # A decorator may register it, and a call of absl may define a flag.
    acts = getattr(statement, "decorator_list", None) or "*" in names
    acts = acts or last_name(getattr(getattr(statement, "value", None), "func", None)).startswith(
        "DEFINE_"
    )
    return bool(acts) or not only_binds or not words.isdisjoint(names)


def _holds_code(folder: str) -> bool:
    """A folder of data or logs may share its name with an installed package."""
    return any(any(iglob(os.path.join(escape(folder), glob))) for glob in ("*.py", "*/*.py"))

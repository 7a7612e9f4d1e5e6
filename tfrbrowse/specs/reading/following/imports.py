"""Imports. A module of the user's own project is read like the script, and never run."""

import ast
import os
from functools import lru_cache
from typing import Any

from tfrbrowse.errors import UsageError
from tfrbrowse.specs.reading.evaluating.names import HARMLESS_LIBRARIES, SHORT_NAMES, imported
from tfrbrowse.specs.reading.evaluating.objects import Module, Scope, Setup, Variables
from tfrbrowse.specs.reading.following.definitions import Definitions
from tfrbrowse.specs.reading.libraries.flags import ABSL
from tfrbrowse.specs.reading.source_file import read_source
from tfrbrowse.specs.reading.syntax import parse_source
from tfrbrowse.specs.reading.values import MORE, SpecError, Unknown, file_of

#: Past this many files, one is read only when a name of it is used.
_EAGER_FILES = 24
_MOST_FILES = 200
_MOST_NESTED = 12


class Imports(Definitions):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._path = setup.path and os.path.abspath(setup.path)
        self._modules: dict[str, Module] = {}
        self._nested = 0
        #: The syntax of each file that has been read, but for the script.
        self.modules_read: list[ast.Module] = []
        if self._path:
            stem = os.path.splitext(self._path)[0]
            self._modules[stem] = Module(self._path, None, self.script, is_read=True)

    def _do_Import(self, node: ast.Import, scope: Scope) -> None:
        for alias in node.names:
            name = alias.asname or alias.name.partition(".")[0]
            found = self._import(alias.name, 0, name, node)
            self.store(name, found if alias.asname else self._import(name, 0, name, node), scope)

    def _do_ImportFrom(self, node: ast.ImportFrom, scope: Scope) -> None:
        source = self._import(node.module or "", node.level, node.module or "", node)
        for alias in node.names:
            name = alias.asname or alias.name
            if alias.name == "*":
                self._import_all(source, node, scope)
            elif not isinstance(source, Module):
                found = imported(f"{source.path}.{alias.name}", name, node)
                is_flags = alias.name == "FLAGS" and ABSL.fullmatch(found.path)
                self.store(name, self.absl_flags if is_flags else found, scope)
            else:
                self.store(name, self.from_module(source, alias.name, node), scope)

    def store(self, name: str, value: Any, scope: Scope) -> None:
        is_wrapper = isinstance(value, Module) or getattr(value, "path", "tf")[:2] != "tf"
        if name == "tf" and is_wrapper:
            # Projects wrap TensorFlow, as in `from lingvo import compat as tf`.
            value = imported("tf.compat.v1", name, getattr(value, "node", ast.Pass()))
        names = scope.outer.get(name, scope).names
        self.changing(names)
        names[name] = value

    def _import_all(self, source: Any, node: ast.ImportFrom, scope: Scope) -> None:
        if isinstance(source, Module):
            self._read(source, node)
            if MORE in source.attributes:
                self.blur(scope.names, source.attributes[MORE])
            public = [name for name in source.attributes if name[0] not in "_\0"]
            for name in self.listed(source.attributes.get("__all__", public), node):
                if isinstance(name, str):
                    self.store(name, self.from_module(source, name, node), scope)
                else:
                    self.blur(scope.names, Unknown(node))
        elif not source.is_harmless:
            self.blur(scope.names, Unknown(node))

    def _import(self, dotted: str, level: int, name: str, node: Any) -> Any:
        first, *rest = dotted.split(".")
        here = file_of(node) or self._path
        if here and level:
            folder = os.path.normpath(os.path.join(here, *[os.pardir] * level))
            module, rest = self._module(folder), [first, *rest] if first else []
        else:
            module = self._top_level(first)
        for part in rest:
            if module:
                self._read_eagerly(module, node)
                module = self._module(os.path.join(module.folder, part)) if module.folder else None
        if module:
            self._read_eagerly(module, node)
            return module
        path = "." * level + ".".join([SHORT_NAMES.get(first, first), *dotted.split(".")[1:]])
        found = imported(path, name, node)
        if not isinstance(found, Unknown):
            return Unknown(node, name, path=path)
        is_sure = first in ("tensorflow", "__future__") or first in HARMLESS_LIBRARIES - {"yaml"}
        return found if is_sure and not self.trying else self.risk(found)

    def _top_level(self, name: str) -> Module | None:
        """Looks beside the script, and beside each package that the script is in."""
        if not self._path or name in SHORT_NAMES:
            return None
        folder = os.path.dirname(self._path)
        homes = [folder]
        while (parent := os.path.dirname(folder)) != folder:
            if os.path.basename(folder) == name or _is_package(folder) and not _is_package(parent):
                homes.append(parent)
            folder = parent
        modules = (self._module(os.path.join(home, name)) for home in homes)
        # A folder that is no package yields to an installed library.
        return next((m for m in modules if m and (m.file or name not in HARMLESS_LIBRARIES)), None)

    def _module(self, stem: str) -> Module | None:
        if stem not in self._modules:
            start = os.path.join(stem, "__init__.py")
            file = next(filter(os.path.isfile, [start, f"{stem}.py"]), None)
            folder = stem if file == start or not file and os.path.isdir(stem) else None
            if not file and not folder:
                return None
            names = Variables(__name__=os.path.basename(stem))
            self._modules[stem] = Module(file, folder, Scope(names), is_read=not file)
        return self._modules[stem]

    def _read_eagerly(self, module: Module, node: Any) -> None:
        """Reads a module as it is imported, since it may define flags or change things.

        The package around the script is read only when a name of it is used, because its
        __init__.py often imports the whole project.
        """
        is_around = module.folder and (self._path or "").startswith(module.folder + os.sep)
        if not is_around and (len(self.modules_read) < _EAGER_FILES or not file_of(node)):
            self._read(module, node)

    def _read(self, module: Module, node: Any) -> None:
        if module.is_read or not module.file:
            return
        module.is_read = True
        try:
            if len(self.modules_read) >= _MOST_FILES or self._nested >= _MOST_NESTED:
                raise SpecError(None, "too many files are imported")
            setter, source = self.setup.setter, read_source(module.file)
            # The cached tree is shared between readings, so values go into a new one.
            is_set = bool(setter.values)
            tree = (
                _placed(setter.applied(parse_source(source)), module.file)
                if is_set
                else _cached(source, module.file)
            )
        except (SpecError, UsageError) as error:
            cause = f"{os.path.basename(module.file)} cannot be read: {error}"
            module.attributes[MORE] = Unknown(node, fault=cause)
            return
        self.modules_read.append(tree)
        self.born(module.attributes)
        # It is read only once, so a `try` or an iterator around the import must not undo it.
        state = self.line, self.is_in_script, self.frames, self.histories, self.trying
        self.is_in_script, self.frames, self.histories, self.trying = False, [], [], 0
        self._nested += 1
        try:
            self.block(tree.body, module.scope)
        except RecursionError:
            self.blur(module.attributes, Unknown(node, fault="its imports nest too deeply"))
        finally:
            self._nested -= 1
            self.line, self.is_in_script, self.frames, self.histories, self.trying = state

    def from_module(self, module: Module, name: str, node: Any) -> Any:
        inner = self._module(os.path.join(module.folder, name)) if module.folder else None
        if not inner:
            self._read(module, node)
        if inner and (name not in module.attributes or module.attributes[name] is inner):
            self._read_eagerly(inner, node)
            return inner
        if name in module.attributes:
            return module.attributes[name]
        more = module.attributes.get(MORE)
        return more if more and more.fault else self.risk(Unknown(node))


def _is_package(folder: str) -> bool:
    return os.path.isfile(os.path.join(folder, "__init__.py"))


@lru_cache(maxsize=_MOST_FILES)
def _cached(source: str, file: str) -> ast.Module:
    return _placed(parse_source(source), file)


def _placed(tree: ast.Module, file: str) -> ast.Module:
    for node in ast.walk(tree):
        if hasattr(node, "lineno"):
            node.file = file  # type: ignore[attr-defined]
    return tree

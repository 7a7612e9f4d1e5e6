"""Runs a sliced script and its sliced modules, and leaves the process as it was."""

from __future__ import annotations
import __future__

import contextlib
import importlib.machinery
import linecache
import os
import re
import sys
import types
import uuid
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

#: The name under which a sliced script finds its `Hooks`.
HOOKS = "_tfrbrowse"
SCRIPT = "tfrbrowse_script"
#: AutoGraph reuses an equal function of an earlier run, so the run's own part of it may differ.
_FILE_NAME = re.compile(r"tfrbrowse-[0-9a-f]+-([\w.]*)\.py")


class Missing:
    """Stands for a value that is not known. Any use of it is an error that names it."""

    #: The names of those that were used. TensorFlow replaces their errors with its own.
    used: ClassVar[list[str]] = []

    def __init__(self, name: str) -> None:
        self.__dict__["_name"] = name

    def __repr__(self) -> str:
        Missing.used.append(vars(self)["_name"])
        return f"<no value for {self._name}>"

    def __getattr__(self, name: str) -> Missing:
        # NumPy and TensorFlow ask for these to learn what they were given.
        if name.startswith("_"):
            raise AttributeError(name)
        if name in ("dtype", "numpy"):
            raise AttributeError(repr(self))
        return Missing(f"{self._name}.{name}")

    def __getitem__(self, key: Any) -> Missing:
        return Missing(f"{self._name}[{key!r}]")

    def _refuse(self, *args: Any, **kwargs: Any) -> Any:
        raise ValueError(repr(self))

    __hash__ = object.__hash__


_OPERATORS = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or"]
_USES = "bool call str format int float index len iter contains setitem neg eq ne lt le gt ge enter"
for _use in [*_USES.split(), *_OPERATORS, *(f"r{operator}" for operator in _OPERATORS), "fspath"]:
    setattr(Missing, f"__{_use}__", Missing._refuse)


class _Importer:
    """Gives the sliced modules in place of their files."""

    def __init__(self, files: dict[str, Any], hooks: object) -> None:
        self._files, self._hooks = files, hooks

    def find_spec(self, name: str, *_: Any) -> Any:
        if name not in self._files:
            return None
        spec = importlib.machinery.ModuleSpec(name, self)  # type: ignore[arg-type]
        if self._files[name]["is_package"]:
            spec.submodule_search_locations = [self._files[name]["path"].rpartition("/")[0]]
        return spec

    def create_module(self, spec: Any) -> None:
        return None

    def exec_module(self, module: types.ModuleType) -> None:
        name = "" if module.__name__ == SCRIPT else module.__name__
        file, label = self._files[name], f"tfrbrowse-{uuid.uuid4().hex}-{name}.py"
        # AutoGraph reads the source through linecache.
        linecache.cache[label] = (len(file["text"]), None, file["text"].splitlines(True), label)
        vars(module).update(__file__=file["path"], __package__=file["package"])
        setattr(module, HOOKS, self._hooks)
        flags = __future__.annotations.compiler_flag
        exec(compile(file["text"], label, "exec", flags), vars(module))


@contextlib.contextmanager
def environment(plan: dict[str, Any], hooks: object) -> Iterator[Callable[[], None]]:
    """Gives what runs the script. Afterwards the process is fit for another."""
    import tensorflow as tf
    from absl.flags import FLAGS

    # Now, while the GPUs are hidden: the script may set CUDA_VISIBLE_DEVICES.
    tf.config.list_physical_devices()
    variables = dict(os.environ)
    importer: Any = _Importer(plan["files"], hooks)
    names = [name or SCRIPT for name in plan["files"]]
    shadowed = {name: sys.modules.pop(name) for name in names if name in sys.modules}
    argv, path, flags = sys.argv, sys.path[:], set(FLAGS)
    sys.argv = [plan["files"][""]["path"]]
    sys.path += plan["roots"]
    sys.meta_path.insert(0, importer)
    FLAGS.mark_as_parsed()

    def run() -> None:
        script = sys.modules[SCRIPT] = types.ModuleType(SCRIPT)
        importer.exec_module(script)

    try:
        yield run
    finally:
        sys.meta_path.remove(importer)
        sys.argv, sys.path[:] = argv, path
        for name in os.environ.keys() - variables.keys():
            del os.environ[name]
        os.environ.update(variables)
        for name in set(FLAGS) - flags:
            delattr(FLAGS, name)
        for name in names:
            sys.modules.pop(name, None)
        sys.modules.update(shadowed)


def places_of(frames: list[tuple[str, Any]], files: dict[str, Any]) -> list[tuple[str, int]]:
    """Those in the user's files, outermost first, by the lines that they have there."""
    places = []
    for name, line in frames:
        match = _FILE_NAME.search(name)
        file = match and files.get(match[1])
        if file and file["lines"].get(line):
            places.append((file["path"], file["lines"][line]))
    return places

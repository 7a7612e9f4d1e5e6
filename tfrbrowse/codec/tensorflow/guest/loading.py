"""Runs a sliced script as far as its `map`, and takes the functions that it gives there."""

from __future__ import annotations
import __future__

import contextlib
import importlib.machinery
import inspect
import linecache
import os
import re
import sys
import types
import uuid
from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import Any

#: The name under which a sliced script finds its `Hooks`.
HOOKS = "_tfrbrowse"
_SCRIPT = "tfrbrowse_script"
#: AutoGraph reuses an equal function of an earlier run, so the run's own part of it may differ.
FILE_NAME = re.compile(r"tfrbrowse-[0-9a-f]+-([\w.]*)\.py")


class Finished(BaseException):
    """The script has come to its `map`, or to a branch that leads away from it."""


class Missing:
    """Stands for a value that is not known. Any use of it is an error that names it."""

    def __init__(self, name: str) -> None:
        self.__dict__["_name"] = name

    def __repr__(self) -> str:
        return f"<no value for {self._name}>"

    def __getattr__(self, name: str) -> Missing:
        # NumPy and TensorFlow ask for these to learn what they were given.
        if name.startswith("_") or name in ("dtype", "numpy"):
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


class Hooks:
    """What the slicer's own statements call."""

    def __init__(self) -> None:
        #: The functions that records go through, with None for batching.
        self.steps: list[Any] = []
        #: What each function on the route goes on to do with the dataset, innermost first.
        self.links: list[Any] = []
        self.is_finished = False
        self.reached: list[bool] = []
        #: Why each name that a statement should have set has no value.
        self.errors: dict[str, BaseException] = {}
        #: The first name that only TensorFlow 1 has.
        self.old_name: str | None = None

    def step(self, function: Any) -> None:
        self.steps.append(function)

    def downstream(self, links: Any) -> None:
        self.links.insert(0, links)

    def finish(self) -> None:
        self.is_finished = True
        raise Finished

    def require(self, test: Callable[[], Any], wanted: bool) -> None:
        with contextlib.suppress(Exception):
            if bool(test()) != wanted:
                raise Finished

    def missing(self, name: str) -> Missing:
        return Missing(name)

    def failed(self, name: str) -> Missing:
        self.errors[name] = sys.exc_info()[1] or ValueError()
        return Missing(name)

    def call(self, function: Any) -> Any:
        return function(**{name: Missing(name) for name in _required(function)})

    def bound(self, function: Any, specs: list[str]) -> Any:
        """For one that takes more than the record. `specs` is source: context, then sequence."""
        import numpy as np
        import tensorflow as tf

        arguments: dict[str, Any] = {}
        for name in _required(function, skip=1):
            is_spec = specs and re.search("feature|spec|desc|schema", name)
            source = specs[-1 if "seq" in name else 0] if is_spec else ""
            arguments[name] = eval(source, {"tf": tf, "np": np}) if source else Missing(name)
        return partial(function, **arguments) if arguments else function

    def tensorflow(self, names: list[str]) -> Any:
        """tf.compat.v1 for a module that was written for TensorFlow 1."""
        import tensorflow as tf

        old = next(
            (name for name in names if _has(tf.compat.v1, name) and not _has(tf, name)), None
        )
        self.old_name = self.old_name or old
        return tf.compat.v1 if old else tf


class _Importer:
    """Gives the sliced modules in place of their files."""

    def __init__(self, files: dict[str, Any], hooks: Hooks) -> None:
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
        name = "" if module.__name__ == _SCRIPT else module.__name__
        file, label = self._files[name], f"tfrbrowse-{uuid.uuid4().hex}-{name}.py"
        # AutoGraph reads the source through linecache.
        linecache.cache[label] = (len(file["text"]), None, file["text"].splitlines(True), label)
        vars(module).update(__file__=file["path"], __package__=file["package"])
        setattr(module, HOOKS, self._hooks)
        flags = __future__.annotations.compiler_flag
        exec(compile(file["text"], label, "exec", flags), vars(module))


@contextlib.contextmanager
def environment(plan: dict[str, Any], hooks: Hooks) -> Iterator[Callable[[], None]]:
    """Gives what runs the script. Afterwards the process is fit for another."""
    import tensorflow as tf
    from absl.flags import FLAGS

    # Now, while the GPUs are hidden: the script may set CUDA_VISIBLE_DEVICES.
    tf.config.list_physical_devices()
    variables = dict(os.environ)
    importer: Any = _Importer(plan["files"], hooks)
    names = [name or _SCRIPT for name in plan["files"]]
    shadowed = {name: sys.modules.pop(name) for name in names if name in sys.modules}
    argv, path, flags = sys.argv, sys.path[:], set(FLAGS)
    sys.argv = [plan["files"][""]["path"]]
    sys.path += plan["roots"]
    sys.meta_path.insert(0, importer)
    FLAGS.mark_as_parsed()

    def run() -> None:
        script = sys.modules[_SCRIPT] = types.ModuleType(_SCRIPT)
        with contextlib.suppress(Finished):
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


def _required(function: Any, skip: int = 0) -> list[str]:
    parameters = list(inspect.signature(function).parameters.values())[skip:]
    named = (
        parameter
        for parameter in parameters
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
    )
    return [parameter.name for parameter in named if parameter.default is parameter.empty]


def _has(module: Any, path: str) -> bool:
    try:
        reduce(getattr, path.split("."), module)
    except Exception:  # A name that loads another package may fail in any way.
        return False
    return True

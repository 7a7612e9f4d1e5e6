"""The user's function in a form that reaches any worker, and what to say when it fails."""

import os
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache
from importlib import invalidate_caches
from pathlib import Path
from types import ModuleType
from typing import Any

from tfrbrowse.errors import UsageError, os_cause

RecordFunction = Callable[[dict[str, Any]], object]
#: The modules beside a file that it imports: each one's name, path from the folder, and source.
Neighbours = tuple[tuple[str, str, bytes], ...]

#: The file's own name might hide a module of Python's, as select.py would.
_MODULE_NAME = "tfrbrowse_map"
_MOST_CAUSE_LETTERS = 300
_COPY_PREFIX = "tfrbrowse-map-"
_loading = threading.Lock()
#: They last as long as the process, since the function may import a neighbour at any time.
_copies: list[tempfile.TemporaryDirectory[str]] = []


@dataclass(frozen=True)
class FileFunction:
    """FILE.py:FUNCTION. It carries its source, for the workers of a cluster that lack the file."""

    label: str
    path: Path
    name: str
    source: bytes
    neighbours: Neighbours = ()

    @classmethod
    def parse(cls, text: str) -> "FileFunction":
        file, _, name = text.rpartition(":")
        if not (file and name.isidentifier()):
            raise UsageError(f"--map {text} is not FILE.py:FUNCTION, such as clean.py:clean.")
        path = Path(file).expanduser().absolute()
        try:
            return cls(text, path, name, path.read_bytes())
        except OSError as error:
            raise UsageError(f"--map: cannot read {file}: {os_cause(error)}.") from None

    def load(self) -> RecordFunction:
        with _loading:
            return _imported(self)

    def find_neighbours(self) -> Neighbours:
        """Call it where the function has run, and has imported what it needs."""
        found = []
        for name, module in list(sys.modules.items()):
            if name.partition(".")[0] == "tfrbrowse" or not isinstance(module, ModuleType):
                continue
            file = vars(module).get("__file__")
            stem = name.replace(".", os.sep)
            for relative in f"{stem}.py", os.path.join(stem, "__init__.py"):
                path = self.path.parent / relative
                if file == str(path):
                    found.append((name, relative, path.read_bytes()))
        return tuple(found)

    def is_own_file(self, path: str) -> bool:
        is_installed = "site-packages" in path or f"{os.sep}tfrbrowse{os.sep}" in path
        is_beside = path.startswith(str(self.path.parent)) or _COPY_PREFIX in path
        return path == str(self.path) or (is_beside and not is_installed)


@dataclass(frozen=True)
class GivenFunction:
    """A function from Python. The pool and the cluster send it by cloudpickle."""

    function: RecordFunction

    @property
    def label(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)

    def load(self) -> RecordFunction:
        return self.function

    def find_neighbours(self) -> Neighbours:
        return ()

    def is_own_file(self, path: str) -> bool:
        code = getattr(self.function, "__code__", None)
        return code is not None and path == code.co_filename


UserFunction = FileFunction | GivenFunction


def failure(error: BaseException, function: UserFunction) -> str:
    """The exception, and the last line of the user's own code on the way to it."""
    cause = str(error.msg if isinstance(error, SyntaxError) else error).strip().partition("\n")[0]
    text = f"{type(error).__name__}: {cause[:_MOST_CAUSE_LETTERS]}".rstrip(":. ")
    if isinstance(error, SyntaxError) and error.filename and function.is_own_file(error.filename):
        return f"{text}, at {os.path.basename(error.filename)}:{error.lineno}."
    # The first frame is ours, which called the function.
    frames = traceback.extract_tb(error.__traceback__)[1:]
    own = [frame for frame in frames if function.is_own_file(frame.filename)] or frames[:1]
    if not own:
        return f"{text}."
    place = f"{os.path.basename(own[-1].filename)}:{own[-1].lineno}"
    return f"{text}, at {place}: {own[-1].line}" if own[-1].line else f"{text}, at {place}."


@lru_cache(maxsize=1)
def _imported(function: FileFunction) -> RecordFunction:
    folder = _folder_of(function)
    # A cluster's worker outlives a job, and may hold these modules as they were before an edit.
    for name, _, _ in function.neighbours:
        sys.modules.pop(name, None)
    # Behind Python's own modules, or a tokenize.py there would stop every new worker from starting.
    library = os.path.dirname(os.__file__)
    standard = [path for path in sys.path if path in (library, f"{library}/lib-dynload")]
    sys.path[:] = dict.fromkeys([*standard, str(folder), *sys.path])
    invalidate_caches()
    module = sys.modules[_MODULE_NAME] = ModuleType(_MODULE_NAME)
    module.__file__ = str(folder / function.path.name)
    try:
        exec(compile(function.source, module.__file__, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise UsageError(f"--map {function.label}: {failure(error, function)}") from None
    found = vars(module).get(function.name)
    if not callable(found):
        names = [name for name, value in vars(module).items() if callable(value)]
        nearest = get_close_matches(function.name, names, n=1)
        advice = f"Did you mean {nearest[0]}?" if nearest else "Define it at the top level."
        raise UsageError(f"--map: {function.path.name} has no function {function.name}. {advice}")
    return found


def _folder_of(function: FileFunction) -> Path:
    """Its own folder, if that holds the same sources here. Otherwise a copy of them."""
    sources = {function.path.name: function.source}
    sources |= {relative: source for _, relative, source in function.neighbours}
    home = function.path.parent
    with suppress(OSError):
        if all((home / name).read_bytes() == source for name, source in sources.items()):
            return home
    copy = tempfile.TemporaryDirectory(prefix=_COPY_PREFIX)
    _copies.append(copy)
    for name, source in sources.items():
        Path(copy.name, name).parent.mkdir(parents=True, exist_ok=True)
        Path(copy.name, name).write_bytes(source)
    return Path(copy.name)

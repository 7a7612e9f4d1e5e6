"""What the public functions have in common."""

import os
import warnings
from collections.abc import Iterable

from tfrbrowse.errors import UsageError

Path = str | os.PathLike[str]
Paths = Path | Iterable[Path]


def path_list(paths: Paths) -> list[str]:
    single = isinstance(paths, str | os.PathLike)
    found = [os.fspath(path) for path in ([paths] if single else paths)]  # type: ignore
    if not found:
        raise UsageError("No paths were given. Name a file, a folder, a glob or a shard pattern.")
    return found


def warn(message: str) -> None:
    warnings.warn(message, stacklevel=2)

"""What the public functions have in common."""

import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from tfrbrowse.errors import UsageError
from tfrbrowse.formats.options import ReadOptions

Path = str | os.PathLike[str]
Paths = Path | Iterable[Path]

_CHOICES = {
    "byte_order": ("little", "big"),
    "compression": ("none", "gzip", "zlib"),
    "engine": ("numpy", "tensorflow"),
}
_COUNTS = {
    "limit",
    "sample",
    "seed",
    "shards",
    "jobs",
    "record_bytes",
    "header_bytes",
    "footer_bytes",
}


def path_list(paths: Paths) -> list[str]:
    single = isinstance(paths, str | os.PathLike)
    found = [os.fspath(path) for path in ([paths] if single else paths)]  # type: ignore
    if not found:
        raise UsageError("No paths were given. Name a file, a folder, a glob or a shard pattern.")
    return found


def read_options(options: Mapping[str, Any]) -> ReadOptions:
    return ReadOptions(**{name: normal(name, value) for name, value in options.items()})


def normal(name: str, value: Any) -> Any:
    """An option as the command line would give it. One that repeats takes one or several."""
    if name in ("pack", "view_as"):
        if isinstance(value, Mapping):
            return tuple(f"{key}={item}" for key, item in value.items())
        return (value,) if isinstance(value, str) else tuple(value or ())
    if isinstance(value, list | tuple | dict):
        raise TypeError(f"{name} takes a string, as on the command line: items between commas")
    if value is not None and name in _COUNTS and value < 0:
        raise UsageError(f"{name} cannot be negative. Leave it out, or give a count.")
    if value is not None and name in _CHOICES:
        if str(value).lower() not in _CHOICES[name]:
            raise UsageError(f"{name} {value!r} is not one of {', '.join(_CHOICES[name])}.")
        return value.lower()
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def warn(message: str) -> None:
    warnings.warn(message, stacklevel=2)

"""Reads a whole file that describes the data: a label map, a vocabulary, a schema."""

import os
import stat

from tfrbrowse.errors import UsageError
from tfrbrowse.storage.locations import paths
from tfrbrowse.storage.locations.files import LocalFile
from tfrbrowse.storage.text import decoded

#: A larger one is surely the data itself, named by mistake.
MAX_BYTES = 256 << 20


def require(path: str) -> None:
    """Refuses a local vocabulary that is not there, without reading it."""
    if not paths.is_url(path) and not os.path.exists(os.path.expanduser(path)):
        raise UsageError(f"{path}: No such file. Check the path of the vocabulary.")


def read_bytes(path: str) -> bytes:
    if paths.is_url(path) or _is_pipe(path):
        file = paths.expand(path).files[0]
    else:
        file = LocalFile(os.path.expanduser(path))
    with file.open() as stream:
        data = b"" if (file.size or 0) > MAX_BYTES else stream.read(MAX_BYTES + 1)
    if max(file.size or 0, len(data)) > MAX_BYTES:
        raise UsageError(f"{path} is larger than {MAX_BYTES >> 20} MiB. Check the path.")
    return data


def _is_pipe(path: str) -> bool:
    return os.path.exists(path) and stat.S_ISFIFO(os.stat(path).st_mode)


def read_text(path: str) -> str:
    return decoded(read_bytes(path), path).replace("\r\n", "\n")


def read_optional_text(path: str) -> str | None:
    return read_text(path) if paths.exists(path) else None

"""A hidden folder, local or in a bucket, for records that wait between passes."""

import os
import shutil
import tempfile
import uuid
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, BinaryIO, NamedTuple

from tfrbrowse.display.values import size_text
from tfrbrowse.errors import TfrbrowseError, UsageError, os_cause
from tfrbrowse.storage.locations.paths import is_url
from tfrbrowse.storage.staging import hidden_name, remove_folder

_ADVICE = "Name a folder with room, which every worker can reach, with --temp-dir."


class Extract(NamedTuple):
    """Some bytes of a spill file."""

    path: str
    start: int
    stop: int

    @property
    def is_local(self) -> bool:
        return not is_url(self.path)

    def read(self) -> bytes:
        if is_url(self.path):
            return _request(self.path, "cat_file", start=self.start, end=self.stop)
        with explained(self.path), open(self.path, "rb") as stream:
            stream.seek(self.start)
            return stream.read(self.stop - self.start)


@dataclass(frozen=True)
class Spill:
    folder: str

    def create(self) -> None:
        if not is_url(self.folder):
            with explained(self.folder):
                os.mkdir(self.folder)

    def put(self, parts: Iterable[bytes]) -> tuple[str, list[int]]:
        """A new file's path, and the bounds of its parts. A task that runs twice writes two."""
        path, bounds = f"{self.folder}/{uuid.uuid4().hex}", [0]
        with explained(self.folder), _created(path) as stream:
            for part in parts:
                stream.write(part)
                bounds.append(bounds[-1] + len(part))
        return path, bounds

    def release(self, paths: Iterable[str]) -> None:
        for path in () if is_url(self.folder) else paths:
            with suppress(OSError):
                os.unlink(path)

    def remove(self) -> None:
        if not is_url(self.folder):
            remove_folder(self.folder)
            return
        with suppress(TfrbrowseError):
            _request(self.folder, "rm", recursive=True)


class SpillArea:
    """Where one job spills. Its hidden folder is made on first use, and goes with it."""

    def __init__(self, home: str, reserved_bytes: int = 0) -> None:
        """`reserved_bytes` are needed in the same place for the job's output."""
        self._home = home
        self._reserved_bytes = reserved_bytes
        self._spill: Spill | None = None
        self._removal: Callable[[], object] | None = None

    @property
    def local_folder(self) -> str:
        """For the files that only the job's own process reads."""
        return tempfile.gettempdir() if is_url(self._home) else self._home

    def spill(self) -> Spill:
        if self._spill is None:
            home = self._home if is_url(self._home) else os.path.abspath(self._home)
            spill = Spill(f"{home.rstrip('/')}/{hidden_name()}")
            self._removal = weakref.finalize(self, spill.remove)
            spill.create()
            self._spill = spill
        return self._spill

    def require_room(self, spilled_bytes: int) -> None:
        if is_url(self._home):
            return
        with explained(os.path.join(self._home, "")):
            free = shutil.disk_usage(self._home).free
        needed = spilled_bytes + self._reserved_bytes
        if needed > free:
            raise UsageError(
                f"This needs {size_text(needed)} in {self._home}, which has {size_text(free)} "
                f"free. {_ADVICE}"
            )

    def clear(self) -> None:
        if self._removal:
            self._removal()
        self._spill = None


@contextmanager
def explained(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        where = os.path.dirname(path)
        raise UsageError(f"Cannot spill to {where}: {os_cause(error)}. {_ADVICE}") from error


@contextmanager
def _created(path: str) -> Iterator[BinaryIO]:
    from tfrbrowse.storage.locations import remote

    with remote.create(path) if is_url(path) else open(path, "xb") as stream:
        yield stream


def _request(url: str, method: str, **options: Any) -> Any:
    from tfrbrowse.storage.locations.stores import request

    return request(url, lambda filesystem, path: getattr(filesystem, method)(path, **options))

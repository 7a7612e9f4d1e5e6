"""A hidden folder, local or in a bucket, for records that wait between passes."""

import os
import shutil
import uuid
import weakref
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from tfrbrowse.display.values import size_text
from tfrbrowse.errors import TfrbrowseError, UsageError
from tfrbrowse.storage.locations import uploads
from tfrbrowse.storage.locations.paths import is_url
from tfrbrowse.storage.locations.stores import request
from tfrbrowse.storage.spool import ROOM_ADVICE, local_folder, spilling_to
from tfrbrowse.storage.staging import hidden_name, remove_folder


class Extract(NamedTuple):
    """Some bytes of a spill file."""

    path: str
    start: int
    stop: int

    def read(self) -> bytes:
        if is_url(self.path):
            return request(
                self.path, lambda store, path: store.cat_file(path, start=self.start, end=self.stop)
            )
        with spilling_to(os.path.dirname(self.path)), open(self.path, "rb", buffering=0) as file:
            return os.pread(file.fileno(), self.stop - self.start, self.start)


@dataclass(frozen=True)
class Spill:
    """The folder itself. It pickles, so that workers can write there."""

    folder: str

    def put(self, parts: Iterable[Iterable[bytes | memoryview]]) -> tuple[str, list[int]]:
        """A new file's path, and the bounds of its parts. A task that runs twice writes two."""
        path, bounds = f"{self.folder}/{uuid.uuid4().hex}", [0]
        with (
            spilling_to(os.path.dirname(self.folder)),
            uploads.create(path) if is_url(path) else open(path, "xb") as stream,
        ):
            for buffers in parts:
                bounds.append(bounds[-1] + sum(map(stream.write, buffers)))
        return path, bounds

    def release(self, paths: Collection[str]) -> None:
        """Frees room early. What cannot be deleted now goes with the folder."""
        with suppress(OSError, TfrbrowseError):
            if not is_url(self.folder):
                for path in paths:
                    os.unlink(path)
            elif paths:
                request(self.folder, lambda store, _: store.rm(list(paths)))

    def remove(self) -> None:
        if not is_url(self.folder):
            remove_folder(self.folder)
            return
        with suppress(TfrbrowseError):
            request(self.folder, lambda store, path: store.rm(path, recursive=True))


class SpillArea:
    """Where one job spills. Its hidden folder is made on first use, and goes with it."""

    def __init__(self, home: str, reserved_bytes: int = 0) -> None:
        """`reserved_bytes` are needed in the same place for the job's output."""
        self.is_remote = is_url(home)
        #: For a Spool, and whatever else only the job's own process reads.
        self.local_folder = local_folder(home)
        self._home = home
        self._reserved_bytes = reserved_bytes
        self._spill: Spill | None = None
        self._removal: Callable[[], object] | None = None

    def spill(self) -> Spill:
        if self._spill is None:
            home = self._home if self.is_remote else os.path.abspath(self._home)
            spill = Spill(f"{home.rstrip('/')}/{hidden_name()}")
            self._removal = weakref.finalize(self, spill.remove)
            if not self.is_remote:
                with spilling_to(home):
                    os.mkdir(spill.folder)
            self._spill = spill
        return self._spill

    def require_room(self, spilled_bytes: int) -> None:
        if self.is_remote:
            return
        with spilling_to(self._home):
            free = shutil.disk_usage(self._home).free
        needed = spilled_bytes + self._reserved_bytes
        if needed > free:
            raise UsageError(
                f"This needs {size_text(needed)} in {self._home}, which has {size_text(free)} "
                f"free. {ROOM_ADVICE}"
            )

    def clear(self) -> None:
        if self._removal:
            self._removal()
        self._spill = None

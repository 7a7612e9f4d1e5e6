"""The one way in which a process keeps data waiting on disk for itself.

What other workers must read goes to pipeline/spilling instead. Both obey --temp-dir.
"""

import os
import pickle
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING, Generic, NamedTuple, TypeVar

from tfrbrowse.errors import UsageError, os_cause

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import DTypeLike

ROOM_ADVICE = "Name a folder with room, which every worker can reach, with --temp-dir."

_Item = TypeVar("_Item")


class Span(NamedTuple):
    start: int
    stop: int


class Spool:
    """A temporary file that only grows. It is made on first use, has no name, and goes with this.

    Threads may share it, and forked processes may read it.
    """

    def __init__(self, temp_dir: str | None = None) -> None:
        self.size = 0
        self.temp_dir = temp_dir
        self._descriptor = -1
        self._appending = threading.Lock()

    def append(self, data: bytes | memoryview) -> Span:
        with self._appending, spilling_to(local_folder(self.temp_dir)):
            if self._descriptor < 0:
                self._create()
            with open(self._descriptor, "wb", closefd=False) as stream:
                stream.seek(start := self.size)
                size = stream.write(data)
            self.size += size
            return Span(start, self.size)

    def read(self, start: int, stop: int) -> bytes:
        """Fewer bytes, if there are no more."""
        size = min(stop, self.size) - start
        return os.pread(self._descriptor, size, start) if size > 0 else b""

    def mapped(self, dtype: "DTypeLike") -> "np.ndarray":
        """All that has been appended, as an array that may be changed and stays on disk."""
        import numpy as np

        with open(self._descriptor, "r+b", closefd=False) as stream:
            return np.memmap(stream, dtype, "r+")

    def _create(self) -> None:
        with temporary_file(self.temp_dir) as file:
            self._descriptor = os.dup(file.fileno())
        weakref.finalize(self, os.close, self._descriptor)


class Shelf(Generic[_Item]):
    """A list of Python objects that wait in a spool. Any number of shelves may share one."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._spans: list[Span] = []

    def append(self, item: _Item) -> int:
        """Returns the bytes that it takes."""
        data = pickle.dumps(item)
        self._spans.append(self._spool.append(data))
        return len(data)

    def __getitem__(self, position: int) -> _Item:
        return pickle.loads(self._spool.read(*self._spans[position]))

    def __iter__(self) -> Iterator[_Item]:
        return (self[position] for position in range(len(self._spans)))


def temporary_file(temp_dir: str | None, *, named: bool = False) -> IO[bytes]:
    """It goes when it is closed. Only one that is `named` can be left behind by `kill -9`."""
    import tempfile

    create = tempfile.NamedTemporaryFile if named else tempfile.TemporaryFile
    with spilling_to(folder := local_folder(temp_dir)):
        return create(prefix=".tfrbrowse-", dir=folder)


def local_folder(temp_dir: str | None) -> str:
    """The system's own folder stands in for a bucket, which cannot hold an open file."""
    import tempfile

    is_local = temp_dir and "://" not in temp_dir
    return os.path.expanduser(temp_dir) if temp_dir and is_local else tempfile.gettempdir()


@contextmanager
def spilling_to(folder: str) -> Iterator[None]:
    """Turns a failure of the disk into a message."""
    try:
        yield
    except OSError as error:
        raise UsageError(f"Cannot spill to {folder}: {os_cause(error)}. {ROOM_ADVICE}") from error

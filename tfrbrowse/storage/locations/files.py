"""An input file, wherever it lives."""

import io
import os
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence
from functools import cached_property
from typing import Any, BinaryIO, NamedTuple

from tfrbrowse.errors import DataError, UsageError, os_cause
from tfrbrowse.storage.locations.shards import first_of_set
from tfrbrowse.storage.prefetching import ahead

_READ_AHEAD_BYTES = 4 << 20
_WITNESS_BYTES = 256


class Stamp(NamedTuple):
    """Which file this is, and in which state."""

    identity: str
    version: str
    #: False if the file is so new that a further write might leave its version as it is.
    settled: bool = True


class InputFile(ABC):
    """Opening one is lazy, and holds no descriptor, so a dataset may have any number of them."""

    #: Whether another process can open it from a pickled copy.
    portable = True
    #: Whether each read waits for a network.
    remote = False
    #: The folder, or the part of the pattern before its first wildcard, that it was found under.
    root = ""
    #: The split of a dataset that it belongs to, such as "train".
    split: str | None = None
    #: Where a copy of it, or its converted records, may wait.
    temp_dir: str | None = None

    def __init__(self, name: str) -> None:
        self.name = name
        self.base_name = name.rpartition("/")[2]
        #: The same for all the shards of a set, so that what a name tells is worked out once.
        self.set_name = first_of_set(name)

    @property
    def below_root(self) -> str:
        return self.name.removeprefix(self.root).lstrip("/")

    @property
    @abstractmethod
    def size(self) -> int | None:
        """Bytes as stored; None for a pipe."""

    @property
    def knows_size(self) -> bool:
        """Whether `size` answers without a request."""
        return True

    @property
    def stamp(self) -> Stamp | None:
        """None if a change to the file could not be told."""
        return None

    @abstractmethod
    def read_at(self, offset: int, size: int) -> bytes:
        """Fewer bytes at the end of the file, and from a pipe that has no more just now."""

    def open(self, *, last_pass: bool = False) -> BinaryIO:
        """A new seekable reader. `last_pass` tells a pipe that it need not keep what is read."""
        return io.BufferedReader(FileCursor(self))

    def head(self, size: int) -> bytes:
        return self.read_at(0, size)

    def changed(self, how: str) -> DataError:
        return DataError(f"{self.name} was {how} while it was being read. Read it again.")


class FileGroup(InputFile):
    """Many files that are one input, such as a folder of pictures. It has no bytes of its own."""

    def __init__(self, name: str, members: list[InputFile], split: str | None = None) -> None:
        super().__init__(name)
        self.members = members
        self.split = split

    @cached_property
    def size(self) -> int:
        return sum(member.size or 0 for member in self.members)

    def read_at(self, offset: int, size: int) -> bytes:
        return b""


class LocalFile(InputFile):
    """The file as it was when first looked at. It may grow, but any other change fails a read."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        # The current folder may change, and is another in a worker.
        self._home = "" if name.startswith("/") else os.getcwd()
        #: Its first and last bytes, by which a file that has grown is told from one written anew.
        self._witness: bytes | None = None

    @cached_property
    def path(self) -> str:
        return os.path.normpath(os.path.join(self._home, self.name))

    @property
    def size(self) -> int:
        return self._status[0].st_size

    @property
    def stamp(self) -> Stamp:
        status, asked = self._status
        # Unlike the time of modification, the time of change cannot be set back.
        changed = status.st_ctime_ns
        clock_tick = 2e7 if changed % 10**9 else 2e9
        return Stamp(
            f"{self.path} {status.st_ino}",
            f"{status.st_mtime_ns} {changed}",
            settled=abs(asked - changed) > clock_tick,
        )

    def read_at(self, offset: int, size: int) -> bytes:
        try:
            descriptor = os.open(self.path, os.O_RDONLY)
            try:
                data = os.pread(descriptor, size, offset)
                self.check(descriptor)
                return data
            finally:
                os.close(descriptor)
        except OSError as error:
            raise self._unreadable(error) from error

    def check(self, descriptor: int) -> None:
        """After a read, raises unless what was read belongs to the file as it was."""
        then, now = self._status[0], os.fstat(descriptor)
        same_inode = now.st_ino == then.st_ino
        untouched = now.st_size == then.st_size and now.st_mtime_ns == then.st_mtime_ns
        if same_inode and untouched and self._witness is not None:
            return
        # Some network file systems give an untouched file another inode on each machine.
        if not (same_inode or untouched):
            raise self.changed("replaced")
        if not untouched and now.st_size <= then.st_size:
            raise self.changed("cut short" if now.st_size < then.st_size else "written over")
        size = min(_WITNESS_BYTES, then.st_size)
        witness = os.pread(descriptor, size, 0) + os.pread(descriptor, size, then.st_size - size)
        if self._witness not in (None, witness):
            raise self.changed("written over")
        self._witness = witness

    @cached_property
    def _status(self) -> tuple[os.stat_result, int]:
        try:
            return os.stat(self.path), time.time_ns()
        except OSError as error:
            raise self._unreadable(error) from error

    def _unreadable(self, error: OSError) -> UsageError:
        return UsageError(f"{self.name}: {os_cause(error)}. Check the path and its permissions.")


class FileCursor(io.RawIOBase):
    """Reads a file with no descriptor held, so it may be left waiting, or forked.

    It ends where the file first ended, so that every pass over it meets the same bytes.
    """

    def __init__(self, file: InputFile) -> None:
        self._file = file
        self._offset = 0
        self._ahead = io.BytesIO()
        #: Bytes read since the last seek. The longer the run, the more each request asks for.
        self._run = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._offset

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        offset += (0, self._offset, self._file.size or 0)[whence]
        if offset != self._offset:
            self._offset, self._ahead, self._run = offset, io.BytesIO(), 0
        return offset

    def read(self, size: int | None = -1) -> bytes:
        left = (self._file.size or 0) - self._offset
        size = left if size is None or size < 0 else min(size, left)
        data = self._ahead.read(max(0, size))
        if (lacking := size - len(data)) > 0:
            asked = max(lacking, min(self._run, _READ_AHEAD_BYTES) if self._file.remote else 0)
            fetched = self._file.read_at(self._offset + len(data), asked)
            data, self._ahead = data + fetched[:lacking], io.BytesIO(fetched[lacking:])
        self._offset += len(data)
        self._run += len(data)
        return data

    readall = read

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def sizes(files: Sequence[InputFile]) -> list[int | None]:
    """A web server is asked for each, so several are asked at once."""
    unasked = [file for file in files if not file.knows_size]
    deque(ahead(lambda file: file.size, unasked), maxlen=0)
    return [file.size for file in files]

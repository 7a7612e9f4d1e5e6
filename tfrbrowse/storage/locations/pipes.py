"""Standard input and other pipes, kept in a temporary file so that they can be read again."""

import os
import select
import threading
from functools import cached_property
from typing import BinaryIO, cast

from tfrbrowse.storage.locations.files import FileCursor, InputFile
from tfrbrowse.storage.spool import Spool

_PATIENCE_SECONDS = 0.05
_BLOCK_BYTES = 1 << 20


class PipeFile(InputFile):
    portable = False

    def __init__(self, name: str, descriptor: int) -> None:
        super().__init__(name)
        self._descriptor = descriptor
        self._pulling = threading.Lock()

    @property
    def size(self) -> None:
        return None

    @cached_property
    def _spool(self) -> Spool:
        return Spool(self.temp_dir)

    def open(self, *, last_pass: bool = False) -> BinaryIO:
        return cast(BinaryIO, _PipeCursor(self, keep=not last_pass))

    def read_at(self, offset: int, size: int, keep: bool = True) -> bytes:
        if offset >= self._spool.size and not keep:
            return self._pull(size)
        while offset >= self._spool.size:
            with self._pulling:
                if offset < self._spool.size:
                    break
                data = self._pull(size)
                if not data:
                    return b""
                self._spool.append(data)
        return self._spool.read(offset, offset + size)

    def _pull(self, size: int) -> bytes:
        """Up to `size` bytes, and fewer if the writer pauses, so a slow pipe shows what it has."""
        parts = [os.read(self._descriptor, size)]
        while parts[-1] and (size := size - len(parts[-1])):
            if not select.select([self._descriptor], [], [], _PATIENCE_SECONDS)[0]:
                break
            parts.append(os.read(self._descriptor, size))
        return b"".join(parts)


class _PipeCursor(FileCursor):
    """A read gives what has come so far, and only reading it all tells where the end is."""

    def __init__(self, pipe: PipeFile, keep: bool) -> None:
        super().__init__(pipe)
        self._pipe = pipe
        self._keep = keep

    def seekable(self) -> bool:
        return self._keep

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        while whence == os.SEEK_END and self.read(_BLOCK_BYTES):
            pass
        return super().seek(offset, os.SEEK_CUR if whence == os.SEEK_END else whence)

    def read(self, size: int | None = -1) -> bytes:
        if size is None or size < 0:
            return b"".join(iter(lambda: self.read(_BLOCK_BYTES), b""))
        data = self._pipe.read_at(self._offset, size, self._keep)
        self._offset += len(data)
        return data

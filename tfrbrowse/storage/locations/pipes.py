"""Standard input and other pipes, kept in a temporary file so that they can be read again."""

import io
import os
import select
import threading
from functools import cached_property
from typing import Any, BinaryIO

from tfrbrowse.storage.locations.files import InputFile
from tfrbrowse.storage.spool import Spool

_PATIENCE_SECONDS = 0.05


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
        return _PipeReader(self, keep=not last_pass)  # type: ignore[return-value]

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


class _PipeReader(io.RawIOBase):
    def __init__(self, pipe: PipeFile, keep: bool) -> None:
        self._pipe = pipe
        self._keep = keep
        self._offset = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._keep

    def tell(self) -> int:
        return self._offset

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_END:
            while self.read(1 << 20):
                pass
        self._offset = offset if whence == os.SEEK_SET else self._offset + offset
        return self._offset

    def readinto(self, buffer: Any) -> int:
        data = self._pipe.read_at(self._offset, len(buffer), self._keep)
        buffer[: len(data)] = data
        self._offset += len(data)
        return len(data)

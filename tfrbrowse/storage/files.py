"""An input file, wherever it lives."""

import os
from abc import ABC, abstractmethod
from functools import cached_property
from typing import BinaryIO

from tfrbrowse.errors import UsageError, os_cause


class InputFile(ABC):
    """Opening one is lazy, and holds no descriptor, so a dataset may have any number of them."""

    #: Whether another process can open it from a pickled copy.
    portable = True

    def __init__(self, name: str) -> None:
        self.name = name

    @property
    @abstractmethod
    def size(self) -> int | None:
        """Bytes as stored; None for a pipe."""

    @abstractmethod
    def open(self, *, last_pass: bool = False) -> BinaryIO:
        """A new seekable reader. `last_pass` tells a pipe that it need not keep what is read."""

    def head(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size)


class LocalFile(InputFile):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.path = os.path.abspath(name)

    @cached_property
    def size(self) -> int:
        try:
            return os.stat(self.path).st_size
        except OSError as error:
            raise self._unreadable(error) from error

    def open(self, *, last_pass: bool = False) -> BinaryIO:
        try:
            return open(self.path, "rb")
        except OSError as error:
            raise self._unreadable(error) from error

    def _unreadable(self, error: OSError) -> UsageError:
        return UsageError(f"{self.name}: {os_cause(error)}. Check the path and its permissions.")

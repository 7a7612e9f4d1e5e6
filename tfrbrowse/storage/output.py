"""Output that appears whole or not at all, and replaces nothing unasked."""

import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import BinaryIO

from tfrbrowse.errors import UsageError, os_cause
from tfrbrowse.storage.paths import is_url

STDOUT = "-"


@dataclass(frozen=True)
class Destination:
    path: str = STDOUT
    force: bool = False
    #: The names of the job's inputs, which are never written over.
    inputs: tuple[str, ...] = ()

    def check(self) -> None:
        """Refuse now what `open` would refuse, before any work is spent."""
        if self.path == STDOUT:
            return
        if is_url(self.path):
            from tfrbrowse.storage import remote

            exists, is_input = remote.exists(self.path), self.path in self.inputs
        elif os.path.isdir(self.path):
            raise UsageError(f"{self.path} is a folder. Name a file to write.")
        else:
            exists = os.path.lexists(self.path) and not _is_device(self.path)
            is_input = exists and any(_same_file(self.path, name) for name in self.inputs)
        if is_input:
            raise UsageError(f"{self.path} is one of the inputs. Choose another output.")
        if exists and not self.force:
            raise UsageError(f"{self.path} already exists. Pass --force to replace it.")

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        self.check()
        try:
            if self.path == STDOUT:
                yield sys.stdout.buffer
                sys.stdout.buffer.flush()
            elif is_url(self.path):
                from tfrbrowse.storage import remote

                with remote.create(self.path) as stream:
                    yield stream
            elif _is_device(self.path):
                with open(self.path, "wb") as stream:
                    yield stream
            else:
                with self._staged() as stream:
                    yield stream
        except BrokenPipeError:
            raise
        except OSError as error:
            where = "standard output" if self.path == STDOUT else self.path
            raise UsageError(
                f"Cannot write {where}: {os_cause(error)}. Check the folder and its free space."
            ) from error

    @contextmanager
    def _staged(self) -> Iterator[BinaryIO]:
        final = os.path.realpath(self.path)
        staging = os.path.join(os.path.dirname(final), f".tfrbrowse-{secrets.token_hex(6)}.tmp")
        try:
            with open(staging, "xb") as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            # Something else may have taken the name while the job ran.
            self.check()
            os.replace(staging, final)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(staging)


def _is_device(path: str) -> bool:
    """/dev/null or a named pipe: written to in place, since renaming would replace it."""
    return os.path.exists(path) and not os.path.isfile(path)


def _same_file(path: str, other: str) -> bool:
    return os.path.exists(path) and os.path.exists(other) and os.path.samefile(path, other)

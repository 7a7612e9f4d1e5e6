"""Output that appears whole or not at all, and replaces nothing unasked."""

import os
import shutil
import stat
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, BinaryIO

from tfrbrowse.errors import TfrbrowseError, UsageError
from tfrbrowse.options import Options, listed
from tfrbrowse.storage.compression.deflating import deflating
from tfrbrowse.storage.locations.paths import is_url
from tfrbrowse.storage.staging import Staging, explained, hidden_name

STDOUT = "-"


@dataclass(frozen=True, kw_only=True)
class OutputOptions(Options):
    """These apply to every format."""

    heading = "Output"

    split_into: str | Mapping[str, float] | None = listed(
        "Divide at random: train=0.8,val=0.2, with {split} in -o.", metavar="NAME=SHARE,..."
    )
    stratify: str | None = listed(
        "Divide each value of this key in those shares.", metavar="KEY", needs=("split_into",)
    )
    group: str | None = listed(
        "Keep records with one value of this key in one split.",
        metavar="KEY",
        needs=("split_into",),
    )


def _current_folder() -> str:
    """It may have been removed, which is no obstacle to an absolute path."""
    with suppress(OSError):
        return os.getcwd()
    return ""


@dataclass(frozen=True)
class Destination:
    path: str = STDOUT
    force: bool = False
    #: The names of the job's inputs, which are never written over.
    inputs: tuple[str, ...] = ()
    compression: str = "none"
    #: Whether missing folders on the way to it are made.
    makes_folders: bool = False
    #: Shared by the outputs that appear together.
    staging: Staging | None = field(default=None, compare=False)
    #: What a relative path starts from, since a cluster's workers are in other folders.
    origin: str = field(default_factory=_current_folder, compare=False)

    @property
    def _final(self) -> str:
        return os.path.realpath(os.path.join(self.origin, self.path))

    @property
    def is_stream(self) -> bool:
        """Whether bytes leave at once, and so cannot be taken back."""
        return self.path == STDOUT or (_is_device(self.path) and not os.path.isdir(self.path))

    @property
    def is_terminal(self) -> bool:
        if self.path == STDOUT:
            return sys.stdout.isatty()
        if not os.path.exists(self.path) or not stat.S_ISCHR(os.stat(self.path).st_mode):
            return False
        with explained(self.path), open(self.path, "wb", opener=_without_control) as device:
            return device.isatty()

    @property
    def home(self) -> str:
        """The local folder that it is written in."""
        home = self._final if os.path.isdir(self._final) else os.path.dirname(self._final)
        while self.makes_folders and not os.path.exists(home):
            home = os.path.dirname(home)
        return home

    def beside(self, path: str) -> "Destination":
        """Another output of the same job, such as a sidecar, uncompressed."""
        return replace(self, path=path, compression="none")

    def check(self) -> None:
        """Refuse now what `open` would refuse, before any work is spent."""
        if self.path == STDOUT:
            return
        if is_url(self.path):
            from tfrbrowse.storage.locations import remote

            is_input = self.path in self.inputs
            exists = not self.force and remote.exists(self.path)
        elif os.path.isdir(self.path) or self.path.endswith("/"):
            raise UsageError(f"{self.path} is a folder. Name a file to write.")
        else:
            exists = os.path.lexists(self.path) and not _is_device(self.path)
            is_input = exists and any(_same_file(self.path, name) for name in self.inputs)
        if is_input:
            raise UsageError(f"{self.path} is one of the inputs. Choose another output.")
        if exists and not self.force:
            raise UsageError(f"{self.path} already exists. Pass --force to replace it.")

    @contextmanager
    def together(self) -> Iterator["Destination"]:
        """Nothing opened from the result, or from its copies, takes its name until the end."""
        if self.staging:
            yield self
            return
        staging = Staging()
        try:
            yield replace(self, staging=staging)
            staging.publish()
        finally:
            staging.clear()

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        with self.together() as joined:
            joined.reserve()
            with joined.reserved() as stream:
                yield stream

    def reserve(self) -> None:
        """Inside `together`: claims the name, for any process to write by `reserved`."""
        assert self.staging
        self.check()
        if is_url(self.path):
            self.staging.undo.append(partial(self._withdraw, self._version()))
        elif not self.is_stream:
            self.staging.checks.append(self.check)
            with explained(self.path):
                self.staging.reserve(self.home, self._final)

    @contextmanager
    def reserved(self) -> Iterator[BinaryIO]:
        with (
            explained("standard output" if self.path == STDOUT else self.path),
            self._stored() as stored,
            deflating(stored, self.compression) as stream,
        ):
            yield stream

    @contextmanager
    def folder(self) -> Iterator[str]:
        """A local folder to fill. --force replaces files of the same names, and leaves the rest."""
        path, final = self.path, self._final
        if self.is_stream or is_url(path) or os.path.isfile(path):
            raise UsageError("That format writes a local folder. Name one with -o DIR.")
        with self.together() as joined, explained(path):
            assert joined.staging
            if os.path.isdir(final) and os.listdir(final) and not self.force:
                raise UsageError(f"{path} is not empty. Pass --force to write into it.")
            joined.staging.reserve(self.home, final)
            os.mkdir(staged := joined.staging.path(self.home, final))
            yield staged
            for parent, _, names in os.walk(staged) if os.path.isdir(final) else ():
                for name in names:
                    below = os.path.relpath(os.path.join(parent, name), staged)
                    self.beside(os.path.join(path, below)).check()

    @contextmanager
    def _stored(self) -> Iterator[BinaryIO]:
        if self.path == STDOUT:
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        elif is_url(self.path):
            from tfrbrowse.storage.locations import remote

            with remote.create(self.path) as stream:
                yield stream
        elif self.is_stream:
            with open(self.path, "wb") as stream:
                yield stream
        else:
            assert self.staging
            staged = self.staging.path(self.home, self._final)
            # A task that a cluster runs twice must not write into its twin's file.
            with open(draft := staged + hidden_name(), "xb") as stream:
                with suppress(FileNotFoundError):
                    shutil.copymode(self._final, draft)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            os.replace(draft, staged)

    def _version(self) -> object:
        """What tells the object that --force would replace from the one that replaces it."""
        from tfrbrowse.storage.locations.stores import request

        def details(filesystem: Any, path: str) -> object:
            filesystem.invalidate_cache()
            return filesystem.info(path)

        with suppress(TfrbrowseError):
            return request(self.path, details) if self.force else None
        return None

    def _withdraw(self, before: object) -> None:
        from tfrbrowse.storage.locations.stores import request

        if not self.force or self._version() != before:
            request(self.path, lambda filesystem, path: filesystem.rm_file(path), verb="write")


def _without_control(path: str, flags: int) -> int:
    return os.open(path, os.O_WRONLY | os.O_NOCTTY)


def _is_device(path: str) -> bool:
    """/dev/null or a named pipe: written to in place, since renaming would replace it."""
    return os.path.exists(path) and not os.path.isfile(path)


def _same_file(path: str, other: str) -> bool:
    return os.path.exists(path) and os.path.exists(other) and os.path.samefile(path, other)

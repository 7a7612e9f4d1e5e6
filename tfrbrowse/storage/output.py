"""Output that appears whole or not at all, and replaces nothing unasked.

A `Destination` is a name that the user gave. For one file, `open` does everything. For several:

    with destination.together() as joined:      # they share one `Staging`
        draft = joined.beside(path).reserve()   # the name is checked and claimed
        with draft.open() as stream:            # any process may do this
            ...
    # Only now do the files take their names.
"""

import glob
import io
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, BinaryIO

from tfrbrowse.errors import UsageError
from tfrbrowse.storage.compression.deflating import deflating
from tfrbrowse.storage.identity import plain_path
from tfrbrowse.storage.locations import uploads
from tfrbrowse.storage.locations.paths import is_url, walk
from tfrbrowse.storage.locations.stores import Denied
from tfrbrowse.storage.staging import OutputExists, Staging, exists, explained, hidden_name

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

STDOUT = "-"
#: The disk is set to work each time that so much more of a file has been written.
_WRITE_BEHIND_BYTES = 16 << 20


class _WrittenBehind(io.FileIO):
    """A file that goes to the disk as it grows, and leaves the page cache once it is there.

    So the last `fsync` has little to wait for, and the output does not crowd out the input.
    """

    _unsent_bytes = 0

    def write(self, data: "ReadableBuffer", /) -> int:
        written = super().write(data)
        self._unsent_bytes += written
        if self._unsent_bytes >= _WRITE_BEHIND_BYTES and hasattr(os, "posix_fadvise"):
            self._unsent_bytes = 0
            with suppress(OSError):  # It is only advice.
                os.posix_fadvise(self.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        return written


@dataclass(frozen=True)
class Draft:
    """An output that has been reserved. It pickles, so that a worker can write it."""

    #: The name that messages use.
    path: str
    #: Where the bytes go for now.
    location: str
    compression: str = "none"

    @property
    def is_local_file(self) -> bool:
        return not (is_url(self.location) or _is_stream(self.location))

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        with (
            explained("standard output" if self.path == STDOUT else self.path),
            self._open_stored() as stored,
            deflating(stored, self.compression) as stream,
        ):
            yield stream

    @contextmanager
    def _open_stored(self) -> Iterator[BinaryIO]:
        if self.location == STDOUT:
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        elif is_url(self.location):
            with uploads.create(self.location) as stream:
                yield stream
        elif _is_stream(self.location):
            with open(self.location, "wb") as stream:
                yield stream
        else:
            # A task that a cluster runs twice must not write into its twin's file.
            attempt = os.path.join(os.path.dirname(self.location), hidden_name())
            with io.BufferedWriter(_WrittenBehind(attempt, "xb")) as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            os.replace(attempt, self.location)


@dataclass(frozen=True)
class Destination:
    path: str = STDOUT
    force: bool = False
    #: The paths of all that the job reads, which is never written over.
    inputs: tuple[str, ...] = ()
    compression: str = "none"
    #: Whether missing folders on the way to it are made.
    makes_folders: bool = False
    #: Shared by the outputs that appear together.
    staging: Staging | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "path", plain_path(self.path))

    @property
    def is_stream(self) -> bool:
        """Whether bytes leave at once, and so cannot be taken back."""
        return _is_stream(self.path)

    @property
    def is_terminal(self) -> bool:
        if self.path == STDOUT:
            return sys.stdout.isatty()
        if not os.path.exists(self.path) or not stat.S_ISCHR(os.stat(self.path).st_mode):
            return False
        # Without O_NOCTTY, the device could become this process's own terminal.
        with (
            explained(self.path),
            open(os.open(self.path, os.O_WRONLY | os.O_NOCTTY), "wb") as device,
        ):
            return device.isatty()

    @property
    def is_input(self) -> bool:
        name = "/dev/stdout" if self.path == STDOUT else self.path
        return (self.staging or Staging(self.force, self.inputs)).is_input(name)

    def beside(self, path: str) -> "Destination":
        """Another output of the same job, such as a sidecar, uncompressed."""
        return replace(self, path=path, compression="none")

    def check(self) -> None:
        """Refuses now what `open` would refuse, before any work is spent."""
        if self.is_stream:
            if self.path == STDOUT and os.path.isfile("/dev/stdout") and self.is_input:
                raise UsageError("Standard output is one of the inputs. Choose another output.")
            return
        if not is_url(self.path):
            if os.path.isdir(self.path) or self.path.endswith("/"):
                raise UsageError(f"{self.path} is a folder. Name a file to write.")
            self._check_parent()
        if self.staging:
            self.staging.claim(self.path)
        self.check_replaceable()

    def check_replaceable(self, obstacle: str | None = None) -> None:
        """Refuses a file that is there, if it is an input or --force was not given."""
        is_taken = self._is_taken()
        if is_taken is not False and self.is_input:
            raise UsageError(f"{self.path} is one of the inputs. Choose another output.")
        if is_taken and not self.force:
            raise OutputExists(obstacle or f"{self.path} already exists.")
        if is_taken and self.staging:
            self.staging.replaces_something = True

    @contextmanager
    def together(self) -> Iterator["Destination"]:
        """Nothing reserved from the result, or from its copies, takes its name until the end."""
        if self.staging:
            yield self
            return
        staging = Staging(self.force, self.inputs)
        try:
            yield replace(self, staging=staging)
            staging.publish()
        finally:
            staging.clear()

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        with self.together() as joined, joined.reserve().open() as stream:
            yield stream

    def reserve(self) -> Draft:
        """Claims the name. Call it inside `together`."""
        assert self.staging
        self.check()
        if self.is_stream:
            location = self.path
        elif not is_url(self.path):
            location = self.staging.draft(os.path.realpath(self.path))
        elif self.staging.replaces_something:
            location = self.staging.draft(self.path)
        else:
            location = self.path
            # If the store would not say that the name was free, the object may not be ours.
            if not self.force or self._is_taken() is False:
                self.staging.written_in_place.append(self.path)
        return Draft(self.path, location, self.compression)

    def retire(self, obstacle: str | None = None) -> None:
        """Has this old file go when the new outputs appear. Call it inside `together`."""
        assert self.staging
        self.check_replaceable(obstacle)
        self.staging.retire(self.path if is_url(self.path) else os.path.abspath(self.path))

    @contextmanager
    def folder(self, earlier_files: Iterable[str] = ()) -> Iterator[str]:
        """A local folder to fill.

        With --force, files of the same names are replaced, and `earlier_files`, which an earlier
        output left in the folder, are removed. Whatever else is there stays.
        """
        if self.is_stream or is_url(self.path) or os.path.isfile(self.path):
            raise UsageError("That format writes a local folder. Name one with -o DIR.")
        final = os.path.realpath(self.path)
        with self.together() as joined, explained(self.path):
            assert joined.staging
            if os.path.isdir(final) and os.listdir(final) and not self.force:
                raise OutputExists(f"{self.path} is not empty.")
            self._check_parent()
            joined.staging.claim(self.path)
            for name in earlier_files:
                if os.path.isfile(earlier := os.path.join(final, name)):
                    joined.beside(earlier).retire()
            os.mkdir(draft := joined.staging.draft(final))
            yield draft
            if os.path.isdir(final):
                for new_file in walk(draft, []):
                    name = os.path.relpath(new_file, draft)
                    joined.beside(os.path.join(self.path, name)).check_replaceable()

    def _check_parent(self) -> None:
        if not self.makes_folders:
            with explained(self.path):
                os.stat(os.path.dirname(os.path.realpath(self.path)))

    def _is_taken(self) -> bool | None:
        """None where a store lets us write but not look, which --force accepts."""
        try:
            return exists(self.path)
        except Denied:
            if self.force:
                return None
            raise


def files_starting_with(prefix: str) -> list[str]:
    """The files in one folder whose paths start so."""
    if is_url(prefix):
        return uploads.starting_with(prefix)
    return sorted(path for path in glob.glob(glob.escape(prefix) + "*") if not os.path.isdir(path))


def _is_stream(path: str) -> bool:
    """/dev/null and named pipes are written in place, since a rename would replace them."""
    if path == STDOUT:
        return True
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))

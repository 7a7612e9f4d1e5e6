"""The files of one job wait under hidden names, and then take their own names all together.

Old files that they replace are first moved aside, and moved back if anything fails. So a folder
holds the whole old set or the whole new one, and even after `kill -9` never a mix that would
look complete.

An object store has no cheap rename. There, a job that replaces nothing writes its objects in
place, and deletes them again if it fails.
"""

import os
import shutil
from collections.abc import Collection, Hashable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import NamedTuple

from tfrbrowse.errors import TfrbrowseError, UsageError, os_cause
from tfrbrowse.storage.identity import identity
from tfrbrowse.storage.locations import uploads
from tfrbrowse.storage.locations.paths import is_url
from tfrbrowse.storage.prefetching import REQUESTS_AT_ONCE

#: In characters of up to four bytes, since a file's name may have 255 bytes.
_LONGEST_NAME = 55


class _Move(NamedTuple):
    source: str
    target: str


class OutputExists(UsageError):
    """Something is in the way of an output, and --force would replace it."""

    def __init__(self, obstacle: str) -> None:
        super().__init__(obstacle)
        #: A sentence that says what is there.
        self.obstacle = obstacle

    def __str__(self) -> str:
        return f"{self.obstacle} Pass --force to replace it."


def hidden_name() -> str:
    return f".tfrbrowse-{os.urandom(6).hex()}.tmp"


@contextmanager
def explained(path: str) -> Iterator[None]:
    """Turns a failure of the disk into a message that names the output."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise UsageError(
            f"Cannot write {path}: {os_cause(error)}. Check the folder and its free space."
        ) from error


class Staging:
    """Call `publish` if the job succeeds, and then `clear` in any case.

    Its paths are URLs, or local paths that are absolute.
    """

    def __init__(self, force: bool, inputs: Collection[str]) -> None:
        #: Whether something was found in the way of an output.
        self.replaces_something = False
        #: The objects that are written under their own names, and so must go if the job fails.
        self.written_in_place: list[str] = []
        self._force = force
        self._inputs = inputs
        #: By the identity of each output, the name that it was given.
        self._names: dict[Hashable, str] = {}
        #: For each output, the hidden path where its content waits.
        self._drafts: dict[str, str] = {}
        #: For each old file that must go, the hidden path where it waits until all has succeeded.
        self._backups: dict[str, str] = {}
        self._hidden_name = hidden_name()
        self._hidden_folders: set[str] = set()

    def is_input(self, path: str) -> bool:
        return identity(path) in self._input_identities

    @cached_property
    def _input_identities(self) -> frozenset[Hashable]:
        return frozenset(map(identity, self._inputs))

    def claim(self, path: str) -> None:
        """Refuses an output that is another output under a second name."""
        first = self._names.setdefault(identity(path), path)
        if first != path:
            raise UsageError(f"{first} and {path} are one file. Remove the link between them.")

    def draft(self, final: str) -> str:
        """Where to write what will be named `final`."""
        if final not in self._drafts:
            # A folder that exists may be a disk of its own, so its draft goes inside it.
            near = f"{final}/" if os.path.isdir(final) else final
            self._drafts[final] = self._hidden_path(near, f"new-{len(self._drafts)}")
        return self._drafts[final]

    def retire(self, path: str) -> None:
        """Has an old file removed when the new ones are published."""
        if path not in self._backups:
            self._backups[path] = self._hidden_path(path, f"old-{len(self._backups)}")

    def publish(self) -> None:
        """Moves the old files aside and the drafts into their places, or else changes nothing."""
        moves = [move for final, draft in self._drafts.items() for move in _moves(draft, final)]
        # A lone file replaces its predecessor at a stroke, and so is never absent.
        is_lone = len(moves) == 1 and not (self._backups or self.written_in_place)
        for draft, final in moves:
            if not exists(final):
                continue
            if not self._force:
                raise OutputExists(f"{final} already exists.")
            if not is_url(final):
                with explained(final):
                    shutil.copymode(final, draft)
            if not is_lone:
                self.retire(final)
        to_undo: list[_Move] = []
        try:
            _move_all([_Move(old, backup) for old, backup in self._backups.items()])
            to_undo = [] if is_lone else moves
            _move_all(moves)
        except BaseException:
            self._undo(to_undo)
            raise
        self.written_in_place.clear()
        self._drafts.clear()

    def clear(self) -> None:
        """Removes the hidden files, and after a failure whatever was written in place."""
        for folder in self._hidden_folders:
            remove_folder(folder)
        leftovers = [*self.written_in_place, *self._drafts.values(), *self._backups.values()]
        if urls := list(filter(is_url, leftovers)):
            uploads.remove(urls)

    def _undo(self, moves: list[_Move]) -> None:
        """Takes back as many of `moves` as were made, and returns the old files to their places."""
        # Until they are back, the old files exist only as backups, which `clear` must then spare.
        folders, backups = self._hidden_folders, self._backups
        self._hidden_folders, self._backups = set(), {}
        try:
            _move_all([_Move(final, draft) for draft, final in moves if exists(final)])
            _move_all([_Move(backup, old) for old, backup in backups.items() if exists(backup)])
        except TfrbrowseError as error:
            if not backups:
                raise
            raise UsageError(
                f"{error} Old files that are not in their places have hidden names, such as "
                f"{next(iter(backups.values()))}. Move them back."
            ) from error
        self._hidden_folders = folders

    def _hidden_path(self, path: str, label: str) -> str:
        """A name on the same disk as `path`, or in the same bucket."""
        folder, _, name = path.rpartition("/")
        name = f"{label}-{name[-_LONGEST_NAME:]}"
        if is_url(path):
            return f"{folder}/{self._hidden_name}-{name}"
        hidden_folder = os.path.join(nearest_folder(folder or "/"), self._hidden_name)
        if hidden_folder not in self._hidden_folders:
            self._hidden_folders.add(hidden_folder)
            with explained(path):
                os.mkdir(hidden_folder)
        return os.path.join(hidden_folder, name)


def exists(path: str) -> bool:
    """Whether the name is taken, if only by a link that leads nowhere."""
    return uploads.exists(path) if is_url(path) else os.path.lexists(path)


def nearest_folder(path: str) -> str:
    """The absolute path itself if it is a folder, and otherwise the nearest folder above it."""
    while not os.path.isdir(path):
        path = os.path.dirname(path)
    return path


def remove_folder(folder: str) -> None:
    """Renaming it first stops a worker that is still running from adding to it."""
    with suppress(OSError):
        os.rename(folder, doomed := f"{folder}.gone")
        folder = doomed
    shutil.rmtree(folder, ignore_errors=True)


def _moves(draft: str, final: str) -> Iterator[_Move]:
    """A folder joins one that exists file by file, and leaves the rest of it alone."""
    if os.path.isdir(draft) and os.path.isdir(final):
        for name in sorted(os.listdir(draft)):
            yield from _moves(os.path.join(draft, name), os.path.join(final, name))
    else:
        yield _Move(draft, final)


def _move_all(moves: list[_Move]) -> None:
    """When this returns or raises, no move is still under way."""
    if any(is_url(move.source) for move in moves):
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
            list(pool.map(lambda move: uploads.move(*move), moves))
        return
    for source, target in moves:
        with explained(target):
            os.makedirs(os.path.dirname(target), exist_ok=True)
            os.replace(source, target)

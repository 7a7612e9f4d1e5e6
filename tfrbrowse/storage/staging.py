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
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

from tfrbrowse.errors import TfrbrowseError, UsageError, os_cause
from tfrbrowse.storage.identity import identity
from tfrbrowse.storage.locations.paths import is_url
from tfrbrowse.storage.prefetching import REQUESTS_AT_ONCE, ahead, in_background

#: How long a failed job waits for a store to delete what the job wrote.
_CLEANING_SECONDS = 20
#: In characters of up to four bytes, since a file's name may have 255 bytes.
_LONGEST_NAME = 55

#: From where, and to where.
_Move = tuple[str, str]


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
    """Its paths are URLs, or local paths that are absolute."""

    def __init__(self, force: bool, inputs: Collection[str]) -> None:
        #: Whether something was found in the way of an output.
        self.replaces_something = False
        self._force = force
        self._inputs = inputs
        self._hidden_name = hidden_name()
        self._hidden_folders: set[str] = set()
        self._hidden_count = 0
        #: For each final path, where its content waits.
        self._drafts: dict[str, str] = {}
        #: For each old file that must go, where it is set aside.
        self._asides: dict[str, str] = {}
        self._written_in_place: list[str] = []
        self._owners: dict[Hashable, str] = {}

    def is_input(self, path: str) -> bool:
        return identity(path) in self._input_identities

    @cached_property
    def _input_identities(self) -> frozenset[Hashable]:
        return frozenset(map(identity, self._inputs))

    def claim(self, path: str) -> None:
        """Refuses an output that is another output under a second name."""
        owner = self._owners.setdefault(identity(path), path)
        if owner != path:
            raise UsageError(f"{owner} and {path} are one file. Remove the link between them.")

    def draft(self, final: str) -> str:
        """Where to write what will be named `final`."""
        if final not in self._drafts:
            # A folder that exists may be a disk of its own, so its draft goes inside it.
            near = f"{final}/" if os.path.isdir(final) else final
            self._drafts[final] = self._hidden_path(near, "new")
        return self._drafts[final]

    def note_in_place(self, url: str) -> None:
        """Has an object that is written under its own name deleted again if the job fails."""
        self._written_in_place.append(url)

    def retire(self, path: str) -> None:
        """Has an old file removed when the new ones are published."""
        if path not in self._asides:
            self._asides[path] = self._hidden_path(path, "old")

    def publish(self) -> None:
        moves = [move for final, draft in self._drafts.items() for move in _moves(draft, final)]
        for draft, final in moves:
            if not _exists(final):
                continue
            if not self._force:
                raise OutputExists(f"{final} already exists.")
            if not is_url(final):
                with explained(final):
                    shutil.copymode(final, draft)
            # A lone file replaces its predecessor at a stroke, and so is never absent.
            if len(moves) > 1 or self._asides or self._written_in_place:
                self.retire(final)
        self._swap(moves)
        self._written_in_place.clear()
        self._drafts.clear()

    def clear(self) -> None:
        """Removes the hidden files, and after a failure whatever was written in place."""
        for folder in self._hidden_folders:
            remove_folder(folder)
        leftovers = [*self._written_in_place, *self._drafts.values(), *self._asides.values()]
        if urls := list(filter(is_url, leftovers)):
            wait([in_background(_remove_objects, urls)], _CLEANING_SECONDS)

    def _swap(self, moves: list[_Move]) -> None:
        begun: list[_Move] = []
        try:
            _move_all(list(self._asides.items()))
            begun = moves if len(moves) > 1 or self._asides else []
            _move_all(moves)
        except BaseException:
            self._put_back(begun)
            raise

    def _put_back(self, begun: list[_Move]) -> None:
        # Until they are back, the old files exist only under hidden names. Those must survive.
        folders, asides = self._hidden_folders, self._asides
        self._hidden_folders, self._asides = set(), {}
        try:
            _move_all([(final, draft) for draft, final in begun if _exists(final)])
            _move_all([(aside, path) for path, aside in asides.items() if _exists(aside)])
        except TfrbrowseError as error:
            if not asides:
                raise
            raise UsageError(
                f"{error} Old files that are not in their places have hidden names, such as "
                f"{next(iter(asides.values()))}. Move them back."
            ) from error
        self._hidden_folders = folders

    def _hidden_path(self, path: str, age: str) -> str:
        """A name on the same disk as `path`, or in the same bucket."""
        self._hidden_count += 1
        folder, _, name = path.rpartition("/")
        name = f"{age}-{self._hidden_count}-{name[-_LONGEST_NAME:]}"
        if is_url(path):
            return f"{folder}/{self._hidden_name}-{name}"
        hidden_folder = os.path.join(nearest_folder(folder or "/"), self._hidden_name)
        if hidden_folder not in self._hidden_folders:
            self._hidden_folders.add(hidden_folder)
            with explained(path):
                os.mkdir(hidden_folder)
        return os.path.join(hidden_folder, name)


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
        yield draft, final


def _exists(path: str) -> bool:
    if not is_url(path):
        return os.path.lexists(path)
    from tfrbrowse.storage.locations import remote

    return remote.exists(path)


def _move_all(moves: list[_Move]) -> None:
    """When this returns or raises, no move is still under way."""
    if any(is_url(source) for source, _ in moves):
        with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
            list(pool.map(_move_object, moves))
        return
    for source, target in moves:
        with explained(target):
            os.makedirs(os.path.dirname(target), exist_ok=True)
            os.replace(source, target)


def _move_object(move: _Move) -> None:
    from tfrbrowse.storage.locations.stores import request

    source, target = move
    bare_source = request(source, lambda filesystem, path: path)

    def run(filesystem: Any, path: str) -> None:
        if not filesystem.async_impl:
            filesystem.mv(bare_source, path)
            return
        # A bucket's `mv` would take a name with [ or * in it for a pattern.
        filesystem.cp_file(bare_source, path)
        filesystem.rm_file(bare_source)

    request(target, run, verb="write")


def _remove_objects(urls: list[str]) -> None:
    from tfrbrowse.storage.locations.stores import request

    def remove(url: str) -> None:
        # A failed job may not have begun it.
        with suppress(TfrbrowseError):
            request(url, lambda filesystem, path: filesystem.rm_file(path), verb="write")

    list(ahead(remove, urls))

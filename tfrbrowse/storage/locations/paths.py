"""From what the user typed to files: folders, globs, shard patterns, pipes and URLs."""

import glob
import os
import re
import stat
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from tfrbrowse.errors import UsageError, os_cause
from tfrbrowse.storage.locations.files import InputFile, LocalFile
from tfrbrowse.storage.locations.shards import (
    SHARD_NAME,
    SHARD_PATTERN,
    missing_shards,
    pick_shards,
)
from tfrbrowse.storage.locations.stores import Denied, NotInStore, details_of

STDIN = "-"
_HIDDEN_FOLDER = re.compile(r"/[._][^/]*/")
_RUN = re.compile(r"(.*)\{([0-9]{1,12})\.\.([0-9]{1,12})\}(.*)")
_LONGEST_RUN = 1_000_000
_DIGITS = re.compile(r"([0-9]{1,30})")
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"000000000")


@dataclass(frozen=True)
class Listing:
    """The files that one path stands for."""

    path: str
    files: list[InputFile]
    #: The user asked for exactly these, so none is a sidecar to pass over.
    named: bool
    #: The folders that it holds or matches, which were not entered.
    folders: list[str] = field(default_factory=list)
    #: Whether it has the files of the folder at any depth.
    is_deep: bool = False


def is_url(path: str) -> bool:
    return re.match(r"[A-Za-z][A-Za-z0-9+]+://", path) is not None


@lru_cache(maxsize=4096)
def natural_key(name: str) -> tuple[tuple[str | int, ...], str]:
    """Sorts part-2 before part-10."""
    parts: list[Any] = _DIGITS.split(name)
    parts[1::2] = map(int, parts[1::2])
    return tuple(parts), name


def naturally_sorted(names: Collection[str]) -> list[str]:
    # The names of shards differ only in digits of one width, which sort right as they are.
    shapes = set(os.fsencode("\0".join(names)).translate(_DIGITS_AS_ZERO).split(b"\0"))
    return sorted(names, key=natural_key if len(shapes) > 1 else None)


def spelt_out(path: str) -> list[str]:
    """shard-{000..127}.tar, as WebDataset names shards, where no shell has done this."""
    run = _RUN.fullmatch(path)
    if not run or os.path.exists(path):
        return [path]
    stem, first, last, suffix = run.groups()
    numbers = range(int(first), int(last) + 1)
    if not 0 < len(numbers) <= _LONGEST_RUN:
        raise UsageError(f"{path}: the range must rise, through at most {_LONGEST_RUN:,} names.")
    return [f"{stem}{number:0{len(first)}}{suffix}" for number in numbers]


def expand(path: str) -> Listing:
    if is_url(path):
        from tfrbrowse.storage.locations import remote

        files, named, folders = remote.expand(path)
        return Listing(path, _sorted(files), named, folders)
    if path == STDIN:
        return Listing(path, [_pipe("stdin", os.dup(0))], named=True)
    path = os.path.expanduser(path)
    try:
        return _expand_local(path)
    except OSError as error:
        raise UsageError(f"{path}: {os_cause(error)}. Check its permissions.") from error


def _expand_local(path: str) -> Listing:
    if os.path.isdir(path):
        names, folders = _entries(path)
        return Listing(path, _in_order(names), False, naturally_sorted(folders))
    if os.path.exists(path):
        if not stat.S_ISREG(os.stat(path).st_mode):
            return Listing(path, [_pipe(path, os.open(path, os.O_RDONLY))], named=True)
        return Listing(path, [LocalFile(path)], named=True)
    if pattern := SHARD_PATTERN.fullmatch(path):
        names = glob.glob(glob.escape(pattern["stem"]) + "-*-of-*")
        return Listing(path, _in_order(pick_shards(pattern, names)), named=True)
    if re.search(r"[*?\[]", path):
        matches = glob.glob(path, recursive=True)
        folders = list(filter(os.path.isdir, matches))
        names = list(set(matches).difference(folders))
        if "**" in path:
            names = _once_each(names)
        if not names:
            inside = f"For the files in its folders, give '{path.rstrip('/')}/*'."
            advice = inside if folders else "Check the pattern."
            raise UsageError(f"{path}: no file matches. {advice}")
        return Listing(path, _in_order(names), False, naturally_sorted(folders))
    raise UsageError(f"{path}: no such file or folder. Check the path.")


def exists(path: str) -> bool:
    """False too where a store will not say."""
    if not is_url(path):
        return os.path.exists(path)
    with suppress(NotInStore, Denied):
        return bool(details_of(path.rstrip("/")))
    return False


def below(folder: str) -> Listing:
    """Every file under a folder, at any depth, but for those in hidden folders."""
    if is_url(folder):
        from tfrbrowse.storage.locations import remote

        depth = len(folder.rstrip("/"))
        hidden = {file: _HIDDEN_FOLDER.search(file.name, depth) for file in remote.below(folder)}
        left = {file.name[: match.end() - 1] for file, match in hidden.items() if match}
        visible = _sorted([file for file in hidden if not hidden[file]])
        return Listing(folder, visible, False, sorted(left), is_deep=True)
    folders: list[str] = []
    try:
        return Listing(folder, _in_order(list(walk(folder, folders))), False, folders, is_deep=True)
    except OSError as error:
        raise UsageError(f"{error.filename}: {os_cause(error)}. Check its permissions.") from error


def walk(folder: str, left: list[str]) -> Iterator[str]:
    """The files under a local folder. Hidden folders, and links to ones seen, go into `left`."""
    waiting, seen = deque([folder]), set()
    while waiting:
        current = waiting.popleft()
        if (real := os.path.realpath(current)) in seen or _leads_up(current, real, folder):
            left.append(current)
            continue
        seen.add(real)
        names, folders = _entries(current)
        yield from names
        for inner in sorted(folders):
            if os.path.basename(inner).startswith((".", "_")):
                left.append(inner)
            else:
                # Links come last, so that a folder goes by its own name.
                (waiting.append if os.path.islink(inner) else waiting.appendleft)(inner)


def _once_each(names: list[str]) -> list[str]:
    """Without the second sight of a folder through a link."""
    folders = sorted(set(map(os.path.dirname, names)), key=lambda f: (os.path.islink(f), len(f), f))
    kept = set({os.path.realpath(folder): folder for folder in reversed(folders)}.values())
    return [name for name in names if os.path.dirname(name) in kept]


def _leads_up(name: str, real: str, top: str) -> bool:
    return name != top and os.path.realpath(top).startswith(real.rstrip("/") + "/")


def absent_shards(names: list[str]) -> list[str]:
    """Shards of the same sets that do not exist, as against those that were not asked for."""
    missing = missing_shards(names)
    existing: set[str] = set()
    for stem in {shard["stem"] for shard in map(SHARD_NAME.fullmatch, missing) if shard}:
        # A web server may list nothing.
        with suppress(UsageError):
            existing |= {file.name for file in expand(f"{glob.escape(stem)}-*-of-*").files}
    return [name for name in missing if name not in existing]


def _sorted(files: list[InputFile]) -> list[InputFile]:
    by_name = {file.name: file for file in files}
    return [by_name[name] for name in naturally_sorted(by_name)]


def _entries(folder: str) -> tuple[list[str], list[str]]:
    """Its files and its folders."""
    with os.scandir(folder) as scan:
        entries = list(scan)
    # A dangling link is kept, so that reading it reports the lost shard.
    files = [e.path for e in entries if e.is_file() or not os.path.exists(e.path)]
    return files, [entry.path for entry in entries if entry.is_dir()]


def _in_order(names: list[str]) -> list[InputFile]:
    return [LocalFile(name) for name in naturally_sorted(names)]


def _pipe(name: str, descriptor: int) -> InputFile:
    from tfrbrowse.storage.locations.pipes import PipeFile

    if os.isatty(descriptor):
        raise UsageError(f"{name} is a terminal. Pipe a file into it, or name the file.")
    return PipeFile(name, descriptor)

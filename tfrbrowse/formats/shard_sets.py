"""The names of an output's shards, and what an earlier output left under the same name.

`-o train.tfrecord` stands for that file and for every set train.tfrecord-00000-of-0000N, with
their indexes. Whoever reads `train.tfrecord*` reads them all, so a new output replaces them all.
"""

import re
from collections import defaultdict

from tfrbrowse.errors import UsageError
from tfrbrowse.storage.locations.shards import SHARD_PATTERN
from tfrbrowse.storage.output import Destination, files_starting_with

MAX_SHARDS = 99_999
INDEX_ENDING = ".idx"
#: The endings that stay last, so that tar and gzip still know a shard by its name.
_LAST_ENDINGS = re.compile(r"(\.tgz|(\.tar)?(\.(gz|gzip|z|zz|zlib))?)\Z", re.IGNORECASE)


def shard_names(path: str, count: int) -> list[str]:
    if not 0 < count <= MAX_SHARDS:
        raise UsageError(f"--shards {count} is out of range. Give 1 to {MAX_SHARDS:,}.")
    stem, ending = _around_the_numbers(path)
    return [f"{stem}-{index:05}-of-{count:05}{ending}" for index in range(count)]


def shard_pattern(path: str, count: int) -> str:
    """The path that reads those shards, such as train@4."""
    stem, ending = _around_the_numbers(path)
    return f"{stem}@{count}{ending}"


def earlier_files(destination: Destination, *, is_sharded: bool) -> list[str]:
    """The files that an earlier output of this name left, and that the new one must replace."""
    earlier = []
    for count, paths in _sets_named(destination.path).items():
        # A file may be cut into shards beside it, and shards may be joined into one file.
        is_other_form = is_sharded == (count is None)
        read = next((path for path in paths if destination.beside(path).is_input), None)
        if read is None:
            earlier += paths
        elif not is_other_form:
            raise UsageError(
                f"{read} is one of the inputs, and this output would take its place. "
                "Choose another name or folder."
            )
    return earlier


def record_files(path: str) -> list[str]:
    """The files of records that an output of this name would have left."""
    files = (file for files in _sets_named(path).values() for file in files)
    return [file for file in files if not file.endswith((INDEX_ENDING, ".spec"))]


def _sets_named(path: str) -> dict[str | None, list[str]]:
    """With their indexes, by the count in their names. That of a single file is None."""
    stem, ending = _around_the_numbers(path)
    name = re.compile(
        rf"{re.escape(stem)}(?:-\d{{5}}-of-(?P<count>\d{{5}}))?{re.escape(ending)}(?:\.idx|\.spec)?"
    )
    sets: defaultdict[str | None, list[str]] = defaultdict(list)
    for found in files_starting_with(stem):
        if match := name.fullmatch(found):
            sets[match["count"]].append(found)
    if SHARD_PATTERN.fullmatch(path):
        # train@4.tfrecord does not name train.tfrecord.
        sets.pop(None, None)
    return sets


def _around_the_numbers(path: str) -> tuple[str, str]:
    """What comes before and after -00000-of-00004. In train@4.x they go where the @ is."""
    if pattern := SHARD_PATTERN.fullmatch(path):
        return pattern["stem"], pattern["suffix"] or ""
    ending = _LAST_ENDINGS.search(path)
    assert ending
    return path[: ending.start()], ending[0]

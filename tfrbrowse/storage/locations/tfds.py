"""What TensorFlow Datasets says of its shards, in dataset_info.json."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from tfrbrowse.errors import TfrbrowseError
from tfrbrowse.storage import cache
from tfrbrowse.storage.locations import paths
from tfrbrowse.storage.locations.files import InputFile, sizes
from tfrbrowse.storage.locations.shards import SHARD_NAME
from tfrbrowse.storage.locations.splits import tfds_split
from tfrbrowse.storage.tfrecord.framing import OVERHEAD_BYTES

SIDECAR = "dataset_info.json"
#: A split with fewer stored bytes and shards than these is simply read.
LEAST_BYTES, LEAST_SHARDS = 256 << 20, 64
_MOST_SIDECAR_BYTES = 64 << 20
_UNREADABLE = TfrbrowseError, ValueError, LookupError, TypeError, ArithmeticError, RecursionError


class _Split(NamedTuple):
    lengths: list[int]
    payload_bytes: int

    @property
    def stored_bytes(self) -> int:
        return self.payload_bytes + OVERHEAD_BYTES * sum(self.lengths)


def declared_lengths(files: Sequence[InputFile]) -> dict[InputFile, int]:
    """The number of records that the sidecar gives each shard, rightly or not."""
    return {
        file: split.lengths[index]
        for family, split in _described(files)
        for index, file in family.items()
    }


def doubtful_lengths(files: Sequence[InputFile]) -> dict[InputFile, int]:
    """`declared_lengths`, less the splits whose files have just the size that it records."""
    return {
        file: split.lengths[index]
        for family, split in _described(files)
        if sum(size or 0 for size in sizes(list(family.values()))) != split.stored_bytes
        for index, file in family.items()
    }


def shards_of_absent_splits(files: Sequence[InputFile]) -> list[str]:
    """Where the sidecar beside these files lists a split that has no file, its first shard."""
    sets = {file.set_name: file for file in files}
    folder, slash, name = files[0].name.rpartition("/")
    if not all(map(tfds_split, sets)):
        return []
    dataset, ending = name.partition("-")[0], re.sub(r".*\.|-.*", "", name)
    absent = []
    with suppress(*_UNREADABLE):
        for split in _listed_splits(folder + slash + SIDECAR):
            count = len(split["shardLengths"])
            first = f"{folder}{slash}{dataset}-{split['name']}.{ending}-00000-of-{count:05}"
            if count and split["name"] not in map(tfds_split, sets) and not paths.exists(first):
                absent.append(first)
    return absent


def shard_lengths(files: Sequence[InputFile]) -> dict[InputFile, int]:
    """For each split that is all there, and whose files have just the size that it records."""
    found: dict[InputFile, int] = {}
    for family, split in _described(files if cache.is_on() else ()):
        shards, lengths = [family[index] for index in sorted(family)], split.lengths
        stored = [size or 0 for size in sizes(shards)]
        is_worth_it = sum(stored) >= LEAST_BYTES or len(shards) >= LEAST_SHARDS
        fits = (
            len(lengths) == len(shards)
            and sum(stored) == split.stored_bytes
            and all(
                0 < length * OVERHEAD_BYTES <= size or length == size == 0
                for length, size in zip(lengths, stored, strict=True)
            )
        )
        if is_worth_it and fits:
            found.update(zip(shards, lengths, strict=True))
    return found


def _described(files: Sequence[InputFile]) -> Iterator[tuple[dict[int, InputFile], _Split]]:
    """The shards of each split by index, where the sidecar lists as many as their names say."""
    families: dict[tuple[str, int], dict[int, InputFile]] = {}
    names = {file.set_name: file.base_name.partition("-of-")[0] for file in files}
    # TFDS puts a dot before the shard's number. Other sets are passed over whole, which is quick.
    for file in (file for file in files if "." in names[file.set_name]):
        shard = SHARD_NAME.fullmatch(file.name)
        if shard and not shard["suffix"] and int(shard["index"]) < int(shard["count"]):
            family = families.setdefault((shard["stem"], int(shard["count"])), {})
            family[int(shard["index"])] = file
    for (stem, count), family in families.items():
        folder, slash, base = stem.rpartition("/")
        split = _split(folder + slash + SIDECAR, base) if "-" in base and "." in base else None
        if split and len(split.lengths) == count:
            yield family, split


def _listed_splits(path: str) -> list[dict[str, Any]]:
    (sidecar,) = paths.expand(path).files
    with sidecar.open() as stream:
        return json.loads(stream.read(_MOST_SIDECAR_BYTES))["splits"]


def _split(path: str, stem: str) -> _Split | None:
    try:
        name = stem.rpartition(".")[0]
        fitting = (split for split in _listed_splits(path) if name.endswith(f"-{split['name']}"))
        split = max(fitting, key=lambda split: len(split["name"]))
        return _Split(list(map(int, split["shardLengths"])), int(split.get("numBytes", 0)))
    except _UNREADABLE:
        return None

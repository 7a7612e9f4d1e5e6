"""Which split of a dataset a file belongs to, going by its path."""

import re
from collections.abc import Iterable

from tfrbrowse.storage.locations.shards import SHARD_NAME

#: The split of files that stand among splits and belong to none.
OTHER = "other"

_SPLIT_WORD = re.compile(r"(?<![a-z])(train|test|valid|val|dev|eval)(ing|ation)?(?![a-z])")
#: DATASET-SPLIT.FORMAT-00000-of-00001. The name of a dataset has no hyphen, but a split's may.
_TFDS_SHARD = re.compile(r"\w+-(?P<split>[\w.-]+)\.[a-z_]+-\d+-of-\d+")


def tfds_split(path: str) -> str | None:
    shard = _TFDS_SHARD.fullmatch(path.rpartition("/")[2])
    return shard["split"] if shard else None


def named_split(path: str) -> str | None:
    """The split that a file's name, or one of its folders, is called after."""
    if split := tfds_split(path):
        return split
    for part in path.lower().split("/"):
        if word := _SPLIT_WORD.search(part):
            # Hugging Face has splits such as validation_matched, as folders or as sets of shards.
            whole = _without_shard_number(part)
            is_longer_name = word.start() == 0 and re.fullmatch(r"[a-z_]+", whole)
            return whole if is_longer_name else word[0]
    return None


def is_split_name(name: str) -> bool:
    return _SPLIT_WORD.match(name.lower()) is not None and named_split(name) == name.lower()


def splits_in_folder(paths: Iterable[str]) -> dict[str, str | None]:
    """The split of each file, by its path below the folder that holds them all.

    Beside `train`, a sub-folder or a set of shards of any other name is a split too.
    """
    splits = {path: named_split(path) for path in paths}
    if not any(splits.values()):
        return splits
    return {path: split or _neighbouring_split(path) for path, split in splits.items()}


def _neighbouring_split(path: str) -> str | None:
    folder, slash, _ = path.partition("/")
    if slash:
        return folder
    return _without_shard_number(path) if SHARD_NAME.fullmatch(path) else None


def _without_shard_number(name: str) -> str:
    shard = SHARD_NAME.fullmatch(name)
    return shard["stem"] if shard else name

"""What the names of files show about reading them as one: splits, and shards that are missing."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from tfrbrowse.errors import UsageError
from tfrbrowse.storage.locations import paths, splits
from tfrbrowse.storage.locations.files import InputFile
from tfrbrowse.storage.locations.names import some, without_partitions
from tfrbrowse.storage.locations.shards import SHARD_NAME

#: The value of --split that reads every split as one. TFDS reserves the name for the same use.
ALL_SPLITS = "all"
_SAVED_DATASET = re.compile(r"\d+\.shard/\d+\.snapshot$")
_MOST_NAMED = 8


def mark_splits_in_folder(files: Sequence[InputFile], *, reads_partitions: bool) -> None:
    """A folder named split=train is no split where the format reads it as a column."""
    names = [file.set_name.removeprefix(file.root).lstrip("/") for file in files]
    if reads_partitions:
        names = list(map(without_partitions, names))
    split_by_name = splits.splits_in_folder(set(names))
    for file, name in zip(files, names, strict=True):
        file.split = split_by_name[name]


def mark_splits_of_named(files: Sequence[InputFile]) -> None:
    """Only shards have a split. Whoever names train.csv and test.csv means to join them."""
    split_by_set: dict[str, str | None] = {}
    for file in files:
        name = file.set_name.rpartition("/")[2]
        if name not in split_by_set:
            split_by_set[name] = splits.named_split(name) if SHARD_NAME.fullmatch(name) else None
        file.split = split_by_set[name]


def fill_in_splits(files: Sequence[InputFile]) -> None:
    """Afterwards every file has a split or none has, so that no choice of splits loses one."""
    names = splits_of(files)
    for file in files if names else ():
        file.split = file.split or (names[0] if len(names) == 1 else splits.OTHER)


def splits_of(files: Iterable[InputFile]) -> list[str]:
    return list(dict.fromkeys(file.split for file in files if file.split))


def chosen_splits(option: str, known: Sequence[str]) -> set[str]:
    """`option` is a name, several joined by + or commas, or `all`."""
    if not known:
        raise UsageError(
            "--split needs a folder of splits, such as one of TensorFlow Datasets or one with "
            "train/ and test/. Name the files that you want instead."
        )
    if option in known:
        return {option}
    if option == ALL_SPLITS:
        return set(known)
    chosen = {name.strip() for name in re.split(r"[+,]", option)}
    if unknown := sorted(chosen.difference(known)):
        raise UsageError(f"--split {unknown[0]} is not one of {', '.join(known)}.")
    return chosen


def missing_shards(files: Sequence[InputFile]) -> list[str]:
    """Shards of the same sets that do not exist. Naming one shard alone asks for no others."""
    if len(files) == 1 and not files[0].root:
        return []
    sets: defaultdict[str, set[str]] = defaultdict(set)
    for file in files:
        sets[file.set_name].add(file.name)
    doubtful = [names for names in sets.values() if not _is_whole_set(names)]
    return paths.absent_shards([name for names in doubtful for name in sorted(names)])


def _is_whole_set(names: set[str]) -> bool:
    """Told without reading each of ten thousand names. Their numbers have one width."""
    last = SHARD_NAME.fullmatch(max(names))
    return last is not None and int(last["index"]) + 1 == int(last["count"]) == len(names)


def describe_missing(names: Sequence[str]) -> str:
    return f"{some(names)} {'is' if len(names) == 1 else 'are'} missing from the shards"


def describe_splits(place: str, names: Sequence[str]) -> str:
    return f"{place} holds the splits {some(names, _MOST_NAMED)}"


def other_mixtures(files: Sequence[InputFile]) -> Iterator[str]:
    """Notices of files that are read as one, and may not belong together."""
    files = list({file.set_name: file for file in files}.values())
    for file in files:
        if _SAVED_DATASET.search(file.name):
            yield (
                f"{file.name} is from tf.data.Dataset.save, so its records are the tensors of "
                "each element, and no Examples. Open the folder with tf.data.Dataset.load."
            )
            break
    by_split: defaultdict[str | None, list[str]] = defaultdict(list)
    for file in files:
        if file.root:
            by_split[file.split].append(file.below_root)
    groupings: dict[str, Callable[[str], str | None]] = {
        "the folders": _folder,
        "the sets of shards": _shard_set,
    }
    for names in by_split.values():
        for what, group_of in groupings.items():
            groups = list(dict.fromkeys(filter(None, map(group_of, names))))
            if len(groups) > 1:
                listed = some(groups, _MOST_NAMED)
                yield f"Read {what} {listed} as one. For one alone, give a narrower path."
                return


def _folder(name: str) -> str:
    """Folders named KEY=VALUE are parts of one table, as N.shard are of a saved dataset."""
    parts = os.path.dirname(without_partitions(name)).split("/")
    return "/".join(part for part in parts if not part.endswith(".shard"))


def _shard_set(name: str) -> str | None:
    shard = SHARD_NAME.fullmatch(name)
    return shard and f"{shard['stem']}@{int(shard['count'])}{shard['suffix'] or ''}"

"""The datasets that a folder holds, where it holds more than one, and what each is called."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial

from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.errors import TfrbrowseError
from tfrbrowse.formats import registry
from tfrbrowse.formats.source import Source
from tfrbrowse.records.record import FeatureKey, Record
from tfrbrowse.storage.locations.shards import SHARD_NAME
from tfrbrowse.storage.locations.splits import tfds_split

#: So many sets of files are looked into before the first paint, to see if they belong together.
_MOST_COMPARED = 8
#: Records may lack some keys. Those of one dataset still share at least this part of them.
_SHARED_KEYS = 0.5
_MOST_NEIGHBOURS = 50
_DIGITS = re.compile(r"\d+")


@dataclass(frozen=True)
class Choice:
    """A line of the list of datasets."""

    title: str
    paths: tuple[str, ...]
    split: str | None = None
    #: What it shows. Without this, the list finds out for itself.
    note: str = ""


def title_of(dataset: Dataset, source: Source) -> str:
    """Such as "bridge_dataset train". `source` is the file that the cursor is in."""
    file = source.file
    if len(dataset.paths) > 1:
        return file.base_name
    path = dataset.paths[0]
    name = os.path.basename(os.path.abspath(path)) if path != "-" else "stdin"
    if not _is_folder(dataset):
        return name
    # A folder of TensorFlow Datasets is named after its version, and its shards after the data.
    name = file.base_name.partition("-")[0] if tfds_split(file.name) else name
    return f"{name} {file.split}" if file.split else name


def choices_in(dataset: Dataset) -> list[Choice]:
    """None unless the dataset is a folder of unrelated files, or of splits."""
    if not _is_folder(dataset) or dataset.options.split:
        return []
    families = _families(dataset.sources)
    if _are_unrelated(families):
        choices = [_choice_of(family) for family in families] + list(_neighbours(dataset))
        return [*choices, Choice("all as one", dataset.paths, note="every TFRecord file in turn")]
    if len(dataset.splits) > 1:
        everything = Choice("all splits", dataset.paths, note="as one, in turn")
        return [*_splits_of(dataset), everything]
    return []


def _is_folder(dataset: Dataset) -> bool:
    is_one_plain_path = len(dataset.paths) == 1 and not re.search(r"[*?\[@]", dataset.paths[0])
    is_folder = dataset.sources[0].file.root or os.path.isdir(dataset.paths[0])
    return bool(is_one_plain_path and is_folder)


def _families(sources: Sequence[Source]) -> list[list[Source]]:
    """The sets of files whose names differ only in their numbers."""
    families: dict[str, list[Source]] = {}
    without_digits = cache(partial(_DIGITS.sub, ""))
    for source in sources:
        families.setdefault(without_digits(source.file.set_name), []).append(source)
    return list(families.values())


def _are_unrelated(families: list[list[Source]]) -> bool:
    # Other formats are typed as a whole before they give a record, and remote reads are slow.
    firsts = [family[0] for family in families]
    local = [first for first in firsts if first.format == "tfrecord" and not first.file.remote]
    if len(local) < 2:
        return False
    spread = local[:: -(-len(local) // _MOST_COMPARED)]
    key_sets = [keys for keys in map(_first_keys, spread) if keys]
    return any(
        len(keys & key_sets[0]) < _SHARED_KEYS * min(len(keys), len(key_sets[0]))
        for keys in key_sets
    )


def _first_keys(source: Source) -> set[FeatureKey]:
    with suppress(TfrbrowseError):
        alone = Dataset([source.file.name])
        if alone.reach(0) and (payload := alone.payload(0)):
            return set(Record(payload).keys())
    return set()


def _choice_of(family: list[Source]) -> Choice:
    file, paths = family[0].file, tuple(source.file.name for source in family)
    title = file.below_root
    shard = SHARD_NAME.fullmatch(title)
    if shard and int(shard["count"]) == len(family):
        title = f"{shard['stem']}@{len(family)}{shard['suffix'] or ''}"
        return Choice(title, (file.name.removesuffix(file.below_root) + title,))
    return Choice(title if len(family) == 1 else f"{title} and {len(family) - 1:,} more", paths)


def _splits_of(dataset: Dataset) -> list[Choice]:
    first_of_split = {source.file.split: source for source in reversed(dataset.sources)}
    return [
        Choice(title_of(dataset, first_of_split[split]), dataset.paths, split)
        for split in sorted(dataset.splits, key=lambda split: not split.startswith("train"))
    ]


def _neighbours(dataset: Dataset) -> Iterator[Choice]:
    """What reading the folder as one passes over: its sub-folders, and tables."""
    if any(os.sep in source.file.below_root for source in dataset.sources):
        return
    read = {source.file.base_name for source in dataset.sources}
    names = sorted(set(os.listdir(dataset.paths[0])) - read)
    for name in [name for name in names if not name.startswith((".", "_"))][:_MOST_NEIGHBOURS]:
        path, format = (
            os.path.join(dataset.paths[0], name),
            registry.by_extension(name, writing=False),
        )
        if os.path.isdir(path):
            with suppress(TfrbrowseError):
                inner = Dataset([path])
                yield from _splits_of(inner) or [Choice(f"{name}/", (path,))]
        elif format and format.name in ("csv", "tsv", "jsonl", "parquet", "arrow"):
            yield Choice(name, (path,))

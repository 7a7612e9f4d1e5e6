"""What names alone show about sidecars. Most data has none, and is spared loading their readers."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import compress

from tfrbrowse.errors import UsageError
from tfrbrowse.storage.locations.paths import exists, is_url
from tfrbrowse.storage.prefetching import ahead

_SHARD_NUMBERS = re.compile(r"-\d+-of-\d+|@\d+")
_COMPRESSED = re.compile(r"\.(gz|gzip|z|zz|zlib)$", re.IGNORECASE)
_SIDECAR_ENDINGS = (".pbtxt", "features.json", "mixer.json", "tfrbrowse.yaml", ".spec")
_SHARED_CLASS_FILES = ("label_map.pbtxt", "features.json", "tfrbrowse.yaml")
#: Asking a store for the sidecars of one set of files takes a round trip.
_MOST_REMOTE_SETS = 8


def folder_of(path: str) -> str:
    """It ends with a slash, or is empty for the current folder."""
    return path[: path.rfind("/") + 1]


def stem_of(path: str) -> str:
    """What a file's own sidecars start with: `train`, for train.tfrecord-00001-of-00004.gz."""
    name = path.rpartition("/")[2]
    return os.path.splitext(_COMPRESSED.sub("", _SHARD_NUMBERS.sub("", name)))[0]


def may_hold_sidecars(folder: str) -> bool:
    """A store is not listed, since it may refuse or be huge."""
    return is_url(folder) or bool(_local_sidecars(folder))


def representatives(data_paths: Sequence[str]) -> list[str | None]:
    """For each file, the first one that has the same lists of classes. None if it has none."""
    by_folder: defaultdict[str, list[str]] = defaultdict(list)
    for path in data_paths:
        by_folder[folder_of(path)].append(path)
    stores = [folder for folder in by_folder if is_url(folder)]
    has_few_sets = bool(stores) and len(set(map(_set_of, data_paths))) <= _MOST_REMOTE_SETS
    described = stores if has_few_sets or len(by_folder) == 1 else _with_shared_classes(stores)

    representative: dict[str, str] = {}
    for folder, files in by_folder.items():
        sidecars = [] if is_url(folder) else _local_sidecars(folder)
        if not sidecars and folder not in described:
            continue
        # A sidecar of one set of files starts with their stem, and then a dot, a dash or a _.
        owners = {name[: cut.start()] for name in sidecars for cut in re.finditer("[._-]", name)}
        firsts: dict[str, str] = {}
        for path in files:
            stem = stem_of(path) if has_few_sets or len(sidecars) > 1 else ""
            representative[path] = firsts.setdefault(
                stem if has_few_sets or stem in owners else "", path
            )
    return [representative.get(path) for path in data_paths]


def _set_of(path: str) -> tuple[str, str]:
    return folder_of(path), stem_of(path)


def _with_shared_classes(stores: list[str]) -> list[str]:
    """If none of the first folders has classes, they are taken for the parts of one table."""

    def has_classes(folder: str) -> bool:
        with suppress(UsageError):
            return any(exists(folder + name) for name in _SHARED_CLASS_FILES)
        return False

    found = list(ahead(has_classes, stores[:_MOST_REMOTE_SETS]))
    if any(found):
        found += ahead(has_classes, stores[_MOST_REMOTE_SETS:])
    return list(compress(stores, found))


def _local_sidecars(folder: str) -> list[str]:
    try:
        return [name for name in os.listdir(folder or ".") if name.endswith(_SIDECAR_ENDINGS)]
    except OSError:
        return []

"""What names alone show about sidecars. Most data has none, and is spared loading their readers."""

import os
import re

from tfrbrowse.storage.locations.paths import is_url

_SHARD_NUMBERS = re.compile(r"-\d+-of-\d+|@\d+")
_COMPRESSED = re.compile(r"\.(gz|gzip|z|zz|zlib)$", re.IGNORECASE)
_SIDECAR_ENDINGS = (".pbtxt", "features.json", "mixer.json", "tfrbrowse.yaml", ".spec")


def folder_of(path: str) -> str:
    """It ends with a slash, or is empty for the current folder."""
    return path[: path.rfind("/") + 1]


def stem_of(path: str) -> str:
    """What a file's own sidecars start with: `train`, for train.tfrecord-00001-of-00004.gz."""
    name = path.rpartition("/")[2]
    return os.path.splitext(_COMPRESSED.sub("", _SHARD_NUMBERS.sub("", name)))[0]


def may_hold_sidecars(folder: str) -> bool:
    """A store is not listed, since it may refuse or be huge."""
    if is_url(folder):
        return True
    try:
        return any(name.endswith(_SIDECAR_ENDINGS) for name in os.listdir(folder or "."))
    except OSError:
        return False

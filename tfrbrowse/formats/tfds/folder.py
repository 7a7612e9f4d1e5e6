"""A TFDS folder as it is now: the input's, or one that the output would replace or add to."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from tfrbrowse.content.small_files import read_optional_text
from tfrbrowse.formats.tfds.layout import Leaf, leaves_of
from tfrbrowse.storage.locations.sidecar_names import folder_of
from tfrbrowse.storage.locations.splits import tfds_split
from tfrbrowse.storage.output import files_starting_with
from tfrbrowse.storage.tfrecord.identify import named_like_tfrecord

INFO = "dataset_info.json"
FEATURES = "features.json"
METADATA = "metadata.json"
LICENSE = "LICENSE"
_LABELS_ENDING = ".labels.txt"


@dataclass(frozen=True)
class Folder:
    #: Empty for the current folder, and otherwise with a slash at its end.
    prefix: str

    @classmethod
    def at(cls, path: str) -> "Folder":
        return cls(path.rstrip("/") + "/")

    @classmethod
    def holding(cls, file: str) -> "Folder":
        return cls(folder_of(file))

    def text(self, name: str) -> str | None:
        return read_optional_text(self.prefix + name)

    @cached_property
    def info(self) -> dict[str, Any]:
        """Empty if it has none. Hugging Face has a file of the same name, in another form."""
        info = self._json(INFO)
        is_ours = isinstance(info.get("name"), str) and isinstance(info.get("splits"), list)
        return info if is_ours and all(_is_split(split) for split in info["splits"]) else {}

    @property
    def name(self) -> str | None:
        return self.info.get("name")

    @property
    def splits(self) -> dict[str, dict[str, Any]]:
        return {split["name"]: split for split in self.info.get("splits", ())}

    @cached_property
    def leaves(self) -> dict[str, Leaf]:
        try:
            return {leaf.name: leaf for leaf in leaves_of(self._json(FEATURES))}
        except (ValueError, TypeError, AttributeError, KeyError, RecursionError):
            return {}

    def files_of(self, *dataset_names: str | None) -> list[str]:
        """The paths of the shards of these datasets, and of the files that describe them."""
        names = "|".join(re.escape(name) for name in dataset_names if name)
        shard = re.compile(rf"({names})-[\w-]+\.\w+-\d+-of-\d+(\.idx)?")

        def belongs(name: str) -> bool:
            is_sidecar = name in (INFO, FEATURES) or (
                bool(self.info) and (name == METADATA or name.endswith(_LABELS_ENDING))
            )
            return is_sidecar or shard.fullmatch(name) is not None

        paths = files_starting_with(self.prefix)
        return [path for path in paths if belongs(path.removeprefix(self.prefix))]

    def other_records(self) -> str | None:
        """Some TFRecord file in it that is not named as a shard of TFDS is."""
        files = filter(named_like_tfrecord, files_starting_with(self.prefix))
        return next((path for path in files if not tfds_split(path.removesuffix(".idx"))), None)

    def _json(self, name: str) -> dict[str, Any]:
        try:
            content = json.loads(self.text(name) or "{}")
        except (ValueError, RecursionError):
            return {}
        return content if isinstance(content, dict) else {}


def _is_split(split: object) -> bool:
    return isinstance(split, dict) and isinstance(split.get("name"), str)

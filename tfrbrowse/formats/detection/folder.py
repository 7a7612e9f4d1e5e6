"""A folder of annotations and pictures as one input, or as one input for each of its splits."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property

from tfrbrowse.errors import UsageError
from tfrbrowse.formats.images import named_like_image
from tfrbrowse.storage.locations import paths, splits
from tfrbrowse.storage.locations.files import FileGroup, InputFile, LocalFile


class AnnotationFolder(FileGroup):
    """It sees all the files of the folder, so that every split numbers the classes alike."""

    def __init__(self, name: str, files: list[InputFile]) -> None:
        if not files or not all(isinstance(file, LocalFile) for file in files):
            raise UsageError(f"{name} is no local folder of annotations. Name one.")
        super().__init__(name, files)
        self.paths = _visible(files)
        #: The folder itself, where a pattern or one file was named.
        self.home = name if os.path.isdir(name) else os.path.dirname(files[0].name) or "."
        self._split_by_path: Mapping[str, str] = {}
        self._share = 1.0

    @cached_property
    def size(self) -> int:
        return int(self._share * sum(file.size or 0 for file in self.members))

    def divided(self, listed: Mapping[str, str | None]) -> list["AnnotationFolder"]:
        """One input for each split. `listed` gives the split of the file behind each record.

        Where it names no split at all, the names of the sub-folders may.
        """
        if not any(listed.values()):
            below = {path: os.path.relpath(path, self.home) for path in listed}
            by_folder = splits.splits_in_folder({_folder_of(name) for name in below.values()})
            listed = {path: by_folder[_folder_of(name)] for path, name in below.items()}
        if not any(listed.values()):
            return [self]
        split_by_path = {os.path.abspath(p): split or splits.OTHER for p, split in listed.items()}
        parts = []
        for split, count in Counter(split_by_path.values()).items():
            part = AnnotationFolder(self.name, self.members)
            part.split, part._split_by_path = split, split_by_path
            part._share = count / len(split_by_path)
            parts.append(part)
        return parts

    def holds(self, *record_paths: str | None) -> bool:
        """Whether the record that these files make is in this split. The first known one decides.

        A record of no known split is in the first, so that it is read once and not lost.
        """
        if not self._split_by_path:
            return True
        for path in filter(None, record_paths):
            if split := self._split_by_path.get(os.path.abspath(path)):
                return split == self.split
        return self.split == next(iter(self._split_by_path.values()))

    def ending_in(self, extension: str) -> list[str]:
        return [path for path in self.paths if path.lower().endswith(extension)]

    def pictures(self, images: str | None, *usual_folders: str) -> list[str]:
        """Those in --images; failing that its own; failing that those in a usual folder."""
        if images:
            return _pictures_below(images)
        found = list(filter(named_like_image, self.paths))
        for folder in filter(os.path.isdir, usual_folders):
            found = found or _pictures_below(folder)
        return found


def stem_of(path: str) -> str:
    return os.path.splitext(base_name(path))[0]


def base_name(path: str) -> str:
    """Annotations are often made on Windows."""
    return re.split(r"[/\\]", path)[-1]


def _folder_of(path: str) -> str:
    """Ending in a slash. A picture's own name, such as train_17.jpg, makes no split."""
    return path[: path.rfind("/") + 1]


def _pictures_below(folder: str) -> list[str]:
    return list(filter(named_like_image, _visible(paths.below(folder).files)))


def _visible(files: Iterable[InputFile]) -> list[str]:
    return [file.name for file in files if not file.base_name.startswith(".")]

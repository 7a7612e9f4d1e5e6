"""What the readers of annotations share."""

import math
import os
import threading
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Generic, TypeVar, cast

from tfrbrowse.formats.contract import Notify, Part, Reader
from tfrbrowse.formats.detection.examples import AnnotatedPicture, example_of
from tfrbrowse.formats.embedding import local_folder
from tfrbrowse.formats.making import Maker, parts_of
from tfrbrowse.formats.options import ReadOptions
from tfrbrowse.storage.locations.files import InputFile
from tfrbrowse.storage.tfrecord.scanning import Damage

_File = TypeVar("_File", bound=InputFile)
#: What a format keeps of each record between listing it and making it.
_Entry = TypeVar("_Entry")


class AnnotationReader(Reader, Generic[_File, _Entry]):
    """It lists the records of all its files first, since the classes are numbered over them all."""

    files: Sequence[_File]

    def __init__(self, files: Sequence[InputFile], options: ReadOptions, notify: Notify) -> None:
        super().__init__(files, options, notify)
        self.images = local_folder(options.images) if options.images else None
        #: Names by number, once the records are listed.
        self.classes: dict[int, str] = {}
        self._listing = threading.Lock()
        self._entries: Mapping[_File, Sequence[_Entry | Damage]] | None = None
        self._has_met_tiff = False

    @abstractmethod
    def list_entries(self) -> Mapping[_File, Sequence[_Entry | Damage]]:
        """Sets `classes`, and gives for each file an entry for each of its records."""

    @abstractmethod
    def picture(self, entry: _Entry) -> AnnotatedPicture | Damage: ...

    def parts(self, file: InputFile) -> Iterator[Part]:
        entries = self._listed()[cast(_File, file)]
        entries_done = bytes_done = 0

        def makers() -> Iterator[tuple[int, Maker]]:
            nonlocal entries_done
            for entry in entries:
                entries_done += 1
                yield self._maker(entry if isinstance(entry, Damage) else self.picture(entry))

        for part in parts_of(makers()):
            bytes_before, bytes_done = bytes_done, (file.size or 0) * entries_done // len(entries)
            yield replace(part, stored_bytes=bytes_done - bytes_before)

    def listed_classes(self) -> dict[int, str]:
        self._listed()
        return self.classes

    def learn_classes(self, found: dict[int, str], where: str) -> dict[int, int]:
        """Joins one input's classes to the others' by name. Gives the new number of each."""
        numbers = {name: number for number, name in self.classes.items()}
        labels = {}
        for number, name in found.items():
            label = number if self.classes.get(number) == name else numbers.get(name, number)
            if self.classes.get(label, name) != name:
                label = max(self.classes) + 1
            self.classes[label], labels[number] = name, label
        if moved := [number for number, label in labels.items() if number != label]:
            self.notify(
                "The inputs' classes are matched by name, since their numbers differ. "
                f"'{found[moved[0]]}' is {moved[0]} in {where}, and is read as {labels[moved[0]]}."
            )
        return labels

    def _maker(self, picture: AnnotatedPicture | Damage) -> tuple[int, Maker]:
        if isinstance(picture, Damage):
            return 0, picture
        if picture.path.lower().endswith((".tif", ".tiff")) and not self._has_met_tiff:
            self._has_met_tiff = True
            self.notify(
                f"TIFF files such as {picture.path} are stored as PNG, with the same pixels, "
                "since TensorFlow reads no TIFF."
            )
        size = os.path.getsize(picture.path) if os.path.isfile(picture.path) else 0
        # A worker may run in another folder.
        path = os.path.abspath(picture.path)
        return size, partial(example_of, picture, path, self.options.boxes_on)

    def _listed(self) -> Mapping[_File, Sequence[_Entry | Damage]]:
        with self._listing:
            if self._entries is None:
                self._entries = self.list_entries()
            return self._entries


def finite_number(value: object, what: str) -> float:
    """Raises ValueError, with the cause."""
    if value is None:
        raise ValueError(f"{what} is missing")
    try:
        is_scalar = isinstance(value, str | int | float) and not isinstance(value, bool)
        number = float(value) if is_scalar else math.nan  # type: ignore[arg-type]
    except (ValueError, OverflowError):
        number = math.nan
    if not math.isfinite(number):
        raise ValueError(f"{what} is {value!r:.40}, not a number")
    return number

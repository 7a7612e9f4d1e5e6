"""YOLO in: a text file for each picture, with a line for each object, in fractions of the picture.

A line is a class and then a box's centre and size, or the corners of an outline.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from tfrbrowse.content.small_files import read_text
from tfrbrowse.description.sidecars.label_map import MAX_CLASSES
from tfrbrowse.display.values import counted
from tfrbrowse.errors import UsageError
from tfrbrowse.formats.contract import Notify
from tfrbrowse.formats.detection.classes import find_classes, is_yaml, read_classes, read_yaml
from tfrbrowse.formats.detection.examples import AnnotatedBox, AnnotatedPicture, fault
from tfrbrowse.formats.detection.folder import AnnotationFolder, stem_of
from tfrbrowse.formats.detection.reading import AnnotationReader, finite_number
from tfrbrowse.storage.locations import paths
from tfrbrowse.storage.locations.files import InputFile
from tfrbrowse.storage.locations.splits import named_split
from tfrbrowse.storage.tfrecord.scanning import Damage

_CLASS_FILES = ("data.yaml", "dataset.yaml", "classes.txt", ".names", ".labels")
_SPLIT_FOLDERS = {"images", "labels", "train", "val", "valid", "test", "obj_train_data"}
#: A picture that several of these list is in the first.
_SPLITS = ("train", "val", "valid", "test")
_BOX_FIELDS = ("x", "y", "the width", "the height")
#: A box that touches an edge passes it by this much, from the rounding of its centre and size.
_ROUNDING = 1e-4
#: No fraction of a picture is this large, even where a box sticks out of it.
_LARGEST_FRACTION = 2
#: So many lines of a set show whether it has poses.
_SAMPLED_LINES = 100


class _Pair(NamedTuple):
    #: None for a label file whose picture is missing.
    picture: str | None
    #: None for a picture with no objects.
    labels: str | None


def _inputs(path: str, files: list[InputFile], notify: Notify) -> list[AnnotationFolder]:
    folder = AnnotationFolder(path, files)
    members = folder.pictures(None) or folder.ending_in(".txt")
    split_by_place = dict(reversed(list(_listed_places(folder.home))))
    return folder.divided({member: _listed_split(member, split_by_place) for member in members})


def _listed_places(home: str) -> Iterator[tuple[str, str]]:
    """The pictures and folders that data.yaml, or Darknet's train.txt, puts in each split."""
    settings_file = find_classes([home], ("data.yaml", "dataset.yaml", ".yaml", ".yml"))
    settings = read_yaml(settings_file) if settings_file else {}
    for split in _SPLITS:
        places = settings.get(split) or f"{split}.txt"
        for place in places if isinstance(places, list) else [places]:
            path = _found_below(home, str(place))
            if path and os.path.isfile(path):
                lines = filter(None, map(str.strip, read_text(path).splitlines()))
                found = (_found_below(os.path.dirname(path), line) for line in lines)
                yield from ((picture, split) for picture in found if picture)
            elif path:
                yield path, split


def _found_below(folder: str, listed_path: str) -> str | None:
    """Paths are often those of another machine, so their leading folders are tried without."""
    parts = listed_path.replace("\\", "/").split("/")
    for start in range(len(parts)):
        path = os.path.abspath(os.path.join(folder, *parts[start:]))
        if any(parts[start:]) and os.path.exists(path):
            return path
    return None


def _listed_split(member: str, split_by_place: Mapping[str, str]) -> str | None:
    path = os.path.abspath(member)
    while path not in split_by_place and path != os.path.dirname(path):
        path = os.path.dirname(path)
    return split_by_place.get(path)


class YoloReader(AnnotationReader[AnnotationFolder, _Pair]):
    inputs = staticmethod(_inputs)

    def list_entries(self) -> Mapping[AnnotationFolder, Sequence[_Pair]]:
        whole_folders = {folder.name: folder for folder in self.files}
        pairs = {name: self._pairs(folder) for name, folder in whole_folders.items()}
        self._classes_file: str | None = None
        #: For each picture, the label of each class that its own set lists.
        self._labels: dict[_Pair, dict[int, int]] = {}
        self._with_keypoints: set[_Pair] = set()
        self._has_told_of_shapes = False
        for name, folder in whole_folders.items():
            found_file = _classes_file_near(folder, pairs[name])
            if path := self.options.classes or found_file:
                self._classes_file = path
                if labels := self.learn_classes(read_classes(path), path):
                    self._labels |= dict.fromkeys(pairs[name], labels)
            if _has_keypoints(pairs[name], [found_file, self.options.classes]):
                self._with_keypoints.update(pairs[name])
        if not self._classes_file:
            self.notify("No data.yaml or classes.txt names the classes. --classes FILE does.")
            pictures = (self.picture(pair) for own in pairs.values() for pair in own)
            boxes = (
                box
                for found in pictures
                if isinstance(found, AnnotatedPicture)
                for box in found.boxes
            )
            self.classes = {box.label: box.text for box in boxes}
        return {
            folder: [pair for pair in pairs[folder.name] if folder.holds(*pair)]
            for folder in self.files
        }

    def picture(self, entry: _Pair) -> AnnotatedPicture | Damage:
        if entry.picture is None:
            return fault(entry.labels or "", "its image is missing")
        try:
            lines = read_text(entry.labels).splitlines() if entry.labels else []
        except UsageError as error:
            return fault("", str(error).rstrip("."))
        boxes = []
        for line, text in enumerate(lines, 1):
            try:
                if fields := text.split():
                    boxes.append(self._box(fields, entry))
            except ValueError as error:
                return fault(f"{entry.labels}, line {line}", error)
        name = os.path.basename(entry.picture)
        return AnnotatedPicture(
            entry.labels or "", entry.picture, name, name, boxes, in_pixels=False
        )

    def _box(self, fields: list[str], pair: _Pair) -> AnnotatedBox:
        labels = self._labels.get(pair)
        index = finite_number(fields[0], "the class")
        label = int(index) + 1 if labels is None else labels.get(int(index) + 1, 0)
        name = self.classes.get(label) if self._classes_file else str(label - 1)
        sides = self._sides(fields[1:], pair in self._with_keypoints)
        if name is None or not index.is_integer() or not 0 < label < MAX_CLASSES:
            known = self._classes_file or "0, 1, 2 ..."
            raise ValueError(f"the class {fields[0]} is not in {known}")
        return AnnotatedBox(list(map(_snapped_to_edge, sides)), label, name)

    def _sides(self, fields: list[str], has_keypoints: bool) -> tuple[float, float, float, float]:
        is_outline = len(fields) >= 6 and len(fields) % 2 == 0 and not has_keypoints
        if is_outline:
            numbers = [finite_number(field, "a corner") for field in fields]
            xs, ys = numbers[0::2], numbers[1::2]
            sides = min(xs), min(ys), max(xs), max(ys)
        elif len(fields) == 4 or (len(fields) > 4 and has_keypoints):
            numbers = x, y, width, height = list(map(finite_number, fields, _BOX_FIELDS))
            sides = x - width / 2, y - height / 2, x + width / 2, y + height / 2
        else:
            raise ValueError(
                f"{len(fields) + 1} fields, where a box has 5 (class, x, y, width, height) and an "
                "outline a class and three corners or more"
            )
        if max(numbers) > _LARGEST_FRACTION:
            raise ValueError("the box is in pixels, where YOLO has fractions of the picture")
        if len(fields) > 4 and not self._has_told_of_shapes:
            self._has_told_of_shapes = True
            what = "outlines, which give their boxes" if is_outline else "key points"
            self.notify(f"Not carried over from the objects: {what}.")
        return sides

    def _pairs(self, folder: AnnotationFolder) -> list[_Pair]:
        home = os.path.abspath(folder.home)
        pictures = folder.pictures(self.images, _with_folder_renamed(home, "labels", "images"))
        label_files = {_without_ending(path): path for path in _text_files(folder)}
        by_stem = {os.path.basename(place): place for place in label_files}
        # Only then can a stem alone tell which picture a label file is for.
        are_stems_unique = len(by_stem) == len(label_files)
        are_stems_unique &= len(set(map(stem_of, pictures))) == len(pictures)

        pairs = []
        for picture in pictures:
            own_place = _without_ending(picture)
            places = [_with_folder_renamed(own_place, "images", "labels"), own_place]
            elsewhere = by_stem.get(stem_of(picture)) if are_stems_unique else None
            if self.images:
                below_images = os.path.relpath(picture, self.images)
                places.insert(0, _without_ending(os.path.join(home, below_images)))
            elif elsewhere and _are_of_one_split(own_place, elsewhere):
                places.append(elsewhere)
            labels = next((label_files[place] for place in places if place in label_files), None)
            pairs.append(_Pair(picture, labels))

        used = {pair.labels for pair in pairs if pair.labels}
        if not used:
            raise UsageError(
                f"{folder.name} has no picture with a .txt file of the same name, beside it or "
                "under labels/. Name a YOLO folder, or say where the pictures are with --images."
            )
        if unlabelled := [pair.picture for pair in pairs if pair.labels is None]:
            self.notify(
                f"Kept {counted(len(unlabelled), 'picture')} with no label file, such as "
                f"{unlabelled[0]}, as having no objects."
            )
        orphans = [path for path in label_files.values() if path not in used and _is_labels(path)]
        return [*pairs, *(_Pair(None, path) for path in orphans)]


def _has_keypoints(pairs: Sequence[_Pair], settings_files: Sequence[str | None]) -> bool:
    """One outline that touches the picture's edges may look like a pose, but most cannot."""
    if any(path and is_yaml(path) and "kpt_shape" in read_yaml(path) for path in settings_files):
        return True
    lines = list(filter(None, islice(_points(pairs), _SAMPLED_LINES)))
    return 2 * sum(map(_is_pose, lines)) > len(lines)


def _points(pairs: Sequence[_Pair]) -> Iterator[list[float]]:
    """For each line, the numbers after a class and a box. Faults are left for the real reading."""
    for pair in pairs:
        with suppress(UsageError, ValueError):
            lines = read_text(pair.labels).splitlines() if pair.labels else []
            yield from (list(map(float, line.split()[5:])) for line in lines if line.strip())


def _is_pose(points: list[float]) -> bool:
    """Each key point has an x, a y, and 0, 1 or 2 for how well it is seen."""
    return len(points) % 3 == 0 and set(points[2::3]) <= {0, 1, 2}


def _text_files(folder: AnnotationFolder) -> list[str]:
    """Its own, and where it is under images/, those of its twin under labels/."""
    found = folder.ending_in(".txt")
    home = os.path.abspath(folder.home)
    twin = _with_folder_renamed(home, "images", "labels")
    if twin != home and os.path.isdir(twin):
        found += [
            file.name
            for file in paths.below(twin).files
            if file.name.lower().endswith(".txt") and not file.base_name.startswith(".")
        ]
    return found


def _classes_file_near(folder: AnnotationFolder, pairs: Sequence[_Pair]) -> str | None:
    label_folders = dict.fromkeys(os.path.dirname(pair.labels) for pair in pairs if pair.labels)
    names = (*_CLASS_FILES, "labels.txt", ".yaml", ".yml")
    if found := find_classes([folder.home, *label_folders], names):
        return found
    if _SPLIT_FOLDERS.isdisjoint(os.path.abspath(folder.home).split("/")[-2:]):
        return None
    # A split, such as images/train, is at most two folders below the dataset's own.
    above = [os.path.normpath(os.path.join(folder.home, up)) for up in ("..", "../..")]
    return find_classes(above, _CLASS_FILES)


def _are_of_one_split(picture: str, labels: str) -> bool:
    shared = os.path.commonpath([picture, labels])
    splits = {named_split(os.path.dirname(path).removeprefix(shared)) for path in (picture, labels)}
    return len(splits - {None}) < 2


def _snapped_to_edge(side: float) -> float:
    return min(max(side, 0), 1) if -_ROUNDING < side < 1 + _ROUNDING else side


def _without_ending(path: str) -> str:
    return os.path.splitext(os.path.abspath(path))[0]


def _with_folder_renamed(path: str, old: str, new: str) -> str:
    """Only the last folder named `old` is renamed."""
    before, found, after = f"{path}/".rpartition(f"/{old}/")
    return f"{before}/{new}/{after}".rstrip("/") if found else path


def _is_labels(path: str) -> bool:
    """And not a list of classes or of pictures, or notes."""
    try:
        numbers = list(map(float, read_text(path).strip().partition("\n")[0].split()))
    except (UsageError, ValueError):
        return False
    return len(numbers) != 1

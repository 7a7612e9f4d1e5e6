"""COCO in: one JSON file. A box is its top left corner and its size, in pixels from 0."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tfrbrowse.errors import DataError, UsageError
from tfrbrowse.formats.common.reading import content_of
from tfrbrowse.formats.contract import Notify
from tfrbrowse.formats.detection.examples import LABEL, AnnotatedBox, AnnotatedPicture, fault
from tfrbrowse.formats.detection.reading import AnnotationReader, finite_number
from tfrbrowse.formats.embedding import Folders, NotFound
from tfrbrowse.records.record import Dtype
from tfrbrowse.storage.locations.files import InputFile
from tfrbrowse.storage.locations.splits import named_split
from tfrbrowse.storage.tfrecord.scanning import BLOCK_BYTES, Damage, StreamFault

_JsonObject = dict[str, Any]

_EXTRAS: dict[str, Dtype] = {"area": "float", "is_crowd": "int64"}
_KEPT_OF_ANNOTATIONS = {"id", "image_id", "category_id", "bbox", "area", "iscrowd"}
_KEPT_OF_IMAGES = {"id", "file_name", "width", "height"}


class _Entry(NamedTuple):
    image: _JsonObject
    annotations: list[_JsonObject]
    folders: Folders
    #: The label of each category that its file lists.
    labels: dict[int | None, int]


def _inputs(path: str, files: list[InputFile], notify: Notify) -> list[InputFile]:
    """One file, or a folder with one file for each split."""
    if len(files) == 1:
        return files
    found = [file for file in files if file.name.lower().endswith(".json")]
    if len(found) == 1:
        return found
    splits = [named_split(file.name.removeprefix(path)) for file in found]
    if not found or None in splits or len(set(splits)) < len(found):
        advice = f"Name one, such as {found[0].name}." if found else "Name the annotations."
        raise UsageError(f"{path} has {len(found) or 'no'} JSON files. {advice}")
    for file, split in zip(found, splits, strict=True):
        file.split = split
    return found


class CocoReader(AnnotationReader[InputFile, _Entry]):
    inputs = staticmethod(_inputs)

    def list_entries(self) -> Mapping[InputFile, Sequence[_Entry | Damage]]:
        self._used_labels: set[int | None] = set()
        entries = {file: self._entries_of(file) for file in self.files}
        # The Object Detection API keeps 0 for the background. Roboflow lists a parent class there.
        if 0 not in self._used_labels:
            self.classes.pop(0, None)
        elif 0 in self.classes:
            self.notify(
                f"'{self.classes[0]}' keeps its id of 0, which the Object Detection API takes "
                f"for the background. To number from 1, give --put '{LABEL}={LABEL} + 1'."
            )
        return entries

    def picture(self, entry: _Entry) -> AnnotatedPicture | Damage:
        image = entry.image
        name, origin = image.get("file_name"), f"image {image['id']}"
        try:
            if not isinstance(name, str):
                raise ValueError("it has no file_name")
            path = entry.folders.find(name)
            origin += f" ({name})"
            # Some tools write 0 for a size that they do not know.
            width = finite_number(image.get("width") or 0, "width") or None
            height = finite_number(image.get("height") or 0, "height") or None
            boxes = [self._box(annotation, entry.labels) for annotation in entry.annotations]
        except (ValueError, NotFound) as error:
            return fault(origin, error)
        return AnnotatedPicture(
            origin, path, name, str(image["id"]), boxes, (width, height), extras=_EXTRAS
        )

    def _box(self, annotation: _JsonObject, labels: dict[int | None, int]) -> AnnotatedBox:
        which = _called(annotation)
        category, bbox = annotation.get("category_id"), annotation.get("bbox")
        label = labels.get(_class_number(category))
        if label is None or label not in self.classes:
            raise ValueError(f"{which} has the category {category!r:.40}, which is not listed")
        if not isinstance(bbox, list) or len(bbox) != 4:
            raise ValueError(f"{which} has no bbox of four numbers")
        x, y, width, height = (finite_number(side, f"a side of {which}") for side in bbox)
        area = annotation.get("area")
        area = width * height if area is None else finite_number(area, f"the area of {which}")
        is_crowd = int(annotation.get("iscrowd") not in (None, 0, "0"))
        return AnnotatedBox(
            (x, y, x + width, y + height), label, self.classes[label], (area, is_crowd)
        )

    def _entries_of(self, file: InputFile) -> list[_Entry | Damage]:
        document = _document(file)
        images = _objects(document, "images", file, is_required=True)
        annotations = _objects(document, "annotations", file)
        categories = _classes(_objects(document, "categories", file), file)
        labels: dict[int | None, int] = dict(self.learn_classes(categories, file.name).items())
        folders = self._picture_folders(file)

        entries: dict[str, _Entry] = {}
        left_out: set[str] = set()
        for image in images:
            if "id" not in image or str(image["id"]) in entries:
                raise DataError(f"{file.name}: the image {image!r:.80} needs an id of its own.")
            entries[str(image["id"])] = _Entry(image, [], folders, labels)
            left_out |= {f"images' {key}" for key in image.keys() - _KEPT_OF_IMAGES if image[key]}
        faults = []
        for annotation in annotations:
            # Outlines take most of the memory, so they are dropped here.
            unkept = annotation.keys() - _KEPT_OF_ANNOTATIONS
            left_out |= {key for key in unkept if annotation.pop(key)}
            self._used_labels.add(labels.get(_class_number(annotation.get("category_id"))))
            image_id = str(annotation.get("image_id"))
            if image_id in entries:
                entries[image_id].annotations.append(annotation)
            else:
                faults.append(fault(_called(annotation), f"its image, {image_id}, is not listed"))
        if left_out:
            self.notify(f"Not carried over from the annotations: {', '.join(sorted(left_out))}.")
        return [*entries.values(), *faults]

    def _picture_folders(self, file: InputFile) -> Folders:
        if self.images:
            return Folders([self.images])
        if file.remote:
            raise UsageError(f"Say where the pictures of {file.name} are with --images DIR.")
        home = os.path.dirname(file.name)
        return Folders([home, os.path.join(home, "images")])


def _document(file: InputFile) -> object:
    try:
        with content_of(file) as content:
            return json.loads(b"".join(iter(lambda: content.read(BLOCK_BYTES), b"")))
    except (ValueError, StreamFault, RecursionError) as error:
        raise DataError(f"{file.name} is not JSON: {error}. Export it again.") from error


def _objects(
    document: object, name: str, file: InputFile, *, is_required: bool = False
) -> list[_JsonObject]:
    found = document.get(name, None if is_required else []) if isinstance(document, dict) else None
    if not isinstance(found, list) or not all(isinstance(item, dict) for item in found):
        raise DataError(
            f"{file.name} has no list of '{name}'. Name a COCO file such as instances.json."
        )
    return found


def _classes(categories: list[_JsonObject], file: InputFile) -> dict[int, str]:
    classes: dict[int, str] = {}
    for category in categories:
        label, name = _class_number(category.get("id")), category.get("name")
        name = "" if name is None else str(name).strip()
        if label is None or not name or classes.setdefault(label, name) != name:
            raise DataError(
                f"{file.name}: the category {category!r:.80} needs a name and an id of its own."
            )
    return classes


def _called(annotation: _JsonObject) -> str:
    return f"annotation {annotation.get('id', '')}".strip()


def _class_number(value: object) -> int | None:
    try:
        number = finite_number(value, "the id")
    except ValueError:
        return None
    return int(number) if number.is_integer() and 0 <= number < 2**31 else None

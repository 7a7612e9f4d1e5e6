"""Pascal VOC in: an XML file for each picture. A box is its first and last pixels, from 1."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from tfrbrowse.content.small_files import read_bytes, read_text
from tfrbrowse.display.values import counted
from tfrbrowse.errors import UsageError
from tfrbrowse.formats.contract import Notify
from tfrbrowse.formats.detection.classes import LABEL_MAP, find_classes, read_classes
from tfrbrowse.formats.detection.examples import AnnotatedBox, AnnotatedPicture, fault
from tfrbrowse.formats.detection.folder import AnnotationFolder, base_name, stem_of
from tfrbrowse.formats.detection.reading import AnnotationReader, finite_number
from tfrbrowse.records.record import Dtype
from tfrbrowse.storage.locations.files import InputFile
from tfrbrowse.storage.tfrecord.scanning import Damage

_EXTRAS: dict[str, Dtype] = {"difficult": "int64", "truncated": "int64", "view": "bytes"}
_SIDES = ("xmin", "ymin", "xmax", "ymax")
_KEPT_OF_OBJECTS = {"name", "bndbox", "difficult", "truncated", "pose"}
_CLASS_FILES = (LABEL_MAP, "classes.txt", "labels.txt", "class_names.txt")
_FLAGS = {"": 0, "0": 0, "false": 0, "unspecified": 0, "1": 1, "true": 1}
#: The lists in ImageSets/Main. A picture is in the first that has it, as trainval repeats two.
_SPLIT_LISTS = ("train", "val", "valid", "validation", "test", "trainval")


class _Fit(NamedTuple):
    """How well a picture suits an XML file. The greater is the better."""

    shared_parents: int
    #: Such as `train`, in images/train and labels/train.
    shared_folder_names: int
    #: Files are renamed without their <filename>, so the XML file's own name counts for more.
    has_own_stem: bool
    has_stated_name: bool


def _inputs(path: str, files: list[InputFile], notify: Notify) -> list[AnnotationFolder]:
    folder = AnnotationFolder(path, files)
    annotations = folder.ending_in(".xml")
    if not annotations:
        raise UsageError(f"{path} has no XML files. Name a folder of VOC annotations.")
    lists = {home: _listed_splits(home) for home in set(map(os.path.dirname, annotations))}
    return folder.divided(
        {path: lists[os.path.dirname(path)].get(stem_of(path)) for path in annotations}
    )


def _listed_splits(annotations_folder: str) -> dict[str, str]:
    """The split of each picture's stem, from the ImageSets beside the annotations or among them."""
    split_by_stem: dict[str, str] = {}
    for home in annotations_folder, os.path.join(annotations_folder, ".."):
        for split in _SPLIT_LISTS:
            path = os.path.join(home, "ImageSets", "Main", f"{split}.txt")
            lines = read_text(path).splitlines() if os.path.isfile(path) else []
            for name in filter(None, map(str.strip, lines)):
                split_by_stem.setdefault(base_name(name), split)
                split_by_stem.setdefault(stem_of(name), split)
    return split_by_stem


class VocReader(AnnotationReader[AnnotationFolder, AnnotatedPicture]):
    inputs = staticmethod(_inputs)

    def list_entries(self) -> Mapping[AnnotationFolder, Sequence[AnnotatedPicture | Damage]]:
        self._left_out: set[str] = set()
        self._misnamed: list[str] = []
        whole_folders = {folder.name: folder for folder in self.files}
        annotated = {name: self._annotated(folder) for name, folder in whole_folders.items()}
        pictures = [
            entry
            for entries in annotated.values()
            for entry in entries.values()
            if isinstance(entry, AnnotatedPicture)
        ]
        self._number_classes({box.text for picture in pictures for box in picture.boxes})
        self._first_pixel = int(self.options.first_pixel or self._likely_first_pixel(pictures))
        if self._left_out:
            self.notify(f"Not carried over from the objects: {', '.join(sorted(self._left_out))}.")
        if self._misnamed:
            self.notify(
                f"The <filename> of {counted(len(self._misnamed), 'XML file')}, such as "
                f"{self._misnamed[0]}, is another picture's. Each went with the picture of its "
                "own name."
            )
        return {
            folder: [entry for path, entry in annotated[folder.name].items() if folder.holds(path)]
            for folder in self.files
        }

    def picture(self, entry: AnnotatedPicture) -> AnnotatedPicture | Damage:
        boxes = []
        for box in entry.boxes:
            if box.text not in self._labels:
                return fault(entry.origin, f"the class '{box.text}' is not in {self._classes_file}")
            xmin, ymin, xmax, ymax = box.sides
            sides = xmin - self._first_pixel, ymin - self._first_pixel, xmax, ymax
            boxes.append(box._replace(sides=sides, label=self._labels[box.text]))
        return entry._replace(boxes=boxes)

    def _number_classes(self, names: set[str]) -> None:
        homes = [folder.home for folder in self.files]
        self._classes_file = self.options.classes or find_classes(homes, _CLASS_FILES)
        if self._classes_file:
            self.classes = read_classes(self._classes_file, used_names=names, lists_background=True)
        else:
            self.classes = dict(enumerate(sorted(names), 1))
        self._labels = {name: label for label, name in self.classes.items()}

    def _likely_first_pixel(self, pictures: list[AnnotatedPicture]) -> int:
        for picture in pictures:
            if any(min(box.sides[:2]) < 1 for box in picture.boxes):
                self.notify(
                    f"{picture.origin} has a corner before pixel 1, where VOC starts, so all "
                    "corners are counted from 0. --first-pixel 1 overrules that."
                )
                return 0
        return 1

    def _annotated(self, folder: AnnotationFolder) -> dict[str, AnnotatedPicture | Damage]:
        """By the path of its XML file, each record of the folder, whatever its split."""
        beside = [os.path.join(folder.home, "..", name) for name in ("JPEGImages", "images")]
        by_stem: defaultdict[str, list[str]] = defaultdict(list)
        for path in folder.pictures(self.images, folder.home, *beside):
            if not os.path.basename(os.path.dirname(path)).startswith("Segmentation"):
                by_stem[stem_of(path).lower()].append(path)
        fits: dict[str, _Fit] = {}
        entries = {path: self._parsed(path, by_stem, fits) for path in folder.ending_in(".xml")}
        pictures = [entry for entry in entries.values() if isinstance(entry, AnnotatedPicture)]
        entries.update(_borrowed_pictures(pictures, fits))

        used = {picture.path for picture in pictures}
        spare = [path for paths in by_stem.values() for path in paths if path not in used]
        if spare and len(pictures) == len(entries):
            what = counted(len(spare), "picture")
            self.notify(f"Passed over {what} with no XML file, such as {spare[0]}.")
        return entries

    def _parsed(
        self, path: str, by_stem: Mapping[str, list[str]], fits: dict[str, _Fit]
    ) -> AnnotatedPicture | Damage:
        try:
            root = ElementTree.fromstring(read_bytes(path).lstrip(b" \t\r\n"))
            if root.tag != "annotation":
                raise ValueError(f"it starts with <{root.tag}>, not with VOC's <annotation>")
            stated_name = base_name(_text(root, "filename")) or stem_of(path)
            stated = by_stem.get(stated_name.lower()) or by_stem.get(stem_of(stated_name).lower())
            candidates = {*by_stem.get(stem_of(path).lower(), ()), *(stated or ())}
            picture, fits[path] = _best_picture(candidates, stated_name, path)
            if stated and picture not in stated:
                self._misnamed.append(path)
            # Some tools write 0 for a size that they do not know.
            width = finite_number(_text(root, "size/width") or 0, "width") or None
            height = finite_number(_text(root, "size/height") or 0, "height") or None
            boxes = [box for element in _objects(root) for box in self._boxes(element)]
        except DefusedXmlException:
            return fault(path, "it declares XML entities, which are never expanded")
        except (ParseError, LookupError) as error:
            return fault(path, f"not XML: {error}")
        except ValueError as error:
            return fault(path, error)
        name = os.path.basename(picture)
        return AnnotatedPicture(path, picture, name, name, boxes, (width, height), extras=_EXTRAS)

    def _boxes(self, element: Element) -> list[AnnotatedBox]:
        """Some tools put all the boxes of a class into one object."""
        self._left_out |= {child.tag for child in element} - _KEPT_OF_OBJECTS
        name = _text(element, "name")
        if not name:
            raise ValueError("an object has no <name>")
        all_sides = [
            [finite_number(_text(box, side) or None, f"the {side} of '{name}'") for side in _SIDES]
            for box in element.findall("bndbox") or [Element("bndbox")]
        ]
        difficult = _FLAGS.get(_text(element, "difficult").lower())
        truncated = _FLAGS.get(_text(element, "truncated").lower())
        if difficult is None or truncated is None:
            raise ValueError(f"<difficult> or <truncated> of '{name}' is neither 0 nor 1")
        extras = difficult, truncated, _text(element, "pose") or "Unspecified"
        return [AnnotatedBox(sides, 0, name, extras) for sides in all_sides]


def _objects(root: Element) -> list[Element]:
    """A box anywhere else is refused, or its picture would pass for one with no objects."""
    objects = []
    for child in root:
        for element in child if child.tag == "objects" else [child]:
            if element.tag == "object":
                objects.append(element)
            elif any(inner.tag.lower() in ("bndbox", "xmin") for inner in element.iter()):
                raise ValueError(f"a box is in <{element.tag}>, where VOC has <object>")
    return objects


def _text(element: Element, path: str) -> str:
    return (element.findtext(path) or "").strip()


def _best_picture(pictures: Iterable[str], stated_name: str, annotation: str) -> tuple[str, _Fit]:
    ranked = sorted((_fit(path, stated_name, annotation), path) for path in pictures)
    if not ranked:
        raise ValueError(f"the image '{stated_name}' is missing; --images DIR says where to look")
    best_fit, best = ranked[-1]
    if len(ranked) > 1 and ranked[-2][0] == best_fit:
        raise ValueError(
            f"'{stated_name}' may be {ranked[-2][1]} or {best}; choose with --images DIR"
        )
    return best, best_fit


def _fit(picture: str, stated_name: str, annotation: str) -> _Fit:
    picture_folders = os.path.abspath(picture).split("/")[:-1]
    annotation_folders = os.path.abspath(annotation).split("/")[:-1]
    shared = len(os.path.commonprefix([picture_folders, annotation_folders]))
    return _Fit(
        shared_parents=shared,
        shared_folder_names=len({*picture_folders[shared:]} & {*annotation_folders[shared:]}),
        has_own_stem=stem_of(picture).lower() == stem_of(annotation).lower(),
        has_stated_name=os.path.basename(picture) == stated_name,
    )


def _borrowed_pictures(
    pictures: list[AnnotatedPicture], fits: Mapping[str, _Fit]
) -> dict[str, Damage]:
    """An XML file whose own picture is missing must not put its boxes on another file's."""
    owners: dict[str, str] = {}
    for picture in sorted(pictures, key=lambda picture: fits[picture.origin]):
        owners[picture.path] = picture.origin
    return {
        picture.origin: fault(
            picture.origin,
            f"its image is missing, for {picture.path} belongs to {owners[picture.path]}",
        )
        for picture in pictures
        if fits[picture.origin] < fits[owners[picture.path]]
    }

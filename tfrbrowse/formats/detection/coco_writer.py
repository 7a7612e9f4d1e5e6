"""COCO out: a folder with instances.json and the pictures under images/."""

import json
import math
import os
import re
from typing import Any, NamedTuple

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.content.kinds.images import Header, header_of
from tfrbrowse.content.options import ViewOptions
from tfrbrowse.display.values import counted
from tfrbrowse.errors import DataError, RowError
from tfrbrowse.formats.contract import Records, Writer
from tfrbrowse.formats.detection import examples
from tfrbrowse.formats.detection.examples import LABEL, OBJECT, SIDES, TEXT
from tfrbrowse.records.record import Dtype, Record
from tfrbrowse.storage.locations.names import some
from tfrbrowse.storage.output import Destination

ANNOTATIONS, IMAGES = "instances.json", "images"
_AREA, _IS_CROWD = f"{OBJECT}area", f"{OBJECT}is_crowd"
_PER_OBJECT: dict[str, Dtype] = {
    **dict.fromkeys(SIDES, "float"),
    LABEL: "int64",
    TEXT: "bytes",
    _AREA: "float",
    _IS_CROWD: "int64",
}
#: What the picture's own bytes tell is not lost either.
_CARRIED = {
    *_PER_OBJECT,
    *(examples.ENCODED, examples.FILENAME, examples.SOURCE_ID),
    *(examples.WIDTH, examples.HEIGHT, examples.FORMAT, examples.SHA256),
}
_PLAIN_NAME = re.compile(r"\w[\w .,()+=@-]*")
_LONGEST_NAME = 200
#: A box may stick out of its picture. Further than this, in pictures, and it is in pixels.
_MOST_OVERHANG = 1


class _Object(NamedTuple):
    label: int | None
    text: str | None
    #: Those of its annotation that depend on no other record.
    fields: dict[str, Any]


class _Image(NamedTuple):
    data: bytes
    stored: Header
    filename: str
    source_id: str
    objects: list[_Object]
    keys: set[str]


class CocoWriter(Writer):
    def write(self, records: Records, destination: Destination) -> int:
        images: dict[str, _Image] = {}
        classes = _Classes()
        keys: set[str] = set()
        taken: set[str] = set()
        with destination.folder(_earlier_pictures(destination.path)) as folder:
            os.mkdir(os.path.join(folder, IMAGES))
            for places, found in records.map(_images, bulky=True, last_pass=True):
                for row, image in enumerate(found):
                    name = _free_name(image, places.numbers[row], taken)
                    with open(os.path.join(folder, IMAGES, name), "xb") as stream:
                        stream.write(image.data)
                    classes.learn(image.objects, places.describe(row))
                    keys |= image.keys
                    images[name] = image._replace(data=b"", keys=set())
            if images and not keys.intersection(SIDES):
                raise DataError(
                    f"No record has boxes under {SIDES[0]} and the like. Give them the keys of "
                    "the Object Detection API with --rename."
                )
            classes.complete(records)
            with open(os.path.join(folder, ANNOTATIONS), "w", encoding="ascii") as text:
                text.write(json.dumps(_document(images, classes, records)))
        if renamed := [name for name, image in images.items() if image.filename not in ("", name)]:
            records.notify(
                f"Renamed {counted(len(renamed), 'picture')}, such as to {renamed[0]}: a name "
                "must be plain, have no folder, and occur once."
            )
        if left_out := sorted(keys - _CARRIED):
            records.notify(f"Not carried over to COCO: {some(left_out, 8)}.")
        return len(images)


class _Classes:
    """The categories. An object may give the number of its class, its name, or both."""

    def __init__(self) -> None:
        self.names: dict[int, str | None] = {}
        self._unnumbered: set[str] = set()
        self._labels: dict[str | None, int] = {}

    def learn(self, objects: list[_Object], where: str) -> None:
        for label, text, _ in objects:
            if label is None:
                self._unnumbered.add(text or "")
                continue
            known = self.names[label] = self.names.get(label) or text
            if text and text != known:
                raise DataError(
                    f"{where}: class {label} is '{text}' here, but '{known}' before. "
                    f"Mend it with --put, or leave out the names with --drop {TEXT}."
                )

    def complete(self, records: Records) -> None:
        """With the input's own list of classes, which has those that no object is of."""
        description = records.description
        if LABEL not in description:
            description = records.dataset.declared(ViewOptions())
        classes = description[LABEL].classes
        listed = {label: name for label, name in enumerate(classes) if name}
        # A list that contradicts the records is of other data.
        if all(name in (None, listed.get(label)) for label, name in self.names.items()):
            self.names |= listed
        if unlisted := sorted(self._unnumbered.difference(self.names.values())):
            self.names |= dict(enumerate(unlisted, max(self.names, default=0) + 1))
            records.notify(
                f"Numbered the classes {some(unlisted)} by name. For the same numbers in every "
                "output, put a label_map.pbtxt beside the input."
            )
        self._labels = {name: label for label, name in self.names.items()}

    def label_of(self, thing: _Object) -> int:
        return self._labels[thing.text] if thing.label is None else thing.label


def _document(images: dict[str, _Image], classes: _Classes, records: Records) -> dict[str, Any]:
    sources = [image.source_id for image in images.values()]
    ids = [int(source) for source in sources if re.fullmatch("[0-9]{1,18}", source)]
    if len(set(ids)) < len(images):
        ids = list(range(1, len(images) + 1))
        if any(image.source_id not in ("", image.filename) for image in images.values()):
            records.notify(f"Images are numbered from 1: {examples.SOURCE_ID} is no unique number.")
    entries: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for image_id, (name, image) in zip(ids, images.items(), strict=True):
        width, height = image.stored.size
        entries.append({"id": image_id, "file_name": name, "width": width, "height": height})
        for thing in image.objects:
            links = {"image_id": image_id, "category_id": classes.label_of(thing)}
            # COCOeval takes an id of 0 for no match.
            annotations.append({"id": len(annotations) + 1, **links, **thing.fields})
    names = sorted(classes.names.items())
    categories = [{"id": label, "name": name or str(label)} for label, name in names]
    return {"info": {}, "images": entries, "annotations": annotations, "categories": categories}


def _free_name(image: _Image, number: int, taken: set[str]) -> str:
    """A name from a record never leads to another folder. Some disks ignore case."""
    name = re.split(r"[/\\]", image.filename)[-1]
    if not _PLAIN_NAME.fullmatch(name) or len(name.encode()) > _LONGEST_NAME:
        name = f"{number:012}.{image.stored.format.replace('jpeg', 'jpg')}"
    while name.casefold() in taken:
        name = f"{number}-{name}"
    taken.add(name.casefold())
    return name


def _images(chunk: Chunk) -> list[_Image]:
    images = []
    for row, record in enumerate(chunk.records()):
        try:
            images.append(_image(record))
        except ValueError as error:
            raise RowError(row, f"{error}. Mend it with --put, or leave it out with -w.") from None
    return images


def _image(record: Record) -> _Image:
    def values(key: str, dtype: Dtype | None = None) -> list[Any]:
        own, found = record.context.get(key, (None, ()))
        if found and dtype not in (None, own):
            raise ValueError(f"'{key}' is {own}, not {dtype}")
        is_text = own == "bytes" and key != examples.ENCODED
        return [value.decode(errors="backslashreplace") if is_text else value for value in found]

    if len(encoded := values(examples.ENCODED, "bytes")) != 1:
        raise ValueError(f"COCO needs one picture under '{examples.ENCODED}' (see --rename)")
    if (stored := header_of(encoded[0])) is None:
        raise ValueError(f"'{examples.ENCODED}' is no image that can be read")
    for key, real in zip((examples.WIDTH, examples.HEIGHT), stored.size, strict=True):
        if (said := values(key)) not in ([], [real]):
            raise ValueError(f"'{key}' is {said[0]}, but the picture's is {real}")
    lists = {key: values(key, dtype) for key, dtype in _PER_OBJECT.items()}
    count = max(map(len, lists.values()))
    for key, found in lists.items():
        is_needed = key in SIDES or (key == LABEL and not lists[TEXT])
        if len(found) != count and (found or is_needed):
            raise ValueError(f"'{key}' has {counted(len(found), 'value')} for {count} objects")
    rows = zip(*(found or [None] * count for found in lists.values()), strict=True)
    objects = [_object(stored.size, *row) for row in rows]
    filename, source_id = (
        "".join(map(str, values(key))) for key in (examples.FILENAME, examples.SOURCE_ID)
    )
    keys = {key.name for key in record.keys()}  # noqa: SIM118
    return _Image(encoded[0], stored, filename, source_id, objects, keys)


def _object(size: tuple[int, int], *values: Any) -> _Object:
    *sides, label, text, area, is_crowd = values
    if not all(-_MOST_OVERHANG <= side <= 1 + _MOST_OVERHANG for side in sides):
        raise ValueError(f"the box {sides} is not in fractions of the picture")
    if label is None and not text:
        raise ValueError("an object has no class")
    # A float32 fraction is good for seven digits, and the rest would be noise.
    digits = 6 - len(str(max(size) // 3))
    left, top, right, bottom = (side * size[place % 2] for place, side in enumerate(sides))
    bbox = [round(pixels, digits) for pixels in (left, top, right - left, bottom - top)]
    if min(bbox[2:]) < 0:
        raise ValueError(f"the box {sides} ends before it starts")
    area = _area_in_pixels(area, bbox[2] * bbox[3], size[0] * size[1])
    fields = {"bbox": bbox, "area": round(area, 4), "iscrowd": int(bool(is_crowd))}
    return _Object(label, text or None, fields)


def _area_in_pixels(stored: float | None, box_area: float, picture_area: int) -> float:
    """Some writers store an object's area as a fraction of the picture."""
    if stored is None or not math.isfinite(stored):
        return box_area
    # The two readings differ by the picture's area. Take the one nearer the box's, as a ratio.
    is_fraction = stored <= 1 and stored * math.sqrt(picture_area) < box_area
    return stored * picture_area if is_fraction else stored


def _earlier_pictures(folder: str) -> list[str]:
    """The pictures that an earlier output in this folder lists."""
    try:
        with open(os.path.join(folder, ANNOTATIONS), "rb") as stream:
            names = [image["file_name"] for image in json.load(stream)["images"]]
        return [f"{IMAGES}/{name}" for name in names if _PLAIN_NAME.fullmatch(name)]
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return []

"""A folder of images in: image_raw, height, width, and a label for each sub-folder.

Sub-folders with names such as train and test are splits, and the classes are below them.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from tfrbrowse.content.kinds.images import header_of
from tfrbrowse.errors import UsageError
from tfrbrowse.formats.contract import Notify, Part, Reader
from tfrbrowse.formats.making import Maker, parts_of
from tfrbrowse.formats.options import ReadOptions
from tfrbrowse.formats.registry import FORMATS
from tfrbrowse.records.record import Feature, example
from tfrbrowse.storage.locations.files import FileGroup, InputFile
from tfrbrowse.storage.locations.names import some
from tfrbrowse.storage.locations.splits import is_split_name
from tfrbrowse.storage.tfrecord.scanning import Damage

_CLUTTER = re.compile(r"[._]|readme|licen[cs]e|thumbs\.db$|.*\.(md|txt|json)$", re.IGNORECASE)
_NAMED_CLASSES = 12


class ImageFolder(FileGroup):
    #: Those of all the splits, which are numbered alike whichever of them are read.
    shared_classes: frozenset[str] = frozenset()

    def class_of(self, image: InputFile) -> str | None:
        """The sub-folder of the folder, or for a pattern, the folder that holds the image."""
        root = self.name.rstrip("/") + "/"
        if image.name.startswith(root):
            folder, slash, _ = image.name[len(root) :].partition("/")
            return folder if slash else None
        return image.name.rpartition("/")[0].rpartition("/")[2] or None


def named_like_image(name: str) -> bool:
    return name.lower().endswith(FORMATS["images"].extensions)


def _annotations_among(files: list[InputFile], images: int) -> str | None:
    """The format of annotations that would be passed over in silence, going by their names."""
    names = [file.base_name.lower() for file in files]
    if any(re.search(r"(instances|coco|annotations).*\.json$", name) for name in names):
        return "coco"
    return "yolo" if 2 * sum(name.endswith(".txt") for name in names) > max(images, 4) else None


def _inputs(path: str, files: list[InputFile], notify: Notify) -> list[ImageFolder]:
    images, left_out = [], []
    for file in files:
        name = file.base_name
        if named_like_image(name) and not name.startswith("."):
            images.append(file)
        elif not _CLUTTER.match(name) or (named_like_image(name) and not name.startswith("._")):
            left_out.append(name)
    if not images:
        raise UsageError(f"{path}: no JPEG, PNG, GIF, BMP, WebP or TIFF files there.")
    if left_out:
        notify(f"Passed over {some(left_out)}: hidden, or not images.")
    if format := _annotations_among(files, len(images)):
        notify(f"{path} seems to hold boxes too. To read them, give --from {format}.")

    whole = ImageFolder(path, images)
    by_folder: defaultdict[str, list[InputFile]] = defaultdict(list)
    for image in images:
        by_folder[whole.class_of(image) or ""].append(image)
    if not all(map(is_split_name, by_folder)):
        return [whole]
    splits = [
        ImageFolder(f"{path.rstrip('/')}/{folder}", own, split=folder.lower())
        for folder, own in by_folder.items()
    ]
    classes = {split.class_of(image) for split in splits for image in split.members}
    for split in splits:
        split.shared_classes = frozenset(filter(None, classes))
    return splits


class ImageReader(Reader):
    inputs = staticmethod(_inputs)

    def __init__(self, files: Sequence[ImageFolder], options: ReadOptions, notify: Notify) -> None:
        super().__init__(files, options, notify)
        classes = {folder.class_of(image) for folder in files for image in folder.members}
        classes = classes.union(*(folder.shared_classes for folder in files))
        # Keras numbers them in this order too.
        self._labels = {name: label for label, name in enumerate(sorted(filter(None, classes)))}
        self._has_strays = None in classes

    def parts(self, folder: InputFile) -> Iterator[Part]:
        assert isinstance(folder, ImageFolder)
        if self._labels:
            named = [f"{label} {name}" for name, label in self._labels.items()]
            strays = " Images outside the sub-folders have no label." if self._has_strays else ""
            self.notify(f"Labels, by folder: {some(named, _NAMED_CLASSES)}.{strays}")
        yield from parts_of(self._maker(folder, image) for image in folder.members)

    def _maker(self, folder: ImageFolder, image: InputFile) -> tuple[int, Maker]:
        label = self._labels.get(folder.class_of(image) or "")
        return image.size or 0, partial(_example, image, label)


def _example(image: InputFile, label: int | None) -> bytes | Damage:
    with image.open() as stream:
        data = stream.read()
    if (header := header_of(data)) is None:
        return Damage(0, 0, f"{image.name} is no image that can be read")
    numbers = {"width": header.size[0], "height": header.size[1], "label": label}
    features = {name: Feature("int64", [n]) for name, n in numbers.items() if n is not None}
    return example({"image_raw": Feature("bytes", [data]), **features})

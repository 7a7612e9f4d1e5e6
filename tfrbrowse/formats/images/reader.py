"""A folder of images in: image_raw, height, width, and a label for each sub-folder."""

from collections.abc import Iterator
from functools import cache, partial

from tfrbrowse.content.kinds.images import header_of
from tfrbrowse.formats.contract import Notify, Part, Reader
from tfrbrowse.formats.images.folder import ImageFolder
from tfrbrowse.formats.making import Maker, parts_of
from tfrbrowse.formats.options import ReadOptions
from tfrbrowse.records.record import Feature, example
from tfrbrowse.storage.locations.files import InputFile
from tfrbrowse.storage.locations.names import some
from tfrbrowse.storage.tfrecord.scanning import Damage

_NAMED_CLASSES = 12


class ImageReader(Reader):
    def __init__(self, files: list[ImageFolder], options: ReadOptions, notify: Notify) -> None:
        classes = {folder.class_of(image) for folder in files for image in folder.members}
        classes = classes.union(*(folder.shared_classes for folder in files))
        # Keras numbers them in this order too.
        self._labels = {name: label for label, name in enumerate(sorted(filter(None, classes)))}
        self._has_strays = None in classes
        self._notify: Notify = cache(notify)

    def parts(self, folder: InputFile) -> Iterator[Part]:
        assert isinstance(folder, ImageFolder)
        if self._labels:
            named = [f"{label} {name}" for name, label in self._labels.items()]
            strays = " Images outside the sub-folders have no label." if self._has_strays else ""
            self._notify(f"Labels, by folder: {some(named, _NAMED_CLASSES)}.{strays}")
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

"""A folder of images as one input file. Each sub-folder is a class, unless they are the splits."""

import re
from collections import defaultdict

from tfrbrowse.errors import UsageError
from tfrbrowse.formats.contract import Notify
from tfrbrowse.formats.images import FORMAT
from tfrbrowse.storage.locations.files import FileGroup, InputFile
from tfrbrowse.storage.locations.names import some
from tfrbrowse.storage.locations.splits import is_split_name

_CLUTTER = re.compile(r"[._]|readme|licen[cs]e|thumbs\.db$|.*\.(md|txt|json)$", re.IGNORECASE)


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
    return name.lower().endswith(FORMAT.extensions)


def _annotations_among(files: list[InputFile], images: int) -> str | None:
    """The format of annotations that would be passed over in silence, going by their names."""
    names = [file.base_name.lower() for file in files]
    if any(re.search(r"(instances|coco|annotations).*\.json$", name) for name in names):
        return "coco"
    return "yolo" if 2 * sum(name.endswith(".txt") for name in names) > max(images, 4) else None


def gather(path: str, files: list[InputFile], notify: Notify) -> list[ImageFolder]:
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

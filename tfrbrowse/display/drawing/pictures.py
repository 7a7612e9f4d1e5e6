"""A value as a picture of a given size, with its boxes and masks drawn on."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from tfrbrowse.content.kinds import images, pixels
from tfrbrowse.content.kinds.arrays import array_of
from tfrbrowse.content.meaning import Meaning
from tfrbrowse.description.model import Description
from tfrbrowse.description.values import (
    meaning_of_bytes,
    meaning_of_feature,
)
from tfrbrowse.display.boxes import Box, boxes_of
from tfrbrowse.display.meaning_text import meaning_text
from tfrbrowse.display.safe import safe
from tfrbrowse.display.trees.node import Node
from tfrbrowse.display.values import size_text
from tfrbrowse.errors import DataError
from tfrbrowse.records.record import Feature

#: Faint inside its outline, so that the picture keeps its colours.
_MASK_OPACITY = 56
#: A "mask" with more levels than this is a grey picture.
_MOST_CLASSES = 100
_MOST_MASKS = 100


class Tag(NamedTuple):
    """A box's label, and the pixel of its corner."""

    x: int
    y: int
    text: str
    colour: tuple[int, int, int]


@dataclass
class Picture:
    #: RGB. None where `problems` says why there is none.
    image: Image.Image | None = None
    caption: str = ""
    problems: list[str] = field(default_factory=list)
    tags: list[Tag] = field(default_factory=list)
    frame: int = 0
    frames: int = 1
    has_boxes: bool = False
    has_masks: bool = False


def picture_of(
    node: Node,
    description: Description,
    size: tuple[int, int],
    frame: int = 0,
    boxes: bool = True,
    masks: bool = False,
    stretch: int = 1,
) -> Picture:
    """Frames are the steps or values of the node, or if it has one value, the frames of that.

    The picture fits `size`, and is then made `stretch` times as wide, for narrow pixels.
    """
    picture, count = Picture(), _value_count(node)
    index = min(frame, max(0, count - 1))
    picture.frame, picture.frames = index, count
    value, meaning = _value_at(node, index, description)
    mode = meaning.detail if meaning else ""
    stored = size_text(len(value)) if isinstance(value, bytes) else ""
    picture.caption = "  ".join(filter(None, [meaning_text(meaning), mode, stored]))
    try:
        image, frames = _image_of(
            value, meaning, (size[0] * stretch, size[1]), frame if count == 1 else 0
        )
    except DataError as error:
        picture.problems.append(safe(str(error), 200))
        return picture
    if count == 1:
        picture.frame, picture.frames = min(frame, frames - 1), frames
    if meaning and meaning.problem:
        picture.problems.append(safe(meaning.problem, 200))
    picture.image = _fitted(image, size, stretch)
    if node.record and node.key:
        step = index if node.key.section == "sequence" else None
        shape = meaning.shape if meaning and meaning.kind == "image" else None
        full_size = (shape[1], shape[0]) if shape else image.size
        if not (meaning and meaning.mask):
            _add_masks(picture, node, step, description, masks)
        found, problem = boxes_of(node.record, step, full_size, description)
        picture.has_boxes = bool(found)
        picture.problems += filter(None, [problem])
        picture.tags = [_draw_box(picture.image, box, stretch) for box in found] if boxes else []
    return picture


def _value_count(node: Node) -> int:
    value = node.value
    if isinstance(value, Feature):
        return len(value.values) if value.dtype == "bytes" else 1
    return 1 if isinstance(value, bytes) else len(value)


def _value_at(node: Node, index: int, description: Description) -> tuple[Any, Meaning | None]:
    value = node.value
    if isinstance(value, bytes) or not (node.record and node.key):
        return value, node.meaning
    feature, index = (value, index) if isinstance(value, Feature) else (value[index], 0)
    if not feature.values:
        return b"", None
    if feature.dtype != "bytes":
        return feature, meaning_of_feature(description, node.record, node.key, feature)
    return feature.values[index], meaning_of_bytes(
        description, node.record, node.key, feature.values[index]
    )


def _image_of(
    value: Any, meaning: Meaning | None, size: tuple[int, int], frame: int
) -> tuple[Image.Image, int]:
    """And the number of frames in the value."""
    if meaning and meaning.mask:
        classes = _classes(value, meaning)
        if len(np.unique(classes[::4, ::4])) <= _MOST_CLASSES:
            return pixels.flattened(pixels.mask_layer(classes)), 1
    if isinstance(value, bytes) and (meaning is None or meaning.kind not in ("raw", "tensor")):
        frames = images.frame_count(value)
        return pixels.flattened(images.load_image(value, size, min(frame, frames - 1))), frames
    if meaning and meaning.problem:
        raise DataError(f"{meaning_text(meaning)} {meaning.problem}")
    array = array_of(value, meaning)
    if array is None or array.ndim not in (2, 3, 4) or not array.size or array.dtype == object:
        raise DataError("this value has no height and width")
    planes = pixels.planes(array)
    plane = planes[min(frame, len(planes) - 1)]
    if plane.shape[0] * plane.shape[1] > images.MAX_PIXELS:
        raise DataError(f"it has more than the {images.MAX_PIXELS:,} pixels that are shown")
    return pixels.array_picture(plane if plane.shape[2] in (1, 3, 4) else plane[..., :1]), len(
        planes
    )


def _classes(value: Any, meaning: Meaning) -> np.ndarray:
    is_encoded = meaning.kind == "image"
    array = np.asarray(images.load_image(value)) if is_encoded else array_of(value, meaning)
    if array is None or array.ndim < 2 or not array.size:
        raise DataError("this mask has no height and width")
    plane = array[..., 0] if array.ndim > 2 else array
    # A mask of 0 and 255 alone is black and white, not "background" and "ignore".
    return plane // 255 if np.isin(plane, (0, 255)).all() and plane.max() == 255 else plane


def _fitted(image: Image.Image, size: tuple[int, int], stretch: int) -> Image.Image:
    scale = min(size[0] / image.width, size[1] / image.height)
    # Small pictures grow by a whole factor, so that every pixel is the same size.
    scale = int(scale) if scale >= 2 else scale
    target = max(1, int(image.width * scale)) * stretch, max(1, int(image.height * scale))
    if scale >= 1:
        return image.resize(target, Image.Resampling.NEAREST)
    return image.resize(target, Image.Resampling.HAMMING, reducing_gap=3)


def _add_masks(
    picture: Picture, node: Node, step: int | None, description: Description, drawn: bool
) -> None:
    record, image = node.record, picture.image
    if record is None or image is None or node.key is None:
        return
    for key in record.keys():  # noqa: SIM118
        steps = (record.features(key) or []) if key.section == node.key.section else []
        if len(steps) <= (step or 0) or (feature := steps[step or 0]).dtype != "bytes":
            continue
        first = meaning_of_feature(description, record, key, feature)
        if not (first and first.mask):
            continue
        picture.has_masks = True
        for index, value in enumerate(feature.values[:_MOST_MASKS] if drawn else ()):
            try:
                classes = _classes(
                    value, meaning_of_bytes(description, record, key, value) or first
                )
            except DataError as error:
                picture.problems.append(safe(f"{key.name}: {error}", 200))
                break
            layer = pixels.mask_layer(classes, _MASK_OPACITY, index)
            layer = layer.resize(image.size, Image.Resampling.NEAREST)
            image.paste(layer, mask=_outlined(layer))


def _outlined(layer: Image.Image) -> Image.Image:
    """Its opacity, which is full along the edge of each region."""
    rgba = np.asarray(layer)
    around = np.pad(rgba, [(1, 1), (1, 1), (0, 0)], "edge")
    sides = around[:-2, 1:-1], around[2:, 1:-1], around[1:-1, :-2], around[1:-1, 2:]
    is_edge = np.any([side != rgba for side in sides], axis=(0, 3)) & (rgba[..., 3] > 0)
    return Image.fromarray(np.where(is_edge, 220, rgba[..., 3]).astype(np.uint8))


def _draw_box(image: Image.Image, box: Box, stretch: int) -> Tag:
    ends = [round(min(1, max(0, s)) * (image.size[i % 2] - 1)) for i, s in enumerate(box.sides)]
    (left, right), (top, bottom) = sorted(ends[::2]), sorted(ends[1::2])
    colour = pixels.class_colour(box.number)
    thickness = 1 + image.width // stretch // 400
    ImageDraw.Draw(image).rectangle((left, top, right, bottom), outline=colour, width=thickness)
    return Tag(left, top, safe(box.label, 30), colour)

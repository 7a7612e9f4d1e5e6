"""A value as a picture that fits a surface, with its boxes and masks drawn on."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from tfrbrowse.content.kinds import images, pixels
from tfrbrowse.content.kinds.arrays import array_of
from tfrbrowse.content.meaning import Meaning
from tfrbrowse.description.model import Description
from tfrbrowse.description.values import meaning_of_bytes, meaning_of_feature
from tfrbrowse.display.boxes import Box, boxes_of
from tfrbrowse.display.drawing.blocks import TAG_TEXT_COLOUR, Tag, blocks
from tfrbrowse.display.drawing.drawing import Drawing, Framing, Surface
from tfrbrowse.display.meaning_text import meaning_text
from tfrbrowse.display.safe import safe
from tfrbrowse.display.trees.node import Node
from tfrbrowse.display.values import size_text
from tfrbrowse.errors import DataError
from tfrbrowse.records.record import Feature, FeatureKey, Record

#: Out of 255. A mask is faint inside its outline, so that the picture keeps its colours.
_MASK_OPACITY, _OUTLINE_OPACITY = 56, 220
#: A "mask" with more levels than this is a grey picture.
_MOST_CLASSES = 100
_MOST_MASKS = 100
#: In a picture of fewer columns, the names of boxes would hide it, so only their numbers show.
_NAMES_FROM_WIDTH = 34
#: How bright the picture stays around the box that stands out.
_DIMMED = 0.45
_STANDING_OUT, _AT_FAULT = (255, 255, 255), (255, 60, 60)

_Value = bytes | Feature


def draw_picture(
    node: Node, description: Description, surface: Surface, framing: Framing
) -> Drawing:
    """Its steps are the node's steps or values, or if it has one value, the frames of that."""
    count = _value_count(node)
    index = max(0, min(framing.step, count - 1))
    value, meaning = _value_at(node, index, description)
    drawing = Drawing(replace(framing, step=index), step_count=count)
    stored = size_text(len(value)) if isinstance(value, bytes) else ""
    facts = meaning_text(meaning), meaning.detail if meaning else "", stored
    drawing.caption = "  ".join(filter(None, facts))
    try:
        frame = framing.step if count == 1 else 0
        original, frame_count = _image_of(value, meaning, _pixels_of(surface), max(0, frame))
    except DataError as error:
        drawing.problems.append(safe(str(error), 200))
        return drawing
    if count == 1:
        drawing.framing = replace(framing, step=max(0, min(frame, frame_count - 1)))
        drawing.step_count = frame_count
    if meaning and meaning.problem:
        drawing.problems.append(safe(meaning.problem, 200))

    image, tags = fitted(original, surface), []
    if node.record and node.key:
        if not (meaning and meaning.mask):
            _add_masks(drawing, image, node.record, node.key, description)
        # A JPEG may have been decoded at a fraction of its size.
        shape = meaning.shape if meaning and meaning.kind == "image" else None
        size = (shape[1], shape[0]) if shape else original.size
        boxes = _boxes(drawing, size, node.record, node.key, description)
        tags = _draw_boxes(image, boxes, framing.box, surface) if framing.boxes else []
    show_image(drawing, image, surface, tags)
    return drawing


def fitted(image: Image.Image, surface: Surface) -> Image.Image:
    """For characters it is twice as wide as it looks, since their pixels are narrow."""
    stretch = 1 if surface.cell_pixels else 2
    width, height = _pixels_of(surface)
    scale = min(width / stretch / image.width, height / image.height)
    # Small pictures grow by a whole factor, so that every pixel is the same size.
    scale = int(scale) if scale >= 2 else scale
    target = max(1, int(image.width * scale)) * stretch, max(1, int(image.height * scale))
    if scale >= 1:
        return image.resize(target, Image.Resampling.NEAREST)
    return image.resize(target, Image.Resampling.HAMMING, reducing_gap=3)


def show_image(
    drawing: Drawing, image: Image.Image, surface: Surface, tags: Sequence[Tag] = ()
) -> None:
    """Gives the drawing a fitted image, in the form that the surface takes."""
    if not surface.cell_pixels:
        drawing.lines = blocks(image, tags, surface.few_colours)
        return
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(max(12, image.height // 36))
    for tag in tags:
        _, _, width, height = pen.textbbox((0, 0), f" {tag.text} ", font)
        top = max(0, tag.y - height - 2)
        pen.rectangle((tag.x, top, tag.x + width, top + height + 2), tag.colour)
        pen.text((tag.x, top), f" {tag.text} ", TAG_TEXT_COLOUR, font)
    drawing.image = image


def _pixels_of(surface: Surface) -> tuple[int, int]:
    across, down = surface.cell_pixels or (2, 2)
    return max(1, surface.width) * across, max(1, surface.height) * down


# Decoding


def _value_count(node: Node) -> int:
    value = node.value
    if isinstance(value, Feature):
        return len(value.values) if value.dtype == "bytes" else 1
    return 1 if isinstance(value, bytes) else len(value)


def _value_at(node: Node, index: int, description: Description) -> tuple[_Value, Meaning | None]:
    record, key, value = node.record, node.key, node.value
    if isinstance(value, bytes) or not (record and key):
        return value, node.meaning
    if not isinstance(value, Feature):
        value, index = value[index] if value else Feature(None, ()), 0
    if not value.values:
        return b"", None
    if value.dtype != "bytes":
        return value, meaning_of_feature(description, record, key, value)
    item = value.values[index]
    return item, meaning_of_bytes(description, record, key, item)


def _image_of(
    value: _Value, meaning: Meaning | None, size: tuple[int, int], frame: int
) -> tuple[Image.Image, int]:
    """One frame, and the number of frames in the value."""
    if meaning and meaning.mask:
        classes = _classes(value, meaning)
        if len(np.unique(classes[::4, ::4])) <= _MOST_CLASSES:
            return pixels.flattened(pixels.mask_layer(classes)), 1
    if isinstance(value, bytes) and (meaning is None or meaning.kind not in ("raw", "tensor")):
        count = images.frame_count(value)
        return pixels.flattened(images.load_image(value, size, min(frame, count - 1))), count
    if meaning and meaning.problem:
        raise DataError(f"{meaning_text(meaning)} {meaning.problem}")
    plane, count = _plane_of(value, meaning, frame)
    if plane.shape[0] * plane.shape[1] > images.MAX_PIXELS:
        raise DataError(f"it has more than the {images.MAX_PIXELS:,} pixels that are shown")
    return pixels.array_picture(plane if plane.shape[2] in (1, 3, 4) else plane[..., :1]), count


def _plane_of(value: _Value, meaning: Meaning | None, frame: int) -> tuple[np.ndarray, int]:
    """Height, width and channels, and the number of such planes."""
    shape = (meaning and meaning.shape) or ()
    if isinstance(value, Feature) and value.dtype != "bytes" and len(shape) == 4 and all(shape):
        # Converting the numbers of a whole clip for each of its frames would be too slow to play.
        size = math.prod(shape[1:])
        start = min(frame, shape[0] - 1) * size
        return np.array(value.values[start : start + size]).reshape(shape[1:]), shape[0]
    array = array_of(value, meaning)
    if array is None or array.ndim not in (2, 3, 4) or not array.size or array.dtype == object:
        raise DataError("this value has no height and width")
    planes = pixels.planes(array)
    return planes[min(frame, len(planes) - 1)], len(planes)


# Masks


def _classes(value: _Value, meaning: Meaning) -> np.ndarray:
    array: np.ndarray | None
    if meaning.kind == "image" and isinstance(value, bytes):
        array = np.asarray(images.load_image(value))
    else:
        array = array_of(value, meaning)
    if array is None or array.ndim < 2 or not array.size:
        raise DataError("this mask has no height and width")
    plane = array[..., 0] if array.ndim > 2 else array
    # A mask of 0 and 255 alone is black and white, not "background" and "ignore".
    return plane // 255 if np.isin(plane, (0, 255)).all() and plane.max() == 255 else plane


def _add_masks(
    drawing: Drawing, image: Image.Image, record: Record, key: FeatureKey, description: Description
) -> None:
    masks = _masks_of(record, key, drawing.framing.step, description)
    for number, (name, value, meaning) in enumerate(masks):
        drawing.has_masks = True
        if not drawing.framing.masks:
            return
        try:
            classes = _classes(value, meaning)
        except DataError as error:
            drawing.problems.append(safe(f"{name}: {error}", 200))
            return
        layer = pixels.mask_layer(classes, _MASK_OPACITY, offset=number)
        layer = layer.resize(image.size, Image.Resampling.NEAREST)
        image.paste(layer, mask=_outlined(layer))


def _masks_of(
    record: Record, picture: FeatureKey, step: int, description: Description
) -> Iterator[tuple[str, bytes, Meaning]]:
    """Each mask that lies over the picture at that step, with the name of its key."""
    group = description.group_of(picture)
    for key in record.keys():  # noqa: SIM118
        known = description[key]
        is_of_another = known.role == "mask" and known.of not in (None, picture.name)
        if key.section != picture.section or known.dtype in ("int64", "float") or is_of_another:
            continue
        if group and key in group.values_per_item:
            values = group.item(record, key, step)
        else:
            values = [v for f in (record.features(key) or [])[:1] for v in f.values[:1]]
            if known.role == "mask" and key.section == "context":
                values = record.context[key.name].values
        for value in values[:_MOST_MASKS]:
            meaning = isinstance(value, bytes) and meaning_of_bytes(description, record, key, value)
            if not (meaning and meaning.mask):
                break
            yield key.name, value, meaning


def _outlined(layer: Image.Image) -> Image.Image:
    """The layer's opacity, which is nearly full along the edge of each region."""
    rgba = np.asarray(layer)
    around = np.pad(rgba, [(1, 1), (1, 1), (0, 0)], "edge")
    sides = around[:-2, 1:-1], around[2:, 1:-1], around[1:-1, :-2], around[1:-1, 2:]
    is_edge = np.any([side != rgba for side in sides], axis=(0, 3)) & (rgba[..., 3] > 0)
    return Image.fromarray(np.where(is_edge, _OUTLINE_OPACITY, rgba[..., 3]).astype(np.uint8))


# Boxes


def _boxes(
    drawing: Drawing,
    size: tuple[int, int],
    record: Record,
    picture: FeatureKey,
    description: Description,
) -> list[Box]:
    step, group = drawing.framing.step, description[picture].group
    is_feature_list = picture.section == "sequence"
    boxes, problem = boxes_of(record, step if is_feature_list else None, size, description)
    if group and not is_feature_list and any(boxed.group == group for boxed in description.boxes):
        # The boxes run in parallel with the frames, so each frame has one.
        boxes = [box for box in boxes if box.place == step]
    drawing.box_count = boxes[-1].place + 1 if boxes else 0
    drawing.problems += filter(None, [problem])
    return boxes


def _draw_boxes(
    image: Image.Image, boxes: list[Box], standing_out: int | None, surface: Surface
) -> list[Tag]:
    columns = image.width // (surface.cell_pixels or (2, 2))[0]
    thickness = 1 + image.height // 300
    for box in boxes:
        if box.place == standing_out:
            left, top, right, bottom = _corners(box, image)
            inside = image.crop((left, top, right + 1, bottom + 1))
            image.paste(image.point(lambda level: level * _DIMMED))
            image.paste(inside, (left, top))
    tags: list[Tag] = []
    # The box that stands out is drawn over the others, and its tag gets its place before theirs.
    for box in sorted(boxes, key=lambda box: box.place == standing_out):
        colour = _STANDING_OUT if box.place == standing_out else pixels.class_colour(box.number)
        corners = _corners(box, image)
        ImageDraw.Draw(image).rectangle(corners, outline=colour, width=thickness)
        is_named = columns >= _NAMES_FROM_WIDTH or surface.cell_pixels
        text = f"{box.place} {safe(box.label, 30)}".rstrip() if is_named else str(box.place)
        xmin, ymin, xmax, ymax = box.sides
        if xmin > xmax or ymin > ymax:
            # Its outline alone would look sound, so it is crossed out.
            left, top, right, bottom = corners
            for ends in (left, top, right, bottom), (left, bottom, right, top):
                ImageDraw.Draw(image).line(ends, _AT_FAULT, thickness + 1)
            text += " min>max"
        elif min(box.sides) < 0 or max(box.sides) > 1:
            text += " outside" if is_named else "!"
        tags.insert(0 if box.place == standing_out else len(tags), Tag(*corners[:2], text, colour))
    return tags


def _corners(box: Box, image: Image.Image) -> tuple[int, int, int, int]:
    """Left, top, right and bottom, in pixels of the image."""
    xmin, ymin, xmax, ymax = (min(1, max(0, side)) for side in box.sides)
    left, right = sorted(round(x * (image.width - 1)) for x in (xmin, xmax))
    top, bottom = sorted(round(y * (image.height - 1)) for y in (ymin, ymax))
    return left, top, right, bottom

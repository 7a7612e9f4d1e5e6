"""The bounding boxes of one record, ready to draw or to sum up in words."""

import math
from collections import Counter
from collections.abc import Sequence
from operator import truediv
from typing import Any, NamedTuple

from tfrbrowse.description.groups import LEAST_PIXELS, Boxes
from tfrbrowse.description.model import Description
from tfrbrowse.display.safe import safe
from tfrbrowse.records.record import FeatureKey, Record

MAX_BOXES = 500
_SIDES = 4
#: The names of a feature list's boxes are taken from its first steps.
_MOST_STEPS = 50

#: xmin, ymin, xmax and ymax.
Corners = tuple[float, ...]


class Box(NamedTuple):
    #: As fractions of the picture.
    sides: Corners
    label: str
    #: Of its class.
    number: int
    #: Among the boxes of its picture, from 0.
    place: int


def boxes_of(
    record: Record, step: int | None, size: tuple[int, int], description: Description
) -> tuple[list[Box], str]:
    """The boxes on a picture of this width and height, and what is wrong with them, if anything.

    `step` is None for a picture in the context.
    """
    section = "context" if step is None else "sequence"
    for boxes in description.boxes:
        if boxes.keys[0].section == section and (found := _read(record, step, boxes)):
            corners, problem = _as_fractions(found, boxes, size)
            labelled = _labelled(corners[:MAX_BOXES], record, step, boxes, description)
            return [box for box in labelled if all(map(math.isfinite, box.sides))], problem
    return [], ""


def _values(
    record: Record, key: FeatureKey | None, step: int | None, *dtypes: str
) -> Sequence[Any]:
    """At that step, if they are of one of the dtypes. A box past the limit tells of more."""
    features = (record.features(key) if key else None) or []
    place = step or 0
    if place < len(features) and features[place].dtype in dtypes:
        return features[place].values[: _SIDES * (MAX_BOXES + 1)]
    return []


def _read(record: Record, step: int | None, boxes: Boxes) -> dict[str, Sequence[float]] | None:
    values = {key: _values(record, key, step, "float", "int64") for key in boxes.keys}
    return boxes.coordinates(values) if any(values.values()) else None


def _as_fractions(
    coordinates: dict[str, Sequence[float]], boxes: Boxes, size: tuple[int, int]
) -> tuple[list[Corners], str]:
    rows = zip(*coordinates.values(), strict=False)
    corners: list[Corners] = [Boxes.corners(dict(zip(coordinates, r, strict=True))) for r in rows]
    means_pixels = boxes.unit == "pixel" and (boxes.is_unit_declared or not boxes.expects_fractions)
    has_pixels = any(side > LEAST_PIXELS for box in corners for side in box)
    if means_pixels or has_pixels:
        # The sides go x, y, x, y, and so by width, height, width, height.
        corners = [tuple(map(truediv, box, size * 2)) for box in corners]

    if has_pixels and not means_pixels:
        return corners, "boxes seem to be in pixels, not 0 to 1"
    if len(set(map(len, coordinates.values()))) > 1:
        return corners, "the sides of the boxes differ in number"
    if not all(0 <= side <= 1 for box in corners for side in box):
        return corners, "a box is outside the picture"
    if any(xmin > xmax or ymin > ymax for xmin, ymin, xmax, ymax in corners):
        return corners, "a box has its min above its max"
    return corners, f"only {MAX_BOXES} boxes are drawn" if len(corners) > MAX_BOXES else ""


def _labelled(
    corners: list[Corners], record: Record, step: int | None, boxes: Boxes, description: Description
) -> list[Box]:
    numbers = _values(record, boxes.label, step, "int64")
    names = _values(record, boxes.names, step, "bytes")
    classes = description.meaning(boxes.label) if boxes.label else None
    found = []
    for place, sides in enumerate(corners):
        label = names[place][:80].decode(errors="replace") if place < len(names) else ""
        number = place + 1
        if place < len(numbers):
            number = numbers[place]
            label = label or (classes and classes.class_name(number)) or str(number)
        found.append(Box(sides, label, number, place))
    return found


def box_names(record: Record, boxes: Boxes, description: Description) -> str:
    """Such as "ant ×2, moth"."""
    steps: Sequence[int | None] = [None]
    if boxes.keys[0].section == "sequence":
        steps = range(min(_MOST_STEPS, len(record.features(boxes.keys[0]) or ())))
    found = Counter(
        box.label for step in steps for box in boxes_of(record, step, (1, 1), description)[0]
    )
    del found[""]
    names = (f"{name} ×{times}" if times > 1 else name for name, times in found.most_common())
    return safe(", ".join(names), 200)


def boxes_text(record: Record, boxes: Boxes, description: Description) -> str:
    """Such as "3 boxes: ant ×2, moth"."""
    steps = record.features(boxes.keys[0])
    if steps is None:
        return "-"
    count = sum(len(step.values) for step in steps) // (_SIDES if boxes.is_packed else 1)
    if not count:
        return "no boxes"
    text = "1 box" if count == 1 else f"{count:,} boxes"
    if names := box_names(record, boxes, description):
        is_partial = count > MAX_BOXES or len(steps) > _MOST_STEPS
        text += f": {names}, …" if is_partial else f": {names}"
    return text

"""Bounding boxes: their keys, their layout and their unit."""

from collections.abc import Sequence

from tfrbrowse.description.conventions import box_coordinate, is_named
from tfrbrowse.description.groups import LAYOUTS, LEAST_PIXELS
from tfrbrowse.description.inference.statements import Statements, holds_numbers
from tfrbrowse.description.model import Description
from tfrbrowse.description.sample import KeySample, SampledKeys, mostly
from tfrbrowse.records.record import FeatureKey

#: A quarter of any four numbers are in the order of corners, so this many are no chance.
_FEWEST_BOXES = 20


def find(description: Description, sample: SampledKeys) -> Statements:
    sides: dict[tuple[str, str], dict[str, FeatureKey]] = {}
    for key in description.where(lambda known: holds_numbers(known) or known.dtype is None):
        known = description[key]
        side = box_coordinate(key.name)
        if len(known.coordinates) == 1:
            side = side[0] if side else "", known.coordinates[0]
        if side:
            sides.setdefault((key.section, side[0]), {})[side[1]] = key
        elif known.role == "box" or _is_packed(description, key, sample[key]):
            unit = _unit([sample[key]])
            layout = _packed_layout(sample[key], unit)
            yield key, {"role": "box", "coordinates": LAYOUTS[layout], "unit": unit}
        elif description.pictures and is_named("points", key.name):
            yield key, {"unit": _unit([sample[key]])}

    for keys in sides.values():
        for layout_coordinates in LAYOUTS.values():
            if keys.keys() >= set(layout_coordinates):
                unit = _unit([sample[keys[name]] for name in layout_coordinates])
                for name in layout_coordinates:
                    yield keys[name], {"role": "box", "coordinates": (name,), "unit": unit}
                break


def _is_packed(description: Description, key: FeatureKey, values: KeySample) -> bool:
    fours = (length % 4 == 0 for length in values.lengths)
    if is_named("packed_boxes", key.name):
        return mostly(fours, 0.5)
    if not description.pictures or len(set(values.lengths)) < 2 or not mostly(fours):
        return False
    # A sorted list has its corners in order too.
    boxes = _boxes(values)
    are_corners = mostly(0 <= a < c and 0 <= b < d for a, b, c, d in boxes)
    return (
        len(boxes) >= _FEWEST_BOXES and are_corners and not mostly(a <= b for a, b, _, _ in boxes)
    )


def _boxes(values: KeySample) -> list[Sequence[float]]:
    return [
        numbers[start : start + 4]
        for numbers in values.lists.values()
        for start in range(0, len(numbers) - 3, 4)
    ]


def _unit(coordinates: list[KeySample]) -> str:
    largest: dict[int, float] = {}
    for values in coordinates:
        for place, numbers in values.lists.items():
            largest[place] = max(largest.get(place, 0), *numbers)
    return "pixel" if mostly((n > LEAST_PIXELS for n in largest.values()), 0.51) else "fraction"


def _packed_layout(values: KeySample, unit: str) -> str:
    """TensorFlow puts y first and uses fractions; COCO and VOC put x first and use pixels."""
    boxes = _boxes(values)
    starts_inside = mostly(x + w <= 1.01 and y + h <= 1.01 for x, y, w, h in boxes)
    # Inverted boxes are a fault, and only a layout that fits them better explains them away.
    share = 0.8 if unit == "pixel" or starts_inside else 0.6
    if not boxes or mostly((a <= c and b <= d for a, b, c, d in boxes), share):
        return "yxyx" if unit == "fraction" else "xyxy"
    return "xywh" if unit == "pixel" or starts_inside else "cxcywh"

"""Bounding boxes: their keys, their layout and their unit. Also other places in a picture."""

import math
from collections.abc import Iterator, Sequence

from tfrbrowse.description import conventions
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

    free = _free_numbers(description)
    for names in conventions.plain_corners(free):
        corners = [free[name] for name in names]
        if not box_coordinate(names[0]) and _are_corners(description, sample, corners):
            sides[corners[0].section, names[0]] = dict(zip(LAYOUTS["xyxy"], corners, strict=True))

    for keys in sides.values():
        for layout_coordinates in LAYOUTS.values():
            if keys.keys() >= set(layout_coordinates):
                unit = _unit([sample[keys[name]] for name in layout_coordinates])
                for name in layout_coordinates:
                    yield keys[name], {"role": "box", "coordinates": (name,), "unit": unit}
                break


def other_geometry(description: Description, sample: SampledKeys) -> Statements:
    """Points, outlines and sizes in pixels. Their layout is unknown, so they are not boxes."""
    longest = _longest_side(description, sample)
    if longest is None:
        return
    free = _free_numbers(description)
    for name, key in free.items():
        if is_named("points", name):
            yield key, {"unit": _unit([sample[key]])}

    def in_pixels(pairs: list[tuple[str, str]]) -> Iterator[FeatureKey]:
        for across, down in pairs:
            values = [sample[free[across]], sample[free[down]]]
            is_paired = values[0].counts == values[1].counts
            if is_paired and _unit(values) == "pixel" and _are_within(values, longest):
                yield from (free[across], free[down])

    positions = list(in_pixels(conventions.position_pairs(free)))
    # With no position, a width and a height may be those of anything.
    sizes = in_pixels(conventions.size_pairs(free)) if positions else ()
    for key in *positions, *sizes:
        yield key, {"unit": "pixel"}


def _free_numbers(description: Description) -> dict[str, FeatureKey]:
    """By name, the keys of numbers that are not yet known to be anything else."""
    keys = description.where(
        lambda known: (
            holds_numbers(known) and known.role in (None, "label") and not known.is_picture
        )
    )
    return {key.name: key for key in keys}


def _longest_side(description: Description, sample: SampledKeys) -> float | None:
    """Of any picture in the sample; None if there are no pictures."""
    pictures = description.where(lambda known: known.is_picture)
    sides = (max(size) for key in pictures for size in sample[key].picture_sizes.values())
    return max(sides, default=math.inf) if pictures else None


def _are_within(coordinates: list[KeySample], longest_side: float) -> bool:
    """-1 may stand for a missing value, and some formats count pixels from 1."""
    return mostly(-1 <= n <= longest_side + 1 for values in coordinates for n in values.numbers)


def _are_corners(description: Description, sample: SampledKeys, keys: list[FeatureKey]) -> bool:
    """The ends of lines come in any order, and a crop of a larger picture does not fit this one."""
    coordinates = [sample[key] for key in keys]
    longest = _longest_side(description, sample)
    boxes = zip(*(values.numbers for values in coordinates), strict=False)
    are_in_order = mostly(a < c and b < d for a, b, c, d in boxes)
    return longest is not None and are_in_order and _are_within(coordinates, longest)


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

"""Bounding boxes that are no boxes, lie outside their picture, or have lost their labels."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from tfrbrowse.checks import locators
from tfrbrowse.checks.check import PARTLY, Check, Mark, Subject, fault
from tfrbrowse.checks.families.pictures import stated_keys
from tfrbrowse.checks.families.structure import UNEQUAL
from tfrbrowse.display.values import counted, float_text
from tfrbrowse.expressions.syntax import key_source
from tfrbrowse.findings import LEAVE_OUT, Fault, Finding
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.summaries import hashing
from tfrbrowse.summaries.roles import Boxes, Roles, box_keys
from tfrbrowse.summaries.summary import Summary
from tfrbrowse.summaries.view import View

INVERTED = fault(
    "box_inverted", "error", "Its area is negative, which makes the loss NaN.", proven=True
)
NO_AREA = fault(
    "box_no_area", "error", "The logarithm of its size makes the loss NaN.", proven=True
)
OUTSIDE = fault(
    "box_outside", "error", "Augmentation fails on it, or anchors match nothing.", proven=True
)
PIXELS = fault(
    "box_in_pixels", "error", "Read as fractions, it lies far outside the picture.", proven=True
)
REPEATED = fault("box_repeated", "warning", "The object counts twice, and one is always missed.")
RANGE = fault("box_range", "warning", "Models take boxes as fractions of the picture.", "box_*")
NO_BOXES = fault("no_boxes", "note", "These teach only the background.")

_BOX = re.compile(r"(?i)b?box(es)?$|(^|[/_])([xy]_?(min|max)s?|bbox/[xy][12])$")
#: These keys hold fractions, by the rules of the Object Detection API and of TFDS.
_FRACTIONS = ("image/object/", "region/", "objects/")
#: No fraction is this far out by a slip.
_LEAST_PIXELS = 2


class BoxValues(Check):
    def __init__(self, subject: Subject) -> None:
        super().__init__(subject)
        roles = subject.roles
        self.unread = [boxes for boxes in roles.boxes if _has_other_layout(roles, boxes)]
        self.boxes = roles.boxes
        self.lists = {boxes: list(_parallel(roles, boxes)) for boxes in roles.boxes}
        self.in_pixels = [boxes for boxes in roles.boxes if _means_pixels(roles, boxes)]
        self.padded = [boxes for boxes in roles.boxes if _is_padded(roles, boxes)]
        self.size = next(iter(stated_keys(roles).values()), [])[:2]
        self.size = self.size if len(self.size) == 2 else []

    def look(self, view: View) -> Iterator[Mark]:
        for boxes in self.boxes if self.is_audit else box_keys(view.columns):
            if self.is_audit:
                yield from _unequal(view, boxes, self.lists[boxes])
            rows, sides = _sides(view, boxes)
            if boxes in self.padded:
                is_real = ~_is_padding(sides)
                rows, sides = rows[is_real], sides[is_real]
            if len(rows) and boxes not in self.unread:
                yield from self._of_sides(view, boxes, rows, sides)

    def _of_sides(
        self, view: View, boxes: Boxes, rows: np.ndarray, sides: np.ndarray
    ) -> Iterator[Mark]:
        def mark(kind: Fault, bad: np.ndarray, cause: str, *put: str) -> Iterator[Mark]:
            """`bad` has a row for each box, and may have a column for each side."""
            chosen = bad.reshape(len(rows), -1).any(axis=1)
            if chosen.any():
                shown = ", ".join(f"{side:.4g}" for side in sides[chosen.argmax()].tolist())
                side = int(bad[chosen.argmax()].argmax()) % len(boxes.sides)
                keys = tuple(dict.fromkeys([boxes.sides[side], *boxes.sides]))
                yield Mark(kind, keys, np.unique(rows[chosen]), f"the box [{shown}] {cause}", put)

        low, high = sides[:, :2], sides[:, 2:]
        is_large = sides.max(axis=1) > _LEAST_PIXELS
        is_known = ~is_large | _has_known_layout(boxes)
        yield from mark(INVERTED, (low > high) & is_known[:, None], "has its min above its max")
        if not self.is_audit:
            return
        yield from mark(NO_AREA, (low == high) & is_known[:, None], "has no width or no height")
        yield from mark(REPEATED, is_known & _repeats(view, boxes, rows, sides), "is there twice")
        limits = np.full((len(rows), 4), np.nan)
        if self.size:
            limits = np.column_stack([view.singles(key)[rows] for key in self.size[::-1] * 2])
        if boxes in self.in_pixels:
            is_out = ((sides < 0) | (sides > limits)) & is_known[:, None]
            yield from mark(OUTSIDE, is_out, "reaches outside the picture")
            return
        pixel = 1 / np.where(limits[:, :2] > 16, limits[:, :2], 10_000)
        is_speck = ((low < high) & (high - low < pixel)).all(axis=1) & ~is_large
        yield from mark(NO_AREA, is_speck, "is smaller than a pixel")
        fits = (high > _LEAST_PIXELS).all(axis=1) & ((sides >= 0) & (sides <= limits)).all(axis=1)
        fits &= len(boxes.sides) == 4 and boxes.sides[0].section == "context"
        cause = "is in pixels, not from 0 to 1"
        yield from mark(PIXELS, is_large & fits, cause, *self._scaled(boxes))
        yield from mark(PIXELS, is_large & ~fits, cause)
        is_out = ((sides < 0) | (sides > 1)) & ~is_large[:, None]
        # A box that hangs over the edge is cut to it. One that is mostly outside is just wrong.
        can_clip = (np.minimum(high, 1) - np.maximum(low, 0) > (high - low) / 2).all(axis=1)
        can_clip &= boxes.sides[0].section == "context"
        cause = "reaches outside the picture"
        yield from mark(OUTSIDE, is_out & can_clip[:, None], cause, *_clipped(boxes, is_out))
        yield from mark(OUTSIDE, is_out & ~can_clip[:, None], cause)

    def _scaled(self, boxes: Boxes) -> Iterator[str]:
        """The minima first, since each is judged by its maximum."""
        sides, sizes = ([key_source(key.name) for key in keys] for keys in (boxes.sides, self.size))
        for side, high, size in zip(sides, sides[2:] * 2, sizes[::-1] * 2, strict=False):
            yield f"{side}={side} / {size} if {high} > {_LEAST_PIXELS} else {side}"

    def findings(self, subject: Subject, summary: Summary, marked: Any) -> Iterator[Finding]:
        for one in sorted(marked, key=lambda one: one.fault is not PIXELS):
            if one.fix.put:
                # Lists of unequal length cannot be taken side by side.
                barred = [other.records for other in marked if other.fault is UNEQUAL]
                one = replace(
                    one, fix=replace(one.fix, barred=np.concatenate([one.fix.barred, *barred]))
                )
            yield replace(one, fix=None) if one.fault is NO_BOXES else one
        for boxes in self.unread:
            cause = "these are not fractions as ymin, xmin, ymax, xmax, so were not judged as boxes"
            yield Finding(PARTLY, boxes.sides, cause)
        judged = {key for boxes in self.boxes for key in boxes.sides}
        for key, feature in summary.items():
            floats = feature.by_dtype.get("float")
            if key in judged or not (floats and floats.finite and _BOX.search(key.name)):
                continue
            if floats.low < 0 or floats.high > 1:
                source, (low, high) = (
                    summary.source_of(key),
                    map(float_text, (floats.low, floats.high)),
                )
                yield Finding(
                    RANGE if floats.quantiles()[0.5] <= 1 else RANGE.at("note"),
                    (key,),
                    f"boxes outside [0, 1]: from {low} to {high}",
                    LEAVE_OUT,
                    locate=partial(locators.beyond, key, "float", 0, 1),
                    where=f"any({source} < 0 or {source} > 1)",
                )


def _clipped(boxes: Boxes, is_out: np.ndarray) -> Iterator[str]:
    for place in np.flatnonzero(is_out.any(axis=0)):
        side = key_source(boxes.sides[place % len(boxes.sides)].name)
        yield f"{side}=clip({side}, 0, 1) if {side} <= {_LEAST_PIXELS} else {side}"


def _sides(view: View, boxes: Boxes) -> tuple[np.ndarray, np.ndarray]:
    """The row of each box, and its xmin, ymin, xmax and ymax. NaN is a fault of its own."""
    rows, sides = np.zeros(0, np.int64), np.zeros((0, 4))
    for dtype in ("int64", "float"):
        own, lists = view.side_by_side(*((key, dtype) for key in boxes.sides))
        if len(lists) == 1:
            kept = view.counts(boxes.sides[0], dtype)[own] % 4 == 0
            own, lists = own[kept][::4], [lists[0][kept][side::4] for side in (1, 0, 3, 2)]
        if len(own) > len(rows):
            rows, sides = own, np.column_stack(lists).astype(np.float32)
    is_finite = np.isfinite(sides).all(axis=1)
    return rows[is_finite], sides[is_finite]


def _box_counts(view: View, boxes: Boxes) -> np.ndarray:
    """By the key of each side."""
    return np.array([view.counts(key) / (4 if len(boxes.sides) == 1 else 1) for key in boxes.sides])


def _parallel(roles: Roles, boxes: Boxes) -> Iterator[FeatureKey]:
    """The other keys that have a value for each box."""
    counts = _box_counts(roles.sample, boxes)[0]
    for key in sorted(roles.objects - set(boxes.sides)):
        own = roles.sample.counts(key)
        agreeing = np.count_nonzero((own == counts) & (own > 0))
        if key.name.startswith(boxes.prefix) and agreeing > np.count_nonzero(counts) / 2:
            yield key


def _unequal(view: View, boxes: Boxes, others: list[FeatureKey]) -> Iterator[Mark]:
    keys = [*boxes.sides, *others]
    counts = np.array([*_box_counts(view, boxes), *map(view.counts, others)])
    usual = np.sort(counts[: len(boxes.sides)], axis=0)[len(boxes.sides) // 2]
    is_odd = (counts != usual) | (counts % 1 > 0)
    at_fault = np.where(is_odd.any(axis=0), is_odd.argmax(axis=0), -1)
    for place in np.unique(at_fault[at_fault >= 0]).tolist():
        rows = np.flatnonzero(at_fault == place)
        own, due = view.counts(keys[place])[rows[0]], usual[rows[0]]
        cause = f"it has {counted(own, 'value')} for {due:g} box" + "es" * int(due != 1)
        yield Mark(UNEQUAL, (keys[place],), rows, cause)
    if boxes.sides[0].section == "context":
        yield Mark(NO_BOXES, boxes.sides, np.flatnonzero(~counts.any(axis=0)), "there are no boxes")


def _means_pixels(roles: Roles, boxes: Boxes) -> bool:
    sides = _sides(roles.sample, boxes)[1]
    is_usual = 2 * np.count_nonzero((sides > _LEAST_PIXELS).any(axis=1)) > len(sides)
    return bool(is_usual) and boxes.prefix not in _FRACTIONS


def _has_known_layout(boxes: Boxes) -> bool:
    """Four numbers under one key are as often x, y, width and height."""
    return len(boxes.sides) == 4 or boxes.prefix in _FRACTIONS


def _has_other_layout(roles: Roles, boxes: Boxes) -> bool:
    if _has_known_layout(boxes):
        return False
    sides = _sides(roles.sample, boxes)[1]
    inverted = np.count_nonzero((sides[:, :2] > sides[:, 2:]).any(axis=1))
    return _means_pixels(roles, boxes) or bool(inverted > max(3, len(sides) / 3))


def _is_padding(sides: np.ndarray) -> np.ndarray:
    return (sides == 0).all(axis=1) | (sides == -1).all(axis=1)


def _is_padded(roles: Roles, boxes: Boxes) -> bool:
    """Whether boxes of 0 or -1 fill the lists to one length."""
    return bool(_is_padding(_sides(roles.sample, boxes)[1]).sum() > roles.sample.size / 2)


def _repeats(view: View, boxes: Boxes, rows: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """Boxes that equal an earlier one of their picture."""
    column = view.columns[boxes.sides[0]]
    if column.held.steps is not None or boxes.prefix.startswith(("steps/", "frames/", "tracks/")):
        return np.zeros(len(rows), bool)  # An object that stands still has one box in each frame.
    hashes = rows.astype(np.uint64)
    for side in sides.T:
        hashes = hashing.mixed(hashing.mixed(hashes) + hashing.bits_of(side.copy()))
    is_repeat = np.ones(len(rows), bool)
    is_repeat[np.unique(hashes, return_index=True)[1]] = False
    return is_repeat

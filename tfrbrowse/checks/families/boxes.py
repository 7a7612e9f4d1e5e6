"""Bounding boxes that are no boxes, or lie outside their picture."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import permutations

import numpy as np

from tfrbrowse.checks import locators
from tfrbrowse.checks.check import Check, Context, Mark, Results, is_rule, mark_rows
from tfrbrowse.checks.contents import headers_of
from tfrbrowse.checks.families.pictures import size_keys
from tfrbrowse.checks.measures.pictures import corners_of, is_padding
from tfrbrowse.description.conventions import box_coordinate
from tfrbrowse.description.groups import LAYOUTS, Boxes
from tfrbrowse.description.inference.boxes import LEAST_PIXELS
from tfrbrowse.display.values import float_text
from tfrbrowse.expressions.syntax import key_source
from tfrbrowse.findings import LEAVE_OUT, Fault, Finding, fault
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.summaries import hashing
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
RANGE = fault("box_range", "warning", "Models take boxes as fractions of the picture.")
NO_BOXES = fault("no_boxes", "note", "These teach only the background.")

#: Corners that are worked out from a width and a height may pass the edge by rounding.
_ROUNDING = 0.005
#: Where no size is stored, no picture is taken to be wider than this.
_LONGEST_SIDE = 10_000
#: Lists with no telling names are boxes if, of at least so many, this share is sound as boxes, and
#: opposite sides move together. In random numbers a quarter would be. Only a few lists are tried.
_FEWEST_BOXES, _SOUND_SHARE, _LEAST_CORRELATION = 30, 0.7, 0.6
_MOST_LISTS, _MOST_BOXES = 6, 500
_MOST_NEGATIVE_SHARE = 0.25


@dataclass(frozen=True)
class _BoxRules:
    boxes: Boxes
    #: The keys of the picture's width and height, or none.
    size: list[FeatureKey]
    #: Whether the order of the coordinates is known, and not guessed from their values.
    is_sure: bool
    is_padded: bool
    #: An object that stands still has the same box in each frame.
    has_frames: bool

    @property
    def in_pixels(self) -> bool:
        boxes = self.boxes
        # TFDS keeps fractions under the names that other libraries keep COCO's pixels under.
        may_be_pixels = boxes.is_unit_declared or boxes.is_packed or not boxes.expects_fractions
        return boxes.unit == "pixel" and may_be_pixels

    def marks(self, view: View) -> Iterator[Mark]:
        boxes = self.boxes
        rows, corners = corners_of(view, boxes)
        if boxes.keys[0].section == "context":
            is_bare = ~view.has_any(boxes.keys, filled=True)
            yield Mark(NO_BOXES, boxes.keys, np.flatnonzero(is_bare), "there are no boxes")
        is_real = np.isfinite(corners).all(axis=1) & ~(is_padding(corners) & self.is_padded)
        # The keys of the left, top, right and bottom, of which the first at fault heads a mark.
        sides = [key for key, _ in boxes.places.values()]

        def mark(
            kind: Fault, is_bad: np.ndarray, cause: str, *put: str, keep: tuple[str, ...] = ()
        ) -> Iterator[Mark]:
            """`is_bad` has a row for each box, and may have a column for each side."""
            is_bad = is_bad.reshape(len(rows), -1)
            if (is_chosen := is_bad.any(axis=1) & is_real).any():
                first = is_chosen.argmax()
                shown = ", ".join(f"{side:.4g}" for side in corners[first].tolist())
                keys = tuple(dict.fromkeys([sides[is_bad[first].argmax()], *sides]))
                kind = kind.proven_if(kind.proven and self.is_sure)
                marked = mark_rows(kind, keys, rows, is_chosen, f"the box [{shown}] {cause}", put)
                yield marked._replace(keep=keep)

        if not len(rows):
            return
        low, high = corners[:, :2], corners[:, 2:]
        limits = self._limits(view)[rows]
        yield from mark(INVERTED, low > high, "has its min above its max")
        if (is_flat := low == high).any():
            cause = "has no width or no height"
            # A picture that lost its only box would teach that its object is background.
            has_other_box = np.isin(rows, rows[~is_flat.any(axis=1)])[:, None]
            yield from mark(NO_AREA, is_flat & has_other_box, cause, keep=self._with_area())
            yield from mark(NO_AREA, is_flat & ~has_other_box, cause)
        if not self.has_frames:
            yield from mark(REPEATED, _repeats(rows, corners), "is there twice")
        outside = "reaches outside the picture"
        if self.in_pixels:
            # Some formats count pixels from 1.
            is_out = (corners < -1) | (corners > limits + 1)
            yield from mark(OUTSIDE.at("warning").proven_if(False), is_out, outside)
            return
        is_large = corners.max(axis=1) > LEAST_PIXELS
        pixel = 1 / np.where(limits[:, :2] > 16, limits[:, :2], _LONGEST_SIDE)
        is_speck = ((low < high) & (high - low < pixel)).all(axis=1) & ~is_large
        yield from mark(NO_AREA, is_speck, "is smaller than a pixel")

        has_corners = "xmax" in boxes.places
        can_mend = has_corners and sides[0].section == "context"
        is_inside = (corners >= -1) & (corners <= limits + 1)
        fits = (high[:, 1] > LEAST_PIXELS) & is_inside.all(axis=1)
        fits &= can_mend and not boxes.is_packed
        if (is_large & fits).any():
            # Beside a box in pixels, one that ends at 1 or 2 may be a speck or the whole picture.
            is_unclear = ~is_large & (high >= 1).all(axis=1)
            fits &= ~np.isin(rows, rows[is_unclear]) & self._is_size_true(view)[rows]
        cause = "is in pixels, not from 0 to 1"
        yield from mark(PIXELS, is_large & fits, cause, *self._scaled(sides))
        yield from mark(PIXELS, is_large & ~fits, cause)

        slack = 0 if has_corners else _ROUNDING
        is_out = ((corners < -slack) | (corners > 1 + slack)) & ~is_large[:, None]
        # A box that hangs over the edge is cut to it.
        can_clip = (np.minimum(high, 1) - np.maximum(low, 0) > (high - low) / 2).all(axis=1)
        can_clip = (can_clip & can_mend & ~is_large)[:, None]
        names = [key_source(sides[side].name) for side in np.flatnonzero(is_out.any(axis=0))]
        clips = [f"{n}=clip({n}, 0, 1) if {n} <= {LEAST_PIXELS} else {n}" for n in names]
        yield from mark(OUTSIDE, is_out & can_clip, outside, *clips)
        # Some sets box the whole of an object, also where most of it is out of view.
        is_in_view = np.all((low < 1) & (high > 0), axis=1, keepdims=True)
        yield from mark(OUTSIDE.proven_if(False), is_out & ~can_clip & is_in_view, outside)
        yield from mark(OUTSIDE, is_out & ~is_in_view, outside)

    def _limits(self, view: View) -> np.ndarray:
        """For each row, the picture's width, height, width and height, or NaN."""
        if self.size:
            return np.column_stack([view.singles(key) for key in self.size * 2])
        limits = np.full((view.size, 4), np.nan)
        is_unnamed = not (self.is_sure or self.boxes.is_packed)
        if self.boxes.picture and (self.in_pixels or is_unnamed):
            for header in headers_of(view, self.boxes.picture):
                limits[header.row] = np.nan if header.problem else (header.width, header.height) * 2
        return limits

    def _is_size_true(self, view: View) -> np.ndarray:
        """For each row. If the stated size is not the picture's, pixels may be those of either."""
        limits, is_true = self._limits(view), np.ones(view.size, bool)
        for header in headers_of(view, self.boxes.picture) if self.boxes.picture else ():
            is_true[header.row] = tuple(limits[header.row, :2]) == (header.width, header.height)
        return is_true

    def _with_area(self) -> tuple[str, ...]:
        """For --keep. Padding has no area either, and frames keep their boxes in step."""
        boxes = self.boxes
        if not boxes.group or self.is_padded or self.has_frames:
            return ()
        sides = [
            key_source(key.name) + (f"[{place}]" if boxes.is_packed else "")
            for key, place in boxes.places.values()
        ]
        starts = sides[:2] if "xmax" in boxes.places else ["0", "0"]
        return (f"{boxes.group}: {sides[2]} != {starts[0]} and {sides[3]} != {starts[1]}",)

    def _scaled(self, sides: list[FeatureKey]) -> Iterator[str]:
        """The bottom comes last, since it tells each of the others that its box is in pixels."""
        names, sizes = ([key_source(key.name) for key in keys] for keys in (sides, self.size))
        for name, size in zip(names, sizes * 2, strict=False):
            yield f"{name}=clip({name} / {size}, 0, 1) if {names[3]} > {LEAST_PIXELS} else {name}"


class BoxValues(Check[None]):
    def __init__(self, context: Context) -> None:
        description = context.description
        self.rules = []
        for boxes in description.boxes:
            first, size = boxes.keys[0], size_keys(description, boxes.picture)[:2]
            is_sure = not boxes.is_packed or (
                boxes.expects_fractions and "xmax" in boxes.places and boxes.unit == "fraction"
            )
            is_sure |= description[first].is_declared("coordinates")
            corners = corners_of(context.sample, boxes)[1]
            # The bounds of a tile on a map are no box in its picture, and may cross the date line.
            negatives = np.count_nonzero((corners < -LEAST_PIXELS).any(axis=1))
            is_sure &= bool(negatives <= _MOST_NEGATIVE_SHARE * len(corners))
            paddings = np.count_nonzero(is_padding(corners))
            has_frames = first.section == "sequence" or boxes.group == "steps"
            has_frames |= bool(boxes.picture and not description[boxes.picture].observed.is_single)
            size = size[::-1] if len(size) == 2 else []
            is_padded = bool(paddings > context.sample.size / 2)
            self.rules.append(_BoxRules(boxes, size, is_sure, is_padded, has_frames))
        if not self.rules and (unnamed := _unnamed_boxes(context)):
            self.rules.append(_BoxRules(unnamed, [], False, False, has_frames=False))

    def mark(self, view: View) -> Iterator[Mark]:
        for rules in self.rules:
            yield from rules.marks(view)

    def findings(self, results: Results, marked: list[Finding]) -> Iterator[Finding]:
        for finding in marked:
            # Where it is the rule, the unit may be the user's own: pixels, or thousandths.
            is_own_unit = finding.fault == PIXELS and is_rule(
                finding.count, results.summary.records
            )
            yield finding.proven_if(finding.proven and not is_own_unit)
        judged = {key for rules in self.rules for key in rules.boxes.keys}
        for key, feature in results.summary.items():
            floats = feature.by_dtype.get("float")
            if key in judged or not (floats and floats.finite and box_coordinate(key.name)):
                continue
            if (floats.low < 0 or floats.high > 1) and 0 <= floats.quantiles()[0.5] <= 1:
                source = results.summary.source_of(key)
                cause = f"boxes outside [0, 1]: from {float_text(floats.low)} to "
                cause += float_text(floats.high)
                where = f"any({source} < 0 or {source} > 1)"
                finding = Finding(RANGE, (key,), cause, LEAVE_OUT, where=where)
                yield results.to_locate(finding, partial(locators.beyond, key, "float", 0, 1))


def _unnamed_boxes(context: Context) -> Boxes | None:
    """Four lists of fractions beside a picture, of which two lie below the other two.

    Nothing tells x from y, so the Description does not call them boxes. These checks need not know.
    """
    description, sample = context.description, context.sample
    pictures = [key for key in description.pictures if description[key].observed.is_single]
    floats = description.where(lambda known: pictures and known.dtype == "float")
    counts = {key: sample.counts(key) for key in floats}
    keys = [key for key, own in counts.items() if 1 < own.max(initial=0) < _MOST_BOXES]
    best, most_together = None, _LEAST_CORRELATION
    for sides in permutations(keys[:_MOST_LISTS], 4):
        rows, lists = sample.side_by_side(*((key, "float") for key in sides))
        if len(rows) < _FEWEST_BOXES:
            continue
        low, high = np.split(np.array([values[:_MOST_BOXES] for values in lists]), 2)
        is_box = ((low >= 0) & (low < high) & (high <= 1)).all(axis=0)
        if is_box.mean() > _SOUND_SHARE:
            # A side moves with the one opposite, and not with those of the other axis.
            together = np.corrcoef(low[:, is_box], high[:, is_box]).diagonal(2).min()
            if together > most_together:
                best, most_together = sides, together
    places = {name: (key, 0) for name, key in zip(LAYOUTS["xyxy"], best or (), strict=False)}
    return Boxes(places, "fraction", picture=pictures[0]) if best else None


def _repeats(rows: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """Says of each box whether it equals an earlier one of its picture."""
    hashes = rows.astype(np.uint64)
    for side in corners.T:
        hashes = hashing.mixed(hashing.mixed(hashes) + hashing.bits_of(side.copy()))
    is_repeat = np.ones(len(rows), bool)
    is_repeat[np.unique(hashes, return_index=True)[1]] = False
    return is_repeat

"""Measures of pictures, masks and boxes."""

import numpy as np

from tfrbrowse.checks.contents import SIDE, Look, looks_of
from tfrbrowse.checks.measures.measure import (
    JUMP,
    STUCK,
    Measure,
    Measurer,
    Oddity,
    Readings,
    by_row,
)
from tfrbrowse.codec import arrays
from tfrbrowse.description.groups import Boxes
from tfrbrowse.description.key import KeyDescription
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.summaries.view import View

BRIGHTNESS = Measure(
    "brightness out of 255",
    "linear",
    Oddity("it is far darker than the others", 35),
    Oddity("it is far brighter than the others", 35),
)
LIGHTEST = Measure("lightest level", "log", Oddity("it is nearly black", 0.4))
CONTRAST = Measure("contrast", "log", Oddity("it is nearly of one colour", 0.45))
_TINTED = Oddity("its colours are unlike the others', as if its channels were swapped", 30)
RED_OVER_BLUE = Measure("excess of red over blue", "linear", _TINTED, _TINTED)
GREEN = Measure("excess of green", "linear", _TINTED, _TINTED)
#: Most collections of photographs have a few in black and white, so this finds only whole parts.
COLOURFULNESS = Measure("colourfulness", "log")
SHARPNESS = Measure(
    "sharpness",
    "log",
    Oddity("it is blurred, or was enlarged", 0.3),
    Oddity("it is noisy, or its pixels are scrambled", 0.3),
)
PLAIN = Measure("share of plain rows", "linear", high=Oddity("much of it is of one colour", 0.35))
HEIGHT, WIDTH = Measure("height", "log"), Measure("width", "log")
DENSITY = Measure("number of bytes for each pixel", "log")
FROZEN_AT = Measure("place of its first frozen frame", "position")
FROZEN = Measure(
    "share of frames that equal the one before",
    "linear",
    high=Oddity("the camera is frozen", 0.15, STUCK),
    position=FROZEN_AT,
)
MOTION = Measure(
    "change from frame to frame",
    "log",
    Oddity("the camera is nearly frozen", 0.6, STUCK),
    Oddity("its frames do not follow each other", 0.3, JUMP),
)
CUT_AT = Measure("place of its largest change", "position")
CUT = Measure(
    "largest change, as a multiple of its usual one",
    "log",
    high=Oddity("the scene jumps", 0.35, JUMP),
    position=CUT_AT,
)

_FEWEST_FRAMES = 4

#: Masks mark the pixels that the loss is to pass over with this value.
IGNORED_PIXEL = 255
_OTHER_NUMBERS = Oddity("its classes are numbered in another way", 0.9)
MAIN_CLASS = Measure("commonest value above 0", "log", _OTHER_NUMBERS, _OTHER_NUMBERS)
CLASS_COUNT = Measure(
    "number of distinct values", "log", high=Oddity("it has values that are no classes", 0.4)
)
BLENDED = Measure(
    "share of gradual edges",
    "linear",
    high=Oddity("it was resized smoothly or compressed, which invents classes", 0.12),
)
#: Healthy scans have empty masks, and some pictures have no objects, so a low cover is not odd.
COVER = Measure("share of the picture covered", "linear", high=Oddity("it covers nearly all", 0.25))
OBJECT_X, OBJECT_Y = Measure("middle across", "linear"), Measure("middle down", "linear")
BOX_COUNT = Measure("number of boxes", "linear")
BOX_WIDTH, BOX_HEIGHT = Measure("mean box width", "log"), Measure("mean box height", "log")
BOX_SHAPE = Measure("ratio of box width to height", "log")


class _LookMeasurer(Measurer):
    is_mask = False

    def __init__(self, key: FeatureKey, known: KeyDescription) -> None:
        self.meaning = known.meaning
        sizes = (self.meaning and self.meaning.shape_from) or ()
        super().__init__(key, *(FeatureKey("context", s) for s in sizes if isinstance(s, str)))

    def looks(self, view: View) -> list[Look]:
        looks = looks_of(view, self.key, self.meaning, self.is_mask)
        return [look for look in looks if look.thumbnail is not None]


def _mean_by_row(view: View, looks: list[Look], readings: Readings) -> Readings:
    """Readings of frames, as those of their records."""
    rows = np.array([look.row for look in looks])
    frames = np.bincount(rows, minlength=view.size)
    return {name: np.bincount(rows, row, view.size) / frames for name, row in readings.items()}


class PictureMeasurer(_LookMeasurer):
    feature_kind = "pixels"

    def measure(self, view: View) -> Readings:
        looks = self.looks(view)
        if not looks:
            return {}
        pixels = np.array([look.thumbnail for look in looks], np.float32)
        grey = pixels.mean(axis=3)
        red, green, blue = pixels.mean(axis=(1, 2)).T
        contrast = grey.std(axis=(1, 2))
        roughness, plain = np.array([(look.roughness, look.plain_share) for look in looks]).T
        heights, widths = np.array([(look.height, look.width) for look in looks], np.float64).T
        readings = {
            BRIGHTNESS: grey.mean(axis=(1, 2)),
            LIGHTEST: grey.max(axis=(1, 2)) + 1,
            CONTRAST: contrast + 0.1,
            RED_OVER_BLUE: red - blue,
            GREEN: green - (red + blue) / 2,
            COLOURFULNESS: np.abs(pixels - grey[..., None]).mean(axis=(1, 2, 3)) + 0.1,
            PLAIN: plain,
            SHARPNESS: (roughness + 0.1) / (contrast + 1),
            HEIGHT: heights,
            WIDTH: widths,
        }
        readings = _mean_by_row(view, looks, readings)
        if self.meaning and self.meaning.kind == "image":
            stored = view.values(self.key, "bytes")
            assert stored
            sizes = np.bincount(stored.rows, arrays.lengths(stored.data), view.size)
            frames = view.counts(self.key, "bytes")
            readings[DENSITY] = sizes / frames / readings[HEIGHT] / readings[WIDTH]
        return _of_clips(view, looks, pixels) | readings

    def features(self, view: View) -> np.ndarray:
        """The thumbnail of each record's first picture."""
        features = np.zeros((view.size, SIDE, SIDE, 3), np.uint8)
        for look in reversed(self.looks(view)):
            features[look.row] = look.thumbnail
        return features.reshape(view.size, -1)


def _of_clips(view: View, looks: list[Look], pixels: np.ndarray) -> Readings:
    frame_rows = [look.row for look in looks]
    rows, starts, counts = np.unique(frame_rows, return_index=True, return_counts=True)
    is_clip = counts >= _FEWEST_FRAMES
    if not is_clip.any():
        return {}
    changes = np.abs(np.diff(pixels, axis=0)).mean(axis=(1, 2, 3))
    table = []
    for start, count in zip(starts[is_clip], counts[is_clip], strict=True):
        own = changes[start : start + count - 1]
        usual = np.median(own[own > 0]) if own.any() else np.nan
        frozen, frozen_at = np.mean(own == 0), np.argmax(own == 0) + 1
        table.append((frozen, frozen_at, usual, own.max() / usual, own.argmax() + 1))
    measures = FROZEN, FROZEN_AT, MOTION, CUT, CUT_AT
    return by_row(view, rows[is_clip], dict(zip(measures, np.array(table).T, strict=True)))


def _of_regions(regions: np.ndarray) -> Readings:
    """`regions` says how much of each cell of a thumbnail the objects cover."""
    middles = (np.arange(SIDE) + 0.5) / SIDE
    covered = regions.sum(axis=(1, 2))
    return {
        COVER: covered / SIDE**2,
        OBJECT_X: regions.sum(axis=1) @ middles / covered,
        OBJECT_Y: regions.sum(axis=2) @ middles / covered,
    }


class MaskMeasurer(_LookMeasurer):
    feature_kind = "regions"
    is_mask = True

    def __init__(self, key: FeatureKey, known: KeyDescription, sample: View) -> None:
        super().__init__(key, known)
        some = View(sample.chunk.take(range(0, sample.size, sample.size // 50 + 1)))
        tallies = [look.pixel_counts or {} for look in self.looks(some)]
        # Beside other classes, 255 marks the pixels to ignore. Alone, it may stand for 1.
        with_ignored = [counts.keys() - {0} for counts in tallies if IGNORED_PIXEL in counts]
        ignores = any(len(classes) > 1 for classes in with_ignored)
        self.not_classes = {0, IGNORED_PIXEL} if ignores else {0}

    def measure(self, view: View) -> Readings:
        looks = self.looks(view)
        if not looks:
            return {}
        tallies = [look.pixel_counts or {} for look in looks]
        main = [
            max(sorted(counts.keys() - self.not_classes), key=counts.__getitem__, default=np.nan)
            for counts in tallies
        ]
        readings = {
            MAIN_CLASS: np.array(main, np.float64),
            CLASS_COUNT: np.array([len(counts) for counts in tallies]),
            BLENDED: np.array([look.blended_share for look in looks]),
            **_of_regions(np.array([look.thumbnail for look in looks]) != 0),
        }
        return _mean_by_row(view, looks, readings)

    def features(self, view: View) -> np.ndarray:
        features = np.zeros((view.size, SIDE, SIDE), np.uint8)
        for look in reversed(self.looks(view)):
            counts = look.pixel_counts or {}
            background = 0 if 0 in counts else max(counts, key=counts.__getitem__)
            is_object = ~np.isin(look.thumbnail, [background, *self.not_classes - {0}])
            features[look.row] = 255 * is_object
        return features.reshape(view.size, -1)


def corners_of(view: View, boxes: Boxes) -> tuple[np.ndarray, np.ndarray]:
    """The row of each box, and its xmin, ymin, xmax and ymax, where its keys are equally long."""
    rows, corners = np.zeros(0, np.int64), np.zeros((0, 4), np.float32)
    for dtype in "int64", "float":
        own_rows, lists = view.side_by_side(*((key, dtype) for key in boxes.keys))
        if lists and boxes.is_packed:
            is_whole = view.counts(boxes.keys[0], dtype)[own_rows] % 4 == 0
            own_rows, lists = own_rows[is_whole][::4], [lists[0][is_whole]]
        if len(own_rows) > len(rows):
            coordinates = boxes.coordinates(dict(zip(boxes.keys, lists, strict=True)))
            rows, corners = own_rows, np.column_stack(boxes.corners(coordinates)).astype(np.float32)
    return rows, corners


def is_padding(corners: np.ndarray) -> np.ndarray:
    """Lists of boxes are filled to one length with 0 or -1."""
    return (corners == 0).all(axis=1) | (corners <= -0.5).all(axis=1)


class BoxMeasurer(Measurer):
    feature_kind = "regions"

    def __init__(self, boxes: Boxes, picture: PictureMeasurer | None) -> None:
        self.boxes = boxes
        #: Boxes in pixels are measured as fractions of this picture.
        self.picture = picture if boxes.unit == "pixel" else None
        super().__init__(*boxes.keys, *(self.picture.keys if self.picture else ()))

    def _corners(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        rows, corners = corners_of(view, self.boxes)
        is_real = np.isfinite(corners).all(axis=1) & ~is_padding(corners)
        if self.picture:
            sizes = np.full((view.size, 4), np.nan)
            for look in self.picture.looks(view):
                sizes[look.row] = look.width, look.height, look.width, look.height
            corners = corners / sizes[rows]
            is_real &= np.isfinite(corners).all(axis=1)
        return rows[is_real], corners[is_real]

    def _regions(self, view: View) -> np.ndarray:
        rows, corners = self._corners(view)
        cells = np.arange(SIDE)
        low, high = corners[:, :2, None] * SIDE, corners[:, 2:, None] * SIDE
        covered = (np.minimum(high, cells + 1) - np.maximum(low, cells)).clip(0, 1)
        regions = np.zeros((view.size, SIDE, SIDE), np.float32)
        if len(rows):
            holders, starts = np.unique(rows, return_index=True)
            regions[holders] = np.maximum.reduceat(covered[:, 1, :, None] * covered[:, :1], starts)
        return regions

    def measure(self, view: View) -> Readings:
        rows, corners = self._corners(view)
        counts = np.bincount(rows, minlength=view.size)
        widths, heights = (
            np.bincount(rows, np.abs(corners[:, axis + 2] - corners[:, axis]), view.size) / counts
            for axis in (0, 1)
        )
        readings = {BOX_COUNT: counts.astype(np.float64), BOX_WIDTH: widths, BOX_HEIGHT: heights}
        return readings | {BOX_SHAPE: widths / heights} | _of_regions(self._regions(view))

    def features(self, view: View) -> np.ndarray:
        return (255 * self._regions(view)).astype(np.uint8).reshape(view.size, -1)

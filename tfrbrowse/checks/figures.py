"""The figures of `stats` that need the Description. They ride on the pass as checks do."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from tfrbrowse.checks.check import Check, ChunkPlace, Context, Results
from tfrbrowse.checks.contents import array_frames, class_counts, numbers_in
from tfrbrowse.codec import arrays
from tfrbrowse.codec.unpacking import packed_content
from tfrbrowse.content.kinds import images, raw
from tfrbrowse.description.key import DETAIL_ROLES, KeyDescription
from tfrbrowse.errors import DataError
from tfrbrowse.findings import Finding
from tfrbrowse.pipeline.chance import mixed
from tfrbrowse.records.record import Dtype, FeatureKey
from tfrbrowse.summaries.dimensions import Dimensions, Moments, PixelFigures
from tfrbrowse.summaries.values import Numbers
from tfrbrowse.summaries.view import View

#: A longer list is a signal, whose places mean nothing one by one.
_WIDEST_VECTOR = 4096
_USUAL_SHARE = 0.95
#: How many numbers are held for the quantiles: of one key, and of all keys.
_KEPT_OF_A_KEY, _KEPT_IN_ALL = 2**21, 2**25
#: So many pictures give a channel's mean to about a hundredth of its range.
_SAMPLED_PICTURES = 1000
#: Of large pictures, only those in so much of the data are decoded.
_SAMPLED_BYTES = 32 << 20


@dataclass
class _ChunkVectors:
    #: All the numbers in raw bytes or tensors.
    unpacked: Numbers | None
    vectors: np.ndarray | None = None
    moments: Moments | None = None
    left_out: int = 0


class VectorFigures(Check[dict[FeatureKey, _ChunkVectors]]):
    def __init__(self, context: Context) -> None:
        keys = context.description.keys
        self.packed = {
            key: content
            for key, known in keys.items()
            if (content := packed_content(known)) and not known.is_picture
        }
        widths = {key: _width(context, key, known) for key, known in keys.items()}
        self.widths = {key: width for key, width in widths.items() if 1 < width <= _WIDEST_VECTOR}

    def begin(self, context: Context) -> None:
        kept = min(_KEPT_OF_A_KEY, _KEPT_IN_ALL // max(1, len(self.widths)))
        self.dimensions = {
            key: Dimensions(max(100, kept // width)) for key, width in self.widths.items()
        }
        self.unpacked: dict[FeatureKey, Numbers] = {}

    def collect(self, view: View) -> dict[FeatureKey, _ChunkVectors]:
        collected = {}
        for key in {*self.packed, *self.widths} & view.columns.keys():
            values = numbers_in(view, key, self.packed.get(key))
            if not values or not len(values.data):
                continue
            numbers, offsets = values.data, values.offsets
            found = _ChunkVectors(Numbers.of(_widened(numbers)) if key in self.packed else None)
            collected[key] = found
            if width := self.widths.get(key):
                if key not in self.packed:
                    # In a feature list, each step must be whole by itself.
                    dtype: Dtype = "float" if numbers.dtype.kind == "f" else "int64"
                    offsets = view.cells(key)[dtype].offsets
                lengths = np.diff(offsets)
                if odd := np.count_nonzero(lengths % width):
                    numbers = numbers[np.repeat(lengths % width == 0, lengths)]
                found.vectors, found.left_out = numbers.reshape(-1, width), int(odd)
                found.moments = Moments.of(found.vectors) if len(numbers) else None
        return collected

    def merge(self, place: ChunkPlace, collected: dict[FeatureKey, _ChunkVectors]) -> None:
        for key, found in collected.items():
            if found.unpacked and key in self.unpacked:
                self.unpacked[key].merge(found.unpacked)
            elif found.unpacked:
                self.unpacked[key] = found.unpacked
            if found.vectors is not None:
                self.dimensions[key].left_out += found.left_out
                if found.moments:
                    self.dimensions[key].add(found.vectors, found.moments)

    def findings(self, results: Results, marked: list[Finding]) -> Iterable[Finding]:
        features = results.summary.features
        for key, numbers in self.unpacked.items():
            features[key].unpacked = numbers
        for key, dimensions in self.dimensions.items():
            if dimensions.vectors:
                features[key].dimensions = dimensions
        return ()


def _width(context: Context, key: FeatureKey, known: KeyDescription) -> int:
    """How many numbers make one of the key's vectors: the size of its last axis."""
    if known.is_picture or known.kind == "tokens" or known.role in DETAIL_ROLES:
        return 0
    content = packed_content(known)
    if known.dtype == "bytes" and not content:
        return 0
    shape = (content.shape_from or content.shape or (-1,)) if content else known.shape
    last = shape[-1] if shape else 0
    if last != -1:
        return last if isinstance(last, int) else 0
    # No size is stated, or a few lists break it. They are vectors if nearly all have one size.
    cells = context.sample.cells(key) if key in context.sample.columns else {}
    if known.dtype not in cells or (content and (content.kind != "raw" or content.packing)):
        return 0
    if content:
        item_bytes = raw.item_bytes(content.dtype or "uint8")
        lengths = arrays.lengths(cells["bytes"].binaries) // item_bytes
    else:
        lengths = np.diff(cells[known.dtype].offsets)
    sizes, counts = np.unique(lengths, return_counts=True)
    is_usual = counts > _USUAL_SHARE * len(lengths)
    return int(sizes[is_usual][0]) if is_usual.any() else 0


def _widened(numbers: np.ndarray) -> np.ndarray:
    """As one of the dtypes that `Numbers` takes."""
    if numbers.dtype.kind == "f":
        return numbers.astype(np.promote_types(numbers.dtype, np.float32), copy=False)
    return numbers.astype(np.promote_types(numbers.dtype, np.int64), copy=False)


class PictureFigures(Check[dict[FeatureKey, PixelFigures]]):
    """Each chunk gives its part of a sample of the pictures and masks, and at least one."""

    def __init__(self, context: Context) -> None:
        job, keys = context.job, context.description.keys
        self.keys = {key: known for key, known in keys.items() if known.is_picture}
        is_few = (job.selection.limit or math.inf) <= _SAMPLED_PICTURES
        self.total_bytes = job.dataset.stored_bytes if self.keys and not is_few else None
        self.pixels = {
            key: PixelFigures(class_names=known.classes) for key, known in self.keys.items()
        }

    def collect(self, view: View) -> dict[FeatureKey, PixelFigures]:
        return {key: self._pixels(view, key) for key in self.keys if key in view.columns}

    def _pixels(self, view: View, key: FeatureKey) -> PixelFigures:
        known = self.keys[key]
        assert known.meaning
        if known.kind == "image":
            stored = view.values(key, "bytes")
            pictures = stored.data if stored else []
        else:
            pictures = [frame for _, frame in array_frames(view, key, known.meaning)]
        found, chosen = PixelFigures(len(pictures)), self._chosen(view, len(pictures))
        for place in chosen:
            picture, weight = pictures[place], len(pictures) / len(chosen)
            try:
                pixels = _decoded(picture.as_py(), known) if known.kind == "image" else picture
            except DataError:
                found.undecodable += 1
                continue
            found.decoded += 1
            if known.role == "mask":
                counts = class_counts(pixels)
                found.class_pixels.update({n: round(weight * counts[n]) for n in counts})
                found.class_masks.update(counts.keys())
            else:
                found.add_channels(Moments.of(pixels.reshape(-1, pixels.shape[2]), weight))
        return found

    def _chosen(self, view: View, count: int) -> list[int]:
        if not self.total_bytes:
            return list(range(count))
        size = view.chunk.stored.nbytes
        wanted = min(_SAMPLED_PICTURES * size, _SAMPLED_BYTES * count) / self.total_bytes
        # The size is the seed, so that not every chunk gives the same steps of its episodes.
        lots = mixed(np.arange(size, size + count, dtype=np.uint64))
        return np.argsort(lots)[: math.ceil(wanted)].tolist()

    def merge(self, place: ChunkPlace, collected: dict[FeatureKey, PixelFigures]) -> None:
        for key, pixels in collected.items():
            self.pixels[key].merge(pixels)

    def findings(self, results: Results, marked: list[Finding]) -> Iterable[Finding]:
        for key, pixels in self.pixels.items():
            if pixels.decoded:
                results.summary.features[key].pixels = pixels
        return ()


class AllPictureFigures(PictureFigures):
    def _chosen(self, view: View, count: int) -> list[int]:
        return list(range(count))


def _decoded(value: bytes, known: KeyDescription) -> np.ndarray:
    """Height, width and channels. A grey picture among coloured ones is read as a model would."""
    image = images.load_image(value)
    if known.role != "mask" and not image.mode.startswith(("I", "F")):
        channels = (known.decoded_shape or (-1,))[-1]
        image = image.convert({1: "L", 2: "LA", 4: "RGBA"}.get(channels, "RGB"))
    return np.atleast_3d(np.asarray(image))

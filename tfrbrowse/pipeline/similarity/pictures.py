"""Fingerprints of pictures, which stay close when a picture is encoded again or resized."""

import zlib
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from tfrbrowse.pipeline.chance import mixed
from tfrbrowse.pipeline.similarity.search import ORDER_BITS, Fingerprints

if TYPE_CHECKING:
    from PIL.Image import Image

#: The side of a thumbnail, and of the smallest decoded picture that gives a true one.
SIDE, DECODED_SIDE = 16, 48
#: A signature is a thumbnail's brightness, its colours at a quarter of the side, and a hash of how
#: the picture was saved.
_GREY = SIDE * SIDE
_LOOK = _GREY + 2 * (SIDE // 4) ** 2
SIGNATURE_BYTES = _LOOK + 4

#: A bucket is named by the side on which a picture lies of so many random planes. Few planes
#: suit faint pictures, whose copies differ most; many keep the buckets of similar scenes small.
_PLANES_OF_BUCKETS = range(12, 44, 2)
_PLANES = np.random.default_rng(0).integers(-64, 65, (_LOOK, sum(_PLANES_OF_BUCKETS)))

# All in levels out of 255, between two thumbnails.
_MOST_MEAN_ERROR = 4
_MOST_SHIFT_OF_BRIGHTNESS = 2
_MOST_GAP = 14


def thumbnail_of(image: "Image", width: int, height: int) -> "Image":
    """Of a picture of that size, which may have been decoded at a fraction of it."""
    from PIL.Image import Resampling

    # A JPEG decoded at a fraction of its size is rounded up to whole pixels.
    scale = 2 ** round(np.log2(width / image.width))
    box = 0, 0, min(image.width, width / scale), min(image.height, height / scale)
    image.info.pop("transparency", None)
    coloured = image if image.mode == "RGB" else image.convert("RGB")
    return coloured.resize((SIDE, SIDE), Resampling.BILINEAR, box)


def encoding_of(image: "Image", width: int, height: int) -> int:
    """Equal for pictures that were saved the same way."""
    tables = getattr(image, "quantization", {})
    return zlib.crc32(repr((width, height, image.mode, tables)).encode())


def signature_of(thumbnail: "Image", encoding: int) -> bytes:
    grey, *colours = thumbnail.convert("YCbCr").split()
    planes = [grey, *(colour.reduce(4) for colour in colours)]
    return b"".join(plane.tobytes() for plane in planes) + encoding.to_bytes(4, "little")


def fingerprints(signatures: Mapping[int, bytes], count: int) -> Fingerprints:
    """For a search with `are_alike`, from the signatures that some of `count` records have."""
    rows = np.fromiter(signatures, np.int64)
    table = np.zeros((count, SIGNATURE_BYTES), np.uint8)
    joined = np.frombuffer(b"".join(signatures.values()), np.uint8)
    table[rows] = joined.reshape(-1, SIGNATURE_BYTES)

    # Whole numbers, which float64 adds exactly, so that every machine chooses the same buckets.
    looks = table[rows, :_LOOK].astype(np.float64)
    brightness = looks[:, :_GREY].sum(axis=1, keepdims=True)
    centred = _GREY * looks - np.where(np.arange(_LOOK) < _GREY, brightness, _GREY * 128)
    sides = np.split(centred @ _PLANES > 0, np.cumsum(_PLANES_OF_BUCKETS)[:-1], axis=1)
    codes = [bits @ 2 ** np.arange(bits.shape[1]) + 2 ** bits.shape[1] for bits in sides]
    buckets = mixed(np.column_stack(codes).astype(np.uint64))
    keys = buckets << ORDER_BITS | brightness.astype(np.uint64)
    return Fingerprints(np.repeat(rows, len(codes)), keys.ravel(), table)


def are_alike(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """Saving a picture again changes it evenly, unlike an object that only one of the two has.

    So the largest gap between the thumbnails must be in proportion to their mean error.
    """
    changes = ours[:, :_LOOK].astype(np.float32) - theirs[:, :_LOOK]
    error = np.sqrt((changes[:, :_GREY] ** 2).mean(axis=1))
    contrast = ours[:, :_GREY].std(axis=1)
    is_close = error <= np.minimum(_MOST_MEAN_ERROR, 0.45 * contrast)
    is_close &= np.abs(changes[:, :_GREY].mean(axis=1)) <= _MOST_SHIFT_OF_BRIGHTNESS

    # Pictures that were saved the same way are more often two frames of one scene than copies.
    is_saved_alike = (ours[:, _LOOK:] == theirs[:, _LOOK:]).all(axis=1)
    slight_noise = np.where(12 * error < contrast, 4.5 * error, 0)
    strict_gap = np.maximum(np.clip(contrast / 10, 1, 3), slight_noise)
    allowed_gap = np.minimum(_MOST_GAP, np.where(is_saved_alike, strict_gap, 3 + 5 * error))
    return is_close & (np.abs(changes).max(axis=1) <= allowed_gap)

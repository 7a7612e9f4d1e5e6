"""Fits bare bytes, or a list of numbers, to a shape that is declared or that the record states."""

import math
import zlib
from dataclasses import replace

from tfrbrowse.content.kinds import images
from tfrbrowse.content.kinds.number_types import item_bytes, numbers_of_width
from tfrbrowse.content.meaning import Dimension, Meaning, shape_text
from tfrbrowse.errors import DataError
from tfrbrowse.records.record import Feature, Record

MAX_UNPACKED_BYTES = 256 << 20
#: A shorter list may fit a stated shape by chance.
SHORTEST_ARRAY = 16
#: A key with more values than this is no shape.
_HIGHEST_RANK = 8


def list_dtype(feature: Feature) -> str:
    return "int64" if feature.dtype == "int64" else "float32"


def sizes(record: Record, dimensions: tuple[Dimension, ...]) -> tuple[int, ...] | None:
    """The shape with each key's name replaced by its values; None if a key holds no sizes."""
    shape: list[int] = []
    for dimension in dimensions:
        if isinstance(dimension, int):
            shape.append(dimension)
            continue
        feature = record.context.get(dimension)
        if feature is None or feature.dtype != "int64":
            return None
        if not 0 < len(feature.values) <= _HIGHEST_RANK or min(feature.values) < 0:
            return None
        shape += feature.values
    return tuple(shape)


def shaped_bytes(record: Record, stated: tuple[Dimension, ...], value: bytes) -> Meaning | None:
    """Raw values, if their length agrees with the shape that the record states."""
    # A mask shares the height and width of its image, but not its depth.
    for dimensions in dict.fromkeys([stated, stated[:2]]):
        shape = sizes(record, dimensions) or ()
        count = math.prod(shape)
        if count < 4 or len(value) % count:
            continue
        bytes_each = len(value) // count
        # Where only a height and a width are stated, each place may hold colour channels.
        depths = [(depth,) for depth in (3, 4) if len(dimensions) == 2 and bytes_each % depth == 0]
        for depth in [(), *depths]:
            width = bytes_each // math.prod(depth)
            if numbers := numbers_of_width(value, width, must_fit=bool(depth) or not depths):
                # Four channels of one byte might also be one number of four.
                guess = numbers.guess or depth == (4,)
                shaped = replace(numbers, shape=shape + depth, shape_from=dimensions + depth)
                return replace(shaped, guess=guess)
    return None


def shaped_list(record: Record, stated: tuple[Dimension, ...], feature: Feature) -> Meaning | None:
    """An array, if the list fills the shape that the record states."""
    shape, count = sizes(record, stated) or (), len(feature.values)
    if len(shape) < 2 or math.prod(shape) != count:
        return None
    return Meaning("array", dtype=list_dtype(feature), shape=shape, shape_from=stated)


def fitted(meaning: Meaning, record: Record, count: int) -> Meaning:
    """With the shape that `count` bytes, or numbers in a list, have here; else with a problem."""
    is_raw = meaning.kind == "raw"
    width, unit = (item_bytes(meaning.dtype or "uint8"), "bytes") if is_raw else (1, "values")
    shape = (-1,) if meaning.shape is None else meaning.shape
    if meaning.shape_from:
        stated = sizes(record, meaning.shape_from)
        if stated is None:
            return replace(meaning, problem=f"no sizes in {shape_text(meaning.shape_from)}")
        shape = stated
    needed = width * math.prod(size for size in shape if size != -1)
    problem = ""
    if -1 not in shape:
        problem = "" if count == needed else f"has {count:,} {unit}, needs {needed:,}"
    elif not needed or count % needed:
        problem = f"has {count:,} {unit}, needs a multiple of {needed:,}"
    else:
        shape = tuple(count // needed if size == -1 else size for size in shape)
    return replace(meaning, shape=shape, problem=problem)


def fitted_bytes(meaning: Meaning, record: Record, value: bytes) -> Meaning:
    """As `fitted`, for a value that may be packed."""
    if meaning.packing == "PNG" and (image := images.image_meaning(value)) and image.shape:
        stated = replace(meaning, shape=(*image.shape[:2], 1))
        return stated if image.detail == "RGBA" else replace(stated, problem="is not an RGBA PNG")
    try:
        return fitted(meaning, record, len(unpacked(meaning, value)))
    except DataError as error:
        return replace(meaning, problem=str(error))


def unpacked(meaning: Meaning, value: bytes) -> bytes:
    """The bare bytes, out of the zlib stream or the PNG that TFDS may wrap them in."""
    if meaning.packing == "PNG":
        return images.load_image(value).tobytes()
    if meaning.packing != "zlib":
        return value
    stream = zlib.decompressobj()
    try:
        data = stream.decompress(value, MAX_UNPACKED_BYTES)
    except zlib.error as error:
        raise DataError("is not zlib data") from error
    if not stream.eof:
        is_large = len(data) == MAX_UNPACKED_BYTES
        raise DataError(f"is over {MAX_UNPACKED_BYTES >> 20} MiB" if is_large else "is cut short")
    return data

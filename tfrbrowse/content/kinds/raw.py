"""Numbers stored as bare bytes: which dtype they have, and whether they fit a shape."""

import math
import struct
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from tfrbrowse.content.kinds import images
from tfrbrowse.content.meaning import RAW_DTYPES, Dimension, Meaning, shape_text
from tfrbrowse.errors import DataError
from tfrbrowse.records.record import Feature, Record

MAX_UNPACKED_BYTES = 256 << 20
#: Fewer bytes than this say too little about their dtype.
_SHORTEST_GUESS = 32
#: A shorter list may fit a stated shape by chance.
SHORTEST_ARRAY = 16
_PROBE_BYTES = 512
_HIGHEST_RANK = 8


def item_bytes(dtype: str) -> int:
    return struct.calcsize("<" + RAW_DTYPES[dtype])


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
        depths = [(n,) for n in (3, 4) if len(dimensions) == 2 and bytes_each % n == 0]
        for depth in [(), *depths]:
            width = bytes_each // math.prod(depth)
            if dtype := _dtype_of_width(value, width, is_sure=bool(depth) or not depths):
                meaning = Meaning("raw", "", dtype, shape + depth, dimensions + depth)
                return replace(meaning, guess=width > 1 or depth == (4,))
    return None


def shaped_list(record: Record, stated: tuple[Dimension, ...], feature: Feature) -> Meaning | None:
    """An array, if the list fills the shape that the record states."""
    shape, count = sizes(record, stated) or (), len(feature.values)
    if len(shape) < 2 or math.prod(shape) != count:
        return None
    return Meaning("array", dtype=list_dtype(feature), shape=shape, shape_from=stated)


def bare_numbers(value: bytes) -> Meaning | None:
    """Bytes that make ordinary numbers in one dtype, which other bytes almost never do."""
    if len(value) < _SHORTEST_GUESS:
        return None
    for dtype in "int64", "int32", "float16", "float32", "float64":
        if _is_plausible(value, dtype):
            shape = (len(value) // item_bytes(dtype),)
            return Meaning("raw", dtype=dtype, shape=shape, guess=True)
    return None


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
    known = width * math.prod(size for size in shape if size != -1)
    if -1 not in shape:
        problem = "" if count == known else f"has {count:,} {unit}, needs {known:,}"
        return replace(meaning, shape=shape, problem=problem)
    if not known or count % known:
        problem = f"has {count:,} {unit}, needs a multiple of {known:,}"
        return replace(meaning, shape=shape, problem=problem)
    return replace(meaning, shape=tuple(count // known if size == -1 else size for size in shape))


def fitted_bytes(meaning: Meaning, record: Record, value: bytes) -> Meaning:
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


def _dtype_of_width(value: bytes, width: int, is_sure: bool) -> str | None:
    """`is_sure` says that there is no other way to account for the width."""
    if width == 1:
        return "uint8"
    if width == 2:
        if _are_half_floats(_probe(value, "uint16")):
            return "float16"
        return "int16" if _is_signed(value) else "uint16"
    dtypes = {4: ["float32", "int32"], 8: ["float64", "int64"]}.get(width, [])
    for dtype in dtypes:
        if _are_ordinary(_probe(value, dtype), dtype):
            return dtype
    return dtypes[0] if dtypes and is_sure else None


def _probe(value: bytes, dtype: str) -> Sequence[float]:
    """Numbers from where the zeros at the start end, and from the middle."""
    width = item_bytes(dtype)
    start = (len(value) - len(value.lstrip(b"\0"))) // 8 * 8
    middle = len(value) // 16 * 8
    probe = value[start : start + _PROBE_BYTES] + value[middle : middle + _PROBE_BYTES]
    return struct.unpack(f"<{len(probe) // width}{RAW_DTYPES[dtype]}", probe)


def _is_plausible(value: bytes, dtype: str) -> bool:
    """With no stated shape to tell the width of a number."""
    if len(value) % item_bytes(dtype):
        return False
    if dtype == "float16":
        codes = _probe(value, "uint16")
        # Round float32 values, read as float16, alternate with zeros.
        return any(codes[::2]) and _are_half_floats(codes)
    numbers = _probe(value, dtype)
    # So do round float64 values, read as float32.
    return _are_ordinary(numbers, dtype) and (dtype != "float32" or any(numbers[::2]))


def _are_ordinary(numbers: Sequence[float], dtype: str) -> bool:
    """Bytes read in the wrong dtype give huge integers, and floats of any exponent."""
    filled = [abs(number) for number in numbers if number and not math.isnan(number)]
    if not filled:
        return False
    if dtype.startswith("int"):
        return max(filled) < (2**20 if dtype == "int32" else 2**31)
    return sum(1e-9 < number < 1e10 for number in filled) >= 0.98 * len(filled)


def _are_half_floats(codes: Sequence[float]) -> bool:
    """Whether 16-bit codes are features or activations: fractions around 1, often of both signs.

    As integers they would be 5,000 to 23,000 with nothing below, and a second such band from
    38,000. Depths, intensities and sound do not look like that.
    """
    filled = [int(code) for code in codes if int(code) & 0x7FFF]
    count = len(filled)
    numbers = struct.unpack(f"<{count}e", struct.pack(f"<{count}H", *filled))
    magnitudes = sorted(abs(number) for number in numbers if 1e-4 < abs(number) < 1024)
    if count < 8 or len(magnitudes) < 0.97 * count:
        return False
    # Grey pixels give two equal bytes, where the low byte of a float is noise.
    if sum(abs(code // 256 - code % 256) < 16 for code in filled) > count / 2:
        return False
    has_both_signs = 0.1 * count <= sum(number < 0 for number in numbers) <= 0.9 * count
    is_around_one = 0.05 < magnitudes[len(magnitudes) // 2] < 4 and magnitudes[-1] < 32
    return has_both_signs or is_around_one or _crowd_above_powers_of_two(filled)


def _crowd_above_powers_of_two(codes: list[int]) -> bool:
    """Half floats lie twice as far apart above a power of two, so each gets twice the values.

    That happens every 1,024 codes. Integers show no such steps.
    """
    quarters = Counter(code // 256 for code in codes)
    steps = [(quarters[n - 1], quarters[n]) for n in quarters if n % 4 == 0 and quarters[n - 1]]
    below, above = sum(step[0] for step in steps), sum(step[1] for step in steps)
    return len(steps) >= 2 and below >= 10 and above >= 1.5 * below


def _is_signed(value: bytes) -> bool:
    """Read with the wrong sign, 16-bit values that pass 0 or 32768 leap across the whole range."""
    numbers = memoryview(value).cast("h")
    # 65535 is no evidence, since it often marks a gap.
    signed = [number for number in numbers[:: len(numbers) // _PROBE_BYTES | 1] if number != -1]
    unsigned = [number & 0xFFFF for number in signed]
    return 1.5 * _distance_travelled(signed) < _distance_travelled(unsigned)


def _distance_travelled(numbers: list[int]) -> int:
    return sum(abs(after - before) for before, after in pairwise(numbers))

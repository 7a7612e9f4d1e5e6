"""The shapes that would make a picture of some raw bytes."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

_DTYPES = ("uint8", "uint16", "float32")
#: A picture's long side is at most this many times its short one, which has this many pixels.
_MOST_STRETCHED, _SHORTEST_SIDE = 5, 5
_PROBED_ROWS, _PROBED_NUMBERS = 32, 4096
#: Bytes that are no floats read as huge or tiny ones.
_LARGEST_USUAL, _SMALLEST_USUAL = 1e9, 1e-12
_MOST_UNUSUAL_SHARE = 0.01


class Shape(NamedTuple):
    dtype: str
    sizes: tuple[int, ...]

    def __str__(self) -> str:
        """As --as takes it."""
        return f"raw:{self.dtype}[{','.join(map(str, self.sizes))}]"


def fitting_shapes(value: bytes, most: int) -> list[Shape]:
    """The likeliest first: in a real picture, a pixel is like those below it and beside it."""
    roughness = {}
    for dtype in _DTYPES:
        if len(value) % np.dtype(dtype).itemsize:
            continue
        numbers = np.frombuffer(value, dtype)
        if _are_garbled(numbers):
            continue
        for height, width, depth in _factors(len(numbers)):
            last = numbers.reshape(height, width, depth)
            layouts = {(height, width, depth)[: 2 + (depth > 1)]: last}
            if depth == 3:
                layouts[3, height, width] = numbers.reshape(3, height, width).transpose(1, 2, 0)
            for sizes, pixels in layouts.items():
                # Near misses are common, so the usual shapes are favoured: square, of plain bytes.
                rarity = abs(math.log(height / width)) + (dtype == "uint16") + (depth == 4)
                roughness[Shape(dtype, sizes)] = _roughness(pixels) * (1 + rarity / 4)
    return sorted(roughness, key=roughness.__getitem__)[:most]


def _are_garbled(numbers: np.ndarray) -> bool:
    with np.errstate(all="ignore"):
        sizes = np.abs(numbers[:: len(numbers) // _PROBED_NUMBERS + 1].astype(np.float64))
    is_usual = (sizes == 0) | ((sizes >= _SMALLEST_USUAL) & (sizes < _LARGEST_USUAL))
    return bool((~is_usual).mean() > _MOST_UNUSUAL_SHARE)


def _factors(count: int) -> Iterator[tuple[int, int, int]]:
    """Each height, width and number of channels that makes up the count."""
    for depth in (1, 3, 4):
        area = count // depth if count % depth == 0 else 0
        shortest = max(_SHORTEST_SIDE, math.isqrt(area // _MOST_STRETCHED))
        for short in range(shortest, math.isqrt(area) + 1):
            if area % short == 0:
                yield short, area // short, depth
                if short * short != area:
                    yield area // short, short, depth


def _roughness(pixels: np.ndarray) -> float:
    """How much neighbours differ, against how much any two pixels do."""
    rows = np.arange(0, len(pixels) - 1, max(1, len(pixels) // _PROBED_ROWS))
    with np.errstate(all="ignore"):
        upper, lower = (np.nan_to_num(pixels[at].astype(np.float32)) for at in (rows, rows + 1))
        down, across = np.abs(upper - lower).mean(), np.abs(np.diff(upper, axis=1)).mean()
        spread = np.abs(upper - upper.mean((0, 1))).mean()
        return float(np.nan_to_num((max(down, across) + down + across) / spread, nan=np.inf))

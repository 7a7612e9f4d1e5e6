"""A curve as braille characters, each of which has two dots across and four down."""

import numpy as np

_FIRST_CHARACTER = 0x2800
#: The bit of each dot of a character, by row and column.
_DOT_BITS = np.array([[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]])


def finite_range(values: np.ndarray) -> tuple[float, float] | None:
    finite = values[np.isfinite(values)]
    return (float(finite.min()), float(finite.max())) if finite.size else None


def curve(values: np.ndarray, limits: tuple[float, float], width: int, height: int) -> np.ndarray:
    """For each character, the bits of its dots. Values that are not finite leave a gap."""
    rows = 4 * height
    low, high = limits
    with np.errstate(all="ignore"):
        # Halving keeps the difference of two huge numbers finite.
        shares = (np.stack(_envelope(values, 2 * width)) / 2 - low / 2) / (high / 2 - low / 2)
        if low == high:
            shares = np.where(np.isnan(_envelope(values, 2 * width)), np.nan, 0.5)
        bottoms, tops = np.round((1 - shares) * (rows - 1))
    # Each column reaches to the one before it, so that a steep stretch has no holes.
    is_joined = ~np.isnan(tops[1:])
    reached_tops = np.where(is_joined, np.fmin(tops[1:], bottoms[:-1] + 1), np.nan)
    bottoms[1:] = np.fmax(bottoms[1:], tops[:-1] - 1)
    tops[1:] = reached_tops
    row = np.arange(rows)[:, None]
    dots = (row >= tops) & (row <= bottoms)
    return (dots.reshape(height, 4, width, 2) * _DOT_BITS[:, None]).sum(axis=(1, 3))


def text_of(bits: np.ndarray) -> str:
    """One row of characters."""
    return "".join(chr(_FIRST_CHARACTER + dots) if dots else " " for dots in bits.tolist())


def _envelope(values: np.ndarray, columns: int) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and the highest value in each column, so that no spike is lost."""
    if values.dtype.kind == "f" and np.isinf(values).any():
        values = np.where(np.isfinite(values), values, np.nan)
    if len(values) > columns:
        starts = np.arange(columns) * len(values) // columns
        lows, highs = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
        return lows.astype(float), highs.astype(float)
    line = np.interp(np.linspace(0, len(values) - 1, columns), range(len(values)), values)
    # Interpolation would spread a gap over the finite values beside it.
    line[np.linspace(0, columns - 1, len(values)).round().astype(int)] = values
    return line, line

"""Random numbers that depend on the seed and the record alone, however the work is divided."""

from hashlib import blake2b

import numpy as np

_GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)


def draws(values: np.ndarray, seed: int, purpose: str) -> np.ndarray:
    """A uint64 for each value, by SplitMix64. No two values share one."""
    start = int.from_bytes(blake2b(f"{purpose} {seed}".encode(), digest_size=8).digest(), "little")
    return _finalised(values.astype(np.uint64) * _GOLDEN_GAMMA + np.uint64(start))


def mixed(bits: np.ndarray) -> np.ndarray:
    """Each bit of the result depends on every bit of the uint64 input."""
    return _finalised(bits + _GOLDEN_GAMMA)


def _finalised(bits: np.ndarray) -> np.ndarray:
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    return bits ^ bits >> np.uint64(31)

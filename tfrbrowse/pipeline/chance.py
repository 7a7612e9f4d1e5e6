"""Random numbers that depend on the seed and the record alone, however the work is divided."""

from hashlib import blake2b

import numpy as np

GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)
_ROUNDS = (
    (np.uint64(30), np.uint64(0xBF58476D1CE4E5B9)),
    (np.uint64(27), np.uint64(0x94D049BB133111EB)),
)
_LAST_SHIFT = np.uint64(31)


def draws(values: np.ndarray, seed: int, purpose: str) -> np.ndarray:
    """A uint64 for each value, by SplitMix64. No two values share one."""
    start = int.from_bytes(blake2b(f"{purpose} {seed}".encode(), digest_size=8).digest(), "little")
    return mixed(values.astype(np.uint64) * GOLDEN_GAMMA, np.uint64(start))


def mixed(bits: np.ndarray, salt: np.uint64 = GOLDEN_GAMMA) -> np.ndarray:
    """SplitMix64's finaliser: each bit of the result depends on every bit of the uint64 input."""
    bits = bits + salt
    for shift, factor in _ROUNDS:
        bits ^= bits >> shift
        bits *= factor
    bits ^= bits >> _LAST_SHIFT
    return bits

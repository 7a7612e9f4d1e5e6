"""Which numbers may be stored as float32."""

import numpy as np
import pytest

from tfrbrowse.codec.narrowing import first_harm

DRAW = np.random.default_rng(0)


@pytest.mark.parametrize(
    "values",
    [
        [],
        [0.1, 0.1 + 0.2, 0.3, 1 / 3, np.nan, np.inf, -np.inf, 1e-60],
        [3e10, 2.5e15, 6.02214076e23, 2**40, 16_777_216],
        [1100 * 1.1, 1210.0],
        [0.99999999, 0.999999999],
        DRAW.uniform(0, 1, 100_000),
        DRAW.uniform(1000, 2000, 100_000),
        DRAW.uniform(5, 900_000, 100_000).round(2),
        np.arange(-(2**24), 2**24, 997),
        np.array([1_700_000_001], np.float32),
    ],
)
def test_ordinary_numbers_may_be_rounded(values):
    assert first_harm(np.array(values)) is None


@pytest.mark.parametrize(
    ("values", "position", "cause"),
    [
        ([2.0, 1e39], 1, "1e+39 would become inf"),
        ([5, 16_777_217], 1, "16777217 would become 16777216"),
        ([np.nan, -1_700_000_000.5], 1, "-1700000000.5 would become -1700000000"),
        ([1_700_000_000_000_000_001], 0, "1700000000000000001 would become"),
        ([2**62 + 1], 0, f"{2**62 + 1} would become {2**62}"),
        (2_460_310.5 + np.arange(48) / 24, 1, "would become 2460310.5"),
    ],
)
def test_ids_times_and_overflow_are_harm(values, position, cause):
    harm = first_harm(np.array(values))
    assert harm.position == position
    assert cause in harm.cause

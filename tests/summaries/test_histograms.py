import numpy as np
import pytest

from tfrbrowse.summaries.values import Numbers

DRAW = np.random.default_rng(0)
HEAVY = {
    "lognormal": DRAW.lognormal(0, 3, 5000).astype("float32"),
    "a sentinel": np.append(DRAW.integers(0, 100, 5000), 10**9),
    "both tails": DRAW.standard_cauchy(5000).astype("float32"),
}


@pytest.mark.parametrize("name", HEAVY)
def test_a_heavy_tail_is_not_one_bar(name):
    values = HEAVY[name]
    bins = Numbers.of(values).readable_histogram(10)
    assert len(bins) <= 10 and max(one.times for one in bins) < 0.7 * len(values)
    edges = [one.low for one in bins] + [np.inf]
    assert [one.times for one in bins] == np.histogram(values.astype(float), edges)[0].tolist()


def test_an_even_spread_keeps_even_bins():
    numbers = Numbers.of(DRAW.normal(size=5000).astype("float32"))
    assert numbers.readable_histogram(10) == numbers.histogram(10)

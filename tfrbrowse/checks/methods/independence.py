"""A run of records in which two numbers have nothing to do with each other, unlike elsewhere."""

import math

import numpy as np

from tfrbrowse.checks.methods.parts import FEWEST_RECORDS, best_run

#: How often one pair of numbers that always go together may be said to have such a run.
_FALSE_ALARM_RATE = 1e-5
#: The correlation is at least the first outside the run, and at most this share of that inside.
_LEAST_CORRELATION, _MOST_SHARE_INSIDE = 0.55, 0.35
#: Real numbers that go together more closely than this still stray now and then.
_MOST_CORRELATION = 0.95
#: No one record counts for more than this, as the log of a likelihood ratio.
_MOST_EVIDENCE = 3.0
#: Within a narrow range any correlation fades, so the run must have this share of the usual spread.
_LEAST_SPREAD = 0.75


def unrelated_run(first: np.ndarray, second: np.ndarray) -> np.ndarray | None:
    """Says for each record whether it is in the run, if there is one. NaN stands for no value."""
    known = np.flatnonzero(~np.isnan(first + second))
    if len(known) < 2 * FEWEST_RECORDS:
        return None
    pairs = np.array([first[known], second[known]])
    pairs = (pairs - pairs.mean(axis=1, keepdims=True)) / pairs.std(axis=1, keepdims=True)
    is_inside = np.zeros(len(known), bool)
    # The run weakens the first estimate of the correlation, so the second is made without it.
    for _ in range(2):
        usual = min(_correlation(pairs[:, ~is_inside]), _MOST_CORRELATION)
        start, stop, evidence = best_run(_odds_of_no_relation(pairs, usual))
        if not FEWEST_RECORDS <= stop - start <= len(known) - FEWEST_RECORDS:
            return None
        is_inside[:] = False
        is_inside[start:stop] = True
    inside, outside = pairs[:, is_inside], pairs[:, ~is_inside]
    is_real = evidence > math.log(len(known) / _FALSE_ALARM_RATE)
    is_large = _correlation(outside) >= _LEAST_CORRELATION
    is_large &= _correlation(inside) <= _MOST_SHARE_INSIDE * _correlation(outside)
    is_wide = (inside.std(axis=1) >= _LEAST_SPREAD * outside.std(axis=1)).all()
    if not (is_real and is_large and is_wide):
        return None
    places = np.arange(len(first))
    return (places >= known[start]) & (places <= known[stop - 1])


def _correlation(pairs: np.ndarray) -> float:
    return float(np.nan_to_num(np.corrcoef(pairs)[0, 1]))


def _odds_of_no_relation(pairs: np.ndarray, correlation: float) -> np.ndarray:
    """For each pair, as a log, against two normal numbers with that correlation."""
    first, second = pairs
    unexplained = 1 - correlation**2
    surprise = (first - correlation * second) ** 2 / unexplained - first**2
    return ((surprise + math.log(unexplained)) / 2).clip(-_MOST_EVIDENCE, _MOST_EVIDENCE)

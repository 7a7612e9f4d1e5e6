"""Columns that are worked out from others, as a total is, and the records that break the rule."""

from typing import NamedTuple

import numpy as np

from tfrbrowse.checks.methods.gaps import find_fence

#: A formula is fitted to this many records, and needs this many for each of its terms.
_FITTED, _RECORDS_FOR_A_TERM = 1000, 10
_ROUNDS = 25
#: As shares of a column's spread: what rounding may leave, and the least error that matters.
_ROUNDING, _LEAST_ERROR = 1e-3, 0.02
#: Where each column was rounded by itself, their sum is out by up to so many of its own steps.
_ROUNDED_STEPS = 2.5
#: The exceptions must err by so many powers of ten more than any record that keeps the formula.
_LEAST_GAP = 1.0
#: A column is tried if it has a value in this share of the records.
_KNOWN_SHARE = 0.9


class Formula(NamedTuple):
    #: The places of the other columns that it uses.
    terms: np.ndarray
    #: For each record.
    is_broken: np.ndarray


def find_formula(column: np.ndarray, others: np.ndarray) -> Formula | None:
    """A weighted sum or a product of `others` that gives the column in most records.

    `others` has a row for each record, and NaN stands for no value.
    """
    # A product is a sum of logarithms.
    for target, terms in (column, others), (np.log(column), np.log(others)):
        usable = np.flatnonzero(np.isfinite(terms).mean(axis=0) > _KNOWN_SHARE)
        if not (rough := _sum_of(target, terms[:, usable])):
            continue
        # A record that lacks only a column that is not used can be judged too.
        used = usable[rough.terms]
        if formula := _sum_of(target, terms[:, used]):
            return formula._replace(terms=used)
    return None


def _sum_of(column: np.ndarray, others: np.ndarray) -> Formula | None:
    is_known = np.isfinite(column) & np.isfinite(others).all(axis=1)
    if not others.size or is_known.sum() < _RECORDS_FOR_A_TERM * (others.shape[1] + 1):
        return None
    target, terms = column[is_known], others[is_known]
    spread = np.ptp(np.quantile(target, [0.25, 0.75]))
    if not spread:
        return None
    target = (target - np.median(target)) / spread
    terms = (terms - terms.mean(axis=0)) / terms.std(axis=0).clip(1e-30)
    terms = np.column_stack([terms, np.ones(len(terms))])
    fitted = np.random.default_rng(0).permutation(len(target))[:_FITTED]
    weights = _least_deviations(terms[fitted], target[fitted])
    errors = np.abs(target - terms @ weights)
    if np.median(errors) > _ROUNDING:
        return None
    ordered = np.sort(errors).clip(_ROUNDING)
    fence = find_fence(ordered, np.log10(ordered), True, _LEAST_GAP)
    is_broken = np.zeros(len(column), bool)
    if fence:
        rounded_off = _ROUNDED_STEPS * np.diff(np.unique(target)).min()
        is_broken[is_known] = errors > max(fence.limit, _LEAST_ERROR, rounded_off)
    return Formula(np.flatnonzero(np.abs(weights[:-1]) > _ROUNDING), is_broken)


def _least_deviations(terms: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The weights with the least absolute error, which a few wrong records do not move."""
    trust = np.ones(len(target))
    for _ in range(_ROUNDS):
        trusted = terms.T * trust
        weights = np.linalg.lstsq(trusted @ terms, trusted @ target, rcond=None)[0]
        trust = 1 / np.abs(target - terms @ weights).clip(_ROUNDING / 100)
    return weights

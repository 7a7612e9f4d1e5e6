"""Columns of a table that go together in most records, and not in some.

A column that was joined to the wrong rows has its usual values. Only the other columns show it.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from tfrbrowse.checks.check import Results, some_of
from tfrbrowse.checks.families.pairings import FEWEST_RECORDS, MISFIT, Pairing
from tfrbrowse.checks.families.parts import part_finding
from tfrbrowse.checks.measures.numbers import VALUE
from tfrbrowse.checks.measures.profile import Profile, Series
from tfrbrowse.checks.methods import parts
from tfrbrowse.checks.methods.formulas import find_formula
from tfrbrowse.checks.methods.independence import unrelated_run
from tfrbrowse.findings import LEAVE_OUT, Finding
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.summaries.view import NO_ROWS

_MOST_COLUMNS = 32
#: The other columns must explain so much of a column's variance, with its faults in it.
_LEAST_SKILL, _SKILL_FOR_A_FORMULA = 0.12, 0.4
#: A column is judged if it holds readings: no one value fills more than this share of it.
_COMMONEST_SHARE = 0.2
#: A partner is named if it weighs this share of the heaviest.
_NAMED_WEIGHT = 0.3
#: It keeps columns that repeat each other from making the fit singular.
_RIDGE = 1e-3


class _Column(NamedTuple):
    series: Series
    #: Its values as ranks, and the ranks that the other columns suggest.
    ranks: np.ndarray
    suggested: np.ndarray
    #: The columns that say most of it, the heaviest first.
    partners: list[Series]
    skill: float


def broken_relations(results: Results, profile: Profile, known: list[Finding]) -> Iterator[Finding]:
    """A wrong value breaks every relation that it is in, so `known` records are not told again."""
    numbers = [
        series
        for series in profile.series
        if series.measure == VALUE and series.extremes[0] < series.extremes[-1]
        if 2 * np.count_nonzero(np.isnan(series.values)) < len(series.values)
    ][:_MOST_COLUMNS]
    if len(numbers) < 2 or len(profile.indexes) < FEWEST_RECORDS:
        return
    told = np.concatenate([NO_ROWS, *(f.records for f in known if f.severity != "note")])
    for column in sorted(_predictable(numbers), key=lambda column: -column.skill):
        results.context.job.stop_if_cancelled()
        found = _in_a_run(results, profile, column)
        if not found and column.skill >= _SKILL_FOR_A_FORMULA:
            found = _against_a_formula(results, profile, column.series, numbers)
        for finding in found:
            if np.isin(finding.records, told).mean() < 0.5:
                told = np.union1d(told, finding.records)
                yield finding


def _predictable(numbers: list[Series]) -> Iterator[_Column]:
    """The inverse of the ranks' correlations regresses every column on all the others at once."""
    ranks = np.column_stack([_ranks(series.values) for series in numbers])
    inverse = np.linalg.inv(ranks.T @ ranks / len(ranks) + _RIDGE * np.eye(len(numbers)))
    for place, series in enumerate(numbers):
        skill = 1 - 1 / inverse[place, place]
        if skill < _LEAST_SKILL or not _holds_readings(series.values):
            continue
        weights = -inverse[place] / inverse[place, place]
        weights[place] = 0
        heaviest = np.argsort(-np.abs(weights), kind="stable")
        least = _NAMED_WEIGHT * np.abs(weights).max()
        partners = [numbers[other] for other in heaviest if abs(weights[other]) >= least]
        is_known = ~np.isnan([known.values for known in (series, *partners)]).any(axis=0)
        own, suggested = np.where(is_known, [ranks[:, place], ranks @ weights], np.nan)
        yield _Column(series, own, suggested, partners, skill)


def _ranks(values: np.ndarray) -> np.ndarray:
    """Around 0 with a spread of 1. NaN becomes 0."""
    is_known, ranks = ~np.isnan(values), np.zeros(len(values))
    _, places, counts = np.unique(values[is_known], return_inverse=True, return_counts=True)
    middles = (counts.cumsum() - counts / 2)[places]
    ranks[is_known] = middles - middles.mean()
    return ranks / (ranks.std() or 1)


def _holds_readings(values: np.ndarray) -> bool:
    known = values[~np.isnan(values)]
    return bool(np.unique(known, return_counts=True)[1].max() <= _COMMONEST_SHARE * len(known))


def _in_a_run(results: Results, profile: Profile, column: _Column) -> list[Finding]:
    is_inside = unrelated_run(column.ranks, column.suggested)
    # A series has phases, and a neighbour's reading is about as good as a record's own.
    if is_inside is None or parts.is_series(column.series.values):
        return []
    keys = _keys_of(column.series, column.partners)
    if slips := Pairing(results, profile, keys, partial(_agreement, column)).slips():
        return slips
    finding = part_finding(results, profile, MISFIT, is_inside)
    cause = f"in {finding.cause} it has nothing to do with {_others_text(keys)}, unlike elsewhere"
    return [replace(finding, keys=keys, cause=cause)]


def _against_a_formula(
    results: Results, profile: Profile, series: Series, numbers: list[Series]
) -> list[Finding]:
    others = [other for other in numbers if other is not series]
    formula = find_formula(series.values, np.column_stack([other.values for other in others]))
    if not formula or not formula.is_broken.any():
        return []
    terms = [others[place] for place in formula.terms]
    keys = _keys_of(series, terms)
    cause = f"it does not follow from {_others_text(keys)}, as it does in the other records"
    records = results.numbering.numbers_at(profile.indexes[formula.is_broken])
    # What was paid is the price, unless there was a discount.
    is_default = any(np.mean(term.values == series.values) > 0.5 for term in terms)
    return [Finding(MISFIT, keys, cause, LEAVE_OUT, records).noted_if(is_default)]


def _keys_of(series: Series, others: list[Series]) -> tuple[FeatureKey, ...]:
    return tuple(dict.fromkeys(column.key for column in (series, *others)))


def _others_text(keys: tuple[FeatureKey, ...]) -> str:
    """The columns may all be values of one vector."""
    return some_of([key.name for key in keys[1:]]) or "its other values"


def _agreement(column: _Column, shift: int) -> np.ndarray:
    return -np.abs(column.suggested - np.roll(column.ranks, -shift))

"""Single records that lie far from the others on some measure."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from tfrbrowse.checks import locators
from tfrbrowse.checks.check import Results, is_rule
from tfrbrowse.checks.families.predictions import class_places, classes_of
from tfrbrowse.checks.measures.measure import LENGTH, OUTLIER, STUCK, Measure, Measurer, Oddity
from tfrbrowse.checks.measures.numbers import VALUE
from tfrbrowse.checks.measures.profile import Profile, Series
from tfrbrowse.checks.measures.words import CATEGORY, Text
from tfrbrowse.checks.methods.gaps import (
    FEWEST_VALUES,
    Fence,
    find_fence,
    has_hard_edge,
    number_fence,
    pile_up,
)
from tfrbrowse.codec import arrays
from tfrbrowse.findings import LEAVE_OUT, Finding
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.summaries.text import number_text
from tfrbrowse.summaries.view import NO_ROWS, View

#: Odd records are a class's nature if they are this share of it, and nearly all are of that class.
_SHARE_OF_CLASS = 0.3
#: Between common units: inches, feet, months, hours, radians, minutes, levels of a byte, days.
_UNIT_FACTORS = (2.54, 3.28, 10, 12, 24, 57.3, 60, 100, 255, 365, 1000)
_FEWEST_IN_POPULATION = 20
_SHORTEST_STUCK_RUN = 12
_MOST_CODES, _RAREST_CODE = 12, 0.05


def odd_records(results: Results, profile: Profile) -> Iterator[Finding]:
    """Each record is listed once for a key, under the most particular of its oddities."""
    classes = {series.key: labels for series, labels in classes_of(results.description, profile)}
    kinds = classes | {
        series.key: labels
        for series in profile.series
        if series.measure == CATEGORY and (labels := class_places(series.values)) is not None
    }
    found = [
        (series, oddity, fence)
        for series in profile.series
        for oddity, is_upper in ((series.measure.low, False), (series.measure.high, True))
        if oddity and not (series.key in classes and series.measure.is_stored)
        if (fence := _fence(series, oddity, is_upper, profile))
    ]
    found.sort(
        key=lambda entry: (entry[1].fault == OUTLIER, -entry[2].excludes(entry[0].values).sum())
    )
    listed: dict[FeatureKey, np.ndarray] = {}
    for series, oddity, fence in found:
        is_odd = fence.excludes(series.values)
        was_listed = listed.get(series.key, np.zeros_like(is_odd))
        is_new = is_odd & ~was_listed
        if is_odd.any() and not is_new.any():
            continue
        listed[series.key] = was_listed | is_odd
        finding = Finding(
            oddity.fault, series.measurer.keys, _cause(series, oddity, fence), LEAVE_OUT
        )
        if series.measure.is_stored and _is_population(
            series.values[is_odd], series.values[~is_odd]
        ):
            finding = finding.at("note")
        # A site that stores another unit is at fault, so only a label excuses a stored value.
        for label, labels in (classes if series.measure.is_stored else kinds).items():
            if label != series.key and _follows_classes(is_odd, labels):
                cause = f"{finding.cause}; that goes with their {label.name}"
                finding = replace(finding, cause=cause).at("note")
        if profile.thinning > 1 and not series.measure.is_relative:
            yield results.to_locate(
                finding, partial(_beyond, series.measurer, series.measure, fence)
            )
            continue
        numbers = results.numbering.numbers_at(profile.indexes[is_new])
        positions = {}
        if places := profile.find(series.measurer, series.measure.position):
            positions = dict(
                zip(numbers.tolist(), places.values[is_new].astype(int).tolist(), strict=True)
            )
        yield replace(finding, records=np.sort(numbers), positions=positions)
    for series in profile.series:
        if series.measure == VALUE and series.key not in classes:
            yield from _stuck_run(results, profile, series)
        if series.measure == LENGTH and isinstance(series.measurer, Text):
            yield from _cut_texts(results, series)


def _stuck_run(results: Results, profile: Profile, series: Series) -> Iterator[Finding]:
    """A reading that stays the same for far longer than it ever does elsewhere."""
    values = series.values
    starts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
    lengths = np.diff(starts, append=len(values))
    # Rain is 0 for weeks, and sorted values pile up at their ends.
    is_free = (values[starts] > series.extremes[0]) & (values[starts] < series.extremes[1])
    starts, lengths = (column[is_free & (values[starts] != 0)] for column in (starts, lengths))
    if lengths.max(initial=0) < _SHORTEST_STUCK_RUN or np.mean(lengths == 1) < 0.8:
        return
    ordered = np.sort(lengths)
    if fence := find_fence(ordered, np.log10(ordered), True, 0.7):
        starts, lengths = (column[fence.excludes(lengths)] for column in (starts, lengths))
        records = results.numbering.numbers_at(profile.indexes[arrays.runs(starts, lengths)])
        cause = f"it stays at {number_text(values[starts[0]])} for {lengths[0]:,} records in a row"
        yield Finding(STUCK, (series.key,), cause, LEAVE_OUT, np.sort(records))


def _cut_texts(results: Results, series: Series) -> Iterator[Finding]:
    lengths = Counter(series.values[series.values > 0].astype(int).tolist())
    if (length := pile_up(lengths)) and length < max(lengths) / 1.2:
        cause = f"many texts have just {length:,} bytes, as if they were cut"
        finding = Finding(OUTLIER, (series.key,), cause, LEAVE_OUT)
        yield results.to_locate(finding, partial(_of_size, series.key, length))


def _of_size(key: FeatureKey, size: int, view: View) -> np.ndarray:
    return np.setdiff1d(locators.having(key, view), locators.of_other_size(key, size, view))


def _fence(series: Series, oddity: Oddity, is_upper: bool, profile: Profile) -> Fence | None:
    values, thinning = series.values[profile.is_first & ~np.isnan(series.values)], profile.thinning
    ordered = np.sort(np.append(values, series.extremes if thinning > 1 else ()))
    if len(ordered) < FEWEST_VALUES or ordered[0] == ordered[-1]:
        return None
    if series.measure.scale == "flag":
        odd = np.count_nonzero(ordered == is_upper)
        is_habit = is_rule(len(ordered) - odd, len(ordered)) and odd <= oddity.most_share * len(
            ordered
        )
        return Fence(0.5, is_upper) if is_habit else None
    if series.measure.scale == "sign":
        return Fence(0, False) if has_hard_edge(values) else None
    if series.measure.scale == "number":
        fence = number_fence(ordered, is_upper, thinning)
        if fence and len(np.unique(ordered)) <= _MOST_CODES:
            # These are codes, and the last of them may be any number.
            return fence if fence.excludes(ordered).mean() < _RAREST_CODE else None
        if fence and not series.measure.is_stored:
            # The mean or the peak of a list is odd only if it is far beside the list's own spread.
            is_odd = fence.excludes(ordered)
            gap = abs(np.median(ordered[is_odd]) - np.median(ordered[~is_odd]))
            return fence if gap > series.measurer.reach / 2 else None
        return fence
    scores = ordered
    if series.measure.scale == "log":
        # A zero lies a power of ten below the least of the others.
        scores = np.log10(np.maximum(ordered, ordered[ordered > 0].min(initial=np.inf) / 10))
    fence = find_fence(ordered, scores, is_upper, oddity.least, thinning)
    if fence and oddity.past is not None:
        fence = Fence((max if is_upper else min)(fence.limit, oddity.past), is_upper)
    return fence if fence and fence.excludes(ordered).any() else None


def _cause(series: Series, oddity: Oddity, fence: Fence) -> str:
    if series.measure.scale in ("flag", "sign") or oddity.past is not None and not fence.is_upper:
        return oddity.meaning
    values = series.values[~np.isnan(series.values)]
    usual = values[~fence.excludes(values)]
    farthest = number_text(
        (max if fence.is_upper else min)(
            *values[fence.excludes(values)], *series.extremes, fence.limit
        )
    )
    span = f"{number_text(usual.min())} to {number_text(usual.max())}"
    return f"{oddity.meaning}: its {series.measure.name} is {farthest}, and theirs {span}"


def _is_population(odd: np.ndarray, usual: np.ndarray) -> bool:
    """Whether many odd values are a kind of their own, and not the usual ones in another unit."""
    usual = usual[usual > 0]
    if len(np.unique(odd)) < _FEWEST_IN_POPULATION or len(odd) < len(usual) / 20:
        return False
    if odd.min() <= 0 or not len(usual):
        return False
    quartiles = np.log([np.quantile(side, [0.25, 0.5, 0.75]) for side in (odd, usual)])
    ratio, spreads = abs(quartiles[0, 1] - quartiles[1, 1]), np.ptp(quartiles, axis=1)
    slack = 0.1 + 2.5 * spreads.max() / math.sqrt(len(odd))
    is_unit = np.abs(np.log(_UNIT_FACTORS) - ratio).min() < slack
    return bool(not is_unit and ratio < math.log(max(_UNIT_FACTORS)))


def _follows_classes(is_odd: np.ndarray, labels: np.ndarray) -> bool:
    """Frauds are outliers, and the clips of the class "silence" are silent."""
    sizes = np.bincount(labels + 1)
    odd = np.bincount(labels + 1, is_odd)
    # Where many records are odd, every class has many of them.
    least_share = min(0.9, max(_SHARE_OF_CLASS, 2 * is_odd.mean()))
    is_typical = (odd >= least_share * sizes) & (odd > 1)
    return bool(odd[is_typical].sum() >= 0.9 * odd.sum() > 0)


def _beyond(measurer: Measurer, measure: Measure, fence: Fence, view: View) -> np.ndarray:
    readings = measurer.measure(view)
    if measure not in readings:
        return NO_ROWS
    rows = np.flatnonzero(fence.excludes(readings[measure]) & np.isfinite(readings[measure]))
    return np.array([rows, readings[measure.position][rows]], int) if measure.position else rows

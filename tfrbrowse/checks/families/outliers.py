"""Single records that lie far from the others on some measure."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from tfrbrowse.checks.check import Results, is_rule
from tfrbrowse.checks.families.predictions import classes_of
from tfrbrowse.checks.measures.measure import OUTLIER, Measure, Measurer, Oddity
from tfrbrowse.checks.measures.profile import Profile, Series
from tfrbrowse.checks.methods.gaps import FEWEST_VALUES, Fence, find_fence, number_fence
from tfrbrowse.findings import LEAVE_OUT, Finding
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.summaries.text import number_text
from tfrbrowse.summaries.view import NO_ROWS, View

#: Odd records are a class's nature if they are this share of it, and nearly all are of that class.
_SHARE_OF_CLASS = 0.3
_MOST_CODES, _RAREST_CODE = 12, 0.05


def odd_records(results: Results, profile: Profile) -> Iterator[Finding]:
    """Each record is listed once for a key, under the most particular of its oddities."""
    classes = {series.key: labels for series, labels in classes_of(results.description, profile)}
    found = [
        (series, oddity, fence)
        for series in profile.series
        for oddity, is_upper in ((series.measure.low, False), (series.measure.high, True))
        if oddity and not (series.key in classes and series.measure.is_stored)
        if (fence := _fence(series, oddity, is_upper, profile.thinning))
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
        for label, labels in classes.items():
            if label != series.key and _is_one_class(is_odd, labels):
                cause = f"{finding.cause}; they are of one class of {label.name}"
                finding = replace(finding, cause=cause).at("note")
        if profile.thinning > 1:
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


def _fence(series: Series, oddity: Oddity, is_upper: bool, thinning: int) -> Fence | None:
    values = series.values[~np.isnan(series.values)]
    ordered = np.sort(np.append(values, series.extremes if thinning > 1 else ()))
    if len(ordered) < FEWEST_VALUES or ordered[0] == ordered[-1]:
        return None
    if series.measure.scale == "flag":
        fence = Fence(0.5, is_upper)
        odd = np.count_nonzero(fence.excludes(ordered))
        is_habit = is_rule(len(ordered) - odd, len(ordered)) and odd <= oddity.most_share * len(
            ordered
        )
        return fence if is_habit else None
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
    if series.measure.scale == "flag" or oddity.past is not None and not fence.is_upper:
        return oddity.meaning
    values = series.values[~np.isnan(series.values)]
    usual = values[~fence.excludes(values)]
    farthest = number_text(series.extremes[fence.is_upper])
    span = f"{number_text(usual.min())} to {number_text(usual.max())}"
    return f"{oddity.meaning}: its {series.measure.name} is {farthest}, and theirs {span}"


def _is_one_class(is_odd: np.ndarray, labels: np.ndarray) -> bool:
    """Frauds are outliers, and the clips of the class "silence" are silent."""
    own = labels[is_odd & (labels >= 0)]
    if len(own) < 2:
        return False
    commonest = np.bincount(own).argmax()
    count, size = np.count_nonzero(own == commonest), np.count_nonzero(labels == commonest)
    return count >= 0.9 * len(own) and count >= _SHARE_OF_CLASS * size


def _beyond(measurer: Measurer, measure: Measure, fence: Fence, view: View) -> np.ndarray:
    values = measurer.measure(view).get(measure)
    return (
        NO_ROWS if values is None else np.flatnonzero(fence.excludes(values) & np.isfinite(values))
    )

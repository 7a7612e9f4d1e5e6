"""Single records that lie far from the others on some measure."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from tfrbrowse.checks.check import Results, is_rule
from tfrbrowse.checks.families.predictions import labels_of
from tfrbrowse.checks.families.tokens import IGNORED
from tfrbrowse.checks.measures.measure import LENGTH, OUTLIER, STUCK, Measure, Measurer, Oddity
from tfrbrowse.checks.measures.numbers import VALUE
from tfrbrowse.checks.measures.profile import Profile, Series
from tfrbrowse.checks.measures.words import CATEGORY, TextMeasurer, TokenMeasurer
from tfrbrowse.checks.methods import gaps
from tfrbrowse.checks.methods.gaps import Fence
from tfrbrowse.codec import arrays
from tfrbrowse.description.conventions import is_named
from tfrbrowse.display.schema_text import percent_text
from tfrbrowse.findings import LEAVE_OUT, Finding, fault
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.summaries.text import number_text
from tfrbrowse.summaries.view import NO_ROWS, View

TRUNCATED = fault("tokens_truncated", "note", "The end of the text, perhaps the answer, is lost.")

#: Odd records are a class's nature if they are this share of it, and nearly all are of that class.
_SHARE_OF_CLASS = 0.3
#: A key with so few values holds codes, and the last may be any number up to so many spans away.
_MOST_CODES, _SPANS_OF_CODES = 24, 3.5
#: A stuck reading repeats at least this often, and five times as often as any other: 0.7 as a log.
_SHORTEST_STUCK_RUN, _STUCK_RUN_GAP = 12, 0.7


@dataclass(frozen=True, eq=False)
class _Outliers:
    """The records beyond a fence on one measure."""

    series: Series
    oddity: Oddity
    fence: Fence

    @cached_property
    def is_odd(self) -> np.ndarray:
        return self.fence.excludes(self.series.values)

    @property
    def cause(self) -> str:
        series, oddity, is_upper = self.series, self.oddity, self.fence.is_upper
        if series.measure.scale in ("flag", "sign") or (oddity.past and not is_upper):
            return oddity.meaning
        usual = series.values[~self.is_odd & ~np.isnan(series.values)]
        odd = np.append(series.values[self.is_odd], series.extremes)
        farthest = number_text(odd.max() if is_upper else odd.min())
        span = f"{number_text(usual.min())} to {number_text(usual.max())}"
        return f"{oddity.meaning}: its {series.measure.name} is {farthest}, and theirs {span}"

    def finding(self, labels: list[Series], categories: list[Series]) -> Finding:
        """Without its records. It is a note if something says that they are meant to be odd."""
        series = self.series
        finding = Finding(self.oddity.fault, series.measurer.keys, self.cause, LEAVE_OUT)
        # A site that stores another unit is at fault, so only a label excuses a stored value.
        for other in labels if series.measure.is_stored else labels + categories:
            if other.key != series.key and self._follow(other.classes):
                cause = f"{finding.cause}; that goes with their {other.key.name}"
                return replace(finding, cause=cause).at("note")
        sides = series.values[self.is_odd], series.values[~self.is_odd]
        # Ids are given out in blocks, so only a few strays among them are odd.
        is_block = is_named("id", series.key.name) and finding.fault == OUTLIER
        is_block &= series.measure.scale == "number" and gaps.are_many(*sides)
        return finding.noted_if(
            is_block or (series.measure.is_stored and gaps.is_population(*sides))
        )

    def _follow(self, classes: np.ndarray | None) -> bool:
        """Frauds are outliers, and the clips of the class "silence" are silent."""
        if classes is None:
            return False
        sizes, odd = np.bincount(classes + 1), np.bincount(classes + 1, self.is_odd)
        # Where many records are odd, every class has many of them.
        least_share = min(0.9, max(_SHARE_OF_CLASS, 2 * self.is_odd.mean()))
        is_typical = (odd >= least_share * sizes) & (odd > 1)
        return bool(odd[is_typical].sum() >= 0.9 * odd.sum() > 0)


def odd_records(results: Results, profile: Profile) -> Iterator[Finding]:
    """Each record is listed once for a key, under the most particular of its oddities."""
    labels = [
        label for label in labels_of(results.description, profile) if label.classes is not None
    ]
    categories = [series for series in profile.series if series.measure == CATEGORY]
    measured = [series for series in profile.series if series not in labels]
    found = [
        _Outliers(series, oddity, fence)
        for series in measured
        for oddity, is_upper in ((series.measure.low, False), (series.measure.high, True))
        if oddity and (fence := _fence(series, oddity, is_upper, profile))
        if _leaves_a_rule(fence, series.values[profile.is_first])
    ]
    found.sort(key=lambda outliers: (outliers.oddity.fault == OUTLIER, -outliers.is_odd.sum()))
    listed: dict[FeatureKey, np.ndarray] = {}
    for outliers in found:
        series, is_odd = outliers.series, outliers.is_odd
        is_new = is_odd & ~listed.setdefault(series.key, np.zeros_like(is_odd))
        if is_odd.any() and not is_new.any():
            continue
        listed[series.key] |= is_odd
        finding = outliers.finding(labels, categories)
        if profile.thinning > 1 and not series.measure.is_relative:
            locator = partial(_measuring, series.measurer, series.measure, outliers.fence.excludes)
            yield results.to_locate(finding, locator)
            continue
        numbers = results.numbering.numbers_at(profile.indexes[is_new])
        places = profile.find(series.measurer, series.measure.position)
        steps = places.values[is_new].astype(int).tolist() if places else []
        positions = dict(zip(numbers.tolist(), steps, strict=False))
        yield replace(finding, records=np.sort(numbers), positions=positions)
    for series in measured:
        if series.measure == VALUE:
            yield from _stuck_run(results, profile, series)
        if series.measure == LENGTH and isinstance(series.measurer, TextMeasurer | TokenMeasurer):
            yield from _cut_texts(results, series)


def _fence(series: Series, oddity: Oddity, is_upper: bool, profile: Profile) -> Fence | None:
    values, scale = series.values[profile.is_first & ~np.isnan(series.values)], series.measure.scale
    ordered = np.sort(np.append(values, series.extremes if profile.thinning > 1 else ()))
    if len(ordered) < gaps.FEWEST_VALUES or ordered[0] == ordered[-1]:
        return None
    if scale == "flag":
        count, odd = len(ordered), np.count_nonzero(ordered == is_upper)
        is_habit = is_rule(count - odd, count) and odd <= oddity.most_share * count
        return Fence(0.5, is_upper) if is_habit else None
    if scale == "sign":
        return Fence(0, False) if gaps.has_hard_edge(values) else None
    if scale == "number":
        fence = gaps.number_fence(ordered, is_upper, profile.thinning)
        return fence if fence and _matters(series, ordered, fence) else None
    scores = ordered
    if scale == "log":
        # A zero lies a power of ten below the least of the others. Among counts it is next to 1.
        floor = ordered[ordered > 0].min(initial=np.inf) / 10
        scores = np.log10(np.maximum(ordered, floor if (ordered % 1).any() else max(floor, 0.5)))
    fence = gaps.find_fence(ordered, scores, is_upper, oddity.least, profile.thinning)
    if fence and oddity.past is not None:
        fence = Fence((max if is_upper else min)(fence.limit, oddity.past), is_upper)
    return fence if fence and fence.excludes(ordered).any() else None


def _leaves_a_rule(fence: Fence, values: np.ndarray) -> bool:
    """Eleven records against fourteen are two kinds, and neither is odd."""
    count = np.count_nonzero(~np.isnan(values))
    return is_rule(count - np.count_nonzero(fence.excludes(values)), count)


def _matters(series: Series, ordered: np.ndarray, fence: Fence) -> bool:
    odd, usual = ordered[fence.excludes(ordered)], ordered[~fence.excludes(ordered)]
    gap = abs(np.median(odd) - np.median(usual))
    if len(np.unique(ordered)) <= _MOST_CODES and gap < _SPANS_OF_CODES * np.ptp(usual):
        return False
    # No whole number could lie in a gap of 1.
    if not (ordered % 1).any() and np.abs(odd - fence.limit).min() <= 0.5:
        return False
    # The mean or the peak of a list is odd only if it is far beside the list's own spread.
    return series.measure.is_stored or bool(gap > series.measurer.reach / 2)


def _measuring(
    measurer: Measurer, measure: Measure, is_meant: Callable[[np.ndarray], np.ndarray], view: View
) -> np.ndarray:
    readings = measurer.measure(view)
    if measure not in readings:
        return NO_ROWS
    rows = np.flatnonzero(is_meant(readings[measure]) & np.isfinite(readings[measure]))
    return np.array([rows, readings[measure.position][rows]], int) if measure.position else rows


def _stuck_run(results: Results, profile: Profile, series: Series) -> Iterator[Finding]:
    """A reading that stays the same for far longer than it ever does elsewhere."""
    values, (least, greatest) = series.values, series.extremes
    starts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
    lengths = np.diff(starts, append=len(values))
    # Rain is 0 for weeks, and sorted values pile up at their ends.
    is_free = (values[starts] > least) & (values[starts] < greatest) & (values[starts] != 0)
    starts, lengths = starts[is_free], lengths[is_free]
    if lengths.max(initial=0) < _SHORTEST_STUCK_RUN or np.mean(lengths == 1) < 0.8:
        return
    ordered = np.sort(lengths)
    fence = gaps.find_fence(ordered, np.log10(ordered), True, _STUCK_RUN_GAP)
    # Groups of rows that share a value, such as one village's, come in all sizes from 2 up.
    if fence and fence.limit > 2:
        starts, lengths = starts[fence.excludes(lengths)], lengths[fence.excludes(lengths)]
        records = results.numbering.numbers_at(profile.indexes[arrays.runs(starts, lengths)])
        cause = f"it stays at {number_text(values[starts[0]])} for {lengths[0]:,} records in a row"
        yield Finding(STUCK, (series.key,), cause, LEAVE_OUT, np.sort(records))


def _cut_texts(results: Results, series: Series) -> Iterator[Finding]:
    """Texts that were all cut at the greatest length were cut on purpose, for the model."""
    lengths = Counter(series.values[series.values > 0].astype(int).tolist())
    if not (length := gaps.pile_up(lengths)):
        return
    keys, share = (series.key,), percent_text(lengths[length], lengths.total())
    locator = partial(_measuring, series.measurer, LENGTH, partial(np.equal, length))
    # Some keys hold only ids that were picked out of a text, with -100 in place of the others.
    ids = results.summary.features[series.key].by_dtype.get("int64")
    is_picked = is_named("scattered_tokens", series.key.name) or (ids and ids.low == IGNORED)
    if isinstance(series.measurer, TextMeasurer):
        if length < max(lengths) / 1.2:
            cause = f"{share} of the texts have just {length:,} bytes, as if they were cut"
            yield results.to_locate(Finding(OUTLIER, keys, cause, LEAVE_OUT), locator)
    elif results.most_documents == 1 and not is_picked:
        cause = f"{share} of the records have just {length:,} tokens, so were probably cut"
        is_early = length < max(lengths) - 2
        kind = TRUNCATED.at("warning") if is_early else TRUNCATED
        yield results.to_locate(Finding(kind, keys, cause), locator)

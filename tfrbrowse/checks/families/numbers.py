"""Numbers that are not measurements: NaN, placeholders, outliers, and what float32 has rounded."""

import math
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from tfrbrowse.checks import locators
from tfrbrowse.checks.check import Check, Mark, Subject, advice, fault, is_rare
from tfrbrowse.checks.families.pictures import stated_keys
from tfrbrowse.display.values import counted, value_text
from tfrbrowse.findings import LEAVE_OUT, Finding
from tfrbrowse.formats.places import Places
from tfrbrowse.records.keys import KeyFilter
from tfrbrowse.records.record import Dtype, FeatureKey
from tfrbrowse.summaries.roles import ID_NAME
from tfrbrowse.summaries.summary import Summary
from tfrbrowse.summaries.text import number_text
from tfrbrowse.summaries.values import Numbers
from tfrbrowse.summaries.view import NO_ROWS, View

NAN = fault(
    "nan", "error", "One NaN makes the loss NaN, and then every weight.", "mixed_dtype", proven=True
)
INF = fault("inf", "error", "One infinity makes the loss NaN, and then every weight.", proven=True)
_BOUNDS = "schema_* label_unknown position_outside token_out_of_range unequal_lengths"
PLACEHOLDER = fault(
    "placeholder", "warning", "It stands for no value, but a model takes it for one.", _BOUNDS
)
OUTLIER = fault(
    "outlier", "warning", "It swamps normalisation and gradients.", _BOUNDS + " placeholder"
)
ZEROS = fault("all_zeros", "warning", "It is probably what a failed step left.", "odd_length")
ROUNDED = fault("rounded_floats", "warning", "Values that differed are now equal. Store int64.")
CONSTANT = fault("constant", "note", "A model learns nothing from it.", "*")

_NINES = [10**digits - 1 for digits in range(2, 11)]
_PLACEHOLDERS = [-1, *_NINES, *(-n for n in _NINES), -32768, 65535, -(2**31), 2**31 - 1, 2**32 - 1]
_PLACEHOLDERS += [-(2**63), 2**63 - 1, -999.9, 999.9, -9999.9, 9999.9, -99.9]
_EXACT_NAME = re.compile(r"(?i)(^|[/_])(id|time|timestamp|ts|date|epoch)s?($|_)")
#: The values that tell how fast a tail thins out.
_TAIL = 12
_ORDINARY_SCALE = 0.4
#: A tail that thins as 1/x leaves so wide a gap once in this many times.
_SURE_RATIO = 300
#: The numbers of a longer list are not each a measurement of its own.
_SHORT = 16


class NumberValues(Check):
    def __init__(self, subject: Subject) -> None:
        super().__init__(subject)
        roles = subject.roles
        named_ids = (key for key in roles.ids if ID_NAME.search(key.name))
        self.unmeasured = {*named_ids, *roles.tokens, *roles.objects}
        self.unmeasured.update(*stated_keys(roles).values())
        lists = [
            (key, values)
            for key in roles.sample.columns
            if key not in self.unmeasured and key not in roles.labels
            if (values := roles.sample.values(key, "float", "int64"))
        ]
        #: Of each long list, the largest magnitude in each record.
        self.peaks = {
            key: Numbers.of(np.zeros(0))
            for key, values in lists
            if len(values.data) > _SHORT * len(values.holders)
        }
        #: Lists in which a zero is the exception.
        self.dense = [
            key
            for key, values in lists
            if len(values.data) >= 8 * len(values.holders) and len(np.unique(values.data)) > 16
            if 2 * np.count_nonzero(values.data) > len(values.data)
        ]

    def look(self, view: View) -> Iterator[Mark]:
        for key in self.dense:
            rows, peaks = view.once(_peaks, key)
            is_long = view.counts(key)[rows] >= 4
            yield Mark(ZEROS, (key,), rows[(peaks == 0) & is_long], "every value is 0")

    def measure(self, view: View) -> dict[FeatureKey, Numbers]:
        return {key: Numbers.of(view.once(_peaks, key)[1]) for key in self.peaks}

    def merge(self, places: Places, numbers: np.ndarray, measured: Any) -> None:
        for key, peaks in measured.items():
            self.peaks[key].merge(peaks)

    def findings(self, subject: Subject, summary: Summary, marked: Any) -> Iterator[Finding]:
        roles = subject.roles
        for one in marked:
            yield one if is_rare(one.count, summary.records, 0.05) else one.at("note")
        for key, peaks in self.peaks.items():
            yield from _of_other_scale(key, peaks)
        for key, feature in summary.items():
            source, values, dtype = summary.source_of(key), feature.values, feature.main_dtype
            if floats := feature.by_dtype.get("float"):
                yield from _of_floats(key, source, floats)
            is_feature = not roles.inputs or key in roles.inputs
            if (
                values
                and feature.present > (9 if self.is_audit else 1)
                and feature.dtype != "mixed"
            ):
                only = values.top(1) if values.tally.distinct == 1 else []
                if only and only[0].times == values.count > 1 and is_feature:
                    cause = f"always {value_text(only[0].value, 40)}"
                    fix = advice(drop=str(KeyFilter.exactly([key.name])))
                    yield Finding(CONSTANT, (key,), cause, fix, where=f"has({source})")
            if not (self.is_audit and dtype and isinstance(values, Numbers)):
                continue
            is_class = key in roles.labels and dtype == "int64"
            is_class &= not feature.is_single or values.distinct <= 20
            is_short = feature.lengths.high <= _SHORT and not (is_class or key in self.unmeasured)
            if is_short and values.distinct > 2:
                yield from _strays(key, dtype, values)


def _of_floats(key: FeatureKey, source: str, floats: Numbers) -> Iterator[Finding]:
    for kind, name, count in (NAN, "NaN", floats.nan), (INF, "infinity", floats.inf):
        if count:
            cause, where = f"{name} in {counted(count, 'value')}", f"is{kind.name}({source})"
            locate = partial(_passing, key, np.isnan if kind is NAN else np.isinf)
            yield Finding(kind, (key,), cause, LEAVE_OUT, locate=locate, where=where)
    if floats.finite > 1 and floats.high > 2**24:
        step = 2.0 ** (math.frexp(floats.high)[1] - 24)
        is_narrow = floats.low > 2**24 and 0 < floats.high - floats.low < floats.low / 10
        if is_narrow or (_EXACT_NAME.search(key.name) and floats.quantiles()[0.5] > 2**24):
            cause = f"float32 has rounded these numbers to multiples of {number_text(step)}"
            yield Finding(ROUNDED, (key,), cause, where=f"any({source} > {2**24})")


def _passing(key: FeatureKey, test: Any, view: View) -> np.ndarray:
    values = view.values(key, "float")
    return values.rows_with(test(values.data)) if values else NO_ROWS


def _peaks(view: View, key: FeatureKey) -> tuple[np.ndarray, np.ndarray]:
    """The rows that have values, and the largest magnitude in each."""
    if not (values := view.values(key, "float", "int64")):
        return NO_ROWS, np.zeros(0)
    is_filled = np.diff(values.offsets) > 0
    peaks = np.maximum.reduceat(np.abs(values.data), values.offsets[:-1][is_filled])
    return values.holders[is_filled], peaks.astype(np.float64)


def _peaking(key: FeatureKey, most: float, view: View) -> np.ndarray:
    rows, peaks = _peaks(view, key)
    return rows[(peaks > most) & np.isfinite(peaks)]


def _of_other_scale(key: FeatureKey, peaks: Numbers) -> Iterator[Finding]:
    if not peaks.finite:
        return
    values, counts = peaks.distribution()
    rest = values[values <= (fence := fences(values, counts, 10)[1])]
    if 0 < 10 * rest[-1] < values[-1]:
        cause = f"it reaches ±{number_text(peaks.high)}, and the others ±{number_text(rest[-1])}"
        yield Finding(OUTLIER, (key,), cause, LEAVE_OUT, locate=partial(_peaking, key, fence))


def _strays(key: FeatureKey, dtype: Dtype, numbers: Numbers) -> Iterator[Finding]:
    values, counts = numbers.distribution()
    found = []
    for side, place, end in (slice(1, None), 0, numbers.low), (slice(-1), -1, numbers.high):
        while _is_placeholder(end, dtype, values[side]):
            found.append(end)
            values, counts = values[side], counts[side]
            end = values[place]
    # A zero is no value only where it is rare, and far below all the others.
    if len(values) > _TAIL and values[0] == 0 and is_rare(counts[0], counts.sum(), 0.05):
        highest = values[values <= fences(values, counts, 4)[1]][-1]
        if values[1] > highest - values[1]:
            found.append(0)
            values, counts = values[1:], counts[1:]
    if found:
        usual = f"{number_text(values[0])} to {number_text(values[-1])}"
        cause = f"{' and '.join(map(number_text, found))} among values from {usual}"
        locate = partial(locators.holding, key, dtype, found)
        yield Finding(PLACEHOLDER, (key,), cause, LEAVE_OUT, locate=locate)
    low, high = fences(values, counts, 4)
    low = 0 if _has_stray_signs(values, counts) else low
    if (is_far := (values < low) | (values > high)).any():
        farthest, rest = values[-1 if is_far[-1] else 0], values[~is_far]
        cause = f"{number_text(farthest)} is far from the others, which run from "
        cause += f"{number_text(rest[0])} to {number_text(rest[-1])}"
        locate = partial(locators.beyond, key, dtype, low, high)
        yield Finding(OUTLIER, (key,), cause, LEAVE_OUT, locate=locate)


def _has_stray_signs(values: np.ndarray, counts: np.ndarray) -> bool:
    """Whether a very few are negative, and well apart from the least of the others."""
    first = int(values.searchsorted(0))
    if not 0 < counts[:first].sum() <= 5 or len(values) - first < 3 * _TAIL:
        return False
    least, quartile = values[first], values[(3 * first + len(values)) // 4]
    gap = least - values[first - 1]
    return bool(gap > quartile - least and gap > 2 * (values[first + _TAIL] - least))


def _is_placeholder(value: float, dtype: Dtype, others: np.ndarray) -> bool:
    stored = np.array(_PLACEHOLDERS, np.float32).tolist() if dtype == "float" else _PLACEHOLDERS
    if len(others) < 2 or (value not in stored and abs(value) < 1e38):
        return False
    gap = min(abs(value - others[0]), abs(value - others[-1]))
    if value < 0 <= others[0] and len(others) >= 10:
        # In a run such as -1, 0, 1, 2 it is a number like the rest.
        return bool(gap > 5 * np.median(np.diff(others[:_TAIL])) or gap > 2)
    return value != -1 and gap > others[-1] - others[0]


def fences(values: np.ndarray, counts: np.ndarray, least_ratio: float) -> tuple[float, float]:
    """Beyond these lie a few values, past a gap that the rest of their tail does not explain."""
    if len(values) < 3:
        return -math.inf, math.inf
    ends = counts.cumsum()
    median = values[ends.searchsorted(ends[-1] / 2)]
    most = min(max(3, 0.02 * ends[-1]), 0.1 * ends[-1])
    above, below = values > median, values < median
    # The other side's spread stands in where this side has nothing but strays.
    near = np.abs(values - median)
    spread = float(np.quantile(near[near > 0], 0.5, method="lower"))
    up = _reach(near[above][::-1], counts[above][::-1], spread, most, least_ratio)
    return median - _reach(near[below], counts[below], spread, most, least_ratio), median + up


def _reach(
    distances: np.ndarray, counts: np.ndarray, spread: float, most: float, least_ratio: float
) -> float:
    """`distances` from the median, the largest first.

    Even in a long tail, the gap between the logarithms of the k-th and the next is about 1/k of
    one scale (Hill, 1975). So a gap is judged by the gaps that follow it.
    """
    ends = counts.cumsum()
    rare = int(ends.searchsorted(most, "right"))
    logs = np.log(np.maximum(np.append(distances[: rare + _TAIL + 1], spread), spread))
    gaps = -np.diff(logs)
    for place in np.flatnonzero(gaps[:rare] > math.log(least_ratio))[::-1]:
        ranks = ends[place + 1 : place + 1 + _TAIL] - ends[place]
        ranks = ranks[: ranks.searchsorted(_TAIL) + 1]
        following = gaps[place + 1 :][: len(ranks)]
        seen = ranks[following > 0].max(initial=0)
        # A few gaps say little, so they are averaged with some of an ordinary tail.
        scale = ((following * ranks).sum() + 2 * _ORDINARY_SCALE) / (seen + 2)
        if gaps[place] * (1.4 if place else 1) > 9 * scale or gaps[place] > math.log(_SURE_RATIO):
            return math.exp(logs[place] - gaps[place] / 2)
    return math.inf

"""The one two-sample test: is some part of the records, a file or a run, unlike the rest?

A difference counts only if it is too large for chance, large in itself, and peculiar to that part.
Data that drifts, or in which every file has a character of its own, has no odd part.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

#: How often a dataset whose records are in random order may be said to have an odd part.
FALSE_ALARM_RATE = 1e-3
#: The least distance, from 0 to 1, that is worth a warning. A shift of one standard deviation
#: gives 0.38.
LARGE_DISTANCE = 0.4
#: Values that the rest hardly ever has are a large difference if this share of the part has them.
#: So is a part that has only one value, where this share of the rest has others.
_NEW_VALUES_SHARE, _NEW_VALUES_RATIO = 0.2, 20
FEWEST_RECORDS, _SMALLEST_PART = 24, 8
_SHORTEST_BLOCK, _MOST_BLOCKS = 6, 256
_FEWEST_BINS, _MOST_BINS = 4, 16
#: A difference within the rest, or within the part, may be this share of that between them.
_MOST_UNEVENNESS = 0.2
#: Where the other records are not in random order either, a part must stand further out.
_DISTANCE_IF_UNEVEN = 0.7
#: Records in a series resemble their neighbours, so that any stretch of them looks peculiar.
_SERIES_CORRELATION = 0.25
#: A series must leap at the ends of the part by this many times its largest step elsewhere.
_LEAP_RATIO, _FEWEST_STEPS = 4, 6
#: More runs than this are a state that comes and goes, such as rain.
_MOST_RUNS = 3
_FILES_TRIED = 3


@dataclass(frozen=True)
class Binned:
    """Each value as the number of its bin. The last bin is for records that have no value."""

    codes: np.ndarray
    bins: int
    is_ordered: bool

    @classmethod
    def of(cls, values: np.ndarray, is_category: bool) -> "Binned":
        is_known = ~np.isnan(values)
        known = values[is_known]
        most = min(max(int(math.sqrt(len(values)) / 1.5), _FEWEST_BINS), _MOST_BINS)
        distinct, counts = np.unique(known, return_counts=True)
        if len(distinct) <= _MOST_BINS:
            bin_of = np.arange(len(distinct))
        elif is_category:
            bin_of = np.minimum(np.argsort(np.argsort(-counts, kind="stable")), _MOST_BINS)
        else:
            # Equal shares of the records, and a bin of its own for each very common value.
            shares = (counts.cumsum() - counts) * most // len(known)
            is_common = counts * 2 * most >= len(known)
            is_start = (np.diff(shares) > 0) | is_common[1:] | is_common[:-1]
            bin_of = np.append(0, is_start.cumsum())
        bins = int(bin_of.max(initial=0)) + 2
        codes = np.full(len(values), bins - 1)
        codes[is_known] = bin_of[distinct.searchsorted(known)]
        return cls(codes, bins, not is_category)

    def counts(self, chosen: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.bincount(self.codes[chosen], minlength=self.bins)

    @cached_property
    def freedom(self) -> int:
        return int(np.count_nonzero(self.counts())) - 1

    def evidence(self, is_inside: np.ndarray) -> float:
        return float(_g_statistic(self.counts(is_inside), self.counts()))

    def log_odds(self, is_inside: np.ndarray) -> np.ndarray:
        """For each record, how much likelier its value is inside the part than outside."""
        prior = self.counts() / len(self.codes) + 1e-9
        inside, outside = self.counts(is_inside) + prior, self.counts(~is_inside) + prior
        return np.log(inside / inside.sum() / (outside / outside.sum()))[self.codes]

    def distance(self, is_inside: np.ndarray) -> float:
        """The largest gap between the two sides' shares of any range of values, or set of them."""
        inside, outside = self.counts(is_inside), self.counts(~is_inside)
        inside, outside = inside / inside.sum(), outside / outside.sum()
        has_new_values = inside[inside > _NEW_VALUES_RATIO * outside].sum() >= _NEW_VALUES_SHARE
        is_frozen = inside.max() == 1 and outside[inside == 0].sum() >= _NEW_VALUES_SHARE
        if has_new_values or is_frozen:
            return max(LARGE_DISTANCE, np.abs(inside - outside).sum() / 2)
        if self.is_ordered:
            return float(np.ptp(np.cumsum(inside - outside)))
        return float(np.abs(inside - outside).sum() / 2)


def _g_statistic(inside: np.ndarray, total: np.ndarray) -> np.ndarray:
    """The G-test of some counts against the remainder. `inside` may have a row for each part."""

    def entropy_sum(counts: np.ndarray) -> np.ndarray:
        size = counts.sum(axis=-1)
        logs = np.log(np.maximum(counts, 1))
        return size * np.log(np.maximum(size, 1)) - (counts * logs).sum(axis=-1)

    return 2 * (entropy_sum(total) - entropy_sum(inside) - entropy_sum(total - inside))


def is_significant(evidence: float, freedom: int, tests: int) -> bool:
    """Whether a G statistic is too large for chance, where so many tests are made."""
    if freedom < 1:
        return False
    # The cube root of a chi-squared variable is nearly normal (Wilson and Hilferty, 1931).
    deviations, variance = -NormalDist().inv_cdf(FALSE_ALARM_RATE / tests), 2 / (9 * freedom)
    return evidence > freedom * (1 - variance + deviations * math.sqrt(variance)) ** 3


def best_run(scores: np.ndarray) -> tuple[int, int, float]:
    """The start and stop of the run with the greatest total score, and that total."""
    totals = np.append(0, scores.cumsum())
    gains = totals - np.minimum.accumulate(totals)
    stop = int(gains.argmax())
    start = stop - int(totals[stop::-1].argmin())
    return start, stop, float(gains[stop])


def runs_of(is_inside: np.ndarray) -> np.ndarray:
    """A row with the start and stop of each run of true values."""
    return np.flatnonzero(np.diff(is_inside, prepend=False, append=False)).reshape(-1, 2)


def fills_files(part: np.ndarray, files: np.ndarray) -> bool:
    """Whether the part is whole files. `files` numbers the file of each record."""
    return np.array_equal(np.isin(files, np.unique(files[part])), part)


class _Window(NamedTuple):
    start: int
    stop: int
    evidence: float
    #: How many windows were tried.
    tests: int


def _strangest_window(binned: Binned) -> _Window:
    """Of windows of every size up to half of the records, the one least like the rest."""
    count = len(binned.codes)
    blocks = min(max(count // _SHORTEST_BLOCK, 2), _MOST_BLOCKS)
    edges = -(np.arange(blocks + 1) * -count // blocks)
    cells = np.arange(count) * blocks // count * binned.bins + binned.codes
    table = np.bincount(cells, minlength=blocks * binned.bins).reshape(blocks, -1)
    totals = np.vstack([np.zeros(binned.bins, np.int64), table.cumsum(axis=0)])
    windows = []
    for length in np.unique(np.geomspace(1, blocks // 2, 14).round().astype(int)).tolist():
        starts = np.append(np.arange(0, blocks - length, max(1, length // 4)), blocks - length)
        windows.append(np.column_stack([starts, starts + length]))
    starts, stops = np.concatenate(windows).T
    evidence = _g_statistic(totals[stops] - totals[starts], totals[-1])
    best = int(evidence.argmax())
    return _Window(edges[starts[best]], edges[stops[best]], float(evidence[best]), len(starts))


def find_part(
    values: np.ndarray,
    is_category: bool,
    files: np.ndarray,
    tests: int,
    least: float = LARGE_DISTANCE,
) -> np.ndarray | None:
    """Says for each record whether it is in the odd part, if there is one.

    `values` is in the order of the records, with NaN for none. `files` numbers the file of each,
    from 0. `tests` is how many such series the dataset has, and `least` the least distance.
    """
    if len(values) < FEWEST_RECORDS:
        return None
    binned = Binned.of(values, is_category)
    if not binned.freedom:
        return None
    candidates = [(binned.evidence(part), part) for part in _file_parts(binned, files, tests)]
    for part in _run_parts(binned, tests):
        # A run is free to choose its ends, so it must explain more than a file does.
        candidates.append((binned.evidence(part) - 3 * math.log(len(values)), part))
    for _, part in sorted(candidates, key=lambda candidate: -candidate[0]):
        part = _smaller(part)
        if np.count_nonzero(part) < _SMALLEST_PART or binned.distance(part) < least:
            continue
        if _is_peculiar(values, binned, part) or (not is_category and _leaps(values, part)):
            return part
    return None


def _smaller(part: np.ndarray) -> np.ndarray:
    """The part or the rest. Of two halves, the later one."""
    surplus = 2 * np.count_nonzero(part) - len(part)
    return ~part if surplus > 0 or (surplus == 0 and part[0]) else part


def _file_parts(binned: Binned, files: np.ndarray, tests: int) -> Iterator[np.ndarray]:
    """The strangest files, each with the others that are strange in the same way."""
    sizes = np.bincount(files)
    if len(sizes) < 2:
        return
    cells = np.bincount(files * binned.bins + binned.codes, minlength=len(sizes) * binned.bins)
    evidence = _g_statistic(cells.reshape(len(sizes), -1), binned.counts())
    for file in np.argsort(-evidence, kind="stable")[:_FILES_TRIED].tolist():
        if is_significant(evidence[file], binned.freedom, tests * len(sizes)):
            yield files == file
            odds = np.bincount(files, binned.log_odds(files == file)) / np.maximum(sizes, 1)
            if np.count_nonzero(is_alike := odds > odds[file] / 4) > 1:
                yield is_alike[files]


def _run_parts(binned: Binned, tests: int) -> Iterator[np.ndarray]:
    window = _strangest_window(binned)
    if not is_significant(window.evidence, binned.freedom, tests * window.tests):
        return
    count = len(binned.codes)
    part = np.zeros(count, bool)
    part[window.start : window.stop] = True
    for _ in range(2):
        start, stop, _ = best_run(binned.log_odds(part))
        part[:] = False
        part[start:stop] = True
    odds = binned.log_odds(part)
    for _ in range(_MOST_RUNS):
        yield part.copy()
        start, stop, gain = best_run(np.where(part, -count, odds))
        if gain < math.log(count / FALSE_ALARM_RATE):
            return
        part[start:stop] = True


def _is_peculiar(values: np.ndarray, binned: Binned, part: np.ndarray) -> bool:
    """Whether the part and the rest are each of a piece, with their records in no order."""
    between = binned.evidence(part)
    trend = neighbourly = 0.0
    for side in values[part], values[~part]:
        own = Binned.of(side, not binned.is_ordered)
        if len(side) < 2 * _SHORTEST_BLOCK or not own.freedom:
            continue
        window = _strangest_window(own)
        is_uneven = is_significant(window.evidence, own.freedom, 1 + window.tests // 100)
        is_comparable = window.evidence - own.freedom > _MOST_UNEVENNESS * between
        if is_uneven and (is_comparable or binned.distance(part) < _DISTANCE_IF_UNEVEN):
            return False
        ranks = (own.codes - own.codes.mean()) / own.codes.std()
        trend += np.corrcoef(ranks, np.arange(len(side)))[0, 1] * len(side)
        neighbourly += float(ranks[1:] @ ranks[:-1])
    count = len(values)
    # By chance the first is about 1, and under 7 in 99 cases of 100; the second is 1/sqrt(count).
    drifts = trend**2 / count > max(7, _MOST_UNEVENNESS / 4 * between)
    wanders = neighbourly / count > max(_SERIES_CORRELATION, 3 / math.sqrt(count))
    return not (drifts or wanders)


def is_series(values: np.ndarray) -> bool:
    """Whether records resemble their neighbours, as in a time series or in sorted data."""
    ranks = np.unique(values[~np.isnan(values)], return_inverse=True)[1]
    if len(ranks) < FEWEST_RECORDS or not ranks.any():
        return False
    least = max(_SERIES_CORRELATION, 3 / math.sqrt(len(ranks)))
    return bool(np.corrcoef(ranks[1:], ranks[:-1])[0, 1] > least)


def _leaps(values: np.ndarray, part: np.ndarray) -> bool:
    """Whether a series that wanders changes its level or spread at the part's ends, and only there.

    Counters and codes leap by nature, so a series must have many values that go up and down.
    """
    steps = np.diff(values)
    is_wandering = min(np.mean(steps > 0), np.mean(steps < 0)) > 0.2
    if not is_wandering or np.isnan(values).mean() > 0.2:
        return False
    bounds = np.unique([0, *runs_of(part).ravel(), len(values)])
    size = max(_SHORTEST_BLOCK, min(np.count_nonzero(part) // 4, len(values) // 32))
    stretches = [
        stretch
        for start, stop in zip(bounds, bounds[1:], strict=False)
        for stretch in np.array_split(np.arange(start, stop), max(1, (stop - start) // size))
        if not np.isnan(values[stretch]).all()
    ]
    is_inside = np.array([part[stretch[0]] for stretch in stretches])
    is_end, is_outside = np.diff(is_inside), ~is_inside[1:] & ~is_inside[:-1]
    if np.count_nonzero(is_outside) < _FEWEST_STEPS or not is_end.any():
        return False
    quartiles = np.array([np.nanquantile(values[at], [0.25, 0.5, 0.75]) for at in stretches]).T
    for level in quartiles[1], np.log(quartiles[2] - quartiles[0]):
        changes = np.abs(np.diff(level))
        if changes[is_end].min() > _LEAP_RATIO * changes[is_outside].max() > 0:
            return True
    return False


def differs_within_classes(binned: Binned, part: np.ndarray, classes: np.ndarray) -> bool:
    """Whether the part is unlike the rest even when each class is compared only with itself."""
    evidence = freedom = 0.0
    for number in np.unique(classes[part]).tolist():
        total = binned.counts(classes == number)
        evidence += float(_g_statistic(binned.counts(part & (classes == number)), total))
        freedom += np.count_nonzero(total) - 1 if (classes[~part] == number).any() else 0
    return evidence - freedom > binned.evidence(part) / 4

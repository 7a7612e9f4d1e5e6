"""The one rule for outliers: odd values lie beyond a gap that the tail before it does not explain.

The tail of almost any distribution thins out like an exponential one, on a linear or a logarithmic
scale. So the last values before a gap tell how wide a gap to expect (Hill, 1975). The rule takes
no account of how many values lie beyond, so long as they are fewer than half.
"""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

#: With fewer values than this, nothing is usual yet.
FEWEST_VALUES = 10
#: How often an exponential tail may leave a gap that passes. A dataset has hundreds of tails.
FALSE_ALARM_RATE = 1e-4
#: The tail is a tenth of the values, within these limits.
_SHORTEST_TAIL, _LONGEST_TAIL = 8, 50
#: Many values beyond a gap are more evidence than one. But real data is lumpy, so the gap that
#: they need is never less than this share of what a lone value needs.
_LEAST_DISCOUNT = 0.3
#: A few values say little of their tail. A gap of so many times their whole span is enough.
_SPANS = 2.5
#: Odd values may be spread out, so the nearest needs only this share of the least distance.
_NEAREST_SHARE = 0.25
#: A number is odd where it is this many times as far from the median as any usual one.
LEAST_RATIO = 4.0
#: By chance, the commonest of many lengths is never twice as common as the next.
_HEAP_RATIO, _FEWEST_LENGTHS, _SHORTEST_CUT = 2, 10, 8
#: Between common units: inches, feet, months, hours, radians, minutes, levels of a byte, days.
_UNIT_FACTORS = (2.54, 3.28, 10, 12, 24, 57.3, 60, 100, 255, 365, 1000)
_FEWEST_IN_POPULATION = 20
#: Of two stretches of a tail that are equally wide, the outer never holds this many times more.
_HUMP_RATIO = 3


class Fence(NamedTuple):
    """Values beyond `limit` are odd."""

    limit: float
    is_upper: bool

    def excludes(self, values: np.ndarray) -> np.ndarray:
        return values > self.limit if self.is_upper else values < self.limit


def find_fence(
    ordered: np.ndarray, scores: np.ndarray, is_upper: bool, least: float, thinning: int = 1
) -> Fence | None:
    """`ordered` is the values in rising order, and `scores` the same on the scale of the rule.

    The typical odd score must be at least `least` from the last usual one. `thinning` says that
    the values are one in so many, together with the least and greatest of them all.
    """
    if not is_upper:
        ordered, scores = ordered[::-1], -scores[::-1]
    count = len(scores)
    if count < FEWEST_VALUES:
        return None
    gaps = np.diff(scores)
    for last in np.flatnonzero(gaps >= _NEAREST_SHARE * least).tolist():
        odd = count - last - 1
        if 2 * odd >= count or scores[last + 1 + odd // 2] - scores[last] < least:
            continue
        # Counts and codes move in steps, and a step like the one before is no gap.
        below = scores[max(0, scores.searchsorted(scores[last]) - 1)]
        if gaps[last] <= 2 * (scores[last] - below) and scores[max(0, last - 3)] == scores[last]:
            continue
        length = min(max(last // 10, _SHORTEST_TAIL), _LONGEST_TAIL, last)
        scale = scores[last - length + 1 : last + 1].mean() - scores[last - length]
        rarity = length * (FALSE_ALARM_RATE ** (-1 / length) - 1)
        discount = min(1.0, max(_LEAST_DISCOUNT, 1 / odd + 2 / length))
        needed = min(scale * rarity * discount, _SPANS * (scores[last] - scores[0]))
        if gaps[last] >= needed + scale * math.log(thinning):
            return Fence(_between(ordered[last], ordered[last + 1], thinning), is_upper)
    return None


def _between(usual: float, odd: float, thinning: int) -> float:
    """Records that a sample missed may lie a little past either side, so the limit is midway."""
    if thinning > 1 and usual * odd > 0:
        return math.copysign(math.sqrt(abs(usual)) * math.sqrt(abs(odd)), odd)
    return usual / 2 + odd / 2


def log_distances(ordered: np.ndarray) -> np.ndarray:
    """Scores for numbers of any scale and any tail: the log of their distance from the median."""
    offsets = ordered - ordered[len(ordered) // 2]
    distances = np.abs(offsets)
    apart = distances[distances > 0]
    if not len(apart):
        return offsets
    # Just under the median distance, which would be an odd value's if nearly half were odd.
    spread = np.partition(apart, int(0.4 * len(apart)))[int(0.4 * len(apart))]
    return np.sign(offsets) * np.log1p(distances / spread)


def number_fence(ordered: np.ndarray, is_upper: bool, thinning: int = 1) -> Fence | None:
    """For plain numbers in rising order. A number that is 100 times too small is odd as well."""
    # Where one value is very common, as 0 often is, it says nothing of how far the others reach.
    median = ordered[len(ordered) // 2]
    is_median = ordered == median
    if np.count_nonzero(is_median) > len(ordered) / 2:
        ordered = ordered[~is_median]
    if len(ordered) < FEWEST_VALUES:
        return None
    least = math.log(LEAST_RATIO)
    fence = find_fence(ordered, log_distances(ordered), is_upper, least, thinning)
    if fence is None and not is_upper and ordered[0] > 0:
        return find_fence(ordered, log_distances(np.log(ordered)), is_upper, least, thinning)
    if fence is None and not is_upper and ordered[0] < 0 < ordered[len(ordered) // 2]:
        # A stray sign needs only a gap as wide as the middle half of the values.
        quartiles = np.quantile(ordered[ordered >= 0], [0.25, 0.75])
        fence = find_fence(ordered, ordered, is_upper, np.ptp(quartiles) or np.inf, thinning)
        return fence if fence and (fence.excludes(ordered) == (ordered < 0)).all() else None
    return fence


def are_many(odd: np.ndarray, usual: np.ndarray) -> bool:
    return len(np.unique(odd)) >= _FEWEST_IN_POPULATION and len(odd) >= len(usual) / 20


def is_population(odd: np.ndarray, usual: np.ndarray) -> bool:
    """Whether many odd values are a kind of their own, and not the usual ones in another unit."""
    usual = usual[usual > 0]
    if not (are_many(odd, usual) and len(usual) and odd.min() > 0):
        return False
    quartiles = np.log([np.quantile(side, [0.25, 0.5, 0.75]) for side in (odd, usual)])
    ratio, spreads = abs(quartiles[0, 1] - quartiles[1, 1]), np.ptp(quartiles, axis=1)
    slack = 0.1 + 2.5 * spreads.max() / math.sqrt(len(odd))
    is_unit = np.abs(np.log(_UNIT_FACTORS) - ratio).min() < slack
    return bool(not is_unit and ratio < math.log(max(_UNIT_FACTORS)))


def has_hard_edge(differences: np.ndarray) -> bool:
    """Whether the few negative ones break a rule, rather than being the tail of the others.

    A tail is about as dense just below 0 as just above it, and does not reach far.
    """
    negative, positive = -differences[differences < 0], differences[differences >= 0]
    if not 0 < len(negative) < len(positive) / 2:
        return False
    typical = np.median(positive)
    # Two series that cross do so in small steps, where a swap turns the whole difference round.
    is_crossing = np.diff(differences < 0)
    if np.median(np.abs(np.diff(differences)[is_crossing])) < typical / 2:
        return False
    # Whole numbers come no nearer to 0 than 1.
    near = max(typical / 3, float(not (differences % 1).any()))
    below, above = (np.count_nonzero(side <= near) for side in (negative, positive))
    is_sudden = below < above / 8 or (not above and len(negative) >= 2 * below)
    # A tail only thins out. Values of the wrong sign have a hump of their own, away from 0.
    hump = np.count_nonzero(np.abs(negative - np.median(negative)) <= near / 2)
    has_hump = hump >= _HUMP_RATIO * (below + 2)
    return bool(np.median(negative) > typical / 2 > 0 and (is_sudden or has_hump))


def pile_up(lengths: Counter[int]) -> int | None:
    """A length that is far commoner than any other, as where longer lists were cut."""
    if len(lengths) < _FEWEST_LENGTHS:
        return None
    [(top, count)] = lengths.most_common(1)
    around = max(count for length, count in lengths.items() if length != top)
    is_heaped = top >= _SHORTEST_CUT and count >= _HEAP_RATIO * (around + 1)
    return top if is_heaped else None

"""Sums up a key's values, and tells when other data is far from that: for `diff` and `--schema`.

Every comparison is of two shares, such as the share of values below the saved median. So there is
one rule for "far", and one test that the difference is no chance.
"""

from collections.abc import Container, Iterator, Mapping
from typing import Literal, NamedTuple

import numpy as np

from tfrbrowse.description.conventions import is_named
from tfrbrowse.description.key import Distribution, KeyDescription
from tfrbrowse.display.safe import safe
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.summaries.features import FeatureStats
from tfrbrowse.summaries.summary import Summary
from tfrbrowse.summaries.values import Frequency, Numbers, Texts

#: Chance alone gives a warning in fewer than this share of audits, however many keys there are.
_FALSE_ALARMS = 0.01
#: Days differ by more than chance, so a share must also move by this much...
_FAR_DIFFERENCE = 0.15
#: ...or its odds by this factor, which is how a click rate of 2% is seen to fall.
_FAR_ODDS_RATIO = 2.5
#: The least move that counts. A tail's share swings with any small shift, so it must move more.
_LEAST_MOVE, _LEAST_MOVE_OF_A_TAIL = 0.001, 0.03

#: A key with at most so many values is a category, and the share of each is saved.
MOST_CATEGORIES = 100
#: Below this many values, their shares say all that quantiles would.
_FEWEST_FOR_QUANTILES = 10
#: A rarer value may not come again. The commonest of many values may be so by luck.
_FEWEST_TIMES, _FEWEST_TIMES_AMONG_MANY, _LEAST_SHARE_AMONG_MANY = 5, 20, 0.005
_LONGEST_NAME = 60
#: The dimensions of a wider vector would make the saved file too long to edit.
MOST_DIMENSIONS = 64
_DATES_AS_NUMBERS = range(2000_01_01, 2100_01_01)
#: So few values may run in order by chance.
_FEWEST_FOR_A_COUNTER = 20

#: Tomorrow, a steady key has values like today's. Times and serial numbers have moved on.
Course = Literal["steady", "serial", "time"]


class Shift(NamedTuple):
    """One share of a key's records or values, in the saved data and now."""

    #: "present", "length", "steps", "NaN", "values" or "size".
    what: str
    #: Which of those the share counts, such as "above 5".
    which: str
    saved: float
    now: float
    #: A sentence with {now} and {saved} for the two shares.
    wording: str
    least_move: float = _LEAST_MOVE

    @property
    def cause(self) -> str:
        wording = self.wording.replace("{now}", _percent(self.now))
        return wording.replace("{saved}", _percent(self.saved))

    @property
    def sides(self) -> tuple[str, str]:
        saved, now = (
            f"{self.which} {_percent(share)}".lstrip() for share in (self.saved, self.now)
        )
        return saved, now


def distribution_of(
    key: FeatureKey, known: KeyDescription, stats: FeatureStats, records: int
) -> Distribution:
    course = _course(key, known, stats)
    moves_on = course != "steady"
    values, lengths = stats.values, stats.steps or stats.lengths
    shares = _common_shares(values) if values and not moves_on else {}
    is_category = bool(values and shares and values.distinct <= _FEWEST_FOR_QUANTILES)
    is_described = not (moves_on or is_category)
    # One value may fill a day if it is its date, but not if it is an id or a moment.
    is_varied = bool(values and 2 * values.distinct > values.count)
    may_stick = is_described or is_varied or course == "serial"
    measures = values if isinstance(values, Numbers) and is_described else None
    return Distribution(
        records,
        presence=_share(stats.present, records),
        empty=_share(lengths.zeros, lengths.count),
        not_finite=_not_finite(values),
        shares=shares,
        commonest=_commonest(values)[1] if values and may_stick and not shares else None,
        quantiles=_quantiles(measures) if measures else (),
        sizes=_quantiles(values.sizes) if isinstance(values, Texts) and is_described else (),
        lengths=_quantiles(lengths) if stats.steps or lengths.high > 1 else (),
        range=_rounded([measures.low, measures.high]) if measures and measures.finite else (),
        dimensions=tuple(
            _quantiles(numbers, Distribution.DIMENSION_QUANTILES)
            for numbers in ([] if moves_on else _dimensions(stats))
        ),
    )


def _dimensions(stats: FeatureStats) -> list[Numbers]:
    rows = stats.dimensions.by_dimension() if stats.dimensions else ()
    return [Numbers.of(row.astype(np.float64 if row.dtype.kind == "f" else int)) for row in rows]


def _course(key: FeatureKey, known: KeyDescription, stats: FeatureStats) -> Course:
    values, is_rising = stats.values, known.observed.is_rising
    if known.role == "time":
        return "time"
    if known.role or not values or not values.count:
        return "serial" if known.role in ("id", "checksum") else "steady"
    has_many = values.distinct > MOST_CATEGORIES
    if has_many and is_named("id", key.name):
        return "serial"
    # The data of one day has one date.
    is_one_day = values.distinct == 1 or is_rising
    is_named_so = any(is_named(word, key.name) for word in ("id", "time", "calendar"))
    if (is_one_day and is_named_so) or _holds_dates(values):
        return "time"
    if isinstance(values, Numbers):
        is_serial = bool(values.finite) and _is_counter(values, is_rising)
    else:
        is_serial = is_rising and has_many
    return "serial" if is_serial else "steady"


def _holds_dates(values: Numbers | Texts) -> bool:
    ends = (values.low, values.high) if isinstance(values, Numbers) else (None,)
    return all(isinstance(end, int) and end in _DATES_AS_NUMBERS for end in ends)


def _is_counter(values: Numbers, is_rising: bool) -> bool:
    span = values.high - values.low
    if values.distinct <= _FEWEST_FOR_A_COUNTER:
        return False
    # Whole numbers drawn by chance from so narrow a range would repeat.
    is_narrow = isinstance(span, int) and span < 4 * values.count
    if is_narrow and values.distinct > 0.95 * values.count:
        return True
    # A file may be sorted by any measure, but few measures are spread evenly.
    is_even = all(
        abs(value - values.low - share * span) < 0.15 * span
        for share, value in values.quantiles().items()
    )
    return is_rising and is_even


def _share(part: int, whole: int) -> float:
    share = part / whole if whole else 0.0
    # A rate of one in 50,000 must not be saved as none.
    return round(share, 4) if share >= _LEAST_MOVE else float(f"{share:.2g}")


def _not_finite(values: Numbers | Texts | None) -> float:
    return _share(values.nan + values.inf, values.count) if isinstance(values, Numbers) else 0.0


def _commonest(values: Numbers | Texts) -> tuple[str, float]:
    for top in values.top(1):
        name = _name(top)
        return "one value" if name is None else f"'{safe(name)}'", _share(top.times, values.count)
    return "", 0.0


def _name(frequency: Frequency) -> str | None:
    """The value as the saved file spells it; None for bytes that are no short text."""
    if not isinstance(frequency.value, bytes):
        return str(frequency.value)
    text = frequency.value.decode(errors="surrogateescape")
    return text if text.isprintable() and len(frequency.value) <= _LONGEST_NAME else None


def _common_shares(values: Numbers | Texts) -> dict[str, float]:
    fewest: float = _FEWEST_TIMES
    if isinstance(values, Numbers):
        # Whole numbers may be the codes of categories, but fractions are measures.
        most = MOST_CATEGORIES if isinstance(values.low, int) else _FEWEST_FOR_QUANTILES
        if values.distinct > most:
            return {}
    if values.distinct > MOST_CATEGORIES:
        fewest = max(_FEWEST_TIMES_AMONG_MANY, _LEAST_SHARE_AMONG_MANY * values.count)
    common = ((_name(top), top.times) for top in values.top(MOST_CATEGORIES) if top.times >= fewest)
    return {name: _share(times, values.count) for name, times in common if name is not None}


def _quantiles(
    numbers: Numbers, shares: tuple[float, ...] = Distribution.QUANTILES
) -> tuple[float, ...]:
    """Each is a value of the data, and not a mean of two, so that ties compare as equal."""
    if not numbers.finite:
        return ()
    values, counts = numbers.distribution()
    places = counts.cumsum().searchsorted(np.multiply(shares, counts.sum()))
    if isinstance(numbers.low, int):
        return tuple(round(value) for value in values[places].tolist())
    return _rounded(values[places].tolist())


def _rounded(numbers: list[float]) -> tuple[float, ...]:
    return tuple(
        number if isinstance(number, int) else float(f"{number:.6g}") for number in numbers
    )


def departures(
    saved: Mapping[FeatureKey, Distribution], summary: Summary, labels: Container[FeatureKey]
) -> dict[FeatureKey, list[Shift]]:
    """The ways in which keys are far from their saved distributions, the plainest first."""
    shifts = {
        key: list(_shifts(distribution, summary.features.get(key), summary.records, key in labels))
        for key, distribution in saved.items()
        if distribution.records and summary.records
    }
    found: dict[FeatureKey, list[Shift]] = {}
    for key, counted_shifts in shifts.items():
        # Each key has an equal part, so that one of a hundred categories does not dull the rest.
        least_chance = _FALSE_ALARMS / len(shifts) / len(counted_shifts)
        for shift, saved_count, count in counted_shifts:
            is_told = any(shift.what == earlier.what for earlier in found.get(key, ()))
            if not is_told and _is_far(shift) and _chance(shift, saved_count, count) < least_chance:
                found.setdefault(key, []).append(shift)
    return found


def _shifts(
    saved: Distribution, stats: FeatureStats | None, records: int, is_label: bool
) -> Iterator[tuple[Shift, int, int]]:
    """Each with the number of records on either side. A record's values are no separate draws."""
    presence = stats.present / records if stats else 0
    wording = "it is in {now} of the records, and was in {saved}"
    yield Shift("present", "", saved.presence, presence, wording), saved.records, records
    if stats:
        for shift in [*_of_values(saved, stats, is_label), *_of_dimensions(saved, stats)]:
            yield shift, round(saved.records * saved.presence), stats.present


def _of_values(saved: Distribution, stats: FeatureStats, is_label: bool) -> Iterator[Shift]:
    values, lengths = stats.values, stats.steps or stats.lengths
    what, empty = "steps" if stats.steps else "length", _share(lengths.zeros, lengths.count)
    wording = "{now} of its lists are empty, and {saved} were"
    yield Shift(what, "empty", saved.empty, empty, wording)
    yield from _of_quantiles(what, saved.lengths, lengths, "lengths")
    if not values or not values.count:
        return
    if isinstance(values, Numbers):
        wording = "{now} of its values are NaN or infinite, and {saved} were"
        yield Shift("NaN", "", saved.not_finite, _not_finite(values), wording)
    if saved.commonest is not None:
        name, share = _commonest(values)
        wording = f"{name} is {{now}} of its values, and none was more than {{saved}}"
        # In a smaller dataset the commonest value has a larger share, and that is no change.
        share = max(share, saved.commonest)
        yield Shift("values", "commonest", saved.commonest, share, wording, _FAR_DIFFERENCE)
    if isinstance(values, Numbers):
        yield from _of_quantiles("values", saved.quantiles, values, "values")
        yield from _of_range(saved, values)
    yield from _of_shares(saved, values, is_label)
    if isinstance(values, Texts):
        yield from _of_quantiles("size", saved.sizes, values.sizes, "sizes in bytes")


def _of_dimensions(saved: Distribution, stats: FeatureStats) -> Iterator[Shift]:
    """Two that are swapped, or one that is dead, may leave the values as a whole as they were."""
    dimensions = _dimensions(stats) if saved.dimensions else []
    # Vectors of another size are told as such.
    if len(dimensions) != len(saved.dimensions):
        return
    shares = Distribution.DIMENSION_QUANTILES
    for place, (quantiles, numbers) in enumerate(zip(saved.dimensions, dimensions, strict=True)):
        for shift in _of_quantiles("values", quantiles, numbers, "values", shares):
            name = f"dimension {place}"
            yield shift._replace(
                which=f"{name} {shift.which}", wording=f"in {name}, {shift.wording}"
            )


def _of_shares(saved: Distribution, values: Numbers | Texts, is_label: bool) -> Iterator[Shift]:
    if not saved.shares:
        return
    shares = {_name(top): top.times / values.count for top in values.top(values.distinct)}
    others = max(0.0, 1 - saved.not_finite - sum(saved.shares.values()))
    has_two_values = len(saved.shares) == 2 and others < _LEAST_MOVE
    new_names = [name for name in shares if name not in saved.shares]
    # Where the saved data had many rare values, new ones are to be expected.
    if others < _LEAST_MOVE_OF_A_TAIL and new_names:
        now = 1 - _not_finite(values) - sum(shares.get(name, 0) for name in saved.shares)
        example = "" if new_names[0] is None else f", such as '{safe(new_names[0])}'"
        wording = f"{{now}} of its values are new or were rare{example}"
        # Any category may gain a rare value, but a model has no output for a new class.
        least_move = _LEAST_MOVE if is_label or has_two_values else _LEAST_MOVE_OF_A_TAIL
        yield Shift("values", "new", others, max(now, others), wording, least_move)
    # The value that has lost the most comes first.
    for name in sorted(saved.shares, key=lambda n: shares.get(n, 0) / (saved.shares[n] or 1)):
        wording = f"'{safe(name)}' is {{now}} of its values, and was {{saved}}"
        was, now = saved.shares[name], shares.get(name, 0)
        # A rare category may come and go. The rarer of only two values is a rate, and must stay.
        is_rate = has_two_values and was < 0.5
        yield Shift("values", f"'{safe(name)}'", was, now, wording, 0 if is_rate else _LEAST_MOVE)


def _of_range(saved: Distribution, numbers: Numbers) -> Iterator[Shift]:
    """A unit that changes in one small source hardly moves the quantiles, but leaves the range."""
    if not saved.range or not numbers.finite:
        return
    low, high = saved.range
    values, counts = numbers.distribution()
    # The saved file rounds, so even a range of one value has some width.
    reach = max(high - low, 1e-5 * abs(high))
    is_far = (values < low - reach) | (values > high + reach)
    share = float(counts[is_far].sum() / counts.sum())
    span = f"{_number(low)} to {_number(high)}"
    wording = f"{{now}} of its values are far outside {span}, where all were"
    yield Shift("values", f"far outside {span}:", 0, share, wording)


def _of_quantiles(
    what: str,
    saved: tuple[float, ...],
    numbers: Numbers,
    noun: str,
    shares: tuple[float, ...] = Distribution.QUANTILES,
) -> Iterator[Shift]:
    if not saved or not numbers.finite:
        return
    values, counts = numbers.distribution()
    below = np.append(0, counts.cumsum()) / counts.sum()
    was_median, median = (_number(row[len(row) // 2]) for row in (saved, _quantiles(numbers)))
    of_median = "" if median == was_median else f"; their median is now {median}"
    quantiles = dict(zip(shares, saved, strict=True))
    # The median tells most, and the tails least.
    for share, quantile in sorted(quantiles.items(), key=lambda pair: abs(pair[0] - 0.5)):
        # The saved file rounds, and a sketch of many values moves each a little.
        slack = max(1e-5 * abs(quantile), 0.02 * min(abs(quantile), saved[-1] - saved[0]))
        if noun != "values":
            # A number in a name gains a digit as it counts on.
            slack = max(slack, 0.1 * quantile, noun != "lengths")
        under = float(below[values.searchsorted(quantile - slack, "left")])
        over = float(1 - below[values.searchsorted(quantile + slack, "right")])
        side, was, now = ("below", share, under) if under > share else ("above", 1 - share, over)
        wording = (
            f"{{now}} of its {noun} are {side} {_number(quantile)}, and at most {{saved}} were"
        )
        yield Shift(
            what,
            f"{side} {_number(quantile)}:",
            was,
            max(now, was),
            wording + of_median,
            _LEAST_MOVE_OF_A_TAIL,
        )


def _is_far(shift: Shift) -> bool:
    low, high = sorted((shift.saved, shift.now))
    if high - low < shift.least_move:
        return False
    return high - low >= _FAR_DIFFERENCE or high * (1 - low) >= _FAR_ODDS_RATIO * low * (1 - high)


def _chance(shift: Shift, saved_count: int, count: int) -> float:
    """That two draws from one source differ so much, by Fisher's exact test."""
    from scipy.stats import hypergeom

    saved_hits, hits = round(shift.saved * saved_count), round(shift.now * count)
    draws = hypergeom(saved_count + count, saved_hits + hits, count)
    return float(min(draws.cdf(hits), draws.sf(hits - 1)))


def _percent(share: float) -> str:
    return f"{100 * share:.3g}%"


def _number(value: float) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:.6g}"

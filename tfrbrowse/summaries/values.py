"""The figures for all the values of one dtype under one key."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from tfrbrowse.codec import arrays
from tfrbrowse.display.values import float_text
from tfrbrowse.summaries.hashing import TypedCells
from tfrbrowse.summaries.tally import MOST_EXACT, Tally

QUANTILES = (0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99)
#: A histogram with this share of the values in one bin shows little else.
_CROWDED = 0.75
_TAIL_BINS = 3
_LABEL_BYTES = 100
#: Sums of integers up to this size stay exact in a float.
_EXACT_FLOATS = 2**40


class Frequency(NamedTuple):
    #: A number, or bytes, which may be only the start of the value.
    value: Any
    times: int
    is_whole: bool = True


class Bin(NamedTuple):
    low: float
    #: The last bin includes it; so do all bins of integers.
    high: float
    times: int


class _Totals(NamedTuple):
    """What a sketch of the values no longer tells."""

    finite: int = 0
    low: Any = None
    high: Any = None
    #: The mean is kept as its distance from an exact integer, since a float cannot tell large
    #: integers apart.
    origin: int = 0
    centre: float = 0.0
    squares: float = 0.0
    zeros: int = 0

    @classmethod
    def of(cls, tally: Tally) -> "_Totals":
        values, counts = tally.values, tally.counts
        if not len(values):
            return cls()
        finite, low, high = int(counts.sum()), values.item(0), values.item(-1)
        is_large = isinstance(low, int) and (low > _EXACT_FLOATS or high < -_EXACT_FLOATS)
        origin = low if is_large else 0
        distinct = (values - origin).astype(np.float64)
        centre = float((distinct * counts).sum() / finite)
        squares = float(((distinct - centre) ** 2 * counts).sum())
        return cls(finite, low, high, origin, centre, squares, int(counts[values == 0].sum()))

    def merged(self, other: "_Totals") -> "_Totals":
        if not (self.finite and other.finite):
            return self if self.finite else other
        gap = other.origin - self.origin + other.centre - self.centre
        share = other.finite / (self.finite + other.finite)
        return _Totals(
            self.finite + other.finite,
            min(self.low, other.low),
            max(self.high, other.high),
            self.origin,
            self.centre + gap * share,
            self.squares + other.squares + gap * gap * self.finite * share,
            self.zeros + other.zeros,
        )


@dataclass
class Numbers:
    """NaN and infinities are counted, and left out of every other figure."""

    tally: Tally
    nan: int = 0
    inf: int = 0
    #: While the tally is exact, they are worked out from it only when they are asked for.
    _totals: _Totals | None = None

    @classmethod
    def of(cls, values: np.ndarray) -> "Numbers":
        nan = inf = 0
        if values.dtype.kind == "f":
            if not (is_finite := np.isfinite(values)).all():
                nan, inf = int(np.isnan(values).sum()), int(np.isinf(values).sum())
                values = values[is_finite]
            # Adding zero makes -0.0 the same value as 0.0.
            values = values + np.float32(0)
        numbers = cls(Tally.of(values), nan, inf)
        if len(numbers.tally.values) > MOST_EXACT:
            numbers._totals = numbers.totals
            numbers.tally.bound()
        return numbers

    @classmethod
    def ones(cls, count: int) -> "Numbers":
        return cls(
            Tally(np.array([1]), np.array([count])), _totals=_Totals(count, 1, 1, centre=1.0)
        )

    def merge(self, other: "Numbers") -> None:
        tallies = self.tally, other.tally
        stays_exact = all(tally.exact for tally in tallies) and (
            sum(len(tally.values) for tally in tallies) <= MOST_EXACT
        )
        self._totals = None if stays_exact else self.totals.merged(other.totals)
        self.tally.merge(other.tally)
        self.nan += other.nan
        self.inf += other.inf

    @property
    def totals(self) -> _Totals:
        self._totals = self._totals or _Totals.of(self.tally)
        return self._totals

    @property
    def finite(self) -> int:
        return self.totals.finite

    @property
    def low(self) -> Any:
        return self.totals.low

    @property
    def high(self) -> Any:
        return self.totals.high

    @property
    def zeros(self) -> int:
        return self.totals.zeros

    @property
    def count(self) -> int:
        return self.finite + self.nan + self.inf

    @property
    def distinct(self) -> int:
        possible = self.high - self.low + 1 if isinstance(self.low, int) else self.finite
        return min(self.tally.distinct, self.finite, possible)

    @property
    def mean(self) -> float:
        mean = self.totals.origin + self.totals.centre
        return min(max(mean, self.low), self.high) if self.finite else 0.0

    @property
    def std(self) -> float:
        return math.sqrt(self.totals.squares / self.finite)

    def distribution(self) -> tuple[np.ndarray, np.ndarray]:
        values, counts = self.tally.distribution()
        return values.astype(np.float64).clip(self.low, self.high), counts

    def quantiles(self) -> dict[float, float]:
        """Between the two nearest values, as NumPy's."""
        values, counts = self.tally.distribution()
        ranks = np.multiply(QUANTILES, self.finite - 1)
        places = counts.cumsum().searchsorted([np.floor(ranks), np.ceil(ranks)], "right")
        low, high, found = self.low, self.high, {}
        for share, rank, pair in zip(
            QUANTILES, ranks.tolist(), values[places.T].tolist(), strict=True
        ):
            below, above = (min(max(value, low), high) for value in pair)
            step = (above - below) * (rank % 1)
            found[share] = below + round(step) if abs(below) > 2**53 else float(below + step)
        return found

    def histogram(self, most: int) -> list[Bin]:
        if isinstance(self.low, int):
            width = (self.high - self.low) // most + 1
            lows = list(range(self.low, self.high + 1, width))
            highs = [min(low + width - 1, self.high) for low in lows]
        else:
            edges = np.linspace(self.low, self.high, most + 1 if self.low < self.high else 2)
            lows, highs = edges[:-1].tolist(), edges[1:].tolist()
        return self._bins(lows, highs)

    def readable_histogram(self, most: int) -> list[Bin]:
        """Where a long tail would leave nearly all in one bin, bins widen towards the tail."""
        even = self.histogram(most)
        values, counts = self.distribution()
        if max(bin.times for bin in even) < _CROWDED * counts.sum() or len(values) <= most:
            return even
        # One value, such as 0, may be most of the data. The rest then decide the scale.
        weights = np.minimum(counts, np.sort(counts)[-2]).cumsum()
        lower, upper = values[weights.searchsorted(weights[-1] * np.array([0.25, 0.75]))]
        reach = 1.5 * (upper - lower)
        start, stop = max(self.low, lower - reach), min(self.high, upper + reach)
        if not reach:
            return even
        tails = [(start, self.low), (stop, self.high)]
        tails = [(edge, end) for edge, end in tails if abs(end - edge) > reach / 3]
        edges = np.linspace(start, stop, max(2, most - _TAIL_BINS * len(tails)) + 1)[1:-1].tolist()
        for edge, end in tails:
            away = np.geomspace(reach / 3, abs(end - edge) + reach / 3, _TAIL_BINS + 1)[:-1]
            edges += (edge + np.copysign(away - reach / 3, end - edge)).tolist()
        digits = 1 - math.floor(math.log10(reach / 3))
        is_whole = isinstance(self.low, int)
        rounded = {math.ceil(edge) if is_whole else round(edge, digits) + 0.0 for edge in edges}
        inner = sorted(edge for edge in rounded if self.low < edge < self.high)
        return self._bins([self.low, *inner], [*(edge - is_whole for edge in inner), self.high])

    def _bins(self, lows: list[Any], highs: list[Any]) -> list[Bin]:
        values, counts = self.tally.distribution() if self.tally.exact else self.distribution()
        bins = np.searchsorted(lows[1:], values, "right")
        totals = np.bincount(bins, counts, len(lows)).astype(np.int64).tolist()
        return list(map(Bin, lows, highs, totals))

    def top(self, count: int) -> list[Frequency]:
        tally = self.tally
        return [
            Frequency(self.plain(tally.values[i].item()), int(tally.counts[i]))
            for i in tally.top(count)
        ]

    def plain(self, value: Any) -> Any:
        """A stored float as the shortest number that stands for it: 0.1, not 0.10000000149."""
        return float(float_text(value)) if self.tally.values.dtype == np.float32 else value


@dataclass
class Texts:
    """Bytes, whether or not they are text."""

    tally: Tally
    sizes: Numbers

    @classmethod
    def of(cls, cells: TypedCells) -> "Texts":
        binaries: pa.Array = cells.binaries
        data, offsets = arrays.binary_parts(binaries)
        hashes, firsts, counts = np.unique(cells.values, return_index=True, return_counts=True)
        tally = Tally(hashes, counts)
        firsts = firsts[tally.bound()]
        # One byte more than is shown tells that a label is cut.
        starts = offsets[firsts]
        ends = np.minimum(offsets[firsts + 1], starts + _LABEL_BYTES + 1)
        view = memoryview(data.data)
        labels = [bytes(view[a:b]) for a, b in zip(starts.tolist(), ends.tolist(), strict=True)]
        tally.labels = np.array(labels, object)
        return cls(tally, Numbers.of(np.diff(offsets)))

    @property
    def count(self) -> int:
        return self.sizes.count

    @property
    def distinct(self) -> int:
        return min(self.tally.distinct, self.count)

    def merge(self, other: "Texts") -> None:
        self.tally.merge(other.tally)
        self.sizes.merge(other.sizes)

    def top(self, count: int) -> list[Frequency]:
        tally = self.tally
        assert tally.labels is not None
        pairs = sorted(zip((-tally.counts).tolist(), tally.labels, strict=True))[:count]
        return [
            Frequency(label[:_LABEL_BYTES], -negated, len(label) <= _LABEL_BYTES)
            for negated, label in pairs
        ]

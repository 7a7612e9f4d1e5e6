"""Measures of numbers: single values, short vectors, and series such as sounds and actions."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from tfrbrowse.checks.contents import MOST_VALUES, numbers_in
from tfrbrowse.checks.measures.measure import (
    ALL_ZEROS,
    CLIPPED,
    JUMP,
    LABEL_UNKNOWN,
    LENGTH,
    OUT_OF_ORDER,
    STUCK,
    Measure,
    Measurer,
    Oddity,
    Readings,
    by_row,
    habit,
)
from tfrbrowse.codec import arrays
from tfrbrowse.description.key import KeyDescription
from tfrbrowse.records.record import Dtype, FeatureKey
from tfrbrowse.summaries.view import Values, View

_FAR = Oddity("it is far from the others")
VALUE = Measure("value", "number", _FAR, _FAR, is_stored=True)
IS_WHOLE = Measure("share of whole numbers", "linear")

NONZERO = Measure(
    "number of values that are not 0", "log", Oddity("every value is 0", 0.5, ALL_ZEROS, past=0.5)
)
SCALE = Measure(
    "scale",
    "log",
    Oddity("it is on a far smaller scale, or nearly silent", 0.6),
    Oddity("it is on a far larger scale", 0.6),
)
MEAN = Measure("mean", "number", _FAR, _FAR)
LEAST = Measure("least value", "number", low=_FAR)
GREATEST = Measure("greatest value", "number", high=_FAR)
ZEROS = Measure("share of zeros", "linear", high=Oddity("much of it is zeros", 0.15, STUCK))
REPEATS = Measure("share of repeated steps", "linear", high=Oddity("it is stuck", 0.15, STUCK))
AT_PEAK = Measure(
    "number of times at its peak", "log", high=Oddity("it is clipped", 0.6, CLIPPED, past=4)
)
ROUGHNESS = Measure(
    "roughness",
    "log",
    Oddity("it is far smoother than the others", 0.5),
    Oddity("it is far noisier than the others, or scrambled", 0.3),
)
LEAP_AT = Measure("place of its largest step", "position")
LEAP = Measure(
    "largest step, as a multiple of its usual one",
    "log",
    high=Oddity("it jumps", 0.35, JUMP),
    position=LEAP_AT,
)
FALL_AT = Measure("place of its first fall", "position")
RISES = replace(
    habit("rising order", "it does not rise at every step, as the others do", OUT_OF_ORDER),
    position=FALL_AT,
)
#: Lists of 0 and 1 may well have one 1 in most records, and more in the rest.
ADDS_UP = habit("sum of 1", "it does not add up to 1, as the others do", most_share=0.15)
ONE_HOT = habit(
    "sum of 1", "it is not one-hot, as the other labels are", LABEL_UNKNOWN, most_share=0.15
)
ECHOES = Measure("same values as its input's end", "flag")
HOT = Measure("place of its 1", "category", is_stored=True)

#: Each value of a vector up to this long is a column of its own, as in a table.
_MOST_COLUMNS = 32
#: Each channel of a series with up to this many is measured by itself.
_MOST_CHANNELS = 16
#: Fewer values than this are all small, or all 0, by chance.
_FEWEST_VALUES = 4
#: The order of fewer steps than this says nothing.
_FEWEST_STEPS = 8
#: A channel with more distinct values than this is a reading, and not a flag or a code.
_MOST_CODES = 16
_TOLERANCE = 0.01
#: One key leads another if it does so in this share of at least so many pairs, though this share
#: of the pairs from different records would be the other way round.
_ORDERED_SHARE, _FEWEST_PAIRS, _UNORDERED_BY_CHANCE = 0.7, 50, 0.05
#: A vector up to this long is given to a model as it is. Longer ones are given as a spectrum.
_MOST_FEATURES = 4096
_FRAME, _MOST_FRAMES, _BANDS = 256, 64, 32


class SingleNumber(Measurer):
    def measure(self, view: View) -> Readings:
        return {VALUE: view.singles(self.key)}


class Lead(Measurer):
    """How far one key lies above another that it seldom falls below, as an end does a start."""

    def __init__(self, upper: FeatureKey, lower: FeatureKey, dtype: Dtype) -> None:
        super().__init__(upper, lower)
        self.dtype = dtype
        oddity = Oddity(f"it is less than {lower.name}, unlike in the other records")
        self.lead = Measure(f"lead over {lower.name}", "sign", oddity)

    def measure(self, view: View) -> Readings:
        rows, lists = view.side_by_side(*((key, self.dtype) for key in self.keys))
        leads = np.full(view.size, np.nan)
        if len(rows):
            holders, starts = np.unique(rows, return_index=True)
            leads[holders] = np.minimum.reduceat(lists[0] - lists[1], starts)
        return {self.lead: leads}

    def is_rule(self, sample: View) -> bool:
        """Whether the order comes from within each record, and not from the keys' ranges."""
        rows, lists = sample.side_by_side(*((key, self.dtype) for key in self.keys))
        if len(rows) < _FEWEST_PAIRS:
            return False
        is_ordered = lists[0] >= lists[1]
        upper, lower = (values[is_ordered] for values in lists)
        if is_ordered.mean() < _ORDERED_SHARE:
            return False
        if np.mean(upper < np.roll(lower, len(lower) // 2)) < _UNORDERED_BY_CHANCE:
            return False
        # A key with a very common value, such as 0 for none, is no start or end of anything.
        tallies = [np.unique(values, return_counts=True)[1] for values in lists]
        if any(len(tally) <= _MOST_CODES or tally.max() > len(rows) / 10 for tally in tallies):
            return False
        # A few exceptions are suspect only between keys that move closely together. The sides of
        # boxes move more loosely, and many exceptions show for themselves if they are a tail.
        may_be_loose = len(rows) > len(np.unique(rows)) or len(rows) - len(upper) >= _FEWEST_PAIRS
        return bool(np.corrcoef(upper, lower)[0, 1] > (0.5 if may_be_loose else 0.95))


class Echo(Measurer):
    """Whether a list that a model is to predict is just the end of one that it is shown."""

    def measure(self, view: View) -> Readings:
        later, earlier = (view.values(key, "float") for key in self.keys)
        if not (later and earlier):
            return {}
        counts = np.diff(later.offsets)
        sizes = arrays.spread(np.diff(earlier.offsets), earlier.holders, view.size)[later.holders]
        ends = arrays.spread(earlier.offsets[1:], earlier.holders, view.size)[later.holders]
        fits = (counts > 1) & (counts <= sizes)
        counts = counts[fits]
        ours = later.data[arrays.runs(later.offsets[:-1][fits], counts)]
        theirs = earlier.data[arrays.runs(ends[fits] - counts, counts)]
        is_echo = arrays.sums(ours != theirs, arrays.offsets_of(counts)) == 0
        return by_row(view, later.holders[fits], {ECHOES: is_echo})


class StepTable:
    """The numbers of some rows as steps, each with `channels` values."""

    def __init__(self, values: Values, channels: int) -> None:
        counts = np.diff(values.offsets)
        is_usable = (counts > 0) & (counts % channels == 0)
        kept = np.minimum(counts[is_usable], MOST_VALUES // channels * channels)
        data = values.data
        if kept.sum() < len(data):
            data = data[arrays.runs(values.offsets[:-1][is_usable], kept)]
        self.rows = values.holders[is_usable]
        self.lengths = counts[is_usable]
        self.steps = kept // channels
        self.starts = arrays.offsets_of(self.steps)[:-1]
        # float32 would merge large integers, such as times.
        self.data = data.astype(np.float64 if data.itemsize == 8 else np.float32)
        self.data = self.data.reshape(-1, channels)

    def total(self, values: np.ndarray) -> np.ndarray:
        """For each record and channel."""
        return np.add.reduceat(values, self.starts, dtype=np.float64)

    def mean(self, values: np.ndarray) -> np.ndarray:
        return self.total(values) / self.steps[:, None]

    def greatest(self, values: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(values, self.starts)

    def at_each_step(self, values: np.ndarray) -> np.ndarray:
        return np.repeat(values.astype(self.data.dtype), self.steps, axis=0)

    def first_step(self, is_chosen: np.ndarray) -> np.ndarray:
        """In each record, the first step at which any channel is chosen."""
        chosen = np.append(np.flatnonzero(is_chosen.any(axis=1)), 0)
        return chosen[chosen[:-1].searchsorted(self.starts)] - self.starts

    @cached_property
    def changes(self) -> np.ndarray:
        """From the step before, and 0 at the first step of a record."""
        changes = np.diff(self.data, axis=0, prepend=self.data[:1])
        changes[self.starts] = 0
        return changes


class NumberList(Measurer):
    """A list of numbers, or bytes that hold one."""

    def __init__(self, key: FeatureKey, known: KeyDescription, sample: View) -> None:
        super().__init__(key)
        self.meaning = known.meaning
        self.sum_measure = ONE_HOT if known.role == "label" else ADDS_UP
        self.channels, self.fixed_length = 1, 0
        self.readings = np.zeros(1, bool)
        self.is_ordered = self.is_wave = self.has_spectrum = False
        self.is_padded = self.is_one_hot = False
        values = numbers_in(sample, key, self.meaning)
        if not values or not len(values.data):
            return
        counts = np.diff(values.offsets)
        usual = int(np.median(counts))
        self.fixed_length = usual if np.mean(counts == usual) > 0.5 else 0
        self.channels = _channels(known, values, self.fixed_length)
        series = StepTable(values, self.channels)
        if not len(series.rows):
            self.channels, series = 1, StepTable(values, 1)
        some = series.data[:: len(series.data) // 2000 + 1]
        #: For each channel, whether it is a reading rather than a flag or a code.
        self.readings = np.array([len(np.unique(channel)) > _MOST_CODES for channel in some.T])
        ends = (series.starts + series.steps - 1)[series.steps > 1]
        self.is_padded = int((series.changes[ends, 0] == 0).sum()) > len(ends) / 5
        is_one = np.abs(series.total(series.data).sum(axis=1) - 1) < _TOLERANCE
        self.is_one_hot = bool(self.fixed_length and is_one.mean() > 0.5 and some.min() >= 0)
        spans = series.greatest(series.data) + series.greatest(-series.data)
        self.reach = float(np.median(np.nan_to_num(spans)))
        self.is_ordered = not 0 < self.fixed_length <= _MOST_COLUMNS or _is_smooth(values, usual)
        # Pixels are often black or white, and that is no clipping.
        self.is_wave = not known.is_picture and bool(some.min() < 0 or np.mean(some == 0) < 0.2)
        self.has_spectrum = usual >= _FRAME * self.channels and not known.is_picture

    def measure(self, view: View) -> Readings:
        values = numbers_in(view, self.key, self.meaning)
        if not values or not len((series := StepTable(values, self.channels)).rows):
            return {}
        readings = {LENGTH: series.lengths.astype(np.float64), **self._of_values(series)}
        if self.fixed_length and self.fixed_length <= _MOST_COLUMNS:
            readings |= self._of_columns(series)
        if self.readings.any() and self.is_ordered:
            readings |= self._of_order(series)
        is_finite = np.isfinite(series.total(series.data).sum(axis=1))
        readings = {measure: numbers[is_finite] for measure, numbers in readings.items()}
        return by_row(view, series.rows[is_finite], readings)

    def _of_values(self, series: StepTable) -> Readings:
        data = series.data
        means = series.mean(data)
        readings: Readings = {}
        if self.is_one_hot:
            adds_up = np.abs(series.total(data).sum(axis=1) - 1) < _TOLERANCE
            readings[self.sum_measure] = adds_up
            peaks = series.at_each_step(series.greatest(data))
            readings[HOT] = np.where(adds_up, series.first_step(data == peaks), np.nan)
        if self.readings.any():
            nonzero = series.total(data != 0).sum(axis=1)
            squares = series.total(np.square(data, dtype=np.float64)).sum(axis=1)
            is_filled = np.where((nonzero > 0) & (series.lengths >= _FEWEST_VALUES), 1, np.nan)
            readings[NONZERO] = np.where(series.lengths >= _FEWEST_VALUES, nonzero, np.nan)
            readings[SCALE] = np.sqrt(squares / nonzero) * is_filled
            readings[IS_WHOLE] = series.mean(data == data.round()).mean(axis=1)
        if 1 < self.channels <= _MOST_CHANNELS:
            spreads = np.sqrt(series.mean(np.square(data - series.at_each_step(means))))
            for channel, is_reading in enumerate(self.readings.tolist()):
                mean = MEAN if is_reading else replace(MEAN, low=None, high=None)
                readings[replace(mean, name=f"mean in channel {channel}")] = means[:, channel]
                if is_reading:
                    spread = np.where(spreads[:, channel] > 0, spreads[:, channel], np.nan)
                    readings[replace(SCALE, name=f"spread in channel {channel}")] = spread
        else:
            mean = MEAN if self.readings.any() else replace(MEAN, low=None, high=None)
            readings[mean] = means.mean(axis=1)
        readings[LEAST] = -series.greatest(-data).max(axis=1)
        readings[GREATEST] = series.greatest(data).max(axis=1)
        return readings

    def _of_columns(self, series: StepTable) -> Readings:
        is_whole = series.lengths == self.fixed_length
        readings = self._of_rise(series) if self.channels == 1 else {}
        if self.is_padded or self.is_one_hot:
            return readings
        flat, starts = series.data.ravel(), np.where(is_whole, series.starts * self.channels, 0)
        for place in range(min(self.fixed_length, len(flat))):
            column = np.where(is_whole, flat[starts + place], np.nan)
            readings[replace(VALUE, name=f"value at {place}")] = column
        return readings

    def _of_rise(self, series: StepTable) -> Readings:
        """Of the first channel. Six values in random order rise once in 720 times."""
        is_fall = series.changes[:, :1] <= 0
        is_fall[series.starts] = False
        if self.is_padded:
            is_fall &= series.data[:, :1] > 0
        moves = series.total(is_fall | (series.changes[:, :1] > 0))[:, 0]
        rises = np.where(moves >= 5, series.total(is_fall)[:, 0] == 0, np.nan)
        return {RISES: rises, FALL_AT: series.first_step(is_fall)}

    def _of_order(self, series: StepTable) -> Readings:
        chosen = slice(None) if self.readings.all() else self.readings
        data, sizes = series.data[:, chosen], np.abs(series.changes[:, chosen])
        is_zero = data == 0
        is_repeat = (sizes == 0) & ~is_zero
        is_repeat[series.starts] = False
        magnitudes = np.abs(data)
        is_at_peak = (magnitudes == series.at_each_step(series.greatest(magnitudes))) & ~is_zero
        deviations = series.mean(np.abs(data - series.at_each_step(series.mean(data))))
        mean_sizes = series.mean(sizes)
        # A leap would swell the mean step, so each step counts for at most twice that mean.
        usual = series.mean(np.minimum(sizes, 2 * series.at_each_step(mean_sizes)))
        relative = np.nan_to_num(sizes / series.at_each_step(usual))
        leaps = series.greatest(relative).max(axis=1)
        readings = {
            REPEATS: series.mean(is_repeat).max(axis=1),
            ZEROS: series.mean(is_zero).max(axis=1),
            LEAP: np.where(leaps > 0, leaps, np.nan),
            LEAP_AT: series.first_step(relative == series.at_each_step(leaps[:, None])),
            ROUGHNESS: (mean_sizes / deviations).mean(axis=1),
        }
        if self.is_wave:
            arrivals = is_at_peak & ~np.roll(is_at_peak, 1, axis=0)
            arrivals[series.starts] = is_at_peak[series.starts]
            readings[AT_PEAK] = series.total(arrivals).max(axis=1)
        is_long = np.where(series.steps >= _FEWEST_STEPS, 1, np.nan)
        return self._of_rise(series) | {name: row * is_long for name, row in readings.items()}

    def features(self, view: View) -> np.ndarray | None:
        width = self.plain_width
        if not (width or self.has_spectrum):
            return None
        features = np.zeros((view.size, width + (_BANDS if self.has_spectrum else 0)), np.float32)
        values = numbers_in(view, self.key, self.meaning)
        if not values:
            return features
        if width:
            is_whole = np.diff(values.offsets) == width
            data = values.data[np.repeat(is_whole, np.diff(values.offsets))]
            features[values.holders[is_whole], :width] = data.reshape(-1, width)
        if self.has_spectrum:
            bounds = zip(values.holders, values.offsets, values.offsets[1:], strict=False)
            for row, start, stop in bounds:
                features[row, -_BANDS:] = _spectrum(values.data[start : stop : self.channels])
        features[~np.isfinite(features).all(axis=1)] = 0
        return features

    @property
    def plain_width(self) -> int:
        """How many of the features are the values themselves. The spectrum follows them."""
        return self.fixed_length if _MOST_COLUMNS < self.fixed_length <= _MOST_FEATURES else 0


_BAND_STARTS = np.arange(_BANDS) * (_FRAME // 2 // _BANDS) + 1
_WINDOW = np.hanning(_FRAME).astype(np.float32)


def _spectrum(signal: np.ndarray) -> np.ndarray:
    """The log of each band's share of the power."""
    signal = np.pad(signal, (0, max(0, _FRAME - len(signal))))
    count = len(signal) // _FRAME
    frames = signal[: count * _FRAME].reshape(count, _FRAME)[:: -(-count // _MOST_FRAMES)]
    frames = frames - frames.mean(axis=1, keepdims=True)
    power = np.add.reduceat((np.abs(np.fft.rfft(frames * _WINDOW)) ** 2).sum(axis=0), _BAND_STARTS)
    return np.log10(power / power.sum() + 1e-6)


def _is_smooth(values: Values, length: int) -> bool:
    """Whether vectors are short series: each value is close to the next, unlike columns."""
    starts = values.offsets[:-1][np.diff(values.offsets) == length]
    rows = values.data[starts[:, None] + np.arange(length)].astype(np.float64)
    near, far = (np.median(np.abs(rows - np.roll(rows, lag, axis=1))) for lag in (1, length // 3))
    return bool(near < far / 2)


def _channels(known: KeyDescription, values: Values, fixed_length: int) -> int:
    """How many values make one step: as described, or else as the values suggest."""
    shape = known.decoded_shape or ()
    if known.kind == "audio":
        return 1
    if known.group and -1 not in shape and not known.is_picture:
        return math.prod(shape)
    if len(shape) > 1 and 0 < shape[-1] <= _MOST_CHANNELS:
        return shape[-1]
    counts = np.diff(values.offsets)
    widths = [width for width in range(2, _MOST_CHANNELS + 1) if np.mean(counts % width == 0) > 0.9]
    if 0 < fixed_length <= _MOST_COLUMNS or len(values.data) <= 2 * _MOST_CHANNELS:
        return 1
    # In channels that are interleaved, a value is more like the one a step before than the next.
    data = np.nan_to_num(values.data[:20_000].astype(np.float64))
    best, least = 1, np.abs(np.diff(data)).mean()
    for width in widths:
        if (change := np.abs(data[width:] - data[:-width]).mean()) < 0.7 * least:
            best, least = width, change
    return best

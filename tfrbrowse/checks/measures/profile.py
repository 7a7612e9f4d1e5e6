"""The measures of a dataset's records: of all of them if they fit, and otherwise of a sample."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, islice, permutations
from typing import NamedTuple

import numpy as np

from tfrbrowse.checks.measures.measure import Measure, Measurer
from tfrbrowse.checks.measures.numbers import IS_WHOLE, VALUE, Echo, Lead, NumberList, SingleNumber
from tfrbrowse.checks.measures.opaque import SHORTEST_OPAQUE, OpaqueBytes
from tfrbrowse.checks.measures.pictures import BoxMeasurer, MaskMeasurer, PictureMeasurer
from tfrbrowse.checks.measures.words import (
    CategoryMeasurer,
    PairMeasurer,
    Pointer,
    Quote,
    TextMeasurer,
    TokenMeasurer,
)
from tfrbrowse.description.conventions import is_named
from tfrbrowse.description.key import DETAIL_ROLES
from tfrbrowse.description.model import Description
from tfrbrowse.pipeline.chance import mixed
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.summaries.view import NO_ROWS, View

#: A profile holds at most this many records, and fewer where they would take more bytes.
MOST_RECORDS, _FEWEST_RECORDS, _MOST_BYTES = 30_000, 2_000, 48 << 20
#: Records are sampled in runs of this length, so that most have their neighbours.
_RUN = 8
_MOST_CLASSES = 200
_FEWEST_TELLING_MEASURES = 10
_MOST_PAIRED_TEXTS, _MOST_ORDERED_KEYS = 3, 16


def measurers_of(
    description: Description, sample: View, pads: dict[FeatureKey, int]
) -> Iterator[Measurer]:
    """`pads` has the padding id of each key of tokens."""
    pictures: dict[FeatureKey | None, PictureMeasurer] = {}
    worded: list[TextMeasurer | TokenMeasurer] = []
    for key, known in description.keys.items():
        is_detail = known.role in DETAIL_ROLES and known.role not in ("loss_mask", "segment_ids")
        if is_detail or known.role in ("id", "box", "names") or key not in sample.columns:
            continue
        if known.role == "mask":
            yield MaskMeasurer(key, known, sample)
        elif known.is_picture:
            pictures[key] = PictureMeasurer(key, known)
            yield pictures[key]
            if known.kind != "image":
                yield NumberList(key, known, sample)
        elif key in pads or (known.is_prose and known.observed.distinct_share > 0.1):
            worded.append(
                TokenMeasurer(key, sample, pads[key]) if key in pads else TextMeasurer(key, sample)
            )
            yield worded[-1]
        elif known.dtype == "bytes" and known.kind not in ("raw", "tensor", "audio"):
            yield CategoryMeasurer(key, sample)
            if key not in description.texts and known.observed.typical_bytes >= SHORTEST_OPAQUE:
                yield OpaqueBytes(key)
        elif known.observed.is_single and known.dtype != "bytes" and not known.group:
            yield SingleNumber(key)
        elif known.role != "index":
            yield NumberList(key, known, sample)
    for boxes in description.boxes:
        yield BoxMeasurer(boxes, pictures.get(boxes.picture))
    for key in description.with_role("index"):
        if (ids := description.referent(key)) and ids in pads:
            yield Pointer(key, ids, sample)
    yield from islice(_leads(description, sample), _MOST_ORDERED_KEYS)
    yield from islice(_echoes(description), _MOST_ORDERED_KEYS)
    yield from _quotes(description, sample, [text.key for text in worded[:_MOST_PAIRED_TEXTS]])
    for first, second in combinations(worded[:_MOST_PAIRED_TEXTS], 2):
        if type(first) is type(second):
            yield PairMeasurer(second, first)


def _leads(description: Description, sample: View) -> Iterator[Lead]:
    """The pairs of numbers of which one is nearly always the greater, as an end is than a start."""
    plain = description.where(
        lambda known: known.role in (None, "time") and known.dtype != "bytes" and known.shape == ()
    )
    for upper, lower in permutations(plain[:_MOST_ORDERED_KEYS], 2):
        dtype = description[upper].dtype
        is_together = description[upper].group == description[lower].group
        if dtype and is_together and (lead := Lead(upper, lower, dtype)).is_rule(sample):
            yield lead


def _echoes(description: Description) -> Iterator[Echo]:
    """Only a name tells a target that repeats its input from a key that was stored twice."""
    lists = description.where(lambda known: known.dtype == "float" and not known.observed.is_single)
    later = [key for key in lists if is_named("future", key.name)]
    for key in later:
        yield from (Echo(key, other) for other in lists if other not in later)


def _quotes(description: Description, sample: View, wholes: list[FeatureKey]) -> Iterator[Quote]:
    """The texts that are nearly always a part of one of `wholes`, and the keys of their offsets."""
    singles = description.where(lambda known: known.observed.is_single)
    texts = [key for key in singles if key in description.texts][:_MOST_ORDERED_KEYS]
    offsets = [key for key in singles if description[key].dtype == "int64"][:_MOST_PAIRED_TEXTS]
    for whole, part in permutations(texts, 2):
        is_varied = description[part].observed.distinct_share > 0.2
        if whole in wholes and is_varied and (quote := Quote(part, whole)).is_rule(sample):
            placed = (Quote(offset, part, whole) for offset in offsets)
            yield from (quote, *(other for other in placed if other.is_rule(sample)))


class Measured(NamedTuple):
    """Some records, as a worker measured them."""

    #: For each row of `readings`: the place of its measurer, and its measure.
    names: list[tuple[int, Measure]]
    #: It has a column for each record.
    readings: np.ndarray
    #: By the place of the measurer.
    features: dict[int, np.ndarray]

    @classmethod
    def of(cls, measurers: list[Measurer], view: View) -> "Measured":
        readings = {
            (place, measure): values
            for place, measurer in enumerate(measurers)
            for measure, values in measurer.measure(view).items()
        }
        table = np.array(list(readings.values()), np.float64).reshape(-1, view.size)
        table[np.isinf(table)] = np.nan
        features = {place: measurer.features(view) for place, measurer in enumerate(measurers)}
        kept = {place: rows for place, rows in features.items() if rows is not None}
        return cls(list(readings), table, kept)

    def only(self, is_kept: np.ndarray) -> "Measured":
        features = {place: rows[is_kept] for place, rows in self.features.items()}
        return Measured(self.names, self.readings[:, is_kept], features)


@dataclass(frozen=True, eq=False)
class Series:
    """One measure of one key, for each record of a profile. NaN stands for none."""

    measurer: Measurer
    measure: Measure
    values: np.ndarray
    #: The least and the greatest among all the records, sampled or not, if they are known.
    extremes: tuple[float, ...] = ()

    @property
    def key(self) -> FeatureKey:
        return self.measurer.key

    @cached_property
    def classes(self) -> np.ndarray | None:
        """If the values are a few whole numbers: each one's place among them, or -1 for none."""
        distinct = np.unique(self.values[~np.isnan(self.values)])
        most = min(_MOST_CLASSES, max(10, len(self.values) / 5))
        if len(distinct) > most or (distinct % 1).any():
            return None
        return np.where(np.isnan(self.values), -1, distinct.searchsorted(self.values))


@dataclass(frozen=True)
class Profile:
    #: The index of each record in it, in rising order.
    indexes: np.ndarray
    #: It holds one record in so many.
    thinning: int
    series: list[Series]
    features: dict[Measurer, np.ndarray]

    @cached_property
    def is_first(self) -> np.ndarray:
        """False for a record that measures just like an earlier one. A copy is no new evidence."""
        hashes = np.zeros(len(self.indexes), np.uint64)
        for series in self.series:
            hashes = mixed(hashes + np.ascontiguousarray(series.values).view(np.uint64))
        is_first = np.zeros(len(hashes), bool)
        is_first[np.unique(hashes, return_index=True)[1]] = True
        # The rows of a narrow table are equal by chance.
        return is_first | (len(self.series) < _FEWEST_TELLING_MEASURES)

    def find(self, measurer: Measurer, measure: Measure | None) -> Series | None:
        return next(
            (s for s in self.series if s.measurer is measurer and s.measure == measure), None
        )


class _Part(NamedTuple):
    """The records that are kept of one chunk."""

    indexes: np.ndarray
    #: For each row of its readings, the row of the profile's table.
    rows: np.ndarray
    measured: Measured

    def thinned(self, thinning: int) -> "_Part":
        is_kept = mixed((self.indexes // _RUN).astype(np.uint64)) % np.uint64(thinning) == 0
        return _Part(self.indexes[is_kept], self.rows, self.measured.only(is_kept))


class ProfileBuilder:
    """Which records it keeps depends on their indexes alone, and not on how chunks were cut."""

    def __init__(self, measurers: list[Measurer], sample: View) -> None:
        self._measurers = measurers
        row_bytes = 0
        if sample.size:
            some = Measured.of(measurers, View(sample.chunk.take(range(min(sample.size, 5)))))
            row_bytes = 8 * len(some.names) + sum(rows[0].nbytes for rows in some.features.values())
        self._limit = min(MOST_RECORDS, max(_FEWEST_RECORDS, _MOST_BYTES // max(1, row_bytes)))
        self._thinning = 1
        self._parts: list[_Part] = []
        self._rows: dict[tuple[int, Measure], int] = {}
        self._extremes = np.zeros((0, 2))

    def add(self, start: int, measured: Measured) -> None:
        rows = np.array(
            [self._rows.setdefault(name, len(self._rows)) for name in measured.names], int
        )
        unseen = np.full((len(self._rows) - len(self._extremes), 2), np.nan)
        self._extremes = np.concatenate([self._extremes, unseen])
        for side, pick in enumerate((np.fmin, np.fmax)):
            own = pick.reduce(measured.readings, axis=1)
            self._extremes[rows, side] = pick(self._extremes[rows, side], own)
        stop = start + measured.readings.shape[1]
        while stop > self._limit * self._thinning:
            self._thinning *= 2
            self._parts = [part.thinned(self._thinning) for part in self._parts]
        added = _Part(np.arange(start, stop), rows, measured._replace(names=[]))
        self._parts.append(added.thinned(self._thinning))
        self._parts = [part for part in self._parts if len(part.indexes)]

    def profile(self) -> Profile:
        indexes = np.concatenate([NO_ROWS, *(part.indexes for part in self._parts)])
        table, start = np.full((len(self._rows), len(indexes)), np.nan), 0
        for own, rows, measured in self._parts:
            table[rows, start : start + len(own)] = measured.readings
            start += len(own)
        series = []
        for place, measure in sorted(self._rows, key=lambda name: (name[0], name[1].name)):
            row = self._rows[place, measure]
            measurer, values = self._measurers[place], table[row]
            if not np.isnan(self._extremes[row, 0]):
                series.append(Series(measurer, measure, values, tuple(self._extremes[row])))
            if measure == VALUE and (is_broken := values > np.floor(values)).any():
                is_whole = np.where(np.isnan(values), np.nan, ~is_broken)
                series.append(Series(measurer, IS_WHOLE, is_whole))
        features = {}
        for place in self._parts[0].measured.features if self._parts else ():
            blocks = [part.measured.features[place] for part in self._parts]
            features[self._measurers[place]] = np.concatenate(blocks)
        return Profile(indexes, self._thinning, series, features)

"""The measures of a dataset's records: of all of them if they fit, and otherwise of a sample."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, islice, permutations
from typing import NamedTuple

import numpy as np

from tfrbrowse.checks.measures.measure import Measure, Measurer
from tfrbrowse.checks.measures.numbers import IS_WHOLE, VALUE, Lead, NumberList, SingleNumber
from tfrbrowse.checks.measures.pictures import BoxSet, Mask, Picture
from tfrbrowse.checks.measures.words import Category, Pair, Quote, Text, Tokens
from tfrbrowse.description.key import DETAIL_ROLES
from tfrbrowse.description.model import Description
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.summaries.hashing import mixed
from tfrbrowse.summaries.view import View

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
    pictures: dict[FeatureKey | None, Picture] = {}
    worded: list[Text | Tokens] = []
    for key, known in description.keys.items():
        is_detail = known.role in DETAIL_ROLES and known.role not in ("loss_mask", "segment_ids")
        if is_detail or known.role in ("id", "box", "names") or key not in sample.columns:
            continue
        if known.role == "mask":
            yield Mask(key, known, sample)
        elif known.is_picture:
            pictures[key] = Picture(key, known)
            yield pictures[key]
            if known.kind != "image":
                yield NumberList(key, known, sample)
        elif key in pads or (known.is_prose and known.observed.distinct_share > 0.1):
            worded.append(Tokens(key, sample, pads[key]) if key in pads else Text(key, sample))
            yield worded[-1]
        elif known.dtype == "bytes" and known.kind not in ("raw", "tensor", "audio"):
            yield Category(key, sample)
        elif known.observed.is_single and known.dtype != "bytes" and not known.group:
            yield SingleNumber(key)
        else:
            yield NumberList(key, known, sample)
    for boxes in description.boxes:
        yield BoxSet(boxes, pictures.get(boxes.picture))
    plain = description.where(
        lambda known: known.role in (None, "time") and known.dtype != "bytes" and known.shape == ()
    )
    leads = (
        Lead(upper, lower, dtype)
        for upper, lower in permutations(plain[:_MOST_ORDERED_KEYS], 2)
        if (dtype := description[upper].dtype)
        and description[upper].group == description[lower].group
    )
    yield from islice((lead for lead in leads if lead.is_rule(sample)), _MOST_ORDERED_KEYS)
    singles = description.where(lambda known: known.observed.is_single)
    texts = [key for key in singles if key in description.texts][:_MOST_ORDERED_KEYS]
    offsets = [key for key in singles if description[key].dtype == "int64"][:_MOST_PAIRED_TEXTS]
    for whole in (text.key for text in worded[:_MOST_PAIRED_TEXTS] if text.key in texts):
        for part in texts:
            is_varied = description[part].observed.distinct_share > 0.2
            if part != whole and is_varied and (quote := Quote(part, whole)).is_rule(sample):
                placed = (Quote(offset, part, whole) for offset in offsets)
                yield from (quote, *(other for other in placed if other.is_rule(sample)))
    for first, second in combinations(worded[:_MOST_PAIRED_TEXTS], 2):
        if type(first) is type(second):
            yield Pair(second, first)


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
        return cls(
            list(readings), table, {p: rows for p, rows in features.items() if rows is not None}
        )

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


class ProfileBuilder:
    """Which records it keeps depends on their indexes alone, and not on how chunks were cut."""

    def __init__(self, measurers: list[Measurer], sample: View) -> None:
        self._measurers = measurers
        some = (
            Measured.of(measurers, View(sample.chunk.take(range(min(sample.size, 5)))))
            if sample.size
            else None
        )
        row_bytes = (
            8 * len(some.names) + sum(rows[0].nbytes for rows in some.features.values())
            if some
            else 0
        )
        self._limit = min(MOST_RECORDS, max(_FEWEST_RECORDS, _MOST_BYTES // max(1, row_bytes)))
        self._thinning = 1
        self._parts: list[tuple[np.ndarray, np.ndarray, Measured]] = []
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
        if stop > self._limit * self._thinning:
            while stop > self._limit * self._thinning:
                self._thinning *= 2
            self._parts = [self._thinned(*part) for part in self._parts]
        self._parts.append(self._thinned(np.arange(start, stop), rows, measured._replace(names=[])))
        self._parts = [part for part in self._parts if len(part[0])]

    def _thinned(
        self, indexes: np.ndarray, rows: np.ndarray, measured: Measured
    ) -> tuple[np.ndarray, np.ndarray, Measured]:
        is_kept = mixed((indexes // _RUN).astype(np.uint64)) % np.uint64(self._thinning) == 0
        return indexes[is_kept], rows, measured.only(is_kept)

    def profile(self) -> Profile:
        indexes = np.concatenate([np.zeros(0, np.int64), *(part[0] for part in self._parts)])
        table, start = np.full((len(self._rows), len(indexes)), np.nan), 0
        for own, rows, measured in self._parts:
            table[rows, start : start + len(own)] = measured.readings
            start += len(own)
        series = []
        for (place, measure), row in sorted(
            self._rows.items(), key=lambda e: (e[0][0], e[0][1].name)
        ):
            measurer, values = self._measurers[place], table[row]
            if not np.isnan(self._extremes[row, 0]):
                series.append(Series(measurer, measure, values, tuple(self._extremes[row])))
            if measure == VALUE and (values % 1 > 0).any():
                series.append(
                    Series(measurer, IS_WHOLE, np.where(np.isnan(values), np.nan, values % 1 == 0))
                )
        features = {
            self._measurers[place]: np.concatenate(
                [part[2].features[place] for part in self._parts]
            )
            for place in (self._parts[0][2].features if self._parts else ())
        }
        return Profile(indexes, self._thinning, series, features)

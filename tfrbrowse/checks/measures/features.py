"""What a small model is shown of each record, and how well a mask or boxes fit a picture."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from tfrbrowse.checks.contents import SIDE
from tfrbrowse.checks.measures.measure import Measure, Measurer, Oddity
from tfrbrowse.checks.measures.numbers import IS_WHOLE, NumberList
from tfrbrowse.checks.measures.profile import Profile, Series
from tfrbrowse.checks.methods.models import FeatureBlock, isolation, principal_components
from tfrbrowse.description.model import Description
from tfrbrowse.records.record import FeatureKey

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

PATTERN = Measure("score for a pattern in the data", "linear", is_relative=True)
ISOLATION = Measure(
    "distance from its nearest", "log", high=Oddity("it is like no other", 0.25), is_relative=True
)

_PATTERNS = 5
#: A far outlier counts as if it were this many standard deviations out.
_MOST_DEVIATIONS = 4
#: The commonest values of a category each get a column.
_MOST_CATEGORIES = 20
_MOST_COLUMNS = 100
_MOST_BLOCKS = 2
_BAG_WORDS = 1500


def standardised(values: np.ndarray, clip: bool = True) -> np.ndarray:
    """Around 0 with a spread of 1, whatever a few outliers do. NaN becomes 0."""
    known = values[~np.isnan(values)]
    if not len(known):
        return np.zeros(len(values), np.float32)
    bulk = known.clip(*np.quantile(known, [0.02, 0.98]))
    scores = np.nan_to_num((values - bulk.mean()) / (bulk.std() or known.std() or 1))
    return (scores.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS) if clip else scores).astype(np.float32)


class Inputs:
    """Everything in a profile from which one target may be predicted."""

    def __init__(self, description: Description, profile: Profile, target: Series) -> None:
        barred = {target.key, *description.answers}
        # Beside a table's label, a key that is only named like one is a feature.
        if not description.inputs and description[target.key].role == "label":
            barred -= set(description.labels[1:]) - {target.key}
        self._description = description
        self._series = [
            series
            for series in profile.series
            if barred.isdisjoint(series.measurer.keys) and series.measure.scale != "position"
            if series.measure != IS_WHOLE
        ]
        self._features = {m: rows for m, rows in profile.features.items() if m.key not in barred}
        self.keys = list(dict.fromkeys(series.key for series in self._series))

    def blocks(self, answers: np.ndarray, is_known: np.ndarray) -> Iterator[FeatureBlock]:
        """Each is centred, and is given to a model of its own."""
        for _, rows in _feature_blocks(self._features):
            yield FeatureBlock(rows, False)
        if columns := [column for series in self._series for column in _columns(series)]:
            yield FeatureBlock(_weighted(np.column_stack(columns), answers, is_known), True)

    def candidates(self) -> Iterator[tuple[FeatureKey, str, np.ndarray, bool]]:
        """Each stored value: its key, what to call it, and whether it is all that the key holds."""
        for series in self._series:
            if series.measure.is_stored:
                is_column = self._description[series.key].observed.is_single
                name = "it" if is_column else f"its {series.measure.name}"
                yield series.key, name, series.values, is_column
        for measurer, rows in self._features.items():
            if isinstance(measurer, NumberList):
                places = range(measurer.plain_width)
                for place in [*places[:_MOST_CATEGORIES], *places[-_MOST_CATEGORIES:]]:
                    yield measurer.key, f"its value at {place}", rows[:, place], False

    def words(self) -> Iterator[tuple[FeatureKey, "csr_matrix"]]:
        for measurer, rows in self._features.items():
            if measurer.feature_kind == "words":
                yield measurer.key, _word_sets(rows)


def _feature_blocks(features: dict[Measurer, np.ndarray]) -> Iterator[tuple[Measurer, np.ndarray]]:
    """The centred features of the few keys that have most. A spectrum is a block of its own."""
    widest_first = sorted(features, key=lambda measurer: -features[measurer].shape[1])
    for measurer in widest_first[:_MOST_BLOCKS]:
        rows = features[measurer]
        parts = [_dense_bag(rows) if measurer.feature_kind == "words" else rows]
        if isinstance(measurer, NumberList):
            parts = [part for part in np.hsplit(rows, [measurer.plain_width]) if part.size]
        for part in parts:
            yield measurer, part - part.mean(axis=0, dtype=np.float32)


def relative_series(profile: Profile) -> Iterator[Series]:
    """Measures of how a record stands among the others, which no one record can give."""
    for measurer, rows in _feature_blocks(profile.features):
        is_known = np.where(profile.features[measurer].any(axis=1), 1, np.nan)
        if measurer.feature_kind != "regions":
            for values in principal_components(rows, _PATTERNS).T:
                yield Series(measurer, PATTERN, values * is_known)
        if measurer.feature_kind != "words":
            yield Series(measurer, ISOLATION, isolation(rows) * is_known)


def _columns(series: Series) -> list[np.ndarray]:
    if series.measure.scale != "category":
        is_positive = series.measure.scale == "log" and series.extremes[0] > 0
        return [standardised(np.log(series.values) if is_positive else series.values)]
    distinct, counts = np.unique(series.values, return_counts=True)
    common = np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES]
    return [
        standardised((series.values == distinct[p]).astype(float)) for p in common if counts[p] > 2
    ]


def _weighted(table: np.ndarray, answers: np.ndarray, is_known: np.ndarray) -> np.ndarray:
    """The columns that say most of the answers, each scaled by how much. Noise would drown them."""
    table = table - table.mean(axis=0)
    known, centred = table[is_known], answers[is_known] - answers[is_known].mean(axis=0)
    relevance = np.zeros(table.shape[1])
    for shape in known, np.abs(known) - np.abs(known).mean(axis=0):
        products = (shape.T @ centred) ** 2 / (centred**2).sum(axis=0).clip(1e-9)
        relevance += products.sum(axis=1) / (shape**2).sum(axis=0).clip(1e-9)
    by_chance = 4 * answers.shape[1] / len(known)
    weights = np.sqrt((relevance - by_chance).clip(0) + 0.002).astype(np.float32)
    best = np.argsort(-weights, kind="stable")[:_MOST_COLUMNS]
    return table[:, best] * weights[best]


def _word_sets(words: np.ndarray) -> "csr_matrix":
    """A row for each record, with a 1 for each word that it has."""
    from scipy.sparse import csr_matrix

    rows, places = np.nonzero(words)
    counts = csr_matrix(
        (np.ones(len(rows), np.float32), (rows, words[rows, places])), (len(words), 1 << 16)
    )
    counts.data[:] = 1
    return counts


def sparse_bags(*tables: np.ndarray) -> list["csr_matrix"]:
    """For each table of words, rows of length 1 in which a rare word weighs more."""
    sets = [_word_sets(table) for table in tables]
    holders = sum(np.bincount(bag.indices, minlength=bag.shape[1]) for bag in sets)
    rarity = np.log(sum(map(len, tables)) / np.maximum(holders, 1)) * (holders > 1)
    for bag in sets:
        bag.data = rarity[bag.indices].astype(np.float32)
        norms = np.sqrt(np.asarray(bag.multiply(bag).sum(axis=1)).ravel())
        bag.data /= np.repeat(norms.clip(1e-9), np.diff(bag.indptr))
    return sets


def _dense_bag(words: np.ndarray) -> np.ndarray:
    [bag] = sparse_bags(words)
    holders = np.bincount(bag.indices, minlength=bag.shape[1])
    count = min(_BAG_WORDS, np.count_nonzero(holders > 1) or 1)
    return bag[:, np.argsort(-holders, kind="stable")[:count]].toarray()


class RegionFit:
    """How well a mask or boxes follow a picture's colours and edges, from 0 to 1."""

    def __init__(self, pictures: np.ndarray, regions: np.ndarray) -> None:
        pixels = pictures.reshape(-1, SIDE, SIDE, 3).astype(np.float32)
        background = np.median(pixels, axis=(1, 2), keepdims=True)
        colours = _unit(pixels - pixels.mean(axis=(1, 2), keepdims=True))
        self._colours = colours.reshape(len(pixels), -1, 3)
        self._standouts = _centred(np.linalg.norm(pixels - background, axis=3))
        self._edges = _centred(_edges(pixels).sum(axis=3))
        self._regions = regions.reshape(-1, SIDE, SIDE)

    def shifted(self, shift: int) -> np.ndarray:
        return self._fit(np.roll(self._regions, -shift, axis=0))

    def turned(self) -> Iterator[tuple[str, np.ndarray]]:
        yield "transposed, with x for y", self._fit(self._regions.transpose(0, 2, 1))
        yield "mirrored", self._fit(self._regions[:, :, ::-1])
        yield "upside down", self._fit(self._regions[:, ::-1])

    def _fit(self, regions: np.ndarray) -> np.ndarray:
        regions = regions.astype(np.float32)
        covered = _centred(regions)
        by_colour = np.linalg.norm(np.einsum("np,npc->nc", covered, self._colours), axis=1)
        by_standout = (covered * self._standouts).sum(axis=1)
        by_edges = (_centred(_edges(regions)) * self._edges).sum(axis=1)
        return (np.maximum(by_colour, by_standout) + by_edges) / 2


def _edges(planes: np.ndarray) -> np.ndarray:
    return np.hypot(*np.gradient(planes, axis=(1, 2)))


def _unit(planes: np.ndarray) -> np.ndarray:
    """Flat rows of length 1. A plane of one level gives NaN."""
    rows = planes.reshape(len(planes), -1)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def _centred(planes: np.ndarray) -> np.ndarray:
    return _unit(planes - planes.mean(axis=(1, 2), keepdims=True))

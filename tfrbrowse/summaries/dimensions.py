"""Figures for each dimension of a key's vectors, and for the channels and classes of pictures."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from tfrbrowse.pipeline.chance import mixed

#: The quantiles by which robot policies normalise their actions.
TAILS = {"q01": 0.01, "q99": 0.99}
#: A mask with more values than this holds colours or levels. Only the commonest are kept.
_MOST_CLASSES = 10_000


@dataclass
class Moments:
    """Each array has a number for each dimension. NaN and infinities are left out."""

    count: np.ndarray
    low: np.ndarray
    high: np.ndarray
    mean: np.ndarray
    #: The sum of the squared distances from the mean.
    squares: np.ndarray

    @classmethod
    def of(cls, vectors: np.ndarray, weight: float = 1.0) -> "Moments":
        """`vectors` has a row for each vector, which stands for `weight` of them."""
        # NumPy reduces along the last axis several times faster than across it.
        values = vectors.T.astype(np.float64, order="C")
        is_left_out = ~np.isfinite(values)
        count = len(vectors) - np.count_nonzero(is_left_out, axis=1)
        values[is_left_out] = np.nan
        low, high = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
        values[is_left_out] = 0
        mean = values.sum(axis=1) / np.maximum(count, 1)
        values -= mean[:, None]
        values[is_left_out] = 0
        return cls(weight * count, low, high, mean, weight * np.einsum("ij,ij->i", values, values))

    def merged(self, other: "Moments") -> "Moments":
        count, gap = self.count + other.count, other.mean - self.mean
        share = other.count / np.maximum(count, 1)
        return Moments(
            count,
            np.fmin(self.low, other.low),
            np.fmax(self.high, other.high),
            self.mean + gap * share,
            self.squares + other.squares + gap * gap * self.count * share,
        )

    def figures(self) -> dict[str, np.ndarray]:
        """They are NaN for a dimension that has no finite value."""
        count = np.where(self.count > 0, self.count, np.nan)
        mean, std = self.mean.clip(self.low, self.high), np.sqrt(self.squares / count)
        return {"min": self.low, "max": self.high, "mean": mean, "std": std}


class Dimensions:
    """The moments are of every vector. The tails are of a random sample, once there are many."""

    def __init__(self, most_kept: int) -> None:
        self.moments: Moments | None = None
        self.vectors = self.kept = 0
        #: How many lists were no whole number of vectors.
        self.left_out = 0
        self._most_kept = most_kept
        #: The vectors kept, and a lot for each. A lot depends only on the vector's place, so the
        #: sample is the same however the records were shared out.
        self._parts: list[tuple[np.ndarray, np.ndarray]] = []
        self._highest_lot = 2**32 - 1

    def add(self, vectors: np.ndarray, moments: Moments) -> None:
        self.moments = self.moments.merged(moments) if self.moments else moments
        places = np.arange(self.vectors, self.vectors + len(vectors), dtype=np.uint64)
        self.vectors += len(vectors)
        self._keep(vectors, mixed(places).astype(np.uint32))
        while self.kept > self._most_kept:
            self._highest_lot //= 2
            parts, self._parts, self.kept = self._parts, [], 0
            while parts:
                self._keep(*parts.pop())

    def _keep(self, vectors: np.ndarray, lots: np.ndarray) -> None:
        if len(chosen := np.flatnonzero(lots <= self._highest_lot)):
            self._parts.append((vectors[chosen], lots[chosen]))
            self.kept += len(chosen)

    @property
    def is_exact(self) -> bool:
        return self.kept == self.vectors

    def by_dimension(self) -> np.ndarray:
        """The vectors that were kept, with a row for each dimension."""
        return np.concatenate([vectors.T for vectors, _ in self._parts], axis=1)

    def figures(self) -> dict[str, np.ndarray]:
        assert self.moments
        by_dimension = self.by_dimension()
        tails = np.full((len(TAILS), len(by_dimension)), np.nan)
        for dimension, values in enumerate(by_dimension):
            if len(finite := values[np.isfinite(values)]):
                tails[:, dimension] = np.quantile(finite.astype(np.float64), [*TAILS.values()])
        return self.moments.figures() | dict(zip(TAILS, tails, strict=True))


@dataclass
class PixelFigures:
    """Of the pictures or masks of one key. Those that were decoded stand for the rest."""

    pictures: int = 0
    decoded: int = 0
    undecodable: int = 0
    #: For pictures, by their number of channels.
    channels: dict[int, Moments] = field(default_factory=dict)
    #: For masks, by class: its pixels in all masks, and the number of decoded masks that have it.
    class_pixels: Counter[int] = field(default_factory=Counter)
    class_masks: Counter[int] = field(default_factory=Counter)
    class_names: tuple[str, ...] = ()

    @property
    def is_exact(self) -> bool:
        return self.decoded + self.undecodable == self.pictures

    @property
    def usual_channels(self) -> Moments | None:
        """Of the pictures that have the commonest number of channels."""
        return max(self.channels.values(), key=lambda moments: moments.count.max(), default=None)

    def name_of(self, number: int) -> str | None:
        return (self.class_names[number] or None) if 0 <= number < len(self.class_names) else None

    def add_channels(self, moments: Moments) -> None:
        known = self.channels.get(len(moments.count))
        self.channels[len(moments.count)] = known.merged(moments) if known else moments

    def merge(self, other: "PixelFigures") -> None:
        self.pictures += other.pictures
        self.decoded += other.decoded
        self.undecodable += other.undecodable
        for moments in other.channels.values():
            self.add_channels(moments)
        self.class_pixels.update(other.class_pixels)
        self.class_masks.update(other.class_masks)
        if len(self.class_pixels) > _MOST_CLASSES:
            self.class_pixels = Counter(dict(self.class_pixels.most_common(_MOST_CLASSES)))
            self.class_masks = Counter({key: self.class_masks[key] for key in self.class_pixels})

"""How often each value occurs: exact for few distinct values, and sketched for many.

The sketches for quantiles and the distinct count are the same however the values are chunked.
"""

from dataclasses import dataclass

import numpy as np

from tfrbrowse.pipeline.chance import mixed
from tfrbrowse.summaries.hashing import bits_of

MOST_EXACT = 10_000
MOST_CANDIDATES = 1000
_SKETCH_SIZE = 4096
#: A count for each of more possible values would take too much memory.
_WIDEST_COUNTED = 2**22
_SIGN = np.int64(2**63 - 1)


@dataclass
class Tally:
    #: Sorted. Once there is a sketch, only the most frequent, and their counts may be too low.
    values: np.ndarray
    counts: np.ndarray
    #: For bytes, whose `values` are hashes: the start of each.
    labels: np.ndarray | None = None
    sketch: "_Sketch | None" = None

    @classmethod
    def of(cls, values: np.ndarray) -> "Tally":
        if len(values) and values.dtype.kind == "i":
            low, high = int(values.min()), int(values.max())
            if low == high:
                return cls(values[:1].copy(), np.array([len(values)]))
            # Counting is several times faster than sorting.
            if high - low < min(4 * len(values), _WIDEST_COUNTED):
                low = 0 if 0 < low < high - low else low
                counts = np.bincount(values - low if low else values)
                [found] = counts.nonzero()
                return cls(found + low, counts[found])
        return cls(*np.unique(values, return_counts=True))

    @property
    def exact(self) -> bool:
        return self.sketch is None

    @property
    def distinct(self) -> int:
        if self.sketch is None:
            return len(self.values)
        # The smaller the k-th smallest hash is, the more hashes there must be.
        estimate = (_SKETCH_SIZE - 1) * 2.0**64 / float(self.sketch.hashes[-1])
        return max(MOST_EXACT + 1, round(estimate))

    def merge(self, other: "Tally") -> None:
        if not (self.exact and other.exact):
            self.sketch = self._sketched().merged(other._sketched())
        elif self.values.tobytes() == other.values.tobytes():
            self.counts = self.counts + other.counts
            return
        self.values, self.counts, origins = _summed(
            np.concatenate([self.values, other.values]), np.concatenate([self.counts, other.counts])
        )
        if self.labels is not None and other.labels is not None:
            self.labels = np.concatenate([self.labels, other.labels])[origins]
        self.bound()

    def bound(self) -> np.ndarray:
        """Sketches the values if they are too many. Returns the positions of those it keeps."""
        if self.exact and len(self.values) <= MOST_EXACT:
            return np.arange(len(self.values))
        self.sketch = self._sketched()
        kept = np.sort(self.top(MOST_CANDIDATES))
        self.values, self.counts = self.values[kept], self.counts[kept]
        self.labels = None if self.labels is None else self.labels[kept]
        return kept

    def top(self, count: int) -> np.ndarray:
        """The positions of the most frequent values."""
        return np.argsort(-self.counts, kind="stable")[:count]

    def distribution(self) -> tuple[np.ndarray, np.ndarray]:
        """Sorted numbers and their counts. A sketch gives the middles of narrow buckets."""
        if self.sketch is None:
            return self.values, self.counts
        shift = self.sketch.shift
        middles = (self.sketch.buckets << shift) + ((1 << shift) >> 1)
        numbers = _flipped(middles).view(np.float64)
        # No float32 is this small: it is the middle of zero's bucket.
        return np.where(np.abs(numbers) < 1e-50, 0, numbers), self.sketch.counts

    def _sketched(self) -> "_Sketch":
        if self.sketch:
            return self.sketch
        is_bytes = self.values.dtype == np.uint64
        numbers = self.values[: 0 if is_bytes else None].astype(np.float64)
        ranks = _flipped(numbers.view(np.int64))
        hashes = np.sort(mixed(bits_of(self.values)))[:_SKETCH_SIZE]
        return _Sketch.coarsened(hashes, 0, ranks, self.counts[: len(ranks)])


@dataclass(frozen=True)
class _Sketch:
    #: The smallest hashes of the distinct values.
    hashes: np.ndarray
    #: A bucket is a float's bits without the last `shift` of them. Only the occupied are kept,
    #: so they are narrow for a tight cluster, and grow with the value for a long tail.
    shift: int
    buckets: np.ndarray
    counts: np.ndarray

    @classmethod
    def coarsened(
        cls, hashes: np.ndarray, shift: int, buckets: np.ndarray, counts: np.ndarray
    ) -> "_Sketch":
        """With the fewest further bits dropped that leave few enough buckets."""
        buckets, counts, _ = _summed(buckets, counts)
        if len(buckets) > _SKETCH_SIZE:
            # Neighbours fall together once the highest bit that they differ in is dropped.
            differences = (buckets[1:] ^ buckets[:-1]).view(np.uint64)
            extra = int(np.partition(differences, -_SKETCH_SIZE)[-_SKETCH_SIZE]).bit_length()
            buckets, counts, _ = _summed(buckets >> extra, counts)
            shift += extra
        return cls(hashes, shift, buckets, counts)

    def merged(self, other: "_Sketch") -> "_Sketch":
        shift = max(self.shift, other.shift)
        hashes = np.sort(np.concatenate([self.hashes, other.hashes]), kind="stable")
        return self.coarsened(
            hashes[_firsts(hashes)][:_SKETCH_SIZE],
            shift,
            np.concatenate([side.buckets >> (shift - side.shift) for side in (self, other)]),
            np.concatenate([self.counts, other.counts]),
        )


def _flipped(bits: np.ndarray) -> np.ndarray:
    """The bits of floats as integers in the same order, and back."""
    return bits ^ (bits >> 63) & _SIGN


def _firsts(ordered: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.append(len(ordered) > 0, ordered[1:] != ordered[:-1]))


def _summed(values: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct values in order, their total counts, and where each was first seen."""
    order = np.argsort(values, kind="stable")
    firsts = _firsts(values[order])
    return values[order[firsts]], np.add.reduceat(counts[order], firsts), order[firsts]

"""Finds the records that resemble each other, in memory that does not grow with their number.

Each record is put in several buckets, chosen so that its near copies share at least one. The
buckets are sorted on disk. Records that lie together in one are then compared by their signatures.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from tfrbrowse.pipeline.spilling.partitions import Partitions
from tfrbrowse.storage.spool import Spool

#: The low bits of a key order the records within a bucket, so that likely copies lie together.
ORDER_BITS = np.uint64(16)
#: A record is compared with this many on either side of it, so a crowded bucket costs no more.
_NEIGHBOURS = 4
#: The keys of the other data set bits in a table of 32 MB. A key that finds its bit clear matches
#: nothing, and is not stored: so a small test set is cheap to look for in a large corpus.
_FILTER_BITS = 28
_PAIRS_AT_ONCE = 1 << 14

#: Takes two arrays with a signature in each row, and says which rows belong to copies.
AreAlike = Callable[[np.ndarray, np.ndarray], np.ndarray]


class Fingerprints(NamedTuple):
    """Of the records of one chunk. A record with nothing to compare has no keys."""

    #: For each key, the row of its record.
    rows: np.ndarray
    #: uint64: a hash that names a bucket.
    keys: np.ndarray
    #: uint8, with a row for every record. It has no columns where a shared key is proof enough.
    signatures: np.ndarray


class CopySearch:
    """Add the chunks in order; the records of each side are numbered from 0 as they come.

    With `add_other`, which must come first, it looks for copies of the other data's records.
    Without, it looks for copies of earlier records.
    """

    def __init__(self, folder: str, are_alike: AreAlike | None = None) -> None:
        """With no `are_alike`, two records match if they have a key in common."""
        self._are_alike = are_alike
        self._keys = Partitions(folder)
        self._signatures = Spool(folder)
        self._count = self._other_count = 0
        self._other_buckets: np.ndarray | None = None

    def add_other(self, prints: Fingerprints) -> None:
        if self._other_buckets is None:
            self._other_buckets = np.zeros(2**_FILTER_BITS // 8, np.uint8)
        np.bitwise_or.at(self._other_buckets, *_filter_places(prints.keys))
        self._store(prints)
        self._other_count = self._count

    def add(self, prints: Fingerprints) -> None:
        if self._other_buckets is not None:
            places, bits = _filter_places(prints.keys)
            may_match = self._other_buckets[places] & bits != 0
            prints = prints._replace(rows=prints.rows[may_match], keys=prints.keys[may_match])
        self._store(prints)

    def pairs(self, stop_if_cancelled: Callable[[], None] = lambda: None) -> np.ndarray:
        """Rows of a record and one that it resembles, sorted. A record may be in several."""
        parts = [np.zeros((0, 2), np.int64)]
        for entries in self._keys:
            stop_if_cancelled()
            parts.append(self._confirmed(_distinct(np.concatenate(list(self._close(entries))))))
            # Copies share most of their buckets, so each pair is found many times over.
            if sum(map(len, parts[1:])) > len(parts[0]):
                parts = [_distinct(np.concatenate(parts))]
        return _distinct(np.concatenate(parts)) - [self._other_count, 0]

    def _store(self, prints: Fingerprints) -> None:
        self._keys.add(prints.keys, prints.rows + self._count)
        self._count += len(prints.signatures)
        if self._are_alike and prints.signatures.size:
            self._signatures.append(np.ascontiguousarray(prints.signatures).data)

    def _close(self, entries: np.ndarray) -> Iterator[np.ndarray]:
        """Pairs that lie together in a bucket, each with the later record first."""
        keys, numbers = entries[np.lexsort((entries[:, 1], entries[:, 0]))].T
        numbers = numbers.astype(np.int64)
        buckets = keys >> ORDER_BITS if self._are_alike else keys
        is_ours = numbers >= self._other_count
        is_original = is_ours if self._other_buckets is None else ~is_ours
        ours, originals = np.flatnonzero(is_ours), np.flatnonzero(is_original)
        beside = np.searchsorted(originals, ours)
        # The first of a bucket is tried too: it is the one that a long run of copies should name.
        choices = [np.searchsorted(buckets[originals], buckets[ours])]
        if self._are_alike:
            choices += [beside + step for step in range(-_NEIGHBOURS, _NEIGHBOURS)]
        for choice in choices:
            exists = (choice >= 0) & (choice < len(originals))
            these, those = ours[exists], originals[choice[exists]]
            is_close = (buckets[these] == buckets[those]) & (numbers[these] != numbers[those])
            pairs = np.column_stack([numbers[these[is_close]], numbers[those[is_close]]])
            yield np.sort(pairs, axis=1)[:, ::-1]

    def _confirmed(self, pairs: np.ndarray) -> np.ndarray:
        if not (self._are_alike and self._signatures.size and len(pairs)):
            return pairs
        confirmed = []
        for some in np.array_split(pairs, len(pairs) // _PAIRS_AT_ONCE + 1):
            # Mapped afresh each time, so that the pages which were read are given back.
            signatures = self._signatures.mapped(np.uint8).reshape(self._count, -1)
            confirmed.append(some[self._are_alike(signatures[some[:, 0]], signatures[some[:, 1]])])
        return np.concatenate(confirmed)


def first_matches(pairs: np.ndarray) -> np.ndarray:
    """Of sorted pairs, the first of each record."""
    return pairs[np.unique(pairs[:, 0], return_index=True)[1]]


def copies_of_kept(pairs: np.ndarray) -> np.ndarray:
    """Of sorted pairs within one dataset, a pair for each record that can be left out.

    A record goes only if it resembles one that stays. Otherwise the frames of a video, each like
    the one before, would all be taken for the first.
    """
    may_go = np.isin(pairs[:, 1], pairs[:, 0])
    settled = first_matches(pairs[~may_go])
    open_pairs = pairs[~np.isin(pairs[:, 0], settled[:, 0]) & ~np.isin(pairs[:, 1], settled[:, 0])]
    gone: dict[int, int] = {}
    for record, original in open_pairs.tolist():
        if original not in gone:
            gone.setdefault(record, original)
    return _distinct(np.concatenate([settled, np.array(list(gone.items()), int).reshape(-1, 2)]))


def _filter_places(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each key, a byte of the filter and the mask of a bit in it."""
    bits = (keys >> np.uint64(64 - _FILTER_BITS)).astype(np.int64)
    return bits >> 3, (1 << (bits & 7)).astype(np.uint8)


def _distinct(pairs: np.ndarray) -> np.ndarray:
    """Sorted. This is many times faster than np.unique along an axis."""
    pairs = pairs[np.lexsort((pairs[:, 1], pairs[:, 0]))]
    is_new = np.ones(len(pairs), bool)
    is_new[1:] = (pairs[1:] != pairs[:-1]).any(axis=1)
    return pairs[is_new]

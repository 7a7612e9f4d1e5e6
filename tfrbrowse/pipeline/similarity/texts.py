"""Fingerprints of texts and of token ids: MinHash for near copies, and hashes of passages."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tfrbrowse.codec import arrays
from tfrbrowse.codec.batch import Batch, Column
from tfrbrowse.kernel.library import call
from tfrbrowse.pipeline.chance import mixed
from tfrbrowse.pipeline.similarity.search import ORDER_BITS, Fingerprints
from tfrbrowse.records.record import FeatureKey

#: Texts are compared as sets of their runs of this many words.
SHINGLE_WORDS = 3
#: The share of those runs that near copies have in common (Jaccard's index). It allows about one
#: word in 17 to be changed, or 30% of a text to be cut off.
LEAST_SHARED = 0.7
#: A shared run of this many words is a leak, as in GPT-3's decontamination.
PASSAGE_WORDS = 13
#: As in words.c. The estimate of the share has a standard error of 0.04.
SIGNATURE_BYTES = 128
#: Two texts share a bucket if a band of their signatures is equal: 97% do at LEAST_SHARED.
_BANDS, _BAND_BYTES = 20, 5
_FACTORS = mixed(np.arange(SIGNATURE_BYTES, dtype=np.uint64)).astype(np.uint32) | np.uint32(1)
#: Regular expressions and their replacements, for text that is not ASCII.
_FOLDS = (
    (r"[\x{300}-\x{36f}]", ""),  # Accents.
    (r"[^\x00-\x7f\pL\pN\pM]", " "),  # Punctuation and symbols.
    (r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]", r" \0 "),  # Scripts that have no spaces.
)


class Words(NamedTuple):
    """Record i has the words hashes[offsets[i]:offsets[i + 1]]."""

    hashes: np.ndarray
    offsets: np.ndarray

    @property
    def counts(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def rows(self) -> np.ndarray:
        """The record of each word."""
        return np.repeat(np.arange(len(self.counts)), self.counts)


def words_of(batch: Batch, keys: Sequence[FeatureKey]) -> Words:
    """The words of each record's `keys`, one key after another. A token id counts as a word.

    Letter case, accents, punctuation and spacing make no difference.
    """
    parts = []
    for key in keys:
        column = getattr(batch, key.section).get(key.name)
        if column and "bytes" in column.cells:
            parts.append(_words_of_texts(column))
        if column and "int64" in column.cells:
            parts.append(_words_of_tokens(column))
    if len(parts) == 1:
        return parts[0]
    rows = np.concatenate([np.zeros(0, np.int64), *(part.rows for part in parts)])
    hashes = np.concatenate([np.zeros(0, np.uint64), *(part.hashes for part in parts)])
    counts = np.bincount(rows, minlength=batch.size)
    return Words(hashes[np.argsort(rows, kind="stable")], arrays.offsets_of(counts))


def minhashes(words: Words) -> Fingerprints:
    """For a search with `are_alike`."""
    return _banded(_signatures(words), np.flatnonzero(words.counts))


def joint_minhashes(texts: pa.Array, rows: np.ndarray, count: int) -> Fingerprints:
    """Of `count` records that are alike only if each of their texts is. `rows` has each text's.

    Two sums of MinHashes agree only where all their terms do. So a short text counts as much as a
    long one.
    """
    sums = np.zeros((count, SIGNATURE_BYTES), np.uint8)
    holders, starts = np.unique(rows, return_index=True)
    if len(rows):
        sums[holders] = np.add.reduceat(_signatures(_words_of_each(texts)), starts, dtype=np.uint8)
    return _banded(sums, holders)


def _signatures(words: Words) -> np.ndarray:
    count = len(words.counts)
    shingles, words_left = _runs(words, SHINGLE_WORDS)
    # A text shorter than a shingle is one shingle.
    is_whole = words_left >= np.minimum(SHINGLE_WORDS, words.counts)[words.rows]
    shingles, bounds = shingles[is_whole], arrays.offsets_of(is_whole)[words.offsets]
    signatures = np.empty((count, SIGNATURE_BYTES), np.uint8)
    call("minhash", shingles, len(shingles), bounds, count, _FACTORS, signatures)
    return signatures


def _banded(signatures: np.ndarray, rows: np.ndarray) -> Fingerprints:
    bands = np.zeros((len(rows), _BANDS, 8), np.uint8)
    banded = signatures[rows, : _BANDS * _BAND_BYTES]
    bands[:, :, :_BAND_BYTES] = banded.reshape(-1, _BANDS, _BAND_BYTES)
    bands[:, :, -1] = np.arange(_BANDS)
    keys = mixed(bands.view(np.uint64).ravel()) << ORDER_BITS
    return Fingerprints(np.repeat(rows, _BANDS), keys, signatures)


def are_alike(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    return (ours == theirs).mean(axis=1) >= LEAST_SHARED


def passages(words: Words) -> Fingerprints:
    """A key for each run of PASSAGE_WORDS, for a search with no `are_alike`."""
    runs, words_left = _runs(words, PASSAGE_WORDS)
    is_whole = words_left >= PASSAGE_WORDS
    no_signatures = np.zeros((len(words.counts), 0), np.uint8)
    return Fingerprints(words.rows[is_whole], runs[is_whole], no_signatures)


def _runs(words: Words, length: int) -> tuple[np.ndarray, np.ndarray]:
    """For each word, the hash of the run that it begins, and the words left in its record."""
    size = len(words.hashes)
    words_left = np.repeat(words.offsets[1:], words.counts) - np.arange(size)
    padded = np.append(words.hashes, np.zeros(length, np.uint64))
    runs = words.hashes.copy()
    for step in range(1, length):
        runs *= np.uint64(0x2545F4914F6CDD1D)
        np.add(runs, padded[step : step + size], out=runs, where=words_left > step)
    return mixed(runs), words_left


def _words_of_texts(column: Column) -> Words:
    texts, offsets = column.values_by_record("bytes")
    words = _words_of_each(texts)
    return Words(words.hashes, words.offsets[offsets])


def _words_of_each(texts: pa.Array) -> Words:
    data, bounds = arrays.binary_parts(_folded(texts))
    hashes = np.empty(len(data) // 2 + len(texts), np.uint64)
    ends = np.zeros(len(texts) + 1, np.int64)
    found = call("words", data, len(data), bounds, len(texts), hashes, len(hashes), ends[1:])
    return Words(hashes[:found], ends)


def _words_of_tokens(column: Column) -> Words:
    ids, offsets = column.values_by_record("int64")
    hashes = mixed(arrays.number_parts(ids).view(np.uint64))
    # Repeats of an id count once, so that padding is neither a passage nor most of a text.
    is_kept = np.ones(len(hashes) + 1, bool)
    is_kept[1:-1] = hashes[1:] != hashes[:-1]
    is_kept[offsets] = True
    return Words(hashes[is_kept[:-1]], arrays.offsets_of(is_kept)[offsets])


def _folded(texts: pa.Array) -> pa.Array:
    """Leaves only ASCII for the kernel to put in lower case and to split."""
    if arrays.binary_parts(texts)[0].max(initial=0) < 0x80:
        return texts
    import pyarrow.compute as pc

    try:
        strings = texts.cast(pa.large_string())
    except pa.ArrowInvalid:
        strings = pa.array([text.decode(errors="replace") for text in texts.to_pylist()])
    strings = pc.utf8_lower(pc.utf8_normalize(strings, "NFKD"))
    for pattern, replacement in _FOLDS:
        strings = pc.replace_substring_regex(strings, pattern, replacement)
    return strings.cast(pa.large_binary())

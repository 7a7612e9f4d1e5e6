"""Fingerprints of whole records. Two records are alike only if each compared key is.

So the questions about one picture, or about one long passage, are not copies of each other.
"""

import hashlib
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from tfrbrowse.codec import arrays
from tfrbrowse.codec.batch import Batch, Column
from tfrbrowse.codec.building import batch_of
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.content.kinds.images import image_meaning, load_image
from tfrbrowse.description.model import Description
from tfrbrowse.errors import DataError
from tfrbrowse.pipeline.similarity import pictures, texts
from tfrbrowse.pipeline.similarity.search import ORDER_BITS, Fingerprints
from tfrbrowse.records.record import FeatureKey

Method = Literal["picture", "words", "exact"]

#: A list of frames is compared at these shares of its length.
_FIRST_MIDDLE_AND_LAST = (0.0, 0.5, 1.0)
#: These reach every message after the first in a chat of up to five.
_LATER_MESSAGES = (0.25, 0.5, 0.75, 1.0)
_EXACT_BYTES = 16


class ComparedPart(NamedTuple):
    """One thing that is compared."""

    key: FeatureKey
    method: Method
    #: Which of the key's values it is, as a share of their number. None takes them all.
    at: float | None = None

    @property
    def signature_bytes(self) -> int:
        if self.method == "exact":
            return _EXACT_BYTES
        return pictures.SIGNATURE_BYTES if self.method == "picture" else texts.SIGNATURE_BYTES


def method_of(description: Description, key: FeatureKey) -> Method:
    known = description[key]
    if known.kind == "image":
        return "picture"
    is_words = known.kind in ("text", "json", "tokens") and known.role != "id"
    is_list_of_ids = known.dtype == "int64" and known.shape == (-1,) and known.role is None
    return "words" if is_words or is_list_of_ids else "exact"


@dataclass(frozen=True)
class Likeness:
    parts: tuple[ComparedPart, ...]

    @classmethod
    def of(cls, description: Description, keys: list[FeatureKey]) -> "Likeness":
        parts = []
        for key in keys:
            known, method = description[key], method_of(description, key)
            is_list = known.shape != () or bool(known.group)
            if method == "picture":
                shares = _FIRST_MIDDLE_AND_LAST if is_list else (0.0,)
                parts += [ComparedPart(key, method, share) for share in shares]
                continue
            parts.append(ComparedPart(key, method))
            if is_list and known.is_prose:
                # A long first message that all the chats share must not make them copies.
                parts += [ComparedPart(key, method, share) for share in _LATER_MESSAGES]
        return cls(tuple(parts))

    @property
    def keys(self) -> list[FeatureKey]:
        return list(dict.fromkeys(part.key for part in self.parts))

    def of_keys(self, method: Method) -> list[FeatureKey]:
        return list(dict.fromkeys(part.key for part in self.parts if part.method == method))

    def fingerprints(self, chunk: Chunk, batch: Batch) -> Fingerprints:
        """`batch` has the chunk's compared keys."""
        prints = [_fingerprints(part, chunk, batch) for part in self.parts]
        # Equal records meet even if they have no word or picture to name a bucket by.
        has_value = np.flatnonzero(sum((_value_counts(batch, key) for key in self.keys), 0))
        identities = chunk.identities({key.name for key in self.keys}.__contains__)
        return Fingerprints(
            np.concatenate([has_value, *(part.rows for part in prints)]),
            np.concatenate([identities[has_value, 0] << ORDER_BITS, *(p.keys for p in prints)]),
            np.hstack([part.signatures for part in prints]),
        )

    def are_alike(self, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        alike, start = np.ones(len(ours), bool), 0
        for part in self.parts:
            span = slice(start, start := start + part.signature_bytes)
            if part.method == "picture":
                alike &= pictures.are_alike(ours[:, span], theirs[:, span])
            elif part.method == "words":
                alike &= texts.are_alike(ours[:, span], theirs[:, span])
            else:
                alike &= (ours[:, span] == theirs[:, span]).all(axis=1)
        return alike


def _fingerprints(part: ComparedPart, chunk: Chunk, batch: Batch) -> Fingerprints:
    if part.method == "exact":
        signatures = chunk.identities(part.key.name.__eq__).view(np.uint8)
        return Fingerprints(np.zeros(0, np.int64), np.zeros(0, np.uint64), signatures)
    if part.at is None:
        words = texts.words_of(batch, [part.key])
        return _apart_where_wordless(texts.minhashes(words), words, chunk, part)
    column = _one_value(batch, part.key, part.at)
    if part.method == "words":
        key = FeatureKey("context", part.key.name)
        return texts.minhashes(texts.words_of(batch_of(batch.size, {key.name: column}), [key]))
    values, _ = arrays.list_parts(column.cells["bytes"])
    by_row = zip(column.rows.tolist(), map(_picture_signature, values.to_pylist()), strict=True)
    return pictures.fingerprints(dict(by_row), batch.size)


def _apart_where_wordless(
    prints: Fingerprints, words: texts.Words, chunk: Chunk, part: ComparedPart
) -> Fingerprints:
    """Texts of symbols alone, such as ":)" and ":(", are alike only if they are equal."""
    is_wordless = words.counts == 0
    if is_wordless.any():
        exact = chunk.identities(part.key.name.__eq__).view(np.uint8)[is_wordless]
        prints.signatures[is_wordless] = np.tile(exact, texts.SIGNATURE_BYTES // _EXACT_BYTES)
    return prints


def _picture_signature(value: bytes) -> bytes:
    """A picture that cannot be judged by its look is like only the same bytes."""
    header = image_meaning(value)
    # A thumbnail has 8 bits, in which all pictures of 16 would look white.
    if header and header.shape and header.dtype == "uint8":
        height, width, _ = header.shape
        try:
            image = load_image(value, (pictures.DECODED_SIDE, pictures.DECODED_SIDE))
        except DataError:
            pass
        else:
            thumbnail = pictures.thumbnail_of(image, width, height)
            return pictures.signature_of(thumbnail, pictures.encoding_of(image, width, height))
    return hashlib.shake_128(value).digest(pictures.SIGNATURE_BYTES)


def _value_counts(batch: Batch, key: FeatureKey) -> np.ndarray:
    column = getattr(batch, key.section).get(key.name)
    if column is None:
        return np.zeros(batch.size, np.int64)
    lengths = column.lengths()
    return lengths if column.steps is None else arrays.sums(lengths, column.steps)


def _one_value(batch: Batch, key: FeatureKey, share: float) -> Column:
    """Of each record's bytes values, the one at this share of their number."""
    column = getattr(batch, key.section).get(key.name)
    values, offsets = arrays.binaries_of([]), np.zeros(batch.size + 1, np.int64)
    if column and "bytes" in column.cells:
        values, offsets = column.values_by_record("bytes")
    counts = np.diff(offsets)
    has_value = counts > 0
    places = offsets[:-1] + ((counts - 1) * share).astype(np.int64)
    picked = values.take(arrays.numbers(places[has_value]))
    lists = arrays.lists(picked, arrays.offsets_of(has_value), has_value)
    return Column(has_value, {"bytes": lists})

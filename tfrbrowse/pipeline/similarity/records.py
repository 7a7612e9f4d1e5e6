"""Fingerprints of whole records. Two records are alike only if each compared key is.

So the questions about one picture, or about one long passage, are not copies of each other.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from tfrbrowse.codec import arrays
from tfrbrowse.codec.batch import Batch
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
#: The messages of a chat are dealt out to this many parts. In a shorter chat, each has its own.
_MESSAGE_PARTS = 5
_EXACT_BYTES = 16


class ComparedPart(NamedTuple):
    """One thing that is compared."""

    key: FeatureKey
    method: Method
    #: For frames, which one it is, as a share of their number. For messages, the place of the
    #: first that is dealt to this part. None takes all the values together.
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
    def of(
        cls, description: Description, keys: list[FeatureKey], equal: Sequence[FeatureKey] = ()
    ) -> "Likeness":
        """The `keys` must be alike, and those in `equal` the same."""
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
                # Long messages that all the chats share must not make them copies.
                parts += [ComparedPart(key, method, first) for first in range(_MESSAGE_PARTS)]
        return cls((*parts, *(ComparedPart(key, "exact") for key in equal)))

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
    values, rows = _values_in(part, batch)
    if part.method == "words":
        return texts.joint_minhashes(values, rows, batch.size)
    by_row = zip(rows.tolist(), map(_picture_signature, values.to_pylist()), strict=True)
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


def _values_in(part: ComparedPart, batch: Batch) -> tuple[pa.Array, np.ndarray]:
    """The frames or messages that the part compares, and the row of each."""
    column = getattr(batch, part.key.section).get(part.key.name)
    values, offsets = arrays.binaries_of([]), np.zeros(batch.size + 1, np.int64)
    if column and "bytes" in column.cells:
        values, offsets = column.values_by_record("bytes")
    counts = np.diff(offsets)
    rows = np.repeat(np.arange(batch.size), counts)
    places = np.arange(len(rows)) - offsets[rows]
    if part.method == "words":
        is_chosen = places % _MESSAGE_PARTS == part.at
    else:
        is_chosen = places == ((counts[rows] - 1) * part.at).astype(np.int64)
    return values.take(arrays.numbers(np.flatnonzero(is_chosen))), rows[is_chosen]

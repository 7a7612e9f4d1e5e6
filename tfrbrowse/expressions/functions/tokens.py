"""Text to token ids and back, by a vocabulary."""

from dataclasses import replace
from itertools import groupby

import numpy as np

from tfrbrowse.content.kinds.encoders import NoToken
from tfrbrowse.content.kinds.vocabulary import Vocabulary
from tfrbrowse.content.meaning import Meaning
from tfrbrowse.description.key import KeyDescription
from tfrbrowse.expressions.functions import numbers, texts
from tfrbrowse.expressions.shapes import flattened, unpacked
from tfrbrowse.expressions.syntax import ExpressionError
from tfrbrowse.expressions.values import FLOATS, Mismatch, Unfit, Values, noun


def tokenize(vocabulary: Vocabulary, values: Values, special: bool = True) -> Values:
    ids = flattened(_encoded(vocabulary, values, special), "int64")
    meaning = KeyDescription(content=Meaning("tokens"), vocabulary=vocabulary.path)
    return replace(ids, meaning=meaning)


def token_count(vocabulary: Vocabulary, values: Values, special: bool = True) -> Values:
    return _encoded(vocabulary, values, special).each("int64", len)


def _encoded(vocabulary: Vocabulary, values: Values, special: bool) -> Values:
    """An array of ids in place of each text."""
    encode = vocabulary.encoder if special else vocabulary.bare_encoder
    if encode is None:
        raise ExpressionError(
            f"{vocabulary.path} lists tokens ({vocabulary.kind}), but not how to cut text into "
            "them. Give --vocab the tokenizer.json or the SentencePiece model."
        )

    def ids_of(value: bytes) -> np.ndarray:
        try:
            return np.array(encode(texts.decoded(value)), np.int64)
        except NoToken as error:
            raise Unfit(str(error)) from error

    return texts.of_bytes("objects", ids_of, values)


def lookup(vocabulary: Vocabulary, categories: Values) -> Values:
    """One id for each whole value. An integer is looked up by its digits."""

    def id_of(category: bytes) -> int:
        try:
            return vocabulary.id_of(texts.decoded(category))
        except NoToken as error:
            raise Unfit(str(error)) from error

    if categories.kind in FLOATS:
        raise Mismatch("needs text or an integer, and has a float. Write int(...)")
    ids = numbers.to_text(categories).each("int64", id_of)
    return replace(ids, meaning=KeyDescription(vocabulary=vocabulary.path))


def text(vocabulary: Vocabulary, ids: Values) -> Values:
    """One string for each list or step, without its padding."""
    ids = unpacked(ids)
    if ids.kind not in ("int64", None):
        raise Mismatch(f"needs token ids, and has {noun(ids.kind)}. Check the key's dtype")

    def decode(start: int, end: int) -> bytes:
        kept = vocabulary.unpadded(ids.items[start:end].tolist())
        # What the vocabulary lacks is marked, so that the words around it can still be found.
        pieces = [
            vocabulary.decode([[*run]])[0] if is_known else "\ufffd"
            for is_known, run in groupby(kept, vocabulary.has)
        ]
        return " ".join(pieces).encode(errors="replace")

    starts = Values.single("int64", ids.offsets[:-1], ids.as_cells().record_gaps)
    decoded = starts.each("bytes", decode, Values.single("int64", ids.offsets[1:]))
    return replace(decoded, steps=ids.steps, is_list=ids.steps is not None, rows=1)

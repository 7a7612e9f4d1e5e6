"""Cuts text into token ids, exactly as the library that made a vocabulary does."""

import unicodedata
from collections.abc import Callable, Mapping, Sequence
from typing import Any

Encoder = Callable[[str], Sequence[int]]

#: BERT's tokenizer never splits these, wherever they stand in a text.
_BERT_SPECIALS = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]")


class NoToken(Exception):
    """The vocabulary cannot say this text."""


def compiled(tokenizer: Any) -> Any:
    """From version 1 of the tokenizers library on, only a compiled tokenizer works."""
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


def of(tokenizer: Any, adds_special: bool = True) -> Encoder:
    """Of a compiled tokenizer of the tokenizers library."""

    def encode(text: str) -> Sequence[int]:
        try:
            return tokenizer.encode(text, add_special_tokens=adds_special).ids
        # The library raises plain exceptions.
        except Exception as error:
            raise NoToken(f'the tokenizer refuses "{text[:40]}": {error}') from error

    return encode


def word_pieces(tokens: Sequence[str | None], unknown: str) -> Encoder:
    """BERT's vocab.txt does not say how text was normalised, but its words show it."""
    import tokenizers

    ids = {token: number for number, token in enumerate(tokens) if token is not None}
    # Single letters prove nothing, since a whole alphabet is often added to the words.
    words = [word for token in ids if len(word := token.removeprefix("##")) > 1 and word.isalpha()]
    is_cased = any(word.istitle() for word in words)
    has_accents = any(map(_has_accent, words))
    tokenizer: Any = tokenizers.Tokenizer(tokenizers.models.WordPiece(ids, unk_token=unknown))
    tokenizer.normalizer = tokenizers.normalizers.BertNormalizer(
        lowercase=not is_cased, strip_accents=not (is_cased or has_accents)
    )
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    tokenizer.add_special_tokens([token for token in _BERT_SPECIALS if token in ids])
    return of(compiled(tokenizer))


def keras(config: Mapping[str, Any], words: Mapping[str, int]) -> Encoder:
    """As `texts_to_sequences` of the Keras Tokenizer whose `to_json` gave this config."""
    separator = config.get("split", " ")
    filters = str.maketrans(dict.fromkeys(config.get("filters") or "", separator))
    limit = config.get("num_words")
    kept = {word: number for word, number in words.items() if not limit or number < limit}
    unknown = words.get(config.get("oov_token") or "")

    def encode(text: str) -> list[int]:
        text = text.lower() if config.get("lower", True) else text
        parts = list(text) if config.get("char_level") else text.translate(filters).split(separator)
        ids = (kept.get(part, unknown) for part in parts if part)
        return [number for number in ids if number is not None]

    return encode


def _has_accent(word: str) -> bool:
    letters = "" if word.isascii() else unicodedata.normalize("NFD", word)
    return any(unicodedata.category(letter) == "Mn" for letter in letters)

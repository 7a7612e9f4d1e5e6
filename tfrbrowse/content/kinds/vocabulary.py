"""Token ids to text and back, by any of the usual kinds of vocabulary file."""

import base64
import json
import os
import re
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache, partial
from itertools import groupby, takewhile
from typing import Any

from tfrbrowse.content.kinds import encoders, pieces
from tfrbrowse.content.kinds.encoders import Encoder, NoToken
from tfrbrowse.content.small_files import read_bytes
from tfrbrowse.errors import UsageError
from tfrbrowse.storage.text import decoded, encoding_of

_PADDING = ("[PAD]", "<pad>", "<PAD>", "<|pad|>", "<|padding|>", "<blank>")
_UNKNOWN = ("[UNK]", "<unk>", "<UNK>", "<|unk|>", "[unk]", "<OOV>", "<oov>", "UNK")
_MAX_ID = 1 << 24
#: T5 numbers these down from the top, above the ids of its model.
_T5_SENTINELS = 100
#: It is a protobuf message that starts with a piece: its text, and then a float score.
_SENTENCEPIECE_MODEL = re.compile(rb"\n.\n.[^\x15]{1,64}\x15", re.DOTALL)
#: The start of an object, or of a list of texts. A list of tokens may start with "[PAD]" or "{".
_JSON = re.compile(r"""\s*(\{\s*"(\\.|[^"\\\n])*"\s*:|\[\s*\[?\s*"(\\.|[^"\\\n])*"\s*[,\]])""")


class Vocabulary:
    """`decode_one` turns one list of ids into text. A library gives it, or else a subclass."""

    def __init__(
        self,
        path: str,
        kind: str,
        tokens: Sequence[str | None],
        decode_one: Callable[[list[int]], str],
    ) -> None:
        self._decode_one = decode_one
        self.path = path
        self.kind = kind
        #: By id. None where an id has no token.
        self.tokens = tokens
        #: The lines of its file, if each is one token and perhaps a count.
        self.lines: Sequence[str] = ()
        #: The token that stands for any other, if there is one.
        self.unknown = next((name for name in _UNKNOWN if name in tokens), None)

    def decode(self, rows: list[list[int]]) -> list[str]:
        """The text of each list of ids, all of which must be in the vocabulary."""
        return [self._decode_one(ids) if ids else "" for ids in rows]

    @cached_property
    def encoder(self) -> Encoder | None:
        """None if the file lists tokens, but does not say how to cut text into them."""
        return None

    @cached_property
    def bare_encoder(self) -> Encoder | None:
        """Without the special tokens that a tokenizer.json puts around each text."""
        return self.encoder

    @cached_property
    def ids(self) -> dict[str, int]:
        """A token that is listed twice has its first id. A line such as `Route 66` counts whole."""
        numbered = [*enumerate(self.lines), *enumerate(self.tokens)]
        return {token: number for number, token in reversed(numbered) if token is not None}

    def id_of(self, token: str) -> int:
        if token in self.ids:
            return self.ids[token]
        if self.unknown is None:
            raise NoToken(f'the vocabulary has no "{token[:40]}", and no <unk>')
        return self.ids[self.unknown]

    def has(self, token_id: int) -> bool:
        return 0 <= token_id < len(self.tokens) and self.tokens[token_id] is not None

    @cached_property
    def padding(self) -> int | None:
        return next((self.tokens.index(name) for name in _PADDING if name in self.tokens), None)

    def unpadded(self, ids: Sequence[int]) -> list[int]:
        """Without negative ids and the padding token, or if there is none, trailing zeros."""
        kept = [token for token in ids if token >= 0 and token != self.padding]
        while self.padding is None and kept and kept[-1] == 0:
            kept.pop()
        return kept

    def may_be_ctrl(self, token_id: int) -> bool:
        """CTRL adds up to three tokens after those in its file."""
        return self.kind == "BPE" and 0 <= token_id - len(self.tokens) < 3

    def outside(self, token_id: int) -> str:
        return f"id {token_id} is not in {self.path}, which has {len(self.tokens):,} tokens"


class ListVocabulary(Vocabulary):
    """A text is its pieces end to end, less the space before the first word or after the last."""

    def __init__(self, path: str, tokens: Sequence[str | None], kind: str | None = None) -> None:
        super().__init__(path, kind or pieces.convention(tokens), tokens, self._joined)

    @cached_property
    def encoder(self) -> Encoder | None:
        is_bert = self.kind == "WordPiece" or (self.kind == "word list" and "[CLS]" in self.ids)
        if is_bert and self.unknown:
            return encoders.word_pieces(self.tokens, self.unknown)
        if self.kind == "word list":
            return lambda text: [self.id_of(word) for word in text.split()]
        return None

    @cached_property
    def pieces(self) -> list[bytes]:
        piece = pieces.PIECES[self.kind]
        return [piece(token or "") for token in self.tokens]

    def _joined(self, ids: list[int]) -> str:
        piece = pieces.PIECES[self.kind]
        return self.text(b"".join(piece(self.tokens[number] or "") for number in ids))

    def text(self, joined: bytes) -> str:
        if self.kind not in pieces.EXACT:
            trim = bytes.removeprefix if self.kind in pieces.SPACES_LEAD else bytes.removesuffix
            joined = trim(joined, b" ")
        return joined.decode(errors="replace")


def load_vocabulary(path: str, style: str = "lines") -> Vocabulary:
    """Read once in each process, and again if the file changes."""
    changed = os.path.getmtime(path) if os.path.isfile(path) else None
    return _load(path, style, os.path.abspath(path), changed)


@lru_cache(maxsize=4)
def _load(path: str, style: str, *identity: object) -> Vocabulary:
    """`identity` only tells the cache one file, and one version of it, from another."""
    data = read_bytes(path)
    if not data.strip():
        raise UsageError(f"{path} is empty. Give a vocabulary with --vocab.")
    is_model = _SENTENCEPIECE_MODEL.match(data)
    text = "" if is_model else _text(data, path)
    is_json = _JSON.match(text)
    if style == "ctrl":
        if is_model or is_json:
            raise UsageError(f"The style ctrl needs one token a line, unlike {path}. Leave it out.")
        fields = [line.partition(" ")[0] for line in text.split("\n")]
        return ListVocabulary(path, [*fields, "<unk>", "\n"], "CTRL")
    if is_model:
        return _sentencepiece(path, data)
    if is_json:
        return _from_json(path, text)
    return _from_lines(path, text.rstrip("\n").split("\n"))


def _text(data: bytes, path: str) -> str:
    """Only Unicode: a wrong guess at a code page would give wrong text, and nothing would tell."""
    encoding = encoding_of(data[:4096], path)
    is_wide = encoding.startswith(("utf-16", "utf-32"))
    text = decoded(data, path, encoding if is_wide else "utf-8")
    # Where lines end in LF, a lone CR is a token.
    return text.replace("\r\n", "\n") if "\n" in text.rstrip() else re.sub("\r\n?", "\n", text)


def _from_lines(path: str, lines: list[str]) -> Vocabulary:
    if lines[0].startswith("#version:"):
        raise UsageError(f"{path} lists merges, not ids. Give the vocab.json that goes with it.")
    if lines[0].startswith("### ") and lines[0].endswith("TextEncoder"):
        return _from_tfds(path, lines[0][4:], lines[2:])
    if ranked := _tiktoken(lines):
        return ListVocabulary(path, ranked, "tiktoken")
    if all(re.fullmatch(r"(['\"]).+\1", line) for line in lines):
        # Tensor2Tensor quotes each token, and ends a word with "_".
        tokens = [line[1:-1] for line in lines]
        if not any(token.endswith("_") for token in tokens):
            return ListVocabulary(path, tokens)

        def decode(ids: list[int]) -> str:
            return pieces.tensor2tensor_text([tokens[number] for number in ids])

        return Vocabulary(path, "Tensor2Tensor subwords", tokens, decode)
    if numbered := _numbered(lines):
        return ListVocabulary(path, numbered)
    vocabulary = ListVocabulary(path, _first_fields(lines))
    vocabulary.lines = lines
    return vocabulary


def _from_tfds(path: str, encoder: str, lines: list[str]) -> Vocabulary:
    """Id 0 is padding. After the tokens of the file come single bytes, or the unknown word."""
    if encoder == "TokenTextEncoder":
        return ListVocabulary(path, ["<pad>", *lines, "UNK"], "word list")
    own = [line[1:-1] for line in lines if line[1:-1]] if encoder == "SubwordTextEncoder" else lines
    singles = [f"<0x{byte:02X}>" for byte in range(256)]
    return ListVocabulary(path, ["<pad>", *own, *singles], "TFDS subwords")


def _tiktoken(lines: list[str]) -> list[str | None] | None:
    """Lines of base64 and a rank. Words of four letters would pass for it, but have no `=`."""
    form = re.compile(
        r"((?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=|=)?) (\d{1,7})"
    )
    matches = list(takewhile(bool, map(form.fullmatch, lines)))
    if len(matches) < len(lines) or not any("=" in line[1:] for line in lines):
        return None
    ranks = {base64.b64decode(match[1]): int(match[2]) for match in matches if match}
    return _by_id({pieces.byte_level_token(token): rank for token, rank in ranks.items()})


def _numbered(lines: list[str]) -> list[str | None] | None:
    """Lines of `id<tab>token` or `token id`. Counts never run 0, 1, 2..., each just once."""
    for form in (
        r"(?P<id>[0-9]{1,8})\t(?P<token>[^\t]+).*",
        r"(?P<token>.+)[ \t](?P<id>[0-9]{1,8})",
    ):
        matches = takewhile(bool, map(re.compile(form).fullmatch, lines))
        tokens = {int(match["id"]): match["token"] for match in matches if match}
        if len(tokens) == len(lines) == max(tokens, default=0) + 1 > 1:
            return [tokens[number] for number in range(len(lines))]
    return None


def _first_fields(lines: list[str]) -> list[str]:
    """Lines are `token`, `token count`, or `token<tab>anything`."""
    sample = lines[:: len(lines) // 200 + 1]
    if sum("\t" in line[1:] for line in sample) > 0.8 * len(sample):
        return [line[:1] + line[1:].partition("\t")[0] for line in lines]
    count = re.compile(r"(?<=.) +-?\d[\d.e+-]* *$")
    if sum(count.search(line) is not None for line in sample) > 0.5 * len(sample):
        return [count.sub("", line) for line in lines]
    return [line.rstrip(" ") or line for line in lines]


def _from_json(path: str, text: str) -> Vocabulary:
    try:
        content = json.loads(text)
        if isinstance(content, list):
            # Tokens, or pairs of a token and its score.
            listed = [item[0] if isinstance(item, list) else item for item in content]
            if not all(isinstance(token, str) for token in listed):
                raise ValueError("its items are not all tokens")
            return ListVocabulary(path, listed)
        if isinstance(content.get("model"), dict):
            return _tokenizer(path, content)
        if content.get("class_name") == "Tokenizer":
            return _keras(path, content["config"])
        if all(key.isdecimal() and isinstance(token, str) for key, token in content.items()):
            content = {token: int(key) for key, token in content.items()}
        return ListVocabulary(path, _by_id(content))
    # The tokenizers library raises plain exceptions.
    except Exception as error:
        cause = str(error).partition("\n")[0]
        raise UsageError(
            f"{path} is no vocab.json or tokenizer.json: {cause}. Check --vocab."
        ) from error


def _keras(path: str, config: dict[str, Any]) -> Vocabulary:
    words = json.loads(config["word_index"])
    vocabulary = ListVocabulary(path, _by_id({"<pad>": 0, **words}), "word list")
    vocabulary.encoder, vocabulary.unknown = encoders.keras(config, words), config.get("oov_token")
    return vocabulary


def _tokenizer(path: str, content: dict[str, Any]) -> Vocabulary:
    import tokenizers

    # A file may ask for every text to be cut or padded to one length. That is for `pad` to do.
    padding = content.get("padding") or {}
    whole = json.dumps({**content, "truncation": None, "padding": None})
    tokenizer = encoders.compiled(tokenizers.Tokenizer.from_str(whole))
    decode = partial(tokenizer.decode, skip_special_tokens=False)
    tokens = _by_id(tokenizer.get_vocab())
    vocabulary = Vocabulary(path, "tokenizer.json", tokens, decode)
    vocabulary.encoder = encoders.of(tokenizer)
    vocabulary.bare_encoder = encoders.of(tokenizer, adds_special=False)
    if "pad_id" in padding:
        vocabulary.padding = padding["pad_id"]
    return vocabulary


def _by_id(ids: dict[str, Any]) -> list[str | None]:
    if not all(isinstance(number, int) and 0 <= number < _MAX_ID for number in ids.values()):
        raise ValueError(f"its values are not all ids from 0 to {_MAX_ID:,}")
    tokens: list[str | None] = [None] * (max(ids.values()) + 1)
    for token, number in ids.items():
        tokens[number] = token
    return tokens


def _sentencepiece(path: str, data: bytes) -> Vocabulary:
    import sentencepiece

    try:
        model = sentencepiece.SentencePieceProcessor(model_proto=data)
    except (RuntimeError, OSError, ValueError) as error:
        raise UsageError(f"{path} is a damaged SentencePiece model. Copy it again.") from error
    size = model.get_piece_size()
    tokens = model.id_to_piece(list(range(size)))
    is_t5 = (model.pad_id(), model.eos_id(), model.unk_id(), model.bos_id()) == (0, 1, 2, -1)
    if is_t5:
        tokens += [f"<extra_id_{number}>" for number in reversed(range(_T5_SENTINELS))]

    def decode_with_sentinels(ids: list[int]) -> str:
        texts = []
        for is_in_model, run in groupby(ids, lambda number: number < size):
            numbers = list(run)
            texts += [model.decode(numbers)] if is_in_model else [tokens[n] for n in numbers]
        return " ".join(filter(None, texts))

    decode = decode_with_sentinels if is_t5 else model.decode
    vocabulary = Vocabulary(path, "SentencePiece model", tokens, decode)
    vocabulary.encoder = model.encode
    return vocabulary

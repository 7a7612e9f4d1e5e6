"""The conventions by which tokens join into text."""

import re
import sys
from collections.abc import Callable, Sequence

WORD_START, WORD_END = "▁", "</w>"
_SHOWN = [*range(33, 127), *range(161, 173), *range(174, 256)]
#: In byte-level BPE a printable byte stands for itself, and the others take 256 and onward.
_BYTE_OF = {chr(byte): byte for byte in _SHOWN} | {
    chr(256 + place): byte for place, byte in enumerate(sorted(set(range(256)) - set(_SHOWN)))
}
_CHARACTER_OF = {byte: character for character, byte in _BYTE_OF.items()}


def convention(tokens: Sequence[str | None]) -> str:
    """The one of `PIECES` whose marks the tokens bear most often."""
    text = "\n".join(["", *filter(None, tokens), ""])
    marks = {
        "WordPiece": len(re.findall(r"\n##[^#\n]", text)),
        "BPE": len(re.findall(r"[^@\n]@@\n", text)),
        "SentencePiece": text.count("\n" + WORD_START),
        "BPE </w>": text.count(WORD_END + "\n"),
        "byte-level BPE": len(re.findall(r"\nĠ[^\n]", text)),
    }
    kind = max(marks, key=marks.__getitem__)
    if kind == "BPE </w>" and "Ġ" in text and set(text) - {"\n"} <= _BYTE_OF.keys():
        return "byte-level BPE </w>"
    # A list of whole words may have a few that start with such a mark.
    return kind if marks[kind] * 1000 > len(tokens) else "word list"


def utf8(text: str) -> bytes:
    return text.encode(errors="replace")


def byte_token(token: str) -> bytes | None:
    return bytes.fromhex(token[3:5]) if re.fullmatch(r"<0x[0-9A-F]{2}>", token) else None


def _sentence_piece(token: str) -> bytes:
    is_control = re.fullmatch(r"</?\w+>", token)
    return byte_token(token) or utf8(f" {token}" if is_control else token.replace(WORD_START, " "))


def _bpe(token: str) -> bytes:
    return utf8(token[:-2] if token.endswith("@@") else token + " ")


def _byte_level(token: str) -> bytes:
    """An added token, such as a special one, may be ordinary text."""
    return bytes(map(_BYTE_OF.__getitem__, token)) if set(token) <= _BYTE_OF.keys() else utf8(token)


def _word_piece(token: str) -> bytes:
    return utf8(token[2:] if token.startswith("##") and token[2:] else " " + token)


#: What each token adds to a text. It may be part of a character.
PIECES: dict[str, Callable[[str], bytes]] = {
    "WordPiece": _word_piece,
    "SentencePiece": _sentence_piece,
    "BPE": _bpe,
    "CTRL": _bpe,
    "BPE </w>": lambda token: utf8(token.replace(WORD_END, " ")),
    "byte-level BPE": _byte_level,
    "byte-level BPE </w>": lambda token: _byte_level(token.replace(WORD_END, "Ġ")),
    "tiktoken": _byte_level,
    "TFDS subwords": lambda token: byte_token(token) or utf8(re.sub("_$", " ", token)),
    "word list": lambda token: utf8(token + " "),
}
#: Those whose spaces are all part of the text.
EXACT = ("byte-level BPE", "tiktoken", "TFDS subwords")
SPACES_LEAD = ("WordPiece", "SentencePiece")


def byte_level_token(data: bytes) -> str:
    return data.decode("latin-1").translate(_CHARACTER_OF)


def tensor2tensor_text(tokens: list[str]) -> str:
    """Words end in _ and have escapes. A space lies between two that are letters or digits."""

    def unescaped(match: re.Match[str]) -> str:
        if match[1]:
            return utf8(chr(min(int(match[1]), sys.maxunicode))).decode()
        return "_" if match[0] == r"\u" else "\\"

    text, was_word = [], False
    for escaped in filter(None, "".join(tokens).split("_")):
        word = re.sub(r"\\u|\\\\|\\([0-9]{1,7});", unescaped, escaped)
        text.append(f" {word}" if was_word and word[0].isalnum() else word)
        was_word = word[0].isalnum()
    return "".join(text)

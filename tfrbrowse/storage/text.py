"""Bytes as text, in whatever encoding they were saved."""

import codecs
from collections.abc import Callable

from tfrbrowse.errors import UsageError

#: A few accents or a £ fit several code pages nearly alike, and this is by far the commonest.
#: Unweighted, chardet misreads many Western files, however long they are.
_ODDS: dict[str | None, float] = {"Windows-1252": 1.5}


def encoding_of(sample: bytes, name: str, notify: Callable[[str], None] | None = None) -> str:
    """`notify` hears of an encoding that is a guess. `name` is that of the file."""
    if _is_mostly_utf8(sample):
        return "utf-8"
    import chardet

    era = chardet.EncodingEra.MODERN_WEB
    guesses = chardet.detect_all(
        sample, ignore_threshold=True, encoding_era=era, max_bytes=len(sample) + 1
    )
    guess = max(guesses, key=lambda g: g["confidence"] * _ODDS.get(g["encoding"], 1))["encoding"]
    encoding = "utf-8" if guess is None or guess == "ascii" else codecs.lookup(guess).name
    if notify and not encoding.startswith("utf"):
        notify(f"Read {name} as {encoding}. If it is not, give --encoding.")
    return encoding


def _is_mostly_utf8(sample: bytes) -> bool:
    """For one stray byte, chardet would name a code page, and so garble all the other text."""
    text = sample.decode(errors="replace")
    strays = text.count("\ufffd")
    beyond_ascii = len(text) - len(text.encode("ascii", "ignore")) - strays
    return beyond_ascii > 2 * strays


def decoded(
    data: bytes, name: str, encoding: str | None = None, notify: Callable[[str], None] | None = None
) -> str:
    """A whole file, without its byte-order mark."""
    encoding = encoding or encoding_of(data, name, notify)
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except UnicodeError as error:
        raise UsageError(f"{name}: {error}. Save it as UTF-8.") from None

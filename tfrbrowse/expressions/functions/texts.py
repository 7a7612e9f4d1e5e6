"""Functions of text and other bytes. The operands come aligned."""

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from tfrbrowse.codec import arrays
from tfrbrowse.expressions.shapes import whole_numbers
from tfrbrowse.expressions.syntax import ExpressionError, excerpt
from tfrbrowse.expressions.values import Kind, Mismatch, Unfit, Values, noun

#: RE2 takes \w, \d and \s for ASCII alone. These are what Python takes them for.
_UNICODE_CLASSES = {"w": r"\pL\pN_", "d": r"\p{Nd}", "s": r"\s\v\x85\pZ"}
_ESCAPE_OR_SET = re.compile(r"\\.|\[\^?\]?(\\.|\[:\^?\w+:\]|[^\]])*\]", re.DOTALL)


def expect_text(*operands: Values) -> None:
    for operand in operands:
        if operand.kind not in ("bytes", None):
            raise Mismatch(f"needs text, and has {noun(operand.kind)}. Check the key's dtype")


def decoded(value: bytes) -> str:
    if (text := _as_text(value)) is None:
        raise Unfit(f"{excerpt(value)} is not UTF-8 text")
    return text


def of_bytes(kind: Kind, function: Callable[..., object], *operands: Values) -> Values:
    expect_text(*operands)
    return operands[0].each(kind, function, *operands[1:])


def of_text(function: Callable[[str], str], values: Values) -> Values:
    return of_bytes("bytes", lambda value: function(decoded(value)).encode(), values)


def characters(values: Values) -> Values:
    """Bytes that are not text are counted as bytes."""
    return of_bytes("int64", lambda value: len(_as_text(value) or value), values)


def words(values: Values) -> Values:
    """The number of words between white space."""
    return of_bytes("int64", lambda value: len(value.decode(errors="replace").split()), values)


def substring(values: Values, start: Values, stop: Values | None = None) -> Values:
    """Positions count characters, as those of a slice do in Python."""

    def part(value: bytes, start: int, stop: int | None = None) -> bytes:
        return decoded(value)[start:stop].encode()

    expect_text(values)
    ends = [end.holding("int64", whole_numbers(end)) for end in (start, stop) if end]
    return values.each("bytes", part, *ends)


def matches(values: Values, written: Values) -> Values:
    """Arrow's RE2 does the search, so it takes linear time. Bytes that are not text never match."""
    import pyarrow.compute as pc

    pattern = _as_text(written.literal) if isinstance(written.literal, bytes) else None
    if pattern is None:
        raise ExpressionError('matches needs a pattern in quotes, as in matches(name, "^a.*z$").')
    items = values.items.tolist() if values.kind == "bytes" else [b""] * len(values.items)
    is_text = np.array([item.isascii() or _as_text(item) is not None for item in items], bool)
    # The last text is there so that the pattern is checked even where there are no values.
    texts = [item if is_valid else b"" for item, is_valid in zip(items, is_text, strict=True)]
    strings = arrays.binaries_of([*texts, b""]).view(pa.large_string())
    try:
        found = pc.match_substring_regex(strings, _ESCAPE_OR_SET.sub(_for_unicode, pattern))
    except pa.ArrowInvalid as error:
        cause = str(error).removeprefix("Invalid regular expression: ").partition(": ")[0]
        raise ExpressionError(f"the pattern is not valid ({cause}). Correct it.") from None
    expect_text(values)
    holds = arrays.flags(found)[:-1]
    if _needs_python(pattern):
        search = _compiled(pattern).search
        for place, text in enumerate(texts):
            if not text.isascii():
                holds[place] = search(text.decode()) is not None
    return values.test(holds & is_text)


def _for_unicode(match: re.Match[str]) -> str:
    """One escape, or one set of characters in brackets."""
    part = match[0]
    if part.startswith("["):
        return re.sub(r"\\(.)", lambda escape: _UNICODE_CLASSES.get(escape[1], escape[0]), part)
    if members := _UNICODE_CLASSES.get(part[1].lower()):
        return f"[{members}]" if part[1].islower() else f"[^{members}]"
    return part


def _needs_python(pattern: str) -> bool:
    r"""Beyond ASCII, RE2 has no way to say \b, nor \W, \D or \S within brackets."""
    for match in _ESCAPE_OR_SET.finditer(pattern):
        letters = set(re.findall(r"\\(.)", match[0]))
        if letters & set("WDS" if match[0].startswith("[") else "bB"):
            return True
    return False


def _compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.error as error:
        raise ExpressionError(f"the pattern is not valid ({error.msg}). Correct it.") from None


def _as_text(value: bytes) -> str | None:
    try:
        return value.decode()
    except UnicodeDecodeError:
        return None

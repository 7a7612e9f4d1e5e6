"""Text that is not what was meant: wrongly encoded, empty, or a category spelt another way."""

import re
import unicodedata
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tfrbrowse.checks import locators
from tfrbrowse.checks.check import Check, Mark, Subject, fault, is_rare
from tfrbrowse.checks.families.numbers import PLACEHOLDER
from tfrbrowse.codec import arrays
from tfrbrowse.display.values import value_text
from tfrbrowse.expressions.syntax import value_source
from tfrbrowse.findings import LEAVE_OUT, Finding, Fix
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.summaries.summary import Summary
from tfrbrowse.summaries.values import Texts
from tfrbrowse.summaries.view import View

NOT_UTF8 = fault(
    "not_utf8", "error", "Decoding fails, or a tokenizer reads other characters.", proven=True
)
GARBLED = fault(
    "garbled_text", "warning", "It was decoded with the wrong encoding on its way here."
)
EMPTY_TEXT = fault("empty_text", "warning", "The model is asked to learn from nothing.")
SPELLING = fault(
    "rare_spelling", "warning", "A vocabulary takes it for a category of its own.", "not_utf8"
)

#: UTF-8 read as Latin-1 or Windows-1252, and the mark of a character that was lost.
_MOJIBAKE = r"[a-z]Ã[\x{80}-\x{bf}]|Ã[\x{a0}-\x{bf}][a-z]|â€|\x{fffd}"
_REPR = """^b('.*'|".*")$"""
_NO_VALUE = {b"n/a", b"#n/a", b"null", b"nan", b"none", b"<na>", b"undefined", b"?", b"\\n"}
_MOST_CATEGORIES = 1000


class TextValues(Check):
    def __init__(self, subject: Subject) -> None:
        roles = subject.roles
        self.texts, self.prose = roles.texts, roles.prose

    def look(self, view: View) -> Iterator[Mark]:
        for key in self.texts:
            if not (values := view.values(key, "bytes")):
                continue
            texts = values.data
            if key in self.prose:
                is_empty = arrays.flags(pc.match_substring_regex(texts, r"^\s*$"))
                yield Mark(EMPTY_TEXT, (key,), values.rows_with(is_empty), "the text is empty")
            if (is_repr := arrays.flags(pc.match_substring_regex(texts, _REPR))).any():
                shown = value_text(texts[int(is_repr.argmax())].as_py(), 60)
                yield Mark(GARBLED, (key,), values.rows_with(is_repr), f"{shown} is str() of bytes")
            if arrays.binary_parts(texts)[0].max(initial=0) < 0x80:
                continue
            if (invalid := _invalid(texts)).any():
                cause = f"{_around_fault(texts[int(invalid.argmax())].as_py())} is not UTF-8"
                yield Mark(NOT_UTF8, (key,), values.rows_with(invalid), cause)
            valid = arrays.masked(texts, ~invalid).view(pa.large_string())
            if (garbled := arrays.flags(pc.match_substring_regex(valid, _MOJIBAKE))).any():
                shown = value_text(texts[int(garbled.argmax())].as_py(), 60)
                yield Mark(GARBLED, (key,), values.rows_with(garbled), f"{shown} looks garbled")

    def findings(self, subject: Subject, summary: Summary, marked: Any) -> Iterator[Finding]:
        roles = subject.roles
        for one in marked:
            # A key that is often empty is optional.
            is_optional = one.fault is EMPTY_TEXT and not is_rare(one.count, summary.records, 0.2)
            yield one.at("note") if is_optional else one
        for key in self.texts:
            feature = summary.features.get(key)
            texts: Texts | None = feature.by_dtype.get("bytes") if feature else None
            # In a list of words, "The" is no misspelling of "the".
            if not texts or not (
                roles.is_single(key) or key in roles.objects or texts.distinct <= 20
            ):
                continue
            counts = {one.value: one.times for one in texts.top(_MOST_CATEGORIES) if one.is_whole}
            empty = [v for v in counts if v.strip().lower() in _NO_VALUE or not v.strip()]
            # As a category "none" and "" may be meant, unless they are very rare.
            shares = {v: 0.02 if v.strip() in (b"none", b"") else 0.1 for v in empty}
            empty = [v for v in empty if is_rare(counts[v], texts.count, shares[v])]
            if empty := [v for v in empty if v.strip() or key not in self.prose]:
                cause = f"{', '.join(value_text(one) for one in empty[:3])} in place of a value"
                locate = partial(locators.holding, key, "bytes", empty)
                yield Finding(PLACEHOLDER, (key,), cause, LEAVE_OUT, locate=locate)
            if texts.distinct <= min(_MOST_CATEGORIES, texts.count / 3):
                yield from _spellings(key, summary.source_of(key), counts)


def _invalid(texts: pa.Array) -> np.ndarray:
    try:
        texts.cast(pa.large_string())
    except pa.ArrowInvalid:
        return np.array([t.decode(errors="ignore").encode() != t for t in texts.to_pylist()])
    return np.zeros(len(texts), bool)


def _around_fault(text: bytes) -> str:
    try:
        text.decode()
    except UnicodeDecodeError as error:
        text = text[max(0, error.start - 15) : error.start + 15]
    return repr(text)


def _spellings(key: FeatureKey, source: str, counts: dict[bytes, int]) -> Iterator[Finding]:
    """`counts` has the most frequent first."""
    forms = {value: _plain(value) for value in counts}
    common = [value for value in list(counts)[:200] if counts[value] >= 5]
    meant: dict[bytes, bytes] = {}
    for value, count in counts.items():
        for other in common:
            if 3 * count > counts[other]:
                break
            is_same = forms[value] == forms[other] and len(forms[value]) > 1
            if is_same or (10 * count <= counts[other] and _is_slip(forms[value], forms[other])):
                meant[value] = meant.get(other, other)
                break
    if meant:
        shown = [f"{value_text(a, 30)} for {value_text(b, 30)}" for a, b in meant.items()]
        cause = ", ".join(shown[:3]) + f" and {len(shown) - 3:,} more" * (len(shown) > 3)
        pairs = ", ".join(f"{value_source(a)}: {value_source(b)}" for a, b in meant.items())
        fix = Fix((f"{source}={{{pairs}}}.get({source}, {source})",))
        fix = fix if key.section == "context" else LEAVE_OUT
        locate = partial(locators.holding, key, "bytes", list(meant))
        yield Finding(SPELLING, (key,), cause, fix, locate=locate)


def _plain(value: bytes) -> str:
    """Without case, accents, outer spaces, a full stop, or the marks between words."""
    text = unicodedata.normalize("NFKD", value.decode(errors="replace")).casefold()
    text = re.sub(r"(?<=[a-z])[\u0300-\u036f]+|[\ufeff\u200b]", "", text).strip().rstrip(".")
    return re.sub(r"(?<=[^\W\d])[\s_-]+(?=[^\W\d])", "", text)


def _is_slip(typed: str, meant: str) -> bool:
    """One letter lost, doubled or changed, or two swapped, inside a word that is not short."""
    if len(meant) < 5 or abs(len(typed) - len(meant)) > 1 or typed[:1] != meant[:1]:
        return False
    if typed == meant + meant[-1] or (typed == meant[:-1] and len(meant) > 6):
        return meant[-2:].isalpha() and meant[-1] != "s"
    start = next((i for i, (a, b) in enumerate(zip(typed, meant, strict=False)) if a != b), None)
    if start is None or not (typed[start] + meant[start]).isalpha():
        return False
    a, b = typed[start:], meant[start:]
    is_swap = a[:2] == b[1::-1] and a[2:] == b[2:]
    return is_swap or a[1:] == b or a == b[1:] or (a[1:] == b[1:] and len(b) > 2 and start > 2)

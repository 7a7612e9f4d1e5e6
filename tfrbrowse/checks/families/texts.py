"""Text that is not what was meant: wrongly encoded, empty, or a category spelt another way."""

import os
import re
import unicodedata
from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from tfrbrowse.checks import locators
from tfrbrowse.checks.check import (
    Context,
    Counting,
    Mark,
    Results,
    is_minority,
    mark_values,
    some_of,
)
from tfrbrowse.checks.families.numbers import PLACEHOLDER
from tfrbrowse.codec import arrays
from tfrbrowse.display.values import value_text
from tfrbrowse.expressions.syntax import value_source
from tfrbrowse.findings import LEAVE_OUT, Finding, Fix, fault
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.summaries.values import Texts
from tfrbrowse.summaries.view import View

NOT_UTF8 = fault("not_utf8", "error", "Decoding fails, or a tokenizer reads other characters.")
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
_BOILERPLATE_COUNT = 5
#: A name with one other letter is a slip only if it is this many times rarer.
_SLIP_RATIO = 10


class TextValues(Counting[FeatureKey]):
    def __init__(self, context: Context) -> None:
        description = context.description
        self.texts = description.texts
        worded = [key for key in self.texts if description[key].is_prose]
        prose = [key for key in worded if key in description.prose]
        longest = max(prose, key=lambda key: description[key].observed.typical_bytes, default=None)
        roles = ("instruction", "question", "answer")
        #: For each key of sentences, whether a model needs it. Other texts may be optional.
        self.is_needed = {
            key: description[key].role in roles or (key == longest and bool(description.inputs))
            for key in worded + description.with_role("instruction")
        }

    def mark(self, view: View) -> Iterator[Mark]:
        for key in self.texts:
            if not (values := view.values(key, "bytes")):
                continue
            texts = values.data
            if key in self.is_needed:
                is_empty = arrays.matching(texts, r"^\s*$")
                yield mark_values(EMPTY_TEXT, (key,), values, is_empty, "the text is empty")
            if (is_repr := arrays.matching(texts, _REPR)).any():
                cause = f"{value_text(texts[int(is_repr.argmax())].as_py(), 60)} is str() of bytes"
                yield mark_values(GARBLED, (key,), values, is_repr, cause)
            if _is_ascii(texts):
                continue
            if (is_invalid := _invalid(texts)).any():
                cause = f"{_around_fault(texts[int(is_invalid.argmax())].as_py())} is not UTF-8"
                yield mark_values(NOT_UTF8, (key,), values, is_invalid, cause)
            valid = arrays.masked(texts, ~is_invalid).view(pa.large_string())
            if (is_garbled := arrays.matching(valid, _MOJIBAKE)).any():
                cause = f"{value_text(texts[int(is_garbled.argmax())].as_py(), 60)} looks garbled"
                yield mark_values(GARBLED, (key,), values, is_garbled, cause)

    def count(self, view: View) -> Iterator[FeatureKey]:
        """The keys that have valid UTF-8 past ASCII. In others, all may be in one old encoding."""
        for key in self.texts:
            values = view.values(key, "bytes")
            if not values or _is_ascii(values.data):
                continue
            if (arrays.matching(values.data, r"[^\x00-\x7f]") & ~_invalid(values.data)).any():
                yield key

    def findings(self, results: Results, marked: list[Finding]) -> Iterator[Finding]:
        summary = results.summary
        for finding in marked:
            is_common = not results.is_exception(finding)
            is_optional = is_common or not self.is_needed.get(finding.keys[0])
            # Bytes that are seldom UTF-8 may be no text at all.
            is_mixed = finding.keys[0] in self.counts and not is_common
            finding = finding.proven_if(finding.fault == NOT_UTF8 and is_mixed)
            yield finding.noted_if(finding.fault == EMPTY_TEXT and is_optional)
        for key in self.texts:
            feature, known = summary.features.get(key), results.description[key]
            texts: Texts | None = feature.by_dtype.get("bytes") if feature else None
            # In a list of words, "The" is no misspelling of "the".
            is_category = known.observed.is_single or known.role in ("names", "label")
            if not texts or not (is_category or texts.distinct <= 20):
                continue
            top = texts.top(_MOST_CATEGORIES)
            counts = {entry.value: entry.times for entry in top if entry.is_whole}
            empty = [value for value in counts if value.strip().lower() in _NO_VALUE]
            if is_minority(sum(counts[value] for value in empty), texts.count):
                cause = f"{some_of([value_text(value) for value in empty])} in place of a value"
                finding = Finding(PLACEHOLDER, (key,), cause, LEAVE_OUT)
                # A category for the unknown is a sound way to say so. What Python printed is not.
                is_meant = not known.is_prose and {*empty} <= {b"?", b"none", b"None"}
                locator = partial(locators.holding, key, "bytes", empty)
                yield results.to_locate(finding.noted_if(is_meant), locator)
            if key in results.description.inputs + results.description.answers:
                yield from _boilerplate(results, key, texts)
            if texts.distinct <= min(_MOST_CATEGORIES, texts.count / 3):
                yield from _spellings(results, key, counts)


def _boilerplate(results: Results, key: FeatureKey, texts: Texts) -> Iterator[Finding]:
    """A sentence that recurs among texts that otherwise hardly do, such as an error message."""
    if texts.distinct > texts.count / 2 > _BOILERPLATE_COUNT:
        *common, usual = texts.top(4)
        least = max(_BOILERPLATE_COUNT, 3 * usual.times)
        stock = [e for e in common if e.is_whole and e.times >= least and e.value.count(b" ") > 2]
        if stock:
            cause = f"{value_text(stock[0].value, 60)} occurs {stock[0].times:,} times"
            locator = partial(locators.holding, key, "bytes", [entry.value for entry in stock])
            yield results.to_locate(Finding(PLACEHOLDER, (key,), cause, LEAVE_OUT), locator)


def _is_ascii(texts: pa.Array) -> bool:
    return bool(arrays.binary_parts(texts)[0].max(initial=0) < 0x80)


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


def _spellings(results: Results, key: FeatureKey, counts: dict[bytes, int]) -> Iterator[Finding]:
    """`counts` has the most frequent first."""
    forms = {value: _plain(value) for value in counts}
    common = [value for value in list(counts)[:200] if counts[value] >= 5]
    meant: dict[bytes, bytes] = {}
    for value, count in counts.items():
        for other in common:
            if other == value:
                break
            typed, right = forms[value], forms[other]
            is_rare = _SLIP_RATIO * count <= counts[other]
            if (typed == right and len(typed) > 1) or _is_slip(typed, right, is_rare):
                meant[value] = meant.get(other, other)
                break
    if meant:
        shown = [f"{value_text(a, 30)} for {value_text(b, 30)}" for a, b in meant.items()]
        source = results.summary.source_of(key)
        pairs = ", ".join(f"{value_source(a)}: {value_source(b)}" for a, b in meant.items())
        fix = Fix((f"{source}={{{pairs}}}.get({source}, {source})",))
        fix = fix if key.section == "context" else LEAVE_OUT
        finding = Finding(SPELLING, (key,), some_of(shown), fix)
        yield results.to_locate(finding, partial(locators.holding, key, "bytes", list(meant)))


def _plain(value: bytes) -> str:
    """Without case, accents, outer spaces, a full stop, or the marks between words."""
    text = unicodedata.normalize("NFKD", value.decode(errors="replace")).casefold()
    text = re.sub(r"(?<=[a-z])[\u0300-\u036f]+|[\ufeff\u200b]", "", text).strip().rstrip(".")
    return re.sub(r"(?<=[^\W\d])[\s_-]+(?=[^\W\d])", "", text)


def _is_slip(typed: str, meant: str, is_rare: bool) -> bool:
    """Whether, in a word that is not short, two letters are swapped or one is doubled.

    A letter that is lost or changed may make another word, so that must also be rare.
    """
    if len(meant) < 5 or abs(len(typed) - len(meant)) > 1 or typed[:1] != meant[:1]:
        return False
    if any(map(str.isdigit, meant)):
        return False  # In a code, every character counts.
    start = len(os.path.commonprefix([typed, meant]))
    ours, theirs = typed[start:], meant[start:]
    if not (ours[:1] + theirs[:1]).isalpha():
        return False
    if not (ours and theirs):
        is_doubled, is_lost = ours + theirs == meant[start - 1], not ours and len(meant) > 6
        return (is_doubled or (is_lost and is_rare)) and meant[-2:].isalpha() and meant[-1] != "s"
    is_swap = ours == theirs[1::-1] + theirs[2:]
    is_changed = ours[1:] == theirs[1:] and len(theirs) > 2 and start > 2
    return is_swap or (is_rare and (is_changed or ours[1:] == theirs or ours == theirs[1:]))

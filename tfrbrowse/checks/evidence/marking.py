"""A key's values as a line of text, with the value at fault or a shared passage marked."""

import os
import re
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from itertools import groupby
from typing import TypeVar

from tfrbrowse.content.kinds.vocabulary import Vocabulary, load_vocabulary
from tfrbrowse.description.model import Description
from tfrbrowse.display.cells import cell_text
from tfrbrowse.display.prose import record_text, token_spans
from tfrbrowse.display.safe import safe
from tfrbrowse.display.spans import Span
from tfrbrowse.display.values import counted, feature_text
from tfrbrowse.errors import TfrbrowseError
from tfrbrowse.records.record import Feature, FeatureKey, Record

#: The roles of spans, besides "" and "dim".
AT_FAULT, SHARED = "error", "shared"
_TEXT_WIDTH, _LIST_WIDTH, _ITEM_WIDTH = 240, 70, 60
#: How many items show on each side of the one at fault.
_NEIGHBOURS, _NEIGHBOURING_TOKENS = 2, 8
_COUNTED_BY_EYE = 4
#: Texts that are no copies seldom share a run of this many words.
_RUN = 4
_WORDS_BEFORE, _WORDS_SHOWN, _MOST_WORDS = 6, 60, 500_000
#: Chinese and Japanese have no spaces, so each character counts as a word.
_WORD = re.compile(r"\s*(?:[\u3000-\u9fff]|[^\s\u3000-\u9fff]{1,40})")
_Unit = TypeVar("_Unit")


def items_of(
    record: Record, key: FeatureKey, description: Description
) -> tuple[int, Callable[[int], Feature]]:
    """How many steps, boxes or values the key has, as a finding counts them, and each of them."""
    features = record.features(key) or []
    if key.section == "sequence" or not features:
        return len(features), features.__getitem__
    (dtype, values), known = features[0], description[key]
    width = (known.values_per_item or 1) if known.group or known.role == "box" else 1
    return -(-len(values) // width), lambda n: Feature(dtype, values[n * width : (n + 1) * width])


def whole(record: Record, key: FeatureKey, description: Description, role: str = "") -> list[Span]:
    """As the table shows it. Only one short value is marked as a whole."""
    if record.features(key) is None:
        return [("absent", role or "dim")]
    count, item = items_of(record, key, description)
    noun = "step" if key.section == "sequence" else "item" if description[key].group else "value"
    length = (f" ({counted(count, noun)})", "dim")
    if vocabulary := _vocabulary(key, description):
        spans = record_text(record, key, description, vocabulary, _WORDS_SHOWN)[0]
        return [*((safe(text), style) for text, style in spans), length, _named(vocabulary)]
    is_text = key in description.texts
    if is_text and count > 1 and all(item(n).values[:] == item(0).values[:] for n in range(count)):
        return [(feature_text(item(0), _TEXT_WIDTH), role), (f" ({count:,} times)", "dim")]
    text = cell_text(record, key, _TEXT_WIDTH if is_text else _LIST_WIDTH, description)
    if count <= 1:
        return [(text, role if len(text) <= _LIST_WIDTH else "")]
    return (
        [(text, "")]
        if description[key].is_picture or count <= _COUNTED_BY_EYE
        else [(text, ""), length]
    )


def around(
    record: Record, key: FeatureKey, description: Description, position: int, role: str
) -> list[Span]:
    """The item at `position`, as it is stored, among its neighbours."""
    count, item = items_of(record, key, description)
    if not 0 <= position < count or count == 1 and not position:
        return whole(record, key, description, role)
    known = description[key]
    if known.role == "box":
        return [(feature_text(item(position), _ITEM_WIDTH), role)]
    reach = _NEIGHBOURING_TOKENS if known.kind == "tokens" else _NEIGHBOURS
    if len(item(position).values) > 1 or (known.dtype == "bytes" and key not in description.texts):
        reach = 0
    shown = range(max(0, position - reach), min(count, position + reach + 1))
    vocabulary = _vocabulary(key, description)
    spans: list[Span] = [("… " if shown.start else "", "dim")]
    for number in shown:
        values = item(number).values
        text = feature_text(item(number), _TEXT_WIDTH if number == position else 24)
        if (
            vocabulary
            and len(values) == 1
            and item(number).dtype == "int64"
            and vocabulary.has(values[0])
        ):
            word = safe(vocabulary.tokens[values[0]] or "", 30)
            text = f"{text} {word}" if number == position else word
        spans += (text, role if number == position else ""), (" ", "")
    return [*spans, (f"{'… ' if shown.stop < count else ''}(at {position:,}, of {count:,})", "dim")]


def shared(
    ours: Record, theirs: Record, key: FeatureKey, description: Description
) -> list[list[Span]] | None:
    """Both texts from where their longest shared passage starts. None if there is no such text."""
    values = [
        [v for f in record.features(key) or () for v in f.values] for record in (ours, theirs)
    ]
    if key in description.tokens and all(isinstance(v[0], int) for v in values if v):
        vocabulary = _vocabulary(key, description)

        def spelt(ids: Sequence[int]) -> str:
            spans = (
                token_spans(ids, vocabulary)[0] if vocabulary else [(" ".join(map(str, ids)), "")]
            )
            return " " + "".join(text for text, _ in spans)

        ids = [
            vocabulary.unpadded(side) if vocabulary else _without_padding(side) for side in values
        ]
        passages = _passages(ids, lambda token: token, spelt)
        return (
            [[*spans, _named(vocabulary)] for spans in passages]
            if passages and vocabulary
            else passages
        )
    if not description[key].is_prose:
        return None
    texts = (b" ".join(dict.fromkeys(v for v in side if isinstance(v, bytes))) for side in values)
    words = [_WORD.findall(text.decode(errors="replace"))[:_MOST_WORDS] for text in texts]
    return _passages(words, lambda word: re.sub(r"\W", "", word.casefold()), "".join)


def _passages(
    sides: list[list[_Unit]],
    plain: Callable[[_Unit], Hashable],
    spelt: Callable[[Sequence[_Unit]], str],
) -> list[list[Span]] | None:
    size = max(1, min(_RUN, *map(len, sides)))
    plains = [list(map(plain, side)) for side in sides]
    runs = [list(zip(*(side[shift:] for shift in range(size)), strict=False)) for side in plains]
    common = set(runs[0]) & set(runs[1])
    if not common:
        return None
    stretches = groupby(range(len(runs[0])), lambda place: runs[0][place] in common)
    longest = max((list(places) for is_common, places in stretches if is_common), key=len)
    lines = []
    for side, own_runs, start in zip(
        sides, runs, [longest[0], runs[1].index(runs[0][longest[0]])], strict=True
    ):
        is_shared = [False] * len(side)
        for place, run in enumerate(own_runs):
            if run in common:
                is_shared[place : place + size] = [True] * size
        first = max(0, start - _WORDS_BEFORE)
        shown = range(first, min(len(side), first + _WORDS_SHOWN))
        spans: list[Span] = [("…" if first else "", "dim")]
        for is_marked, places in groupby(shown, is_shared.__getitem__):
            text = " ".join(spelt([side[place] for place in places]).split())
            spans += (safe(text), SHARED if is_marked else ""), (" ", "")
        rest = "… " if shown.stop < len(side) else ""
        lines.append([*spans, (f"{rest}({sum(is_shared):,} of {len(side):,} shared)", "dim")])
    return lines


def _without_padding(ids: list[int]) -> list[int]:
    """Two rows that end in a run of one id share no passage by that."""
    end = len(ids)
    while end > 1 and ids[end - 1] == ids[end - 2]:
        end -= 1
    return ids[:end]


def _named(vocabulary: Vocabulary) -> Span:
    """One that was found beside the data may be the wrong one."""
    return f" by {safe(os.path.basename(vocabulary.path), 60)}", "dim"


def _vocabulary(key: FeatureKey, description: Description) -> Vocabulary | None:
    if key in description.tokens and (path := description.vocabulary_of(key)):
        with suppress(TfrbrowseError):
            return load_vocabulary(path)
    return None

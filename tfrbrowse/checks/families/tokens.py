"""Token ids that no model can take, masks that disagree with them, and nothing to learn."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from tfrbrowse.checks import locators
from tfrbrowse.checks.check import PARTLY, Check, Mark, Subject, fault
from tfrbrowse.checks.families.numbers import fences
from tfrbrowse.codec import arrays
from tfrbrowse.content.kinds.vocabulary import load_vocabulary
from tfrbrowse.display.schema_text import percent_text
from tfrbrowse.expressions.syntax import key_source
from tfrbrowse.findings import LEAVE_OUT, Finding
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.summaries.roles import Roles
from tfrbrowse.summaries.sequences import IGNORED, Habits, Spans, habits_of
from tfrbrowse.summaries.summary import Summary
from tfrbrowse.summaries.view import NO_ROWS, Values, View

OUTSIDE = fault("token_out_of_range", "error", "The embedding fails on a CPU, and is 0 on a GPU.")
EMPTY = fault("tokens_empty", "error", "Attention over nothing is NaN.", "mixed_dtype")
MASK = fault(
    "mask_mismatch",
    "error",
    "The model attends to padding, or misses words.",
    "tokens_empty",
    proven=True,
)
UNKNOWN = fault("tokens_unknown", "warning", "The text is lost: is the tokenizer the right one?")
NOTHING = fault(
    "nothing_to_learn", "error", "A mean over no labels is NaN.", "tokens_empty mixed_dtype"
)
UNFRAMED = fault(
    "special_token_missing",
    "warning",
    "The model is used to it, and may never learn to stop.",
    "tokens_* token_* mask_mismatch odd_length unequal_lengths nothing_to_learn",
)
POSITION = fault("position_outside", "error", "The answer lies in the padding.", "tokens_empty")
CUT = fault(
    "tokens_truncated", "note", "The end of the text, perhaps the answer, is lost.", "odd_*"
)

_WEIGHTS = re.compile(
    r"(^|_)(masked_lm_weights|loss_(weights|mask)|(label|target)_(weights?|mask))$"
)
_SEGMENTS = re.compile(r"(^|_)(segment_ids|type_ids|(input|attention)_mask)$")
_POSITIONS = ("start_positions", "end_positions", "masked_lm_positions")


class Tokens(Check):
    def __init__(self, subject: Subject) -> None:
        roles = subject.roles
        path = roles.meanings.view.vocab or (roles.tokens and roles.meanings.vocabulary_beside())
        vocabulary = load_vocabulary(path) if path else None
        self.path = path
        keys = [key for key in roles.tokens if roles.sample.values(key, "int64")]
        self.habits = {key: habits_of(roles, key, vocabulary) for key in keys}
        lists = self.lists = [k for k in roles.sample.columns if keys and not roles.is_single(k)]
        self.weights = [key for key in lists if _WEIGHTS.search(key.name)]
        self.labels = [key for key in lists if key in roles.labels]
        self.segments = [
            key for key in lists if _SEGMENTS.search(key.name) and _is_binary(roles, key)
        ]
        #: By key, how many records have each number of tokens.
        self.lengths: dict[FeatureKey, Counter[int]] = {key: Counter() for key in keys}
        #: Keys in which the padding's id also stands among the tokens.
        self.ambiguous: set[FeatureKey] = set()

    def look(self, view: View) -> Iterator[Mark]:
        for key, habits in self.habits.items():
            if ids := view.values(key, "int64"):
                yield from self._of_ids(view, key, ids, habits)
        for key in self.segments:
            if values := view.values(key, "int64"):
                rows = values.rows_with((values.data < 0) | (values.data > 1))
                yield Mark(OUTSIDE, (key,), rows, "the others have only 0 and 1")
        for key in self.weights + self.labels:
            if values := view.values(key, "float", "int64"):
                nothing = 0 if key in self.weights else IGNORED
                rows = np.setdiff1d(values.holders, values.rows_with(values.data != nothing))
                yield Mark(NOTHING, (key, *self.habits), rows, f"every value is {nothing}")

    def _of_ids(self, view: View, key: FeatureKey, ids: Values, habits: Habits) -> Iterator[Mark]:
        data, holders, (starts, stops) = ids.data, ids.holders, Spans.of(ids, habits.pad)
        is_bad = (
            (data < 0) & ~(np.isin(data, (IGNORED, -1)) & habits.is_answer) & (data != habits.pad)
        )
        if (is_bad := is_bad | (data >= (habits.limit or 2**63 - 1))).any():
            cause = f"id {data[is_bad.argmax()]} is "
            cause += (
                f"not in {self.path}, which has {habits.limit:,}" if habits.limit else "negative"
            )
            yield Mark(OUTSIDE, (key,), ids.rows_with(is_bad), cause)
        special = [
            one for one in (habits.pad, habits.first, habits.last, IGNORED) if one is not None
        ]
        words = arrays.sums(~np.isin(data, special), ids.offsets)
        is_empty = words == 0
        if habits.is_answer:
            cause = "it has no token to predict"
            yield Mark(NOTHING, (key, *self.habits), holders[is_empty], cause)
        else:
            cause = "it has no tokens but padding and special ones"
            yield Mark(EMPTY, (key, *self.lists), holders[is_empty], cause)
        if not len(data):
            return
        if habits.unknown is None:
            # Whatever the unknown token's id is, text that is mostly unknown repeats it.
            is_unknown = (data == np.roll(data, 1)) & (data != habits.pad) & (data >= 0)
            cause = "most of its tokens repeat the one before, as unknown tokens do"
        else:
            is_unknown = data == habits.unknown
            cause = f"most of its tokens are unknown, id {habits.unknown}"
        unknown = arrays.sums(is_unknown, ids.offsets)
        is_lost = (2 * unknown > words) & (unknown > (2 if habits.unknown else 4))
        is_lost |= (
            (unknown == words) & ~is_empty & (habits.unknown is not None and habits.is_answer)
        )
        yield Mark(UNKNOWN, (key,), holders[is_lost], cause)
        is_cut = stops == ids.offsets[1:]
        for end, usual, places in ("start", habits.first, starts), ("end", habits.last, stops - 1):
            # A text that fills its list may have lost its end on purpose.
            is_exempt = is_empty | (is_cut & (end == "end") & (stops - starts >= 32))
            if usual is not None:
                rows = holders[(data[places] != usual) & ~is_exempt]
                yield Mark(
                    UNFRAMED, (key,), rows, f"it does not {end} with id {usual} as others do"
                )
        if habits.mask:
            yield from _of_mask(view, key, ids, habits, starts, stops)
        if key.name.startswith("input") and key.section == "context":
            reach = np.full(view.size, np.iinfo(np.int64).max)
            reach[holders] = stops - ids.offsets[:-1]
            yield from _of_positions(view, key, reach)

    def measure(self, view: View) -> dict[FeatureKey, tuple[Counter[int], bool]]:
        found = {}
        for key, habits in self.habits.items():
            if ids := view.values(key, "int64"):
                starts, stops = Spans.of(ids, habits.pad)
                is_inside = (stops - starts).sum() > np.count_nonzero(ids.data != habits.pad)
                found[key] = Counter((stops - starts).tolist()), bool(is_inside)
        return found

    def merge(self, places: Any, numbers: np.ndarray, measured: Any) -> None:
        for key, (lengths, is_ambiguous) in measured.items():
            self.lengths[key].update(lengths)
            self.ambiguous |= {key} if is_ambiguous else set()

    def findings(self, subject: Subject, summary: Summary, marked: Any) -> Iterator[Finding]:
        for one in marked:
            # Tags and durations are named like tokens, and repeat by nature.
            is_guess = one.fault is UNKNOWN and self.habits[one.key].unknown is None
            one = one.at("note") if is_guess and one.count > summary.records / 5 else one
            is_unsafe = one.fault is MASK and not self.ambiguous.isdisjoint(one.keys)
            yield replace(one, fix=LEAVE_OUT) if is_unsafe else one
        for key, habits in self.habits.items():
            numbers = summary.features[key].by_dtype.get("int64") if self.lengths[key] else None
            if not (numbers and numbers.finite):
                continue
            values, counts = numbers.distribution()
            if not self.path and numbers.high > (fence := fences(values, counts, 3)[1]):
                cause = f"id {numbers.high} is far above the others"
                locate = partial(locators.beyond, key, "int64", -np.inf, fence)
                yield Finding(OUTSIDE, (key,), cause, LEAVE_OUT, locate=locate)
            if habits.is_text:
                yield from _truncated(key, habits, self.lengths[key])
        if self.habits and not self.path:
            kind = replace(PARTLY, why="An id just past its end goes unseen. Give --vocab.")
            yield Finding(kind, tuple(self.habits), "the ids were not checked against a vocabulary")


def _is_binary(roles: Roles, key: FeatureKey) -> bool:
    values = roles.sample.values(key, "int64")
    return bool(values and len(values.rows_with(values.data > 1)) < roles.sample.size / 10)


def _of_mask(
    view: View, key: FeatureKey, ids: Values, habits: Habits, starts: np.ndarray, stops: np.ndarray
) -> Iterator[Mark]:
    assert habits.mask
    rows, lists = view.side_by_side((key, "int64"), (habits.mask, "int64"))
    if not len(rows):
        return
    places, lengths = np.arange(len(ids.data)), np.diff(ids.offsets)
    is_inside = places >= np.repeat(starts - habits.pad_ends, lengths)
    is_inside &= places < np.repeat(stops + habits.pad_ends, lengths)
    is_inside = is_inside[
        (view.counts(habits.mask, "int64") == view.counts(key, "int64"))[ids.rows]
    ]
    is_wrong = np.where(lists[1] == 0, lists[0] != habits.pad, ~is_inside)
    put = f"{key_source(habits.mask.name)}={key_source(key.name)} != {habits.pad}"
    can_mend = key.section == "context" and not habits.pad_ends
    cause = f"it disagrees with the padding of {key.name}, id {habits.pad}"
    yield Mark(MASK, (habits.mask, key), np.unique(rows[is_wrong]), cause, (put,) * can_mend)


def _of_positions(view: View, key: FeatureKey, reach: np.ndarray) -> Iterator[Mark]:
    start, end, _ = keys = [FeatureKey("context", name) for name in _POSITIONS]
    for one in keys:
        if values := view.values(one, "int64"):
            rows = values.rows_with((values.data >= reach[values.rows]) | (values.data < -1))
            yield Mark(POSITION, (one, key), rows, f"it points past the tokens of {key.name}")
    rows = np.flatnonzero(view.singles(start) > view.singles(end))
    yield Mark(POSITION, (start, key), rows, f"it is after {end.name}")


def _truncated(key: FeatureKey, habits: Habits, lengths: Counter[int]) -> Iterator[Finding]:
    """Cutting heaps records up at one length, which nearly none pass."""
    total, longest = lengths.total(), sorted(lengths)[-3:]
    most = max(longest, key=lengths.__getitem__)
    below = sum(lengths[most - step] for step in range(1, 9)) / 8
    if most >= 8 and 2 * below + 2 < lengths[most] < total - sum(
        lengths[n] for n in longest if n > most
    ):
        cause = f"{percent_text(lengths[most], total)} of the records fill all {most:,} places"
        locate = partial(_of_length, key, habits.pad, most)
        yield Finding(CUT, (key,), cause + ", so were probably cut", locate=locate)


def _of_length(key: FeatureKey, pad: int | None, length: int, view: View) -> np.ndarray:
    if not (ids := view.values(key, "int64")):
        return NO_ROWS
    starts, stops = Spans.of(ids, pad)
    return ids.holders[stops - starts == length]

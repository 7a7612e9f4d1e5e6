"""Token ids that no model can take, masks that disagree with them, and nothing to learn."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from tfrbrowse.checks.check import (
    Context,
    Counting,
    Mark,
    Results,
    is_rule,
    mark_rows,
    mark_values,
    not_checked,
    usual_trait,
)
from tfrbrowse.checks.contents import count_in_lists
from tfrbrowse.checks.measures.words import TOKEN_OUT_OF_RANGE, TOKENS_UNKNOWN
from tfrbrowse.content.kinds.vocabulary import Vocabulary, load_vocabulary
from tfrbrowse.description.conventions import is_named
from tfrbrowse.expressions.syntax import key_source
from tfrbrowse.findings import LEAVE_OUT, Finding, fault
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.summaries.view import NO_ROWS, Values, View

EMPTY = fault("tokens_empty", "error", "Attention over nothing is NaN.", "mixed_dtype")
MASK = fault(
    "mask_mismatch",
    "error",
    "The model attends to padding or learns from it, or it misses words.",
    "tokens_empty",
)
NOTHING = fault(
    "nothing_to_learn", "error", "A mean over no labels is NaN.", "tokens_empty mixed_dtype"
)
UNFRAMED = fault(
    "special_token_missing",
    "warning",
    "The model is used to it, and may never learn to stop.",
    "tokens_* token_* mask_mismatch odd_length unequal_lengths nothing_to_learn",
)
PACKING = fault(
    "packing_mismatch", "error", "Packed documents attend to each other.", "tokens_empty"
)

#: The label that a loss passes over, by convention.
IGNORED = -100
_UNKNOWN_NAMES = ("[UNK]", "<unk>", "<UNK>", "<|unk|>")
#: The ids that start or end a text in SentencePiece, T5 and BERT.
_FRAME_IDS = (0, 1, 2, 3, 101, 102)
#: A text that fills a list of this length may have lost its end on purpose.
_SHORTEST_CUT = 32
#: The places of a longer list than this are not followed one by one, to spare memory.
MOST_PLACES = 1 << 22


@dataclass(frozen=True)
class Padding:
    """How the lists under a key of tokens are filled up to one length."""

    key: FeatureKey
    token: int = 0
    mask: FeatureKey | None = None
    #: Whether the mask covers a first padding token, which then marks the end of the text.
    ends_text: bool = False

    @classmethod
    def of(cls, context: Context, key: FeatureKey) -> "Padding":
        sample, vocabulary = context.sample, _vocabulary(context, key)
        mask = next(iter(context.description.with_role("padding_mask", of=key)), None)
        token = (vocabulary.padding if vocabulary else 0) or 0
        if not (ids := sample.values(key, "int64")):
            return cls(key, token, mask)
        lasts = ids.offsets[1:][np.diff(ids.offsets) > 1] - 1
        pads = ids.data[lasts][ids.data[lasts] == ids.data[lasts - 1]]
        lists = sample.side_by_side((key, "int64"), (mask, "int64"))[1] if mask else []
        if lists:
            pads = lists[0][lists[1] == 0][:100_000]
        usual = usual_trait(pads.tolist()) if len(pads) > 0.1 * len(ids.holders) else None
        token = token if usual in (None, IGNORED) else usual or 0
        covered = np.count_nonzero((lists[0] == token) & (lists[1] != 0)) if lists else 0
        return cls(key, token, mask, bool(covered > len(ids.holders) / 2))

    def spans(self, ids: Values) -> tuple[np.ndarray, np.ndarray]:
        """For each list, where in `ids.data` its tokens start and stop, or twice 0."""
        is_real = (ids.data != self.token) & (ids.data != IGNORED)
        is_edge = np.diff(is_real, prepend=False, append=False)
        is_edge[ids.offsets] = True
        edges = np.flatnonzero(is_edge)
        is_real_run = is_real[edges[:-1]]
        starts, stops = np.append(edges[:-1][is_real_run], 0), np.append(edges[1:][is_real_run], 0)
        bounds = starts[:-1].searchsorted(ids.offsets)
        is_filled = np.diff(bounds) > 0
        first_starts, last_stops = starts[bounds[:-1]], stops[bounds[1:] - 1]
        return np.where(is_filled, first_starts, 0), np.where(is_filled, last_stops, 0)

    def ends(self, view: View) -> np.ndarray:
        """For each row, the place after its last token, or NaN."""
        ends = np.full(view.size, np.nan)
        if ids := view.values(self.key, "int64"):
            ends[ids.holders] = (self.spans(ids)[1] - ids.offsets[:-1]).clip(0) + self.ends_text
        return ends

    def beside(self, view: View, other: FeatureKey) -> tuple[np.ndarray, ...]:
        """Where both lists are as long: each value's row, its id, the other key's value, and
        whether it lies outside the text."""
        ids, values = view.values(self.key, "int64"), view.values(other, "int64", "float")
        if not (ids and values) or len(ids.data) > MOST_PLACES:
            return NO_ROWS, NO_ROWS, NO_ROWS, np.zeros(0, bool)
        (starts, stops), lengths = self.spans(ids), np.diff(ids.offsets)
        places = np.arange(len(ids.data))
        is_outside = places < np.repeat(starts - self.ends_text, lengths)
        is_outside |= places >= np.repeat(stops + self.ends_text, lengths)
        agrees = view.counts(self.key, "int64") == view.counts(other, "int64", "float")
        kept = agrees[ids.rows]
        return ids.rows[kept], ids.data[kept], values.data[agrees[values.rows]], is_outside[kept]


def _vocabulary(context: Context, key: FeatureKey) -> Vocabulary | None:
    path = context.description.vocabulary_of(key)
    if not path:
        return None
    vocabulary, ids = load_vocabulary(path), context.sample.values(key, "int64")
    is_given = context.description[key].vocabulary or context.job.view.vocab
    # A file that merely lies beside the data is about other data, if most records contradict it.
    outside = ids.rows_with(ids.data >= len(vocabulary.tokens) + 3) if ids else NO_ROWS
    return vocabulary if is_given or 2 * len(outside) <= context.sample.size else None


class _TokenRules:
    """How the lists under one key of tokens are made, going by the sample."""

    def __init__(self, context: Context, key: FeatureKey, ids: Values) -> None:
        description, sample = context.description, context.sample
        self.key, self.padding = key, Padding.of(context, key)
        vocabulary = _vocabulary(context, key)
        self.path = vocabulary.path if vocabulary else None
        ignores = is_rule(len(ids.rows_with(ids.data == IGNORED)), len(ids.holders))
        self.is_answer = key in description.answers or ignores
        #: If not, these are ids picked out of a text, with no start or end of their own.
        self.is_text = not (ignores or is_named("scattered_tokens", key.name))
        beside = description.where(
            lambda known: known.dtype != "bytes" and not known.observed.is_single
        )
        #: For each list that runs beside the tokens, the value that it has in their padding.
        self.fillers: dict[FeatureKey, float] = {}
        self.segments: FeatureKey | None = None
        self.positions: FeatureKey | None = None
        for other in beside[:20] if self.is_text else ():
            if other not in (key, self.padding.mask):
                self._learn_neighbour(sample, other, description[other].of == key.name)

        starts, stops = self.padding.spans(ids)
        is_cut = stops - starts == np.diff(ids.offsets).max()
        is_whole = (stops > 0) & (~is_cut | is_cut.all())
        self.first, self.last = (
            _frame_id(ids, places, vocabulary) if self.is_text and not self.segments else None
            for places in (starts[stops > 0], stops[is_whole] - 1)
        )
        # Without a vocabulary, BERT's and T5's are known by how they frame a text.
        self.unknown = 100 if self.first == 101 else 2 if self.last == 1 else None
        self.limit: int | None = None
        if vocabulary:
            tokens, size = vocabulary.tokens, len(vocabulary.tokens)
            self.unknown = next((tokens.index(n) for n in _UNKNOWN_NAMES if n in tokens), None)
            # CTRL adds up to three tokens after those in its file.
            using = ids.rows_with((ids.data >= size) & (ids.data < size + 3))
            self.limit = size + 3 if vocabulary.kind == "BPE" and len(using) > 2 else size

    def _learn_neighbour(self, sample: View, other: FeatureKey, is_referring: bool) -> None:
        rows, _, values, is_outside = self.padding.beside(sample, other)
        if not len(rows):
            return
        is_first = np.diff(rows, prepend=-1) > 0
        steps = np.diff(values, prepend=0)[~is_first & ~is_outside]
        lists = np.count_nonzero(is_first)
        if is_rule(np.count_nonzero(values[is_first] == 0), lists) and np.mean(steps == 1) > 0.7:
            self.positions = other
        elif is_rule(np.count_nonzero(values[is_first] == 1), lists) and 1 < values.max() < 1000:
            self.segments = other if np.isin(steps, (0, 1)).mean() > 0.95 else self.segments
        filler = usual_trait(values[is_outside][:100_000].tolist())
        if filler is not None:
            # The padding of a translation overlaps that of its source, but starts elsewhere.
            is_last = np.append(~is_outside[:-1] & is_outside[1:] & ~is_first[1:], False)
            sound = np.setdiff1d(rows[is_last], rows[is_outside & (values != filler)])
            is_aligned = is_rule(np.count_nonzero(values[is_last] != filler), is_last.sum())
            is_aligned &= is_rule(len(sound), is_last.sum())
            if is_aligned or (is_referring and filler == 0):
                self.fillers[other] = filler

    def marks(self, view: View, ids: Values, lists: tuple[FeatureKey, ...]) -> Iterator[Mark]:
        key, data, pad = self.key, ids.data, self.padding.token
        is_bad = (data < 0) & (data != pad)
        if self.is_answer:
            is_bad &= (data != IGNORED) & (data != -1)
        if self.limit:
            is_bad |= data >= self.limit
        if is_bad.any():
            first = data[is_bad.argmax()]
            cause = "negative" if first < 0 else f"not in {self.path}, which has {self.limit:,}"
            kind = TOKEN_OUT_OF_RANGE.proven_if(self.limit is not None)
            yield mark_values(kind, (key,), ids, is_bad, f"id {first} is {cause}")

        is_word = (data != pad) & (data != self.first) & (data != self.last) & (data != IGNORED)
        words = count_in_lists(is_word, ids)
        bare = ids.holders[words == 0]
        if self.is_answer:
            yield Mark(NOTHING, (key, *lists), bare, "it has no token to predict")
        else:
            yield Mark(EMPTY, (key, *lists), bare, "it has no tokens but padding and special ones")
        if self.unknown is not None:
            unknown = count_in_lists(data == self.unknown, ids)
            is_lost = (2 * unknown > words) & ((unknown > 2) | self.is_answer & (unknown == words))
            cause = f"most of its tokens are unknown, id {self.unknown}"
            yield Mark(TOKENS_UNKNOWN, (key,), ids.holders[is_lost], cause)

        starts, stops = self.padding.spans(ids)
        is_cut = (stops == ids.offsets[1:]) & (stops - starts >= _SHORTEST_CUT)
        is_cut &= stops - starts == np.diff(ids.offsets).max()
        ends = ("start", self.first, starts, starts + 1), ("end", self.last, stops - 1, stops - 2)
        for end, usual, places, inner in ends:
            if usual is not None:
                is_lacking = (data[places] != usual) & (words > 0) & ~(is_cut & (end == "end"))
                cause = f"it does not {end} with id {usual}, as the others do"
                yield Mark(UNFRAMED, (key,), ids.holders[is_lacking], cause)
                is_doubled = (data[inner.clip(0, len(data) - 1)] == usual) & (words > 0)
                is_doubled &= data[places] == usual
                cause = f"it has id {usual} twice at its {end}"
                yield Mark(UNFRAMED, (key,), ids.holders[is_doubled], cause)
        yield from self._of_neighbours(view)

    def _of_neighbours(self, view: View) -> Iterator[Mark]:
        key, pad, mask = self.key, self.padding.token, self.padding.mask
        cause = f"it disagrees with the padding of {key.name}, id {pad}"
        if mask:
            rows, ids, flags, is_outside = self.padding.beside(view, mask)
            is_wrong = np.where(flags == 0, ids != pad, is_outside)
            can_mend = key.section == "context" and not self.padding.ends_text
            put = (f"{key_source(mask.name)}={key_source(key.name)} != {pad}",) if can_mend else ()
            yield mark_rows(MASK, (mask, key), rows, is_wrong, cause, put)
        for other, filler in self.fillers.items():
            rows, _, values, is_outside = self.padding.beside(view, other)
            is_wrong = is_outside & (values != filler)
            cause = f"it is not {filler:g} in the padding of {key.name}, as the others are"
            yield mark_rows(MASK, (other, key), rows, is_wrong, cause)
        if self.segments:
            yield from _of_packing(view, key, self.segments, self.positions, pad)


def _frame_id(ids: Values, places: np.ndarray, vocabulary: Vocabulary | None) -> int | None:
    """The special token that most lists have at these places. A full stop is not one."""
    usual = usual_trait(ids.data[places].tolist())
    if usual is not None and vocabulary and vocabulary.has(usual):
        return usual if re.fullmatch(r"<.+>|\[.+\]", vocabulary.tokens[usual] or "") else None
    is_added_last = usual is not None and usual >= ids.data[:100_000].max() - 3
    return usual if usual in _FRAME_IDS or is_added_last else None


def _of_packing(
    view: View, key: FeatureKey, segments: FeatureKey, positions: FeatureKey | None, pad: int
) -> Iterator[Mark]:
    """Segments count up from 1, with 0 for padding, and positions count up from 0 in each."""
    rows, lists = view.side_by_side(*((k, "int64") for k in (key, segments, positions or segments)))
    if not len(rows):
        return
    ids, numbers, places = lists
    is_first = np.diff(rows, prepend=-1) > 0
    before = np.where(is_first, 0, np.roll(numbers, 1))
    is_wrong = (numbers != before) & (numbers != before + 1) | (before == 0) & ~is_first
    is_wrong = np.where(numbers == 0, ids != pad, is_wrong)
    cause = f"it does not count the documents of {key.name} from 1, with 0 for the padding"
    yield mark_rows(PACKING, (segments, key), rows, is_wrong, cause)
    if positions:
        expected = np.where(numbers == before, np.roll(places, 1) + 1, 0)
        is_astray = (places != expected) & (numbers > 0) & ~np.isin(rows, rows[is_wrong])
        cause = f"it does not count from 0 in each document of {segments.name}"
        yield mark_rows(PACKING, (positions, segments, key), rows, is_astray, cause)


class TokenIds(Counting[FeatureKey]):
    def __init__(self, context: Context) -> None:
        description, sample = context.description, context.sample
        self.rules = {
            key: _TokenRules(context, key, ids)
            for key in description.tokens
            if (ids := sample.values(key, "int64")) and len(ids.data)
        }
        lists = description.where(lambda known: self.rules and not known.observed.is_single)
        self.lists = tuple(lists)
        #: For each key that says what counts in the loss, its value where nothing does.
        self.nothings = {key: IGNORED for key in lists if key in description.labels}
        self.nothings |= dict.fromkeys(description.with_role("loss_mask"), 0)
        self.binary = [
            key
            for key in description.with_role("segment_ids", "padding_mask")
            if (values := sample.values(key, "int64"))
            if is_rule(sample.size - len(values.rows_with(values.data > 1)), sample.size)
            if all(rules.segments != key for rules in self.rules.values())
        ]

    def mark(self, view: View) -> Iterator[Mark]:
        for key, rules in self.rules.items():
            if (ids := view.values(key, "int64")) and len(ids.data):
                yield from rules.marks(view, ids, self.lists)
        for key in self.binary:
            if values := view.values(key, "int64"):
                is_bad, cause = ~np.isin(values.data, (0, 1)), "the others have only 0 and 1"
                yield mark_values(TOKEN_OUT_OF_RANGE, (key,), values, is_bad, cause)
        for key, nothing in self.nothings.items():
            if values := view.values(key, "float", "int64"):
                rows = values.holders[count_in_lists(values.data != nothing, values) == 0]
                yield Mark(NOTHING, (key, *self.lists), rows, f"every value is {nothing}")

    def count(self, view: View) -> Iterator[FeatureKey]:
        """The keys in which the padding's id also stands among the tokens."""
        for key, rules in self.rules.items():
            if ids := view.values(key, "int64"):
                starts, stops = rules.padding.spans(ids)
                if (stops - starts).sum() > np.count_nonzero(ids.data != rules.padding.token):
                    yield key

    def findings(self, results: Results, marked: list[Finding]) -> Iterator[Finding]:
        for finding in marked:
            if finding.fault == MASK and finding.fix and finding.fix.put:
                is_clear = self.counts.keys().isdisjoint(finding.keys)
                finding = finding.proven_if(True) if is_clear else replace(finding, fix=LEAVE_OUT)
            is_common = not results.is_exception(finding)
            yield finding.noted_if(finding.fault == UNFRAMED and is_common)
        if unchecked := [key for key, rules in self.rules.items() if not rules.path]:
            advice = "An id just past its end goes unseen. Give --vocab."
            cause = "the ids were not checked against a vocabulary"
            if beside := results.description.vocabulary:
                cause += f"; {beside} is too small to be theirs"
            yield not_checked(cause, *unchecked, advice=advice)

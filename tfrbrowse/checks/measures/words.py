"""Measures of categories, texts and token ids."""

from dataclasses import replace

import numpy as np

from tfrbrowse.checks.check import is_rule, usual_trait
from tfrbrowse.checks.contents import count_in_lists, leading
from tfrbrowse.checks.measures.measure import (
    LENGTH,
    Measure,
    Measurer,
    Oddity,
    Readings,
    by_row,
    habit,
)
from tfrbrowse.codec import arrays
from tfrbrowse.findings import fault
from tfrbrowse.pipeline.similarity.texts import words_of
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.summaries.summary import Summary
from tfrbrowse.summaries.view import NO_ROWS, Values, View

TOKEN_OUT_OF_RANGE = fault(
    "token_out_of_range", "error", "The embedding fails on a CPU, and is 0 on a GPU."
)
TOKENS_UNKNOWN = fault(
    "tokens_unknown", "warning", "The text is lost: is the tokenizer the right one?", "tokens_empty"
)

CATEGORY = Measure("value", "category", is_stored=True)
USUAL_FORM = habit("usual form", "it is written in another form than the others")

FAMILIARITY = Measure(
    "words' familiarity",
    "log",
    Oddity("its words are unlike the others', as in another language or vocabulary", 0.25),
)
VARIETY = Measure("share of distinct words", "log", Oddity("it repeats itself", 0.35))
TOKEN_VARIETY = replace(
    VARIETY, low=Oddity("its tokens repeat, as unknown ones do", 0.35, TOKENS_UNKNOWN)
)
COMMONEST = [Measure(f"share of the {rank}commonest word", "linear") for rank in ("", "second ")]
MARKUP = Measure("HTML", "flag", high=Oddity("it has HTML tags or entities, unlike the rest", 0.5))
SPACES = Measure("share of spaces", "linear", Oddity("it is not made of words", 0.07))
CAPITALS, DIGITS = Measure("share of capitals", "linear"), Measure("share of digits", "linear")
NOT_ASCII, MARKS = Measure("share of bytes past ASCII", "linear"), Measure("punctuation", "linear")
HAS_END = Measure("closing punctuation", "flag")

LARGEST_ID = Measure(
    "largest id", "number", high=Oddity("it has an id far above the rest", fault=TOKEN_OUT_OF_RANGE)
)
FIRST_ID, LAST_ID = Measure("first id", "category"), Measure("last id", "category")
_OTHER_SIDE = Oddity("it is padded at the other end than the others")
ENDS_PADDED = Measure("padding at the end", "flag", _OTHER_SIDE, _OTHER_SIDE)
TAKES_TURNS = habit("turns in order", "one value follows itself, where the others take turns")
USUAL_END = habit("usual last value", "it does not end as the others do")
LENGTH_RATIO = Measure(
    "length as a multiple of its partner's",
    "log",
    Oddity("it is far too short for its partner", 0.4),
    Oddity("it is far too long for its partner", 0.4),
)
SAME_WORDS = Measure(
    "share of words that equal its partner's",
    "linear",
    Oddity("it does not repeat its partner, as the others do", 0.5),
    Oddity("it is a copy of its partner", 0.5),
)
_SWAPPED = Oddity("its words are like its partner's, as if the two were swapped")
LIKENESS = Measure("likeness to its own key", "sign", _SWAPPED)

#: A record is described by its first so many words, each hashed to 16 bits. 0 is no word.
_MOST_WORDS = 256
_MOST_ROLES = 4
_BUCKETS = 1 << 16
#: The shares of a shorter text say nothing.
_FEWEST_WORDS = 8
_TAGS = r"p|div|span|br|a|b|i|li|ul|td|tr|html|body|h\d|img|script"
_HTML = rf"</?({_TAGS})\b[^<>]*>|&(amp|lt|gt|quot|nbsp|#\d+);"
#: What a negative number becomes in an unsigned type, and what a large one is clipped to.
_OVERFLOWS = (2**15 - 1, 2**16 - 1, 2**31 - 1, 2**32 - 1)


def _byte_table(characters: bytes) -> np.ndarray:
    return np.isin(np.arange(256), list(characters))


_CHARACTER_CLASSES = {
    SPACES: _byte_table(b" \n\t"),
    CAPITALS: _byte_table(bytes(range(ord("A"), ord("Z") + 1))),
    DIGITS: _byte_table(b"0123456789"),
    NOT_ASCII: np.arange(256) >= 128,
    MARKS: _byte_table(b".,;:!?'\"()-"),
}
_CLOSING = _byte_table(b".!?\"')")
#: A bit for digits, one for letters, and one for each mark that codes and dates are written with.
_FORM_BITS = np.full(256, 2, np.uint16)
_FORM_BITS[_CHARACTER_CLASSES[DIGITS]] = 1
_FORM_BITS[list(b" -/:.,_$%@")] = 4 << np.arange(10)


def category_codes(view: View, key: FeatureKey) -> np.ndarray:
    """For each bytes value, a hash that a float holds exactly."""
    return (view.cells(key)["bytes"].values >> np.uint64(12)).astype(np.float64)


def category_value(summary: Summary, key: FeatureKey, code: float) -> bytes | None:
    """The start of the value that has this code, if it is among the key's common ones."""
    texts = summary.features[key].by_dtype.get("bytes")
    places = np.flatnonzero(texts.tally.values >> np.uint64(12) == code) if texts else NO_ROWS
    return texts.tally.labels[places[0]] if texts and len(places) else None


class CategoryMeasurer(Measurer):
    """Short text: a name, a code or a date. Of a list of them, the first."""

    def __init__(self, key: FeatureKey, sample: View) -> None:
        super().__init__(key)
        self.usual_form: int | None = None
        #: The code that ends most lists of a few values, such as the roles in a chat.
        self.usual_end: float | None = None
        values = sample.values(key, "bytes")
        if values and len(values.data):
            codes = category_codes(sample, key)
            lasts = values.offsets[1:][np.diff(values.offsets) > 1] - 1
            take_turns = np.count_nonzero(codes[1:] == codes[:-1]) < 0.1 * (len(codes) - 1)
            if len(np.unique(codes)) <= _MOST_ROLES and take_turns:
                self.usual_end = usual_trait(codes[lasts].tolist())
            forms, counts = np.unique(_forms(values), return_counts=True)
            usual = int(forms[counts.argmax()])
            # Only dates and numbers have a set form. Names vary, and a hash may have no letter.
            if usual & 1 and not usual & 2 and counts[forms & 2 > 0].sum() < 0.05 * counts.sum():
                self.usual_form = usual

    def measure(self, view: View) -> Readings:
        values = view.values(self.key, "bytes")
        if not values:
            return {}
        is_filled = np.diff(values.offsets) > 0
        firsts = values.offsets[:-1][is_filled]
        codes = category_codes(view, self.key)
        readings = {CATEGORY: codes[firsts]}
        if self.usual_end is not None:
            is_repeat = np.diff(codes, prepend=np.nan) == 0
            is_repeat[firsts] = False
            readings[TAKES_TURNS] = ~np.logical_or.reduceat(is_repeat, firsts)
            readings[USUAL_END] = codes[values.offsets[1:][is_filled] - 1] == self.usual_end
        if self.usual_form is not None:
            forms = _forms(values)[firsts]
            readings[USUAL_FORM] = np.where(forms > 0, forms == self.usual_form, np.nan)
        return by_row(view, values.holders[is_filled], readings)


def _forms(values: Values) -> np.ndarray:
    """For each text, a bit for each kind of character in it."""
    data, bounds = arrays.binary_parts(values.data)
    forms = np.zeros(len(values.data), np.uint16)
    is_filled = np.diff(bounds) > 0
    if is_filled.any():
        forms[is_filled] = np.bitwise_or.reduceat(_FORM_BITS[data], bounds[:-1][is_filled])
    return forms


class _WordMeasurer(Measurer):
    feature_kind = "words"
    variety = VARIETY

    def __init__(self, key: FeatureKey, sample: View) -> None:
        super().__init__(key)
        self.width = _MOST_WORDS
        words = self._table(sample, key)
        self.width = max(1, int(np.count_nonzero(words.any(axis=0))))
        ordered = np.sort(words, axis=1)
        is_new = np.diff(ordered, axis=1, prepend=0) > 0
        #: How many sampled records have each word, and a hash of each of those records.
        self.holders = np.bincount(ordered[is_new], minlength=_BUCKETS).astype(np.uint16)
        self.sampled = self._hashes(words)
        counts = np.bincount(words.ravel(), minlength=_BUCKETS)
        self.commonest = np.argsort(-counts[1:], kind="stable")[: len(COMMONEST)] + 1

    def words(self, view: View) -> Values | None:
        """Numbers that stand for the words."""
        raise NotImplementedError

    @staticmethod
    def _hashes(words: np.ndarray) -> np.ndarray:
        return np.square(words, dtype=np.int64).sum(axis=1)

    def _table(self, view: View, key: FeatureKey) -> np.ndarray:
        table = np.zeros((view.size, self.width), np.uint16)
        if words := self.words(view):
            counts = np.minimum(np.diff(words.offsets), self.width)
            kept = words.data[arrays.runs(words.offsets[:-1], counts)].astype(np.uint64)
            used = arrays.spread(counts, words.holders, view.size)
            is_used = np.arange(self.width) < used[:, None]
            table[is_used] = kept % np.uint64(_BUCKETS - 1) + np.uint64(1)
        return table

    def features(self, view: View) -> np.ndarray:
        return view.once(self._table, self.key)

    def familiarity(self, words: np.ndarray) -> np.ndarray:
        """For each row of a table of words, how common they are under this key."""
        # A sampled record does not count as a holder of its own words.
        is_sampled = np.isin(self._hashes(words), self.sampled)
        others = self.holders[words].astype(np.int16) - is_sampled[:, None]
        totals = np.sqrt(others.clip(0), dtype=np.float32).sum(axis=1)
        return totals / np.count_nonzero(words, axis=1) + 0.5

    def _of_words(self, view: View) -> Readings:
        words = self.features(view)
        counts = np.count_nonzero(words, axis=1).astype(np.float64)
        counts[counts < _FEWEST_WORDS] = np.nan
        ordered = np.sort(words, axis=1, kind="stable")
        distinct = np.count_nonzero(np.diff(ordered, axis=1, prepend=0), axis=1)
        readings = {
            self.variety: distinct / counts,
            FAMILIARITY: np.where(np.isnan(counts), np.nan, self.familiarity(words)),
        }
        for measure, word in zip(COMMONEST, self.commonest, strict=True):
            readings[measure] = np.count_nonzero(words == word, axis=1) / counts
        return readings


class TextMeasurer(_WordMeasurer):
    def words(self, view: View) -> Values | None:
        if not view.values(self.key, "bytes"):
            return None
        words = words_of(view.batch, [self.key])
        return Values(words.hashes, np.arange(view.size), words.offsets)

    def measure(self, view: View) -> Readings:
        values = view.values(self.key, "bytes")
        if not values:
            return {}
        data, bounds = values.joined_bytes()
        is_filled = np.diff(bounds) > 0
        if not is_filled.any():
            return {}
        starts, lengths = bounds[:-1][is_filled], np.diff(bounds)[is_filled]
        has_markup = arrays.matching(values.data, f"(?s)({_HTML}).*({_HTML})")
        readings: Readings = {
            LENGTH: lengths,
            MARKUP: arrays.sums(has_markup, values.offsets)[is_filled] > 0,
            HAS_END: _CLOSING[data[starts + lengths - 1]],
        }
        for measure, table in _CHARACTER_CLASSES.items():
            readings[measure] = np.add.reduceat(table[data], starts, dtype=np.int32) / lengths
        readings[SPACES][lengths < 5 * _FEWEST_WORDS] = np.nan
        return by_row(view, values.holders[is_filled], readings) | self._of_words(view)


class TokenMeasurer(_WordMeasurer):
    variety = TOKEN_VARIETY

    def __init__(self, key: FeatureKey, sample: View, pad: int | None) -> None:
        self.pad = pad
        super().__init__(key, sample)
        #: Ids that so many records have that they must be meant, however large they are.
        self.special = np.zeros(0, np.int64)
        if ids := self.words(sample):
            largest = np.maximum.reduceat(ids.data, ids.offsets[:-1])
            values, counts = np.unique(largest, return_counts=True)
            self.special = np.setdiff1d(values[2 * counts > len(largest)], _OVERFLOWS)

    def words(self, view: View) -> Values | None:
        return view.once(self._unpadded, self.key)

    def _unpadded(self, view: View, key: FeatureKey) -> Values | None:
        """Of the rows that have any token."""
        ids = leading(view.values(key, "int64"))
        if not ids:
            return None
        is_token = (ids.data != self.pad) & (ids.data >= 0)
        if not is_token.any():
            return None
        counts = count_in_lists(is_token, ids)
        data = ids.data if is_token.all() else ids.data[is_token]
        offsets = arrays.offsets_of(counts[counts > 0])
        return Values(data, ids.holders[counts > 0], offsets)

    def measure(self, view: View) -> Readings:
        ids, stored = self.words(view), view.values(self.key, "int64")
        if not (ids and stored):
            return {}
        starts, lasts = ids.offsets[:-1], ids.offsets[1:] - 1
        ordinary = ids.data
        if len(self.special):
            ordinary = np.where(np.isin(ids.data, self.special), 0, ids.data)
        lists = stored.holders.searchsorted(ids.holders)
        at_start = stored.data[stored.offsets[lists]] == self.pad
        at_end = stored.data[stored.offsets[lists + 1] - 1] == self.pad
        readings: Readings = {
            LENGTH: np.diff(ids.offsets),
            LARGEST_ID: np.maximum.reduceat(ordinary, starts),
            FIRST_ID: ids.data[starts],
            LAST_ID: ids.data[lasts],
            ENDS_PADDED: np.where(at_start != at_end, at_end, np.nan),
        }
        return by_row(view, ids.holders, readings) | self._of_words(view)


class PairMeasurer(Measurer):
    """Two texts of one record: a sentence and its translation, or tokens and their labels."""

    def __init__(self, text: _WordMeasurer, partner: _WordMeasurer) -> None:
        super().__init__(text.key, partner.key)
        self.texts = text, partner

    def measure(self, view: View) -> Readings:
        ours, theirs = (text.features(view) for text in self.texts)
        counts = [np.count_nonzero(words, axis=1) for words in (ours, theirs)]
        width = min(ours.shape[1], theirs.shape[1])
        is_same = (ours[:, :width] == theirs[:, :width]) & (ours[:, :width] > 0)
        same = is_same.sum(axis=1) / np.maximum(*counts)
        # Labels stand at the places of their tokens, and are negative where they do not count.
        rows, lists = view.side_by_side(*((key, "int64") for key in self.keys))
        if lists and isinstance(self.texts[0], TokenMeasurer):
            is_counted = (np.minimum(*lists) >= 0) & (lists[0] != self.texts[0].pad)
            equal = np.bincount(rows, is_counted & (lists[0] == lists[1]), view.size)
            counted = np.bincount(rows, is_counted, view.size)
            same = np.where(counted > 0, equal / counted, same)
        is_long = np.where(np.maximum(*counts) >= _FEWEST_WORDS // 2, 1, np.nan)
        is_long[np.minimum(*counts) == 0] = np.nan
        # A few words more keep the ratio of two short texts from being extreme.
        ratios = (counts[0] + 2) / (counts[1] + 2)
        text, partner = self.texts
        as_stored = text.familiarity(ours) * partner.familiarity(theirs)
        if_swapped = text.familiarity(theirs) * partner.familiarity(ours)
        likeness = np.log(as_stored / if_swapped)
        readings = {LENGTH_RATIO: ratios, SAME_WORDS: same, LIKENESS: likeness}
        return {measure: values * is_long for measure, values in readings.items()}


class Quote(Measurer):
    """A text that is a part of another, such as an answer, with the key of its offset if any."""

    def __init__(self, *keys: FeatureKey) -> None:
        super().__init__(*keys)
        whole = keys[-1]
        what = f"it does not occur in {whole.name}"
        if keys[2:]:
            what = f"it is not the place of {keys[1].name} in {whole.name}"
        self.fits = habit(f"place in {whole.name}", f"{what}, unlike in the other records")

    def measure(self, view: View) -> Readings:
        fits = np.full(view.size, np.nan)
        rows, lists = view.side_by_side(*((key, "bytes") for key in self.keys[-2:]))
        offsets = view.singles(self.key, "int64")
        for row, part, whole in zip(rows, *(texts.to_pylist() for texts in lists), strict=True):
            if part and not self.keys[2:]:
                fits[row] = part in whole
            elif part and part in whole and offsets[row] >= 0:
                # An offset may count bytes or characters.
                start = int(offsets[row])
                tail = whole.decode(errors="replace")[start:].encode()
                fits[row] = whole.startswith(part, start) or tail.startswith(part)
        return {self.fits: fits}

    def is_rule(self, sample: View) -> bool:
        fits = self.measure(sample)[self.fits]
        return is_rule((fits == 1).sum(), max(sample.size / 2, int((fits >= 0).sum())))


class Pointer(Measurer):
    """Positions in a list of ids mostly point at one id, as BERT's do at its [MASK]."""

    def __init__(self, positions: FeatureKey, ids: FeatureKey, sample: View) -> None:
        super().__init__(positions, ids)
        found, counts = np.unique(self._pointed_at(sample)[1], return_counts=True)
        self.usual = int(found[counts.argmax()]) if len(found) else 0
        self.share = Measure(f"share of positions at which {ids.name} is {self.usual}", "linear")

    def measure(self, view: View) -> Readings:
        rows, found = self._pointed_at(view)
        hits = np.bincount(rows, found == self.usual, view.size)
        return {self.share: hits / np.bincount(rows, minlength=view.size)}

    def _pointed_at(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        """The row of each position, and the id there. Lists of positions are padded with 0."""
        positions, ids = (view.values(key, "int64") for key in self.keys)
        if not (positions and ids):
            return NO_ROWS, NO_ROWS
        starts = arrays.spread(ids.offsets[:-1], ids.holders, view.size)[positions.rows]
        sizes = arrays.spread(np.diff(ids.offsets), ids.holders, view.size)[positions.rows]
        is_inside = (positions.data > 0) & (positions.data < sizes)
        return positions.rows[is_inside], ids.data[(starts + positions.data)[is_inside]]

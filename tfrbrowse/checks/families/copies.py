"""The same example twice, or nearly: within the data, with another label, or on both sides."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from tfrbrowse.checks.check import Check, ChunkPlace, Context, Results, not_checked
from tfrbrowse.checks.contents import looks_of
from tfrbrowse.checks.families.tokens import MOST_PLACES
from tfrbrowse.checks.survey import MOST_KEPT
from tfrbrowse.codec import arrays
from tfrbrowse.description.key import DETAIL_ROLES
from tfrbrowse.description.model import Description
from tfrbrowse.display.values import counted
from tfrbrowse.errors import UsageError
from tfrbrowse.findings import LEAVE_OUT, MOST_LISTED, Fault, Finding, Fix, fault
from tfrbrowse.pipeline.chance import mixed
from tfrbrowse.pipeline.similarity import pictures, texts
from tfrbrowse.pipeline.similarity.search import (
    CopySearch,
    Fingerprints,
    copies_of_kept,
    first_matches,
)
from tfrbrowse.pipeline.spilling.partitions import Partitions, run_starts
from tfrbrowse.records.keys import KeyFilter
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.summaries.hashing import bits_of
from tfrbrowse.summaries.summary import Summary
from tfrbrowse.summaries.view import View

#: What is empty or blank equals everything else that is.
_CAUSES = "image_empty image_undecodable image_huge image_blank all_zeros tokens_empty"
_CAUSES += " tokens_unknown empty_text"
_WEIGH_DOUBLE = "Copies weigh double, and leak when the data is split."
_TESTED_ON = "The model is tested on what it was trained on."
DUPLICATES = fault("duplicates", "warning", _WEIGH_DOUBLE, f"{_CAUSES} mixed_dtype placeholder")
SAME_CONTENT = fault("duplicate_content", "warning", _WEIGH_DOUBLE, _CAUSES)
CONFLICT = fault("label_conflict", "error", "At least one of the labels is wrong.", _CAUSES)
LEAK = fault("leak", "error", _TESTED_ON, _CAUSES)
NEAR = fault(
    "near_duplicates", "warning", _WEIGH_DOUBLE, f"{_CAUSES} *leak duplicate* label_conflict"
)
NEAR_LEAK = fault("near_leak", "error", _TESTED_ON, f"{_CAUSES} leak")

#: A list of numbers this long is a signal or an embedding, and not a few columns of a table.
_SHORTEST_SIGNAL = 32
#: Shorter texts resemble each other by chance.
_FEWEST_WORDS, _FEWEST_TOKENS = 12, 5
#: Where this share of the records repeat a picture under another text, that is the design.
_SHARED_BY_DESIGN = 0.3
#: Rows that agree in only a part of their keys are often visits of one patient, or members of one
#: family. So those keys are taken to depend on each other more.
_TELLING_KEYS, _TELLING_KEYS_OF_A_PART = 1.5, 1.0
#: A class is oversampled by at least so many copies. More answers than the second are no classes.
_COPIES_OF_A_CLASS, _MOST_ANSWERS = 8, 1000
#: Texts up to this size are names and dates.
_NAME_BYTES = 16
#: Of the runs of a signal, one in so many is looked for.
_RUN_THINNING = np.uint64(4)
#: This is added to an index, unless the record is of the data of --against.
OURS = np.uint64(1 << 62)
_NO_PAIRS = np.zeros((0, 2), np.int64)


def content_keys(context: Context) -> list[FeatureKey]:
    """The keys that make two records the same example."""
    description, identity = context.description, context.job.selection.identity
    if identity:
        wanted = KeyFilter.parse(identity)
        keys = [key for key in description if wanted(key.name)]
        if description.sampled and (unknown := wanted.unmatched(key.name for key in keys)):
            raise UsageError(f"--identity: there is no key {unknown[0]}. See `schema`.")
        return keys
    apart = {*description.answers, *description.ids}
    rest = [key for key in description if key not in apart]
    # Many episodes share an instruction, and many lists of results a query.
    has_lists = any(description[k].dtype == "float" and description[k].group for k in rest)
    is_worded = all(key in description.texts for key in description.inputs)
    if description.inputs and is_worded and (has_lists or description.with_role("instruction")):
        return rest
    # Many recordings share a transcript.
    if is_worded and (signals := _signals(description)):
        return signals + description.inputs
    return description.inputs or rest


def _signals(description: Description) -> list[FeatureKey]:
    lists = description.where(
        lambda known: (
            known.dtype == "float"
            and known.role is None
            and known.observed.distinct_share > 0.5
            and (known.observed.lengths and known.observed.lengths.high >= _SHORTEST_SIGNAL)
        )
    )
    return [key for key in lists if key not in description.answers]


class _Matches:
    """Pairs of a record's index and that of its match. Past a limit they are only counted."""

    def __init__(self, pairs: np.ndarray = _NO_PAIRS) -> None:
        self.parts, self.count = [pairs], len(pairs)

    def add(self, indexes: np.ndarray, matches: np.ndarray) -> None:
        pairs = np.column_stack([indexes, matches]).astype(np.int64)
        self.parts.append(pairs[: max(0, MOST_KEPT - self.count)])
        self.count += len(pairs)

    @cached_property
    def pairs(self) -> np.ndarray:
        pairs = np.concatenate(self.parts)
        return pairs.take(np.argsort(pairs[:, 0]), axis=0)


def _copies_finding(
    results: Results, kind: Fault, keys: tuple[FeatureKey, ...], cause: str, matches: _Matches
) -> Finding:
    """It lists the copies with their originals, and its fix keeps the originals."""
    copies, originals = results.numbering.numbers_at(matches.pairs).T
    ordered = np.sort(originals)
    spared = np.setdiff1d(ordered[run_starts(ordered)], copies, assume_unique=True)
    # Exact copies have the same other faults as their originals, so no fix needs their pairs.
    shown = slice(None) if keys else slice(MOST_LISTED)
    return Finding(
        kind,
        keys,
        cause.replace("{pair}", f"records {originals[0]} and {copies[0]}", 1),
        Fix(leaves_out=True, spared=spared),
        np.sort(np.concatenate([copies, spared])),
        matches.count - len(copies),
        matches=dict(zip(copies[shown].tolist(), originals[shown].tolist(), strict=True)),
        is_joint=len(keys) > 2,
    )


def _leak_finding(
    results: Results,
    kind: Fault,
    keys: tuple[FeatureKey, ...],
    what: str,
    matches: _Matches,
    other: Results | None,
) -> Finding:
    """The matches are records of `other`, or without it of another split of the same data."""
    numbering, place = results.numbering, results.context.against
    if not other:
        files = (numbering.files[run] for run in numbering.file_runs_at(matches.pairs[0]))
        place = "the splits " + " and ".join(str(results.splits[file]) for file in files)
    ours = numbering.numbers_at(matches.pairs[:, 0])
    theirs = (other or results).numbering.numbers_at(matches.pairs[:, 1])
    return Finding(
        kind,
        keys,
        f"{what} is in {place}",
        LEAVE_OUT,
        np.unique(ours),
        matches.count - len(ours),
        matches=dict(zip(ours.tolist(), theirs.tolist(), strict=True)),
        matches_other=bool(other),
        is_joint=len(keys) > 2,
    )


def _are_few(results: Results, copies: _Matches) -> bool:
    """Any body of real text repeats itself once or twice."""
    return copies.count <= min(2, results.summary.records / 300)


def _across_splits(results: Results, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which pairs lie in two splits of the data, and those pairs with the training record first."""
    numbering, by_file = results.numbering, results.splits
    if len(set(by_file.values()) - {None}) < 2:
        return np.zeros(len(pairs), bool), pairs[:0]
    splits = np.array([by_file.get(file) or "" for file in numbering.files])
    sides = splits[numbering.file_runs_at(pairs)]
    is_across = (sides[:, 0] != sides[:, 1]) & (sides != "").all(axis=1)
    is_turned = np.char.startswith(sides[is_across, 1:], "train")
    return is_across, np.where(is_turned, pairs[is_across, ::-1], pairs[is_across])


class _Found:
    """The records whose content an earlier one has, by what else the two have in common."""

    def __init__(self) -> None:
        #: Equal in every key; equal but for such keys as ids; and with different answers.
        self.exact, self.same, self.torn = _Matches(), _Matches(), _Matches()
        #: The hashes of the answers that exact copies have, up to a limit.
        self.copied_answers: set[int] = set()
        #: In the data of --against, by content or whole; and in another split of this data.
        self.leaked, self.leaked_whole, self.across = _Matches(), _Matches(), _Matches()

    def add(self, results: Results, entries: np.ndarray) -> None:
        """`entries` is what `Copies.merge` stored, with equal contents together."""
        if results.other:
            for matches, column in (self.leaked, 0), (self.leaked_whole, 2):
                ordered = entries[np.argsort(entries[:, column])]
                firsts = ordered[_earliest(ordered[:, column], ordered[:, 3]), 3]
                is_leak = (ordered[:, 3] >= OURS) & (firsts < OURS)
                matches.add(ordered[is_leak, 3] - OURS, firsts[is_leak])
            entries = entries[entries[:, 3] >= OURS]
        if not len(entries):
            return
        contents, answers, wholes = entries.T[:3]
        indexes = (entries[:, 3] - OURS).astype(np.int64)
        twins = firsts = _earliest(contents, indexes)
        if (wholes != wholes[firsts]).any():
            order, twins = np.argsort(wholes), np.empty_like(firsts)
            twins[order] = order[_earliest(wholes[order], indexes[order])]
        is_across, pairs = _across_splits(results, np.column_stack([indexes, indexes[firsts]]))
        self.across.add(*pairs.T)
        is_exact = indexes[twins] != indexes
        is_copy = is_exact & ~_across_splits(results, np.column_stack([indexes, indexes[twins]]))[0]
        self.exact.add(indexes[is_copy], indexes[twins[is_copy]])
        if len(self.copied_answers) < _MOST_ANSWERS:
            self.copied_answers.update(np.unique(answers[is_copy])[:_MOST_ANSWERS].tolist())
        is_later = (indexes[firsts] != indexes) & ~is_across
        is_torn = np.isin(firsts, firsts[answers != answers[firsts]])
        for matches, chosen in (self.torn, is_torn), (self.same, ~is_torn & ~is_exact):
            matches.add(indexes[is_later & chosen], indexes[firsts[is_later & chosen]])


def _earliest(hashes: np.ndarray, indexes: np.ndarray) -> np.ndarray:
    """For each of some sorted hashes, the place of the equal one that has the least index."""
    is_start = run_starts(hashes)
    runs = is_start.cumsum() - 1
    least = np.minimum.reduceat(indexes, np.flatnonzero(is_start))
    return np.flatnonzero(indexes == least[runs])[runs]


#: For each record of a chunk: a hash of its content, of its answers, and of the whole.
_Hashes = tuple[np.ndarray, np.ndarray, np.ndarray]


class Copies(Check[_Hashes]):
    """Sorts the records by their content, on disk if they are many."""

    reads_other = True

    def __init__(self, context: Context) -> None:
        description = context.description
        self.keys = content_keys(context)
        names = description.with_role("names")
        self.answers = [key for key in description.answers if key not in self.keys + names]
        rich = [
            key
            for key in description.inputs + _signals(description)
            if key not in description.texts or description[key].observed.typical_bytes > _NAME_BYTES
        ]
        self.has_words = any(key in description.texts + description.tokens for key in rich)
        self.are_tokens = bool(rich) and set(self.keys) <= set(description.tokens)
        #: Whether different examples may well be equal in these keys.
        self.is_table = not (rich or context.job.selection.identity)

    def begin(self, context: Context) -> None:
        self.entries = Partitions(context.spill_folder)

    def collect(self, view: View) -> _Hashes:
        whole = view.fingerprints()
        has_content = view.has_any(self.keys, filled=True)
        if self.are_tokens:
            # Two users may well have the same history of a few items, so those are judged whole.
            has_content = np.sum([view.counts(key) for key in self.keys], axis=0) >= _FEWEST_TOKENS
        contents = np.where(has_content, view.fingerprints(self.keys), whole)
        return contents, view.fingerprints(self.answers), whole

    def merge(self, place: ChunkPlace, collected: _Hashes) -> None:
        indexes = np.arange(place.start, place.start + place.size, dtype=np.uint64)
        indexes += np.uint64(0) if place.is_other else OURS
        self.entries.add(*collected, indexes)

    def findings(self, results: Results, marked: list[Finding]) -> Iterator[Finding]:
        found = _Found()
        for entries in self.entries:
            results.context.job.stop_if_cancelled()
            starts = run_starts(entries[:, 0])
            if len(repeated := entries.compress(~(starts & np.append(starts[1:], True)), axis=0)):
                found.add(results, repeated)
        yield from self._within(results, found)
        yield from self._leaks(results, found)

    def _within(self, results: Results, found: _Found) -> Iterator[Finding]:
        summary, description, keys = results.summary, results.description, tuple(self.keys)
        exact, same, torn = found.exact, found.same, found.torn
        pairs = summary.records**2 / 2
        # Records that agree in the chosen keys alone are no duplicates.
        if exact.count and results.context.job.selection.keys:
            same.add(*exact.pairs.T)
        elif exact.count:
            # Two people can be alike, and so can two sentences. Two ids or pictures cannot.
            is_same = bool(description.ids) or not (self.is_table or self.has_words)
            kind = DUPLICATES.proven_if(is_same and not self._may_be_oversampled(results, found))
            cause = counted(exact.count, "duplicate record")
            is_chance = self._is_chance(summary, [*summary.features], exact.count, pairs)
            is_stock = self.has_words and not kind.proven and _are_few(results, exact)
            yield _copies_finding(results, kind, (), cause, exact).noted_if(is_chance or is_stock)
        repeats = same.count + torn.count + exact.count
        if self._is_chance(summary, self.keys, repeats, pairs, _TELLING_KEYS_OF_A_PART):
            return
        # A picture may have several captions or questions, and a text several readers.
        is_common = same.count + torn.count > _SHARED_BY_DESIGN * summary.records
        others = [key for key in description.prose if key not in keys and is_common]
        asks = bool(others) or any(key not in keys for key in description.with_role("question"))
        cause = f"{{pair}} have the same {self._named}"
        if torn.count:
            # A row of a table, or a text to translate, may well have two right answers.
            kind = CONFLICT if description.labels and not self.is_table else CONFLICT.at("warning")
            finding = _copies_finding(results, kind, keys, f"{cause} but different labels", torn)
            has_free_answers = not (description.labels or description.masks or description.boxes)
            # A table of visits has several rows for each patient.
            is_repeated = self.is_table and 2 * torn.count > summary.records
            yield replace(finding, fix=LEAVE_OUT).noted_if(asks or has_free_answers or is_repeated)
        if same.count:
            yield _copies_finding(results, SAME_CONTENT, keys, cause, same).noted_if(asks)

    def _may_be_oversampled(self, results: Results, found: _Found) -> bool:
        """Whether the copies are of some classes only, and too many for that to be chance."""
        if len(self.answers) != 1 or self.answers[0] not in results.summary.features:
            return False
        labels, copied = results.summary.features[self.answers[0]].values, len(found.copied_answers)
        is_many = found.exact.count >= _COPIES_OF_A_CLASS * copied and copied < _MOST_ANSWERS
        return bool(labels and is_many and copied < labels.distinct)

    def _leaks(self, results: Results, found: _Found) -> Iterator[Finding]:
        summary, other, keys = results.summary, results.other, tuple(self.keys)
        what, across = f"the same {self._named}", found.across
        pairs = summary.records**2 / 4
        if across.count and not self._is_chance(summary, self.keys, across.count, pairs):
            # Splits are written apart, so there is no one copy of the data to mend.
            yield _leak_finding(results, LEAK, keys, what, across, None)
        if not other:
            return
        lacking = [key for key in keys if key not in other.summary.features]
        if other.summary.records and lacking:
            cause = "lacks this key, so the same content is not recognised there"
            yield not_checked(f"{results.context.against} {cause}", *lacking)
        kind, pairs = LEAK.proven_if(not self.is_table), summary.records * other.summary.records
        leaked, whole = found.leaked, found.leaked_whole
        if leaked.count and not self._is_chance(summary, self.keys, leaked.count, pairs):
            yield _leak_finding(results, kind, keys, what, leaked, other)
        elif whole.count:
            is_chance = self._is_chance(summary, [*summary.features], whole.count, pairs)
            finding = _leak_finding(results, kind, (), "the same record", whole, other)
            yield finding.noted_if(is_chance)

    def _is_chance(
        self,
        summary: Summary,
        keys: list[FeatureKey],
        repeats: int,
        pairs: float,
        telling: float = _TELLING_KEYS,
    ) -> bool:
        """Whether so many of so many pairs of different rows of a table would be equal anyway.

        Keys depend on each other, so past the `telling` ones, each tells less than the one before.
        """
        features = [summary.features[key] for key in keys if key in summary.features]
        chances = [
            feature.chance_of_equal
            for feature in features
            for _ in range(min(64, max(1, round(feature.lengths.mean))))
        ]
        weighted = (
            chance ** min(1, telling / rank) for rank, chance in enumerate(sorted(chances), 1)
        )
        return self.is_table and bool(features) and repeats < 4 * pairs * math.prod(weighted)

    @property
    def _named(self) -> str:
        names = [key.name for key in self.keys] or ["payload"]
        if len(names) < 3:
            return " and ".join(names)
        return f"{names[0]} and {len(names) - 1} more keys"


class NearCopies(Check[list[Fingerprints]]):
    """Pictures that look the same, texts with few words changed, and passages on both sides."""

    reads_other = True

    def __init__(self, context: Context) -> None:
        description = context.description
        keys = [key for key in content_keys(context) if description[key].role not in DETAIL_ROLES]
        singles = [key for key in keys if description[key].observed.is_single]
        shown = [key for key in singles if description[key].is_picture]
        worded = [key for key in keys if description[key].is_prose or key in description.tokens]
        if not context.job.selection.identity:
            # In a table a title is one column of many, as a film's is among its ratings.
            worded = [key for key in worded if key in description.inputs]
        all_signals = set(_signals(description))
        signals = [key for key in keys if key in all_signals]
        self.keys = tuple(shown[:1] or worded or signals[:1])
        self.meaning = description[shown[0]].meaning if shown else None
        self.is_text = bool(worded and not shown)
        self.seeks_passages = bool(context.against and self.keys and not shown)
        #: Passages that many records have, such as a prompt's template, are no leak.
        self.common = np.zeros(0, np.uint64)
        if self.seeks_passages:
            prints = self._passages(context.sample)
            held = np.unique(np.column_stack([prints.keys, prints.rows.astype(np.uint64)]), axis=0)
            hashes, counts = np.unique(held[:, 0], return_counts=True)
            self.common = hashes[counts > max(10, context.sample.size / 5)]

    def begin(self, context: Context) -> None:
        folder, is_compared = context.spill_folder, bool(self.meaning or self.is_text)
        are_alike = pictures.are_alike if self.meaning else texts.are_alike
        self.within = CopySearch(folder, are_alike) if is_compared else None
        self.against = CopySearch(folder, are_alike) if is_compared and context.against else None
        self.passages = CopySearch(folder) if self.seeks_passages else None

    def collect(self, view: View) -> list[Fingerprints] | None:
        prints = []
        if self.meaning:
            looks = looks_of(view, self.keys[0], self.meaning, False)
            signatures = {
                look.row: look.signature for look in looks if look.signature and not look.is_blank
            }
            prints.append(pictures.fingerprints(signatures, view.size))
        elif self.is_text:
            words = self._words(view)
            hashes = texts.minhashes(words)
            is_long = words.counts[hashes.rows] >= _FEWEST_WORDS
            prints.append(hashes._replace(rows=hashes.rows[is_long], keys=hashes.keys[is_long]))
        if self.seeks_passages:
            prints.append(self._passages(view))
        return prints or None

    def _words(self, view: View) -> texts.Words:
        if sum(view.counts(key).sum() for key in self.keys) > MOST_PLACES:
            return texts.Words(np.zeros(0, np.uint64), np.zeros(view.size + 1, np.int64))
        if self.is_text:
            return texts.words_of(view.batch, self.keys)
        # The readings of a signal are its words, but for those that repeat the one before.
        signal = view.values(self.keys[0], "float")
        data, rows = (signal.data, signal.rows) if signal else (np.zeros(0), np.zeros(0, np.int64))
        is_new = np.diff(data, prepend=np.nan) != 0
        counts = np.bincount(rows[is_new], minlength=view.size)
        return texts.Words(mixed(bits_of(data[is_new])), arrays.offsets_of(counts))

    def _passages(self, view: View) -> Fingerprints:
        prints = texts.passages(self._words(view))
        is_kept = ~np.isin(prints.keys, self.common)
        if not self.is_text:
            is_kept &= prints.keys % _RUN_THINNING == 0
        return prints._replace(rows=prints.rows[is_kept], keys=prints.keys[is_kept])

    def merge(self, place: ChunkPlace, collected: list[Fingerprints]) -> None:
        if self.within and not place.is_other:
            self.within.add(collected[0])
        for search, prints in (self.against, collected[0]), (self.passages, collected[-1]):
            if search:
                (search.add_other if place.is_other else search.add)(prints)

    def findings(self, results: Results, marked: list[Finding]) -> Iterator[Finding]:
        stop = results.context.job.stop_if_cancelled
        what = f"nearly the same {'picture' if self.meaning else 'text'}"
        if results.other and results.other.numbering.count:
            whole = self.against.pairs(stop) if self.against else _NO_PAIRS
            quoted = self.passages.pairs(stop) if self.passages else _NO_PAIRS
            leaks = _Matches(first_matches(np.concatenate([whole, quoted])))
            run = f"a run of {texts.PASSAGE_WORDS} of its {'words' if self.is_text else 'values'}"
            if leaks.count:
                shared = run if len(quoted) else what
                finding = _leak_finding(results, NEAR_LEAK, self.keys, shared, leaks, results.other)
                yield finding.noted_if(not len(whole) and _are_few(results, leaks))
        if self.within and len(pairs := self.within.pairs(stop)):
            is_across, turned = _across_splits(results, pairs)
            copies = _Matches(copies_of_kept(pairs[~is_across]))
            # The frames of a video resemble each other, and so do texts from one template.
            are_many = 2 * copies.count > results.summary.records
            if len(turned):
                leaks = _Matches(first_matches(turned))
                finding = _leak_finding(results, NEAR_LEAK, self.keys, what, leaks, None)
                yield finding.noted_if(self.is_text and are_many)
            if copies.count:
                finding = _copies_finding(results, NEAR, self.keys, f"{{pair}} have {what}", copies)
                yield finding.noted_if(are_many or (self.is_text and _are_few(results, copies)))

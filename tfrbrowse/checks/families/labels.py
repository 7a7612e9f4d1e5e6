"""Labels that name no class, disagree with their names, or are too few or too easy."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from tfrbrowse.checks import locators
from tfrbrowse.checks.check import PARTLY, Check, Mark, Subject, advice, fault, is_rare
from tfrbrowse.content import sidecars
from tfrbrowse.display.schema_text import percent_text
from tfrbrowse.display.values import counted, value_text
from tfrbrowse.errors import UsageError
from tfrbrowse.findings import LEAVE_OUT, Finding, Fix
from tfrbrowse.formats.places import Places
from tfrbrowse.records.keys import KeyFilter
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.summaries.roles import Roles
from tfrbrowse.summaries.sequences import IGNORED
from tfrbrowse.summaries.summary import Summary
from tfrbrowse.summaries.values import Numbers
from tfrbrowse.summaries.view import NO_ROWS, View

UNKNOWN = fault(
    "label_unknown", "error", "The loss fails or is NaN, or the class is dropped.", "schema_*"
)
NAME = fault(
    "label_name_mismatch",
    "error",
    "One of the two is wrong, so the model may learn the wrong class.",
    "label_unknown rare_spelling not_utf8 placeholder",
)
IMBALANCE = fault("label_imbalance", "warning", "A model scores well by ignoring rare classes.")
GIVEAWAY = fault("label_giveaway", "warning", "The model reads the answer, and fails without it.")

#: The Object Detection API keeps class 0 for the background.
_FROM_ONE = "image/object/class/label"
_MOST_PAIRS = 100_000


def class_counts(summary: Summary, key: FeatureKey, sparse: bool = False) -> dict[Any, int]:
    """The most frequent first. Empty if these are no classes; `sparse` allows for few records."""
    feature = summary.features.get(key)
    values = feature and feature.values
    if not values or not values.tally.exact:
        return {}
    if values.distinct > max(20 if sparse else 2, values.count / 3):
        return {}
    top = values.top(values.distinct)
    if any(not one.is_whole or (isinstance(one.value, float) and one.value % 1) for one in top):
        return {}
    return {one.value: one.times for one in top if one.value != IGNORED}


class LabelRange(Check):
    def findings(self, subject: Subject, summary: Summary, marked: Any) -> Iterator[Finding]:
        for key, feature in summary.items():
            numbers: Numbers | None = feature.by_dtype.get("int64")
            names = subject.roles.meaning(key).names
            if numbers and numbers.finite and (names or key in subject.roles.labels):
                yield from _unknown(summary, key, numbers, names)


def _unknown(
    summary: Summary, key: FeatureKey, numbers: Numbers, names: tuple[str, ...]
) -> Iterator[Finding]:
    counts = dict(zip(numbers.tally.values.tolist(), numbers.tally.counts.tolist(), strict=True))
    counts = {numbers.low: 1, numbers.high: 1} | counts
    if not summary.features[key].is_single:
        counts.pop(IGNORED, None)
    if not counts:
        return
    source, fix, kind = summary.source_of(key), LEAVE_OUT, UNKNOWN
    known = {number for number, name in enumerate(names) if name}
    if names:
        strays, others = sorted(counts.keys() - known), "the label map, which has"
        kind = kind.proven_if(True)
    else:
        strays, others = _strays(key, counts) if numbers.tally.exact else [], "the run of"
        if not strays and (strays := _lone_ends(counts)):
            # It may be a class that is merely rare.
            fix, kind = Fix(leaves_out=True), kind.at("warning")
        known = counts.keys() - set(strays)
    if not strays:
        return
    cause = f"{_listed(strays)} outside {others}"
    cause += f" {min(known)} to {max(known)}" if known else " no classes"
    if (
        not is_rare(sum(counts[one] for one in strays), numbers.count, 0.02)
        and not summary.features[key].steps
    ):
        for step, start in (1, 0), (-1, 1):
            if names and min(counts) == start and {n + step for n in counts} == known:
                cause += f": the labels count from {start}"
                fix = Fix((f"{source}={source} {'+' if step > 0 else '-'} 1",))
        if list(counts) == [-1]:
            cause, fix, kind = "always -1, as in a split with no labels", Fix(), kind.at("note")
    yield Finding(
        kind,
        (key,),
        cause,
        fix,
        locate=partial(locators.holding, key, "int64", strays),
        where=" or ".join(f"any({source} == {one})" for one in strays[:20]),
    )


def _strays(key: FeatureKey, counts: dict[int, int]) -> list[int]:
    """Rare numbers that lie apart from a well-filled run of classes."""
    total, ordered = sum(counts.values()), sorted(counts)
    least = int(key.name == _FROM_ONE)
    strays = [n for n in ordered if n < least]
    run = ordered[len(strays) :]
    # With -1 and 1, or many negative numbers, these are no class numbers from 0.
    is_stray = is_rare(sum(counts[n] for n in strays), total, 0.1) and len(strays) <= 3
    strays = strays if (is_stray and run != [1]) or (least and strays) else []
    widest, rest = 1, sum(counts[n] for n in run)
    for place, (number, following) in enumerate(zip(run, run[1:], strict=False)):
        rest -= counts[number]
        gap, is_filled = following - number, place + 1 >= 0.8 * (number - run[0] + 1)
        # After a class that is rare itself, only a wide gap is more than a thinning tail.
        is_apart = gap > (widest if counts[number] >= 5 * rest else max(10, number))
        is_few = total >= 20 and (rest <= 3 or is_rare(rest, total, 0.05))
        if place and is_apart and is_filled and is_few:
            return strays + run[place + 1 :]
        widest = max(widest, gap)
    return strays


def _lone_ends(counts: dict[int, int]) -> list[int]:
    """One past either end of classes that are all common, as when a few count from 1 or from 0."""
    for end in (max(counts), min(counts)) if len(counts) > 2 else ():
        others = min(count for number, count in counts.items() if number != end)
        if counts[end] <= 3 and others >= max(15, 8 * counts[end]):
            return [end]
    return []


def _listed(numbers: list[int]) -> str:
    more = f" and {len(numbers) - 5:,} more" * (len(numbers) > 5)
    return ", ".join(map(str, numbers[:5])) + more + (" is" if len(numbers) == 1 else " are")


class Labels(Check):
    def __init__(self, subject: Subject) -> None:
        roles = subject.roles
        self.names = roles.names
        self.one_hot = [key for key in roles.labels if _is_one_hot(roles, key)]
        #: By key, how often each class number stands beside each name.
        self.pairs: dict[FeatureKey, Counter[tuple[int, bytes]]] = {}

    def look(self, view: View) -> Iterator[Mark]:
        for key in self.one_hot:
            cause = "it does not add up to 1, as the other one-hot labels do"
            yield Mark(UNKNOWN, (key,), _not_one_hot(view, key), cause)

    def measure(self, view: View) -> dict[FeatureKey, Counter[tuple[int, bytes]]]:
        return {key: Counter(_pairs(view, key, twin)[1]) for key, twin in self.names.items()}

    def merge(self, places: Places, numbers: np.ndarray, measured: Any) -> None:
        for key, pairs in measured.items():
            if len(self.pairs.setdefault(key, Counter())) < _MOST_PAIRS:
                self.pairs[key].update(pairs)

    def findings(self, subject: Subject, summary: Summary, marked: Any) -> Iterator[Finding]:
        yield from marked
        roles = subject.roles
        for key, pairs in self.pairs.items():
            yield from _mismatches(key, self.names[key], pairs, roles.meaning(key).names)
        for key in roles.labels:
            counts = class_counts(summary, key)
            is_single = roles.is_single(key) and key not in roles.objects
            # A list of 0 and 1 has a place for each class.
            if counts and (is_single or key in roles.objects or counts.keys() - {0, 1}):
                yield from _imbalance(key, counts, is_single)
            yield from _giveaways(roles, key) if is_single else ()
        if roles.labels and not any(roles.meaning(key).names for key in roles.labels):
            try:
                sidecars.classes_beside(subject.job.files[0].name)
            except UsageError as error:
                yield Finding(replace(PARTLY, why="Labels were not held to it."), (), str(error))
        if len(roles.sample.columns) > 1 and not (roles.answers or roles.tokens):
            kind = replace(PARTLY, why="Faults of labels go unseen. If there is one, give --label.")
            yield Finding(kind, (), "no key is named like a label")


def _not_one_hot(view: View, key: FeatureKey) -> np.ndarray:
    if not (values := view.values(key, "float", "int64")):
        return NO_ROWS
    totals = np.bincount(values.rows, values.data, view.size)
    return np.flatnonzero((np.abs(totals - 1) > 0.02) & (view.counts(key) > 1))


def _is_one_hot(roles: Roles, key: FeatureKey) -> bool:
    counts = roles.sample.counts(key)
    if key in roles.objects or not roles.sample.values(key, "float", "int64"):
        return False
    is_fixed = len(counts) >= 20 and np.mean(counts == max(2, np.median(counts))) > 0.9
    return bool(is_fixed and len(_not_one_hot(roles.sample, key)) <= max(2, 0.02 * len(counts)))


def _pairs(view: View, key: FeatureKey, twin: FeatureKey) -> tuple[np.ndarray, list[Any]]:
    rows, lists = view.side_by_side((key, "int64"), (twin, "bytes"))
    return rows, list(zip(lists[0].tolist(), lists[1].to_pylist(), strict=True)) if lists else []


def _with_pairs(key: FeatureKey, twin: FeatureKey, wrong: set[Any], view: View) -> np.ndarray:
    rows, pairs = _pairs(view, key, twin)
    return np.unique(rows[[pair in wrong for pair in pairs]]) if pairs else NO_ROWS


def _mismatches(
    key: FeatureKey, twin: FeatureKey, pairs: Counter[tuple[int, bytes]], mapped: tuple[str, ...]
) -> Iterator[Finding]:
    name_of: dict[int, bytes] = {}
    number_of: dict[bytes, int] = {}
    totals: Counter[int] = Counter()
    for (number, name), count in pairs.most_common():
        name_of.setdefault(number, name)
        number_of.setdefault(name, number)
        totals[number] += count
    by_map = {number: name.encode() for number, name in enumerate(mapped) if name}
    shifted = (all(by_map.get(n + by) == name for n, name in name_of.items()) for by in (1, -1))
    if any(shifted) and {*name_of} - {*by_map}:
        return  # The labels count from another number, which is a finding of its own.
    if by_map and 2 * len(number_of.keys() & by_map.values()) > len(number_of):
        name_of |= by_map
        number_of |= {name: number for number, name in by_map.items()}
    wrong = [
        (number, name)
        for number, name in pairs
        if name != name_of[number]
        and (number_of[name] != number or pairs[number, name_of[number]] >= 0.9 * totals[number])
    ]
    if wrong:
        number, name = wrong[0]
        cause = f"{number} is {value_text(name_of[number], 40)}, but {twin.name} says "
        cause += value_text(name, 40)
        locate = partial(_with_pairs, key, twin, set(wrong))
        yield Finding(NAME, (key, twin), cause, LEAVE_OUT, locate=locate)


def _imbalance(key: FeatureKey, counts: dict[Any, int], is_single: bool) -> Iterator[Finding]:
    total, (most, *_) = sum(counts.values()), counts
    if len(counts) == 1:
        if is_single and total >= 20 and most != -1:
            yield Finding(IMBALANCE, (key,), f"every record is of class {value_text(most, 40)}")
        return
    strays = (_strays(key, counts) or _lone_ends(counts)) if isinstance(most, int) else []
    # A name that occurs once or twice is more likely a slip, which other checks look for.
    is_slip = isinstance(most, bytes) and len(counts) > 2
    kept = [one for one in counts if one not in strays and not (is_slip and counts[one] <= 2)]
    if len(kept) > 1 and counts[most] >= 19 * counts[kept[-1]] and total >= 50:
        cause = f"class {value_text(most, 40)} is {percent_text(counts[most], total)} of the "
        cause += f"labels; class {value_text(kept[-1], 40)} has {counts[kept[-1]]:,}"
        is_severe = is_single and counts[most] >= 0.9 * total
        yield Finding(IMBALANCE if is_severe else IMBALANCE.at("note"), (key,), cause)


def _giveaways(roles: Roles, label: FeatureKey) -> Iterator[Finding]:
    """Features that alone tell the label of nearly every record in the sample."""
    sample = roles.sample
    labelled = sample.counts(label) == 1
    classes = np.unique(sample.fingerprints([label]), return_inverse=True)[1]
    for key in sample.columns:
        # Beside a table's plain `label`, a key that is only named like one is a feature.
        is_label = key in roles.labels and (key == label or roles.inputs or label.name != "label")
        is_answer = is_label or key in roles.names.values() or key in roles.objects
        if is_answer or key in roles.ids or not roles.is_single(key):
            continue
        present = sample.counts(key) == 1
        rows, numbers = labelled & present, sample.singles(key)
        if _tells(present[labelled], classes[labelled]):
            cause = f"whether it is there tells {label.name}"
        elif _tells(sample.fingerprints([key])[rows], classes[rows], numbers[rows]):
            cause = f"it alone tells {label.name}"
        elif _is_in_line(numbers, sample.singles(label)):
            cause = f"it is {label.name} on another scale"
        else:
            continue
        cause += f", in a sample of {counted(sample.size, 'record')}"
        # Beside pictures or text, other keys are seldom shown to the model.
        kind = GIVEAWAY.at("note") if roles.inputs else GIVEAWAY
        yield Finding(kind, (key,), cause, advice(drop=str(KeyFilter.exactly([key.name]))))


def _tells(values: np.ndarray, classes: np.ndarray, numbers: np.ndarray | None = None) -> bool:
    """By a table of its few values, or by thresholds on its many numbers."""
    guessed_wrong = len(classes) - np.bincount(classes).max(initial=0)
    if guessed_wrong < 15 or (kinds := len(np.unique(classes))) >= len(classes) / 5:
        return False
    groups, width = np.unique(values, return_inverse=True)[1], classes.max() + 1
    if groups.max() < len(classes) / 5:
        cells, sizes = np.unique(groups * width + classes, return_counts=True)
        best = np.zeros(groups.max() + 1, np.int64)
        np.maximum.at(best, cells // width, sizes)
        wrong = len(classes) - best.sum()
    elif numbers is not None and not np.isnan(numbers).all():
        wrong = (np.count_nonzero(np.diff(classes[np.argsort(numbers)])) + 1 - kinds) / 2
    else:
        return False
    return bool(wrong <= 0.03 * guessed_wrong)


def _is_in_line(a: np.ndarray, b: np.ndarray) -> bool:
    """By their ranks as well, since one record with two huge numbers makes any line fit."""
    a, b = (numbers[np.isfinite(a + b)] for numbers in (a, b))
    if min(len(np.unique(a)), len(np.unique(b))) < 20:
        return False
    ranks = [np.unique(numbers, return_inverse=True)[1] for numbers in (a, b)]
    return all(abs(np.corrcoef(*pair)[0, 1]) > 0.999 for pair in ((a, b), ranks))

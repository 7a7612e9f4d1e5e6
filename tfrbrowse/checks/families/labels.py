"""Labels and masks that name no class or disagree with their names, and rare classes."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from tfrbrowse.checks import locators
from tfrbrowse.checks.check import (
    Check,
    Context,
    Counting,
    Mark,
    Results,
    is_minority,
    is_rule,
    some_of,
)
from tfrbrowse.checks.contents import looks_of
from tfrbrowse.checks.families.tokens import IGNORED
from tfrbrowse.checks.measures.measure import LABEL_UNKNOWN
from tfrbrowse.checks.measures.pictures import IGNORED_PIXEL
from tfrbrowse.content.meaning import Meaning
from tfrbrowse.dataset.merging import RenumberedSource
from tfrbrowse.description.conventions import LABEL_MAP_KEYS
from tfrbrowse.description.key import KeyDescription
from tfrbrowse.display.schema_text import percent_text
from tfrbrowse.display.values import value_text
from tfrbrowse.findings import LEAVE_OUT, Finding, Fix, fault
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.summaries.summary import Summary
from tfrbrowse.summaries.values import Numbers
from tfrbrowse.summaries.view import View

NAME = fault(
    "label_name_mismatch",
    "error",
    "One of the two is wrong, so the model may learn the wrong class.",
    "label_unknown rare_spelling not_utf8 placeholder",
)
IMBALANCE = fault("label_imbalance", "note", "A model scores well by ignoring rare classes.")
ONE_SIDED = fault(
    "label_one_sided",
    "warning",
    "The class is never learnt, or never tested.",
    "label_unknown rare_spelling",
)
MASK_VALUES = fault(
    "mask_values",
    "error",
    "The loss fails, or pixels get the wrong class.",
    "image_* mask_size_* label_* unequal_lengths",
)

_IMBALANCE_RATIO = 19
Class = int | float | bytes


def class_counts(summary: Summary, key: FeatureKey, sparse: bool = False) -> dict[Class, int]:
    """The most frequent first. Empty if these are no classes; `sparse` allows for few records."""
    feature = summary.features.get(key)
    values = feature and feature.values
    if not values or not values.tally.exact:
        return {}
    if values.distinct > max(20 if sparse else 2, values.count / 3):
        return {}
    top = values.top(values.distinct)
    if any(not e.is_whole or (isinstance(e.value, float) and e.value % 1) for e in top):
        return {}
    return {entry.value: entry.times for entry in top if entry.value != IGNORED}


class ClassNumbers(Check[None]):
    def findings(self, results: Results, marked: list[Finding]) -> Iterator[Finding]:
        for key, feature in results.summary.items():
            known, numbers = results.description[key], feature.by_dtype.get("int64")
            is_label = known.role == "label"
            if numbers and numbers.finite and (known.classes or is_label):
                yield from _unknown(results, key, numbers, known)
            counts = class_counts(results.summary, key) if is_label else {}
            # A list of 0 and 1 has a place for each class.
            if counts and (feature.is_single or counts.keys() - {0, 1}):
                yield from _imbalance(key, counts, feature.is_single and not known.group)
            if is_label and results.other:
                yield from _one_sided(results, results.other.summary, key)


def _unknown(
    results: Results, key: FeatureKey, numbers: Numbers, known: KeyDescription
) -> Iterator[Finding]:
    feature, names = results.summary.features[key], known.classes
    counts = dict(zip(numbers.tally.values.tolist(), numbers.tally.counts.tolist(), strict=True))
    counts = {numbers.low: 1, numbers.high: 1} | counts
    has_boxes = any(boxes.label == key for boxes in results.description.boxes)
    if not feature.is_single:
        # Lists of labels are padded, and -1 marks a box whose class is not known.
        counts.pop(IGNORED, None)
        if feature.lengths.distinct == 1 or not has_boxes or counts.get(-1, 0) > feature.present:
            counts.pop(-1, None)
    source, fix, kind = results.summary.source_of(key), LEAVE_OUT, LABEL_UNKNOWN
    classes = {number for number, name in enumerate(names) if name}
    if names:
        strays, others = sorted(counts.keys() - classes), "the label map, which has"
        # -1 is the usual way to say that there is no label.
        kind = kind.proven_if(strays != [-1])
    else:
        # The Object Detection API keeps class 0 for the background.
        first = int(key.name == LABEL_MAP_KEYS[0])
        strays, others = stray_classes(counts, first) if numbers.tally.exact else [], "the run of"
        if not strays and (strays := _lone_ends(counts)):
            kind = kind.at("warning")
        classes = counts.keys() - set(strays)
    if not strays:
        return
    cause = f"{some_of(strays, 5)} {'are' if strays[1:] else 'is'} outside {others} "
    cause += f"{min(classes)} to {max(classes)}" if classes else "no classes"
    for step, start in (1, 0), (-1, 1):
        is_shifted = min(counts) == start and {number + step for number in counts} == classes
        if names and is_shifted and not feature.steps:
            cause += f": the labels count from {start}"
            fix = Fix((f"{source}={source} {'+' if step > 0 else '-'} 1",))
    if strays == [-1] and (len(counts) == 1 or results.is_size_of_split(counts[-1])):
        cause, fix, kind = "always -1, as in a split with no labels", Fix(), kind.at("note")
    where = " or ".join(f"any({source} == {number})" for number in strays[:20])
    finding = Finding(kind, (key,), cause, fix, where=where)
    yield results.to_locate(finding, partial(locators.holding, key, "int64", strays))


def stray_classes(counts: Mapping[int, int], first: int = 0) -> list[int]:
    """Numbers that lie apart from a well-filled run of classes."""
    total, ordered = sum(counts.values()), sorted(counts)
    strays = [number for number in ordered if number < first]
    run, below = ordered[len(strays) :], sum(counts[number] for number in strays)
    # -1 and 1 are two classes, and -1, 0 and 1 may be three.
    is_signed = run[-1:] == [-min(strays, default=0)] and (len(run) == 1 or below > total / 10)
    if not first and (is_signed or len(strays) > 3 or not is_minority(below, total)):
        strays = []
    widest, rest = 1, sum(counts[number] for number in run)
    for place, (number, following) in enumerate(zip(run, run[1:], strict=False)):
        rest -= counts[number]
        gap, is_filled = following - number, place + 1 >= 0.8 * (number - run[0] + 1)
        # A wide gap sets any minority apart. A narrow one may be a tail that is thinning out.
        is_far = gap >= number + 3 and is_minority(rest, total) and len(run) - place <= 4
        is_sudden = gap > widest and counts[number] >= 5 * rest and rest <= max(3, total / 20)
        if place and is_filled and total >= 20 and (is_far or is_sudden):
            return strays + run[place + 1 :]
        widest = max(widest, gap)
    return strays


def _lone_ends(counts: dict[int, int]) -> list[int]:
    """One past either end of classes of even size, as when a few records count from 1 or from 0."""
    for end in (max(counts), min(counts)) if len(counts) > 2 else ():
        others = [count for number, count in counts.items() if number != end]
        is_even = min(others) >= max(15, max(others) / 2)
        if is_even and counts[end] <= 3 and 8 * counts[end] <= min(others):
            return [end]
    return []


def _imbalance(key: FeatureKey, counts: dict[Class, int], is_single: bool) -> Iterator[Finding]:
    total, commonest = sum(counts.values()), next(iter(counts))
    if len(counts) == 1 and is_single and total >= 20 and commonest != -1:
        cause = f"every record is of class {value_text(commonest, 40)}"
        yield Finding(IMBALANCE.at("warning"), (key,), cause)
    # A class that occurs once or twice is more likely a slip, which other checks look for.
    kept = [name for name, count in counts.items() if count > 2]
    if len(kept) > 1 and counts[commonest] >= _IMBALANCE_RATIO * counts[kept[-1]]:
        cause = f"class {value_text(commonest, 40)} is {percent_text(counts[commonest], total)} "
        cause += f"of the labels; class {value_text(kept[-1], 40)} has {counts[kept[-1]]:,}"
        yield Finding(IMBALANCE, (key,), cause)


def _one_sided(results: Results, theirs: Summary, key: FeatureKey) -> Iterator[Finding]:
    ours, name = results.summary, results.context.against
    here, there = class_counts(ours, key, sparse=True), class_counts(theirs, key, sparse=True)
    dtype = ours.features[key].main_dtype
    if not (here and there and dtype and dtype == theirs.features[key].main_dtype):
        return
    sides = (here, there, f"here but not in {name}"), (there, here, f"only in {name}")
    for own, other, place in sides if [-1] not in ([*here], [*there]) else ():
        if only := sorted(own.keys() - other.keys()):
            # A small side lacks a rare class by chance, and the more classes, the likelier.
            expected = max(own[name] for name in only) * sum(other.values()) / sum(own.values())
            shown = some_of([value_text(name, 30) for name in only], 5)
            finding = Finding(
                ONE_SIDED, (key,), f"{'classes' if only[1:] else 'class'} {shown}: {place}"
            )
            finding = finding.noted_if(expected < math.log(4 * len(own)))
            if own is here:
                results.to_locate(finding, partial(locators.holding, key, dtype, only))
            yield finding


class ClassNames(Counting[tuple[FeatureKey, tuple[int, bytes]]]):
    def __init__(self, context: Context) -> None:
        description = context.description
        referents = {key: description.referent(key) for key in description.with_role("names")}
        self.names = {label: key for key, label in referents.items() if label}

    def count(self, view: View) -> Iterator[tuple[FeatureKey, tuple[int, bytes]]]:
        for label, key in self.names.items():
            yield from ((label, pair) for pair in _pairs(view, label, key)[1])

    def findings(self, results: Results, marked: list[Finding]) -> Iterator[Finding]:
        others = results.other.context.job.dataset.sources if results.other else []
        moves = (source.moved for source in others if isinstance(source, RenumberedSource))
        if moved := next(filter(None, moves), None):
            cause = f"{results.context.against} numbers its classes in another way. {moved}"
            yield Finding(NAME.proven_if(True), (), cause)
        for label, key in self.names.items():
            pairs = Counter({pair: n for (of, pair), n in self.counts.items() if of == label})
            name_of, wrong = _misnamed(pairs, results.description[label])
            if wrong:
                number, name = wrong[0]
                cause = f"{number} is {value_text(name_of[number], 40)}, "
                cause += f"but {key.name} says {value_text(name, 40)}"
                finding = Finding(NAME, (label, key), cause, LEAVE_OUT)
                yield results.to_locate(finding, partial(_with_pairs, label, key, set(wrong)))


def _pairs(
    view: View, label: FeatureKey, key: FeatureKey
) -> tuple[np.ndarray, list[tuple[int, bytes]]]:
    rows, lists = view.side_by_side((label, "int64"), (key, "bytes"))
    return rows, list(zip(lists[0].tolist(), lists[1].to_pylist(), strict=True)) if lists else []


def _with_pairs(
    label: FeatureKey, key: FeatureKey, wrong: set[tuple[int, bytes]], view: View
) -> np.ndarray:
    rows, pairs = _pairs(view, label, key)
    return locators.first_places(rows, np.array([pair in wrong for pair in pairs], bool))


def _misnamed(
    pairs: Counter[tuple[int, bytes]], known: KeyDescription
) -> tuple[dict[int, bytes], list[tuple[int, bytes]]]:
    """The right name of each number, by the label map or the majority, and the wrong pairs."""
    name_of: dict[int, bytes] = {}
    number_of: dict[bytes, int] = {}
    totals: Counter[int] = Counter()
    for (number, name), count in sorted(pairs.items(), key=lambda entry: (-entry[1], entry[0])):
        name_of.setdefault(number, name)
        number_of.setdefault(name, number)
        totals[number] += count
    for names in known.classes, known.other_class_names:
        by_map = {number: name.encode() for number, name in enumerate(names) if name}
        shifted = (all(by_map.get(n + by) == name for n, name in name_of.items()) for by in (1, -1))
        if any(shifted) and name_of.keys() - by_map.keys():
            return name_of, []  # The labels count from another number, which is its own finding.
        if 2 * len(number_of.keys() & by_map.values()) > len(number_of):
            return name_of | by_map, [(n, name) for n, name in pairs if by_map.get(n, name) != name]
    # One number may stand for several names, as "vehicle" does for "car" and "bus".
    return name_of, [
        (number, name)
        for number, name in pairs
        if name != name_of[number]
        and (number_of[name] != number or pairs[number, name_of[number]] >= 0.9 * totals[number])
    ]


class MaskValues(Counting[tuple[FeatureKey, int]]):
    def __init__(self, context: Context) -> None:
        description, sample = context.description, context.sample
        self.meanings = {key: description[key].meaning for key in description.masks}
        #: For each key of masks, the label that lists their classes.
        self.labels: dict[FeatureKey, FeatureKey] = {}
        some = View(sample.chunk.take(range(0, sample.size, sample.size // 100 + 1)))
        for key, meaning in self.meanings.items():
            # A mask of 0 and 1 shows where an object is, and not its class.
            if len(set().union(*_mask_values(some, key, meaning)) - {0, IGNORED_PIXEL}) < 2:
                continue
            for label in description.labels:
                if is_rule(some.size - len(self._unlisted(some, key, label)), some.size):
                    self.labels[key] = label

    def _unlisted(self, view: View, key: FeatureKey, label: FeatureKey) -> list[int]:
        """The rows whose mask has other classes than their label lists."""
        listed: list[set[int]] = [set() for _ in range(view.size)]
        if labels := view.values(label, "int64"):
            for row, number in zip(labels.rows.tolist(), labels.data.tolist(), strict=True):
                listed[row].add(number)
        drawn = _mask_values(view, key, self.meanings[key])
        # A small object may be wholly hidden by another.
        return [
            row
            for row, values in enumerate(drawn)
            if values - {0, IGNORED_PIXEL} - listed[row]
            or (values and not values & listed[row] and listed[row])
        ]

    def mark(self, view: View) -> Iterator[Mark]:
        for key, label in self.labels.items():
            cause = f"its classes are not those that {label.name} lists"
            yield Mark(MASK_VALUES, (key, label), self._unlisted(view, key, label), cause)

    def count(self, view: View) -> Iterator[tuple[FeatureKey, int]]:
        for key, meaning in self.meanings.items():
            for values in _mask_values(view, key, meaning):
                yield from ((key, value) for value in values)

    def findings(self, results: Results, marked: list[Finding]) -> Iterator[Finding]:
        yield from marked
        for key in self.meanings:
            counts = {value: count for (of, value), count in self.counts.items() if of == key}
            names, values = (
                results.description[key].classes,
                sorted(counts.keys() - {IGNORED_PIXEL}),
            )
            strays = [value for value in values if not 0 <= value < len(names)]
            if not names:
                strays = stray_classes({value: counts[value] for value in values})
            if strays:
                others = f"its {len(names)} classes" if names else "the run of the others' classes"
                cause = f"it has the value {some_of(strays, 5)}, outside {others}"
                finding = Finding(MASK_VALUES.proven_if(bool(names)), (key,), cause, LEAVE_OUT)
                locator = partial(_with_mask_values, key, self.meanings[key], set(strays))
                yield results.to_locate(finding, locator)
            elif counts and not names and max(counts) >= 2 * len(counts) and len(counts) < 10:
                cause = f"the masks hold {some_of(sorted(counts), 9)}, and not class numbers from 0"
                yield Finding(MASK_VALUES.at("note"), (key,), cause)


def _mask_values(view: View, key: FeatureKey, meaning: Meaning | None) -> list[set[int]]:
    values: list[set[int]] = [set() for _ in range(view.size)]
    for look in looks_of(view, key, meaning, True):
        values[look.row].update(look.pixel_counts or ())
    return values


def _with_mask_values(
    key: FeatureKey, meaning: Meaning | None, wanted: set[int], view: View
) -> np.ndarray:
    return np.flatnonzero([bool(values & wanted) for values in _mask_values(view, key, meaning)])

"""Answers that do not fit their inputs, and inputs that give their answer away."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from tfrbrowse.checks.check import Results, not_checked
from tfrbrowse.checks.families.parts import files_of, part_finding
from tfrbrowse.checks.measures import features
from tfrbrowse.checks.measures.measure import LENGTH
from tfrbrowse.checks.measures.numbers import HOT, VALUE
from tfrbrowse.checks.measures.profile import Profile, Series
from tfrbrowse.checks.measures.words import CATEGORY, category_value
from tfrbrowse.checks.methods import models, parts
from tfrbrowse.checks.methods.gaps import number_fence
from tfrbrowse.description.conventions import class_name_keys, is_named
from tfrbrowse.description.model import Description
from tfrbrowse.findings import LEAVE_OUT, Finding, Fix, Value, fault
from tfrbrowse.records.keys import KeyFilter
from tfrbrowse.records.record import FeatureKey

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

_FALSE = "The model is taught something false."
_CAUSES = "label_* image_* box_* mask_* schema_* nan inf all_zeros empty_text tokens_* unequal_*"
WRONG_LABEL = fault("wrong_label", "warning", _FALSE, f"{_CAUSES} placeholder slipped")
SLIPPED = fault("slipped", "warning", "Each of these inputs has the answer of another.")
MISFIT = fault("misfit", "warning", _FALSE, f"{_CAUSES} placeholder slipped")
GIVEAWAY = fault("label_giveaway", "warning", "The model reads the answer, and fails without it.")

_FEWEST_RECORDS = 50
_MOST_CLASSES = 200
_MOST_LABELS = 3
#: A model that explains less of the labels' variance than this cannot judge single labels.
_LEAST_SKILL = 0.15
#: How well each record fits the answer of the record so many places after it. NaN is unknown.
Agreement = Callable[[int], np.ndarray]
#: A region that fits a picture better by this much, from 0 to 1, is plainly the right one.
_CLEAR_GAIN = 0.25
_SHIFTS = (1, -1, 2, -2)


def classes_of(description: Description, profile: Profile) -> Iterator[tuple[Series, np.ndarray]]:
    """For each label with one class in a record: the class's place among them all, or -1."""
    for series in profile.series:
        if series.measure in (VALUE, CATEGORY, HOT) and description[series.key].role == "label":
            is_single = description[series.key].observed.is_single or series.measure == HOT
            if is_single and (labels := class_places(series.values)) is not None:
                yield series, labels


def class_places(values: np.ndarray) -> np.ndarray | None:
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) > min(_MOST_CLASSES, max(10, len(values) / 5)) or (distinct % 1).any():
        return None
    return np.where(np.isnan(values), -1, distinct.searchsorted(values))


def predictions(results: Results, profile: Profile) -> Iterator[Finding]:
    description = results.description
    classes = dict(classes_of(description, profile))
    numbers = [
        series
        for series in profile.series
        if series.measure == VALUE and series not in classes
        if description[series.key].role in ("label", "answer")
    ]
    targets = [*classes, *numbers][:_MOST_LABELS]
    for target in targets:
        results.context.job.stop_if_cancelled()
        inputs = features.Inputs(description, profile, target)
        yield from _giveaways(results, inputs, target, classes.get(target))
        yield from _of_target(results, profile, inputs, target, classes.get(target))
    judged = {series.key for series in targets} | set(description.tokens)
    if unjudged := [key for key in description.labels if key not in judged]:
        yield not_checked("these labels were not checked against their inputs", *unjudged)
    elif len(description.keys) > 1 and not (description.answers or description.tokens):
        advice = "Faults of labels go unseen. If there is one, give --label."
        yield not_checked("no key looks like a label", advice=advice)
    yield from _of_regions(results, profile)
    yield from _of_pairs(results, profile)


def _of_target(
    results: Results,
    profile: Profile,
    inputs: features.Inputs,
    target: Series,
    labels: np.ndarray | None,
) -> Iterator[Finding]:
    keys = (target.key, *inputs.keys)
    if labels is None:
        answers = features.standardised(target.values)[:, None]
        is_known = ~np.isnan(target.values)
    else:
        answers, is_known = np.eye(labels.max() + 1, dtype=np.float32)[labels], labels >= 0
    is_known &= profile.is_first
    fit = None
    if np.count_nonzero(is_known) >= _FEWEST_RECORDS and answers[is_known].var(axis=0).any():
        fit = models.best_fit(inputs.blocks(answers, is_known), answers, is_known)
    # Where neighbours have like answers anyway, as in a time series, a slip cannot be told.
    can_slip = not parts.is_series(target.values)
    if fit and fit.shift and can_slip:
        finding = part_finding(results, profile, SLIPPED, np.ones(len(is_known), bool))
        yield replace(
            finding, keys=keys, cause=f"every input fits {_neighbour(fit.shift)}", fix=None
        )
        return
    if fit is None or fit.shift or fit.skill < _LEAST_SKILL:
        cause = "a small model cannot predict it, so no label was checked against its input"
        yield not_checked(
            cause, target.key, advice="Wrong labels go unseen, even if all are wrong."
        )
        if fit is None or fit.shift:
            return

    def agreement(shift: int) -> np.ndarray:
        squares = ((fit.scores - np.roll(answers, -shift, axis=0)) ** 2).sum(axis=1)
        return np.where(is_known & np.roll(is_known, -shift), -squares, np.nan)

    slips = list(_slips(results, profile, keys, agreement)) if can_slip else []
    yield from slips
    if fit.skill < _LEAST_SKILL:
        return
    if can_slip and not slips:
        yield from _unfitting_part(results, profile, keys, agreement(0))
    if labels is None:
        errors = np.where(
            is_known, features.standardised(target.values, clip=False) - fit.scores[:, 0], np.nan
        )
        for is_upper in (True, False) if fit.skill > 0.8 else ():
            if fence := number_fence(np.sort(errors[is_known]), is_upper):
                records = results.numbering.numbers_at(profile.indexes[fence.excludes(errors)])
                yield Finding(
                    MISFIT, keys, "it is far from what its input suggests", LEAVE_OUT, records
                )
    else:
        labels = np.where(is_known, labels, -1)
        yield from _wrong_labels(results, profile, keys, target, labels, fit.scores)


def _wrong_labels(
    results: Results,
    profile: Profile,
    keys: tuple[FeatureKey, ...],
    target: Series,
    labels: np.ndarray,
    scores: np.ndarray,
) -> Iterator[Finding]:
    known = np.flatnonzero(labels >= 0)
    doubts, suggested, wrong_share, is_clear = models.judge_labels(scores[known], labels[known])
    ranked = np.argsort(-doubts, kind="stable")[: np.count_nonzero(doubts > 0.5)]
    if not len(ranked):
        return
    distinct = np.unique(target.values[~np.isnan(target.values)])
    names: list[Value] = [int(number) for number in distinct]
    if target.measure == CATEGORY:
        values = (category_value(results.summary, target.key, code) for code in distinct)
        names = [(value or b"").decode(errors="replace") for value in values]
    numbers = results.numbering.numbers_at(profile.indexes[known[ranked]])
    suggestions = {
        n: names[place] for n, place in zip(numbers.tolist(), suggested[ranked], strict=True)
    }
    cause = f"about {wrong_share:.1%} of the labels contradict the records most like them; "
    cause += "the surest come first"
    # One value cannot stand for a one-hot list.
    suggestions = {} if target.measure == HOT else suggestions
    finding = Finding(WRONG_LABEL, keys, cause, LEAVE_OUT, numbers, suggested=suggestions)
    # Where one category says all that is known, exceptions are chance: not all smokers fall ill.
    errors = np.count_nonzero(scores[known].argmax(axis=1) != labels[known])
    categories = (
        s.values[known] for s in profile.series if s.measure.is_stored and s.key in keys[1:]
    )
    is_chance = any(
        models.errors_by_table(values, labels[known]) <= 1.15 * errors for values in categories
    )
    yield finding.noted_if(not is_clear or is_chance)


def _neighbour(shift: int) -> str:
    place = {1: "next record", -1: "record before"}.get(shift, f"record {shift:+d} places on")
    return f"the answer of the {place} better than its own"


def _slips(
    results: Results, profile: Profile, keys: tuple[FeatureKey, ...], agreement: Agreement
) -> Iterator[Finding]:
    indexes, alternatives = profile.indexes, {}
    scores = {shift: agreement(shift) for shift in _SHIFTS}
    for shift in _SHIFTS:
        score = np.where(np.roll(indexes, -shift) - indexes == shift, scores[shift], np.nan)
        # A model that knows nothing still shuns a record's own answer, which it was not shown. So
        # the neighbour must also fit better than the one on the other side.
        if models.slipped_run(scores[-shift], score):
            alternatives[_neighbour(shift)] = score
    return _better_runs(results, profile, keys, agreement(0), alternatives)


def _better_runs(
    results: Results,
    profile: Profile,
    keys: tuple[FeatureKey, ...],
    own: np.ndarray,
    alternatives: dict[str, np.ndarray],
) -> Iterator[Finding]:
    """The run of records that most clearly agree better with some other answer than their own."""
    runs = {
        what: run for what, other in alternatives.items() if (run := models.slipped_run(own, other))
    }
    if runs:
        what = max(runs, key=lambda what: runs[what][2])
        part = np.zeros(len(own), bool)
        part[runs[what][0] : runs[what][1]] = True
        finding = part_finding(results, profile, SLIPPED, part)
        yield replace(finding, keys=keys, cause=f"in {finding.cause}, each input fits {what}")


def _unfitting_part(
    results: Results, profile: Profile, keys: tuple[FeatureKey, ...], agreement: np.ndarray
) -> Iterator[Finding]:
    part = parts.find_part(agreement, False, files_of(results, profile), _MOST_LABELS)
    if part is None or np.isnan(agreement[part]).mean() > 0.5 or np.isnan(agreement[~part]).all():
        return
    if np.nanmedian(agreement[part]) < np.nanquantile(agreement[~part], 0.15):
        finding = part_finding(results, profile, MISFIT, part)
        cause = f"in {finding.cause} it fits its input far worse than elsewhere"
        yield replace(finding, keys=keys, cause=cause)


def _of_regions(results: Results, profile: Profile) -> Iterator[Finding]:
    """Masks and boxes should follow the colours and edges of their own picture."""
    by_key = {m.key: rows for m, rows in profile.features.items() if m.feature_kind == "pixels"}
    for measurer, regions in profile.features.items():
        picture = results.description.referent(measurer.key)
        if measurer.feature_kind != "regions" or picture not in by_key:
            continue
        keys, fit = (
            (measurer.key, picture, *measurer.keys[1:]),
            features.RegionFit(by_key[picture], regions),
        )
        own = fit.shifted(0)
        turned = {f"its answer better when that is {how}": scores for how, scores in fit.turned()}
        found = [
            *_slips(results, profile, keys, fit.shifted),
            *_better_runs(results, profile, keys, own, turned),
        ]
        yield from found[:1] or _unfitting_part(results, profile, keys, own)
        strangers = fit.shifted(len(own) // 2)
        yield from _unfitting_records(results, profile, keys, own, strangers)
        for what, scores in turned.items():
            # By chance it would fit a stranger's picture so much better just as often.
            is_turned, is_lucky = (
                other > np.maximum(2 * own, own + _CLEAR_GAIN) for other in (scores, strangers)
            )
            if is_turned.sum() >= 3 + 3 * is_lucky.sum():
                records = results.numbering.numbers_at(profile.indexes[is_turned])
                yield Finding(MISFIT, keys, f"its picture fits {what}", LEAVE_OUT, records)


def _unfitting_records(
    results: Results,
    profile: Profile,
    keys: tuple[FeatureKey, ...],
    own: np.ndarray,
    strangers: np.ndarray,
) -> Iterator[Finding]:
    """Records that fit their answer no better than a stranger's, where all the others do."""
    is_known = ~np.isnan(own) & ~np.isnan(strangers)
    if np.count_nonzero(is_known) < _FEWEST_RECORDS:
        return
    is_odd = models.unpaired(own, strangers[is_known])
    if is_odd is None:
        yield not_checked(
            f"a small model cannot tell whether each fits its {keys[1].name}", keys[0]
        )
    elif is_odd.any():
        records = results.numbering.numbers_at(profile.indexes[is_odd])
        yield Finding(
            MISFIT,
            keys,
            f"it fits its {keys[1].name} no better than another record's",
            LEAVE_OUT,
            records,
        )


def _of_pairs(results: Results, profile: Profile) -> Iterator[Finding]:
    """A text goes with its translation, its answer or its sound in length, and often in words."""
    lengths = {s.measurer: np.log(s.values) for s in profile.series if s.measure == LENGTH}
    varying = [measurer for measurer, values in lengths.items() if np.nanstd(values) > 0.1]
    worded = [measurer for measurer in varying if measurer.feature_kind == "words"][:2]
    for text, partner in combinations([*worded, *(m for m in varying if m not in worded)][:3], 2):
        if text not in worded or partner.key in results.description.parallel_to(text.key):
            continue
        keys = (partner.key, text.key) if partner in worded else (text.key, partner.key)
        by_length = partial(_length_agreement, lengths[text], lengths[partner])
        own, strangers = by_length(0), by_length(len(profile.indexes) // 2)
        found = list(_slips(results, profile, keys, by_length))
        if not found and partner in worded:
            bags = features.sparse_bags(profile.features[text], profile.features[partner])
            by_words = partial(_word_agreement, *bags)
            found = list(_slips(results, profile, keys, by_words))
            found = found or list(_unfitting_part(results, profile, keys, by_words(0)))
        yield from found or _unfitting_part(results, profile, keys, own)
        yield from (
            f for f in _unfitting_records(results, profile, keys, own, strangers) if f.count
        )


def _length_agreement(ours: np.ndarray, theirs: np.ndarray, shift: int) -> np.ndarray:
    """From the logs of the lengths. Their ratio should be the usual one."""
    ratios = ours - np.roll(theirs, -shift)
    return -np.abs(ratios - (np.nanmedian(ours) - np.nanmedian(theirs)))


def _word_agreement(ours: "csr_matrix", theirs: "csr_matrix", shift: int) -> np.ndarray:
    rows = np.roll(np.arange(ours.shape[0]), -shift)
    return np.asarray(ours.multiply(theirs[rows]).sum(axis=1), np.float64).ravel()


def _giveaways(
    results: Results, inputs: features.Inputs, target: Series, labels: np.ndarray | None
) -> Iterator[Finding]:
    description, name = results.description, target.key.name
    is_known = ~np.isnan(target.values)
    causes: dict[FeatureKey, str] = {}
    separating = []
    for key, what, values, is_column in inputs.candidates():
        is_present = is_known & ~np.isnan(values)
        # The last reading of a series is meant to be close to the next.
        if models.is_in_line(values, target.values, is_strict=not is_column):
            causes.setdefault(key, f"{what} is {name}, perhaps on another scale")
        elif is_column and labels is not None:
            if models.tells(np.isnan(values[is_known]), labels[is_known]):
                causes[key] = f"whether it is there tells {name}"
            elif models.tells(values[is_present], labels[is_present]):
                causes[key] = f"it alone tells {name}"
                separating.append(key)
    for key in description.with_role("names", of=target.key):
        if not (
            description.inputs or key.name in class_name_keys(name) or is_named("names", key.name)
        ):
            causes[key] = f"it alone tells {name}"
    for key, words in inputs.words():
        if labels is not None and models.has_telling_word(words[is_known], labels[is_known]):
            causes[key] = f"each class of {name} has a word that only its texts have"
    for key, cause in causes.items():
        is_column = description[key].observed.is_single and key not in description.inputs
        fix = Fix(options={"drop": str(KeyFilter.exactly([key.name]))}) if is_column else None
        # Beside pictures or text, other keys are seldom shown to the model. And where several
        # keys each tell the label, its classes just lie far apart.
        is_meant = (description.inputs and is_column) or (key in separating and separating[1:])
        yield Finding(GIVEAWAY, (key,), cause, fix).noted_if(is_meant)

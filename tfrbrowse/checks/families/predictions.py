"""Labels that a small model contradicts, and inputs that give their label away."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tfrbrowse.checks.check import Results, dropping, not_checked
from tfrbrowse.checks.families import pairings
from tfrbrowse.checks.families.pairings import Pairing
from tfrbrowse.checks.families.parts import part_finding
from tfrbrowse.checks.measures.features import Inputs, standardised
from tfrbrowse.checks.measures.numbers import ECHOES, HOT, VALUE
from tfrbrowse.checks.measures.profile import Profile, Series
from tfrbrowse.checks.measures.words import CATEGORY, category_value
from tfrbrowse.checks.methods import models, parts
from tfrbrowse.checks.methods.gaps import number_fence
from tfrbrowse.description.conventions import class_name_keys, is_named
from tfrbrowse.description.model import Description
from tfrbrowse.findings import LEAVE_OUT, Finding, Value, fault
from tfrbrowse.records.record import FeatureKey

WRONG_LABEL = fault("wrong_label", "warning", pairings.MISFIT.why, pairings.CAUSES_OF_MISFIT)
GIVEAWAY = fault("label_giveaway", "warning", "The model reads the answer, and fails without it.")

_MOST_TARGETS = 3
#: A model must explain this share of the variance to judge single classes, and single numbers.
_SKILL_FOR_CLASSES, _SKILL_FOR_NUMBERS = 0.15, 0.8
#: One category says all that is known if it makes at most this many times the model's errors.
_AS_GOOD = 1.15
#: What stands still repeats itself, but not in so many of the records.
_ECHOING_SHARE = 0.9


def labels_of(description: Description, profile: Profile) -> list[Series]:
    """The labels and targets that have one value in a record."""
    return [
        series
        for series in profile.series
        if series.measure in (VALUE, CATEGORY, HOT)
        if description[series.key].role in ("label", "answer")
        if description[series.key].observed.is_single or series.measure == HOT
        if series.classes is not None or series.measure == VALUE
    ]


def predictions(results: Results, profile: Profile) -> Iterator[Finding]:
    description = results.description
    targets = labels_of(description, profile)[:_MOST_TARGETS]
    for target in targets:
        results.context.job.stop_if_cancelled()
        inputs = Inputs(description, profile, target)
        yield from _giveaways(description, inputs, target)
        yield from _contradictions(results, profile, inputs, target)
    for series in profile.series:
        if series.measure == ECHOES and np.mean(series.values == 1) > _ECHOING_SHARE:
            cause = f"it repeats the last values of {series.measurer.keys[1].name}"
            yield Finding(GIVEAWAY, series.measurer.keys, cause)
    judged = {series.key for series in targets} | set(description.tokens)
    if unjudged := [key for key in description.labels if key not in judged]:
        yield not_checked("these labels were not checked against their inputs", *unjudged)
    elif len(description.keys) > 1 and not (description.answers or description.tokens):
        advice = "Faults of labels go unseen. If there is one, give --label."
        yield not_checked("no key looks like a label", advice=advice)


def _contradictions(
    results: Results, profile: Profile, inputs: Inputs, target: Series
) -> Iterator[Finding]:
    keys, classes = (target.key, *inputs.keys), target.classes
    is_known = ~np.isnan(target.values) & profile.is_first
    if classes is None:
        answers = standardised(target.values)[:, None]
    else:
        answers = np.eye(classes.max() + 1, dtype=np.float32)[classes]
    fit = None
    if is_known.sum() >= pairings.FEWEST_RECORDS and answers[is_known].var(axis=0).any():
        fit = models.best_fit(inputs.blocks(answers, is_known), answers, is_known)
    # Where neighbours have like answers anyway, as in a time series, a slip cannot be told.
    can_slip = not parts.is_series(target.values)
    if fit and fit.shift and can_slip:
        finding = part_finding(results, profile, pairings.SLIPPED, np.ones(len(is_known), bool))
        cause = f"every input fits {pairings.neighbour_text(fit.shift)}"
        yield replace(finding, keys=keys, cause=cause, fix=None)
        return
    if fit is None or fit.shift or fit.skill < _SKILL_FOR_CLASSES:
        cause = "a small model cannot predict it, so no label was checked against its input"
        yield not_checked(cause, keys[0], advice="Wrong labels go unseen, even if all are wrong.")
    if fit is None or fit.shift:
        return

    def agreement(shift: int) -> np.ndarray:
        squares = ((fit.scores - np.roll(answers, -shift, axis=0)) ** 2).sum(axis=1)
        return np.where(is_known & np.roll(is_known, -shift), -squares, np.nan)

    pairing, has_skill = Pairing(results, profile, keys, agreement), fit.skill >= _SKILL_FOR_CLASSES
    spoilt = pairing.slips() if can_slip else []
    if can_slip and has_skill and not spoilt:
        spoilt = pairing.unfitting_part()
    yield from spoilt
    if classes is not None and has_skill:
        # A model that has learnt from a spoilt part doubts sound labels outside it too.
        for finding in _wrong_labels(pairing, target, np.flatnonzero(is_known), fit.scores):
            yield finding.noted_if(spoilt)
    elif fit.skill > _SKILL_FOR_NUMBERS:
        errors = standardised(target.values, clip=False) - fit.scores[:, 0]
        for is_upper in True, False:
            if fence := number_fence(np.sort(errors[is_known]), is_upper):
                cause = "it is far from what its input suggests"
                yield from pairing.misfits(fence.excludes(errors) & is_known, cause)


def _wrong_labels(
    pairing: Pairing, target: Series, known: np.ndarray, scores: np.ndarray
) -> Iterator[Finding]:
    """`known` has the places of the records to judge."""
    assert target.classes is not None
    results, profile = pairing.results, pairing.profile
    labels, scores = target.classes[known], scores[known]
    verdicts = models.judge_labels(scores, labels)
    ranked = np.argsort(-verdicts.doubts, kind="stable")[: np.count_nonzero(verdicts.doubts > 0.5)]
    if not len(ranked):
        return
    numbers = results.numbering.numbers_at(profile.indexes[known[ranked]])
    names = _class_values(results, target)
    suggested = zip(numbers.tolist(), verdicts.suggested[ranked], strict=True)
    finding = Finding(
        WRONG_LABEL,
        pairing.keys,
        f"about {verdicts.wrong_share:.1%} of the labels contradict the records most like them; "
        "the surest come first",
        LEAVE_OUT,
        numbers,
        suggested={number: names[place] for number, place in suggested if names},
    )
    # Where one category says all that is known, exceptions are chance: not all smokers fall ill.
    errors = np.count_nonzero(scores.argmax(axis=1) != labels)
    is_chance = any(
        models.errors_by_table(series.values[known], labels) <= _AS_GOOD * errors
        for series in profile.series
        if series.measure.is_stored and series.key in pairing.keys[1:]
    )
    yield finding.noted_if(is_chance or not verdicts.is_clear)


def _class_values(results: Results, target: Series) -> list[Value]:
    """What each class is stored as. Empty for one-hot lists, which no one value stands for."""
    distinct = np.unique(target.values[~np.isnan(target.values)])
    if target.measure == CATEGORY:
        values = (category_value(results.summary, target.key, code) for code in distinct)
        return [(value or b"").decode(errors="replace") for value in values]
    return [] if target.measure == HOT else [int(number) for number in distinct]


def _giveaways(description: Description, inputs: Inputs, target: Series) -> Iterator[Finding]:
    name, classes, is_known = target.key.name, target.classes, ~np.isnan(target.values)
    causes: dict[FeatureKey, str] = {}
    #: The keys whose values tell the class, each with whether that has a harmless reason.
    separating: dict[FeatureKey, bool] = {}
    for key, what, values, is_column in inputs.candidates():
        is_present = is_known & ~np.isnan(values)
        # The last reading of a series is meant to be close to the next.
        if models.is_in_line(values, target.values, is_strict=not is_column):
            causes.setdefault(key, f"{what} is {name}, perhaps on another scale")
        elif is_column and classes is not None:
            if models.tells(np.isnan(values[is_known]), classes[is_known]):
                causes[key] = f"whether it is there tells {name}"
            elif models.tells(values[is_present], classes[is_present]):
                causes[key] = f"it alone tells {name}"
                # A patient has one diagnosis. In sorted records, whatever moves on tells the class.
                is_nested = models.are_nested(values[is_present], classes[is_present])
                separating[key] = is_nested or parts.is_series(target.values)
    for key in description.with_role("names", of=target.key):
        is_called_so = key.name in class_name_keys(name) or is_named("names", key.name)
        if not (is_called_so or description.inputs):
            causes[key] = f"it alone tells {name}"
    for key, words in inputs.words():
        if classes is not None and models.has_telling_word(words[is_known], classes[is_known]):
            causes[key] = f"each class of {name} has a word that only its texts have"
    for key, cause in causes.items():
        is_column = description[key].observed.is_single and key not in description.inputs
        fix = dropping(key) if is_column else None
        # Beside pictures or text, other keys are seldom shown to the model. And where several
        # keys each tell the label, its classes just lie far apart.
        is_meant = key in separating and (separating[key] or len(separating) > 1)
        is_unshown = description.inputs and is_column
        yield Finding(GIVEAWAY, (key,), cause, fix).noted_if(is_meant or is_unshown)

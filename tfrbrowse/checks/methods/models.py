"""Small models that predict each record's label from the other records alone."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from tfrbrowse.checks.methods.parts import best_run

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

#: The ridge of a kernel whose diagonal is 1. Less would let a model learn the wrong labels.
_RIDGE = 0.3
#: How fast likeness falls with squared distance, relative to its mean between two records.
_SHARPNESS = 1.5
_ROWS_AT_ONCE = 2000
_TREES = 60
_MOST_NEIGHBOURS = 500
#: A model learns from this many records. Its cost grows with their cube.
MOST_LEARNT = 2000
#: A model of so many records is tried first. It must beat chance by so many standard errors.
_TRIED_FIRST, _PROMISE = 500, 2.5
#: Below the first a model has found nothing, and above the second there is no more to find.
_NO_SKILL, _FULL_SKILL = 0.05, 0.95
#: A key gives the label away if it leaves this share of the errors that guessing would make.
_MOST_UNTOLD = 0.03
#: Where classes only overlap, a model errs on its surest half of the records at about 2.2 times the
#: square of its whole rate of errors, and likewise for three quarters. That held for logistic
#: labels, and for real tables, pictures and texts with rates from 1% to 33%.
_OVERLAP_FACTORS = {0.5: 2.4, 0.75: 3.8}
#: A model that errs more often than that by itself cannot tell its errors from wrong labels.
_MOST_OWN_ERRORS = 0.33
_FALSE_ALARM_RATE = 0.003
_SHARPNESSES = np.geomspace(1, 80, 24)
_RANDOM_SHARES = np.geomspace(0.002, 0.7, 24)
#: Real data always has a few records that no model gets right. So a smaller share of wrong labels
#: than this counts only where the model makes hardly any errors of its own.
_LEAST_WRONG_SHARE = 0.012
#: A record that agrees with its answer better than this share of strangers do is paired with it.
_HIGH_AMONG_STRANGERS = 0.85


class KernelModel:
    """Kernel ridge regression. It gives leave-one-out predictions for any targets at little cost.

    `features` has a row for each record, and should be centred.
    """

    def __init__(self, features: np.ndarray) -> None:
        # Squares of large numbers would overflow float32.
        self._scale = np.float32(np.abs(features).max() or 1)
        self._features = (features / self._scale).astype(np.float32)
        self._norms = np.einsum("ij,ij->i", self._features, self._features)
        self._width = 2 * float(np.median(self._norms) or self._norms.mean() or 1) / _SHARPNESS
        kernel = self._likeness(self._features)
        kernel[np.diag_indices_from(kernel)] += _RIDGE
        self._inverse = _inverse(kernel)

    def _likeness(self, features: np.ndarray) -> np.ndarray:
        distances = features @ (-2 * self._features.T)
        distances += np.einsum("ij,ij->i", features, features)[:, None] + self._norms
        return np.exp(np.maximum(distances, 0, out=distances) / -self._width, out=distances)

    def held_out(self, targets: np.ndarray) -> np.ndarray:
        """For each record, the prediction of a model that was fitted to all the others."""
        centred = (targets - targets.mean(axis=0)).astype(np.float32)
        return targets - self._inverse @ centred / np.diag(self._inverse)[:, None]

    def predict(self, targets: np.ndarray, features: np.ndarray) -> np.ndarray:
        """For other records than those that it was fitted to."""
        weights = self._inverse @ (targets - targets.mean(axis=0)).astype(np.float32)
        blocks = np.array_split(features, len(features) // _ROWS_AT_ONCE + 1)
        scores = [self._likeness(block / self._scale) @ weights for block in blocks]
        return np.concatenate(scores) + targets.mean(axis=0)


def _inverse(kernel: np.ndarray) -> np.ndarray:
    if len(kernel) <= _TRIED_FIRST:
        return np.linalg.inv(kernel)
    from scipy.linalg import lapack  # Slow to import, but several times as fast.

    # LAPACK's routines for a positive definite matrix fill in one triangle of its inverse.
    with threadpool_limits(1):
        upper = lapack.spotri(lapack.spotrf(kernel)[0])[0]
    return upper + np.triu(upper, 1).T


def _shows_promise(features: np.ndarray, answers: np.ndarray, learnt: np.ndarray) -> bool:
    """Whether a model of a few records finds anything, in their own answers or a neighbour's."""
    if len(learnt) <= _TRIED_FIRST:
        return True
    some = np.random.default_rng(0).permutation(learnt)[:_TRIED_FIRST]
    model = KernelModel(features[some])
    for shift in 0, 1, -1:
        targets = np.roll(answers, -shift, axis=0)[some]
        scores = model.held_out(targets)
        # A weak model does worse than guessing, but its scores still lean the right way.
        leanings = ((scores - scores.mean(axis=0)) * (targets - targets.mean(axis=0))).sum(axis=1)
        if leanings.mean() > _PROMISE * leanings.std() / math.sqrt(len(some)):
            return True
    return False


class FeatureBlock(NamedTuple):
    """A row of centred features for each record."""

    features: np.ndarray
    is_table: bool


class Fit(NamedTuple):
    #: For each record, what a model that has not seen its answer predicts.
    scores: np.ndarray
    skill: float
    #: If not 0, every record goes with the answer so many places after it, and not its own.
    shift: int = 0


def best_fit(
    blocks: Iterable[FeatureBlock], answers: np.ndarray, is_known: np.ndarray
) -> Fit | None:
    """Of a model for each block, and of their mean. `answers` are one-hot rows, or one number."""
    known = np.flatnonzero(is_known)
    learnt = np.sort(np.random.default_rng(0).permutation(known)[:MOST_LEARNT])
    others = np.setdiff1d(np.arange(len(answers)), learnt)
    fits: list[Fit] = []

    def add(held_out: np.ndarray, predicted: np.ndarray) -> None:
        scores = np.zeros(answers.shape)
        scores[learnt], scores[others] = held_out, predicted
        fits.append(Fit(scores, skill(scores[known], answers[known])))

    for features, is_table in blocks:
        if not _shows_promise(features, answers, learnt):
            continue
        model = KernelModel(features[learnt])
        add(model.held_out(answers[learnt]), model.predict(answers[learnt], features[others]))
        own_skill = fits[-1].skill
        for shift in (1, -1) if own_skill < _NO_SKILL else ():
            shifted = np.roll(answers, -shift, axis=0)[learnt]
            if (shifted_skill := skill(model.held_out(shifted), shifted)) > 4 * _NO_SKILL:
                fits.append(Fit(fits[-1].scores, shifted_skill, shift))
        least_skill = max(_NO_SKILL, 0.8 * max(fit.skill for fit in fits))
        if is_table and answers.shape[1] > 1 and least_skill < own_skill < _FULL_SKILL:
            add(*_forest_scores(features, answers, learnt, others))
    if not fits:
        return None
    best = max(fits, key=lambda fit: fit.skill)
    if good := [fit.scores for fit in fits if fit.skill > best.skill / 2 and not best.shift]:
        mean = np.mean(good, axis=0)
        fits.append(Fit(mean, skill(mean[known], answers[known])))
    return max(fits, key=lambda fit: fit.skill)


def _forest_scores(
    features: np.ndarray, answers: np.ndarray, learnt: np.ndarray, others: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A random forest finds thresholds and interactions in a table, which a kernel blurs."""
    from sklearn.ensemble import RandomForestClassifier

    forest = RandomForestClassifier(_TREES, min_samples_leaf=3, max_samples=0.6, oob_score=True)
    forest.set_params(random_state=0).fit(features[learnt], answers[learnt].argmax(axis=1))
    held_out, predicted = (np.zeros((len(rows), answers.shape[1])) for rows in (learnt, others))
    held_out[:, forest.classes_] = forest.oob_decision_function_
    if len(others):
        predicted[:, forest.classes_] = forest.predict_proba(features[others])
    return held_out, predicted


def skill(scores: np.ndarray, targets: np.ndarray) -> float:
    """The share of the targets' variance that the scores explain: 0 is guessing, 1 is perfect."""
    variance = targets.var(axis=0).sum()
    return float(1 - ((targets - scores) ** 2).mean(axis=0).sum() / variance) if variance else 0.0


class Verdicts(NamedTuple):
    #: For each record: the chance that its label is wrong, and the likeliest class.
    doubts: np.ndarray
    suggested: np.ndarray
    wrong_share: float
    #: Whether the wrong labels are too many, and too plainly wrong, for classes that overlap.
    is_clear: bool


def judge_labels(scores: np.ndarray, labels: np.ndarray) -> Verdicts:
    """Takes the labels as a mixture: most follow the scores, and a share are drawn at random.

    Where classes overlap, contradicted labels grow rarer as the model grows surer. Wrong labels
    do not. That is how the two are told apart.
    """
    from scipy.special import bdtrc

    classes, rows = scores.shape[1], np.arange(len(labels))
    margins = np.diff(np.sort(scores, axis=1)[:, -2:])[:, 0]
    is_contradicted = (scores.argmax(axis=1) != labels)[np.argsort(-margins, kind="stable")]
    error_rate, chance_by_overlap = is_contradicted.mean(), 1.0
    for share, factor in _OVERLAP_FACTORS.items():
        surest = is_contradicted[: int(share * len(labels))]
        expected = min(error_rate, factor * error_rate**2)
        chance_by_overlap = min(chance_by_overlap, bdtrc(surest.sum() - 1, len(surest), expected))

    def likelihoods(random_shares: np.ndarray) -> np.ndarray:
        """As logs, with a row for each sharpness."""
        table = np.empty((len(_SHARPNESSES), len(random_shares)))
        for row, sharpness in enumerate(_SHARPNESSES):
            given = _softmax(sharpness * scores)[rows, labels][:, None]
            mixed = (1 - random_shares) * given + random_shares / classes
            table[row] = np.log(mixed + 1e-300).sum(axis=0)
        return table

    # A label that is drawn at random is sometimes right.
    wrong_share = float(is_contradicted[: int(max(_OVERLAP_FACTORS) * len(labels))].mean())
    shares = np.append([min(0.9, wrong_share / (1 - 1 / classes)), 0], _RANDOM_SHARES)
    table = likelihoods(shares)
    is_sure = chance_by_overlap < _FALSE_ALARM_RATE
    column = 0 if is_sure else int(table.max(axis=0).argmax())
    is_sure |= table.max() - table[:, 1].max() > -math.log(_FALSE_ALARM_RATE)
    # Classes that lie far apart fit many sharpnesses about as well. The sharpest is the simplest.
    sharpness = _SHARPNESSES[table[:, column] >= table[:, column].max() - is_sure][-1]
    chances = _softmax(sharpness * scores)
    given, random = chances[rows, labels], shares[column]
    doubts = random / classes * (1 - given) / (random / classes + (1 - random) * given + 1e-300)
    wrong_share = random * (1 - 1 / classes)
    own_errors = error_rate - wrong_share
    is_many = wrong_share >= min(_LEAST_WRONG_SHARE, 5 * own_errors)
    is_clear = bool(is_sure and is_many and own_errors <= _MOST_OWN_ERRORS)
    return Verdicts(doubts, chances.argmax(axis=1), wrong_share, is_clear)


def _softmax(logits: np.ndarray) -> np.ndarray:
    powers = np.exp(logits.astype(np.float64) - logits.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def isolation(features: np.ndarray) -> np.ndarray:
    """For each record, the distance to its tenth nearest among a sample of the others."""
    features = features / np.float32(np.abs(features).max() or 1)
    others = features[:: len(features) // _MOST_NEIGHBOURS + 1]
    # Copies of one record count as one neighbour, or their distance of 0 would seem the usual one.
    others = np.array(list({row.tobytes(): row for row in others}.values()))
    norms, rank = np.square(others).sum(axis=1), min(10, len(others) // 4)
    if rank < 2:
        return np.full(len(features), np.nan)
    distances = []
    for block in np.array_split(features, len(features) // _ROWS_AT_ONCE + 1):
        squares = np.square(block).sum(axis=1)[:, None] + norms - 2 * block @ others.T
        distances.append(np.partition(squares, rank, axis=1)[:, rank])
    return np.sqrt(np.concatenate(distances).clip(0), dtype=np.float64)


def principal_components(features: np.ndarray, count: int) -> np.ndarray:
    """Each record's place along the few directions in which centred features vary most."""
    some = features[:: len(features) // MOST_LEARNT + 1] / np.float32(np.abs(features).max() or 1)
    shape = features.shape[1], min(count, *some.shape)
    directions = np.random.default_rng(0).standard_normal(shape, np.float32)
    for _ in range(6):
        directions = np.linalg.qr(some.T @ (some @ directions))[0]
    return features @ directions


def unpaired(own: np.ndarray, strangers: np.ndarray) -> np.ndarray | None:
    """Which records agree with their answer only as well as strangers do. None if none can tell.

    They must be more than the thin tail of the well-paired records accounts for.
    """
    known = own[~np.isnan(own)]
    typical, high = np.quantile(strangers, [0.5, _HIGH_AMONG_STRANGERS])
    middle = np.quantile(known, 0.7)
    if middle < np.quantile(strangers, 0.97):
        return None
    limit = min(high, (typical + middle) / 2)
    between = np.count_nonzero((known >= limit) & (known < limit + (middle - limit) / 3))
    below = np.count_nonzero(known < limit)
    # Unpaired records are spread as strangers are. Those that only fit weakly still fit better.
    expected = below / 2 / _HIGH_AMONG_STRANGERS
    if np.count_nonzero(known < typical) < expected - 1.5 * math.sqrt(below):
        return None
    return (own < limit) & (below >= 3 + 3 * between and 2 * below < len(known))


def tells(values: np.ndarray, classes: np.ndarray) -> bool:
    """Whether a table of a few values, or thresholds on many, give nearly every record's class."""
    guessed_wrong = len(classes) - np.bincount(classes).max(initial=0)
    if guessed_wrong < 15 or (kinds := len(np.unique(classes))) >= len(classes) / 5:
        return False
    wrong = errors_by_table(values, classes)
    if wrong == math.inf:
        shuffled = np.random.default_rng(0).permutation(len(classes))
        changes = np.diff(classes[shuffled][np.argsort(values[shuffled], kind="stable")])
        wrong = (np.count_nonzero(changes) + 1 - kinds) / 2
    return bool(wrong <= _MOST_UNTOLD * guessed_wrong)


def are_nested(values: np.ndarray, classes: np.ndarray) -> bool:
    """Whether the values are codes of which each class has many, scattered among the others'."""
    _, firsts = np.unique(values, return_index=True)
    changes = int(np.count_nonzero(np.diff(classes[firsts])))
    return len(firsts) < len(values) / 10 and changes > 3 * len(np.unique(classes))


def errors_by_table(values: np.ndarray, classes: np.ndarray) -> float:
    """How many records are not of the commonest class for their value. Infinite for many values."""
    groups, width = np.unique(values, return_inverse=True)[1], classes.max() + 1
    if groups.max() >= len(classes) / 10:
        return math.inf
    cells = np.bincount(groups * width + classes, minlength=(groups.max() + 1) * width)
    return len(classes) - cells.reshape(-1, width).max(axis=1).sum()


def has_telling_word(words: "csr_matrix", classes: np.ndarray) -> bool:
    """Whether every class, or all but one, has a word that is in its records and in no others."""
    holders, told = np.bincount(words.indices, minlength=words.shape[1]), []
    for number in np.flatnonzero(np.bincount(classes) >= 15):
        inside = words[classes == number]
        own = np.bincount(inside.indices, minlength=words.shape[1])
        wrong = (inside.shape[0] - own) + (holders - own)
        told.append(
            wrong.min() <= _MOST_UNTOLD * min(inside.shape[0], len(classes) - inside.shape[0])
        )
    return len(told) > 1 and sum(told) >= len(told) - 1


def is_in_line(first: np.ndarray, second: np.ndarray, is_strict: bool) -> bool:
    """Whether one is a straight or a rising function of the other, or both are the same classes."""
    is_known = np.isfinite(first + second)
    first, second = first[is_known][:_ROWS_AT_ONCE], second[is_known][:_ROWS_AT_ONCE]
    ranks = [np.unique(numbers, return_inverse=True)[1] for numbers in (first, second)]
    if len(first) < 30 or not min(rank.max() for rank in ranks):
        return False
    if min(rank.max() for rank in ranks) < 20:
        return bool(np.mean(first != second) < _MOST_UNTOLD * np.mean(second != np.median(second)))
    return bool(abs(np.corrcoef(ranks[0], ranks[1])[0, 1]) > (0.999999 if is_strict else 0.999))


#: Where a slip is real, the neighbour's target is taken to fit better this often.
_SLIP_WINS = 0.8
_SLIP_FALSE_ALARM_RATE = 1e-4


def slipped_run(own: np.ndarray, neighbours: np.ndarray) -> tuple[int, int, float] | None:
    """A run of records that agree better with a neighbour's target than with their own.

    Each array says how well a record agrees, with NaN where that is unknown. Returns the start and
    stop of the run, and the evidence for it.
    """
    scores = np.zeros(len(own))
    scores[neighbours > own] = math.log(2 * _SLIP_WINS)
    scores[neighbours < own] = math.log(2 * (1 - _SLIP_WINS))
    run = best_run(scores)
    return run if run[2] > math.log(len(own) / _SLIP_FALSE_ALARM_RATE) else None

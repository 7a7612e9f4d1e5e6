"""Masks, boxes and texts that do not fit the input that they are paired with."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from tfrbrowse.checks.check import Results, not_checked
from tfrbrowse.checks.families.parts import files_of, part_finding
from tfrbrowse.checks.measures.features import RegionFit, sparse_bags
from tfrbrowse.checks.measures.measure import LENGTH
from tfrbrowse.checks.measures.profile import Profile
from tfrbrowse.checks.methods import models, parts
from tfrbrowse.findings import LEAVE_OUT, Finding, fault
from tfrbrowse.records.record import FeatureKey

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

#: The faults that make an answer seem not to fit.
CAUSES_OF_MISFIT = (
    "label_* image_* box_* mask_* schema_* nan inf all_zeros empty_text tokens_* unequal_* "
    "placeholder slipped"
)
SLIPPED = fault("slipped", "warning", "Each of these inputs has the answer of another.")
MISFIT = fault("misfit", "warning", "The model is taught something false.", CAUSES_OF_MISFIT)

#: Fewer records than this teach a model nothing.
FEWEST_RECORDS = 50
_SHIFTS = (1, -1, 2, -2)
#: A region that fits a picture better by this much, from 0 to 1, is plainly the right one.
_CLEAR_GAIN = 0.25
#: A part fits badly if so many of its records are among the share that fit worst elsewhere. Two
#: swapped classes spoil only some. A run needs more, since it is chosen where the fit is worst.
_BAD_SHARE_OF_FILES, _BAD_SHARE_OF_RUN, _WORST_SHARE = 0.4, 0.5, 0.15
_LEAST_DISTANCE = 0.25
#: A dataset has about this many pairings, which the test of parts must allow for.
_PAIRINGS = 3


@dataclass(frozen=True)
class Pairing:
    """An answer, its input, and a measure of how well they agree."""

    results: Results
    profile: Profile
    #: The answer's key, then those of its input.
    keys: tuple[FeatureKey, ...]
    #: How well each record fits the answer of the record so many places after it, or NaN.
    agreement: Callable[[int], np.ndarray]

    def slips(self, alternatives: dict[str, np.ndarray] | None = None) -> list[Finding]:
        """The run of records that most clearly fit a neighbour's answer, or an alternative."""
        indexes, alternatives = self.profile.indexes, dict(alternatives or {})
        scores = {shift: self.agreement(shift) for shift in (0, *_SHIFTS)}
        for shift in _SHIFTS:
            score = np.where(np.roll(indexes, -shift) - indexes == shift, scores[shift], np.nan)
            # A model that knows nothing still shuns a record's own answer, which it was not shown.
            # So the neighbour must also fit better than the one on the other side.
            if models.slipped_run(scores[-shift], score):
                alternatives[neighbour_text(shift)] = score
        runs = (
            (models.slipped_run(scores[0], score), what) for what, score in alternatives.items()
        )
        found = [(run[2], run[0], run[1], what) for run, what in runs if run]
        if not found:
            return []
        _, start, stop, what = max(found)
        is_inside = np.zeros(len(indexes), bool)
        is_inside[start:stop] = True
        finding = part_finding(self.results, self.profile, SLIPPED, is_inside)
        cause = f"in {finding.cause}, each input fits {what}"
        return [replace(finding, keys=self.keys, cause=cause)]

    def unfitting_part(self) -> list[Finding]:
        own = self.agreement(0)
        files = files_of(self.results, self.profile)
        part = parts.find_part(own, False, files, _PAIRINGS, _LEAST_DISTANCE)
        if part is None or np.isnan(own[part]).mean() > 0.5 or np.isnan(own[~part]).all():
            return []
        bad_share = _BAD_SHARE_OF_FILES if parts.fills_files(part, files) else _BAD_SHARE_OF_RUN
        if np.nanquantile(own[part], bad_share) >= np.nanquantile(own[~part], _WORST_SHARE):
            return []
        finding = part_finding(self.results, self.profile, MISFIT, part)
        cause = f"in {finding.cause} it fits its input far worse than elsewhere"
        return [replace(finding, keys=self.keys, cause=cause)]

    def with_strangers(self) -> np.ndarray:
        return self.agreement(len(self.profile.indexes) // 2)

    def unfitting_records(self) -> list[Finding] | None:
        """Those that fit no better than a stranger would. None if that cannot be told."""
        own, strangers = self.agreement(0), self.with_strangers()
        is_known = ~np.isnan(own + strangers)
        if is_known.sum() < FEWEST_RECORDS:
            return None
        is_odd = models.unpaired(own, strangers[is_known])
        if is_odd is None:
            return None
        return self.misfits(is_odd, f"it fits its {self.keys[1].name} no better than another's")

    def misfits(self, is_odd: np.ndarray, cause: str) -> list[Finding]:
        records = self.results.numbering.numbers_at(self.profile.indexes[is_odd])
        return [Finding(MISFIT, self.keys, cause, LEAVE_OUT, records)] if len(records) else []


def neighbour_text(shift: int) -> str:
    place = {1: "next record", -1: "record before"}.get(shift, f"record {shift:+d} places on")
    return f"the answer of the {place} better than its own"


def unfitting_regions(results: Results, profile: Profile) -> Iterator[Finding]:
    """Masks and boxes should follow the colours and edges of their own picture."""
    thumbnails = {
        measurer.key: rows
        for measurer, rows in profile.features.items()
        if measurer.feature_kind == "pixels"
    }
    for measurer, regions in profile.features.items():
        picture = results.description.referent(measurer.key)
        if measurer.feature_kind != "regions" or picture not in thumbnails:
            continue
        fit = RegionFit(thumbnails[picture], regions)
        pairing = Pairing(
            results, profile, (measurer.key, picture, *measurer.keys[1:]), fit.shifted
        )
        turned = {f"its answer better when that is {how}": scores for how, scores in fit.turned()}
        yield from pairing.slips(turned) or pairing.unfitting_part()

        misfits = pairing.unfitting_records()
        cause = f"a small model cannot tell whether each fits its {picture.name}"
        yield from [not_checked(cause, measurer.key)] if misfits is None else misfits

        own = fit.shifted(0)
        far_better = np.maximum(2 * own, own + _CLEAR_GAIN)
        by_chance = np.count_nonzero(pairing.with_strangers() > far_better)
        for what, scores in turned.items():
            if np.count_nonzero(scores > far_better) >= 3 * (by_chance + 1):
                yield from pairing.misfits(scores > far_better, f"its picture fits {what}")


def unfitting_texts(results: Results, profile: Profile) -> Iterator[Finding]:
    """A text goes with its translation, its answer or its sound in length, and often in words."""
    lengths = {
        series.measurer: np.log(_uncut(series.values))
        for series in profile.series
        if series.measure == LENGTH and series.extremes[1] > 1.5 * series.extremes[0]
    }
    worded = [measurer for measurer in lengths if measurer.feature_kind == "words"][:2]
    others = [measurer for measurer in lengths if measurer not in worded]
    for text, partner in combinations([*worded, *others][:3], 2):
        if text not in worded or partner.key in results.description.parallel_to(text.key):
            continue
        keys = (partner.key, text.key) if partner in worded else (text.key, partner.key)
        agreement = partial(_length_agreement, lengths[text], lengths[partner])
        by_length = Pairing(results, profile, keys, agreement)
        found = by_length.slips()
        if not found and partner in worded:
            bags = sparse_bags(profile.features[text], profile.features[partner])
            by_words = replace(by_length, agreement=partial(_word_agreement, *bags))
            found = by_words.slips() or by_words.unfitting_part()
        yield from found or by_length.unfitting_part()
        yield from by_length.unfitting_records() or ()


def _uncut(lengths: np.ndarray) -> np.ndarray:
    """With NaN for the greatest length, since a list that was cut to it may have had any."""
    return np.where(lengths < np.nanmax(lengths), lengths, np.nan)


def _length_agreement(ours: np.ndarray, theirs: np.ndarray, shift: int) -> np.ndarray:
    """From the logs of the lengths. Their ratio should be the usual one."""
    usual = np.ma.median(np.ma.masked_invalid(ours - theirs))
    return -np.abs(ours - np.roll(theirs, -shift) - np.ma.filled(usual, np.nan))


def _word_agreement(ours: "csr_matrix", theirs: "csr_matrix", shift: int) -> np.ndarray:
    rows = np.roll(np.arange(ours.shape[0]), -shift)
    return np.asarray(ours.multiply(theirs[rows]).sum(axis=1), np.float64).ravel()

"""The same example twice: within the data, with another label, or in the data of --against."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from tfrbrowse.checks.check import PARTLY, Check, Subject, fault
from tfrbrowse.display.values import counted
from tfrbrowse.errors import UsageError
from tfrbrowse.findings import LEAVE_OUT, Finding, Fix
from tfrbrowse.formats.places import Places
from tfrbrowse.records.keys import KeyFilter
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.summaries.fingerprints import Fingerprints
from tfrbrowse.summaries.summary import Summary
from tfrbrowse.summaries.view import View

#: What is empty or blank equals everything else that is.
REPEAT_CAUSES = "image_empty image_undecodable image_huge image_blank all_zeros tokens_empty"
REPEAT_CAUSES += " tokens_unknown empty_text"
_WHY = "Copies weigh double, and leak when the data is split."
DUPLICATES = fault(
    "duplicates",
    "warning",
    _WHY,
    REPEAT_CAUSES + " label_conflict mixed_dtype placeholder",
    proven=True,
)
SAME_CONTENT = fault("duplicate_content", "warning", _WHY, REPEAT_CAUSES)
CONFLICT = fault("label_conflict", "error", "At least one of the labels is wrong.", REPEAT_CAUSES)
LEAK = fault(
    "leak", "error", "The model is tested on what it was trained on.", REPEAT_CAUSES, proven=True
)

#: A number's place among the fingerprints has this many bits of its labels' below it.
_LABEL_BITS = 23


def is_by_design(count: int, total: float) -> bool:
    return count > max(20, 0.3 * total)


class Duplicates(Check):
    def findings(self, subject: Subject, summary: Summary, marked: Any) -> Iterator[Finding]:
        count, numbers = summary.fingerprints.repeats()
        if self.is_audit and (thinning := summary.fingerprints.thinning) > 1:
            cause = f"repeats and leaks were sought among one record in {thinning}"
            yield Finding(PARTLY, (), cause)
        # Records that agree in the chosen keys alone are no duplicates.
        if count and not subject.job.selection.keys:
            thinning = summary.fingerprints.thinning
            cause = f"{'about ' * (thinning > 1)}{counted(count, 'duplicate record')}"
            is_chance = not subject.roles.inputs and _is_chance(summary, [*summary.features], count)
            kind = DUPLICATES.at("note") if is_chance else DUPLICATES
            unlisted = len(numbers) * (thinning - 1)
            numbers, hashes = summary.fingerprints.copies()
            _, firsts, groups = np.unique(hashes, return_index=True, return_inverse=True)
            pairs = zip(numbers.tolist(), numbers[firsts][groups].tolist(), strict=True)
            fix = Fix(leaves_out=True, spared=numbers[firsts])
            kind = kind.proven_if(bool(subject.roles.pictures))
            matches = {copy: first for copy, first in pairs if copy != first}
            yield Finding(
                kind, (), cause, fix, numbers, unlisted, is_estimate=thinning > 1, matches=matches
            )


class Repeats(Check):
    def __init__(self, subject: Subject) -> None:
        roles = subject.roles
        self.keys = roles.content
        if subject.identity:
            wanted = KeyFilter.parse(subject.identity)
            self.keys = [key for key in roles.sample.columns if wanted(key.name)]
            if roles.sample.size and (unknown := wanted.unmatched(k.name for k in self.keys)):
                raise UsageError(f"--identity: there is no key {unknown[0]}. See `schema`.")
        self.is_table = not (roles.inputs or subject.identity)
        self.answers = sorted(roles.answers - {*self.keys, *roles.names.values()})
        self.contents = Fingerprints()

    def measure(self, view: View) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows = np.flatnonzero(view.has_any(self.keys, filled=True))
        labels = view.fingerprints(self.answers)[rows] >> np.uint64(64 - _LABEL_BITS)
        return rows, view.fingerprints(self.keys)[rows], labels.astype(np.int64)

    def merge(self, places: Places, numbers: np.ndarray, measured: Any) -> None:
        rows, hashes, labels = measured
        self.contents.add(hashes, numbers[rows] << _LABEL_BITS | labels)

    def findings(self, subject: Subject, summary: Summary, marked: Any) -> Iterator[Finding]:
        whole = summary.fingerprints
        if self.contents.repeats_as(whole) and not subject.job.selection.keys:
            return
        packed, hashes = self.contents.copies()
        if not len(packed):
            return
        roles, thinning = subject.roles, self.contents.thinning
        numbers, labels = packed >> _LABEL_BITS, packed % (1 << _LABEL_BITS)
        _, firsts, groups = np.unique(hashes, return_index=True, return_inverse=True)
        repeats = (len(numbers) - len(firsts)) * thinning
        if self.is_table and _is_chance(summary, self.keys, repeats):
            return
        # Exact copies are a finding of their own, so one of each stands for the rest.
        exact, prints = whole.copies()
        later = np.delete(exact, np.unique(prints, return_index=True)[1])
        is_own = ~np.isin(numbers, later) | bool(subject.job.selection.keys)
        is_torn = np.isin(groups, groups[labels != labels[firsts][groups]])
        is_copied = (np.bincount(groups, is_own) > 1)[groups] & ~is_torn
        # A picture may have several captions or questions, and a text several readers.
        has_more = len(roles.prose) > len(set(roles.prose) & set(self.keys)) or not roles.pictures
        for kind, chosen in (CONFLICT, is_torn), (SAME_CONTENT, is_copied):
            if not chosen.any():
                continue
            a, b = numbers[groups == groups[chosen.argmax()]][[0, -1]]
            cause = f"records {a} and {b} have the same {self._named}"
            # Records that differ in their labels are no copies.
            fix, count = Fix(leaves_out=True, spared=numbers[firsts]), chosen.sum()
            is_common = is_by_design(count, summary.records / thinning)
            if kind is CONFLICT:
                cause, fix = f"{cause} but different labels", LEAVE_OUT
                # A row of a table, or a text to translate, may well have two right answers.
                kind = kind if roles.labels and not self.is_table else kind.at("warning")
                if is_common and roles.pictures and not roles.prose:
                    kind, fix = kind.at("warning"), Fix(leaves_out=True)
                elif is_common:
                    kind = kind.at("note")
            if roles.asks or (has_more and roles.prose and is_common):
                kind = kind.at("note")
            keys, unlisted = tuple(self.keys), int(count) * (thinning - 1)
            found = Finding(kind, keys, cause, fix, numbers[chosen], unlisted)
            yield replace(found, is_joint=len(keys) > 2)

    def compared(
        self, subject: Subject, summary: Summary, other: "Repeats", theirs: Summary
    ) -> Iterator[Finding]:
        lacking = [key for key in self.keys if key not in theirs.features]
        if lacking and theirs.records:
            cause = f"{subject.against} lacks this key, so the same content is not recognised there"
            yield Finding(PARTLY, tuple(lacking), cause)
        count, packed = self.contents.shared_with(other.contents)
        pairs = theirs.records / max(1, summary.records) * 2
        fix = LEAVE_OUT
        cause = f"the same {self._named} is in {subject.against}"
        found = Finding(LEAK, tuple(self.keys), cause, fix, is_joint=len(self.keys) > 2)
        if not count or (self.is_table and _is_chance(summary, self.keys, count / pairs)):
            count, numbers = summary.fingerprints.shared_with(theirs.fingerprints)
            found = Finding(LEAK, (), f"the same record is in {subject.against}", fix)
            if count and _is_chance(summary, [*summary.features], count / pairs):
                found = found.at("note")
        else:
            numbers = packed >> _LABEL_BITS
        if count:
            unlisted = count - len(numbers)
            yield replace(
                found, records=np.unique(numbers), unlisted=unlisted, is_estimate=unlisted > 0
            )

    @property
    def _named(self) -> str:
        names = [key.name for key in self.keys]
        return (
            " and ".join(names) if len(names) < 3 else f"{names[0]} and {len(names) - 1} more keys"
        )


def _is_chance(summary: Summary, keys: list[FeatureKey], repeats: float) -> bool:
    """Whether keys with so few distinct values would repeat about this often among other examples.

    Keys often depend on each other, so only the most telling are counted.
    """
    features = [summary.features[key] for key in keys if key in summary.features]
    chances = sorted(
        one.chance_of_equal ** min(8, max(1, one.lengths.mean / 4)) for one in features
    )
    expected = summary.records**2 / 2 * math.prod(chances[:4])
    return bool(features) and repeats < 4 * expected

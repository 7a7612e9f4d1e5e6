"""One cause gives one finding."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

import numpy as np

from tfrbrowse.checks.check import some_of
from tfrbrowse.findings import Finding, Fix, worst_first
from tfrbrowse.records.record import FeatureKey

#: A record with no keys at all, or none that parse, fails every other check too.
_CAUSES_OF_ALL = ("empty_record", "other_payloads")
#: These say nothing of why a record is unusual.
_NEVER_CAUSES = (
    "wrong_label",
    "misfit",
    "duplicate_content",
    "near_duplicates",
    "leak",
    "near_leak",
)
_PART = "odd_part"
#: A part is listed whole, unless particular faults account for all but this share of it.
_UNEXPLAINED_SHARE = 0.2


def without_symptoms(findings: Sequence[Finding]) -> Iterator[Finding]:
    """Each less the records that another finding explains."""
    by_key: dict[FeatureKey | None, list[Finding]] = defaultdict(list)
    for finding in findings:
        for key in finding.keys or [None]:
            by_key[key].append(finding)
    told: set[Finding] = set()
    for finding in findings:
        related = [other for key in (*finding.keys, None) for other in by_key[key]]
        related = list(dict.fromkeys(related)) if finding.keys else list(findings)
        causes = [other for other in related if other.count and _explains(other, finding)]
        # Two checks may find one fault.
        causes += [other for other in related if other in told and other.label == finding.label]
        told.add(finding)
        records = finding.records
        if not len(records):
            is_explained = any(other.key == finding.key and other.count for other in causes)
            if finding.severity != "note" or not is_explained:
                yield finding
            continue
        for cause in causes:
            records = np.setdiff1d(records, cause.records, assume_unique=True)
        if finding.check == _PART:
            if len(records) > _UNEXPLAINED_SHARE * len(finding.records):
                yield finding
        elif len(records) == len(finding.records):
            yield finding
        elif len(records):
            kept = set(map(int, records))
            matches = {number: match for number, match in finding.matches.items() if number in kept}
            if matches or not finding.matches:
                yield replace(finding, records=records, matches=matches, where=None)


def merged(findings: Sequence[Finding]) -> Iterator[Finding]:
    """The same fault in the same records is one finding, however many keys show it."""
    groups: dict[object, list[Finding]] = {}
    for finding in findings:
        fix = finding.fix or Fix()
        is_plain = fix.leaves_out != bool(fix.put) and not (fix.options or fix.keep)
        records = np.asarray(finding.records).tobytes()
        same = finding.check, records, fix.leaves_out, finding.proven
        groups.setdefault(same if is_plain and finding.key else finding, []).append(finding)
    for group in groups.values():
        first, *rest = worst_first(group)
        if names := some_of([other.keys[0].name for other in rest], 4):
            cause = f"{first.cause}; likewise {names}"
            keys = tuple(dict.fromkeys(key for other in (first, *rest) for key in other.keys))
            put = tuple(edit for other in group if other.fix for edit in other.fix.put)
            first = replace(first, cause=cause, keys=keys, fix=Fix(put) if put else first.fix)
        yield first


def _explains(cause: Finding, symptom: Finding) -> bool:
    """For two findings that have a key in common, or of which one is about whole records."""
    name, globs = cause.check, symptom.fault.symptom_of
    if name == symptom.check or symptom.check in _CAUSES_OF_ALL:
        return False
    if name in _CAUSES_OF_ALL:
        return True
    is_vague = globs == ("*",) or symptom.check == _PART
    # A note is no excuse for an error, nor for copies that are exact.
    is_firm = is_vague or symptom.severity == "error" or not symptom.keys
    if cause.severity == "note" and symptom.severity != "note" and is_firm:
        return False
    if is_vague:
        # What only says that records are unusual yields to what says how.
        is_particular = cause.fault.symptom_of != ("*",) and cause.check not in _NEVER_CAUSES
        return is_particular and bool(cause.keys) and symptom.check not in cause.fault.symptom_of
    return any(fnmatchcase(name, glob) for glob in globs)

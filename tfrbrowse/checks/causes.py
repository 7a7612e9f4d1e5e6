"""One cause gives one finding."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

import numpy as np

from tfrbrowse.findings import Finding, Fix, worst_first

#: A record with no keys at all, or none that parse, fails every other check too.
_CAUSES_OF_ALL = ("empty_record", "other_payloads")
_NAMED_KEYS = 4


def without_symptoms(findings: Sequence[Finding]) -> Iterator[Finding]:
    """Each less the records that another finding explains."""
    for finding in findings:
        records = finding.records
        if not len(records):
            causes = (one for one in findings if one.key == finding.key and one.count)
            if finding.fault.severity != "note" or not any(_explains(c, finding) for c in causes):
                yield finding
            continue
        for other in findings:
            if _explains(other, finding):
                records = np.setdiff1d(records, other.records, assume_unique=True)
        if len(records) == len(finding.records):
            yield finding
        elif len(records):
            yield replace(finding, records=records, where=None)


def merged(findings: Sequence[Finding]) -> Iterator[Finding]:
    """The same fault in the same records is one finding, however many keys show it."""
    groups: dict[object, list[Finding]] = {}
    for finding in findings:
        fix = finding.fix or Fix()
        is_plain = fix.leaves_out != bool(fix.put) and not fix.options
        same = (
            finding.fault.name,
            np.asarray(finding.records).tobytes(),
            fix.leaves_out,
            finding.proven,
        )
        groups.setdefault(same if is_plain and finding.key else finding, []).append(finding)
    for group in groups.values():
        first, *rest = worst_first(group)
        if names := [one.keys[0].name for one in rest]:
            more = f" and {len(names) - _NAMED_KEYS:,} more" * (len(names) > _NAMED_KEYS)
            cause = f"{first.cause}; likewise {', '.join(names[:_NAMED_KEYS])}{more}"
            keys = tuple(dict.fromkeys(key for one in (first, *rest) for key in one.keys))
            put = tuple(edit for one in group if one.fix for edit in one.fix.put)
            first = replace(first, cause=cause, keys=keys, fix=Fix(put) if put else first.fix)
        yield first


def _explains(cause: Finding, symptom: Finding) -> bool:
    name = cause.fault.name
    if name in _CAUSES_OF_ALL or name == symptom.fault.name:
        return name != symptom.fault.name and symptom.fault.name not in _CAUSES_OF_ALL
    # A note is no excuse for an error, nor for copies that are exact.
    is_kept = symptom.fault.severity == "error" or not symptom.keys
    if cause.fault.severity == "note" and is_kept:
        return False
    is_related = not (cause.keys and symptom.keys) or not set(cause.keys).isdisjoint(symptom.keys)
    return is_related and any(fnmatchcase(name, glob) for glob in symptom.fault.symptom_of)

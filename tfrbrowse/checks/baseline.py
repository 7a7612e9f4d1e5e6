"""What `schema --save` writes: a description of all the records, for later data to be held to."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from tfrbrowse.checks import families
from tfrbrowse.checks.causes import without_symptoms
from tfrbrowse.checks.check import Context
from tfrbrowse.checks.families.declared import NarrowVectors
from tfrbrowse.checks.survey import Survey
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.description.groups import Group
from tfrbrowse.description.key import TIME_UNITS, KeyDescription, Rules
from tfrbrowse.description.model import Description
from tfrbrowse.errors import DataError
from tfrbrowse.findings import Finding
from tfrbrowse.pipeline.job import Job
from tfrbrowse.summaries.drift import distribution_of
from tfrbrowse.summaries.features import FeatureStats
from tfrbrowse.summaries.values import Numbers
from tfrbrowse.summaries.view import View

#: A key that fewer records have has not shown its shape, and hints at other keys as rare.
_FEWEST_RECORDS = 20
#: The years 1980 and 2100 in seconds. A time in any other unit lies outside them.
_PLAUSIBLE_SECONDS = (315_532_800, 4_102_444_800)


class Baseline(NamedTuple):
    #: With what every record bears out, each key's distribution, and the warnings to accept.
    description: Description
    #: The audit's errors, as CHECK or CHECK:KEY, which no saved file excuses.
    errors: tuple[str, ...]


def baseline(job: Job, description: Description) -> Baseline:
    survey = Survey(Context(job), [*families.ALL, NarrowVectors]).run()
    summary = survey.results.summary
    if not summary.features:
        raise DataError("There are no keys to describe, so nothing was saved.")
    findings = [found for found in survey.findings() if not found.check.startswith("schema_")]
    accepted = [finding.label for finding in findings if _is_acceptable(finding)]
    faults = without_symptoms(findings)
    errors = [found.label for found in faults if found.severity == "error"]
    broken_groups = _broken_groups(job, description)

    keys = {}
    for key, stats in summary.items():
        known = description[key]
        if known.group in broken_groups:
            known = replace(known, group=None, shape=None)
        distribution = distribution_of(key, known, stats, summary.records)
        known = replace(
            known,
            dtype=None if stats.dtype == "mixed" else stats.main_dtype or known.dtype,
            shape=_shape(known, stats, summary.records),
            distribution=distribution,
        )
        keys[key] = replace(known, rules=_rules(known, stats, summary.records))
    has_rare_keys = any(_is_rare(stats, summary.records) for stats in summary.features.values())
    saved = replace(
        description,
        keys=keys,
        closed_by=None if has_rare_keys else "the data",
        accepted=tuple(dict.fromkeys([*description.accepted, *accepted])),
    )
    return Baseline(saved, tuple(label for label in errors if label not in saved.accepted))


def _is_acceptable(finding: Finding) -> bool:
    """Whether sound data may be like this, so that the same finding tomorrow would be no news."""
    if finding.proven:
        return False
    # Odd lengths are errors only until the shape is saved as one that varies.
    return finding.severity == "warning" or finding.check in ("odd_length", "odd_size")


def _broken_groups(job: Job, description: Description) -> set[str]:
    """The groups that the sample suggests and some record contradicts."""
    groups = [group for group in description.groups.values() if not group.is_declared]
    by_chunk = job.map(partial(_broken_in_chunk, groups)) if groups else ()
    return {name for _, names in by_chunk for name in names}


def _broken_in_chunk(groups: list[Group], chunk: Chunk) -> list[str]:
    view = View(chunk)
    return [group.name for group in groups if not _is_parallel(view, group)]


def _is_parallel(view: View, group: Group) -> bool:
    """Whether in each record, those of the group's lists that it has hold equally many items."""
    items = np.full(view.size, -1.0)
    for key, width in group.values_per_item.items():
        if key.section == "context" and width:
            counts = np.where(view.has(key), view.counts(key) / width, items)
            if ((items >= 0) & (counts != items)).any():
                return False
            items = counts
    return True


def _is_rare(stats: FeatureStats, records: int) -> bool:
    return stats.present < min(records, _FEWEST_RECORDS)


def _shape(known: KeyDescription, stats: FeatureStats, records: int) -> tuple[int, ...] | None:
    if known.content and known.content.shape_from and known.dtype != "bytes":
        # Each record states its own.
        return None
    if known.group and known.section == "context":
        return known.shape
    # An empty list stands for a missing value, and says nothing of the shape.
    lengths = {top.value for top in stats.lengths.top(3)} - {0}
    if known.shape and -1 in known.shape and (known.is_declared("shape") or len(lengths) > 1):
        return known.shape
    if len(lengths) != 1:
        return (-1,) if lengths else None
    length = lengths.pop()
    if known.values_per_item == length and known.is_declared("shape"):
        return known.shape
    if _is_rare(stats, records):
        return None
    return known.shape if known.values_per_item == length else () if length == 1 else (length,)


def _rules(known: KeyDescription, stats: FeatureStats, records: int) -> Rules:
    """The limits that were declared stay."""
    is_fixed = known.values_per_item is not None and not known.group
    has_gaps = stats.present < records or stats.dtypes[None] or (is_fixed and stats.lengths.zeros)
    rules = replace(known.rules, min_presence=0 if has_gaps else 1)
    if is_fixed and not stats.lengths.zeros:
        rules = replace(rules, min_length=known.values_per_item, max_length=known.values_per_item)

    values = stats.values
    has_limits = (rules.minimum, rules.maximum) != (None, None)
    if (
        known.unit in TIME_UNITS
        and isinstance(values, Numbers)
        and values.finite
        and not has_limits
    ):
        first, last = (int(seconds * TIME_UNITS[known.unit]) for seconds in _PLAUSIBLE_SECONDS)
        minimum = first if values.low >= first else None
        rules = replace(rules, minimum=minimum, maximum=last if values.high <= last else None)
    return rules

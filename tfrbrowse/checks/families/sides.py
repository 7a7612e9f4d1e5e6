"""How the data differs from that of --against: in its keys, its classes and its distributions."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

from tfrbrowse.checks import locators
from tfrbrowse.checks.check import Check, Subject, fault
from tfrbrowse.checks.families.labels import class_counts
from tfrbrowse.display.values import value_text
from tfrbrowse.findings import Finding
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.summaries.comparison import drift, schema_differences
from tfrbrowse.summaries.summary import Summary

ONE_SIDED = fault(
    "label_one_sided",
    "warning",
    "The class is never learnt, or never tested.",
    "label_unknown rare_spelling",
)
KEYS = fault("keys_differ", "warning", "One spec does not parse both.")
DRIFT = fault("drift", "note", "Scores on one say less about the other.")


class Sides(Check):
    def compared(
        self, subject: Subject, summary: Summary, other: Any, theirs: Summary
    ) -> Iterator[Finding]:
        if not (summary.records and theirs.records):
            cause = f"{subject.against} has no records to compare with"
            yield from [Finding(KEYS, (), cause)] * (not theirs.records)
            return
        told: set[FeatureKey | None] = set(subject.roles.ids)
        for key in subject.roles.labels:
            if found := list(_classes(key, summary, theirs, subject.against)):
                yield from found
                told |= {key, subject.roles.names.get(key)}
        name, only = subject.against, {"only in A": "only here", "only in B": "only in {}"}
        differences = list(schema_differences(summary, theirs))
        for what, place in only.items():
            if keys := [one.key for one in differences if one.key and one.what == what]:
                more = f"; likewise {', '.join(key.name for key in keys[1:5])}" * (len(keys) > 1)
                yield Finding(KEYS, tuple(keys), f"the key is {place.format(name)}{more}")
        is_large = min(summary.records, theirs.records) >= 10
        for one in differences + drift(summary, theirs):
            if one.distance is None:
                # Mixed dtypes are a finding of their own, and lengths that vary differ by chance.
                is_fixed = one.what in ("length", "steps") and ".." not in one.a + one.b
                is_told = (one.what in ("dtype", "kind") and "+" not in one.a) or (
                    is_fixed and is_large
                )
            else:
                is_told = one.key not in told
            if is_told:
                told.add(one.key)
                cause = f"{one.what}: {one.a} here, and {one.b} in {name}"
                yield Finding(
                    KEYS if one.distance is None else DRIFT, (one.key,) if one.key else (), cause
                )


def _classes(key: FeatureKey, ours: Summary, theirs: Summary, name: Any) -> Iterator[Finding]:
    here, there = class_counts(ours, key, sparse=True), class_counts(theirs, key, sparse=True)
    dtype = ours.features[key].main_dtype if here else None
    if not (there and dtype == theirs.features[key].main_dtype and dtype) or [-1] in (
        [*here],
        [*there],
    ):
        return
    for own, other, place in (
        (here, there, f"here but not in {name}"),
        (there, here, f"only in {name}"),
    ):
        if only := sorted(own.keys() - other.keys()):
            # A small side lacks a rare class by chance, and the more classes, the likelier.
            expected = max(own[one] for one in only) * sum(other.values()) / sum(own.values())
            shown = ", ".join(value_text(one, 30) for one in only[:5])
            shown += f" and {len(only) - 5:,} more" * (len(only) > 5)
            yield Finding(
                ONE_SIDED if expected >= math.log(4 * len(own)) else ONE_SIDED.at("note"),
                (key,),
                f"{'classes' if only[1:] else 'class'} {shown}: {place}",
                locate=partial(locators.holding, key, dtype, only) if own is here else None,
            )

"""Numbers that are not measurements: NaN, placeholders, and what float32 has rounded."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from tfrbrowse.checks import locators
from tfrbrowse.checks.check import Check, Context, Mark, Results, dropping, is_minority, mark_values
from tfrbrowse.checks.contents import numbers_in
from tfrbrowse.description.conventions import is_named
from tfrbrowse.display.values import counted, value_text
from tfrbrowse.findings import LEAVE_OUT, Finding, fault
from tfrbrowse.records.record import Dtype, FeatureKey
from tfrbrowse.summaries.features import FeatureStats
from tfrbrowse.summaries.text import number_text
from tfrbrowse.summaries.values import Numbers
from tfrbrowse.summaries.view import View

NAN = fault(
    "nan", "error", "One NaN makes the loss NaN, and then every weight.", "mixed_dtype", proven=True
)
INF = fault("inf", "error", "One infinity makes the loss NaN, and then every weight.", proven=True)
PLACEHOLDER = fault(
    "placeholder",
    "warning",
    "It stands for no value, but a model takes it for one.",
    "schema_* label_unknown position_outside token_out_of_range unequal_lengths",
)
ROUNDED = fault("rounded_floats", "warning", "Values that differed are now equal. Store int64.")
CONSTANT = fault("constant", "note", "A model learns nothing from it.", "*")

_NINES = [10**digits - 1 for digits in range(2, 11)]
_PLACEHOLDERS = [-1, *_NINES, *(-n for n in _NINES), -32768, 65535, -(2**31), 2**31 - 1, 2**32 - 1]
_PLACEHOLDERS += [-(2**63), 2**63 - 1, -999.9, 999.9, -9999.9, 9999.9, -99.9]
#: How many of the least values show how closely they lie together.
_TAIL = 12
#: A value of a continuous key was filled in if it is this many times as common as any other.
_SPIKE_RATIO = 5
_FEWEST_FOR_CONSTANT = 10
#: A NaN or an infinity is routine in so many records, if they are also this multiple of the square
#: root of all: 21 in a thousand, and 650 in a million.
_FEWEST_ROUTINE, _ROUTINE_FACTOR = 8, 0.65


class NumberValues(Check[None]):
    def __init__(self, context: Context) -> None:
        description = context.description
        #: The keys whose bytes hold floats.
        self.packed = {
            key: known.content
            for key, known in description.keys.items()
            if known.content and known.kind in ("raw", "tensor")
            if "float" in (known.content.dtype or "float")
        }
        self.widths = {
            key: description[key].values_per_item
            for key in description.where(lambda known: known.group)
        }

    def mark(self, view: View) -> Iterator[Mark]:
        for key in view.columns:
            meaning = self.packed.get(key)
            values = numbers_in(view, key, meaning) if meaning else view.values(key, "float")
            if values and not np.isfinite(values.data).all():
                width = self.widths.get(key) or 1
                for kind, test, name in (NAN, np.isnan, "NaN"), (INF, np.isinf, "infinity"):
                    # The dtype of raw bytes may be only a guess.
                    kind = kind.proven_if(not (meaning and meaning.guess))
                    cause, is_faulty = f"it holds {name}", test(values.data)
                    yield mark_values(kind, (key,), values, is_faulty, cause, values_per_item=width)

    def findings(self, results: Results, marked: list[Finding]) -> Iterator[Finding]:
        summary, description = results.summary, results.description
        for finding in marked:
            if floats := summary.features[finding.keys[0]].by_dtype.get("float"):
                cause = f"NaN in {counted(floats.nan, 'value')}"
                if finding.check == INF.name:
                    cause = f"infinity in {counted(floats.inf, 'value')}"
                where = f"is{finding.check}({summary.source_of(finding.keys[0])})"
                finding = replace(finding, cause=cause, where=where)
                if finding.check == INF.name and floats.finite and floats.high <= 0:
                    finding = finding.proven_if(False)  # The log of a chance of 0 is -inf.
            if _may_be_meant(results, finding):
                finding = replace(finding, cause=f"{finding.cause}, which may stand for none")
                finding = finding.proven_if(False)
            yield finding
        # Padding is meant to stand for no value.
        padded = {description[key].group for key in description.with_role("padding_mask")}
        for key, feature in summary.items():
            known, values = description[key], feature.values
            yield from _rounded(results, key, feature)
            yield from _constant(results, key, feature)
            is_measured = known.role in (None, "feature", "time", "weight", "answer", "label")
            is_measured &= known.kind != "tokens" and not (known.group and known.group in padded)
            if isinstance(values, Numbers) and is_measured and feature.main_dtype:
                is_class = known.role == "label" and values.distinct <= max(20, values.count / 3)
                if values.distinct > 2 and not is_class:
                    yield from _placeholders(results, key, feature.main_dtype, values)


def _may_be_meant(results: Results, finding: Finding) -> bool:
    """pandas writes a gap as NaN, pose sets a hidden joint, and a lidar's miss is infinite."""
    key, summary = finding.keys[0], results.summary
    role = results.description[key].role
    if role in ("box", "weight") or (role == "label" and summary.features[key].is_single):
        return False
    routine = max(_FEWEST_ROUTINE, _ROUTINE_FACTOR * math.sqrt(summary.records))
    return finding.count >= routine or is_named("points", key.name)


def _rounded(results: Results, key: FeatureKey, feature: FeatureStats) -> Iterator[Finding]:
    floats: Numbers | None = feature.by_dtype.get("float")
    if floats and floats.finite > 1 and floats.high > 2**24:
        is_narrow = floats.low > 2**24 and 0 < floats.high - floats.low < floats.low / 10
        is_exact = is_named("time", key.name) or is_named("id", key.name)
        if is_narrow or (is_exact and floats.quantiles()[0.5] > 2**24):
            step = 2.0 ** (math.frexp(floats.high)[1] - 24)
            cause = f"float32 has rounded these numbers to multiples of {number_text(step)}"
            where = f"any({results.summary.source_of(key)} > {2**24})"
            yield Finding(ROUNDED, (key,), cause, where=where)


def _constant(results: Results, key: FeatureKey, feature: FeatureStats) -> Iterator[Finding]:
    inputs, values = results.description.inputs, feature.values
    if not values or feature.present < _FEWEST_FOR_CONSTANT or feature.dtype == "mixed":
        return
    # Beside pictures or text, a constant is a detail such as their format.
    if values.tally.distinct == 1 and (not inputs or key in inputs):
        [only] = values.top(1)
        if only.times == values.count:
            fix = dropping(key)
            where = f"has({results.summary.source_of(key)})"
            cause = f"always {value_text(only.value, 40)}"
            yield Finding(CONSTANT, (key,), cause, fix, where=where)


def _placeholders(
    results: Results, key: FeatureKey, dtype: Dtype, numbers: Numbers
) -> Iterator[Finding]:
    values, counts = numbers.distribution()
    is_single = results.summary.features[key].is_single
    found = []
    for rest, place, end in (slice(1, None), 0, numbers.low), (slice(-1), -1, numbers.high):
        while _is_placeholder(end, dtype, values[rest]) and (is_single or end != -1):
            found.append(end)
            values, counts = values[rest], counts[rest]
            end = values[place]
    if is_single and len(values) > _TAIL and values[0] == 0:
        # A zero stands for no value where it lies further from the others than they spread.
        upper = values[counts.cumsum().searchsorted(counts[0] + 0.9 * counts[1:].sum())]
        if values[1] > upper - values[1]:
            found.append(0)
            values, counts = values[1:], counts[1:]
    usual = f"{number_text(values[0])} to {number_text(values[-1])}"
    cause = f"{' and '.join(map(number_text, found))} among values from {usual}"
    is_meant = not is_minority(numbers.finite - counts.sum(), numbers.finite)
    if not found and is_single and dtype == "float" and numbers.distinct > numbers.count / 4:
        first, second = numbers.top(2)
        is_inside = values[0] < np.float32(first.value) < values[-1] and first.value % 1
        if is_inside and first.times >= _SPIKE_RATIO * (second.times + 1):
            found, is_meant = [first.value], False
            cause = f"{number_text(first.value)} occurs {first.times:,} times, as if filled in"
    if found:
        where = " or ".join(f"any({results.summary.source_of(key)} == {value})" for value in found)
        finding = Finding(PLACEHOLDER, (key,), cause, LEAVE_OUT, where=where).noted_if(is_meant)
        yield results.to_locate(finding, partial(locators.holding, key, dtype, found))


def _is_placeholder(value: float, dtype: Dtype, others: np.ndarray) -> bool:
    stored = np.array(_PLACEHOLDERS, np.float32).tolist() if dtype == "float" else _PLACEHOLDERS
    if len(others) < 2 or (value not in stored and abs(value) < 1e38):
        return False
    gap = min(abs(value - others[0]), abs(value - others[-1]))
    if value < 0 <= others[0] and len(others) >= 10:
        # In a run such as -1, 0, 1, 2 it is a number like the rest.
        return bool(gap > 5 * np.median(np.diff(others[:_TAIL])) or gap > 2)
    return value != -1 and gap > others[-1] - others[0]

"""Holds the data to what a schema, a sidecar or an option declares. No threshold is needed."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tfrbrowse.checks import locators
from tfrbrowse.checks.check import Check, Context, Mark, Results, mark_values
from tfrbrowse.codec import arrays
from tfrbrowse.content.meaning import shape_text
from tfrbrowse.description.key import KeyDescription, Rules
from tfrbrowse.display.schema_text import percent_text
from tfrbrowse.display.values import counted, value_text
from tfrbrowse.findings import Fault, Finding, fault
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.summaries.drift import departures
from tfrbrowse.summaries.view import View


def _broken(name: str, why: str, symptom_of: str = "") -> Fault:
    return fault(name, "error", why, symptom_of, proven=True)


TYPE = _broken("schema_type", "A spec made from the schema fails to parse it.", "mixed_dtype")
PRESENCE = _broken("schema_presence", "The pipeline counts on it.")
SHAPE = _broken(
    "schema_shape", "It does not fit the schema's tensor.", "schema_presence unequal_lengths"
)
DOMAIN = _broken("schema_domain", "The pipeline was not built for this value.", "rare_spelling")
NEW_KEY = fault("schema_new_key", "warning", "The pipeline ignores it.", "missing")
DRIFT = fault("schema_drift", "warning", "The pipeline was built for other data than this.")


class Declarations(Check[None]):
    def __init__(self, context: Context) -> None:
        wanted = context.job.selection.key_filter
        self.declared = {
            key: known
            for key, known in context.description.keys.items()
            if known.declared and (not wanted or wanted(key.name))
        }

    def mark(self, view: View) -> Iterator[Mark]:
        for key, known in self.declared.items():
            has_kind = np.zeros(view.size, bool)
            if column := view.columns.get(key):
                held = view.held(key)
                is_typed = np.zeros(held.cell_count, bool)
                for lists in held.cells.values():
                    is_typed |= arrays.is_valid(lists)
                has_kind[column.rows if held.steps is not None else column.rows[is_typed]] = True
                if known.dtype and known.is_declared("dtype"):
                    rows = locators.of_other_dtype(key, known.dtype, view)
                    cause = f"it is not {known.dtype}, as {known.declared['dtype']} says"
                    yield Mark(TYPE, (key,), rows, cause)
                yield from _of_lengths(view, key, known, is_typed)
                yield from _of_domain(view, key, known)
            if known.rules.min_presence or known.rules.min_records:
                yield Mark(PRESENCE, (key,), np.flatnonzero(~has_kind), "it is missing")

    def findings(self, results: Results, marked: list[Finding]) -> Iterator[Finding]:
        summary, description = results.summary, results.description
        for finding in marked:
            rules, sound = self.declared[finding.keys[0]].rules, summary.records - finding.count
            if finding.fault == PRESENCE:
                if sound < max(rules.min_presence * summary.records - 1e-6, rules.min_records):
                    due = f"{100 * rules.min_presence:g}%"
                    due = due if rules.min_presence else counted(rules.min_records, "record")
                    cause = f"in {percent_text(sound, summary.records)} of the records, "
                    finding = replace(finding, cause=f"{cause}and the schema demands {due}")
                    # Where some may lack the key, no one record is at fault.
                    yield finding if rules.min_presence == 1 else replace(finding, fix=None)
            elif finding.fault != DOMAIN or sound < rules.min_share_in_values * summary.records:
                yield finding
        least, most = description.min_records, description.max_records
        if not least <= summary.records <= (math.inf if most is None else most):
            cause = f"there are {counted(summary.records, 'record')}, "
            yield Finding(PRESENCE, (), f"{cause}and the schema allows {_span_text(least, most)}")
        for key, _ in summary.items() if description.closed_by else ():
            if description.closed_by not in description[key].declared.values():
                yield Finding(NEW_KEY, (key,), f"{description.closed_by} does not have it")
        for key, cause in departures(description, summary):
            yield Finding(DRIFT, (key,), cause)


def _of_lengths(
    view: View, key: FeatureKey, known: KeyDescription, is_typed: np.ndarray
) -> Iterator[Mark]:
    lengths, least, most = view.held(key).lengths(), known.rules.min_length, known.rules.max_length
    is_odd = (
        (lengths < (least or 0)) | (lengths > (math.inf if most is None else most))
    ) & is_typed
    allowed = f"the schema allows {_span_text(least, most)}"
    if not is_odd.any() and known.shape is not None and known.is_declared("shape"):
        # An empty list stands for no value, which is a matter of presence.
        size = max(1, abs(math.prod(known.shape)))
        is_open = -1 in known.shape or (known.group and key.section == "context")
        is_odd = lengths % size > 0 if is_open else (lengths != size) & (lengths > 0)
        allowed = f"{known.declared['shape']} gives it the shape {shape_text(known.shape)}"
    if is_odd.any():
        cause = f"it has {counted(lengths[is_odd.argmax()], 'value')}, and {allowed}"
        yield Mark(SHAPE, (key,), locators.with_cells(key, is_odd, view), cause)


def _of_domain(view: View, key: FeatureKey, known: KeyDescription) -> Iterator[Mark]:
    rules = known.rules
    values = view.values(key, known.dtype) if known.dtype and rules != Rules() else None
    if not values:
        return
    is_outside = np.zeros(len(values.data), bool)
    allowed = _span_text(rules.minimum, rules.maximum)
    if rules.values is not None:
        is_bytes = known.dtype == "bytes"
        choices = [value for value in rules.values if isinstance(value, bytes) == is_bytes]
        is_outside, allowed = (
            ~locators.is_among(values.data, choices),
            counted(len(choices), "value"),
        )
    for limit, is_past in (rules.minimum, np.less), (rules.maximum, np.greater):
        if limit is not None and known.dtype != "bytes":
            is_outside |= is_past(
                values.data, np.float32(limit) if known.dtype == "float" else limit
            )
    if is_outside.any():
        first = values.data[int(is_outside.argmax())]
        shown = value_text(first.as_py() if known.dtype == "bytes" else first.item(), 40)
        cause = f"{shown} is outside the schema's domain of {allowed}"
        yield mark_values(DOMAIN, (key,), values, is_outside, cause)


def _span_text(low: float | None, high: float | None) -> str:
    if high is None:
        return f"at least {low or 0:g}"
    if low is None:
        return f"at most {high:g}"
    return f"{low:g}" if low == high else f"{low:g} to {high:g}"

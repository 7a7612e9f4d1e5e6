"""What a TFX schema demands: types, presence, shapes and domains."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tfrbrowse.checks import locators
from tfrbrowse.checks.check import Check, Mark, Subject, fault
from tfrbrowse.codec import arrays
from tfrbrowse.content.sidecars import read_text
from tfrbrowse.display.schema_text import percent_text
from tfrbrowse.display.values import counted, value_text
from tfrbrowse.errors import UsageError
from tfrbrowse.findings import Finding
from tfrbrowse.records.record import Dtype, FeatureKey
from tfrbrowse.summaries.summary import Summary
from tfrbrowse.summaries.view import View

TYPE = fault(
    "schema_type",
    "error",
    "A spec made from the schema fails to parse it.",
    "mixed_dtype",
    proven=True,
)
PRESENCE = fault("schema_presence", "error", "The pipeline counts on this key.", proven=True)
SHAPE = fault(
    "schema_shape", "error", "It does not fit the schema's tensor.", "schema_presence", proven=True
)
DOMAIN = fault(
    "schema_domain",
    "error",
    "The pipeline was not built for this value.",
    "rare_spelling",
    proven=True,
)
NEW_KEY = fault("schema_new_key", "warning", "The pipeline ignores it.", "missing")


class _Rule(NamedTuple):
    dtype: Dtype
    #: The least share of the records that have the key, and the least number.
    presence: tuple[float, int]
    lengths: tuple[float, float]
    span: tuple[float, float]
    choices: list[bytes] | None
    #: The least share of the values that are among the choices.
    mass: float


def _rule(feature: Any, dtype: Dtype, named: dict[str, Any]) -> _Rule:
    def bounds(name: str) -> tuple[float, float]:
        own = named.get(f"{name} {feature.domain}", getattr(feature, name))
        low, high = own.HasField("min"), own.HasField("max")
        return own.min if low else -math.inf, own.max if high else math.inf

    lengths, span = (
        bounds("value_count"),
        bounds("float_domain" if dtype == "float" else "int_domain"),
    )
    if feature.HasField("shape"):
        lengths = (size := math.prod(dim.size for dim in feature.shape.dim)), size
    strings = named.get(f"string_domain {feature.domain}", feature.string_domain)
    constraints = feature.distribution_constraints
    return _Rule(
        dtype,
        (feature.presence.min_fraction, feature.presence.min_count),
        lengths,
        (0, 1) if feature.HasField("bool_domain") else span,
        list(strings.value) or None,
        constraints.min_domain_mass if constraints.HasField("min_domain_mass") else 1,
    )


class Schema(Check):
    def __init__(self, subject: Subject) -> None:
        self.rules: dict[FeatureKey, _Rule] = {}
        self.known: set[FeatureKey] = set()
        if not subject.schema:
            return
        from tfrbrowse.specs.reading import tfx
        from tfrbrowse.specs.reading.values import SpecError

        try:
            schema = tfx.parse_schema(read_text(subject.schema))
        except SpecError as error:
            raise UsageError(f"{subject.schema}: {error}") from None
        named = {
            f"{kind} {domain.name}": domain
            for kind in ("string_domain", "int_domain", "float_domain")
            for domain in getattr(schema, kind)
        }
        wanted = subject.job.selection.key_filter
        for key, feature, dtype in tfx.declared_features(schema):
            self.known.add(key)
            if dtype and (not wanted or wanted(key.name)):
                self.rules[key] = _rule(feature, dtype, named)
        if not self.known:
            raise UsageError(f"{subject.schema} declares no feature. Give a TFX schema.pbtxt.")

    def look(self, view: View) -> Iterator[Mark]:
        for key, rule in self.rules.items():
            has_kind = np.zeros(view.size, bool)
            if column := view.columns.get(key):
                held, (least, most) = column.held, rule.lengths
                typed = np.zeros(held.cell_count, bool)
                for lists in held.cells.values():
                    typed |= arrays.is_valid(lists)
                has_kind[column.rows if held.steps is not None else column.rows[typed]] = True
                rows = locators.of_other_dtype(key, rule.dtype, view)
                yield Mark(TYPE, (key,), rows, f"it is not {rule.dtype}, as the schema says")
                lengths = held.lengths()
                if (is_odd := ((lengths < least) | (lengths > most)) & typed).any():
                    cause = f"it has {counted(lengths[is_odd.argmax()], 'value')}, and the schema "
                    cause += f"allows {_span_text(least, most)}"
                    yield Mark(SHAPE, (key,), locators.with_cells(key, is_odd, view), cause)
                yield from _of_domain(view, key, rule)
            if any(rule.presence):
                yield Mark(PRESENCE, (key,), np.flatnonzero(~has_kind), "it is missing")

    def findings(self, subject: Subject, summary: Summary, marked: Any) -> Iterator[Finding]:
        for one in marked:
            rule, present = self.rules[one.key], summary.records - one.count
            if one.fault is PRESENCE:
                share, least = rule.presence
                due = f"{100 * share:g}%" if share else counted(least, "record")
                if present < max(share * summary.records - 1e-6, least):
                    cause = f"in {percent_text(present, summary.records)} of the records, and the "
                    yield replace(one, cause=f"{cause}schema demands {due}")
            elif one.fault is not DOMAIN or present < rule.mass * summary.records:
                yield one
        for key, _ in summary.items() if self.known else ():
            if key not in self.known:
                yield Finding(NEW_KEY, (key,), "the schema does not have it")


def _of_domain(view: View, key: FeatureKey, rule: _Rule) -> Iterator[Mark]:
    if not (values := view.values(key, rule.dtype)):
        return
    if rule.dtype != "bytes":
        low, high = np.float32(rule.span) if rule.dtype == "float" else rule.span  # type: ignore[arg-type,misc]
        is_out = (values.data < low) | (values.data > high)
    else:
        is_out = ~locators.is_among(values.data, rule.choices or []) & bool(rule.choices)
    if is_out.any():
        first = values.data[int(is_out.argmax())]
        shown = value_text(first.as_py() if rule.dtype == "bytes" else first.item(), 40)
        allowed = counted(len(rule.choices), "value") if rule.choices else _span_text(*rule.span)
        cause = f"{shown} is outside the schema's domain of {allowed}"
        yield Mark(DOMAIN, (key,), values.rows_with(is_out), cause)


def _span_text(low: float, high: float) -> str:
    if math.isinf(low) or math.isinf(high):
        return f"at most {high:g}" if math.isinf(low) else f"at least {low:g}"
    return f"{low:g}" if low == high else f"{low:g} to {high:g}"

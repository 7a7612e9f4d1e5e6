"""Holds the data to what a schema, a sidecar or an option declares. No threshold is needed."""

import math
from collections import Counter
from collections.abc import Container, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from tfrbrowse.checks import locators
from tfrbrowse.checks.check import Check, ChunkPlace, Context, Mark, Results, mark_values, some_of
from tfrbrowse.checks.figures import VectorFigures
from tfrbrowse.codec import arrays
from tfrbrowse.content.meaning import shape_text
from tfrbrowse.description.key import TIME_UNITS, KeyDescription, Rules, time_unit_of
from tfrbrowse.display.safe import safe
from tfrbrowse.display.schema_text import percent_text
from tfrbrowse.display.values import counted, value_text
from tfrbrowse.findings import Fault, Finding, fault
from tfrbrowse.records.keys import nearest_key
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.summaries.drift import MOST_DIMENSIONS, departures
from tfrbrowse.summaries.summary import Summary
from tfrbrowse.summaries.values import Numbers
from tfrbrowse.summaries.view import Values, View


def _broken(name: str, why: str, symptom_of: str = "") -> Fault:
    return fault(name, "error", why, symptom_of, proven=True)


TYPE = _broken("schema_type", "A spec made from the schema fails to parse it.", "mixed_dtype")
PRESENCE = _broken("schema_presence", "The pipeline counts on it.")
SHAPE = _broken(
    "schema_shape", "It does not fit the schema's tensor.", "schema_presence unequal_lengths"
)
DOMAIN = _broken("schema_domain", "The pipeline was not built for this value.", "rare_spelling")
NEW_KEY = fault("schema_new_key", "warning", "The pipeline ignores it.", "missing")
UNUSED = fault("schema_unused", "error", "Its limits were not applied to anything.")
DRIFT = fault(
    "schema_drift", "warning", "If the key is free to change, delete its `seen` from the file."
)
#: A share times a count may fall this short of the whole number that is meant.
_ROUNDING = 1e-6


class NarrowVectors(VectorFigures):
    """Adds to the summary the dimensions of those vectors that may drift one by one."""

    def __init__(self, context: Context, keys: Container[FeatureKey] | None = None) -> None:
        super().__init__(context)
        self.widths = {
            key: width
            for key, width in self.widths.items()
            if width <= MOST_DIMENSIONS and (keys is None or key in keys)
        }
        self.packed = {key: content for key, content in self.packed.items() if key in self.widths}


#: For each key, how many values are outside its domain; and what `NarrowVectors` collects.
_Collected = tuple[Counter[FeatureKey], dict[FeatureKey, Any]]


class Declarations(Check[_Collected]):
    def __init__(self, context: Context) -> None:
        wanted, description = context.job.selection.key_filter, context.description
        self._declared = {
            key: description[key]
            for key in description.declared_keys
            if not wanted or wanted(key.name)
        }
        self._saved = {
            key: distribution
            for key in description.declared_keys
            if (distribution := description[key].distribution)
        }
        with_dimensions = [key for key, saved in self._saved.items() if saved.dimensions]
        self._vectors = NarrowVectors(context, with_dimensions)

    def begin(self, context: Context) -> None:
        self.counts: Counter[FeatureKey] = Counter()
        self._vectors.begin(context)

    def collect(self, view: View) -> _Collected:
        return self._count_outside(view), self._vectors.collect(view)

    def merge(self, place: ChunkPlace, collected: _Collected) -> None:
        outside, vectors = collected
        self.counts.update(outside)
        self._vectors.merge(place, vectors)

    def mark(self, view: View) -> Iterator[Mark]:
        for key, known in self._declared.items():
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

    def _count_outside(self, view: View) -> Counter[FeatureKey]:
        """For a key of which only a share of the values must be in the domain, those outside."""
        outside: Counter[FeatureKey] = Counter()
        for key, known in self._declared.items():
            is_lenient = known.rules.min_share_in_values < 1
            if known.dtype and is_lenient and (values := view.values(key, known.dtype)):
                outside[key] = int(_is_outside(values, known).sum())
        return outside

    def findings(self, results: Results, marked: list[Finding]) -> Iterator[Finding]:
        summary, description = results.summary, results.description
        for finding in marked:
            key = finding.keys[0]
            rules = self._declared[key].rules
            if finding.fault == PRESENCE:
                yield from _too_few_have_it(finding, rules, summary.records)
            elif finding.fault == DOMAIN and key in self.counts:
                count = summary.features[key].by_dtype[self._declared[key].dtype or "bytes"].count
                if self.counts[key] > (1 - rules.min_share_in_values) * count + _ROUNDING:
                    # Some values may be outside, so no one record is at fault.
                    yield replace(finding, fix=None)
            else:
                yield finding

        least, most = description.min_records, description.max_records
        if not least <= summary.records <= (math.inf if most is None else most):
            cause = f"there are {counted(summary.records, 'record')}, "
            yield Finding(PRESENCE, (), f"{cause}and the schema allows {_span_text(least, most)}")
        # An edit takes away what was declared of the key that it changes, but that key is not new.
        declarations = description.declarations + results.context.job.declared.declarations
        listing = [said for said in declarations if said.source == description.closed_by]
        listed = {FeatureKey(said.section or "context", said.name) for said in listing}
        for key in summary.features if description.closed_by else ():
            if key not in listed and not any(said.covers(key) for said in listing):
                yield Finding(NEW_KEY, (key,), f"{description.closed_by} does not have it")
        for key, known in self._declared.items():
            yield from _of_misfit(key, known, summary, self._declared)
        yield from self._vectors.findings(results, [])
        for key, shifts in departures(self._saved, summary, description.labels).items():
            yield Finding(DRIFT, (key,), shifts[0].cause)


def _of_misfit(
    key: FeatureKey, known: KeyDescription, summary: Summary, declared: Container[FeatureKey]
) -> Iterator[Finding]:
    """A slip in a file written by hand must not pass for data that keeps to it."""
    rules, stats = known.rules, summary.features.get(key)
    has_range = (rules.minimum, rules.maximum) != (None, None)
    if stats is None:
        # An optional key may be absent. It is a slip only if the data has one very like it.
        is_optional = not (rules.min_presence or rules.min_records or known.distribution)
        others = (other.name for other in summary.features if other not in declared)
        if is_optional and rules != Rules() and (meant := nearest_key(key.name, others)):
            where = " in that section" if meant == key.name else f", but '{safe(meant)}' exists"
            yield Finding(UNUSED, (key,), f"no record has this key{where}")
    elif has_range and known.dtype == "bytes" and not known.is_declared("dtype"):
        yield Finding(UNUSED, (key,), "min and max are for numbers, and it holds bytes")
    elif known.is_declared("unit") and isinstance(stats.values, Numbers) and stats.values.finite:
        unit = time_unit_of(stats.values.quantiles()[0.5])
        if unit and known.unit in TIME_UNITS and unit != known.unit and not has_range:
            yield Finding(DOMAIN, (key,), f"its times are in {unit}, and not in {known.unit}")


def _too_few_have_it(missing: Finding, rules: Rules, records: int) -> Iterator[Finding]:
    present = records - missing.count
    if present < max(rules.min_presence * records - _ROUNDING, rules.min_records):
        is_by_share = present >= rules.min_records or rules.min_presence == 1
        share, count = f"{100 * rules.min_presence:g}%", counted(rules.min_records, "record")
        due = share if is_by_share else count
        cause = f"in {percent_text(present, records)} of the records, and the schema demands {due}"
        # Where some may lack the key, no one record is at fault.
        yield replace(missing, cause=cause, fix=missing.fix if rules.min_presence == 1 else None)


def _of_lengths(
    view: View, key: FeatureKey, known: KeyDescription, is_typed: np.ndarray
) -> Iterator[Mark]:
    lengths, least, most = view.held(key).lengths(), known.rules.min_length, known.rules.max_length
    is_odd = np.zeros(len(lengths), bool)
    allowed = ""
    if known.shape is not None and known.is_declared("shape"):
        # An empty list stands for no value, which only a limit on the length forbids.
        size = max(1, abs(math.prod(known.shape)))
        is_open = -1 in known.shape or (known.group and key.section == "context")
        is_odd = lengths % size > 0 if is_open else (lengths != size) & (lengths > 0)
        allowed = f"{known.declared['shape']} gives it the shape {shape_text(known.shape)}"
    is_faulty = is_odd | (is_typed & (lengths < (least or 0)))
    if most is not None:
        is_faulty |= lengths > most
    if is_faulty.any():
        first = is_faulty.argmax()
        allowed = allowed if is_odd[first] else f"the schema allows {_span_text(least, most)}"
        cause = f"it has {counted(lengths[first], 'value')}, and {allowed}"
        yield Mark(SHAPE, (key,), locators.with_cells(key, is_faulty, view), cause)


def _of_domain(view: View, key: FeatureKey, known: KeyDescription) -> Iterator[Mark]:
    rules = known.rules
    values = view.values(key, known.dtype) if known.dtype and rules.limits_values else None
    if not values or not (is_outside := _is_outside(values, known)).any():
        return
    first = values.data[int(is_outside.argmax())]
    shown = value_text(first.as_py() if known.dtype == "bytes" else first.item(), 40)
    if rules.values is not None:
        listed = some_of([value_text(value, 40) for value in rules.values])
        allowed = f"domain of {listed or 'no values'}"
    elif (rules.minimum, rules.maximum) == (None, None):
        allowed = "domain"
    else:
        allowed = f"domain of {_span_text(rules.minimum, rules.maximum)} {known.unit or ''}".strip()
    cause = f"{shown} is outside the schema's {allowed}"
    yield mark_values(DOMAIN, (key,), values, is_outside, cause)


def _is_outside(values: Values, known: KeyDescription) -> np.ndarray:
    rules, data = known.rules, values.data
    is_outside = np.zeros(len(data), bool)
    if rules.values is not None:
        is_outside |= ~locators.is_among(data, rules.values)
    if known.dtype == "bytes":
        return is_outside
    # A limit of 0.1 allows the float32 that is nearest to it.
    as_stored = np.float32 if known.dtype == "float" else np.asarray
    if rules.minimum is not None:
        is_outside |= data < as_stored(rules.minimum)
    if rules.maximum is not None:
        is_outside |= data > as_stored(rules.maximum)
    if not rules.allows_nan:
        is_outside |= np.isnan(data)
    if not rules.allows_infinity:
        is_outside |= np.isinf(data)
    return is_outside


def _span_text(low: float | None, high: float | None) -> str:
    lowest, highest = (f"{limit or 0:,}".removesuffix(".0") for limit in (low, high))
    if high is None:
        return f"at least {lowest}"
    if low is None:
        return f"at most {highest}"
    return lowest if low == high else f"{lowest} to {highest}"

"""Records that are not shaped like the others: dtypes, keys and lengths."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from tfrbrowse.checks import locators
from tfrbrowse.checks.check import Check, Mark, Results, dropping, is_minority, is_rule, some_of
from tfrbrowse.display.values import counted
from tfrbrowse.expressions.syntax import key_source
from tfrbrowse.findings import LEAVE_OUT, Fault, Finding, Fix, fault
from tfrbrowse.records.keys import nearest_key
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.summaries.comparison import schema_differences
from tfrbrowse.summaries.features import FeatureStats
from tfrbrowse.summaries.values import Numbers, Texts
from tfrbrowse.summaries.view import View

EMPTY_RECORD = fault(
    "empty_record", "error", "A spec with any required key fails on it.", proven=True
)
MIXED = fault(
    "mixed_dtype", "error", "Parsing fails on the records of the other dtype.", proven=True
)
MISSING = fault(
    "missing", "warning", "Parsing fails here, or a default stands in for the value.", "schema_*"
)
ODD_LENGTH = fault(
    "odd_length",
    "error",
    "A fixed-length feature fails to parse here, and batches do not stack.",
    "schema_* unequal_lengths mixed_dtype tokens_empty nothing_to_learn raw_size",
)
ODD_SIZE = fault(
    "odd_size", "error", "Raw values of another size fail to reshape.", "raw_size tensor_*"
)
RARE_KEY = fault(
    "rare_key", "note", "Another version of the writer may have made these.", "missing"
)
KEYS_DIFFER = fault("keys_differ", "warning", "One spec does not parse both.")

#: A key in no more than this share of the records is rare.
_RARE_SHARE = 0.02
#: A value this long that nearly always has one size is raw data, and not text.
_RAW_BYTES = 64
_EXACT_IN_FLOAT32 = 2**24
#: Lists of tags and objects are shorter than this, and vectors of features are not.
_SHORTEST_VECTOR = 8
#: Short lists vary by design if more than this share of them have other lengths than the usual.
_VARYING_SHARE = 0.1
#: No spec gives a fixed length to lists that have more lengths than this.
_FEW_LENGTHS = 5


class Structure(Check[None]):
    def mark(self, view: View) -> Iterator[Mark]:
        if not view.chunk.keys:
            is_empty = ~view.has_any(view.columns)
            is_empty[list(view.batch.other)] = False
            yield Mark(EMPTY_RECORD, (), np.flatnonzero(is_empty), "the record has no keys")

    def findings(self, results: Results, marked: list[Finding]) -> Iterator[Finding]:
        yield from marked
        gaps, layout = _Gaps(results), results.context.job.dataset.layout
        # Any field of another message may be left out or repeated, and no spec parses it.
        is_message = layout and not layout.is_ranking
        for key, feature in results.summary.items():
            if feature.dtype == "mixed":
                yield _mixed(results, key, feature)
            if key in gaps.counts and not is_message:
                yield from gaps.findings(key, feature)
                yield from _odd_extents(results, key, feature)
        if gaps.rare:
            key, *others = gaps.rare
            cause = f"in only {counted(results.summary.features[key].present, 'record')}"
            if others:
                cause += f"; {len(others):,} more keys are rare too"
            yield results.to_locate(Finding(RARE_KEY, (key,), cause), partial(locators.having, key))
        if results.other:
            yield from _differing_keys(results, results.other)


class _Gaps:
    """Keys that some records lack, or hold an empty list for."""

    def __init__(self, results: Results) -> None:
        self.results = results
        summary, description = results.summary, results.description
        self.total = summary.records - summary.kinds["other"]
        # A picture may show any number of objects, or none.
        objects = {boxes.group for boxes in description.boxes} - {None, "sequence"}
        sides = set(description.with_role("box"))
        self.counts = {
            key: self.total - feature.present + _empties(feature)
            for key, feature in summary.items()
            if description[key].group not in objects and key not in sides
        }
        most_present = max(1, _RARE_SHARE * self.total)
        self.rare = [
            key
            for key, feature in summary.items()
            if feature.present <= most_present and is_minority(feature.present, self.total)
        ]
        #: The sizes of the gaps that are too large to be a few faulty records.
        self.wide = {
            count
            for count in self.counts.values()
            if max(3, self.total / 100) < count < self.total - most_present
        }
        self.by_spelling: dict[tuple[str, int], FeatureKey] = {
            (_bare(key.name), feature.present): key for key, feature in summary.items()
        }

    def findings(self, key: FeatureKey, feature: FeatureStats) -> Iterator[Finding]:
        results, absent = self.results, self.total - feature.present
        source = results.summary.source_of(key)
        cause = f"missing from {absent:,} of {counted(self.total, 'record')}"
        twin = self.by_spelling.get((_bare(key.name), absent), key)
        is_only_label = results.description.labels == [key] and key not in self.rare
        finding = None
        if twin != key and key.section == twin.section == "context":
            if (feature.present, key.name) > (absent, twin.name):
                put = f"{source}={key_source(twin.name)}"
                cause += f", and as many have {twin.name}"
                finding = Finding(MISSING, (key, twin), cause, dropping(twin, put))
        elif is_minority(absent, self.total) or (absent and is_only_label):
            kind = self._graded(MISSING, key, feature)
            if near := nearest_key(key.name, (rare.name for rare in self.rare)):
                kind, cause = kind.at("warning"), f"{cause}, and a few have {near}"
            finding = Finding(kind, (key, *self.rare), cause, LEAVE_OUT, where=f"not has({source})")
        if finding:
            yield results.to_locate(finding, partial(locators.lacking, key))
        if is_minority(empties := _empties(feature), feature.present):
            cause = f"it is an empty list in {counted(empties, 'record')}"
            where = f"has({source}) and len({source}) == 0"
            kind = self._graded(ODD_LENGTH, key, feature)
            finding = Finding(kind, (key,), cause, LEAVE_OUT, where=where)
            if (
                kind.severity != "note"
                or (feature.steps or feature.lengths).distinct <= _FEW_LENGTHS
            ):
                yield results.to_locate(finding, partial(locators.empty, key))

    def _graded(self, kind: Fault, key: FeatureKey, feature: FeatureStats) -> Fault:
        """By what the key is for, and not by how many records lack it."""
        description = self.results.description
        known = description[key]
        if self.results.is_size_of_split(self.counts[key]):
            return kind.at("note")
        if description.inputs == [key] or key in description.tokens + description.masks:
            return kind.at("error")
        if known.role == "label" and (known.observed.is_single or known.values_per_item):
            return kind.at("error")
        # Where other keys have gaps of their own, that is how the writer says "no value".
        omits_values = len(self.wide) > (self.counts[key] in self.wide)
        is_category = feature.main_dtype == "bytes" and key not in description.inputs
        # A list that is often short may well be empty.
        extents = feature.steps or feature.lengths
        is_short_list = extents.high > 1 and bool(np.isin(extents.tally.values, (1, 2)).any())
        # A feature with no kind is how TFX says so outright.
        omits_values |= feature.dtypes[None] > 0
        is_optional = omits_values or (is_category and known.role != "answer") or is_short_list
        return kind.at("note" if is_optional else "warning")


def _empties(feature: FeatureStats) -> int:
    return (feature.steps or feature.lengths).zeros


def _bare(name: str) -> str:
    return re.sub(r"[\W_]|s$", "", name.lower())


def _exceptions(extents: Numbers, is_vector: bool) -> tuple[int, int] | None:
    """The usual length, and how many lists that are not empty have another."""
    lengths = [entry for entry in extents.top(2) if entry.value]
    filled = extents.count - extents.zeros
    if not lengths or lengths[0].times == filled:
        return None
    usual, odd = lengths[0].value, filled - lengths[0].times
    has_two_lengths = extents.distinct - bool(extents.zeros) == 2
    is_long = is_vector and usual >= _SHORTEST_VECTOR
    # A long vector may be of one of two lengths in any share. That is never by design.
    if not (is_rule(filled - odd, filled) or (is_long and has_two_lengths and filled >= 20)):
        return None
    is_fixed = is_long or (is_vector and has_two_lengths)
    return (usual, odd) if is_fixed or odd <= _VARYING_SHARE * filled else None


def _odd_extents(results: Results, key: FeatureKey, feature: FeatureStats) -> Iterator[Finding]:
    known, source = results.description[key], results.summary.source_of(key)
    cell = "step" if feature.steps else "record"
    typical = feature.lengths.top(1)[0].value if feature.lengths.count else 0
    is_vector = feature.main_dtype == "float" or (feature.main_dtype == "int64" and typical > 3)
    # Sequences that were cut at one length have many others below it.
    is_vector &= known.kind != "tokens" and not known.group or feature.lengths.distinct <= 3
    # A packed row has a value for each of its documents, and the number of those varies.
    is_by_document = 1 < (feature.lengths.high or 0) <= results.most_documents
    if is_by_document and not feature.steps:
        return
    is_vector &= typical >= _SHORTEST_VECTOR or results.most_documents == 1
    other_length = f"has({source}) and len({source}) != "

    def finding(kind: Fault, extents: Numbers, cause: str, where: str) -> Finding:
        is_fatal = extents.distinct <= _FEW_LENGTHS and (
            is_vector or kind is ODD_SIZE or typical == 1
        )
        graded = kind if is_fatal else kind.at("warning")
        return Finding(graded, (key,), cause, LEAVE_OUT, where=where)

    if odd := _exceptions(feature.lengths, is_vector):
        cause = f"length is {odd[0]:,} in all but {counted(odd[1], cell)}"
        where = f"any(lens({key_source(key.name)}) != {odd[0]})"
        where = where if feature.steps else f"{other_length}{odd[0]}"
        found = finding(ODD_LENGTH, feature.lengths, cause, where)
        # Captions and answers come in any number.
        found = found.noted_if(known.is_prose and not known.group)
        yield results.to_locate(found, partial(locators.of_other_length, key, odd[0]))
    if feature.steps and (odd := _exceptions(feature.steps, feature.steps.distinct == 2)):
        cause = f"has {counted(odd[0], 'step')} in all but {counted(odd[1], 'record')}"
        found = finding(ODD_LENGTH, feature.steps, cause, f"{other_length}{odd[0]}").at("warning")
        yield results.to_locate(found, partial(locators.of_other_extent, key, odd[0]))
    states_shape = known.content and known.content.shape_from
    is_raw = known.kind in (None, "plain", "raw") and not states_shape
    texts: Texts | None = feature.by_dtype.get("bytes") if is_raw else None
    if texts and (odd := _exceptions(texts.sizes, True)) and odd[0] >= _RAW_BYTES:
        cause = f"size is {odd[0]:,} bytes in all but {counted(odd[1], 'value')}"
        found = finding(ODD_SIZE, texts.sizes, cause, f"any(size({source}) != {odd[0]})")
        yield results.to_locate(found, partial(locators.of_other_size, key, odd[0]))


def _mixed(results: Results, key: FeatureKey, feature: FeatureStats) -> Finding:
    source, cell = results.summary.source_of(key), "step" if feature.steps else "record"
    counts = sorted(((count, dtype) for dtype, count in feature.dtypes.items() if dtype))[::-1]
    listed = ", ".join(f"{dtype} in {counted(count, cell)}" for count, dtype in counts)
    main = feature.main_dtype
    assert main
    cast = None if feature.steps else _lossless_cast(results, key, feature, source)
    fix = Fix((f"{source}={cast}",)) if cast else LEAVE_OUT
    where = f'{source} is not None and dtype({source}) != "{main}"'
    cause = f"mixed dtype, which no spec can parse: {listed}"
    finding = Finding(MIXED, (key,), cause, fix, where=where)
    return results.to_locate(finding, partial(locators.of_other_dtype, key, main))


def _lossless_cast(
    results: Results, key: FeatureKey, feature: FeatureStats, source: str
) -> str | None:
    """An expression that gives every value one dtype: the usual one, if that can hold them."""
    main, texts = feature.main_dtype, feature.by_dtype.get("bytes")
    if main is None or main == "bytes":
        return None
    numbers = feature.by_dtype[main]
    fits_a_float = not numbers.finite or max(-numbers.low, numbers.high) <= _EXACT_IN_FLOAT32
    others = [values for dtype, values in feature.by_dtype.items() if dtype != main]
    words = [entry.value for entry in texts.top(texts.distinct)] if texts else []
    # A number would lose the 0 of the postcode 02134.
    has_zeros = any(re.match(rb"0\d", word) for word in words)
    if not has_zeros and all(_casts(values, main) for values in others):
        if main == "float":
            return f"float({source})"
        if all(word.isdigit() for word in words):
            return f"int({source})"
        # Text such as "3.0" must pass through a float, and so must the sound values.
        return f"int(float({source}))" if fits_a_float else None
    if main == "int64" and not texts:
        return f"float({source})" if fits_a_float and _casts(others[0], "float") else None
    is_code = has_zeros or results.description[key].role == "id"
    return f"str({source})" if is_code and "float" not in feature.by_dtype else None


def _casts(values: Numbers | Texts, dtype: str) -> bool:
    """Whether every value stands for one of this dtype, with nothing lost."""
    if not values.tally.exact or (isinstance(values, Numbers) and values.finite < values.count):
        return False
    try:
        numbers = [float(entry.value) for entry in values.top(values.distinct)]
    except ValueError:
        return False
    is_whole = all(number.is_integer() for number in numbers)
    is_exact = all(abs(number) <= _EXACT_IN_FLOAT32 for number in numbers)
    return is_exact and (dtype == "float" or is_whole)


def _differing_keys(results: Results, other: Results) -> Iterator[Finding]:
    ours, theirs, name = results.summary, other.summary, results.context.against
    if not theirs.records:
        yield Finding(KEYS_DIFFER, (), f"{name} has no records to compare with")
    if not (ours.records and theirs.records):
        return
    differences = list(schema_differences(ours, theirs))
    for what, place in ("only in A", "only here"), ("only in B", f"only in {name}"):
        if keys := [found.key for found in differences if found.key and found.what == what]:
            finding = Finding(KEYS_DIFFER, tuple(keys), f"the key is {place}")
            if others := some_of([key.name for key in keys[1:]]):
                finding = replace(finding, cause=f"{finding.cause}; likewise {others}")
            yield finding
    for found in differences:
        # Mixed dtypes are a finding of their own, and lengths that vary differ by chance.
        is_fixed = found.what in ("length", "steps") and ".." not in found.a + found.b
        is_fixed &= min(ours.records, theirs.records) >= 10
        if is_fixed or (found.what in ("dtype", "kind") and "+" not in found.a):
            cause = f"{found.what}: {found.a} here, and {found.b} in {name}"
            yield Finding(KEYS_DIFFER, (found.key,) if found.key else (), cause)

"""Records that are not shaped like the others: dtypes, keys and lengths."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from tfrbrowse.checks import locators
from tfrbrowse.checks.check import Check, Mark, Subject, fault, is_rare
from tfrbrowse.display.values import counted
from tfrbrowse.expressions.syntax import key_source
from tfrbrowse.findings import LEAVE_OUT, Fault, Finding, Fix
from tfrbrowse.formats.places import Places
from tfrbrowse.records.keys import KeyFilter, nearest_key
from tfrbrowse.records.record import SECTIONS, FeatureKey
from tfrbrowse.summaries.features import FeatureStats
from tfrbrowse.summaries.summary import Summary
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
    "warning",
    "A fixed-length feature fails to parse here, and batches do not stack.",
    "schema_* unequal_lengths mixed_dtype tokens_empty nothing_to_learn",
)
ODD_SIZE = fault(
    "odd_size", "warning", "Raw values of another size fail to reshape.", "raw_size tensor_*"
)
UNEQUAL = fault(
    "unequal_lengths", "error", "Values are paired with the wrong ones, or fail to stack."
)
RARE_KEY = fault(
    "rare_key", "note", "Another version of the writer may have made these.", "missing"
)

#: The largest share of the records that counts as an exception to a rule.
_ODD, _ODD_IN_AUDIT, _MISSING, _UNEQUAL = 0.05, 0.1, 0.25, 0.25
#: So few exceptions are no part of the design.
_STRAY = 0.02
#: A value this long that nearly always has one size is raw data, not text.
_RAW_BYTES = 64
_MOST_PAIRED_KEYS = 200


class Structure(Check):
    def __init__(self, subject: Subject) -> None:
        super().__init__(subject)
        #: Records in which both keys are present, and their lengths differ.
        self.unequal: Counter[tuple[FeatureKey, FeatureKey]] = Counter()

    def look(self, view: View) -> Iterator[Mark]:
        if self.is_audit and not view.chunk.keys:
            is_empty = ~view.has_any(view.columns)
            is_empty[list(view.batch.other)] = False
            yield Mark(EMPTY_RECORD, (), np.flatnonzero(is_empty), "the record has no keys")

    def measure(self, view: View) -> Counter[tuple[FeatureKey, FeatureKey]]:
        unequal: Counter[tuple[FeatureKey, FeatureKey]] = Counter()
        for section in SECTIONS:
            keys = [key for key in view.columns if key.section == section]
            if not 1 < len(keys) <= _MOST_PAIRED_KEYS or all(map(view.is_flat, keys)):
                continue
            lengths = np.array([locators.extents(key, view) for key in keys])
            present = lengths >= 0
            # Two keys that always hold one value cannot differ.
            for one in np.flatnonzero(((lengths != 1) & present).any(axis=1)):
                counts = ((lengths != lengths[one]) & present & present[one]).sum(axis=1)
                for other in np.flatnonzero(counts):
                    unequal[keys[min(one, other)], keys[max(one, other)]] = int(counts[other])
        return unequal

    def merge(self, places: Places, numbers: np.ndarray, measured: Any) -> None:
        self.unequal.update(measured)

    def findings(self, subject: Subject, summary: Summary, marked: Any) -> Iterator[Finding]:
        yield from marked
        roles, total = subject.roles, summary.records - summary.kinds["other"]
        rare = [k for k, one in summary.items() if is_rare(one.present, total, _STRAY)]
        # Where several keys are often absent, that is how the writer says "no value".
        gaps = {total - one.present for key, one in summary.items() if key not in roles.objects}
        omits = sum(_ODD < gap / max(1, total) < 1 - _ODD for gap in gaps) >= 3
        for key, feature in summary.items():
            if feature.dtype == "mixed":
                yield _mixed(summary, key, feature)
            # A picture may show any number of objects, or none.
            if key in roles.objects:
                continue
            missing = total - feature.present
            if not is_rare(missing, total, _MISSING):
                yield from _often_missing(subject, summary, key, missing) if self.is_audit else ()
            else:
                cause = f"missing from {missing:,} of {counted(total, 'record')}"
                if self.is_audit and (twin := nearest_key(key.name, (one.name for one in rare))):
                    cause += f", and a few have {twin}"
                is_needed = key in (*roles.labels, *roles.inputs, *roles.tokens, *roles.masks)
                kind = _by_rarity(MISSING, missing, total, False)
                kind = kind.at("note") if omits and missing > 3 + total / 1000 else kind
                kind = kind.at("error") if is_needed else kind
                locate, where = partial(locators.lacking, key), f"not has({summary.source_of(key)})"
                yield Finding(kind, (key, *rare), cause, LEAVE_OUT, locate=locate, where=where)
            yield from self._odd(subject, summary, key, feature)
        yield from self._unequal(subject, summary)
        if self.is_audit and rare:
            cause = f"in only {counted(summary.features[rare[0]].present, 'record')}"
            cause += f"; {len(rare) - 1:,} more keys are rare too" * (len(rare) > 1)
            yield Finding(RARE_KEY, (rare[0],), cause, locate=partial(locators.having, rare[0]))

    def _exceptions(self, numbers: Numbers | None) -> tuple[int, int] | None:
        """The usual value and how many differ from it, if only a few do."""
        if not numbers or not numbers.count:
            return None
        [usual] = numbers.top(1)
        odd, share = numbers.count - usual.times, _ODD_IN_AUDIT if self.is_audit else _ODD
        # Two or three lists are equally long by chance.
        if self.is_audit and usual.times < 4 and usual.value != 1:
            return None
        return (usual.value, odd) if is_rare(odd, numbers.count, share) else None

    def _odd(
        self, subject: Subject, summary: Summary, key: FeatureKey, feature: FeatureStats
    ) -> Iterator[Finding]:
        source, is_list = summary.source_of(key), feature.steps is not None

        def finding(kind: Fault, of: Numbers, cause: str, where: str, locate: Any) -> Finding:
            assert odd
            # No value where others have one is a missing value, which a default can fill.
            is_fatal = of.high > 1 or key in subject.roles.labels
            kind = _by_rarity(kind, odd[1], of.count, is_fatal and of.distinct <= 5)
            # Captions and answers come in any number.
            is_texts = key in subject.roles.texts and of is feature.lengths and odd[0] > 1
            kind = kind.at("note") if is_texts and key in subject.roles.prose else kind
            locate = partial(locate, key, odd[0])
            return Finding(kind, (key,), cause, LEAVE_OUT, locate=locate, where=where)

        odd_count = f"has({source}) and len({source}) != "
        if odd := self._exceptions(feature.lengths):
            cause = f"length is {odd[0]:,} in all but "
            cause += counted(odd[1], "step" if is_list else "record")
            where = f"any(lens({key_source(key.name)}) != {odd[0]})"
            where = where if is_list else f"{odd_count}{odd[0]}"
            yield finding(ODD_LENGTH, feature.lengths, cause, where, locators.of_other_length)
        if feature.steps and (odd := self._exceptions(feature.steps)):
            cause = f"has {counted(odd[0], 'step')} in all but {counted(odd[1], 'record')}"
            where = f"{odd_count}{odd[0]}"
            yield finding(ODD_LENGTH, feature.steps, cause, where, locators.of_other_extent)
        if self.is_audit:
            yield from _strange_extents(key, feature)
        roles = subject.roles
        is_free = key in roles.pictures or roles.meaning(key).kind not in ("plain", "raw", "tensor")
        is_free &= self.is_audit
        texts: Texts | None = None if is_free else feature.by_dtype.get("bytes")
        if texts and (odd := self._exceptions(texts.sizes)) and odd[0] >= _RAW_BYTES:
            cause = f"size is {odd[0]:,} bytes in all but {counted(odd[1], 'value')}"
            where = f"any(size({source}) != {odd[0]})"
            yield finding(ODD_SIZE, texts.sizes, cause, where, locators.of_other_size)

    def _unequal(self, subject: Subject, summary: Summary) -> Iterator[Finding]:
        """Names each key once, against a key that it nearly always agrees with."""
        named: set[FeatureKey] = set()
        pairs = [
            (pair, count)
            for pair, count in sorted(self.unequal.items())
            if is_rare(count, min(summary.features[key].present for key in pair), _UNEQUAL)
            and all(_is_list(summary.features[key]) for key in pair)
            and not subject.roles.objects.issuperset(pair)
        ]
        for pair, count in pairs:
            if named.isdisjoint(pair):
                # The one that disagrees with more keys is the one at fault.
                odd, usual = sorted(pair, key=lambda key: -sum(key in other for other, _ in pairs))
                named.add(odd)
                a, b = summary.source_of(odd), summary.source_of(usual)
                is_rule = is_rare(count, summary.features[odd].present, _ODD_IN_AUDIT)
                yield Finding(
                    UNEQUAL if is_rule else UNEQUAL.at("note"),
                    (odd, usual),
                    f"is as long as {usual.name} in all but {counted(count, 'record')}",
                    LEAVE_OUT,
                    locate=partial(locators.of_other_extent, odd, usual),
                    where=f"len({a}) < len({b}) or len({a}) > len({b})",
                )


def _often_missing(
    subject: Subject, summary: Summary, key: FeatureKey, missing: int
) -> Iterator[Finding]:
    """An optional key is no fault, unless it is the label or goes by two names."""
    present = summary.features[key].present
    if not missing or is_rare(present, summary.records, _STRAY):
        return
    cause = f"missing from {missing:,} of {counted(summary.records, 'record')}"
    others = {k.name: k for k, one in summary.items() if one.present == missing and k != key}
    twin = next((name for name in others if _bare(name) == _bare(key.name)), None)
    locate = partial(locators.lacking, key)
    if twin and key.section == "context":
        if (present, key.name) > (missing, twin):
            put, drop = f"{key_source(key.name)}={key_source(twin)}", KeyFilter.exactly([twin])
            fix = Fix((put,), options={"drop": str(drop)})
            yield Finding(MISSING, (key,), f"{cause}, and as many have {twin}", fix, locate=locate)
    elif subject.roles.labels == [key] and subject.roles.is_single(key):
        yield Finding(MISSING, (key,), cause, Fix(leaves_out=True), locate=locate)


def _bare(name: str) -> str:
    return re.sub(r"[\W_]|s$", "", name.lower())


def _strange_extents(key: FeatureKey, feature: FeatureStats) -> Iterator[Finding]:
    """Of a list that has no one length: a few that are empty, or vectors of two sizes."""
    extents = feature.steps or feature.lengths
    counts = {one.value: one.times for one in extents.top(extents.distinct)}
    least = min(counts.keys() - {0}, default=0)
    if is_rare(counts.get(0, 0), extents.count, _ODD) and len(counts) > 2 and least > 2:
        cause = f"it is empty, and the others have at least {least:,} "
        cause += "steps" if feature.steps else "values"
        yield Finding(ODD_LENGTH, (key,), cause, LEAVE_OUT, locate=partial(locators.empty, key))
    elif len(counts) == 2 and least >= 8 and 0 not in counts and not feature.steps:
        (usual, _), (other, count) = counts.items()
        if count >= 10 and not is_rare(count, extents.count, _ODD_IN_AUDIT):
            cause = f"length is {usual:,}, but {other:,} in {counted(count, 'record')}"
            locate = partial(locators.of_other_length, key, usual)
            fix = Fix(leaves_out=True)
            yield Finding(ODD_LENGTH, (key,), cause, fix, locate=locate)


def _by_rarity(kind: Fault, count: int, total: int, is_fatal: bool) -> Fault:
    """Many exceptions are part of the design: an optional key, or a list that varies."""
    if count <= _STRAY * total or (count <= 20 and is_rare(count, total, _ODD_IN_AUDIT)):
        return kind.at("error") if is_fatal else kind
    return kind.at("note")


def _mixed(summary: Summary, key: FeatureKey, feature: FeatureStats) -> Finding:
    source, cell = summary.source_of(key), "step" if feature.steps else "record"
    counts = sorted(((n, d) for d, n in feature.dtypes.items() if d), reverse=True)
    listed = ", ".join(f"{dtype} in {counted(count, cell)}" for count, dtype in counts)
    main, fix = feature.main_dtype, LEAVE_OUT
    assert main
    others = [values for dtype, values in feature.by_dtype.items() if dtype != main]
    if main != "bytes" and not feature.steps and all(_casts(one, main) for one in others):
        fix = Fix((f"{source}={'int' if main == 'int64' else 'float'}({source})",))
    return Finding(
        MIXED,
        (key,),
        f"mixed dtype, which no spec can parse: {listed}",
        fix,
        locate=partial(locators.of_other_dtype, key, main),
        where=f'{source} is not None and dtype({source}) != "{main}"',
    )


def _casts(values: Numbers | Texts, dtype: str) -> bool:
    """Whether every value stands for one of this dtype, with nothing lost."""
    if not values.tally.exact or (isinstance(values, Numbers) and values.finite < values.count):
        return False
    try:
        numbers = [float(one.value) for one in values.top(values.distinct)]
    except ValueError:
        return False
    is_whole = all(number.is_integer() for number in numbers)
    return all(abs(number) <= 2**24 for number in numbers) and (dtype == "float" or is_whole)


def _is_list(feature: FeatureStats) -> bool:
    """A key that mostly holds one value agrees with any other such key by chance."""
    usual = feature.lengths.top(1)
    return feature.steps is not None or usual[0].times < (1 - _UNEQUAL) * feature.present

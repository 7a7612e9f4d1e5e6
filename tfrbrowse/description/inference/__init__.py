"""Completes a declared Description from a sample of records.

Each rule looks at the sample and at what the rules before it found, and makes statements about
keys. No statement overrules a declaration, and the first rule to give a key a role decides it.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import get_args

from tfrbrowse.description.inference import boxes, content, groups, references, roles
from tfrbrowse.description.inference.statements import Statements
from tfrbrowse.description.key import KeyDescription, Observed, Rules
from tfrbrowse.description.model import Description
from tfrbrowse.description.sample import KeySample, SampledKeys
from tfrbrowse.records.record import SECTIONS, Dtype, FeatureKey, Record, key_order
from tfrbrowse.records.schema import Extent

_RULES: list[Callable[[Description, SampledKeys], Statements]] = [
    content.of_bytes,
    content.of_arrays,
    content.tokens,
    content.masks,
    boxes.find,
    groups.find,
    groups.shapes,
    references.pictures_of_masks_and_boxes,
    references.picture_details,
    references.repeated_sizes,
    boxes.other_geometry,
    roles.flags,
    references.token_masks,
    references.counts,
    references.indexes,
    roles.labels,
    references.class_names,
    roles.others,
    roles.unnamed_label,
    references.class_names,
]
_MANY_KEYS, _MANY_RECORDS = 1000, 50


def infer(declared: Description, records: Iterable[Record]) -> Description:
    """`declared` may also describe the records as they were before some edits."""
    sample = SampledKeys.of(records)
    declared = _without_foreign_sidecars(declared, sample)
    keys, lone = _all_keys(declared, sample), _lone_numbers(declared, sample)
    studied = {
        key: _observed(declared[key], sample[key], sample.size) for key in keys if key not in lone
    }
    payloads = declared.payloads or content.agreed(sample.payloads)
    description = replace(declared, keys=studied, sampled=sample.size, payloads=payloads)
    for rule in _RULES:
        description = _with_statements(description, rule(description, sample))
    return replace(description, keys={key: lone.get(key) or description.keys[key] for key in keys})


def _with_statements(description: Description, found: Statements) -> Description:
    changed: dict[FeatureKey, KeyDescription] = {}
    for key, statements in found:
        known = changed.get(key) or description.keys[key]
        role = statements.get("role")
        if not role or known.role in (None, role):
            known = known.inferring(**statements)
            changed[key] = groups.with_item_shape(known) if "group" in statements else known
    return replace(description, keys={**description.keys, **changed}) if changed else description


def extended(description: Description, record: Record) -> Description:
    """With the record's keys that the sample missed, or that come before any sample is drawn."""
    if all(key in description.keys for key in record.keys()):  # noqa: SIM118
        return description
    keys = {**infer(description, [record]).keys, **description.keys}
    return replace(description, keys={key: keys[key] for key in sorted(keys, key=key_order)})


def _all_keys(declared: Description, sample: SampledKeys) -> list[FeatureKey]:
    """Those of the sample, and those that a declaration requires."""
    required = {
        FeatureKey(declaration.section, declaration.name)
        for declaration in declared.declarations
        if declaration.section
        and not declaration.is_glob
        and _requires(declaration.statements.get("rules", Rules()))
    }
    return sorted([*sample.keys, *required - sample.keys.keys()], key=key_order)


def _observed(known: KeyDescription, values: KeySample, records: int) -> KeyDescription:
    """Of an earlier inference, only what the key is for is kept. The sample tells the rest."""
    observed = values.observed(records) if values.counts else Observed()
    tokens = known.content if known.kind == "tokens" else None
    known = known.inferring(dtype=values.dtype, shape=None, content=tokens, observed=observed)
    return content.with_declared_content(groups.with_item_shape(known), values)


def _lone_numbers(declared: Description, sample: SampledKeys) -> dict[FeatureKey, KeyDescription]:
    """A bag of words has thousands of keys that the sample meets once, as one number.

    The rules would spend most of their time on those and learn nothing, so they are kept apart.
    """
    if len(sample.keys) < _MANY_KEYS or sample.size < _MANY_RECORDS:
        return {}
    observed = Observed(1 / sample.size, Extent(1, 1), is_single=True, distinct_share=1)
    by_dtype = {
        dtype: KeyDescription(dtype=dtype, shape=(), observed=observed)
        for dtype in (None, *get_args(Dtype))
    }
    return {
        key: by_dtype[values.dtype]
        for key, values in sample.keys.items()
        if values.is_lone_number and key not in declared.keys and not declared[key].declared
    }


def _requires(rules: Rules) -> bool:
    return bool(rules.min_presence or rules.min_records)


def _without_foreign_sidecars(declared: Description, sample: SampledKeys) -> Description:
    """A sidecar that mentions none of the keys is about other data in the same folder."""
    sources = {declaration.source for declaration in declared.declarations}
    relevant = {
        declaration.source
        for declaration in declared.declarations
        for section in SECTIONS
        if FeatureKey(section, declaration.name) in sample.keys
    }
    foreign = sources.intersection(declared.sidecars) - relevant
    # One key of another dtype is a fault. Several show that a TFX schema is of another version.
    contradictions = Counter(
        declaration.source
        for declaration in declared.declarations
        if declaration.source in declared.sidecars and declaration.source.endswith(".pbtxt")
        if (dtype := sample[FeatureKey(declaration.section or "context", declaration.name)].dtype)
        if declaration.statements.get("dtype", dtype) != dtype
    )
    for source in (source for source, count in contradictions.items() if count > 1):
        foreign.add(source)
        cause = f"{source} gives several keys other dtypes than they have, so it was not applied"
        declared = replace(declared, unreadable=(*declared.unreadable, cause))
    if not foreign or not sample.size:
        return declared
    kept = tuple(d for d in declared.declarations if d.source not in foreign)
    if declared.closed_by in foreign:
        declared = replace(declared, closed_by=None, accepted=(), min_records=0, max_records=None)
    return replace(declared, declarations=kept)

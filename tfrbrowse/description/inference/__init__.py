"""Completes a declared Description from a sample of records.

Each rule looks at the sample and at what the rules before it found, and makes statements about
keys. No statement overrules a declaration, and the first rule to give a key a role decides it.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace

from tfrbrowse.description.inference import boxes, content, groups, references, roles
from tfrbrowse.description.inference.statements import Statements
from tfrbrowse.description.key import Rules
from tfrbrowse.description.model import Description
from tfrbrowse.description.sample import Sample, key_order
from tfrbrowse.records.record import SECTIONS, FeatureKey, Record

_RULES: list[Callable[[Description, Sample], Statements]] = [
    content.of_bytes,
    content.of_arrays,
    content.tokens,
    content.masks,
    boxes.find,
    groups.find,
    groups.shapes,
    references.pictures_of_masks_and_boxes,
    references.picture_details,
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


def infer(declared: Description, records: Iterable[Record]) -> Description:
    """`declared` may also describe the records as they were before some edits."""
    sample = Sample.of(records)
    description = _with_sampled_keys(_without_foreign_sidecars(declared, sample), sample)
    for rule in _RULES:
        keys = dict(description.keys)
        for key, statements in rule(description, sample):
            known = keys[key]
            role = statements.get("role")
            if role and known.role not in (None, role):
                continue
            keys[key] = known.inferring(**statements)
            if "group" in statements:
                keys[key] = groups.with_item_shape(keys[key])
        description = replace(description, keys=keys)
    return description


def extended(description: Description, record: Record) -> Description:
    """With the record's keys that the sample missed, or that come before any sample is drawn."""
    if all(key in description.keys for key in record.keys()):  # noqa: SIM118
        return description
    keys = {**infer(description, [record]).keys, **description.keys}
    return replace(description, keys={key: keys[key] for key in sorted(keys, key=key_order)})


def _with_sampled_keys(declared: Description, sample: Sample) -> Description:
    required = [
        FeatureKey(declaration.section, declaration.name)
        for declaration in declared.declarations
        if declaration.section
        and not declaration.is_glob
        and _requires(declaration.statements.get("rules", Rules()))
    ]
    keys = {}
    for key in sorted({*sample.keys, *required}, key=key_order):
        known = declared[key].without_observations()
        if key in sample.keys:
            observed = sample[key].observed(key, sample.size)
            known = known.inferring(dtype=sample[key].dtype, observed=observed)
        keys[key] = content.with_declared_content(groups.with_item_shape(known), sample[key])
    payloads = declared.payloads or content.agreed(sample.payloads)
    return replace(declared, keys=keys, sampled=sample.size, payloads=payloads)


def _requires(rules: Rules) -> bool:
    return bool(rules.min_presence or rules.min_records)


def _without_foreign_sidecars(declared: Description, sample: Sample) -> Description:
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

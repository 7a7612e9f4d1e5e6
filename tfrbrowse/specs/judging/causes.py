"""Why records fail an entry, and what its repair does, in plain words."""

from collections import Counter

from tfrbrowse.codec.spec import (
    FIXED,
    RAGGED,
    SPARSE,
    STEPS,
    TF_NAMES,
    UNIFORM,
    Entry,
    dtype_name,
)
from tfrbrowse.display.safe import safe
from tfrbrowse.display.values import counted
from tfrbrowse.records.record import FeatureKey, Record
from tfrbrowse.specs.judging.failures import ABSENT, NO_KIND, WRONG_DTYPE, WRONG_LENGTH, Failure
from tfrbrowse.specs.judging.repairs import SpecAndData, across
from tfrbrowse.specs.writing.source_text import code

_LISTED_LENGTHS = 4
_LISTED_KEYS = 4


def quoted(name: str) -> str:
    return safe(code(name[:200]))


def cause_of(entry: Entry, failure: Failure, checked: int, evidence: SpecAndData) -> str:
    sentences = []
    for fault, count in failure.faults.most_common():
        some = f"every {evidence.noun}" if count == checked > 1 else counted(count, evidence.noun)
        if fault == ABSENT and not evidence.facts(entry.stored):
            sentences.append(absence(entry, entry.stored, evidence))
        elif fault == ABSENT:
            lacks = "a default_value" if entry.feature.kind == FIXED else "allow_missing=True"
            sentences.append(f"It is missing from {some}, and the spec does not give {lacks}.")
            if evidence.noun == "item":
                sentences.append("A list that is shorter than the rest is padded with empty items.")
        elif fault == NO_KIND:
            sentences.append(_no_kind(entry, some, evidence))
        elif fault == WRONG_DTYPE:
            sentences.append(_wrong_dtype(entry, failure, some, evidence))
        elif fault == WRONG_LENGTH:
            sentences.append(_wrong_length(entry, failure, count == checked, evidence))
        else:
            sentences.append(_mismatch(entry, Record(failure.payload)) or tensorflow_says(failure))
    return " ".join(sentences)


def tensorflow_says(failure: Failure) -> str:
    return f"TensorFlow says: {safe(failure.message.rstrip('.'), 200)}."


def absence(entry: Entry, key: FeatureKey, evidence: SpecAndData) -> str:
    """Of a key that no record has."""
    meant = evidence.meant(key, entry.feature.dtype)
    subject = "this key" if key.name == entry.key else quoted(key.name)
    if meant == across(key):
        if key.section == "sequence" and evidence.schema.kind == "example":
            return "The records are plain Examples: they have this key, but no feature lists."
        if key.section == "sequence":
            return "It is in the context of these records, not among their feature lists."
        if evidence.spec.is_sequence:
            return "It is a feature list in these records, not a context feature."
        return (
            "The records are SequenceExamples and this is one of their feature lists, which "
            "parse_single_example cannot see."
        )
    lacking = f"No {evidence.noun} has {subject}"
    if meant is None:
        cause = f"{lacking}, or any key like it that the spec does not already read."
        return cause + _spare_keys(key, entry, evidence)
    if meant.name.casefold() == key.name.casefold():
        return f"{lacking}, but they have {quoted(meant.name)}: letter case matters."
    return f"{lacking}. The nearest is {quoted(meant.name)}."


def _spare_keys(key: FeatureKey, entry: Entry, evidence: SpecAndData) -> str:
    names = [quoted(spare.name) for spare in evidence.spare(key.section, entry.feature.dtype)]
    if len(names) == 1:
        return f" The one key of its type that it does not read is {names[0]}."
    if 0 < len(names) <= _LISTED_KEYS:
        return f" Of its type, it does not read {', '.join(names)}."
    return ""


def _no_kind(entry: Entry, some: str, evidence: SpecAndData) -> str:
    if entry.section == "sequence":
        return f"In {some} a step has no kind and no values, which fits no fixed shape."
    said = f"In {some} it is there, but with no kind and no values"
    if evidence.spec.is_sequence:
        return f"{said}, and in a SequenceExample a default does not cover that."
    return f"{said}."


def _wrong_dtype(entry: Entry, failure: Failure, some: str, evidence: SpecAndData) -> str:
    asked = f"tf.{TF_NAMES[entry.feature.dtype or 'bytes']}"
    stored = " or ".join(dtype for dtype, _ in failure.dtypes.most_common() if dtype)
    facts = evidence.facts(entry.stored)
    if facts and facts.dtype == "mixed":
        kinds = " and ".join(dtype for dtype, _ in facts.dtypes.most_common() if dtype)
        return (
            f"The spec asks for {asked}, but in {some} it is stored as {stored}. The data mixes "
            f"{kinds}, and even an empty list has a type."
        )
    return f"The spec asks for {asked}, but it is stored as {stored}. Parsing never casts."


def _wrong_length(entry: Entry, failure: Failure, is_all: bool, evidence: SpecAndData) -> str:
    feature, lengths = entry.feature, failure.lengths
    shape = f"The shape {safe(code(feature.get('shape')), 60)}"
    takes = counted(feature.size, "value")
    if entry.section == "sequence":
        return f"{shape} is that of one step and takes {takes}, but {_held(lengths, 'step')}."
    if feature.kind == STEPS:
        return f"{shape} takes a multiple of {takes}, but {_held(lengths, evidence.noun)}."
    is_uniform = is_all and len(lengths) == 1 and lengths.total() > 1
    noun = evidence.noun
    held = f"every {noun} holds {min(lengths):,}" if is_uniform else _held(lengths, noun)
    facts = evidence.facts(entry.stored)
    varies = facts and facts.lengths and facts.lengths.low != facts.lengths.high
    note = " The length varies, so no fixed shape fits." if varies else ""
    if feature.dtype == "bytes" and set(lengths) == {1}:
        note = " The shape of a string feature counts strings, not bytes."
    elif feature.has_default and min(lengths) < feature.size:
        note = " A default stands in for an absent key, never for a short or empty list."
    return f"{shape} takes {takes}, but {held}.{note}"


def _held(lengths: Counter[int], noun: str) -> str:
    """Such as "222 records hold 16, 216 hold 8 and 1 holds 10"."""

    def hold(count: int) -> str:
        return "holds" if count == 1 else "hold"

    if len(lengths) > _LISTED_LENGTHS:
        total = lengths.total()
        return f"{counted(total, noun)} {hold(total)} from {min(lengths):,} to {max(lengths):,}"
    (length, count), *others = lengths.most_common()
    parts = [f"{counted(count, noun)} {hold(count)} {length:,}"]
    parts += [f"{count:,} {hold(count)} {length:,}" for length, count in others]
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def _mismatch(entry: Entry, record: Record) -> str | None:
    """Between values and their indices or row partitions, in the first record that fails."""
    if entry.section != "context" or not entry.feature.is_composite:
        return None

    def values(name: str) -> list[int]:
        return list(record.context[name].values) if name in record.context else []

    for key in entry.index_keys:
        if key.name in record.context and record.context[key.name].dtype not in (None, "int64"):
            return f"{quoted(key.name)} gives positions, so it must be int64, and it is not."
    count = len(values(entry.stored.name))
    holds = f"In the first that fails, {quoted(entry.stored.name)} holds {counted(count, 'value')}"
    if entry.feature.kind == SPARSE:
        for key in entry.index_keys:
            if (indices := len(values(key.name))) != count:
                return f"{holds} but {quoted(key.name)} holds {indices:,}. They must pair up."
    elif len(entry.feature.partitions) == 1:
        kind, argument = entry.feature.partitions[0]
        if kind == UNIFORM:
            return f"{holds}, which cannot be divided into rows of {argument}."
        rows = safe(code(values(argument)[:20]), 60)
        return f"{holds}, which the {kind} {rows} in {quoted(argument)} do not fit."
    return None


def fix_of(old: Entry, new: Entry | None, evidence: SpecAndData) -> str:
    if new is None:
        meant = evidence.meant(old.stored, old.feature.dtype)
        if meant and (facts := evidence.facts(meant)) and facts.dtype == "mixed":
            return "No spec reads a key of mixed types. Rewrite the data with one, or leave it out."
        if not meant and len(spare := evidence.spare(old.section, old.feature.dtype)) == 1:
            return (
                f"If {quoted(spare[0].name)} was meant, rename it. Else leave it out of the spec."
            )
        return "Leave it out of the spec."
    text = safe(code(new.feature), 160)
    if new.section != old.section:
        action = f"Move it to the {new.section} features, as {text}"
        if not evidence.spec.is_sequence:
            action += ", and parse with tf.io.parse_single_sequence_example"
        elif evidence.schema.kind == "example":
            action = f"Parse with tf.io.parse_single_example, and read it as {text}"
    elif new.key != old.key:
        action = f"Rename it to {quoted(new.key)}"
        if new.feature != old.feature:
            action += f", as {text}"
    else:
        action = f"Use {text}"
    return f"{action}.{_afterwards(old, new)}"


def _afterwards(old: Entry, new: Entry) -> str:
    before, after = old.feature, new.feature
    wanted = dtype_name(before.get("dtype"))
    if before.is_composite and not after.is_composite:
        return " That reads the bare values; the mismatch itself must be mended in the data."
    if before.dtype != after.dtype and wanted.startswith(("int", "uint", "float", "bool", "dou")):
        if after.dtype == "bytes":
            return f" If its bytes are packed numbers, tf.io.decode_raw gives {safe(wanted, 20)}."
        return f" Then tf.cast it to {safe(wanted, 20)}."
    if before.kind == FIXED and after.kind in (STEPS, RAGGED) and new.section == old.section:
        return " Then batch with padded_batch."
    if after.has_default and not before.has_default:
        return " Choose a default that cannot pass for data."
    return ""

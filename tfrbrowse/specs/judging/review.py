"""Turns TensorFlow's verdict into a report: each cause, the warnings, and a fix that was tested."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from tfrbrowse.codec.spec import FIXED, SEQUENCE, SPARSE, Entry, Spec
from tfrbrowse.records.record import FeatureKey, Record
from tfrbrowse.records.schema import Schema
from tfrbrowse.specs.judging import causes, ranking
from tfrbrowse.specs.judging.failures import FOREIGN, Failures, may_hide_absence
from tfrbrowse.specs.judging.repairs import SpecAndData, across, repaired
from tfrbrowse.specs.judging.report import Problem, Report
from tfrbrowse.specs.judging.validity import Trace, rejected
from tfrbrowse.specs.writing.source_text import spec_source

#: One pass of `failures.judge` over all the records.
Judge = Callable[[Spec, bool], Failures]
#: What becomes of each entry that a fix changes, by its position. None if it is dropped.
Changes = dict[int, Entry | None]
#: A repair is tested on the records, and may show a fault that the one before it hid.
_MOST_REPAIR_ROUNDS = 4


@dataclass
class Review:
    report: Report
    #: The first of the records that fail.
    failing: list[int]
    #: The spec with its faults mended, if every record has passed that.
    fixed: Spec | None = None
    changes: Changes = field(default_factory=dict)

    def offer(self, fixed: Spec) -> None:
        self.fixed = fixed
        needs_numpy = any("np." in repr(entry.feature) for entry in fixed.entries)
        imports = "import numpy as np\n\n" if needs_numpy else ""
        self.report.fixed_spec = imports + spec_source(fixed)

    def add(self, other: "Review") -> None:
        """The review of another part of the same records."""
        report = self.report
        self.failing = sorted({*self.failing, *other.failing})
        report.failed = max(len(self.failing), report.failed, other.report.failed)
        report.problems += other.report.problems
        report.warnings += other.report.warnings
        report.is_invalid |= other.report.is_invalid


def review(spec: Spec, sample: Schema, judge: Judge, trace: Trace, noun: str = "record") -> Review:
    """`sample` describes some of the records. `noun` is what each Example is called in a cause."""
    invalid = rejected(spec, trace)
    valid = [position for position in range(len(spec.entries)) if position not in invalid]
    findings, schema = _findings(spec, valid, sample, judge)
    evidence = SpecAndData(spec, schema, noun)
    report = Report(findings.checked, findings.failed, is_invalid=bool(invalid))
    result = Review(report, findings.failing)
    if _is_for_other_records(spec, findings, evidence):
        # A cause for each key would only hide this one.
        report.problems.append(_other_records(spec, findings))
        return result

    failures = {valid[at]: failure for at, failure in findings.failures.items() if at != FOREIGN}
    explained = invalid | {
        position: causes.cause_of(spec.entries[position], failure, findings.parsed, evidence)
        for position, failure in sorted(failures.items())
    }
    changes, fixed = _fix(list(explained), evidence, judge, trace) if explained else ({}, None)
    if FOREIGN in findings.failures:
        report.problems.append(_other_records(spec, findings))
    elif fixed:
        result.changes = changes
        result.offer(fixed)
    for position, cause in explained.items():
        entry = spec.entries[position]
        problem = _about(entry, cause, causes.fix_of(entry, changes[position], evidence))
        report.problems.append(
            failures[position].add_to(problem) if position in failures else problem
        )
    report.problems.sort(key=lambda problem: -1 if problem.record is None else problem.record)
    report.warnings += _warnings(findings, explained, evidence)
    return result


def _findings(
    spec: Spec, valid: list[int], sample: Schema, judge: Judge
) -> tuple[Failures, Schema]:
    """Also the schema of the records, as far as it is needed.

    A chunk that passes whole is not surveyed, which is faster. It must be if we need to know
    whether a key that the sample lacks is anywhere at all.
    """
    schema = Schema()
    schema.merge(sample)

    def is_unseen(key: FeatureKey) -> bool:
        return key.name not in getattr(schema, key.section)

    accepted = spec.having(spec.entries[position] for position in valid)
    optional = (key for entry in accepted.entries for key in may_hide_absence(entry))
    surveys_all = accepted != spec or not schema.sampled or any(map(is_unseen, optional))
    findings = judge(accepted, surveys_all)
    schema.merge(findings.schema)
    if not surveys_all and any(
        failure.faults.total() < findings.parsed and is_unseen(accepted.entries[position].stored)
        for position, failure in findings.failures.items()
        if position != FOREIGN
    ):
        schema.merge(judge(accepted, True).schema)
    return findings, schema


def _fix(
    faulty: list[int], evidence: SpecAndData, judge: Judge, trace: Trace
) -> tuple[Changes, Spec | None]:
    """The changes to the entries at these positions, and the spec with them if that passes."""
    spec = evidence.spec
    is_sequence = _needs_sequence_parser(faulty, evidence)
    entries: Changes = dict(enumerate(spec.entries))
    changes: Changes = {}
    for _ in range(_MOST_REPAIR_ROUNDS):
        for position in faulty:
            old = entries[position]
            new = old and repaired(old, evidence, is_sequence)
            taken = [(e.section, e.key) for at, e in entries.items() if e and at != position]
            is_stuck = new == old and position in changes
            if new and (is_stuck or (new.section, new.key) in taken):
                new = None
            entries[position] = changes[position] = new
        kept = [position for position, entry in entries.items() if entry]
        fixed = Spec(tuple(filter(None, entries.values())), is_sequence, spec.ranking)
        if faulty := [kept[at] for at in rejected(fixed, trace)]:
            continue
        if not kept:
            break
        # The entries that did not change have passed every record already.
        untested = [at for at in kept if at in changes or is_sequence != spec.is_sequence]
        if not untested:
            return changes, fixed
        findings = judge(fixed.having(filter(None, map(entries.get, untested))), False)
        if not findings.failed:
            return changes, fixed
        evidence.schema.merge(findings.schema)
        faulty = [untested[at] for at in findings.failures if at != FOREIGN]
        if not faulty:
            break
    return changes, None


def _needs_sequence_parser(faulty: list[int], evidence: SpecAndData) -> bool:
    spec = evidence.spec
    if spec.ranking:
        return spec.is_sequence
    entries = [spec.entries[position] for position in faulty]
    meant = [evidence.meant(entry.stored, entry.feature.dtype) for entry in entries]
    if evidence.schema.kind == "example" and any(entry.section == "sequence" for entry in entries):
        return any(entry.section == "sequence" for entry in spec.entries if entry not in entries)
    return spec.is_sequence or any(key and key.section == "sequence" for key in meant)


def _is_for_other_records(spec: Spec, findings: Failures, evidence: SpecAndData) -> bool:
    """Whether the records are of another kind than the spec is for. They may parse all the same."""
    if not findings.checked or not spec.entries:
        return False
    if evidence.schema.kind == "other":
        return True
    layout = ranking.layout_of(findings.first_payload)
    if spec.ranking is None:
        return bool(layout) and not any(evidence.facts(entry.stored) for entry in spec.entries)
    if spec.ranking.layout == SEQUENCE:
        return bool(layout) or not evidence.schema.sequence
    return evidence.noun == "item" and not evidence.schema.context


def _other_records(spec: Spec, findings: Failures) -> Problem:
    failure = findings.failures.get(FOREIGN)
    payload = failure.payload if failure and not spec.ranking else findings.first_payload
    if spec.ranking or ranking.layout_of(payload):
        problem = wrong_layout(spec, payload)
    elif ranking.message_fields(payload) is None:
        number = failure.first if failure else 0
        fix = f"See what they are with `tfrbrowse cat -r {number} --to tree`."
        problem = Problem(None, "They are not protobuf messages, so no spec parses them.", fix)
    else:
        problem = Problem(
            None,
            "They are protobuf messages, but not Examples or SequenceExamples, and a spec reads "
            "only those.",
            "Parse them with their own message type, by its class or tf.io.decode_proto. "
            "`tfrbrowse cat --to tree` shows them; --descriptor-set and --message add names.",
        )
    if failure:
        cause = f"{problem.cause} {causes.tensorflow_says(failure)}"
        return failure.add_to(replace(problem, cause=cause))
    return problem


def wrong_layout(spec: Spec, payload: bytes) -> Problem:
    """For ranking lists that are parsed as something else, or the reverse."""
    constant = ranking.CONSTANTS.get(ranking.layout_of(payload) or "")
    if not constant and Record(payload).sequence:
        constant = "tfr.data.SEQ"
    if spec.ranking is None:
        cause = "They are ranking lists, whose keys are in the Examples inside each record."
        return Problem(
            None, cause, f"Parse them with tfr.data.build_ranking_dataset and {constant}."
        )
    cause = f'They are not ranking lists in the layout "{spec.ranking.layout}".'
    if constant and constant != ranking.CONSTANTS.get(spec.ranking.layout):
        return Problem(None, cause, f"Parse them as {constant}.")
    return Problem(None, cause, "See what they are with `tfrbrowse cat -n 1 --to tree`.")


def _warnings(
    findings: Failures, faulty: dict[int, str], evidence: SpecAndData
) -> Iterator[Problem]:
    if not findings.checked:
        cause = "There are no records, so the spec met no data. A pipeline would end at once."
        yield Problem(None, cause, "Check the path, and that the writer was closed.")
        return
    for position, entry in enumerate(evidence.spec.entries):
        unseen = [key for key in may_hide_absence(entry) if not evidence.facts(key)]
        if unseen and position not in faulty:
            yield _reads_nothing(entry, unseen[0], evidence)


def _reads_nothing(entry: Entry, key: FeatureKey, evidence: SpecAndData) -> Problem:
    feature = entry.feature
    result = "is always its default" if feature.kind == FIXED else "always comes back empty"
    cause = f"{causes.absence(entry, key, evidence)} It parses, but {result}."
    meant = evidence.meant(key, feature.dtype)
    fix = "Leave it out, unless other files have it."
    if meant == across(key) and key == entry.stored and feature.kind != SPARSE:
        is_sequence = evidence.schema.kind == "sequence_example"
        fix = causes.fix_of(entry, repaired(entry, evidence, is_sequence), evidence)
    elif meant:
        fix = f"If {causes.quoted(meant.name)} was meant, rename it."
    return _about(entry, cause, fix)


def _about(entry: Entry, cause: str, fix: str) -> Problem:
    return Problem(entry.key, cause, fix, line=entry.line, defined_at=entry.defined_at)

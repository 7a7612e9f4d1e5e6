"""Puts a spec to every selected record, in whichever process has TensorFlow."""

from collections.abc import Callable
from concurrent.futures import BrokenExecutor, wait
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.codec.spec import SEQUENCE, Entry, Ranking, Spec
from tfrbrowse.codec.survey import survey_of
from tfrbrowse.codec.tensorflow.parsing import rejection
from tfrbrowse.errors import TfrbrowseError
from tfrbrowse.formats.places import Places
from tfrbrowse.pipeline.job import Job
from tfrbrowse.records.record import SECTIONS
from tfrbrowse.records.schema import Schema
from tfrbrowse.specs.judging import ranking
from tfrbrowse.specs.judging.failures import Failures, judge
from tfrbrowse.specs.judging.readers import given_a_batch, misread
from tfrbrowse.specs.judging.report import Problem, Report
from tfrbrowse.specs.judging.review import Review, review, wrong_layout
from tfrbrowse.specs.reading.script_spec import ScriptSpec

_Result = TypeVar("_Result")
_JudgePayloads = Callable[[Spec, list[bytes], bool], Failures]

#: Each worker would import TensorFlow, which takes as long as checking about this much.
_POOL_WORTH_BYTES = 2 << 30
_SAMPLED_RECORDS = 256


def check(job: Job, chosen: ScriptSpec, sample: Schema) -> Review:
    """The review of the spec, with the faults in how its script opens the files."""
    spec = chosen.spec
    if spec.ranking and spec.ranking.layout != SEQUENCE:
        result = _review_lists(job, spec, spec.ranking)
    else:
        result = _review(job, judge, spec, sample)
    report = result.report
    report.problems[:0] = misread(job.dataset.sources, chosen.readers)
    if chosen.batch_line:
        report.problems.insert(0, given_a_batch(chosen.batch_line))
    if chosen.old_name:
        line, name = chosen.old_name
        cause = f"{name} is a TensorFlow 1 name, which TensorFlow 2 has only under tf.compat.v1."
        report.warnings.append(Problem(name, cause, f"Write tf.io.{name[3:]}.", line=line))
    return result


def _review(
    job: Job, judge_payloads: _JudgePayloads, spec: Spec, sample: Schema, noun: str = "record"
) -> Review:
    def judge_all(spec: Spec, watch: bool) -> Failures:
        findings = Failures()
        # A borrowed worker gets small pieces, so that it is soon free for something else.
        for places, part in job.map(
            partial(_judge_chunk, judge_payloads, spec, watch),
            bulky=job.workers.borrowed is not None,
            pool_worth_bytes=0 if job.workers.jobs else _POOL_WORTH_BYTES,
        ):
            findings.add(part, places.numbers, partial(origin_of, job, places))
        return findings

    return review(spec, sample, judge_all, partial(in_worker, job, rejection), noun)


def _judge_chunk(judge_payloads: _JudgePayloads, spec: Spec, watch: bool, chunk: Chunk) -> Failures:
    return judge_payloads(spec, chunk.payloads, watch)


def _review_lists(job: Job, spec: Spec, parsed_as: Ranking) -> Review:
    """The contexts and the items are each reviewed as plain Examples, and the two are joined."""
    checked, longest, strays, problem = 0, 0, [], None
    for places, (lengths, stray) in job.map(partial(_list_lengths, parsed_as.layout)):
        checked += len(lengths)
        longest = max([longest, *filter(None, lengths)])
        strays += [places.numbers[row] for row, length in enumerate(lengths) if length is None]
        if strays and not problem:
            origin = origin_of(job, places, lengths.index(None))
            problem = replace(wrong_layout(spec, stray), record=strays[0], origin=origin)
    if problem:
        return Review(Report(checked, len(strays), [replace(problem, count=len(strays))]), strays)

    joined = Review(Report(checked, 0), [])
    fixed: list[Entry] | None = []
    for section in SECTIONS:
        entries = [entry for entry in spec.entries if entry.section == section]
        if not entries:
            continue
        padded_size = parsed_as.list_size or longest
        part = _review(
            job,
            partial(ranking.judge_part, parsed_as.layout, section, padded_size),
            Spec(tuple(replace(entry, section="context") for entry in entries), False, parsed_as),
            Schema(),
            "context" if section == "context" else "item",
        )
        joined.add(part)
        if fixed is None or (part.report.problems and not part.fixed):
            fixed = None
        elif part.fixed:
            fixed += [replace(entry, section=section) for entry in part.fixed.entries]
        else:
            fixed += entries
    if fixed and joined.report.problems:
        joined.offer(spec.having(fixed))
    return joined


def _list_lengths(layout: str, chunk: Chunk) -> tuple[list[int | None], bytes]:
    """Also the first record that is not in the layout."""
    lengths = ranking.list_lengths(layout, chunk.payloads)
    return lengths, chunk.payloads[lengths.index(None)] if None in lengths else b""


def origin_of(job: Job, places: Places, row: int) -> str | None:
    return places.origin(row) if len(job.dataset.sources) > 1 else None


def sample_schema(job: Job) -> Schema:
    """Of some of the selected records: enough to choose a spec and to suggest values for it."""
    if job.selection.takes_every_record and not (job.selection.keys or job.dataset.layout):
        return survey_of(list(job.sample(_SAMPLED_RECORDS))).schema()
    schema = Schema()
    for _, part in job.map(stored_schema):
        schema.merge(part)
        if schema.sampled >= _SAMPLED_RECORDS:
            break
    return schema


def stored_schema(chunk: Chunk) -> Schema:
    return survey_of(chunk.payloads).schema()


def in_worker(job: Job, function: Callable[..., _Result], *args: Any) -> _Result:
    """Where the job has a worker of its own, TensorFlow is imported there and not here."""
    if not job.workers.borrowed:
        return function(*args)
    future = job.workers.borrowed.submit(function, *args)
    while not wait([future], timeout=0.05).done:
        job.stop_if_cancelled()
    try:
        return future.result()
    except BrokenExecutor as error:
        raise TfrbrowseError(
            "The process that runs TensorFlow died, perhaps for lack of memory."
        ) from error

"""The schema of a selection, and how much of the data it rests on."""

from dataclasses import dataclass

from tfrbrowse.dataset.sampling import Sample
from tfrbrowse.display.values import counted
from tfrbrowse.jobs.job import Job
from tfrbrowse.query.known_keys import check_keys
from tfrbrowse.records.record import Record
from tfrbrowse.records.schema import Schema


@dataclass(frozen=True)
class Inference:
    schema: Schema
    #: In words, such as "all 100 records".
    basis: str
    exhaustive: bool


def infer(job: Job, sample_size: int | None) -> Inference:
    """From a sample spread over the data, or with no size, from every selected record."""
    if sample_size is None or not job.selection.takes_every_record:
        schema = job.full_schema()
        noun = "record" if job.selection.takes_every_record else "selected record"
        return Inference(schema, f"all {counted(schema.sampled, noun)}", True)
    sample = Sample(job.dataset, sample_size)
    keys = job.selection.key_filter
    if keys:
        check_keys(keys, job.dataset, job.notify)
    schema = Schema()
    for payload in sample:
        job.stop_if_cancelled()
        record = Record(payload)
        schema.add(record.only(keys) if keys else record)
    basis = counted(schema.sampled, "record")
    basis = f"all {basis}" if sample.exhaustive else f"a sample of {basis}"
    if sample.heads_only:
        basis += " near the start of each file"
    if sample.damaged:
        basis += f", leaving out {sample.damaged:,} damaged"
    return Inference(schema, basis, sample.exhaustive)

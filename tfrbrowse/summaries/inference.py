"""The schema and the description of a selection, and how much of the data they rest on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.codec.thinning import blocks, studied_records
from tfrbrowse.dataset.sampling import DEFAULT_SAMPLE
from tfrbrowse.description.inference import infer
from tfrbrowse.description.model import Description
from tfrbrowse.display.schema_text import SchemaReport
from tfrbrowse.display.values import counted
from tfrbrowse.pipeline.job import Job
from tfrbrowse.records.keys import KeyFilter
from tfrbrowse.records.record import HUGE_BYTES, Record
from tfrbrowse.records.schema import Schema


@dataclass(frozen=True)
class Inference:
    schema: Schema
    description: Description
    #: In words, such as "all 100 records".
    basis: str
    exhaustive: bool
    #: Damaged spans that the sample met and left out.
    damaged: int = 0

    def report(self, job: Job) -> SchemaReport:
        return SchemaReport(
            self.schema, self.description, self.basis, self.exhaustive, job.stored_kind
        )


def inferred(job: Job, sample_size: int | None) -> Inference:
    """From a sample, unless no size is given or a sample would not stand for the selection."""
    if sample_size is None or not job.selection.takes_every_record or job.selection.put:
        return from_all(job)
    if keys := job.selection.key_filter:
        job.planner.require_keys("", keys)
    return from_sample(job, sample_size)


def from_sample(job: Job, size: int = DEFAULT_SAMPLE) -> Inference:
    """From records spread over the dataset, whichever are selected."""
    sample = job.sample(size)
    keys = job.selection.key_filter
    schema = Schema()
    description = _description(job, _tallied(sample, schema, keys))
    if job.selection.put:
        # The sample leaves out the records that an edit fails on.
        return Inference(
            schema, description, f"a sample of {counted(schema.sampled, 'edited record')}", False
        )
    basis = counted(schema.sampled, "record")
    basis = f"all {basis}" if sample.exhaustive else f"a sample of {basis}"
    if sample.heads_only:
        basis += " near the start of each file"
    if sample.damaged:
        basis += f", leaving out {sample.damaged:,} damaged"
    return Inference(schema, description, basis, sample.exhaustive, sample.damaged)


def from_all(job: Job) -> Inference:
    """The schema is of every selected record. The description still rests on a sample."""
    schema = job.full_schema()
    description = _description(job, job.sample())
    noun = "record" if job.selection.takes_every_record else "selected record"
    return Inference(schema, description, f"all {counted(schema.sampled, noun)}", True)


def _tallied(payloads: Iterable[bytes], schema: Schema, keys: KeyFilter | None) -> Iterator[bytes]:
    """Whole payloads go on, since the keys left out may hold the sizes of those chosen."""
    for block in blocks(payloads):
        if len(block[0]) > HUGE_BYTES:
            # The kernel would need a copy of it.
            record = Record(block[0])
            schema.add(record.only(keys) if keys else record)
        else:
            schema.merge(Chunk(block).schema(keys))
        yield from block


def _description(job: Job, payloads: Iterable[bytes]) -> Description:
    def records() -> Iterator[Record]:
        for record in studied_records(payloads):
            job.stop_if_cancelled()
            yield record

    return infer(job.known_before_sampling, records())

"""The schema and the description of a selection, and how much of the data they rest on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.dataset.sampling import DEFAULT_SAMPLE, Sample
from tfrbrowse.description.inference import infer
from tfrbrowse.description.model import Description
from tfrbrowse.display.schema_text import SchemaReport
from tfrbrowse.display.values import counted
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.known_keys import require_keys
from tfrbrowse.records.keys import KeyFilter
from tfrbrowse.records.record import HUGE_BYTES, Record
from tfrbrowse.records.schema import Schema
from tfrbrowse.storage.tfrecord.scanning import BLOCK_BYTES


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
        require_keys("", keys, job)
    return from_sample(job, sample_size)


def from_sample(job: Job, size: int = DEFAULT_SAMPLE) -> Inference:
    """From records spread over the dataset, whichever are selected."""
    sample = job.sample(size)
    keys = job.selection.key_filter
    schema = Schema()
    description = infer(job.known_before_sampling, _tallied(_records(job, sample), schema, keys))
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
    description = infer(job.known_before_sampling, _records(job, job.sample()))
    noun = "record" if job.selection.takes_every_record else "selected record"
    return Inference(schema, description, f"all {counted(schema.sampled, noun)}", True)


def _tallied(records: Iterable[Record], schema: Schema, keys: KeyFilter | None) -> Iterator[Record]:
    """Whole records go on, since the keys left out may hold the sizes of those chosen."""
    held, size = [], 0
    for record in records:
        yield record
        if len(record.payload) > HUGE_BYTES:
            # The kernel would need a copy of it.
            schema.add(record.only(keys) if keys else record)
            continue
        held.append(record.payload)
        size += len(record.payload)
        if size > BLOCK_BYTES:
            schema.merge(Chunk(held).schema(keys))
            held, size = [], 0
    schema.merge(Chunk(held).schema(keys))


def _records(job: Job, sample: Sample) -> Iterator[Record]:
    for payload in sample:
        job.stop_if_cancelled()
        yield Record(payload)

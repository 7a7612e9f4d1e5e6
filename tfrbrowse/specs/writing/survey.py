"""Gathers what a generated module rests on: the schema, the files and what their bytes hold."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from operator import attrgetter

from tfrbrowse.codec.lengths import take_census
from tfrbrowse.content.options import ViewOptions
from tfrbrowse.dataset.sampling import DEFAULT_SAMPLE
from tfrbrowse.description.declaring import declare
from tfrbrowse.description.decoding import Decoding, decoding
from tfrbrowse.description.inference import infer
from tfrbrowse.display.values import counted
from tfrbrowse.pipeline.job import Job
from tfrbrowse.records.record import FeatureKey, Record
from tfrbrowse.records.schema import Schema
from tfrbrowse.specs.judging.passes import census_schema
from tfrbrowse.specs.judging.readers import COMPRESSION_TYPES
from tfrbrowse.specs.writing.module import Blueprint, NothingToParse, caveats, parser_source

#: Up to this many stored bytes every record is read, since a sample misses the rare one.
READ_ALL_BYTES = 256 << 20


def blueprint(job: Job, view: ViewOptions, every: bool | None = None) -> Blueprint:
    """From every record or from a sample. By default the size of the data decides."""
    selection = job.selection
    if every is None:
        every = (job.dataset.stored_bytes or 0) <= READ_ALL_BYTES
    if every or selection.keys or not selection.is_as_stored:
        schema = Schema()
        for _, part in job.map(census_schema):
            schema.merge(part)
        noun = "record" if selection.takes_every_record else "selected record"
        basis = "all " * (schema.sampled > 1) + counted(schema.sampled, noun)
    else:
        schema = take_census(list(job.sample())).schema()
        basis = f"a sample of {counted(schema.sampled, 'record')}"
        job.notify(f"The spec rests on {basis}, which can miss a rare key or length (see --all).")
    for note in caveats(schema):
        job.notify(note)
    files = [
        (source.file.name, COMPRESSION_TYPES.get(source.compression, ""))
        for source in job.dataset.sources
    ]
    return Blueprint(schema, basis, files, dict(_decodings(job, view, schema)))


def starting_source(job: Job, view: ViewOptions) -> str:
    """The spec and the parse function that the browser's workbench opens with."""
    try:
        return parser_source(blueprint(replace(job, notify=lambda _: None), view, every=False))
    except NothingToParse as error:
        return f"# {error.cause}\n"


def _decodings(
    job: Job, view: ViewOptions, schema: Schema
) -> Iterator[tuple[FeatureKey, Decoding]]:
    keys = [key for key, facts in schema.items() if facts.dtype == "bytes"]
    description = declare(view, [file.name for file in job.files])
    if keys:
        description = infer(description, map(Record, _some(job)))
    for unused in description.unused_options([key for key, _ in schema.items()]):
        job.notify(f"{unused.source}: no key matches '{unused.name}'.")
    for key in keys:
        if found := decoding(description, key):
            yield key, found


def _some(job: Job) -> Iterable[bytes]:
    """The images of a selection may have a size in common that the whole has not."""
    if job.selection.takes_every_record:
        return job.sample()
    chunks = job.selecting(keys=None).map(attrgetter("payloads"), bulky=True)
    return islice((payload for _, payloads in chunks for payload in payloads), DEFAULT_SAMPLE)

"""Gathers what a generated module rests on: the schema, the files and what their bytes hold."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from operator import attrgetter

from tfrbrowse.codec.survey import survey_of
from tfrbrowse.codec.thinning import studied_records
from tfrbrowse.dataset.sampling import DEFAULT_SAMPLE
from tfrbrowse.description.decoding import decoding
from tfrbrowse.description.model import Description
from tfrbrowse.display.values import counted
from tfrbrowse.pipeline.job import Job
from tfrbrowse.records.schema import Schema
from tfrbrowse.specs.judging.passes import stored_schema
from tfrbrowse.specs.judging.readers import COMPRESSION_TYPES
from tfrbrowse.specs.writing.module import Blueprint, NothingToParse, caveats, parser_source

#: Up to this many stored bytes every record is read, since a sample misses the rare one.
READ_ALL_BYTES = 256 << 20


def blueprint(job: Job, every: bool | None = None) -> Blueprint:
    """From every record or from a sample. By default the size of the data decides."""
    selection = job.selection
    if every is None:
        every = (job.dataset.stored_bytes or 0) <= READ_ALL_BYTES
    if every or selection.keys or not selection.is_as_stored:
        schema = Schema()
        for _, part in job.map(stored_schema):
            schema.merge(part)
        noun = "record" if selection.takes_every_record else "selected record"
        basis = "all " * (schema.sampled > 1) + counted(schema.sampled, noun)
    else:
        schema = survey_of(list(job.sample())).schema()
        basis = f"a sample of {counted(schema.sampled, 'record')}"
        job.notify(f"The spec rests on {basis}, which can miss a rare key or length (see --all).")
    for note in caveats(schema):
        job.notify(note)
    files = [
        (source.file.name, COMPRESSION_TYPES.get(source.compression, ""))
        for source in job.dataset.sources
    ]
    description = _description(job, schema)
    decodings, shapes = {}, {}
    for key, facts in schema.items():
        meaning = description.meaning(key)
        if facts.dtype == "bytes" and (found := decoding(description, key)):
            decodings[key] = found
        elif meaning and meaning.kind == "array" and meaning.shape:
            shapes[key] = meaning.shape
    return Blueprint(schema, basis, files, decodings, shapes)


def starting_source(job: Job) -> str:
    """The spec and the parse function that the browser's workbench opens with."""
    stored = replace(job, notify=lambda _: None).without_message_keys()
    try:
        return parser_source(blueprint(stored, every=False))
    except NothingToParse as error:
        return f"# {error.cause}\n"


def _description(job: Job, schema: Schema) -> Description:
    description, facts = job.known_before_sampling, dict(schema.items())
    # A single number has no shape and needs no decoding, so a table of those needs no inference.
    if description.declarations or not all(feature.is_one_number for feature in facts.values()):
        from tfrbrowse.description.inference import infer

        description = infer(description, studied_records(_some(job)))
    for unused in description.unused_options(facts):
        job.notify(f"{unused.source}: no key matches '{unused.name}'.")
    return description


def _some(job: Job) -> Iterable[bytes]:
    """The images of a selection may have a size in common that the whole has not."""
    if job.selection.takes_every_record:
        return job.sample()
    every_key = "*" if job.dataset.layout else None
    chunks = job.selecting(keys=every_key).map(attrgetter("payloads"), bulky=True)
    return islice((payload for _, payloads in chunks for payload in payloads), DEFAULT_SAMPLE)

"""What `verify` and the checks of files and payloads share. It needs no NumPy, to start quickly."""

import os
from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.display.values import counted
from tfrbrowse.findings import Finding, Place, fault
from tfrbrowse.formats.shard_sets import INDEX_ENDING
from tfrbrowse.pipeline.job import Job
from tfrbrowse.records import wire
from tfrbrowse.records.record import Record
from tfrbrowse.storage.locations import tfds

DAMAGE = fault(
    "damage", "error", "TensorFlow stops at damage, or silently loses records.", proven=True
)
MISSING_SHARD = fault(
    "missing_shard", "error", "Training sees only a part of the data.", proven=True
)
SHARD_LENGTH = fault(
    "shard_length", "error", "TFDS reads the wrong records for a split.", proven=True
)
STALE_INDEX = fault("stale_index", "error", "DALI reads the wrong bytes.", proven=True)
OTHER_PAYLOADS = fault("other_payloads", "error", "Parsing it stops training.", proven=True)

#: In a file of other messages every record is one, so only so many are described.
_MOST_DESCRIBED = 100
#: A frame has a length and two checksums around its payload.
_FRAME_BYTES = 16


class Foreign(NamedTuple):
    """The payloads of a chunk that are no Example or SequenceExample."""

    rows: list[int]
    #: For the first few of them.
    causes: list[str]
    #: Records that were parsed only as far as their outer fields.
    skimmed: int


def foreign_payloads(chunk: Chunk, may_skim: bool = False) -> Foreign:
    may_skim = may_skim and chunk.layout is None
    if may_skim and len(chunk) >= 500 and chunk.offsets and chunk.stored.nbytes >= 1 << 20:
        suspects = chunk.stored.ill_wrapped()
        rows = [row for row in suspects if Record(chunk.stored[row]).kind == "other"]
        skimmed = len(chunk) - len(suspects)
    else:
        rows, skimmed = chunk.other_rows(), 0
    causes = [_why_unparsed(chunk.stored[row]) for row in rows[:_MOST_DESCRIBED]]
    return Foreign(rows, causes, skimmed)


def are_exceptions(foreign: int, total: int) -> bool:
    """Where most payloads are other messages, that is what the data holds."""
    return 2 * foreign <= total


def against_sidecars(job: Job, sizes: Counter[str], damaged: Collection[str]) -> Iterator[Finding]:
    """The sound files that TFDS or their index describes wrongly. `sizes` counts records."""
    if not job.selection.takes_every_record or len(set(job.files)) < len(job.files):
        return
    for file, length in tfds.declared_lengths(job.files).items():
        if sizes[file.name] != length and file.name not in damaged:
            cause = f"it holds {counted(sizes[file.name], 'record')}, "
            cause += f"and {tfds.SIDECAR} lists {length:,}"
            yield Finding(SHARD_LENGTH, (), cause, place=Place(file.name))
    for source in job.dataset.sources:
        name = source.file.name
        is_plain = source.format == "tfrecord" and not source.file.remote and name not in damaged
        has_index = (
            is_plain and os.path.isfile(name + INDEX_ENDING) and source.compression == "none"
        )
        if has_index and (mismatch := _index_disagreement(name, sizes[name])):
            yield Finding(STALE_INDEX, (), mismatch, place=Place(name))


def _index_disagreement(path: str, records: int) -> str | None:
    """DALI's index has a line for each record, with its frame's offset and size."""
    index_path, count, offset = path + INDEX_ENDING, 0, 0
    with open(index_path, "rb") as index, open(path, "rb") as data:
        for line in filter(bytes.strip, index):
            fields = line.split()
            if len(fields) != 2 or not all(field.isdigit() for field in fields):
                return None  # An index of some other kind.
            data.seek(offset)
            size = int.from_bytes(data.read(8), "little") + _FRAME_BYTES
            if count < records and list(map(int, fields)) != [offset, size]:
                return f"{index_path} does not give the place of its record {count:,}"
            count, offset = count + 1, offset + size
    return None if count == records else f"{index_path} lists {count:,} of its {records:,} records"


def _why_unparsed(payload: bytes) -> str:
    cause = "the payload does not parse as an Example or a SequenceExample"
    try:
        for _ in zip(wire.fields(payload), range(100), strict=False):
            pass
    except wire.WireError as error:
        return f"{cause}: in it, {error}"
    return cause

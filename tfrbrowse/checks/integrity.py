"""What `verify` and the checks of files and payloads share. It needs no NumPy, to start quickly."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.display.values import counted
from tfrbrowse.findings import fault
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
OTHER_PAYLOADS = fault("other_payloads", "error", "Parsing it stops training.", proven=True)

#: In a file of other messages every record is one, so only so many are described.
_MOST_DESCRIBED = 100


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


def missing_shards(dataset: Dataset) -> list[str]:
    """Shards that do not exist, as against those that were not asked for."""
    return dataset.missing_shards


def miscounted(
    job: Job, sizes: Counter[str], damaged: Collection[str]
) -> Iterator[tuple[str, str]]:
    """Each sound file that TFDS lists with another number of records, and the cause."""
    is_whole = job.selection.takes_every_record and len(set(job.files)) == len(job.files)
    for file, length in tfds.declared_lengths(job.files).items() if is_whole else ():
        if sizes[file.name] != length and file.name not in damaged:
            held = counted(sizes[file.name], "record")
            yield file.name, f"it holds {held}, and {tfds.SIDECAR} lists {length:,}"


def _why_unparsed(payload: bytes) -> str:
    cause = "the payload does not parse as an Example or a SequenceExample"
    try:
        for _ in zip(wire.fields(payload), range(100), strict=False):
            pass
    except wire.WireError as error:
        return f"{cause}: in it, {error}"
    return cause

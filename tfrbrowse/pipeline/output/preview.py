"""What an export would write, shown by writing a few records to a temporary folder."""

import os
import tarfile
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from tfrbrowse.display.safe import safe
from tfrbrowse.display.values import size_text
from tfrbrowse.formats.contract import Notify
from tfrbrowse.formats.options import WriteOptions
from tfrbrowse.formats.tfds.folder import Folder
from tfrbrowse.pipeline.executors.workers import Workers
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.output.export import Export
from tfrbrowse.pipeline.selection import Selection
from tfrbrowse.pipeline.stages.options import Edits
from tfrbrowse.records.schema import Schema
from tfrbrowse.storage.locations.paths import below

MOST_RECORDS = 20
_MOST_BYTES = 512 << 10
_MOST_LINES = 100
_LINE_WIDTH = 400
#: Options that say how output is packed, and not how a record looks.
_OF_THE_WHOLE = ("compression", "shards", "shard_size")


class Preview(NamedTuple):
    #: Safe text.
    lines: list[str]
    #: Of the records that it shows, with all their keys.
    schema: Schema


def preview(job: Job, request: Export, candidates: Sequence[int], notify: Notify) -> Preview:
    """`candidates` are the numbers of the first selected records, if those exist."""
    request.check()
    numbers = _first_few(job, candidates)
    if not numbers:
        return Preview(["No records."], Schema())
    chosen = job.selection
    few = Selection(
        records=",".join(map(str, numbers)),
        keys=chosen.keys,
        skip_damaged=chosen.skip_damaged,
        **chosen.part(Edits).changed(),
    )
    format = request.format
    to = "tree" if format.output == "records" else format.name
    options = request.options.changed().items()
    kept = {name: value for name, value in options if name not in _OF_THE_WHOLE}
    inline = replace(job, selection=few, workers=Workers(jobs=1), engine=Job.engine, notify=notify)
    with tempfile.TemporaryDirectory(prefix="tfrbrowse-") as folder:
        path = os.path.join(folder, "preview")
        Export(path, options=replace(WriteOptions(**kept), to=to), writes_sidecars=False).run(
            inline
        )
        lines = _aligned(list(_outline(to, path))) if format.output == "binary" else _text(path)
        shown = [safe(line, _LINE_WIDTH) for line in islice(lines, _MOST_LINES)]
    return Preview(shown, inline.selecting(keys=None).full_schema())


def _first_few(job: Job, candidates: Sequence[int]) -> list[int]:
    """The first, however large, and as many more as are quick to write."""
    numbers: list[int] = []
    size = 0
    for number in candidates[:MOST_RECORDS]:
        while number >= job.dataset.known and not job.dataset.complete:
            job.stop_if_cancelled()
            job.dataset.advance()
        if number >= job.dataset.known or size > _MOST_BYTES:
            break
        size += len(job.dataset.payload(number) or b"")
        if size <= _MOST_BYTES or not numbers:
            numbers.append(number)
    return numbers


def _text(path: str) -> Iterator[str]:
    """The start of each line."""
    with open(path, encoding="utf-8", errors="replace", newline="\n") as stream:
        while part := stream.readline(_LINE_WIDTH + 1):
            yield part.removesuffix("\n").expandtabs()
            while part and not part.endswith("\n"):
                part = stream.readline(_MOST_BYTES)


def _outline(format: str, path: str) -> Iterator[Sequence[str]]:
    """Rows of cells that describe an output which is no text."""
    import numpy as np
    from pyarrow import feather, parquet

    if format in ("parquet", "arrow"):
        table = parquet.read_table(path) if format == "parquet" else feather.read_table(path)
        for field, column in zip(table.schema, table.columns, strict=True):
            kind = str(field.type).replace("element: ", "").replace("item: ", "")
            yield field.name, kind, ", ".join(map(repr, column[:5].to_pylist()))
    elif format == "npz":
        with np.load(path) as arrays:
            for name, array in arrays.items():
                first_values = " ".join(map(str, array.ravel()[:8]))
                yield name, f"{array.dtype}{list(array.shape)}", first_values
    elif format == "webdataset":
        with tarfile.open(path) as archive:
            yield from ((member.name, size_text(member.size)) for member in archive)
    else:
        yield from ((name, leaf.summary) for name, leaf in Folder.at(path).leaves.items())
        for file in sorted(below(path).files, key=lambda file: file.name.count("/")):
            yield os.path.relpath(file.name, path), size_text(file.size or 0)


def _aligned(rows: list[Sequence[str]]) -> Iterator[str]:
    widths = [min(40, max(map(len, column))) for column in zip(*rows, strict=True)]
    return ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)

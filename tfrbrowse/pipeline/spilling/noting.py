"""Turns the chunks of a pass into segments, by noting where each can be read again."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.formats.pieces import RangePiece
from tfrbrowse.formats.places import Places
from tfrbrowse.pipeline.spilling.segments import InPlace, Rows, Segment, Spilled
from tfrbrowse.pipeline.spilling.spill import Extract, Spill
from tfrbrowse.storage.locations.files import InputFile
from tfrbrowse.storage.tfrecord.record_file import RecordFile


class Note(NamedTuple):
    """What a worker sends back for one chunk. Its payloads never come to the job's process."""

    stored_bytes: int
    #: Where the records were spilled, or the offsets in their own file of the first and the last.
    where: Extract | tuple[int, int]
    #: What `look` returned.
    seen: Any

    def segment(self, places: Places, file_number: int, file: InputFile) -> Segment:
        first_number = places.numbers[0]
        origin = file_number, first_number, places.positions[0]
        if isinstance(self.where, Extract):
            return Segment(Spilled(self.where, origin), len(places), self.stored_bytes)
        first_offset, last_offset = self.where
        piece = RangePiece(RecordFile(file, "none"), 0, first_offset, last_offset + 1)
        spanned = places.numbers[-1] - first_number + 1
        segment = Segment(InPlace(piece, spanned, origin), spanned, self.stored_bytes)
        if len(places) == spanned:
            return segment
        passed_the_filters = np.zeros(spanned, bool)
        passed_the_filters[np.array(places.numbers) - first_number] = True
        return segment.keeping(passed_the_filters)


@dataclass(frozen=True)
class Noter:
    """The work of the pass."""

    #: None leaves the records in their own files.
    spill: Spill | None
    spills_payloads: bool
    look: Callable[[Chunk], Any] | None

    @property
    def releases_gil(self) -> bool:
        return self.look is None or getattr(self.look, "releases_gil", False)

    def __call__(self, chunk: Chunk) -> Note:
        seen = self.look(chunk) if self.look else None
        if self.spill is None:
            assert chunk.offsets is not None
            first, last = chunk.offsets[0], chunk.offsets[-1]
            return Note(last - first + chunk.stored[-1:].nbytes, (first, last), seen)
        positions = chunk.rows if chunk.lines is None else chunk.lines
        origins = np.stack([np.zeros(len(chunk), np.int64), chunk.rows, positions], axis=1)
        # Origins are stored from the first record's, which only the job's process knows.
        rows = Rows(chunk.stored, origins - origins[0])
        if not self.spills_payloads:
            rows = rows.hollow()
        path, (_, size) = self.spill.put([rows.packed()])
        return Note(size, Extract(path, 0, size), seen)

"""Applies the edits to one record at a time, by the stages that a job would use."""

import threading
from collections import Counter
from dataclasses import replace

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.dataset.dataset import Entry
from tfrbrowse.errors import DataError, RowError
from tfrbrowse.formats.source import Stored
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.stages.stage import Stage


class Editor:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._planning = threading.Lock()
        #: A record and what it became. Under --each, that is many rows of the table.
        self._last: tuple[Entry, list[bytes]] | None = None

    def stages(self) -> list[Stage]:
        """Planning reads a sample, so it waits for the first record."""
        with self._planning:
            return self._job.planner.record_stages

    def edited(self, entry: Entry, item: int) -> Entry:
        """One of the records that the edits make of this one."""
        if not isinstance(entry.content, Stored):
            return entry
        last = self._last
        if not (last and last[0] == entry):
            chunk = Chunk([entry.content.payload], rows=[0], first_number=entry.number)
            for stage in self.stages():
                try:
                    chunk = stage(chunk, Counter())
                except RowError as error:
                    raise DataError(f"The edit fails here: {error}") from error
            last = self._last = entry, chunk.payloads
        if item >= len(last[1]):
            raise DataError("The edits leave nothing of this record.")
        return replace(entry, content=entry.content._replace(payload=last[1][item]))

"""Applies the edits to one record at a time, by the stages that a job would use."""

import threading
from collections import Counter
from dataclasses import replace

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.dataset.dataset import Entry
from tfrbrowse.errors import DataError, RowError
from tfrbrowse.formats.source import Stored
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.stages import planning
from tfrbrowse.pipeline.stages.stage import Stage


class Editor:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._planned: list[Stage] | None = None
        self._planning = threading.Lock()

    def stages(self) -> list[Stage]:
        """Planning reads a sample, so it waits for the first record."""
        with self._planning:
            if self._planned is None:
                self._planned = planning.record_stages(self._job)
            return self._planned

    def edited(self, entry: Entry) -> Entry:
        if not isinstance(entry.content, Stored):
            return entry
        chunk = Chunk([entry.content.payload], rows=[0])
        for stage in self.stages():
            try:
                chunk = stage(chunk, Counter())
            except RowError as error:
                raise DataError(f"The edit fails here: {error}") from error
        return replace(entry, content=entry.content._replace(payload=chunk.payloads[0]))

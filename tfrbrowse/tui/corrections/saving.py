"""Saves a correction of one record, or takes it back, and shows the result."""

from collections.abc import Collection
from dataclasses import dataclass

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.codec.patch import Correction, Json
from tfrbrowse.errors import UsageError
from tfrbrowse.formats.source import Stored
from tfrbrowse.pipeline.stages.patching import dtypes_in
from tfrbrowse.pipeline.stages.stage import Tally
from tfrbrowse.records.record import Record
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.corrections.changes import difference, in_words


@dataclass(frozen=True)
class Target:
    """A record as the user saw it when they began to correct it."""

    browser: Browser
    number: int
    stored: bytes
    record: Record

    @classmethod
    def under_cursor(cls, browser: Browser) -> "Target":
        if (number := browser.state.number) is None or browser.state.is_seeking:
            raise UsageError("The cursor is on no record yet.")
        return cls.at(browser, number)

    @classmethod
    def at(cls, browser: Browser, number: int) -> "Target":
        state = browser.state
        if state.edits.each:
            raise UsageError("Corrections are made to whole records. X shows those again.")
        if state.edits.changes_records:
            raise UsageError("Corrections are made to the stored records. Clear the edits first.")
        if state.opening:
            raise UsageError("The types are still provisional. Try again in a moment.")
        entry = state.dataset.entry(number)
        shown = state.corrections.applied(entry).content
        if not (isinstance(entry.content, Stored) and isinstance(shown, Stored)):
            raise UsageError(
                "Damage cannot be corrected. Export with --skip-damaged leaves it out."
            )
        return cls(browser, number, entry.content.payload, Record(shown.payload))

    def edited(self, **edits: Collection[str]) -> Correction:
        """What these options of `convert` would do to the record."""
        job = self.browser.state.stored_job().selecting(**edits)
        chunk = Chunk([self.record.payload], rows=[0])
        for stage in job.quick_planner().record_stages:
            chunk = stage(chunk, Tally())
        return difference(self.number, self.record, chunk.records()[0])

    def put(self, values: dict[str, Json], why: str) -> None:
        self.save(Correction(self.number, values, why=why))

    def remove(self, why: str) -> None:
        self.save(Correction(self.number, remove=True, why=why))

    def save(self, correction: Correction) -> None:
        state = self.browser.state
        corrections, is_first = state.corrections, not len(state.corrections)
        if corrections.removal(self.number):
            raise UsageError(f"Record {self.number:,} is removed. d brings it back.")
        if state.inference:
            corrections.dtypes = dtypes_in(state.inference.schema)
        try:
            corrections.add(correction, self.stored, self.record.payload)
        finally:
            self.browser.sync()
        if is_first:
            self.browser.say("Saved. The data is not changed: export applies your corrections.")


def undo(browser: Browser, number: int | None = None) -> Correction:
    """Takes back the latest correction, or that of one record."""
    try:
        undone = browser.state.corrections.undo(number)
    finally:
        browser.sync()
    browser.say(f"Undid #{undone.record:,}: {in_words(undone)}")
    return undone

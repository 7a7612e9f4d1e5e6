"""A dialog that runs a job, shows its progress, and then lists what it found."""

from collections.abc import Callable
from typing import TypeVar

from textual.app import ComposeResult
from textual.binding import Binding

from tfrbrowse.errors import Cancelled, TfrbrowseError
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.progress import Progress
from tfrbrowse.pipeline.selection import Selection
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.tui.dialog import Dialog
from tfrbrowse.tui.lists import Entries, meter, note

_Result = TypeVar("_Result")


class ReportView(Dialog[None]):
    """Closing it cancels its job."""

    BINDINGS = [Binding("ctrl+c", "close")]

    def __init__(self, title: str) -> None:
        super().__init__(title)
        self.entries = Entries("entries", self.cursor_moved)

    def body(self) -> ComposeResult:
        yield self.entries

    def cursor_moved(self) -> None:
        """For a view that shows more of the entry under the cursor."""

    def start(
        self,
        doing: str,
        job: Job,
        work: Callable[[Job], _Result],
        done: Callable[[_Result], object],
    ) -> None:
        self.progressed(Progress(0, 0))
        self.browser.tasks.start_job(
            doing, job, work, done, failed=self.failed, progressed=self.progressed, slot=self
        )

    def progressed(self, progress: Progress) -> None:
        self.entries.show([meter(progress)])

    def failed(self, error: TfrbrowseError) -> None:
        role = "dim" if isinstance(error, Cancelled) else "error"
        self.entries.show(note(str(error), role, self.text_width))

    def show_records(self, selection: Selection, label: str, key: FeatureKey | None = None) -> None:
        """Closes, and narrows the table to these records."""
        self.browser.narrow(selection, label)
        self.show_record(None, key)

    def show_record(self, number: int | None, key: FeatureKey | None = None) -> None:
        """Closes, and puts the table's cursor on that record and key."""
        browser = self.browser
        self.dismiss()
        if number is not None:
            browser.go_to(number)
        if key and key in browser.state.columns.every:
            browser.reveal(key)
        browser.open_pane("table")

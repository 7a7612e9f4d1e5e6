"""Checks every checksum, and lists the damage as it is found."""

from functools import partial
from itertools import chain

from textual.binding import Binding

from tfrbrowse.checks.verification import Verification
from tfrbrowse.display.safe import safe
from tfrbrowse.errors import TfrbrowseError
from tfrbrowse.findings import Finding
from tfrbrowse.operations.verify import Verify
from tfrbrowse.pipeline.progress import Progress
from tfrbrowse.tui.lists import ListLine, meter, note, plain
from tfrbrowse.tui.query.report import ReportView

_SHOWN_WHILE_RUNNING = 20
_MOST_SHOWN = 1000


class VerifyView(ReportView):
    HINTS = (
        ("Enter", "go to the record"),
        ("p", "parse in full"),
        ("i", "decode images"),
        ("Esc", "close"),
    )
    BINDINGS = [Binding("p", "verify(True, False)"), Binding("i", "verify(True, True)")]

    def __init__(self) -> None:
        super().__init__("Verify")
        #: The job puts its report here as it starts, and goes on adding to that.
        self._found: list[Verification] = []

    def on_mount(self) -> None:
        self.action_verify(parse=False, content=False)

    def action_verify(self, parse: bool, content: bool) -> None:
        job = self.browser.state.stored_job()
        request = Verify.of(job, parse=parse, content=content)
        self._found = found = list[Verification]()
        self.start("verifying", job, partial(request.apply, watch=found.append), self._present)

    def progressed(self, progress: Progress) -> None:
        self._show([meter(progress)], _SHOWN_WHILE_RUNNING)

    def failed(self, error: TfrbrowseError) -> None:
        self._show(note(str(error), "error", self.text_width), _MOST_SHOWN)

    def _present(self, report: Verification) -> None:
        records = {number for flaw in report.flaws for number in flaw.listed()}
        self.browser.state.flagged["verify"] = sorted(records)
        notes = []
        if len(report.flaws) > _MOST_SHOWN:
            notes.append(f"The first {_MOST_SHOWN:,} are shown.")
        if self.browser.state.edits.changes_records:
            notes.append("This is of the stored records, before the edits.")
        if report.skimmed:
            notes.append("Only the outer fields of most payloads were parsed.")
        if report.content:
            notes.append("Every image was tried with TensorFlow.")
        if report.skippable:
            notes.append("To save the rest: tfrbrowse convert PATH --skip-damaged -o OUT")
        verdict = plain((f" {report.summary}", "error" if report.flaw_count else "bytes strong"))
        lines = (note(text, "dim", self.text_width) for text in [*notes, *report.hints])
        self._show([verdict, *chain.from_iterable(lines)], _MOST_SHOWN)

    def _show(self, entries: list[ListLine], most: int) -> None:
        for flaw in self._found[0].flaws[:most] if self._found else ():
            record = f"record {flaw.records[0]:,}" if flaw.count else ""
            place = ", ".join(filter(None, [record, flaw.place.within_file]))
            size = f"{flaw.place.size:,} bytes  " if flaw.place.size else ""
            file = safe(flaw.place.file.rpartition("/")[2])
            spans = (f" {place}  " if place else " ", "key"), (size + file, "dim")
            entries += plain(), plain(*spans, run=partial(self._go_to, flaw))
            entries += note(flaw.cause, "", self.text_width)
        self.entries.show(entries)

    def _go_to(self, flaw: Finding) -> None:
        if flaw.count:
            self.show_record(flaw.listed()[0])
        else:
            self.browser.say("This takes no record's place, so there is nowhere to go.")

"""The corrections so far, the latest first, and the way to a corrected copy."""

from functools import partial

from textual.binding import Binding

from tfrbrowse.codec.patch import Correction
from tfrbrowse.display.safe import safe
from tfrbrowse.display.values import counted
from tfrbrowse.tui.corrections import saving
from tfrbrowse.tui.corrections.changes import in_words
from tfrbrowse.tui.lists import note, plain
from tfrbrowse.tui.query.report import ReportView
from tfrbrowse.tui.writing import export


class CorrectionList(ReportView):
    HINTS = (
        ("Enter", "record"),
        ("U", "undo the record's last"),
        ("x", "write a corrected copy"),
        ("Esc", "close"),
    )
    BINDINGS = [Binding("U,ctrl+z", "undo"), Binding("x,ctrl+s", "write")]

    def __init__(self) -> None:
        super().__init__("Corrections")
        self._by_line: dict[int, Correction] = {}

    def on_mount(self) -> None:
        self._show()

    def action_undo(self) -> None:
        if correction := self._by_line.get(self.entries.cursor):
            saving.undo(self.browser, correction.record)
            self._show(self.entries.cursor)

    def action_write(self) -> None:
        self.dismiss()
        self.browser.later(export.show_corrected, self.browser)

    def _show(self, cursor: int | None = None) -> None:
        corrections, width = self.browser.state.corrections, self.text_width
        self.browser.attempt(corrections.refresh)
        entries = note(f"Saved in {corrections.path}", "dim", width)
        if not len(corrections):
            entries = note(
                "None yet. = changes a value, r a box, and d removes a record.", "", width
            )
        if corrections.stale_count:
            stale = counted(corrections.stale_count, "correction")
            entries += note(f"Not applied, since the data has changed: {stale}.", "error", width)
        entries.append(plain())
        self._by_line = dict(enumerate(reversed(corrections.patch.corrections), len(entries)))
        for correction in self._by_line.values():
            entries.append(
                plain(
                    (f"{correction.record:>9,}  ", "mark"),
                    (safe(in_words(correction), 300), "error" if correction.remove else ""),
                    run=partial(self.show_record, correction.record),
                )
            )
        self.entries.show(entries, cursor)

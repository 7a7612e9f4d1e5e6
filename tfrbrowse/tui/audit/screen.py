"""The findings, worst first, as they arrive. Each leads to its records and to its fix."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from textual.binding import Binding

from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.display.safe import safe
from tfrbrowse.operations.audit import Audit
from tfrbrowse.pipeline.progress import Progress
from tfrbrowse.pipeline.selection import Selection
from tfrbrowse.tui.query.report import Entry, Report, meter, plain, wrapped

if TYPE_CHECKING:
    from tfrbrowse.checks.audit import AuditReport
    from tfrbrowse.checks.survey import Survey
    from tfrbrowse.findings import Finding
    from tfrbrowse.tui.app import Browser

#: The last audit and the line under the cursor, so that coming back costs no second pass.
_known: "WeakKeyDictionary[Dataset, tuple[Audit, AuditReport, int | None]]" = WeakKeyDictionary()
_ROLES = {"error": "error", "warning": "float", "note": "dim"}
_MOST_SHOWN = 300


def show(browser: "Browser") -> None:
    browser.push_screen(AuditView("Audit"))


class AuditView(Report):
    HINTS = (
        ("Enter", "records"),
        ("M", "gallery"),
        ("e", "fix"),
        ("D", "against…"),
        ("Esc", "close"),
    )
    BINDINGS = [Binding("M", "gallery"), Binding("e", "fix"), Binding("D", "against")]

    def __init__(self, name: str, against: str | None = None) -> None:
        super().__init__(name)
        self._against = against
        self._survey: Survey | None = None
        self._by_line: dict[int, Finding] = {}

    def on_mount(self) -> None:
        self.call_after_refresh(self._compute)

    def _compute(self) -> None:
        state = self.browser.state
        job, known = state.job(), _known.get(state.dataset)
        against = known[0].against if known and self._against is None else self._against
        request = self._request = Audit.of(job, **state.view.changed(), against=against or None)
        if request.against:
            self.retitle(f"Audit, against {request.against}")
        if known and known[0] == request:
            self._present(known[1], known[2])
            return
        watch = partial(setattr, self, "_survey")
        self.start("auditing", job, partial(request.apply, watch=watch), self._present)

    def progressed(self, progress: Progress) -> None:
        self._show([meter(progress)], self._survey.so_far() if self._survey else [])

    def _present(self, report: "AuditReport", cursor: int | None = None) -> None:
        import numpy as np

        _known[self.browser.state.dataset] = self._request, report, cursor
        errors = [one.records for one in report.findings if one.fault.severity == "error"]
        self.browser.state.flagged["audit"] = (
            np.unique(np.concatenate(errors)).tolist() if errors else []
        )
        notes = [f"The first {_MOST_SHOWN} are shown."] * (len(report.findings) > _MOST_SHOWN)
        top = [plain((f" {report.verdict}", "strong")), *(plain((f" {n}", "dim")) for n in notes)]
        self._show(top, report.findings, cursor)

    def _show(
        self, entries: list[Entry], findings: "Sequence[Finding]", cursor: int | None = None
    ) -> None:
        current, self._by_line = self._by_line.get(self.entries.cursor), {}
        if findings:
            from tfrbrowse.checks.audit import records_text
            from tfrbrowse.findings import worst_first

            findings = worst_first(findings)[:_MOST_SHOWN]
        for finding in findings:
            fault, key = finding.fault, finding.key
            entries.append(plain())
            self._by_line[len(entries)] = finding
            # The cursor stays on its finding while others arrive.
            if current and (current.fault.name, current.key) == (fault.name, key):
                cursor = len(entries)
            entries.append(
                plain(
                    (f" {fault.severity:<8}", _ROLES[fault.severity]),
                    (fault.name, "strong"),
                    (f"  {safe(key.name, 200)}" if key else "", "key"),
                    (f"  {records_text(finding)}" if finding.count else "", "dim"),
                    run=partial(self._open, finding),
                )
            )
            entries += self._under(finding.cause, "") + self._under(fault.why, "dim")
        self.entries.show(entries, cursor)

    def _under(self, text: str, role: str) -> list[Entry]:
        lines = wrapped(text, role, self.text_width - 8)
        return [plain((" " * 8, ""), *line.spans(0)) for line in lines]

    def _leave(self) -> None:
        dataset = self.browser.state.dataset
        if known := _known.get(dataset):
            _known[dataset] = known[0], known[1], self.entries.cursor

    def _open(self, finding: "Finding") -> bool:
        from tfrbrowse.checks.check import ranges_text

        browser, numbers = self.browser, ranges_text(finding.records) or finding.examples
        if not (numbers or finding.where):
            browser.say("This is about the data as a whole, so there are no records to show.")
            return False
        self._leave()
        selection = Selection(records=numbers) if numbers else Selection(where=finding.where)
        self.lead_to(selection, finding.fault.name)
        if finding.key and finding.key in browser.state.columns.every:
            browser.reveal(finding.key)
        return True

    def action_gallery(self) -> None:
        finding, browser = self._by_line.get(self.entries.cursor), self.browser
        if finding and self._open(finding):
            browser.perform("gallery")

    def action_fix(self) -> None:
        from tfrbrowse.checks.fixing import fix_options
        from tfrbrowse.tui.writing.edit import show as show_edits

        finding, browser = self._by_line.get(self.entries.cursor), self.browser
        if not (finding and fix_options(finding)):
            browser.say("No option of convert mends this.")
            return
        self._leave()
        self.dismiss()
        # The dialog shows what the fix does to the record under the cursor.
        if len(finding.records):
            browser.go_to(int(finding.records[0]))
        browser.later(partial(show_edits, browser, **fix_options(finding)))

    def action_against(self) -> None:
        browser = self.browser

        def start(path: str) -> None:
            browser.later(browser.push_screen, AuditView("Audit", path.strip()))

        self.dismiss()
        placeholder = "the other split: a file, folder, glob or shard pattern; empty for none"
        browser.later(browser.main.prompt.ask, "Audit against", start, "", placeholder)

"""The verdict and the findings, worst first, as they arrive, over the evidence for one of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np
from textual.app import ComposeResult
from textual.await_complete import AwaitComplete
from textual.binding import Binding
from textual.content import Content
from textual.widgets import Static

from tfrbrowse.checks import families
from tfrbrowse.checks.audit import AuditReport, records_text
from tfrbrowse.checks.check import PARTLY_CHECKED, Context, ranges_text
from tfrbrowse.checks.evidence.exhibits import Exhibits, shown_numbers
from tfrbrowse.checks.evidence.verdict import Verdict, few_records, key_rows
from tfrbrowse.checks.fixing import fix_options
from tfrbrowse.checks.survey import Survey
from tfrbrowse.codec.patch import Patch
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.display.drawing.drawing import Line, Surface
from tfrbrowse.display.safe import safe
from tfrbrowse.display.spans import aligned, fit_end
from tfrbrowse.errors import UsageError
from tfrbrowse.findings import Finding, worst_first
from tfrbrowse.operations.audit import Audit
from tfrbrowse.pipeline.account import Account
from tfrbrowse.pipeline.executors.workers import Workers
from tfrbrowse.pipeline.progress import Progress
from tfrbrowse.pipeline.selection import Selection
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.audit import panel, review
from tfrbrowse.tui.content.canvas import Canvas
from tfrbrowse.tui.dialog import Question
from tfrbrowse.tui.lists import meter, plain
from tfrbrowse.tui.query.report import ReportView

_ROLES = {"error": "error", "warning": "float", "note": "dim"}
_COLOURS = {"error": "$text-error", "warning": "$text-warning", "note": "$text-success"}
_MOST_SHOWN, _SAMPLED = 300, 24
#: So few records are checked in about a tenth of a second.
_FIRST_BYTES, _FIRST_RECORDS = 500_000, 1000


@dataclass
class _Done:
    """The last audit of a dataset, so that coming back to it costs no second pass."""

    request: Audit
    report: AuditReport
    #: The corrections that it saw.
    patch: Patch
    cursor: int | None = None


_done: WeakKeyDictionary[Dataset, _Done] = WeakKeyDictionary()


def show(browser: Browser) -> None:
    browser.push_screen(AuditView())


class AuditView(ReportView):
    HINTS = (
        ("Enter", "open"),
        ("r", "review"),
        ("h l", "record"),
        ("M", "gallery"),
        ("e", "fix"),
        ("D", "against…"),
        ("Esc", "close"),
    )
    BINDINGS = [
        Binding("r", "review"),
        Binding("l,right", "step(1)", priority=True),
        Binding("h,left", "step(-1)", priority=True),
        Binding("M", "gallery"),
        Binding("e", "fix"),
        Binding("D", "against"),
        Binding("A", "again"),
    ]
    DEFAULT_CSS = """
    AuditView {
        #verdict { height: auto; max-height: 4; }
        #entries { height: 3; max-height: 30%; }
        Canvas { margin-top: 1; }
    }
    """

    def __init__(self) -> None:
        super().__init__("Audit")
        self._survey: Survey | None = None
        self._first_findings: list[Finding] = []
        self._result: _Done | None = None
        #: The first lines of the list.
        self._findings: list[Finding] = []
        #: Among the records of the finding under the cursor, the first that is shown.
        self._place = 0
        self._drawn: object = None
        self._verdict, self._panel = Static(id="verdict"), Canvas()

    def body(self) -> ComposeResult:
        yield from (self._verdict, self.entries, self._panel)

    def on_mount(self) -> None:
        done = _done.get(self.browser.state.dataset)
        self._compute(str(done.request.against or "") if done else "")

    def on_screen_resume(self) -> None:
        if self._result:
            self._present(self._result.report, self.entries.cursor)

    # The pass

    def _compute(self, against: str) -> None:
        state = self.browser.state
        job, done = state.job(), _done.get(state.dataset)
        # A correction does not start the audit over, since one is made after each look.
        request = Audit.of(state.uncorrected_job(), **state.view.changed(), against=against or None)
        self.retitle(f"Audit, against {against}" if against else "Audit")
        if done and done.request == request:
            self._result = done
            self._present(done.report, done.cursor)
            return
        self._result, self._survey, self._drawn = None, None, None

        def finish(report: AuditReport) -> None:
            self._result = _done[job.dataset] = _Done(request, report, patch)
            errors = [finding.records for finding in report.findings if finding.severity == "error"]
            state.flagged["audit"] = np.unique(np.concatenate([[], *errors])).astype(int).tolist()
            self._present(report)

        def watch(survey: Survey) -> None:
            browser.later(self._begin, survey, _first_findings(survey.results.context))

        browser, patch = self.browser, state.corrections.patch
        self.start("auditing", job, partial(request.apply, watch=watch), finish)

    def _begin(self, survey: Survey, first_findings: list[Finding]) -> None:
        if self.is_attached and not self._result:
            self._survey, self._first_findings = survey, first_findings
            self._list(first_findings, [])

    def action_again(self) -> None:
        if self._result:
            _done.pop(self.browser.state.dataset, None)
            self._compute(str(self._result.request.against or ""))

    def progressed(self, progress: Progress) -> None:
        read = "".join(text for text, _ in meter(progress).spans(0))
        self._verdict.update(Content(f"{read}; judging them…" if progress.fraction == 1 else read))
        self._list((self._survey.so_far() or self._first_findings) if self._survey else [], [])

    def _present(self, report: AuditReport, cursor: int | None = None) -> None:
        verdict = Verdict.of(report)
        advice = verdict.advice, f"bold {_COLOURS[verdict.severity]}"
        is_partial = report.not_checked and verdict.severity != "note"
        gap = " Not all was checked." if is_partial else "", "$text-warning"
        text = Content.assemble(advice, gap, "\n", verdict.extent)
        if self._result and self._result.patch != self.browser.state.corrections.patch:
            text += Content.styled(" A audits again, with your latest corrections.", "$text-accent")
        self._verdict.update(text)
        gaps = sum(bool(row.gap_share) for row in key_rows(report))
        more = [f"keys: {gaps:,} of {len(key_rows(report)):,} have gaps", "a few records"]
        self._drawn = None
        self._list(report.findings, more, cursor)

    def _list(
        self, findings: Sequence[Finding], more: list[str], cursor: int | None = None
    ) -> None:
        before, self._findings = self._finding, worst_first(findings)[:_MOST_SHOWN]
        if cursor is None and before and self.entries.cursor:
            # The cursor stays on its finding while others arrive.
            subjects = [(finding.check, finding.key) for finding in self._findings]
            subject = before.check, before.key
            cursor = subjects.index(subject) if subject in subjects else None
        widest = self.text_width // 3
        _, *rows = aligned([("", ""), *(_subject(f, widest) for f in self._findings)], (), widest)
        entries = [
            plain(
                (f" {finding.severity:<7}", _ROLES[finding.severity]),
                (check, "strong"),
                (key, "key"),
                (f" {records_text(finding) if finding.count else safe(finding.cause, 200)}", "dim"),
                run=partial(self._open, finding),
            )
            for finding, (check, key) in zip(self._findings, rows, strict=True)
        ]
        entries += [plain((f" {'':<8}{title}", ""), run=self._open_overview) for title in more]
        if len(findings) > _MOST_SHOWN:
            unlisted = len(findings) - _MOST_SHOWN
            entries.append(plain((f" `tfrbrowse audit` lists {unlisted:,} more.", "dim")))
        self.entries.styles.height = max(1, len(entries))
        self.entries.show(entries, cursor)

    # The evidence

    @property
    def _finding(self) -> Finding | None:
        cursor = self.entries.cursor
        return self._findings[cursor] if cursor < len(self._findings) else None

    @property
    def _exhibits(self) -> Exhibits:
        read = partial(review.shown_record, self.browser.state)
        if self._result:
            return Exhibits.of_report(self._result.report, read)
        return Exhibits(self.browser.state.dataset, self.browser.state.description, read)

    def action_step(self, steps: int) -> None:
        count = len(shown_numbers(self._finding)) if self._finding else _SAMPLED
        self._place = max(0, min(self._place + steps, count - 1))
        self._draw()

    def cursor_moved(self) -> None:
        finding = self._finding
        subject = self.entries.cursor, finding and (finding.check, finding.key)
        if subject != self._drawn:
            self._drawn, self._place = subject, 0
            self._draw()

    def _draw(self) -> None:
        finding, done = self._finding, self._result
        if finding:
            self._panel.paint(partial(_finding_lines, finding, self._exhibits, self._place))
        elif not done:
            self._panel.paint(lambda surface: [])
        elif self.entries.cursor == len(self._findings):
            self._panel.paint(lambda surface: _key_cells(done.report))
        else:
            self._panel.paint(partial(_sample_lines, done.report, self._exhibits, self._place))

    # Leaving

    def dismiss(self, result: None = None) -> AwaitComplete:
        if self._result:
            self._result.cursor = self.entries.cursor
        return super().dismiss(result)

    def _open_overview(self) -> None:
        if self._result and self.entries.cursor == len(self._findings):
            self.app.push_screen(KeyTable(self._result.report))

    def _narrow_to(self, finding: Finding) -> None:
        numbers = ranges_text(finding.records) or finding.examples
        if not (numbers or finding.where):
            raise UsageError("This is about the data as a whole, so there are no records to show.")
        selection = Selection(records=numbers) if numbers else Selection(where=finding.where)
        self.show_records(selection, finding.check, finding.key)

    def _open(self, finding: Finding) -> None:
        """The table is narrowed to its records, and the one in view opens at its box or frame."""
        self._narrow_to(finding)
        for number in shown_numbers(finding)[self._place :][:1]:
            review.open_record(self.browser, finding, number)

    def action_review(self) -> None:
        finding, done = self._finding, self._result
        if not (finding and shown_numbers(finding)):
            raise UsageError("Choose a finding that lists records.")
        if not done:
            raise UsageError("The review can start when the audit has found all the records.")
        self.app.push_screen(review.ReviewScreen(finding, self._exhibits, self._place, done.patch))

    def action_gallery(self) -> None:
        if self._finding:
            self._narrow_to(self._finding)
            self.browser.perform("M")

    def action_fix(self) -> None:
        from tfrbrowse.tui.writing import edit  # It would delay the first finding.

        finding, browser = self._finding, self.browser
        if not (finding and fix_options(finding)):
            raise UsageError("No option of convert mends this.")
        # The dialog shows what the fix does to the record under the cursor.
        self.show_record(int(finding.records[0]) if len(finding.records) else None)
        browser.later(partial(edit.show, browser, **fix_options(finding)))

    def action_against(self) -> None:
        title = "Audit against the other split: a file, folder or glob; empty for none"
        self.app.push_screen(Question(title, lambda path: self._compute(path.strip()), ""))


class KeyTable(ReportView):
    def __init__(self, report: AuditReport) -> None:
        super().__init__("Keys and their gaps")
        self._rows = _key_cells(report)

    def on_mount(self) -> None:
        self.entries.show([plain(*row) for row in self._rows])


def _subject(finding: Finding, widest: int) -> tuple[str, str]:
    check = "not checked" if finding.check == PARTLY_CHECKED.name else finding.check
    return check, fit_end(safe(finding.key.name[-200:]), widest) if finding.key else ""


def _first_findings(context: Context) -> list[Finding]:
    """Those of the first few records, found in this process while no worker has started yet."""
    sample, job = context.sample.chunk, context.quiet_job
    count = _FIRST_BYTES * len(sample) // max(1, sample.stored.nbytes) + 1
    first = replace(
        job.selecting(records=f"0:{min(count, _FIRST_RECORDS)}"),
        workers=Workers(jobs=1),
        on_progress=lambda progress: None,
        account=Account(),
    )
    return Survey(context, families.ALL).run(first).so_far()


def _key_cells(report: AuditReport) -> list[list[tuple[str, str]]]:
    rows = [(row.key, row.gaps, row.dtype, row.length, row.content) for row in key_rows(report)]
    heading, *rest = aligned([("key", "gaps", "dtype", "length", "holds"), *rows])
    roles = "", "strong", "dim", "dim", "dim"
    return [[("".join(heading), "dim")], *(list(zip(row, roles, strict=True)) for row in rest)]


def _sample_lines(
    report: AuditReport, exhibits: Exhibits, place: int, surface: Surface
) -> list[Line]:
    records = few_records(report, _SAMPLED)
    records = records[min(place, len(records) - 1) :][: _room_for(surface)]
    return panel.sides_under([], [exhibits.sample(record) for record in records], surface)


def _finding_lines(finding: Finding, exhibits: Exhibits, place: int, room: Surface) -> list[Line]:
    # A copy or a leak shows two records for each of its own.
    count = max(1, _room_for(room) // 2) if finding.matches else _room_for(room)
    numbers = shown_numbers(finding)[place : place + count]
    sides = [side for number in numbers for side in exhibits.of(finding, number)]
    return panel.sides_under(review.explanation(finding, room.width), sides, room)


def _room_for(surface: Surface) -> int:
    """How many records fit side by side. A low panel shows one, with its values beside it."""
    return max(1, surface.width // (panel.SIDE_WIDTH + 3)) if surface.height > panel.LOW + 2 else 1

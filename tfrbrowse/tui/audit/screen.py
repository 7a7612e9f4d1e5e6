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
from tfrbrowse.checks.evidence.exhibits import Exhibits, Side, shown_numbers
from tfrbrowse.checks.evidence.verdict import Verdict, few_records, key_rows
from tfrbrowse.checks.fixing import fix_options
from tfrbrowse.checks.survey import Survey
from tfrbrowse.codec.patch import Patch
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.display.drawing.drawing import Line, Surface
from tfrbrowse.display.safe import safe
from tfrbrowse.findings import Finding, worst_first
from tfrbrowse.operations.audit import Audit
from tfrbrowse.pipeline.account import Account
from tfrbrowse.pipeline.executors.workers import Workers
from tfrbrowse.pipeline.progress import Progress
from tfrbrowse.pipeline.selection import Selection
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.audit import panel, review
from tfrbrowse.tui.content.canvas import Canvas
from tfrbrowse.tui.query.report import Entry, Report, aligned, meter, plain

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
    browser.push_screen(AuditView("Audit"))


class AuditView(Report):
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

    def __init__(self, name: str, against: str | None = None) -> None:
        super().__init__(name)
        self._against = against
        self._survey: Survey | None = None
        self._first_findings: list[Finding] = []
        self._result: _Done | None = None
        #: The first lines of the list.
        self._findings: list[Finding] = []
        #: Among the records of the finding under the cursor, the first that is shown.
        self._place = 0
        self._drawn: object = None
        self._verdict, self._panel = Static(id="verdict"), Canvas()
        self.entries.after_move = self._moved

    def body(self) -> ComposeResult:
        yield from (self._verdict, self.entries, self._panel)

    def on_mount(self) -> None:
        self.call_after_refresh(self._compute)

    def on_screen_resume(self) -> None:
        if self._result:
            self._present(self._result.report, self.entries.cursor)

    # The pass

    def _compute(self) -> None:
        state = self.browser.state
        job, done = state.job(), _done.get(state.dataset)
        against = done.request.against if done and self._against is None else self._against
        # A correction does not start the audit over, since one is made after each look.
        request = Audit.of(
            job.selecting(patch=None), **state.view.changed(), against=against or None
        )
        if request.against:
            self.retitle(f"Audit, against {request.against}")
        if done and done.request == request:
            self._result = done
            self._present(done.report, done.cursor)
            return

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
            against = str(self._result.request.against or "")
            _done.pop(self.browser.state.dataset, None)
            self._against, self._result, self._survey = against, None, None
            self._compute()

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
            same = (
                n
                for n, f in enumerate(self._findings)
                if (f.check, f.key) == (before.check, before.key)
            )
            cursor = next(same, None)
        entries = [self._entry(finding) for finding in self._findings]
        entries += [plain((f" {'':<8}{title}", ""), run=self._open_overview) for title in more]
        if len(findings) > _MOST_SHOWN:
            entries.append(
                plain((f" `tfrbrowse audit` lists {len(findings) - _MOST_SHOWN:,} more.", "dim"))
            )
        self.entries.styles.height = max(1, len(entries))
        self.entries.show(entries, cursor)

    def _entry(self, finding: Finding) -> Entry:
        is_gap = finding.check == PARTLY_CHECKED.name
        return plain(
            (f" {finding.severity:<8}", _ROLES[finding.severity]),
            ("not checked" if is_gap else finding.check, "strong"),
            (f"  {safe(finding.key.name, 200)}" if finding.key else "", "key"),
            (f"  {records_text(finding) if finding.count else safe(finding.cause, 200)}", "dim"),
            run=partial(self._open, finding),
        )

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

    def _moved(self) -> None:
        finding = self._finding
        subject = self.entries.cursor, finding and (finding.check, finding.key)
        if subject != self._drawn:
            self._drawn, self._place = subject, 0
            self._draw()

    def _draw(self) -> None:
        finding, done = self._finding, self._result
        if finding:
            paint = partial(_finding_lines, finding, self._exhibits, self._place)
        elif done and self.entries.cursor == len(self._findings):
            paint = partial(_key_lines, done.report)
        elif done:
            paint = partial(_sample_lines, done.report, self._exhibits, self._place)
        else:
            paint = partial(_finding_lines, None, self._exhibits, 0)
        self._panel.paint(paint)

    # Leaving

    def dismiss(self, result: None = None) -> AwaitComplete:
        if self._result:
            self._result.cursor = self.entries.cursor
        return super().dismiss(result)

    def _open_overview(self) -> None:
        if self._result and self.entries.cursor == len(self._findings):
            self.app.push_screen(KeyTable(self._result.report))

    def _narrow_to(self, finding: Finding) -> bool:
        browser, numbers = self.browser, ranges_text(finding.records) or finding.examples
        if not (numbers or finding.where):
            browser.say("This is about the data as a whole, so there are no records to show.")
            return False
        selection = Selection(records=numbers) if numbers else Selection(where=finding.where)
        self.lead_to(selection, finding.check)
        if finding.key and finding.key in browser.state.columns.every:
            browser.reveal(finding.key)
        return True

    def _open(self, finding: Finding) -> None:
        """The table is narrowed to its records, and the one in view opens at its box or frame."""
        numbers = shown_numbers(finding)[self._place :]
        if self._narrow_to(finding) and numbers:
            review.open_record(self.browser, finding, numbers[0])

    def action_review(self) -> None:
        finding = self._finding
        if not (finding and shown_numbers(finding)):
            self.browser.say("Choose a finding that lists records.")
        elif not self._result:
            self.browser.say("The review can start when the audit has found all the records.")
        else:
            self.app.push_screen(
                review.Review(finding, self._exhibits, self._place, self._result.patch)
            )

    def action_gallery(self) -> None:
        finding, browser = self._finding, self.browser
        if finding and self._narrow_to(finding):
            browser.perform("gallery")

    def action_fix(self) -> None:
        from tfrbrowse.tui.writing.edit import show as show_edits

        finding, browser = self._finding, self.browser
        if not (finding and fix_options(finding)):
            browser.say("No option of convert mends this.")
            return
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


class KeyTable(Report):
    def __init__(self, report: AuditReport) -> None:
        super().__init__("Keys and their gaps")
        self._rows = _key_cells(report)

    def on_mount(self) -> None:
        self.entries.show([plain(*row) for row in self._rows])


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


def _key_lines(report: AuditReport, surface: Surface) -> list[Line]:
    return [*_key_cells(report)]


def _sample_lines(
    report: AuditReport, exhibits: Exhibits, place: int, surface: Surface
) -> list[Line]:
    records = few_records(report, _SAMPLED)
    records = records[min(place, len(records) - 1) :][: _room_for(surface)]
    return panel.sides_lines([exhibits.sample(record) for record in records], surface)


def _finding_lines(
    finding: Finding | None, exhibits: Exhibits, place: int, surface: Surface
) -> list[Line]:
    if finding is None:
        return []
    lines = review.explanation(finding, surface.width)
    sides: list[Side] = []
    for number in shown_numbers(finding)[place:][
        : max(1, _room_for(surface) // (2 if finding.matches else 1))
    ]:
        sides += exhibits.of(finding, number)
    return lines + panel.sides_lines(
        sides, replace(surface, height=max(1, surface.height - len(lines)))
    )


def _room_for(surface: Surface) -> int:
    """How many records fit side by side. A low panel shows one, with its values beside it."""
    return max(1, surface.width // (panel.SIDE_WIDTH + 3)) if surface.height > panel.LOW + 2 else 1

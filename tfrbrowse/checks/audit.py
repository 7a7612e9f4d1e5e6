"""Runs every check, and reports what they found."""

import shlex
import textwrap
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from tfrbrowse.checks import causes, families
from tfrbrowse.checks.check import PARTLY_CHECKED, Context, Results
from tfrbrowse.checks.families.declared import DRIFT
from tfrbrowse.checks.fixing import (
    FindingFilter,
    Repair,
    fix_text,
    left_out_by,
    title,
    with_workable_keep,
)
from tfrbrowse.checks.survey import Survey
from tfrbrowse.description.model import Description
from tfrbrowse.display.report import Heading, Report
from tfrbrowse.display.safe import safe
from tfrbrowse.display.values import counted
from tfrbrowse.findings import SEVERITIES, Finding, worst_first
from tfrbrowse.pipeline.job import Job
from tfrbrowse.summaries.summary import Summary
from tfrbrowse.summaries.view import View

_SHOWN_NUMBERS = 10
_TEXT_WIDTH = 98


@dataclass(frozen=True)
class Fixed:
    """What --fix wrote."""

    repair: Repair
    records: int
    #: The options of `convert` that it used, as typed.
    options: list[str]
    #: What an audit of the result still finds.
    errors_left: list[Finding]

    def to_dict(self) -> dict[str, object]:
        return {
            "records": self.records,
            "options": self.options,
            "errors_left": len(self.errors_left),
            "findings": self.repair.to_dicts(),
        }

    def lines(self) -> Iterator[str]:
        yield from self.repair.lines()
        for finding in self.errors_left:
            yield f"Still an error: {title(finding)}: {safe(finding.cause)}"


@dataclass(frozen=True, repr=False)
class AuditReport(Report):
    results: Results
    #: The worst first.
    findings: list[Finding]
    #: What was not looked at, each as a sentence. --ignore does not shorten this list.
    not_checked: list[str]
    #: How many findings --ignore left out.
    ignored: int = 0
    fail_on: str = "error"
    #: One whole command that does what --fix does. None if --fix would do nothing, or refuse.
    fix_command: str | None = None
    fixed: Fixed | None = None
    written: list[str] = field(default_factory=list)

    @property
    def job(self) -> Job:
        return self.results.context.job

    @property
    def against(self) -> str | None:
        return self.results.context.against

    @property
    def description(self) -> Description:
        return self.results.description

    @property
    def sample(self) -> View:
        return self.results.context.sample

    @property
    def summary(self) -> Summary:
        return self.results.summary

    @property
    def ok(self) -> bool:
        """Whoever saves a description wants a gate, so drift from it fails as an error does."""
        failing = ("error", "warning") if self.fail_on == "warning" else ("error",)
        return self.fail_on == "never" or not any(
            finding.severity in failing or finding.fault == DRIFT for finding in self.findings
        )

    @property
    def verdict(self) -> str:
        counts = Counter(finding.severity for finding in self.findings)
        parts = [counted(counts[severity], severity) for severity in SEVERITIES if counts[severity]]
        if not (counts["error"] or counts["warning"]):
            parts.insert(0, "No errors or warnings")
        verdict = f"{', '.join(parts)} in {counted(self.summary.records, 'record')}"
        if self.ignored:
            verdict += f"; {self.ignored:,} more ignored"
        if self.not_checked:
            return f"{verdict}. Not all was checked: see {PARTLY_CHECKED.name}."
        return f"{verdict}."

    def to_dict(self) -> dict[str, object]:
        report = {
            "records": self.summary.records,
            "ok": self.ok,
            "ignored": self.ignored,
            "findings": [finding_json(finding) for finding in self.findings],
            "not_checked": self.not_checked,
            "fix_command": self.fix_command,
        }
        if self.fixed:
            report["fixed"] = self.fixed.to_dict()
        return report

    def lines(self) -> Iterator[str]:
        for finding in self.findings:
            yield from _finding_lines(finding)
            yield ""
        if self.fixed:
            yield from self.fixed.lines()
            yield ""
        elif self.fix_command:
            yield "To fix what is proven, add --fix -o OUT, or run:"
            yield f"  {printable(self.fix_command)}"
            yield ""
        yield self.verdict

    def remarks(self) -> list[str]:
        return self.written


def _finding_lines(finding: Finding) -> Iterator[str]:
    is_suspected = finding.severity != "note" and not finding.proven
    yield Heading(f"{finding.severity}: {title(finding)}{' (suspected)' if is_suspected else ''}")
    yield safe(f"  {finding.cause}")
    yield from textwrap.wrap(
        finding.fault.why, _TEXT_WIDTH, initial_indent="  ", subsequent_indent="  "
    )
    if finding.count:
        yield f"  {records_text(finding)}"
    if fix := fix_text(finding):
        yield f"  fix: {printable(fix)}"


def printable(command: str) -> str:
    """A command that is safe to print and still works: a shell reads $'\\xc2' as that byte."""
    words = []
    for word in shlex.split(command):
        if safe(word) == word:
            words.append(shlex.quote(word))
            continue
        characters = (
            character
            if safe(character) == character and character not in "\\'"
            else "".join(f"\\x{byte:02x}" for byte in character.encode(errors="surrogateescape"))
            for character in word
        )
        words.append(f"$'{''.join(characters)}'")
    return " ".join(words)


def records_text(finding: Finding) -> str:
    """The first records, each with its evidence: `17[3]`, `58 = 12` or `40 -> 2`."""
    shown = []
    for number in finding.listed(_SHOWN_NUMBERS):
        text = str(number)
        if number in finding.positions:
            text += f"[{finding.positions[number]}]"
        if number in finding.matches:
            text += f" = {finding.matches[number]}"
        if number in finding.suggested:
            text += f" -> {safe(str(finding.suggested[number]), 20)}"
        shown.append(text)
    if finding.count > len(shown):
        shown.append("…")
    return f"{counted(finding.count, 'record')}: {', '.join(shown)}"


def finding_json(finding: Finding) -> dict[str, object]:
    records, matches = finding.listed(), finding.matches
    return {
        "check": finding.check,
        "severity": finding.severity,
        "proven": finding.proven,
        "key": finding.key and finding.key.name,
        "count": finding.count,
        "approximate": finding.is_estimate,
        "records": records,
        "positions": [finding.positions.get(number) for number in records],
        "pairs": [[number, matches[number]] for number in records if number in matches],
        "suggested": [finding.suggested.get(number) for number in records],
        "cause": finding.cause,
        "why": finding.fault.why,
        "fix": fix_text(finding),
    }


def audit(
    context: Context,
    other: Job | None = None,
    ignored: FindingFilter | None = None,
    watch: Callable[[Survey], object] | None = None,
) -> AuditReport:
    """`other` is the data of --against. `watch` gets the survey before it starts to fill."""
    survey = Survey(context, families.ALL)
    if watch:
        watch(survey)
    if other:
        survey.run_on_other(other)
    survey.run(replace(context.job, on_problem=survey.results.damage.append))
    accepted = context.description.accepted
    found = [
        finding.at("note") if finding.label in accepted and not finding.proven else finding
        for finding in survey.located(survey.findings())
    ]
    found = [_with_safe_fix(finding, survey.results) for finding in causes.without_symptoms(found)]
    kept = [finding for finding in found if not (ignored and ignored(finding))]
    kept = [with_workable_keep(finding, kept, survey.results) for finding in kept]
    not_checked = [
        f"{finding.key.name}: {finding.cause}" if finding.key else finding.cause
        for finding in found
        if finding.check == PARTLY_CHECKED.name
    ]
    listed = worst_first(list(causes.merged(kept)))
    return AuditReport(survey.results, listed, not_checked, len(found) - len(kept))


def _with_safe_fix(finding: Finding, results: Results) -> Finding:
    records = results.summary.records
    empties_the_data = finding.count >= records and len(left_out_by(finding)) >= records
    # A fix acts on stored records, so after --each it would take sound items with the faulty one.
    if empties_the_data or results.context.job.selection.remaking_option:
        return replace(finding, fix=None)
    return finding

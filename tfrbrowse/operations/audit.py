import os
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import TYPE_CHECKING

from tfrbrowse.errors import TfrbrowseError, UsageError
from tfrbrowse.operations.request import force_option, output_option
from tfrbrowse.operations.verify import ReadingWhatIsThere
from tfrbrowse.options import Path, choice, flag, many, path
from tfrbrowse.pipeline.job import Job

if TYPE_CHECKING:
    from tfrbrowse.checks.audit import AuditReport
    from tfrbrowse.checks.fixing import Repair
    from tfrbrowse.checks.survey import Survey
    from tfrbrowse.operations.convert import Convert


@dataclass(frozen=True, kw_only=True)
class Audit(ReadingWhatIsThere["AuditReport"]):
    """List everything that would spoil training, each with its fix."""

    has_json = True
    always_used = ("identity",)

    against: Path | None = path("PATH", "Other data, such as the test set: find leaks and skew.")
    fail_on: str = choice(
        ["error", "warning", "never"], "What makes the exit status 1.", default="error"
    )
    ignore: Collection[str] = many("CHECK[:KEY]", "Leave out these findings; globs allowed.")
    html: Path | None = path("FILE", "Also write the report as one page.")
    fix: bool = flag("Write a copy to -o with the proven faults mended or left out.")
    fix_also: Collection[str] = many("CHECK[:KEY]", "Fix these suspected faults too; or globs.")
    output: Path | None = output_option()
    force: bool = force_option("html")

    def apply(self, job: Job, watch: "Callable[[Survey], object] | None" = None) -> "AuditReport":
        """`watch` gets the Survey, whose `so_far()` another thread may call."""
        from tfrbrowse.checks.audit import Fixed, audit
        from tfrbrowse.checks.check import Context
        from tfrbrowse.checks.fixing import FindingFilter, Repair
        from tfrbrowse.pipeline.output.inputs import paths_read_by
        from tfrbrowse.records.keys import KeyFilter
        from tfrbrowse.storage.output import Destination

        ignored = FindingFilter("--ignore", self.ignore)
        also = FindingFilter("--fix-also", self.fix_also)
        against = os.fspath(self.against) if self.against else None
        other = job.other([against]) if against else None
        if other and job.selection.keys:
            other = other.selecting(keys=job.selection.keys)
        if other and (both := {f.name for f in job.files} & {f.name for f in other.files}):
            job.notify(f"{min(both)} is on both sides of --against, so its records count as leaks.")
        inputs = paths_read_by(job) + (paths_read_by(other) if other else ())
        self._check_output(job, inputs)
        page = Destination(os.path.expanduser(self.html), self.force, inputs) if self.html else None
        if page:
            page.check()
        job.check_viewed_keys(self.view)
        for label in self.view.label:
            job.planner.require_keys("--label: ", KeyFilter((label,)))
        for keys in filter(None, (keys for _, keys in also.patterns)):
            job.planner.require_keys("--fix-also: ", keys)
        report = replace(audit(Context(job, against), other, ignored, watch), fail_on=self.fail_on)
        repair = Repair.plan(report.results, report.findings, also)
        if repair.taken and not repair.refusal and _can_be_fixed(job):
            command = self._conversion(job, repair, _unused_name()).command_line()
            report = replace(report, fix_command=command)
        try:
            if page:
                from tfrbrowse.checks.page import page_of

                with page.open() as stream:
                    stream.write(page_of(report).encode())
                report.written.append(f"Wrote the report to {page.path}")
            if self.output is not None:
                if repair.refusal:
                    raise UsageError(repair.refusal)
                conversion = self._conversion(job, repair, self.output)
                fixed_job = replace(job, selection=conversion.selection)
                written = conversion.replacing(force=self.force).apply(fixed_job)
                findings = report.findings
                if repair.taken:
                    result = Context(Context(fixed_job).quiet_job, against)
                    findings = audit(result, other, ignored).findings
                errors = [finding for finding in findings if finding.severity == "error"]
                fixed = Fixed(repair, int(written), conversion.selection.words(), errors)
                report = replace(report, fixed=fixed, written=report.written + written.remarks())
        except TfrbrowseError as error:
            raise error.after(report) from None
        return report

    def _conversion(self, job: Job, repair: "Repair", output: Path) -> "Convert":
        """The request that --fix runs, and that `fix_command` spells."""
        from tfrbrowse.operations.convert import Convert

        options = self.meaning.changed() | repair.options(job)
        offered = {name: value for name, value in options.items() if name in Convert.options()}
        return Convert.of(job, output=output, **offered)

    def _check_output(self, job: Job, inputs: tuple[str, ...]) -> None:
        """Refuses before the audit what would be refused after it."""
        from tfrbrowse.pipeline.output.export import Export
        from tfrbrowse.storage.output import STDOUT, Destination

        if STDOUT in (self.output, self.html):
            raise UsageError("The report takes standard output. Name a file to write.")
        if self.fix != (self.output is not None):
            raise UsageError("--fix and -o go together: --fix -o OUT writes the mended copy.")
        if self.output is None:
            return
        if not _can_be_fixed(job):
            raise UsageError("--fix cannot follow --limit or --sample. Choose with --records.")
        if option := job.selection.remaking_option:
            raise UsageError(
                f"--fix mends records as they are stored, and {option} makes new ones. "
                "Write those with convert, and audit that output."
            )
        export = Export(os.fspath(self.output), self.force).following(job)
        export.check()
        if export.shards is None and export.format.name == "tfrecord":
            Destination(os.path.expanduser(self.output), self.force, inputs).check()


def _can_be_fixed(job: Job) -> bool:
    """After a fix, --limit and --sample would choose other records than those audited."""
    return job.selection.limit is None and job.selection.sample is None


def _unused_name() -> str:
    names = chain(["mended.tfrecord"], (f"mended-{number}.tfrecord" for number in count(2)))
    return next(name for name in names if not os.path.lexists(name))

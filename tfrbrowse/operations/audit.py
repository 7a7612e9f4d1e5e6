import os
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from tfrbrowse.errors import TfrbrowseError, UsageError
from tfrbrowse.operations.request import force_option, output_option
from tfrbrowse.operations.verify import ReadingWhatIsThere
from tfrbrowse.options import Path, choice, flag, many, path
from tfrbrowse.pipeline.job import Job

if TYPE_CHECKING:
    from tfrbrowse.checks.audit import AuditReport
    from tfrbrowse.pipeline.output.export import Export


@dataclass(frozen=True, kw_only=True)
class Audit(ReadingWhatIsThere["AuditReport"]):
    """List everything that would spoil training, each with its fix."""

    has_json = True
    always_used = ("identity",)

    against: Path | None = path("PATH", "Other data, such as the test set: find leaks and skew.")
    schema: Path | None = path("FILE", "A TFX schema.pbtxt to hold the data to.")
    label: Collection[str] = many("KEY", "The label, if its name does not tell.")
    fail_on: str = choice(
        ["error", "warning", "never"], "What makes the exit status 1.", default="error"
    )
    ignore: Collection[str] = many("CHECK[:KEY]", "Leave out these findings; globs allowed.")
    html: Path | None = path("FILE", "Also write the report as one page.")
    fix: bool = flag("Write a copy to -o with the faults mended or left out.")
    output: Path | None = output_option()
    force: bool = force_option("html")

    def apply(self, job: Job, watch: Callable[[Any], object] | None = None) -> "AuditReport":
        """`watch` gets the Survey, whose `so_far()` another thread may call."""
        from tfrbrowse.checks.audit import Ignored, audit
        from tfrbrowse.checks.check import Subject
        from tfrbrowse.content.meanings import Meanings
        from tfrbrowse.pipeline.known_keys import check_viewed_keys
        from tfrbrowse.storage.output import Destination
        from tfrbrowse.summaries.roles import Roles

        ignored = Ignored([name for one in self.ignore for name in _split(one)])
        against, schema = (os.fspath(one) if one else None for one in (self.against, self.schema))
        other = job.other([against]) if against else None
        if other and job.selection.keys:
            other = other.selecting(keys=job.selection.keys)
        if other and (both := {f.name for f in job.files} & {f.name for f in other.files}):
            job.notify(f"{min(both)} is on both sides of --against, so its records count as leaks.")
        inputs = tuple(file.name for file in job.files + (other.files if other else []))
        export = self._export(job, inputs)
        page = Destination(os.path.expanduser(self.html), self.force, inputs) if self.html else None
        if page:
            page.check()
        check_viewed_keys(self.view, job)
        roles = Roles.of(job, Meanings(self.view, job.files), self.label)
        subject = Subject(job, roles, True, against, schema, job.selection.identity)
        report = replace(audit(subject, other, ignored, watch), fail_on=self.fail_on)
        try:
            if page:
                from tfrbrowse.checks.page import page_of

                with page.open() as stream:
                    stream.write(page_of(report).encode())
                report.written.append(f"Wrote the report to {page.path}")
            if export:
                from tfrbrowse.checks.fixing import Repair

                def again(fixed: Job) -> "AuditReport":
                    quiet = replace(fixed, notify=lambda notice: None)
                    return audit(replace(subject, job=quiet), other, ignored)

                repair = Repair(job).plan(report, again)
                written = export.run(repair.job)
                fixed = {"records": int(written), **repair.to_dict()}
                report = replace(report, fixed=fixed, fix_lines=list(repair.lines()))
                report.written.extend(written.remarks())
        except TfrbrowseError as error:
            raise error.after(report) from None
        return report

    def _export(self, job: Job, inputs: tuple[str, ...]) -> "Export | None":
        """Refuses before the audit what would be refused after it."""
        from tfrbrowse.pipeline.output.export import Export
        from tfrbrowse.storage.output import STDOUT, Destination

        if STDOUT in (self.output, self.html):
            raise UsageError("The report takes standard output. Name a file to write.")
        if self.fix != (self.output is not None):
            raise UsageError("--fix and -o go together: --fix -o OUT writes the mended copy.")
        if self.output is None:
            return None
        if job.selection.limit is not None or job.selection.sample is not None:
            raise UsageError("--fix cannot follow --limit or --sample. Choose with --records.")
        export = Export(os.fspath(self.output), self.force)
        export.check()
        if export.shards is None and export.format.name == "tfrecord":
            Destination(os.path.expanduser(self.output), self.force, inputs).check()
        return export


def _split(ignored: str) -> list[str]:
    """A key may have commas in it; a list of checks has no colon."""
    return [ignored] if ":" in ignored else [name.strip() for name in ignored.split(",")]

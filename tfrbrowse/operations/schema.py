import os
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from tfrbrowse.dataset.sampling import DEFAULT_SAMPLE
from tfrbrowse.display.values import counted
from tfrbrowse.errors import DataError
from tfrbrowse.operations.request import Reading
from tfrbrowse.options import Path, count, flag, path
from tfrbrowse.pipeline.job import Job

if TYPE_CHECKING:
    from tfrbrowse.display.schema_text import SchemaReport
    from tfrbrowse.storage.output import Destination


@dataclass(frozen=True, kw_only=True)
class Schema(Reading["SchemaReport"]):
    """Print the keys with their types, shapes, content, roles and groups."""

    has_json = True

    sample: int = count("Records to infer it from.", default=DEFAULT_SAMPLE, least=1)
    all: bool = flag("Read every record.", excludes=("sample",))
    save: Path | None = path(
        "FILE",
        "Write the description of all the records: .yaml, or .pbtxt for TFX.",
        excludes=("sample",),
    )
    force: bool = flag("Replace the file of --save if it exists.", needs=("save",))

    def apply(self, job: Job) -> "SchemaReport":
        from tfrbrowse.summaries.inference import inferred

        destination = self._destination(job)
        inference = inferred(job, None if self.all or destination else self.sample)
        report, description = inference.report(job), inference.description
        for cause in description.unreadable:
            job.notify(cause)
        for unused in description.unused_options(description.keys):
            job.notify(f"{unused.source} names {unused.name}, which is not among these keys.")
        if damaged := inference.damaged:
            met = f"The sample met {counted(damaged, 'damaged span')}"
            if not job.selection.skip_damaged:
                advice = "`tfrbrowse verify` lists them; --skip-damaged accepts this."
                raise DataError(f"{met}. {advice}").after(report)
            job.notify(f"{met}, and skipped them.")
        if destination:
            from tfrbrowse.checks.baseline import baseline
            from tfrbrowse.description.saving import is_tfx, save

            saved, errors = baseline(job, description)
            save(saved, destination)
            accepted = () if is_tfx(destination.path) else saved.accepted
            return replace(report, saved=destination.path, accepted=accepted, errors=errors)
        return report

    def _destination(self, job: Job) -> "Destination | None":
        if self.save is None:
            return None
        from tfrbrowse.description.saving import check_destination
        from tfrbrowse.storage.output import Destination

        inputs = tuple(file.name for file in job.files)
        destination = Destination(os.path.expanduser(self.save), self.force, inputs)
        check_destination(destination)
        return destination

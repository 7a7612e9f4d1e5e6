from dataclasses import dataclass
from typing import TYPE_CHECKING

from tfrbrowse.dataset.sampling import DEFAULT_SAMPLE
from tfrbrowse.display.values import counted
from tfrbrowse.errors import DataError
from tfrbrowse.operations.request import Reading
from tfrbrowse.options import count, flag
from tfrbrowse.pipeline.job import Job

if TYPE_CHECKING:
    from tfrbrowse.display.schema_text import SchemaReport


@dataclass(frozen=True, kw_only=True)
class Schema(Reading["SchemaReport"]):
    """Print the keys with their types, lengths, presence and content."""

    has_json = True

    sample: int = count("Records to infer it from.", default=DEFAULT_SAMPLE, least=1)
    all: bool = flag("Read every record.", excludes=("sample",))

    def apply(self, job: Job) -> "SchemaReport":
        from tfrbrowse.summaries.inference import inferred

        inference = inferred(job, None if self.all else self.sample)
        report, description = inference.report(), inference.description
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
        return report

from dataclasses import dataclass
from typing import TYPE_CHECKING

from tfrbrowse.dataset.sampling import DEFAULT_SAMPLE
from tfrbrowse.display.values import counted
from tfrbrowse.errors import DataError
from tfrbrowse.operations.request import Reading
from tfrbrowse.options import count, flag
from tfrbrowse.pipeline.job import Job

if TYPE_CHECKING:
    from tfrbrowse.summaries.inference import SchemaReport


@dataclass(frozen=True, kw_only=True)
class Schema(Reading["SchemaReport"]):
    """Print the keys with their types, lengths, presence and content."""

    has_json = True

    sample: int = count("Records to infer it from.", default=DEFAULT_SAMPLE, least=1)
    all: bool = flag("Read every record.", excludes=("sample",))

    def apply(self, job: Job) -> "SchemaReport":
        from tfrbrowse.content.meanings import Meanings
        from tfrbrowse.summaries.inference import SchemaReport, infer

        meanings = Meanings(self.view, job.files)
        report = SchemaReport(infer(job, None if self.all else self.sample, meanings), meanings)
        for name in meanings.unmatched(key.name for key in report.rows):
            job.notify(f"--as names {name}, which is not among these keys.")
        if damaged := report.inference.damaged:
            met = f"The sample met {counted(damaged, 'damaged span')}"
            if not job.selection.skip_damaged:
                advice = "`tfrbrowse verify` lists them; --skip-damaged accepts this."
                raise DataError(f"{met}. {advice}").after(report)
            job.notify(f"{met}, and skipped them.")
        return report

"""Writes the selected records in a format. `cat`, `convert` and the browser's export are this."""

from dataclasses import dataclass, field

from tfrbrowse.errors import UsageError
from tfrbrowse.formats import registry
from tfrbrowse.formats.options import WriteOptions
from tfrbrowse.jobs.job import Job
from tfrbrowse.storage.output import STDOUT, Destination


@dataclass(frozen=True)
class Export:
    output: str = STDOUT
    force: bool = False
    options: WriteOptions = field(default_factory=WriteOptions)

    @property
    def format(self) -> registry.Format:
        if self.options.to or self.output == STDOUT:
            return registry.named(self.options.to or "jsonl", writing=True)
        format = registry.by_extension(self.output, writing=True)
        if format is None:
            raise UsageError(f"The name {self.output} does not tell the format. Give --to.")
        return format

    def run(self, job: Job) -> int:
        """Returns the number of records written."""
        destination = Destination(self.output, self.force, tuple(f.name for f in job.files))
        return self.format.module.Writer(self.options).write(job, destination)

from dataclasses import dataclass

from tfrbrowse.formats.options import WriteOptions
from tfrbrowse.operations.request import Reading
from tfrbrowse.options import group
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.output.export import Export, Written


@dataclass(frozen=True, kw_only=True)
class Cat(Reading[Written]):
    """Print records as JSON Lines, or in another format.

    For reading, try --to tree, pbtxt, proto-json or csv.
    """

    write: WriteOptions = group(WriteOptions)

    def apply(self, job: Job) -> Written:
        return Export(options=self.write).run(job)

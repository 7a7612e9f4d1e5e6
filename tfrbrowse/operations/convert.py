from dataclasses import KW_ONLY, dataclass

from tfrbrowse.formats.options import WriteOptions
from tfrbrowse.operations.request import Reading, force_option, output_option
from tfrbrowse.options import Path, group, path
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.output.export import Export, Written
from tfrbrowse.pipeline.output.pairs import export_with_pairs


@dataclass(frozen=True)
class Convert(Reading[Written]):
    """Convert any readable format to any writable one."""

    output: Path = output_option(required=True)
    _: KW_ONLY
    force: bool = force_option()
    pairs: Path | None = path("FILE", "List what --near left out, and why.", needs=("near",))
    write: WriteOptions = group(WriteOptions)

    @property
    def mends(self) -> bool:
        return super().mends or self.write.split_into is not None

    def apply(self, job: Job) -> Written:
        if self.output is None:
            raise TypeError("convert() needs an output")
        export = Export(str(self.output), self.force, self.write).following(job)
        if self.pairs is None:
            return export.run(job)
        return export_with_pairs(export, job, str(self.pairs))

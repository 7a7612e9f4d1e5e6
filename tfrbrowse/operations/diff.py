from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING

from tfrbrowse.errors import UsageError
from tfrbrowse.formats.options import ReadOptions
from tfrbrowse.operations.request import JobRequest, Watcher
from tfrbrowse.options import Path, argument, count, flag
from tfrbrowse.pipeline.job import Job, named_like_shards

if TYPE_CHECKING:
    from tfrbrowse.checks.diff import Comparison


@dataclass(frozen=True)
class Diff(JobRequest["Comparison"]):
    """Compare two datasets: schema, drift and shared records."""

    has_json = True
    not_offered = ("hide_padding",)

    a: Path = argument("A")
    b: Path = argument("B")
    _: KW_ONLY
    by_record: bool = flag("Also compare place by place, and key by key.")
    first: int = count(
        "How many differing records --by-record shows.", default=10, least=1, needs=("by_record",)
    )

    def perform(self, watcher: Watcher) -> "Comparison":
        paths = str(self.a), str(self.b)
        if paths == ("-", "-"):
            raise UsageError("Standard input cannot carry both datasets. Save one as a file.")
        # A table is compared with the TFRecord made from it under the options that made it.
        native = list(map(named_like_shards, paths))
        a, b = (
            self.job([path], watcher, ReadOptions() if is_native and not all(native) else None)
            for path, is_native in zip(paths, native, strict=True)
        )
        return self.apply(a, b)

    def beside(self, job: Job) -> Job:
        """B's job, for an A that is open."""
        return replace(job.other([str(self.b)]), selection=job.selection)

    def apply(self, a: Job, b: Job) -> "Comparison":
        from tfrbrowse.checks.diff import compare

        # A patch names the records of one dataset.
        b = b.selecting(patch=None)
        return compare(a, b, self.first if self.by_record else None)

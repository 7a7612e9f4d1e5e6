import glob
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from tfrbrowse.display.report import Report
from tfrbrowse.errors import TfrbrowseError, UsageError
from tfrbrowse.operations.request import Reading, Watcher
from tfrbrowse.options import flag
from tfrbrowse.pipeline.job import Job
from tfrbrowse.storage.locations.paths import SHARD_PATTERN

if TYPE_CHECKING:
    from tfrbrowse.checks.verification import Verification


_Report = TypeVar("_Report", bound=Report)


@dataclass(frozen=True)
class ReadingWhatIsThere(Reading[_Report]):
    def open(self, watcher: Watcher) -> Job:
        try:
            return super().open(watcher)
        except UsageError as error:
            # To other commands an incomplete train@64 cannot be opened. Here it is a finding.
            try:
                return self.job([_as_glob(path) for path in self.path_list], watcher)
            except UsageError:
                raise error from None


@dataclass(frozen=True, kw_only=True)
class Verify(ReadingWhatIsThere["Verification"]):
    """Check every checksum and list the damage."""

    has_json = True
    not_offered = ("hide_padding",)

    parse: bool = flag("Parse every payload in full, however large the data.")
    content: bool = flag("Also decode every image with TensorFlow.")

    def apply(
        self, job: Job, watch: "Callable[[Verification], object] | None" = None
    ) -> "Verification":
        """`watch` gets the report before it starts to fill."""
        from tfrbrowse.checks.verification import Verification

        report = Verification(self.parse, self.content)
        if watch:
            watch(report)
        try:
            return report.run(job if self.content else job.without_message_keys())
        except TfrbrowseError as error:
            raise error.after(report) from None


def _as_glob(path: str) -> str:
    shards = SHARD_PATTERN.fullmatch(path)
    if not shards:
        return path
    count = "*" if shards["count"] == "*" else shards["count"].zfill(5)
    return f"{glob.escape(shards['stem'])}-*-of-{count}{shards['suffix'] or ''}"

from dataclasses import dataclass
from typing import TYPE_CHECKING

from tfrbrowse.operations.request import Reading
from tfrbrowse.options import count, flag
from tfrbrowse.pipeline.job import Job

if TYPE_CHECKING:
    from tfrbrowse.checks.statistics import Statistics


@dataclass(frozen=True, kw_only=True)
class Stats(Reading["Statistics"]):
    """Print statistics, and warn of what would break training."""

    has_json = True
    not_offered = ("hide_padding",)

    detail: bool = flag("For each key: quantiles, dimensions, a histogram and top values.")
    top: int = count("How many top values to give.", default=10)
    all_pictures: bool = flag("Decode every picture and mask, and not a sample.")

    def apply(self, job: Job) -> "Statistics":
        from tfrbrowse.checks.statistics import statistics

        return statistics(job, self.detail, self.top, self.all_pictures)

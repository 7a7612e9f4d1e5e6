from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tfrbrowse.display.report import Number
from tfrbrowse.display.safe import safe
from tfrbrowse.operations.request import Reading
from tfrbrowse.options import flag
from tfrbrowse.pipeline.job import Job


class Total(Number):
    #: With `per_file`, each file's name and its records.
    files: list[tuple[str, int]] | None = None

    def lines(self) -> Iterator[str]:
        yield from (f"{records}\t{safe(name)}" for name, records in self.files or ())
        yield f"{self}" if self.files is None else f"{self}\ttotal"


@dataclass(frozen=True, kw_only=True)
class Count(Reading[Total]):
    """Print the number of records, checking the headers alone."""

    not_offered = ("hide_padding",)

    per_file: bool = flag("List each file, then the total.")

    def apply(self, job: Job) -> Total:
        from tfrbrowse.pipeline.counting import count_by_file

        counts = list(count_by_file(job) if job.selection.is_as_stored else _selected(job))
        total = Total(sum(records for _, records in counts))
        total.files = counts if self.per_file else None
        return total


def _selected(job: Job) -> Iterable[tuple[str, int]]:
    counts = Counter(dict.fromkeys((file.name for file in job.files), 0))
    for places in job.places():
        counts.update(places.files or {places.file: len(places)})
    return counts.items()

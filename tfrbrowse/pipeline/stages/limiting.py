"""--limit, in its two places: among the stages of a pass, and after a whole stage."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.pipeline.stages.stage import Stage, Tally, Upstream, WholeStage

if TYPE_CHECKING:
    from tfrbrowse.pipeline.spilling.segments import Segment


@dataclass(frozen=True)
class Limit(Stage):
    """The runner lowers `count` as records go by, and ends the pass when it reaches 0.

    Every stage after this one in the same pass must keep the count.
    """

    count: int

    keeps_count = False
    changes_records = False
    releases_gil = True

    @property
    def label(self) -> str:
        return f"--limit {self.count}"

    def __call__(self, chunk: Chunk, tally: Tally) -> Chunk:
        return chunk if len(chunk) <= self.count else chunk.take(range(self.count))


@dataclass(frozen=True)
class TakeFirst(WholeStage):
    """The records have been counted by now, so it reads none of them."""

    count: int

    keeps_count = False
    reads_payloads = False

    @property
    def label(self) -> str:
        return f"--limit {self.count}"

    def arrange(self, records: Upstream) -> "list[Segment]":
        from tfrbrowse.pipeline.spilling.segments import runs, total

        segments = records.segments()
        first = next(runs(segments, [self.count]))
        records.account.remove(self.label, total(segments) - total(first))
        return first

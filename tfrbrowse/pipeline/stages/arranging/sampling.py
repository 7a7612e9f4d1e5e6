"""--sample. Both ways of drawing keep the records in their order."""

import heapq
import math
import random
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.pipeline.runner import Stream
from tfrbrowse.pipeline.sources import FileSource
from tfrbrowse.pipeline.stages.whole import WholeStage

if TYPE_CHECKING:
    from tfrbrowse.pipeline.spilling.segments import Segment


@dataclass(frozen=True)
class SampleOfArrivals(WholeStage):
    """Draws from whatever records reach it."""

    size: int
    seed: int

    keeps_count = False
    reads_payloads = False

    @property
    def label(self) -> str:
        return f"--sample {self.size}"

    def arrange(self, records: Stream) -> "list[Segment] | FileSource":
        from tfrbrowse.pipeline.spilling.segments import total
        from tfrbrowse.pipeline.stages.arranging.splitting import divided

        segments = records.segments()
        rest = max(0, total(segments) - self.size)
        records.account.remove(self.label, rest)
        if not rest:
            return segments
        return divided(records, segments, [self.size, rest], self.seed, "sample")[0]


@dataclass(frozen=True)
class SampleByNumber(SampleOfArrivals):
    """For records that are still as stored: it draws their numbers, and only those are read."""

    dataset: Dataset
    #: Whether every number is a candidate, so that the index alone is enough for the draw.
    draws_from_all: bool

    gives_segments = False

    def arrange(self, records: Stream) -> FileSource:
        chance = random.Random(self.seed)
        if self.draws_from_all:
            self.dataset.index_to(math.inf, records.stop_if_cancelled)
            candidates = self.dataset.known
            drawn = chance.sample(range(candidates), min(self.size, candidates))
        else:
            chunks = records.map(len, is_light=True)
            numbers = (number for places, _ in chunks for number in places.numbers)
            drawn = heapq.nsmallest(self.size, numbers, key=lambda _: chance.random())
            candidates = records.account.out
            self.dataset.index_to(max(drawn, default=0), records.stop_if_cancelled)
        records.account.remove(self.label, candidates - len(drawn))
        return FileSource(self.dataset, sorted(drawn))

"""A stage that changes nothing, but has the records wait where they can be read again."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from tfrbrowse.pipeline.stages.stage import Upstream, WholeStage

if TYPE_CHECKING:
    from tfrbrowse.pipeline.spilling.segments import Segment


@dataclass(frozen=True)
class Hold(WholeStage):
    @property
    def label(self) -> str:
        return "hold"

    def arrange(self, records: Upstream) -> "list[Segment]":
        return records.segments()

"""Whole stages, which must see every record before they give any, and how a list of steps runs."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import MutableMapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

from tfrbrowse.pipeline.sources import FileSource, SegmentSource, Source
from tfrbrowse.pipeline.stages.stage import Stage, Step

if TYPE_CHECKING:
    from tfrbrowse.pipeline.runner import Stream
    from tfrbrowse.pipeline.spilling.segments import Segment


class WholeStage(Step):
    """It stays in the job's own process, and hands its bulk work to the workers."""

    changes_records = False
    #: False if it needs only to know which records there are. A count then spills no values.
    reads_payloads: ClassVar[bool] = True
    #: False if `arrange` gives a FileSource, whose records have yet to be read and counted.
    gives_segments: ClassVar[bool] = True

    @abstractmethod
    def arrange(self, records: Stream) -> list[Segment] | FileSource:
        """The records that go out, in order."""


class Hold(WholeStage):
    """It changes nothing, but has the records wait where they can be read again."""

    label = "hold"

    def arrange(self, records: Stream) -> list[Segment]:
        return records.segments()


@dataclass(frozen=True)
class TakeFirst(WholeStage):
    """--limit after a whole stage. The records have been counted by now, so it reads none."""

    count: int

    keeps_count = False
    reads_payloads = False

    @property
    def label(self) -> str:
        return f"--limit {self.count}"

    def arrange(self, records: Stream) -> list[Segment]:
        from tfrbrowse.pipeline.spilling.segments import runs, total

        segments = records.segments()
        first = next(runs(segments, [self.count]))
        records.account.remove(self.label, total(segments) - total(first))
        return first


def run_whole_stages(
    stream: Stream,
    steps: Sequence[Step],
    done: MutableMapping[tuple[str, ...], Source],
    wants_payloads: bool,
) -> Stream:
    """Gives the stream of what comes after the last of them.

    `done` remembers what each whole stage gave, by the labels of the steps up to it.
    """
    for position, step in enumerate(steps):
        if isinstance(step, Stage):
            stream = replace(stream, stages=(*stream.stages, step))
            continue
        assert isinstance(step, WholeStage)
        path = tuple(earlier.label for earlier in steps[: position + 1])
        if path not in done:
            is_wanted = wants_payloads or any(map(_reads_payloads, steps[position + 1 :]))
            arriving = replace(
                stream,
                step=step.label,
                are_payloads_wanted=is_wanted,
                spills_payloads=is_wanted or step.reads_payloads,
            )
            given = step.arrange(arriving)
            dataset = stream.source.dataset
            done[path] = SegmentSource(dataset, given) if isinstance(given, list) else given
        stream = replace(stream, source=done[path], stages=())
    return stream


def _reads_payloads(step: Step) -> bool:
    return not isinstance(step, WholeStage) or step.reads_payloads

"""What a worker does with one portion: read it, pass it through the stages, and call the work."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.codec.messages.layout import Layout
from tfrbrowse.errors import OriginError, RowError
from tfrbrowse.formats.contract import NumberedResults
from tfrbrowse.formats.pieces import Extent, Item
from tfrbrowse.pipeline.sources import Portion
from tfrbrowse.pipeline.stages.stage import Limit, Stage, Tally
from tfrbrowse.storage.tfrecord.scanning import Damage

if TYPE_CHECKING:
    import numpy as np

    from tfrbrowse.pipeline.spilling.segments import Segment


class Worked(NamedTuple):
    """The result for one chunk."""

    #: For each record, the row of the portion that it came from.
    rows: Sequence[int]
    lines: Sequence[int] | None
    #: What the work returned, or the RowError that it or a stage raised.
    value: Any


class Damaged(NamedTuple):
    row: int
    damage: Damage


@dataclass
class Outcome:
    """All that came of one portion."""

    #: How many records the task was allowed to give; None for any number.
    allowed: int | None
    results: list[Worked | Damaged] = field(default_factory=list)
    extent: Extent = field(default_factory=Extent)
    tally: Tally = field(default_factory=Tally)
    #: For a segment, the origin of each row.
    origins: np.ndarray | None = None

    @property
    def count(self) -> int:
        return sum(len(result.rows) for result in self.results if isinstance(result, Worked))

    @property
    def remaining(self) -> int | None:
        """Of the limit. The stages after it keep the count, so the results tell what it let by."""
        return None if self.allowed is None else self.allowed - self.count


@dataclass(frozen=True)
class Task:
    stages: Sequence[Stage]
    work: Callable[[Chunk], Any]
    engine: str
    stops_at_damage: bool
    #: That of the records as they are read, and whether they then stay the messages that they are.
    layout: Layout | None = None
    keeps_messages: bool = True

    @property
    def releases_gil(self) -> bool:
        """Work that is nearly all in compiled code says so, on itself or on its method's owner."""
        parts = [getattr(self.work, "__self__", self.work), *self.stages]
        is_ours = self.engine != "tensorflow" and self.layout is None
        return is_ours and all(getattr(part, "releases_gil", False) for part in parts)

    def run(self, portion: Portion | Segment, allowed: int | None = None) -> Outcome:
        """`allowed` is what remains of the limit, if there is a Limit among the stages."""
        outcome = Outcome(allowed)
        for row, item in self._read(portion, outcome):
            if isinstance(item, Damage):
                outcome.results.append(Damaged(row, item))
                if self.stops_at_damage:
                    break
                continue
            chunk = item if self.layout is None else replace(item, layout=self.layout)
            if not self.keeps_messages:
                chunk = chunk.as_examples()
            if not self._pass_on(chunk, self.stages, outcome):
                break
        return outcome

    def _pass_on(self, chunk: Chunk, stages: Sequence[Stage], outcome: Outcome) -> bool:
        """Through these stages to the work. False once an error or the limit ends the task."""
        tally = outcome.tally
        if not len(chunk):
            return outcome.remaining != 0
        try:
            if not stages:
                outcome.results.append(Worked(chunk.rows, chunk.lines, self.work(chunk)))
                return outcome.remaining != 0
            stage, later = stages[0], stages[1:]
            if isinstance(stage, Limit) and outcome.remaining is not None:
                first = Limit(outcome.remaining)(chunk, tally)
                # Else what an earlier stage added would count as never having been read.
                if any(fate == "added" for _, fate in +tally):
                    tally[stage.label, "removed"] += len(chunk) - len(first)
                return self._pass_on(first, later, outcome)
            unmatched, goes_on = len(chunk), True
            for piece in stage.pieces(chunk, tally):
                tally[stage.label, "added"] += max(len(piece) - max(unmatched, 0), 0)
                unmatched -= len(piece)
                if not (goes_on := self._pass_on(piece, later, outcome)):
                    break
            tally[stage.label, "removed"] += max(unmatched, 0)
            return goes_on
        except RowError as error:
            outcome.results.append(Worked(chunk.rows, chunk.lines, error))
            return False

    def _read(self, portion: Portion | Segment, outcome: Outcome) -> Iterator[Item]:
        if isinstance(portion, Portion):
            for row, item in portion.piece.read(outcome.extent):
                if isinstance(item, Chunk):
                    file, first = portion.file, portion.file_start
                    item = replace(item, source=file, first_number=first, engine=self.engine)
                yield row, item
        else:
            loaded = portion.load()
            outcome.origins = loaded.origins
            for rows in loaded.blocks():
                payloads = loaded.payloads[rows.start : rows.stop]
                yield rows.start, Chunk(payloads, rows=rows, engine=self.engine)


@dataclass(frozen=True)
class RunTask:
    """A run of segments whose results stay in the worker, such as the records of a few shards."""

    task: Task
    segments: list[Segment]
    count: int
    sink: Callable[[NumberedResults], None]

    is_brief = False

    @property
    def stored_bytes(self) -> int:
        return sum(segment.stored_bytes for segment in self.segments)

    def run(self) -> None:
        self.sink(self._results())

    def _results(self) -> NumberedResults:
        for segment in self.segments:
            outcome = self.task.run(segment)
            for result in outcome.results:
                assert isinstance(result, Worked) and outcome.origins is not None
                origins = outcome.origins[result.rows]
                if isinstance(result.value, RowError):
                    raise OriginError(origins[result.value.row].tolist(), result.value.cause)
                yield origins[:, 1].tolist(), result.value

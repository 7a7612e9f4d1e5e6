"""One pass over records: it hands portions to the workers, and gives their results in order."""

from __future__ import annotations

import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.codec.messages.layout import Layout
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.errors import DataError, OriginError, RowError
from tfrbrowse.formats.contract import Notify, NumberedResults, PassHints
from tfrbrowse.formats.pieces import RangePiece
from tfrbrowse.formats.places import Places
from tfrbrowse.formats.source import Problem
from tfrbrowse.pipeline.account import Account
from tfrbrowse.pipeline.executors.dispatcher import (
    POOL_WORTH_BYTES,
    Dispatcher,
    Load,
    stop_if_set,
)
from tfrbrowse.pipeline.executors.workers import Workers
from tfrbrowse.pipeline.numbering import Numbering, places_of
from tfrbrowse.pipeline.progress import Meter, Progress
from tfrbrowse.pipeline.sources import (
    EXCLUDE,
    Cutting,
    FileSource,
    Portion,
    SegmentSource,
    Source,
)
from tfrbrowse.pipeline.spilling.spill import SpillArea
from tfrbrowse.pipeline.stages.stage import Limit, Stage
from tfrbrowse.pipeline.tasks import Damaged, Outcome, RunTask, Task

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from tfrbrowse.pipeline.spilling.segments import Segment

_Result = TypeVar("_Result")
_Owner = TypeVar("_Owner")
#: A segment at the edge of two tasks is loaded by both, so each task should span several.
_SEGMENTS_IN_A_TASK = 6


@dataclass(frozen=True)
class Stream:
    """Records, the chunk stages that they have yet to pass, and the means to work on them."""

    source: Source
    workers: Workers
    #: What decodes the values of the chunks that are read.
    engine: str
    spill_area: SpillArea
    account: Account
    cancelled: threading.Event
    notify: Notify
    on_progress: Callable[[Progress], None]
    on_damage: Callable[[Problem], None]
    #: Whether `on_damage` raises, so that a worker need not read on.
    stops_at_damage: bool
    #: Gets what TensorFlow would pass over in silence, such as bytes after a gzip stream.
    on_oddity: Callable[[Problem], None] | None
    #: Whether records that are other messages stay so. If any step edits, they become Examples.
    keeps_messages: bool
    stages: tuple[Stage, ...] = ()
    #: The label of the whole stage that makes the passes, if one does.
    step: str = ""
    #: False if all who come after that stage want only to know which records it gives.
    are_payloads_wanted: bool = True
    #: If not, `segments` keeps only where each record came from.
    spills_payloads: bool = True

    def map(
        self, work: Callable[[Chunk], _Result], **hints: Unpack[PassHints]
    ) -> Generator[tuple[Places, _Result], None, None]:
        """One pass: the result of `work`, which must pickle, for each chunk in order."""
        source, account = self.source, self.account
        task = self._task(work)
        numbering = Numbering(source.dataset, self._limit)
        meter = source.meter()
        labels = self._begin_account()
        with Dispatcher(self.workers, self._load(task, hints), self.cancelled) as dispatcher:
            dispatcher.warm_up(task)
            cutting = self._cutting(dispatcher.may_use_workers, hints)
            portions: Iterable[Portion | Segment]
            portions = () if self._limit == 0 else source.portions(cutting)

            def call_for(portion: Portion | Segment) -> Callable[[], Outcome]:
                return partial(task.run, portion, numbering.allowed)

            calls: Iterator[tuple[Portion | Segment, Callable[[], Outcome]]]
            calls = dispatcher.in_order(portions, call_for)
            for portion, finish in calls:
                if numbering.has_passed(portion):
                    continue
                outcome = finish()
                self.stop_if_cancelled()
                while correction := _correction(portion, outcome, numbering):
                    portion = correction
                    outcome = dispatcher.run(portion, call_for(portion))
                account.add(outcome.tally)
                yield from self._placed(portion, outcome, numbering)
                meter.add(outcome.extent.rows or outcome.count, portion.stored_bytes)
                self._report(meter)
                if numbering.allowed == 0:
                    break
        account.add(cutting.left_out)
        self._report(meter, finished=True)
        for remark in account.remarks(labels):
            self.notify(remark)

    def segments(
        self,
        look: Callable[[Chunk], _Result] | None = None,
        take: Callable[[_Result], object] | None = None,
    ) -> list[Segment]:
        """The records in a form that can be counted, masked and read again.

        On the way, a worker may `look` at each chunk. `take` gets what it saw, in order.
        """
        from tfrbrowse.pipeline.spilling.noting import Note, Noter

        source = self.source
        if isinstance(source, SegmentSource):
            assert not self.stages, "edits come before the whole stages"
            if look and take:
                for _, seen in self.map(look):
                    take(seen)
            return source.segments
        is_edited = any(stage.changes_records for stage in self.stages)
        is_edited = is_edited or (self.layout is not None and not self.keeps_messages)
        spill = None if source.can_be_read_in_place and not is_edited else self.spill_area.spill()
        noter = Noter(spill, self.spills_payloads, look)
        # What is seen of a whole compressed file may be bulky, but a cluster must read it whole.
        bulky = look is not None and not self.workers.scheduler
        files = {own.file.name: number for number, own in enumerate(source.dataset.sources)}
        segments = []
        note: Note
        for places, note in self.map(noter, bulky=bulky):
            file = files[places.file]
            segments.append(note.segment(places, file, source.dataset.sources[file].file))
            if take:
                take(note.seen)
        return segments

    def spread(
        self, task: Callable[[Any], _Result], items: Sequence[Any], *, is_light: bool = False
    ) -> Iterator[_Result]:
        """The result of `task` for each item, in order. An item is measured as a segment is."""
        size = sum(item.stored_bytes for item in items)
        meter = Meter(size)
        load = Load(
            size,
            releases_gil=getattr(task, "releases_gil", False),
            only_copies=is_light,
            needs_tensorflow=self.engine == "tensorflow",
            runs_user_code=self._runs_user_code,
        )
        with Dispatcher(self.workers, load, self.cancelled) as dispatcher:
            for item, finish in dispatcher.in_order(items, lambda item: partial(task, item)):
                try:
                    result = finish()
                except OriginError as error:
                    places = places_of([error.origin], self.source.dataset)
                    raise DataError(f"{places.describe(0)}: {error}") from None
                yield result
                meter.add(item.count, item.stored_bytes)
                self._report(meter)
        self._report(meter, finished=True)

    def hand_out(
        self,
        work: Callable[[Chunk], Any],
        shares: Sequence[tuple[_Owner, int]],
        sink: Callable[[list[tuple[_Owner, int]], NumberedResults], None],
    ) -> None:
        """Each task takes the records of a few whole shares, and feeds its results to `sink`."""
        from tfrbrowse.pipeline.spilling.segments import runs

        assert isinstance(self.source, SegmentSource)
        segments = self.source.segments
        least = _SEGMENTS_IN_A_TASK * max((segment.count for segment in segments), default=0)
        groups: list[list[tuple[_Owner, int]]] = []
        counts: list[int] = []
        for owner, count in shares:
            if not groups or counts[-1] >= least:
                groups.append([])
                counts.append(0)
            groups[-1].append((owner, count))
            counts[-1] += count
        task = self._task(work)
        items = [
            RunTask(task, run, count, partial(sink, group))
            for group, count, run in zip(groups, counts, runs(segments, counts), strict=True)
        ]
        for _ in self.spread(RunTask.run, items):
            pass

    def over(self, records: list[Segment] | Dataset) -> Stream:
        """The same means, for other records."""
        if isinstance(records, Dataset):
            # Other data has no place in this job's account.
            return replace(self, source=FileSource(records), stages=(), account=Account())
        return replace(self, source=SegmentSource(self.source.dataset, records), stages=())

    @property
    def layout(self) -> Layout | None:
        """For a chunk of payloads that were loaded from a segment."""
        is_as_stored = isinstance(self.source, FileSource) or self.keeps_messages
        return self.source.dataset.layout if is_as_stored else None

    @property
    def expected_bytes(self) -> int | None:
        """Their stored size, if that is known without reading them."""
        is_filtered = isinstance(self.source, FileSource) and not self.source.is_everything
        return None if self.stages or is_filtered else self.source.stored_bytes

    def stop_if_cancelled(self) -> None:
        stop_if_set(self.cancelled)

    @property
    def _limit(self) -> int | None:
        return next((stage.count for stage in self.stages if isinstance(stage, Limit)), None)

    @property
    def _runs_user_code(self) -> bool:
        return any(stage.runs_user_code for stage in self.stages)

    def _task(self, work: Callable[[Chunk], Any]) -> Task:
        return Task(
            self.stages, work, self.engine, self.stops_at_damage, self.layout, self.keeps_messages
        )

    def _load(self, task: Task, hints: PassHints) -> Load:
        may_end_early = hints.get("peek") or self._limit is not None
        is_unchanged = all(isinstance(stage, Limit) for stage in self.stages)
        return Load(
            None if may_end_early else self.source.stored_bytes,
            hints.get("pool_worth_bytes", POOL_WORTH_BYTES),
            task.releases_gil,
            only_copies=hints.get("is_light", False) and is_unchanged and self.source.is_plain,
            needs_tensorflow=self.engine == "tensorflow",
            runs_user_code=self._runs_user_code,
        )

    def _cutting(self, has_workers: bool, hints: PassHints) -> Cutting:
        may_share_files = has_workers and not hints.get("bulky")
        is_limited = self._limit is not None
        has_files_to_share = len(self.source.dataset.sources) > 1 or self.workers.scheduler
        # A filter may have to read far for its few matches, and that is best left to the workers.
        filters = [s for s in self.stages if not s.changes_records and not isinstance(s, Limit)]
        return Cutting(
            whole_files=may_share_files and bool(has_files_to_share) and not is_limited,
            small_first=is_limited and not filters,
            numbered=any(stage.needs_numbers for stage in self.stages),
            last_pass=hints.get("last_pass", False),
            finely=self._runs_user_code,
            coarsely=hints.get("coarsely", False) and not self._runs_user_code,
            stop_if_cancelled=self.stop_if_cancelled,
        )

    def _report(self, meter: Meter, *, finished: bool = False) -> None:
        self.on_progress(meter.reading(finished=finished)._replace(step=self.step))

    def _begin_account(self) -> list[str]:
        """Gives the labels of the steps that this pass speaks for."""
        labels = [stage.label for stage in self.stages if not isinstance(stage, Limit)]
        if isinstance(self.source, FileSource):
            self.account.out = 0
            if self.source.exclude is not None:
                labels.insert(0, EXCLUDE)
        self.account.begin(labels)
        for stage in self.stages:
            if isinstance(stage, Limit):
                self.account.steps.pop(stage.label, None)
        return labels

    def _placed(
        self, portion: Portion | Segment, outcome: Outcome, numbering: Numbering
    ) -> Iterator[tuple[Places, Any]]:
        """The portion's results with the places of their records. It reports the damage between."""
        numbering.enter(portion)
        for result in outcome.results:
            if isinstance(result, Damaged):
                self.on_damage(numbering.problem(result))
                continue
            places = numbering.places(result, outcome)
            if isinstance(result.value, RowError):
                raise DataError(f"{places.describe(result.value.row)}: {result.value}")
            if isinstance(portion, Portion):
                self.account.out += len(places)
            yield places, result.value
        if self.on_oddity:
            for oddity in numbering.oddities(outcome):
                self.on_oddity(oddity)
        numbering.leave(outcome)


def _correction(
    portion: Portion | Segment, outcome: Outcome, numbering: Numbering
) -> Portion | Segment | None:
    """The portion to run again, if its worker had to guess at what came before, and was wrong."""
    if isinstance(portion, Portion) and isinstance(portion.piece, RangePiece):
        piece = portion.piece
        if not piece.exact and outcome.extent.begin != numbering.end_offset:
            # It took up the wrong thread: there is damage here, or a payload that holds frames.
            return portion._replace(piece=piece.starting_at(numbering.end_offset))
    allowed = numbering.allowed
    if allowed is not None and outcome.allowed != allowed and outcome.count >= allowed:
        # The portions before it have since used up more of the limit than it knew.
        return portion
    return None

"""Drives a list of stages from a source to a sink.

Chunk stages pile up in a `Stream` until someone needs their output: the sink, or a whole stage.
One pass then runs them all, in this process, in a pool or on a cluster. A whole stage gives a new
source, and the stages after it start a new stream.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Generator, Iterable, Iterator, MutableMapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.codec.messages.layout import Layout
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.errors import DataError, OriginError, RowError
from tfrbrowse.formats.contract import Notify
from tfrbrowse.formats.pieces import RangePiece
from tfrbrowse.formats.places import Places
from tfrbrowse.formats.source import Problem
from tfrbrowse.pipeline.account import Account
from tfrbrowse.pipeline.executors.dispatcher import (
    NEVER_WORTH_BYTES,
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
from tfrbrowse.pipeline.stages.limiting import Limit
from tfrbrowse.pipeline.stages.stage import Stage, Step, WholeStage
from tfrbrowse.pipeline.tasks import Damaged, Outcome, RunSink, RunTask, Task

if TYPE_CHECKING:
    from tfrbrowse.pipeline.spilling.segments import Segment

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Runner:
    """Where the passes of a job run, and whom they report to."""

    workers: Workers
    #: What decodes the values of the chunks that are read.
    engine: str
    spill_area: SpillArea
    account: Account
    cancelled: threading.Event
    notify: Notify
    on_progress: Callable[[Progress], None]
    #: Gets the damage that a pass meets. With None, damage is an error.
    on_damage: Callable[[Problem], None] | None
    #: Gets what TensorFlow would pass over in silence, such as bytes after a gzip stream.
    on_oddity: Callable[[Problem], None] | None
    #: Whether records that are other messages stay so. If any step edits, they become Examples.
    keeps_messages: bool = True
    #: The label of the whole stage that makes the passes, if one does.
    step: str = ""

    def run_up_to_sink(
        self,
        source: Source,
        steps: Sequence[Step],
        done: MutableMapping[tuple[str, ...], Source],
        *,
        wants_payloads: bool = True,
    ) -> Stream:
        """Runs the whole stages, and gives the stream of what comes after the last of them.

        `done` remembers what each whole stage gave, by the labels of the steps up to it.
        """
        stream = Stream(self, source)
        for position, step in enumerate(steps):
            if isinstance(step, Stage):
                stream = replace(stream, stages=(*stream.stages, step))
                continue
            assert isinstance(step, WholeStage)
            path = tuple(earlier.label for earlier in steps[: position + 1])
            if path not in done:
                is_wanted = wants_payloads or any(map(_reads_payloads, steps[position + 1 :]))
                upstream = replace(
                    stream,
                    runner=replace(self, step=step.label),
                    are_payloads_wanted=is_wanted,
                    spills_payloads=is_wanted or step.reads_payloads,
                )
                given = step.arrange(upstream)
                done[path] = (
                    SegmentSource(source.dataset, given) if isinstance(given, list) else given
                )
            stream = Stream(self, done[path])
        return stream

    def report(self, meter: Meter, *, finished: bool = False) -> None:
        self.on_progress(meter.reading(finished=finished)._replace(step=self.step))

    def handle(self, problem: Problem) -> None:
        if self.on_damage is None:
            raise DataError(f"{problem}. Pass --skip-damaged to go on past it.")
        self.on_damage(problem)


@dataclass(frozen=True)
class Stream:
    """A source, and the chunk stages that its records have yet to pass. It is an `Upstream`."""

    runner: Runner
    source: Source
    stages: tuple[Stage, ...] = ()
    are_payloads_wanted: bool = True
    #: If not, `segments` keeps only where each record came from.
    spills_payloads: bool = True

    def map(
        self,
        work: Callable[[Chunk], _Result],
        *,
        bulky: bool = False,
        last_pass: bool = False,
        peek: bool = False,
        is_light: bool = False,
        coarsely: bool = False,
        pool_worth_bytes: int = POOL_WORTH_BYTES,
    ) -> Generator[tuple[Places, _Result], None, None]:
        """One pass. `Job.map` explains the options."""
        runner, source, account = self.runner, self.source, self.runner.account
        task = self._task(work)
        numbering = Numbering(source.dataset, self._limit)
        meter = source.meter()
        labels = self._begin_account()
        if is_light and source.is_plain and all(isinstance(s, Limit) for s in self.stages):
            pool_worth_bytes = NEVER_WORTH_BYTES
        size = None if peek or self._limit is not None else source.stored_bytes
        with self._dispatcher(size, pool_worth_bytes, task.releases_gil) as dispatcher:
            dispatcher.warm_up(task)
            cutting = self._cutting(dispatcher.may_use_workers and not bulky, last_pass, coarsely)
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
                runner.report(meter)
                if numbering.allowed == 0:
                    break
        account.add(cutting.left_out)
        runner.report(meter, finished=True)
        for remark in account.remarks(labels):
            runner.notify(remark)

    def segments(
        self,
        look: Callable[[Chunk], _Result] | None = None,
        take: Callable[[_Result], object] | None = None,
    ) -> list[Segment]:
        from tfrbrowse.pipeline.spilling.noting import Note, Noter

        source = self.source
        if isinstance(source, SegmentSource):
            assert not self.stages, "edits come before the whole stages"
            if look and take:
                for _, seen in self.map(look):
                    take(seen)
            return source.segments
        is_edited = any(stage.changes_records for stage in self.stages)
        is_edited = is_edited or (self.layout is not None and not self.runner.keeps_messages)
        spill = None if source.can_be_read_in_place and not is_edited else self.spill_area.spill()
        noter = Noter(spill, self.spills_payloads, look)
        # What is seen of a whole compressed file may be bulky, but a cluster must read it whole.
        bulky = look is not None and not self.runner.workers.scheduler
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
        size = sum(item.stored_bytes for item in items)
        meter = Meter(size)
        worth = NEVER_WORTH_BYTES if is_light else POOL_WORTH_BYTES
        with self._dispatcher(size, worth, releases_gil=False) as dispatcher:
            for item, finish in dispatcher.in_order(items, lambda item: partial(task, item)):
                try:
                    result = finish()
                except OriginError as error:
                    places = places_of([error.origin], self.source.dataset)
                    raise DataError(f"{places.describe(0)}: {error}") from None
                yield result
                meter.add(item.count, item.stored_bytes)
                self.runner.report(meter)
        self.runner.report(meter, finished=True)

    def hand_out(self, work: Callable[[Chunk], Any], runs: Sequence[tuple[int, RunSink]]) -> None:
        """Cuts segments into runs of so many records. A worker feeds each to its own sink."""
        from tfrbrowse.pipeline.spilling import segments

        assert isinstance(self.source, SegmentSource)
        parts = segments.runs(self.source.segments, (count for count, _ in runs))
        task = self._task(work)
        items = [RunTask(task, next(parts), count, sink) for count, sink in runs]
        for _ in self.spread(RunTask.run, items):
            pass

    def over(self, records: list[Segment] | Dataset) -> Stream:
        if isinstance(records, Dataset):
            # Other data has no place in this job's account.
            return Stream(replace(self.runner, account=Account()), FileSource(records))
        return Stream(self.runner, SegmentSource(self.source.dataset, records))

    @property
    def layout(self) -> Layout | None:
        is_as_stored = isinstance(self.source, FileSource) or self.runner.keeps_messages
        return self.source.dataset.layout if is_as_stored else None

    @property
    def expected_bytes(self) -> int | None:
        is_filtered = isinstance(self.source, FileSource) and not self.source.is_everything
        return None if self.stages or is_filtered else self.source.stored_bytes

    @property
    def spill_area(self) -> SpillArea:
        return self.runner.spill_area

    @property
    def account(self) -> Account:
        return self.runner.account

    def notify(self, message: str, /) -> None:
        self.runner.notify(message)

    def stop_if_cancelled(self) -> None:
        stop_if_set(self.runner.cancelled)

    @property
    def _limit(self) -> int | None:
        return next((stage.count for stage in self.stages if isinstance(stage, Limit)), None)

    @property
    def _runs_user_code(self) -> bool:
        return any(stage.runs_user_code for stage in self.stages)

    def _task(self, work: Callable[[Chunk], Any]) -> Task:
        runner = self.runner
        stops_at_damage = runner.on_damage is None
        return Task(
            self.stages, work, runner.engine, stops_at_damage, self.layout, runner.keeps_messages
        )

    def _dispatcher(self, size: int | None, worth_bytes: int, releases_gil: bool) -> Dispatcher:
        load = Load(size, worth_bytes, releases_gil, self.runner.engine == "tensorflow")
        load = load._replace(runs_user_code=self._runs_user_code)
        return Dispatcher(self.runner.workers, load, self.runner.cancelled)

    def _cutting(self, may_share_files: bool, last_pass: bool, coarsely: bool = False) -> Cutting:
        is_limited = self._limit is not None
        has_files_to_share = len(self.source.dataset.sources) > 1 or self.runner.workers.scheduler
        # A filter may have to read far for its few matches, and that is best left to the workers.
        filters = [s for s in self.stages if not s.changes_records and not isinstance(s, Limit)]
        return Cutting(
            whole_files=may_share_files and bool(has_files_to_share) and not is_limited,
            small_first=is_limited and not filters,
            numbered=any(stage.needs_numbers for stage in self.stages),
            last_pass=last_pass,
            finely=self._runs_user_code,
            coarsely=coarsely and not self._runs_user_code,
            stop_if_cancelled=self.stop_if_cancelled,
        )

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
                self.runner.handle(numbering.problem(result))
                continue
            places = numbering.places(result, outcome)
            if isinstance(result.value, RowError):
                raise DataError(f"{places.describe(result.value.row)}: {result.value}")
            if isinstance(portion, Portion):
                self.account.out += len(places)
            yield places, result.value
        if self.runner.on_oddity:
            for oddity in numbering.oddities(outcome):
                self.runner.on_oddity(oddity)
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


def _reads_payloads(step: Step) -> bool:
    return not isinstance(step, WholeStage) or step.reads_payloads

"""What the workbench knows, and the work behind it. The latest edit always wins."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from tfrbrowse.codec.spec import SEQUENCE
from tfrbrowse.codec.tensorflow.parsing import Shown, tensors_of
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.errors import Cancelled, TfrbrowseError, UsageError
from tfrbrowse.pipeline.executors.tensorflow_worker import TensorFlowWorker
from tfrbrowse.pipeline.executors.workers import Workers
from tfrbrowse.pipeline.job import Job
from tfrbrowse.records.schema import Schema
from tfrbrowse.specs import checking
from tfrbrowse.specs.checking import Outcome
from tfrbrowse.specs.judging.passes import sample_schema
from tfrbrowse.specs.script import Script

if TYPE_CHECKING:
    from tfrbrowse.tui.app import Browser
    from tfrbrowse.tui.tasks import BackgroundTask

#: The whole dataset is checked only once typing has stopped for this long.
_SETTLE_SECONDS = 0.4
_MOST_TENSORS = 200
#: A first verdict comes from this many records, or from fewer if they take more than this room.
_HEAD_RECORDS = 500
_HEAD_BYTES = 2 << 20
#: Each outcome so far, and whether it is of every record.
_Updates = Iterator[tuple[Outcome, bool]]


class Session:
    """Changed only on the UI thread, and calls `changed` there."""

    def __init__(self, browser: "Browser", changed: Callable[[], None]) -> None:
        self._browser = browser
        self._changed = changed
        self.worker = TensorFlowWorker()
        self.path = browser.state.spec_path
        self.settings: dict[str, Any] = {}
        #: Chooses among the specs of the source.
        self.name: str | None = None
        self.outcome = Outcome(Script(""))
        #: Whether the outcome is of every record.
        self.is_final = False
        #: What runs the parse function, if not our own worker.
        self.python: str | None = None
        #: Why the latest work stopped short.
        self.trouble: str | None = None
        self.damaged = 0
        #: A record's number, and what the spec makes of it.
        self.tensors: tuple[int, list[Shown | str]] | None = None
        self._head: tuple[Dataset, int, Schema] | None = None
        self._running: BackgroundTask | None = None
        self._parsing: Future[Any] | None = None

    def cancel(self) -> None:
        if self._running:
            self._running.cancel()
        self._running = None

    def check(self, source: str) -> None:
        script = Script(source, self.path, dict(self.settings))
        self._start("checking the spec", partial(self._check, script, self.name))

    def run(self, source: str, function: str) -> None:
        script = Script(source, self.path, dict(self.settings))
        self._start(f"running {function}", partial(self._run, script, function))

    def _check(self, script: Script, name: str | None, job: Job) -> _Updates:
        """First the spec as it is read, then the verdict on the first records, then on all."""
        head_size, sample = self._head_of(job)
        try:
            outcome = checking.read(job, script, sample, name)
        except UsageError:
            # The spec that was chosen by its line has moved, or is gone.
            outcome = checking.read(job, script, sample, None)
        yield outcome, False
        if not outcome.can_be_judged:
            return
        self.worker.make_way(job.cancelled)
        if job.dataset.reach(head_size):
            yield checking.judge(job.selecting(limit=head_size), outcome), False
            job.cancelled.wait(_SETTLE_SECONDS)
        job.stop_if_cancelled()
        yield checking.judge(job, outcome), True

    def _run(self, script: Script, function: str, job: Job) -> _Updates:
        self.worker.make_way(job.cancelled)
        outcome = checking.read(job, script, self._head_of(job)[1], None, function)
        yield checking.judge(job, outcome, function, self.python), True

    def parse_current(self) -> None:
        """One record at a time, so that holding a cursor key down queues nothing."""
        state, outcome = self._browser.state, self.outcome
        record, number = state.record, state.number
        if outcome.review is None or outcome.chosen is None or record is None or number is None:
            self.tensors = None
            return
        ranking = outcome.chosen.spec.ranking
        if state.dataset.layout or (ranking and ranking.layout != SEQUENCE):
            # The stored record is no one Example, so it has no one tensor for each key.
            self.tensors = None
            return
        if self._parsing and not self._parsing.done():
            return
        spec = outcome.chosen.spec.having(outcome.chosen.spec.entries[:_MOST_TENSORS])

        def arrived(future: Future[Any]) -> None:
            if not future.cancelled() and not future.exception():
                self.tensors = number, future.result()
            if (state.number, self.outcome.script.source) != (number, outcome.script.source):
                self.parse_current()
            self._changed()

        self._parsing = self.worker.submit(tensors_of, spec.for_tensorflow(), record.payload)
        self._parsing.add_done_callback(lambda future: self._browser.later(arrived, future))

    def _head_of(self, job: Job) -> tuple[int, Schema]:
        """How many records get the first verdict, and their schema."""
        if self._head is None or self._head[0] is not job.dataset:
            count = size = 0
            while count < _HEAD_RECORDS and size < _HEAD_BYTES and job.dataset.reach(count):
                job.stop_if_cancelled()
                size += len(getattr(job.dataset.entry(count).content, "payload", b""))
                count += 1
            # It is read here, since the worker may still be importing TensorFlow.
            head = replace(job, workers=Workers(jobs=1)).selecting(limit=max(count, 1))
            self._head = job.dataset, count, sample_schema(head)
        return self._head[1:]

    def _start(self, title: str, updates: Callable[[Job], _Updates]) -> None:
        """Work that a later call has replaced may still report. That is ignored."""
        self.cancel()
        self.trouble = None
        damaged: set[int | None] = set()

        def work(job: Job) -> None:
            for outcome, is_final in updates(job):
                self._browser.later(arrived, outcome, is_final, len(damaged - {None}))

        def arrived(outcome: Outcome, is_final: bool, damaged_spans: int) -> None:
            is_pending = outcome.review is None and outcome.can_be_judged
            # The last verdict stays up while the next is worked out, so that nothing flickers.
            if self._running is task and not (is_pending and self.worker.is_ready):
                self.outcome, self.is_final, self.damaged = outcome, is_final, damaged_spans
                self.parse_current()
                self._changed()

        def failed(error: TfrbrowseError) -> None:
            if self._running is task:
                was_stopped = isinstance(error, Cancelled)
                self.trouble = "Stopped. ctrl+r checks again." if was_stopped else str(error)
                self._changed()

        job = replace(
            self._browser.state.job(),
            workers=Workers(borrowed=self.worker),
            on_problem=lambda problem: damaged.add(problem.record),
        )
        task = self._running = self._browser.tasks.start_job(title, job, work, failed=failed)

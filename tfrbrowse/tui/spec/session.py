"""What the workbench knows, and the work behind it. The latest edit always wins."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from tfrbrowse.codec.tensorflow.parsing import Shown, tensors_of
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.errors import Cancelled, TfrbrowseError
from tfrbrowse.formats.source import Problem
from tfrbrowse.pipeline.executors.tensorflow_worker import TensorFlowWorker
from tfrbrowse.pipeline.executors.workers import Workers
from tfrbrowse.pipeline.job import Job
from tfrbrowse.specs import workbench
from tfrbrowse.specs.script import Script
from tfrbrowse.specs.workbench import Head, Outcome

if TYPE_CHECKING:
    from tfrbrowse.tui.app import Browser
    from tfrbrowse.tui.tasks import Task

#: The whole dataset is checked only once typing has stopped for this long.
_SETTLE_SECONDS = 0.4
_MOST_TENSORS = 200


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
        self.outcome = Outcome("")
        #: What runs the parse function, if not our own worker.
        self.python: str | None = None
        #: Why the latest work stopped short.
        self.trouble: str | None = None
        self.damaged = 0
        #: A record's number, and what the spec makes of it.
        self.tensors: tuple[int, list[Shown | str]] | None = None
        self._head: tuple[Dataset, Head] | None = None
        self._running: Task | None = None
        self._turn = 0
        self._parsing: Future[Any] | None = None

    def cancel(self) -> None:
        self._turn += 1
        if self._running:
            self._running.cancel()

    def check(self, source: str) -> None:
        script, name = Script(source, self.path, dict(self.settings)), self.name

        def work(job: Job, tell: Callable[..., None]) -> None:
            head = self._head_of(job)
            spans: set[int] = set()
            job = _noting(job, spans)
            for outcome in workbench.outcomes(job, head, script, name):
                skipped = head.damaged if head.is_everything else len(spans)
                tell(self._arrived, outcome, skipped)
                if outcome.review is None:
                    self.worker.make_way(job.cancelled)
                elif not outcome.is_final:
                    job.cancelled.wait(_SETTLE_SECONDS)
                job.stop_if_cancelled()

        self._start("checking the spec", work)

    def run(self, source: str, function: str) -> None:
        script = Script(source, self.path, dict(self.settings))
        given = self.name, function, self.python

        def work(job: Job, tell: Callable[..., None]) -> None:
            self.worker.make_way(job.cancelled)
            spans: set[int] = set()
            job = _noting(job, spans)
            outcome = workbench.outcome_of_run(job, self._head_of(job), script, *given)
            tell(self._arrived, outcome, len(spans))

        self._start(f"running {function}", work)

    def parse_current(self) -> None:
        """One record at a time, so that holding a cursor key down queues nothing."""
        state, outcome = self._browser.state, self.outcome
        record, number = state.record, state.number
        if outcome.review is None or outcome.found is None or record is None or number is None:
            self.tensors = None
            return
        if self._parsing and not self._parsing.done():
            return
        spec = outcome.found.spec.having(outcome.found.spec.entries[:_MOST_TENSORS])

        def arrived(future: Future[Any]) -> None:
            if not future.cancelled() and not future.exception():
                self.tensors = number, future.result()
            if (state.number, self.outcome.source) != (number, outcome.source):
                self.parse_current()
            self._changed()

        self._parsing = self.worker.submit(tensors_of, spec, record.payload)
        self._parsing.add_done_callback(lambda future: self._browser.later(arrived, future))

    def _head_of(self, job: Job) -> Head:
        if self._head is None or self._head[0] is not job.dataset:
            self._head = job.dataset, Head.of(job)
        return self._head[1]

    def _arrived(self, outcome: Outcome, damaged: int) -> None:
        is_pending = outcome.review is None and outcome.found and outcome.found.is_whole
        # The last verdict stays up for the moment that the next takes, so that nothing flickers.
        if not (is_pending and self.worker.is_ready):
            self.outcome, self.damaged = outcome, damaged
            self.parse_current()

    def _start(self, title: str, work: Callable[[Job, Callable[..., None]], None]) -> None:
        self.cancel()
        self.trouble = None
        turn, browser = self._turn, self._browser

        def if_current(callback: Callable[..., object], *arguments: Any) -> None:
            if turn == self._turn:
                callback(*arguments)
                self._changed()

        def tell(*call: Any) -> None:
            browser.later(if_current, *call)

        def failed(error: TfrbrowseError) -> None:
            said = "Stopped. ctrl+r checks again." if isinstance(error, Cancelled) else str(error)
            if_current(setattr, self, "trouble", said)

        job = replace(browser.state.job(), workers=Workers(borrowed=self.worker))
        self._running = browser.tasks.start_job(
            title, job, lambda job: work(job, tell), failed=failed
        )


def _noting(job: Job, damaged: set[int]) -> Job:
    """It goes on past damage, and keeps the numbers."""

    def note(problem: Problem) -> None:
        damaged.update(() if problem.record is None else [problem.record])

    return replace(job, on_problem=note)

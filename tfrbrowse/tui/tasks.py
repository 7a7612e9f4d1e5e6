"""The one way in which the browser works behind the screen: a task, in a thread of its own.

Tasks are started, and their callbacks run, on the UI thread. Only `work` runs elsewhere.
"""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Protocol, TypeVar

from textual.notifications import SeverityLevel

from tfrbrowse.errors import Cancelled, TfrbrowseError
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.progress import Progress

_Result = TypeVar("_Result")
Failed = Callable[[TfrbrowseError], object]
#: A job may have a notice for every record, and the screen has room for a few.
_MOST_NOTICES = 3
#: How long quitting waits for a cancelled job to end its workers, or to remove partial output.
_UNWIND_SECONDS, _PRECIOUS_UNWIND_SECONDS = 1, 5


class Screen(Protocol):
    """What tasks need of the app."""

    def later(self, callback: Callable[[], object], /) -> None: ...

    def say(self, *lines: str, severity: SeverityLevel = ...) -> None: ...


@dataclass(eq=False)
class BackgroundTask:
    work: Callable[[], Any]
    #: Is given the result of `work`.
    done: Callable[[Any], object] | None
    failed: Failed | None
    slot: Hashable
    delay: float
    #: A task with a title shows in the status line, and ctrl+c cancels it.
    title: str = ""
    #: Whether quitting should ask first.
    precious: bool = False
    cancelled: threading.Event = field(default_factory=threading.Event)
    progress: Progress = Progress(0, None)
    notices: list[str] = field(default_factory=list)
    #: Whether its callbacks are no longer wanted.
    is_dropped: bool = False
    thread: threading.Thread | None = None

    def cancel(self) -> None:
        """Asks the work to stop. `failed` then hears of `Cancelled`."""
        self.cancelled.set()


class Tasks:
    def __init__(self, screen: Screen, changed: Callable[[], None]) -> None:
        """`changed` is called, from any thread, when the status line has something new."""
        self._screen = screen
        self._changed = changed
        self._running: list[BackgroundTask] = []
        self._next_in_slot: dict[Hashable, BackgroundTask] = {}

    @property
    def jobs(self) -> list[BackgroundTask]:
        """The running tasks that the user is told about, the oldest first."""
        return [task for task in self._running if task.title and not task.is_dropped]

    def is_busy(self, slot: Hashable) -> bool:
        return any(task.slot == slot and not task.is_dropped for task in self._running)

    def start(
        self,
        work: Callable[[], _Result],
        done: Callable[[_Result], object] | None = None,
        *,
        failed: Failed | None = None,
        slot: Hashable = None,
        delay: float = 0,
    ) -> BackgroundTask:
        """Runs `work` after `delay` seconds. Without `failed`, an error becomes a notice.

        The tasks of one `slot` run one at a time, and only the newest waits for its turn. So a
        held key never builds up a queue. A widget usually gives itself as the slot.
        """
        return self._admit(BackgroundTask(work, done, failed, slot, delay))

    def start_job(
        self,
        title: str,
        job: Job,
        work: Callable[[Job], _Result],
        done: Callable[[_Result], object] | None = None,
        *,
        failed: Failed | None = None,
        progressed: Callable[[Progress], object] | None = None,
        precious: bool = False,
        slot: Hashable = None,
        delay: float = 0,
    ) -> BackgroundTask:
        """Runs `work(job)`, for a job from `state.job()`, with its progress in the status line.

        It takes the place of whatever runs in its `slot`.
        """

        def report(progress: Progress) -> None:
            task.progress = progress
            self._changed()
            if progressed:
                self._screen.later(lambda: None if task.is_dropped else progressed(progress))

        task = BackgroundTask(lambda: work(watched), done, failed, slot, delay, title, precious)
        task.cancelled = job.cancelled
        watched = replace(job, on_progress=report, notify=task.notices.append)
        if slot is not None:
            self.drop(slot)
        self._changed()
        return self._admit(task)

    def drop(self, slot: Hashable) -> None:
        """Cancels the slot's tasks. None of their callbacks will be called."""
        self._next_in_slot.pop(slot, None)
        for task in self._running:
            if task.slot == slot:
                task.is_dropped = True
                task.cancel()

    def close(self) -> None:
        """Cancels every task, and waits for the jobs to clean up."""
        self._next_in_slot.clear()
        for task in self._running:
            task.cancel()
        for task in self._running:
            if task.title and task.thread:
                task.thread.join(_PRECIOUS_UNWIND_SECONDS if task.precious else _UNWIND_SECONDS)

    def _admit(self, task: BackgroundTask) -> BackgroundTask:
        if task.slot is not None and self.is_busy(task.slot):
            self._next_in_slot[task.slot] = task
        else:
            self._running.append(task)
            task.thread = threading.Thread(target=self._work, args=[task], daemon=True)
            task.thread.start()
        return task

    def _work(self, task: BackgroundTask) -> None:
        try:
            if task.cancelled.wait(task.delay):
                raise Cancelled
            callback = partial(task.done or _ignore, task.work())
        except TfrbrowseError as error:
            callback = partial(task.failed or self._complain, error)
        except Exception as error:
            # A bug in this thread ends the app, as one in the UI thread would.
            self._screen.later(partial(_raise, error))
            return
        self._screen.later(partial(self._finish, task, callback))

    def _finish(self, task: BackgroundTask, callback: Callable[[], object]) -> None:
        self._running.remove(task)
        if task.is_dropped:
            return
        if following := self._next_in_slot.pop(task.slot, None):
            self._admit(following)
        notices = list(dict.fromkeys(task.notices))
        if len(notices) > _MOST_NOTICES:
            notices[_MOST_NOTICES:] = [f"…and {len(notices) - _MOST_NOTICES:,} more."]
        if notices:
            self._screen.say(*notices, severity="warning")
        callback()

    def _complain(self, error: TfrbrowseError) -> None:
        if not isinstance(error, Cancelled):
            self._screen.say(str(error), severity="error")


def _ignore(result: object) -> None:
    pass


def _raise(error: Exception) -> None:
    raise error

"""Decides where each call of a pass runs, keeps several under way, and gives them in order."""

import math
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple, Protocol, TypeVar

from tfrbrowse.errors import Cancelled, TfrbrowseError
from tfrbrowse.pipeline.executors.workers import Workers
from tfrbrowse.storage.tfrecord.scanning import BLOCK_BYTES

#: Below this many stored bytes of ordinary work, starting workers costs more than they save.
POOL_WORTH_BYTES = 24 << 20
#: Copying is bound by the memory and the disk. More threads would only hold more records.
_COPYING_THREADS = 2
#: This much ordinary work takes less time than the browser's screen can be kept waiting.
_UNNOTICED_BYTES = 256 << 10
_CANCEL_POLL_SECONDS = 0.05


class Parcel(Protocol):
    """What one call works on: a portion of a file, a segment, or several of those."""

    @property
    def stored_bytes(self) -> int: ...

    @property
    def is_brief(self) -> bool:
        """Whether reading it is a few megabytes for compiled code, with no wait for a network."""


_Parcel = TypeVar("_Parcel", bound=Parcel)
_Result = TypeVar("_Result")


class Load(NamedTuple):
    """The work of one pass, as far as the choice of workers needs to know it."""

    #: None if that is not known, or if the pass may end early.
    stored_bytes: int | None
    #: The size from which this kind of work pays for the start of workers.
    worth_bytes: int = POOL_WORTH_BYTES
    #: Whether threads can share it.
    releases_gil: bool = False
    #: Whether it costs less than its result's trip from another process.
    only_copies: bool = False
    needs_tensorflow: bool = False
    runs_user_code: bool = False


def inline_bytes(load: Load, workers: Workers) -> float:
    """How much of a pass runs in this process, before any goes to a worker. -1 is nothing."""
    if workers.borrowed or workers.scheduler:
        return -1
    if load.runs_user_code:
        # With -j 1 it stays here, where its prints are seen and a debugger works.
        return math.inf if workers.jobs == 1 and workers.are_local else -1
    is_ordinary = load.worth_bytes == POOL_WORTH_BYTES
    if workers.isolated:
        return _UNNOTICED_BYTES if is_ordinary and not load.needs_tensorflow else -1
    is_small = load.stored_bytes is not None and load.stored_bytes < load.worth_bytes
    if is_small or workers.count == 1:
        return math.inf
    if load.stored_bytes is None:
        return load.worth_bytes
    # One block here shows the first records while the workers start. Work that is costly to
    # start, such as TensorFlow's, is not started here as well.
    return BLOCK_BYTES if is_ordinary else -1


class Dispatcher:
    """Use it in a `with`. Leaving ends whatever still runs."""

    def __init__(self, workers: Workers, load: Load, cancelled: threading.Event) -> None:
        self._workers = workers
        self._cancelled = cancelled
        self._inline_bytes = inline_bytes(load, workers)
        self._only_copies = load.only_copies and workers.are_local
        self._suits_threads = self._only_copies or (load.releases_gil and workers.are_local)
        self._executor: Executor | None = None
        self._threads: Executor | None = None
        #: How many calls may be under way beyond the one that is waited for.
        self._window = 0
        self._cleanup = ExitStack()

    def __enter__(self) -> "Dispatcher":
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    @property
    def may_use_workers(self) -> bool:
        return self._inline_bytes < math.inf and not self._only_copies

    def warm_up(self, task: object) -> None:
        """Has the workers start, and import what `task` needs, while the first block runs here."""
        if self._inline_bytes == BLOCK_BYTES and not self._suits_threads:
            for _ in range(self._workers.count):
                self._started_executor().submit(bool, task)

    def in_order(
        self, items: Iterable[_Parcel], call_for: Callable[[_Parcel], Callable[[], _Result]]
    ) -> Iterator[tuple[_Parcel, Callable[[], _Result]]]:
        """Each item, with a function that gives the result of its call."""
        running: deque[tuple[_Parcel, Future[_Result]]] = deque()

        def oldest() -> tuple[_Parcel, Callable[[], _Result]]:
            item, future = running.popleft()
            return item, partial(result_of, future, self._cancelled)

        failure = None
        try:
            for item in items:
                if self._runs_here(item):
                    while running:
                        yield oldest()
                    yield item, call_for(item)
                    continue
                running.append((item, self._submit(item, call_for(item))))
                while running and (len(running) > self._window or running[0][1].done()):
                    yield oldest()
        except TfrbrowseError as error:
            # A file that cannot be opened does not hide the records before it.
            failure = error
        while running:
            yield oldest()
        if failure:
            raise failure

    def run(self, item: Parcel, call: Callable[[], _Result]) -> _Result:
        """One call out of turn."""
        if self._runs_here(item):
            return call()
        return result_of(self._submit(item, call), self._cancelled)

    def _runs_here(self, item: Parcel) -> bool:
        stop_if_set(self._cancelled)
        self._inline_bytes -= item.stored_bytes
        return self._inline_bytes >= 0 or (self._only_copies and not item.is_brief)

    def _submit(self, item: Parcel, call: Callable[[], _Result]) -> Future[_Result]:
        # Threads start at once and copy no results. But they cannot be killed, so each of their
        # calls must be brief.
        if self._suits_threads and item.is_brief:
            return self._started_threads().submit(call)
        return self._started_executor().submit(call)

    def _started_threads(self) -> Executor:
        if self._threads is None:
            count = _COPYING_THREADS if self._only_copies else self._workers.count
            self._threads = ThreadPoolExecutor(count)
            self._cleanup.callback(self._threads.shutdown, cancel_futures=True)
            self._window = 2 * count
        return self._threads

    def _started_executor(self) -> Executor:
        if self._executor is None:
            self._executor, width = self._cleanup.enter_context(self._workers.start())
            # A borrowed worker gets one call at a time, so that a cancel soon frees it.
            self._window = 0 if self._workers.borrowed else 2 * width
        return self._executor


def result_of(future: Future[_Result], cancelled: threading.Event) -> _Result:
    stop_if_set(cancelled)
    while not wait([future], timeout=_CANCEL_POLL_SECONDS).done:
        stop_if_set(cancelled)
    try:
        return future.result()
    except BrokenExecutor as error:
        raise TfrbrowseError(
            "A worker process died, perhaps for lack of memory. Try again with --jobs 1."
        ) from error


def stop_if_set(cancelled: threading.Event) -> None:
    if cancelled.is_set():
        raise Cancelled("Cancelled.")

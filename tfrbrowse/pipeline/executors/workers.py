"""Where tasks run: in this process, in a pool of processes, or on a Dask cluster."""

import fcntl
import math
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, InvalidStateError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from tfrbrowse.codec.tensorflow.runtime import keep_quiet
from tfrbrowse.options import Options, choice, count, text

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_PIPE_BYTES = 1 << 20
# Each worker gets one core, so its libraries should not each start a thread for every core.
_ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "TF_NUM_INTRAOP_THREADS"], "1"
)


@dataclass(frozen=True, kw_only=True)
class WorkOptions(Options):
    heading = "Workers"

    jobs: int | None = count("Workers; by default one a core.", "-j", least=1)
    scheduler: str | None = text("ADDRESS", "Run on this Dask cluster.", excludes=("jobs",))
    engine: str = choice(["kernel", "tensorflow"], "What decodes the values.", default="kernel")


@dataclass(frozen=True)
class Workers:
    #: Processes; None for one on each core.
    jobs: int | None = None
    scheduler: str | None = None
    #: Keep all but the smallest work out of this process, which has a screen to draw.
    isolated: bool = False
    #: A running executor to use for every task, and to leave running.
    borrowed: Executor | None = None

    @property
    def count(self) -> int:
        if self.jobs:
            return self.jobs
        from loky import cpu_count  # It knows of a container's quota, and is slow to import.

        return cpu_count()

    @property
    def are_local(self) -> bool:
        """Whether threads of this process may stand in for them."""
        return not (self.scheduler or self.isolated or self.borrowed)

    @contextmanager
    def start(self) -> Iterator[tuple[Executor, int]]:
        """An executor, and how many tasks it runs at once. Leaving ends what still runs."""
        if self.borrowed:
            yield self.borrowed, 1
        elif self.scheduler:
            from tfrbrowse.pipeline.executors.cluster import connect

            with connect(self.scheduler) as cluster:
                yield cluster
        else:
            pool = ProcessPool(self.count)
            try:
                yield pool, self.count
            finally:
                pool.shutdown()


class ProcessPool(Executor):
    """Silent processes that end with their parent, and need no __main__ guard in its script."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._pool: Any = None
        # A signal's exception in the midst of starting a process would leave the pool deadlocked.
        # It is raised in the main thread only, so another one does the starting.
        self._starter = ThreadPoolExecutor(1)

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return self._starter.submit(self._submit, fn, args, kwargs).result()

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        self._starter.shutdown()
        if self._pool:
            self._pool.shutdown(wait=wait, kill_workers=cancel_futures)

    def _submit(self, fn: Callable[..., Any], args: Any, kwargs: Any) -> Future[Any]:
        self._pool = self._pool or _loky_pool(self._size)
        future = self._pool.submit(fn, *args, **kwargs)
        # On shutdown loky fails each waiting future, and trips over one that was cancelled.
        future.set_exception = partial(_unless_cancelled, future.set_exception)
        future.add_done_callback(_unwrap)
        return future


def _unwrap(future: Future[Any]) -> None:
    """The wrapper makes a cycle, which would keep each result until the next collection."""
    if not future.cancelled():
        del future.set_exception


def _unless_cancelled(set_exception: Callable[[Exception], None], error: Exception) -> None:
    with suppress(InvalidStateError):
        set_exception(error)


def _loky_pool(size: int) -> Any:
    """Its processes inherit this thread's mask, so signals reach only the parent, who ends them."""
    from multiprocessing import resource_tracker

    import loky

    signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
    # Starting a tracker clears part of the mask, so both start now and not with the first worker.
    resource_tracker.ensure_running()
    pool = loky.ProcessPoolExecutor(
        size, initializer=_settle, initargs=(os.getpid(),), env=_ONE_THREAD
    )
    signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
    # In the default 64 KB, a worker would stand waiting many times for each result to be read.
    with suppress(AttributeError, OSError):  # Only Linux can widen a pipe.
        fcntl.fcntl(pool._result_queue._reader, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    return pool


def _settle(parent: int) -> None:
    from loky import process_executor

    # loky would take the import of TensorFlow for a leak, or collect its garbage every second.
    process_executor._MEMORY_LEAK_CHECK_DELAY = math.inf
    keep_quiet()
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)
    # The browser's key presses come before bulk work.
    os.nice(5)
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.25)
    os._exit(1)

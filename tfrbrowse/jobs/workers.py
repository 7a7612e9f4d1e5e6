"""Where tasks run: in this process, in a pool of processes, or on a Dask cluster."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from tfrbrowse.codec.runtime import keep_quiet

# Each worker gets one core, so its libraries should not each start a thread for every core.
_ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS", "TF_NUM_INTRAOP_THREADS"], "1"
)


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
        usable = getattr(os, "sched_getaffinity", None)
        return len(usable(0)) if usable else os.cpu_count() or 1

    @contextmanager
    def start(self) -> Iterator[tuple[Executor, int]]:
        """An executor, and how many tasks it runs at once. Leaving ends what still runs."""
        if self.borrowed:
            yield self.borrowed, 1
        elif self.scheduler:
            from tfrbrowse.jobs.cluster import connect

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
        from loky import ProcessPoolExecutor

        self._pool = ProcessPoolExecutor(
            size, initializer=_settle, initargs=(os.getpid(),), env=_ONE_THREAD
        )

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        # Workers start here and inherit the mask, so Ctrl-C never reaches one, even as it starts.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            return self._pool.submit(fn, *args, **kwargs)
        except BrokenExecutor as error:
            # Whoever waits for a result hears of it, whenever the worker died.
            failed: Future[Any] = Future()
            failed.set_exception(error)
            return failed
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        self._pool.shutdown(wait=wait, kill_workers=cancel_futures)


def _settle(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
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

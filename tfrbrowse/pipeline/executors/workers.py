"""Where tasks run: in this process, in a pool of processes, or on a Dask cluster."""

import math
import os
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache

from tfrbrowse.options import Options, choice, count, text

#: A task that has lost this many workers is taken to be the cause.
_TRIES = 3
#: Where a container's CPU quota and its period are, in versions 2 and 1 of Linux's cgroups.
_QUOTA_FILES = (
    ["/sys/fs/cgroup/cpu.max"],
    ["/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "/sys/fs/cgroup/cpu/cpu.cfs_period_us"],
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
        return self.jobs or usable_cores()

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
            from tfrbrowse.pipeline.executors.pool import ProcessPool

            pool = ProcessPool(self.count, _TRIES)
            try:
                yield pool, self.count
            finally:
                pool.shutdown()


@cache
def usable_cores() -> int:
    """Those that this process may run on, within its container's quota."""
    is_linux = hasattr(os, "sched_getaffinity")
    cores = len(os.sched_getaffinity(0)) if is_linux else os.cpu_count() or 1
    for names in _QUOTA_FILES:
        # Without a quota the files are absent, or say "max" or -1.
        with suppress(OSError, ValueError):
            quota, period = map(int, [word for name in names for word in _words_in(name)])
            if quota > 0:
                return min(cores, math.ceil(quota / period))
    return cores


def _words_in(path: str) -> list[str]:
    with open(path) as file:
        return file.read().split()

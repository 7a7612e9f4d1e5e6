"""One long-lived process for TensorFlow, so that the browser never waits for it or dies of it."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future, wait
from typing import Any

from tfrbrowse.codec.tensorflow.runtime import tensorflow
from tfrbrowse.pipeline.executors.pool import ProcessPool

#: Work that nobody waits for any more gets this long to end, and is then taken to be stuck.
PATIENCE_SECONDS = 5.0


class TensorFlowWorker(Executor):
    """Starts on first use, and again after it dies or is killed. Safe to share between threads."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._pool: ProcessPool | None = None
        self._import: Future[None] | None = None
        self._pending: list[Future[Any]] = []
        self._closed = False

    @property
    def is_ready(self) -> bool:
        return self._import is not None and self._import.done()

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        with self._lock:
            if self._closed:
                # Whoever asks is about to be cancelled too.
                return Future()
            if self._pool and self._pool.has_dead_worker:
                self._kill()
            future = self._started().submit(fn, *args, **kwargs)
            self._pending = [earlier for earlier in self._pending if not earlier.done()] + [future]
            return future

    def make_way(self, cancelled: threading.Event) -> None:
        """Waits for earlier work to end, and kills the process if it does not."""
        earlier, deadline = list(self._pending), time.monotonic() + PATIENCE_SECONDS
        while wait(earlier, timeout=0.05).not_done and not cancelled.is_set():
            earlier = [future for future in earlier if not future.done()]
            if not self.is_ready:
                deadline = time.monotonic() + PATIENCE_SECONDS
            elif time.monotonic() > deadline:
                self._kill()
                return

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        with self._lock:
            self._closed = True
            self._kill()

    def _started(self) -> ProcessPool:
        if self._pool is None:
            self._pool = ProcessPool(1)
            self._import = self._pool.submit(_import_tensorflow)
        return self._pool

    def _kill(self) -> None:
        with self._lock:
            pool, self._pool, self._import, self._pending = self._pool, None, None, []
            if pool:
                pool.shutdown()


def _import_tensorflow() -> None:
    tensorflow()

"""A pool of silent processes that end with their parent, and need no __main__ guard in its script.

Each worker has pipes of its own, so its death is always seen as the end of a pipe. The pools of
multiprocessing and loky share one pipe, and wait for ever if a worker dies in the midst of a reply.
"""

import fcntl
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, BinaryIO

import cloudpickle

from tfrbrowse.codec.tensorflow.runtime import quiet_environment

#: In the default 64 KB, a worker would stand waiting many times for each result to be read.
_PIPE_BYTES = 1 << 20
_LENGTH_BYTES = 8
#: A worker's next task waits in its pipe, so that it never waits for this process.
_TASKS_PER_WORKER = 2
#: Each worker gets one core, so its libraries should not each start a thread for every core.
_ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "TF_NUM_INTRAOP_THREADS"], "1"
)
_WORKER_PROGRAM = f"import sys; sys.path[:] = sys.argv[4:]; from {__name__} import serve; serve()"


class ProcessPool(Executor):
    def __init__(self, size: int, tries: int = 1) -> None:
        """A task whose worker dies is given to a new one, until it has had so many `tries`."""
        self._size = size
        self._tries = tries
        self._threads = ThreadPoolExecutor(_TASKS_PER_WORKER * size)
        self._workers: list[_Worker] = []
        self._choosing = threading.Lock()
        self._is_closed = False

    @property
    def has_dead_worker(self) -> bool:
        return any(not worker.is_alive for worker in self._workers)

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return self._threads.submit(self._run, cloudpickle.dumps((fn, args, kwargs)))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        """Whatever still runs is killed, and fails as BrokenExecutor."""
        with self._choosing:
            self._is_closed = True
        for worker in self._workers:
            worker.kill()
        self._threads.shutdown(wait)

    def _run(self, task: bytes) -> Any:
        for _ in range(self._tries):
            worker = self._least_busy()
            reply = worker.exchange(task)
            with self._choosing:
                worker.tasks -= 1
            if reply is not None:
                result, remote_traceback = pickle.loads(reply)
                if remote_traceback:
                    raise result from RuntimeError(remote_traceback)
                return result
        raise BrokenExecutor("A worker process died.")

    def _least_busy(self) -> "_Worker":
        with self._choosing:
            if self._is_closed:
                raise BrokenExecutor("The pool has been shut down.")
            self._workers = [worker for worker in self._workers if worker.is_alive]
            if len(self._workers) < self._size and all(worker.tasks for worker in self._workers):
                self._workers.append(_Worker())
            worker = min(self._workers, key=lambda worker: worker.tasks)
            worker.tasks += 1
            return worker


class _Worker:
    """One process, as its parent sees it."""

    def __init__(self) -> None:
        #: How many it has been given and has not answered.
        self.tasks = 0
        self._sending, self._receiving = threading.Lock(), threading.Lock()
        (their_tasks, our_tasks), (our_replies, their_replies) = os.pipe(), os.pipe()
        self._tasks, self._replies = os.fdopen(our_tasks, "wb", 0), os.fdopen(our_replies, "rb")
        with suppress(AttributeError, OSError):  # Only Linux can widen a pipe.
            fcntl.fcntl(our_replies, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        arguments = map(str, [os.getpid(), their_tasks, their_replies, *sys.path])
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-c", _WORKER_PROGRAM, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=(their_tasks, their_replies),
                env={**os.environ, **quiet_environment(), **_ONE_THREAD},
                # So Ctrl-C and a hang-up reach only the parent, who cleans up and ends the workers.
                start_new_session=True,
            )
        finally:
            os.close(their_tasks)
            os.close(their_replies)

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def exchange(self, task: bytes) -> bytes | None:
        """The reply, or None if the process has died."""
        # Replies come in the order of the tasks, so the sender of one is the next to receive.
        with self._sending:
            with suppress(BrokenPipeError):
                _send(self._tasks, task)
            self._receiving.acquire()
        try:
            reply = _receive(self._replies)
        finally:
            self._receiving.release()
        if reply is None:
            self.kill()
        return reply

    def kill(self) -> None:
        """With whatever it has started."""
        if self.is_alive:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()

    def __del__(self) -> None:
        self._tasks.close()
        self._replies.close()


def serve() -> None:
    """The whole life of a worker."""
    parent, *pipes = map(int, sys.argv[1:4])
    del sys.argv[1:]
    for descriptor in pipes:
        os.set_inheritable(descriptor, False)
    # The browser's key presses come before bulk work.
    os.nice(5)
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    with open(pipes[0], "rb") as tasks, open(pipes[1], "wb", 0) as replies:
        while task := _receive(tasks):
            _send(replies, _reply_to(task))


def _reply_to(task: bytes) -> bytes:
    """A result and None, or an exception and its traceback."""
    try:
        function, arguments, keywords = pickle.loads(task)
        return cloudpickle.dumps((function(*arguments, **keywords), None))
    except BaseException as error:
        text = traceback.format_exc()
        with suppress(Exception):
            pickle.loads(reply := cloudpickle.dumps((error, text)))
            return reply
        return pickle.dumps((RuntimeError(repr(error)), text))


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.25)
    os._exit(1)


def _send(pipe: BinaryIO, message: bytes) -> None:
    for part in len(message).to_bytes(_LENGTH_BYTES, "little"), message:
        unsent = memoryview(part)
        while unsent:
            unsent = unsent[pipe.write(unsent) :]


def _receive(pipe: BinaryIO) -> bytes | None:
    head = pipe.read(_LENGTH_BYTES)
    length = int.from_bytes(head, "little")
    message = pipe.read(length)
    return message if len(head) == _LENGTH_BYTES and len(message) == length else None

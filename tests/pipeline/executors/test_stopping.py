import os
import signal
import subprocess
import time
from functools import partial

import psutil
import pytest

from tests.pipeline.processes import assert_all_end, bytes_in, workers_of
from tests.pipeline.work import fatal
from tests.storage.remote.servers import wait_for
from tests.support import TFRBROWSE, write
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.errors import TfrbrowseError
from tfrbrowse.pipeline.executors.pool import ProcessPool
from tfrbrowse.pipeline.executors.workers import Workers
from tfrbrowse.pipeline.job import Job

#: Unlike JSON Lines, which threads write, this takes worker processes.
IN_PROCESSES = ["--to", "pbtxt", "--jobs", "2"]


@pytest.fixture(scope="module")
def endless(tmp_path_factory):
    """One file many times over: far more than any test waits for."""
    path = tmp_path_factory.mktemp("endless") / "data.tfrecord"
    return [write(path, [{"id": n, "text": "word " * 200} for n in range(2000)])] * 2000


@pytest.mark.parametrize(
    ("number", "whole_group", "moment"),
    [
        (signal.SIGINT, True, "starting"),
        (signal.SIGINT, True, "working"),
        (signal.SIGTERM, False, "working"),
        (signal.SIGTERM, True, "working"),
        (signal.SIGHUP, True, "starting"),
        (signal.SIGHUP, True, "working"),
    ],
)
def test_a_signal_leaves_no_worker_file_or_traceback(
    endless, tmp_path, number, whole_group, moment
):
    command = [*TFRBROWSE, "convert", *endless, "-o", tmp_path / "out", *IN_PROCESSES]
    # Under nohup, or in the background, the signal would be inherited as ignored.
    heed = partial(signal.signal, number, signal.SIG_DFL)
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, start_new_session=True, preexec_fn=heed
    ) as process:
        family = [psutil.Process(process.pid)]
        try:
            wait_for(lambda: len(workers_of(process.pid)) == 2, "the workers")
            if moment == "working":
                wait_for(lambda: bytes_in(tmp_path) > 9e6, "output")
            family += family[0].children(recursive=True)
            (os.killpg if whole_group else os.kill)(process.pid, number)
            _, said = process.communicate(timeout=60)
        finally:
            assert_all_end(family)
    assert (process.returncode, said.strip()) == (128 + number, b"")
    assert not os.listdir(tmp_path)


def test_a_signal_ends_a_job_in_threads_too(endless, tmp_path):
    command = [*TFRBROWSE, "convert", *endless, "-o", tmp_path / "out.jsonl", "--jobs", "2"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        try:
            wait_for(lambda: bytes_in(tmp_path) > 9e6, "output")
            assert not workers_of(process.pid)
        finally:
            process.terminate()
        assert (process.stderr.read(), process.wait(60)) == (b"", 128 + signal.SIGTERM)
    assert not os.listdir(tmp_path)


def test_workers_end_even_if_their_parent_is_killed(endless):
    command = [*TFRBROWSE, "cat", *endless, *IN_PROCESSES]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: len(workers_of(process.pid)) == 2, "the workers")
            family = psutil.Process(process.pid).children(recursive=True)
        finally:
            process.kill()
    assert_all_end(family)


def test_a_closed_pipe_ends_the_workers_quietly(endless):
    command = [*TFRBROWSE, "cat", *endless, *IN_PROCESSES]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.read(9_000_000)
        workers = workers_of(process.pid)
        process.stdout.close()
        assert (process.stderr.read(), process.wait(60), len(workers)) == (b"", 0, 2)
    assert_all_end(workers)


def test_a_worker_that_dies_is_reported(endless):
    job = Job(Dataset([str(endless[0])] * 9), workers=Workers(2))
    with pytest.raises(TfrbrowseError, match="A worker process died"):
        list(job.map(fatal, pool_worth_bytes=0))


def test_a_pool_with_cancelled_tasks_still_ends_its_worker():
    pool = ProcessPool(1)
    worker = psutil.Process(pool.submit(os.getpid).result(60))
    futures = [pool.submit(time.sleep, 600) for _ in range(9)]
    assert futures[-1].cancel()
    pool.shutdown(wait=False)
    assert_all_end([worker])

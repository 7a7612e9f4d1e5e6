"""How many workers there are, what becomes of their tasks, and when threads stand in for them."""

import os
import threading
from functools import partial

import pytest

from tests import support
from tests.pipeline.work import fatal_once
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.formats.tfrecord import source
from tfrbrowse.pipeline.executors import workers
from tfrbrowse.pipeline.executors.pool import ProcessPool
from tfrbrowse.pipeline.executors.workers import Workers
from tfrbrowse.pipeline.job import Job


@pytest.mark.parametrize(("quota", "cores"), [("250000 100000", 3), ("max 100000", 37)])
def test_the_cores_are_counted_within_a_containers_quota(tmp_path, monkeypatch, quota, cores):
    (tmp_path / "cpu.max").write_text(quota)
    monkeypatch.setattr(workers, "_QUOTA_FILES", ([tmp_path / "cpu.max"],))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(37), raising=False)
    assert workers.usable_cores.__wrapped__() == cores


def test_a_pool_gives_each_task_its_own_result_or_error():
    pool = ProcessPool(2)
    try:
        futures = [pool.submit(lambda data: data * 2, bytes([n]) * 100_000 * n) for n in range(20)]
        for number, future in enumerate(futures):
            assert future.result(60) == bytes([number]) * 200_000 * number
        with pytest.raises(ZeroDivisionError):
            pool.submit(divmod, 1, 0).result(60)
        with pytest.raises(TypeError, match="pickle"):
            pool.submit(threading.Lock).result(60)
    finally:
        pool.shutdown()


def test_a_worker_that_dies_in_the_midst_of_a_reply_loses_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 300)
    payloads = [support.example({"id": n}) for n in range(200)]
    job = Job(Dataset([str(support.write(tmp_path / "data", payloads))]), workers=Workers(2))
    results = job.map(partial(fatal_once, tmp_path / "died"), pool_worth_bytes=0)
    assert [payload for _, part in results for payload in part] == payloads
    assert (tmp_path / "died").exists()


def test_work_in_the_kernel_is_shared_among_threads_and_stays_in_order(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 300)
    payloads = [support.example({"id": n}) for n in range(200)]
    job = Job(Dataset([str(support.write(tmp_path / "data", payloads))]), workers=Workers(2))

    def work(chunk):
        return threading.current_thread(), chunk.payloads

    work.releases_gil = True
    results = [result for _, result in job.map(work, pool_worth_bytes=1)]
    assert [payload for _, part in results for payload in part] == payloads
    threads = {thread for thread, _ in results}
    assert threading.main_thread() not in threads
    assert not any(thread.is_alive() for thread in threads)

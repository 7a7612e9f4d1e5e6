import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from tests.pipeline.conftest import records
from tests.pipeline.work import held_up
from tests.storage.remote.servers import LOOPBACK, free_ports, wait_for
from tfrbrowse.codec.payloads import Payloads
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.errors import UsageError
from tfrbrowse.pipeline.executors import cluster as clusters
from tfrbrowse.pipeline.executors.workers import Workers
from tfrbrowse.pipeline.job import Job


def run_and_kill(cluster, shards, folder, victims):
    """Kills processes once both workers are in the middle of a task."""
    folder.mkdir()
    dataset = Dataset([str(shards / "train-00000-of-00004")])
    job = Job(dataset, workers=Workers(scheduler=cluster.address))
    with ThreadPoolExecutor(1) as thread:
        results = thread.submit(list, job.map(partial(held_up, folder / "gate")))
        try:
            wait_for(lambda: len(list(folder.glob("pid-*"))) == 2, "two busy workers")
            for victim in victims:
                victim.kill()
                victim.wait()
            (folder / "gate").touch()
            return [payload for _, payloads in results.result(120) for payload in payloads]
        finally:
            job.cancelled.set()


def test_a_worker_killed_mid_job_loses_nothing(own_cluster, shards, small_pieces, tmp_path):
    found = run_and_kill(own_cluster, shards, tmp_path / "job", own_cluster.workers[:1])
    assert found == list(records(0))


def test_a_job_does_not_wait_for_ever_on_a_cluster_that_has_lost_its_workers(
    own_cluster, shards, small_pieces, tmp_path, monkeypatch, cli
):
    monkeypatch.setattr(clusters, "VACANT_SECONDS", 1)
    with pytest.raises(UsageError, match="has no workers"):
        run_and_kill(own_cluster, shards, tmp_path / "job", own_cluster.workers)
    ran = cli("verify", shards, "--scheduler", own_cluster.address)
    assert ran.status == 2 and "has no workers" in ran.err


def test_a_lost_scheduler_is_named(own_cluster, shards, small_pieces, tmp_path):
    with pytest.raises(UsageError, match="went away"):
        run_and_kill(own_cluster, shards, tmp_path / "job", [own_cluster.scheduler])


def test_a_wrong_address_is_named(cli, shards, monkeypatch):
    monkeypatch.setattr(clusters, "CONNECT_SECONDS", 0.5)
    for address in (f"tcp://{LOOPBACK}:{free_ports(1)[0]}", f"nonsense://{LOOPBACK}"):
        ran = cli("verify", shards, "--scheduler", address)
        assert (ran.status, ran.err.count("\n")) == (2, 1)
        assert f"No Dask scheduler answers at {address}" in ran.err


def test_a_missing_extra_is_named(cli, shards, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    ran = cli("verify", shards, "--scheduler", f"tcp://{LOOPBACK}:1")
    assert ran.status == 2 and "pip install '.[dask]'" in ran.err


MENDING = ["--skip-damaged", "--unique", "--shuffle", "--shards", 8]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_workers_write_their_own_shards_though_one_is_killed(
    cli, own_cluster, shards, small_buckets, tmp_path, monkeypatch
):
    (alone := tmp_path / "alone").mkdir()
    (shared := tmp_path / "shared").mkdir()
    assert cli("convert", shards, *MENDING, "-o", alone / "a", "-j", 1).status == 0

    def kill_midway():
        wait_for(lambda: len(list(shared.glob(".*/*"))) > 3, "the first spill files")
        own_cluster.workers[0].kill()

    def forbidden(*arguments):
        raise AssertionError("a record passed through the client")

    # The client does look at the first few records, to tell Examples from other messages.
    monkeypatch.setattr(Dataset, "layout", None)
    monkeypatch.setattr(Payloads, "__init__", forbidden)
    with ThreadPoolExecutor(1) as thread:
        killed = thread.submit(kill_midway)
        ran = cli(
            "convert", shards, *MENDING, "-o", shared / "a", "--scheduler", own_cluster.address
        )
        killed.result()
    assert ran.status == 0, ran.err
    assert contents(shared) == contents(alone)

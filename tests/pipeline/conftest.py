import gzip
import resource
from contextlib import contextmanager

import pytest

from tests.storage.remote.servers import dask_cluster
from tests.support import example
from tfrbrowse.storage.tfrecord.framing import frame

SHARD_RECORDS = 1500


def records(shard):
    """Every seventh holds frames of its own, where a worker could take up the wrong thread."""
    for row in range(SHARD_RECORDS):
        number = shard * SHARD_RECORDS + row
        inner = frame([b"decoy"] * 40) if number % 7 == 0 else b"plain"
        yield example({"id": number, "label": number % 5, "score": number / 8, "inner": inner})


@pytest.fixture(scope="package")
def shards(tmp_path_factory):
    """A plain shard, a gzip one, an empty one, and one with a flipped bit and a hole."""
    folder = tmp_path_factory.mktemp("shards")
    damaged = bytearray(frame(records(2)))
    damaged[70_000] ^= 1
    damaged[120_000:140_000] = bytes(20_000)
    for shard, data in enumerate(
        [frame(records(0)), gzip.compress(frame(records(1))), b"", damaged]
    ):
        (folder / f"train-{shard:05}-of-00004").write_bytes(data)
    return folder


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr("tfrbrowse.formats.tfrecord.source.BLOCK_BYTES", 32 << 10)


@pytest.fixture
def small_buckets(small_pieces, monkeypatch):
    monkeypatch.setattr("tfrbrowse.pipeline.stages.arranging.reordering.BUCKET_BYTES", 128 << 10)


@pytest.fixture
def little_memory(small_pieces, monkeypatch):
    """So that a small file is spilled, and dealt into buckets twice over."""
    monkeypatch.setattr("tfrbrowse.pipeline.spilling.partitions.HELD_BYTES", 2000)
    monkeypatch.setattr("tfrbrowse.pipeline.stages.arranging.reordering.BUCKET_BYTES", 12 << 10)
    monkeypatch.setattr("tfrbrowse.pipeline.stages.arranging.reordering.MOST_BUCKETS", 4)


@pytest.fixture
def file_size_limit():
    """Stands in for a full disk."""

    @contextmanager
    def limited(size):
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    return limited


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with dask_cluster(tmp_path_factory.mktemp("dask"), 2) as started:
        yield started


@pytest.fixture
def own_cluster(tmp_path):
    """For a test that breaks it."""
    with dask_cluster(tmp_path, 2) as started:
        yield started

"""A bucket as the folder that workers share."""

import pytest

from tests.storage.remote.servers import dask_cluster
from tests.storage.remote.test_writing import stored
from tests.support import write


@pytest.fixture
def source(tmp_path):
    return write(tmp_path / "in.gz", [{"id": number % 40} for number in range(50)], "gzip")


def test_workers_spill_and_write_to_a_bucket(s3, cli, source, tmp_path):
    options = ["--unique", "--shuffle", "--split-into", "a=75,b=25", "--shards", 2]
    (local := tmp_path / "local").mkdir()
    assert cli("convert", source, *options, "-o", local / "{split}").status == 0
    with dask_cluster(tmp_path, 1) as cluster:
        options += ["--scheduler", cluster.address]
        ran = cli("convert", source, *options, "-o", f"{s3.url}/{{split}}")
    assert ran.status == 0, ran.err
    assert stored(s3) == {path.name: path.read_bytes() for path in local.iterdir()}

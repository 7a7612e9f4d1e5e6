import pytest

from tfrbrowse.pipeline import counting
from tfrbrowse.pipeline.executors import dispatcher
from tfrbrowse.pipeline.executors.pool import ProcessPool
from tfrbrowse.pipeline.executors.workers import Workers

SPEC = '{"id": tf.io.FixedLenFeature([], tf.int64), "label": tf.io.FixedLenFeature([2], tf.int64)}'
COMMANDS = {
    "cat": ["cat", "--skip-damaged"],
    "cat to the damage": ["cat", "-k", "id"],
    "filter": ["cat", "--skip-damaged", "-w", "label == 3 and score > 20", "--to", "tree"],
    "limited filter": ["cat", "-w", "label == 1", "-n", 400, "-k", "id"],
    "count": ["count", "--skip-damaged", "--per-file"],
    "schema": ["schema", "--all", "--skip-damaged", "--json"],
    "verify": ["verify", "--json"],
    "stats": ["stats", "--skip-damaged", "--json"],
    "convert": ["convert", "--skip-damaged", "-o", "-", "--to", "tfrecord"],
    "convert to CSV": ["convert", "--skip-damaged", "-o", "-", "--to", "csv", "-k", "id,score"],
    "shuffle": ["cat", "--skip-damaged", "--unique", "--identity", "score", "--shuffle"],
    "sort": ["cat", "--skip-damaged", "--sort", "label", "--put", "x=id * 2", "-k", "x"],
}


@pytest.fixture(scope="module")
def processes():
    pool = ProcessPool(2)
    yield pool
    pool.shutdown()


@pytest.fixture
def pooled(cli, processes, monkeypatch):
    """Runs a command on two worker processes, small as its input is."""

    class Shared:
        def __init__(self, size, tries):
            self.shutdown = lambda: None

        def submit(self, *call):
            submitted.append(call)
            return processes.submit(*call)

    def run(*arguments):
        with monkeypatch.context() as patch:
            patch.setattr("tfrbrowse.pipeline.executors.pool.ProcessPool", Shared)
            patch.setattr(dispatcher, "inline_bytes", lambda *_: -1)
            patch.setattr(Workers, "are_local", False)
            patch.setattr(counting, "_SMALL_FILE_BYTES", 0)
            ran = cli(*arguments, "--jobs", 2)
        # A count shares its files among threads.
        assert len(submitted) > 2 or arguments[0] == "count"
        return ran

    submitted = []
    return run


@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_one_core_a_pool_and_a_cluster_agree(cli, pooled, cluster, shards, small_buckets, command):
    alone = cli(*command, shards, "--jobs", 1)
    assert alone.data and alone.status < 2, alone.err
    assert pooled(*command, shards) == alone
    assert cli(*command, shards, "--scheduler", cluster.address) == alone


@pytest.mark.parametrize("name", ["cat", "cat to the damage", "verify", "convert"])
def test_threads_agree_too(cli, shards, small_pieces, monkeypatch, name):
    alone = cli(*COMMANDS[name], shards, "--jobs", 1)
    monkeypatch.setattr(dispatcher, "inline_bytes", lambda *_: -1)
    assert cli(*COMMANDS[name], shards, "--jobs", 3) == alone


def test_a_check_agrees_too(tf, cli, pooled, cluster, shards, small_pieces, tmp_path):
    (tmp_path / "spec.py").write_text(SPEC)
    command = ["check", shards, "--spec", tmp_path / "spec.py", "--skip-damaged", "--json"]
    alone = cli(*command, "--jobs", 1)
    assert alone.status == 1 and b'"label"' in alone.data
    assert pooled(*command) == alone
    assert cli(*command, "--scheduler", cluster.address) == alone


def test_ranges_number_a_file_as_one_pass_does(cli, shards, request):
    command = ["cat", shards, "--skip-damaged", "--to", "tree", "-k", "id"]
    whole = cli(*command)
    request.getfixturevalue("small_pieces")
    assert cli(*command) == whole

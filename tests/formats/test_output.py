import gzip
import os
import random
import resource
import signal
import subprocess
import time

import pytest

import tfrbrowse
from tests.support import TFRBROWSE, example, write
from tfrbrowse.errors import UsageError
from tfrbrowse.storage.tfrecord.framing import frame


@pytest.fixture
def source(tmp_path):
    (tmp_path / "out").mkdir()
    return write(tmp_path / "in.tfrecord", [{"n": n} for n in range(10)])


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize("compression", ["gzip", "zlib"])
def test_tensorflow_reads_compressed_output_of_several_blocks(tf, tmp_path, compression):
    payloads = [random.Random(n).randbytes(50_000) * 2 for n in range(25)]
    source = write(tmp_path / "in.tfrecord", payloads)
    outputs = [tmp_path / "1.tfrecord", tmp_path / "2.tfrecord"]
    assert tfrbrowse.convert(source, outputs[0], compression=compression) == 25
    tfrbrowse.convert(source, outputs[1], compression=compression, limit=25)
    read = tf.data.TFRecordDataset(str(outputs[0]), compression.upper())
    assert list(read.as_numpy_iterator()) == payloads
    assert outputs[0].read_bytes() == outputs[1].read_bytes()


def test_payloads_are_copied_untouched_unless_keys_are_picked(cli, tmp_path):
    joined = example({"b": 1}) + example({"a": 2})
    source = write(tmp_path / "in.gz", [joined, b"\x08\x01"], "gzip")
    assert cli("cat", source, source, "--to", "tfrecord").data == frame([joined, b"\x08\x01"] * 2)
    assert cli("cat", source, "--to", "tfrecord", "-k", "a", "-n", 1).data == frame(
        [example({"a": 2})]
    )


@pytest.mark.parametrize("name", ["o.jsonl", "o.csv", "o.txt", "o.pbtxt"])
def test_a_gz_name_compresses_every_stream_format(cli, source, name):
    plain, packed = source.parent / name, source.parent / f"{name}.gz"
    assert [cli("convert", source, "-o", path).status for path in (plain, packed)] == [0, 0]
    assert gzip.decompress(packed.read_bytes()) == plain.read_bytes()


@pytest.mark.parametrize(
    ("arguments", "first", "sizes"),
    [
        (["a.tfrecord", "--shards", 4], "a.tfrecord-00000-of-00004", [3, 3, 2, 2]),
        (["a.gz", "--shards", 2], "a-00000-of-00002.gz", [5, 5]),
        (["a@12.tfrecord"], "a-00000-of-00012.tfrecord", [1] * 10 + [0, 0]),
    ],
)
def test_shards_hold_equal_runs_in_order(cli, source, arguments, first, sizes):
    folder = source.parent / "out"
    ran = cli("convert", source, "-o", folder / arguments[0], *arguments[1:])
    assert names(folder)[0] == first
    assert [len(tfrbrowse.open(folder / name)) for name in names(folder)] == sizes
    assert cli("cat", ran.err.split()[-1]).out == cli("cat", source).out


def test_one_shard_in_the_way_stops_them_all(cli, source):
    folder = source.parent / "out"
    (folder / "a-00002-of-00003").write_text("mine")
    assert cli("convert", source, "-o", folder / "a@3").status == 2
    assert names(folder) == ["a-00002-of-00003"]
    assert cli("convert", source, "-o", folder / "a@3", "--force").status == 0
    assert "one of the inputs" in cli("convert", folder, "-o", folder / "a@3", "--force").err


@pytest.mark.parametrize(
    "arguments",
    [
        ["o.csv", "--scalars"],
        ["o.jsonl", "--shards", 2],
        ["o.parquet.gz"],
        ["o.jsonl", "--keep-formulas"],
    ],
)
def test_an_option_of_another_format_is_refused(cli, source, arguments):
    ran = cli("convert", source, "-o", source.parent / "out" / arguments[0], *arguments[1:])
    assert ran.status == 2 and "does not apply" in ran.err and not names(source.parent / "out")


@pytest.mark.parametrize("name", ["o@3", "o.parquet", "o.npz", "o.csv.gz"])
def test_a_write_that_fails_leaves_nothing(cli, tmp_path, name):
    records = [{"v": random.Random(n).randbytes(100 + 200_000 * (n == 9))} for n in range(10)]
    source = write(tmp_path / "in.tfrecord", records)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(UsageError, match="Cannot (write|spill to) .*File too large"):
            tfrbrowse.convert(source, tmp_path / name)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert names(tmp_path) == ["in.tfrecord"]


def test_an_interruption_among_the_renames_leaves_no_shard(source, monkeypatch):
    real = os.replace

    def interrupted(staging, final):
        if "00002-of" in final:
            raise KeyboardInterrupt
        real(staging, final)

    monkeypatch.setattr(os, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        tfrbrowse.convert(source, source.parent / "out" / "a@3")
    assert names(source.parent / "out") == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_leaves_nothing_under_the_final_name(source, number):
    folder = source.parent / "out"
    command = [*TFRBROWSE, "convert", "-", "-o", folder / "o.tfrecord"]
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdin.write(source.read_bytes())
        process.stdin.flush()
        deadline = time.monotonic() + 60
        while not names(folder) and time.monotonic() < deadline:
            time.sleep(0.02)
        assert names(folder)
        process.send_signal(number)
        assert process.wait(60) != 0
    left = names(folder)
    assert "o.tfrecord" not in left and (number == signal.SIGKILL or not left)


def test_convert_takes_the_options_of_the_command(tmp_path):
    (tmp_path / "in.csv").write_text("1,2,a\n3,4,b\n")
    options = {"no_header": True, "pack": "x=col[12]", "records": "1", "scalars": True}
    assert tfrbrowse.convert(tmp_path / "in.csv", tmp_path / "o.jsonl", **options) == 1
    assert (tmp_path / "o.jsonl").read_text() == '{"col3":"b","x":[3,4]}\n'
    with pytest.raises(UsageError, match="already exists"):
        tfrbrowse.convert(tmp_path / "in.csv", tmp_path / "o.jsonl", **options)
    with pytest.raises(TypeError, match="shard"):
        tfrbrowse.convert(tmp_path / "in.csv", tmp_path / "p.jsonl", shard=2)


def test_python_options_are_checked_as_on_the_command_line(tmp_path):
    table, output = tmp_path / "in.csv", tmp_path / "out.tfrecord"
    table.write_text("x1,x2\n1,2\n")
    for pack in ("all=x*", ["all=x*"], {"all": "x*"}):
        assert tfrbrowse.open(table, pack=pack)[0]["all"].tolist() == [1, 2]
    assert tfrbrowse.open(table, types={"x1": "float"})[0]["x1"].dtype == "float32"
    with pytest.raises(UsageError, match="little, big"):
        tfrbrowse.open(table, layout="a:int16", byte_order="network")
    with pytest.raises(UsageError, match="limit cannot be negative"):
        tfrbrowse.convert(table, output, limit=-1)
    tfrbrowse.convert(table, output, compression="GZIP")
    assert output.read_bytes().startswith(b"\x1f\x8b")


def test_array_records_on_their_way_to_a_pipe_wait_in_the_temp_dir(cli, tmp_path, monkeypatch):
    pytest.importorskip("array_record")
    tfrbrowse.write([{"n": 1}], path := tmp_path / "a.tfrecord")
    with monkeypatch.context() as patch:
        patch.setattr("tempfile.tempdir", str(tmp_path / "absent"))
        ran = cli("convert", path, "--to", "arrayrecord", "-o", "-", "--temp-dir", tmp_path)
    assert ran.status == 0 and ran.data

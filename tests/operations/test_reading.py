import gzip
import io
import json
import subprocess
import sys
import zipfile
import zlib

import pytest

import tfrbrowse
from tests import support
from tests.support import TFRBROWSE
from tfrbrowse.storage.tfrecord.framing import frame


def numbered(start, stop):
    return [support.example({"id": n, "image/x": 1.5, "image/y": "y"}) for n in range(start, stop)]


def ids(ran):
    return [line["id"][0] for line in support.lines(ran.out)]


@pytest.fixture
def ten(tmp_path):
    return support.write(tmp_path / "ten.tfrecord", numbered(0, 10))


@pytest.mark.parametrize(
    "pack",
    [
        lambda data: data,
        gzip.compress,
        zlib.compress,
        lambda data: gzip.compress(data[:70]) + gzip.compress(b"") + gzip.compress(data[70:]),
    ],
    ids=["plain", "gzip", "zlib", "members"],
)
@pytest.mark.parametrize("name", ["data", "data.gz", "data.csv"])
def test_compression_is_told_by_content(cli, tmp_path, pack, name):
    (tmp_path / name).write_bytes(pack(frame(numbered(0, 5))))
    assert ids(cli("cat", tmp_path / name)) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("length", [35615, 559903, 376, 40056])
def test_a_plain_file_may_start_with_a_compression_magic(tmp_path, length):
    path = support.write(tmp_path / "tricky", [b"\xff" * length])
    assert tfrbrowse.open(path)[0] == {"payload": b"\xff" * length}


def test_folders_globs_and_shard_patterns_expand_in_natural_order(cli, tmp_path):
    for shard in range(12):
        records = [] if shard == 3 else numbered(shard, shard + 1)
        support.write(tmp_path / f"train-{shard}-of-12.gz", records, "gzip")
    for sidecar in [
        "_SUCCESS",
        ".train-0-of-12.gz.crc",
        "train-0-of-12.idx",
        "a.json",
        "labels.txt",
    ]:
        (tmp_path / sidecar).write_text("cat\ndog\n")
    expected = [n for n in range(12) if n != 3]
    for path in [tmp_path, tmp_path / "*", tmp_path / "train@12.gz"]:
        ran = cli("cat", path)
        assert (ids(ran), ran.err) == (expected, "")
    assert sorted(ids(cli("cat", *tmp_path.iterdir()))) == expected
    listing = cli("count", "--per-file", tmp_path).out.splitlines()
    assert (listing[3], listing[-1]) == (f"0\t{tmp_path}/train-3-of-12.gz", "11\ttotal")

    (tmp_path / "train-5-of-12.gz").unlink()
    ran = cli("count", tmp_path / "train@12.gz")
    assert ran.status == 2
    assert "train-5-of-12.gz is missing" in ran.err


def zipped():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("inside.tfrecord", frame(numbered(0, 3)))
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (b"a,b\n1,2\n", "CSV"),
        (zipped(), "zip archive"),
        (b"\xff\x06\0\0sNaPpY\0\0\0", "Snappy"),
        (b"\n<!DOCTYPE html><title>403</title>", "HTML"),
        (gzip.compress(gzip.compress(frame(numbered(0, 3)))), "compressed twice"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_tfrecord_is_named(cli, tmp_path, content, named):
    (tmp_path / "train.tfrecord").write_bytes(content)
    ran = cli("cat", tmp_path / "train.tfrecord")
    assert (ran.status, ran.out, ran.err.count("\n")) == (2, "", 1)
    assert named in ran.err


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["-r", "0:3,7,-1"], [0, 1, 2, 7, 9]),
        (["-r", "8:99,::5"], [8, 9, 0, 5]),
        (["-r", "::-4"], [9, 5, 1]),
        (["-r", "-3:", "-n", "2"], [7, 8]),
        (["-n", "3"], [0, 1, 2]),
        (["-r", "1", "-r", "4:", "-w", "id < 6 or id == 9", "-w", "id != 4"], [1, 5, 9]),
        (["-n", "0"], []),
    ],
)
def test_records_are_selected_by_number(cli, ten, options, expected):
    assert ids(cli("cat", ten, *options)) == expected
    assert cli("count", ten, *options).out == f"{len(expected)}\n"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["-r", "10"], "no record 10"),
        (["-r", "1-3"], "cannot read '1-3'"),
        (["-r", "::0"], "step"),
        (["-k", "imag/x"], "Did you mean 'image/x'?"),
        (["--to", "xml"], "not one of"),
    ],
)
def test_wrong_usage_is_named(cli, ten, options, cause):
    ran = cli("cat", ten, *options)
    assert (ran.status, ran.out) == (2, "")
    assert cause in ran.err


def test_keys_are_picked_by_glob(cli, ten):
    ran = cli("cat", ten, "-n", 1, "-k", "image/*", "--scalars")
    assert ran.out == '{"image/x":1.5,"image/y":"y"}\n'


def test_json_lines_follow_the_contract(cli, tmp_path):
    record = {
        "image": b"\xff\xd8\xff\xe0",
        "score": [0.1, 1.0, float("nan")],
        "tags": ("bytes", []),
        "unset": None,
        "label": 3,
        "name": "cat\x1b\x9b\u202e",
    }
    walk = support.sequence_example({"id": 7}, {"frames": [[0.5, 0.25], [1.0, 0.0]]})
    assert cli("cat", support.write(tmp_path / "both", [record, walk])).out.splitlines() == [
        r'{"image":[{"b64":"/9j/4A=="}],"label":[3],"name":["cat\u001b\u009b\u202e"],'
        '"score":[0.1,1.0,"NaN"],"tags":[],"unset":null}',
        '{"context":{"id":[7]},"sequence":{"frames":[[0.5,0.25],[1.0,0.0]]}}',
    ]


def test_pbtxt_is_what_tensorflow_parses_back(cli, tf, tmp_path):
    from google.protobuf import text_format

    payload = support.example({"a": [0.1, -0.0], "b": b"\xff\n", "c": None})
    text = cli("cat", support.write(tmp_path / "one", [payload]), "--to", "pbtxt").out
    assert text_format.Parse(text, tf.train.Example()) == tf.train.Example.FromString(payload)


def test_the_sample_reaches_past_the_head(cli, tmp_path):
    records = [
        {"id": n} if n < 4000 else {"id": 0.5, "late": [1] * (n % 3 + 1)} for n in range(5000)
    ]
    path = support.write(tmp_path / "drifting", records)
    report = json.loads(cli("schema", path, "--sample", 100, "--json").out)
    assert report["sampled"] == 100
    assert report["context"]["id"]["dtype"] == "mixed"
    late = report["context"]["late"]
    assert (late["present"], late["min_len"], late["max_len"]) == (20, 1, 3)
    assert "a sample of 1,000 records" in cli("schema", path).out
    assert tfrbrowse.open(path).schema(None)["context"]["late"]["present"] == 1000


def test_standard_input_is_read_like_a_file(ten):
    for options, expected in [([], list(range(10))), (["-r", "-1,0"], [9, 0])]:
        data = gzip.compress(ten.read_bytes())
        ran = subprocess.run([*TFRBROWSE, "cat", "-", *options], input=data, capture_output=True)
        assert [line["id"][0] for line in support.lines(ran.stdout.decode())] == expected


def test_a_closed_pipe_ends_the_command_quietly(tmp_path):
    path = support.write(tmp_path / "long", numbered(0, 100) * 200)
    pipe = subprocess.PIPE
    with subprocess.Popen([*TFRBROWSE, "cat", path], stdout=pipe, stderr=pipe) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


def test_converting_works_where_tensorflow_fails_to_import(ten, tmp_path):
    ran = python(
        "import sys; sys.modules['tensorflow'] = None; from tfrbrowse.cli import run\n"
        f"print(run(['convert', {str(ten)!r}, '-o', {str(tmp_path / 'out.jsonl')!r}]))\n"
        f"print(run(['cat', {str(ten)!r}, '--engine', 'tensorflow']))"
    )
    assert ran.stdout == "0\n2\n"
    assert "TensorFlow failed to import" in ran.stderr
    assert len(support.lines((tmp_path / "out.jsonl").read_text())) == 10


@pytest.mark.parametrize(
    ("code", "allowed"),
    [
        ("from tfrbrowse.cli import run; run(['--help'])", set()),
        ("from tfrbrowse.cli import run; run(['count', PATH])", set()),
        ("import tfrbrowse.tui.launch, tfrbrowse.tui.app", {"textual"}),
        ("import tfrbrowse; tfrbrowse.open(PATH)[0]", {"numpy"}),
    ],
    ids=["help", "count", "browser", "open"],
)
def test_start_up_imports_nothing_heavy(ten, code, allowed):
    ran = python(f"PATH = {str(ten)!r}\n{code}\nimport sys; print('\\n', *sys.modules)")
    heavy = {"tensorflow", "textual", "numpy", "pyarrow", "polars", "PIL", "fsspec"}
    assert ran.returncode == 0, ran.stderr
    assert heavy & set(ran.stdout.splitlines()[-1].split()) == allowed


def test_a_schema_of_damaged_data_says_so(cli, ten):
    ten.write_bytes(ten.read_bytes()[:-1])
    ran = cli("schema", ten, "--json")
    assert (ran.status, json.loads(ran.out)["sampled"]) == (1, 9)
    assert "--skip-damaged" in ran.err
    assert cli("schema", ten, "--skip-damaged").status == 0


def test_a_layout_gives_its_shape_to_the_viewer(cli, corpus):
    layout = "label:uint8,image:uint8[3,32,32]"
    ran = cli("schema", corpus / "tfds-cifar10-bin/test_batch.bin", "--layout", layout, "--json")
    assert "32" in json.loads(ran.out)["context"]["image"]["content"]


def test_shards_of_another_set_are_never_left_beside_new_ones(cli, ten, tmp_path):
    def shards():
        return sorted(path.name for path in tmp_path.glob("out-*"))

    assert cli("convert", ten, "-o", tmp_path / "out@4").status == 0
    ran = cli("convert", ten, "-o", tmp_path / "out@2")
    assert (ran.status, "out-00000-of-00004 already exists" in ran.err) == (2, True)
    assert shards() == [f"out-0000{number}-of-00004" for number in range(4)]
    assert cli("convert", ten, "-o", tmp_path / "out@2", "--force").status == 0
    assert shards() == ["out-00000-of-00002", "out-00001-of-00002"]


def test_a_view_of_an_unknown_key_is_reported(cli, tmp_path):
    path = support.write(tmp_path / "data.tfrecord", [{"image": b"abcd"}])
    ran = cli("cat", path, "--to", "tree", "--as", "imge=text")
    assert (ran.status, "No key matches 'imge'. Did you mean 'image'?" in ran.err) == (0, True)
    assert cli("cat", path, "--to", "tree", "--as", "im*=text").err == ""

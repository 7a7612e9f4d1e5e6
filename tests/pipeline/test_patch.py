"""--patch: a file of corrections, applied to the records by number."""

import gzip
import json
import math
from pathlib import Path

import pytest

import tfrbrowse
from tests.support import example, lines, write
from tfrbrowse.codec.patch import fingerprint

VERSION_1 = Path(__file__).parent / "data" / "patch-version-1.jsonl"


def row(number):
    return {"id": number, "label": number % 3, "score": 0.5, "name": f"n{number}"}


def patch_file(folder, *corrections):
    path = folder / "fixes.jsonl"
    path.write_text("".join(json.dumps(line) + "\n" for line in [{"version": 1}, *corrections]))
    return path


def payloads(tf, path):
    return [payload.numpy() for payload in tf.data.TFRecordDataset(str(path))]


@pytest.fixture
def data(tmp_path):
    return write(tmp_path / "data.tfrecord", map(row, range(10)))


def test_only_the_named_values_change(cli, tf, data, tmp_path):
    before = data.read_bytes()
    patch = patch_file(
        tmp_path,
        {"record": 1, "put": {"label": [2.0], "score": 3, "name": {"b64": "/wA="}}},
        {"record": 4, "remove": True, "why": "blurred"},
    )
    ran = cli("convert", data, "--patch", patch, "-o", tmp_path / "out.tfrecord")
    assert "10 records in, 9 out" in ran.err and "1 changed, 1 removed" in ran.err
    old, new = payloads(tf, data), payloads(tf, tmp_path / "out.tfrecord")
    assert new[:1] + new[2:] == old[:1] + old[2:4] + old[5:]
    expected = example({"id": 1, "label": 2, "score": 3.0, "name": b"\xff\0"})
    assert tf.train.Example.FromString(new[1]) == tf.train.Example.FromString(expected)
    assert data.read_bytes() == before


def test_a_file_of_version_1_keeps_working(cli):
    data = VERSION_1.with_name("patched-clips.tfrecord")
    ran = cli("cat", data, "--patch", VERSION_1, "--to", "jsonl")
    first, second = lines(ran.out)
    assert first["context"] == {"tags": [1, 3], "title": ["é", {"b64": "/w=="}]}
    assert first["sequence"] == {"frame": [[1], [2]], "t": [["NaN", 2.0], []]}
    assert second["context"]["title"] == ["a"]


def test_numbers_count_through_all_files_on_any_number_of_workers(cli, tmp_path):
    for shard in range(3):
        rows = ({**row(n), "pad": b"x" * 500} for n in range(shard * 3000, shard * 3000 + 3000))
        write(tmp_path / f"d-{shard}.tfrecord", rows, "gzip" if shard == 1 else "none")
    marked = list(range(1, 9000, 499))
    patch = patch_file(tmp_path, *({"record": n, "put": {"label": [9]}} for n in marked))
    for jobs in 1, 2:
        ran = cli(
            "cat",
            tmp_path / "d-*",
            "--patch",
            patch,
            "-w",
            "label == 9",
            "-k",
            "id",
            "-j",
            jobs,
            "--to",
            "jsonl",
        )
        assert [record["id"][0] for record in lines(ran.out)] == marked


@pytest.mark.filterwarnings("ignore:.*seen is a new key")
def test_it_comes_after_records_and_before_the_other_steps(cli, data, tmp_path):
    patch = patch_file(tmp_path, {"record": 7, "put": {"seen": [1]}}, {"record": 5, "remove": True})
    assert cli("count", data, "--patch", patch).out.split()[0] == "9"
    assert "seen" in cli("schema", data, "--patch", patch).out
    records = tfrbrowse.open(data, patch=patch, records="7,5,2", keys="id,seen")
    assert [sorted(record) for record in records] == [["id", "seen"], ["id"]]
    assert len(tfrbrowse.open(data, patch=patch, where="seen == 1")) == 1
    assert len(tfrbrowse.open(data, patch=patch, sample=9)) == 9
    assert [r["id"][0] for r in tfrbrowse.open(data, patch=patch, limit=6)] == [0, 1, 2, 3, 4, 6]


def test_a_missing_key_takes_the_dtype_of_other_records(tmp_path):
    data = write(tmp_path / "data.tfrecord", [{"x": 0.5}, {"y": 1}, {"x": None}])
    patch = patch_file(tmp_path, {"record": 1, "put": {"x": 2}}, {"record": 2, "put": {"x": "NaN"}})
    _, second, third = tfrbrowse.open(data, patch=patch)
    assert second["x"].dtype == "float32" and math.isnan(third["x"][0])


def test_a_misspelt_key_is_named(cli, data, tmp_path):
    ran = cli("count", data, "--patch", patch_file(tmp_path, {"record": 1, "put": {"lable": [1]}}))
    assert "line 2: lable is a new key. Did you mean label?" in ran.err


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"record": 9, "remove": true, "fingerprint": "00"}', "fingerprint differs"),
        ('{"record": 10, "remove": true}', "the data has 10 records"),
        ('{"record": -1, "remove": true}', "a number from 0"),
        ('{"record": "3", "remove": true}', "takes a record's number"),
        ('{"record": 3}', 'it needs "put"'),
        ('{"record": 3, "remvoe": true}', 'did you mean "remove"'),
        ('{"record": 3, "remove": "no"}', "true or false"),
        ('{"record": 3, "remove": true', "not JSON"),
        ('{"record": 3, "record": 4, "remove": true}', "twice"),
        ("[3]", "one object"),
        ('{"version": 2}', "reads version 1"),
        ('{"record": 3, "put": {"label": [1.5]}}', "label is int64, and cannot hold 1.5"),
        ('{"record": 3, "put": {"label": ["2"]}}', "label is int64"),
        ('{"record": 3, "put": {"label": [[1], [2]]}}', "label is int64"),
        ('{"record": 3, "put": {"label": [9223372036854775808]}}', "label is int64"),
        ('{"record": 3, "put": {"score": [1700000001]}}', "would become 1700000000"),
        ('{"record": 3, "put": {"score": [1e39]}}', "would become inf"),
        ('{"record": 3, "put": {"name": [5]}}', "name is bytes"),
        ('{"record": 3, "put": {"name": [{"b64": "?"}]}}', "name is bytes"),
        ('{"record": 3, "put": {"new": [[1]]}}', "one flat list"),
        ('{"record": 3, "cut": {"label": [[0, 2]]}}', "within 0 to 1"),
        ('{"record": 3, "cut": {"label": 1}}', "pairs"),
    ],
)
def test_a_mistake_refuses_the_job_before_any_output(cli, data, tmp_path, line, cause):
    patch = patch_file(tmp_path, {"record": 0, "remove": True})
    patch.write_text(patch.read_text() + line + "\n")
    ran = cli("cat", data, "--patch", patch, "-n", 2)
    assert ran.status and not ran.out
    assert "fixes.jsonl, line 3: " in ran.err and cause in ran.err


def test_a_patch_that_was_cut_short_is_refused(cli, data, tmp_path):
    whole = patch_file(tmp_path, {"record": 0, "remove": True}).read_bytes()
    last = '{"record": 1, "put": {"name": ["é}\\""]}, "remove": true}'.encode()
    for end in [*range(1, len(last), 4), len(last) - 1, len(last)]:
        patch = tmp_path / f"{end}.jsonl"
        patch.write_bytes(whole + last[:end])
        ran, is_torn = cli("count", data, "--patch", patch), end < len(last)
        assert ran.out.split()[:1] == ([] if is_torn else ["8"])
        assert ("line 3: it is not" in ran.err) == is_torn


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(data, tmp_path, encoding):
    patch = patch_file(tmp_path, {"record": 0, "remove": True})
    patch.write_bytes((patch.read_text() + "\n").replace("\n", "\r\n").encode(encoding))
    assert len(tfrbrowse.open(data, patch=patch)) == 9


def test_a_fingerprint_outlives_compression(data, tmp_path):
    line = {"record": 2, "remove": True, "fingerprint": fingerprint(example(row(2)))}
    (tmp_path / "data.gz").write_bytes(gzip.compress(data.read_bytes()))
    assert len(tfrbrowse.open(tmp_path / "data.gz", patch=patch_file(tmp_path, line))) == 9


def test_the_patch_is_never_the_output(cli, data, tmp_path):
    patch = patch_file(tmp_path, {"record": 0, "remove": True})
    before = patch.read_bytes()
    assert cli("convert", data, "--patch", patch, "-o", patch, "--force").status
    assert patch.read_bytes() == before


def test_diff_patches_the_first_dataset_only(cli, data, tmp_path):
    patch = patch_file(tmp_path, {"record": 0, "remove": True}, {"record": 9, "put": {"id": [0]}})
    cli("convert", data, "--patch", patch, "-o", out := tmp_path / "out.tfrecord")
    assert cli("diff", data, out, "--patch", patch, "--by-record").status == 0


@pytest.mark.parametrize("options", [[], ["--shuffle"], ["--sample", "4"]])
def test_removing_leaves_other_messages_as_they_are(cli, tf, tmp_path, options):
    messages = [b"\x08" + bytes([number]) + b"\x1a\x03abc" for number in range(5)]
    data, out = write(tmp_path / "data.tfrecord", messages), tmp_path / "out.tfrecord"
    patch = patch_file(tmp_path, {"record": 2, "remove": True})
    cli("convert", data, "--patch", patch, "-o", out, *options)
    assert sorted(payloads(tf, out)) == messages[:2] + messages[3:]

"""--exclude, --not-in, --unique, --sort and --shuffle."""

import os
from collections import Counter
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tfrbrowse
from tests import support
from tests.support import example, lines, sequence_example, write
from tfrbrowse.errors import UsageError
from tfrbrowse.pipeline.chance import draws
from tfrbrowse.storage.tfrecord.framing import frame

COUNT = 3000
pytestmark = pytest.mark.usefixtures("little_memory")


def record(number):
    return {"id": number, "label": number * 7 % 5, "text": f"t{number * 13 % 1000}"}


@pytest.fixture(params=["none", "gzip"])
def data(request, tmp_path):
    """A plain file is read again where it is, and a compressed one is spilled."""
    folder = tmp_path / "data"
    folder.mkdir()
    for shard, numbers in enumerate([range(1000), range(1000, COUNT)]):
        write(folder / f"d-{shard:05}-of-00002", map(record, numbers), request.param)
    return folder


def ids(cli, *arguments):
    ran = cli("cat", *arguments, "--scalars")
    assert ran.status == 0, ran.err
    return [row["id"] for row in lines(ran.out)]


def test_a_shuffle_is_a_permutation_that_only_the_seed_decides(cli, data, monkeypatch):
    shuffled = ids(cli, data, "--shuffle")
    assert sorted(shuffled) == list(range(COUNT))
    assert abs(np.corrcoef(shuffled, range(COUNT))[0, 1]) < 0.1
    assert ids(cli, data, "--shuffle", "--seed", 1) != shuffled
    assert ids(cli, data, "--shuffle", "-n", 20) == shuffled[:20]
    monkeypatch.undo()
    assert ids(cli, data, "--shuffle") == shuffled


def test_every_order_is_as_likely_as_another():
    orders = Counter(
        tuple(np.argsort(draws(np.arange(4), seed, "shuffle"))) for seed in range(4800)
    )
    assert orders.keys() == set(permutations(range(4)))
    # Chi-squared with 23 degrees of freedom exceeds 50 once in a thousand times.
    assert sum((times - 200) ** 2 / 200 for times in orders.values()) < 50


@pytest.mark.parametrize("key", ["label", "text"])
@pytest.mark.parametrize("descending", [False, True])
def test_a_sort_is_stable(cli, data, key, descending):
    right = sorted(range(COUNT), key=lambda number: record(number)[key], reverse=descending)
    options = ["--sort", key, *["--descending"] * descending]
    assert ids(cli, data, *options) == right
    assert ids(cli, data, *options, "-n", 7, "-k", "id") == right[:7]


@pytest.mark.parametrize(
    "values",
    [
        [-(2**63), -1, 0, 2**53, 2**53 + 1, 2**63 - 1],
        [float("-inf"), -2.5, -1e-30, 0.0, 1.0, float("inf")],
        [b"", b"\0", b"\0\0", b"a", b"a\0", b"\xff"],
    ],
)
def test_records_with_no_value_come_last_either_way(cli, tmp_path, values):
    records = [{"id": 6}, *({"id": n, "x": values[n]} for n in (3, 5, 0, 2, 4, 1)), {"id": 7}]
    path = write(tmp_path / "x.tfrecord", records)
    assert ids(cli, path, "--sort", "x") == [0, 1, 2, 3, 4, 5, 6, 7]
    assert ids(cli, path, "--sort", "x", "--descending") == [5, 4, 3, 2, 1, 0, 6, 7]


SORTED = [
    {"id": 0, "user": 2, "name": "b", "ids": [1, 2, 3], "x": [1.0, 2.0], "mixed": 9.75},
    {"id": 1, "user": 1, "name": "b", "ids": [1], "x": [float("nan")], "mixed": "8"},
    {"id": 2, "user": 2, "name": "a", "ids": [1, 2], "mixed": 7},
    {"id": 3, "user": 1, "x": [0.5]},
]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--sort=-y", "--put", "y=len(ids)"], [0, 2, 1, 3]),
        (["--sort", "max(x)"], [3, 0, 1, 2]),
        (["--sort", "float(mixed)"], [2, 1, 0, 3]),
        (["--sort", "user, -id"], [3, 1, 2, 0]),
        (["--sort", "(user, name)"], [1, 3, 2, 0]),
        (["--sort", "name", "--sort", "user"], [2, 1, 0, 3]),
        (["--sort", "user, name", "--descending"], [0, 2, 1, 3]),
    ],
)
def test_a_sort_takes_expressions_and_several_of_them(cli, tmp_path, options, expected):
    assert ids(cli, write(tmp_path / "x.tfrecord", SORTED), *options) == expected


@pytest.mark.parametrize(("text", "cause"), [("user", "--drop comes"), ("id, mixed", "Write str")])
def test_a_sort_that_cannot_work_is_refused(cli, tmp_path, text, cause):
    ran = cli("cat", write(tmp_path / "x.tfrecord", SORTED), "--drop", "user", "--sort", text)
    assert ran.status == 2 and cause in ran.err


def test_reordered_records_keep_their_bytes_and_their_origins(cli, data, tmp_path):
    output = tmp_path / "out.tfrecord"
    assert tfrbrowse.convert(data, output, sort="-id") == COUNT
    assert output.read_bytes() == frame(example(record(n)) for n in reversed(range(COUNT)))
    assert sorted(os.listdir(tmp_path)) == ["data", "out.tfrecord"]
    shown = cli("cat", data, "--sort", "text", "-n", 3, "--to", "tree").out
    for origin in "00000-of-00002:0", "00001-of-00002:0", "00001-of-00002:1000":
        assert origin in shown
    assert cli("count", data, "--shuffle", "--per-file").out == cli("count", data, "--per-file").out


def test_unique_keeps_the_first_of_each(cli, data):
    assert ids(cli, data, data, "--unique") == list(range(COUNT))
    assert ids(cli, data, "--unique", "--identity", "text") == list(range(1000))
    assert ids(cli, data, "--unique", "--identity", "label", "-w", "id > 9") == [10, 11, 12, 13, 14]
    assert ids(cli, data, "--unique", "--identity", "label", "-r", "8,3,2", "-n", 5) == [8, 2]
    drawn = ids(cli, data, "--unique", "--identity", "text", "--sample", 50)
    assert len(drawn) == 50 and drawn == sorted(set(drawn)) and 500 < drawn[-1] < 1000


def test_equal_means_equal_values_however_they_are_encoded(tmp_path):
    records = [
        example({"a": 1}) + example({"b": 2}),
        example({"b": 2}) + example({"a": 1}),
        {"a": 1},
        {"a": 1, "b": ("int64", [])},
        {"a": 1, "b": None},
        sequence_example({"a": 1}, {"b": [2]}),
    ]
    assert tfrbrowse.count(write(tmp_path / "a.tfrecord", records), unique=True) == 5


def test_records_without_the_identity_are_not_each_others_repeats(cli, tmp_path):
    path = write(tmp_path / "a.tfrecord", [{"k": 1}, {"k": 1}, {"x": 1}, {"x": 2}])
    ran = cli("count", path, "--unique", "--identity", "k")
    assert ran.out == "3\n" and "2 records with no value in its keys" in ran.err


def test_not_in_removes_a_leak_and_says_so(cli, data, tmp_path):
    held_out = write(tmp_path / "val.tfrecord", [record(5), record(2500), {**record(6), "id": -1}])
    ran = cli("convert", data, "--not-in", held_out, "--exclude", "0:3", "-o", tmp_path / "o.jsonl")
    assert ran.err.splitlines()[:3] == [
        "3,000 records in, 2,995 out.",
        "  --exclude: 3 removed",
        "  --not-in: 2 removed",
    ]
    kept = ids(cli, data, "--not-in", held_out, "--identity", "text")
    assert kept == [n for n in range(COUNT) if n % 1000 not in (5, 6, 500)]
    ran = cli("convert", data, "--not-in", held_out, "-o", held_out, "--force")
    assert ran.status == 2 and "one of the inputs" in ran.err


def test_not_in_says_when_no_record_could_match(cli, data, tmp_path):
    other = write(tmp_path / "val.tfrecord", [{"text": "t0"}])
    assert "--identity" in cli("count", data, "--not-in", other).err
    assert cli("count", data, "--not-in", other, "--identity", "label").status == 2


def test_numbers_come_from_a_file(cli, data, tmp_path):
    numbers = tmp_path / "numbers.txt"
    numbers.write_bytes(b"\xef\xbb\xbf7\r\n\r\n998:1002  # across the shards\r\n-1\r\n")
    chosen = [7, 998, 999, 1000, 1001, COUNT - 1]
    assert ids(cli, data, "-r", f"@{numbers}") == chosen
    assert ids(cli, data, "--exclude", f"@{numbers}") == sorted({*range(COUNT)} - {*chosen})
    assert ids(cli, data, "-r", "5:9", "--exclude", f"@{numbers}", "--sort=-id") == [8, 6, 5]
    numbers.write_text("1\ntwo\n")
    ran = cli("cat", data, "--exclude", f"@{numbers}")
    assert ran.status == 2 and "line 2" in ran.err


def test_excluding_a_damaged_record_passes_over_it(cli, tmp_path):
    path = write(tmp_path / "a.tfrecord", [{"id": n} for n in (1, 2, 3)])
    damaged = bytearray(path.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    path.write_bytes(damaged)
    assert cli("cat", path).status == 1
    assert ids(cli, path, "--exclude", 1) == [1, 3]


@pytest.mark.parametrize(
    "options",
    [
        ["--sort", "id", "--shuffle"],
        ["--descending"],
        ["--sort", "idd"],
        ["--unique", "--identity", "lable"],
        ["--identity", "label"],
        ["--exclude", COUNT],
        ["-k", "lable"],
    ],
)
def test_bad_options_are_refused_in_one_line(cli, data, tmp_path, options):
    ran = cli("convert", data, "-o", tmp_path / "o.tfrecord", *options)
    assert (ran.status, ran.err.count("\n"), os.listdir(tmp_path)) == (2, 1, ["data"])


def test_too_little_room_is_said_before_starting(data, tmp_path, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda folder: type("Usage", (), {"free": 1000}))
    with pytest.raises(UsageError, match="needs .* free.*--temp-dir"):
        tfrbrowse.convert(data, tmp_path / "o.tfrecord", shuffle=True)


def test_a_failure_leaves_no_spill_file(data, tmp_path, file_size_limit):
    (spills := tmp_path / "spills").mkdir()
    with file_size_limit(100_000), pytest.raises(UsageError, match="too large"):
        tfrbrowse.convert(data, tmp_path / "o.tfrecord", shuffle=True, temp_dir=spills)
    assert sorted(os.listdir(tmp_path)) == ["data", "spills"] and not os.listdir(spills)


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 3)), max_size=40), st.integers(0, 9))
def test_the_stages_come_in_their_order(tmp_path_factory, pairs, limit):
    folder = tmp_path_factory.mktemp("order")
    path = write(folder / "a.tfrecord", [{"a": a, "b": b} for a, b in [(9, 0), *pairs]])
    options = {"where": "a != 2", "unique": True, "sort": "b", "limit": limit, "keys": "a"}
    tfrbrowse.convert(path, folder / "o.tfrecord", **options)
    kept = dict.fromkeys(pair for pair in [(9, 0), *pairs] if pair[0] != 2)
    right = [example({"a": a}) for a, _ in sorted(kept, key=lambda pair: pair[1])[:limit]]
    assert (folder / "o.tfrecord").read_bytes() == frame(right)


def test_the_edits_of_a_job_are_planned_once(cli, tmp_path, monkeypatch):
    from tfrbrowse.pipeline.stages.editing.renaming import Rename

    plans, plan = [], Rename.plan
    monkeypatch.setattr(Rename, "plan", lambda *given: plans.append(given) or plan(*given))
    data = support.write(tmp_path / "data", [support.example({"id": n % 7}) for n in range(20)])
    steps = "--rename", "id=n", "--unique", "--identity", "n", "--sort", "n", "-k", "n"
    splits = "--split-into", "a=50,b=50", "--stratify", "n", "--shards", 2
    ran = cli("convert", data, *steps, *splits, "-o", tmp_path / "{split}.tfrecord")
    assert (ran.status, len(plans)) == (0, 1), ran.err

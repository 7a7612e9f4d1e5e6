"""--split-into, --shard-size and --index."""

import os
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tfrbrowse
from tests.support import write
from tfrbrowse.errors import UsageError
from tfrbrowse.pipeline.stages.arranging.shares import parse_shares, quotas

SHARES = {"train": 0.8, "val": 0.1, "test": 0.1}
pytestmark = pytest.mark.usefixtures("little_memory")


@pytest.fixture
def data(tmp_path):
    """Sorted by label, as such data often is."""
    records = [{"id": n, "label": n * n // 150_000, "user": n % 211} for n in range(2003)]
    (tmp_path / "out").mkdir()
    return write(tmp_path / "in.tfrecord", records)


def split(data, name="a", **options):
    output = data.parent / "out" / name / "{split}.tfrecord"
    assert tfrbrowse.convert(data, output, split_into=SHARES, **options) == 2003
    return {
        split: [{key: int(values[0]) for key, values in record.items()} for record in records]
        for split in SHARES
        for records in [tfrbrowse.open(str(output).format(split=split))]
    }


def test_splits_divide_the_records_at_random(data, monkeypatch):
    splits = split(data)
    ids = {name: [record["id"] for record in records] for name, records in splits.items()}
    assert sorted(sum(ids.values(), [])) == list(range(2003))
    for name, share in SHARES.items():
        assert abs(len(ids[name]) - share * 2003) < 1
        assert ids[name] == sorted(ids[name]) and abs(np.mean(ids[name]) - 1001) < 150
    assert split(data, "b", seed=1) != splits
    monkeypatch.undo()
    assert split(data, "c") == splits


def test_each_value_is_divided_in_the_shares(data):
    splits = split(data, stratify="label", shuffle=True)
    totals = Counter(record["label"] for records in splits.values() for record in records)
    for name, share in SHARES.items():
        found = Counter(record["label"] for record in splits[name])
        assert all(abs(found[label] - share * total) < 1 for label, total in totals.items())
        assert abs(found.total() - share * 2003) < 1


@pytest.mark.parametrize("stratify", [None, "label"])
def test_a_group_stays_in_one_split(data, stratify):
    splits = split(data, group="user", stratify=stratify)
    users = [{record["user"] for record in records} for records in splits.values()]
    assert sum(map(len, users)) == len(set.union(*users)) == 211
    assert all(abs(len(splits[name]) - share * 2003) < 60 for name, share in SHARES.items())


@given(
    st.lists(st.integers(1, 30), min_size=1, max_size=60), st.lists(st.integers(0, 9), max_size=5)
)
def test_every_quota_and_every_sum_is_out_by_less_than_one(counts, weights):
    weights = [*weights, 1]
    found = quotas(np.array(counts), weights)
    exact = np.outer(counts, weights)
    assert found.sum(axis=1).tolist() == counts
    assert abs(found * sum(weights) - exact).max() < sum(weights)
    assert abs((found * sum(weights) - exact).sum(axis=0)).max() < sum(weights)


@pytest.mark.parametrize(
    "text",
    ["a=0.8,b=0.2", "a=80,b=20", "a=80%, b=20 %", "a,b=80,20", "a:.8;b:.2", "a=4/5,b=1/5"],
)
def test_shares_as_people_write_them(text):
    assert parse_shares(text) == {"a": 4, "b": 1}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["-o", "o.tfrecord", "--split-into", "a=0.5,b=0.5"], "needs {split}"),
        (["-o", "{split}.tfrecord"], "--split-into"),
        (["-o", "o.tfrecord", "--stratify", "label"], "--split-into"),
        (["-o", "{split}.csv", "--split-into", "a=0.5,b=0.4"], "add up to 0.9"),
        (["-o", "{split}.csv", "--split-into", "a=0.5,a=0.5"], "used once"),
        (["-o", "{split}.csv", "--split-into", "../a=0.5,b=0.5"], "plain name"),
        (["-o", "{split}.csv", "--split-into", "a=1.5,b=-0.5"], "cannot read"),
        (["-o", "{split}.csv", "--split-into", "a=1", "--group", "usr"], "Did you mean 'user'"),
        (["-o", "o", "--shard-size", "big"], "200MB"),
        (["-o", "o@2", "--shard-size", "1MB"], "Give one"),
        (["-o", "o.tfrecord.gz", "--index"], "plain file"),
    ],
)
def test_bad_options_are_refused_before_any_work(cli, data, monkeypatch, options, cause):
    monkeypatch.chdir(data.parent / "out")
    ran = cli("convert", data, *options)
    assert (ran.status, ran.err.count("\n"), os.listdir()) == (2, 1, []) and cause in ran.err


@pytest.mark.parametrize("name", ["{split}.tfrecord", "{split}@2", "{split}/a.csv"])
def test_a_failure_in_the_last_split_leaves_none(data, file_size_limit, name):
    with file_size_limit(9_000), pytest.raises(UsageError, match="too large"):
        tfrbrowse.convert(data, data.parent / "out" / name, split_into="small=1,large=99")
    assert not os.listdir(data.parent / "out")


def test_each_split_is_reported(cli, data, monkeypatch):
    monkeypatch.chdir(data.parent / "out")
    ran = cli("convert", data, "-o", "{split}.jsonl", "--split-into", "a=99,b=1", "-n", 10)
    assert ran.err.splitlines() == [
        "The split b is empty: there are too few records for its share.",
        "10 records in, 10 out.",
        "Wrote 10 records to a.jsonl",
        "Wrote 0 records to b.jsonl",
    ]


def test_shards_are_as_few_and_as_even_as_their_size_allows(cli, data):
    folder = data.parent / "out"
    ran = cli("convert", data, "-o", folder / "a", "--shard-size", "30 kB")
    sizes = [path.stat().st_size for path in sorted(folder.iterdir())]
    assert len(sizes) == -(-data.stat().st_size // 30_000) and max(sizes) <= 30_000
    assert max(sizes) - min(sizes) < 500
    assert cli("cat", ran.err.split()[-1], "--to", "tfrecord").data == data.read_bytes()


def test_an_index_is_what_the_tfrecord_package_writes(data):
    folder = data.parent / "out"
    tfrbrowse.convert(data, folder / "a@2", index=True)
    assert len(os.listdir(folder)) == 4
    for shard in folder.glob("*-00002"):
        theirs = data.parent / "theirs.idx"
        subprocess.run(
            [sys.executable, "-m", "tfrecord.tools.tfrecord2idx", shard, theirs], check=True
        )
        assert shard.with_name(f"{shard.name}.idx").read_text() == theirs.read_text()

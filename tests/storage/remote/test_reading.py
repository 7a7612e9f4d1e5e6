import asyncio
import gzip
import json
import random
import sys
import time
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tfrbrowse
from tests.support import example, lines
from tfrbrowse.errors import DataError, TfrbrowseError
from tfrbrowse.storage.locations import paths
from tfrbrowse.storage.tfrecord.framing import frame

COUNT = 3000
DATA = frame(example({"id": n, "pad": random.Random(n).randbytes(3000)}) for n in range(COUNT))
PACKED = gzip.compress(DATA, 1)
each_form = pytest.mark.parametrize("data", [DATA, PACKED], ids=["plain", "gzip"])


def ids(ran):
    assert ran.status == 0, ran.err
    return [line["id"][0] for line in lines(ran.out)]


def put_shards(store, count, name="train"):
    for number in range(count):
        store.put(f"{name}-{number:05}-of-{count:05}", frame([example({"id": number})]))


@each_form
def test_little_is_fetched_for_the_first_record_or_once_indexed_for_the_last(store, cli, data):
    store.put("train", data)
    url = f"{store.url}/train"
    assert tfrbrowse.open(url)[0]["id"] == [0]
    assert ids(cli("cat", url, "-n", 1)) == [0]
    assert store.wire.received < 2e6
    assert cli("count", url).out == f"{COUNT}\n"
    store.wire.received = 0
    assert ids(cli("cat", url, "-r", -1)) == [COUNT - 1]
    assert store.wire.received < 3e6


@each_form
def test_a_connection_that_drops_mid_read_loses_nothing(store, cli, data, monkeypatch):
    # gcsfs would wait a second or two before each new try.
    hasty = SimpleNamespace(**vars(asyncio) | {"sleep": lambda seconds: asyncio.sleep(0)})
    monkeypatch.setattr("gcsfs.retry.asyncio", hasty)
    store.put("train", data)
    store.wire.cuts = [50_000, 3_000_000, 7_000_000]
    assert ids(cli("cat", f"{store.url}/train", "-k", "id", "-j", 1)) == list(range(COUNT))
    assert not store.wire.cuts


@pytest.mark.parametrize("path", ["/train@3", "/train-*", "/"])
def test_patterns_and_folders(store, cli, path):
    put_shards(store, 3)
    store.put("README.md", b"# Notes\n")
    assert ids(cli("cat", store.url + path)) == [0, 1, 2]
    listed = cli("count", store.url + path, "--per-file").out
    assert listed.startswith(f"1\t{store.url}/train-00000-of-00003\n")


def test_a_folder_is_searched_below_and_needs_no_slash(bucket, cli):
    put_shards(bucket, 2, "1.0.0/train")
    assert ids(cli("cat", bucket.url)) == [0, 1]


def test_a_replaced_object_is_indexed_again(bucket, cli):
    for payloads in ([bytes(16)], [b"", b""]):
        bucket.put("train", frame(payloads))
        assert cli("count", f"{bucket.url}/train").out == f"{len(payloads)}\n"


def test_workers_read_for_themselves(store):
    from tfrbrowse.dataset.dataset import Dataset
    from tfrbrowse.pipeline.executors.workers import Workers
    from tfrbrowse.pipeline.job import Job

    store.put("train", DATA)
    job = Job(Dataset([f"{store.url}/train"]), workers=Workers(2))
    assert sum(count for _, count in job.map(len, pool_worth_bytes=0)) == COUNT


@pytest.mark.parametrize("path", ["/absent", "/absent-*", "/train@2"])
def test_what_is_missing_is_named(store, cli, path):
    store.put("train-00000-of-00002", frame([b""]))
    ran = cli("count", store.url + path)
    assert (ran.status, ran.out, ran.err.count("\n")) == (2, "", 1)
    assert store.url in ran.err
    assert any(words in ran.err for words in ("no such", "no file matches", "is missing"))


@pytest.mark.parametrize("command", ["count", "cat", "len", "reach"])
def test_many_shards_are_asked_for_together(web, cli, command):
    put_shards(web, 40)
    web.server.refuse = lambda request: request.command == "GET" and time.sleep(0.1)
    if command == "len":
        assert len(tfrbrowse.open(f"{web.url}/train@40")) == 40
    elif command == "reach":
        assert tfrbrowse.open(f"{web.url}/train@40")[39]["id"] == [39]
    else:
        assert cli(command, f"{web.url}/train@40").status == 0
    assert web.server.most_at_once > 4


def test_shard_lengths_spare_the_download(web, cli):
    for number in range(64):
        web.put(f"d-train.tfrecord-{number:05}-of-00064", frame([example({"id": number})]))
    size = 64 * len(example({"id": 1}))
    split = {"name": "train", "numBytes": size, "shardLengths": [1] * 64}
    web.put("dataset_info.json", json.dumps({"splits": [split]}).encode())
    fetched = set()
    web.server.refuse = lambda request: request.command == "GET" and fetched.add(request.path)
    assert ids(cli("cat", f"{web.url}/d-train.tfrecord@64", "-r", -2)) == [62]
    assert len([path for path in fetched if path.endswith("-of-00064")]) == 2


@each_form
def test_a_server_without_ranges_is_read_as_a_stream(web, cli, data):
    web.put("train", data)
    web.server.serves_ranges = False
    web.wire.cuts = [len(data) + 1_000_000]
    assert ids(cli("cat", f"{web.url}/train", "-r", "-1,0")) == [COUNT - 1, 0]
    assert ids(cli("cat", f"{web.url}/train", "-k", "id", "-j", 1)) == list(range(COUNT))
    assert not web.wire.cuts


def test_a_resumed_download_of_a_replaced_file_is_refused(web, tmp_path):
    web.put("train", DATA)
    web.server.serves_ranges = False
    (file,) = paths.expand(f"{web.url}/train").files
    web.wire.cuts = [web.wire.received + len(DATA) // 2]
    with file.open() as stream, pytest.raises(TfrbrowseError, match="replaced"):
        stream.read(1000)
        web.put("next", DATA[::-1])
        folder = next((tmp_path / "site").iterdir())
        (folder / "next").replace(folder / "train")
        while stream.read(1 << 20):
            pass


def test_a_signed_url_is_sent_as_given(web, cli):
    web.put("train", frame([example({"id": 1})]))
    query = "?key=a%2Fb%3D&user=x@1"
    web.server.refuse = lambda request: None if request.path.endswith(query) else 403
    assert ids(cli("cat", f"{web.url}/train{query}")) == [1]


def test_a_busy_server_is_asked_again(web, cli):
    web.put("train", frame([b""]))
    answers = [503, 503, 429, 500, None, 502, None, 503]
    web.server.refuse = lambda request: answers.pop(0) if answers else None
    assert cli("count", f"{web.url}/train").out == "1\n"
    assert not answers


@pytest.mark.parametrize(("status", "words"), [(403, "was denied"), (503, "try again")])
def test_a_refusal_is_not_taken_for_a_missing_file(web, cli, status, words):
    web.server.refuse = lambda request: status
    ran = cli("count", f"{web.url}/train")
    assert ran.status == 2 and words in ran.err


def test_a_server_that_is_down_is_named(web, cli):
    web.wire.close()
    ran = cli("count", f"{web.url}/train")
    assert ran.status == 2 and "Check the network" in ran.err


def test_missing_credentials_are_named(s3, cli, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    ran = cli("count", f"{s3.url}/train")
    assert ran.status == 2 and "no usable credentials" in ran.err and "AWS_PROFILE" in ran.err


@pytest.mark.parametrize("path", ["/train", "/train*", "/"])
def test_a_denied_read_is_named(s3, cli, monkeypatch, path):
    s3.put("train", frame([b""]))
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    ran = cli("count", s3.url + path)
    assert ran.status == 2 and "permission to read it was denied" in ran.err


def test_a_missing_extra_is_named(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "s3fs", None)
    monkeypatch.delitem(sys.modules["fsspec.registry"]._registry, "s3", raising=False)
    ran = cli("count", "s3://bucket/train")
    assert ran.status == 2 and "pip install '.[s3]'" in ran.err


def test_an_unknown_scheme_is_named(cli):
    ran = cli("count", "nonsense://bucket/train")
    assert ran.status == 2 and "not a known kind of URL" in ran.err


def test_an_object_replaced_in_mid_read_fails_the_read(bucket):
    bucket.put("train", DATA)
    data = tfrbrowse.open(f"{bucket.url}/train")
    assert data[0]["id"] == [0]
    first = frame([example({"id": 0, "pad": bytes(3000)})])
    bucket.put("train", first + DATA[len(first) :])
    with pytest.raises(DataError, match="was replaced while"):
        list(data)


def test_a_delta_table_in_a_bucket_goes_by_its_log(bucket, cli):
    for number in range(2):
        pq.write_table(pa.table({"id": [number]}), stored := pa.BufferOutputStream())
        bucket.put(f"day={number}/part.parquet", stored.getvalue().to_pybytes())
    assert ids(cli("cat", bucket.url)) == [0, 1]
    bucket.put(f"_delta_log/{0:020}.json", b'{"add": {"path": "day=1/part.parquet"}}')
    assert lines(cli("cat", bucket.url).out) == [{"day": [1], "id": [1]}]

import gc

import pytest

from tests.support import write
from tfrbrowse.errors import UsageError
from tfrbrowse.storage.locations import uploads
from tfrbrowse.storage.output import Destination


def stored(bucket):
    bucket.filesystem.invalidate_cache()
    found = bucket.filesystem.find(bucket.url)
    return {name.rpartition("/")[2]: bucket.filesystem.cat_file(name) for name in found}


@pytest.fixture
def source(tmp_path):
    return write(tmp_path / "in.tfrecord", [{"id": number} for number in range(50)])


@pytest.mark.parametrize("name", ["out.tfrecord", "out.tfrecord.gz", "out.csv", "out.parquet"])
def test_what_is_written_reads_back(bucket, cli, source, name):
    ran = cli("convert", source, "-o", f"{bucket.url}/{name}")
    assert ran.status == 0, ran.err
    assert list(stored(bucket)) == [name]
    assert cli("cat", f"{bucket.url}/{name}").out == cli("cat", source).out


def test_an_object_is_replaced_only_when_asked(bucket, cli, source):
    bucket.put("out.tfrecord", b"precious")
    command = ["convert", source, "-o", f"{bucket.url}/out.tfrecord"]
    assert "already exists" in cli(*command).err
    assert stored(bucket) == {"out.tfrecord": b"precious"}
    assert cli(*command, "--force").status == 0
    assert stored(bucket) == {"out.tfrecord": source.read_bytes()}


@pytest.mark.parametrize("size", [0, 100, 12 << 20])
def test_output_appears_whole_or_not_at_all(bucket, size):
    destination = Destination(f"{bucket.url}/out")
    with pytest.raises(KeyboardInterrupt), destination.open() as stream:
        stream.write(bytes(size))
        raise KeyboardInterrupt
    del stream
    gc.collect()
    assert not stored(bucket)
    with destination.open() as stream:
        stream.write(bytes(size))
        assert not stored(bucket)
    assert stored(bucket) == {"out": bytes(size)}


def test_a_denied_write_is_named(s3, cli, source, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    ran = cli("convert", source, "-o", f"{s3.url}/out.jsonl")
    assert ran.status == 2 and "was denied" in ran.err


def test_a_web_server_is_not_written_to(web, cli, source):
    ran = cli("convert", source, "-o", f"{web.url}/out.jsonl")
    assert ran.status == 2 and "Cannot write" in ran.err


def test_a_set_that_fails_is_withdrawn(s3):
    with pytest.raises(KeyboardInterrupt), Destination(f"{s3.url}/a", force=True).together() as a:
        with a.open() as stream:
            stream.write(b"whole")
        with a.beside(f"{s3.url}/b").open():
            raise KeyboardInterrupt
    assert stored(s3) == {}


@pytest.mark.parametrize("shards", [3, 2])
def test_force_replaces_a_whole_set(bucket, cli, source, shards):
    output = f"{bucket.url}/train"
    assert cli("convert", source, "-o", output, "--shards", 3, "--index").status == 0
    again = ["convert", source, "-n", 7, "-o", output, "--shards", shards]
    assert "already exists" in cli(*again).err
    assert cli(*again, "--force").status == 0
    assert sorted(stored(bucket)) == [f"train-{n:05}-of-{shards:05}" for n in range(shards)]
    assert cli("count", f"{output}-*").out == "7\n"


def test_a_failed_force_keeps_the_old_shards(s3, cli, source, tmp_path):
    output = f"{s3.url}/old.tar"
    assert cli("convert", source, "-o", output, "--shards", 3).status == 0
    before = stored(s3)
    # Only the last shard finds that two samples have one name.
    twins = write(tmp_path / "twins.tfrecord", [{"__key__": key, "n": 1} for key in "abcdee"])
    ran = cli("convert", twins, "-o", output, "--shards", 3, "--force")
    assert "Two records in a row" in ran.err and stored(s3) == before


@pytest.mark.parametrize("failing", ["-old-", "-new-"])
def test_a_failure_among_the_moves_brings_the_old_shards_back(
    s3, cli, source, monkeypatch, failing
):
    output = f"{s3.url}/train@3"
    assert cli("convert", source, "-o", output).status == 0
    before, move, failures = stored(s3), uploads.move, []

    def fail_once(*pair):
        if not failures and any(failing in name and "00001-of" in name for name in pair):
            failures.append(pair)
            raise UsageError("The store is busy.")
        move(*pair)

    monkeypatch.setattr(uploads, "move", fail_once)
    assert "busy" in cli("convert", source, "-n", 5, "-o", output, "--force").err
    assert stored(s3) == before


def test_an_input_is_known_under_another_scheme(s3, cli, source):
    s3.put("in.tfrecord", source.read_bytes())
    url = f"{s3.url}/in.tfrecord"
    ran = cli("convert", url, "-n", 1, "-o", url.replace("s3:", "s3a:"), "--force")
    assert "one of the inputs" in ran.err and stored(s3) == {"in.tfrecord": source.read_bytes()}


def test_sets_in_a_bucket_merge_by_class_name_into_a_tfds_folder(s3, cli, tmp_path):
    label = "image/object/class/label"
    records = write(tmp_path / "one.tfrecord", [{label: 1}]).read_bytes()
    for name in "car", "dog":
        s3.put(f"{name}/data.tfrecord", records)
        s3.put(f"{name}/label_map.pbtxt", b'item { id: 1 name: "%s" }' % name.encode())
    inputs, output = [f"{s3.url}/{name}/data.tfrecord" for name in ("car", "dog")], f"{s3.url}/out"
    assert cli("convert", *inputs, "--to", "tfds", "-o", output, "--shards", 2).status == 0
    assert cli("convert", *inputs, "--to", "tfds", "-o", output, "--force").status == 0
    found = stored(s3)
    assert [name for name in found if "-of-" in name] == ["out-train.tfrecord-00000-of-00001"]
    assert found["image-object-class-label.labels.txt"] == b"0\ncar\ndog\n"
    assert cli("count", output, "-w", f"{label} == 2").out == "1\n"

import gzip
import io
import math
import os
import tarfile
from pathlib import Path

import pytest
from hypothesis import given

from tests.support import example, features, sequence_example, write
from tfrbrowse.formats.webdataset.members import feature_of, member_of
from tfrbrowse.records.record import Record

theirs = pytest.importorskip("webdataset")
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")


def packed(*members, name="a.tar"):
    with tarfile.open(name, "w", format=tarfile.USTAR_FORMAT) as archive:
        for member, data in members:
            header = tarfile.TarInfo(member)
            header.type, header.linkname = (tarfile.SYMTYPE, "x") if data is None else (b"0", "")
            header.size = len(data or b"")
            archive.addfile(header, io.BytesIO(data or b""))
    return Path(name)


def samples(*paths):
    found = theirs.WebDataset(list(map(str, paths)), shardshuffle=False, empty_check=False)
    return [
        {k: v for k, v in one.items() if k not in ("__url__", "__local_path__")} for one in found
    ]


def test_their_shards_go_there_and_back(cli, cat):
    with theirs.TarWriter("a.tar") as sink:
        for n in range(3):
            sink.write({"__key__": f"v1.0/s{n}", "cls": n, "seg.txt": "é", "json": {"n": n}})
    expected = {"__key__": ["v1.0/s2"], "cls": [2], "json": ['{"n": 2}'], "seg.txt": ["é"]}
    assert cat("a.tar")[2] == expected
    assert cli("convert", "a.tar", "-o", "a.tfrecord").status == 0
    assert cli("convert", "a.tfrecord", "-o", "b.tar", "--shards", 2).status == 0
    assert samples("b-00000-of-00002.tar", "b-00001-of-00002.tar") == samples("a.tar")


def test_any_example_comes_back_as_it_was(cli, cat):
    record = {"image/encoded": b"\xff\0", "Label": 3, "x": [0.1, math.inf], "cls": "cat"}
    source = write(Path("a.tfrecord"), [record | {"e": ("int64", []), "n": None, "t": ["a", "b"]}])
    assert cli("convert", source, "-o", "a.tar.gz").status == 0
    assert cat("a.tar.gz") == [cat(source)[0] | {"__key__": ["000000000"]}]
    (sample,) = samples("a.tar.gz")
    assert (sample["image_encoded"], sample["label"]) == (b"\xff\0", b"3")
    assert sample["x"] == b"[0.1, Infinity]"


@given(features)
def test_a_member_gives_back_its_feature(values):
    feature = Record(example({"k": values})).context["k"]
    for key in "k", "a.cls", "A/b":
        name, back = feature_of(member_of(key, feature))
        assert (name, back.dtype, repr(back.array())) == (key, feature.dtype, repr(feature.array()))


def test_names_stay_names(cli, cat, refused, tmp_path):
    path = packed(("../../out.TXT", b"a"), ("/abs.txt", b"b"), ("README", b""), ("._x", b""))
    assert cat(path) == [
        {"__key__": ["../../out"], "txt": ["a"]},
        {"__key__": ["/abs"], "txt": ["b"]},
    ]
    assert "passed over 2 members such as 'README'" in cli("count", path).err
    assert "record 0" in refused(path, output="b.tar")
    assert list(tmp_path.iterdir()) == [tmp_path / "a.tar"]


@pytest.mark.parametrize("mode", ["w", "w:gz"])
def test_a_link_gives_the_file_that_it_leads_to(cat, refused, put, mode):
    os.link(put("s/a.jpg", "picture"), "s/b.jpg")
    os.symlink("d.jpg", "s/c.jpg")
    put("s/d.jpg", "other")
    with tarfile.open("a.tar", mode) as archive:
        archive.add("s")
    assert [record["jpg"] for record in cat("a.tar")] == [["picture"]] * 2 + [["other"]] * 2
    assert "not in the archive" in refused(packed(("a.txt", b""), ("a.jpg", None), name="b.tar"))


@pytest.mark.parametrize(
    ("records", "cause"),
    [
        ([{"__key__": "a.b", "x": 1}], "no dot"),
        ([{"__key__": "a", "x": 1}, {"__key__": "a", "y": 1}], "would be read as one"),
        ([{"a/b": 1, "a_b": 2}], "would both be .a_b"),
        ([{"__key__": "a"}], "needs a key"),
        ([sequence_example({}, {"s": [1]})], "Examples only"),
    ],
)
def test_what_a_tar_would_lose_is_refused(refused, records, cause):
    assert cause in refused(write(Path("a.tfrecord"), records), output="a.tar")


@pytest.mark.parametrize("size", [1100, 1024 + 513, 2048, 2100])
def test_an_archive_cut_anywhere_is_damage(refused, size):
    path = packed(*((f"{n}.txt", b"text") for n in range(4)))
    path.write_bytes(path.read_bytes()[:size])
    assert "damaged or cut short" in refused(path)


def test_other_damage_has_a_place(cat, refused, put):
    path = packed(("a.cls", b"cat"), ("b.cls", b"4\r\n"), ("c.x", b""), ("c.X", b""))
    assert "record 0: 'a.cls' holds b'cat', not an integer" in refused(path)
    assert "'c.x' occurs twice" in refused(path, "-r", "2")
    assert cat(path, "--skip-damaged") == [{"__key__": ["b"], "cls": [4]}]
    data = packed(("a.x", b"1"), ("b.x", b"2"), ("c.x", b"3")).read_bytes()
    assert "byte 2,048" in refused(put("b.tar", data[:2048] + b"?" + data[2049:]))
    assert "b.tar.gz" in refused(put("b.tar.gz", gzip.compress(data)[:-20]))
    assert "cannot be read as a tar file" in refused(put("c.tar", "words " * 200))
    assert len(cat(put("joined.tar", data + data))) == 6


def test_scattered_members_are_remarked_on(cli):
    ran = cli("count", packed(("a.x", b""), ("b.x", b""), ("a.y", b"")))
    assert ran.out.split() == ["3"] and "--sort=name" in ran.err


def test_their_decoder_takes_every_key_whatever_its_name(cli, cat):
    misfits = {
        "id": "doc-17",
        "index": [1, 2],
        "cls": "7",
        "txt": b"\xff",
        "json": "{",
        "msg": "hi",
    }
    source = write(Path("a.tfrecord"), [misfits | {"inx": 4}])
    assert cli("convert", source, "-o", "a.tgz").status == 0
    assert gzip.decompress(Path("a.tgz").read_bytes())
    (sample,) = theirs.WebDataset("a.tgz", shardshuffle=False).decode()
    assert (sample["id.txt"], sample["index.json"], sample["inx"]) == ("doc-17", [1, 2], 4)
    assert cat("a.tgz") == [cat(source)[0] | {"__key__": ["000000000"]}]

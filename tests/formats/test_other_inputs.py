import datetime
import decimal
import gzip

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

import tfrbrowse
from tests.support import lines


@pytest.mark.parametrize("order", ["little", "big"])
@pytest.mark.parametrize("stored", [bytes, gzip.compress], ids=["plain", "gzip"])
def test_binary_agrees_with_tensorflow(tf, tmp_path, small_parts, order, stored):
    data = np.random.default_rng(0).integers(0, 120, 5 + 9 * 15 + 20, np.uint8).tobytes()
    (tmp_path / "plain").write_bytes(data)
    (tmp_path / "in").write_bytes(stored(data))
    ours = tfrbrowse.open(
        tmp_path / "in",
        layout="label:uint8, x:int16[2,2], y:float32, tag:bytes[2]",
        header_bytes=5,
        footer_bytes=20,
        byte_order=order,
    )
    theirs = list(tf.data.FixedLengthRecordDataset(str(tmp_path / "plain"), 15, 5, 20))
    assert len(ours) == len(theirs) == 9
    for record, raw in zip(ours, (one.numpy() for one in theirs), strict=True):
        for name, part, dtype in (
            ("label", raw[:1], "uint8"),
            ("x", raw[1:9], "int16"),
            ("y", raw[9:13], "float32"),
        ):
            expected = tf.io.decode_raw(part, dtype, little_endian=order == "little")
            assert record[name].tolist() == expected.numpy().tolist()
        assert record["tag"] == [raw[13:]]


def test_a_partial_last_record_is_reported(read):
    ran = read(b"\x1f\x8b\3\4\5", "--record-bytes", "2", name="in.bin")
    assert ran.records == [{"data": [31, 139]}, {"data": [3, 4]}]
    assert ran.status == 1 and "byte 4: partial record: the file ends after 1 of its 2" in ran.err


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["--layout", "x:uint9"],
        ["--layout", "x:uint8", "--record-bytes", "2"],
        ["--layout", "x:int64[999999999]"],
    ],
)
def test_a_wrong_layout_is_refused(read, options):
    assert read(b"\1\2", *options, name="in.bin").status == 2


def test_cifar(corpus):
    folder = corpus / "tfds-cifar10-bin"
    records = tfrbrowse.open(folder, layout="label:uint8,image:uint8[3,32,32]")
    joined = b"".join(bytes([*r["label"], *r["image"]]) for r in records)
    assert joined == (folder / "test_batch.bin").read_bytes()


def test_text_lines(read):
    ran = read("one\r\n\r\n twø".encode("utf-16"), name="in.txt")
    assert ran.records == [{"text": ["one"]}, {"text": [""]}, {"text": [" twø"]}]


def test_a_folder_of_images(cli, tmp_path):
    for name, size in ("dog/1.png", (3, 2)), ("cat/10.JPG", (5, 4)), ("cat/2.png", (7, 6)):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.new("RGB", size).save(tmp_path / name)
    with pytest.warns(UserWarning, match="0 cat, 1 dog"):
        records = list(tfrbrowse.open(tmp_path))
    found = [(r["label"][0], r["width"][0], r["height"][0]) for r in records]
    assert found == [(0, 7, 6), (0, 5, 4), (1, 3, 2)]
    assert records[2]["image_raw"] == [(tmp_path / "dog/1.png").read_bytes()]
    (tmp_path / "dog/2.png").write_text("<html>")
    ran = cli("cat", tmp_path, "-k", "label")
    assert ran.status == 1 and "dog/2.png is no image" in ran.err


@pytest.fixture
def read_table(cli, tmp_path):
    def run(columns, *options):
        pq.write_table(pa.table(columns), tmp_path / "in.parquet", row_group_size=1)
        return cli("cat", tmp_path / "in.parquet", *options)

    return run


def test_parquet_as_other_tools_write_it(read_table):
    ran = read_table(
        {
            "n": pa.array([1, None], pa.int8()),
            "ok": [True, False],
            "kind": pa.array(["a", "b"]).dictionary_encode(),
            "day": [datetime.date(2024, 1, 2), None],
            "sum": [decimal.Decimal("1.10"), None],
            "s": [{"x": [0.5], "y": b"\xff"}, None],
            "boxes": [[{"w": 1}, {"w": 2}], []],
            "map": pa.array([[("k", 1)], None], pa.map_(pa.string(), pa.int64())),
            "pair": pa.array([[1, 2], [3, 4]], pa.list_(pa.uint8(), 2)),
            "nothing": [None, None],
        }
    )
    assert lines(ran.out) == [
        {
            "n": [1],
            "ok": [1],
            "kind": ["a"],
            "day": ["2024-01-02"],
            "sum": ["1.10"],
            "s/x": [0.5],
            "s/y": [{"b64": "/w=="}],
            "boxes/w": [1, 2],
            "pair": [1, 2],
            "map/key": ["k"],
            "map/value": [1],
        },
        {"ok": [0], "kind": ["b"], "boxes/w": [], "pair": [3, 4]},
    ]


def test_what_parquet_holds_and_a_record_cannot_is_named(read_table, read):
    assert "--types 't=float'" in read_table({"t": [1700000001.5]}).err
    assert "record 1" in read_table({"a": [[1], [None]]}).err
    assert "'big' cannot be int64" in read_table({"big": pa.array([2**63], pa.uint64())}).err
    deep = {"deep": [[[[1]]]], "a": [1]}
    assert "'deep' nests" in read_table(deep).err
    assert read_table(deep, "--columns", "a", "--types", "a=float").out == '{"a":[1.0]}\n'
    ran = read("PAR1 cut short", name="in.parquet")
    assert ran.status == 1 and "cannot be read as Parquet" in ran.err


def test_a_parquet_duration_keeps_its_unit(cli, tmp_path):
    pq.write_table(
        pa.table({"took": pa.array([1500, None], pa.duration("ms"))}), tmp_path / "t.parquet"
    )
    assert cli("cat", tmp_path / "t.parquet").out == '{"took":["1500 ms"]}\n{}\n'

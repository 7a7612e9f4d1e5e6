"""The fields of records that are no Example are keys."""

import io
import json
import struct

import numpy as np
import pyarrow.parquet as pq
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format
from PIL import Image

import tfrbrowse
from tests.support import example, lines, sequence_example, write
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.records import wire
from tfrbrowse.records.wire import field

LAYOUTS = ["elwc", "example_in_example", "sequence"]
DRIVE = """name: "drive.proto" package: "drive" syntax: "proto2"
enum_type { name: "Camera" value { name: "FRONT" number: 1 } value { name: "SIDE" number: 2 } }
message_type { name: "Shot"
  field { name: "camera" number: 1 type: TYPE_ENUM type_name: "Camera" }
  field { name: "image" number: 2 type: TYPE_BYTES }
  field { name: "blur" number: 3 type: TYPE_FLOAT } }
message_type { name: "Frame"
  field { name: "place" number: 1 type: TYPE_STRING }
  field { name: "number" number: 2 type: TYPE_INT64 }
  field { name: "time" number: 3 type: TYPE_DOUBLE }
  field { name: "images" number: 4 type: TYPE_MESSAGE type_name: "Shot" label: LABEL_REPEATED } }
"""


def items_of(number):
    items = [{"grade": item % 3, "x": [item / 2, 1.0]} for item in range(2 + number % 3)]
    return [items[0] | {"note": "first"}, *items[1:]] if number % 2 else items


def ranking_list(number, layout, items=None):
    context, items = {"query": number}, items or items_of(number)
    if layout == "sequence":
        keys = {key for item in items for key in item}
        return sequence_example(context, {key: [item.get(key) for item in items] for key in keys})
    if layout == "elwc":
        return field(2, example(context)) + b"".join(field(1, example(item)) for item in items)
    inner = {"serialized_context": example(context), "serialized_examples": [*map(example, items)]}
    return example(inner)


def payloads_in(path):
    dataset = Dataset([str(path)])
    return [dataset.stored_payload(number) for number in range(dataset.count())]


@pytest.fixture
def lists(tmp_path):
    return lambda layout: write(tmp_path / layout, [ranking_list(n, layout) for n in range(12)])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_three_layouts_of_ranking_lists_read_alike(cli, lists, layout):
    path = lists(layout)
    assert cli("cat", path).out == cli("cat", lists("sequence")).out
    (keys,) = json.loads(cli("schema", path, "--json").out)["groups"].values()
    assert keys == ["grade", "note", "x"]
    assert cli("count", path, "-w", "max(grade) == 2").out.split() == ["8"]
    assert cli("count", path, "--each", "examples").out.split() == ["36"]
    assert "grade" in cli("stats", path).out
    assert tfrbrowse.open(path)[5]["context"]["query"].tolist() == [5]


@pytest.mark.parametrize(
    ("layout", "kind"), list(zip(LAYOUTS, ["other", "example", "sequence_example"], strict=True))
)
def test_reports_give_the_kind_that_is_stored(cli, lists, layout, kind):
    path = lists(layout)
    assert json.loads(cli("schema", path, "--json").out)["kind"] == kind
    for command in ("schema", "stats"):
        assert json.loads(cli(command, path, "--json").out)["kinds"] == {kind: 12}
        assert json.loads(cli(command, path, "--json", "-w", "query < 5").out)["kinds"] == {kind: 5}


@pytest.mark.parametrize("layout", LAYOUTS[:2])
@pytest.mark.parametrize("ending", ["", ".gz"])
@pytest.mark.parametrize(
    ("options", "numbers"),
    [
        (["-w", "query > 9"], [10, 11]),
        (["--sort=-query", "-n", 3], [11, 10, 9]),
        (["-r", "4,2", "--unique"], [4, 2]),
    ],
)
def test_choosing_and_ordering_keep_every_byte(cli, tmp_path, layout, ending, options, numbers):
    stored = [ranking_list(number, layout) for number in range(12)]
    path = write(tmp_path / f"in.tfrecord{ending}", stored, "gzip" if ending else "none")
    cli("convert", path, *options, "-o", tmp_path / "out.tfrecord")
    written = payloads_in(tmp_path / "out.tfrecord")
    expected = [stored[number] for number in numbers]
    assert written == expected or ("-r" in options and written == expected[::-1])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_edited_lists_stay_in_their_layout(cli, lists, tmp_path, layout):
    out = tmp_path / "out.tfrecord"
    cli("convert", lists(layout), "--keep", "examples: grade == 1", "--shuffle", "-o", out)
    kept = [ranking_list(number, layout, [items_of(0)[1]]) for number in range(12)]
    expected = write(tmp_path / "expected", kept)
    assert Dataset([str(out)]).layout == Dataset([str(expected)]).layout
    shown = ("--sort", "query", "-k", "query,grade,x")
    assert cli("cat", out, *shown).out == cli("cat", expected, *shown).out


@pytest.mark.parametrize("layout", LAYOUTS)
def test_to_elwc_gives_what_tensorflow_parses(tf, cli, lists, tmp_path, layout):
    assert cli("convert", lists(layout), "--to", "elwc", "-o", tmp_path / "out").status == 0
    for number, payload in enumerate(payloads_in(tmp_path / "out")):
        parts = [(n, tf.train.Example.FromString(value)) for n, _, value in wire.fields(payload)]
        expected = [*((1, item) for item in items_of(number)), (2, {"query": number})]
        assert sorted(parts, key=lambda part: part[0]) == [
            (n, tf.train.Example.FromString(example(features))) for n, features in expected
        ]


def test_a_list_of_objects_becomes_the_items(cli, tmp_path):
    rows = [{"q": "a", "docs": [{"y": 1, "v": [0.5, 2]}, {"y": 0, "v": [1.5, 3]}]}]
    tfrbrowse.write(rows, tmp_path / "out", to="elwc")
    assert lines(cli("cat", tmp_path / "out").out) == [
        {
            "context": {"q": ["a"]},
            "sequence": {"docs/v": [[0.5, 2], [1.5, 3]], "docs/y": [[1], [0]]},
        }
    ]
    flat = write(tmp_path / "flat", [{"a": 1}])
    assert "has no group" in cli("convert", flat, "--to", "elwc", "-o", tmp_path / "no").err


def test_a_payload_that_is_no_list_is_found_and_kept(cli, tmp_path):
    stored = [*(ranking_list(number, "elwc") for number in range(5)), field(1, b"\xff\xff")]
    path = write(tmp_path / "in", stored)
    assert cli("audit", path).status == 1
    cli("convert", path, "-o", tmp_path / "out.tfrecord")
    assert payloads_in(tmp_path / "out.tfrecord") == stored


def picture(shade):
    stream = io.BytesIO()
    Image.new("RGB", (8, 6), (shade, 0, 0)).save(stream, "PNG")
    return stream.getvalue()


@pytest.fixture
def drive(tmp_path):
    """The path of some frames, and the options that name their type."""
    declared = text_format.Parse(DRIVE, descriptor_pb2.FileDescriptorProto())
    types = tmp_path / "drive.pb"
    types.write_bytes(descriptor_pb2.FileDescriptorSet(file=[declared]).SerializeToString())
    pool = descriptor_pool.DescriptorPool()
    pool.Add(declared)
    frame_type = message_factory.GetMessageClass(pool.FindMessageTypeByName("drive.Frame"))
    frames = []
    for number in range(4):
        shots = [{"camera": 1, "image": picture(number)}, {"camera": 2, "image": picture(99)}]
        shots[1]["blur"] = 0.5
        frame = frame_type(place="road", number=number, time=1.7e9 + number / 4, images=shots)
        frames.append(frame.SerializeToString() + field(9, b"new"))
    return write(tmp_path / "drive", frames), ("--descriptor-set", types, "--message", "Frame")


def test_fields_go_by_name_with_a_descriptor_set(cli, drive, tmp_path):
    path, named = drive
    report = json.loads(cli("schema", path, *named, "--json").out)
    assert set(report["groups"]["images"]) == {"images/camera", "images/image", "images/blur"}
    assert "PNG" in report["context"]["images/image"]["content"]
    shown = ("-w", "time > 1700000000.6", "-k", "number,9,images/camera,images/blur")
    assert lines(cli("cat", path, *named, *shown).out) == [
        {
            "context": {"9": ["new"], "images/camera": ["FRONT", "SIDE"], "number": [3]},
            "sequence": {"images/blur": [None, [0.5]]},
        }
    ]
    cli("convert", path, *named, "--each", "images", "-o", tmp_path / "shots.parquet")
    shot = pq.read_table(tmp_path / "shots.parquet").to_pylist()[2]
    assert (shot["images/image"], shot["time"]) == (picture(1), [1700000000.25])
    cli("convert", path, *named, "-w", "number == 2", "-o", tmp_path / "two.tfrecord")
    assert payloads_in(tmp_path / "two.tfrecord") == payloads_in(path)[2:3]
    assert lines(cli("cat", path, *named).out)[1]["time"] == 1700000000.25


def test_doubles_are_numbers_in_every_format_that_has_them(cli, drive, tmp_path):
    path, named = drive
    times = [1.7e9 + number / 4 for number in range(4)]
    chosen = (path, *named, "-k", "time,images/blur")
    assert [line["context"]["time"] for line in lines(cli("cat", *chosen).out)] == [
        [time] for time in times
    ]
    renamed = cli("cat", path, *named, "--rename", "time=t", "-k", "t", "--scalars")
    assert [line.get("context", line)["t"] for line in lines(renamed.out)] == times
    table = cli("cat", path, *named, "-k", "time", "--to", "csv").out
    assert table.split() == ["time", *map(str, times)]
    cli("convert", path, *named, "-k", "time", "-o", tmp_path / "times.npz")
    assert np.load(tmp_path / "times.npz")["time"].ravel().tolist() == times


def test_fields_go_by_number_without_one(cli, drive, tmp_path):
    path, _ = drive
    record = tfrbrowse.open(path)[1]["context"]
    assert (record["1"], record["4/2"]) == ([b"road"], [picture(1), picture(99)])
    assert record["3"] == [struct.pack("<d", 1700000000.25)]
    assert cli("count", path, "-w", "`2` >= 3").out.split() == ["1"]
    cli("convert", path, "--to", "files", "-o", tmp_path / "out")
    assert len(list((tmp_path / "out").rglob("*.png"))) == 8
    cli("convert", path, "-o", tmp_path / "out.jsonl")
    assert payloads_in(tmp_path / "out.jsonl") == payloads_in(path)


def test_a_field_that_the_first_records_lack_is_not_lost(tmp_path):
    usual = b"\x10\x07" + field(3, b"\x08\x01")
    path = write(tmp_path / "in", [usual] * 300 + [usual + b"\x10\x08" + field(5, b"late")])
    last = tfrbrowse.open(path)[300]
    assert (last["2"].tolist(), last["5"]) == ([7, 8], [b"late"])


def test_a_message_with_no_items_has_their_keys_with_no_values(cli, tmp_path):
    path = write(tmp_path / "in", [b"\x18\x01" + field(4, b"\x08\x05") * n for n in (2, 0)])
    assert [record["4/1"] for record in lines(cli("cat", path, "-k", "*").out)] == [[5, 5], []]


def test_garbage_among_examples_gets_no_keys(cli, tmp_path):
    path = write(tmp_path / "in", [{"a": 1}, b"\x18\x05", {"a": 2}])
    assert tfrbrowse.open(path)[1] == {"payload": b"\x18\x05"}

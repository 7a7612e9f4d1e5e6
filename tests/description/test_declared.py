"""What sidecars declare and headers state, as shown and as the written pipeline gives it."""

import io
import json
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

import tfrbrowse
from tests import support
from tests.support import example, write
from tfrbrowse.content.detection import detect_bytes
from tfrbrowse.content.kinds.arrays import array_of
from tfrbrowse.description import values as value_meanings
from tfrbrowse.description.declaring import declare
from tfrbrowse.description.sidecars import label_map
from tfrbrowse.description.values import meaning_of_bytes
from tfrbrowse.errors import UsageError
from tfrbrowse.records.record import FeatureKey, Record

FLOATS = np.linspace(-3, 3, 20, dtype="<f4").reshape(4, 5, 1)
LARGE = np.arange(2**31, 2**31 + 6, dtype="<u4").reshape(2, 3)


def saved(image, format="PNG", **options):
    stream = io.BytesIO()
    image.save(stream, format, **options)
    return stream.getvalue()


def declared(kind, dtype, *sizes, **more):
    return {kind: {"dtype": dtype, "shape": {"dimensions": list(map(str, sizes))}, **more}}


@pytest.mark.parametrize(
    ("feature", "row", "values"),
    [
        (
            declared("tensor", "uint32", -1, -1, encoding="zlib"),
            {"x/value": zlib.compress(LARGE.tobytes()), "x/shape": [2, 3]},
            LARGE,
        ),
        (
            {
                "type": "tensorflow_datasets.core.features.feature.Tensor",
                "content": {"dtype": "float32", "shape": [None, 5, 1], "encoding": "bytes"},
            },
            {"x": FLOATS.tobytes()},
            FLOATS,
        ),
        (
            declared("image", "float32", -1, -1, 1),
            {"x": saved(Image.fromarray(FLOATS.view("u1")))},
            FLOATS,
        ),
    ],
)
def test_tfds_values_have_their_declared_type(tf, tmp_path, feature, row, values):
    features = {"featuresDict": {"features": {"x": feature}}}
    (tmp_path / "features.json").write_text(json.dumps(features))
    path, key = str(write(tmp_path / "a.tfrecord", [row])), next(iter(row))
    meanings = declare(None, [path])
    meaning = meaning_of_bytes(meanings, Record(example(row)), FeatureKey("context", key), row[key])
    for found in array_of(row[key], meaning), next(iter(tfrbrowse.load_dataset(path)))[key].numpy():
        np.testing.assert_array_equal(found, values, strict=True)
    assert meaning_of_bytes(
        meanings, Record(example(row)), FeatureKey("context", key), b"x"
    ).problem


def test_tfds_classes_without_names_are_still_counted(tmp_path):
    features = {"featuresDict": {"features": {"y": {"classLabel": {"numClasses": "3"}}}}}
    (tmp_path / "features.json").write_text(json.dumps(features))
    assert declare(None, [f"{tmp_path}/a"])["y"].classes == ("0", "1", "2")


def test_a_label_map_is_read_as_protobuf_reads_it(tmp_path):
    text = r"""
        # item { id: 3 name: "gone" }
        item { name: 'na\303\257ve' keypoints { id: 0 label: "eye" } id: 2 }
        item: { id: 1, name: "/m/1", display_name: "a" " {b}" }"""
    (tmp_path / "pets_label_map.pbtxt").write_text(text, "utf-16")
    found = declare(None, [f"{tmp_path}/train.record"])["image/object/class/label"]
    assert found.classes == ("", "a {b}", "naïve")
    with pytest.raises(UsageError, match="labels.pbtxt is not protobuf text, at 2:"):
        label_map.class_names("item {\n id: one }", "labels.pbtxt")


def test_the_pipeline_gives_what_unusual_images_hold(tf, tmp_path):
    classes = (np.arange(30) % 4).astype("u1").reshape(5, 6)
    deep = np.arange(0, 63000, 700, dtype="u2").reshape(5, 6, 3)
    indexed = Image.fromarray(classes)
    indexed.putpalette([9, 9, 9, 200, 0, 0, 200, 0, 0, 0, 0, 200])
    same = {
        "print": saved(Image.new("CMYK", (6, 5)), "JPEG"),
        "flow": tf.io.encode_png(deep).numpy(),
    }
    masks = saved(indexed), saved(indexed, transparency=0, bits=8), saved(Image.fromarray(classes))
    path = write(tmp_path / "a.tfrecord", [same | {"mask": mask} for mask in masks])
    batch = next(iter(tfrbrowse.load_dataset(path, 3)))
    assert batch["print"].shape == (3, 5, 6, 3)
    np.testing.assert_array_equal(batch["flow"][0], deep)
    np.testing.assert_array_equal(batch["mask"][..., 0], [classes] * 3)


def test_the_pipeline_is_for_the_records_as_selected_and_edited(tf, tmp_path):
    rows = [{"n": n, "image": saved(Image.new("L", (4 + n % 2, 4)))} for n in range(6)]
    path = write(tmp_path / "a.tfrecord", rows)
    options = {"where": "n % 2 == 1", "rename": "image=picture", "put": "half=n / 2", "drop": "n"}
    dataset = tfrbrowse.load_dataset(path, 9, **options)
    assert dataset.element_spec["picture"].shape == [None, 4, 5, 1]
    assert next(iter(dataset))["half"].numpy().tolist() == [0.5, 1.5, 2.5]
    with pytest.warns(UserWarning, match="FILES holds them as stored"):
        source = tfrbrowse.spec(path, **options)
    assert ('"picture"' in source, '"n"' in source) == (True, False)


@pytest.mark.parametrize(
    ("dtype", "middle", "swing"),
    [("int16", 0, 40), ("int16", -200, 9000), ("uint16", 32768, 9000), ("uint16", 900, 800)],
)
def test_the_sign_of_16_bit_values_is_told_from_their_course(dtype, middle, swing):
    value = (middle + swing * np.cos(np.arange(400) / 9)).astype(dtype).tobytes()
    record = Record(example({"x": value, "height": 20, "width": 20}))
    assert value_meanings.detect_bytes(record, "x", value).dtype == dtype


@pytest.mark.parametrize(
    ("coding", "bits", "data"),
    [(1, 24, bytes([0, 0, 64, 0, 0, 128])), (3, 32, struct.pack("<2f", 0.5, -1))],
)
def test_an_extensible_wav_is_sound(coding, bits, data):
    header = struct.pack("<HHIIHHHHIH14x", 0xFFFE, 1, 2000, 0, bits // 8, bits, 22, bits, 0, coding)
    chunks = [(b"fmt ", header), (b"LIST", b"odd"), (b"data", data)]
    body = b"".join(n + struct.pack("<I", len(c)) + c + bytes(len(c) % 2) for n, c in chunks)
    wav = b"RIFF" + struct.pack("<I", len(body) + 4) + b"WAVE" + body
    assert detect_bytes(wav).detail == "0.00 s, 2 kHz"
    assert array_of(wav, detect_bytes(wav)).tolist() == [[0.5], [-1]]


@pytest.mark.parametrize("steps", [[2, 3, 4], [3, 3, 3]])
def test_the_pipeline_gives_numbers_their_described_shape(tf, tmp_path, steps):
    records = [
        {"steps/reward": [0.5] * count, "steps/action": [0.5] * 7 * count, "grid": [1] * 6}
        for count in steps
    ]
    path = support.write(tmp_path / "a.tfrecord", records)
    options = {"view_as": ["grid=array[2,3]"], "batch_size": 3, "shuffle": 0}
    batch = next(iter(tfrbrowse.load_dataset(path, **options)))
    assert (batch["steps/action"].shape, batch["grid"].shape) == ((3, max(steps), 7), (3, 2, 3))

import base64
import csv

import numpy as np
from PIL import Image

from tests import support
from tests.content.samples import encoded, key, noise, records_of
from tfrbrowse.codec.decode import decode
from tfrbrowse.codec.tensorflow.images import undecodable_images
from tfrbrowse.records.record import FeatureKey


def export(cli, path, folder, *options):
    ran = cli("convert", path, "--to", "files", "-o", folder, *options)
    assert ran.status == 0, ran.err
    with open(folder / "index.csv", newline="") as stream:
        return list(csv.DictReader(stream))


def test_images_come_out_byte_for_byte_with_labels(cli, corpus, tmp_path):
    path = corpus / "models-pets.record"
    index = export(cli, path, tmp_path / "out", "-k", "image/encoded")
    for number, (row, record) in enumerate(zip(index, records_of(path), strict=True)):
        assert (row["file"], row["origin"]) == (
            f"{number:06}-image_encoded.jpg",
            f"{path}:{number}",
        )
        written = (tmp_path / "out" / row["file"]).read_bytes()
        assert written == record.context["image/encoded"].values[0]
        label = record.context["image/object/class/text"].values[0]
        assert row["image/object/class/text"].encode() == label


def test_frames_get_the_labels_of_their_step(cli, corpus, tmp_path):
    path = corpus / "models-serengeti-sequence.record"
    index = export(cli, path, tmp_path / "out")
    steps = records_of(path)[0].sequence["region/label/string"]
    assert [row["region/label/string"] for row in index] == [
        b";".join(step.values).decode() for step in steps
    ]


def test_raw_pixels_become_png(cli, demo, tmp_path):
    path = demo / "digits.tfrecord.gz"
    index = export(cli, path, tmp_path / "out", "-k", "image_raw", "-r", "3,7")
    record = records_of(path)[7].context
    assert (index[1]["file"], index[1]["label"]) == (
        "000007-image_raw.png",
        str(record["label"].values[0]),
    )
    assert (
        Image.open(tmp_path / "out" / index[1]["file"]).tobytes() == record["image_raw"].values[0]
    )


def test_each_kind_has_its_extension(cli, tf, demo, tmp_path):
    index = export(cli, demo / "tensors.tfrecord", tmp_path / "out", "-k", "*", "-n", 1)
    files = {row["key"]: tmp_path / "out" / row["file"] for row in index}
    suffixes = [files[name].suffix for name in ("audio", "settings", "source", "signal")]
    assert suffixes == [".wav", ".json", ".pb", ".npy"]
    payload = records_of(demo / "tensors.tfrecord")[0].context["embedding"].values[0]
    assert np.array_equal(np.load(files["embedding"]), tf.io.parse_tensor(payload, tf.float32))


def test_names_and_cells_never_come_unfiltered(cli, tmp_path):
    png = encoded(noise(4, 4), "PNG")
    features = {"../../a": png, "..\\A": [base64.b64encode(png)] * 2, "label": "=cmd()", "y": -1}
    index = export(cli, support.write(tmp_path / "a.tfrecord", [features]), tmp_path / "out")
    assert {row["file"] for row in index} == {
        "000000-a.png",
        "000000-a__1-0000.png",
        "000000-a__1-0001.png",
    }
    assert {(tmp_path / "out" / row["file"]).read_bytes() for row in index} == {png}
    assert (index[0]["label"], index[0]["y"]) == ("'=cmd()", "-1")


def test_a_folder_is_written_whole_and_replaces_nothing_unasked(cli, demo, tmp_path):
    command = ["convert", "--to", "files", "-k", "site", "-o", tmp_path / "out"]
    assert cli(*command, demo / "damaged.tfrecord").status == 1
    assert list(tmp_path.iterdir()) == []
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "mine").write_text("kept")
    assert cli(*command, demo / "damaged.tfrecord", "-n", 1).status == 2
    assert cli(*command, demo / "damaged.tfrecord", "-n", 1, "--force").status == 0
    names = sorted(path.name for path in (tmp_path / "out").iterdir())
    assert names == ["000000-site.txt", "index.csv", "mine"]


def test_tensorflow_says_which_images_are_undecodable(tf):
    jpeg = encoded(noise(32, 32, 3), "JPEG")
    payloads = [
        support.example({"x": jpeg, "name": "a"}),
        support.example({"x": jpeg[:700], "name": "b"}),
        support.example({"name": "c"}),
        support.example({"x": [base64.b64encode(jpeg), b"<html>"]}),
        support.sequence_example({}, {"frames": [jpeg, jpeg, b""]}),
    ]
    found = undecodable_images(decode(payloads))
    frames = FeatureKey("sequence", "frames")
    assert [failure[:2] for failure in found] == [(1, key("x")), (3, key("x")), (4, frames)]
    assert "JPEG" in found[0][2] and "{{" not in found[0][2]
    assert found[1][2].startswith("value 1: not an image")
    assert found[2][2].startswith("step 2: ")

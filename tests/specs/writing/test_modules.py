import base64
import io
import os
import runpy
import sys

import numpy as np
import pytest
from PIL import Image

import tfrbrowse
from tests import support
from tests.support import sequence_example, write
from tfrbrowse.errors import DataError, UsageError

PARSABLE = [entry["file"] for entry in support.manifest() if entry["kind"] != "other"]


@pytest.fixture
def generated(tf, cli, tmp_path):
    def load(*arguments):
        ran = cli("spec", *arguments, "-o", tmp_path / "pipeline.py", "--force")
        assert ran.status == 0, ran.err
        return runpy.run_path(str(tmp_path / "pipeline.py"))

    return load


def first(dataset):
    return next(dataset.as_numpy_iterator())


def picture(height, width, format):
    stream = io.BytesIO()
    Image.new("RGB", (width, height), (255, 255, 255)).save(stream, format)
    return stream.getvalue()


@pytest.mark.parametrize("name", PARSABLE or ["absent"])
def test_the_module_yields_a_batch_from_each_real_file(tf, corpus, generated, name):
    batch = first(generated(corpus / name)["load"](batch_size=2, shuffle=0))
    assert {len(tensor) for tensor in tf.nest.flatten(batch)} in ({1}, {2})


@pytest.fixture
def table(tmp_path):
    rows = [
        {f"Feature{n}": row + n if n % 2 else row + n / 2 for n in range(1, 12)} | {"Label": row}
        for row in range(10)
    ]
    return write(tmp_path / "table.tfrecord", rows, "gzip")


def test_stacking_gives_a_matrix_in_natural_order(generated, table):
    module = generated(table, "--label", "Label", "--stack", "Feature*")
    direct = tfrbrowse.load_dataset(table, batch_size=4, label="Label", stack="Feature*")
    for features, label in first(module["load"](4, shuffle=0)), first(direct):
        assert (features.dtype, features.shape, label.dtype) == (np.float32, (4, 11), np.int32)
        assert features[0].tolist() == [n if n % 2 else n / 2 for n in range(1, 12)]
        assert label.tolist() == [0, 1, 2, 3]


def test_lists_are_stacked_side_by_side(tf, tmp_path):
    data = write(tmp_path / "data.tfrecord", [{"a": [1, 2], "b": 0.5}] * 3)
    dataset = tfrbrowse.load_dataset(data, 2, stack="*")
    assert dataset.element_spec.shape.as_list() == [None, 3]
    assert first(dataset).tolist() == [[1, 2, 0.5]] * 2
    assert first(tfrbrowse.load_dataset(data, stack=["a", "b"])).tolist() == [1, 2, 0.5]


def test_numbered_keys_and_files_become_comprehensions(cli, tmp_path):
    for shard in range(4):
        write(tmp_path / f"x-0000{shard}-of-00004", [{f"c{n:02d}": 1 for n in range(1, 12)}])
    source = cli("spec", tmp_path / "x@4").out
    assert 'f"c{i:02d}": tf.io.FixedLenFeature([], tf.int64) for i in range(1, 12)' in source
    assert 'x-{i:05d}-of-00004" for i in range(4)]' in source


def test_odd_keys_stay_text(generated, tmp_path):
    keys = ['"); raise SystemExit #', "a\nb", "{x}\\", "'''", "é\x1b[0m"]
    mixed = "\nraise SystemExit"
    rows = [dict.fromkeys(keys, 1) | {mixed: value} for value in (1, "a")]
    data = write(tmp_path / 'it\'s "odd".tfrecord', rows)
    assert set(first(generated(data)["load"]())) == set(keys)
    with pytest.warns(UserWarning, match="is left out"):
        tfrbrowse.load_dataset(data)


def test_varying_lengths_are_padded_and_absent_keys_filled(tf, tmp_path):
    data = write(tmp_path / "data.tfrecord", [{"ids": [1, 2], "n": 5}, {"ids": [3]}])
    with pytest.warns(UserWarning, match='Some records lack "n"'):
        batch = first(tfrbrowse.load_dataset(data, 2))
    assert (batch["ids"].tolist(), batch["n"].tolist()) == ([[1, 2], [3, 0]], [5, -1])


def test_sequences_are_padded_in_both_dimensions(tf, tmp_path):
    records = [
        sequence_example({"id": 7}, {"words": [[1, 2], [3]]}),
        sequence_example({"id": 8}, {"words": [[4]]}),
    ]
    dataset = tfrbrowse.load_dataset(write(tmp_path / "data.tfrecord", records), 2, label="id")
    (_, sequence), label = first(dataset)
    assert sequence["words"].tolist() == [[[1, 2], [3, 0]], [[4, 0], [0, 0]]]
    assert label.tolist() == [7, 8]


def test_order_is_kept_across_compressions_unless_shuffled(tf, tmp_path):
    paths = [
        write(tmp_path / f"{kind}.tfrecord", [{"n": 10 * index + n} for n in range(10)], kind)
        for index, kind in enumerate(["none", "gzip", "zlib"])
    ]
    assert first(tfrbrowse.load_dataset(paths, 30))["n"].tolist() == list(range(30))
    shuffled = first(tfrbrowse.load_dataset(paths, 30, shuffle=True, seed=1))["n"].tolist()
    assert shuffled != sorted(shuffled) == list(range(30))


def test_pictures_and_arrays_are_decoded(tf, tmp_path):
    rows = [
        {
            "photo": picture(side, 8, "JPEG"),
            "icon": base64.b64encode(picture(6, 6, "PNG")),
            "frames": [picture(5, 5, "PNG")] * 2,
            "grid": tf.io.serialize_tensor(tf.ones([2, side], tf.float64)).numpy(),
        }
        for side in (8, 16)
    ]
    data = write(tmp_path / "data.tfrecord", rows)
    batch = first(tfrbrowse.load_dataset(data, 2))
    assert {key: (value.shape, value.dtype.name) for key, value in batch.items()} == {
        "photo": ((2, 16, 8, 3), "uint8"),
        "icon": ((2, 6, 6, 3), "uint8"),
        "frames": ((2, 2, 5, 5, 3), "uint8"),
        "grid": ((2, 2, 16), "float64"),
    }
    batch = first(tfrbrowse.load_dataset(data, 2, resize=(4, 4), scale=True))
    assert np.allclose(batch["photo"], np.ones([2, 4, 4, 3]))
    assert np.allclose(batch["frames"], np.ones([2, 2, 4, 4, 3]))
    assert first(tfrbrowse.load_dataset(data, decode=False))["photo"] == rows[0]["photo"]


def test_raw_pixels_take_their_shape_from_each_record(tf, tmp_path):
    images = [np.arange(side * 18, dtype=np.uint8).reshape(side, 6, 3) + 128 for side in (4, 5)]
    rows = [{"image_raw": a.tobytes(), "height": len(a), "width": 6, "depth": 3} for a in images]
    dataset = tfrbrowse.load_dataset(write(tmp_path / "data.tfrecord", rows))
    decoded = [row["image_raw"].tolist() for row in dataset.as_numpy_iterator()]
    assert decoded == [image.tolist() for image in images]


def test_other_formats_load_but_have_no_spec(tf, cli, tmp_path):
    (csv := tmp_path / "table.csv").write_text("x1,x2,y\n1,2.5,0\n3,4.5,1\n")
    dataset = tfrbrowse.load_dataset(csv, 2, label="y", stack="x*")
    for _ in range(2):
        assert [part.tolist() for part in first(dataset)] == [[[1, 2.5], [3, 4.5]], [0, 1]]
    ran = cli("spec", csv)
    assert (ran.status, "tfrbrowse convert" in ran.err) == (2, True)


def test_what_cannot_be_done_is_said(table, tmp_path):
    with pytest.raises(UsageError, match="Did you mean 'Label'"):
        tfrbrowse.load_dataset(table, label="label")
    with pytest.raises(UsageError, match="No key to stack matches"):
        tfrbrowse.load_dataset(table, stack="x*")
    with pytest.raises(UsageError, match="nothing to resize"):
        tfrbrowse.load_dataset(table, resize=(8, 8))
    with pytest.raises(DataError, match="no spec to write"):
        tfrbrowse.load_dataset(write(tmp_path / "empty.tfrecord", []))


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS has only UTF-8 names")
def test_a_file_whose_name_is_not_utf8_is_loaded(tf, tmp_path):
    path = write(tmp_path / os.fsdecode(b"caf\xe9.tfrecord"), [{"a": 7}])
    assert list(tfrbrowse.load_dataset(path).as_numpy_iterator()) == [{"a": 7}]


def test_a_record_that_will_stop_the_pipeline_is_announced(cli, tmp_path):
    ran = cli("spec", write(tmp_path / "a.tfrecord", [{"a": 1}, {"a": 2}, b"\xff\xfe"]))
    assert "may fail on 1 record" in ran.err

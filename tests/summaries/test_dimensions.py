import io
import json

import numpy as np
import pytest
from PIL import Image

import tfrbrowse
from tests import support
from tfrbrowse.checks import figures
from tfrbrowse.summaries.dimensions import Dimensions, Moments

VECTORS = np.random.default_rng(0).normal([0, 5, -90], [1, 2, 3], (120, 3)).astype(np.float32)


def assert_as_numpy(dimensions, vectors):
    vectors = np.asarray(vectors, np.float64)
    expected = {
        name: getattr(np, f"nan{name}")(vectors, 0) for name in ("min", "max", "mean", "std")
    }
    expected["q01"], expected["q99"] = np.nanquantile(vectors, [0.01, 0.99], axis=0)
    for name, values in expected.items():
        assert [found[name] for found in dimensions] == pytest.approx(values, rel=1e-9), name


@pytest.fixture
def stats(cli, tmp_path):
    def run(records, *options):
        path = support.write(tmp_path / "a.tfrecord", records)
        report = json.loads(cli("stats", path, "--json", *options).out)
        return report["context"] | report["sequence"], cli("stats", path, *options).out

    return run


def test_lists_and_feature_lists_have_dimensions(stats):
    vectors = VECTORS.copy()
    vectors[7, 1] = np.nan
    records = [
        support.sequence_example({"v": steps[0].tolist(), "n": 1}, {"s": steps.tolist()})
        for steps in vectors.reshape(30, 4, 3)
    ]
    keys, printed = stats(records)
    assert_as_numpy(keys["v"]["dimensions"], vectors[::4])
    assert_as_numpy(keys["s"]["dimensions"], vectors)
    assert "dimensions" not in keys["n"] and keys["s"]["approximate"] == []
    assert "each dimension of 120 vectors" in printed


def test_a_list_of_another_length_is_left_out_and_told(stats):
    records = [{"v": vector.tolist()} for vector in VECTORS]
    keys, printed = stats([*records[:9], {"v": [1.0, 2.0]}, *records[9:]])
    assert_as_numpy(keys["v"]["dimensions"], VECTORS)
    assert "without 1 list of another length" in printed


@pytest.mark.parametrize("dtype", ["float16", "float64", "int16"])
@pytest.mark.parametrize("shape", ["", "[3]"])
def test_raw_bytes_of_a_described_type_are_numbers(stats, dtype, shape):
    vectors = (VECTORS.astype(np.float64) * 1.1).astype(dtype)
    keys, _ = stats([{"v": v.tobytes()} for v in vectors], "--as", f"v=raw:{dtype}{shape}")
    assert_as_numpy(keys["v"]["dimensions"], vectors)
    assert keys["v"]["values"] == vectors.size
    assert keys["v"]["max"] == pytest.approx(float(vectors.max()))


def test_serialized_tensors_have_dimensions(stats):
    tf = pytest.importorskip("tensorflow")
    parts = np.split(VECTORS, [5, 30, 31, 70])
    keys, _ = stats([{"t": tf.io.serialize_tensor(part).numpy()} for part in parts])
    assert_as_numpy(keys["t"]["dimensions"], VECTORS)


def test_the_actions_of_real_episodes_are_as_numpy_has_them(corpus):
    [shard] = (corpus / "octo-tfds-folder").glob("*-train.*")
    actions = np.concatenate([episode["steps/action"] for episode in tfrbrowse.open(shard)])
    report = tfrbrowse.stats(shard.parent, split="train", keys="steps/action").to_dict()
    assert_as_numpy(report["context"]["steps/action"]["dimensions"], actions.reshape(-1, 7))


def test_the_tails_of_many_vectors_are_close_and_the_same_however_they_come():
    rising = np.arange(400_000, dtype=np.float32).reshape(-1, 2)
    found = []
    for count in 1, 37:
        dimensions = Dimensions(20_000)
        for part in np.array_split(rising, count):
            dimensions.add(part, Moments.of(part))
        assert 10_000 <= dimensions.kept <= 20_000 and not dimensions.is_exact
        assert dimensions.figures()["std"] == pytest.approx(rising.std(0, np.float64))
        found.append(dimensions.figures()["q99"].tolist())
    assert found[0] == found[1]
    assert found[0][0] / rising.size == pytest.approx(0.99, abs=0.3 / dimensions.kept**0.5)


def png(pixels):
    Image.fromarray(pixels).save(encoded := io.BytesIO(), "PNG")
    return encoded.getvalue()


def test_channels_are_of_the_selected_pictures_and_a_sample_is_told(stats, monkeypatch):
    pictures = np.random.default_rng(0).integers(0, [256, 99, 9], (40, 8, 6, 3)).astype(np.uint8)
    records = [{"image": png(picture), "n": n} for n, picture in enumerate(pictures)]
    image = stats(records, "--where", "n < 10")[0]["image"]
    for name in "mean", "std":
        expected = getattr(pictures[:10], name)(axis=(0, 1, 2))
        assert [channel[name] for channel in image["channels"]] == pytest.approx(expected)
    monkeypatch.setattr(figures, "_SAMPLED_PICTURES", 10)
    keys, printed = stats(records)
    assert "channels" in keys["image"]["approximate"] and "a sample of 10 of 40" in printed
    assert stats(records, "--all-pictures")[0]["image"]["decoded"] == 40
    monkeypatch.setattr(figures, "_decoded", None)
    assert stats(records, "--keys", "n")[0]["n"]["max"] == 39


def test_the_classes_in_masks_are_counted_and_named(stats, tmp_path):
    masks = np.zeros((12, 8, 10), np.uint8)
    masks[:3, :2] = 2
    (tmp_path / "names.txt").write_text("sky\nroad\ncar\n")
    key = "image/segmentation/class/encoded"
    records = [{key: png(mask)} for mask in masks]
    keys, printed = stats(records, "--as", f"{key}=classes:{tmp_path / 'names.txt'}")
    assert keys[key]["classes"] == [
        {"value": 0, "name": "sky", "pixels": 900, "share": 900 / 960, "masks": 12},
        {"value": 2, "name": "car", "pixels": 60, "share": 60 / 960, "masks": 3},
    ]
    assert "car" in printed

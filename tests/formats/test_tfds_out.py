"""What `--to tfds` writes, as the real TensorFlow Datasets loads it."""

import io
import json
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import tfrbrowse
from tests.support import sequence_example, write
from tfrbrowse.errors import DataError


@pytest.fixture(scope="module")
def tfds(tf):
    """With its look-ups in the cloud turned off."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NO_GCE_CHECK", "true")
        module = pytest.importorskip("tensorflow_datasets")
        from tensorflow_datasets.core.utils import gcs_utils

        patch.setattr(gcs_utils, "_is_gcs_disabled", True)
        yield module


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def load(tfds, tf):
    """The builder, and each split's examples in their order. TFDS itself checks the counts."""

    def plain(value):
        if isinstance(value, tf.data.Dataset):
            return list(map(plain, value))
        if isinstance(value, dict):
            return {name: plain(inner) for name, inner in value.items()}
        return value.to_list() if isinstance(value, tf.RaggedTensor) else value.numpy()

    def run(folder):
        builder = tfds.builder_from_directory(str(folder))
        config = tfds.ReadConfig(interleave_cycle_length=1, try_autocache=False)
        splits = builder.as_dataset(read_config=config)
        return builder, {name: list(map(plain, split)) for name, split in splits.items()}

    return run


def pixels(seed, shape=(6, 8, 3), dtype="uint8"):
    return np.random.default_rng(seed).integers(0, 200, shape).astype(dtype)


def png(array):
    stream = io.BytesIO()
    Image.fromarray(array).save(stream, "PNG")
    return stream.getvalue()


@pytest.fixture
def made_by_tfds(tfds):
    """Writes a folder with TFDS's own encoder."""

    def make(folder, features, splits, name="toy"):
        Path(folder).mkdir()
        features = tfds.features.FeaturesDict(features)
        features.save_config(folder)
        listed = []
        for split, examples in splits.items():
            payloads = [features.serialize_example(example) for example in examples]
            write(Path(folder, f"{name}-{split}.tfrecord-00000-of-00001"), payloads)
            listed.append({"name": split, "shardLengths": [str(len(payloads))]})
        info = {"name": name, "version": "2.1.0", "citation": "Us", "splits": listed}
        Path(folder, "dataset_info.json").write_text(json.dumps(info))

    return make


@pytest.fixture
def numbered(tfds, made_by_tfds):
    features = {"n": np.int32, "label": tfds.features.ClassLabel(names=["even", "odd"])}
    examples = [{"n": n, "label": n % 2} for n in range(30)]
    made_by_tfds("in", features, {"train": examples[:20], "test": examples[20:]})


def numbers(splits):
    return {name: [int(example["n"]) for example in split] for name, split in splits.items()}


def test_every_kind_of_feature_comes_through_a_filter(tfds, made_by_tfds, load):
    kinds = tfds.features
    features = {
        "n": np.int64,
        "flag": np.bool_,
        "file/name": kinds.Text(doc="Where it came from."),
        "image": kinds.Image(shape=(None, None, 3)),
        "depth": kinds.Image(shape=(6, 8, 1), dtype=np.float32),
        "deep": kinds.Image(shape=(6, 8, 1), dtype=np.uint16),
        "mask": kinds.LabeledImage(labels=["sky", "road"], shape=(6, 8, 1)),
        "video": kinds.Video(shape=(None, 6, 8, 3)),
        "sound": kinds.Audio(sample_rate=8000),
        "matrix": kinds.Tensor(shape=(None, 2), dtype=np.float64),
        "packed": kinds.Tensor(shape=(2, 2), dtype=np.int16, encoding="zlib"),
        "raw": kinds.Tensor(shape=(3,), dtype=np.float16, encoding="bytes"),
        "any_size": kinds.Tensor(shape=(None, None), dtype=np.uint8, encoding="bytes"),
        "maybe": kinds.Tensor(shape=(), dtype=np.int32, optional=True),
        "tags": kinds.Sequence(kinds.ClassLabel(names=["a", "b"])),
        "pair": kinds.Sequence(kinds.Text(), length=2),
        "rows": kinds.Sequence(kinds.Sequence(np.int64)),
        "objects": kinds.Sequence(
            {"bbox": kinds.BBoxFeature(), "kind": kinds.ClassLabel(names="xy")}
        ),
        "words": kinds.Translation(["de", "en"]),
    }

    def example(n):
        return {
            "n": n,
            "flag": bool(n % 2),
            "file/name": f"f{n}",
            "image": pixels(n, (4 + n, 5, 3)),
            "depth": pixels(n, (6, 8, 1), "float32") / 7,
            "deep": pixels(n, (6, 8, 1), "uint16") * 300,
            "mask": pixels(n, (6, 8, 1)) % 2,
            "video": [pixels(frame) for frame in range(n + 1)],
            "sound": np.arange(n + 3),
            "matrix": np.ones((n, 2)),
            "packed": pixels(n, (2, 2), "int16"),
            "raw": pixels(n, (3,), "float16"),
            "any_size": pixels(n, (n + 1, 2)),
            "maybe": None if n % 2 else n,
            "tags": ["b"],
            "pair": ["x", "y"],
            "rows": [[n], [1, 2]],
            "objects": [{"bbox": kinds.BBox(0.0, 0.0, 0.5, 1.0), "kind": "y"}] * n,
            "words": {"de": "ja", "en": "yes"},
        }

    made_by_tfds("in", features, {"train": [example(n) for n in range(4)]})
    assert tfrbrowse.convert("in", "out", to="tfds", where="n != 2") == 3
    (theirs, before), (ours, after) = load("in"), load("out")
    np.testing.assert_equal(after["train"], [before["train"][n] for n in (0, 1, 3)])
    for name in features.keys() - {"video", "words"}:
        assert ours.info.features[name].to_json() == theirs.info.features[name].to_json(), name
    assert ours.info.features["objects"]["kind"].names == ["x", "y"]
    assert ours.info.features["mask"].names == ["sky", "road"]
    assert (ours.info.full_name, ours.info.citation) == ("toy/2.1.0", "Us")


def test_whole_data_steps_keep_the_splits_apart(numbered, load):
    options = {"shuffle": True, "unique": True, "where": "n % 10 != 0", "shards": 3}
    with pytest.warns(UserWarning, match="--unique looks within each split"):
        written = tfrbrowse.convert("in", "out", to="tfds", **options)
    builder, splits = load("out")
    train, test = numbers(splits)["train"], numbers(splits)["test"]
    assert sorted(train) == [n for n in range(20) if n % 10] != train
    assert sorted(test) == list(range(21, 30))
    assert builder.info.splits["train"].shard_lengths == [6, 6, 6]
    assert written == 27 and [steps["removed"] for steps in written.steps.values() if steps] == [3]


def test_record_numbers_count_through_all_the_splits(numbered, load):
    wanted = [int(tfrbrowse.open("in", split="all")[number]["n"][0]) for number in (3, 15)]
    tfrbrowse.convert("in", "out", to="tfds", records="3,15")
    assert sorted(sum(numbers(load("out")[1]).values(), [])) == sorted(wanted)


def test_one_split_is_divided_and_an_empty_one_is_left_out(numbered, load, cli):
    shares = ["--split-into", "a=75,b=25", "--to", "tfds", "-o", "out"]
    assert "--split" in cli("convert", "in", *shares).err
    assert cli("convert", "in", "--split", "train", *shares).status == 0
    found = numbers(load("out")[1])
    assert len(found["b"]) == 5 and sorted(found["a"] + found["b"]) == list(range(20))
    again = ["convert", "in", "-w", "n < 4", "--to", "tfds", "-o", "out"]
    assert "with the splits a, b. Pass --force" in cli(*again).err
    assert "test is left out" in cli(*again, "--force").err
    assert numbers(load("out")[1]) == {"train": [0, 1, 2, 3]}
    assert [name for name in os.listdir("out") if "-of-" in name] == [
        "toy-train.tfrecord-00000-of-00001"
    ]


def test_folders_merge_split_by_split_and_by_class_name(tfds, numbered, made_by_tfds, load):
    features = {"n": np.int32, "label": tfds.features.ClassLabel(names=["big", "odd", "even"])}
    examples = [{"n": 100, "label": "big"}, {"n": 32, "label": "even"}]
    made_by_tfds("more", features, {"test": examples}, name="other")
    tfrbrowse.convert(["in", "more"], "out", to="tfds")
    builder, splits = load("out")
    label = builder.info.features["label"]
    assert label.names == ["even", "odd", "big"] and len(splits["train"]) == 20
    last = [(int(example["n"]), label.int2str(example["label"])) for example in splits["test"][-3:]]
    assert last == [(29, "odd"), (100, "big"), (32, "even")]


def test_edits_change_what_features_json_says(numbered, load):
    edits = {"put": ["n=n * 10000000000", "both=[n, n]"], "rename": "label=class/id"}
    tfrbrowse.convert("in", "out", to="tfds", **edits)
    builder, splits = load("out")
    assert splits["train"][3]["n"] == 30_000_000_000 and splits["train"][3]["both"].shape == (2,)
    assert builder.info.features["class"]["id"].names == ["even", "odd"]


def test_shards_named_as_tfds_names_them_are_added_to_the_folder(numbered, load, cli):
    os.mkdir("out")
    train = ["convert", "in", "--split", "train", "-n", 5, "-o", "out/toy-train.tfrecord"]
    assert cli(*train, "--shards", 2).status == 0
    test = ["convert", "in", "--split", "test", "-o", "out/toy-test.tfrecord@1"]
    assert "dataset_info.json already exists" in cli(*test).err
    assert "differ in 'label'" in cli(*test, "--force", "--drop", "label").err
    assert cli(*test, "--force").status == 0
    assert numbers(load("out")[1]) == {"train": [0, 1, 2, 3, 4], "test": list(range(20, 30))}
    one_shard = "out/toy-train.tfrecord-00000-of-00002"
    assert "dataset_info.json" in cli(*train[:-1], one_shard, "--force").err
    into_the_input = ["-o", "in/toy-mini.tfrecord@1", "--force"]
    assert "one of the inputs" in cli(*train[:-2], *into_the_input).err


def test_plain_examples_become_a_dataset_that_loads_by_name(tfds, load):
    def record(n):
        own = {"image": png(pixels(n)), "image/size": [6, 8], "ids": list(range(n + 1))}
        return own | {"x": n / 2, "note": f"Note {n}"} | ({"rare": 7} if n == 1 else {})

    write(Path("a.tfrecord"), map(record, range(3)))
    tfrbrowse.convert("a.tfrecord", "data/my_set/1.2.0", to="tfds")
    builder, splits = load("data/my_set/1.2.0")
    assert builder.info.features["image"].shape == (6, 8, 3)
    expected = {"image": pixels(1), "image/size": [6, 8], "ids": [0, 1], "x": 0.5, "rare": [7]}
    np.testing.assert_equal(splits["train"][1], expected | {"note": b"Note 1"})
    assert splits["train"][0]["rare"].size == 0
    assert (
        len(tfds.load("my_set", data_dir="data", split="train", download=False, try_gcs=False)) == 3
    )


def test_a_label_map_with_gaps_keeps_its_numbers(load):
    Path("label_map.pbtxt").write_text('item { id: 1 name: "cat" } item { id: 3 name: "dog" }')
    write(Path("a.tfrecord"), [{"image/object/class/label": [3, 1]}, {"n": 1}])
    tfrbrowse.convert("a.tfrecord", "out", to="tfds")
    builder, splits = load("out")
    label = builder.info.features["image"]["object"]["class"]["label"]
    labels = splits["train"][0]["image"]["object"]["class"]["label"]
    assert list(map(label.int2str, labels)) == ["dog", "cat"]


@pytest.mark.parametrize(
    ("records", "options", "cause"),
    [
        ([{"n": 1}, {"n": 1.5}], [], "'n' is float in some records and int64 in others"),
        ([{"n": 1}, sequence_example({}, {"x": [1]})], [], "record 1"),
        ([{"n": 1}, {"n": 2}, b"\x08\x01"], [], "is no Example"),
        ([{"n": 1}], ["-w", "n > 1"], "cannot load an empty dataset"),
        ([{"n": 1}], ["--split-into", "all=50,b=50"], "split named 'all'"),
        (
            [{"steps/a": [1, 2], "steps/b": [1, 2]}, {"steps/a": [1, 2], "steps/b": [1]}],
            ["--as", "steps/*=group:steps", "--as", "steps/*=array[1]"],
            "has 1 steps and 'steps/a' has 2",
        ),
    ],
)
def test_what_tfds_could_not_load_is_refused(cli, records, options, cause):
    ran = cli("convert", write(Path("a.tfrecord"), records), *options, "--to", "tfds", "-o", "out")
    assert ran.status and cause in ran.err and os.listdir() == ["a.tfrecord"]


def test_octo_episodes_come_out_as_they_went_in(corpus, load):
    folder = corpus / "octo-tfds-folder"
    tfrbrowse.convert(folder, "out", to="tfds", limit=1)
    theirs, ours = (json.loads(Path(path, "features.json").read_text()) for path in (folder, "out"))
    assert ours == theirs
    builder, splits = load("out")
    assert {name: len(split) for name, split in splits.items()} == {"train": 1, "val": 1}
    step = splits["val"][0]["steps"][0]
    assert step["action"].shape == (7,) and step["observation"]["image_0"].shape == (64, 64, 3)


def test_octo_episodes_are_trimmed_and_resized_in_one_command(corpus, load, cli):
    folder = corpus / "octo-tfds-folder"
    edits = ["--keep", "steps: max(abs(action[:6])) > 0.01", "--resize", "32,48"]
    assert cli("convert", folder, "-n", 2, *edits, "--to", "tfds", "-o", "out").status == 0
    assert cli("convert", folder, "-n", 2, "--to", "tfds", "-o", "whole").status == 0
    for episode, whole in zip(load("out")[1]["val"], load("whole")[1]["val"], strict=True):
        steps = episode["steps"]
        moving = [step["action"] for step in whole["steps"] if abs(step["action"][:6]).max() > 0.01]
        np.testing.assert_equal([step["action"] for step in steps], moving)
        assert len(steps) < len(whole["steps"]) and steps[0]["is_first"] and steps[-1]["is_last"]
        assert steps[0]["observation"]["image_3"].shape == (32, 48, 3)


@pytest.mark.parametrize(
    ("names", "splits"),
    [
        (["my-data.tfrecord-00000-of-00001"], ["train"]),
        (["my-data-test.tfrecord-00000-of-00001"], ["test"]),
        (["train.tfrecord", "test.tfrecord"], ["train", "test"]),
        (["a.tfrecord", "b.tfrecord"], ["train"]),
    ],
)
def test_the_splits_of_plain_files_follow_their_names(names, splits):
    paths = [write(Path(name), [{"n": 1}]) for name in names]
    assert list(tfrbrowse.convert(paths, "out", to="tfds").splits) == splits


def test_another_message_becomes_an_example_of_its_fields(load):
    write(Path("a.tfrecord"), [b"\x10%c\x1a\x02hi" % n for n in range(3)])
    tfrbrowse.convert("a.tfrecord", "out", to="tfds")
    assert load("out")[1]["train"][2] == {"2": 2, "3": b"hi"}


def test_a_tfds_folder_is_mended_into_one_without_being_told(numbered, load, cli):
    assert cli("audit", "in", "--fix", "-o", "data/toy/2.2.0").status == 0
    assert numbers(load("data/toy/2.2.0")[1]) == numbers(load("in")[1])
    assert "does not tell the format" in cli("convert", "in", "-o", "out.parqet").err


def test_features_json_is_not_put_beside_other_records(cli):
    ran = cli("convert", write(Path("a.tfrecord"), [{"n": 1}]), "--to", "tfds", "-o", ".")
    assert "a folder of its own" in ran.err and os.listdir() == ["a.tfrecord"]


@pytest.mark.parametrize("name", ["segmentation", "regions"])
def test_a_mask_is_still_one_in_a_folder_that_calls_it_an_image(name):
    mask = np.tile(np.array([0, 9], "uint8"), (32, 16))
    records = [{"photo": png(pixels(n, (32, 32, 3))), name: png(mask)} for n in range(4)]
    tfrbrowse.convert(write(Path("a.tfrecord"), records), "out", to="tfds")
    resized = tfrbrowse.open("out", resize="11,11")[0][name][0]
    assert set(np.unique(Image.open(io.BytesIO(resized)))) <= {0, 9}


def test_a_shard_that_was_cut_between_records_stops_a_conversion(cli):
    records = [{"n": number} for number in range(5)]
    tfrbrowse.write(records, "set", to="tfds")
    (shard,) = Path("set").glob("*.tfrecord-*")
    write(shard, records[:3])
    ran = cli("convert", "set", "-o", "out.tfrecord")
    assert ran.status == 1 and "has 3 of the 5 records" in ran.err
    assert tfrbrowse.convert("set", "out.csv", skip_damaged=True) == 3


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_one_robots_actions_are_not_cut_into_rows_of_anothers_length(tmp_path):
    folders = [tmp_path / "short", tmp_path / "long"]
    for folder, width in zip(folders, [2, 4], strict=True):
        episodes = [{"steps/action": [0.5] * width * n, "steps/reward": [0.0] * n} for n in (2, 3)]
        tfrbrowse.write(episodes, tmp_path / "plain.tfrecord", force=True)
        tfrbrowse.convert(tmp_path / "plain.tfrecord", folder, to="tfds")
    kept = tfrbrowse.open(folders, keep="steps: item_number == 0")
    assert [len(episode["steps/action"]) for episode in kept] == [2, 2, 4, 4]
    assert "'dimensions'" not in str(tfrbrowse.stats(folders, keys="steps/action").to_dict())
    with pytest.raises(DataError, match="'steps/action' different shapes"):
        tfrbrowse.convert(folders, tmp_path / "both")
    assert tfrbrowse.convert(folders, tmp_path / "both", drop="steps/action") == 4


def test_an_edit_may_not_part_the_keys_of_a_sequence(tfds, made_by_tfds, cli):
    objects = tfds.features.Sequence({"area": np.int64, "label": np.int64})
    examples = [{"objects": {"area": [5] * len(own), "label": own}} for own in ([0, 2], [1])]
    made_by_tfds("in", {"objects": objects}, {"train": examples})
    ran = cli(
        "convert", "in", "--put", "objects/label=objects/label[objects/label!=1]", "-o", "out"
    )
    assert ran.status == 1 and "record 1" in ran.err and not os.path.exists("out")
    assert "'objects/label' has 0 items and 'objects/area' has 1" in ran.err
    assert cli("convert", "in", "--keep", "objects: label != 1", "-o", "out").status == 0


def test_keys_that_the_input_leaves_out_or_empty_may_stay_so(cli):
    records = [{"o/a": [1, 2], "o/b": [1, 2], "o/c": [1, 2]}] * 3 + [{"o/a": [1], "o/b": [2]}]
    path = write(Path("a.tfrecord"), records)
    edit = ["--put", "o/b=o/b[o/b!=2]"]
    group = ["--as", "o/*=group:o", "--to", "tfds"]
    assert cli("convert", path, *group, "-o", "absent").status == 0
    assert cli("convert", path, *group, *edit, "-o", "torn").status == 1
    assert cli("convert", path, *edit, "-o", "empty.tfrecord").status == 0
    assert cli("convert", "empty.tfrecord", *group, "-o", "empty").status == 0

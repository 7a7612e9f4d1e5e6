"""Sidecars are true of the records beside them, and inputs are merged by class name."""

import io
import json
import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import tfrbrowse
from tests.support import lines, sequence_example, write
from tfrbrowse.description.sidecars.label_map import class_names
from tfrbrowse.storage.locations.sidecar_names import representatives

LABEL, TEXT = "image/object/class/label", "image/object/class/text"
MASK = "image/segmentation/class/encoded"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("out")


def labelled(folder, names, records=None):
    """By default, a record for each class."""
    os.makedirs(folder, exist_ok=True)
    items = (f'item {{ id: {n} name: "{name}" }}\n' for n, name in enumerate(names, 1))
    Path(folder, "label_map.pbtxt").write_text("".join(items))
    records = records or [{LABEL: n, TEXT: name} for n, name in enumerate(names, 1)]
    return write(Path(folder, "data.tfrecord"), records)


def classes(path):
    return class_names(Path(path).read_text())


def png(values, mode):
    stream, picture = io.BytesIO(), Image.fromarray(np.array(values, "uint8"))
    if mode == "P":
        picture.putpalette(list(range(256)) * 3)
    picture.convert(mode).save(stream, "PNG")
    return stream.getvalue()


def test_every_command_numbers_the_classes_of_all_inputs_alike(cli):
    labelled("a", ["car", "dog"]), labelled("b", ["dog", "bike", "car"])
    assert [row[LABEL] for row in lines(cli("cat", "a", "b").out)] == [[1], [2], [2], [3], [1]]
    assert cli("count", "a", "b", "-w", f"{LABEL} == 1").out == "2\n"
    assert tfrbrowse.open(["a", "b"])[2][LABEL].tolist() == [2]
    assert cli("convert", "a", "b", "--shuffle", "-o", "out/all.tfrecord").status == 0
    names = classes("out/label_map.pbtxt")
    assert names == ("", "car", "dog", "bike")
    assert all([names[r[LABEL][0]]] == r[TEXT] for r in lines(cli("cat", "out/all.tfrecord").out))
    assert cli("audit", "a", "b", "--fix", "-o", "out/fixed.tfrecord").status == 0
    assert cli("cat", "out/fixed.tfrecord").out == cli("cat", "a", "b").out


def test_a_number_that_its_own_map_lacks_does_not_become_a_class(cli):
    labelled("a", ["car"], [{LABEL: [0, 1, 2, -1]}]), labelled("b", ["dog"])
    first, second = (row[LABEL] for row in lines(cli("cat", "a", "b").out))
    assert second == [2] and first == [0, 1, 5, -1]


def test_labels_in_feature_lists_are_renumbered(cli):
    labelled("a", ["car", "dog"])
    labelled("b", ["dog", "car"], [sequence_example({}, {"region/label/index": [[1, 2], [1]]})])
    assert lines(cli("cat", "a", "b").out)[-1]["sequence"]["region/label/index"] == [[2, 1], [2]]


@pytest.mark.parametrize("mode", ["L", "P"])
def test_class_masks_are_renumbered_and_instance_masks_are_not(mode):
    record = {
        "image/encoded": png(np.full((2, 2, 3), 90), "RGB"),
        MASK: png([[0, 1], [2, 255]], mode),
        LABEL: 1,
        "image/object/mask": png([[0, 1], [0, 0]], "L"),
    }
    labelled("a", ["car", "dog"], [record]), labelled("b", ["bike", "car"], [record])
    first, second = tfrbrowse.open(["a", "b"])
    masks = [Image.open(io.BytesIO(found[MASK][0])) for found in (first, second)]
    assert [np.asarray(mask).tolist() for mask in masks] == [[[0, 1], [2, 255]], [[0, 3], [1, 255]]]
    assert masks[1].mode == mode and second["image/object/mask"][0] == record["image/object/mask"]


def test_the_label_map_follows_an_edit_without_touching_the_inputs(cli):
    source = labelled("a", ["car", "dog"])
    before = Path("a/label_map.pbtxt").read_bytes()
    for output in "out/new.tfrecord", "a/new.tfrecord@2":
        assert cli("convert", source, "--put", f"{LABEL}=3 - {LABEL}", "-o", output).status == 0
        assert "mismatch" not in cli("audit", output).out
    assert classes("out/label_map.pbtxt") == classes("a/new.labels.pbtxt") == ("", "dog", "car")
    assert Path("a/label_map.pbtxt").read_bytes() == before
    rows = lines(cli("cat", source, "a/new.tfrecord@2").out)
    assert [row[LABEL] for row in rows] == [[1], [2], [1], [2]]
    assert "one of the inputs" in cli("convert", source, "-o", "a/label_map.pbtxt", "--force").err


def test_a_label_map_that_other_records_depend_on_is_never_contradicted(cli):
    labelled("a", ["car", "dog"]), labelled("b", ["dog"]), labelled("c", ["car"])
    assert cli("convert", "a", "-o", "out/train.tfrecord").status == 0
    assert cli("convert", "c", "-o", "out/val.tfrecord").status == 0
    assert cli("convert", "b", "-o", "out/val.tfrecord", "--force").status == 0
    assert classes("out/label_map.pbtxt") == ("", "car", "dog")
    assert classes("out/val.labels.pbtxt") == ("", "dog")
    both = cli("cat", "out/train.tfrecord", "out/val.tfrecord").out
    assert [row[LABEL] for row in lines(both)] == [[1], [2], [2]]
    os.remove("out/train.tfrecord"), os.remove("out/val.labels.pbtxt")
    assert cli("convert", "b", "-o", "out/val.tfrecord", "--force").status == 0
    assert classes("out/label_map.pbtxt") == ("", "dog")


def test_our_label_map_goes_with_its_records_and_a_persons_stays(cli):
    labelled("a", ["car"])
    plain = write(Path("plain.tfrecord"), [{LABEL: 7}])
    assert cli("convert", "a", "-o", "out/data.tfrecord").status == 0
    for folder, left in ("out", []), ("a", ["label_map.pbtxt"]):
        assert cli("convert", plain, "-o", f"{folder}/data.tfrecord", "--force").status == 0
        assert sorted(os.listdir(folder)) == ["data.tfrecord", *left]


def test_a_saved_description_follows_the_keys(cli):
    os.mkdir("a")
    write(Path("a/data.tfrecord"), [{"x": [n, n, n, n], "y": n % 2} for n in range(40)])
    Path("a/tfrbrowse.yaml").write_text(
        "version: 1\nkeys:\n  x: {shape: [2, 2], required: true}\n  y: {required: true}\n"
    )
    for output in "out/b.tfrecord", "a/b.tfrecord":
        options = ["--rename", "x=z", "--drop", "y", "-o", output]
        assert cli("convert", "a/data.tfrecord", *options).status == 0
        assert cli("audit", output).status == 0
        assert tfrbrowse.schema(output).to_dict()["context"]["z"]["shape"] == [2, 2]
    assert cli("audit", "a/data.tfrecord").status == 0


@pytest.fixture
def patches():
    os.mkdir("ee")
    mixer = {"patchDimensions": [2, 2], "patchesPerRow": 2, "totalPatches": 4}
    Path("ee/land-mixer.json").write_text(json.dumps(mixer))
    for file in range(2):
        write(Path(f"ee/land-0000{file}.tfrecord"), [{"b": [file + n / 2] * 4} for n in range(2)])


@pytest.mark.parametrize(
    "spoiling",
    [
        ["ee", "--shuffle"],
        ["ee", "-w", "max(b) > 0"],
        ["ee", "-r", "1,0,2,3"],
        ["ee", "--put", "b=b[:1]"],
        ["ee/land-00000.tfrecord"],
        ["ee/land-00001.tfrecord", "ee/land-00000.tfrecord"],
    ],
)
def test_a_mixer_stays_only_with_all_its_patches_in_order(cli, patches, spoiling):
    assert cli("convert", "ee", "--put", "c=b * 2", "-o", "out/new.tfrecord").status == 0
    assert Path("out/new-mixer.json").read_text() == Path("ee/land-mixer.json").read_text()
    assert "not copied" in cli("convert", *spoiling, "-o", "out/new.tfrecord", "--force").err
    assert os.listdir("out") == ["new.tfrecord"]
    assert "place these patches wrongly" in cli("convert", *spoiling, "-o", "ee/land.tfrecord").err


def test_a_file_edited_into_a_tfds_folder_is_not_held_to_its_features(cli):
    os.mkdir("set")
    pair = {"tensor": {"dtype": "int64", "shape": {"dimensions": ["2"]}}}
    Path("set/features.json").write_text(json.dumps({"featuresDict": {"features": {"x": pair}}}))
    source = write(Path("set/toy.tfrecord"), [{"x": [n, n + 50]} for n in range(20)])
    assert cli("convert", source, "--put", "x=x[0] / 2", "-o", "set/half.tfrecord").status == 0
    assert cli("audit", "set/half.tfrecord").status == 0
    described = tfrbrowse.schema("set/half.tfrecord").to_dict()["context"]["x"]
    assert described["shape"] == [] != tfrbrowse.schema(source).to_dict()["context"]["x"]["shape"]


def test_two_detection_sets_merge_without_one_class(cli):
    def picture(*classes):
        box = {"xmin": 0.1, "ymin": 0.1, "xmax": 0.5, "ymax": 0.5}
        sides = {f"image/object/bbox/{name}": [side] * len(classes) for name, side in box.items()}
        return {LABEL: [n for n, _ in classes], TEXT: [name for _, name in classes], **sides}

    labelled("a", ["car", "dog"], [picture((1, "car"), (2, "dog")), picture((1, "car"))])
    labelled("b", ["dog", "bike", "car"], [picture((3, "car"), (1, "dog"), (2, "bike"))])
    keep = ["--keep", f"image/object: {TEXT} != 'dog'"]
    assert cli("convert", "a", "b", *keep, "-o", "out/all.tfrecord").status == 0
    rows = lines(cli("cat", "out/all.tfrecord").out)
    assert [row[LABEL] for row in rows] == [[1], [1], [1, 3]]
    assert len(rows[2]["image/object/bbox/xmin"]) == 2
    assert classes("out/label_map.pbtxt") == ("", "car", "dog", "bike")
    assert "No warnings" in cli("stats", "a", "b", "-k", LABEL).out


@pytest.mark.parametrize("format", ["coco", "yolo"])
def test_annotated_sets_merge_by_class_name(cli, format):
    for folder, names in ("a", ["car", "dog"]), ("b", ["dog", "bike"]):
        os.mkdir(folder)
        Image.new("RGB", (8, 8)).save(f"{folder}/{folder}.jpg")
        if format == "yolo":
            Path(folder, "classes.txt").write_text("\n".join(names))
            Path(folder, f"{folder}.txt").write_text("0 .5 .5 .2 .2\n1 .5 .5 .2 .2\n")
            continue
        box = {"image_id": 1, "bbox": [1, 1, 2, 2]}
        document = {
            "images": [{"id": 1, "file_name": f"{folder}.jpg"}],
            "categories": [{"id": n, "name": name} for n, name in enumerate(names, 1)],
            "annotations": [{"id": n, "category_id": n, **box} for n in (1, 2)],
        }
        Path(folder, "instances.json").write_text(json.dumps(document))
    assert cli("convert", "--from", format, "a", "b", "-o", "out/all.tfrecord").status == 0
    rows = lines(cli("cat", "out/all.tfrecord").out)
    assert [(row[LABEL], row[TEXT]) for row in rows][1] == ([2, 3], ["dog", "bike"])
    assert classes("out/label_map.pbtxt") == ("", "car", "dog", "bike")


def test_renumbering_survives_spilling_and_pickling(cli):
    labelled("a", ["car", "dog"]), labelled("b", ["dog", "car"])
    options = ["--unique", "-j", 2, "--shards", 2, "-o", "out/all"]
    assert cli("convert", "a", "b", *options).status == 0
    assert [row[LABEL] for row in lines(cli("cat", "out/all@2").out)] == [[1], [2]]
    assert pickle.loads(pickle.dumps(tfrbrowse.open(["a", "b"])))[2][LABEL].tolist() == [2]


def test_a_class_is_matched_by_either_of_its_names(cli):
    labelled("a", ["car"]), labelled("b", ["/m/02", "/m/01"])
    Path("a/label_map.pbtxt").write_bytes(
        b'\xef\xbb\xbfitem {\r\n id: 1 name: "/m/01" display_name: "car"\r\n}\r\n'
    )
    assert [row[LABEL] for row in lines(cli("cat", "a", "b").out)] == [[1], [2], [1]]
    assert [row[LABEL] for row in lines(cli("cat", "b", "a").out)] == [[1], [2], [2]]


def test_only_files_with_sidecars_of_their_own_are_looked_at_singly():
    for name in "label_map.pbtxt", "val_label_map.pbtxt":
        Path("out", name).touch()
    paths = [f"out/part-{n}.tfrecord" for n in range(3)] + ["out/val.tfrecord", "none/a.tfrecord"]
    assert representatives(paths) == [paths[0]] * 3 + [paths[3], None]


def test_other_data_is_compared_by_class_name(cli):
    labelled("a", ["car", "dog"]), labelled("b", ["dog", "bike"])
    for inputs in ["a"], ["a", "b"]:
        assert [row[TEXT] for row in lines(cli("cat", *inputs, "--not-in", "b").out)] == [["car"]]


def test_a_merged_label_map_is_written_for_a_renamed_label(cli):
    labelled("a", ["car", "dog"]), labelled("b", ["dog", "bike"])
    cli("convert", "a", "b", "--rename", f"{LABEL}=kind", "-o", "out/all.tfrecord")
    assert classes("out/label_map.pbtxt") == ("", "car", "dog", "bike")


def test_two_classification_sets_merge_by_class_name(cli):
    for folder, names in ("a", ["car", "dog"]), ("b", ["dog", "bike"]):
        labelled(folder, names, [{"image/class/label": 1}, {"image/class/label": 2}])
    assert cli("convert", "a", "b", "-o", "out/all.tfrecord").status == 0
    assert [row["image/class/label"] for row in lines(cli("cat", "out").out)] == [
        [1],
        [2],
        [2],
        [3],
    ]
    assert classes("out/label_map.pbtxt") == ("", "car", "dog", "bike")


def unlisted(name, pairs):
    return write(Path(f"{name}.tfrecord"), [{LABEL: n, TEXT: text} for n, text in pairs])


@pytest.mark.parametrize("first", ["a", "c.tfrecord"])
def test_inputs_whose_records_name_a_number_differently_are_not_mixed(cli, first):
    labelled("a", ["cat", "dog"], [{LABEL: 1}, {LABEL: 2}])
    unlisted("c", [(1, "cat"), (2, "dog")])
    other = unlisted("d", [(3, "cow")] * 3000 + [(1, "dog"), (2, "cat")] + [(3, "cow")] * 3000)
    ran = cli("convert", first, other, "-o", "out/all.tfrecord")
    assert ran.status == 1 and "1 is 'cat' in" in ran.err and "'dog' in the records of" in ran.err
    assert not os.listdir("out") and cli("cat", first, other).status == 0
    assert "label_name_mismatch" in cli("audit", "c.tfrecord", other).out
    by_name = f'{LABEL}={{"cat": 1, "dog": 2, "cow": 3}}[{TEXT}]'
    assert cli("convert", first, other, "--put", by_name, "-o", "out/all.tfrecord").status == 0
    assert "mismatch" not in cli("audit", "out/all.tfrecord").out


def test_inputs_that_agree_but_for_slips_and_case_are_joined(cli):
    labelled("a", ["cat", "dog", "cow"])
    other = unlisted("d", [(1, "Cat")] * 20 + [(1, "dog"), (3, "dog")] + [(2, "dog")] * 5)
    assert cli("convert", "a", other, "-o", "out/all.tfrecord").status == 0


@pytest.mark.parametrize(
    "edit", [["--put", f'{TEXT}=replace({TEXT}, "cat", "lion")'], ["--map", "edit.py:lion"]]
)
def test_a_class_that_is_renamed_in_the_records_is_renamed_beside_them(cli, edit):
    labelled("a", ["cat", "dog", "bird"], [{LABEL: [1, 2], TEXT: ["cat", "dog"]}] * 3)
    Path("edit.py").write_text(
        f"def lion(record):\n    return {{**record, '{TEXT}': ['lion', 'dog']}}"
    )
    assert cli("convert", "a", *edit, "-o", "out/t.tfrecord").status == 0
    assert classes("out/label_map.pbtxt") == ("", "lion", "dog", "bird")
    assert cli("convert", "a", *edit, "--to", "tfds", "-o", "set").status == 0
    (names,) = Path("set").glob("*.labels.txt")
    assert names.read_text().split() == ["0", "lion", "dog", "bird"]

"""Whatever a folder or a glob passes over, or merges, is told."""

import json

import pytest
from PIL import Image

import tfrbrowse
from tests.support import example, lines, write


@pytest.fixture
def count(cli, tmp_path, monkeypatch):
    """Makes files of one record each under data/, and gives the count and what was said."""
    monkeypatch.chdir(tmp_path)

    def run(names, *arguments):
        for name in names.split():
            path = tmp_path / "data" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.suffix == ".png":
                Image.new("L", (1, 1)).save(path)
            elif path.suffix in (".csv", ".md", ".txt") or name.isupper():
                path.write_text("a\n1\n")
            elif path.suffix in (".json", ".jsonl"):
                path.write_text('{"a": 1}\n')
            else:
                write(path, [{"a": 1}])
        ran = cli("count", *(arguments or ["data"]))
        return int(ran.out or -1), ran.err

    return run


@pytest.mark.parametrize(
    ("names", "total"),
    [
        ("cars.tfrecord license_plates.tfrecord LICENSE README.md _SUCCESS", 2),
        ("a.tfrecord readme_corpus Licences-00000-of-00001 ._a.tfrecord", 3),
        ("cars.csv license_plates.csv LICENSE-MIT", 2),
        ("a.tfrecord docs/notes.md .git/HEAD.txt", 1),
    ],
)
def test_data_is_read_and_sidecars_need_no_word(count, names, total):
    assert count(names) == (total, "")


@pytest.mark.parametrize(
    ("names", "path", "total", "words"),
    [
        ("t-00000-of-00003 t-00002-of-00003", "data", 2, "t-00001-of-00003 is missing"),
        ("t-00000-of-00003", "data/t-*", 1, "t-00002-of-00003 are missing"),
        ("labels.csv train/a.tfrecord", "data", 1, "folder data/train"),
        ("labels.csv cat/1.png dog/1.png", "data", 1, "folders data/cat, data/dog"),
        ("a.tfrecord more/b", "data/*", 1, "folder data/more"),
        ("x/a.tfrecord _temporary/b.tfrecord", "data", 1, "folder data/_temporary"),
        ("a.tfrecord _b.tfrecord", "data", 1, "_b.tfrecord: hidden"),
        ("a.tfrecord b.csv", "data", 1, "Passed over b.csv"),
        ("a.images a.labels", "data", 1, "Passed over a.labels"),
        ("a.jsonl b.json", "data", 1, "Passed over b.json"),
        ("a.csv b.jsonl", "data", 2, "CSV and JSON Lines files"),
        ("x/a.tfrecord y/a.tfrecord", "data", 2, "the folders x, y as one"),
        ("x/a.tfrecord y/a.tfrecord", "data/**", 2, "the folders x, y as one"),
        ("day=1/a.tfrecord day=2/a.tfrecord", "data", 2, "values of day in the names"),
        ("a.tfrecord-0-of-1 b.tfrecord-0-of-1", "data", 2, "sets of shards a.tfrecord@1"),
        ("t-0-of-1 t-0-of-2 t-1-of-2", "data", 3, "t@1, t@2 as one"),
        ("train_0.tfrecord test_0.tfrecord", "data", 2, "the splits test, train"),
    ],
)
def test_one_line_tells_of_it(count, names, path, total, words):
    found, said = count(names, path)
    assert found == total and words in said and said.count("\n") == 1


def test_a_shard_that_was_not_asked_for_is_not_missing(count):
    assert count("t-0-of-3 t-1-of-3 t-2-of-3", "data/t-[01]-*") == (2, "")
    assert count("", "data/t-0-of-3", "data/t-2-of-3") == (2, "")


@pytest.mark.parametrize("path", ["data", "data/**/*.tfrecord"])
def test_linked_folders_are_read_once_each(count, tmp_path, path):
    count("v2/a.tfrecord ../far/b.tfrecord")
    for link, target in ("latest", "v2"), ("linked", "../far"):
        (tmp_path / "data" / link).symlink_to(target)
    found, said = count("", path)
    assert found == 2 and "the folders linked, v2 as one" in said


def test_a_linked_class_folder_is_a_class_and_a_loop_is_not(count, cli, tmp_path):
    count("ant/1.png ../far/1.png cow/1.png")
    (tmp_path / "data/bee").symlink_to("../far")
    (tmp_path / "data/ant/up").symlink_to("../..")
    ran = cli("cat", "data", "-k", "label")
    assert lines(ran.out) == [{"label": [n]} for n in range(3)]
    assert "1 bee" in ran.err and "folder data/ant/up" in ran.err


def test_a_folder_of_foreign_files_says_what_they_are(count, tmp_path):
    count("_SUCCESS")
    (tmp_path / "data/part-0.avro").write_bytes(b"Obj\1\4")
    assert "part-0.avro is an Avro file" in count("")[1]


def test_splits_are_chosen_or_named(count, tmp_path):
    shards = [f"d-{split}.tfrecord-00000-of-00001" for split in ("test", "test-hard", "train")]
    found, said = count(" ".join(f"1.0.0/{name}" for name in shards))
    assert found == 3 and "the splits test-hard, test, train" in said and "--split" in said
    assert "--split" in count("", *(tmp_path / "data/1.0.0").iterdir())[1]
    assert count("", "data", "--split", "test") == (1, "")
    assert "not one of test-hard, test, train" in count("", "data", "--split", "dev")[1]
    assert "--split needs" in count("a.csv", "data/a.csv", "--split", "test")[1]


def test_a_split_of_a_real_dataset(corpus):
    folder = corpus / "octo-tfds-folder"
    for split in json.loads((folder / "dataset_info.json").read_text())["splits"]:
        assert [str(len(tfrbrowse.open(folder, split=split["name"])))] == split["shardLengths"]


def test_shards_of_array_record_have_splits_and_are_told_by_content(count, tmp_path):
    module = pytest.importorskip("array_record.python.array_record_module")
    (tmp_path / "data").mkdir()
    names = [f"d-{split}.array_record-00000-of-00001" for split in ("test", "train")]
    for size, name in enumerate([*names, "../plain-00000-of-00001"], 1):
        writer = module.ArrayRecordWriter(str(tmp_path / "data" / name), "group_size:1")
        for _ in range(size):
            writer.write(example({"a": 1}))
        writer.close()
    found, said = count("dataset_info.json")
    assert found == 3 and "the splits test, train" in said
    assert count("", "data", "--split", "train") == (2, "")
    assert count("", "plain@1") == (3, "")


def test_the_spec_of_tf_agents_is_no_shard(count):
    assert count("run_0.tfrecord run_0.tfrecord.spec") == (1, "")
    assert count("", "data/run_0.tfrecord", "data/run_0.tfrecord.spec")[0] == 1
    assert count("", "data/run_0.tfrecord.spec") == (1, "")


@pytest.mark.parametrize(
    ("names", "split"),
    [
        ("d-train.tfrecord-00000-of-00001 d-test.tfrecord-00000-of-00001", "test"),
        ("train.csv test.csv", "test"),
        ("train/a.jsonl validation_matched/a.jsonl", "validation_matched"),
        ("train-00000-of-00001 unsupervised-00000-of-00001", "unsupervised"),
        ("train/cat/1.png test/dog/1.png", "test"),
    ],
)
def test_splits_are_joined_in_an_output_only_when_asked(count, cli, tmp_path, names, split):
    count(names)
    ran = cli("convert", "data", "-o", "out.tfrecord")
    assert ran.status == 2 and "--split all" in ran.err
    assert not (tmp_path / "out.tfrecord").exists()
    for option, total in (split, 1), (f"train+{split}", 2), ("all", 2):
        assert tfrbrowse.convert("data", "out.tfrecord", split=option, force=True) == total


def test_shards_that_a_shell_named_are_splits_and_other_named_files_are_not(count, cli):
    count("train-00000-of-00001 test-00000-of-00001 train.csv test.csv")
    shards = "data/train-00000-of-00001", "data/test-00000-of-00001"
    assert cli("convert", *shards, "-o", "a.tfrecord").status == 2
    assert cli("convert", "data/train@1", "data/test@1", "-o", "a.tfrecord").status == 0
    assert cli("convert", "data/train.csv", "data/test.csv", "-o", "b.tfrecord").status == 0


def test_the_splits_of_an_image_folder_are_no_classes_and_share_their_labels(count, cli):
    count("train/cat/1.png train/dog/1.png test/dog/1.png")
    assert lines(cli("cat", "data", "--split", "test", "-k", "label").out) == [{"label": [1]}]


@pytest.mark.parametrize("path", ["data", "data/t-*"])
def test_a_missing_shard_stops_a_conversion(count, cli, path):
    count("t-00000-of-00003 t-00002-of-00003")
    ran = cli("convert", path, "-o", "out.tfrecord")
    assert ran.status == 1 and "t-00001-of-00003 is missing" in ran.err.splitlines()[-1]
    assert cli("convert", path, "-o", "out.tfrecord", "--skip-damaged").status == 0


def test_a_tfds_split_that_is_wholly_absent_stops_a_conversion(cli, tmp_path):
    splits = [{"name": name, "shardLengths": ["1"]} for name in ("train", "test")]
    (tmp_path / "set").mkdir()
    (tmp_path / "set/dataset_info.json").write_text(json.dumps({"splits": splits}))
    write(tmp_path / "set/toy-test.tfrecord-00000-of-00001", [{"a": 1}])
    convert = "convert", tmp_path / "set", "-o", tmp_path / "out.jsonl"
    ran = cli(*convert)
    assert ran.status == 1 and "toy-train.tfrecord-00000-of-00001 is missing" in ran.err
    assert cli(*convert, "--split", "test").status == 0

"""An output harms nothing beside it: no input, no other split, and no older set in part."""

import json
import os
import subprocess

import pytest

import tfrbrowse
from tests.support import TFRBROWSE, write


@pytest.fixture(autouse=True)
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write(tmp_path / "in.tfrecord", [{"n": n} for n in range(10)])


def contents(folder="."):
    paths = (os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names)
    found = {}
    for path in paths:
        with open(path, "rb") as stream:
            found[os.path.relpath(path, folder)] = stream.read()
    return found


@pytest.mark.parametrize(
    "spelling",
    ["file://{}/in.tfrecord", "local://{}/in.tfrecord", "./in.tfrecord", "soft.tfrecord"],
)
def test_an_input_is_known_however_it_is_spelt(cli, source, spelling):
    os.symlink("in.tfrecord", "soft.tfrecord")
    before, other = contents(), spelling.format(source.parent)
    for paths in ("in.tfrecord", other), (other, "in.tfrecord"):
        ran = cli("convert", paths[0], "-n", 1, "-o", paths[1], "--force")
        assert ran.status == 2 and "one of the inputs" in ran.err
    assert contents() == before


@pytest.mark.parametrize(
    "options",
    [
        ["--not-in", "side.txt", "--put", "text='1'", "--identity", "text"],
        ["--vocab", "side.txt"],
    ],
)
def test_a_file_that_an_option_names_is_an_input(cli, tmp_path, options):
    (tmp_path / "side.txt").write_text("1\n2\n")
    ran = cli("convert", "in.tfrecord", *options, "-o", "side.txt", "--force")
    assert "one of the inputs" in ran.err and (tmp_path / "side.txt").read_text() == "1\n2\n"


@pytest.mark.parametrize(
    "line",
    [
        "convert - -n 1 -o in.tfrecord --force < in.tfrecord",
        "cat in.tfrecord --to tfrecord >> in.tfrecord",
    ],
)
def test_an_input_is_known_behind_a_redirection(line):
    before = contents()
    ran = subprocess.run(f"{' '.join(TFRBROWSE)} {line}", shell=True, capture_output=True)
    assert b"one of the inputs" in ran.stderr and contents() == before


def test_two_splits_cannot_be_one_file(cli):
    os.symlink("train.tfrecord", "val.tfrecord")
    options = ["--split-into", "train=80,val=20", "-o", "{split}.tfrecord", "--force"]
    assert "are one file" in cli("convert", "in.tfrecord", *options).err
    assert not os.path.exists("train.tfrecord")


_FORMS = {
    "one file": [],
    "indexed": ["--index"],
    "two shards": ["--shards", 2],
    "four indexed shards": ["--shards", 4, "--index"],
    "by size": ["--shard-size", 100],
}


@pytest.mark.parametrize("second", _FORMS)
@pytest.mark.parametrize("first", _FORMS)
def test_nothing_of_an_earlier_output_outlives_it(cli, first, second):
    for folder in "out", "fresh":
        os.mkdir(folder)
    assert cli("convert", "in.tfrecord", "-o", "out/a.tfrecord", *_FORMS[first]).status == 0
    before = contents("out")
    again = ["convert", "in.tfrecord", "-w", "n > 2", *_FORMS[second], "-o"]
    assert "already exists" in cli(*again, "out/a.tfrecord").err and contents("out") == before
    assert cli(*again, "out/a.tfrecord", "--force").status == 0
    assert cli(*again, "fresh/a.tfrecord").status == 0
    assert contents("out") == contents("fresh")


def test_a_file_is_cut_into_shards_and_joined_beside_itself(cli, source):
    before = source.read_bytes()
    assert cli("convert", "in.tfrecord", "-o", "in.tfrecord", "--shards", 2, "--force").status == 0
    assert source.read_bytes() == before
    source.unlink()
    assert cli("convert", "in.tfrecord-00000-of-00002", "-o", "in.tfrecord", "--force").status == 0
    assert len(contents()) == 3
    ran = cli("convert", "in.tfrecord@2", "-o", "in.tfrecord@3", "--force")
    assert "one of the inputs" in ran.err and len(contents()) == 3


@pytest.mark.parametrize("failing_move", range(2, 8))
def test_an_interruption_among_the_renames_keeps_the_old_set(cli, monkeypatch, failing_move):
    assert cli("convert", "in.tfrecord", "-o", "a@4").status == 0
    before, rename, moves = contents(), os.replace, iter(range(100))

    def interrupted(source, target):
        if next(moves) == failing_move:
            raise KeyboardInterrupt
        rename(source, target)

    monkeypatch.setattr(os, "replace", interrupted)
    assert cli("convert", "in.tfrecord", "-o", "a@2", "--force").status == 130
    assert contents() == before


@pytest.mark.parametrize("name", ["d-{day}.tfrecord", "{}.csv", "{day}/a.csv", "a-%06d.tar"])
def test_an_unknown_placeholder_is_refused(cli, name):
    ran = cli("convert", "in.tfrecord", "-o", name)
    assert ran.status == 2 and "only {split}" in ran.err and len(contents()) == 1


def test_a_folder_that_exists_may_have_braces(cli):
    os.mkdir("{x}")
    assert cli("convert", "in.tfrecord", "-o", "{x}/a.csv").status == 0


def test_force_replaces_all_the_files_of_a_folder_and_nothing_else(cli, tmp_path):
    write(tmp_path / "texts.tfrecord", [{"t": text} for text in "abc"])
    command = ["convert", "texts.tfrecord", "-k", "t", "--to", "files", "-o", "out", "--force"]
    assert cli(*command).status == 0
    (tmp_path / "out/notes.txt").write_text("mine")
    assert cli(*command, "-r", 2).status == 0
    assert sorted(contents("out")) == ["000002-t.txt", "index.csv", "notes.txt"]


def test_force_leaves_no_picture_that_coco_does_not_list(cli, corpus):
    command = ["convert", corpus / "models-pets.record", "--to", "coco", "-o", "out", "--force"]
    assert cli(*command, "-r", "0,1").status == cli(*command, "-r", 1).status == 0
    listed = json.loads(contents("out")["instances.json"])["images"]
    assert os.listdir("out/images") == [image["file_name"] for image in listed]


def test_an_output_is_whole_though_the_disk_takes_no_advice(tmp_path, monkeypatch):
    asked = []

    def refuse(*arguments):
        asked.append(arguments)
        raise OSError("not supported")

    monkeypatch.setattr("tfrbrowse.storage.output._WRITE_BEHIND_BYTES", 1)
    monkeypatch.setattr("os.posix_fadvise", refuse, raising=False)
    tfrbrowse.write([{"id": number} for number in range(100)], tmp_path / "out.tfrecord")
    assert asked and tfrbrowse.count(tmp_path / "out.tfrecord") == 100


@pytest.mark.parametrize("option", ["--records", "--exclude"])
@pytest.mark.parametrize(
    "command", [["convert", "--to", "jsonl", "-o"], ["audit", "--html"], ["spec", "-o"]]
)
def test_a_file_of_record_numbers_is_an_input(cli, tmp_path, command, option):
    (tmp_path / "chosen.txt").write_text("1\n2\n")
    ran = cli(*command, "chosen.txt", "in.tfrecord", option, "@chosen.txt", "--force")
    assert ran.status == 2 and "one of the inputs" in ran.err
    assert (tmp_path / "chosen.txt").read_text() == "1\n2\n"


@pytest.mark.parametrize(
    "output",
    [["{split}.tfrecord"], ["{split}.tfrecord.gz", "--shards", 2], ["data/{split}/all.jsonl"]],
)
def test_an_old_split_does_not_stay_beside_new_ones_that_hold_its_records(cli, output):
    command = "convert", "in.tfrecord", "--put", "m=n + 1", "--force", "-o", *output
    assert cli(*command, "--split-into", "train=60,test=40").status == 0
    before = contents()
    ran = cli(*command, "--split-into", "train=80,val=20")
    assert ran.status == 2 and "test" in ran.err and "left from an earlier split" in ran.err
    assert contents() == before


def test_a_test_set_from_elsewhere_does_not_stop_a_new_split(cli, tmp_path):
    write(tmp_path / "test.tfrecord", [{"n": n} for n in range(9, 15)])
    (tmp_path / "dev.tfrecord").write_text("no records")
    command = "convert", "in.tfrecord", "--unique", "--split-into", "train=80,val=20", "--force"
    first = cli(*command, "-o", "{split}.tfrecord")
    before = contents()
    again = cli(*command, "-o", "{split}.tfrecord")
    assert (again.status, again.err) == (0, first.err)
    assert contents() == before


@pytest.mark.parametrize("edit", [["--put", "n=n + 100"], ["-w", "n > 0"]])
@pytest.mark.parametrize("output", ["{split}.tfrecord", "{split}.csv"])
def test_an_old_split_is_known_after_an_edit_or_a_filter(cli, output, edit):
    command = "convert", "in.tfrecord", "--force", "-o", output, "--split-into"
    assert cli(*command, "train=40,val=20,holdout=40").status == 0
    ran = cli(*command, "train=80,val=20", *edit)
    assert ran.status == 2 and "holdout" in ran.err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["./in.tfrecord", "--split-into", "a=50,b=50", "-o", "{split}.tfrecord"], "given twice"),
        (["-r", "5:2", "-o", "out.tfrecord"], "Write 2:5"),
        (["--exclude", "5:2", "-o", "out.tfrecord"], "Write 2:5"),
    ],
)
def test_a_request_that_would_spoil_the_output_is_refused(cli, options, cause):
    ran = cli("convert", "in.tfrecord", *options)
    assert ran.status == 2 and cause in ran.err and list(contents()) == ["in.tfrecord"]

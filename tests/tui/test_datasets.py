"""A folder that holds several datasets opens as a list of them."""

import shutil

import pytest

from tests import support
from tests.tui.support import browsing, screen
from tests.tui.terminal import Terminal
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.formats.options import ReadOptions
from tfrbrowse.tui.model.datasets import choices_in


def titles(*paths, **read):
    return [choice.title for choice in choices_in(Dataset([*map(str, paths)], ReadOptions(**read)))]


def test_unrelated_files_are_listed_with_what_lies_beside_them(demo):
    listed = titles(demo)
    assert {"shapes.tfrecord", "sensors@4.tfrecord", "robot val", "table.csv"} < set(listed)
    assert "vocab.txt" not in listed and listed[-1] == "all as one"
    for choice in choices_in(Dataset([str(demo)])):
        assert Dataset(choice.paths, ReadOptions(split=choice.split)).count()


def test_splits_are_listed_unless_one_was_asked_for(demo):
    assert titles(demo / "robot") == ["robot train", "robot val", "all splits"]
    assert titles(demo / "robot", split="all") == titles(demo / "robot", split="val") == []


@pytest.mark.parametrize("names", [("cats", "dogs"), ("part-0", "part-1"), ("a9f", "07c")])
def test_files_with_the_same_keys_are_one_dataset(tmp_path, names):
    support.write(tmp_path / f"{names[0]}.tfrecord", [{"x": 1, "y": 2, "rare": 3}])
    support.write(tmp_path / f"{names[1]}.tfrecord", [{"x": 1, "y": 2}])
    assert titles(tmp_path) == []


def test_files_that_are_named_or_matched_are_one_dataset(demo):
    assert titles(demo / "shapes.tfrecord", demo / "walks.tfrecord") == []
    assert titles(demo / "*s.tfrecord") == []


async def test_a_tfds_folder_is_titled_by_its_name_and_split(demo, tmp_path):
    folder = shutil.copytree(demo / "robot", tmp_path / "1.0.0")
    async with browsing(folder, read=ReadOptions(split="val")) as pilot:
        assert screen(pilot).startswith(" robot val ")


def test_the_list_leads_to_a_dataset_and_back(demo):
    with Terminal([*support.TFRBROWSE, demo / "robot"], size=(160, 48)) as terminal:
        terminal.wait_for("episodes with 2 cameras")
        terminal.wait_for("step 0 of")
        terminal.send("j\r")
        terminal.wait_for("#0 of 4 ")
        terminal.send("q")
        terminal.wait_for("› robot val")
        terminal.send("q")
        assert terminal.exit_status() == 0

"""The sample files."""

import numpy as np
import pytest

from tfrbrowse.demo import write_demo


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}


def test_the_demo_is_the_same_each_time_and_replaces_nothing(cli, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    write_demo(first)
    second.mkdir()
    (second / "train.py").write_text("mine")
    assert cli("demo", "--dir", second).status == 2
    assert [path.read_text() for path in second.iterdir()] == ["mine"]
    write_demo(second, force=True)
    assert contents(first) == contents(second)


def test_tensorflow_datasets_loads_the_robot_episodes(tmp_path):
    tfds = pytest.importorskip("tensorflow_datasets")
    write_demo(tmp_path)
    splits = tfds.builder_from_directory(tmp_path / "robot").as_dataset()
    assert {str(name): len(list(split)) for name, split in splits.items()} == {
        "train": 12,
        "val": 4,
    }
    steps = list(next(iter(splits["train"]))["steps"].as_numpy_iterator())
    actions = np.stack([step["action"] for step in steps])
    assert actions.shape == (len(steps), 7)
    assert not actions[:3].any() and actions[10].any()
    assert steps[0]["observation"]["image"].shape == (96, 128, 3)
    assert [step["is_last"] for step in steps] == [False] * (len(steps) - 1) + [True]

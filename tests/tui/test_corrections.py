"""Corrections by hand: made in the browser, saved at once, and applied by export."""

import pytest

import tfrbrowse
from tests.support import TFRBROWSE, sequence_example, write
from tests.tui.support import browsing, burst, press, screen, settled, shown, until
from tests.tui.terminal import Terminal
from tfrbrowse.codec.patch import Correction
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.errors import DataError
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.tui.corrections import items
from tfrbrowse.tui.model.corrections import Corrections

NAMES = ["cat", "bobcat", "dog"]
OBJECT = "image/object/"


def row(number):
    return {"label": number % 3, "note": f"n{number}", "xs": [0.1, 0.2, float(number)]}


def detection(number):
    labels = [(number + box) % 3 for box in range(2 + number % 3)]
    sides = {"xmin": 0.1, "ymin": 0.2, "xmax": 0.5, "ymax": 0.6}
    record = {
        f"{OBJECT}bbox/{side}": [start + box / 16 for box in range(len(labels))]
        for side, start in sides.items()
    }
    names = [NAMES[label] for label in labels]
    return record | {f"{OBJECT}class/label": labels, f"{OBJECT}class/text": names}


@pytest.fixture
def path(tmp_path):
    return write(tmp_path / "data.tfrecord", map(row, range(12)))


def corrected(path):
    return list(tfrbrowse.open(path, patch=Corrections(Dataset([str(path)])).path))


async def change(pilot, name, text, *moves):
    pilot.app.reveal(FeatureKey("context", name))
    await press(pilot, *moves, "equals_sign")
    pilot.app.focused.value = text
    await press(pilot, "enter")


async def test_values_are_changed_shown_undone_and_exported(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = path.read_bytes()
    async with browsing(path) as pilot:
        await change(pilot, "note", 'a, "b"', "j")
        await shown(pilot, "✎ 1")
        await change(pilot, "xs", "x", "enter", "space", "j", "j")
        await shown(pilot, "Give numbers")
        pilot.app.focused.value = "7"
        await press(pilot, "enter", "escape", "j", "d", *"blurred", "enter", "d", "enter")
        await shown(pilot, "4 corrections")
        assert screen(pilot).count("removed: blurred") == 2
        await press(pilot, "U")
        await shown(pilot, "3 corrections")
        await press(pilot, "H", "x")
        await shown(pilot, "--patch")
        await press(pilot, "ctrl+s")
        await until(pilot, (tmp_path / "data-corrected.tfrecord").exists)
    records = list(tfrbrowse.open(tmp_path / "data-corrected.tfrecord"))
    assert [record["note"] for record in records[:3]] == [[b"n0"], [b'a, "b"'], [b"n3"]]
    assert records[1]["xs"].tolist() == pytest.approx([0.1, 7, 1]) and len(records) == 11
    assert path.read_bytes() == before


async def test_a_box_is_relabelled_by_name_and_another_removed(tmp_path):
    path = write(tmp_path / "boxes.tfrecord", map(detection, range(30)))
    async with browsing(path) as pilot:
        await press(pilot, "j", "r", "enter")
        burst(pilot, *"cat", "enter")
        await until(pilot, lambda: len(pilot.app.state.corrections) == 1)
        await shown(pilot, "0 cat")
        await press(pilot, "j", "d", "escape")
        assert len(pilot.app.state.record.context[f"{OBJECT}bbox/xmin"].values) == 2
    record = corrected(path)[1]
    assert record[f"{OBJECT}class/text"] == [b"cat", b"cat"]
    assert record[f"{OBJECT}class/label"].tolist() == [0, 0]
    assert record[f"{OBJECT}bbox/ymax"].tolist() == pytest.approx([0.6, 0.6 + 2 / 16])


async def test_a_trim_copies_no_frames_and_keeps_the_flags_true(tmp_path):
    def episode(steps):
        return {
            "steps/frame": [bytes([255, step]) * 500 for step in range(steps)],
            "steps/action": [step + axis / 4 for step in range(steps) for axis in range(3)],
            "steps/is_first": [1] + [0] * (steps - 1),
            "steps/is_last": [0] * (steps - 1) + [1],
        }

    path = write(tmp_path / "episodes.tfrecord", map(episode, range(30, 40)))
    async with browsing(path) as pilot:
        items.trim(pilot.app, "steps", 2, 24)
        items.trim(pilot.app, "steps", 1, 21)
        with open(pilot.app.state.corrections.path) as saved:
            assert len(saved.read()) < 1000
    record = corrected(path)[0]
    assert [frame[1] for frame in record["steps/frame"]] == list(range(3, 24))
    assert record["steps/action"][::3].tolist() == list(range(3, 24))
    assert (
        record["steps/is_first"].tolist()
        == [1] + [0] * 20
        == record["steps/is_last"][::-1].tolist()
    )


async def test_one_value_of_a_step_is_changed(tmp_path):
    path = write(tmp_path / "clips.tfrecord", [sequence_example({}, {"xy": [[1, 2], [3, 4]]})])
    async with browsing(path) as pilot:
        await press(pilot, "enter", "space", "j", "j", "space", "j", "equals_sign", "9", "enter")
    assert [step.tolist() for step in corrected(path)[0]["sequence"]["xy"]] == [[1, 2], [9, 4]]


def test_a_killed_browser_loses_nothing(path):
    with Terminal([*TFRBROWSE, path]) as terminal:
        terminal.wait_for("n11")
        terminal.send("jdwrong\r")
        terminal.wait_for("1 correction")
        terminal.child.kill(9)
    with Terminal([*TFRBROWSE, path.name], cwd=path.parent) as terminal:
        terminal.wait_for("removed: wrong")


def test_two_browsers_keep_each_others_corrections(path):
    dataset = Dataset([str(path)])
    dataset.count()
    first, second = Corrections(dataset), Corrections(dataset)

    def put(corrections, number, label):
        stored = dataset.payload(number)
        corrections.add(Correction(number, {"label": [label]}), stored, stored)

    put(first, 0, 7)
    put(second, 1, 8)
    put(first, 2, 9)
    with pytest.raises(DataError, match="changed elsewhere"):
        put(second, 2, 5)
    assert second.undo().record == 1
    assert [record["label"][0] for record in corrected(path)[:3]] == [7, 1, 9]


async def test_corrections_wait_while_their_records_are_others(path):
    original = path.read_bytes()
    async with browsing(path) as pilot:
        await change(pilot, "note", "first")
        await change(pilot, "note", "last", "G")
    write(path, [row(0), *map(row, range(50, 55))])
    async with browsing(path) as pilot:
        await shown(pilot, "1 not applied")
        await change(pilot, "note", "new", "j")
        notes = [
            r["note"] for r in tfrbrowse.open(path, patch=pilot.app.state.job().selection.patch)
        ]
        assert notes[:3] == [[b"first"], [b"new"], [b"n51"]]
    path.write_bytes(original)
    async with browsing(path) as pilot:
        await shown(pilot, "1 not applied")
        await settled(pilot)
        assert "last" in screen(pilot) and "new" not in screen(pilot)

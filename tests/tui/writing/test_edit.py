import shlex
import threading

import pytest

import tfrbrowse
from tests import support
from tests.tui.support import PATIENCE_SECONDS, browsing, burst, screen, settled, shown, until
from tfrbrowse.pipeline.selection import Selection
from tfrbrowse.pipeline.stages.editing.putting import Put
from tfrbrowse.tui.writing import edit


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    records = [{"label": n % 2, "box/xmax": [0.5, 1.5], "id": n // 2} for n in range(20)]
    records[1]["name"] = "[b]\x1b"
    return support.write(tmp_path / "pets.tfrecord", records)


def field(pilot, option, place=0):
    return pilot.app.screen.query(f".{option}")[place]


def row_of(pilot, key):
    return next(line for line in screen(pilot).split("\n") if key in line).strip("│ ").split()


async def test_the_record_follows_the_typing_and_the_command_writes_the_same(path, cli):
    async with browsing(path.name, size=(110, 32)) as pilot:
        await pilot.press("E")
        await shown(pilot, "Record 0")
        await pilot.press("b", "tab", "tab", "=", "c", "l", "tab")
        assert field(pilot, "put").value == "box/xmax=clip("
        await shown(pilot, "clip(key, low, high)")
        await shown(pilot, "never closed")
        field(pilot, "put").value += "box/xmax, 0, 1)"
        await shown(pilot, "~ box/xmax")
        assert " ".join(row_of(pilot, "~ box")[2:]) == "[0.5, 1.5] float[2] [0.5, 1.0] float[2]"

        field(pilot, "rename").value = "label=y"
        field(pilot, "put", 1).value = "n=len(name)"
        field(pilot, "drop").value = "id"
        await shown(pilot, "this record lacked the key name")
        assert "label → y" in screen(pilot) and "- id" in screen(pilot)
        await pilot.press("pagedown")
        await shown(pilot, "+ n")
        assert "[b]\\x1b" in screen(pilot)

        field(pilot, "shuffle").value = True
        field(pilot, "split_into").value = "a=0.75,b=0.25"
        await shown(pilot, "pets-{split}.tfrecord")
        command = pilot.app.screen.draft.request().command_line()
        await pilot.press("ctrl+s")
        await until(pilot, lambda: pilot.app.screen is pilot.app.main)
        await shown(pilot, "20 records in, 20 out")
    written = [(path.parent / f"pets-{name}.tfrecord").read_bytes() for name in "ab"]
    assert tfrbrowse.open("pets-b.tfrecord", keys="box/*")[4]["box/xmax"].tolist() == [0.5, 1]
    assert cli(*shlex.split(command)[1:], "--force").status == 0
    assert [(path.parent / f"pets-{name}.tfrecord").read_bytes() for name in "ab"] == written


async def test_every_option_of_a_selection_has_a_field(path):
    async with browsing(path) as pilot:
        await pilot.press("E")
        await shown(pilot, "Record 0")
        lacking = {name for name in Selection.options() if not pilot.app.screen.query(f".{name}")}
        # The browser sets these itself: --patch, for one, is the corrections made in it.
        assert lacking == {"records", "keys", "vocab", "temp_dir", "patch"}
        field(pilot, "where").value = "label == 1"
        field(pilot, "limit").value = "3"
        await shown(pilot, "-n 3")
        await pilot.press("ctrl+s")
        await shown(pilot, "Wrote 3 records")
    assert [record["id"][0] for record in tfrbrowse.open("pets-edited.tfrecord")] == [0, 1, 2]


async def test_fast_typing_adds_one_empty_row_and_not_one_for_each_key(path):
    async with browsing(path) as pilot:
        burst(pilot, "E", *"y=label", "down", *"z=y")
        await shown(pilot, "+ z")
        assert pilot.app.screen.draft.values["put"][:2] == ["y=label", "z=y"]
        assert screen(pilot).count("and another") == 1


async def test_a_fix_opens_filled_in_and_can_be_tried_in_the_table(path):
    async with browsing(path, size=(80, 24)) as pilot:
        edit.show(pilot.app, put=["id=id + 700"], unique=True, identity="id", exclude="3,17")
        await shown(pilot, "~ id")
        request = pilot.app.screen.draft.request()
        chosen = request.selection
        assert (chosen.unique, chosen.identity, chosen.exclude) == (True, "id", "3,17")
        await pilot.press("escape", "E")
        await shown(pilot, "id=id + 700")
        await pilot.press("ctrl+t")
        await until(pilot, lambda: pilot.app.screen is pilot.app.main)
        await settled(pilot)
        await shown(pilot, "702")
    assert [*path.parent.iterdir()] == [path]


async def test_a_failed_or_cancelled_job_writes_nothing(path, monkeypatch):
    async with browsing(path) as pilot:
        edit.show(pilot.app, put="y=1 // (id - 5)")
        await shown(pilot, "+ y")
        await pilot.press("ctrl+s")
        await shown(pilot, "Nothing was written")
        assert "record 10" in screen(pilot)

        released, store = threading.Event(), Put.__call__
        monkeypatch.setattr(
            Put, "__call__", lambda *given: released.wait(PATIENCE_SECONDS) and store(*given)
        )
        field(pilot, "put").value = "y=1"
        await pilot.pause()
        await pilot.press("ctrl+s")
        await shown(pilot, "browse meanwhile")
        await pilot.press("escape")
        released.set()
        await shown(pilot, "Cancelled")
    assert [*path.parent.iterdir()] == [path]


async def test_items_are_kept_and_split_in_the_dialog(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    episodes = [{"steps/reward": [0] * n + [5, 6], "steps/t": [*range(n + 2)]} for n in (2, 1, 3)]
    async with browsing(support.write(tmp_path / "a.tfrecord", episodes), size=(120, 45)) as pilot:
        await pilot.press("E")
        await shown(pilot, "Record 0")
        field(pilot, "keep").value = "steps: reward > 0"
        await shown(pilot, "~ steps/t")
        assert "[2, 3] int64[2]" in " ".join(row_of(pilot, "~ steps/t"))
        field(pilot, "keep").value, field(pilot, "each").value = "", "steps"
        await shown(pilot, "first of the 4 records")
        await pilot.press("ctrl+s")
        await shown(pilot, "3 records in, 12 out")

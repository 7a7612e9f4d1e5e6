"""Describing keys with `v`, and saving the result."""

import pytest

from tests import support
from tests.tui.support import browsing, enter, press, screen, shown, until


@pytest.fixture
def path(tmp_path):
    records = [{"band": [float(n + i) for i in range(12)], "kind": [n, 2, 3]} for n in range(4)]
    return support.write(tmp_path / "a.tfrecord", records)


async def test_any_meaning_can_be_typed_and_the_result_saved(path, cli):
    saved = path.parent / "tfrbrowse.yaml"
    async with browsing(path.parent) as pilot:
        await press(pilot, "3")
        await shown(pilot, "present")
        for meaning in "array[3,4]", "group:rows", "weight":
            await enter(pilot, "v", meaning)
        await shown(pilot, "weight*")
        assert "[3,4]*" in screen(pilot) and "rows*" in screen(pilot)
        await press(pilot, "Z", "enter")
        await shown(pilot, "Saved")
        assert "group: rows" in saved.read_text()

        await enter(pilot, "v", "feature")
        await press(pilot, "Z", "enter")
        await shown(pilot, "Write over it?")
        await press(pilot, "y")
        await until(pilot, lambda: "role: feature" in saved.read_text())
    assert "[3,4]*" in cli("schema", path).out


async def test_a_mistake_is_kept_to_be_mended(path):
    async with browsing(path) as pilot:
        await enter(pilot, "v", "array[-1,-1]")
        await shown(pilot, "is not a shape")
        assert pilot.app.state.view.view_as == ()
        await press(pilot, *["backspace"] * 3, "4", "]", "enter")
        assert pilot.app.state.view.view_as == ("band=array[-1,4]",)

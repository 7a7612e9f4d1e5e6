"""Keys that arrive together, as they do over a slow link."""

import pytest

from tests import support
from tests.tui.support import browsing, burst, shown, until


@pytest.fixture
def path(tmp_path):
    return support.write(tmp_path / "a.tfrecord", [{"id": n, "name": "x"} for n in range(30)])


async def test_keys_after_a_prompt_go_to_the_table(path):
    async with browsing(path) as pilot:
        burst(pilot, "colon", "1", "9", "backspace", "2", "enter", "s", "s")
        await until(pilot, lambda: str(pilot.app.state.selected) == "12:14")


async def test_keys_after_a_dialog_go_to_the_table(path):
    async with browsing(path) as pilot:
        burst(pilot, "f", *"name", "enter", "minus")
        await shown(pilot, "1 column hidden")
        assert [key.name for key in pilot.app.state.columns.hidden] == ["name"]


@pytest.mark.parametrize(("opener", "text"), [("f", "Find"), ("v", "View"), ("ctrl+p", "Commands")])
async def test_a_second_enter_closes_nothing_more(path, opener, text):
    async with browsing(path) as pilot:
        await pilot.press(opener)
        await shown(pilot, text)
        burst(pilot, "down", "enter", "enter", "escape", "escape", "escape", "1", "G")
        await until(pilot, lambda: pilot.app.state.number == 29)
        assert pilot.app.screen is pilot.app.main

"""X turns the table into a row for each item of a group."""

import json

import pytest

from tests import support
from tests.tui.support import browsing, enter, press, screen, shown, until
from tfrbrowse.pipeline.selection import Selection


@pytest.fixture
def episodes(tmp_path):
    records = [
        {"name": f"e{n}", "steps/reward": [10.0 * n + step for step in range(n + 2)]}
        for n in range(4)
    ]
    return support.write(tmp_path / "a.tfrecord", records)


def rows(state):
    return [str(state.id_at(row)) for row in range(state.row_count)]


def value(state, name):
    return state.record.context[name].values[0]


async def test_each_step_is_a_row_and_the_cursor_stays_on_its_record(episodes):
    async with browsing(episodes) as pilot:
        state = pilot.app.state
        await press(pilot, "j", "X", "j")
        assert rows(state)[:6] == ["0·0", "0·1", "1·0", "1·1", "1·2", "2·0"]
        assert [value(state, key) for key in ("steps/reward", "record_number")] == [11, 1]
        assert "14 rows" in screen(pilot)
        await press(pilot, "X")
        assert (rows(state), state.number) == (["0", "1", "2", "3"], 1)


async def test_steps_are_filtered_sorted_and_exported(episodes, tmp_path):
    async with browsing(episodes, selection=Selection(each="steps")) as pilot:
        state = pilot.app.state
        await enter(pilot, "ampersand", "item_number >= 2 and steps/reward < 33")
        await enter(pilot, "O", "-steps/reward")
        assert rows(state) == ["3·2", "2·3", "2·2", "1·2"]
        await press(pilot, "g", "j")
        assert value(state, "steps/reward") == 23
        await pilot.press("a", "x")
        await shown(pilot, "Preview of")
        output = tmp_path / "out.jsonl"
        pilot.app.screen.query_one("Field.output").value = str(output)
        await pilot.pause()
        await pilot.press("ctrl+s")
        await until(pilot, output.exists)
    written = [json.loads(line)["steps/reward"] for line in output.read_text().splitlines()]
    assert written == [[32], [23], [22], [12]]


async def test_the_records_of_a_filter_are_the_ones_that_are_split(episodes):
    async with browsing(episodes, selection=Selection(where="len(steps/reward) == 3")) as pilot:
        await press(pilot, "X")
        assert rows(pilot.app.state) == ["1·0", "1·1", "1·2"]

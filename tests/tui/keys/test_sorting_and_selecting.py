import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import support
from tests.tui.support import browsing, burst, enter, press, screen, settled, shown, until
from tfrbrowse.pipeline.selection import Selection
from tfrbrowse.pipeline.stages.options import Edits
from tfrbrowse.tui.model.ranges import RangeSet

SCORES = [3, 9, 1, 7, 5, 8, 0, 2]
RISING = [6, 2, 7, 0, 4, 3, 5, 1]
SMALL = (80, 24)


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    records = [
        {"a": score, "id": n, "pet": "cat" if n % 2 else "dog", "xs": [1] * (8 - n)}
        for n, score in enumerate(SCORES)
    ]
    support.write(tmp_path / "part-00000-of-00002", records[:3])
    support.write(tmp_path / "part-00001-of-00002", records[3:])
    return "part@2"


def rows(pilot):
    state = pilot.app.state
    return [state.number_at(row) for row in range(state.row_count)]


def selected(pilot):
    return [n for n in range(len(SCORES)) if n in pilot.app.state.selected]


async def exported(pilot, tmp_path):
    await pilot.press("x")
    await shown(pilot, "Preview of")
    await pilot.press("ctrl+s")
    await shown(pilot, "Wrote")
    return support.lines((tmp_path / "part-export.jsonl").read_text())


async def test_a_column_sorts_up_then_down_then_not(path):
    async with browsing(path, size=SMALL) as pilot:
        for order in RISING, RISING[::-1], sorted(RISING):
            await press(pilot, "o")
            assert rows(pilot) == order
        await press(pilot, "dollar_sign", "o")
        assert rows(pilot) == sorted(RISING, reverse=True)
        assert "sorted by len(xs) ↑" in screen(pilot)


async def test_a_sort_holds_through_a_filter_a_search_and_an_export(path, tmp_path):
    async with browsing(path, size=SMALL) as pilot:
        state = pilot.app.state
        await enter(pilot, "O", "nothing + 1")
        assert rows(pilot) == sorted(RISING) and "nothing" in screen(pilot)
        await enter(pilot, "O", "a * 2")
        await enter(pilot, "&", "id != 4")
        assert rows(pilot) == [6, 2, 7, 0, 3, 5, 1]
        await enter(pilot, "/", "cat")
        assert state.number == 7
        await press(pilot, "n")
        assert state.number == 3
        await enter(pilot, ":", "2")
        await press(pilot, "s", "j", "S")
        assert selected(pilot) == [0, 2, 7]
        assert [one["id"] for one in await exported(pilot, tmp_path)] == [[2], [7], [0]]


async def test_a_selection_is_built_up_inverted_and_shown(path):
    async with browsing(path, size=SMALL) as pilot:
        await enter(pilot, "&", "a > 7")
        await press(pilot, "a")
        burst(pilot, "ampersand", "ctrl+u", "a", "less_than_sign", "2", "enter", "a")
        await until(pilot, lambda: selected(pilot) == [1, 2, 5, 6])
        await settled(pilot)
        assert pilot.app.state.export_selection() == Selection(records="1:3,5:7")
        await press(pilot, "j", "s", "tilde")
        assert selected(pilot) == [1, 5, 6]
        await press(pilot, "escape", "tilde", "asterisk")
        assert rows(pilot) == selected(pilot) == [0, 2, 3, 4, 7]
        await press(pilot, "asterisk")
        assert len(rows(pilot)) == 8


@given(st.sets(st.integers(0, 30)), st.integers(0, 25))
def test_inverting_gives_the_rest(numbers, total):
    ranges = RangeSet()
    ranges.update(numbers)
    ranges.invert(total)
    assert [n for span in ranges for n in span] == sorted(set(range(total)) - numbers)


async def test_a_saved_selection_is_what_the_records_option_reads(path, cli, tmp_path):
    async with browsing(path, size=SMALL) as pilot:
        await press(pilot, "s", "s", "j", "s", "q")
        assert "3 records is not saved" in screen(pilot)
        await press(pilot, "n")
        (tmp_path / "mine").write_text("precious")
        await enter(pilot, "w", "mine")
        await press(pilot, "n")
        assert (tmp_path / "mine").read_text() == "precious"
        await enter(pilot, "w", "part-00000-of-00002")
        await press(pilot, "y")
        await enter(pilot, "w", "picks")
        await press(pilot, "u")
        await enter(pilot, "L", "picks")
        assert selected(pilot) == [0, 1, 3]
        await pilot.press("q")
        assert pilot.app.screen is pilot.app.main
    printed = support.lines(cli("cat", path, "-r", "@picks").out)
    assert [one["id"] for one in printed] == [[0], [1], [3]]


async def test_the_edits_and_the_order_of_the_command_line_are_shown(path, cli, tmp_path):
    selection = Selection(put=["b=a + 100"], rename=["pet=animal"], drop="xs", shuffle=True, seed=3)
    expected = support.lines(cli("cat", path, *selection.words()).out)
    async with browsing(path, selection=selection) as pilot:
        assert [[n] for n in rows(pilot)] == [one["id"] for one in expected]
        assert [key.name for key in pilot.app.state.columns.every] == ["a", "animal", "b", "id"]
        assert all(text in screen(pilot) for text in ["109", "edited", "shuffled"])
        await press(pilot, "a")
        assert await exported(pilot, tmp_path) == expected
        pilot.app.edit(Edits())
        await settled(pilot)
        assert "xs" in screen(pilot) and "109" not in screen(pilot)


async def test_an_edit_that_fails_on_a_record_says_so_in_its_row(tmp_path):
    path = support.write(tmp_path / "a.tfrecord", [{"x": "12"}, {"x": "many"}, {"x": "14"}])
    async with browsing(path, selection=Selection(put=["x=int(x) + 1"]), size=SMALL) as pilot:
        assert all(text in screen(pilot) for text in ["13", "The edit fails here", "15"])

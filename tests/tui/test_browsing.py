import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import support
from tests.tui.support import browsing, painted, press, screen, settled, shown, until
from tfrbrowse.pipeline.selection import Selection
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.storage.tfrecord.framing import frame
from tfrbrowse.tui.keys import KEYMAP
from tfrbrowse.tui.model.ranges import RangeSet

SMALL = (80, 24)


def numbered(start, stop):
    return [{"id": n, "name": f"item {n}", "scores": [n + 0.5, 1.0]} for n in range(start, stop)]


@pytest.fixture
def shards(tmp_path):
    support.write(tmp_path / "part-00000-of-00003", numbered(0, 300))
    support.write(tmp_path / "part-00001-of-00003", [])
    support.write(tmp_path / "part-00002-of-00003", numbered(300, 500), "gzip")
    return tmp_path


async def go_to(pilot, text):
    await pilot.press("colon", *text, "enter")
    await settled(pilot)


async def test_the_cursor_moves_across_files_and_shows_the_origin(shards):
    async with browsing(shards) as pilot:
        state = pilot.app.state
        assert "#0 of 500 " in screen(pilot)
        await press(pilot, "j", "j", "k")
        assert state.record.context["id"].values[0] == 1
        await press(pilot, "right_curly_bracket")
        assert state.number == 300
        assert "part-00002-of-00003:0" in screen(pilot)
        await press(pilot, "left_curly_bracket")
        assert state.number == 0
        await press(pilot, "G")
        assert "item 499" in screen(pilot)
        for typed, number in [("1_2", 12), ("50%", 250), ("-2", 498)]:
            await go_to(pilot, typed)
            assert state.number == number
        await go_to(pilot, "500")
        assert "There are 500 records" in screen(pilot)
        await press(pilot, "escape", "g")
        assert state.number == 0


async def test_selecting_gives_what_the_records_option_takes(shards):
    async with browsing(shards) as pilot:
        state = pilot.app.state
        assert state.export_selection() == Selection(records="0")
        await press(pilot, "s", "j", "s", "j", "j", "S")
        assert state.export_selection() == Selection(records="0,2:6")
        assert "5 selected" in screen(pilot)
        await press(pilot, "a")
        assert state.export_selection() == Selection()
        await press(pilot, "s")
        assert state.export_selection() == Selection(records="0:5,6:")
        await press(pilot, "u")
        assert "selected" not in screen(pilot)


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(1, 6), st.booleans())))
def test_a_range_set_is_a_set(changes):
    ranges, plain = RangeSet(), set()
    for start, size, member in changes:
        ranges.put(start, start + size, member)
        (plain.update if member else plain.difference_update)(range(start, start + size))
    assert [n for span in ranges for n in span] == sorted(plain)
    assert all(ranges)
    assert ranges.count(15) == sum(n < 15 for n in plain)


async def test_the_command_line_selection_narrows_the_table(shards):
    async with browsing(shards, selection=Selection(records="400,7:9", keys="name")) as pilot:
        state = pilot.app.state
        assert list(state.matches.numbers) == [7, 8, 400]
        assert state.columns.shown == [FeatureKey("context", "name")]
        await press(pilot, "G", "escape")
        assert (state.row_count, state.number) == (500, 400)


async def test_columns_hide_and_a_key_is_found(shards):
    async with browsing(shards, size=SMALL) as pilot:
        await press(pilot, "l", "minus")
        assert "item 3" not in screen(pilot)
        await pilot.press("f", *"nam", "enter")
        await shown(pilot, "item 3")
        assert pilot.app.key == FeatureKey("context", "name")
        await pilot.press("C", "ctrl+t", *"sco", "enter", "escape")
        assert pilot.app.state.columns.shown == [FeatureKey("context", "scores")]


async def test_a_sequence_opens_to_steps_and_values_and_stays_open(tmp_path):
    records = [
        support.sequence_example({"id": n}, {"xy": [[n + 0.25, 7.5], None]}) for n in range(3)
    ]
    async with browsing(support.write(tmp_path / "walks", records), size=SMALL) as pilot:
        await press(pilot, "enter", "G", "l", "l", "l", "l")
        assert pilot.app.node.value == 0.25
        assert all(word in screen(pilot) for word in ["context", "sequence", "step 1", "no kind"])
        await press(pilot, "right_square_bracket")
        assert pilot.app.node.value == 1.25
        await press(pilot, "q")
        assert pilot.app.main.pane_name == "table"


async def test_a_huge_record_builds_only_what_is_open(tmp_path):
    record = {f"key{n}": n for n in range(1000)} | {"all": list(range(1_000_000))}
    async with browsing(support.write(tmp_path / "huge", [record])) as pilot:
        await press(pilot, "dollar_sign")
        assert "key999" in screen(pilot)
        await press(pilot, "2", "g", "l", "l", "l", "l", "l", "l")
        assert pilot.app.node.value == 0
        assert pilot.app.main.record.count == 1001 + 300


async def test_text_from_a_file_stays_text(tmp_path):
    hostile = "[/x][b]\x1b]0;t\x07\u202e"
    path = support.write(tmp_path / "[red]\x1b[2J.tfrecord", [{hostile: hostile}])
    async with browsing(path, size=(200, 60)) as pilot:
        for keys in [(), ("f",), ("escape", "3")]:
            await press(pilot, *keys)
            assert r"[/x][b]\x1b]0;t\x07\u202e" in screen(pilot)
            assert screen(pilot).replace("\n", "").isprintable()
        assert r"[red]\x1b[2J.tfrecord" in screen(pilot)


async def test_damage_is_a_row_between_the_intact_records(tmp_path):
    path = support.write(tmp_path / "hurt.tfrecord", numbered(0, 200))
    data = bytearray(path.read_bytes())
    data[data.index(b"item 150")] ^= 1
    path.write_bytes(data[:-3])
    async with browsing(path, size=SMALL) as pilot:
        await press(pilot, "exclamation_mark")
        assert pilot.app.state.number == 150
        assert all(
            text in screen(pilot) for text in ["bad payload checksum", "item 149", "item 151"]
        )
        await press(pilot, "exclamation_mark")
        assert "truncated record" in screen(pilot)


async def test_an_unreadable_later_file_stops_the_index_and_says_why(tmp_path):
    first = support.write(tmp_path / "a.tfrecord", numbered(0, 3))
    (tmp_path / "b.tfrecord").write_text("<!DOCTYPE html>")
    async with browsing(first, tmp_path / "b.tfrecord", size=(200, 40)) as pilot:
        assert all(text in screen(pilot) for text in ["item 2", "of 3+", "an HTML page"])


async def test_copying_a_value_and_a_record(shards, monkeypatch):
    monkeypatch.delenv("TMUX", raising=False)
    async with browsing(shards) as pilot:
        await press(pilot, "l", "y")
        assert pilot.app.clipboard == "item 0"
        await press(pilot, "l", "y")
        assert pilot.app.clipboard == "[0.5, 1.0]"
        await press(pilot, "Y")
        assert json.loads(pilot.app.clipboard) == {
            "id": [0],
            "name": ["item 0"],
            "scores": [0.5, 1],
        }


async def test_a_growing_file_is_reloaded_and_followed(tmp_path):
    path = support.write(tmp_path / "live.tfrecord", numbered(0, 5))

    def append(start, stop):
        with path.open("ab") as file:
            file.write(frame(map(support.example, numbered(start, stop))))

    async with browsing(path) as pilot:
        append(5, 8)
        await press(pilot, "j", "R")
        assert "#1 of 8 " in screen(pilot)
        await press(pilot, "T")
        append(8, 12)
        await until(pilot, lambda: pilot.app.state.number == 11)


async def test_the_mouse_moves_selects_and_switches_panes(shards):
    async with browsing(shards, size=SMALL) as pilot:
        await pilot.click("#table", offset=(14, 4))
        assert (pilot.app.state.number, pilot.app.key.name) == (3, "name")
        await pilot.click("#table", offset=(1, 6))
        assert str(pilot.app.state.selected) == "5"
        await pilot.click("#title", offset=(screen(pilot).index("3 Schema"), 0))
        await shown(pilot, "present")


async def test_help_and_the_palette_offer_the_actions(shards):
    async with browsing(shards, size=(200, 60)) as pilot:
        await press(pilot, "question_mark")
        assert all(title in screen(pilot) for title in KEYMAP.groups)
        await pilot.press("q", "ctrl+p", *"last line")
        await shown(pilot, "G End")
        await until(pilot, lambda: "Page down" not in screen(pilot))
        await pilot.press("enter")
        await until(pilot, lambda: pilot.app.state.number == 499)


def test_no_key_or_name_has_two_actions():
    actions = KEYMAP.actions
    keys = [key for action in actions for key in action.keys.split()]
    assert len(keys) == len(set(keys))
    assert len(actions) == len(KEYMAP.by_name)


@pytest.mark.parametrize(
    ("content", "pane"),
    [([], "table"), ([b""], "record"), ([b"\xff\x00"], "table")],
    ids=["none", "empty", "other"],
)
async def test_every_action_survives_a_file_with_nothing_to_show(tmp_path, content, pane):
    async with browsing(support.write(tmp_path / "bare.tfrecord", content), size=SMALL) as pilot:
        app = pilot.app
        needs_tensorflow = {action.name for action in KEYMAP.groups["Parse specs"]} | {"spec"}
        for name in sorted(KEYMAP.by_name.keys() - needs_tensorflow - {"q", "ctrl+c"}):
            app.open_pane(pane)
            app.perform(name)
            await painted(pilot)
            if app.screen is not app.main or app.main.prompt.display:
                await press(pilot, "escape")
        assert app.is_running
        assert app.screen is app.main


#: TensorFlow finds no Example in these files. The fields of their messages are shown as keys.
A_KEY_OF_OTHER_MESSAGES = {
    "lingvo-en_fr.tfrecord": "2/1",
    "lingvo-events.out.tfevents.test": "summary/value/tag",
    "ranking-elwc-bert.tfrecord": "input_ids",
    "ranking-elwc-text.tfrecord": "document_tokens",
    "tfreader-prediction_log.tfrecords": "predict_log/request/inputs/inputs",
    "tfx-stats_tfrecord": "1/3/8/1",
}


@pytest.mark.parametrize(
    "entry", support.manifest() or [{"file": "absent"}], ids=lambda e: e["file"]
)
async def test_every_corpus_file_opens(corpus, entry):
    async with browsing(corpus / entry["file"]) as pilot:
        await press(pilot, "G", "2", "e")
        assert f"#{entry['records'] - 1:,} of {entry['records']:,} " in screen(pilot)
        record = pilot.app.state.record
        if name := A_KEY_OF_OTHER_MESSAGES.get(entry["file"]):
            assert name in record.context or name in record.sequence
        else:
            assert record.kind == entry["kind"]
        assert pilot.app.main.record.count

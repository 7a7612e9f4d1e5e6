"""What the screen says after a reload, a filter or a cancel."""

import re

from tests import support
from tests.tui.support import browsing, press, screen, shown, until
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.selection import Selection

SMALL = (80, 24)


def numbered(count):
    return [{"id": n, "name": f"item {n}"} for n in range(count)]


async def test_a_reload_keeps_all_matches_selected(tmp_path):
    path = support.write(tmp_path / "a.tfrecord", numbered(10))
    async with browsing(path, selection=Selection(where="id >= 5")) as pilot:
        await press(pilot, "a")
        support.write(path, numbered(20))
        await press(pilot, "R")
        await shown(pilot, "15 selected")
        assert pilot.app.state.export_selection().where == "id >= 5"


async def test_a_reload_forgets_what_was_found_in_the_old_file(tmp_path):
    path = support.write(tmp_path / "a.tfrecord", numbered(10))
    intact = path.read_bytes()
    path.write_bytes(intact.replace(b"item 7", b"item !"))
    async with browsing(path) as pilot:
        await press(pilot, "V")
        await shown(pilot, "1 problem")
        await press(pilot, "escape", "slash", "m", "enter")
        await shown(pilot, "/m 1 of 9")
        path.write_bytes(intact)
        await press(pilot, "R", "exclamation_mark")
        await shown(pilot, "No damage after")
        assert "/m" not in screen(pilot)


async def test_a_cancelled_filter_stops_saying_that_it_searches(tmp_path, monkeypatch):
    def never(job):
        job.cancelled.wait()
        job.stop_if_cancelled()

    async with browsing(support.write(tmp_path / "a.tfrecord", numbered(10))) as pilot:
        monkeypatch.setattr(Job, "numbers", never)
        pilot.app.narrow(Selection(where="id == 3"))
        await shown(pilot, "Searching…")
        await pilot.press("ctrl+c")
        await shown(pilot, "The filter stopped")


async def test_the_token_pane_scrolls_by_key_and_empties_with_the_table(tmp_path):
    (tmp_path / "vocab.txt").write_text("[PAD]\nfirst\nfiller\nfinal\n")
    path = support.write(tmp_path / "a.tfrecord", [{"input_ids": [1, *[2] * 90, 3]}] * 2)
    async with browsing(path, size=SMALL) as pilot:
        await press(pilot, "t")
        await shown(pilot, "first")
        assert "final" not in screen(pilot)
        await press(pilot, "J")
        await shown(pilot, "final")
        await press(pilot, "K")
        await shown(pilot, "first")
        await press(pilot, "J", "j")
        await shown(pilot, "first")
        pilot.app.narrow(Selection(records="0:0"), "none")
        await until(pilot, lambda: "filler" not in screen(pilot))


async def test_a_table_is_converted_whole_unless_records_are_selected(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text("a,b\n1,2\n3,4\n5,6\n")
    async with browsing("t.csv", size=SMALL) as pilot:
        await press(pilot, "x")
        await shown(pilot, "Preview of 3 records")
        assert re.search("records +all", screen(pilot))
        await press(pilot, "escape", "s", "x")
        await shown(pilot, "Preview of 1 record")


async def test_the_bars_keep_their_width_after_the_export_dialog(tmp_path):
    async with browsing(support.write(tmp_path / "a.tfrecord", numbered(3)), size=SMALL) as pilot:
        await press(pilot, "x", "escape")
        await pilot.resize_terminal(120, 40)
        await shown(pilot, "& filter")

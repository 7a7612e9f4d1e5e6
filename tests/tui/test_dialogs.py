"""Dialogs and notices that come and go faster than they are painted."""

import pytest
from textual import events

from tests import support
from tests.tui.support import browsing, burst, press, screen, settled, shown, until


@pytest.fixture
def path(tmp_path):
    return support.write(tmp_path / "a.tfrecord", [{"series": [float(n) for n in range(20)]}])


@pytest.mark.parametrize("keys", ["x", "2 enter", "i", "I", "F"])
async def test_a_dialog_that_is_closed_before_its_first_paint_does_nothing_more(path, keys):
    async with browsing(path) as pilot:
        with pilot.app.batch_update():
            burst(pilot, *keys.split(), "escape", "s")
            await until(pilot, lambda: pilot.app.state.selected)
        await settled(pilot)
        assert pilot.app.screen is pilot.app.main


def click(app, x, y):
    for kind in events.MouseDown, events.MouseUp:
        app.post_message(kind(None, x, y, 0, 0, 1, False, False, False))


async def test_a_click_on_a_notice_that_has_just_gone(path):
    async with browsing(path) as pilot:
        app = pilot.app
        app.say("Soon gone.")
        await shown(pilot, "Soon gone.")
        toast = app.main.query_one("Toast")
        x, y = toast.content_region.offset
        with app.batch_update():
            await toast.remove()
            await app.on_event(events.MouseDown(None, x, y, 0, 0, 1, False, False, False))
        await press(pilot, "s")
        assert app.state.selected


async def test_the_palette_changes_the_theme(path):
    async with browsing(path) as pilot:
        burst(pilot, "ctrl+p", "pageup", *"theme", "enter", *"nord", "enter")
        await until(pilot, lambda: pilot.app.theme == "nord")


async def test_a_double_click_in_the_palette_runs_one_command(path):
    async with browsing(path) as pilot:
        await pilot.press("ctrl+p", *"zoom")
        await shown(pilot, "Zoom the pane")
        y, line = next(one for one in enumerate(screen(pilot).split("\n")) if "Zoom the" in one[1])
        for _ in range(2):
            click(pilot.app, line.index("Zoom"), y)
        await until(pilot, lambda: pilot.app.screen is pilot.app.main)
        await press(pilot, "s")
        assert pilot.app.main.zoomed


async def test_paging_in_a_menu_that_is_not_yet_painted(path):
    async with browsing(path) as pilot:
        await press(pilot, "x", "tab")
        with pilot.app.batch_update():
            burst(pilot, "enter", "pagedown", "pageup", "down", "enter")
            await until(pilot, lambda: pilot.app.screen.draft.format.name == "tree")

import time

import pytest
from textual import notifications
from textual.widgets._toast import ToastRack

from tests import support
from tests.tui.support import browsing, screen, shown, until


@pytest.fixture
def path(tmp_path):
    return support.write(tmp_path / "one.tfrecord", [{"id": 1}])


async def test_a_notice_that_expires_as_it_appears_does_not_freeze_the_browser(path, monkeypatch):
    mount_all, mounted = ToastRack.mount_all, []

    def mount_late(rack, widgets):
        monkeypatch.setattr(notifications, "time", lambda: time.time() + 60)
        mounted.append(mount_all(rack, widgets))

    async with browsing(path) as pilot:
        monkeypatch.setattr(ToastRack, "mount_all", mount_late)
        pilot.app.say("Too late.")
        await until(pilot, lambda: mounted)
        await mounted[0]
        await until(pilot, lambda: not pilot.app.screen.query("Toast"))


async def test_a_held_key_shows_its_notice_once(path):
    async with browsing(path) as pilot:
        for _ in range(5):
            pilot.app.say("No more of these.")
        pilot.app.say("Another.")
        await shown(pilot, "Another.")
        assert screen(pilot).count("No more of these.") == 1


async def test_a_notice_leaves_the_status_line_in_view(path):
    async with browsing(path, size=(80, 24)) as pilot:
        pilot.app.state.badges["long"] = "x" * 60
        pilot.app.later(pilot.app.say, "Hello.")
        await shown(pilot, "Hello.")
        assert "x" * 60 in screen(pilot)

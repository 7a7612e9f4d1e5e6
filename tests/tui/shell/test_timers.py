"""A busy thread may keep the screen's thread waiting just as a timer starts."""

import time
from types import SimpleNamespace

import pytest
from textual import timer

from tests import support
from tests.tui.support import browsing, shown, until


@pytest.fixture
def path(tmp_path):
    return support.write(tmp_path / "a.tfrecord", [{"id": 1}])


@pytest.fixture(autouse=True)
def late_timers(monkeypatch):
    run, starts = timer.Timer._run, []

    async def run_late(self):
        starts[:] = [time.monotonic() - 1.5 * self._interval]
        await run(self)

    clock = SimpleNamespace(get_time=lambda: starts.pop() if starts else time.monotonic())
    monkeypatch.setattr(timer.Timer, "_run", run_late)
    monkeypatch.setattr(timer, "_time", clock)


async def test_a_resize_is_not_lost(path):
    async with browsing(path) as pilot:
        await pilot.resize_terminal(80, 24)
        await until(pilot, lambda: pilot.app.main.has_class("one-pane"))


async def test_the_export_preview_comes(path):
    async with browsing(path) as pilot:
        await pilot.press("x")
        await shown(pilot, "Preview of 1 record")

"""Keys pressed while the record under the cursor is still being read."""

import threading
from contextlib import asynccontextmanager

import pytest

from tests import support
from tests.tui.support import browsing, press, screen, settled, shown, until
from tfrbrowse.errors import DataError
from tfrbrowse.tui.content.stage import StageScreen
from tfrbrowse.tui.model import current


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.delenv("TMUX", raising=False)
    records = [{"id": 70 + n, "series": [float(i) for i in range(20)]} for n in range(3)]
    return support.write(tmp_path / "a.tfrecord", records)


@asynccontextmanager
async def slow_disk(pilot, error=None):
    """No read ends until the block does."""
    dataset, ready = pilot.app.state.dataset, threading.Event()
    entry = dataset.entry

    def slow_entry(number):
        ready.wait()
        if error:
            raise error
        return entry(number)

    dataset.entry = slow_entry
    try:
        yield
    finally:
        ready.set()
    await settled(pilot)


@pytest.mark.parametrize(("key", "start"), [("y", "71"), ("Y", '{"id":')])
async def test_a_copy_waits_for_the_record(path, key, start):
    async with browsing(path) as pilot:
        async with slow_disk(pilot):
            await pilot.press("j", key)
            assert "reading #1" in screen(pilot)
        assert pilot.app.clipboard.startswith(start) and "71" in pilot.app.clipboard
        assert "reading #1" not in screen(pilot)


async def test_a_plot_waits_for_the_record(path):
    async with browsing(path) as pilot:
        async with slow_disk(pilot):
            await pilot.press("j", "i")
        await until(pilot, lambda: isinstance(pilot.app.screen, StageScreen))


@pytest.mark.parametrize(
    "move", [lambda app: app.perform("l"), lambda app: app.go_to(2)], ids=["key", "mouse"]
)
async def test_a_move_calls_off_the_copy(path, move):
    async with browsing(path) as pilot:
        async with slow_disk(pilot):
            await pilot.press("j", "y")
            move(pilot.app)
            await shown(pilot, "#1 was still loading")
        assert pilot.app.clipboard == ""


async def test_a_read_that_fails_ends_the_wait(path):
    async with browsing(path) as pilot:
        async with slow_disk(pilot, DataError("The disk has gone.")):
            await pilot.press("j", "Y")
        await shown(pilot, "no intact record")


async def test_a_huge_record_is_parsed_once_and_only_under_the_cursor(path, monkeypatch):
    parse, parsed = current.Record, []

    def counted_parse(payload):
        parsed.append(parse(payload).context["id"].values[0])
        return parse(payload)

    monkeypatch.setattr(current, "Record", counted_parse)
    monkeypatch.setattr(current, "HUGE_BYTES", 10)
    async with browsing(path) as pilot:
        assert screen(pilot).count("B: move here to see it") == 2
        async with slow_disk(pilot):
            await pilot.press("j", "j")
        await press(pilot, "underscore")
        assert parsed == [70, 72]
        assert pilot.app.state.loader.rows[current.RowId(2)].cells[pilot.app.key] == "72"

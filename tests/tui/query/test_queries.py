import math
import threading

import pytest

from tests import support
from tests.tui.support import browsing, enter, press, screen, settled, shown, until
from tfrbrowse.checks import statistics

PETS = ["cat", "dog", "[/x]\x1b[31m"]
RECORDS = [
    {"id": n, "pet/name": PETS[n % 3], "score": math.nan if n in (4, 9) else n / 10}
    for n in range(40)
]


@pytest.fixture
def path(tmp_path):
    return support.write(tmp_path / "a.tfrecord", RECORDS)


def matches(pilot):
    return list(pilot.app.state.matches.numbers)


async def test_the_filter_bar_completes_refuses_narrows_and_clears(path):
    async with browsing(path, size=(80, 24)) as pilot:
        await pilot.press("&", "p")
        await shown(pilot, "Filter pet/")
        await pilot.press("tab", "n")
        await shown(pilot, "Filter pet/name")
        await press(pilot, "tab", *"==1", "enter")
        await shown(pilot, "compares text with an integer")
        assert pilot.app.state.matches is None
        await press(pilot, "backspace", *'"dog"', "enter")
        assert matches(pilot) == list(range(1, 40, 3))
        await press(pilot, "a")
        assert pilot.app.state.export_selection().where == 'pet/name=="dog"'
        await enter(pilot, "&", "")
        assert pilot.app.state.matches is None


async def test_search_steps_wraps_and_keeps_to_the_filter(path):
    async with browsing(path) as pilot:
        state = pilot.app.state
        await enter(pilot, "/", "dog")
        assert (state.number, pilot.app.key.name) == (1, "pet/name")
        visited = []
        for key in "nNN":
            await press(pilot, key)
            visited.append(state.number)
        assert visited == [4, 1, 37] and "/dog 13 of 13" in screen(pilot)
        await enter(pilot, "&", "id > 20")
        await press(pilot, "n")
        assert state.number == 22
        await enter(pilot, "/", "unicorn")
        assert state.number == 22 and "not found" in screen(pilot)


@pytest.mark.parametrize("size", [(80, 24), (160, 48)])
async def test_a_warning_and_a_bar_lead_to_their_records(path, size):
    async with browsing(path, size=size) as pilot:
        await press(pilot, "I")
        await shown(pilot, "score: NaN in 2 values")
        await press(pilot, "enter")
        assert matches(pilot) == [4, 9]
        await press(pilot, "I", "j", "enter")
        await shown(pilot, "quantiles")
        await press(pilot, "j", "enter")
        assert matches(pilot) == [4, 5, 6, 7]


async def test_the_page_of_a_vector_has_each_dimension(tmp_path):
    path = support.write(tmp_path / "v.tfrecord", [{"v": [n / 2, 7.5]} for n in range(9)])
    async with browsing(path, size=(120, 40)) as pilot:
        await press(pilot, "I")
        await shown(pilot, "each dimension of 9 vectors")
        assert "0 0 4 2 1.291 0.04 3.96" in " ".join(screen(pilot).split())


async def test_frequencies_of_all_records_or_of_the_matches(path):
    async with browsing(path) as pilot:
        await enter(pilot, "&", "0 < id < 8")
        await press(pilot, "l", "F")
        await shown(pilot, "40 of 40 records")
        assert "[/x]\\x1b[31m" in screen(pilot)
        await press(pilot, "m")
        await shown(pilot, "7 of 7 records")
        await press(pilot, "enter")
        assert matches(pilot) == [1, 4, 7]


async def test_closing_a_view_cancels_its_pass(path, monkeypatch):
    started = threading.Event()

    def endless(job, *options):
        started.set()
        job.cancelled.wait(120)
        job.stop_if_cancelled()

    monkeypatch.setattr(statistics, "statistics", endless)
    async with browsing(path) as pilot:
        await pilot.press("I")
        await until(pilot, started.is_set)
        assert "0 records read" in screen(pilot)
        await pilot.press("escape")
        await until(pilot, lambda: not pilot.app.tasks.jobs)
        assert pilot.app.screen is pilot.app.main


async def test_diff_leads_to_shared_and_differing_records(path, tmp_path):
    other = support.write(tmp_path / "b.tfrecord", [*RECORDS[:2], RECORDS[2] | {"id": 99}])
    async with browsing(path) as pilot:
        await enter(pilot, "D", str(tmp_path / "nowhere"))
        await shown(pilot, "no such")
        await press(pilot, "escape")
        await enter(pilot, "D", str(other))
        await shown(pilot, "In both: 2 of A's 40 records")
        await press(pilot, "enter")
        assert matches(pilot) == [0, 1]
        await enter(pilot, "D", str(other))
        await shown(pilot, "In both")
        await press(pilot, "r", "enter")
        assert pilot.app.state.number == 2


async def test_verify_leads_to_the_damaged_record(path):
    data = bytearray(path.read_bytes())
    data[len(support.frame(map(support.example, RECORDS[:30]))) + 20] ^= 1
    path.write_bytes(data)
    async with browsing(path) as pilot:
        await pilot.press("V")
        await shown(pilot, "1 problem; 39 intact records")
        await pilot.press("enter")
        await settled(pilot)
        assert pilot.app.state.number == 30

import random
import re

import pytest

import tfrbrowse
from tests import support
from tests.checks import planted
from tests.tui.support import browsing, burst, press, screen, shown, until


@pytest.fixture
def path(tmp_path):
    records = [planted.detection(n) for n in range(40)]
    for number in 6, 31:
        records[number][planted.BOX + "ymin"][-1] = 0.95
    records[12][planted.CLASS + "text"][0] += " "
    return support.write(tmp_path / "a.tfrecord", records)


def screen_name(pilot):
    return type(pilot.app.screen).__name__


async def test_a_finding_leads_to_its_box_its_pictures_and_its_fix(path):
    last_box = len(planted.detection(31)[planted.BOX + "ymin"]) - 1
    async with browsing(path, size=(80, 24)) as pilot:
        state = pilot.app.state
        await press(pilot, "A")
        await shown(pilot, "1 error, 1 warning: 3 of 40 records affected")
        assert screen(pilot).index("box_inverted") < screen(pilot).index("rare_spelling")
        await shown(pilot, "ymin 0.95")
        await press(pilot, "l", "enter")
        await until(pilot, lambda: screen_name(pilot) == "StageScreen" and state.item == last_box)
        assert (list(state.matches.numbers), state.number) == ([6, 31], 31)
        await press(pilot, "escape", "A", "j", "M")
        await until(pilot, lambda: screen_name(pilot) == "Gallery")
        assert list(state.matches.numbers) == [12]
        await press(pilot, "escape", "A", "G")
        await shown(pilot, "JPEG")
        await press(pilot, "k")
        await shown(pilot, "image/encoded")
        await press(pilot, "g", "j", "e")
        await shown(pilot, ".get(")


async def test_both_sides_of_a_leak_are_shown(path, tmp_path):
    other = support.write(tmp_path / "b.tfrecord", map(planted.detection, range(39, 70)))
    async with browsing(path, size=(160, 48)) as pilot:
        await press(pilot, "A", "D")
        await shown(pilot, "Audit against")
        pilot.app.focused.value = str(other)
        await press(pilot, "enter")
        await until(pilot, lambda: re.search("leak +image/encoded +1 record: 39", screen(pilot)))
        while "› error   leak" not in screen(pilot):
            assert "› warning" not in screen(pilot)
            await press(pilot, "j")
        await shown(pilot, "record 0 of")


async def test_a_review_takes_one_key_for_each_record(tmp_path):
    draw, flipped = random.Random(0), range(7, 600, 15)
    rows = [
        {"u": n % 2 * 9 + draw.gauss(0, 1), "v": n % 4 // 2 * 9 + draw.gauss(0, 1), "id": n}
        | {"label": (n + (n in flipped) * draw.randint(1, 3)) % 4}
        for n in range(600)
    ]
    draw.shuffle(rows)
    path = support.write(tmp_path / "a.tfrecord", rows)
    async with browsing(path) as pilot:
        await press(pilot, "A")
        await shown(pilot, "› warning wrong_label")
        await press(pilot, "r")
        await shown(pilot, "1 of 40")
        burst(pilot, *"akdaU", *"a" * 40)
        await shown(pilot, "38 changed, 1 removed, 1 left as they were")
        await press(pilot, "h", "a")
        await shown(pilot, "corrected since the audit")
        await press(pilot, "escape")
        await shown(pilot, "A audits again")
        await press(pilot, "A")
        await shown(pilot, " 599 records")
        patch = pilot.app.state.corrections.path
    records = list(tfrbrowse.open(path, patch=patch))
    assert sum(record["label"][0] != record["id"][0] % 4 for record in records) == 1


async def test_accepting_mends_only_the_record_in_view(path):
    async with browsing(path) as pilot:
        await press(pilot, "A")
        await shown(pilot, "1 error")
        await press(pilot, "j", "r", "a")
        (correction,) = pilot.app.state.corrections.patch.corrections
    names = planted.detection(12)[planted.CLASS + "text"]
    assert (correction.record, correction.put) == (12, {planted.CLASS + "text": names})

import json
from pathlib import Path

import pytest

from tests import support
from tests.tui.support import browser, browsing, enter, press, screen
from tests.tui.terminal import Terminal
from tfrbrowse.content.options import ViewOptions
from tfrbrowse.pipeline.selection import Selection

VERSION_1 = Path(__file__).parent / "data" / "state-version-1.json"


@pytest.fixture
def path(tmp_path):
    records = [
        {"note:a": f"n{n}", "pixels": bytes([200 + n] * 12), "score": n + 1 / 3} for n in range(9)
    ]
    return support.write(tmp_path / "a.tfrecord", records)


@pytest.fixture
def stored(path):
    place = Path(browser(path, remembering=True).memory.path)
    place.parent.mkdir(parents=True)
    return place


async def test_a_file_of_version_1_is_read_and_written_back_the_same(path, stored):
    stored.write_text(VERSION_1.read_text())
    async with browsing(path, remembering=True, size=(80, 24)) as pilot:
        assert all(text in screen(pilot) for text in ["#7 of 9", "raw uint8[3,4]", "7.3333335"])
        assert "n0" not in screen(pilot) and pilot.app.state.view.hide_padding
        stored.unlink()
        pilot.app.memory.keep()
    assert json.loads(stored.read_text()) == json.loads(VERSION_1.read_text())


def test_the_command_line_comes_first(path, stored):
    stored.write_text(VERSION_1.read_text())
    view, selection = ViewOptions(view_as=["pixels=plain"]), Selection(keys="note*", limit=2)
    state = browser(path, remembering=True, view=view, selection=selection).state
    assert (state.view.view_as, state.columns.hidden, state.row) == (("pixels=plain",), set(), 0)


@pytest.mark.parametrize(
    "text",
    [
        *[
            "",
            "[]",
            "{}",
            '{"version": "1"}',
            '{"version": 1, "hidden": [3]}',
            "\udcff",
            "[" * 9999,
        ],
        r'{"version": 1, "vocab": "gs://a\u0000b"}',
        r'{"version": 1, "view_as": ["score=classes:a\u0000b"]}',
        r'{"version": 1, "view_as": ["score=tokens:\ud800"]}',
    ],
    ids=range(10),
)
def test_a_broken_file_is_ignored_with_a_notice(path, stored, text):
    stored.write_text(text, errors="surrogateescape")
    [notice] = browser(path, remembering=True).state.notices
    assert "damaged" in notice and str(stored) in notice


def test_a_newer_file_is_left_alone(path, stored):
    stored.write_text(text := '{"version": 2, "record": "elsewhere"}')
    app = browser(path, remembering=True, view=ViewOptions(hide_padding=True))
    app.memory.keep()
    assert "newer" in app.state.notices[0] and stored.read_text() == text


def test_choices_whose_files_are_gone_are_dropped(path, stored, tmp_path):
    gone = str(tmp_path / "gone.txt")
    view_as = [f"score=classes:{gone}", "pixels=plain"]
    stored.write_text(json.dumps({"version": 1, "vocab": gone, "view_as": view_as}))
    state = browser(path, remembering=True).state
    assert state.view == ViewOptions(view_as=["pixels=plain"])
    assert sum(notice.startswith("Forgot") for notice in state.notices) == 2


async def test_a_vocabulary_is_found_from_another_folder_until_forgotten(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    Path("words").write_text("a\nb\n")
    async with browsing(path.name, remembering=True) as pilot:
        await enter(pilot, "B", "words")
        pilot.app.memory.keep()
    monkeypatch.chdir("/")
    async with browsing(path, remembering=True) as pilot:
        assert pilot.app.state.view.vocab == str(path.parent / "words")
        pilot.app.perform("forget")
        await press(pilot, "g")
        pilot.app.memory.keep()
    assert browser(path, remembering=True).state.notices == []


def test_the_place_is_kept_between_runs_and_nothing_lands_beside_the_data(path):
    for keys, place in ("jjj", "#3 of 9"), ("", "#3 of 9"):
        with Terminal([*support.TFRBROWSE, path], size=(80, 24)) as terminal:
            terminal.wait_for("of 9 ")
            terminal.send(keys)
            terminal.wait_for(place)
            terminal.send("q")
            assert terminal.exit_status() == 0
    assert list(path.parent.iterdir()) == [path]

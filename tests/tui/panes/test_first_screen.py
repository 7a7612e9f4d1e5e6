"""What the browser says of the data before any key is pressed."""

import io
import re
import threading

import pytest
from PIL import Image

from tests import support
from tests.tui.support import browser, browsing, press, screen, settled, shown, until
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.display.table.titles import short_titles
from tfrbrowse.tui.content import glance
from tfrbrowse.tui.panes import preview

LARGE = (160, 48)


def detection(n):
    stream = io.BytesIO()
    Image.new("RGB", (64, 48), (9 * n, 90, 200)).save(stream, "PNG")
    sides = {"xmin": [0.1, 0.5, 0.2], "ymin": [0.2] * 3, "xmax": [0.4, 0.9, 1 / 3 + n / 100]}
    return {
        "image/encoded": stream.getvalue(),
        "image/format": "png",
        "image/filename": f"p{n}.png",
        **{f"image/object/bbox/{side}": v for side, v in {**sides, "ymax": [0.9] * 3}.items()},
        "image/object/class/text": ["ant", "moth", "ant"],
    }


@pytest.fixture
def insects(tmp_path):
    return support.write(tmp_path / "a.tfrecord", map(detection, range(20)))


def titles(pilot):
    columns = pilot.app.state.columns
    return list(map(columns.title, columns.shown))


async def test_detection_data_leads_with_its_boxes_and_shows_a_picture(insects):
    async with browsing(insects, size=LARGE) as pilot:
        assert titles(pilot)[:4] == ["boxes", "image/encoded", "filename", "xmax"]
        assert "3 boxes: ant ×2, moth" in screen(pilot)
        await shown(pilot, "#0  image/encoded  PNG 64x48")
        assert " moth " in "".join(
            s.text for s in pilot.app.main.preview.render_lines(pilot.app.main.preview.size.region)
        )
        assert pilot.app.key.name == "image/object/class/text"
        await press(pilot, "5")
        assert "Preview" not in screen(pilot)
        await press(pilot, "M")
        await shown(pilot, "#1  ant ×2, moth")


async def test_a_small_terminal_has_the_picture_beside_the_table_alone(insects):
    async with browsing(insects, size=(80, 24)) as pilot:
        await shown(pilot, "#0  image/encoded")
        assert "3 boxes: ant ×2, moth" in screen(pilot)
        for key, is_shown in ("2", False), ("1", True), ("5", False):
            await press(pilot, key)
            await until(
                pilot, lambda shows=is_shown: ("#0  image/encoded" in screen(pilot)) == shows
            )


async def test_a_message_of_no_known_type_has_its_fields_as_keys(tmp_path):
    path = tmp_path / "a.tfrecord"
    path.write_bytes(
        support.frame([b"\x0a\x0d\x0a\x05hello\x12\x04\xff\xfe\x00\x1b\x12\x07bonjour"])
    )
    async with browsing(path, size=LARGE) as pilot:
        assert all(text in screen(pilot) for text in ("protobuf?", "1/1", "hello", "bonjour"))


async def test_labels_and_text_lead_constants_trail_and_the_tree_keeps_every_digit(tmp_path):
    records = [
        {"a": 7, "b": n + 1 / 3, "review": f"the soup came cold on day {n}", "stars_label": n % 2}
        for n in range(5)
    ]
    async with browsing(support.write(tmp_path / "a.tfrecord", records), size=LARGE) as pilot:
        assert titles(pilot) == ["stars_label", "review", "b", "a"]
        assert " 2.333 " in screen(pilot) and "0.33333334" in screen(pilot)
        await press(pilot, "l", "l", "underscore")
        assert "2.3333333" in screen(pilot)


def test_short_titles_stay_apart():
    names = ["left/camera/x", "right/camera/x", "steps/reward", "image/encoded", "steps/0/speed"]
    assert list(short_titles(names).values()) == [*names[:2], "reward", "image/encoded", "speed"]


async def test_the_preview_waits_for_the_cursor_to_rest(insects, monkeypatch):
    drawn, real = [], glance.glance

    def counting(name, *rest):
        drawn.append(name)
        return real(name, *rest)

    async with browsing(insects, size=LARGE) as pilot:
        await shown(pilot, "#0  image/encoded")
        monkeypatch.setattr(glance, "glance", counting)
        monkeypatch.setattr(preview, "_REST_SECONDS", 600)
        await press(pilot, "j", "j", "j")
        monkeypatch.undo()
        assert drawn == [] and "#0  image/encoded" in screen(pilot)
        await press(pilot, "j")
        await shown(pilot, "#4  image/encoded")


async def test_the_preview_follows_the_key_and_keeps_text_as_text(tmp_path):
    record = {"story": "[/x] once \x1b[2J upon a time", "wave": [n % 7 / 2 for n in range(40)]}
    async with browsing(support.write(tmp_path / "a.tfrecord", [record]), size=LARGE) as pilot:
        await shown(pilot, "story  #0")
        assert screen(pilot).count(r"[/x] once \x1b[2J upon a time") == 3
        await press(pilot, "l")
        await shown(pilot, "#0  wave  float[40]")


async def test_a_table_shows_rows_while_its_types_are_inferred(tmp_path, monkeypatch):
    path = tmp_path / "t.csv"
    path.write_text("zip,name\n" + "".join(f"{n},row {n}\n" for n in range(150_000)) + "N1,last\n")
    go_on, advance = threading.Event(), Dataset.advance
    app = browser(path)

    def held(dataset, source=None):
        if dataset is app.state.dataset:
            go_on.wait(120)
        advance(dataset, source)

    monkeypatch.setattr(Dataset, "advance", held)
    async with app.run_test(size=(120, 36)) as pilot:
        await shown(pilot, "int64[1]")
        assert "types provisional" in screen(pilot) and "row 3" in screen(pilot)
        await pilot.press("j", "j")
        go_on.set()
        await until(pilot, lambda: app.state.opening is None)
        await settled(pilot)
        assert "provisional" not in screen(pilot) and "#2 of 150,001" in screen(pilot)
        assert app.state.record.context["zip"].values[0] == b"2"


@pytest.mark.parametrize("size", [(80, 24), LARGE])
async def test_statistics_draw_every_key_and_chart_the_pictures(tmp_path, size):
    records = [detection(n) | {"image/object/class/label": [1, 2, 1]} for n in range(20)]
    async with browsing(support.write(tmp_path / "a.tfrecord", records), size=size) as pilot:
        await press(pilot, "I")
        await shown(pilot, "c charts")
        rows = [line for line in screen(pilot).split("\n") if re.search(" bytes +100%", line)]
        assert len(rows) == 4 and all("▇" in row for row in rows)
        await press(pilot, "c")
        for text in "class balance", "boxes per image", "picture sizes", "64x48", "66.7%":
            assert text in screen(pilot)
        await press(pilot, "enter")
        assert pilot.app.state.matches.selection.where == "any(image/object/class/label == 1)"


async def test_the_export_preview_shows_the_start_of_a_large_record(tmp_path):
    path = support.write(tmp_path / "a.tfrecord", [{"text": "first words " + "z" * 2_000_000}])
    async with browsing(path) as pilot:
        await pilot.press("x")
        await shown(pilot, '{"text":["first words')

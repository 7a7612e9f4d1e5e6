"""Episodes on the stage."""

import pytest

import tfrbrowse
from tests.tui.support import browsing, press, screen, shown, until
from tfrbrowse.formats.options import ReadOptions
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.tui.content.showing import show_at

LARGE = (160, 48)
VAL = ReadOptions(split="val")


@pytest.fixture(scope="module")
def episode(demo):
    return tfrbrowse.open(demo / "robot", split="val")[0]


async def test_an_episode_shows_at_once_and_plays_to_its_end(demo, episode):
    count, task = len(episode["steps/reward"]), episode["steps/language_instruction"][0].decode()
    async with browsing(demo / "robot", read=VAL, size=LARGE) as pilot:
        await shown(pilot, f"step 0 of {count}")
        preview = pilot.app.main.preview
        lines = "".join(strip.text for strip in preview.render_lines(preview.size.region))
        assert task in lines and "▀" in lines
        await press(pilot, "i", "L", "l", "l")
        state = episode["steps/observation/state"].reshape(count, 7)
        await shown(pilot, f"{state[12, 1]:.4g}")
        for text in f"step 12 of {count}", task, " image ", " wrist_image ", "action":
            assert text in screen(pilot)
        await press(pilot, "tab")
        await shown(pilot, "JPEG 128x96")
        assert f"step 12 of {count}" in screen(pilot) and task in screen(pilot)
        await pilot.press("plus", "plus", "space")
        await shown(pilot, f"‖ step {count - 1} of {count}")
        await press(pilot, "j")
        await shown(pilot, "step 0 of")


async def test_a_trim_is_a_correction_that_export_applies(demo, episode, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    async with browsing(demo / "robot", read=VAL, size=(80, 24)) as pilot:
        await press(pilot, "i")
        await shown(pilot, "step 0 of")
        await pilot.press("l", "l", "less_than_sign", "L", "greater_than_sign")
        await shown(pilot, "keep 2–12")
        await pilot.press("enter")
        await shown(pilot, "step 0 of 11")
        patch = pilot.app.state.corrections.path
    trimmed = tfrbrowse.open(demo / "robot", split="val", patch=patch)[0]
    assert list(trimmed["steps/observation/image"]) == list(
        episode["steps/observation/image"][2:13]
    )
    assert trimmed["steps/is_last"].ravel().tolist() == [0] * 10 + [1]


async def test_a_record_opens_at_a_step_or_at_a_box(demo):
    async with browsing(demo / "robot", read=VAL) as pilot:
        show_at(pilot.app, 2, FeatureKey("context", "steps/action"), 17)
        await shown(pilot, "step 17 of")
        assert "#2 " in screen(pilot)
    async with browsing(demo / "shapes.tfrecord") as pilot:
        show_at(pilot.app, 1, FeatureKey("context", "image/object/bbox/xmin"), 0)
        await shown(pilot, "h l box")
        assert pilot.app.screen.drawing.framing.box == 0
        await press(pilot, "h")
        await until(pilot, lambda: pilot.app.screen.drawing.framing.box is None)


async def test_keys_nest_and_a_group_opens_as_a_table_of_its_items(demo):
    boxes = tfrbrowse.open(demo / "shapes.tfrecord")[0]
    async with browsing(demo / "shapes.tfrecord", size=(80, 30)) as pilot:
        await press(pilot, "2")
        labels = [line.node.label for line in pilot.app.main.record.outline.lines]
        assert {"image/", "object/", "bbox/", "xmin"} < set(labels)
        pilot.app.main.record.move_to(labels.index("object/"))
        await press(pilot, "enter")
        await shown(pilot, "image/object  Items")
        await shown(pilot, "xmin")
        first = next(line for line in screen(pilot).splitlines() if line.split()[1:2] == ["0"])
        assert boxes["image/object/class/text"][0].decode() in first

import pytest

from tests import support
from tests.content.samples import encoded, noise, records_of
from tests.tui.support import browsing, press, screen, shown, until
from tfrbrowse.content.options import ViewOptions


async def test_pictures_follow_the_cursor(demo):
    captions = [
        r.context["caption"].values[0].decode() for r in records_of(demo / "shapes.tfrecord")
    ]
    async with browsing(demo / "shapes.tfrecord") as pilot:
        await press(pilot, "i")
        await shown(pilot, captions[0])
        assert all(word in screen(pilot) for word in ["▀", "JPEG 320x240  RGB", " star "])
        await press(pilot, "j")
        await shown(pilot, captions[1])
        await press(pilot, "tab")
        await shown(pilot, "PNG mask 320x240")
        await press(pilot, "j")
        await shown(pilot, "#2  PNG mask")
        await press(pilot, "escape")
        assert (pilot.app.screen, pilot.app.state.number) == (pilot.app.main, 2)


async def test_the_gallery_opens_the_chosen_record(demo):
    async with browsing(demo / "digits.tfrecord.gz", size=(80, 24)) as pilot:
        await press(pilot, "M")
        await shown(pilot, "#3  ")
        await press(pilot, "l", "l", "enter")
        await shown(pilot, "#2  raw uint8[28,28,1]")


async def test_s_selects_and_moves_on_in_the_table_the_gallery_and_the_picture(demo):
    async with browsing(demo / "digits.tfrecord.gz", size=(80, 24)) as pilot:
        await press(pilot, "s", "M", "s")
        await shown(pilot, "●#1")
        await press(pilot, "enter")
        await shown(pilot, "#2  raw")
        await press(pilot, "s")
        await shown(pilot, "#3  raw")
        await press(pilot, "k")
        await shown(pilot, "● #2  raw")
        assert str(pilot.app.state.selected) == "0:3"


async def test_bad_pictures_say_why(tmp_path):
    jpeg = encoded(noise(64, 64, 3), "JPEG")
    records = [{"[/x]": jpeg, "label": "[/b]\x1b"}, {"[/x]": jpeg[:900]}, {"n": 1}]
    async with browsing(support.write(tmp_path / "a.tfrecord", records), size=(80, 24)) as pilot:
        await press(pilot, "i")
        await shown(pilot, "label [/b]\\x1b")
        await press(pilot, "j")
        await shown(pilot, "corrupt JPEG")
        await press(pilot, "j")
        await shown(pilot, "nothing to draw")


async def test_tokens_follow_the_cursor(cli, demo):
    path = demo / "tokens.tfrecord"
    lines = cli("text", path, "--key", "output", "--vocab", demo / "vocab.txt").out.splitlines()
    async with browsing(path) as pilot:
        await press(pilot, "t")
        await shown(pilot, lines[0][:60])
        await press(pilot, "j")
        await shown(pilot, lines[1][:60])
        await press(pilot, "t")
        await until(pilot, lambda: lines[1][:60] not in screen(pilot))


async def test_a_vocabulary_is_asked_for_and_bad_ids_are_marked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "w").write_text("[PAD]\n[CLS]\nhello\n")
    path = support.write(tmp_path / "a.tfrecord", [{"x": [1, 2, 99, 0, 0]}])
    async with browsing(path) as pilot:
        await press(pilot, "t", "w", "enter")
        await shown(pilot, "[CLS] hello ‹99› [PAD] [PAD]")
        assert "id 99 is not in w" in screen(pilot)
        await press(pilot, "P")
        await until(pilot, lambda: "[PAD]" not in screen(pilot))


async def test_view_as_changes_the_cells_and_the_view_options(tmp_path):
    path = support.write(tmp_path / "a.tfrecord", [{"x": noise(12).tobytes()}])
    async with browsing(path) as pilot:
        await press(pilot, "v", "r", "a", "w", "enter")
        await shown(pilot, "raw:uint8[-1]")
        await press(pilot, "left", "comma", "4", "enter")
        await shown(pilot, "raw uint8[3,4]")
        assert pilot.app.state.view == ViewOptions(view_as=("x=raw:uint8[-1,4]",))


async def test_raw_bytes_get_a_shape_from_its_thumbnail(tmp_path):
    pixels = bytes(200 + x + y for y in range(12) for x in range(20))
    async with browsing(support.write(tmp_path / "a.tfrecord", [{"x": pixels}])) as pilot:
        await press(pilot, "v", "enter")
        await shown(pilot, "uint8[6,40]")
        await press(pilot, "enter")
        await shown(pilot, "#0  x  raw uint8[12,20]")


async def test_every_value_opens_and_draws(demo):
    views = [
        ("float32[2000,1]", "WAV 0.25 s, 8 kHz"),
        ("float32[4,8]  min", "tensor float32[4,8]  min"),
        ("float32[32,32,1]  min", "#0  tensor float32[32,32,1]"),
        ('"note": "C3"', None),
        ("float32[256]  min", "float[256]  min"),
        ("00000000 0a", None),
    ]
    async with browsing(demo / "tensors.tfrecord") as pilot:
        await press(pilot, "2")
        for opened, drawn in views:
            await press(pilot, "enter")
            await shown(pilot, opened)
            if drawn:
                await press(pilot, "i")
                await shown(pilot, drawn)
            await press(pilot, "escape", "j")


async def test_steps_are_a_table_and_a_plot_that_zooms(demo):
    steps = len(records_of(demo / "walks.tfrecord")[0].sequence["speed"])
    async with browsing(demo / "walks.tfrecord", size=(80, 24)) as pilot:
        await press(pilot, "2", "G", "enter")
        await until(pilot, lambda: "# speed gait position" in " ".join(screen(pilot).split()))
        await press(pilot, "j", "j", "enter")
        await shown(pilot, f"step 2 of {steps}")
        await press(pilot, "shift+tab")
        await shown(pilot, f"{steps} steps  min")
        await press(pilot, "plus")
        await shown(pilot, "scroll")


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ([float("nan")] * 3, "none of these numbers is finite"),
        ([3e38, -3e38, float("inf")], "1 not finite"),
        ([7, 7], "std 0"),
    ],
)
async def test_awkward_numbers_are_plotted(tmp_path, values, words):
    async with browsing(support.write(tmp_path / "a.tfrecord", [{"x": values}])) as pilot:
        await press(pilot, "i")
        await shown(pilot, words)

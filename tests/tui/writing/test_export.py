import json
import shlex
import subprocess
import threading

import pytest
from textual.widgets import Input, Select

import tfrbrowse
from tests.support import TFRBROWSE, lines, write
from tests.tui.support import PATIENCE_SECONDS, browsing, screen, shown, until
from tfrbrowse.formats import registry
from tfrbrowse.formats.jsonl import writer as jsonl
from tfrbrowse.pipeline.selection import Selection


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    records = [{"n": n, "name": f"it's {n}", "a,b*": [n, n], "[/x]\x1b": 0.5} for n in range(30)]
    write(tmp_path / "my data.tfrecord", records)
    return "my data.tfrecord"


async def opened(pilot, key="x"):
    await pilot.press(key)
    await shown(pilot, "Preview of")
    return pilot.app.screen


async def choose(pilot, name, value):
    pilot.app.screen.query_one(f".{name}", Select).value = value
    await pilot.pause()


async def written(pilot):
    await pilot.press("ctrl+s")
    await until(pilot, lambda: pilot.app.screen is pilot.app.main)


def arguments_of(dialog):
    return shlex.split(dialog.draft.request().command_line())[1:]


def content(path):
    return (
        {one.name: one.read_bytes() for one in path.iterdir()}
        if path.is_dir()
        else path.read_bytes()
    )


async def test_the_current_record_is_exported_with_two_keys(data, tmp_path):
    async with browsing(data, size=(80, 24)) as pilot:
        await pilot.press("j")
        await opened(pilot)
        assert "tfrbrowse convert 'my data.tfrecord' -o my_data-export.jsonl -r 1" in screen(pilot)
        assert r"[/x]\x1b" in screen(pilot) and "\x1b" not in screen(pilot)
        await pilot.press("enter")
        await shown(pilot, "Wrote 1 record")
    assert [one["n"] for one in lines((tmp_path / "my_data-export.jsonl").read_text())] == [[1]]


async def test_the_command_gives_the_same_bytes_in_every_format(data, tmp_path, cli):
    runs = []
    async with browsing(data) as pilot:
        await pilot.press("s", "s", "j", "s")
        dialog = await opened(pilot, "ctrl+s")
        dialog.query_one("#keys").focus()
        await pilot.press("space")
        runs.append((arguments_of(dialog), tmp_path / dialog.draft.output))
        await written(pilot)
        # The dialog does just this with its draft, and takes longer.
        for name in sorted(registry.usable(writing=True).keys() - {"coco", "elwc"}):
            dialog.draft.set("to", name)
            dialog.draft.set("output", f"{name}-{dialog.draft.output}")
            assert dialog.draft.format.name == name
            runs.append((arguments_of(dialog), tmp_path / dialog.draft.output))
            request = dialog.draft.request()
            request.apply(dialog.draft.job(request))
    for arguments, path in runs:
        ours = path.rename(f"{path}.dialog")
        assert cli(*arguments).status == 0
        assert content(path) == content(ours), arguments
    first = lines(runs[0][1].read_text())
    assert first == [{"a,b*": [n, n], "n": [n], "name": [f"it's {n}"]} for n in (0, 1, 3)]


async def test_matches_go_to_compressed_shards(data, tmp_path):
    async with browsing(data, selection=Selection(where="n >= 20")) as pilot:
        await pilot.press("a")
        dialog = await opened(pilot)
        await choose(pilot, "to", "tfrecord")
        await choose(pilot, "compression", "gzip")
        dialog.query_one(".shards", Input).value = "2"
        await shown(pilot, "-w 'n >= 20' --shards 2")
        await written(pilot)
    records = tfrbrowse.open("my_data-export.tfrecord@2.gz")
    assert [record["n"][0] for record in records] == list(range(20, 30))


async def test_types_and_input_options_change_before_writing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text("x1,x2,zip\n1,2,10115\n3,4,80331\n")
    async with browsing("t.csv") as pilot:
        dialog = await opened(pilot)
        await choose(pilot, "scope", "all")
        await pilot.press("ctrl+o")
        pilot.app.screen.query_one(".pack", Input).focus()
        await pilot.press(*"x=x*", "enter")
        await shown(pilot, "Keys: 2 of 2")
        dialog.query_one("#keys").focus()
        await pilot.press("down", "t", "t")
        await shown(pilot, '"80331"')
        arguments = arguments_of(dialog)
        await written(pilot)
    record = tfrbrowse.open("t.tfrecord")[1]
    assert (record["x"].tolist(), record["zip"]) == ([3, 4], [b"80331"])
    ours = (tmp_path / "t.tfrecord").rename("dialog")
    subprocess.run([*TFRBROWSE, *arguments], check=True)
    assert (tmp_path / "t.tfrecord").read_bytes() == ours.read_bytes()


async def test_it_asks_before_replacing_and_never_replaces_its_input(data, tmp_path):
    existing = tmp_path / "my_data-export.jsonl"
    existing.write_text("mine")
    async with browsing(data) as pilot:
        dialog = await opened(pilot)
        for answer in "ny":
            assert existing.read_text() == "mine"
            await pilot.press("ctrl+s")
            await shown(pilot, "already exists")
            await pilot.press(answer)
        await shown(pilot, "Wrote 1 record")
        assert len(lines(existing.read_text())) == 1
        dialog = await opened(pilot)
        dialog.query_one(".output", Input).value = data
        await pilot.press("ctrl+s")
        await shown(pilot, "is one of the inputs")


async def test_cancelling_leaves_nothing(data, tmp_path, monkeypatch):
    released, render = threading.Event(), jsonl.JsonWriter.render
    async with browsing(data) as pilot:
        await opened(pilot)
        monkeypatch.setattr(
            jsonl.JsonWriter, "render", lambda *a: released.wait(PATIENCE_SECONDS) and render(*a)
        )
        await pilot.press("ctrl+s")
        await shown(pilot, "Esc cancel")
        await pilot.press("escape")
        released.set()
        await shown(pilot, "Nothing was written")
    assert [path.name for path in tmp_path.iterdir()] == [data]


async def test_browsing_goes_on_during_an_export(data, tmp_path, monkeypatch):
    released, render = threading.Event(), jsonl.JsonWriter.render
    async with browsing(data) as pilot:
        await pilot.press("ampersand", *"n < 5", "enter", "a")
        await shown(pilot, "5 matching")
        await opened(pilot)
        monkeypatch.setattr(
            jsonl.JsonWriter, "render", lambda *a: released.wait(PATIENCE_SECONDS) and render(*a)
        )
        await pilot.press("ctrl+s", "b", "j")
        await shown(pilot, "#1 of 30")
        assert "exporting" in screen(pilot)
        released.set()
        await shown(pilot, "Wrote 5 records")
    [output] = tmp_path.glob("*.jsonl")
    assert len(lines(output.read_text())) == 5


async def test_a_tfds_folder_keeps_its_splits(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "set").mkdir()
    for split, count in ("train", 3), ("test", 2):
        records = [{"n": [n, n]} for n in range(count)]
        write(tmp_path / f"set/toy-{split}.tfrecord-00000-of-00001", records)
    async with browsing("set") as pilot:
        await opened(pilot)
        await choose(pilot, "to", "tfds")
        await choose(pilot, "scope", "all")
        await shown(pilot, "Tensor int64[2]")
        await written(pilot)
    splits = json.loads((tmp_path / "set-export/dataset_info.json").read_text())["splits"]
    assert {s["name"]: s["shardLengths"] for s in splits} == {"train": ["3"], "test": ["2"]}

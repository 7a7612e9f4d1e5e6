"""The same request gives the same result from the command line, Python and the browser."""

import inspect
import json
import shlex
import subprocess
import sys

import pytest
from textual.widgets import Input

import tfrbrowse
from tests.released.outputs import write_inputs
from tests.support import ROOT
from tests.tui.support import browsing, shown, until
from tfrbrowse import cli as command_line
from tfrbrowse.formats.options import ReadOptions
from tfrbrowse.operations import OPERATIONS
from tfrbrowse.pipeline.selection import Selection

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_inputs(tmp_path)
    (tmp_path / "grid.bin").write_bytes(bytes(range(40)))


def words(name, *arguments, **options):
    return shlex.split(command_line.load(name).request.build(*arguments, **options).command_line())[
        1:
    ]


@pytest.mark.parametrize(
    ("name", "arguments", "options"),
    [
        ("schema", ["grid.bin"], {"layout": "x:uint8[2,4]"}),
        ("schema", ["a.tfrecord"], {"all": True, "rename": {"name": "title"}, "drop": "ids"}),
        ("verify", ["damaged.tfrecord"], {}),
        ("stats", ["a.tfrecord"], {"put": "x=score * 2", "unique": True, "top": 2}),
        ("diff", ["a.tfrecord", "b.tfrecord"], {"by_record": True, "keys": "label,name"}),
        ("audit", ["a.tfrecord"], {"against": "b.tfrecord"}),
        ("check", ["a.tfrecord"], {"spec": "spec.py", "exclude": "1"}),
    ],
)
def test_a_report_is_what_the_command_prints(cli, name, arguments, options):
    report = getattr(tfrbrowse, name)(*arguments, **options)
    ran = cli(*words(name, *arguments, **options), "--json")
    assert report.to_dict() == json.loads(ran.out) and bool(report) == (ran.status == 0)
    assert f"{report}\n" == cli(*words(name, *arguments, **options)).out


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("count", {"where": "label == 1"}),
        ("spec", {"label": "label"}),
        ("text", {"key": "ids", "vocab": "vocab.txt", "shuffle": True}),
    ],
)
def test_a_value_is_what_the_command_prints(cli, name, options):
    value = getattr(tfrbrowse, name)("a.tfrecord", **options)
    assert str(value).rstrip("\n") + "\n" == cli(*words(name, "a.tfrecord", **options)).out


def test_open_gives_the_records_that_cat_prints(cli):
    options = {"sort": "score", "descending": True, "put": "label=label + 1", "keys": "label"}
    printed = cli(*words("cat", "a.tfrecord", **options)).out.splitlines()
    records = tfrbrowse.open("a.tfrecord", **options)
    assert [{"label": one["label"].tolist()} for one in records] == list(map(json.loads, printed))
    assert (len(records), records[0]["label"][0]) == (6, 3)


@pytest.mark.parametrize(
    ("path", "read", "selection", "output"),
    [
        ("a.tfrecord", {}, {"where": "label > 0"}, "o.csv"),
        ("table.csv", {"types": "zip=bytes"}, {}, "o.tfrecord"),
        ("grid.bin", {"layout": "x:uint8[2,4]"}, {}, "o.txt"),
    ],
)
async def test_all_three_write_the_same_bytes(cli, tmp_path, path, read, selection, output):
    async with browsing(path, read=ReadOptions(**read), selection=Selection(**selection)) as pilot:
        await pilot.press("a", "x")
        await shown(pilot, "Preview of")
        pilot.app.screen.query_one("Field.output", Input).value = f"browser-{output}"
        await pilot.pause()
        await pilot.press("ctrl+s")
        await until(pilot, (tmp_path / f"browser-{output}").exists)
    assert tfrbrowse.convert(path, f"python-{output}", **read, **selection) > 1
    assert cli(*words("convert", path, f"command-{output}", **read, **selection)).status == 0
    assert len({path.read_bytes() for path in tmp_path.glob(f"*-{output}")}) == 1


@pytest.mark.parametrize("name", sorted({*OPERATIONS} - {"cat"}))
def test_every_option_is_a_keyword(name):
    options = {parameter.name for parameter in command_line.load(name).params} - {"as_json"}
    assert options <= inspect.signature(getattr(tfrbrowse, name)).parameters.keys()


def test_a_type_checker_sees_the_keywords(tmp_path):
    (tmp_path / "use.py").write_text(
        "import tfrbrowse\n"
        "total: int = tfrbrowse.count('a', where='x == 1', limit=3)\n"
        "tfrbrowse.convert('a', 'b', shards='many')\n"
        "tfrbrowse.stats('a', wher='x == 1')\n"
    )
    # Libraries are left unread, which takes the check from a minute to a few seconds.
    options = ["--no-site-packages", "--follow-imports=silent", f"--cache-dir={tmp_path}"]
    command = [sys.executable, "-m", "mypy", *options, tmp_path / "use.py"]
    found = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    assert [line.split(":")[1] for line in found.splitlines() if "error:" in line] == ["3", "4"]

import threading
import time

from textual import events

from tests.support import write
from tests.tui.support import browsing, press, screen, settled, shown, until
from tfrbrowse.codec.spec import FIXED, Entry, FeatureSpec
from tfrbrowse.pipeline.executors import tensorflow_worker
from tfrbrowse.specs.judging.patching import patched
from tfrbrowse.specs.reading.specs import read_specs
from tfrbrowse.specs.script import Script

SCRIPT = """\
import tensorflow as tf

def parse(record):  # Kept.
    return tf.io.parse_single_example(record, {
        "lable": tf.io.FixedLenFeature([], tf.int64),
        "ids": tf.io.FixedLenFeature([args.length], tf.int64),
        "[/b]": tf.io.FixedLenFeature([], tf.string),
    })
"""


async def test_from_a_pasted_script_to_a_saved_fix(tmp_path):
    rows = [
        {"label": n, "ids": [1, 2, 3]} | ({"[/b]": "x"} if n != 700 else {}) for n in range(800)
    ]
    async with browsing(write(tmp_path / "data.tfrecord", rows), size=(140, 44)) as pilot:
        app = pilot.app
        await pilot.press("4")
        await shown(pilot, "All 800 records parse")
        editor = app.main.panes["spec"].editor
        assert '"ids": tf.io.FixedLenFeature([3], tf.int64)' in editor.text

        app.post_message(events.Paste(SCRIPT))
        await shown(pilot, "needs 1 value")
        assert editor.text == SCRIPT
        await press(pilot, "ctrl+g", "enter")
        await shown(pilot, "800 of 800 records fail")
        assert 'The nearest is "label"' in screen(pilot)
        assert "5✗" in screen(pilot)
        assert editor.region.right <= app.query_one("#verdict").region.x

        await press(pilot, "ctrl+n", "ctrl+n")
        assert (app.state.number, editor.cursor_location) == (700, (6, 0))
        await shown(pilot, "Record 700")
        assert "does not parse" in screen(pilot)

        await pilot.press("ctrl+f")
        await shown(pilot, "All 800 records parse")
        assert editor.text == SCRIPT.replace("lable", "label").replace(
            "tf.string)", 'tf.string, default_value="")'
        )

        await press(pilot, "ctrl+t", "enter")
        await shown(pilot, "parse() runs on all 800 records")

        await pilot.press("escape", "q")
        await shown(pilot, "The spec is not saved")
        await pilot.press("n", "4")
        await until(pilot, lambda: editor.has_focus)
        await pilot.press("ctrl+s")
        app.focused.value = str(tmp_path / "fixed.py")
        await press(pilot, "enter")
        assert (tmp_path / "fixed.py").read_text() == editor.text


async def test_the_status_line_names_a_key_that_reads_nothing(tmp_path):
    (tmp_path / "spec.py").write_text('spec = {"lable": tf.io.VarLenFeature(tf.int64)}')
    data = write(tmp_path / "data.tfrecord", [{"label": 1}])
    async with browsing(data, size=(140, 30), spec_path=str(tmp_path / "spec.py")) as pilot:
        await shown(pilot, "spec: 1 warning (lable)")


async def test_a_syntax_error_is_marked_without_tensorflow(tmp_path):
    (tmp_path / "spec.py").write_text("x = 1\n# \x1b[31m\ny = (\n")
    data = write(tmp_path / "data.tfrecord", [{"a": 1}])
    async with browsing(data, size=(80, 24), spec_path=str(tmp_path / "spec.py")) as pilot:
        await shown(pilot, "line 3: Syntax error")
        await settled(pilot)
        assert "3✗" in screen(pilot)
        assert "\x1b" not in screen(pilot)
        assert not pilot.app.main.panes["spec"].session.worker.is_ready


def test_a_stuck_worker_is_replaced(monkeypatch):
    monkeypatch.setattr(tensorflow_worker, "PATIENCE_SECONDS", 0.1)
    monkeypatch.setattr(tensorflow_worker, "_import_tensorflow", int)
    worker = tensorflow_worker.TensorFlowWorker()
    try:
        worker.submit(time.sleep, 3600)
        worker.make_way(threading.Event())
        assert worker.submit(abs, -1).result(timeout=120) == 1
    finally:
        worker.shutdown()


def test_a_fix_is_made_in_place_only_where_that_gives_the_fixed_spec():
    feature = FeatureSpec.of(FIXED, "float", shape=[])
    old = "tf.io.FixedLenFeature([], tf.int64)"

    def patch(source, changes):
        spec = read_specs(source)[0].spec
        fixed = spec.having(filter(None, (dict(enumerate(spec.entries)) | changes).values()))
        return patched(Script(source), spec, changes, fixed)

    loop = f'{{k: {old} for k in "ab"}}'
    both = {at: Entry("context", key, feature) for at, key in enumerate("ab")}
    assert patch(loop, both) == loop.replace("int64", "float32")
    assert patch(loop, {0: both[0]}) is None
    assert patch(f'{{\n  "é": {old},\n  "b": {old},\n}}', {0: None}) == f'{{\n  "b": {old},\n}}'

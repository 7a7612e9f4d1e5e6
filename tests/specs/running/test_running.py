import base64
import gc
import json
import textwrap

import numpy as np
import pytest

from tests.support import write
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.errors import UsageError
from tfrbrowse.pipeline.job import Job
from tfrbrowse.specs.reading.specs import read_specs
from tfrbrowse.specs.running.run import run_function
from tfrbrowse.specs.script import Script

SCRIPT = """\
import tensorflow as tf
def parse(record):
    row = tf.io.parse_single_example(record, {"x": tf.io.FixedLenFeature([], tf.string)})
    return %s
"""


@pytest.fixture
def run(tf, tmp_path):
    def run(source, rows, function="parse", spec=None, **settings):
        job = Job(Dataset([str(write(tmp_path / "data.tfrecord", rows))]))
        script = Script(textwrap.dedent(source), str(tmp_path / "train.py"), settings)
        return run_function(job, script, function, spec=spec)[0]

    return run


def test_the_same_function_can_be_run_again(run):
    source = SCRIPT % "tf.io.decode_png(row['x'])"
    gc.disable()
    try:
        assert [run(source, [{"x": "a"}]).problem.line for _ in range(2)] == [4, 4]
    finally:
        gc.enable()


def test_the_first_failing_record_gets_its_likely_cause(tf, run):
    png = tf.io.encode_png(tf.zeros([4, 4, 3], tf.uint8)).numpy()
    pixels = "tf.reshape(tf.io.decode_raw(row['x'], tf.uint8), [2, 3])"
    tensor = "tf.io.parse_tensor(row['x'], tf.int32)"
    ints, floats = (tf.io.serialize_tensor([value]).numpy() for value in (1, 1.0))
    for step, good, bad, words in [
        (pixels, bytes(6), np.ones(6).tobytes(), "6 values of float64 or int64, not of uint8"),
        (pixels, bytes(6), png, "holds a PNG image"),
        ("tf.io.decode_raw(row['x'], tf.float32)", bytes(4), bytes(6), "fit only uint8, uint16"),
        ("tf.io.decode_jpeg(row['x'])", png, base64.b64encode(png), "base64 text of a PNG"),
        ("tf.io.decode_png(row['x'])", png, png[:50], "cut short"),
        (tensor, ints, floats, "Pass tf.float32"),
    ]:
        ran = run(SCRIPT % step, [{"x": value} for value in (good, good, bad, good, bad)])
        assert (ran.problem.record, ran.failed, ran.checked, ran.problem.line) == (2, 2, 5, 4)
        assert words in str(ran.problem)


@pytest.mark.parametrize(
    ("extra", "lengths", "batching"),
    [
        ("1", [2, 2], "batch"),
        ("1", [2, 3], "padded_batch"),
        ("tf.strings.split([row['x']])", [2, 3], "ragged_batch"),
    ],
)
def test_it_says_which_batching_works(run, extra, lengths, batching):
    step = f"{{'v': tf.io.decode_raw(row['x'], tf.uint8)}}, {extra}"
    ran = run(SCRIPT % step, [{"x": b"\x07" * length} for length in lengths])
    assert (ran.problem, ran.batching) == (None, batching)
    assert ran.tensors[0][:5] == ("element[0]['v']", "uint8", (None,), "", [7, 7])


def test_only_what_the_function_needs_is_run(run, tmp_path):
    source = f"""
        import argparse, not_installed, tensorflow as tf
        args = argparse.ArgumentParser().parse_args()
        row = open({str(tmp_path / "log")!r}, "w")
        spec = {{}}
        for key in ["x"]:
            spec[key] = tf.FixedLenFeature([args.length], tf.int64)
            open({str(tmp_path / "log")!r}, "w")

        def build(scale=2):
            def decode(record, name_to_features):
                row = tf.parse_single_example(record, name_to_features)
                if row["x"][0] > 0:
                    row["x"] = row["x"] * scale * len(spec)
                return row
            not_installed.train(decode)
    """
    settings = {"args.length": 2}
    spec = read_specs(textwrap.dedent(source), settings)[0].spec
    ran = run(source, [{"x": [1, 2]}], "decode", spec, **settings)
    assert (ran.problem, ran.tensors[0].values) == (None, [2, 4])
    assert not (tmp_path / "log").exists()
    assert "--set args.length=VALUE" in run(source, [{"x": [1, 2]}], "decode", spec).problem.fix


def test_an_error_in_python_is_shown_at_its_line(run):
    problem = run(SCRIPT % "row['y']", [{"x": "a"}]).problem
    assert (problem.line, problem.record, problem.cause) == (4, None, "KeyError: 'y'.")
    with pytest.raises(UsageError, match="These parse records: parse"):
        run(SCRIPT % "row", [{"x": "a"}], "prase")


def test_the_command_runs_it_in_a_silent_worker(cli, tmp_path):
    (tmp_path / "train.py").write_text(SCRIPT % "print('noise') or row")
    data = write(tmp_path / "data.tfrecord", [{"x": "a"}])
    ran = cli("check", data, "--spec", tmp_path / "train.py", "--run", "parse", "--json")
    report = json.loads(ran.out)
    assert (ran.status, report["verdict"], report["run"]["batching"]) == (0, "ok", "batch")


def test_a_reshape_that_tensorflow_skips_still_fails_its_records(run):
    step = "tf.reshape(tf.io.decode_raw(row['x'], tf.uint8), [6])"
    ran = run(SCRIPT % step, [{"x": bytes(length)} for length in (6, 12, 6, 5)])
    assert (ran.failed, ran.problem.record, ran.problem.line) == (2, 1, 4)
    assert "6 values of uint16" in ran.problem.cause

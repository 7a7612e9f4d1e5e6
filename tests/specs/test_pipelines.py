"""With --run, a whole pipeline passes exactly if TensorFlow gets through it."""

import linecache
import re
import runpy
from pathlib import Path

import pytest

from tests.specs.support import report_of
from tests.support import write


def scripts(name):
    """Each with the function to run."""
    for part in Path(__file__).with_name(name).read_text("utf-8").split("\n=== ")[1:]:
        title, function, text = re.fullmatch(r"(.*?): (\S+)\n(.*)", part, re.DOTALL).groups()
        yield pytest.param(f"import tensorflow as tf\n{text}\n", function, id=title)


@pytest.fixture(scope="module")
def folder(tf, tmp_path_factory):
    rows = [
        {
            "image": tf.io.encode_png(tf.zeros([8 + n % 3, 8, 3], tf.uint8)).numpy(),
            "label": n,
            "vector": [0.5, 1.5, 2.5],
            "ids": [7] * (n + 1),
            "raw": b"x" * (n + 1),
            "fixed": b"xy",
        }
        for n in range(10)
    ]
    return write(tmp_path_factory.mktemp("pipelines") / "train.tfrecord", rows).parent


@pytest.mark.parametrize("verdict", ["ok", "fail"])
@pytest.mark.parametrize(("text", "function"), list(scripts("pipelines.txt")))
def test_the_verdict_is_that_of_tensorflow(tf, folder, monkeypatch, text, function, verdict):
    monkeypatch.chdir(folder)
    source = re.sub(r"«(.*?)\|(.*?)»", r"\1" if verdict == "ok" else r"\2", text)
    Path("train.py").write_text(source)
    # AutoGraph would read the lambdas of the last test's script.
    linecache.clearcache()
    report = report_of("train.tfrecord", function)
    assert report.verdict == verdict, str(report)
    if verdict == "ok":
        assert list(runpy.run_path("train.py")["data"])
    else:
        with pytest.raises((tf.errors.OpError, ValueError)):
            list(runpy.run_path("train.py")["data"])


@pytest.mark.parametrize(("text", "function"), list(scripts("out_of_sight.txt")))
def test_a_step_that_cannot_be_followed_gives_no_all_clear(folder, monkeypatch, text, function):
    monkeypatch.chdir(folder)
    Path("train.py").write_text(text)
    assert report_of("train.tfrecord", function).verdict in ("unknown", "fail")

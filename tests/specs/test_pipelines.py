"""With --run, a whole pipeline passes exactly if TensorFlow gets through it."""

import linecache
import re
import runpy
from pathlib import Path

import pytest

from tests.specs.support import report_of
from tests.support import write

_, *PIPELINES = Path(__file__).with_name("pipelines.txt").read_text("utf-8").split("\n=== ")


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
@pytest.mark.parametrize("pipeline", PIPELINES, ids=lambda text: text.partition(":")[0])
def test_the_verdict_is_that_of_tensorflow(tf, folder, monkeypatch, pipeline, verdict):
    monkeypatch.chdir(folder)
    title, _, text = pipeline.partition("\n")
    source = re.sub(r"«(.*?)\|(.*?)»", r"\1" if verdict == "ok" else r"\2", text)
    Path("train.py").write_text(f"import tensorflow as tf\n{source}\n")
    # AutoGraph would read the lambdas of the last test's script.
    linecache.clearcache()
    report = report_of("train.tfrecord", title.rpartition(" ")[2])
    assert report.verdict == verdict, str(report)
    if verdict == "ok":
        assert list(runpy.run_path("train.py")["data"])
    else:
        with pytest.raises((tf.errors.OpError, ValueError)):
            list(runpy.run_path("train.py")["data"])

"""What must hold, besides parsing, for the verdict to be ok."""

import importlib.metadata
import json
import shlex
import sys
from dataclasses import replace

import pytest

import tfrbrowse
from tests.support import write
from tfrbrowse.codec.tensorflow import runtime
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.pipeline.job import Job
from tfrbrowse.specs import checking
from tfrbrowse.specs.judging import passes
from tfrbrowse.specs.judging.readers import misread
from tfrbrowse.specs.reading.readers import FileReader
from tfrbrowse.specs.script import Script

SCRIPT = """\
import tensorflow as tf
def parse(record):
    row = tf.io.parse_single_example(record, {"x": tf.io.FixedLenFeature(%s, tf.int64)})
    return %s
"""


@pytest.fixture
def shards(tmp_path):
    write(tmp_path / "a-00000-of-00002", [{"x": [1, 2]}] * 3)
    write(tmp_path / "a-00001-of-00002", [{"x": [1, 2]}, {"x": [0, 2]}, {"x": [3]}])
    return str(tmp_path / "a@2")


def judged(path, source, **options):
    job, script = Job(Dataset([path])).selecting(**options), Script(source)
    outcome = checking.read(job, script, passes.sample_schema(job), None, "parse")
    return checking.judge(job, outcome, "parse").review.report


def test_the_spec_that_tensorflow_was_given_is_judged_and_the_shard_named(tf, shards):
    report = judged(shards, SCRIPT % ("[int(tf.constant(1).shape.rank) + 2]", "2 // row['x']"))
    assert (report.verdict, report.failed, report.run.failed) == ("fail", 1, 2)
    assert "first record 4 (" in str(report)
    assert report.problems[0].origin.endswith("a-00001-of-00002:2")
    assert report.run.problem.origin.endswith("a-00001-of-00002:1")


def test_a_failed_run_fails_a_spec_that_parses(tf, shards):
    report = judged(shards, SCRIPT % ("[2]", "2 // row['x']"), limit=5)
    assert (report.failed, report.to_dict()["verdict"], bool(report)) == (0, "fail", False)
    assert "OK" not in str(report)
    assert judged(shards, SCRIPT % ("[2]", "2 // row['x']"), limit=4).verdict == "ok"


def test_no_records_are_no_pass(tf, tmp_path):
    data = write(tmp_path / "data.tfrecord", [])
    assert tfrbrowse.check(data, {"x": tf.io.VarLenFeature(tf.int64)}).verdict == "fail"


def test_a_key_of_the_same_type_that_nothing_reads_is_offered(tf, tmp_path):
    data = write(tmp_path / "data.tfrecord", [{"serial": "a", "count": 1}])
    (problem,) = tfrbrowse.check(data, {"title": tf.io.FixedLenFeature([], tf.string)}).problems
    assert '"serial"' in problem.fix
    assert "count" not in str(problem)


@pytest.mark.parametrize("stored", ["none", "gzip", "zlib"])
@pytest.mark.parametrize("given", ["", "GZIP", "ZLIB", "gzip"])
def test_a_reader_is_at_fault_where_tensorflow_cannot_read(tf, tmp_path, stored, given):
    data = str(write(tmp_path / "data", [{"x": 1}] * 9, stored))
    try:
        is_read = len(list(tf.data.TFRecordDataset(data, given))) == 9
    except tf.errors.OpError:
        is_read = False
    assert is_read != bool(list(misread(Dataset([data]).sources, [FileReader(1, given)])))


def test_a_misread_file_fails_the_check(tf, tmp_path):
    job = Job(Dataset([str(write(tmp_path / "data", [{"x": [1, 2]}], "gzip"))]))
    found = replace(Script(SCRIPT % ("[2]", "row")).specs()[0], readers=[FileReader(5, "")])
    report = passes.check(job, found, passes.sample_schema(job)).report
    assert (report.verdict, report.problems[0].line) == ("fail", 5)
    assert 'compression_type="GZIP"' in report.problems[0].fix


def test_another_python_runs_it_with_its_own_packages(cli, shards, tmp_path, monkeypatch):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/theirs.py").write_text(
        "import os, sys\n"
        "assert 'tfrbrowse' not in sys.modules and os.environ['CUDA_VISIBLE_DEVICES'] == '-1'\n"
        "print('noise')\nSIZE = 2\n"
    )
    python = tmp_path / "python"
    site, real = shlex.quote(str(tmp_path / "site")), shlex.quote(sys.executable)
    python.write_text(f'#!/bin/sh\necho activated\nPYTHONPATH={site} exec {real} "$@"\n')
    python.chmod(0o755)
    (tmp_path / "train.py").write_text("import theirs\n" + SCRIPT % ("[theirs.SIZE]", "row"))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    given = "check", shards, "--spec", tmp_path / "train.py", "--run", "parse", "--json", "--python"
    report = json.loads(cli(*given, python).out)
    assert (report["failed"], report["run"]["checked"], report["run"]["failed"]) == (1, 6, 1)

    (tmp_path / "site/tensorflow.py").write_text("raise ImportError('not here')")
    for wrong, words in (
        (python, "cannot import TensorFlow"),
        ("false", "no Python"),
        ("?", "No such"),
    ):
        ran = cli(*given, wrong)
        assert (ran.status, words in ran.err) == (2, True)


def test_two_tensorflows_in_one_folder_are_named(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [str(tmp_path)])
    for name in "tensorflow", "tensorflow_cpu":
        assert runtime.clash() is None
        (tmp_path / f"{name}-2.0.dist-info").mkdir()
        (tmp_path / f"{name}-2.0.dist-info/METADATA").write_text(f"Name: {name}\nVersion: 2.0\n")
        importlib.metadata.MetadataPathFinder().invalidate_caches()
    assert "pip uninstall tensorflow tensorflow-cpu" in runtime.clash()

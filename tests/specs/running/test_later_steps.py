"""With --run, the verdict on a script's later steps is what happens when TensorFlow runs it."""

import runpy
from pathlib import Path
from textwrap import dedent
from types import SimpleNamespace

import pytest

from tests.support import write
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.pipeline.job import Job
from tfrbrowse.specs.running import later_steps
from tfrbrowse.specs.running.run import run_function
from tfrbrowse.specs.script import Script

START = """\
import tensorflow as tf
def parse(record):
    spec = {"ids": tf.io.FixedLenSequenceFeature([], tf.int64, allow_missing=True)}
    return tf.io.parse_example(record, spec)
records = tf.data.TFRecordDataset("data.tfrecord")
"""
#: The lists have 2, 2, 3 and 5 values. Each script comes with the record that stops it, or None.
SCRIPTS = {
    "batch": ("data = records.map(parse).shuffle(1).batch(2)", 2),
    "batches of one": ("SIZE = 1\ndata = records.map(parse).batch(batch_size=SIZE)", None),
    "padding": ("data = records.map(parse).padded_batch(2)", None),
    "short padding": ("data = records.map(parse).padded_batch(2, {'ids': [4]})", 3),
    "ragged": ("data = records.map(parse).ragged_batch(2)", None),
    "buckets": (
        """
        data = records.map(parse).apply(tf.data.experimental.bucket_by_sequence_length(
            lambda row: tf.size(row["ids"]), [3], [2, 2], padded_shapes={"ids": [4]}))""",
        3,
    ),
    "before the parse": ("data = records.batch(2).map(parse)", None),
    "cut first": ("data = records.map(parse).map(lambda row: row['ids'][:2]).batch(2)", None),
    "filtered first": (
        """
        data = records.map(parse)
        LONGEST = 3
        data = data.filter(lambda row: tf.size(row["ids"]) <= LONGEST)
        data = data.padded_batch(2, padded_shapes={"ids": [LONGEST]})""",
        None,
    ),
    "in the caller": (
        """
        def load(): return records.map(parse)
        data = load()
        data = data.batch(4)""",
        2,
    ),
    "the branch that pads": (
        """
        def load(pads):
            data = records.map(parse)
            if not pads:
                return data.batch(2)
            return data.padded_batch(2)
        data = load(True)""",
        None,
    ),
    "the second of two": (
        """
        parsed = records.map(parse)
        good = parsed.padded_batch(2)
        data = parsed.padded_batch(2, {"ids": [2]})""",
        2,
    ),
    "a later map": ("data = records.map(parse).map(lambda r: tf.reshape(r['ids'], [2]))", 2),
    "in a helper": (
        """
        def batched(dataset): return dataset.padded_batch(2, {"ids": [3]})
        data = batched(records.map(parse))""",
        3,
    ),
    "after the batching": (
        "data = records.map(parse).padded_batch(2).map(lambda r: tf.reshape(r['ids'], [2, 2]))",
        2,
    ),
    "inside interleave": (
        "data = tf.data.Dataset.range(1).interleave(lambda _: records.map(parse)).batch(4)",
        2,
    ),
}


@pytest.fixture
def run(tf, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "data.tfrecord", [{"ids": [7] * length} for length in (2, 2, 3, 5)])

    def run(source):
        (tmp_path / "train.py").write_text(START + dedent(source))
        job = Job(Dataset(["data.tfrecord"]))
        return run_function(job, Script.read("train.py", []), "parse")[0]

    return run


@pytest.mark.parametrize("name", SCRIPTS)
def test_the_verdict_is_that_of_tensorflow(tf, run, name):
    source, record = SCRIPTS[name]
    ran = run(source)
    data = runpy.run_path("train.py")["data"]
    if record is None:
        assert list(data)
        assert ran.ok
        assert "will fail" not in ran.advice
        assert "not " not in ran.advice
    else:
        with pytest.raises(tf.errors.OpError):
            list(data)
        assert (ran.ok, ran.problem.record) == (False, record)


def test_padding_that_tensorflow_refuses_fails(run):
    ran = run("data = records.map(parse).padded_batch(2, {'other': [9]})")
    assert (ran.ok, ran.problem.line) == (False, 6)


def test_a_dataset_that_goes_out_of_sight_before_its_batching_gets_no_verdict(run):
    ran = run("""
        import installed
        data = installed.improve(records.map(parse)).batch(2)""")
    assert (ran.ok, ran.is_unknown, ran.problem.line) == (False, True, 8)


def test_an_unknown_size_is_more_than_one(run):
    ran = run("def load(params): return records.map(parse).batch(params['size'])")
    assert (ran.problem.record, ran.problem.fix) == (2, "Use padded_batch(), or resize.")


def test_padding_to_an_unknown_shape_gets_no_verdict(run):
    ran = run("def load(longest): return records.map(parse).padded_batch(2, {'ids': [longest]})")
    assert (ran.ok, ran.is_unknown, ran.problem.line) == (False, True, 6)
    assert "--set longest=VALUE" in ran.problem.fix


@pytest.mark.parametrize(("count", "record"), [(12, None), (13, 12)])
def test_only_the_last_batch_is_short_however_the_records_are_cut(run, monkeypatch, count, record):
    def in_fives(job):
        for places, payloads in whole_chunks(job):
            for start in range(0, len(payloads), 5):
                numbers = places.numbers[start : start + 5]
                yield SimpleNamespace(numbers=numbers), payloads[start : start + 5]

    whole_chunks = later_steps.chunks_of
    monkeypatch.setattr(later_steps, "chunks_of", in_fives)
    write(Path("data.tfrecord"), [{"ids": [7]}] * count)
    ran = run("records.map(parse).batch(4).map(lambda rows: tf.reshape(rows['ids'], [4]))")
    assert (ran.problem and ran.problem.record) == record

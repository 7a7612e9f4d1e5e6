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


RESHAPED = ".padded_batch(2).map(lambda rows: tf.reshape(rows['ids'][:, 0], [2]))"
#: Each is sound with the first of its values, and fails with the second.
ARGUMENTS = [
    ("records.map(parse).shuffle({})", "9", ""),
    ("records.shuffle({}).map(parse)", "SIZE", "SIZE - 9"),
    ("records.map(parse).shuffle({}=len(__name__))", "buffer_size", "buffersize"),
    ("records.map(parse).shard({})", "4, 0", "0, 4"),
    ("records.map(parse).prefetch(tf.data.{})", "AUTOTUNE", "AUTO"),
    ("records.map(parse, num_parallel_calls={})", "tf.data.AUTOTUNE", "tf.AUTOTUNE"),
    ("records.map(parse).repeat({})", "**dict(count=2)", "times=2"),
    ("tf.data.{}('data.tfrecord').map(parse)", "TFRecordDataset", "TextLineDataset"),
    ("files.interleave(tf.data.{}).map(parse)", "TFRecordDataset", "TextLineDataset"),
    ("records.map(parse).take({})" + RESHAPED, "SIZE", "3"),
    ("records.skip({}).map(parse)" + RESHAPED, "2", "1"),
    ("records.map(parse).repeat().take({})" + RESHAPED, "6", "7"),
    ("records.map(parse).take(3).repeat({})" + RESHAPED, "2", "3"),
    ("records.map(parse).shard({}, 1)" + RESHAPED, "2", "4"),
]


@pytest.mark.parametrize(("pipeline", "sound", "faulty"), ARGUMENTS)
def test_steps_that_are_left_out_have_their_arguments_checked(tf, run, pipeline, sound, faulty):
    start = "SIZE = 9\nfiles = tf.data.Dataset.list_files('data.tfrecord')\ndata = "
    assert run(start + pipeline.format(sound)).ok
    assert list(runpy.run_path("train.py")["data"])
    ran = run(start + pipeline.format(faulty))
    assert (ran.ok, ran.is_unknown, ran.problem.line or 8) == (False, False, 8)
    with pytest.raises((tf.errors.OpError, ValueError, TypeError, AttributeError)):
        list(runpy.run_path("train.py")["data"])


def test_a_name_that_tensorflow_lacks_fails_by_way_of_a_constant(run):
    assert not run("AUTO = tf.AUTOTUNE\ndata = records.map(parse).prefetch(AUTO)").ok


@pytest.mark.parametrize(
    "lines",
    [
        "size = 0\nsize = len(open('ran', 'w').name)",
        "size = 0\nfor _ in open('ran', 'w'): size += 1",
    ],
)
def test_a_step_whose_argument_takes_a_call_is_named_as_unchecked(run, lines):
    ran = run(f"{lines}\ndata = records.map(parse).shuffle(size)")
    assert ran.ok and not Path("ran").exists()
    assert "left out unchecked: shuffle at line 8" in ran.advice


def test_a_second_use_that_lacks_a_value_gets_no_verdict(run):
    ran = run("""
        def cut(record, size): return parse(record)["ids"][:size]
        def train(): return records.map(lambda record: cut(record, 1))
        def test(size): return records.map(lambda record: cut(record, size))""")
    assert (ran.ok, ran.is_unknown) == (False, True)


def test_a_script_that_is_stopped_before_its_batching_gets_no_verdict(run):
    ran = run("""
        parts = [records.map(parse) for _ in range(99)]
        data = tf.data.Dataset.sample_from_datasets(parts).batch(2)""")
    assert (ran.ok, ran.is_unknown) == (False, True)

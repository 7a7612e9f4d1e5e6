"""The verdict on a script is what happens when TensorFlow runs it."""

import runpy
import sys
from textwrap import dedent

import pytest

from tests.specs.support import verdict_of
from tests.support import write

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

START = """\
import tensorflow as tf
def ints(count): return tf.io.FixedLenFeature([count], tf.int64)
def parser(spec): return lambda record: tf.io.parse_single_example(record, spec)
"""
#: Each makes `data` of train.tfrecord. It can be read if COUNT is 3, and not if it is 2.
READ = {
    "tf.flags": """
        tf.compat.v1.flags.DEFINE_integer("nCOUNT", COUNT, "")
        FLAGS = tf.compat.v1.app.flags.FLAGS
        FLAGS(["train.py"])
        data = tf.data.TFRecordDataset("train.tfrecord").map(parser({"x": ints(FLAGS.nCOUNT)}))""",
    "a spec from a sibling": """
        from sibling import SPECS
        data = tf.data.TFRecordDataset("train.tfrecord").map(parser(SPECS[COUNT]))""",
    "a sibling changes the dict": """
        import sibling
        spec = {"x": ints(3)}
        sibling.resize(spec, COUNT)
        data = tf.data.TFRecordDataset("train.tfrecord").map(parser(spec))""",
    "another spec is for other files": """
        other = tf.data.TFRecordDataset("test.tfrecord").map(parser({"x": ints(5 - COUNT)}))
        data = tf.data.TFRecordDataset("train.tfrecord").map(parser({"x": ints(COUNT)}))""",
    "another compression is for other files": """
        other = tf.data.TFRecordDataset("test.tfrecord", "GZIP" if COUNT == 2 else "")
        data = tf.data.TFRecordDataset("train.tfrecord", "GZIP" if COUNT == 2 else "")
        more = tf.data.TFRecordDataset("test.tfrecord", "" if COUNT == 2 else "GZIP")
        data, more = (one.map(parser({"x": ints(3)})) for one in (data, more))""",
    "the records are parsed twice": """
        records = tf.data.TFRecordDataset("train.tfrecord")
        both = records.map(parser({"x": ints(3), "y": ints(1)}))
        data = tf.data.Dataset.zip(both, records.map(parser({"x": ints(COUNT)})))""",
    "a batch before a parser of one record": """
        data = tf.data.TFRecordDataset("train.tfrecord")
        if COUNT == 2:
            data = data.batch(2).prefetch(1)
        data = data.map(parser({"x": ints(3)}))""",
    "make_batched_features_dataset": """
        data = tf.data.experimental.make_batched_features_dataset(
            "train.tfrecord", 2, {"x": ints(3)}, num_epochs=1,
            reader_args=["GZIP" if COUNT == 2 else ""])""",
    "a dataclass is replaced": """
        import dataclasses
        @dataclasses.dataclass
        class Settings:
            count: int = 7
        chosen = dataclasses.replace(Settings(), count=COUNT)
        data = tf.data.TFRecordDataset("train.tfrecord").map(parser({"x": ints(chosen.count)}))""",
}
RESHAPE = """
SIZE = [5 - COUNT]
def parse(record): return tf.reshape(parser({"x": ints(3)})(record)["x"], SIZE)
"""
#: The spec holds either way, and only running the function tells them apart.
RUN = {
    "exec": """
        exec("SIZE[0] = COUNT")
        data = tf.data.TFRecordDataset("train.tfrecord").map(parse)""",
    "a decorator of main": """
        def resized(function):
            def wrapper():
                SIZE[0] = COUNT
                return function()
            return wrapper
        @resized
        def main(): return tf.data.TFRecordDataset("train.tfrecord").map(parse)
        data = main()""",
    "a decorator gives an argument": """
        def sized(function): return lambda: function(COUNT)
        @sized
        def main(size=5 - COUNT):
            SIZE[0] = size
            return tf.data.TFRecordDataset("train.tfrecord").map(parse)
        data = main()""",
    "iterators run only when they are used": """
        def resize(size): SIZE[0] = size
        def wrong():
            SIZE[0] = 5 - COUNT
            yield
        later = map(resize, [COUNT])
        for _ in later: pass
        wrong()
        data = tf.data.TFRecordDataset("train.tfrecord").map(parse)""",
    "a destructor": """
        class Resizer:
            def __del__(self): SIZE[0] = COUNT
        resizer = Resizer()
        del resizer
        data = tf.data.TFRecordDataset("train.tfrecord").map(parse)""",
    "the map of these files": """
        def of_size(size): return lambda record: tf.reshape(flat(record), size)
        def flat(record): return parser({"x": ints(3)})(record)["x"]
        def parse(record, size): return of_size([size])(record)
        other = tf.data.TFRecordDataset("test.tfrecord").map(lambda one: parse(one, -1))
        data = tf.data.TFRecordDataset("train.tfrecord").map(lambda one: parse(one, COUNT))""",
}
SIBLING = f"""{START}
SPECS = {{count: {{"x": ints(count)}} for count in (2, 3)}}
def resize(spec, count): spec["x"] = ints(count)
"""


@pytest.fixture
def verdicts(tf, tmp_path, monkeypatch):
    """Ours, and that of running the script."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    write(tmp_path / "train.tfrecord", [{"x": [1, 2, 3], "y": 0}] * 4)
    (tmp_path / "sibling.py").write_text(SIBLING)

    def both(source, count, **options):
        (tmp_path / "train.py").write_text(START + source.replace("COUNT", str(count)))
        ours = verdict_of("train.tfrecord", **options)
        try:
            list(runpy.run_path("train.py")["data"])
        except (tf.errors.OpError, ValueError):
            return ours, "fail"
        return ours, "ok"

    yield both
    for name in "sibling", "installed":
        sys.modules.pop(name, None)


@pytest.mark.parametrize(("count", "verdict"), [(3, "ok"), (2, "fail")])
@pytest.mark.parametrize("name", READ)
def test_reading_agrees_with_running(verdicts, name, count, verdict):
    assert verdicts(dedent(READ[name]), count) == (verdict, verdict)


@pytest.mark.parametrize(("count", "verdict"), [(3, "ok"), (2, "fail")])
@pytest.mark.parametrize("name", RUN)
def test_running_the_function_agrees_with_running_the_script(verdicts, name, count, verdict):
    assert verdicts(RESHAPE + dedent(RUN[name]), count, run="parse") == (verdict, verdict)


def test_run_sees_what_an_installed_package_does_to_the_spec(verdicts, tmp_path, monkeypatch):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/installed.py").write_text(SIBLING)
    monkeypatch.syspath_prepend(tmp_path / "site")
    source = """
        import installed
        spec = {"x": tf.io.FixedLenFeature([3], tf.int64)}
        installed.resize(spec, COUNT)
        def parse(record): return tf.io.parse_single_example(record, spec)
        data = tf.data.TFRecordDataset("train.tfrecord").map(parse)"""
    assert verdicts(dedent(source), 2, run="parse") == ("fail", "fail")

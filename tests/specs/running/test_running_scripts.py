"""--run takes the function as the script gives it to `map`, and runs nothing else of the script."""

import textwrap

import pytest

from tests.support import write
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.errors import UsageError
from tfrbrowse.pipeline.job import Job
from tfrbrowse.specs.running.run import run_function
from tfrbrowse.specs.script import Script

START = """\
import functools
import tensorflow as tf
def first(record, count):
    return tf.io.parse_example(record, {"x": tf.io.RaggedFeature(tf.int64)})["x"][:count]
data = tf.data.TFRecordDataset("never opened")
"""
#: In each, `parse` gives the first three values only if it is run as the script runs it.
SCRIPTS = {
    "lambda": """
        def parse(record, count=1): return first(record, count)
        data.map(lambda record: parse(record, count=3))""",
    "partial in a variable": """
        def parse(count, record): return first(record, count)
        bound = functools.partial(parse, 3)
        data = data.shuffle(9).map(bound, num_parallel_calls=2).batch(unknown)""",
    "instance": """
        import not_installed
        class Base:
            def __init__(self, count): self.count = count
            def parse(self, record): return first(record, self.count)
            def show(self): not_installed.show(self.log)
        class Reader(Base):
            def __init__(self, folder, count=1):
                super().__init__(count + 1)
                self.log = open(folder + "/ran", "w")
            def grow(self): self.count += 1
            def train(self): open("ran", "w")
        reader = Reader(open("ran", "w").name, count=1)
        reader.grow()
        reader.train()
        data.map(reader.parse)
        reader.grow()""",
    "instance that is never mapped": """
        class Reader:
            def __init__(self, count): self.count = count
            def parse(self, record): return first(record, self.count)
        reader = Reader(1)
        reader.count = 3""",
    "method that maps": """
        import dataclasses
        @dataclasses.dataclass
        class Input:
            name: str
            count: int = 1
            def parse(self, record): return first(record, self.count)
            def __call__(self, params):
                size = params["batch_size"]
                return data.map(self.parse).batch(size)
        def main():
            estimator.train(Input("a", count=3))""",
    "global and attribute": """
        class Config: count = 0
        MORE = 0
        def prepare(config):
            global MORE
            MORE = 1
            config.count = 2
            open("ran", "w")
        prepare(Config)
        def parse(record): return first(record, Config.count + MORE)
        data.map(parse)""",
    "flags through closures": """
        from absl import app, flags
        flags.DEFINE_integer("count", 3, "")
        flags.DEFINE_bool("train", False, "")
        flags.mark_flag_as_required("folder")
        def parse(record, count): return first(record, count)
        def builder(files, count):
            def input_fn(params):
                size = params["batch_size"]
                return data.apply(tf.contrib.data.map_and_batch(lambda r: parse(r, count), size))
            return input_fn
        def main(_):
            open("ran", "w")
            if flags.FLAGS.train:
                estimator.train(builder(tf.io.gfile.glob(flags.FLAGS.folder), flags.FLAGS.count))
        if __name__ == "__main__":
            app.run(main)""",
    "argparse": """
        import argparse
        def parse(record): return first(record, args.most_values)
        if __name__ == "__main__":
            parser = argparse.ArgumentParser()
            parser.add_argument("folder")
            parser.add_argument("--out", required=True)
            parser.add_argument_group("data").add_argument("-m", "--most-values", default=3)
            args = parser.parse_args()
            with open("ran", "w") as log:
                for element in data.map(parse):
                    log.write("x")""",
    "the branch that is taken": """
        def parse(record, count): return first(record, count)
        def load(mode):
            if mode == tf.estimator.ModeKeys.TRAIN:
                return data.map(lambda record: parse(record, 1))
            return data.map(lambda record: parse(record, 3))
        load("eval")""",
    "the call that chooses it": """
        def parse(record, count): return first(record, count)
        def other(record, count): return first(record, 1)
        def load(labelled, count):
            return data.map(functools.partial(parse if labelled else other, count=count))
        load(False, 2)
        load(True, 3)""",
    "factory and parameter": """
        def parser_of(count):
            def parse(record): return first(record, count)
            return parse
        def load(parser): return data.map(parser)
        load(parser_of(3))""",
    "after another map": """
        def parse(values, count): return values[:count]
        data = data.map(lambda record: (first(record, 5), 3))
        data = data.map(parse)""",
    "after batch": """
        def parse(records):
            spec = {"x": tf.io.FixedLenFeature([5], tf.int64)}
            return tf.io.parse_example(records, spec)["x"][0, :3]
        data.batch(8).map(parse)""",
    "own modules": """
        from project import settings
        from project.tools import enlarge, cut
        enlarge(settings.SIZES)
        settings.EXTRA = 1
        def parse(record): return cut(first(record, 5))
        data.map(parse)""",
    "loops, jumps and handlers": """
        SIZES = []
        def grow(most):
            if most < 0:
                return
            for size in range(9):
                print(open("ran", "w"))
                if size == most:
                    break
                SIZES.append(size)
        try:
            from not_installed import MOST
        except ImportError:
            MOST = 2
        finally:
            open("ran", "w")
        grow(-1)
        match MOST:
            case 2: grow(MOST)
            case _: open("ran", "w")
        same = SIZES
        same += [0]
        same.append(0)
        del SIZES[0]
        def parse(record): return first(record, len(SIZES))
        for split in ["a"]:
            data.map(tf.function(parse))""",
    "Python control flow": """
        class Parser:
            def __call__(self, record):
                values = self.parse(record)
                if tf.size(values) > 3:
                    values = values[:3]
                return values
            @staticmethod
            def parse(record): return first(record, 5)
        parser = Parser()
        data.map(lambda record: parser(record))""",
    "a pool and a table have a map too": """
        import multiprocessing.pool
        def convert(name): open("ran", "w")
        def parse(record): return first(record, 3)
        multiprocessing.pool.ThreadPool(1).map(convert, ["a"])
        data = data.map(parse)
        table["label"].map(convert)""",
    "training that chooses a branch": """
        def parse(record): return first(record, 3)
        def load(): return data.map(parse).batch(2)
        def train(model):
            for batch in load():
                open("ran", "w")
        def main():
            for epoch in range(10**9):
                loss = train(None)
                if loss < 1:
                    open("ran", "w")
                    break
        main()""",
    "a library has a method of the same name": """
        import pathlib
        class Reader:
            def touch(self): return data.map(parse)
        def parse(record): return first(record, 3)
        pathlib.Path("ran").touch()
        Reader().touch()""",
    "the files are written first": """
        def prepare():
            open("ran", "w")
            return ["a"]
        def parse(record): return first(record, 3)
        files = tf.data.Dataset.from_tensor_slices(prepare()).shuffle(len(prepare()))
        files.interleave(lambda name: tf.data.TFRecordDataset(name)).map(parse).cache("ran")""",
    "a log holds the setting": """
        SIZES = [3]
        log = {"sizes": SIZES}
        log.update(file=open("ran", "w"))
        def parse(record): return first(record, SIZES[0])
        data.map(parse).save("ran")""",
    "click": """
        import click
        def parse(record, count): return first(record, count)
        @click.command()
        @click.option("--count", default=3)
        @click.argument("folder")
        def main(count, folder):
            open("ran", "w")
            data.map(lambda record: parse(record, count))
        main()""",
    "a registry": """
        COUNTS = {}
        def register(function):
            COUNTS[function.__name__] = function
            return function
        @register
        def three(): return 3
        def parse(record): return first(record, COUNTS["three"]())
        estimator.train(input_fn=lambda: data.map(parse))""",
    "version 1": """
        def parse(record):
            row = tf.reshape(tf.to_float(first(record, 3)), [1, 3, 1])
            return tf.reshape(tf.image.resize_images(row, [1, 3]), [-1])
        data.map(parse)""",
}
TOOLS = """\
import not_installed
from . import settings
open("ran", "w")
def enlarge(sizes): sizes["count"] += 1
def cut(values): return values[: settings.SIZES["count"] + settings.EXTRA]
def fail(values): return {}["key"]
"""


@pytest.fixture
def run(tf, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "project").mkdir()
    (tmp_path / "project/settings.py").write_text('SIZES = {"count": 1}\nEXTRA = 0\n')
    (tmp_path / "project/tools.py").write_text(TOOLS)
    job = Job(Dataset([str(write(tmp_path / "data.tfrecord", [{"x": [1, 2, 3, 4, 5]}]))]))

    def run(source, name="parse", **settings):
        script = Script(START + textwrap.dedent(source).lstrip("\n"), "train.py", settings)
        return run_function(job, script, name)[0]

    return run


@pytest.mark.parametrize("name", SCRIPTS)
def test_it_runs_as_the_script_has_it(run, tmp_path, name):
    ran = run(SCRIPTS[name])
    assert ran.problem is None
    assert ran.tensors[0].values == [1, 2, 3]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("name", "setting"),
    [
        ("argparse", "args.most_values"),
        ("argparse", "most_values"),
        ("flags through closures", "FLAGS.count"),
        ("lambda", "count"),
        ("click", "count"),
    ],
)
def test_set_overrules_the_script(run, name, setting):
    assert run(SCRIPTS[name], **{setting: 2}).tensors[0].values == [1, 2]


def test_a_class_or_a_line_says_which_function(run):
    source = """
        class Short:
            def parse(self, record): return first(record, 1)
        class Long:
            def parse(self, record): return first(record, 2)
        class Unused(Long): pass
        data.map(Long().parse)
        data.map(lambda record: first(record, 4))"""
    sizes = [run(source, name).tensors[0].size for name in ("parse", "Short.parse", "12")]
    assert sizes == [2, 1, 4]
    with pytest.raises(UsageError, match="Short.parse or Long.parse"):
        run(source.partition("        data.map")[0])


def test_a_default_never_stands_in_for_an_unknown_argument(run):
    source = """
        def parse(record, count=1): return first(record, count)
        def load(params): return data.map(lambda record: parse(record, params["count"]))"""
    assert """--set 'params["count"]=VALUE'.""" in run(source).problem.fix
    assert run(source, **{"params['count']": 2}).tensors[0].size == 2


def test_a_failure_is_traced_to_the_line_that_caused_it(run):
    problem = run("""
        import not_installed as kit
        COUNT = kit.COUNT + 1
        def parse(record): return first(record, COUNT)""").problem
    assert (problem.line, "not_installed" in problem.cause, "--python" in problem.fix) == (6, 1, 1)
    problem = run("""
        from project import tools
        def parse(record): return tools.fail(record)""").problem
    assert (problem.line, problem.cause) == (
        7,
        "KeyError: 'key'. That is in line 6 of project/tools.py.",
    )


def test_it_says_which_map_it_ran(run):
    source = """
        def parse(record, count): return first(record, count)
        train = data.map(lambda record: parse(record, 1))
        test = data.map(lambda record: parse(record, 2))"""
    assert run(source).notes == [
        "It is called as the map at line 7 calls it.",
        "It passes in each of the 2 uses that were checked.",
        "For another map of it, give --run 8.",
    ]
    assert run(source, "8").tensors[0].size == 2

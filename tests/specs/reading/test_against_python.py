"""Python itself is the oracle: each script is run, with a stand-in that notes what is parsed.

A script has `F(*shape)` for a feature, `use(spec)` to parse with it, and `outside`, a module that
the reader cannot see.
"""

import sys
from pathlib import Path
from types import ModuleType, SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import support
from tfrbrowse.codec.survey import survey_of
from tfrbrowse.specs.reading.choosing import choose
from tfrbrowse.specs.reading.specs import read_specs

PRELUDE = """\
import outside
def F(*shape): return tf.io.FixedLenFeature(list(shape), tf.int64)
def use(spec): tf.data.TFRecordDataset("x").map(lambda r: tf.io.parse_single_example(r, spec))
"""
OUTSIDE = """
from types import SimpleNamespace
n, extra = 5, SimpleNamespace(shape=[7])
yes, no, three, key = lambda: True, lambda: False, lambda: 3, lambda: "b"
sizes, empty, settings = lambda: [5, 6], list, lambda: {"n": 5}
def add(spec): spec["z"] = extra
def add_to_first(specs): add(specs[0])
def extended(spec): return {**spec, "z": extra}
def append(items): items.append(5)
def set_n(config): config.n = 5; return config
def call(function, *args): function(*args)
def call_values(hooks): [hook() for hook in hooks.values()]
def start(hook): hook.start()
def fail(): raise ValueError
def labelled(build): return lambda: extended(build())
def doubled(load): return lambda n: load(2 * n)
def Later(function): return SimpleNamespace(run=function)
class Base:
    def __init__(self): add(self.spec)
class Sized:
    n = 5
"""
#: The wrong specs of the scripts fit this best, so a choice by the data alone would take them.
DATA = survey_of([support.example({"a": 1, "b": 1, "c": 1})]).schema()


def scripts(name):
    _, *parts = Path(__file__).with_name(name).read_text().split("\n=== ")
    return [pytest.param(part.partition("\n")[2], id=part.partition("\n")[0]) for part in parts]


def really_parsed(script):
    parsed = []

    def parse(_, spec):
        parsed.append({key: list(feature.shape) for key, feature in spec.items()})

    tf = SimpleNamespace(
        int64=int,
        io=SimpleNamespace(
            FixedLenFeature=lambda shape, _: SimpleNamespace(shape=shape),
            parse_single_example=parse,
        ),
        data=SimpleNamespace(TFRecordDataset=lambda _: SimpleNamespace(map=lambda f: f(b""))),
    )
    from absl.flags import FLAGS

    exec(OUTSIDE, vars(outside := ModuleType("outside")))
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "outside", outside)
        patch.setattr(sys, "argv", ["train.py"])
        try:
            exec(PRELUDE + script, {"tf": tf, "__name__": "__main__"})
        finally:
            FLAGS.remove_flag_values([name for name in FLAGS if name.startswith("t_")])
    (spec,) = parsed
    return spec


def read(script):
    """None if the reader asks."""
    found = choose(read_specs(PRELUDE + script), None, DATA)
    return {e.key: e.feature.shape for e in found.spec.entries} if found.is_whole else None


@pytest.mark.parametrize("script", scripts("modelled.txt"))
def test_what_is_modelled_is_read_as_python_runs_it(script):
    assert read(script) == really_parsed(script)


@pytest.mark.parametrize("script", scripts("unmodelled.txt"))
def test_what_is_not_modelled_is_never_guessed(script):
    assert read(script) in (None, really_parsed(script))


START = """\
class Box:
    n = 1
box, n, m, sizes, spec, other = Box(), 1, 2, [1], {"a": F()}, {"a": F(2)}
"""
NUMBERS = ["n", "m", "3", "box.n", "len(sizes)", "sizes[-1]", "len(spec)", "outside.three()"]
TESTS = ["outside.yes()", "outside.no()", "n > 1", "'b' in spec", "m == n", "sizes[1:]"]
ACTIONS = [
    *("n = {}", "m += {}", "box.n = {}", "Box.n = {}", "sizes.append({})", "sizes[0] = {}"),
    *("spec['b'] = F({})", "other['c'] = F({})", "sizes = [{}]", "spec = {{'a': F({})}}"),
    *("spec.pop('b', {})", "n, m = m, {}", "spec, other = other, spec", "spec.update(other)"),
    *("other = spec", "other = dict(spec)", "outside.add(other)", "outside.append(sizes)"),
]
#: Loops and functions, so that every way of leaving them has a place.
LEAVING = {
    "for": ["break", "continue"],
    "def": ["return"],
    "try": ["outside.fail()", "raise ValueError"],
}
SHAPES = [
    ("if", "if {test}:\n{0}"),
    ("if", "if {test}:\n{0}\nelse:\n{1}"),
    ("for", "for _ in range(2):\n{0}"),
    ("for", "for _ in outside.sizes():\n{0}"),
    ("for", "for _ in range(2):\n{0}\nelse:\n{1}"),
    ("try", "try:\n{0}\nexcept ValueError:\n{1}"),
    ("if", "try:\n{0}\nfinally:\n{1}"),
    ("def", "def f():\n    global n, m, sizes, spec, other\n{0}\nf()"),
    ("def", "def f():\n    global n, m, sizes, spec, other\n{0}\noutside.call(f)"),
]


def program(random, depth=3, ways_out=()):
    lines = []
    for _ in range(random.randint(1, 3)):
        if depth and random.random() < 0.5:
            kind, shape = random.choice(SHAPES)
            kept = [way for way in ways_out if kind != "def" or way in LEAVING["try"]]
            blocks = [
                program(random, depth - 1, ways) for ways in (kept + LEAVING.get(kind, []), kept)
            ]
            indented = ["    " + block.replace("\n", "\n    ") for block in blocks]
            lines.append(shape.format(*indented, test=random.choice(TESTS)))
        elif ways_out and random.random() < 0.25:
            lines.append(random.choice(ways_out))
        else:
            lines.append(random.choice(ACTIONS).format(random.choice(NUMBERS)))
    return "\n".join(lines)


def whole_program(random):
    result = random.choice(["spec", *(f"{{'a': F({number})}}" for number in NUMBERS[:-1])])
    return f"{START}{program(random)}\nuse({result})"


@settings(max_examples=150)
@given(st.randoms(use_true_random=True).map(whole_program))
def test_no_random_program_is_misread(script):
    assert read(script) in (None, really_parsed(script))

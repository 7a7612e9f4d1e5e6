import ast
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import support
from tfrbrowse.codec.survey import survey_of
from tfrbrowse.errors import UsageError
from tfrbrowse.specs.reading import choosing
from tfrbrowse.specs.reading.settings import parse_settings
from tfrbrowse.specs.reading.specs import read_specs
from tfrbrowse.specs.reading.values import SpecError
from tfrbrowse.specs.writing.source_text import code, list_source, spec_source

INT = "tf.io.FixedLenFeature([], tf.int64)"


def read(source, **values):
    (found,) = read_specs(textwrap.dedent(source), values)
    return found


def shapes(found):
    assert found.is_whole, (found.error, found.needs)
    return {entry.key: entry.feature.shape for entry in found.spec.entries}


def refusal(source):
    try:
        return read(source).error
    except SpecError as error:
        return error


def schema_of(features):
    return survey_of([support.example(features)]).schema()


@pytest.mark.parametrize(
    "source",
    [
        f'{{"a": {INT}}}',
        f'    "a": {INT},\n',
        f'```python\nspec = {{"a": {INT}}}\n```',
        f'!pip install tensorflow\n%load_ext x\nspec = {{"a": {INT}}}',
        f'>>> spec = {{\n...     "a": {INT}}}',
        f'\ufeffspec = {{\r\n "a": {INT}}}\r\n',
        f'return {{"a": {INT}}}',
        f'# spec\n    spec = {{\n  "a": {INT}}}\n    return spec',
        f'```\n    spec = {{"a": {INT}}}\n```',
        f'spec = {{"a": {INT}}}\n    return tf.io.parse_example(record, spec)',
        f'      features={{\n          "a": {INT},\n      }})\n',
        f'def f():\n\xa0 \xa0 return {{"a": {INT}}}',
        f'spec = {{"a": {INT}}}\nprint "spec:", spec',
        'import tensorflow.compat.v1 as t\nx = {"a": t.FixedLenFeature((), t.int64)}',
        "from tensorflow import io, int64\nx = dict(a=io.FixedLenFeature(dtype=int64, shape=[]))",
        'from tensorflow.io import *\nx = {"a": FixedLenFeature([], tf.dtypes.int64)}',
        'from lingvo import compat as tf\nx = {"a": tf.io.FixedLenFeature([], tf.int64)}',
        f'def f(s=1):\n  return {{"a": {INT}}}\nds = ds.map(lambda r: tf.io.parse_example(r, f()))',
        f'x = {{"a": {INT}, "b": {INT}}}\ndel x["b"]',
        f'x = collections.OrderedDict([("a", {INT})])',
    ],
)
def test_a_spec_is_read_as_it_was_pasted(source):
    (entry,) = read_specs(source)[0].spec.entries
    assert (entry.key, entry.feature.shape, entry.feature.dtype) == ("a", [], "int64")


def test_keys_and_shapes_are_worked_out():
    found = read("""
        import math
        SIDE, BANDS = 2 ** 3, ["red", "nir"]
        CONFIG = {"lags": 2}
        def fixed(*shape, dtype=tf.float32):
            return tf.io.FixedLenFeature(list(shape), dtype)
        base = {band.upper(): fixed(SIDE, SIDE // 2) for band in BANDS if band != "nir"}
        spec = {**base, "%s_%02d" % ("x", 1): fixed(math.ceil(2.5))}
        for lag, name in enumerate("ab", 1):
            if lag > CONFIG["lags"]:
                break
            spec["{}/{}".format(name, lag)] = fixed(np.prod([lag, 3]))
        i = 0
        while i < 1:
            spec.update({"w" + str(i): fixed()})
            i += 1
    """)
    assert shapes(found) == {"RED": [8, 4], "x_01": [3], "a/1": [3], "b/2": [6], "w0": []}


BERT = """
    from absl import flags
    import tensorflow as tf
    FLAGS = flags.FLAGS
    flags.DEFINE_integer("max_seq_length", 128, "")

    def input_fn_builder(input_file, seq_length, is_training):
        name_to_features = {
            "input_ids": tf.FixedLenFeature([seq_length + 1], tf.int64),
        }
        if is_training:
            name_to_features["label"] = tf.FixedLenFeature([], tf.int64)

        def _decode_record(record, name_to_features):
            return tf.parse_single_example(record, name_to_features)

        def input_fn(params):
            d = tf.data.TFRecordDataset(input_file)
            return d.map(lambda record: _decode_record(record, name_to_features))
        return input_fn

    def main(_):
        if not FLAGS.do_train:
            raise ValueError("nothing to do")
        fn = input_fn_builder(FLAGS.file, seq_length=FLAGS.max_seq_length, is_training=True)
        for step in range(10 ** 9):
            loss = train(fn)
        while True:
            serve()

    if __name__ == "__main__":
        tf.app.run()
"""


def test_a_training_script_has_the_default_of_its_flag():
    found = read(BERT)
    assert shapes(found) == {"input_ids": [129], "label": []}
    assert found.defaults == {"FLAGS.max_seq_length": 128}


def test_a_training_script_asks_for_a_flag_with_no_default_and_suggests_the_value():
    script = BERT.replace("128", "None")
    found = read(script)
    assert found.needs == {"FLAGS.max_seq_length": 9}
    schema = schema_of({"input_ids": [0] * 65, "label": 1})
    suggested = choosing.suggestions(textwrap.dedent(script), {}, found, schema)
    assert "--set FLAGS.max_seq_length=64" in choosing.question(found, suggested)
    assert shapes(read(script, **suggested)) == {"input_ids": [65], "label": []}


@pytest.mark.parametrize(
    ("spec", "features", "expected"),
    [
        (f'{{f"x{{i}}": {INT} for i in range(n)}}', {f"x{i}": 1 for i in range(7)}, {"n": 7}),
        ('{"x": tf.io.FixedLenFeature([h, w, 3], tf.int64)}', {"x": [0] * 75}, {"h": 5, "w": 5}),
        (f"x = {{'a': {INT}}}\nif on: x['b'] = {INT}", {"a": 1, "b": 1}, {"on": True}),
        (f"x = {{'a': {INT}}}\nif on: x['b'] = {INT}", {"a": 1}, {"on": False}),
        (f"{{name: {INT}}}", {"x": 1}, {"name": None}),
    ],
)
def test_values_are_suggested(spec, features, expected):
    assert choosing.suggestions(spec, {}, read(spec), schema_of(features)) == expected


def test_classes_are_followed():
    found = read("""
        @dataclasses.dataclass
        class Config:
            length: int = 4
        class Decoder(base.Decoder):
            def __init__(self, config=Config(6), masks=False):
                self._keys = {"ids": tf.io.FixedLenFeature([config.length], tf.int64)}
                if masks:
                    self._keys["mask"] = tf.io.VarLenFeature(tf.string)
            def decode(self, record):
                return tf.io.parse_single_example(record, self._keys)
    """)
    assert shapes(found) == {"ids": [6]}


@pytest.mark.parametrize(
    "change",
    [
        f'if args.train:\n    spec["b"] = {INT}',
        f'for key in "b":\n    if not args.train:\n        continue\n    spec[key] = {INT}',
        f'spec.update({{"b": {INT}}} if args.train else {{}})',
        f'keys = []\nif args.train:\n    keys += ["b"]\nfor key in keys:\n    spec[key] = {INT}',
    ],
)
def test_a_key_under_an_unknown_condition_is_asked_about(change):
    source = f'spec = {{"a": {INT}}}\n{change}\ntf.io.parse_example(r, spec)'
    assert list(read_specs(source)[0].needs) == ["args.train"]
    for flag, keys in ("true", ["a", "b"]), ("False", ["a"]):
        found = read_specs(source, parse_settings([f"args.train={flag}"]))[0]
        assert list(shapes(found)) == keys


@pytest.mark.parametrize(
    ("source", "setting", "shape"),
    [
        ("N = 1\nspec = make(N)", "N=3", [3]),
        ("def f(n): return make(n)\nspec = f(n=2 * n)", "n=3", [6]),
        ("def f(n):\n  n += 1\n  return make(n)\nspec = f(unknown())", "n=3", [4]),
        ("sizes.pop()\nspec = make(len(sizes))", "sizes=[1, 2, 3]", [2]),
        ("spec = make(size(1))", "size(1)=3", [3]),
        ("spec = make(2, kind)", "kind=tf.float32", [2]),
        ("from absl import flags\nN = flags.DEFINE_integer('n', 1, '')\nmake(N.value)", "n=3", [3]),
    ],
)
def test_set_gives_a_value_wherever_the_script_reads_it(source, setting, shape):
    make = "def make(size, dtype=tf.int64): return {'a': tf.io.FixedLenFeature([size], dtype)}\n"
    found = read(make + source, **parse_settings([setting]))
    assert (shapes(found), len(found.used_settings)) == ({"a": shape}, 1)
    assert found.spec.entries[0].feature.dtype


def test_several_specs_are_chosen_between():
    specs = read_specs(f'train = {{"a": {INT}}}\ndef load_test():\n  return {{"b": {INT}}}')
    schema = schema_of({"b": 1})
    assert choosing.choose(specs, None, schema).line == 3
    assert [choosing.choose(specs, name, schema).line for name in ("train", "3")] == [1, 3]
    with pytest.raises(UsageError, match=r"train \(line 1\), load_test \(line 3\)"):
        choosing.choose(specs, "other", schema)


def test_reading_runs_nothing(tmp_path):
    target = tmp_path / "written"
    found = read(f"""
        import os, pathlib
        open({str(target)!r}, "w").write("x")
        os.system("touch {target}")
        exec("open({str(target)!r}, 'w')")
        pathlib.Path({str(target)!r}).touch()
        np.save({str(target)!r}, [1])
        tf.io.write_file({str(target)!r}, "x")
        spec = {{"a": {INT}}}
    """)
    assert shapes(found) == {"a": []}
    assert not list(tmp_path.iterdir())


def test_a_long_loop_that_the_spec_needs_is_followed():
    loop = 'keys = []\nfor i in range(3000):\n  keys.append(f"k{i}")'
    source = f"{loop}\nx = {{k: {INT} for k in keys}}"
    assert len(shapes(read(source))) == 3000


@pytest.mark.parametrize(
    ("source", "line", "words"),
    [
        (f'x = 1\nspec = {{"a": {INT}\ny = 2', 2, "Syntax error"),
        (f'x = 1\nspec = {{"a": {INT}}})', 2, "Syntax error"),
        ('x = 1\nspec = {"a": tf.io.FixedLenFeature([size()], tf.int64)}', 2, "`size()` would"),
        ('n = 1 / 0\nspec = {"a": tf.io.FixedLenFeature([n], tf.int64)}', 1, "division by zero"),
        (f'spec = {{}}\nwhile True:\n  spec["a"] = {INT}', 2, "loop is too long"),
        (f'spec = {{f"k{{i}}": {INT} for i in range(10 ** 12) if i < 0}}', 1, "too long"),
        (f'spec = {{f"k{{i}}": {INT} for i in range(10 ** 12)}}', 1, "at most 10,000 keys"),
        (f'spec = {{"a" * 10 ** 12: {INT}}}', 1, "more than 300,000"),
        (f"spec = {{str(9 ** 9 ** 9): {INT}}}", 1, "more than 300,000"),
        (f'spec = {{f"{{1:>9999999999}}": {INT}}}', 1, "more than 300,000"),
        (f'spec = {{"%9999999999d" % 1: {INT}}}', 1, "more than 300,000"),
        (f"a = [1]\nfor i in range(99):\n  a = [a, a]\nspec = {{str(a): {INT}}}", 4, "more than"),
        ('x = {"a": tf.io.FixedLenFeature([10 ** 6, 10 ** 6], tf.int64)}', 1, "at most"),
        ('x = {"a": tf.io.FixedLenFeature([], tf.int64, tf.zeros([10 ** 10]))}', 1, "at most"),
        (f"def f():\n  return f()\nx = {{f(): {INT}}}", 1, "nest too deeply"),
        (f"x = {{1: {INT}}}", 1, "not text"),
        ("from specs import SPEC\ntf.io.parse_example(r, SPEC)", 2, "not built in this file"),
        (f"x = 1\nbase()['a'] = {INT}", 2, "goes into no dict"),
        ("print(1)", None, "No parse spec"),
        ("#" * (2**20 + 1), None, "at most 1 MiB"),
        ("x = " + "-" * 100_000 + "1", None, "nests too deeply"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_cannot_be_read_is_refused_at_its_line(source, line, words):
    error = refusal(source)
    assert (error.line, words in error.cause) == (line, True), error


SCHEMA = """
feature { name: "size" type: INT shape { dim { size: 2 } } presence { min_count: 1 } }
feature { name: "tags" type: BYTES domain: "tags" }
feature { name: "old" type: FLOAT lifecycle_stage: DEPRECATED }
feature { name: "at" type: INT int_domain { min: 0 max: 9 } }
feature { name: "weight" type: FLOAT }
sparse_feature { name: "bag" index_feature { name: "at" } value_feature { name: "weight" } }
string_domain { name: "tags" value: "a" }
"""


def test_a_tfx_schema_is_a_spec():
    assert {entry.key: code(entry.feature) for entry in read(SCHEMA).spec.entries} == {
        "bag": 'tf.io.SparseFeature(["at"], "weight", tf.float32, [10], already_sorted=False)',
        "size": "tf.io.FixedLenFeature([2], tf.int64)",
        "tags": "tf.io.VarLenFeature(tf.string)",
    }
    assert refusal(SCHEMA.replace("INT", "WHOLE", 1)).line == 2


numbered = st.builds(
    lambda head, tail, first, width: [
        f"{head}{n:0{width}d}{tail}" for n in range(first, first + 5)
    ],
    *[st.text("a1{}'\"\\\né", max_size=3)] * 2,
    st.integers(0, 99),
    st.integers(1, 3),
)


@given(st.lists(numbered | st.lists(support.keys, min_size=1), min_size=1, max_size=3))
def test_any_keys_survive_being_written_and_read(groups):
    keys = list(dict.fromkeys(key for group in groups for key in group))
    assert eval(list_source(keys)) == keys
    spec = read_specs(f"x = {{k: {INT} for k in {keys!r}}}")[0].spec
    assert read_specs(spec_source(spec))[0].spec == spec


ATOMS = [INT, "a", "b", "f", "C", "args.n", "'k'", "'%s{}'", "3", "-1", "2.5", "None", "[]", "{}"]
ATOMS += ["tf.int64", "10**99", "b'x'", "range(3)", "spec", "...", "1j", "(1, 'a')", "{1}"]
FORMS = ["({} + {})", "({} * {})", "({} % {})", "({} ** {})", "({} in {})", "({} | {})", "({})[{}]"]
FORMS += [
    "[{}, *({})]",
    "{{{}: {}}}",
    "{{**({}), 'z': {}}}",
    "({})({})",
    "({})(**({}))",
    "({})[{}:]",
]
FORMS += ["[{} for a in {}]", "{{a: {} for a, b in {}}}", "({} if a else {})", "(lambda a={}: {})"]
FORMS += [f"({{}}).{name}({{}})" for name in ("format", "join", "update", "append", "pop", "sort")]
FORMS += [f"{name}({{}}, {{}})" for name in ("zip", "range", "sum", "max", "round", "tf.fill")]
FORMS += [f"tf.io.{kind}({{}}, {{}})" for kind in ("FixedLenFeature", "parse_example")]
FORMS += ["dict({}, k={})", "tf.io.RaggedFeature({}, partitions={})", "sorted({}, key={})"]
STATEMENTS = ["a = {}; b = {}", "a, *b = {}, {}", "spec[{}] = {}", "a += {}; del spec[{}]"]
STATEMENTS += ["for a in {}: spec['k'] = {}", "if {}: b = {}", "while {}: a = {}; break"]
STATEMENTS += ["def f(a, *b, c={}): return {}", "class C({}): a = {}", "C.a = {}; a[0] = {}"]
STATEMENTS += ["with {} as a: raise {}", "a: {} = {}", "a = {}; continue; {}", "a = {}; return {}"]


def filled(forms, parts):
    return st.builds(str.format, st.sampled_from(forms), parts, parts)


expressions = st.recursive(st.sampled_from(ATOMS), lambda inner: filled(FORMS, inner), max_leaves=6)
programs = st.lists(filled(STATEMENTS, expressions), max_size=6).map(
    lambda lines: "\n".join([f"spec = {{'a': {INT}}}; a = [1]; b = 'x'", *lines])
)


@settings(max_examples=300)
@given(programs | st.text() | st.text('feature {}:"name\n1').map(lambda text: SCHEMA + text))
def test_fuzzed_source_gives_a_spec_or_our_own_error(source):
    try:
        specs = read_specs(source)
    except SpecError as error:
        assert error.cause
        return
    for found in specs:
        ast.parse(spec_source(found.spec))


def test_partial_binds_the_arguments_of_features_and_parsers():
    found = read("""
        from functools import partial
        ints = partial(tf.io.FixedLenSequenceFeature, dtype=tf.int64)
        fields = {"a": ints([2])}
        data.map(partial(tf.io.parse_single_sequence_example, sequence_features=fields))
    """)
    assert shapes(found) == {"a": [2]}
    assert [(entry.section, entry.feature.dtype) for entry in found.spec.entries] == [
        ("sequence", "int64")
    ]

import math
import operator
import pickle
import subprocess
import sys
from collections import Counter
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import support
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.errors import UsageError
from tfrbrowse.expressions.syntax import key_source, value_source
from tfrbrowse.pipeline.job import Job

NAN = math.nan
RECORDS = [
    ({"label": 3, "score": 0.1, "caption": "a cat", "ids": [1, 2, 3], "tags": ["cat", "dog"]}, {}),
    ({"label": 1, "score": NAN, "caption": "Dogs é", "ids": [7], "tags": ["category"]}, {}),
    ({"label": 2**62 + 1, "score": -2.5, "caption": b"\xffcat", "ids": ("int64", [])}, {}),
    ({"label": None, "odd key": 1, "a/b": 8, "a": 6, "b": 3, "mixed": "7", "class": 1}, {}),
    ({"box/lo": [0.1, 0.9], "box/hi": [0.5, 0.2], "mixed": 7, "x-y.z": 2}, {}),
    (
        {"box/lo": [0.1, 0.2], "box/hi": [0.5, 1.5], "ids": [1, 2]},
        {"walk": [[1, 2], [3]], "a": [9]},
    ),
    ({}, {"walk": []}),
]
PAYLOADS = [support.sequence_example(c, s) if s else support.example(c) for c, s in RECORDS]


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return Dataset([str(support.write(tmp_path_factory.mktemp("f") / "a.tfrecord", PAYLOADS))])


def matches(text, dataset, payloads=PAYLOADS):
    compiled = pickle.loads(pickle.dumps(Job(dataset).selecting(where=text).steps[0]))
    return compiled.matches(Chunk(payloads), Counter())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("label == 3 and len(ids) > 2", [0]),
        ("label == 3 | label == 1 & ~(score > 0)", [0, 1]),
        ("label != 3", [1, 2, 3, 4, 5, 6]),
        ("1 <= label < 3", [1]),
        ("label == 4611686018427387905", [2]),
        ("label == 4611686018427387904", []),
        ("label < 1e30 and label < 99999999999999999999", [0, 1, 2]),
        ("label in [1, 2.0, 3]", [0, 1]),
        ("label not in (1, None)", [0, 2]),
        ("label is None", [3, 4, 5, 6]),
        ("has(label) and label == null", [3]),
        ("label % 2 == 1 and -label > -2", [1]),
        ("label // 2 == 1 and label**2 == 9 and -label//2 == -2", [0]),
        ("label ** -1 == 1 or score ** 2 == 6.25 or label // 0 == 0", [1, 2]),
        ("score == 0.1", [0]),
        ("score > 0.1", []),
        ("score in [7.5, 0.1, 1e50, 3, 4]", [0]),
        ("label in [0.5, 3.0] or caption in ['', 'Dogs é']", [0, 1]),
        ("score * 2 == 0.2", []),
        ("float32(score * 2) == 0.2", [0]),
        ("score == score", [0, 2]),
        ("isnan(score) or abs(score) > 2", [1, 2]),
        ('"cat" in caption', [0, 2]),
        ('"cat" in tags', [0]),
        ('contains(tags, "cat")', [0, 1]),
        ('caption in ["a cat", "x"]', [0]),
        (r'matches(caption, "^\w+ cat$")', [0]),
        ('caption.str.contains("(?i)dog") and caption.startswith("D")', [1]),
        ('"dog" in lower(caption)', [1]),
        (r'caption == b"\xffcat"', [2]),
        ("len(caption[0]) == 6 and size(caption) == 7", [1]),
        ("ids == 7", [1]),
        ("ids == [1, 2]", [5]),
        ("ids == []", [2]),
        ("not ids and ids is not None", [2]),
        ("2 in ids", [0, 5]),
        ("label in ids", [0]),
        ("ids[-1] == 3 or ids[5] == 1", [0]),
        ("sum(ids[1:]) == 5", [0]),
        ("sum(ids) == 0", [2]),
        ("mean(ids) == 1.5", [5]),
        ("all(ids < 3)", [2, 5]),
        ("any(ids > mean(ids))", [0, 5]),
        ("any(box/lo > box/hi)", [4]),
        ("max(box/hi) > 1.0", [5]),
        ("0.9 in box/lo", [4]),
        ("box/lo[:1] == box/lo[0:1]", [4, 5]),
        ("`odd key` == 1 and class == 1", [3]),
        ("a/b == 8 and a / b == 2 and a/2 == 3 and a-b == 3", [3]),
        ("x-y.z == 2", [4]),
        ("mixed == 7", [4]),
        ('mixed in [7, "7"]', [3, 4]),
        ('dtype(mixed) == "bytes"', [3]),
        ("len(walk) == 2 and walk[0][1] == 2 and walk[1] == 3 and max(walk) == 3", [5]),
        ("walk == [[1, 2], [3]] and any(lens(walk) != 2)", [5]),
        ("len(walk) == 0 and walk is not None", [6]),
        ("steps(a) == 9", [5]),
        ("label % 2**32 == 1 and label > 2**62", [2]),
        ("label * 4 == 2**64 + 4 and label * 4 > 0 and -label * 8 < -2**65", [2]),
        ("label == 2.0**62 or label in [4611686018427387904.0]", []),
        ("label > 2.0**62 and label / label == 1 and sum([label, label, label]) > 2**63", [2]),
        ("max(box/hi - box/lo) > 1", [5]),
        ("sum(ids > 1) == 2 and len(lower(caption)) == 5", [0]),
        ("any(ids > 2 or box/hi > 1)", [0, 1, 5]),
        ("any(ids != 7)", [0, 5]),
        ("all(ids != box/lo[0])", [5]),
        ("any(ids != box/lo[0])", [5]),
        ("int(mixed) == 7", [3, 4]),
        ("(ids[0] if label == 3 else 0) == 1", [0]),
        ("True", list(range(7))),
    ],
)
def test_meaning(dataset, text, expected):
    assert matches(text, dataset) == expected
    alone = [row for row, payload in enumerate(PAYLOADS) if matches(text, dataset, [payload])]
    assert alone == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("lable == 3", "Did you mean label?"),
        ("box/low > 0", "Did you mean box/lo?"),
        ("caption == cat", "Put text in quotes"),
        ('label == "3"', "compares an integer with text"),
        ('label in ["3"]', "compares an integer with text"),
        ("max(caption) > 1", "needs a number, and has text"),
        ("box/lo > 0", "any(box/lo == ...)"),
        ("label = 3", "Write =="),
        ("label ==", "ends too soon"),
        ("label == 3 4", "column 12"),
        ("lenn(ids) > 1", "Did you mean len?"),
        ('matches(caption, "(")', "missing )"),
        ("score == nan", "isnan"),
        ("any(i > 1 for i in ids)", "no loops"),
        ("__import__('os').system('true')", "no function system"),
        ("(" * 300 + "1" + ")" * 300, "Filter"),
        ("not " * 20_000 + "label", "nests"),
        ("label" + "+1" * 20_000, "nests"),
        ("1" * 100_001, "limit"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_filter_gets_its_cause(cli, dataset, text, cause):
    ran = cli("count", dataset.paths[0], "--where", text)
    assert (ran.status, ran.out) == (2, "")
    assert cause in ran.err and ran.err.count("\n") == 1


def test_a_key_too_rare_for_the_sample_is_found(cli, tmp_path):
    records = [{"n": n} for n in range(6000)]
    records[4321]["rare"] = 1.5
    path = support.write(tmp_path / "a.tfrecord", records)
    assert support.lines(cli("cat", path, "-w", "rare > 1", "-k", "n").out) == [{"n": [4321]}]
    assert cli("cat", path, "-w", "rarer > 1").status == 2


@given(support.keys, st.binary(max_size=6) | st.text(max_size=6).map(str.encode))
def test_any_key_and_value_can_be_spelt(tmp_path, key, value):
    payloads = [support.example({key: value + b"x"}), support.example({key: value})]
    dataset = Dataset([str(support.write(tmp_path / "a.tfrecord", payloads))])
    assert matches(f"{key_source(key)} == {value_source(value)}", dataset, payloads) == [1]


# The reference: each filter is drawn together with a plain function of one record.
INTS = st.integers(-2, 3)
FLOATS = st.sampled_from([0.1, 0.5, -1.0, 2.0, 1e-3])
WORDS = st.sampled_from(["", "a", "ab", "b", "é"])
ORDERS = {"==": operator.eq, "<": operator.lt, ">=": operator.ge, "<=": operator.le}
VALUES = {
    "i": ("int64", INTS, INTS),
    "f/x": ("float", FLOATS | st.sampled_from([NAN, math.inf]), FLOATS),
    "s": ("bytes", WORDS, WORDS),
}
records = st.fixed_dictionaries(
    {},
    optional={
        key: st.none() | st.tuples(st.just(dtype), st.lists(stored, max_size=3))
        for key, (dtype, stored, _) in VALUES.items()
    },
)


def stored(value):
    return np.float32(value) if isinstance(value, float) else value


@st.composite
def comparisons(draw):
    key, order = draw(st.sampled_from(list(VALUES))), draw(st.sampled_from(list(ORDERS)))
    written, index = draw(VALUES[key][2]), draw(st.integers(-3, 2))

    def fits(value):
        return ORDERS[order](stored(value), stored(written))

    test = f"{order} {written!r}"
    forms = {
        f"{key} {test}": lambda v: len(v) == 1 and fits(v[0]),
        f"{key}[{index}] {test}": lambda v: -len(v) <= index < len(v) and fits(v[index]),
        f"any({key}[{index}:] {test})": lambda v: any(map(fits, v[index:])),
        f"all({key} {test})": lambda v: all(map(fits, v)),
        f"len({key}) {order} {index}": lambda v: ORDERS[order](len(v), index),
        f"{written!r} in {key}": lambda v: written in v,
        f"{key} == [{written!r}, {written!r}]": lambda v: v == [written] * 2,
    }
    if key != "s":
        forms[f"max({key}) {test}"] = lambda v: (
            any(x == x for x in v) and fits(max(x for x in v if x == x))
        )
    text = draw(st.sampled_from([*forms, f"{key} is None"]))
    if text not in forms:
        return text, lambda record: record.get(key) is None
    return text, lambda record: key in record and forms[text]((record[key] or (None, []))[1])


def combined(parts):
    return st.one_of(
        st.builds(lambda a: (f"not ({a[0]})", lambda r: not a[1](r)), parts),
        st.builds(
            lambda a, b: (f"({a[0]}) and ({b[0]})", lambda r: a[1](r) and b[1](r)), *[parts] * 2
        ),
        st.builds(
            lambda a, b: (f"({a[0]}) or ({b[0]})", lambda r: a[1](r) or b[1](r)), *[parts] * 2
        ),
    )


@pytest.fixture(scope="module")
def typed(tmp_path_factory):
    rows = [{"i": [1] * n, "f/x": [1.0] * n, "s": ["a"] * n} for n in (1, 2)]
    return Dataset([str(support.write(tmp_path_factory.mktemp("f") / "b.tfrecord", rows))])


@settings(max_examples=150)
@given(st.recursive(comparisons(), combined, max_leaves=3), st.lists(records, max_size=8))
def test_filters_agree_with_plain_python(typed, drawn, rows):
    text, reference = drawn
    expected = [row for row, record in enumerate(rows) if reference(record)]
    assert matches(text, typed, list(map(support.example, rows))) == expected


NUMBERS = st.sampled_from([0, 1, 0.1, -0.0, 2**24 + 1, 2**53 + 1, 2.0**53, 1e39, 2**64, 3.4e38])
simple = st.builds(
    "{} {} {!r}".format, st.sampled_from(["i", "f"]), st.sampled_from([*ORDERS, "!=", ">"]), NUMBERS
)
numbers = st.fixed_dictionaries(
    {
        "i": st.sampled_from([0, 1, 2**24, 2**53, 2**53 + 1, 2**63 - 1]),
        "f": st.sampled_from([0.0, 0.1, 1.0, 2.0**24, 2.0**53, 3.4e38, NAN, math.inf]),
    }
)


@pytest.fixture(scope="module")
def numeric(tmp_path_factory):
    return Dataset([str(support.write(tmp_path_factory.mktemp("f") / "c", [{"i": 1, "f": 1.0}]))])


@settings(max_examples=100)
@given(simple, st.sampled_from(["and", "or"]), simple, st.lists(numbers, min_size=1, max_size=12))
def test_the_shortcut_agrees_with_the_evaluator(numeric, first, join, second, rows):
    text, payloads = f"{first} {join} {second}", list(map(support.example, rows))
    assert matches(text, numeric, payloads) == matches(f"not not ({text})", numeric, payloads)


def test_a_simple_filter_imports_no_numpy(numeric):
    script = "import sys, tfrbrowse; print(tfrbrowse.count(sys.argv[1], where='i == 1'))"
    script += "; print({'numpy', 'pyarrow', 'polars'} & {*sys.modules})"
    printed = subprocess.check_output([sys.executable, "-c", script, numeric.paths[0]], text=True)
    assert printed.split() == ["1", "set()"]


def test_records_that_a_filter_cannot_read_are_told(cli, tmp_path):
    latin = support.example({"label": 1, "cafe": 1}).replace(b"cafe", b"caf\xe9")
    ran = cli("count", support.write(tmp_path / "a", [{"label": 1}, latin]), "-w", "label == 1")
    assert ran.out == "1\n" and "1 record could not be read" in ran.err


ATOMS = [
    "label",
    "score",
    "caption",
    "ids",
    "tags",
    "walk",
    "mixed",
    "a",
    "0",
    "-1",
    "1e999",
    "2.5",
]
ATOMS += ["9" * 30, '"a"', 'b"\\xff"', "None", "True", "[]", "1j", "...", "{}", "`", "'\\ud800'"]
SHAPES = [
    f"({{}} {op} {{}})"
    for op in [
        "==",
        "!=",
        "<",
        "in",
        "is",
        "and",
        "or",
        "+",
        "-",
        "*",
        "/",
        "//",
        "%",
        "**",
        "@",
        "^",
        "if",
    ]
]
SHAPES += [
    f"{f}({{}})"
    for f in ["len", "min", "sum", "mean", "any", "all", "has", "dtype", "steps", "lens", "abs"]
]
SHAPES += [f"{f}({{}})" for f in ["isnan", "lower", "size", "not", "-"]]
SHAPES += ["matches({}, {})", "contains({}, {})", "{}.endswith({})", "{}[{}]", "{}[{}:]"]
SHAPES += ["[{}, {}]", "{} in [{}]", "{} == [{}]", "0 < {} < {}", "{}[0]", "{}.{}", "{}({})"]
expressions = st.recursive(
    st.sampled_from(ATOMS),
    lambda parts: st.builds(str.format, st.sampled_from(SHAPES), parts, parts),
    max_leaves=6,
)


@settings(max_examples=400)
@given(expressions | st.text(min_size=1, max_size=20))
def test_only_our_own_errors_come_out(dataset, text):
    with suppress(UsageError):
        assert set(matches(text, dataset)) <= set(range(len(PAYLOADS)))


@pytest.mark.parametrize("where", ["n == 1 or 2", 's == "a" or "b"', "n == 1, n == 2"])
def test_a_filter_with_a_part_that_always_holds_is_refused(cli, tmp_path, where):
    path = support.write(tmp_path / "a.tfrecord", [{"n": 3, "s": "c"}])
    ran = cli("count", path, "-w", where)
    assert (ran.status, ran.out) == (2, "")


def test_a_key_may_be_a_list_in_some_records_and_a_feature_list_in_others(cli, tmp_path):
    records = [{"said": ["a", "b"]}, support.sequence_example({}, {"said": [None, ["b"]]})]
    path = support.write(tmp_path / "a.tfrecord", records)
    assert cli("count", path, "-w", '"b" in said').out == "2\n"
    first, second = support.lines(cli("cat", path, "--put", "said=upper(said)").out)
    assert (first["said"], second["sequence"]["said"]) == (["A", "B"], [None, ["B"]])

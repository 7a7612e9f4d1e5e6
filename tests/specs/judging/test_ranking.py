"""Specs for TensorFlow Ranking's three layouts, and specs for records of another kind."""

import pytest

import tfrbrowse
from tests.support import example, sequence_example, write

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SCRIPT = """\
import tensorflow as tf, tensorflow_ranking as tfr
context = {{"query": tf.io.FixedLenFeature([1], tf.{query})}}
items = {{"relevance": tf.io.FixedLenFeature([1], tf.{relevance})}}
data = tfr.data.build_ranking_dataset("data.tfrecord", tfr.data.{layout}, 2, context, items)
"""
LAYOUTS = ["ELWC", "EIE", "SEQ"]


def field(number, payload):
    return bytes([number << 3 | 2, len(payload)]) + payload


def ranking_list(layout, grades):
    context, items = example({"query": "q"}), [example({"relevance": grade}) for grade in grades]
    if layout == "ELWC":
        return b"".join(field(1, item) for item in items) + field(2, context)
    if layout == "EIE":
        return example({"serialized_context": [context], "serialized_examples": items})
    return sequence_example({"query": "q"}, {"relevance": [[grade] for grade in grades]})


@pytest.fixture
def check(tf, tmp_path):
    def check(records, source):
        (tmp_path / "train.py").write_text(source)
        data = write(tmp_path / "data.tfrecord", records)
        return tfrbrowse.check(data, spec=tmp_path / "train.py")

    return check


def script(layout, query="string", relevance="int64, -1"):
    return SCRIPT.format(layout=layout, query=query, relevance=relevance)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_context_and_the_items_are_each_judged(check, layout):
    records = [ranking_list(layout, grades) for grades in ([1, 0], [2, 0, 1])]
    good = check(records, script(layout))
    assert (good.verdict, good.checked, good.warnings) == ("ok", 2, [])

    bad = check(records, script(layout, query="int64", relevance="float32, -1"))
    found = {(problem.key, problem.line, problem.count) for problem in bad.problems}
    assert (bad.failed, found) == (2, {("query", 2, 2), ("relevance", 3, 2)})
    assert '"relevance": tf.io.FixedLenFeature([1], tf.int64, default_value=-1)' in bad.fixed_spec


@pytest.mark.parametrize("stored", LAYOUTS)
@pytest.mark.parametrize("parsed", LAYOUTS)
def test_only_the_stored_layout_passes(check, stored, parsed):
    report = check([ranking_list(stored, [1, 0])], script(parsed, query='string, ""'))
    assert bool(report) == (stored == parsed)
    assert report or report.problems[0].fix == f"Parse them as tfr.data.{stored}."


@pytest.mark.parametrize("layout", ["ELWC", "EIE"])
def test_padding_needs_a_default(check, layout):
    source = script(layout, relevance="int64")
    assert check([ranking_list(layout, [1, 0])] * 2, source)
    uneven = check([ranking_list(layout, [1, 0]), ranking_list(layout, [1])], source)
    assert (uneven.problems[0].record, "padded" in uneven.problems[0].cause) == (1, True)
    assert not check([ranking_list(layout, [1, 0])], source.replace("items)", "items, 5)"))


@pytest.mark.parametrize("layout", ["ELWC", "EIE"])
def test_a_spec_for_examples_does_not_pass_on_lists(check, layout):
    spec = '{"relevance": tf.io.VarLenFeature(tf.int64)}'
    (problem,) = check([ranking_list(layout, [1, 0])], spec).problems
    assert f"tfr.data.{layout}" in problem.fix


@pytest.mark.parametrize("feature", ["VarLenFeature(tf.int64)", "FixedLenFeature([], tf.int64)"])
def test_other_messages_need_their_own_type(check, feature):
    report = check([field(5, b"name")] * 2, f'{{"a": tf.io.{feature}}}')
    (problem,) = report.problems
    assert (report.verdict, "their own message type" in problem.fix) == ("fail", True)


def test_a_key_in_another_file_is_placed_there(check, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "inputs.py").write_text('\nSPEC = {"b": tf.io.FixedLenFeature([], tf.int64)}')
    report = check([{"a": 1}], "import inputs\ntf.io.parse_example(record, inputs.SPEC)")
    assert "error: b (line 2 of inputs.py)" in str(report)

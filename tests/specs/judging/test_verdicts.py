import json

import pytest
from google.protobuf import text_format
from hypothesis import given, settings
from hypothesis import strategies as st

import tfrbrowse
from tests import support
from tests.support import example, sequence_example, write
from tfrbrowse.codec.decode import decode
from tfrbrowse.codec.survey import survey_of
from tfrbrowse.errors import UsageError
from tfrbrowse.records import protos

CASES = support.SHARED / "spec-cases.json"
INT = "tf.io.FixedLenFeature([], tf.int64)"


@pytest.fixture
def check(cli, tmp_path):
    def run(records, source, *options):
        (tmp_path / "spec.py").write_text(source)
        data = write(tmp_path / "data.tfrecord", records)
        ran = cli("check", data, "--spec", tmp_path / "spec.py", "--json", *options)
        report = json.loads(ran.out)
        assert ran.status == (report["verdict"] != "ok")
        return report

    return run


def parser(tf, context, sequence=None):
    if sequence is None:
        return lambda record: tf.io.parse_single_example(record, context)
    return lambda record: tf.io.parse_single_sequence_example(record, context, sequence)


def failing(tf, records, *spec):
    """The records that TensorFlow fails, one at a time."""
    rows = []
    for row, record in enumerate(records):
        try:
            parsed = parser(tf, *spec)(record)
            for tensor in tf.nest.flatten(parsed):
                if isinstance(tensor, tf.RaggedTensor):
                    tensor._to_variant()  # As leaving a dataset's map does.
        except (tf.errors.InvalidArgumentError, ValueError):
            rows.append(row)
    return rows


def assert_passes(tf, source, records):
    names = {"tf": tf}
    exec(source, names)
    spec = [names[n] for n in ("features", "context_features", "sequence_features") if n in names]
    assert failing(tf, records, *spec) == []


@pytest.mark.skipif(not CASES.exists(), reason="spec-cases.json is not in ../shared")
@pytest.mark.parametrize(
    "case", json.loads(CASES.read_text()) if CASES.exists() else [{}], ids=lambda c: c.get("name")
)
def test_known_cases(tf, check, case):
    message = protos.Example if case["kind"] == "example" else protos.SequenceExample
    records = [text_format.Parse(text, message()).SerializeToString() for text in case["records"]]
    report = check(records, case["spec"])
    first = (report["problems"] or [{"key": None, "record": None}])[0]
    # TensorFlow finds no fault in no records, but nothing was checked, so that is no pass.
    assert report["verdict"] == ("fail" if case["name"] == "no-records" else case["verdict"])
    assert (first["key"], first["record"]) == (case["key"], case["record"])
    if report["fixed_spec"]:
        assert_passes(tf, report["fixed_spec"], records)
    else:
        assert case["verdict"] == "ok" or "mixed types" in first["fix"]


def test_every_problem_is_reported_in_one_go(tf, check):
    records = [
        example({"label": 1, "ids": [0] * (2 + row % 3), "mass": 0.5, "ok": 1} | extra)
        for row, extra in enumerate([{"note": "a"}] * 3 + [{}] * 2)
    ]
    report = check(
        records,
        f"""{{
            "note": tf.io.FixedLenFeature([], tf.string),
            "ids": tf.io.FixedLenFeature([2], tf.int64),
            "lable": {INT},
            "mass": tf.io.FixedLenFeature([], tf.float64),
            "ok": tf.io.FixedLenFeature([1], tf.int64, default_value=[7]),
        }}""",
    )
    found = [(p["key"], p["line"], p["record"], p["count"]) for p in report["problems"]]
    assert found == [("mass", 5, None, 0), ("lable", 4, 0, 5), ("ids", 3, 1, 3), ("note", 2, 3, 2)]
    assert "2 records hold 3 and 1 holds 4" in report["problems"][2]["cause"]
    assert '"ok": tf.io.FixedLenFeature([1], tf.int64, default_value=[7])' in report["fixed_spec"]
    assert_passes(tf, report["fixed_spec"], records)


@pytest.mark.parametrize(
    ("feature", "words"),
    [
        ("tf.io.FixedLenSequenceFeature(((None,), tf.int64))", "parenthesis is misplaced"),
        ("tf.io.FixedLenSequenceFeature((None,), tf.int64)", "has the shape ()"),
        ("(tf.io.FixedLenSequenceFeature([], tf.int64),)", "stray comma"),
        ("tf.io.FixedLenSequenceFeature(tf.int64)", "the shape is missing"),
        ("tf.io.FixedLenSequenceFeature([], tf.int64, default=0)", "no `default`"),
        ("tf.io.FixedLenSequenceFeature([4 / 2], tf.int64)", "not a list of integers"),
        ("tf.io.VarLenFeature([], tf.int64)", "is given more"),
        ("tf.io.RaggedFeature(int)", "not int"),
        (INT, "is for the context"),
    ],
)
def test_slips_of_the_pen_are_named_and_fixed(tf, check, feature, words):
    records = [sequence_example({"id": 1}, {"tokens": [1, 2, 3]})]
    report = check(records, f'sequence_features = {{"tokens": {feature}}}')
    assert (report["verdict"], words in report["problems"][0]["cause"]) == ("invalid", True)
    assert '"tokens"' in report["fixed_spec"]
    assert_passes(tf, report["fixed_spec"], records)


def test_swapped_context_and_sequence_are_swapped_back(tf, check):
    records = [sequence_example({"id": 1}, {"tokens": [1, 2, 3]})]
    steps = "tf.io.FixedLenSequenceFeature([], tf.int64)"
    source = f'tf.io.parse_single_sequence_example(r, {{"tokens": {steps}}}, {{"id": {INT}}})'
    assert check(records, source)["fixed_spec"] == (
        f'context_features = {{\n    "id": {INT},\n}}\n'
        f'sequence_features = {{\n    "tokens": {steps},\n}}\n'
    )


def test_a_rare_key_is_no_warning_but_an_absent_one_is(check):
    records = [{"a": 1}] * 1500 + [{"a": 1, "rare": 1}] + [{"a": 1}] * 1500
    source = '{key: tf.io.VarLenFeature(tf.int64) for key in ["rare", "never"]}'
    assert [warning["key"] for warning in check(records, source)["warnings"]] == ["never"]
    assert "no records" in check([], source)["warnings"][0]["cause"]


def test_records_are_numbered_across_files_and_selections(cli, tmp_path):
    (tmp_path / "spec.py").write_text(f'{{"a": {INT}}}')
    one = write(tmp_path / "1.tfrecord", [{"a": 1}] * 3)
    two = write(tmp_path / "2.tfrecord", [{"a": 1}, {"a": [1, 2]}, b"\xff\xff", {"b": 1}], "gzip")

    def problems(*options):
        ran = cli("check", one, two, "--spec", tmp_path / "spec.py", "--json", *options)
        return [(p["key"], p["record"], p["count"]) for p in json.loads(ran.out)["problems"]]

    assert problems() == [("a", 4, 2), (None, 5, 1)]
    assert problems("-r", "0,6") == [("a", 6, 1)]


def test_odd_encodings_get_tensorflows_verdict_and_not_protobufs(tf, tmp_path):
    def record(feature):
        entry = b"\n\x01a\x12" + bytes([len(feature)]) + feature
        return b"\n" + bytes([len(entry) + 2]) + b"\n" + bytes([len(entry)]) + entry

    two_runs = record(b"\x1a\x06\n\x01\x01\n\x01\x02")
    no_kind_last = example({"a": 1}) + example({"a": None})
    records = [example({"a": [1, 2]}), two_runs, no_kind_last, example({"a": 1})]
    data = write(tmp_path / "data.tfrecord", records)
    for shape in [], [2]:
        spec = {"a": tf.io.FixedLenFeature(shape, tf.int64)}
        rows, report = failing(tf, records, spec), tfrbrowse.check(data, spec)
        assert (report.failed, report.problems[0].record) == (len(rows), rows[0])


def test_the_api_takes_real_objects(tf, tmp_path):
    data = write(tmp_path / "data.tfrecord", [{"a": [1, 2]}, {}])
    good = {"a": tf.io.FixedLenFeature(tf.TensorShape([2]), "int64", tf.zeros([2], tf.int64))}
    assert tfrbrowse.check(data, good)
    report = tfrbrowse.check([data], {"a": tf.io.FixedLenFeature([2], tf.int64)})
    assert not report
    assert "FAIL: 1 of 2 records fails" in str(report)
    with pytest.raises(UsageError, match="as a dict"):
        tfrbrowse.check(data, "spec.py")


@pytest.mark.parametrize(
    ("source", "status", "words"),
    [
        ("x = (", 1, "spec.py: line 1: Syntax error"),
        ('{"a": tf.io.FixedLenFeature([args.n], tf.int64)}', 2, "suggests --set args.n=3"),
    ],
)
def test_a_spec_that_cannot_be_read_gets_one_line(cli, tmp_path, source, status, words):
    (tmp_path / "spec.py").write_text(source)
    data = write(tmp_path / "data.tfrecord", [{"a": [1, 2, 3]}])
    ran = cli("check", data, "--spec", tmp_path / "spec.py")
    assert (ran.status, ran.out, ran.err.count("\n"), words in ran.err) == (status, "", 1, True)


@pytest.mark.parametrize(
    ("data", "schema"),
    [
        ("tfx-penguin.gz", "tfx-penguin.schema.pbtxt"),
        ("tfx-sequence.gz", "tfx-sequence.schema.pbtxt"),
    ],
)
def test_real_tfx_schemas_parse_their_data(cli, corpus, data, schema):
    assert cli("check", corpus / data, "--spec", corpus / schema).out.startswith("OK: All")


def test_a_real_tfx_schema_that_disagrees_with_its_data(cli, corpus):
    taxi = corpus / "tfx-taxi"
    report = json.loads(cli("check", taxi / "*.gz", "--spec", taxi / "schema.pbtxt", "--json").out)
    stored = next(entry for entry in support.manifest() if "tfx-taxi" in entry["file"])["context"]
    assert [stored[problem["key"]]["dtype"] for problem in report["problems"]] == ["float"] * 3


@given(st.lists(support.payloads | st.binary(max_size=6), max_size=40))
def test_the_survey_agrees_with_decoding(payloads):
    assert survey_of(payloads).schema() == decode(payloads).schema()


counts = st.integers(0, 3)
stored = st.one_of(
    *[counts.map(lambda n: ("int64", [1] * n))] * 4,
    counts.map(lambda n: ("float", [0.5] * n)),
    counts.map(lambda n: ("bytes", [b"x"] * n)),
    st.none(),
)
names = st.sampled_from("abc")
contexts = st.dictionaries(names, stored)
records = contexts.map(example) | st.builds(
    sequence_example, contexts, st.dictionaries(names, st.lists(stored, max_size=2))
)


@st.composite
def features(draw, tf, place):
    dtype = draw(st.sampled_from([tf.int64] * 4 + [tf.float32, tf.string]))
    shape = draw(st.sampled_from([[], [1], [2], [1, 3]]))
    filler = {tf.int64: 0, tf.float32: 0.0, tf.string: ""}[dtype]
    ragged = tf.io.RaggedFeature
    choices = [tf.io.VarLenFeature(dtype), ragged(dtype)]
    if place == "list":
        choices += [tf.io.FixedLenSequenceFeature(shape, dtype, flag) for flag in (False, True)] * 2
    else:
        defaults = None, tf.constant(filler, dtype, shape)
        choices += [tf.io.FixedLenFeature(shape, dtype, default) for default in defaults] * 2
    if place == "example":
        choices += [
            tf.io.FixedLenSequenceFeature(shape, dtype, allow_missing=True),
            ragged(dtype, partitions=[ragged.UniformRowLength(2)]),
            ragged(dtype, partitions=[ragged.RowLengths("c")]),
        ]
    return choices[draw(st.integers(0, len(choices) - 1))]


@settings(max_examples=80)
@given(st.data(), st.lists(records, min_size=1, max_size=6), st.booleans())
def test_the_verdict_is_that_of_tensorflow_on_each_record(
    tf, tmp_path, data, payloads, is_sequence
):
    def section(place):
        return data.draw(st.dictionaries(st.sampled_from("ab"), features(tf, place), min_size=1))

    spec = [section("context"), section("list")] if is_sequence else [section("example")]
    if not is_sequence and data.draw(st.integers(0, 5)) == 5:
        spec = [{"bag": tf.io.SparseFeature("a", "b", tf.int64, 5)}]
    report = tfrbrowse.check(write(tmp_path / "data.tfrecord", payloads), *spec)
    if report.verdict == "invalid":
        with pytest.raises(ValueError):
            parser(tf, *spec)(b"")
        return
    assert report.failed == len(failing(tf, payloads, *spec))
    expected = []
    for index, features_by_key in enumerate(spec):
        for key, feature in features_by_key.items():
            alone = [{key: feature} if i == index else {} for i in range(len(spec))]
            if rows := failing(tf, payloads, *alone):
                expected.append((rows[0], key, len(rows)))
    assert sorted((p.record, p.key, p.count) for p in report.problems) == sorted(expected)
    if report.fixed_spec:
        assert_passes(tf, report.fixed_spec, payloads)


def test_keys_narrow_the_spec_and_a_misspelt_setting_is_reported(cli, tmp_path):
    (tmp_path / "spec.py").write_text(f'SIZE = 1\nx = {{"a": {INT}, "b": {INT}, "c": {INT}}}')
    data = write(tmp_path / "data.tfrecord", [{"a": 1, "b": 2, "c": 0.5, "d": 1}])
    command = ["check", data, "--spec", tmp_path / "spec.py"]
    assert [cli(*command, "-k", key).status for key in "acd"] == [0, 1, 2]
    assert "--set SIZ_E does nothing" in cli(*command, "--set", "SIZ_E=2").err
    assert cli(*command, "--set", "SIZE=2").err == ""

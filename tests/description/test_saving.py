"""The file of `schema --save`: what it says, how it is found, and what a mistake in it gets."""

import json
from pathlib import Path

import pytest
from google.protobuf import text_format

import tfrbrowse
from tests import support
from tests.description import days

VERSION_1 = Path(__file__).parent / "data" / "version-1.yaml"


def described(cli, *arguments):
    ran = cli("schema", *arguments, "--json")
    assert ran.status == 0, ran.err
    return json.loads(ran.out)


@pytest.fixture
def data(tmp_path):
    return support.write(tmp_path / "a.tfrecord", days.records(days.day(0, 60)))


def test_a_file_of_version_1_is_read(cli, tmp_path):
    record = {"pixels": bytes(48), "label": 1, "objects/box": [0.1, 0.1, 0.5, 0.5], "no": 3}
    path = support.write(tmp_path / "a.tfrecord", [support.sequence_example(record, {"t": [1]})])
    report = described(cli, path, "--schema", VERSION_1)
    keys = report["context"]
    assert (keys["pixels"]["shape"], keys["no"]["role"]) == ([4, 4, 3], "id")
    assert keys["label"]["content"] == "2 classes: cat, dog"
    assert report["groups"] == {"objects": ["objects/box"], "sequence": ["t"]}
    assert {key["source"] for key in keys.values()} == {"declared"}


def test_it_describes_records_that_no_sample_meets(cli, tmp_path):
    records = [{"x": n, "w": 0.5, "z": 1} for n in range(5000)]
    records[4001] = {"x": [1, 2], "z": 1, "rare": "once"}
    path = support.write(tmp_path / "a.tfrecord", records)
    assert cli("schema", path, "--save", tmp_path / "s.yaml").status == 0
    text = (tmp_path / "s.yaml").read_text()
    assert "  x:\n    dtype: int64\n    shape: [-1]\n    required: true\n" in text
    assert "  w:\n    dtype: float\n    shape: []\n    seen:\n      presence: 0.9998\n" in text
    assert "  rare:\n    dtype: bytes\n    seen:" in text and "complete" not in text


def test_a_group_that_one_record_breaks_is_not_declared(cli, tmp_path):
    records = [{"a": [1] * (2 + n % 5), "b": [0.5] * (2 + n % 5)} for n in range(200)]
    for name, extra in ("sound", []), ("broken", [{"a": [1], "b": [0.5, 0.5]}]):
        path = support.write(tmp_path / f"{name}.tfrecord", records + extra)
        tfrbrowse.schema(path, save=tmp_path / f"{name}.yaml")
        assert ("group: a" in (tmp_path / f"{name}.yaml").read_text()) == (name == "sound")


def test_options_are_saved_and_the_file_beside_the_data_is_found(cli, data):
    assert described(cli, data)["context"]["price"]["source"] == "inferred"
    cli("schema", data, "--as", "price=weight", "--save", data.parent / "tfrbrowse.yaml")
    price = described(cli, data)["context"]["price"]
    assert (price["role"], price["source"]) == ("weight", "declared")
    assert described(cli, data, "--as", "price=label")["context"]["price"]["role"] == "label"


@pytest.mark.parametrize(
    "name", ["no", "1e3", "a: b", "#x", "é\n", " ", "a*", "k" * 1100, "'\""], ids=range(9)
)
def test_any_key_keeps_its_name(cli, tmp_path, name):
    path = support.write(tmp_path / "a.tfrecord", [{name: name[:9], "ab": 1}] * 9)
    cli("schema", path, "--save", tmp_path / "s.yaml")
    keys = described(cli, path, "--schema", tmp_path / "s.yaml")["context"]
    assert keys[name]["declared"]["dtype"].endswith("s.yaml")


@pytest.mark.parametrize("name", [entry["file"] for entry in support.manifest()] or ["absent"])
def test_the_corpus_is_described_alike_with_its_saved_file(cli, corpus, tmp_path, name):
    def facts(report):
        keys = {**report["context"], **report["sequence"]}
        return {name: (key["shape"], key["role"], key["group"]) for name, key in keys.items()}

    inferred = facts(described(cli, corpus / name, "--all"))
    ran = cli("schema", corpus / name, "--save", tmp_path / "s.yaml")
    assert ran.status == (0 if inferred else 1), ran.err
    if inferred:
        declared = facts(described(cli, corpus / name, "--all", "--schema", tmp_path / "s.yaml"))
        assert declared == inferred


@pytest.mark.parametrize(
    ("lines", "place", "cause"),
    [
        ("keys:\n  x:\n    rol: label", 4, "Did you mean role?"),
        ("keys:\n  x:\n    role: lable", 4, "Did you mean label?"),
        ("keys:\n  x:\n    shape: [3, 4\n    role: id", 4, "not YAML"),
        ("keys:\n  x:\n    shape: 3", 4, "a list in brackets"),
        ("keys:\n  x:\n    content: raw:floot32", 4, "floot32 is not a raw dtype"),
        ("keys:\n  x:\n    min: 3\n    max: 2", 5, "less than min"),
        ("keys:\n  x:\n    classes: gone.txt", 4, "gone.txt"),
        ("keys:\n  x: {}\n  x: {}", 4, "twice"),
        ("keys:\n  x:\n    seen:\n      quantiles: [1]", 5, "7 numbers"),
        ("keys:\n  x:\n    seen:\n      range: [2, 1]", 5, "from the least upwards"),
        ("keys:\n  x:\n    seen: {presence: 0.5}", 4, "'records: N'"),
        ("keys:\n  x:\n    min_length: 3\n    max_length: 2", 5, "less than min_length"),
        ("keys:\n  x:\n    shape: [None, 3]", 4, "-1 for a size that varies"),
        ("keys:\n  x:\n    required: 95%", 4, "from 0 to 1"),
        ("keys:\n\tx: {}", 3, "not YAML"),
    ],
)
def test_a_mistake_gets_its_line_and_cause(cli, data, lines, place, cause):
    (data.parent / "s.yaml").write_text(f"version: 1\n{lines}\n")
    for command in "schema", "count", "cat":
        ran = cli(command, data, "--schema", data.parent / "s.yaml")
        assert ran.status == 2 and f"s.yaml, line {place}: " in ran.err and cause in ran.err


def test_deep_nesting_is_refused(cli, data):
    (data.parent / "s.yaml").write_text("version: 1\nkeys: " + "[" * 200_000)
    assert cli("schema", data, "--schema", data.parent / "s.yaml").status == 2


def test_saving_data_that_fails_the_audit_says_so(cli, tmp_path):
    path = support.write(tmp_path / "a.tfrecord", [{"x": 0.5}] * 30 + [{"x": "text"}])
    ran = cli("schema", path, "--save", tmp_path / "s.yaml")
    assert ran.status == 0 and "fails the audit, for mixed_dtype:x." in ran.err


def test_another_version_is_refused(cli, data):
    (data.parent / "s.yaml").write_text("version: 2\nnew_field: 1\n")
    assert "reads version 1, not 2" in cli("schema", data, "--schema", data.parent / "s.yaml").err


def test_a_file_as_windows_saves_it_is_read(cli, data):
    saved = data.parent / "s.yaml"
    cli("schema", data, "--save", saved)
    expected = described(cli, data, "--schema", saved)
    text = saved.read_text().replace("\n", "\r\n")
    for encoding in "utf-8-sig", "utf-16":
        saved.write_bytes(text.encode(encoding))
        assert described(cli, data, "--schema", saved) == expected


def test_nothing_is_replaced_unasked(cli, data):
    saved = data.parent / "s.yaml"
    saved.write_text("mine")
    assert cli("schema", data, "--save", saved).status == 2 and saved.read_text() == "mine"
    assert cli("schema", data, "--save", data, "--force").status == 2
    assert cli("schema", data, "--save", saved, "--force").status == 0


def test_the_tfx_form_parses_as_the_real_schema(cli, data):
    schema_pb2 = pytest.importorskip("tensorflow_metadata.proto.v0.schema_pb2")
    cli("schema", data, "--save", data.parent / "s.pbtxt")
    schema = text_format.Parse((data.parent / "s.pbtxt").read_text(), schema_pb2.Schema())
    features = {feature.name: feature for feature in schema.feature}
    assert features["price"].type == schema_pb2.FLOAT and features["price"].shape.dim[0].size == 1
    assert (features["price"].presence.min_fraction, features["rating"].presence.min_fraction) == (
        1,
        0,
    )
    assert not features["history"].HasField("shape")

import pytest
from google.protobuf import descriptor_pb2, json_format

from tests import support
from tests.content.samples import records_of
from tfrbrowse.content.kinds import protos
from tfrbrowse.content.kinds.messages import to_json
from tfrbrowse.description.model import Description
from tfrbrowse.description.values import parsed_message


@pytest.fixture
def described(tmp_path):
    """Files of a type that is not built in, and the descriptor set that declares it."""
    files = descriptor_pb2.FileDescriptorSet()
    descriptor_pb2.DESCRIPTOR.CopyToProto(files.file.add())
    (tmp_path / "set.pb").write_bytes(files.SerializeToString())
    payload = descriptor_pb2.EnumValueDescriptorProto(name="RED", number=7).SerializeToString()
    return payload, tmp_path / "set.pb"


def test_events_read_as_tensorflow_reads_them(tf, corpus):
    for record in records_of(corpus / "lingvo-events.out.tfevents.test"):
        event = tf.compat.v1.Event.FromString(record.payload)
        expected = json_format.MessageToDict(event, preserving_proto_field_name=True)
        assert to_json(parsed_message(Description(), record.payload), record.payload) == expected


def test_declared_fields_match_tensorflows(tf):
    def compare(ours, theirs):
        for field in ours.fields:
            real = theirs.fields_by_number[field.number]
            assert (field.name, field.cpp_type == 10) == (real.name, real.cpp_type == 10)
            assert field.type == real.type or real.enum_type
            if field.message_type:
                compare(field.message_type, real.message_type)

    compare(protos.known_type(protos.EVENT).DESCRIPTOR, tf.compat.v1.Event.DESCRIPTOR)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("lingvo-events.out.tfevents.test", ["wall_time", "simple_value", "bleu/dev"]),
        ("tfreader-prediction_log.tfrecords", ["predict_log", "signature_name", "regression"]),
        ("ranking-elwc-text.tfrecord", ["examples", "context", "query_tokens", "relevant"]),
    ],
)
@pytest.mark.parametrize("form", ["tree", "pbtxt"])
def test_known_messages_are_shown_by_field_name(cli, corpus, name, words, form):
    out = cli("cat", corpus / name, "-n", 2, "--to", form).out
    assert [word for word in words if word not in out] == []


def test_a_nested_example_is_a_subtree(cli, demo):
    out = cli("cat", demo / "tensors.tfrecord", "-n", 1, "-k", "source", "--to", "tree").out
    assert '   ├─ instrument  bytes[1]  "bell"\n   └─ take        int64[1]  1\n' in out


def test_a_descriptor_set_names_payloads_and_values(cli, tmp_path, described):
    payload, descriptor_set = described
    whole = support.write(tmp_path / "whole.tfrecord", [payload])
    inside = support.write(tmp_path / "inside.tfrecord", [{"colour": payload}])
    options = ["--to", "tree", "--descriptor-set", descriptor_set]
    for ran in (
        cli("cat", whole, *options, "--message", "google.protobuf.EnumValueDescriptorProto"),
        cli("cat", inside, *options, "--as", "colour=message:EnumValueDescriptorProto"),
    ):
        assert 'name  string  "RED"' in ran.out
        assert "number  int32  7" in ran.out


def test_fields_that_a_type_lacks_are_not_lost(cli, tmp_path, described):
    payload, descriptor_set = described
    path = support.write(tmp_path / "a.tfrecord", [payload + b"\x78\x2a"])
    options = ["--descriptor-set", descriptor_set, "--message", "EnumValueDescriptorProto"]
    assert "15  varint  42" in cli("cat", path, "--to", "tree", *options).out
    assert "15: 42" in cli("cat", path, "--to", "pbtxt", *options).out


def test_a_wrong_type_or_set_is_named(cli, tmp_path, described):
    payload, descriptor_set = described
    path = support.write(tmp_path / "a.tfrecord", [payload, b"\xff\xff"])
    misspelt = cli("schema", path, "--descriptor-set", descriptor_set, "--message", "FileOption")
    assert (misspelt.status, "FileOptions?" in misspelt.err) == (2, True)
    no_set = cli("schema", path, "--descriptor-set", path, "--message", "A")
    assert (no_set.status, "not a descriptor set" in no_set.err) == (2, True)
    options = ["--descriptor-set", descriptor_set, "--message", "EnumValueDescriptorProto"]
    for form in "tree", "pbtxt":
        unfit = cli("cat", path, "--to", form, *options)
        assert (unfit.status, "record 1" in unfit.err) == (1, True)

import base64
import json
import math
import struct

import pytest
from google.protobuf import json_format
from hypothesis import given
from hypothesis import strategies as st

from tests import support
from tfrbrowse.records import protos
from tfrbrowse.records.record import Record

VALUES = {
    "int64": st.integers(-(2**63), 2**63 - 1) | st.sampled_from([-(2**63), 2**63 - 1]),
    "float": st.floats(width=32) | st.sampled_from([math.nan, -0.0, math.inf]),
    "bytes": st.binary(max_size=9) | st.text(max_size=4).map(str.encode) | st.just(b"x\0\0"),
}


@st.composite
def datasets(draw, kindless):
    """Records whose keys each keep one dtype, and show it at least once."""
    dtypes = draw(st.dictionaries(support.keys, st.sampled_from(list(VALUES)), max_size=4))

    def feature(name, **sizes):
        return st.tuples(st.just(dtypes[name]), st.lists(VALUES[dtypes[name]], **sizes))

    def section(values):
        return st.fixed_dictionaries({}, optional={name: values(name) for name in dtypes})

    sizes = draw(st.sampled_from([{"max_size": 3}, {"min_size": 1, "max_size": 1}]))
    contexts = section(
        lambda name: feature(name, **sizes) | (st.none() if kindless else st.nothing())
    )
    sequences = section(lambda name: st.lists(st.none() | feature(name, max_size=2), max_size=3))
    shown = {name: draw(feature(name, min_size=1, max_size=1)) for name in dtypes}
    if draw(st.booleans()):
        records = [support.example(one) for one in [*draw(st.lists(contexts, max_size=4)), shown]]
    else:
        pairs = draw(st.lists(st.tuples(contexts, sequences), max_size=4))
        pairs.append((shown, {name: [one] for name, one in shown.items()}))
        records = [support.sequence_example(*pair) for pair in pairs]
    return records + draw(st.lists(st.just(b"\x08\x01"), max_size=1))


def comparable(payload):
    def values(feature):
        if feature.dtype != "float":
            return feature.dtype, list(feature.values)
        return "float", [math.isnan(v) or struct.pack("<f", v) for v in feature.values]

    record = Record(payload)
    context = {name: values(feature) for name, feature in record.context.items()}
    sequence = {name: list(map(values, steps)) for name, steps in record.sequence.items()}
    return record.kind, context, sequence, payload if record.kind == "other" else None


@pytest.fixture
def there_and_back(tf, cli, tmp_path):
    def run(payloads, middle):
        source = support.write(tmp_path / "in.tfrecord", payloads)
        for pair in (source, tmp_path / middle), (tmp_path / middle, tmp_path / "back.tfrecord"):
            ran = cli("convert", pair[0], "-o", pair[1], "--force")
            assert ran.status == 0, ran.err
        back = tf.data.TFRecordDataset(str(tmp_path / "back.tfrecord")).as_numpy_iterator()
        assert list(map(comparable, back)) == list(map(comparable, payloads))

    return run


@given(datasets(kindless=True))
def test_json_lines_and_back(there_and_back, payloads):
    there_and_back(payloads, "middle.jsonl.gz")


@given(datasets(kindless=False))
def test_parquet_and_back(there_and_back, payloads):
    there_and_back(payloads, "middle.parquet")


def test_json_lines_keep_a_key_of_mixed_dtype(there_and_back):
    there_and_back([support.example({"k": value}) for value in (1, 1.0, "1", None)], "m.jsonl")


@given(st.lists(support.payloads, max_size=4))
def test_protobuf_parses_proto_json(cli, tmp_path, payloads):
    ran = cli("cat", support.write(tmp_path / "in.tfrecord", payloads), "--to", "proto-json")
    for payload, line in zip(payloads, support.lines(ran.out), strict=True):
        kind = protos.Example if "features" in line else protos.SequenceExample
        parsed = json_format.ParseDict(line, kind())
        assert comparable(parsed.SerializeToString()) == comparable(payload)


def test_a_payload_is_written_as_its_message_where_that_is_known(tf, cli, tmp_path):
    event = tf.compat.v1.Event(wall_time=1.7e9, step=3, file_version="brain.Event:2")
    path = support.write(tmp_path / "in.tfrecord", [event.SerializeToString(), b"\x08\x01"])
    known, unknown = map(json.loads, cli("cat", path).out.splitlines())
    assert "brain.Event:2" in known.values()
    assert base64.b64decode(unknown["payload"]["b64"]) == b"\x08\x01"

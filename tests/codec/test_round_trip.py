import base64
import json
import math
import struct
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tfrbrowse
from tests import support
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.codec.decode import decode
from tfrbrowse.codec.encode import encoded
from tfrbrowse.codec.json_text import json_lines
from tfrbrowse.codec.payloads import Payloads
from tfrbrowse.display.values import float_text
from tfrbrowse.records.record import Record
from tfrbrowse.records.schema import Schema
from tfrbrowse.storage.tfrecord.framing import frame

# Among many records, the kernel foretells each key from the one before.
copies = st.sampled_from([1, 30])
ENGINES = ["kernel", "tensorflow"]


def canonical(payload):
    record = Record(payload)
    if record.kind == "other":
        return payload
    record.message.context.SetInParent()
    return record.message.SerializeToString(deterministic=True)


def float_bits(values):
    return [b"nan" if math.isnan(v) else struct.pack("<f", v) for v in map(float, values)]


def comparable(feature):
    if feature is None:
        return None
    dtype, values = feature
    return dtype, float_bits(values) if dtype == "float" else list(values)


def from_api(value):
    if value is None or isinstance(value, list):
        return value if value is None else ("bytes", value)
    return comparable(({"int64": "int64", "float32": "float"}[value.dtype.name], value.tolist()))


def from_json(value, written):
    if value is None:
        return None
    if written[0] == "bytes":
        value = [v.encode() if isinstance(v, str) else base64.b64decode(v["b64"]) for v in value]
    elif written[0] == "float":
        assert not any(isinstance(v, int) for v in value)
    return comparable((written[0], value))


@given(
    st.lists(st.tuples(support.contexts, st.none() | support.sequences), max_size=4),
    st.sampled_from(["", "GZIP", "ZLIB"]),
)
def test_whatever_tensorflow_writes_reads_back_equal(tf, tmp_path, cli, records, compression):
    path = tmp_path / "written"
    with tf.io.TFRecordWriter(str(path), compression) as writer:
        for context, sequence in records:
            if sequence is None:
                writer.write(support.example(context, tf.train))
            else:
                writer.write(support.sequence_example(context, sequence, tf.train))

    read, printed = tfrbrowse.open(path), support.lines(cli("cat", path).out)
    assert len(read) == len(printed) == len(records)
    for (context, sequence), got, line in zip(records, read, printed, strict=True):
        if sequence is not None:
            expected = {name: list(map(comparable, steps)) for name, steps in sequence.items()}
            assert {k: list(map(from_api, v)) for k, v in got["sequence"].items()} == expected
            steps = line["sequence"].items()
            assert {k: list(map(from_json, v, sequence[k])) for k, v in steps} == expected
            got, line = got["context"], line["context"]
        expected = {name: comparable(feature) for name, feature in context.items()}
        assert {name: from_api(value) for name, value in got.items()} == expected
        assert {name: from_json(value, context[name]) for name, value in line.items()} == expected
        assert list(line) == sorted(line)


@pytest.mark.parametrize("engine", ENGINES)
@given(st.lists(support.payloads, max_size=5), copies)
def test_a_batch_loses_nothing(engine, payloads, count):
    payloads *= count
    batch = decode(payloads, engine=engine)
    assert list(map(canonical, encoded(batch))) == list(map(canonical, payloads))
    assert batch.schema() == Schema.of(map(Record, payloads))


@pytest.mark.parametrize("engine", ENGINES)
@given(st.lists(support.payloads, min_size=1, max_size=3), st.randoms(use_true_random=True), copies)
def test_mangled_payloads_decode_as_protobuf_reads_them(engine, payloads, chance, count):
    mangled = []
    for payload in payloads * count:
        data = bytearray(payload)
        with suppress(ValueError):
            data[chance.randrange(len(data))] = chance.choice([0, 1, 8, 10, 18, 26, 128, 255])
        mangled.append(bytes(data) + chance.choice([b"", b"", payloads[0]]))
    assert list(map(canonical, encoded(decode(mangled, engine=engine)))) == list(
        map(canonical, mangled)
    )


@given(st.lists(support.payloads | st.binary(max_size=20), min_size=1, max_size=4), copies)
def test_payloads_decode_alike_inside_their_frames(payloads, count):
    payloads *= count
    data = frame(payloads)
    batch = decode(Payloads.from_frames(data))
    assert list(map(canonical, encoded(batch))) == list(map(canonical, payloads))


@given(st.lists(st.tuples(*[st.integers(-(2**63), 2**63 - 1)] * 2), min_size=1), copies)
def test_single_integers_of_every_width_are_exact(rows, count):
    rows *= count
    batch = decode([support.example({"a": a, "b": b}) for a, b in rows])
    columns = [batch.context[key].cells["int64"].flatten().to_pylist() for key in "ab"]
    assert list(zip(*columns, strict=True)) == rows


def field(number, content):
    return bytes([number << 3 | 2, len(content)]) + content


def with_feature(feature):
    return field(1, field(1, field(1, b"k") + field(2, feature)))


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("payload", "expected"),
    [
        (with_feature(field(3, b"\x08\x01\x08\x02")), {"k": [1, 2]}),
        (with_feature(field(3, field(1, b"\x01") + field(1, b"\x02"))), {"k": [1, 2]}),
        (with_feature(field(1, field(1, b"x")) + field(3, field(1, b"\x05"))), {"k": [5]}),
        (support.example({"k": 1}) + support.example({"k": None}), {"k": None}),
        (field(1, field(1, field(2, field(3, field(1, b"\x07"))) + field(1, b"k"))), {"k": [7]}),
        (b"", {}),
        (b"\x08\x01", {"payload": {"b64": "CAE="}}),
    ],
    ids=["unpacked", "two runs", "two kinds", "joined", "value first", "empty", "other"],
)
def test_unusual_encodings_follow_protobuf(engine, payload, expected):
    assert json.loads(json_lines(Chunk(decode([payload], engine=engine)))) == expected


@given(st.floats(width=32, allow_nan=False, allow_infinity=False))
def test_floats_are_shown_as_the_shortest_text_that_reads_back(value):
    assert np.float32(float_text(value)) == np.float32(value)
    assert len(float_text(value)) <= len(repr(float(str(np.float32(value)))))

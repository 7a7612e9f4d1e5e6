import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tfrbrowse
from tests import support
from tfrbrowse.codec import plain
from tfrbrowse.errors import UsageError
from tfrbrowse.records.wire import field


@pytest.fixture
def path(tmp_path):
    return support.write(tmp_path / "data", [{"id": n, "label": n % 3} for n in range(10)])


def ids(records, key="id"):
    return [int(record[key][0]) for record in records]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"where": "label == 1"}, [1, 4, 7]),
        ({"where": "label == 9"}, []),
        ({"records": "5,2", "keys": "id"}, [5, 2]),
        ({"limit": 2, "put": ["id=id + 10"]}, [10, 11]),
        ({"keys": "id"}, list(range(10))),
    ],
)
def test_it_gives_the_selection_however_it_is_read(path, options, expected):
    data = tfrbrowse.open(path, **options)
    assert ids(iter(data)) == expected
    assert [data[n]["id"][0] for n in range(-len(data), len(data))] == expected * 2
    assert ids(data) == ids(data[:]) == ids(pickle.loads(pickle.dumps(data))) == expected
    assert all(("label" in record) == ("keys" not in options) for record in data)
    with pytest.raises(IndexError):
        data[len(expected)]


def test_damage_is_skipped_when_asked(path):
    stored = bytearray(path.read_bytes())
    stored[20] ^= 1
    path.write_bytes(stored)
    with pytest.warns(UserWarning, match="Skipped"):
        assert ids(tfrbrowse.open(path, skip_damaged=True)[:]) == list(range(1, 10))


def test_a_misspelt_key_is_refused(path):
    with pytest.raises(UsageError, match="label"):
        tfrbrowse.open(path, keys="lable")


def test_it_is_a_sequence(path):
    data = tfrbrowse.open(path)
    assert sorted(ids(data[:])) == ids(reversed(data))[::-1] == list(range(10))
    assert data.index(data[3]) == 3 and data[4] in data


def exactly(value):
    if isinstance(value, dict):
        return [(name, exactly(one)) for name, one in value.items()]
    if isinstance(value, list):
        return list(map(exactly, value))
    return (value.dtype, str(value.tolist())) if isinstance(value, np.ndarray) else value


@given(support.payloads, st.data())
def test_one_record_reads_as_protobuf_reads_it(payload, data):
    harmed = bytearray(payload)
    harmed[data.draw(st.integers(0, len(payload) - 1))] = data.draw(st.integers(0, 255))
    twice = field(1, payload[2:] * 2)
    for one in payload, bytes(harmed), twice:
        assert exactly(plain.plain(one)) == exactly(plain._by_protobuf(one))


@pytest.mark.parametrize("features", [{"a": [300] * 70_000}, {"k" * 300: [1]}])
def test_a_record_too_large_for_the_quick_way_is_whole(features):
    record = plain.plain(support.example(features))
    assert {name: values.tolist() for name, values in record.items()} == features


def test_a_notice_is_a_warning_at_the_callers_line(tmp_path):
    path = tmp_path / "a.jsonl"
    path.write_text('{"a": 1}\nnot JSON\n')
    with pytest.warns(UserWarning, match="Skipped") as caught:
        tfrbrowse.convert(path, tmp_path / "b.tfrecord", skip_damaged=True)
    assert {warning.filename for warning in caught} == {__file__}

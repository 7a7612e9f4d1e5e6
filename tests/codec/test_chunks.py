import json
import pickle
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import support
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.codec.decode import decode
from tfrbrowse.codec.encode import encoded
from tfrbrowse.codec.json_text import json_lines
from tfrbrowse.records.keys import KeyFilter
from tfrbrowse.records.record import FeatureKey, Record
from tfrbrowse.records.schema import Schema
from tfrbrowse.records.wire import field


def entry(key, feature):
    return field(1, field(1, key) + field(2, feature))


def integers(packed):
    return field(3, field(1, packed))


def identities(payloads, keys=None):
    """Fingerprints must call the same records equal, wherever in a chunk they stand."""
    found = list(map(tuple, Chunk(payloads).identities(keys).tolist()))
    seed = bytes(range(16))
    prints = [row.tobytes() for row in Chunk(payloads).fingerprints(keys, seed)]
    assert list(map(prints.index, prints)) == list(map(found.index, found))
    assert [Chunk([last]).fingerprints(keys, seed).tobytes() for last in payloads[-1:]] == prints[
        -1:
    ]
    return found


def lines(chunk):
    return support.lines(json_lines(chunk).decode())


def test_an_identity_ignores_key_order_and_encoding():
    a, b = entry(b"a", integers(b"\x01\x02")), entry(b"b", field(3, b""))
    spellings = [
        field(1, a + b),
        field(1, b + a),
        field(1, a) + field(1, b),
        field(1, entry(b"b", integers(b"\x09")) + a + b),
        field(1, entry(b"a", field(3, b"\x08\x01\x08\x02")) + b),
        field(1, entry(b"a", integers(b"\x81\x00\x02")) + b),
        field(1, a + entry(b"b", integers(b""))),
        bytes([0x0A, 0x80 | len(a + b), 0]) + a + b,
    ]
    assert len(set(identities(spellings))) == 1
    assert len(set(identities([b"", field(1, b"")]))) == 1


def test_an_identity_tells_apart_whatever_differs():
    features = [None, ("int64", []), ("float", []), ("bytes", []), 0, 0.0, b"", [b"", b""]]
    features += [[b"ab", b"c"], [b"a", b"bc"], [1, 2], [2, 1]]
    payloads = [support.example({"k": feature}) for feature in features]
    payloads += [support.sequence_example({}, {"k": steps}) for steps in ([], [None], [1, 2])]
    payloads += [support.example({}), support.example({"j": None}), b"\x08\x01", b"\x08\x02"]
    assert len(set(identities(payloads))) == len(payloads)


def test_an_identity_sees_every_byte_and_which_key_holds_it():
    text = bytes(20)
    changed = [
        text[:place] + b"x" + text[place + 1 : size] for size in range(21) for place in range(size)
    ]
    payloads = [support.example({"k": value}) for value in changed]
    payloads += [support.example({"a": a, "b": b}) for a, b in [(1, 2), (2, 1), (1, 1), (2, 2)]]
    assert len(set(identities(payloads))) == len(payloads)


def test_an_identity_of_chosen_keys_looks_at_no_others():
    same = [support.example({"id": 1, "x": 2}), support.sequence_example({"id": 1}, {"x": [3]})]
    first, second, third = identities([*same, support.example({"id": 2, "x": 2})], "id".__eq__)
    assert first == second != third


@given(st.lists(support.payloads | st.binary(max_size=8), max_size=6), st.sets(support.keys))
def test_choosing_keys_agrees_with_protobuf(payloads, names):
    keys = KeyFilter.exactly(names)
    expected = [Record(payload).only(keys) for payload in payloads]
    chunk = Chunk(payloads, keys=keys)
    assert identities(chunk.payloads) == identities([record.payload for record in expected])
    assert chunk.schema() == chunk.batch.schema() == Schema.of(expected)
    assert json_lines(chunk) == json_lines(Chunk([record.payload for record in expected]))
    assert chunk.other_rows() == [i for i, one in enumerate(expected) if one.kind == "other"]


def test_taking_records_takes_their_places_too():
    chunk = Chunk([b"a", b"b", b"c"], offsets=[0, 17, 34], rows=range(5, 8))
    taken = pickle.loads(pickle.dumps(chunk.take(np.array([2, 0, 2]))))
    assert (taken.payloads, taken.offsets, taken.rows) == (
        [b"c", b"a", b"c"],
        [34, 0, 34],
        [7, 5, 7],
    )


def test_a_splice_touches_only_its_keys_and_records():
    unusual = field(1, entry(b"b", field(3, b"\x08\x07")))
    payloads = [support.example({"a": 1, "b": 2, "d": None}), unusual, unusual]
    payloads.append(support.sequence_example({}, {"b": [5]}))
    added = [support.example({"c": 0.5})] * 2 + [support.sequence_example({}, {"s": [1]}), b""]
    without = [FeatureKey("context", "b"), FeatureKey("context", "c"), FeatureKey("sequence", "s")]
    chunk = Chunk(payloads).spliced(np.array([1, 0, 1, 1], bool), without, decode(added))
    assert chunk.payloads[1] == unusual
    assert lines(chunk) == [
        {"a": [1], "c": [0.5], "d": None},
        {"b": [7]},
        {"context": {}, "sequence": {"s": [[1]]}},
        {"context": {}, "sequence": {"b": [[5]]}},
    ]


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        ({"a": 0, "k": -(2**63)}, [300, -(2**63)]),
        *(({"k": value}, None) for value in ([1, 2], 1.0, b"x", None, ("int64", []))),
        ({"j": 1}, None),
    ],
)
def test_singles_are_given_only_where_every_record_has_one(second, expected):
    singles = Chunk([support.example({"k": 300}), support.example(second)]).singles("k")
    assert (singles and list(singles)) == expected


def rare_keys(count):
    return [
        support.sequence_example({f"c{i}": [1.0, 2.0], "all": i}, {f"s{i}": [b"x", None]})
        for i in range(count)
    ]


def test_rare_keys_take_memory_for_their_values_alone():
    def peak(payloads):
        tracemalloc.start()
        batch = decode(payloads)
        assert batch.schema().context["c7"].present == 1
        assert identities(encoded(batch)) == identities(payloads)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(rare_keys(2400)) < 4 * peak(rare_keys(800))


def test_a_rare_key_reads_as_a_common_one_does():
    payloads = rare_keys(800)
    rare, common = decode(payloads), decode(payloads, {"c7", "s7"}.__contains__)
    for key, expected in common.columns():
        column = getattr(rare, key.section)[key.name]
        assert column.is_sparse and not expected.is_sparse
        for one in column, replace(column), pickle.loads(pickle.dumps(column)):
            assert one.cells == expected.cells and one.held.cells == expected.held.cells
            assert np.array_equal(one.present, expected.present)
            assert np.array_equal(one.steps, expected.steps)
            assert one.rows.tolist() == [7]
    assert json.loads(json_lines(Chunk(rare)).splitlines()[7])["sequence"] == {"s7": [["x"], None]}


def test_two_threads_work_out_their_chunks_at_the_same_time():
    both_inside = threading.Barrier(2, timeout=30)

    def is_chosen(name):
        both_inside.wait()
        return True

    chunks = [Chunk([support.example({"id": number})], keys=is_chosen) for number in range(2)]
    with ThreadPoolExecutor(2) as pool:
        chosen = list(pool.map(lambda chunk: list(chunk.chosen), chunks))
    assert chosen == [list(chunk.stored) for chunk in chunks]

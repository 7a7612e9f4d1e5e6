"""A huge record is parsed in a way of its own, which must tell the same kinds apart."""

import pytest

from tests import support
from tfrbrowse.records import record
from tfrbrowse.records.wire import field

EXAMPLE = support.example({"name": "fox", "sizes": [1, 2], "score": 0.5})
PAYLOADS = {
    "example": EXAMPLE,
    "sequence": support.sequence_example({"id": 1}, {"x": [[1], [2]]}),
    "unknown field": EXAMPLE + field(9, b"more"),
    "list of examples": field(1, EXAMPLE) + field(1, EXAMPLE),
    "unknown kind": field(1, field(1, field(1, b"key") + field(2, field(7, b"")))),
    "cut": EXAMPLE[:-3],
}


@pytest.mark.parametrize("payload", PAYLOADS.values(), ids=PAYLOADS)
def test_it_is_what_a_small_one_is_and_is_parsed_once(payload, monkeypatch):
    small = record.Record(payload)
    monkeypatch.setattr(record, "HUGE_BYTES", 1)
    huge, twin = record.Record(payload), record.Record(payload)
    assert (huge.kind, huge.message) == (twin.kind, twin.message) == (small.kind, small.message)
    assert huge.kind == "other" or twin.message is huge.message

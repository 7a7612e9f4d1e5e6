from contextlib import suppress
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from tests import support
from tfrbrowse.records import long_lists
from tfrbrowse.records.record import parse

integers = st.lists(st.integers(-(2**63), 2**63 - 1), min_size=12, max_size=30)


def read(payload):
    message = parse(payload)
    return message and message.SerializeToString(deterministic=True)


@settings(max_examples=300)
@given(support.contexts, integers, st.randoms(use_true_random=True), st.booleans())
def test_slices_read_as_protobuf_reads_the_whole(context, values, chance, mangled):
    data = bytearray(support.example({**context, "long": values}))
    if mangled:
        with suppress(ValueError):
            data[chance.randrange(len(data))] = chance.choice([0, 1, 8, 10, 18, 26, 128, 255])
    payload = bytes(data)
    whole = read(payload)
    with patch.multiple(long_lists, LONG_BYTES=10, _SLICE_BYTES=3):
        assert mangled or long_lists.split(payload)
        assert read(payload) == whole

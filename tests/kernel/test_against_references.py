"""Each loop of the kernel, held to a library that does the same."""

import ctypes
import hashlib
import json
import pickle
import random
import subprocess
from array import array

import google_crc32c
import numpy as np
import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import support
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.codec.json_text import base64_json, dumps, json_lines
from tfrbrowse.codec.payloads import Payloads
from tfrbrowse.errors import DataError
from tfrbrowse.kernel import build
from tfrbrowse.storage.tfrecord.framing import crc32c, find_header, frame, header

SIZES = [*range(40), 127, 128, 129, 255, 256, 257, 5000]


def noise():
    chance = random.Random(0)
    return [chance.randbytes(size) for size in SIZES]


def line(features):
    return bytes(json_lines(Chunk([support.example(features)])))


def test_checksums_are_crc32c():
    for data in noise():
        assert crc32c(data) == google_crc32c.value(data)
        assert crc32c(data, 12345) == google_crc32c.extend(12345, data)


def test_frames_are_those_that_tensorflow_writes(tf, tmp_path):
    with tf.io.TFRecordWriter(str(tmp_path / "data")) as writer:
        for payload in noise():
            writer.write(payload)
    written = (tmp_path / "data").read_bytes()
    assert frame(noise()) == written
    assert list(Payloads.from_frames(written)) == noise()


def test_a_header_is_found_wherever_it_starts():
    for data in noise():
        assert find_header(data + header(len(data))) == len(data)
        assert find_header(data + header(len(data))[:-1]) is None


def test_digests_are_blake2b():
    expected = [hashlib.blake2b(data, digest_size=16).digest() for data in noise()]
    assert Payloads.of(noise()).digests() == b"".join(expected)


@given(st.lists(st.binary(max_size=30), min_size=1), st.data())
def test_payloads_behave_as_a_list(items, data):
    part = data.draw(st.slices(len(items)))
    rows = data.draw(st.lists(st.integers(0, len(items) - 1)))
    payloads = Payloads.of(items)
    assert list(pickle.loads(pickle.dumps(payloads[part]))) == items[part]
    assert payloads[part].framed()[0] == frame(items[part])
    taken = payloads.take(np.array(rows, np.int32))
    places = [(1, row) for row in range(len(rows))] + [(0, row) for row in range(len(items[part]))]
    which, own_rows = (array("q", [place[side] for place in places]) for side in (0, 1))
    gathered = Payloads.gathered([payloads[part], taken], which, own_rows)
    assert list(gathered) == [items[i] for i in rows] + items[part]


@pytest.mark.parametrize("row", [-1, 2])
def test_a_position_outside_the_buffer_is_refused(row):
    with pytest.raises(IndexError):
        Payloads.of([b"a", b"b"]).take([0, row])


@pytest.mark.parametrize("harm", [lambda data: data[:-1], lambda data: data.replace(b"ab", b"ba")])
def test_damaged_frames_are_not_read_back(harm):
    with pytest.raises(DataError):
        Payloads.from_frames(harm(frame([b"x", b"ab"])))


def test_integers_of_every_length_are_written_exactly():
    edges = [base**power + step for base in (2, 10) for power in range(64) for step in (-1, 0, 1)]
    values = [-(2**63), *(sign * n for n in edges if n < 2**63 for sign in (1, -1)), *range(1100)]
    assert line({"k": values}) == b'{"k":%b}\n' % orjson.dumps(values)


def test_floats_are_written_as_the_shortest_text_that_reads_back():
    exponents = np.arange(255, dtype=np.uint32)[:, None] << 23
    edges = (exponents + np.array([0, 1, 2, 2**22, 2**23 - 1], np.uint32)).ravel()
    bits = np.concatenate([edges, np.arange(0, 0x7F800000, 20011, np.uint32)])
    round_ones = np.array([f"{m}e{e}" for m in (1, 15, 123) for e in range(-44, 36)], np.float32)
    values = np.concatenate([bits.view(np.float32), -edges.view(np.float32), round_ones])
    ours = json.loads(line({"k": ("float", values.tolist())}))["k"]
    assert ours == json.loads(orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY))
    assert {type(value) for value in ours} == {float}


def test_the_spelling_of_floats():
    values = [-0.0, 1.0, 1.5e-6, 1e-7, 1.5e12, 1e13, float("nan"), float("inf"), -float("inf")]
    spelt = b'-0.0,1.0,0.0000015,1e-7,1500000000000.0,1e+13,"NaN","Infinity","-Infinity"'
    assert line({"k": values}) == b'{"k":[%b]}\n' % spelt


def expected_string(value):
    try:
        return dumps(value.decode())
    except UnicodeDecodeError:
        return base64_json(value)


def test_every_character_is_escaped_or_kept_as_in_other_output():
    codes = [*range(0xD800), 0xE000, 0xFFFF, 0x10000, 0x10FFFF]
    values = [f"{'a' * (code % 9)}{chr(code)}aaaaaaa".encode() for code in codes]
    values.append(b"\0" * 100_000)
    assert line({"k": values}) == b'{"k":[%b]}\n' % b",".join(map(expected_string, values))


def test_whatever_is_not_utf8_is_base64():
    seconds = [0x7F, 0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF, 0xC0]
    ends = [b"", b"\x80", b"\x80\xbf", b"\x80a"]
    values = [bytes([a, b]) + end for a in range(0x80, 256) for b in seconds for end in ends]
    values += noise()
    assert line({"k": values}) == b'{"k":[%b]}\n' % b",".join(map(expected_string, values))


def test_a_cpu_without_the_instruction_gets_the_same_checksums(tmp_path):
    if not (compiler := build.system_compiler()):
        pytest.skip("there is no C compiler")
    source, library = build.SOURCES / "crc.c", tmp_path / "portable.so"
    subprocess.run([*compiler, "-DPORTABLE", "-shared", "-fPIC", source, "-o", library], check=True)
    portable = ctypes.CDLL(str(library)).tfr_crc32c
    portable.argtypes = [ctypes.c_char_p, ctypes.c_int64, ctypes.c_int64]
    portable.restype = ctypes.c_int64
    for data in noise():
        assert portable(data, len(data), 0) == google_crc32c.value(data)

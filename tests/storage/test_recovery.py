"""Whatever happens to a file, every untouched record comes back and no altered one does."""

import gzip
import io
import random
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import accumulate, pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import support
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.errors import TfrbrowseError
from tfrbrowse.formats.source import Stored
from tfrbrowse.formats.tfrecord import source as tfrecord_source
from tfrbrowse.pipeline.executors.workers import Workers
from tfrbrowse.pipeline.job import Job
from tfrbrowse.records import wire
from tfrbrowse.records.record import Record
from tfrbrowse.storage.tfrecord import scanning
from tfrbrowse.storage.tfrecord.framing import Frames, frame, header, unframed, walk
from tfrbrowse.storage.tfrecord.scanning import Damage, scan

KINDS = ["cut", "flip", "hole", "garbage", "loss"]
seeds = st.integers(0, 2**32).map(random.Random)


def random_payloads(chance, count):
    sizes = [0, 1, 30, 30, 30, 200, 3000]
    return [b"%d:" % n + chance.randbytes(chance.choice(sizes)) for n in range(count)]


def harmed(chance, payloads, kinds):
    """The file after some accidents, and the payloads whose frames they did not touch."""
    clean = frame(payloads)
    data, origins = bytearray(clean), list(range(len(clean)))
    for kind in kinds:
        at, size = chance.randrange(len(data) or 1), chance.choice([1, 5, 12, 100, 5000])
        if kind == "flip" and data:
            data[at] ^= 1 << chance.randrange(8)
        elif kind == "hole":
            data[at : at + size] = bytes(len(data[at : at + size]))
        elif kind == "garbage":
            data[at:at], origins[at:at] = chance.randbytes(size), [-1] * size
        else:
            lost = slice(at, None if kind == "cut" else at + size)
            del data[lost], origins[lost]
    bounds = accumulate((len(payload) + 16 for payload in payloads), initial=0)
    frames = [clean[start:end] for start, end in pairwise(bounds)]
    return bytes(data), [p for p, whole in zip(payloads, frames, strict=True) if whole in data]


def payloads_of(chunk):
    return chunk.payloads


def by_job(path, workers):
    """Each record number with its payload, or with the offset of its damage."""
    problems = []
    job = Job(Dataset([str(path)]), workers=workers, on_problem=problems.append)
    found = [pair for at, got in job.map(payloads_of) for pair in zip(at.numbers, got, strict=True)]
    return sorted(found + [(problem.record, problem.damage.offset) for problem in problems])


def by_index(path):
    dataset = Dataset([str(path)])
    contents = (dataset.entry(number).content for number in range(dataset.count()))
    return list(enumerate(c.payload if isinstance(c, Stored) else c.offset for c in contents))


@settings(max_examples=120)
@given(
    seeds,
    st.lists(st.sampled_from(KINDS), min_size=1, max_size=4),
    st.sampled_from([97, 700, 4096, 1 << 22]),
)
def test_every_reader_recovers_the_untouched_records_under_the_same_numbers(
    tmp_path, monkeypatch, chance, kinds, piece_bytes
):
    monkeypatch.setattr(tfrecord_source, "BLOCK_BYTES", piece_bytes)
    monkeypatch.setattr(scanning, "FIRST_BLOCK_BYTES", chance.choice([16, 64, 1 << 16]))
    payloads = random_payloads(chance, 30)
    data, untouched = harmed(chance, payloads[1:], kinds)
    data, untouched = frame(payloads[:1]) + data, payloads[:1] + untouched
    path = tmp_path / "harmed.tfrecord"
    path.write_bytes(data)

    read = by_index(path)
    assert [content for _, content in read if isinstance(content, bytes)] == untouched
    assert (len(read) > len(untouched)) == (data != frame(untouched))
    assert by_job(path, Workers(1)) == read
    with ThreadPoolExecutor(2) as pool:
        assert by_job(path, Workers(borrowed=pool)) == read
    packed = tmp_path / "harmed.tfrecord.gz"
    packed.write_bytes(gzip.compress(data, 1))
    assert by_job(packed, Workers(1)) == by_index(packed) == read


@given(seeds, st.integers(0, 3))
def test_checking_a_run_finds_just_the_payloads_that_were_harmed(chance, flips):
    data = bytearray(frame([b"", *random_payloads(chance, 12), b""]))
    bounds = walk(bytes(data), len(data))
    harmed = chance.sample(range(14), flips)
    for row in harmed:
        data[chance.randrange(bounds[row] + 12, bounds[row + 1])] ^= 1 << chance.randrange(8)
    start, stop = chance.randrange(3), 14 - chance.randrange(3)
    frames = Frames(bytes(data), 0, bounds).slice(start, stop)
    assert frames.wrong() == [row - start for row in range(start, stop) if row in harmed]


def test_frames_inside_payloads_are_not_taken_for_records(tmp_path, monkeypatch):
    monkeypatch.setattr(tfrecord_source, "BLOCK_BYTES", 150)
    payloads = [frame([b"inner %d" % n] * 20) for n in range(10)]
    path = support.write(tmp_path / "nested.tfrecord", payloads)
    assert by_job(path, Workers(1)) == list(enumerate(payloads))


@given(seeds, st.sampled_from(["cut", "flip"]))
def test_a_harmed_gzip_file_gives_a_prefix_and_says_so(tmp_path, chance, kind):
    payloads = random_payloads(chance, 40)
    data = bytearray(gzip.compress(frame(payloads), mtime=0))
    at = chance.randrange(400, len(data) - 1)
    data[at:] = b"" if kind == "cut" else bytes([data[at] ^ 1]) + data[at + 1 :]
    path = tmp_path / "harmed.tfrecord.gz"
    path.write_bytes(data)
    read = by_job(path, Workers(1))
    intact = [content for _, content in read if isinstance(content, bytes)]
    assert intact == [payload for payload in payloads if payload in intact]
    assert len(intact) < len(read)
    assert read == by_index(path)


fragments = st.one_of(
    st.binary(max_size=30),
    st.binary(max_size=30).map(lambda payload: frame([payload])),
    st.sampled_from([0, 1, 40, 2**20, 2**31 - 1, 2**31, 2**64 - 1]).map(header),
    st.integers(0, 40).map(bytes),
)


@settings(max_examples=200)
@given(st.lists(fragments, max_size=8).map(b"".join), st.booleans(), st.integers(1, 200))
def test_a_scan_of_anything_accounts_for_every_byte(data, knows_size, block):
    end = 0
    for item in scan(io.BytesIO(data), size=len(data) if knows_size else None, block=block):
        assert item.offset == end < item.end
        end = item.end
    assert end == len(data)


@settings(max_examples=60)
@given(
    st.lists(fragments, max_size=6).map(b"".join), st.sampled_from([b"", b"\x1f\x8b\x08", b"x\x9c"])
)
def test_any_file_gets_a_report_or_one_of_our_errors(cli, tmp_path, data, magic):
    path = tmp_path / "any.tfrecord"
    path.write_bytes(magic + data)
    ran = cli("verify", path)
    assert ran.status in (0, 1, 2) and (ran.out or ran.err.count("\n") == 1)


@settings(max_examples=200)
@given(support.payloads, st.binary(max_size=12), st.integers(0, 60))
def test_the_wire_decoder_raises_only_its_own_error(payload, noise, at):
    mangled = payload[:at] + noise + payload[at + len(noise) :]
    with suppress(TfrbrowseError):
        assert all(field.number > 0 for field in wire.fields(mangled))
    assert Record(mangled).kind in ("example", "sequence_example", "other")


class Zeros:
    """What a small gzip file can expand to."""

    def __init__(self, head, size, tail):
        self.head, self.left, self.tail = io.BytesIO(head), size, io.BytesIO(tail)

    def read(self, size):
        if part := self.head.read(size):
            return part
        zeros = min(size, self.left)
        self.left -= zeros
        return bytes(zeros) or self.tail.read(size)


@pytest.mark.parametrize(
    ("claim", "cause"),
    [(2**60, "over the limit"), (2**31 - 1, "truncated"), (90 << 20, "bad payload checksum")],
)
def test_a_false_length_in_an_expanding_stream_costs_little_memory(claim, cause):
    stream = Zeros(header(claim), 100 << 20, frame([b"after"]))
    tracemalloc.start()
    damage, after = scan(stream)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert isinstance(damage, Damage) and cause in damage.cause
    assert (unframed(after.data, after.bounds), after.wrong()) == ([b"after"], [])
    assert peak < 40 << 20


def test_a_long_record_in_a_stream_is_read_once_it_proves_intact(monkeypatch):
    monkeypatch.setattr(scanning, "TRUSTED_BYTES", 100)
    payloads = random_payloads(random.Random(1), 60)
    runs = scan(io.BytesIO(frame(payloads)), block=64)
    assert [payload for run in runs for payload in unframed(run.data, run.bounds)] == payloads

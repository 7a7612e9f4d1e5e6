import os
import shutil

import pytest

from tests.dataset.data import contents, indexed, payloads, settled, streamed
from tests.support import write
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.storage import cache
from tfrbrowse.storage.tfrecord import index
from tfrbrowse.storage.tfrecord.framing import frame

RECORDS = payloads(4000)


@pytest.fixture
def path(tmp_path):
    (tmp_path / "data").mkdir()
    return settled(write(tmp_path / "data" / "train.tfrecord", RECORDS))


def test_a_second_open_reads_only_the_page_it_shows(path, reads, cli):
    indexed(path)
    reads.clear()
    assert cli("count", path).out == "4000\n"
    assert not reads
    assert indexed(path).stored_entry(3999).content.payload == RECORDS[-1]
    assert len(reads) == 1
    assert os.listdir(path.parent) == [path.name]


def test_a_rewritten_file_is_indexed_again_though_its_size_and_date_are_kept(path):
    indexed(path)
    before = path.stat()
    merged = [RECORDS[0] + bytes(16) + RECORDS[1], *RECORDS[2:]]
    write(path, merged)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
    assert [stored.payload for stored in contents(indexed(path))] == merged


def test_count_reports_cached_damage_as_it_did_at_first(path, cli):
    path.write_bytes(path.read_bytes()[:-3])
    first, second = cli("count", settled(path)), cli("count", path)
    assert first == second
    assert first.status == 1 and "record 3999" in first.err


def test_a_grown_file_is_indexed_from_where_it_ended(path, reads):
    more = frame(RECORDS[:50])
    with path.open("ab") as stream:
        stream.write(more[:100])
    assert indexed(settled(path)).sources[0].damage
    with path.open("ab") as stream:
        stream.write(more[100:])
    reads.clear()
    dataset = indexed(path)
    assert reads.bytes < path.stat().st_size / 4
    assert contents(dataset) == streamed(path)
    assert dataset.known == 4050


def test_a_longer_file_in_its_place_is_not_taken_for_growth(path):
    indexed(path)
    write(path, payloads(4500, seed=1))
    assert contents(indexed(path)) == streamed(path)


def test_count_does_not_trust_the_old_part_of_a_grown_file(path, cli):
    indexed(path)
    with path.open("r+b") as stream:
        stream.seek(len(frame(RECORDS[:10])))
        stream.write(b"\xff")
        stream.seek(0, os.SEEK_END)
        stream.write(frame(RECORDS[:1]))
    dataset = indexed(settled(path))
    ran = cli("count", path)
    assert ran.status == 1 and "record 10," in ran.err
    assert dataset.entry(10).problem.damage.cause == index.CHANGED


def test_indexing_that_was_stopped_goes_on_from_its_checkpoint(path, monkeypatch, reads):
    monkeypatch.setattr(index, "_CHECKPOINT_SECONDS", 0)
    Dataset([str(path)]).reach(2500)
    monkeypatch.setattr(index, "_CHECKPOINT_SECONDS", 60)
    reads.clear()
    dataset = indexed(path)
    assert reads.bytes < path.stat().st_size / 2
    assert contents(dataset) == streamed(path)


@pytest.mark.parametrize("compression", ["none", "gzip"])
def test_a_corrupt_entry_is_harmless(tmp_path, cache_folder, compression):
    path = settled(write(tmp_path / "data", RECORDS, compression))
    indexed(path)
    (entry,) = cache_folder.iterdir()
    sound = entry.read_bytes()
    pages_start = sound.index(b"\n") + 1
    places = [3, 60, pages_start + 9, len(sound) - 9]
    flipped = [sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :] for at in places]
    for corrupt in [b"", b"00000000", sound[:50], sound[:pages_start], *flipped]:
        entry.write_bytes(corrupt)
        dataset = indexed(path)
        assert (dataset.known, dataset.entry(3999).content.payload) == (4000, RECORDS[-1])


def test_a_cache_emptied_while_a_file_is_open_is_harmless(tmp_path, cache_folder):
    path = settled(write(tmp_path / "data", RECORDS, "gzip"))
    datasets = [indexed(path), indexed(path)]
    shutil.rmtree(cache_folder)
    assert [one.entry(3999).content.payload for one in datasets] == [RECORDS[-1]] * 2


def test_an_unwritable_cache_is_harmless(path, cache_folder, cli):
    cache_folder.parent.write_text("a file where the folder should be")
    ran = cli("count", path)
    assert (ran.status, ran.out, ran.err) == (0, "4000\n", "")


def test_the_cache_can_be_turned_off(path, cache_folder, monkeypatch, reads):
    monkeypatch.setenv(cache.OFF_SWITCH, "1")
    indexed(path)
    assert not cache_folder.exists()
    monkeypatch.delenv(cache.OFF_SWITCH)
    indexed(path)
    monkeypatch.setenv(cache.OFF_SWITCH, "1")
    reads.clear()
    indexed(path)
    assert reads.bytes >= path.stat().st_size


def test_the_cache_is_capped_and_keeps_what_is_in_use(cache_folder, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 400_000)
    for number in range(100):
        cache.save(str(number), {}, [bytes(20_000)])
        assert cache.load("0")
        assert sum(entry.stat().st_size for entry in cache_folder.iterdir()) <= 400_000
    assert cache.load("99") and not cache.load("1")

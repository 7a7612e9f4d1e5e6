import pytest

import tfrbrowse
from tests import support
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.formats.pieces import Extent, RangePiece
from tfrbrowse.formats.tfrecord import source
from tfrbrowse.pipeline import sources
from tfrbrowse.pipeline.job import Job


@pytest.mark.filterwarnings("ignore:Skipped")
def test_joined_ranges_give_the_same_records_in_fewer_chunks(tmp_path, monkeypatch):
    path = support.write(tmp_path / "a.tfrecord", [{"n": n % 990} for n in range(1000)])
    data = bytearray(path.read_bytes())
    data[9000:9100] = bytes(100)
    path.write_bytes(data)
    expected = tfrbrowse.stats(path, skip_damaged=True).to_dict()
    monkeypatch.setattr(source, "BLOCK_BYTES", 250)
    monkeypatch.setattr(sources, "_COARSE_BYTES", 1000)
    assert tfrbrowse.stats(path, skip_damaged=True).to_dict() == expected
    job = Job(Dataset([str(path)])).selecting(skip_damaged=True)
    fine, coarse = ([size for _, size in job.map(len, coarsely=flag)] for flag in (False, True))
    assert sum(fine) == sum(coarse) == expected["records"] and len(coarse) < len(fine) / 3


def test_the_parts_of_a_range_change_their_records_as_it_does(tmp_path):
    path = support.write(tmp_path / "a.tfrecord", [{"n": n} for n in range(20)])
    [stored] = Dataset([str(path)]).sources[0].pieces(whole=False, head=False, last_pass=False)
    size = stored.stored_bytes
    piece = RangePiece(stored.records, size, 0, size, change=lambda chunk: chunk.take([0]))
    parts = piece.cut(size // 2)
    assert [len(chunk) for part in parts for _, chunk in part.read(Extent())] == [1, 1]

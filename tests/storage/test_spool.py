"""Whatever waits on disk obeys --temp-dir."""

import os

import numpy as np
import pytest

import tfrbrowse
from tests.support import write
from tfrbrowse.errors import UsageError
from tfrbrowse.storage.spool import Spool


def test_a_spool_gives_back_what_it_took_and_leaves_no_name(tmp_path):
    spool = Spool(str(tmp_path))
    assert spool.read(0, 9) == b""
    first, second = spool.append(b"12345678"), spool.append(np.array([[7], [9]]).data)
    assert spool.read(*first) == b"12345678"
    assert spool.read(second.start, 999) == np.array([7, 9]).tobytes()
    assert spool.mapped(np.int64)[1:].tolist() == [7, 9]
    assert not list(tmp_path.iterdir())


def test_selections_tables_and_pipes_wait_in_the_temp_dir(tmp_path):
    records = write(tmp_path / "in.tfrecord", [{"id": 1}, {"id": 2}])
    (table := tmp_path / "in.csv").write_text("id\n1\n2\n")
    reading, writing = os.pipe()
    with open(writing, "wb") as pipe, open(records, "rb") as stored:
        pipe.write(stored.read())
    absent = tmp_path / "absent"
    for path, options in (records, {"where": "id > 1"}), (table, {}), (f"/dev/fd/{reading}", {}):
        with pytest.raises(UsageError, match=f"Cannot spill to {absent}"):
            len(tfrbrowse.open(path, temp_dir=absent, **options))
    os.close(reading)

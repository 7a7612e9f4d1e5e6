import os
import subprocess
import threading
import time
from pathlib import Path

import polars
import pyarrow as pa
import pytest

import tfrbrowse
from tests.support import TFRBROWSE, lines, sequence_example, write

TABLE = pa.table(
    {"n": [1, None], "ids": [[1, 2], []], "s": pa.array(["a", "b"]).dictionary_encode()}
)
RECORDS = [{"ids": [1, 2], "n": [1], "s": ["a"]}, {"ids": [], "s": ["b"]}]


def encoded(new, table=TABLE):
    sink = pa.BufferOutputStream()
    with new(sink, table.schema) as writer:
        writer.write_table(table, max_chunksize=1)
    return sink.getvalue().to_pybytes()


@pytest.mark.parametrize("new", [pa.ipc.new_file, pa.ipc.new_stream])
def test_files_and_streams_are_read_by_name_or_from_a_pipe(cat, put, new):
    assert cat(put("a.arrow", encoded(new))) == RECORDS
    ran = subprocess.run([*TFRBROWSE, "cat", "-"], input=encoded(new), capture_output=True)
    assert lines(ran.stdout.decode()) == RECORDS, ran.stderr


def test_files_of_polars_and_pandas_are_read(cat):
    polars.DataFrame(TABLE).with_columns(t=polars.lit("long " * 9)).write_ipc(
        "a.arrow", compression="zstd"
    )
    assert cat("a.arrow") == [one | {"t": ["long " * 9]} for one in RECORDS]
    assert cat("a.arrow", "--columns", "n", "--types", "n=float") == [{"n": [1.0]}, {}]
    pandas = pytest.importorskip("pandas")
    pandas.DataFrame({"x": [5, 6]}, pandas.RangeIndex(3, 5, name="id")).to_feather("b.feather")
    assert cat("b.feather") == [{"id": [3], "x": [5]}, {"id": [4], "x": [6]}]


def test_others_read_what_we_write(cli, cat):
    source = write(Path("a.tfrecord"), [{"n": 1, "ids": [1, 2]}, {"ids": [3], "b": b"\xff"}])
    rows = [{"b": None, "ids": [1, 2], "n": 1}, {"b": b"\xff", "ids": [3], "n": None}]
    assert cli("convert", source, "-o", "a.arrow").status == 0
    assert polars.read_ipc("a.arrow").to_dicts() == rows
    assert (
        pa.ipc.open_stream(cli("cat", source, "--to", "arrow").data).read_all().to_pylist() == rows
    )
    source = write(Path("b.tfrecord"), [sequence_example({"c": 1}, {"s": [[1.5], [2.5, 3.5]]})])
    assert cli("convert", source, "-o", "b.arrow").status == 0
    assert cat("b.arrow") == cat(source)


def test_a_stream_that_stops_early_or_goes_on_is_not_taken_for_whole(cli, put, refused):
    whole = encoded(pa.ipc.new_stream)
    assert not cli("count", put("a.arrows", whole)).err
    assert "may be cut short" in cli("count", put("a.arrows", whole[:-8])).err
    assert "goes on after the end" in refused(put("a.arrows", whole * 2))


def test_a_slow_pipe_is_waited_for():
    ours, theirs = os.pipe()
    data = encoded(pa.ipc.new_stream, pa.table({"s": ["x" * 2000]}))

    def feed():
        with open(theirs, "wb", buffering=0) as pipe:
            pipe.write(data[:1000])
            time.sleep(0.3)
            pipe.write(data[1000:])

    threading.Thread(target=feed).start()
    assert tfrbrowse.open(f"/dev/fd/{ours}")[0] == {"s": [b"x" * 2000]}
    os.close(ours)


def test_damaged_and_foreign_files_are_refused(refused, put):
    offsets = b"".join(n.to_bytes(4, "little") for n in (0, 3))
    astray = encoded(pa.ipc.new_stream, pa.table({"s": ["abc"]})).replace(
        offsets + b"abc", offsets[:7] + b"\x7fabc"
    )
    cut = encoded(pa.ipc.new_file)[:-30], encoded(pa.ipc.new_stream)[:-30]
    for data in *cut, astray, b"a,b\n1,2\n":
        assert "a.arrow cannot be read as Arrow" in refused(put("a.arrow", data))


@pytest.mark.parametrize("sidecar", ["state.json", "dataset_info.json"])
def test_the_cache_files_of_a_hugging_face_dataset_are_no_rows(cat, put, sidecar):
    put(f"saved/{sidecar}", '{"_data_files": [{"filename": "data-00000-of-00001.arrow"}]}')
    files = ["saved/data-00000-of-00001.arrow", "saved/cache-5f0c1d2e3a4b6c7d.arrow"]
    for number, path in enumerate(files):
        table = pa.table({"x": [number]})
        with pa.ipc.new_stream(path, table.schema) as writer:
            writer.write_table(table)
    assert cat("saved") == cat(*files) == [{"x": [0]}]
    assert cat(files[1]) == [{"x": [1]}]

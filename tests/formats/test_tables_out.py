import csv
import io
import math
import pickle
import zipfile

import numpy as np
import pyarrow.parquet as pq
import pytest

from tests.support import example, sequence_example, write
from tfrbrowse.codec.decode import decode
from tfrbrowse.errors import DataError
from tfrbrowse.formats.common.table import ColumnType, Heading
from tfrbrowse.formats.parquet import writer as parquet
from tfrbrowse.records.record import FeatureKey


@pytest.fixture
def convert(cli, tmp_path):
    def run(records, name, *options):
        """The last record has a file, and so a chunk, of its own."""
        paths = [
            write(tmp_path / f"{i}.tfrecord", part)
            for i, part in enumerate([records[:-1], records[-1:]])
        ]
        ran = cli("convert", *paths, "-o", tmp_path / name, *options)
        ran.path = tmp_path / name
        return ran

    return run


RECORDS = [
    {"n": 1, "x10": [1, 2], "x2": "a", "grows": 1, "none": None},
    {"x10": ("int64", []), "x2": "b", "grows": 2},
    {"n": 3, "x2": b"\xff", "grows": [3, 4], "late": 0.1},
]


def test_parquet_columns_rest_on_every_record(convert):
    ran = convert(RECORDS, "out.parquet")
    assert list(pq.read_table(ran.path).to_pydict().items()) == [
        ("grows", [[1], [2], [3, 4]]),
        ("late", [None, None, pytest.approx(0.1)]),
        ("n", [1, None, 3]),
        ("none", [None] * 3),
        ("x2", [b"a", b"b", b"\xff"]),
        ("x10", [[1, 2], [], None]),
    ]
    assert "'none' has no kind in some records" in ran.err


def test_csv_is_the_same_in_a_file_and_on_a_stream(convert, cli, tmp_path):
    text = convert(RECORDS, "out.csv").path.read_text()
    assert text == (
        "grows,late,n,none,x2,x10\n"
        '[1],,1,,a,"[1,2]"\n'
        "[2],,,,b,[]\n"
        '"[3,4]",0.1,3,,"{""b64"":""/w==""}",\n'
    )
    assert cli("cat", tmp_path / "*.tfrecord", "--to", "csv").out == text


def test_csv_cells_survive_the_csv_module(convert):
    texts = ['a,"b"', "two\nlines", "", " x ", "é\t"]
    records = [{"t": text, "f": math.nan} for text in texts]
    for name, delimiter in ("out.csv", ","), ("out.tsv", "\t"):
        content = convert(records, name).path.read_bytes().decode()
        rows = list(csv.reader(io.StringIO(content, newline=""), delimiter=delimiter))
        assert rows == [["f", "t"], *(["NaN", text] for text in texts)]


def test_formulas_are_made_inert_unless_kept(convert):
    records = [{"=k": text, "n": -1} for text in ["=1+1", "@x", "-2+3", "-5"]]
    ran = convert(records, "out.csv")
    cells = [row[0] for row in csv.reader(ran.path.read_text().split())]
    assert cells == ["'=k", "'=1+1", "'@x", "'-2+3", "-5"]
    assert "--keep-formulas" in ran.err
    assert "'" not in convert(records, "kept.csv", "--keep-formulas").path.read_text()


def test_a_key_of_mixed_dtype_is_kept_or_refused_by_name(convert, tmp_path):
    records = [{"k": 1}, {"k": "x"}]
    assert convert(records, "out.csv").path.read_text() == "k\n1\nx\n"
    for name in "out.parquet", "out.npz":
        ran = convert(records, name)
        assert ran.status == 1 and "'k' is bytes in some records and int64" in ran.err
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "0.tfrecord",
        "1.tfrecord",
        "out.csv",
    ]


def test_npz(convert):
    records = [
        example({"n": 1, "xy": [0.5, 1.0], "name": "a", "ids": [1, 2], "raw": b"a\0", "../up": 1}),
        example({"n": 2, "xy": [2.0, 3.0], "name": "bcd", "raw": b"\0", "../up": 2}),
    ]
    ran = convert(records, "out.npz")
    assert {name: array.tolist() for name, array in np.load(ran.path).items()} == {
        "n": [1, 2],
        "xy": [[0.5, 1.0], [2.0, 3.0]],
        "name": [b"a", b"bcd"],
        "ids": [1, 2],
        "ids.row_splits": [0, 2, 2],
        "ids.present": [True, False],
        "raw": [97, 0, 0],
        "raw.byte_splits": [0, 2, 3],
        "%2E./up": [1, 2],
    }
    assert zipfile.ZipFile(ran.path).testzip() is None


def test_npz_feature_lists(convert):
    records = [
        sequence_example({}, {"even": [[1, 2], [3, 4]], "odd": [[1], [2, 3]]}),
        sequence_example({}, {"even": [[5, 6], [7, 8]], "odd": [[4]]}),
    ]
    assert {
        name: array.tolist() for name, array in np.load(convert(records, "o.npz").path).items()
    } == {
        "even": [[[1, 2], [3, 4]], [[5, 6], [7, 8]]],
        "odd": [1, 2, 3, 4],
        "odd.row_splits": [0, 2, 3],
        "odd.step_splits": [0, 1, 3, 4],
    }


def test_no_records_is_an_empty_table(convert):
    assert len(pq.read_table(convert([], "out.parquet").path)) == 0
    assert convert([], "out.csv").path.read_text() == ""
    assert dict(np.load(convert([], "out.npz").path)) == {}


def test_what_a_worker_sends_back_is_no_larger_than_its_values():
    batch = decode([example({f"k{i}": [n] * (1 + i % 2) for i in range(40)}) for n in range(500)])
    value_bytes = 8 * 60 * 500
    assert len(pickle.dumps(parquet._rows_of(Heading.of(batch), batch))) < 2 * value_bytes


def test_npz_follows_as(convert):
    grids = np.arange(24, dtype="<i2").reshape(2, 3, 4)
    records = [{"x": grid.tobytes(), "y": grid.ravel().tolist(), "z": b"a"} for grid in grids]
    ran = convert(records, "o.npz", "--as", "x=raw:int16[-1,4]", "--as", "y=array[3,4]")
    saved = np.load(ran.path)
    assert saved["x"].dtype == "int16" and saved["x"].tolist() == grids.tolist()
    assert saved["y"].tolist() == grids.tolist()
    for view in "x=raw:int16[5,4]", "z=image":
        ran = convert(records, "o.npz", "--force", "--as", view)
        assert ran.status == 0 and f"'{view[0]}' is written as it is stored" in ran.err


def test_rare_keys_land_in_their_own_rows(cli, tmp_path):
    records = [{"b": 1, "d": "x"}, {}, {"a": [2, 3]}, {"b": 4}, {"c": 0.5}]
    for number, record in enumerate(records):
        write(tmp_path / f"{number}.tfrecord", [record])
    shards = tmp_path / "*.tfrecord"
    assert (
        cli("cat", shards, "--to", "csv").out == 'a,b,c,d\n,1,,x\n"",,,\n"[2,3]",,,\n,4,,\n,,0.5,\n'
    )
    cli("convert", shards, "-o", tmp_path / "out.parquet")
    expected = [dict.fromkeys("abcd") | record for record in records]
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == expected


def test_a_huge_and_nearly_empty_table_is_refused():
    keys = {FeatureKey("context", str(number)): ColumnType() for number in range(5000)}
    Heading(keys, rows=10**6, filled_cells=10**7).check_size()
    with pytest.raises(DataError, match="5,000 different keys"):
        Heading(keys, rows=10**6, filled_cells=10**6).check_size()


def test_a_chunk_of_rare_keys_gives_the_same_table(convert):
    records = [{f"k{n}": [n, 1][: 1 + n % 2], f"t{n % 50}": "a,b", "id": n} for n in range(100)]
    records[40] = {}
    names = {name for record in records for name in record}
    with convert(records, "out.csv").path.open() as stream:
        rows = [{k: cell for k, cell in row.items() if cell} for row in csv.DictReader(stream)]
    assert [set(row) for row in rows] == [set(record) for record in records]
    assert rows[7] == {"id": "7", "k7": "[7,1]", "t7": "a,b"}
    for record in records:
        record.update({k: v[0] for k, v in record.items() if isinstance(v, list) and len(v) == 1})
    table = pq.read_table(convert(records, "out.parquet").path)
    assert table.to_pylist() == [dict.fromkeys(names) | record for record in records]
    assert np.load(convert(records, "out.npz").path)["t7.present"].nonzero()[0].tolist() == [7, 57]

from decimal import Decimal

import numpy as np
import polars
import pyarrow as pa
import pytest

import tfrbrowse
from tests.support import example, lines, sequence_example, write
from tfrbrowse.errors import DataError, UsageError

pandas = pytest.importorskip("pandas")
BIG = 2**62 + 1
ROWS = [
    {"big": BIG, "ids": [1, 2], "label": 3, "name": "é", "x": 0.5},
    {"big": None, "ids": [4], "label": 4, "name": "b", "x": 1.5},
]


@pytest.fixture
def path(tmp_path):
    return write(tmp_path / "a.tfrecord", [{k: v for k, v in r.items() if v} for r in ROWS])


@pytest.fixture
def written(cli, tmp_path):
    def run(data, **options):
        count = tfrbrowse.write(data, tmp_path / "out.tfrecord", force=True, **options)
        records = lines(cli("cat", tmp_path / "out.tfrecord").out)
        assert count == len(records)
        return records

    return run


def test_every_library_sees_the_same_table(path):
    data = tfrbrowse.open(path)
    assert data.to_arrow().to_pylist() == pa.table(data).to_pylist() == ROWS
    assert polars.DataFrame(data).to_dicts() == ROWS
    frame = data.to_pandas()
    assert frame["big"][0] == BIG and frame["big"].isna().tolist() == [False, True]
    assert (frame["label"].dtype, frame["x"].dtype) == (np.int64, np.float32)
    duckdb = pytest.importorskip("duckdb")
    assert duckdb.sql("select sum(label), max(len(ids)) from data").fetchall() == [(7, 2)]


def test_a_table_has_only_what_is_selected(path):
    data = tfrbrowse.open(path, where="label == 4", keys="label,ids")
    assert data.to_arrow().to_pylist() == pa.table(data).to_pylist() == [{"ids": 4, "label": 4}]
    none = tfrbrowse.open(path, where="label == 9", keys="label,ids")
    for frame in none.to_pandas(), polars.DataFrame(none):
        assert (len(frame), list(frame.columns)) == (0, ["ids", "label"])


def test_a_table_of_rare_keys_is_refused(tmp_path):
    wide = example({f"k{n}": 1 for n in range(2100)})
    path = write(tmp_path / "a", [wide, *[b""] * 100_000])
    with pytest.raises(DataError, match="nearly all empty"):
        tfrbrowse.open(path).to_arrow()


@pytest.mark.parametrize(
    ("make", "records"),
    [
        (lambda: {"x": [np.array([1, np.nan]), None]}, [{"x": [1.0, "NaN"]}, {}]),
        (lambda: {"x": [[1.5, np.nan], np.nan]}, [{"x": [1.5, "NaN"]}, {}]),
        (lambda: {"x": pandas.PeriodIndex(["2020-01", None], freq="M")}, [{"x": ["2020-01"]}, {}]),
        (lambda: {("a", "x"): [1], ("b", ""): [2]}, [{"a/x": [1], "b": [2]}]),
        (lambda: pandas.DataFrame({"x": [7]}).set_index("x", drop=False), [{"x": [7]}]),
        (lambda: pandas.DataFrame({"x": [7], "k": ["a"]}).set_index("k"), [{"k": ["a"], "x": [7]}]),
    ],
)
def test_frames_keep_their_values(written, make, records):
    assert written(pandas.DataFrame(make())) == records


def test_what_a_frame_would_lose_is_said(written):
    with pytest.warns(UserWarning, match="index has no name"):
        written(pandas.DataFrame({"x": [1]}, index=["a"]))
    with pytest.warns(UserWarning, match="decimals, which are kept as text"):
        assert written(pa.table({"x": [Decimal("1.50")]})) == [{"x": ["1.50"]}]
    with pytest.raises(DataError, match="two columns named 'x'"):
        written(pandas.DataFrame({"x": [1]}, index=pandas.Index([2], name="x")))


def test_columns_and_missing_values_of_any_library(written):
    columns = {"a": pandas.Series([1, None], dtype="Int64"), "b": polars.Series([2, None])}
    assert written(columns | {"c": pa.array([3, None])}) == [{"a": [1], "b": [2], "c": [3]}, {}]
    assert written([{"t": pandas.NaT}]) == [{}]
    for one in polars.Series("a", [1]), pandas.Series([1], name="a"), np.ones(1, [("a", "i4")]):
        assert written(one) == [{"a": [1]}]


def test_a_late_key_is_a_column_and_a_stream_comes_in_chunks(path, tmp_path):
    late = write(tmp_path / "b.tfrecord", [{"late": b"\xff", "label": [1, 2]}])
    data = tfrbrowse.open([path, late], keys="label,late")
    assert data.to_arrow().to_pydict() == {
        "label": [[3], [4], [1, 2]],
        "late": [None, None, b"\xff"],
    }
    assert [len(batch) for batch in pa.RecordBatchReader.from_stream(data)] == [2, 1]


def test_every_library_writes_the_same_records(cli, path, written):
    expected, table = lines(cli("cat", path).out), pa.Table.from_pylist(ROWS)
    data = tfrbrowse.open(path)
    tables = polars.DataFrame(table), polars.DataFrame(table).lazy(), data.to_pandas()
    for one in (
        ROWS,
        iter(ROWS),
        table,
        table.to_reader(),
        table.to_pydict(),
        data,
        iter(data),
        *tables,
    ):
        assert written(one) == expected, type(one)


def test_arrays_are_flattened_and_lists_of_lists_are_steps(written, tmp_path):
    pixels = np.arange(8, dtype=np.uint8).reshape(2, 2, 2)
    expected = [{"n": [0], "p": [0, 1, 2, 3]}, {"n": [1], "p": [4, 5, 6, 7]}]
    assert written({"p": pixels, "n": np.array([False, True])}) == expected
    assert written(pandas.DataFrame({"p": list(pixels)}).rename_axis("n")) == expected
    assert written([{"a": {"b": np.float32(2)}, "s": np.array([b"x\0", "y"], object)}]) == [
        {"a/b": [2.0], "s": ["x\0", "y"]}
    ]
    source = write(tmp_path / "s.tfrecord", [sequence_example({"c": 1}, {"s": [[1], [2, 3]]})])
    assert written([{"c": 1, "s": [[1], [2, 3]]}]) == written(list(tfrbrowse.open(source)))


def test_a_key_has_one_type(written):
    found = written(iter([{"x": 1}, {"x": []}, {"x": 2.5}, {"x": 3}]))
    assert repr([one["x"] for one in found]) == "[[1.0], [], [2.5], [3.0]]"
    assert written([{"x": 1}, {"x": "a"}], types={"x": "bytes"}) == [{"x": ["1"]}, {"x": ["a"]}]
    with pytest.raises(DataError, match="row 0: in 't', 1700000000.25 would become"):
        written([{"t": 1700000000.25}])


@pytest.mark.parametrize("value", ["a", 2**63, [1, None], {1}, np.array([1j]), [1, "a"]])
def test_a_bad_value_names_its_row_and_leaves_nothing(tmp_path, value):
    with pytest.raises(DataError, match="row 1: 'x'"):
        tfrbrowse.write([{"x": 1}, {"x": value}], tmp_path / "out.tfrecord")
    assert not list(tmp_path.iterdir())


def test_it_takes_the_output_options_of_convert(path, tmp_path):
    rows = ({"n": n} for n in range(10))
    with pytest.raises(UsageError, match="already exists"):
        tfrbrowse.write(rows, path)
    shares = {"train": 0.8, "val": 0.2}
    assert tfrbrowse.write(rows, tmp_path / "{split}.tfrecord", split_into=shares, shards=2) == 10
    assert len(tfrbrowse.open(tmp_path / "train.tfrecord@2")) == 8
    tfrbrowse.write(ROWS, tmp_path / "a.parquet")
    assert polars.read_parquet(tmp_path / "a.parquet").to_dicts() == ROWS

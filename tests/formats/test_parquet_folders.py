"""What Spark, pandas and Delta Lake keep outside the columns of a Parquet file."""

import datetime
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support import lines


def save(path, columns, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path, **options)
    return path


def scalars(cli, *arguments):
    ran = cli("cat", "--scalars", *arguments)
    assert ran.status == 0, ran.err
    return lines(ran.out)


def test_partition_columns_come_back(cli, tmp_path):
    rows = [
        {"x": 0, "label": 7, "site": "a/b=c", "zip": "01"},
        {"x": 1, "label": 10, "site": "é", "zip": "2"},
        {"x": 2, "site": "é", "zip": "2"},
    ]
    table = tmp_path / "run=1"
    pq.write_to_dataset(pa.Table.from_pylist(rows), table, ["label", "site", "zip"])
    assert scalars(cli, table) == scalars(cli, table / "**/*.parquet") == rows
    assert sorted(scalars(cli, *table.rglob("*.parquet")), key=lambda row: row["x"]) == rows
    assert scalars(cli, table, "--columns", "zip", "--types", "zip=int") == [
        {"zip": n} for n in (1, 2, 2)
    ]


@pytest.mark.parametrize("axes", [(0, 1, 2), (0, 2, 1)])
def test_a_tensor_gives_its_values_in_the_order_of_its_axes(cli, tmp_path, axes):
    tensors = np.arange(24).reshape(2, 3, 4).transpose(axes)
    path = save(tmp_path / "t.parquet", {"t": pa.FixedShapeTensorArray.from_numpy_ndarray(tensors)})
    assert scalars(cli, path) == [{"t": one.ravel().tolist()} for one in tensors]


@pytest.mark.parametrize(
    ("year", "digits"), [(1, 6), (1600, 6), (2024, 9), (2263, 6), (9999, 6)], ids=str
)
@pytest.mark.parametrize("wrap", [lambda time: time, lambda time: [{"at": time}]])
def test_an_int96_timestamp_keeps_its_date(cli, tmp_path, year, digits, wrap):
    times = [wrap(datetime.datetime(y, 1, 2)) for y in (2000, year)]
    options = {"use_deprecated_int96_timestamps": True, "store_schema": False, "row_group_size": 1}
    last = scalars(cli, save(tmp_path / "t.parquet", {"t": times}, **options))[-1]
    assert list(last.values()) == [f"{year:04}-01-02 00:00:00.{'0' * digits}"]


def test_a_page_that_fails_its_checksum_is_not_read(cli, tmp_path):
    options = {"write_page_checksum": True, "compression": "none", "write_statistics": False}
    path = save(tmp_path / "t.parquet", {"x": ["needle"]}, **options)
    path.write_bytes(path.read_bytes().replace(b"needle", b"noodle"))
    for command in "cat", "verify":
        ran = cli(command, path)
        assert ran.status == 1 and "checksum" in ran.out + ran.err


def test_a_named_range_index_is_a_column(cli, tmp_path):
    frame = pd.DataFrame({"x": [5, 6, 7]}, pd.RangeIndex(30, 0, -10, name="id"))
    frame.to_parquet(tmp_path / "t.parquet", row_group_size=2)
    assert scalars(cli, tmp_path / "t.parquet") == frame.reset_index().to_dict("records")
    frame.rename_axis(None).to_parquet(tmp_path / "plain.parquet")
    assert scalars(cli, tmp_path / "plain.parquet")[0] == {"x": 5}


@pytest.fixture
def delta(tmp_path):
    """A table of three files, whose log a test writes: a list of actions for each version."""
    for number in range(3):
        save(tmp_path / f"day=1/part {number}.parquet", {"x": [number]})
    (tmp_path / "_delta_log").mkdir()

    def commit(versions):
        for version, actions in versions.items():
            text = "\n".join(map(json.dumps, actions))
            (tmp_path / f"_delta_log/{version:020}.json").write_text(text)
        return tmp_path

    return commit


def action(verb, number, **more):
    return {verb: {"path": f"day=1/part%20{number}.parquet", **more}}


def test_a_delta_table_gives_its_live_rows(cli, delta):
    table = delta({0: [action("add", 0)], 1: [action("add", 1), action("remove", 0)]})
    assert scalars(cli, table) == scalars(cli, table / "*/*.parquet") == [{"day": 1, "x": 1}]
    assert scalars(cli, table / "day=1") == [{"x": 1}]
    assert cli("count", table).err.count("\n") == 1
    assert scalars(cli, *table.glob("*/*.parquet")) == [{"x": 1}]


def test_a_checkpoint_stands_for_the_commits_before_it(cli, delta):
    table = delta({11: [action("remove", 0), action("add", 2)]})
    adds = [action("add", number)["add"] for number in (0, 1)]
    save(table / f"_delta_log/{10:020}.checkpoint.parquet", {"add": adds})
    assert [row["x"] for row in scalars(cli, table)] == [1, 2]


@pytest.mark.parametrize(
    ("versions", "words"),
    [
        ({0: [action("add", 0, deletionVector={"cardinality": 1})]}, "deletion vectors"),
        ({0: [{"metaData": {"configuration": {"delta.columnMapping.mode": "id"}}}]}, "mapping"),
        ({0: [{"protocol": {"readerFeatures": ["novel"]}}]}, "the feature novel"),
        ({0: [action("add", 0)], 2: [action("add", 1)]}, "lacks some versions"),
        ({0: [action("add", 0), action("add", 9)]}, "part 9.parquet is in the Delta log"),
        ({0: [{"add": 1}]}, "cannot be read as a Delta log"),
        ({0: []}, "no live file"),
    ],
)
def test_a_delta_table_that_cannot_be_read_rightly_is_refused(cli, delta, versions, words):
    ran = cli("cat", delta(versions))
    assert ran.status and not ran.out and words in ran.err


def test_a_delta_table_may_be_named_like_a_partition(cli, delta, tmp_path_factory):
    table = delta({0: [action("add", 2)]}).rename(tmp_path_factory.mktemp("runs") / "run=1")
    assert scalars(cli, table) == [{"day": 1, "x": 2}]


@pytest.mark.parametrize(
    ("kind", "marker", "folder"),
    [
        ("Hudi", ".hoodie/hoodie.properties", "2024/01/02"),
        ("Iceberg", "metadata/v1.metadata.json", "data/day=1"),
        ("Paimon", "snapshot/snapshot-1", "bucket-0"),
    ],
)
def test_a_table_whose_log_is_not_read_is_refused(cli, tmp_path, kind, marker, folder):
    files = [save(tmp_path / folder / f"{name}.parquet", {"x": [1]}) for name in ("old", "new")]
    (tmp_path / marker).parent.mkdir()
    (tmp_path / marker).write_text("{}")
    for paths in [tmp_path], [tmp_path / folder], files:
        ran = cli("cat", *paths)
        assert ran.status == 2 and not ran.out and kind in ran.err
    assert scalars(cli, files[0]) == [{"x": 1}]


def test_shards_must_agree_on_the_type_of_a_column_that_has_values(cli, tmp_path):
    pq.write_table(pa.table({"n": [1], "t": pa.nulls(1, pa.float64())}), tmp_path / "a.parquet")
    pq.write_table(pa.table({"n": [2.5], "t": ["x"]}), tmp_path / "b.parquet")
    ran = cli("cat", tmp_path)
    assert ran.status == 1 and "--types 'n=float'" in ran.err
    assert cli("cat", tmp_path, "--types", "n=float").out == '{"n":[1.0]}\n{"n":[2.5],"t":["x"]}\n'

import http.server
import json
import random
import threading
from collections import Counter, defaultdict

import numpy as np
import pytest

import tfrbrowse
from tests.support import lines, sequence_example, write
from tfrbrowse.codec import chunk
from tfrbrowse.errors import DataError, UsageError


@pytest.fixture
def clicks():
    draw = random.Random(0)
    return [
        {
            "user": draw.randrange(20),
            "site": draw.choice(["news", "shop", "New York"]),
            "time": 1_700_000_000 + 97 * number,
            "click": draw.randrange(2),
            "price": draw.choice([0.1, 0.25, 19.99]),
            "tags": [draw.randrange(9) for _ in range(draw.randint(2, 3))],
        }
        for number in range(500)
    ]


@pytest.fixture
def data(tmp_path, clicks):
    return write(tmp_path / "clicks.tfrecord", clicks)


def rows(query, *paths, **options):
    return tfrbrowse.sql(query, paths, **options).to_arrow().to_pylist()


def test_a_group_by_is_printed_as_a_table(cli, data, clicks):
    ran = cli("sql", "select site, count(*) n from data group by 1 order by 1", data)
    counts = sorted(Counter(click["site"] for click in clicks).items())
    assert [line.rsplit(None, 1) for line in ran.out.splitlines()] == [
        ["site", "n"],
        *([site, str(count)] for site, count in counts),
    ]


def test_the_usual_options_come_first(data, clicks):
    found = rows("select sum(twice) s from data", data, where="user < 5", put="twice=2 * click")
    assert found == [{"s": sum(2 * click["click"] for click in clicks if click["user"] < 5)}]


def test_floats_compare_and_add_as_they_were_typed(data, clicks):
    [found] = rows("select count(*) n, max(time + price) t from data where price = 0.1", data)
    cheap = [click for click in clicks if click["price"] == 0.1]
    assert found == {"n": len(cheap), "t": cheap[-1]["time"] + 0.1}


def test_only_the_named_keys_are_decoded(data, monkeypatch):
    decoded, decode = set(), chunk.Chunk.decode

    def noting(self, wanted):
        batch = decode(self, wanted)
        decoded.update(batch.context)
        return batch

    monkeypatch.setattr(chunk.Chunk, "decode", noting)
    rows("select SITE, avg(d.click) from data d group by 1", data, jobs=1)
    assert decoded == {"site", "click"}


@pytest.mark.parametrize(
    "query",
    ["from data", "select d from data d", "select columns('.*') from data", "select #6 from data"],
)
def test_a_query_may_use_columns_without_naming_them(data, query):
    assert "user" in json.dumps(rows(f"{query} limit 1", data))


def test_a_key_or_a_list_that_comes_late_is_seen(tmp_path):
    records = [{"x": number, "pad": b"." * 4000} for number in range(1500)]
    path = write(tmp_path / "late.tfrecord", [*records, {"x": [1, 2], "late": 7}])
    assert rows("select max(late) m from data", path) == [{"m": 7}]
    assert rows("select max(len(x)) m, count(*) n from data", path) == [{"m": 2, "n": 1501}]


def test_a_join_with_a_table_of_another_format(cli, tmp_path, data, clicks):
    (tmp_path / "users.csv").write_text(
        "user,age\n" + "".join(f"{u},{20 + u}\n" for u in range(20))
    )
    query = "select time, age from data join users using (user) order by time"
    out = tmp_path / "joined.tfrecord"
    ran = cli("sql", query, data, "--table", f"users={tmp_path / 'users.csv'}", "-o", out)
    assert ran.status == 0, ran.err
    assert lines(cli("cat", out).out) == [
        {"age": [20 + click["user"]], "time": [click["time"]]} for click in clicks
    ]


def test_a_table_can_be_scanned_twice(data):
    query = "select count(*) n from data a join data b using (time)"
    assert rows(query, data) == [{"n": 500}]


def test_a_list_of_structs_becomes_a_group(tmp_path, data, clicks):
    query = """select user, list({'site': site, 'click': click} order by time) as seen
               from data group by 1 order by 1"""
    out = tmp_path / "histories.tfrecord"
    assert tfrbrowse.sql(query, data, out) == 20
    expected = defaultdict(list)
    for click in clicks:
        expected[click["user"]].append(click["site"].encode())
    assert {int(r["user"][0]): r["seen/site"] for r in tfrbrowse.open(out)} == expected


def test_feature_lists_are_lists(tmp_path):
    path = write(tmp_path / "s.tfrecord", [sequence_example({"id": 1}, {"x": [[1], [2], [3]]})])
    assert rows("select id, len(x) steps from data", path) == [{"id": 1, "steps": 3}]


def test_no_output_replaces_a_table(tmp_path, data):
    other = write(tmp_path / "other.tfrecord", [{"user": 1}])
    for target in data, other:
        before = target.read_bytes()
        with pytest.raises(UsageError, match="input"):
            tfrbrowse.sql("from data", data, target, table={"other": other}, force=True)
        assert target.read_bytes() == before


def test_times_are_not_merged_by_float32(tmp_path, data):
    with pytest.raises(DataError, match="cast it"):
        tfrbrowse.sql("select time + 0.5::double t from data", data, tmp_path / "out.tfrecord")
    assert list(tmp_path.iterdir()) == [data]


def test_damage_stops_the_query_and_names_the_record(cli, data):
    data.write_bytes(data.read_bytes()[:-9])
    ran = cli("sql", "select count(*) from data", data)
    assert (ran.status, ran.out) == (1, "")
    assert "499" in ran.err and "--skip-damaged" in ran.err
    with pytest.warns(UserWarning, match="Skipped"):
        assert rows("select count(*) n from data", data, skip_damaged=True) == [{"n": 499}]


@pytest.mark.parametrize(
    "query, said",
    [
        ("selec 1", "syntax error"),
        ("select clik from data", '"click"'),
        ("select 1 from records", "The tables are: data"),
    ],
)
def test_a_mistake_gets_one_line(cli, data, query, said):
    ran = cli("sql", query, data)
    assert ran.status == 2 and said in ran.err and ran.err.count("\n") == 1


def test_text_from_the_data_stays_text(cli, tmp_path):
    path = write(tmp_path / "t.tfrecord", [{"\x1b[2Jkey": "\x1b]0;title\x07"}])
    assert "\x1b" not in cli("sql", "from data", path).out


def test_a_query_reaches_no_server_and_writes_no_file(cli, tmp_path, data):
    requests = []

    class Noting(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

        do_HEAD = do_GET

    with http.server.HTTPServer(("127.0.0.1", 0), Noting) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        for query in (
            f"from read_csv('{address}/a.csv')",
            f"install httpfs from '{address}'",
            f"copy data to '{data}' (format csv)",
        ):
            assert cli("sql", query, data).status != 0
        server.shutdown()
    assert requests == [] and tfrbrowse.count(data) == 500


@pytest.mark.parametrize(
    ("query", "to", "message"),
    [
        ("select [1, null] ids", "jsonl", "'ids' has a NULL inside a list. In the query"),
        ("select [[1], [2, 3]] ids", "tfds", r"record 0 \(the result:0\): it has feature lists"),
    ],
)
def test_a_result_that_cannot_be_written_is_spoken_of_as_such(tmp_path, query, to, message):
    path = write(tmp_path / "a.tfrecord", [{"id": 1}])
    with pytest.raises(DataError, match=message):
        tfrbrowse.sql(query, path, tmp_path / "out", to=to)


def test_packed_numbers_that_a_query_only_passes_on_keep_their_bytes(tmp_path):
    path = write(tmp_path / "a.tfrecord", [{"id": 1, "pixels": bytes([1, 2, 3, 4])}])
    options = {"view_as": "pixels=raw:uint8[4]", "output": tmp_path / "b.tfrecord", "force": True}
    tfrbrowse.sql("from data where id = 1", path, **options)
    assert tfrbrowse.open(options["output"])[0]["pixels"] == [bytes([1, 2, 3, 4])]
    tfrbrowse.sql("select *, pixels[2] as second from data", path, **options)
    assert tfrbrowse.open(options["output"])[0]["second"].tolist() == [2]
    assert tfrbrowse.open(options["output"])[0]["pixels"] == [bytes([1, 2, 3, 4])]
    tfrbrowse.sql("select pixels as image from data", path, **options)
    assert tfrbrowse.open(options["output"])[0]["image"] == [bytes([1, 2, 3, 4])]
    tfrbrowse.sql("select list_sum(p) n from (select pixels as p from data)", path, **options)
    assert tfrbrowse.open(options["output"])[0]["n"].tolist() == [10]


def test_floats_that_a_query_compares_are_packed_again_bit_for_bit(tmp_path):
    values = [np.random.default_rng(seed).normal(size=(2, 3)).astype("<f4") for seed in range(40)]
    path = write(tmp_path / "a.tfrecord", [{"x": [row.tobytes() for row in v]} for v in values])
    output = tmp_path / "b.tfrecord"
    tfrbrowse.sql("from data where x[1][1] > 0", path, output, view_as="x=raw:float32[3]")
    kept = [[row.tobytes() for row in v] for v in values if v[0, 0] > 0]
    assert [record["x"] for record in tfrbrowse.open(output)] == kept


def test_a_tensor_is_not_turned_into_a_list_unasked(tmp_path, tf):
    tensor = tf.io.serialize_tensor(tf.constant([[1, 2], [3, 4]])).numpy()
    path, output = write(tmp_path / "a.tfrecord", [{"x": tensor}]), tmp_path / "b.tfrecord"
    with pytest.raises(UsageError, match='write "x" as "x"'):
        tfrbrowse.sql("from data where x[1] = 1", path, output)
    tfrbrowse.sql('select "x" as "x" from data where x[1] = 1', path, output)
    assert tfrbrowse.open(output)[0]["x"].tolist() == [1, 2, 3, 4]


LABEL = "image/object/class/label"


def labelled(folder, names):
    folder.mkdir()
    items = (f'item {{ id: {number} name: "{name}" }}\n' for number, name in enumerate(names, 1))
    (folder / "label_map.pbtxt").write_text("".join(items))
    records = [{LABEL: [number, number], "name": name} for number, name in enumerate(names, 1)]
    return write(folder / "a.tfrecord", records)


@pytest.mark.filterwarnings("ignore")
def test_classes_that_a_query_passes_on_keep_their_names(tmp_path):
    paths = [labelled(tmp_path / "a", ["cat", "dog"]), labelled(tmp_path / "b", ["dog", "bike"])]
    (tmp_path / "out").mkdir()
    output = tmp_path / "out" / "c.tfrecord"
    tfrbrowse.sql("from data order by name desc", paths, output)
    for name, count in ("cat", 1), ("dog", 2), ("bike", 1):
        found = tfrbrowse.open(output, where=f'any({LABEL} == "{name}")')
        assert [record["name"] for record in found] == [[name.encode()]] * count


@pytest.mark.parametrize(
    "query",
    [
        f'select [3 - "{LABEL}"[1]] as "{LABEL}" from data',
        f'select * replace ([3 - "{LABEL}"[1]] as "{LABEL}") from data',
        f'from (select [3 - "{LABEL}"[1]] from data) t("{LABEL}")',
    ],
)
def test_classes_that_a_query_changes_get_no_names(tmp_path, query):
    (tmp_path / "out").mkdir()
    tfrbrowse.sql(query, labelled(tmp_path / "a", ["cat", "dog"]), tmp_path / "out" / "c.tfrecord")
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["c.tfrecord"]


def test_a_key_with_no_kind_is_not_left_out_in_silence(tmp_path):
    path = write(tmp_path / "a.tfrecord", [{"id": 1, "x": None}, {"id": 2, "x": 5}])
    with pytest.warns(UserWarning, match="'x' has no kind in some records"):
        tfrbrowse.sql("from data", path, tmp_path / "b.tfrecord")


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("1234567.89::decimal(12, 2)", "1234567.89 would become 1234567.9"),
        ("[1234567.89]", "1234567.89 would become 1234567.9"),
        ("18446744073709551615::ubigint", "does not fit int64"),
        ("9223372036854775807::hugeint + 1", "does not fit int64"),
        ("interval 1 day", "cannot be bytes"),
    ],
)
def test_a_value_that_no_record_holds_is_named_with_a_cast_that_works(cli, data, value, cause):
    ran = cli("sql", f"select {value} total", data, "--to", "csv")
    assert ran.status == 1 and "'total'" in ran.err and cause in ran.err
    assert "cast it to VARCHAR" in ran.err and "--" not in ran.err
    assert cli("sql", f"select ({value})::varchar total", data, "--to", "csv").status == 0


def test_decimals_that_float32_gives_back_are_written(cli, data):
    query = "select 19.99::decimal(12, 2) a, null::decimal(4, 1) b, 7::ubigint c, 2 / 3 d"
    assert cli("sql", query, data, "--to", "csv").out == "a,c,d\n19.99,7,0.6666667\n"

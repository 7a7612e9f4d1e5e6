import json
import math
import random

import pytest

from tests import support
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.expressions.search import Search
from tfrbrowse.pipeline.spilling import partitions


@pytest.fixture
def diff(cli, tmp_path):
    def run(a, b, *options):
        paths = (
            support.write(tmp_path / "a.tfrecord", a),
            support.write(tmp_path / "b.gz", b, "gzip"),
        )
        ran, printed = cli("diff", *paths, "--json", *options), cli("diff", *paths, *options)
        report = json.loads(ran.out)
        assert ran.status == printed.status == (not report["same"])
        assert all(one["a"] in printed.out for one in report["schema"] + report["drift"])
        return report

    return run


def drawn(seed, count, shift=0.0, cats=0.5):
    chance = random.Random(seed)
    return [
        {
            "x": chance.gauss(shift, 1),
            "same": chance.random(),
            "pet": "cat" if chance.random() < cats else "dog",
            "ids": [1] * chance.randrange(1, 99),
        }
        for _ in range(count)
    ]


def test_map_order_and_compression_are_no_difference(diff):
    records = [{"a": n, "b": math.nan} for n in range(5)]
    backwards = [support.example({"b": math.nan}) + support.example({"a": n}) for n in range(5)]
    report = diff(records, backwards, "--by-record")
    assert report["same"] and report["same_order"] and report["by_record"] == []


def test_order_is_a_difference_only_by_record(diff):
    records = drawn(0, 5)
    assert diff(records, records[::-1])["same"]
    assert [pair["a"] for pair in diff(records, records[::-1], "--by-record")["by_record"]] == [
        0,
        1,
        3,
        4,
    ]
    assert not diff(records, records + records[:1], "--by-record")["same"]


def test_schema_differences(diff):
    a = [{"gone": 1, "type": 1, "size": [1, 2], "some": 1}] * 4
    b = [{"new": 1, "type": 1.0, "size": [1, 2, 3]}, {"type": 1.0, "size": [1, 2, 3], "some": 1}]
    assert {one["key"]: (one["what"], one["a"], one["b"]) for one in diff(a, b)["schema"]} == {
        "gone": ("only in A", "int64", "absent"),
        "new": ("only in B", "absent", "int64"),
        "type": ("dtype", "int64", "float"),
        "size": ("length", "2", "3"),
        "some": ("present", "100%", "50.0%"),
    }


def test_drift_is_told_from_chance_and_leaks_are_found(diff):
    train = drawn(1, 1500)
    fair = diff(train, drawn(2, 400) + train[10:13])
    assert fair["schema"] == fair["drift"] == []
    assert (fair["a"]["shared_records"], fair["b"]["shared_records"]) == ("10,11,12", "400,401,402")
    drift = diff(train, drawn(2, 400, shift=1, cats=0.75))["drift"]
    # Two unit normals one apart have a Kolmogorov-Smirnov distance of 0.383.
    assert [(one["key"], one["distance"]) for one in drift] == [
        ("x", pytest.approx(0.383, abs=0.06)),
        ("pet", pytest.approx(0.25, abs=0.06)),
    ]


def day(number, click_rate=0.04, ticks=1):
    chance = random.Random(number)
    return [
        {
            "click": int(chance.random() < click_rate),
            "price": chance.lognormvariate(0, 1),
            "timestamp": (1_700_000_000 + 86_400 * number + 28 * row) * ticks,
            "row": 3000 * number + row,
            "request_id": f"r{3000 * number + row}",
        }
        for row in range(3000)
    ]


def test_times_and_serial_numbers_may_move_on_and_clicks_may_not_stop(diff):
    good = diff(day(1), day(2))
    assert good["schema"] == good["drift"] == []
    bad = diff(day(1), day(2, click_rate=0, ticks=1000))
    assert [(row["key"], row["b"]) for row in bad["drift"]] == [("click", "'1' 0%")]
    assert [(row["key"], row["a"], row["b"]) for row in bad["schema"]] == [("timestamp", "s", "ms")]


def test_shared_records_are_counted_exactly_when_they_spill(diff, monkeypatch):
    monkeypatch.setattr(partitions, "HELD_BYTES", 1000)
    report = diff([{"n": n % 900} for n in range(1000)], [{"n": n} for n in range(50, 2000, 50)])
    assert (report["a"]["shared"], report["b"]["shared"]) == (18, 17)
    assert report["a"]["shared_records"].endswith(",800,850,950")


def test_a_frequent_value_in_a_sketch_is_no_drift(diff):
    def records(seed, size):
        chance = random.Random(seed)
        return [
            {"x": [chance.choice([0.0, 1.0, chance.random()]) for _ in range(size)]}
            for _ in range(500)
        ]

    report = diff(records(0, 90), records(1, 9))
    assert [row["what"] for row in report["schema"] + report["drift"]] == ["length"]


def test_by_record_names_the_key_and_the_value(diff):
    def record(n, word, step, extra):
        return support.sequence_example({"n": n, "w": ["a", word], **extra}, {"s": [1, step]})

    a = [record(n, "b", 2, {}) for n in range(30)]
    b = a[:4] + [record(n, "c", 3, {"e": 7}) for n in range(4, 30)]
    first, second = diff(a, b, "--by-record", "--first", 2)["by_record"]
    assert (first["a"], second["b"]) == (4, 5)
    assert [(one["key"], one["what"], one["a"], one["b"]) for one in first["differences"]] == [
        ("e", "only in B", "absent", "7"),
        ("w", "value 1", '"b"', '"c"'),
        ("s", "step 1, value", "2", "3"),
    ]
    assert diff(a, b, "--by-record", "--keys", "n")["same"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("été", [(0, "note"), (1, "note")]),
        ("Été", [(1, "note")]),
        ("rar", [(2, "Rare")]),
        ("7", [(0, "ids"), (2, "walk")]),
        ("0.1", [(1, "x")]),
        ("nan", [(2, "x")]),
        ("(.", [(0, "note")]),
        ("9" * 50, []),
        ("other", [(3, None)]),
    ],
)
def test_search(text, expected):
    payloads = [
        support.example({"note": ["", "un été (."], "ids": [1, 7, 77], "image": b"\xff\0rar"}),
        support.example({"note": "Été", "ids": [17], "x": 0.1}),
        support.sequence_example({"Rare": None, "x": math.nan}, {"walk": [[1.0], [7.0]]}),
        b"some other payload",
    ]
    assert [(row, key and key.name) for row, key in Search(text)(Chunk(payloads))] == expected


def test_standard_input_cannot_be_both_sides(cli):
    ran = cli("diff", "-", "-")
    assert (ran.status, "cannot carry both" in ran.err) == (2, True)


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [("t.csv", b"1,2\n3,4\n", ["--no-header"]), ("t.bin", b"abcd", ["--record-bytes", "2"])],
)
def test_input_options_pass_over_the_tfrecord_side(cli, tmp_path, name, content, options):
    source, converted = tmp_path / name, tmp_path / "t.tfrecord"
    source.write_bytes(content)
    assert cli("convert", source, "-o", converted, *options).status == 0
    assert cli("diff", source, converted, *options).status == 0
    assert cli("diff", converted, source, *options).status == 0

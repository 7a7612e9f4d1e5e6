import json
import math
import random
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import support
from tfrbrowse.checks import families
from tfrbrowse.checks.check import Context
from tfrbrowse.checks.statistics import statistics_of
from tfrbrowse.checks.survey import Survey
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.formats.places import Places
from tfrbrowse.pipeline.job import Job
from tfrbrowse.records.record import Record
from tfrbrowse.records.schema import Schema
from tfrbrowse.summaries import hashing, text
from tfrbrowse.summaries.values import QUANTILES, Numbers
from tfrbrowse.summaries.view import View


def statistics(payloads, size):
    folder = tempfile.TemporaryDirectory()
    path = support.write(Path(folder.name, "a.tfrecord"), payloads)
    survey = Survey(Context(Job(Dataset([str(path)]))), families.QUICK)
    for start in range(0, len(payloads), size):
        part = payloads[start : start + size]
        numbers = range(start, start + len(part))
        survey.add(Places(str(path), numbers, numbers), survey.examine(Chunk(part)))
    return statistics_of(survey)


def summarised(payloads, size):
    return statistics(payloads, size).summary


def report_of(payloads, size):
    report = replace(statistics(payloads, size), top=99).to_dict()
    return json.loads(json.dumps(report, allow_nan=False))


@pytest.mark.parametrize(
    ("dtype", "values"),
    [("int64", st.integers(-9, 9) | st.integers(-(2**40), 2**40)), ("float", st.floats(width=32))],
)
@given(data=st.data())
def test_numbers_agree_with_numpy_however_they_are_chunked(dtype, values, data):
    rows = data.draw(st.lists(st.lists(values, max_size=5), min_size=1, max_size=12))
    payloads = [support.example({"x": (dtype, row)}) for row in rows]
    got = report_of(payloads, data.draw(st.integers(1, 12)))["context"]["x"]
    every = np.array([value for row in rows for value in row], np.float64)
    finite = every[np.isfinite(every)]
    assert (got["values"], got["zeros"]) == (len(every), (every == 0).sum())
    assert (got["nan"], got["inf"]) == (np.isnan(every).sum(), np.isinf(every).sum())
    stored = np.float32 if dtype == "float" else int
    assert {stored(t["value"]): t["count"] for t in got["top"]} == Counter(finite.tolist())
    assert got["mean_len"] == pytest.approx(len(every) / len(rows))
    if not len(finite):
        assert got["mean"] is got["min"] is None
        return
    assert (stored(got["min"]), stored(got["max"])) == (finite.min(), finite.max())
    expected = [finite.mean(), finite.std(), *np.quantile(finite, QUANTILES)]
    found = [got["mean"], got["std"], *got["quantiles"].values()]
    assert found == pytest.approx(expected, abs=1e-12 * np.abs(finite).max())
    assert sum(one["count"] for one in got["histogram"]) == len(finite)


@given(st.lists(support.payloads, min_size=1, max_size=6), st.integers(1, 6))
def test_any_records_get_their_schema_and_their_size(payloads, size):
    report, schema = report_of(payloads, size), Schema.of(map(Record, payloads)).to_json()
    sizes = 0
    for section in "context", "sequence":
        assert report[section].keys() == schema[section].keys()
        for name, expected in schema[section].items():
            expected.pop("dtypes", None)
            assert expected.items() <= report[section][name].items()
            sizes += report[section][name]["bytes"]
    messages = [Record(payload).message for payload in payloads]
    assert sizes == sum(m.context.ByteSize() + m.feature_lists.ByteSize() for m in messages)
    assert report["bytes"] == len(support.frame(payloads))
    summary = summarised(payloads, size)
    for key, feature in summary.items():
        shown = [text.stats_row(summary, key), text.facts(feature, summary)]
        shown += [bar.label for _, bars in text.charts(summary, key, 5, 5) for bar in bars]
        assert "".join([*shown[0], *dict(shown[1]).values(), *shown[2:]]).isprintable()


@pytest.mark.parametrize("shape", ["normal", "long tail", "timestamps", "ids and a few huge"])
def test_estimates_are_close_and_the_same_however_the_values_are_chunked(shape):
    chance, size = np.random.default_rng(0), 120_000
    values = {
        "normal": chance.normal(3, 2, size).astype(np.float32),
        "long tail": chance.lognormal(0, 4, size).astype(np.float32),
        "timestamps": 1_700_000_000 + chance.integers(0, 86_400, size),
        "ids and a few huge": np.append(chance.integers(0, 50_000, size), [2**62, -(2**62)]),
    }[shape]
    values[::10] = values[0]
    results = []
    for parts in 1, 7, 50:
        numbers, *rest = map(Numbers.of, np.array_split(values, parts))
        for other in rest:
            numbers.merge(other)
        assert not numbers.tally.exact and len(numbers.tally.values) <= 1000
        assert numbers.top(1)[0].times == pytest.approx(size / 10, rel=0.01)
        results.append((numbers.quantiles(), numbers.tally.distinct, numbers.histogram(10)))
    quantiles, distinct, _ = results[0]
    assert results == [results[0]] * 3
    assert distinct == pytest.approx(len(np.unique(values)), rel=0.05)
    for share, value in quantiles.items():
        low, high = np.quantile(values, [share - 0.002, share + 0.002])
        slack = 0.01 * min(abs(value), float(values.max()) - float(values.min()))
        assert low - slack <= value <= high + slack


def test_many_texts_are_estimated_and_said_to_be():
    words = [f"w{n}" if n % 4 else "the" for n in range(40_000)]
    payloads = [support.example({"w": words[n : n + 100]}) for n in range(0, 40_000, 100)]
    got = report_of(payloads, 150)["context"]["w"]
    assert got["approximate"] == ["distinct", "top"]
    assert got["distinct"] == pytest.approx(30_001, rel=0.05)
    assert got["top"][0] == {"value": "the", "count": 10_000}


def test_records_that_differ_in_any_way_have_different_fingerprints():
    values = [
        None,
        ("int64", []),
        ("float", []),
        0,
        0.0,
        "",
        [0, 0],
        [1, 2],
        [2, 1],
        ["", ""],
        "\0",
    ]
    payloads = [support.example({}), b"\x08\x01"]
    payloads += [support.example({key: value}) for key in "ab" for value in values]
    payloads += [support.example({"a": a, "b": b}) for a, b in [(1, 2), (2, 1)]]
    steps = [[], [None], [[1, 2]], [1, 2], [2, 1], [1, None, 2], [0]]
    payloads += [support.sequence_example({}, {"a": one}) for one in steps]
    together = View(Chunk(payloads)).fingerprints().tolist()
    assert len(set(together)) == len(payloads)
    assert together == [View(Chunk([payload])).fingerprints()[0] for payload in payloads]


def test_long_lists_are_hashed_and_sized_alike_wherever_a_block_ends(monkeypatch):
    lists = [[], [300] * 7, [], [1], [-1, 2, 2**40], [], [5] * 4, []]
    payloads = [support.example({"v": ("int64", values)}) for values in lists]
    expected = View(Chunk(payloads)).fingerprints().tolist(), report_of(payloads, 8)
    for size in 1, 4, 7:
        monkeypatch.setattr(hashing, "_BLOCK", size)
        assert (View(Chunk(payloads)).fingerprints().tolist(), report_of(payloads, 8)) == expected


def healthy(n):
    chance = random.Random(n)
    boxes = chance.randrange(1, 5)
    context = {"id": n, "label": chance.randrange(3), "x": chance.random(), "v": [n, 1, 2]}
    context |= {f"bbox/{end}": [chance.random()] * boxes for end in ("xmin", "xmax", "ymin")}
    context["raw"] = chance.randbytes(64)
    return context, {"a": [[n, 0]] * boxes, "b": [n] * boxes}


@pytest.mark.parametrize(
    ("kind", "key", "spoil"),
    [
        ("mixed_dtype", "x", lambda c, s: c.update(x="0.5")),
        ("mixed_dtype", "b", lambda c, s: s["b"].__setitem__(0, 0.5)),
        ("missing", "v", lambda c, s: c.pop("v")),
        ("odd_length", "v", lambda c, s: c.update(v=[1])),
        ("odd_length", "a", lambda c, s: s["a"].__setitem__(0, [1])),
        ("odd_size", "raw", lambda c, s: c.update(raw=b"short")),
        ("nan", "x", lambda c, s: c.update(x=math.nan)),
        ("inf", "x", lambda c, s: c.update(x=-math.inf)),
        ("box_range", "bbox/xmax", lambda c, s: c["bbox/xmax"].__setitem__(0, 1.01)),
        ("unequal_lengths", "bbox/ymin", lambda c, s: c["bbox/ymin"].append(0.5)),
        ("unequal_lengths", "b", lambda c, s: s["b"].append(1)),
    ],
)
def test_a_warning_leads_to_exactly_its_records(cli, tmp_path, kind, key, spoil):
    records = list(map(healthy, range(60)))
    for n in 7, 41:
        spoil(*records[n])
    payloads = [support.sequence_example(*record) for record in records]
    [warning] = report_of(payloads, 7)["warnings"]
    assert (warning["kind"], warning["key"]) == (kind, key)
    path = support.write(tmp_path / "a.tfrecord", payloads)
    option = "where" if warning["where"] else "records"
    found = cli("cat", path, f"--{option}", warning[option])
    assert [line["context"]["id"] for line in support.lines(found.out)] == [[7], [41]]
    assert warning["message"] in cli("stats", path, "--detail").out


def test_healthy_records_get_no_warning():
    payloads = [support.sequence_example(*healthy(n)) for n in range(60)]
    assert report_of(payloads, 7)["warnings"] == []


def test_warnings_about_whole_files(cli, tmp_path):
    records = [{"id": n, "label": "abc"[n // 10], "version": 2} for n in range(30)]
    reordered = b"".join(support.example({k: v}) for k, v in reversed(records[29].items()))
    support.write(tmp_path / "a.tfrecord", records)
    support.write(tmp_path / "b.tfrecord", [reordered, records[0], b"\x08\x01"])
    warnings = json.loads(cli("stats", tmp_path, "--json").out)["warnings"]
    assert {w["kind"]: w["records"] or w["where"] for w in warnings} == {
        "duplicates": "0,29,30,31",
        "other_payloads": "32",
        "sorted": "0,10,20,31",
        "uneven_shards": "30:33",
        "constant": "has(version)",
    }


def test_every_bar_leads_to_as_many_records_as_it_counts(cli, tmp_path):
    chance = random.Random(0)
    records = [
        {
            "f": chance.choice([0.1, 0.7, 2.5, math.nan]),
            "i": n * n,
            "s": chance.choice(["é" * 90, "'"]),
        }
        for n in range(30)
    ]
    path = support.write(tmp_path / "a.tfrecord", records)
    summary = summarised(list(map(support.example, records)), 30)
    bars = [
        bar for key in summary.features for _, c in text.charts(summary, key, 3, 4) for bar in c
    ]
    assert len(bars) == 15
    assert [int(cli("count", path, "-w", bar.where).out) for bar in bars] == [b.times for b in bars]


def test_any_number_of_workers_gives_the_same_report(cli, tmp_path):
    chance = random.Random(0)
    records = ({"x": chance.random(), "pad": bytes(1800 + n % 7)} for n in range(15_000))
    path = support.write(tmp_path / "a.tfrecord", records)
    alone, pooled = (cli("stats", path, "--json", "-j", jobs).out for jobs in (1, 2))
    assert alone == pooled and "quantiles" in json.loads(alone)["context"]["x"]["approximate"]


def test_no_records(cli, tmp_path):
    path = support.write(tmp_path / "a.tfrecord", [])
    assert cli("stats", path).out.startswith("0 records")
    assert cli("diff", path, path).status == 0


@pytest.mark.parametrize("size", [1, 2, 5])
def test_large_integers_keep_their_spread(size):
    start = 1_700_000_000_000_000_001
    got = report_of([support.example({"t": start + n}) for n in range(5)], size)["context"]["t"]
    assert got["std"] == pytest.approx(math.sqrt(2))
    assert got["quantiles"]["0.5"] == start + 2 and start <= got["mean"] <= start + 4

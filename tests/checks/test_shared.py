"""What `stats`, `verify` and `diff` take from the checks."""

import json
import math

import pytest

import tfrbrowse
from tests import support
from tests.checks import planted


@pytest.mark.parametrize(
    ("make", "kind", "spoil"),
    [
        (planted.detection, "box_inverted", planted.first(planted.BOX + "xmin", 0.97)),
        (planted.arrays, "nan", planted.put("embedding", planted.tensor([1, math.nan] * 4))),
    ],
)
def test_stats_warns_with_the_records(tmp_path, make, kind, spoil):
    records = [make(n) for n in range(30)]
    spoil(records[11])
    warnings = tfrbrowse.stats(support.write(tmp_path / "a.tfrecord", records)).warnings
    assert [(w.check, w.listed()) for w in warnings if w.check != "constant"] == [(kind, [11])]


def test_stats_warns_of_no_records(cli, tmp_path):
    assert cli("stats", support.write(tmp_path / "a", [])).out.endswith("1 warning\n  no records\n")


def test_verify_names_hidden_compression_and_why_files_are_cut(cli, tmp_path):
    records = [{"n": n} for n in range(9)]
    hidden, named = (support.write(tmp_path / name, records, "gzip") for name in ("a", "a.gz"))
    assert "'GZIP'" in cli("verify", hidden).err and not cli("verify", named).err
    cut = support.write(tmp_path / "cut", records)
    cut.write_bytes(cut.read_bytes()[:-3])
    assert "writer was not closed" in cli("verify", cut).err


def test_verify_content_compares_the_stored_size(cli, tmp_path):
    records = [planted.detection(n) for n in range(6)]
    records[4]["image/height"] += 1
    path = support.write(tmp_path / "a.tfrecord", records)
    [problem] = json.loads(cli("verify", path, "--content", "--json").out)["problems"]
    assert problem["record"] == 4 and "stored width and height" in problem["cause"]


def test_diff_by_record_shows_edited_values(tmp_path):
    a, b = (support.write(tmp_path / f"{n}.tfrecord", [{"x": 1}, {"x": n}]) for n in (2, 3))
    [pair] = tfrbrowse.diff(a, b, by_record=True, put="x=x * 10").to_dict()["by_record"]
    assert [(one["a"], one["b"]) for one in pair["differences"]] == [("20", "30")]

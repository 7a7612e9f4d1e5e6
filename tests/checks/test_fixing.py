"""--fix acts on what is proven, keeps every sound record, and can be typed as one command."""

import json
import subprocess
from random import Random

import pytest

from tests import support
from tests.checks import planted
from tests.checks.planted import ENCODED, detection, table


def fixed(cli, path, *options):
    """How the command ended, and the records that it wrote."""
    out = path.with_name("fixed.tfrecord")
    ran = cli("audit", path, "--fix", "-o", out, "--force", *options)
    return ran, support.lines(cli("cat", out).out) if out.exists() else None


def payments(n):
    chance = Random(n)
    is_fraud = n % 60 == 9
    return {
        "amount": chance.uniform(4e4, 9e4) if is_fraud else chance.uniform(5, 300),
        "days": 999 if n % 20 else chance.randrange(25),
        "scene": "dessert" if n in (7, 90) else chance.choice(["desert", "forest"]),
        "label": int(is_fraud),
    } | ({"phone": chance.choice(["ios", "android"])} if n % 33 else {})


def test_data_that_only_looks_odd_comes_out_record_for_record(cli, tmp_path):
    path = support.write(tmp_path / "a.tfrecord", map(payments, range(600)))
    _, records = fixed(cli, path)
    assert records == support.lines(cli("cat", path).out)
    report = json.loads(cli("audit", path, "--json").out)
    assert report["fix_command"] is None
    assert not any(finding["proven"] for finding in report["findings"])


def test_a_suspected_fault_is_fixed_where_it_is_named(cli, tmp_path):
    records = [table(n) for n in range(200)]
    records[8]["age"], records[30]["income"] = -999, -999.0
    path = support.write(tmp_path / "a.tfrecord", records)
    ran, kept = fixed(cli, path)
    assert len(kept) == 200 and "--fix-also placeholder" in ran.out
    assert len(fixed(cli, path, "--fix-also", "place*:age")[1]) == 199
    assert len(fixed(cli, path, "--fix-also", "placeholder")[1]) == 198


@pytest.mark.parametrize(
    ("loss", "is_spoilt"),
    [
        ("20 of 100 records", lambda n: n % 5 == 0),
        ("all of class 7", lambda n: n in (10, 11)),
        ("b.tfrecord", lambda n: n >= 96),
    ],
)
def test_a_grave_loss_needs_consent(cli, tmp_path, loss, is_spoilt):
    records = [
        {
            ENCODED: b"" if is_spoilt(n) else planted.picture(n),
            "label": 7 if n in (10, 11) else n % 3,
        }
        for n in range(100)
    ]
    (data := tmp_path / "data").mkdir()
    support.write(data / "a.tfrecord", records[:96])
    support.write(data / "b.tfrecord", records[96:])
    ran, kept = fixed(cli, data)
    assert (ran.status, kept) == (2, None)
    assert loss in ran.err and "--fix-also image_empty" in ran.err
    _, kept = fixed(cli, data, "--fix-also", "image_empty")
    assert len(kept) == sum(not is_spoilt(n) for n in range(100))


def test_the_fix_command_does_what_fix_does(cli, tmp_path):
    records = [detection(n % 40) | {ENCODED: planted.picture(n, (24, 24))} for n in range(900)]
    for record in records:
        record |= {"image/height": 24, "image/width": 24, "old\xa0name": 1}
        del record[planted.MASK]
    for record in records[::11]:
        record[ENCODED] = b""
    records[5]["old\xa0name"] = 1.0
    path = support.write(tmp_path / "a.tfrecord", records)
    path.write_bytes(path.read_bytes()[:-5])
    options = "--rename", "image/filename=name"
    ran = cli("audit", path, *options)
    said = ran.out
    assert "899 records in" in ran.err
    [command] = [line for line in said.split("\n") if line.startswith("  tfrbrowse convert")]
    assert "--exclude @" in command and len(command) < 600
    command = command.replace("tfrbrowse", " ".join(support.TFRBROWSE), 1)
    subprocess.run(["bash", "-c", command], cwd=tmp_path, check=True, capture_output=True)
    _, kept = fixed(cli, path, *options)
    assert len(kept) == 900 - 82 - 1
    assert kept == support.lines(cli("cat", tmp_path / "mended.tfrecord").out)


def test_no_fix_takes_a_whole_episode_for_one_of_its_steps(cli, tmp_path):
    episodes = [{"steps/reward": [n + 0.5, n + 0.25, n + 0.125]} for n in range(40)]
    episodes[3]["steps/reward"][1] = float("nan")
    path = support.write(tmp_path / "a.tfrecord", episodes)
    report = json.loads(cli("audit", path, "--each", "steps", "--json").out)
    assert [3] in [finding["records"] for finding in report["findings"]]
    assert not report["fix_command"] and not any(found["fix"] for found in report["findings"])
    ran, records = fixed(cli, path, "--each", "steps")
    assert (ran.status, records) == (2, None) and "--each makes new ones" in ran.err


@pytest.mark.parametrize(
    ("key", "gaps", "left"), [("income", 40, 600), ("income", 3, 597), ("target", 40, 560)]
)
def test_rows_stay_where_nan_is_how_a_column_writes_a_gap(cli, tmp_path, key, gaps, left):
    records = [
        {"income": Random(n).gauss(50, 9), "target": Random(-n).random()} for n in range(600)
    ]
    for number in Random(0).sample(range(600), gaps):
        records[number][key] = float("nan")
    path = support.write(tmp_path / "a.tfrecord", records)
    ran, kept = fixed(cli, path, "--label", "target")
    assert (ran.status, len(kept)) == (1, left)
    assert len(fixed(cli, path, "--fix-also", "nan")[1]) == 600 - gaps


def flatten_first_box(record):
    if "objects/bbox" in record:
        record["objects/bbox"][2] = record["objects/bbox"][0]
    else:
        record[planted.BOX + "xmax"][0] = record[planted.BOX + "xmin"][0]


@pytest.mark.parametrize(
    ("make", "labels"), [(detection, planted.CLASS + "label"), (planted.tfds, "objects/label")]
)
def test_a_box_with_no_area_goes_and_its_picture_stays(cli, tmp_path, make, labels):
    records = [make(n) for n in range(80)]
    crowded, uneven = [n for n in range(80) if len(records[n][labels]) == 3][:2]
    alone = next(n for n in range(80) if len(records[n][labels]) == 1)
    flatten_first_box(records[crowded])
    flatten_first_box(records[alone])
    records[uneven][labels].pop()
    path = support.write(tmp_path / "a.tfrecord", records)
    expected = support.lines(cli("cat", path).out)
    for key, values in expected[crowded].items():
        if key.startswith(("objects/", "image/object/")):
            del values[: len(values) // 3]
    ran, kept = fixed(cli, path)
    assert "mended 1 record, left out 1 record" in ran.out and "Still" not in ran.out
    assert kept == [record for n, record in enumerate(expected) if n not in (alone, uneven)]


def test_a_picture_is_left_out_where_its_box_cannot_be_taken_out(cli, tmp_path):
    records = [detection(n) for n in range(80)]
    flatten_first_box(next(r for r in records if len(r[planted.CLASS + "label"]) == 3))
    path = support.write(tmp_path / "a.tfrecord", records)
    _, kept = fixed(cli, path, "--rename", "image/object/*=object/*")
    assert len(kept) == 79

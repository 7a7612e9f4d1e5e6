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


def with_box(record, box):
    """With one object, whose box is given as left, top, right and bottom."""
    sides = {planted.BOX + side: [float(at)] for side, at in zip(planted.SIDES, box, strict=True)}
    classes = {planted.CLASS + "label": [1], planted.CLASS + "text": [planted.ANIMALS[0]]}
    return record | sides | classes


def fixed_box(cli, tmp_path, box, **more):
    """What --fix makes of one box in a picture of 80 by 80. None if its record is left out."""
    records = [detection(n) for n in range(60)]
    place = next(n for n, record in enumerate(records) if record["image/width"] == 80)
    records[place] = with_box(records[place], box) | more
    _, kept = fixed(cli, support.write(tmp_path / "a.tfrecord", records))
    if len(kept) == 60:
        return pytest.approx([kept[place][planted.BOX + side][0] for side in planted.SIDES])
    assert len(kept) == 59
    return None


@pytest.mark.parametrize(
    ("box", "mended"),
    [
        ((0, 10, 2, 30), [0, 0.125, 0.025, 0.375]),
        ((40, 20, 81, 60), [0.5, 0.25, 1, 0.75]),
        ((0.7, 0.1, 1.6, 0.3), [0.7, 0.1, 1.6, 0.3]),
    ],
)
def test_a_box_is_mended_or_kept_where_it_can_be(cli, tmp_path, box, mended):
    assert mended == fixed_box(cli, tmp_path, box)


def test_pixels_are_not_scaled_by_a_size_that_is_in_doubt(cli, tmp_path):
    stated = {"image/width": 160, "image/height": 160}
    assert fixed_box(cli, tmp_path, (16, 12, 64, 48), **stated) is None


def test_a_unit_that_every_box_has_is_only_suspected(cli, tmp_path):
    records = [with_box(detection(n), (5, 5 + n % 9, 40, 50)) for n in range(40)]
    path = support.write(tmp_path / "a.tfrecord", records)
    assert fixed(cli, path)[1] == support.lines(cli("cat", path).out)
    scaled = fixed(cli, path, "--fix-also", "box_in_pixels")[1]
    assert max(record[planted.BOX + "xmax"][0] for record in scaled) <= 1


def test_bounds_on_a_map_may_cross_the_date_line(cli, tmp_path):
    def tile(n):
        west, south = 179.5 if n == 7 else Random(n).uniform(-170, 170), Random(-n).uniform(-60, 60)
        bounds = west, south, (west + 181) % 360 - 180, south + 1
        sides = {f"bounds/{side}": at for side, at in zip(planted.SIDES, bounds, strict=True)}
        return sides | {"image": planted.picture(n)}

    assert len(fixed(cli, support.write(tmp_path / "a.tfrecord", map(tile, range(60))))[1]) == 60


@pytest.mark.parametrize(
    ("odd", "stored"), [(2.5, 2.5), ("02134", "02134"), ("21", 21), ("unknown", None)]
)
def test_a_value_of_another_dtype_keeps_all_that_it_says(cli, tmp_path, odd, stored):
    records = [{"v": odd if n == 5 else n % 70, "x": Random(n).random()} for n in range(200)]
    ran, kept = fixed(cli, support.write(tmp_path / "a.tfrecord", records))
    assert "Still" not in ran.out
    assert len(kept) == 199 if stored is None else kept[5]["v"] == [stored]


@pytest.mark.parametrize(("copied", "left"), [(range(0, 30, 3), 130), (range(10), 120)])
def test_copies_of_one_class_may_be_oversampling(cli, tmp_path, copied, left):
    records = [{"image": planted.picture(n), "label": n % 3} for n in (*range(120), *copied)]
    assert len(fixed(cli, support.write(tmp_path / "a.tfrecord", records))[1]) == left


@pytest.mark.parametrize(
    ("key", "value", "records"), [("keypoint/x", float("nan"), 3), ("range", float("inf"), 14)]
)
def test_a_hidden_joint_and_a_missed_return_are_no_proven_faults(
    cli, tmp_path, key, value, records
):
    rows = [{key: [Random(n * 9 + at).random() for at in range(9)]} for n in range(200)]
    for row in rows[: 7 * records : 7]:
        row[key][2] = value
    assert len(fixed(cli, support.write(tmp_path / "a.tfrecord", rows))[1]) == 200


def test_no_jpeg_is_left_that_tensorflow_cannot_decode(cli, tmp_path):
    import tensorflow as tf

    def decodes(data):
        try:
            return tf.io.decode_jpeg(data) is not None
        except tf.errors.InvalidArgumentError:
            return False

    pictures = [planted.picture(n, (64, 48)) for n in range(400)]
    pictures = [
        data[:-2] if n % 11 == 0 else data + b"\xff\xda junk" if n % 11 == 1 else data
        for n, data in enumerate(pictures)
    ]
    path = support.write(tmp_path / "a.tfrecord", [{"image": data} for data in pictures])
    findings = json.loads(cli("audit", path, "--json").out)["findings"]
    [found] = [finding for finding in findings if finding["check"] == "image_undecodable"]
    assert found["records"] == [n for n, data in enumerate(pictures) if not decodes(data)]


def test_a_misspelt_key_of_a_fix_is_refused(cli, tmp_path):
    path = support.write(tmp_path / "a.tfrecord", map(table, range(20)))
    ran, kept = fixed(cli, path, "--fix-also", "nan:incom")
    assert (ran.status, kept) == (2, None) and "income" in ran.err


def test_the_size_that_pixel_boxes_were_drawn_on_is_not_overwritten(cli, tmp_path):
    records = [with_box(detection(n), (5, 5 + n % 9, 100, 50)) for n in range(40)]
    for record in records:
        record["image/width"] *= 2
        record["image/height"] *= 2
    path = support.write(tmp_path / "a.tfrecord", records)
    ran, kept = fixed(cli, path)
    assert kept == support.lines(cli("cat", path).out) and "image_size_mismatch" in ran.out

import json
import math
import shlex
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import tfrbrowse
from tests import support
from tests.checks import planted
from tests.checks.planted import CLASS, ENCODED, detection, reviews, t5, table
from tfrbrowse.checks.methods import gaps
from tfrbrowse.findings import FAULTS
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.summaries import sample as sampling

IDS = {detection: "image/filename", table: "row", reviews: "id", t5: "idx"}


def told(findings):
    return [(one["check"], one["records"]) for one in findings]


def made(make, count=80, start=0):
    return [make(n) for n in range(start, start + count)]


def under_id_of(record, other, make):
    return record | {IDS[make]: other[IDS[make]]}


def converted(cli, path, finding):
    out = path.with_name("out.tfrecord")
    assert cli("convert", path, "-o", out, "--force", *shlex.split(finding["fix"])).status == 0
    return out


@pytest.mark.parametrize("make", IDS, ids=lambda make: make.__name__)
def test_copies_and_leaks_are_found_under_any_id(audit, cli, tmp_path, make):
    records, others = made(make), made(make, 40, 1000)
    records[30], records[50] = records[2], under_id_of(records[5], records[50], make)
    records[60] = under_id_of(others[3], records[60], make)
    path = support.write(tmp_path / "train.tfrecord", records)
    against = "--against", support.write(tmp_path / "test.tfrecord", others)
    found = audit(path, *against)
    assert told(found) == [("leak", [60]), ("duplicates", [2, 30]), ("duplicate_content", [5, 50])]
    assert [int(cli("count", converted(cli, path, one)).out) for one in found] == [79, 79, 79]
    audit(path, *against, "--fix", "--fix-also", "*", "-o", tmp_path / "fixed.tfrecord")
    assert audit(tmp_path / "fixed.tfrecord", *against) == []
    assert cli("count", tmp_path / "fixed.tfrecord").out == "77\n"
    assert "tfrbrowse audit" in cli("diff", path, against[1]).out


@pytest.mark.parametrize("make", [planted.tfds, table, reviews], ids=lambda make: make.__name__)
def test_one_example_with_two_labels_is_left_out(audit, cli, tmp_path, make):
    records = made(make)
    records[44] = records[9] | {"label": int(not records[9]["label"])}
    path = support.write(tmp_path / "a.tfrecord", records)
    assert told(audit(path, "--fix", "--fix-also", "label_c*", "-o", tmp_path / "b.tfrecord")) == [
        ("label_conflict", [9, 44])
    ]
    assert cli("count", tmp_path / "b.tfrecord").out == "78\n"


def test_mending_copies_and_leaks_spares_other_questions_of_a_picture(audit, cli, tmp_path):
    def asked(n):
        return {"image": planted.picture(n // 3), "question": f"is it a {n}", "label": n % 2}

    records = made(asked, 30)
    path = support.write(tmp_path / "a.tfrecord", [*records, records[4]])
    other = support.write(tmp_path / "b.tfrecord", made(asked, 9, 27))
    audit(
        path,
        "--against",
        other,
        "--fix",
        "--fix-also",
        "leak,duplicates",
        "-o",
        tmp_path / "c.tfrecord",
    )
    expected = support.write(tmp_path / "d.tfrecord", records[:27])
    assert cli("diff", tmp_path / "c.tfrecord", expected).status == 0


def test_identity_says_what_counts_as_the_same(audit, tmp_path):
    records = made(table)
    records[20]["row"], records[20]["label"] = 3, records[3]["label"]
    path = support.write(tmp_path / "a.tfrecord", records)
    assert audit(path) == []
    assert told(audit(path, "--identity", "row")) == [("duplicate_content", [3, 20])]


def test_rows_that_repeat_by_chance_are_no_fault(audit, tmp_path):
    chance = Random(0)
    rows = [
        {"id": n, **{key: chance.randrange(4) for key in ("a", "b", "label")}} for n in range(600)
    ]
    train, test = (support.write(tmp_path / f"{n}.tfrecord", rows[n::2]) for n in (0, 1))
    assert audit(train, "--against", test) == []


@pytest.mark.parametrize(
    "resave",
    [
        lambda image: planted.saved(image, quality=30),
        lambda image: planted.saved(image, quality=75),
        lambda image: planted.saved(planted.opened(planted.saved(image, quality=40))),
        lambda image: planted.saved(image.resize((image.width // 2, image.height // 2))),
        lambda image: planted.saved(image.resize((301, 187), Image.Resampling.BILINEAR)),
    ],
)
def test_a_picture_saved_again_is_known(audit, tmp_path, resave):
    def records(start):
        return [{"image": planted.picture(n, (160, 120))} for n in range(start, start + 40)]

    ours, theirs = records(0), records(100)
    ours[25], ours[31] = (
        {"image": resave(planted.opened(r["image"]))} for r in (ours[4], theirs[8])
    )
    path, other = (
        support.write(tmp_path / f"{len(n)}.tfrecord", r) for n, r in [("a", ours), ("bb", theirs)]
    )
    assert told(audit(path, "--against", other)) == [
        ("near_leak", [31]),
        ("near_duplicates", [4, 25]),
    ]


def test_one_scene_with_small_objects_in_other_places_is_no_copy(audit, tmp_path):
    def record(n):
        image = planted.opened(planted.picture(0, (160, 120)))
        image.paste((255, 255, 255), (x := 13 * (n % 10), y := 13 * (n // 10), x + 8, y + 8))
        return {"image": planted.saved(image)}

    assert audit(support.write(tmp_path / "a.tfrecord", map(record, range(60))), notes=True) == []


def test_classes_and_keys_of_one_side(audit, tmp_path):
    ours, theirs = made(table, 200), made(table, 200, 500)
    for n in range(0, 200, 20):
        ours[n]["label"], theirs[n]["label"] = 3, 4
    theirs = [record | {"age": float(record["age"])} for record in theirs]
    path, other = support.write(tmp_path / "a", ours), support.write(tmp_path / "b", theirs)
    assert told(audit(path, "--against", other)) == [
        ("keys_differ", []),
        ("label_one_sided", list(range(0, 200, 20))),
        ("label_one_sided", []),
    ]


def test_other_data_that_numbers_its_classes_differently_is_an_error(audit, tmp_path):
    for start, names in (0, planted.ANIMALS), (100, planted.ANIMALS[::-1]):
        (folder := tmp_path / f"from{start}").mkdir()
        items = (f'item {{ id: {n + 1} name: "{name}" }}' for n, name in enumerate(names))
        (folder / "label_map.pbtxt").write_text("\n".join(items))
        records = made(detection, 12, start)
        for record in records:
            record[CLASS + "label"] = [names.index(name) + 1 for name in record[CLASS + "text"]]
            del record[planted.MASK]
        support.write(folder / "a.tfrecord", records)
    [found] = audit(tmp_path / "from0", "--against", tmp_path / "from100")

    assert (found["check"], found["severity"]) == ("label_name_mismatch", "error")
    assert "numbers its classes in another way" in found["cause"]


def test_a_spelling_is_found_however_common_it_is(audit, tmp_path):
    cities = ["Nairobi", "Lisbon", "Niarobi", "lisbon ", "Nairobi", "Lisbon", "Niarobi", "Nairobi"]
    records = [table(n) | {"city": cities[n % 8]} for n in range(80)]
    [found] = audit(support.write(tmp_path / "a.tfrecord", records))
    assert (found["check"], found["count"]) == ("rare_spelling", 30)


def test_a_key_that_no_item_of_a_declared_group_has_may_be_left_out(audit, tmp_path):
    records = [{"turn/role": ["u", "a"], "turn/tool": ["", "c"]}, {"turn/role": ["u"]}]
    path = support.write(tmp_path / "a.tfrecord", records)
    assert audit(path, "--as", "turn/*=group:turn") == []
    support.write(path, [records[0], records[1] | {"turn/tool": ["a", "b"]}])
    assert told(audit(path, "--as", "turn/*=group:turn")) == [("unequal_lengths", [1])]


@pytest.mark.parametrize(
    ("make", "spoil"),
    [
        (lambda n: {"logs": [-Random(n).random(), -1 - n / 99]}, planted.first("logs", -math.inf)),
        (lambda n: reviews(n) | {"image": planted.picture(n)}, planted.put("image", b"")),
        (lambda n: {"text": reviews(n)["text"][5:]}, planted.put("text", b"caf\xe9 au lait")),
        (detection, lambda record: [record.pop(CLASS + name) for name in ("label", "text")]),
    ],
)
def test_what_sound_data_may_have_is_only_suspected(audit, tmp_path, make, spoil):
    records = made(make, 40)
    spoil(records[7])
    found = audit(support.write(tmp_path / "a.tfrecord", records))
    assert [(one["records"], one["proven"]) for one in found] == [([7], False)]


def test_labels_that_count_from_zero_are_shifted(audit, cli, tmp_path):
    items = (f'item {{ id: {n + 1} name: "{name}" }}' for n, name in enumerate(planted.ANIMALS))
    (tmp_path / "label_map.pbtxt").write_text("\n".join(items))
    records = [
        r | {CLASS + "label": [n - 1 for n in r[CLASS + "label"]]} for r in made(detection, 30)
    ]
    path = support.write(tmp_path / "a.tfrecord", records)
    [found] = audit(path)
    assert (found["check"], found["key"]) == ("label_unknown", CLASS + "label")
    assert (
        cli(
            "diff", converted(cli, path, found), support.write(tmp_path / "b", made(detection, 30))
        ).status
        == 0
    )
    assert [one.check for one in tfrbrowse.stats(path).warnings if one.check != "constant"] == [
        "label_unknown"
    ]


@pytest.mark.parametrize(
    ("check", "key", "change"),
    [
        ("sorted", "label", lambda rows: sorted(rows, key=lambda row: row["label"])),
        ("sorted", "label", lambda rows: sorted(rows[9:], key=lambda row: row["label"]) + rows[:9]),
        (
            "label_imbalance",
            "label",
            lambda rows: [r | {"label": 1} for r in rows],
        ),
        ("label_giveaway", "code", lambda rows: [r | {"code": "xyz"[r["label"]]} for r in rows]),
        (
            "label_giveaway",
            "score",
            lambda rows: [r | {"score": r["label"] + r["score"] / 99} for r in rows],
        ),
        (
            "label_giveaway",
            "left",
            lambda rows: [
                r | ({"left": r["city"]} if r["label"] else {}) | {"label": min(1, r["label"])}
                for r in rows
            ],
        ),
        (
            "label_giveaway",
            "taxed",
            lambda rows: [
                r | {"label": r["score"] ** 2, "taxed": 1.2 * r["score"] ** 2} for r in rows
            ],
        ),
        ("rounded_floats", "seen", lambda rows: [r | {"seen": 1.7e9 + r["row"] * 7} for r in rows]),
    ],
)
def test_faults_of_the_whole(audit, cli, tmp_path, check, key, change):
    path = support.write(tmp_path / "a.tfrecord", change(made(table, 300)))
    [found] = audit(path)
    assert (found["check"], found["key"], found["records"]) == (check, key, [])
    assert not found["fix"] or audit(converted(cli, path, found)) == []


def renamed(record):
    record["Age"] = record.pop("age")


@pytest.mark.parametrize(
    ("make", "check", "spoil", "every"),
    [
        (table, "missing", planted.without("label"), 3),
        (table, "missing", renamed, 3),
        (planted.episodes, "odd_length", planted.put("scan", lambda old: old[:20]), 3),
        (reviews, "not_utf8", planted.put("text", lambda text: text.encode("latin-1")), 1),
        (planted.bert, "mask_mismatch", planted.put("input_mask", [0] * planted.LENGTH), 1),
        (detection, "image_undecodable", planted.put(ENCODED, "pictures/0.jpg"), 1),
        (planted.tfds, "label_conflict", planted.put("image", planted.picture(0)), 1),
    ],
)
def test_a_fault_is_not_taken_for_the_rule_where_it_is_common(
    audit, cli, tmp_path, make, check, spoil, every
):
    records = made(make, 60)
    for record in records[::every]:
        spoil(record)
    path = support.write(tmp_path / "a.tfrecord", records)
    [found] = audit(path)
    assert (found["check"], found["records"]) == (check, list(range(0, 60, every)))
    assert every == 1 or audit(converted(cli, path, found)) == []


def boxed(n, box, padding=()):
    return {"image": planted.picture(n), "bbox": [*box, *padding], "label": n % 3}


SOUND = {
    "captions": lambda n: (
        detection(n) | {"image/caption": [f"a view of {n} from {i}" for i in range(5 + (n == 9))]}
    ),
    "original sizes": lambda n: {"image": planted.picture(n), "width": 900 + n, "height": 600},
    "questions": lambda n: {
        "image": planted.picture(max(n, 4)),
        "question": f"is there a {n} here",
        "label": n % 3,
    },
    "centres and sizes": lambda n: boxed(n, [0.5, 0.6, 0.1, 0.2 + n / 999]),
    "padded boxes": lambda n: boxed(n, planted.corners(Random(n)), [-1.0] * 8),
    "short histories": lambda n: {
        "user": f"u{n}",
        "input_ids": (np.random.default_rng(n).zipf(1.3, 1 + n % 30) % 9000 + 5).tolist(),
    },
    "codes": lambda n: table(n) | {"gears": "auto(s4)" if n % 40 == 9 else "auto(l4)"},
    "ages of couples": lambda n: {
        "wife": (age := Random(n).randint(25, 60)),
        "husband": age + round(Random(-n - 1).gauss(2, 4)),
    },
    "titles": lambda n: table(n) | {"title": f"The film number {max(n, 9)}"},
    "omitted values": lambda n: {
        key: value
        for place, (key, value) in enumerate(table(n).items())
        if key in ("row", "label") or Random(f"{n}{key}").random() > 0.04 + 0.03 * place
    },
}


@pytest.mark.parametrize("name", SOUND)
def test_common_habits_are_no_faults(audit, tmp_path, name):
    assert audit(support.write(tmp_path / "a.tfrecord", made(SOUND[name], 120))) == []


@pytest.mark.parametrize(
    ("make", "key"),
    [
        (lambda n: {"clip": b"fLaC\0" + Random(n).randbytes(99 + n), "label": n % 3}, "clip"),
        (lambda n: {"a": n % 7, "b": n % 11}, None),
        (SOUND["centres and sizes"], "label"),
        (t5, "inputs"),
    ],
)
def test_what_was_not_checked_is_said(tmp_path, make, key):
    report = tfrbrowse.audit(support.write(tmp_path / "a.tfrecord", made(make, 40)))
    found = report.to_dict()["findings"]
    assert key in [one["key"] for one in found if one["check"] == "partly_checked"]
    assert "Not all was checked" in str(report)


def test_a_broken_label_map_and_a_leak_that_cannot_be_seen_are_told(audit, tmp_path):
    (tmp_path / "label_map.pbtxt").write_text('item { id: 1 name: "heron" ')
    path = support.write(tmp_path / "a.tfrecord", made(detection, 9))
    other = support.write(tmp_path / "b.tfrecord", [{"img": planted.picture(1)}])
    found = audit(path, "--against", other, notes=True)
    causes = " ".join(one["cause"] for one in found if one["check"] == "partly_checked")
    assert "label_map.pbtxt is not protobuf text" in causes and "lacks this key" in causes


def test_a_sample_of_large_records_is_thinned_and_still_spread(tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "MOST_BYTES", 50_000)
    path = support.write(tmp_path / "a", [{"n": n, "data": bytes(1000)} for n in range(400)])
    sample = tfrbrowse.audit(path).sample
    numbers = sample.singles(FeatureKey("context", "n"))
    assert sample.size <= 50 and numbers.min() == 0 and numbers.max() > 380


def test_a_label_just_past_the_others_is_doubted_but_kept(audit, cli, tmp_path):
    records = made(table, 200)
    records[77]["label"] = 3
    found = audit(support.write(tmp_path / "a", records), "--fix", "-o", tmp_path / "b.tfrecord")
    assert told(found) == [("label_unknown", [77])]
    assert cli("count", tmp_path / "b.tfrecord").out == "200\n"


def test_workers_find_the_same(cli, tmp_path):
    records = [detection(n) | {"padding": bytes(80_000 + n)} for n in range(120)]
    for place, (_, _, spoil) in enumerate(planted.FAULTS[detection]):
        spoil(records[3 * place])
    path = support.write(tmp_path / "a.tfrecord", records)
    alone, pooled = (cli("audit", path, "--json", "-j", jobs).out for jobs in (1, 2))
    assert alone == pooled and "box_in_pixels" in alone


def test_faults_of_files(audit, cli, tmp_path):
    for shard, count in {0: 60, 1: 0, 2: 9, 4: 60}.items():
        support.write(tmp_path / f"train-{shard:05}-of-00005", made(table, count, 100 * shard))
    data = (last := tmp_path / "train-00004-of-00005").read_bytes()
    last.write_bytes(data[:-9])
    (tmp_path / "out").mkdir()
    found = audit(tmp_path / "train@5", "--fix", "-o", tmp_path / "out/a.tfrecord")
    expected = [
        ("damage", [128]),
        ("missing_shard", []),
        ("empty_shard", []),
        ("uneven_shards", []),
    ]
    assert told(found) == expected
    assert audit(tmp_path / "out") == [] and cli("count", tmp_path / "out").out == "128\n"
    assert told(audit(support.write(tmp_path / "none", []))) == [("no_records", [])]


def test_a_shard_is_held_to_the_length_that_tfds_lists(audit, cli, tmp_path):
    for shard in 0, 1:
        support.write(
            tmp_path / f"t-train.tfrecord-0000{shard}-of-00002", made(table, 20, 50 * shard)
        )
    split = {"name": "train", "numBytes": "1", "shardLengths": ["20", "25"]}
    (tmp_path / "dataset_info.json").write_text(json.dumps({"name": "t", "splits": [split]}))
    assert told(audit(tmp_path)) == [("shard_length", [])]
    ran = cli("verify", tmp_path)
    assert ran.status == 1 and "00001-of-00002: it holds 20 records" in ran.out


SCHEMA = """
feature { name: "row" type: INT }
feature { name: "age" type: INT int_domain { min: 18 max: 80 } presence { min_fraction: 1 } }
feature { name: "income" type: FLOAT presence { min_fraction: 0.9 } }
feature { name: "score" type: FLOAT float_domain { min: -9 } }
feature { name: "city" type: BYTES domain: "cities" }
feature { name: "vector" type: FLOAT shape { dim { size: 2 } dim { size: 2 } } }
feature { name: "label" type: INT value_count { min: 1 max: 1 } }
string_domain { name: "cities" value: "Lisbon" value: "Nairobi" value: "S\\303\\243o Paulo" }
"""


def test_a_schema_is_enforced(audit, cli, tmp_path):
    (schema := tmp_path / "schema.pbtxt").write_text(SCHEMA)
    records = made(table, 200)
    assert audit(support.write(tmp_path / "a", records), "--schema", schema) == []
    changes = [("age", 81), ("age", None), ("score", -9.5), ("city", "Oslo"), ("vector", [0.1])]
    for number, (key, value) in enumerate([*changes, ("label", [1, 2])]):
        records[number][key] = value
    found = audit(support.write(tmp_path / "a", records), "--schema", schema)
    kinds = ["domain", "presence", "domain", "domain", "shape", "shape"]
    assert sorted(told(found), key=lambda one: one[1]) == [
        (f"schema_{kind}", [number]) for number, kind in enumerate(kinds)
    ]
    schema.write_text("feature {")
    ran = cli("audit", tmp_path / "a", "--schema", schema)
    assert (ran.status, ran.err.count("\n")) == (2, 1)


def test_ignoring_failing_and_refusing(cli, tmp_path):
    records = made(table)
    records[3]["score"], records[8]["age"] = math.nan, -999
    path = support.write(tmp_path / "a.tfrecord", records)

    def status(*options):
        return cli("audit", path, *options).status

    assert [status("--fail-on", level) for level in ("error", "warning", "never")] == [1, 1, 0]
    assert [status("--ignore", one) for one in ("nan", "nan:sc*", "nan:age", "n*")] == [0, 0, 1, 0]
    assert status("--ignore", "nan", "--fail-on", "warning") == 1
    for wrong in (
        ["--ignore", "nann"],
        ["--fix"],
        ["--fix", "-o", path],
        ["--html", path],
        ["--label", "x"],
    ):
        assert status(*wrong) == 2
    report = tfrbrowse.audit(path, ignore=["nan"])
    assert report.ok and report.to_dict() == json.loads(
        cli("audit", path, "--ignore", "nan", "--json").out
    )
    said = cli("audit", path, "--fix", "-o", tmp_path / "b.tfrecord", "--ignore", "placeholder").out
    assert "nan in score: left out 1 record" in said and "1 more ignored" in said


def test_nothing_is_written_where_no_record_would_be_left(cli, tmp_path):
    path = support.write(tmp_path / "a.tfrecord", [{ENCODED: b"", "id": n} for n in range(5)])
    ran = cli("audit", path, "--fix", "-o", tmp_path / "b.tfrecord")
    assert ran.status == 2 and "image_empty" in ran.out and "nothing was written" in ran.err
    assert not (tmp_path / "b.tfrecord").exists()


def test_records_cut_at_the_maximum_length_are_counted(audit, tmp_path):
    records = made(planted.bert, 200)
    for n in range(0, 200, 5):
        ids = [101, *range(200 + n, 198 + n + planted.LENGTH), 102]
        records[n] |= {"input_ids": ids, "input_mask": [1] * planted.LENGTH}
    found = audit(support.write(tmp_path / "a.tfrecord", records), notes=True)
    assert ("tokens_truncated", list(range(0, 200, 5))) in told(found)


@pytest.mark.parametrize("size", [30, 300, 5000])
def test_long_tails_are_no_outliers(size):
    random = np.random.default_rng(size)
    draws = [
        lambda: random.lognormal(0, 2, size),
        lambda: random.pareto(1.2, size),
        lambda: random.standard_t(2, size),
        lambda: random.zipf(2, size),
        lambda: random.poisson(0.3, size),
        lambda: random.exponential(50, size) * (random.random(size) < 0.1),
    ]
    alarms = 0
    for draw in draws * 50:
        ordered = np.sort(draw().astype(float))
        alarms += any(gaps.number_fence(ordered, is_upper) for is_upper in (True, False))
    assert alarms <= 0.025 * 50 * len(draws)


NAMES = [ENCODED, "image/height", "image/width", "label", "label_text", "objects/bbox", "input_ids"]
NAMES += ["input_mask", "labels", *(planted.BOX + side for side in planted.SIDES)]
VALUES = support.features | st.sampled_from(
    [planted.picture(1), list(range(100, 130)), [0.5] * 4, 1]
)
CONTEXTS = st.dictionaries(st.sampled_from(NAMES), VALUES, min_size=6)
LISTS = st.dictionaries(st.sampled_from(NAMES), st.lists(VALUES, max_size=2), max_size=3)


@settings(max_examples=40)
@given(
    st.lists(
        CONTEXTS.map(support.example)
        | st.builds(support.sequence_example, CONTEXTS, LISTS)
        | support.payloads,
        max_size=5,
    )
)
def test_any_records_can_be_audited(tmp_path_factory, payloads):
    folder = tmp_path_factory.mktemp("any")
    path, other = (
        support.write(folder / "a.tfrecord", payloads * 3),
        support.write(folder / "b.tfrecord", payloads[1:]),
    )
    report = tfrbrowse.audit(path, against=other, html=folder / "a.html")
    assert all(line.isprintable() for line in report.lines())
    for one in json.loads(json.dumps(report.to_dict(), allow_nan=False))["findings"]:
        assert set(one["records"]) <= set(range(3 * len(payloads)))


def test_the_manual_has_every_check():
    manual = (support.ROOT / "docs/audit.md").read_text()
    assert [name for name in FAULTS if f"`{name}`" not in manual] == []


def test_what_is_found_in_public_files_is_true(audit, corpus):
    expected = {
        "datumaro-roboflow": ["image_empty"],
        "lingvo-wmt14-ende.tfrecord": ["duplicate_content"],
        "models-serengeti-sequence.record": ["rounded_floats"],
        "tfx-penguin.gz": ["sorted"],
    }
    for pattern in (
        "deepvariant*",
        "models-deeplab*",
        "*pets.record",
        "tfds-*.tfrecord*",
        "*0.tfrecord",
    ):
        expected |= {path.name: [] for path in corpus.glob(pattern)}
    assert {name: [one["check"] for one in audit(corpus / name)] for name in expected} == expected

"""The general methods find faults that no check was written for, and spare sound data."""

import math

import numpy as np
import pytest
from PIL import Image

import tfrbrowse
from tests import support
from tests.checks import planted
from tfrbrowse.checks.measures import profile
from tfrbrowse.checks.methods import models
from tfrbrowse.pipeline.spilling import partitions


def generator(*seed):
    return np.random.default_rng(seed)


def patient(n):
    random = generator(n)
    label = int(random.integers(3))
    start = random.uniform(0, 100)
    return {
        "height": random.normal(170, 9),
        "dose": random.normal(10 * label, 3),
        "pulse": random.normal(70 - 10 * label, 3),
        "start": start,
        "end": start + random.uniform(5, 9),
        "label": label,
    }


def sound(n):
    random = generator(n)
    wave = np.sin(np.arange(400) * random.uniform(0.1, 0.3)) + random.normal(0, 0.05, 400)
    return {"wave": (wave * random.uniform(0.3, 0.8)).tolist()}


def scene(n):
    random = generator(n)
    pixels = random.normal((160, 110, 60), 12, (32, 32, 3))
    mask, (top, left) = np.zeros((32, 32), np.uint8), random.integers(22, size=2)
    mask[top : top + 10, left : left + 10] = 1
    pixels[mask > 0] = random.integers(80, size=3)
    return {"image": png(pixels), "mask": png(mask)}


def png(pixels):
    return planted.saved(Image.fromarray(pixels.clip(0, 255).astype(np.uint8)), "PNG")


def words(seed, count):
    return " ".join(f"w{number}" for number in generator(seed).zipf(1.2, count) % 5000)


def article(n):
    return {"text": words(n, 40 + n % 23)}


def translation(n):
    count = int(generator(n).integers(6, 60))
    return {"source": words(n, count), "target": words(n + 9999, count + n % 3)}


def episode(n):
    random = generator(n)
    steps = int(random.integers(12, 20))
    room = random.integers(200, size=(8, 8, 3))
    return {
        "steps/action": random.normal(0, 0.1, (steps, 3)).cumsum(axis=0).ravel().tolist(),
        "steps/time": (np.arange(steps) + random.uniform(0, 0.2, steps)).tolist(),
        "steps/image": [png(room + random.integers(20, size=room.shape)) for _ in range(steps)],
        "steps/is_last": [0] * (steps - 1) + [1],
    }


def packed(n):
    random = generator(n)
    sizes = random.integers(8, 20, 3).tolist()
    ids = (random.zipf(1.3, sum(sizes)) % 3000 + 5).tolist()
    return {
        "tokens": planted.padded(ids, 64),
        "tokens_segment_ids": planted.padded(np.repeat([1, 2, 3], sizes).tolist(), 64),
        "tokens_positions": planted.padded([at for size in sizes for at in range(size)], 64),
    }


def chat(n):
    roles = ["user", "assistant"] * (1 + n % 3)
    texts = [words(9 * n + turn, 20) for turn in range(len(roles))]
    return {"messages/role": roles, "messages/content": texts}


def numbers(key, change):
    return planted.put(key, lambda old: change(np.array(old)).tolist())


def pixels(key, change):
    return planted.put(key, lambda old: png(change(np.asarray(planted.opened(old)))))


def swapped(values):
    return [*values[:4], values[5], values[4], *values[6:]]


def written(folder, make, spoil=None, spoilt=(), count=200):
    """As four shards."""
    records = [make(n) for n in range(count)]
    for number in spoilt:
        spoil(records[number])
    for shard in range(4):
        support.write(folder / f"{shard}.tfrecord", records[shard * count // 4 :][: count // 4])
    return folder


def alarms(path, **options):
    findings = tfrbrowse.audit(path, **options).findings
    return [finding for finding in findings if finding.severity != "note"]


SOUND = [patient, sound, scene, article, translation, episode, packed, chat]


@pytest.mark.parametrize("make", SOUND, ids=lambda make: make.__name__)
def test_sound_data_raises_no_alarm(tmp_path, make):
    assert [finding.cause for finding in alarms(written(tmp_path, make, count=100))] == []


@pytest.mark.parametrize(
    ("make", "spoil", "measure"),
    [
        (patient, planted.put("height", lambda cm: cm / 2.54), "its value is mostly 6"),
        (scene, pixels("image", lambda rgb: rgb[..., ::-1]), "red over blue"),
        (article, planted.put("text", str.upper), "capitals"),
    ],
)
def test_a_shard_unlike_the_rest_is_named(tmp_path, make, spoil, measure):
    [found] = alarms(written(tmp_path, make, spoil, range(50, 100)))
    assert (found.check, found.listed()) == ("odd_part", list(range(50, 100)))
    assert "1.tfrecord" in found.cause and measure in found.cause


def test_a_part_that_its_class_explains_is_no_fault(tmp_path):
    records = sorted(map(patient, range(200)), key=lambda record: record["label"])
    assert [found.check for found in alarms(written(tmp_path, records.__getitem__))] == ["sorted"]


@pytest.mark.parametrize(
    ("make", "check", "position", "spoil"),
    [
        (patient, "outlier", None, lambda r: r.update(start=r["end"], end=r["start"])),
        (sound, "outlier", None, numbers("wave", lambda wave: wave / 500)),
        (sound, "clipped", None, numbers("wave", lambda wave: (4 * wave).clip(-1, 1))),
        (episode, "stuck", 4, planted.put("steps/image", lambda f: f[:3] + f[3:4] * len(f[3:]))),
        (episode, "jump", 6, numbers("steps/action", lambda a: a + 5 * (np.arange(len(a)) > 17))),
        (episode, "out_of_order", 5, planted.put("steps/time", swapped)),
        (episode, "episode_ends", 0, planted.first("steps/is_last", 1)),
        (packed, "packing_mismatch", 4, planted.put("tokens_positions", swapped)),
        (chat, "outlier", None, planted.first("messages/role", "assistant")),
        (scene, "mask_values", None, pixels("mask", lambda mask: 37 * mask)),
    ],
)
def test_odd_records_are_found_with_the_place_of_their_fault(
    tmp_path, make, check, position, spoil
):
    [found] = alarms(written(tmp_path, make, spoil, [7, 41], count=80))
    assert (found.check, found.listed(), found.positions.get(7)) == (check, [7, 41], position)
    assert not found.proven


def test_wrong_labels_come_with_the_right_ones(tmp_path):
    spoilt = range(3, 400, 25)
    spoil = planted.put("label", lambda label: (label + 1) % 3)
    [found] = alarms(written(tmp_path, patient, spoil, spoilt, count=400))
    assert found.check == "wrong_label" and len(set(found.listed()) ^ set(spoilt)) <= 4
    assert all(found.suggested[n] == patient(n)["label"] for n in set(found.listed()) & set(spoilt))


def test_classes_that_overlap_are_no_wrong_labels(tmp_path):
    def make(n):
        first, second, chance = generator(n).normal(size=3).tolist()
        return {"first": first, "second": second, "label": int(first + second + chance > 0)}

    assert alarms(written(tmp_path, make, count=600)) == []


@pytest.mark.parametrize(
    ("make", "key"), [(patient, "label"), (scene, "mask"), (translation, "target")]
)
def test_answers_that_slipped_by_one_record_are_found(tmp_path, make, key):
    [found] = alarms(written(tmp_path, lambda n: make(n) | {key: make(n + (n >= 120))[key]}))
    assert (found.check, found.key.name) == ("slipped", key) and "record before" in found.cause
    assert len(set(found.listed()) ^ set(range(120, 200))) <= 8


def test_near_copies_and_quoted_passages_come_with_their_matches(tmp_path):
    ours, theirs = [article(n) for n in range(100)], [{"text": words(n, 20)} for n in (500, 501)]
    ours[30] = {"text": ours[4]["text"] + " again"}
    ours[60] = {"text": f"{words(1000, 15)} {theirs[1]['text']} {words(1001, 15)}"}
    path, other = support.write(tmp_path / "a", ours), support.write(tmp_path / "b", theirs)
    report = tfrbrowse.audit(path, against=other).to_dict()
    pairs = {found["check"]: found["pairs"] for found in report["findings"] if found["pairs"]}
    assert pairs == {"near_leak": [[60, 1]], "near_duplicates": [[30, 4]]}


def test_a_record_in_two_splits_is_a_leak(tmp_path):
    support.write(tmp_path / "test.tfrecord", map(sound, range(49, 60)))
    support.write(tmp_path / "train.tfrecord", map(sound, range(50)))
    with pytest.warns(UserWarning, match="holds the splits"):
        [found] = alarms(tmp_path)
    assert (found.check, found.matches) == ("leak", {60: 0})


def test_past_the_limits_no_outlier_or_copy_is_lost(tmp_path, monkeypatch):
    monkeypatch.setattr(profile, "MOST_RECORDS", 300)
    monkeypatch.setattr(partitions, "HELD_BYTES", 1000)
    records = [patient(n) for n in range(2000)]
    records[1234]["height"], records[1999] = 17_000.0, records[5]
    report = tfrbrowse.audit(support.write(tmp_path / "a.tfrecord", records))
    found = {f.check: f.listed() for f in report.findings if f.severity != "note"}
    assert found == {"outlier": [1234], "duplicates": [5, 1999]}
    assert "on a sample" in report.not_checked[0]


def test_an_index_of_another_file_is_an_error(cli, tmp_path):
    source = support.write(tmp_path / "in", map(article, range(9)))
    assert cli("convert", source, "-o", tmp_path / "a.tfrecord", "--index").status == 0
    assert cli("verify", tmp_path / "a.tfrecord").status == 0
    support.write(tmp_path / "a.tfrecord", map(article, range(1, 10)))
    assert "a.tfrecord.idx" in cli("verify", tmp_path / "a.tfrecord").out
    assert [found.check for found in alarms(tmp_path / "a.tfrecord")] == ["stale_index"]


def test_a_vocabulary_of_other_data_proves_nothing(tmp_path):
    (tmp_path / "vocab.txt").write_text("\n".join(planted.WORDS[:50]))
    report = tfrbrowse.audit(support.write(tmp_path / "a", map(planted.t5, range(40))))
    assert report.ok and any("vocab.txt is too small" in line for line in report.not_checked)
    report = tfrbrowse.audit(tmp_path / "a", vocab=tmp_path / "vocab.txt")
    assert not report.ok and "fix:" not in str(report)


def test_a_moderate_shift_is_a_note_in_a_series_and_a_warning_among_shuffled_records(tmp_path):
    def year(n):
        return {"flow": generator(n).normal(115 if 60 <= n < 130 else 100, 8)}

    assert [
        found.check for found in alarms(support.write(tmp_path / "a", map(year, range(300))))
    ] == ["odd_part"]
    dated = (year(n) | {"level": n / 7 + generator(n, 1).normal()} for n in range(300))
    findings = tfrbrowse.audit(support.write(tmp_path / "b", dated)).findings
    assert [found.severity for found in findings if found.check == "odd_part"] == ["note"]


def test_two_columns_that_changed_places_in_one_shard_are_found(tmp_path):
    def day(n):
        low = 8 * math.sin(n / 20) + generator(n).normal(0, 2)
        return {"low": low, "high": low + generator(n, 1).gamma(5, 1.5)}

    def swap(record):
        record.update(low=record["high"], high=record["low"])

    assert alarms(written(tmp_path, day, count=600)) == []
    [found] = alarms(written(tmp_path, day, swap, range(150, 300), count=600))
    assert found.listed() == list(range(150, 300))


def test_texts_that_changed_places_with_their_translations_are_found(tmp_path):
    def pair(n):
        return translation(n) | {"target": translation(n)["target"].replace("w", "v")}

    def swap(record):
        record.update(source=record["target"], target=record["source"])

    found = alarms(written(tmp_path, pair, swap, range(5, 200, 10)))
    assert {n for finding in found for n in finding.listed()} == set(range(5, 200, 10))


def test_copies_do_not_make_the_other_records_look_lonely(tmp_path):
    def make(n):
        vector = generator(n if n % 5 < 2 else 1000).normal(size=40).tolist()
        return {"vector": vector, "take": generator(n, 1).normal()}

    found = alarms(support.write(tmp_path / "a", map(make, range(100))))
    assert "outlier" not in [finding.check for finding in found]


def test_a_packed_row_has_a_value_for_each_of_its_documents(tmp_path):
    def make(n):
        row = packed(n)
        if n not in (3, 9):
            size = row["tokens_segment_ids"].count(1)
            row = {key: planted.padded(values[:size], 64) for key, values in row.items()}
        return row | {"source": [n % 5] * max(row["tokens_segment_ids"])}

    found = alarms(support.write(tmp_path / "a", map(make, range(60))))
    assert "odd_length" not in [finding.check for finding in found]


def test_a_group_with_one_class_does_not_give_the_label_away(tmp_path):
    def visit(n):
        ward = int(generator(n).integers(40))
        return {"ward": f"ward {ward}", "pulse": generator(n, 1).normal(), "label": ward % 2}

    assert alarms(support.write(tmp_path / "a", map(visit, range(600)))) == []


def test_series_that_cross_and_records_grouped_by_a_code_are_sound(tmp_path):
    def year(n):
        noise = generator(n).normal(0, 1, 2).tolist()
        steady, quick = 100 + n / 4 + noise[0], 80 * 1.004**n - 25 * (n < 50) + noise[1]
        return {"steady": steady, "quick": quick, "arm": 1 + (n > 151), "label": n % 2}

    assert alarms(written(tmp_path, year, count=300)) == []


def test_two_classes_that_changed_places_in_one_shard_are_found(tmp_path):
    def make(n):
        label = int(generator(n).integers(5))
        return {"place": generator(n, 1).normal(10 * np.eye(5)[label], 2).tolist(), "label": label}

    spoil = planted.put("label", lambda label: {0: 1, 1: 0}.get(label, label))
    [found] = alarms(written(tmp_path, make, spoil, range(200, 400), count=800))
    spoilt = {n for n in range(200, 400) if make(n)["label"] < 2}
    assert set(found.listed()) <= set(range(200, 400)) and len(spoilt - set(found.listed())) < 9


def test_a_shard_of_unknown_bytes_in_another_byte_order_is_found(tmp_path):
    def make(n):
        readings = generator(n).normal(0, 900, 600 + n)
        return {"blob": readings.astype(">i2" if n in range(50, 100) else "<i2").tobytes()}

    found = alarms(written(tmp_path, make), view_as="blob=plain")
    assert ("odd_part", list(range(50, 100))) in [(one.check, one.listed()) for one in found]


def test_a_shard_in_which_a_sparse_column_is_always_0_is_found(tmp_path):
    def make(n):
        random = generator(n)
        has_tip = random.random() < 0.3 and n < 900
        return {"fare": random.uniform(5, 40), "tip": random.uniform(1, 5) if has_tip else 0.0}

    [found] = alarms(written(tmp_path, make, count=1200))
    assert (found.check, found.listed()) == ("odd_part", list(range(900, 1200)))


def test_the_ends_of_a_run_of_counts_are_not_odd(tmp_path):
    def make(n):
        random = generator(n)
        rain = np.where(random.random(14) < random.uniform(0.1, 0.6), random.random(14), 0)
        visits = 0 if n % 10 else 1 if n % 30 else int(random.integers(2, 12))
        return {"rain": rain.tolist(), "visits": visits}

    assert alarms(written(tmp_path, make, count=2000)) == []


def test_rows_that_come_in_groups_of_all_sizes_are_not_stuck(tmp_path):
    sizes = [1] * 450 + list(range(2, 42))
    generator(0).shuffle(sizes)
    villages = np.repeat(generator(1).permutation(len(sizes)), sizes).tolist()

    def make(n):
        return {"village": villages[n], "income": generator(n).normal(50, 9)}

    assert alarms(written(tmp_path, make, count=1200)) == []


def test_two_recordings_of_one_sentence_are_no_copies(tmp_path):
    def make(n):
        return sound(n) | {"text": words(n % 190, 9)}

    assert alarms(written(tmp_path, make)) == []


def test_single_records_of_unknown_bytes_stand_out(tmp_path):
    def make(n):
        readings = generator(n).normal(0, 900, 10 if n == 3 else 900 + n)
        return {"blob": readings.astype(">i2" if n in (7, 41) else "<i2").tobytes()}

    found = alarms(written(tmp_path, make), view_as="blob=plain")
    assert sorted(finding.listed() for finding in found) == [[3], [7, 41]]


def test_grey_padding_is_no_cut_picture(tmp_path):
    def make(n):
        canvas = Image.new("RGB", (96, 96), (128, 128, 128))
        canvas.paste(planted.opened(planted.picture(n, (96, 96 if n % 9 else 60))))
        data = planted.saved(canvas, "JPEG")
        return {"image": data[: len(data) // 2 + 300] + data[-2:] if n == 7 else data}

    found = alarms(written(tmp_path, make, count=80))
    assert [finding.listed() for finding in found if finding.check == "image_cut"] == [[7]]


def test_masks_of_0_and_1_are_not_held_to_the_label(tmp_path):
    def make(n):
        return scene(n) | {"label": 1 if n % 5 else 2}

    assert "mask_values" not in [finding.check for finding in alarms(written(tmp_path, make))]


def test_answers_that_fit_weakly_are_not_called_unpaired():
    random = generator(0)
    strangers = random.normal(0.08, 0.115, 600)
    weak, strong = random.gamma(5, 0.055, 600), random.normal(0.8, 0.05, 600)
    assert models.unpaired(weak, strangers) is None
    strong[:60] = strangers[:60]
    assert 45 <= np.count_nonzero(models.unpaired(strong, strangers)[:60]) <= 60


def test_padded_positions_are_not_stuck(tmp_path):
    def make(n):
        random = generator(n)
        positions = np.sort(random.choice(np.arange(1, 60), 19 if n % 4 else 5, replace=False))
        ids = random.zipf(1.3, 60) % 3000 + 200
        padded = planted.padded(positions.tolist(), 20)
        return {"input_ids": ids.tolist(), "masked_lm_positions": padded}

    assert alarms(written(tmp_path, make)) == []


def test_two_ratings_of_one_film_are_no_near_copies(tmp_path):
    def make(n):
        random, film = generator(n), n % 170
        title = words(film, 14) if film < 9 else words(film, 5)
        numbers = {key: random.random() for key in ("age", "hour", "income", "rating", "share")}
        return numbers | {"title": title, "user": n}

    assert alarms(written(tmp_path, make)) == []


def test_ids_may_come_in_blocks(tmp_path):
    def make(n):
        random = generator(n)
        movie = random.integers(1, 9000) if n % 5 else random.integers(80_000, 99_000)
        return {"movie_id": int(movie) // 100 * 100, "rating": random.random()}

    assert alarms(written(tmp_path, make, count=1000)) == []


def test_an_episode_that_ran_out_of_time_is_not_done(tmp_path):
    def make(n):
        record = episode(n)
        done = record.pop("steps/is_last")
        return record | {"steps/done": done if n % 12 else [0] * len(done)}

    assert alarms(written(tmp_path, make, count=60)) == []
    [first] = tfrbrowse.open(tmp_path, records="1", keep="steps: item_number < 5")
    assert first["steps/done"].tolist() == [0] * 5

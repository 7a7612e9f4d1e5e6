import io
import random

import numpy as np
import pytest
from PIL import Image

import tfrbrowse
from tests.support import lines, write

pytestmark = pytest.mark.filterwarnings("ignore:--(unique|not-in) --near")

_draw = random.Random(0)
WORDS = ["".join(_draw.choices("etaoinshrdlu", k=_draw.randint(2, 9))) for _ in range(3000)]


def prose(seed, words=150):
    return " ".join(random.Random(seed).choices(WORDS, k=words))


def reworded(text, changes=3):
    words = text.split()
    for place in random.Random(1).sample(range(len(words)), changes):
        words[place] = "changed"
    return " ".join(words).capitalize()


def picture(seed, format="PNG", side=96):
    blot = np.random.default_rng(seed).integers(60, 200, (5, 5, 3), np.uint8)
    image = Image.fromarray(blot).resize((96, 96), Image.BICUBIC).resize((side, side))
    image.save(stream := io.BytesIO(), format)
    return stream.getvalue()


def kept(tmp_path, records, **options):
    numbered = [{"id": number, **record} for number, record in enumerate(records)]
    path = write(tmp_path / "a.tfrecord", numbered)
    return [int(record["id"][0]) for record in tfrbrowse.open(path, near=True, **options)]


def test_reworded_texts_go_and_their_pairs_are_listed(cli, tmp_path):
    texts = [prose(seed) for seed in range(200)]
    texts += [reworded(text) for text in texts[:50]]
    path = write(tmp_path / "a.tfrecord", [{"id": n, "text": t} for n, t in enumerate(texts)])
    out, pairs = tmp_path / "out.tfrecord", tmp_path / "pairs.jsonl"
    ran = cli("convert", path, "-r", "5:", "--unique", "--near", "-o", out, "--pairs", pairs)
    assert "left out 45 records, comparing text. Record 205 is like 5" in ran.err
    assert [int(record["id"][0]) for record in tfrbrowse.open(out)] == list(range(5, 205))
    found = [(pair["record"], pair["match"]) for pair in lines(pairs.read_text())]
    assert found == [(200 + number, number) for number in range(5, 50)]


def test_pairs_replace_no_input_and_no_output(cli, tmp_path):
    path = write(tmp_path / "a.tfrecord", [{"text": prose(seed)} for seed in range(9)])
    before, out = path.read_bytes(), tmp_path / "out.tfrecord"
    for pairs in path, out, f"{tmp_path}/./out.tfrecord":
        ran = cli("convert", path, "--unique", "--near", "-o", out, "--pairs", pairs, "--force")
        assert ran.status == 2
    assert path.read_bytes() == before and not out.exists()


def test_pictures_that_were_encoded_again_go(tmp_path):
    pictures = [picture(seed) for seed in range(30)]
    pictures += [picture(seed, "JPEG", 64) for seed in range(5)]
    pictures += [pictures[0][:60], pictures[1][:70]]
    records = [{"image": value, "file": f"{n}.jpg"} for n, value in enumerate(pictures)]
    assert kept(tmp_path, records, unique=True) == [*range(30), 35, 36]


def test_other_questions_about_one_passage_or_picture_stay(tmp_path):
    for context in (lambda n: prose(n, 400)), picture:
        records = [{"x": context(n // 3), "question": f"{prose(100 + n, 9)}?"} for n in range(30)]
        assert kept(tmp_path, [*records, records[4]], unique=True) == list(range(30))


def test_chats_that_share_a_long_first_message_stay(tmp_path):
    chats = [[prose(0, 600), prose(n, 12), prose(50 + n, 20)] for n in range(1, 31)]
    chats.append([reworded(chats[0][0]), *chats[0][1:]])
    records = [{"content": chat} for chat in chats]
    assert kept(tmp_path, records, unique=True, identity="content") == list(range(30))


def test_other_keys_of_the_identity_must_be_equal(tmp_path):
    records = [{"text": prose(n), "label": n % 2} for n in range(20)]
    records += [{"text": reworded(prose(n)), "label": 0} for n in (0, 1)]
    assert kept(tmp_path, records, unique=True, identity="text,label") == [*range(20), 21]


@pytest.mark.filterwarnings("ignore:--identity")
def test_texts_with_no_words_are_not_all_alike(tmp_path):
    records = [{"text": text} for text in (":)", ":(", ":)", "", "!")]
    assert kept(tmp_path, records, unique=True, identity="text") == [0, 1, 3, 4]


@pytest.mark.parametrize("their_key", ["text", "question"])
def test_a_document_that_holds_a_test_passage_goes(tmp_path, their_key):
    tests = [prose(1000 + number, 30) for number in range(20)]
    other = write(tmp_path / "test.tfrecord", [{their_key: text, "answer": 1} for text in tests])
    texts = [prose(seed) for seed in range(40)]
    texts[3] += f" {tests[7].upper()}."
    texts[9] = " ".join([*tests[2].split()[5:18], texts[9]])
    texts[11] = " ".join([*tests[2].split()[5:17], texts[11]])
    texts[20] = reworded(tests[0], 1)
    found = kept(tmp_path, [{"text": text} for text in texts], not_in=other)
    assert set(range(40)) - set(found) == {3, 9, 20}


def test_token_ids_are_compared_as_words(tmp_path):
    def ids(text):
        return [WORDS.index(word) + 1 if word in WORDS else 9999 for word in text.split()]

    records = [{"input_ids": ids(prose(n, 100 + n))} for n in range(20)]
    records.append({"input_ids": ids(reworded(prose(4, 104), 2))})
    assert kept(tmp_path, records, unique=True) == list(range(20))


def test_a_table_has_nothing_to_compare(cli, tmp_path):
    rows = [{"site": ["news", "shop"][n % 2], "price": n / 7} for n in range(50)]
    ran = cli("count", write(tmp_path / "a.tfrecord", rows), "--unique", "--near")
    assert ran.status == 2 and "--identity" in ran.err


def test_text_cannot_match_token_ids(cli, tmp_path):
    ours = write(tmp_path / "a.tfrecord", [{"text": prose(n)} for n in range(9)])
    ids = [{"input_ids": random.Random(n).sample(range(3000), 50 + n)} for n in range(9)]
    ran = cli("count", ours, "--not-in", write(tmp_path / "b.tfrecord", ids), "--near")
    assert ran.status == 2 and "none could match" in ran.err


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_chats_that_differ_only_in_their_request_all_stay(tmp_path):
    rules = " ".join(f"rule {number} applies" for number in range(60))
    requests = ["Book a flight to Rome", "Cancel my last order", "Book a flight to Rome!"]
    chats = [{"turns": [rules, request, "ok", "thanks", "You are welcome"]} for request in requests]
    tfrbrowse.write(chats, tmp_path / "a.tfrecord")
    assert tfrbrowse.count(tmp_path / "a.tfrecord", unique=True, near=True) == 2


@pytest.mark.parametrize("size", [1, 40])
@pytest.mark.parametrize(
    "others",
    [
        [{"target": word} for word in ("Hund", "Katze", "Maus")],
        [{"label": number} for number in (0, 1, 2)],
        [{"aspect": word, "polarity": 1} for word in ("food", "service", "price")],
        [{"aspect": "food", "polarity": number} for number in (0, 1, 2)],
    ],
    ids=["target", "label", "aspect", "polarity"],
)
def test_one_text_with_other_labels_stays(tmp_path, others, size):
    records = [{"text": prose(n), **other} for n in range(size) for other in others]
    records.append({**records[1], "text": reworded(prose(0))})
    assert kept(tmp_path, records, unique=True) == list(range(3 * size))


def test_copies_that_differ_only_in_metadata_go(tmp_path):
    texts = [prose(seed) for seed in range(40)]
    texts += [reworded(text) for text in texts[:10]]
    records = [
        {
            "text": text,
            "url": f"https://example.org/{n}",
            "source": ["web", "books", "news"][n % 3],
            "meta/pile": ["a", "b", "c"][n % 3],
            "score": n / 7,
            "views": n * 37 % 101 * 13,
            "num_lines": 20 + n % 3,
        }
        for n, text in enumerate(texts)
    ]
    assert kept(tmp_path, records, unique=True) == list(range(40))


@pytest.mark.parametrize("place", range(12))
def test_chats_that_differ_in_any_one_message_stay(tmp_path, place):
    shared = [prose(seed) for seed in range(12)]
    chats = [[*shared[:place], prose(100 + n, 15), *shared[place + 1 :]] for n in range(8)]
    chats.append([reworded(text, 1) if text in shared else text for text in chats[3]])
    records = [{"content": chat} for chat in chats]
    assert kept(tmp_path, records, unique=True, identity="content") == list(range(8))


def test_pairs_of_items_are_refused(cli, tmp_path):
    records = [{"steps/text": [prose(n), prose(n)], "steps/reward": [0.5, 1.5]} for n in range(9)]
    path, out = write(tmp_path / "a.tfrecord", records), tmp_path / "out.tfrecord"
    options = "--as", "steps/*=group:steps", "--each", "steps", "--unique", "--near"
    ran = cli("convert", path, *options, "--pairs", tmp_path / "pairs.jsonl", "-o", out)
    assert ran.status == 2 and "with --each first" in ran.err and not out.exists()

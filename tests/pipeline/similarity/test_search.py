import io
import random

import numpy as np
import pytest
from PIL import Image

from tests.support import example
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.pipeline.similarity import pictures, texts
from tfrbrowse.pipeline.similarity.search import CopySearch, copies_of_kept
from tfrbrowse.pipeline.spilling import partitions
from tfrbrowse.records.record import FeatureKey

KEY = FeatureKey("context", "x")


def words(values):
    return texts.words_of(Chunk([example({"x": value}) for value in values]).batch, [KEY])


def documents(count, length, seed=0):
    chance = random.Random(seed)
    return [[f"w{chance.randrange(5000)}" for _ in range(length)] for _ in range(count)]


def near_pairs(folder, values, chunk_size=100):
    search = CopySearch(str(folder), texts.are_alike)
    for start in range(0, len(values), chunk_size):
        search.add(texts.minhashes(words(values[start : start + chunk_size])))
    return search.pairs().tolist()


@pytest.mark.parametrize("held_bytes", [1 << 12, 1 << 25], ids=["on disk", "in memory"])
def test_texts_with_a_few_words_changed_are_paired(tmp_path, monkeypatch, held_bytes):
    monkeypatch.setattr(partitions, "HELD_BYTES", held_bytes)
    originals = documents(400, 120)
    copies = [[*text[:30], "a", *text[31:70], "b", *text[71:], "c"] for text in originals[:50]]
    half_shared = [text[:60] + new for text, new in zip(originals, documents(50, 60, 1))]  # noqa: B905
    values = [" ".join(text) for text in originals + copies + half_shared]
    assert near_pairs(tmp_path, values) == [[400 + number, number] for number in range(50)]


def test_case_accents_and_punctuation_make_no_difference(tmp_path):
    values = [
        "Café “au” lait — NOW!",
        "other",
        "",
        "cafe au  lait, now",
        "",
        "other.",
        b"\xffother",
    ]
    assert near_pairs(tmp_path, values, 2) == [[3, 0], [5, 1], [6, 1], [6, 5]]


def test_text_without_spaces_is_compared_by_its_characters(tmp_path):
    text = "".join(map(chr, range(0x4E00, 0x4E80)))
    assert near_pairs(tmp_path, [text, text[::-1], text[:60] + text[61:]]) == [[2, 0]]


def test_padding_does_not_make_token_ids_alike(tmp_path):
    ids = np.random.default_rng(0).integers(1, 9999, (20, 16)).tolist()
    assert near_pairs(tmp_path, [row + [0] * 500 for row in ids] + [ids[7] + [0]]) == [[20, 7]]


def test_a_passage_is_thirteen_words(tmp_path):
    test, train = documents(3, 40), documents(4, 200, 1)
    train[1][50:50] = test[2][5:18]
    train[2][50:50] = test[0][5:17]
    search = CopySearch(str(tmp_path))
    search.add_other(texts.passages(words([" ".join(text) for text in test])))
    search.add(texts.passages(words([" ".join(text) for text in train + train[:1]])))
    assert search.pairs().tolist() == [[1, 2]]


def test_a_record_goes_only_for_one_that_stays():
    chain = np.array([[1, 0], [2, 1], [3, 2], [4, 3], [9, 0], [9, 1]])
    assert copies_of_kept(chain).tolist() == [[1, 0], [3, 2], [9, 0]]


def test_pictures_that_were_saved_again_are_paired(tmp_path):
    def signature(image, **saving):
        image.save(stream := io.BytesIO(), **saving)
        saved = Image.open(stream)
        thumbnail = pictures.thumbnail_of(saved, *saved.size)
        return pictures.signature_of(thumbnail, pictures.encoding_of(saved, *saved.size))

    blots = np.random.default_rng(0).integers(60, 200, (200, 5, 5, 3), np.uint8)
    images = [Image.fromarray(blot).resize((96, 96), Image.BICUBIC) for blot in blots]
    found = [signature(image, format="PNG") for image in images]
    found += [signature(image.resize((64, 64)), format="JPEG") for image in images[:30]]
    search = CopySearch(str(tmp_path), pictures.are_alike)
    search.add(pictures.fingerprints(dict(enumerate(found)), len(found)))
    search.add(pictures.fingerprints({}, 3))
    assert search.pairs().tolist() == [[200 + number, number] for number in range(30)]

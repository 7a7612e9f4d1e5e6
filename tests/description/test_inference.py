"""What values tell without the help of names."""

import numpy as np
import pytest

from tests import support
from tests.content.samples import encoded, key, noise, record, taught
from tfrbrowse.codec.thinning import studied_records
from tfrbrowse.content.file_forms import file_form
from tfrbrowse.description.decoding import decoding
from tfrbrowse.display.meaning_text import meaning_text
from tfrbrowse.display.trees.tree_text import tree_lines

PICTURE = encoded(noise(8, 8, 3), "JPEG")


def described(make, *view_as, count=40):
    random = np.random.default_rng(0)
    return taught([record(make(random, number)) for number in range(count)], *view_as)


def test_pictures_tokens_labels_ids_and_times():
    description = described(
        lambda random, number: {
            "k0": PICTURE,
            "k1": (random.zipf(1.2, random.integers(20, 60)) % 30_000).tolist(),
            "k2": number % 3,
            "k3": 500 + number,
            "k4": 1_700_000_000_000 + 999 * number,
        }
    )
    assert (description["k0"].kind, description["k1"].kind) == ("image", "tokens")
    assert [description[key].role for key in ("k2", "k3", "k4")] == ["label", "id", "time"]
    assert description["k4"].unit == "ms"


def test_names_do_not_overrule_values():
    description = described(
        lambda random, _: {"image": 0.5, "input_ids": random.random(30).tolist()}
    )
    assert not description.pictures and not description.tokens


def test_boxes_and_what_runs_beside_them():
    def make(random, number):
        corners = random.random((1 + number % 4, 2)) / 2
        boxes = np.hstack([corners, corners + 0.3]).ravel().tolist()
        rising = np.sort(random.random(4 * (1 + number % 3))).tolist()
        return {"k0": PICTURE, "k1": boxes, "k2": [7] * len(corners), "k3": rising}

    description = described(make)
    assert (description["k1"].role, description["k1"].shape) == ("box", (4,))
    assert description["k1"].group == description["k2"].group is not None
    assert description["k3"].role is None


def test_episodes_of_one_length_have_steps():
    description = described(lambda *_: {"reward": [0.5] * 9, "action": [0.5] * 27, "seed": 1})
    assert (description["action"].group, description["action"].shape) == ("steps", (3,))
    assert description["seed"].group is None


def test_a_declared_group_gives_its_keys_their_shapes():
    description = described(lambda *_: {"a": [1] * 5, "b": [0.5] * 10}, "*=group:rows")
    assert (description["a"].shape, description["b"].shape) == ((), (2,))


def sixteen_bit_pictures(dtype, draw, *view_as):
    def make(random, number):
        return {"x": draw(random).astype(dtype).tobytes(), "x/shape": [32, 32]}

    return described(make, *view_as)


@pytest.mark.parametrize(
    ("dtype", "draw"),
    [
        ("float16", lambda random: random.normal(size=1024)),
        ("float16", lambda random: random.random(1024)),
        ("float16", lambda random: random.uniform(1, 10, 1024)),
        ("float16", lambda random: random.uniform(0, 255, 1024)),
        ("float16", lambda random: random.lognormal(8, 0.5, 1024)),
        ("uint16", lambda random: random.integers(500, 4000, 1024)),
        ("uint16", lambda random: random.normal(9000, 1500, 1024)),
        ("uint16", lambda random: random.normal(15_000, 800, 1024)),
        ("uint16", lambda random: random.integers(0, 65_535, 1024)),
        ("int16", lambda random: 32_000 * np.sin(random.random() + np.arange(1024) / 9)),
    ],
)
def test_half_floats_are_told_from_integers(dtype, draw):
    content = sixteen_bit_pictures(dtype, draw)["x"].content
    assert (content.dtype, content.undecided) == (dtype, False)


@pytest.mark.parametrize(
    ("dtype", "draw"),
    [
        ("float16", lambda random: random.normal(300, 8, 1024)),
        ("float16", lambda random: random.normal(-40, 1, 1024)),
        ("float16", lambda random: random.uniform(1100, 1300, 1024)),
        ("uint16", lambda random: random.normal(14_800, 50, 1024)),
    ],
)
def test_sixteen_bits_that_may_be_either_are_not_decoded_unasked(dtype, draw):
    description = sixteen_bit_pictures(dtype, draw)
    assert meaning_text(description.meaning("x")) == "raw float16[32,32] or integers?"
    assert decoding(description, key("x")) is None
    assert file_form(bytes(2048), description.meaning("x"))[0] == "bin"
    told = sixteen_bit_pictures(dtype, draw, f"x=raw:{dtype}[32,32]")
    assert decoding(told, key("x")).dtype == dtype


def test_in_the_text_tree_a_picture_is_a_line_about_it():
    blob = noise(999).tobytes()
    one, several, other = tree_lines(record({"a": PICTURE, "b": [PICTURE] * 3, "c": blob}))
    assert "JPEG 8x8 RGB" in one and "3 × JPEG 8x8" in several and "999 B" in other
    assert max(map(len, (one, several, other))) < 80


def test_a_key_of_one_wide_record_in_a_thousand_is_still_described():
    rows = [{f"k{column}": row % 2 for column in range(100)} for row in range(1000)]
    rows[777]["photo"] = PICTURE
    records = list(studied_records(support.example(row) for row in rows))
    description = taught(records)
    assert len(records) < 200
    assert description["photo"].kind == "image"
    assert not description["k0"].observed.is_constant


def test_a_bag_of_words_keeps_its_label_and_all_its_keys():
    def make(random, number):
        return {"label": number % 2, **{f"word{number}_{n}": 0.5 for n in range(20)}}

    description = described(make, "word7_7=weight", count=60)
    assert [key.name for key in description][:3] == ["label", "word0_0", "word0_1"]
    assert (len(description.keys), description["word9_9"].dtype) == (1201, "float")
    assert (description["label"].role, description["word7_7"].role) == ("label", "weight")

import threading

import pytest

from tests import support
from tests.tui.support import browser, browsing, enter, press, screen, shown
from tfrbrowse.content.kinds.vocabulary import load_vocabulary
from tfrbrowse.content.options import ViewOptions
from tfrbrowse.description.inference import infer
from tfrbrowse.description.model import Description
from tfrbrowse.display.pages.aligned_tokens import aligned_page
from tfrbrowse.records.record import FeatureKey, Record
from tfrbrowse.tui.model import background

WORDS = ["[PAD]", *(f"w{n}" for n in range(1, 20)), "please", "re", "##fund", "me", "thanks"]
PLEA = {
    "input_ids": [20, 21, 22, 23, 0],
    "attention_mask": [1, 1, 1, 1, 0],
    "labels": [-100, 1, 1, 0, 0],
}


@pytest.fixture
def view(tmp_path):
    (tmp_path / "words").write_text("\n".join(WORDS))
    return ViewOptions(vocab=tmp_path / "words")


async def test_tokens_are_text_in_the_table_the_search_the_filter_and_the_counts(tmp_path, view):
    thanks = PLEA | {"input_ids": [24, 24, 23, 1, 2]}
    path = support.write(tmp_path / "a.tfrecord", [thanks, thanks, PLEA])
    async with browsing(path, view=view, size=(80, 24)) as pilot:
        await shown(pilot, "please refund me")
        await enter(pilot, "/", "refund me")
        assert (pilot.app.state.number, pilot.app.key.name) == (2, "input_ids")
        await press(pilot, "W")
        await shown(pilot, "please re ##fund me [PAD]")
        await press(pilot, "left_square_bracket")
        await shown(pilot, "thanks thanks me")
        await press(pilot, "escape", "F")
        assert "thanks     24  4" in screen(pilot)
        await press(pilot, "escape")
        await enter(pilot, "&", '"refund" in text(input_ids)')
        assert list(pilot.app.state.matches.numbers) == [2]


def test_what_the_loss_ignores_is_dimmed_in_every_row(view):
    record, key = Record(support.example(PLEA)), FeatureKey("context", "input_ids")
    page = aligned_page(
        record, key, infer(Description(), [record]), load_vocabulary(view.vocab), 80
    )
    lines = [page.line(index)[1:] for index in range(4)]
    assert [[text.strip() for text, _ in line] for line in lines[::3]] == [
        ["please", "re", "##fund", "me", "[PAD]"],
        ["-100", "1", "1", "0", "0"],
    ]
    assert {tuple(len(text) for text, _ in line) for line in lines} == {(7, 3, 7, 3, 6)}
    assert all([role == "dim" for _, role in line] == [1, 0, 0, 0, 1] for line in lines)
    assert "attention_mask is 0 or labels is negative" in page.heading


async def test_a_packed_row_shows_where_each_document_ends(tmp_path):
    (tmp_path / "vocab.txt").write_text("[PAD]\nred\ngreen\nblue\n")
    row = {"input_ids": [1, 2, 3, 3, 1, 0], "input_ids_segment_ids": [1, 1, 2, 2, 2, 0]}
    async with browsing(support.write(tmp_path / "a.tfrecord", [row] * 3)) as pilot:
        await press(pilot, "t")
        await shown(pilot, "end of document 2: 3 tokens")
        lines = [line.strip("│ ") for line in screen(pilot).splitlines()]
        assert lines[lines.index("── end of document 1: 2 tokens") + 1] == "blue blue red"


async def test_text_that_is_asked_for_before_the_sample_uses_the_vocabulary_beside_the_data(
    tmp_path, monkeypatch
):
    (tmp_path / "vocab.txt").write_text("\n".join(WORDS))
    record = {"input_ids": PLEA["input_ids"]}
    app, may_sample = browser(support.write(tmp_path / "a.tfrecord", [record])), threading.Event()
    sample = background.from_sample
    monkeypatch.setattr(background, "from_sample", lambda job: may_sample.wait() and sample(job))
    async with app.run_test() as pilot:
        await shown(pilot, "input_ids")
        await pilot.press("t")
        may_sample.set()
        await shown(pilot, "input_ids  please refund me")

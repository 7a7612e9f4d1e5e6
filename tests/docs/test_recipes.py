"""Runs the page of recipes, and checks what each one makes."""

import shlex
from collections import Counter

import numpy as np
import pytest

import tfrbrowse
from tests.docs import recipe_inputs as inputs
from tests.docs.test_manual import examples
from tests.support import ROOT
from tfrbrowse import cli


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recipes")
    inputs.write_inputs(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for _, command, _ in examples(ROOT / "docs" / "recipes.md"):
            assert cli.run(shlex.split(command)[1:]) == 0, command
    return folder


def segments(path, *keys):
    for row in tfrbrowse.open(path):
        for number in range(1, row["ids_segment_ids"].max() + 1):
            yield [row[key][row["ids_segment_ids"] == number].tolist() for key in keys]


def words(ids):
    return " ".join(inputs.VOCABULARY[token] for token in ids)


def test_the_shards_hold_each_sound_document_whole(made):
    unwanted = {*inputs.SHORT, *inputs.CONTAMINATED, *inputs.COPIES}
    wanted = [text for number, text in enumerate(inputs.web()) if number not in unwanted]
    found = [words(ids) for [ids] in segments(made / "train@4", "ids")]
    assert sorted(found) == sorted(wanted) and found != wanted


def test_the_mix_has_its_shares_of_the_tokens(made):
    tokens = Counter()
    for row in tfrbrowse.open(made / "mixed.tfrecord"):
        tokens["books" if row["id"][0] >= 1000 else "web"] += np.count_nonzero(row["ids"])
    assert tokens["web"] / tokens.total() == pytest.approx(0.7, abs=0.01)


def test_the_loss_counts_what_the_assistant_says(made):
    found = segments(made / "chats.tfrecord", "ids", "loss_mask")
    expected = [
        " ".join(f"assistant {turn['content']}" for turn in chat if turn["role"] == "assistant")
        for chat in inputs.chats()
    ]
    assert sorted(words(np.compress(mask, ids)) for ids, mask in found) == sorted(expected)


def test_histories_and_lists_hold_every_click(made):
    sites = (made / "sites.txt").read_text().split()
    assert sites == ["blog", "news", "shop"]
    for record in tfrbrowse.open(made / "histories.tfrecord"):
        own = [click["site"] for click in inputs.clicks() if click["user"] == record["user"][0]]
        assert [sites[site] for site in record["seen/site"]] == own
    assert tfrbrowse.count(made / "lists.tfrecord") == 7 * 4
    assert tfrbrowse.count(made / "lists.tfrecord", each="examples") == 600
    parts = [tfrbrowse.count(made / name) for name in ("earlier.tfrecord", "last_day.tfrecord")]
    assert parts == [519, 81]

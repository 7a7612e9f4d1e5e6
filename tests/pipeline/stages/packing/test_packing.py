import random
import shlex
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tfrbrowse
from tests.support import lines, sequence_example, write
from tfrbrowse.pipeline.stages.packing import stage
from tfrbrowse.pipeline.stages.packing.layout import lay_out

pytestmark = pytest.mark.filterwarnings("ignore:--pack-tokens")


def corpus(count, typical, seed=0):
    draw = random.Random(seed)
    lengths = [int(draw.lognormvariate(0, 1) * typical) + 1 for _ in range(count)]
    return [
        {
            "id": number,
            "ids": [draw.randrange(1, 5000) for _ in range(length)],
            "weight": [float(place % 7 + 1) for place in range(length)],
        }
        for number, length in enumerate(lengths)
    ]


def pieces_by_document(rows, length):
    found = defaultdict(list)
    for row in rows:
        segments = row["ids_segment_ids"]
        assert {len(row[key]) for key in ("ids", "weight", "ids_positions")} == {length}
        assert len(segments) == length and segments.max() == len(row["id"])
        for key in "ids", "weight", "ids_positions":
            assert not row[key][segments == 0].any()
        for segment, number in enumerate(row["id"].tolist(), 1):
            places = np.flatnonzero(segments == segment)
            assert row["ids_positions"][places].tolist() == (places - places[0]).tolist()
            found[number].append(list(zip(row["ids"][places], row["weight"][places], strict=True)))
    return found


@given(st.lists(st.integers(0, 40), max_size=40), st.integers(1, 16))
def test_a_layout_covers_each_document_once_and_cuts_none_that_fits(lengths, row_length):
    pieces = lay_out(np.array(lengths, np.int64), row_length)
    assert (np.bincount(pieces.rows, pieces.sizes) <= row_length).all()
    for document, length in enumerate(lengths):
        own = pieces.documents == document
        spans = sorted(zip(pieces.starts[own], pieces.sizes[own], strict=True))
        assert [p for start, size in spans for p in range(start, start + size)] == [*range(length)]
        assert len(spans) <= 1 or length > row_length


@pytest.mark.parametrize("shortest, longest", [(60, 240), (80, 220), (20, 400)])
def test_documents_of_middling_lengths_fill_their_rows(shortest, longest):
    lengths = np.random.default_rng(0).integers(shortest, longest + 1, 3000)
    pieces = lay_out(lengths, 512)
    assert len(pieces.sizes) == 3000 and lengths.sum() / 512 / pieces.row_count >= 0.98


@pytest.mark.parametrize("typical", [12, 60, 200])
def test_rows_are_full_and_hold_every_token(tmp_path, typical):
    documents = corpus(1000, typical)
    rows = list(tfrbrowse.open(write(tmp_path / "a.tfrecord", documents), pack_tokens="ids=128"))
    assert sum(len(document["ids"]) for document in documents) / (128 * len(rows)) >= 0.98
    found = pieces_by_document(rows, 128)
    for document in documents:
        tokens = list(zip(document["ids"], document["weight"], strict=True))
        pieces = found[document["id"]]
        assert sorted(token for piece in pieces for token in piece) == sorted(tokens)
        assert pieces == [tokens] or len(tokens) > 128


def test_the_rows_do_not_depend_on_how_the_input_is_cut(tmp_path, monkeypatch):
    monkeypatch.setattr(stage, "_LEAST_WINDOW_TOKENS", 1)
    documents = corpus(900, 20)
    whole = write(tmp_path / "whole.tfrecord", documents)
    parts = [
        write(tmp_path / f"{n}.tfrecord.gz", documents[n : n + 70], "gzip")
        for n in range(0, 900, 70)
    ]
    for name, paths, jobs in ("a", whole, 1), ("b", parts, 2):
        output = tmp_path / f"{name}.tfrecord"
        tfrbrowse.convert(paths, output, pack_tokens="ids=32", shuffle=True, jobs=jobs)
    assert (tmp_path / "a.tfrecord").read_bytes() == (tmp_path / "b.tfrecord").read_bytes()
    assert len(pieces_by_document(tfrbrowse.open(tmp_path / "a.tfrecord"), 32)) == 900


def test_what_becomes_of_each_kind_of_key(cli, tmp_path):
    documents = [
        {"ids": [1, 2, 3], "words": ["a", "b", "c"], "url": "x", "tags": [7, 8], "note": "n"},
        {"ids": ("int64", []), "url": "empty"},
        {"ids": [4, 5], "words": ["d", "e"], "url": "y", "tags": [9]},
    ]
    ran = cli("cat", write(tmp_path / "a.tfrecord", documents), "--pack-tokens", "ids=6")
    assert lines(ran.out) == [
        {
            "ids": [1, 2, 3, 4, 5, 0],
            "ids_positions": [0, 1, 2, 0, 1, 0],
            "ids_segment_ids": [1, 1, 1, 2, 2, 0],
            "note": ["n"],
            "note_lengths": [1, 0],
            "tags": [7, 8, 9],
            "tags_lengths": [2, 1],
            "url": ["x", "y"],
            "words": ["a", "b", "c", "d", "e", ""],
        }
    ]
    assert "5 tokens fill 83.3% of 1 row. Left out 1 record with no tokens." in ran.err


def test_limit_and_keys_come_after_packing(cli, tmp_path):
    path = write(tmp_path / "a.tfrecord", corpus(200, 5))
    options = "--shuffle", "--pack-tokens", "ids=64", "-k", "ids_segment_ids"
    everything = lines(cli("cat", path, *options).out)
    assert lines(cli("cat", path, *options, "-n", 3).out) == everything[:3]
    assert list(everything[0]) == ["ids_segment_ids"]
    assert cli("count", path, *options).out.split()[0] == str(len(everything))


@pytest.mark.parametrize(
    "last, option, said",
    [
        ({"ids": [1, 2, 3], "mask": [1, 1]}, "ids=8", ":3): --pack-tokens: 'mask' has 2"),
        ({"ids": [1, 2, 3]}, "ids=8", ":3): --pack-tokens: 'mask' has 0"),
        ({"mask": [1]}, "ids=8", ":3): --pack-tokens: it has no 'ids'"),
        ({"ids": "a text"}, "ids=8", "tokenize"),
        ({"ids": [1, 2], "mask": [1, 1], "ids_positions": [0, 1]}, "ids=8", "have already"),
        (sequence_example({"ids": [1]}, {"x": [[1]]}), "ids=8", "feature list 'x'"),
        ({"ids": [1]}, "idz=8", "Did you mean ids"),
        ({"ids": [1]}, "512", "KEY=LENGTH"),
        ({"ids": [1]}, "ids=0", "KEY=LENGTH"),
    ],
)
def test_what_packing_would_damage_is_refused(cli, tmp_path, last, option, said):
    path = write(tmp_path / "a.tfrecord", [*[{"ids": [1, 2], "mask": [0, 1]}] * 3, last])
    ran = cli("convert", path, "--pack-tokens", option, "-o", tmp_path / "out.tfrecord")
    assert ran.status != 0 and said in ran.err
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("options", [(), ("-k", "ids")])
def test_text_shows_where_each_document_ends(cli, tmp_path, options):
    (tmp_path / "vocab.txt").write_text("the\ncat\nsat\ndog\nran\n")
    path = write(tmp_path / "a.tfrecord", [{"ids": [0, 1, 2]}, {"ids": [3, 4]}, {"ids": [1] * 6}])
    tfrbrowse.convert(path, tmp_path / "packed.tfrecord", pack_tokens="ids=6")
    ran = cli("text", tmp_path / "packed.tfrecord", "--vocab", tmp_path / "vocab.txt", *options)
    assert ran.out.splitlines() == ["the cat sat ¶ dog ran ¶", "cat cat cat cat cat cat ¶"]


@pytest.mark.parametrize("option", ["--group", "--stratify"])
def test_packed_rows_are_not_split_by_a_key_of_their_documents(cli, tmp_path, option):
    path = write(tmp_path / "a.tfrecord", corpus(20, 5))
    splitting = "--split-into", "a=0.5,b=0.5", option, "id", "-o", tmp_path / "{split}.csv"
    ran = cli("convert", path, "--pack-tokens", "ids=32", *splitting)
    assert ran.status == 2 and "Split first" in ran.err


def test_padding_is_not_packed_as_tokens(cli, tmp_path):
    padded = [[1, 2, 3, 0, 0, 0], [4, 5, 0, 0, 0, 0]]
    records = [{"ids": ids, "attention_mask": [int(n > 0) for n in ids]} for ids in padded]
    command = "cat", write(tmp_path / "a.tfrecord", records), "--pack-tokens", "ids=6"
    ran = cli(*command)
    assert ran.status != 0 and "'attention_mask' marks padding" in ran.err
    [row] = lines(cli(*command, *shlex.split(ran.err.partition(" add ")[2])).out)
    assert (row["ids"], row["attention_mask"]) == ([1, 2, 3, 4, 5, 0], [1, 1, 1, 1, 1, 0])


def test_a_mask_that_hides_real_tokens_is_packed_with_them(cli, tmp_path):
    path = write(tmp_path / "a.tfrecord", [{"ids": [5, 6, 7], "mask": [0, 0, 1]}] * 2)
    [row] = lines(cli("cat", path, "--pack-tokens", "ids=6").out)
    assert row["mask"] == [0, 0, 1] * 2

import io
import json

import numpy as np
import pexpect
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import support
from tests.content.samples import records_of
from tfrbrowse.content.kinds.vocabulary import ListVocabulary, load_vocabulary
from tfrbrowse.formats.text import ctrl
from tfrbrowse.formats.text import tokens as token_text

SENTENCES = ["the quick brown fox jumps over the lazy dog", "naïve foxes jumped quickly"]


def ctrl_tokens(text):
    return [line.split(" ")[0] for line in text.split("\n")] + ["<unk>", "\n"]


def whole_text(tokens, rows):
    text = " ".join(tokens[one] for row in rows for one in row)
    return text.replace("@@ ", "").replace(" \n ", "\n").replace(" \n", "\n")


@pytest.fixture
def decode(cli, tmp_path):
    def run(vocabulary, rows, *options):
        vocab = tmp_path / "vocabulary"
        vocab.write_bytes(vocabulary if isinstance(vocabulary, bytes) else vocabulary.encode())
        path = support.write(tmp_path / "a.tfrecord", [{"ids": ("int64", row)} for row in rows])
        return cli("text", path, "--key", "ids", "--vocab", vocab, *options)

    return run


@settings(max_examples=400)
@given(st.lists(st.lists(st.sampled_from([*range(8), 5, 7, 7, 7]), max_size=6), max_size=8))
def test_ctrl_in_chunks_equals_ctrl_over_the_whole_text(chunks):
    tokens = ctrl_tokens("a 9\nb@@ 8\n@@ 7\n@ 6\né@@@@ 5\n")
    vocabulary, joiner, parts = ListVocabulary("", tokens, "CTRL"), ctrl.Joiner(), []
    for ids in chunks:
        if passage := ctrl.passage(np.array(ids, np.int64), vocabulary):
            parts += joiner.add(passage)
    assert b"".join([*parts, joiner.end()]).decode() == whole_text(tokens, chunks)


def test_ctrl_holds_back_only_a_few_bytes():
    vocabulary, joiner = ListVocabulary("", ["\n"], "CTRL"), ctrl.Joiner()
    written = joiner.add(ctrl.passage(np.zeros(10_000, np.int64), vocabulary))
    assert len(b"".join(written)) > 9_990


def test_the_scripts_flags_with_ctrls_own_vocabulary(cli, corpus, tmp_path, monkeypatch):
    (tmp_path / "vocab").symlink_to(corpus / "ctrl-vocab")
    (tmp_path / "training_utils").mkdir()
    monkeypatch.chdir(tmp_path / "training_utils")
    tokens = ctrl_tokens((corpus / "ctrl-vocab").read_bytes().decode())
    rows = np.random.RandomState(0).randint(0, len(tokens) + 40_000, (300, 32))
    rows = np.where(rows < len(tokens), rows, len(tokens) - 1 - rows % 4).tolist()
    for shard in 0, 1:
        part = rows[150 * shard : 150 * (shard + 1)]
        support.write(tmp_path / f"{shard}.tfrecord", [{"input": 1, "output": r} for r in part])
    flags = "--tfrecord_file ../*.tfrecord --control_code Books --sequence_len 32"
    assert cli("text", *flags.split(), "--output_text", "out.txt").status == 0
    assert (tmp_path / "training_utils/out.txt").read_bytes() == whole_text(tokens, rows).encode()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--control_code", "stories"], "The nearest is Stories"),
        (["--sequence_len", 256], "output has 64 ids, not 256"),
    ],
)
def test_what_the_script_checks(cli, demo, tmp_path, flags, words):
    data = ["--tfrecord_file", demo / "tokens.tfrecord", "--vocab", demo / "vocab.txt"]
    ran = cli("text", *data, *flags, "--output_text", tmp_path / "out.txt")
    assert (ran.status, words in ran.err, list(tmp_path.iterdir())) == (1, True, [])


@pytest.mark.parametrize(
    "vocabulary",
    [
        "a\nplay\n##ing\n",
        "\ufeffa\r\nplay\r\n##ing\r\n\r\n",
        "a\nplay@@\ning",
        "a\r\nplay\r\n##ing\r\n".encode("utf-16"),
        "a 30\nplay@@ 20\ning 10\n",
        "▁a\t-1.5\n▁play\t-2\ning\t-3e1\n",
        json.dumps({"ing": 2, "a": 0, "play@@": 1}),
        json.dumps({"a</w>": 0, "play": 1, "ing</w>": 2}),
        json.dumps({"a": 0, "Ġplay": 1, "ing": 2}, indent=1),
    ],
)
def test_vocabulary_files(decode, vocabulary):
    assert decode(vocabulary, [[0, 1, 2], [], [0]]).out == "a playing\n\na\n"


@pytest.mark.parametrize("whole", [True, False], ids=["tokenizer.json", "vocab.json"])
def test_byte_level_tokens_join_into_characters(decode, whole):
    # A printable byte stands for itself, and the 68 others take the characters from 256 on.
    alphabet = map(chr, [*range(33, 127), *range(161, 173), *range(174, 324)])
    ids = {token: n for n, token in enumerate([*alphabet, "Ġn", "<|end|>"])}
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
    special = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    tokenizer = {
        "version": "1.0",
        "added_tokens": [{"id": 257, "content": "<|end|>", "special": True, **special}],
        "pre_tokenizer": byte_level,
        "decoder": byte_level,
        "model": {"type": "BPE", "vocab": ids, "merges": ["Ġ n"]},
    }
    row = [ids[token] for token in ["a", "Ġn", "Ã", "©", "<|end|>"]]
    ran = decode(json.dumps(tokenizer if whole else ids), [row])
    assert (ran.out, ran.err) == ("a né<|end|>\n", "")


def test_sentencepiece_model(decode):
    import sentencepiece

    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(SENTENCES), model_writer=model, vocab_size=32, minloglevel=2
    )
    rows = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue()).encode(SENTENCES)
    assert decode(model.getvalue(), rows).out.splitlines() == SENTENCES


def test_a_real_tab_separated_vocabulary(cli, corpus):
    path, vocab = corpus / "lingvo-wmt14-ende.tfrecord", corpus / "lingvo-wmt14-ende.vocab"
    tokens = [line.split("\t")[0] for line in vocab.read_text().split("\n")]
    lines = cli("text", path, "--key", "source_id", "--vocab", vocab).out.splitlines()
    texts = ["".join(tokens[n] for n in r.context["source_id"].values) for r in records_of(path)]
    assert lines == [text.replace("▁", " ").replace("</s>", " </s>").strip() for text in texts]


def test_padding_can_be_hidden(decode):
    rows = [[1, 0, 2, -100, 0, 0], [0, 0]]
    assert decode("[PAD]\na\nb\n", rows, "--hide-padding").out == "a b\n\n"
    assert decode("the\na\nb\n", rows, "--hide-padding").out == "a the b\n\n"


@given(st.lists(st.lists(st.integers(-1, 2), max_size=5), max_size=4), st.sampled_from([0, 2, 3]))
def test_one_row_and_many_lose_the_same_padding(rows, place):
    vocabulary = ListVocabulary("", ["[PAD]" if n == place else "a" for n in range(3)])
    flat, offsets = np.array(sum(rows, []), np.int64), np.cumsum([0, *map(len, rows)])
    ids, offsets = token_text.unpadded(flat, offsets, vocabulary)
    kept = [ids[start:stop].tolist() for start, stop in zip(offsets, offsets[1:], strict=False)]
    assert kept == [vocabulary.unpadded(row) for row in rows]


@pytest.mark.parametrize(
    ("vocabulary", "bad"), [("a\nb\n", 2), ("a\nb\n", -1), ('{"a":0,"c":2}', 1)]
)
def test_an_id_outside_the_vocabulary_is_named(decode, vocabulary, bad):
    ran = decode(vocabulary, [[0], [], [0, bad]])
    assert (ran.status, "record 2 (" in ran.err, f"id {bad} is not in" in ran.err) == (1, 1, 1)


@pytest.mark.parametrize("vocabulary", [b"", b"caf\xe9\n", b'{"a": "b"}', b'{"model": {}}'])
def test_a_bad_vocabulary_is_named(decode, vocabulary):
    ran = decode(vocabulary, [[0]])
    assert (ran.status, ran.err.count("\n"), "vocabulary" in ran.err) == (2, 1, True)


def test_the_vocabulary_is_never_written_over(decode, tmp_path):
    assert decode("a\n", [[0]], "-o", tmp_path / "vocabulary", "--force").status == 2
    assert load_vocabulary(str(tmp_path / "vocabulary")).tokens == ["a"]


def test_strings_need_no_vocabulary(cli, tmp_path):
    records = [{"b": ["two", "words"], "a": "x\ny", "n": 1}, {"a": "z", "n": 2}]
    path = support.write(tmp_path / "a.tfrecord", records)
    ran = cli("text", path, "--key", "b", "--key", "a")
    assert ran.out == "two words\tx\\ny\n\tz\n"
    assert "1 absent value" in ran.err and "Line breaks" in ran.err
    assert cli("cat", path, "--to", "text", "-k", "a").out == "x\\ny\nz\n"
    assert "give --vocab" in cli("text", path, "--key", "n").err


def test_steps_run_together_and_binary_is_refused(cli, demo):
    steps = records_of(demo / "walks.tfrecord")[0].sequence["gait"]
    ran = cli("text", demo / "walks.tfrecord", "--key", "gait", "-n", 1)
    assert ran.data.split() == [step.values[0] for step in steps]
    ran = cli("text", demo / "shapes.tfrecord", "--key", "image/encoded")
    assert (ran.status, "not UTF-8" in ran.err) == (1, True)


def test_workers_give_the_same_text(cli, demo, monkeypatch):
    from tfrbrowse.pipeline.executors import dispatcher

    command = ["text", *[demo / "tokens.tfrecord"] * 2, "--vocab", demo / "vocab.txt"]
    inline = cli(*command, "--style", "ctrl").out
    monkeypatch.setattr(dispatcher, "inline_bytes", lambda *_: -1)
    assert cli(*command, "--style", "ctrl", "-j", 2).out == inline != ""


def test_controls_are_spelt_out_only_on_a_terminal(cli, tmp_path):
    path = support.write(tmp_path / "a.tfrecord", [{"x": "é\x1b[2J"}])
    assert cli("text", path).out == "é\x1b[2J\n"
    with pexpect.spawn(support.TFRBROWSE[0], [*support.TFRBROWSE[1:], "text", str(path)]) as shown:
        assert shown.read().decode() == "é\\x1b[2J\r\n"


@pytest.mark.parametrize(
    "text", ["0\ta\n1\tb\n2\tc\n", "c 2\na 0\nb 1\n", "b\t1\nc\t2\na\t0", "a 3\nb 2\nc 1\n"]
)
def test_ids_in_a_vocabulary_are_not_taken_for_tokens_or_counts(tmp_path, text):
    (tmp_path / "vocab").write_text(text)
    assert load_vocabulary(str(tmp_path / "vocab")).decode([[0, 1, 2]]) == ["a b c"]


@pytest.mark.parametrize(
    ("vocabulary", "ids"),
    [
        ("YQ== 0\nIGPD 1\nqQ== 2\n", [0, 1, 2]),
        ("### SubwordTextEncoder\n### Metadata: {}\n'a_'\n'c'\n", [1, 2, 3 + 0xC3, 3 + 0xA9]),
        ("### TokenTextEncoder\n### Metadata: {}\ncé\na\n", [2, 1]),
        ("'<pad>_'\n'a_'\n'c\\2'\n'33;_'\n", [1, 2, 3]),
        ("▁a\t0\n▁c\t0\n<0xC3>\t0\n<0xA9>\t0\n", [0, 1, 2, 3]),
        ("a\nĠcÃ\n©\n", [0, 1, 2]),
        (json.dumps(["cé", "a"]), [1, 0]),
        (json.dumps([["▁a", -1.0], ["▁cé", -2.0]]), [0, 1]),
        (json.dumps({"1": "a", "0": "cé"}), [1, 0]),
        (json.dumps({"Ġ": 0, "a</w>": 1, "cÃ": 2, "©</w>": 3}), [1, 2, 3]),
        (
            json.dumps({"class_name": "Tokenizer", "config": {"word_index": '{"a":1,"cé":2}'}}),
            [1, 2],
        ),
    ],
)
def test_other_kinds_of_vocabulary(decode, tmp_path, vocabulary, ids):
    assert decode(vocabulary, [ids]).out == "a cé\n"
    assert load_vocabulary(str(tmp_path / "vocabulary")).decode([ids]) == ["a cé"]


def test_merges_are_no_vocabulary(decode):
    ran = decode("#version: 0.2\nĠ t\n", [[1]])
    assert (ran.status, "merges" in ran.err) == (2, True)


def test_t5s_sentinels_lie_above_its_model(decode):
    import sentencepiece

    model = io.BytesIO()
    special = {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(SENTENCES),
        model_writer=model,
        vocab_size=32,
        minloglevel=2,
        **special,
    )
    fox = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue()).encode("fox")
    ran = decode(model.getvalue(), [[131, *fox, 130, 1]])
    assert ran.out == "<extra_id_0> fox <extra_id_1>\n"


def test_padding_is_as_declared_or_else_pointed_out(decode):
    ids = {"!": 0, "a": 1, "<end>": 2}
    assert "--hide-padding" in decode(json.dumps(ids), [[1, 0, 0, 0]]).err
    padding = {"strategy": "BatchLongest", "direction": "Right", "pad_type_id": 0}
    tokenizer = {
        "version": "1.0",
        "padding": {**padding, "pad_id": 2, "pad_token": "<end>"},
        "model": {"type": "BPE", "vocab": ids, "merges": []},
    }
    shown = decode(json.dumps(tokenizer), [[1, 0, 2, 2]], "--hide-padding").out
    assert shown.replace(" ", "") == "a!\n"


def test_labels_are_not_taken_for_tokens(cli, tmp_path):
    (tmp_path / "vocab.txt").write_text("a\nb\n")
    row = {"input_ids": [0, 1], "label_ids": [1, 1], "unique_ids": [1]}
    path = support.write(tmp_path / "a.tfrecord", [row])
    assert cli("text", path, "--vocab", tmp_path / "vocab.txt").out == "a b\n"


def test_each_key_has_its_own_vocabulary(cli, tmp_path):
    (tmp_path / "en").write_text("cat\ndog\n")
    (tmp_path / "de").write_text("Katze\nHund\n")
    path = support.write(tmp_path / "a.tfrecord", [{"a": [0, 1], "b": [1, 0], "n": [1, 1]}])
    options = "--as", f"a=tokens:{tmp_path / 'en'}", "--as", f"b=tokens:{tmp_path / 'de'}"
    assert cli("text", path, *options).out == "cat dog\tHund Katze\n"
    assert cli("text", path, "--key", "b", *options).out == "Hund Katze\n"


@pytest.mark.parametrize("choice", [[], ["--key", "input_ids"], ["-k", "input_ids"]])
def test_a_mask_tells_padding_that_is_the_end_token(cli, tmp_path, choice):
    (tmp_path / "vocab").write_text("a\nb\nend\n")
    rows = [{"input_ids": [0, 1, 2, 2, 2], "attention_mask": [1, 1, 1, 0, 0]}] * 2
    rows.append({"input_ids": [1, 2, 2], "attention_mask": [1, 0]})
    path = support.write(tmp_path / "a.tfrecord", rows)
    ran = cli("text", path, *choice, "--vocab", tmp_path / "vocab", "--hide-padding")
    assert ran.out == "a b end\na b end\nb end end\n"

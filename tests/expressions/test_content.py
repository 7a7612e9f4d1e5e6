"""The functions of images and of tokens, against Pillow, TensorFlow and the tokenizers."""

import base64
import io
import json

import numpy as np
import pytest
import sentencepiece
import tokenizers
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import tfrbrowse
from tests import support
from tfrbrowse.errors import DataError, UsageError

PIXELS = np.kron(np.random.default_rng(0).integers(256, size=(2, 3, 3)), np.ones((16, 16, 1)))
PICTURE = Image.fromarray(PIXELS.astype(np.uint8))


def encoded(image, format, **options):
    image.save(output := io.BytesIO(), format, **options)
    return output.getvalue()


def opened(data):
    return Image.open(io.BytesIO(data))


@pytest.fixture
def put(tmp_path):
    def run(expression, values, **options):
        path = support.write(tmp_path / "in.tfrecord", [{"x": value} for value in values])
        return [list(row["y"]) for row in tfrbrowse.open(path, put={"y": expression}, **options)]

    return run


def test_any_image_becomes_a_jpeg_that_tensorflow_decodes_alike(put, tf):
    gray = PICTURE.convert("L")
    deep = Image.fromarray(np.asarray(gray).astype(np.uint16) * 257)
    stored = [
        (PICTURE, encoded(PICTURE.convert("RGBA"), "PNG")),
        (PICTURE, encoded(PICTURE.convert("CMYK"), "JPEG", quality=100)),
        (PICTURE, encoded(PICTURE.quantize(), "GIF")),
        (PICTURE, encoded(PICTURE, "WebP", lossless=True)),
        (PICTURE, base64.b64encode(encoded(PICTURE, "BMP"))),
        (gray, encoded(gray, "JPEG", quality=100)),
        (gray, encoded(deep, "PNG")),
    ]
    results = put("jpeg(rgb(x))", [data for _, data in stored])
    for (image, _), [data] in zip(stored, results, strict=True):
        pixels = tf.io.decode_jpeg(data).numpy().astype(int)
        assert data[:2] == b"\xff\xd8" and pixels.shape == (32, 48, 3)
        assert abs(pixels - np.asarray(image.convert("RGB"))).mean() < 5


def test_an_image_that_needs_no_change_is_not_encoded_again(put):
    data = encoded(PICTURE, "JPEG", quality=50)
    assert put("jpeg(rgb(upright(resize(x, 32, 48))))", [data]) == [[data]]
    assert put("jpeg(x, 10)", [data]) != [[data]]


def test_resizing_takes_the_height_first_and_keeps_the_format(put):
    data = [encoded(PICTURE, "PNG"), encoded(PICTURE, "JPEG")]
    [[png, jpeg]] = put('resize(x, 2, 3, "nearest")', [data])
    assert np.array_equal(opened(png), PIXELS[::16, ::16])
    assert (opened(jpeg).format, opened(jpeg).size) == ("JPEG", (3, 2))
    sizes = "[image_height(x), image_width(x), image_channels(x), image_channels(gray(x))]"
    assert put(sizes, data) == [[32, 48, 3, 1]] * 2
    assert put("image_format(png(x))", data) == [[b"png"]] * 2


def test_upright_applies_the_orientation_once(put):
    exif = Image.Exif()
    exif[0x0112] = 6
    [[data]] = put("upright(x)", [encoded(PICTURE, "PNG", exif=exif)])
    assert np.array_equal(opened(data), np.rot90(PIXELS, -1)) and not opened(data).getexif()


def test_a_bad_image_fails_only_where_it_is_used(put):
    whole = encoded(PICTURE, "PNG")
    moving = encoded(PICTURE, "GIF", save_all=True, append_images=[PICTURE.rotate(90)])
    for bad, cause in (whole[:80], "corrupt PNG"), (moving, "animated"), (b"", "empty"):
        with pytest.raises(DataError, match=f"record 1.*{cause}"):
            put("jpeg(x)", [whole, bad])
    assert put(r'png(x) if startswith(x, b"\x89PNG") else x', [whole, b"?"]) == [[whole], [b"?"]]


WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "a", "re", "##fund", "please", "!", "##s"]


@pytest.fixture
def vocab(tmp_path_factory):
    path = tmp_path_factory.mktemp("words") / "words.txt"
    path.write_text("\n".join(WORDS))
    return path


def test_tokenizing_with_word_pieces_and_with_words(put, vocab):
    texts = ["A refund, PLEASE!", "", ["a", "refunds"]]
    assert put("tokenize(x)", texts, vocab=vocab) == [[4, 5, 6, 1, 7, 8], [], [4, 5, 6, 9]]
    assert put("pad(concat(2, tokenize(x), 3), 4)", ["a"], vocab=vocab) == [[2, 4, 3, 0]]
    vocab.write_text("one\ntwo\n")
    assert put("tokenize(x)", ["two  one"], vocab=vocab) == [[1, 0]]
    with pytest.raises(DataError, match=r'record 0.*has no "three"'):
        put("tokenize(x)", ["three"], vocab=vocab)
    vocab.write_text("on@@\ne\n")
    with pytest.raises(UsageError, match="not how to cut text"):
        put("tokenize(x)", ["one"], vocab=vocab)


def test_tokenizing_as_the_libraries_do(put, tmp_path):
    texts = ["a refund please", "no refunds, sorry"]
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts * 5),
        model_writer=(model := io.BytesIO()),
        vocab_size=18,
        minloglevel=2,
    )
    (tmp_path / "m.model").write_bytes(model.getvalue())
    expected = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue()).encode(texts)
    assert put("tokenize(x)", texts, vocab=tmp_path / "m.model") == expected

    ids = {word: number for number, word in enumerate(WORDS)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordPiece(ids, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    (tmp_path / "t.json").write_text(tokenizer.to_str())
    assert put("tokenize(x)", texts, vocab=tmp_path / "t.json") == [
        [4, 5, 6, 7],
        [1, 5, 6, 9, 1, 1],
    ]


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    """A vocab.txt, the tokenizer.json that goes with it, and that tokenizer without its limits."""
    folder = tmp_path_factory.mktemp("bert")
    tokens = [*WORDS, "e", "##e", "##a", "中", "-"]
    (folder / "words.txt").write_text("\n".join(tokens))
    ids = {token: number for number, token in enumerate(tokens)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordPiece(ids, unk_token="[UNK]"))
    tokenizer.normalizer = tokenizers.normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    content = json.loads(tokenizer.to_str())
    content["post_processor"] = {"type": "BertProcessing", "sep": ["[SEP]", 3], "cls": ["[CLS]", 2]}
    whole = tokenizers.Tokenizer.from_str(json.dumps(content))
    content["truncation"] = {"max_length": 4, "strategy": "LongestFirst", "stride": 0}
    (folder / "tokenizer.json").write_text(json.dumps(content))
    return folder, whole.compile() if hasattr(whole, "compile") else whole


parts = st.sampled_from([*"aAeéÉs中-!$ \t\n\u00a0\u200b\x00", "refund", "please"])


@settings(max_examples=25)
@given(st.lists(st.lists(parts, max_size=12).map("".join), min_size=1, max_size=6))
def test_tokenize_equals_the_library_and_never_truncates(put, bert, texts):
    folder, library = bert
    expected = [list(library.encode(text).ids) for text in texts]
    bare = [ids[1:-1] for ids in expected]
    assert put("tokenize(x)", texts, vocab=folder / "tokenizer.json") == expected
    assert put("tokenize(x, special=False)", texts, vocab=folder / "tokenizer.json") == bare
    assert put("tokenize(x)", texts, vocab=folder / "words.txt") == bare


@pytest.mark.parametrize("calls", [[], [{"role": "assistant", "tool_calls": [{"name": "f"}]}]])
def test_a_chat_becomes_ids_and_a_loss_mask(vocab, tmp_path, calls):
    asked = {"role": "user", "content": "a refund please"}
    chat = {"m": [asked, *calls, {"role": "assistant", "content": "refunds!"}]}
    (tmp_path / "a.jsonl").write_text(json.dumps(chat) + "\n")
    tfrbrowse.convert(tmp_path / "a.jsonl", tmp_path / "a.tfrecord")
    puts = {
        "ids": "flatten(tokenize(m/content))",
        "mask": 'flatten(repeat(m/role == "assistant", token_count(m/content)))',
    }
    for name in "a.jsonl", "a.tfrecord":
        [row] = (
            tfrbrowse.open(tmp_path / name, put=puts, vocab=vocab, keys="ids,mask")
            .to_arrow()
            .to_pylist()
        )
        assert row == {"ids": [4, 5, 6, 7, 5, 6, 9, 8], "mask": [0, 0, 0, 0, 1, 1, 1, 1]}


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_category_is_looked_up_whole(put, vocab, line_end):
    vocab.write_bytes(line_end.join(["<unk>", "York", "New York", "Route 66", ""]).encode())
    cities = ["New York", ["York", "Route 66"], "New"]
    assert put("lookup(x)", cities, vocab=vocab) == [[2], [1, 3], [0]]
    assert put(f"lookup(x, '{vocab}')", cities) == [[2], [1, 3], [0]]
    assert put("lookup(x)", cities, view_as=f"y=tokens:{vocab}") == [[2], [1, 3], [0]]


def test_text_is_counted_and_cut_by_characters(put):
    texts = ["déjà  vu\n", ""]
    assert put("[chars(x), words(x), size(x)]", texts) == [[9, 2, 11], [0, 0, 0]]
    assert put("substring(x, 1, 4)", texts) == [["éjà".encode()], [b""]]
    assert put("int(x)", ["3.0", " -12. ", "7"]) == [[3], [-12], [7]]
    with pytest.warns(match=r"write chars\(x\)"):
        assert put("x", texts, where="len(x) > 300") == []


def test_filters_read_tokens_as_text(put, vocab, tmp_path):
    rows = [[2, 4, 5, 6, 3, 0, 0], [5, 4, 6], [-100, 999, 5, 6], ("int64", [])]
    texts = [b"[CLS] a refund [SEP]", b"re afund", "\ufffd refund".encode(), b""]
    assert put("text(x)", rows, vocab=vocab) == [[text] for text in texts]
    path, where = tmp_path / "in.tfrecord", '"refund" in text(x)'
    assert tfrbrowse.count(path, where=where, vocab=vocab) == 2
    with pytest.raises(UsageError, match="--vocab"):
        tfrbrowse.count(path, where=where)
    vocab.rename(tmp_path / "vocab.txt")
    assert tfrbrowse.count(path, where=f"{where} and len(text(x)) > 8") == 1

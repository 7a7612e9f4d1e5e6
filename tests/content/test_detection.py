import base64
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import support
from tests.content.samples import encoded, key, noise, record, taught
from tfrbrowse.content.detection import detect_bytes
from tfrbrowse.content.kinds.arrays import array_of
from tfrbrowse.description.decoding import decoding
from tfrbrowse.description.values import meaning_of_bytes
from tfrbrowse.display.cells import cell_text
from tfrbrowse.display.trees.tree_text import tree_lines

_OCTO = {
    "steps/action": "array float32[?,7]",
    "steps/language_embedding": "array float32[?,512]",
    "steps/observation/state": "array float32[?,7]",
    **{f"steps/observation/image_{camera}": "JPEG 64x64" for camera in range(4)},
}
_DATUMARO = {"image/object/class/label": "2 classes: label_0, label_1"}
#: Everything but text that should be found, by the start of the file's name. "" is the payload.
FOUND = {
    "datumaro-roboflow": {"image/encoded": "image", **_DATUMARO},
    "datumaro": _DATUMARO,
    "deepvariant": {"image/encoded": "raw uint8[100,221,6]", "variant/encoded": "protobuf?"},
    "lingvo-en_fr": {"": "protobuf?"},
    "lingvo-events": {"": "Event"},
    "lingvo-wmt14": dict.fromkeys(["source_id", "target_id", "target_label"], "token ids?"),
    "models-deeplab": {"image/encoded": "JPEG", "image/segmentation/class/encoded": "PNG mask"},
    "models-pets": {
        "image/encoded": "JPEG",
        "image/object/class/label": "37 classes: Abyssinian, american_bulldog, "
        "american_pit_bull_terrier, …",
    },
    "models-serengeti": {
        "image/encoded": "JPEG 1024x768",
        "region/label/index": "48 classes: human, gazelleGrants, reedbuck, …",
    },
    "octo": _OCTO,
    "ranking-elwc-bert": {"": "ExampleListWithContext", "input_ids": "token ids?"},
    "ranking": {"": "ExampleListWithContext"},
    "tfds-dmlab": {"image": "JPEG 480x360"},
    "tfds-rlu": {
        "observation:position": "array float32[?,3]",
        "observation:velocity": "array float32[?,2]",
    },
    "tfreader-prediction": {
        "": "PredictionLog",
        "predict_log/request/inputs/inputs": "tensor string[1]",
    },
    "tfx-cifar10": {"image": "PNG 32x32"},
    "tfx-stats": {"": "protobuf?"},
}


def content(cli, *arguments):
    report = json.loads(cli("schema", *arguments, "--json").out)
    found = {"": report, **report["context"], **report["sequence"]}
    # A message's doubles are raw float64.
    usual = (None, "text", "raw float64")
    return {k: v["content"] for k, v in found.items() if v["content"] not in usual}


@pytest.mark.parametrize("name", [entry["file"] for entry in support.manifest()] or ["absent"])
def test_the_corpus_has_just_this_content(cli, corpus, name):
    expected = next((found for start, found in FOUND.items() if name.startswith(start)), {})
    assert content(cli, corpus / name) == expected


@pytest.mark.parametrize("format", ["JPEG", "PNG", "GIF", "WebP", "BMP"])
def test_images_are_named_with_their_size(format):
    data = encoded(noise(6, 9, 3), format)
    assert cell_text(record({"x": data}), key("x"), 30) == f"{format} 9x6"
    uri = b"data:image/x;base64," + base64.b64encode(data)
    for text in base64.encodebytes(data), base64.urlsafe_b64encode(data).rstrip(b"="), uri:
        assert cell_text(record({"x": text}), key("x"), 30) == f"base64 {format} 9x6"


@pytest.mark.parametrize(
    "text", ["BMW sells cars, and has for years", "Qkay", "[CLS] a [SEP]", "{no}", "\nabc\n" * 9]
)
def test_text_that_starts_like_something_else_is_text(text):
    assert detect_bytes(text.encode()).kind == "text"


def test_hashes_are_nothing():
    for size in 16, 20, 32, 64:
        records = [record({"digest": noise(size, seed=n).tobytes()}) for n in range(200)]
        meanings = taught(records)
        assert meanings.meaning(key("digest")) is None
        assert {cell_text(one, key("digest"), 30, meanings)[0] for one in records} == {"‹"}


def test_bad_images_among_good_ones_get_their_cause():
    good = encoded(noise(8, 8, 3), "PNG")
    meanings = taught([record({"x": good})] * 3)
    assert "! not an image" in cell_text(record({"x": b"<html>404"}), key("x"), 60, meanings)
    assert "! corrupt PNG" in cell_text(record({"x": good[:20]}), key("x"), 60, meanings)


def test_stored_sizes_that_disagree_are_flagged():
    swapped = {"image/encoded": encoded(noise(6, 9), "PNG"), "image/height": 9, "image/width": 6}
    text = cell_text(record(swapped), key("image/encoded"), 60)
    assert text == "PNG 9x6 ! stored size 6x9 disagrees"
    raw = {"x": noise(4, 5).tobytes(), "height": 4, "width": 5}
    text = cell_text(record({**raw, "width": 6}), key("x"), 60, taught([record(raw)]))
    assert text == "raw uint8[4,6] ! has 20 bytes, needs 24"


@pytest.mark.parametrize(
    ("array", "sizes", "expected"),
    [
        (noise(4, 5, 3), {"height": 4, "width": 5, "depth": 3}, "raw uint8[4,5,3]"),
        (noise(4, 5, 3), {"height": 4, "width": 5}, "raw uint8[4,5,3]"),
        (noise(4, 5), {"height": 4, "width": 5, "channels": 3}, "raw uint8[4,5]"),
        (noise(4, 5, 4), {"x/height": 4, "x/width": 5}, "raw uint8[4,5,4]?"),
        (noise(4, 5) / np.float32(255), {"height": 4, "width": 5}, "raw float32[4,5]?"),
        (noise(4, 5, 3) / np.float32(9), {"height": 4, "width": 5}, "raw float32[4,5,3]?"),
        (noise(2, 3, 4).astype("<i4"), {"x_shape": [2, 3, 4]}, "raw int32[2,3,4]?"),
        (noise(2, 7) / 7, {"shape": [2, 7]}, "raw float64[2,7]?"),
        (noise(2, 7).astype("<i8"), {"shape": [2, 7]}, "raw int64[2,7]?"),
        (noise(16) / np.float32(7), {}, "raw float32[16]?"),
        (np.arange(1.0, 9.0), {}, "raw float64[8]?"),
        (np.arange(8), {}, "raw int64[8]?"),
    ],
)
def test_raw_bytes_get_a_dtype_and_shape(array, sizes, expected):
    one = record({"x": array.tobytes(), **sizes})
    assert cell_text(one, key("x"), 40) == expected
    meaning = meaning_of_bytes(taught([one]), one, key("x"), array.tobytes())
    assert np.array_equal(array_of(array.tobytes(), meaning), array)


def test_tensors_read_as_tensorflow_parses_them(tf):
    numeric = "float16 bfloat16 float32 float64 int8 int16 int32 int64 uint8 uint16 uint32 uint64"
    for dtype in [*numeric.split(), "bool", "complex64", "complex128", "string"]:
        for shape in (), (2, 3), (0, 2):
            numbers = tf.constant(noise(6)[: int(np.prod(shape))].reshape(shape) // 2)
            tensor = tf.as_string(numbers) if dtype == "string" else tf.cast(numbers, dtype)
            payloads = [tf.io.serialize_tensor(tensor).numpy()]
            if shape != (0, 2):
                one = tf.reshape(tensor, [-1])[0].numpy()
                payloads.append(tf.make_tensor_proto(one, dtype, shape).SerializeToString())
            for payload in payloads:
                meaning = detect_bytes(payload)
                assert (meaning.kind, meaning.dtype, meaning.shape) == ("tensor", dtype, shape)
                expected = np.asarray(tf.io.parse_tensor(payload, dtype).numpy())
                assert array_of(payload, meaning).tolist() == expected.tolist()


def test_wav_reads_as_tensorflow_decodes_it(tf):
    wav = tf.audio.encode_wav(noise(800, 2) / 128 - 1, 16000).numpy()
    assert cell_text(record({"x": wav}), key("x"), 40) == "WAV 0.05 s, 16 kHz"
    assert np.array_equal(array_of(wav, detect_bytes(wav)), tf.audio.decode_wav(wav).audio)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "GIF", "BMP"])
@pytest.mark.parametrize("shape", [(6, 8), (6, 8, 3)])
def test_the_decode_step_of_an_image_runs(tf, format, shape):
    data = encoded(noise(*shape), format)
    how = decoding(taught([record({"x": data})]), key("x"))
    still = {"expand_animations": False} if how.op == "decode_image" else {}
    assert getattr(tf.io, how.op)(data, channels=how.channels, **still).shape == how.sizes


def test_a_bare_guess_is_not_decoded_until_confirmed():
    records = [record({"x": (noise(12) / np.float32(7)).tobytes()})]
    assert decoding(taught(records), key("x")) is None
    how = decoding(taught(records, "x=raw:float32[3,4]"), key("x"))
    assert (how.op, how.dtype, how.shape, how.guess) == ("decode_raw", "float32", (3, 4), False)


def test_as_overrules_detection(cli, demo, tmp_path):
    labels = tmp_path / "labels.txt"
    labels.write_bytes(b"\xef\xbb\xbfzero\r\none\r\n\r\n")
    told = ["--as", "image_*=RAW:uint16[14, -1]", "--as", f"label=classes:{labels}"]
    assert content(cli, demo / "digits.tfrecord.gz", *told) == {
        "image_raw": "raw uint16[14,?]",
        "label": "2 classes: zero, one",
    }


@pytest.mark.parametrize("text", ["x", "x=picture", "x=raw:uint7", "x=raw[-1,-1]", "x=message:No"])
def test_a_bad_as_is_refused(cli, demo, text):
    ran = cli("schema", demo / "tokens.tfrecord", "--as", text)
    assert (ran.status, ran.out, ran.err.count("\n")) == (2, "", 1)


def test_as_with_an_unknown_key_says_so(cli, demo):
    assert "inptu" in cli("schema", demo / "tokens.tfrecord", "--as", "inptu=plain").err


def test_tfds_features_give_class_names_and_dtypes(cli, tmp_path):
    tensor = {"dtype": "int16", "encoding": "bytes", "shape": {"dimensions": ["2", "2"]}}
    inner = {"featuresDict": {"features": {"label": {"classLabel": {"numClasses": "2"}}}}}
    features = {"objects": {"sequence": {"feature": inner}}, "grid": {"tensor": tensor}}
    (tmp_path / "features.json").write_text(json.dumps({"featuresDict": {"features": features}}))
    (tmp_path / "objects-label.labels.txt").write_text("cat\ndog\n")
    support.write(tmp_path / "a.tfrecord", [{"objects/label": [1, 0], "grid": bytes(8)}])
    assert content(cli, tmp_path) == {
        "grid": "raw int16[2,2]",
        "objects/label": "2 classes: cat, dog",
    }
    assert "[1 dog, 0 cat]" in cli("cat", tmp_path, "--to", "tree").out


_STARTS = [b"", b"\xff\xd8\xff", b"\x89PNG\r\n\x1a\n", b"GIF89a", b"RIFF\0\0\0\0WAVE", b"/9j/"]
_STARTS += [b"RIFF\0\0\0\0WEBP", b"\x08\x01\x12", b"\n", b"[", b"2"]


@given(st.sampled_from(_STARTS), st.binary(max_size=80))
def test_any_bytes_give_safe_text(start, rest):
    one = record({"x": start + rest, "height": 2, "width": 2})
    assert cell_text(one, key("x"), 30).isprintable()
    assert all(line.isprintable() for line in tree_lines(one))


def test_raw_pixels_can_be_called_a_mask():
    one = record({"x": noise(4, 5).tobytes(), "height": 4, "width": 5})
    meanings = taught([one], "x=mask")
    assert cell_text(one, key("x"), 40, meanings) == "raw uint8[4,5] mask"
    assert decoding(meanings, key("x")).op == "decode_raw"


def test_the_text_tree_has_a_tensors_values(tf):
    payload = tf.io.serialize_tensor([[0.1, 2.0], [3.0, 4.0]]).numpy()
    [line] = tree_lines(record({"x": payload}))
    assert line.endswith("(tensor float32[2,2])  [[0.1, 2.0], [3.0, 4.0]]")

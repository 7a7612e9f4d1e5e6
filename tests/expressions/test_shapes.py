"""Indexing, packed bytes and arithmetic, against NumPy, Python and TensorFlow."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tfrbrowse
from tests import support
from tfrbrowse.errors import DataError

ARRAY = np.arange(24).reshape(4, 3, 2) * 7 % 25
FORMS = {
    "list": ({"x": ARRAY.ravel().tolist()}, "x=array[4,3,2]"),
    "rows": ({"x": ARRAY.ravel().tolist()}, "x=array[-1,3,2]"),
    "raw": ({"x": ARRAY.astype("<i2").tobytes()}, "x=raw:int16[4,3,2]"),
    "halves": ({"x": ARRAY.astype("<f2").tobytes()}, "x=raw:float16[4,3,2]"),
}


@pytest.fixture
def opened(tmp_path):
    def run(records, **options):
        return tfrbrowse.open(support.write(tmp_path / "in.tfrecord", records), **options)

    return run


ends = st.sampled_from(["", "0", "1", "-1", "-2", "9"])
slices = st.builds("{}:{}:{}".format, ends, ends, st.sampled_from(["", "2", "-1"]))
indices = st.lists(st.sampled_from(["0", "1", "-1"]) | slices, min_size=1, max_size=3).map(",".join)


@settings(max_examples=80)
@given(indices, st.sampled_from(list(FORMS)))
def test_indexing_agrees_with_numpy(opened, index, form):
    record, meaning = FORMS[form]
    [result] = opened([record], view_as=meaning, put=f"y=x[{index}]")
    assert result["y"].tolist() == np.ravel(eval(f"ARRAY[{index}]")).tolist()


@settings(max_examples=40)
@given(indices, st.sampled_from(list(FORMS)))
def test_setting_some_values_keeps_the_others_and_their_form(opened, index, form):
    record, meaning = FORMS[form]
    expected = ARRAY.copy()
    exec(f"expected[{index}] = 99")
    [stored] = [row["x"] for row in opened([record], view_as=meaning, put=f"x[{index}]=99")]
    if form in ("raw", "halves"):
        stored = np.frombuffer(stored[0], "<i2" if form == "raw" else "<f2")
    assert stored.tolist() == expected.ravel().tolist()


def test_a_value_that_raw_bytes_cannot_hold_is_refused(opened):
    for value in "70000", "0.5", "2 ** 70":
        with pytest.raises(DataError, match="does not fit in int16"):
            list(opened([FORMS["raw"][0]], view_as=FORMS["raw"][1], put=f"x[0, 0, 0]={value}"))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("argmax(x)", ARRAY.argmax()),
        ("argmin(x, axis=-1)", ARRAY.argmin(-1)),
        ("sum(x[..., 1], axis=-1)", ARRAY[..., 1].sum(-1)),
        ("x * [1, -1]", ARRAY * [1, -1]),
        ("x[x[:, 0, 0] > 10]", ARRAY[ARRAY[:, 0, 0] > 10]),
        ("len(x)", 4),
        ("repeat(x[0, :, 0], [2, 0, 1])", ARRAY[0, :, 0].repeat([2, 0, 1])),
    ],
)
def test_functions_follow_the_shape(opened, form, source, expected):
    record, meaning = FORMS[form]
    [result] = opened([record], view_as=meaning, put={"y": source})
    assert result["y"].tolist() == np.ravel(expected).tolist()


def test_tensors_are_numbers_to_filters_frames_and_png(opened, tf):
    pixels = [np.full((4, 5, 3), level, np.uint8) for level in (3, 200)]
    records = [{"x": tf.io.serialize_tensor(array).numpy()} for array in pixels]
    [bright] = opened(records, where="mean(x) > 100 and x[3, 4, 2] == 200", put="x=png(x)")
    assert np.array_equal(tf.io.decode_png(bright["x"][0]), pixels[1])
    column = opened([*records, {"other": 1}]).to_arrow()["x"]
    assert column.to_pylist() == [[3] * 60, [200] * 60, None]
    assert str(column.type.value_type) == "uint8"
    assert opened(records, view_as="x=plain").to_pandas()["x"][1] == records[1]["x"]


def test_floats_become_the_wav_that_tensorflow_writes(opened, tf):
    sound = np.sin(np.arange(400, dtype=np.float32) / 9).reshape(-1, 2)
    options = {"view_as": "x=array[-1,2]", "put": "y=wav(x, rate)"}
    [result] = opened([{"x": sound.ravel().tolist(), "rate": 8000}], **options)
    assert result["y"] == [tf.audio.encode_wav(sound, 8000).numpy()]
    with pytest.raises(DataError, match="from -1 to 1"):
        list(opened([{"x": [0.0, 1.5], "rate": 8000}], **options))


def test_seconds_and_a_fraction_add_up_as_in_python(opened):
    records = [{"ts": 1_700_000_000 + second, "frac": 0.5} for second in range(100)]
    assert len(opened(records, where="ts + frac > 1700000010")) == 90


@pytest.mark.parametrize("source", ["ts / 1000", "float(ts)", "ts / 1e9 + 0.5", "ts * 1e30"])
def test_what_float32_would_spoil_needs_its_name(opened, source):
    records = [{"ts": 1_700_000_000_000 + 1000 * second} for second in range(50)]
    with pytest.raises(DataError, match=r"as a float32.*float32\(\.\.\.\)"):
        list(opened(records, put={"y": source}))
    assert len(opened(records, put={"y": f"float32({source})"})) == 50


def test_an_ordinary_decimal_is_rounded_without_a_word(opened):
    rows = opened([{"cents": cents} for cents in range(0, 300_000, 997)], put="y=cents / 100")
    assert [row["y"][0] for row in rows] == [np.float32(row["cents"][0] / 100) for row in rows]


def test_what_comes_of_a_group_stays_in_it(opened):
    record = {"g/x": [row.astype("<i2").tobytes() for row in ARRAY], "g/n": [1, 2, 3, 4]}
    records = opened([record], view_as=["g/*=group:g", "g/x=raw:int16[3,2]"], put="y=g/x[:, 0] + 1")
    assert records[0]["y"].tolist() == (ARRAY[:, 0] + 1).ravel().tolist()
    described = records._job.description["y"]
    assert (described.group, described.shape) == ("g", (2,))

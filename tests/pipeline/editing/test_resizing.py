"""--resize and resize(), against tf.image."""

import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import tfrbrowse
from tests import support
from tfrbrowse.errors import DataError, UsageError

sides = st.integers(1, 24)
sizes = st.tuples(sides, sides)


def png(pixels):
    Image.fromarray(pixels).save(output := io.BytesIO(), "PNG")
    return output.getvalue()


def edited(folder, record, **options):
    [result] = tfrbrowse.open(support.write(folder / "in.tfrecord", [record]), **options)
    return result


@settings(max_examples=25)
@given(sizes, sizes, st.sampled_from([1, 2, 3, 4]), st.sampled_from(["uint8", "uint16"]))
def test_a_picture_keeps_its_depth_and_its_channels(tf, tmp_path, old, new, channels, dtype):
    pixels = np.random.default_rng(0).integers(np.iinfo(dtype).max, size=(*old, channels))
    stored = tf.io.encode_png(pixels.astype(dtype)).numpy()
    [data] = edited(tmp_path, {"photo": stored}, resize=f"{new[0]},{new[1]}")["photo"]
    expected = tf.image.resize(pixels, new, antialias=True).numpy()
    assert abs(tf.io.decode_png(data, dtype=dtype).numpy() - expected).max() <= 1.01


@settings(max_examples=25)
@given(sizes, sizes)
def test_a_mask_gets_no_new_classes(tf, tmp_path, old, new):
    classes = np.random.default_rng(0).choice(np.uint8([0, 7, 255]), size=old)
    key = "image/segmentation/class/encoded"
    put = {key: f"resize({key}, {new[0]}, {new[1]})"}
    [data] = edited(tmp_path, {key: png(classes)}, put=put)[key]
    expected = tf.image.resize(classes[..., None], new, "nearest")
    assert np.array_equal(tf.io.decode_png(data), expected)


@settings(max_examples=15)
@given(sizes, st.sampled_from(["raw", "tensor", "list"]))
def test_floats_are_blended_as_numbers_and_stored_as_before(tf, tmp_path, new, form):
    depth = np.random.default_rng(0).normal(size=(9, 12, 1)).astype(np.float32)
    stored, meaning, decode = {
        "raw": (depth.tobytes(), "raw:float32[9,12,1]", lambda x: np.frombuffer(x[0], np.float32)),
        "tensor": (
            tf.io.serialize_tensor(depth).numpy(),
            "tensor",
            lambda x: tf.io.parse_tensor(x[0], tf.float32),
        ),
        "list": (depth.ravel().tolist(), "array[9,12,1]", np.asarray),
    }[form]
    options = {"view_as": f"depth={meaning}", "put": f"depth=resize(depth, {new[0]}, {new[1]})"}
    result = decode(edited(tmp_path, {"depth": stored}, **options)["depth"])
    expected = tf.image.resize(depth, new, antialias=True)
    assert np.allclose(np.ravel(result), np.ravel(expected), atol=1e-4)


def detection(scale):
    sides = {"xmin": 0.25 * scale, "ymin": 0.125 * scale, "xmax": 0.5 * scale, "ymax": 0.75 * scale}
    return {
        "image/encoded": png(np.zeros((40, 80, 3), np.uint8)),
        "image/height": 40,
        "image/width": 80,
        "image/object/area": [400.0, 800.0],
        "image/object/mask": [png(np.eye(40, 80, dtype=np.uint8))] * 2,
        **{f"image/object/bbox/{side}": [place, place] for side, place in sides.items()},
    }


@pytest.mark.parametrize(("scale", "xmin", "ymin"), [(1, 0.25, 0.125), (32, 2.0, 2.0)])
def test_sizes_masks_areas_and_pixel_boxes_change_together(tmp_path, scale, xmin, ymin):
    record = edited(tmp_path, detection(scale), resize="20,20")
    pictures = [*record["image/encoded"], *record["image/object/mask"]]
    assert [Image.open(io.BytesIO(data)).size for data in pictures] == [(20, 20)] * 3
    assert [*record["image/height"], *record["image/width"]] == [20, 20]
    assert record["image/object/area"].tolist() == [50, 100]
    assert (record["image/object/bbox/xmin"][0], record["image/object/bbox/ymin"][0]) == (
        xmin,
        ymin,
    )


def test_put_keeps_the_size_keys_true_and_strands_no_box_or_mask(tmp_path):
    put = "image/encoded=jpeg(resize(image/encoded, 5, 10))"
    plain = detection(1) | {"image/format": "png"}
    record = edited(tmp_path, plain, put=put, drop="*/mask")
    assert [*record["image/height"], *record["image/width"]] == [5, 10]
    assert record["image/format"] == [b"jpeg"]
    with pytest.raises(UsageError, match="xmin .*Use --resize"):
        edited(tmp_path, detection(32), put=put, drop="*/mask")
    with pytest.raises(UsageError, match="mask .*Use --resize"):
        edited(tmp_path, plain, put=put)


def test_a_rename_does_not_hide_the_size_keys(tmp_path):
    record = edited(tmp_path, detection(1), rename="image/*=photo/*", resize="4,6")
    assert [*record["photo/height"], *record["photo/width"]] == [4, 6]


@pytest.mark.parametrize(
    ("size", "cause"), [("4", "HEIGHT,WIDTH"), ("0,4", "HEIGHT,WIDTH"), ("4,4", "no key holds")]
)
def test_what_cannot_be_resized_is_refused(tmp_path, size, cause):
    with pytest.raises(UsageError, match=cause):
        edited(tmp_path, {"x": [1.0, 2.0]}, resize=size)


def test_the_description_follows_trimming_and_resizing(corpus):
    options = {"keep": "steps: item_number < 3", "resize": "24,32", "split": "train"}
    records = tfrbrowse.open(corpus / "octo-tfds-folder", **options)
    description = records._job.description
    assert description["steps/observation/image_0"].decoded_shape == (24, 32, 3)
    assert (description["steps/action"].shape, description["steps/action"].group) == ((7,), "steps")
    frames = records[0]["steps/observation/image_0"]
    assert [Image.open(io.BytesIO(frame)).size for frame in frames] == [(32, 24)] * 3


@pytest.mark.parametrize("form", ["colours", "16 bits", "raw", "list"])
def test_a_mask_of_any_form_and_name_gets_no_new_classes(tmp_path, form):
    random = np.random.default_rng(0)
    classes = random.choice(np.uint8([0, 90, 200]), size=(12, 16))
    stored, decode = {
        "colours": (png(np.dstack([classes] * 3)), lambda x: Image.open(io.BytesIO(x[0]))),
        "16 bits": (png(classes.astype(np.uint16)), lambda x: Image.open(io.BytesIO(x[0]))),
        "raw": (classes.tobytes(), lambda x: list(x[0])),
        "list": (classes.ravel().tolist(), np.asarray),
    }[form]
    photo = png(random.integers(256, size=(12, 16, 3), dtype=np.uint8))
    record = {"photo": photo, "truth": stored, "height": 12, "width": 16}
    assert np.unique(decode(edited(tmp_path, record, resize="7,9")["truth"])).tolist() == [
        0,
        90,
        200,
    ]


def test_key_points_in_pixels_are_not_left_at_the_old_size(tmp_path):
    record = {"photo": png(np.zeros((40, 40, 3), np.uint8)), "landmarks": [10.0, 30.0]}
    with pytest.raises(UsageError, match="landmarks seems to be in pixels"):
        edited(tmp_path, record, resize="20,20")
    halved = edited(tmp_path, record, resize="20,20", put="landmarks=landmarks / 2")
    assert halved["landmarks"].tolist() == [5, 15]


def test_a_matrix_that_states_its_shape_is_no_picture(tmp_path):
    words = np.random.default_rng(0).normal(size=(5, 32)).astype(np.float32)
    photo = png(np.zeros((40, 40, 3), np.uint8))
    record = {"photo": photo, "words/value": words.ravel().tolist(), "words/shape": [5, 32]}
    assert np.array_equal(edited(tmp_path, record, resize="20,20")["words/value"], words.ravel())


def test_a_picture_that_the_sample_missed_does_not_keep_its_size(tmp_path):
    photo = png(np.zeros((8, 8, 3), np.uint8))
    usual = [support.example({"photo": photo, "n": 0})] * 20_000
    rare = {"photo": photo, "second": photo, "n": 1}
    path = support.write(tmp_path / "a.tfrecord", [*usual, rare, *usual[:7]])
    with pytest.raises(DataError, match=r"record 20000 .* second holds a picture"):
        tfrbrowse.open(path, where="n == 1", resize="4,4")[0]
    [both] = tfrbrowse.open(path, where="n == 1", resize="4,4", put="second=resize(second, 4, 4)")
    assert both["second"] == both["photo"] != [photo]


def test_a_mask_that_is_left_out_need_not_follow_its_picture(tmp_path):
    pixels = png(np.zeros((16, 16), np.uint8))
    record = {"image/encoded": pixels, "image/segmentation/class/encoded": pixels}
    put = {"image/encoded": "resize(image/encoded, 8, 8)"}
    with pytest.raises(UsageError, match="would no longer fit"):
        edited(tmp_path, record, put=put)
    assert list(edited(tmp_path, record, put=put, keys="image/encoded")) == ["image/encoded"]


def test_flat_masks_of_objects_are_refused_until_they_have_a_shape(tmp_path):
    masks = np.random.default_rng(0).integers(2, size=2 * 40 * 40).astype(float).tolist()
    box = {f"image/object/bbox/{side}": [0.5] * 2 for side in ("xmin", "ymin", "xmax", "ymax")}
    record = {
        "image/encoded": png(np.zeros((40, 40, 3), np.uint8)),
        "image/object/mask": masks,
        **box,
    }
    with pytest.raises(UsageError, match="mask seems to hold pixels"):
        edited(tmp_path, record, resize="9,9")
    result = edited(tmp_path, record, resize="9,9", view_as="image/object/mask=array[40,40]")
    assert len(result["image/object/mask"]) == 2 * 9 * 9
    assert set(result["image/object/mask"]) == {0, 1}


def test_raw_pixels_can_be_declared_a_mask(tmp_path):
    classes = np.random.default_rng(0).choice(np.uint8([0, 9]), size=(12, 16))
    view_as = ["m=raw:uint8[12,16]", "m=mask"]
    [data] = edited(tmp_path, {"m": classes.tobytes()}, view_as=view_as, resize="5,7")["m"]
    assert (len(data), set(data)) == (35, {0, 9})


def test_a_list_of_sizes_follows_its_picture_and_the_original_size_does_not(tmp_path):
    record = {"photo": png(np.zeros((12, 16, 3), np.uint8)), "orig_h": 12, "orig_w": 16}
    result = edited(tmp_path, record, resize="6,8")
    assert (result["orig_h"], result["orig_w"]) == (12, 16)
    assert edited(tmp_path, {**record, "size": [12, 16]}, resize="6,8")["size"].tolist() == [6, 8]


PHOTO = png(np.zeros((40, 80, 3), np.uint8))


@pytest.mark.parametrize("form", ["raw", "tensor"])
def test_a_mask_beside_pixels_that_are_not_encoded_gets_no_new_classes(tf, tmp_path, form):
    random = np.random.default_rng(0)
    pack = np.ndarray.tobytes if form == "raw" else lambda x: tf.io.serialize_tensor(x).numpy()
    photo = random.integers(256, size=(12, 16, 3), dtype=np.uint8)
    classes = random.choice(np.uint8([0, 9]), size=(12, 16))
    record = {"image_raw": pack(photo), "y": pack(classes), "height": 12, "width": 16}
    assert set(edited(tmp_path, record, resize="7,9")["y"][0][-7 * 9 :]) == {0, 9}


@pytest.mark.parametrize(("usual", "odd", "unit"), [(1, 32, "pixel"), (32, 1, "fraction")])
def test_boxes_in_another_unit_than_the_rest_stop_the_job(tmp_path, usual, odd, unit):
    path = support.write(tmp_path / "a.tfrecord", map(detection, [usual] * 3 + [odd]))
    with pytest.raises(DataError, match=f"record 3 .*xmin seems to be in {unit}s here"):
        list(tfrbrowse.open(path, resize="20,20"))
    view_as = f"image/object/bbox/xmin=box:{unit}"
    assert len(list(tfrbrowse.open(path, resize="20,20", view_as=view_as))) == 4


@pytest.mark.parametrize("names", ["x1 y1 x2 y2", "face_left face_top face_right face_bottom"])
def test_corners_under_plain_names_are_scaled(tmp_path, names):
    corners = dict(zip(names.split(), [8, 4, 40, 20], strict=True))
    result = edited(tmp_path, {"photo": PHOTO, **corners}, resize="20,20")
    assert [result[name][0] for name in corners] == [2, 2, 10, 10]


@pytest.mark.parametrize(
    "geometry",
    [
        {"x": 8, "y": 4, "w": 32, "h": 16},
        {"x_center": [8.0, 9.0], "y_center": [4.0, 8.0]},
        {"x1": 40, "y1": 4, "x2": 8, "y2": 20},
        {"objects/segmentation": [20.0, 10.0, 50.0, 10.0, 50.0, 35.0]},
        {"image_size": [80, 40]},
    ],
    ids=" ".join,
)
def test_other_pixel_geometry_is_not_left_at_the_old_size(tmp_path, geometry):
    with pytest.raises(UsageError, match="seems to be in pixels") as refusal:
        edited(tmp_path, {"photo": PHOTO, **geometry}, resize="20,20")
    assert all(name in str(refusal.value) for name in geometry)


def test_the_sides_of_a_box_can_be_named_and_are_not_the_size_of_the_picture(tmp_path):
    record = {"photo": PHOTO, "x": 8, "y": 4, "w": 32, "h": 16}
    view_as = ["x=box:xmin", "y=box:ymin", "w=box:width", "h=box:height"]
    result = edited(tmp_path, record, resize="20,20", view_as=view_as)
    assert [result[name][0] for name in "xywh"] == [2, 2, 8, 8]


def test_numbers_that_are_no_place_in_the_picture_stay(tmp_path):
    others = {"tile_x": 900, "tile_y": 700, "arm_x": 5, "arm_y": 6, "arm_z": 7, "y": 3}
    others |= {"item_width": 12, "item_height": 30, "source_w": 80, "source_h": 40}
    result = edited(tmp_path, {"photo": PHOTO, "rows": 40, "cols": 80, **others}, resize="20,20")
    assert {name: result[name][0] for name in others} == others


def test_every_key_of_the_size_follows_its_picture(tmp_path):
    sizes = {"rows": 40, "cols": 80, "H": 40, "W": 80, "size": [40, 80]}
    result = edited(tmp_path, {"photo": PHOTO, **sizes}, resize="10,30")
    assert [number for name in sizes for number in result[name]] == [10, 30] * 3


@pytest.mark.parametrize(
    ("dropped", "left"), [("*/bbox/*", "image/object/mask"), ("*/mask", "image/object/bbox/xmin")]
)
def test_a_picture_is_not_turned_away_from_its_mask_or_boxes(tmp_path, dropped, left):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (80, 40)).save(turned := io.BytesIO(), "JPEG", exif=exif)
    records = [detection(1), detection(1) | {"image/encoded": turned.getvalue()}]
    path = support.write(tmp_path / "a.tfrecord", records)
    put = "image/encoded=upright(image/encoded)"
    assert len(list(tfrbrowse.open(path, put=put, records="0"))) == 1
    with pytest.raises(DataError, match=f"record 1 .*and not {left}"):
        list(tfrbrowse.open(path, put=put, drop=dropped))
    _, kept = tfrbrowse.open(path, put=[put, f"{left}={left}"], drop=dropped)
    assert [*kept["image/height"], *kept["image/width"]] == [80, 40]

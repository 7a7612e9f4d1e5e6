import io
import struct
import zlib

import numpy as np
import pyte
import pytest
from PIL import Image
from rich.color import Color
from rich.console import Console
from textual.strip import Strip

from tests.content.samples import encoded, key, noise, record, records_of, taught
from tfrbrowse.content.kinds.pixels import class_colour
from tfrbrowse.display.drawing.blocks import blocks
from tfrbrowse.display.drawing.drawing import Framing, Pixels, Surface
from tfrbrowse.display.drawing.pictures import draw_picture
from tfrbrowse.display.drawing.shapes import fitting_shapes
from tfrbrowse.display.pages.value_pages import page_makers
from tfrbrowse.display.trees.nodes import key_node
from tfrbrowse.records.record import FeatureKey

BLACK = encoded(np.zeros((21, 21, 3), np.uint8), "PNG")


def picture(one, name="image", size=(21, 21), section="context", cell_pixels=(1, 1), **framing):
    meanings = taught([one])
    node = key_node(one, FeatureKey(section, name), meanings)
    return draw_picture(node, meanings, Surface(*size, cell_pixels=cell_pixels), Framing(**framing))


def tags(one, *arguments, **options):
    lines = picture(one, *arguments, size=(100, 40), cell_pixels=None, **options).lines
    return [part[0].strip() for line in lines for part in line if not isinstance(part, Pixels)]


def segments(lines):
    return [[cell for pixels in line for cell in pixels.segments()] for line in lines]


def boxed(xmin, ymin, xmax, ymax):
    sides = {"xmin": xmin, "ymin": ymin, "xmax": xmax, "ymax": ymax}
    features = {f"image/object/bbox/{name}": float(side) for name, side in sides.items()}
    return record({"image": BLACK, "image/object/class/label": 2, **features})


def page_text(features, form, width=60):
    one = record(features)
    meanings = taught([one])
    page = page_makers(key_node(one, key("x"), meanings), meanings)[form](width)
    return ["".join(text for text, _ in page.line(index)) for index in range(page.length)]


def test_half_blocks_hold_the_pixels():
    pixels = noise(6, 5, 3) & 0xFC
    for y, line in enumerate(segments(blocks(Image.fromarray(pixels.repeat(2, axis=1))))):
        assert [list(cell.style.color.triplet) for cell in line] == pixels[2 * y].tolist()
        assert [list(cell.style.bgcolor.triplet) for cell in line] == pixels[2 * y + 1].tolist()


def test_a_box_is_where_its_keys_say():
    one = boxed(0.1, 0.25, 0.5, 1)
    shown = picture(one, size=(210, 210))
    # Its tag stands above it.
    ys, xs = np.nonzero(np.asarray(shown.image)[52:].any(axis=2))
    assert (ys.max() + 52, xs.min(), xs.max()) == (209, 21, 104)
    assert shown.image.getpixel((60, 52)) == class_colour(2) != shown.image.getpixel((60, 53))
    assert (tags(one), shown.problems) == (["0 2"], [])


def test_one_box_stands_out_and_boxes_keep_their_numbers_beside_a_broken_one():
    sides = {"xmin": [0.1, float("nan"), 0.6], "xmax": [0.4, 0.5, 0.9], "ymin": [0.5] * 3}
    features = {f"image/object/bbox/{n}": v for n, v in {**sides, "ymax": [0.9] * 3}.items()}
    grey = encoded(np.full((100, 100, 3), 200, np.uint8), "PNG")
    one = record({"image": grey, "image/object/class/text": ["ant", "bee", "cow"], **features})
    assert tags(one) == ["0 ant", "2 cow"]
    image = picture(one, size=(100, 100), box=2).image
    assert image.getpixel((75, 70)) == (200, 200, 200) and image.getpixel((25, 70))[0] < 100


@pytest.mark.parametrize(
    ("sides", "words"),
    [((2, 2, 9, 9), "pixels"), ((0.9, 0, 0.1, 1), "min above"), ((0, 0, "nan", 1), "outside")],
)
def test_odd_boxes_are_flagged(sides, words):
    assert words in picture(boxed(*sides)).problems[0]


def test_masks_are_made_visible(demo):
    one = records_of(demo / "shapes.tfrecord")[0]
    alone = picture(one, "image/segmentation/class/encoded", (320, 240))
    classes = one.context["image/object/class/label"].values
    assert {colour for _, colour in alone.image.getcolors(1 << 16)} > set(
        map(class_colour, classes)
    )


def test_a_mask_is_laid_over_its_image(corpus):
    one = records_of(corpus / "models-deeplab-val-00000-of-00001.tfrecord")[0]
    plain, overlaid = (picture(one, "image/encoded", masks=masks) for masks in (False, True))
    assert plain.has_masks and plain.image != overlaid.image


def test_each_frame_of_a_sequence_has_its_own_boxes(corpus):
    one = records_of(corpus / "models-serengeti-sequence.record")[0]
    for frame, labels in enumerate(one.sequence["region/label/string"]):
        shown = picture(one, "image/encoded", section="sequence", step=frame)
        names = [f"{place} {name.decode()}" for place, name in enumerate(labels.values)]
        assert sorted(tags(one, "image/encoded", section="sequence", step=frame)) == names
        assert shown.step_count == 10


def test_many_channels_are_frames(corpus):
    one = records_of(corpus / "deepvariant-training_examples.tfrecord-00002-of-00003")[0]
    shown = picture(one, "image/encoded", (221, 100), step=4)
    stored = np.frombuffer(one.context["image/encoded"].values[0], np.uint8).reshape(100, 221, 6)
    assert shown.step_count == 6
    assert np.array_equal(np.asarray(shown.image)[..., 0], stored[..., 4])


def test_an_animation_is_stepped_through():
    stream = io.BytesIO()
    red, blue = (Image.new("RGB", (4, 4), colour) for colour in ("red", "blue"))
    red.save(stream, "GIF", save_all=True, append_images=[blue])
    shown = picture(record({"image": stream.getvalue()}), step=1)
    assert (shown.step_count, shown.image.getpixel((0, 0))) == (2, (0, 0, 255))


def test_a_cut_image_gets_its_cause_and_a_huge_one_a_refusal():
    cut = picture(record({"image": encoded(noise(64, 64, 3), "JPEG")[:900]}))
    assert (cut.image, "corrupt JPEG" in cut.problems[0]) == (None, True)
    header = b"IHDR" + struct.pack(">II", 90_000, 90_000) + BLACK[24:29]
    claimed = BLACK[:12] + header + struct.pack(">I", zlib.crc32(header)) + BLACK[33:]
    huge = picture(record({"image": claimed}))
    assert (huge.image, "90000x90000 is more than" in huge.problems[0]) == (None, True)


def test_json_is_indented_with_its_numbers_untouched():
    lines = page_text({"x": '{"a":[1.10,{}],"a":"x, \\"[y"}'}, "JSON")
    assert lines == ["{", '  "a": [', "    1.10,", "    {}", "  ],", '  "a": "x, \\"[y"', "}"]


def test_long_text_wraps_and_loses_nothing():
    text = "word " * 30 + "x" * 70 + "界" * 40 + "\x1b[2J"
    lines = page_text({"x": text}, "Text", 20)
    assert "".join(lines) == text.replace("\x1b", "\\x1b")
    assert max(map(len, lines)) == 20


def test_an_array_page_has_every_number_once():
    array = noise(3, 40)
    lines = page_text({"x": array.tobytes(), "shape": [3, 40]}, "Numbers")
    assert [int(word) for line in lines for word in line.split()[1:]] == array.ravel().tolist()
    assert lines[-1].startswith("[2,30]")


def painted(lines):
    """The colour of each quarter of each character, as a terminal mixes them."""
    covers = dict(
        zip(" ▘▝▀▖▌▞▛", ([n >> bit & 1 for bit in range(4)] for n in range(8)), strict=True)
    )
    covers |= {"░": [0.25] * 4, "▒": [0.5] * 4}
    cells = [
        [
            np.outer(covers[glyph], style.color.get_truecolor())
            + np.outer(1 - np.array(covers[glyph]), style.bgcolor.get_truecolor())
            for text, style, _ in line
            for glyph in text
        ]
        for line in segments(lines)
    ]
    quarters = np.array(cells).reshape(len(lines), -1, 2, 2, 3)
    return quarters.transpose(0, 2, 1, 3, 4).reshape(2 * len(lines), -1, 3)


@pytest.mark.parametrize("few_colours", [False, True])
def test_quarter_blocks_keep_every_edge_between_two_colours(few_colours):
    pixels = np.where(noise(16, 24, 1) > 127, [255, 215, 0], [0, 0, 135]).astype(np.uint8)
    drawn = painted(blocks(Image.fromarray(pixels), few_colours=few_colours))
    assert np.abs(drawn - pixels).max() <= 3


@pytest.mark.parametrize("grain", [0, 60], ids=["smooth", "grainy"])
def test_dithering_is_truer_than_the_nearest_of_256_colours(grain):
    ramp = np.linspace([20, 30, 90], [190, 120, 60], 64) + noise(32, 64, 3) / 255 * grain
    image = Image.fromarray(ramp.astype(np.uint8))
    lines = blocks(image, few_colours=True)
    assert all(min(pixels.fronts + pixels.backs) >= 16 for line in lines for pixels in line)
    palette = np.array([Color.from_ansi(n).get_truecolor() for n in range(16, 256)])
    nearest = palette[((ramp[:, :, None] - palette) ** 2).sum(-1).argmin(-1)]

    def error(pixels):
        return np.abs((pixels - ramp).reshape(4, 8, 8, 8, 3).mean((1, 3))).mean()

    assert error(painted(lines)) < 0.7 * error(nearest)


@pytest.mark.parametrize(
    ("dtype", "sizes"),
    [("uint8", (24, 40)), ("uint8", (30, 20, 3)), ("uint8", (3, 32, 32)), ("float32", (18, 50))],
)
def test_the_true_shape_of_raw_pixels_is_offered_first(demo, dtype, sizes):
    photo = records_of(demo / "shapes.tfrecord")[0].context["image/encoded"].values[0]
    image, is_planar = Image.open(io.BytesIO(photo)), sizes[0] == 3
    height, width = sizes[is_planar:][:2]
    pixels = np.asarray(image.convert("RGB" if len(sizes) == 3 else "L").resize((width, height)))
    pixels = pixels.transpose(2, 0, 1) if is_planar else pixels
    assert fitting_shapes(pixels.astype(dtype).tobytes(), 9)[0] == (dtype, sizes)


@pytest.mark.parametrize("few_colours", [False, True])
def test_the_short_escape_codes_draw_what_the_segments_do(few_colours):
    image = Image.fromarray(noise(8, 40, 3) // 128 * 255)
    console = Console(color_system="256" if few_colours else "truecolor", force_terminal=True)
    for (pixels,) in blocks(image, few_colours=few_colours):
        rows = []
        for codes in pixels.escape_codes(), Strip(pixels.segments()).render(console):
            screen = pyte.Screen(20, 1)
            pyte.Stream(screen).feed(codes)
            cells = screen.buffer[0].values()
            rows.append([(cell.data, cell.bg, cell.data.strip() and cell.fg) for cell in cells])
        assert rows[0] == rows[1]

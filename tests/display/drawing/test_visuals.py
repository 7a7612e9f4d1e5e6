"""Plots, sounds, bands and episodes, as text and pixels."""

import numpy as np
import pytest

from tests.content.samples import encoded, noise, record, taught
from tfrbrowse.display.drawing import braille
from tfrbrowse.display.drawing.drawing import Framing, Surface, line_width
from tfrbrowse.display.drawing.painters import painter_of
from tfrbrowse.display.drawing.sound import loudness
from tfrbrowse.display.drawing.visuals import visuals_of
from tfrbrowse.display.trees.nodes import record_nodes

SCREEN = Surface(100, 30)


def drawn(features, surface=SCREEN, like=None, **framing):
    one = record(features)
    description = taught([record(like or features)])
    visual = visuals_of(record_nodes(one, description), description)[0]
    return visual.kind, painter_of(visual, description)(surface, Framing(**framing))


def text(drawing):
    return "\n".join("".join(part[0] for part in line) for line in drawing.lines)


def test_a_curve_loses_no_spike_and_leaves_a_gap_for_what_is_not_finite():
    values = np.zeros(100_000)
    values[[777, 50_001]] = 5, -5
    values[90_000:] = np.nan
    dots = braille.curve(values, (-5, 5), 10, 3)
    assert np.flatnonzero(dots[0]).tolist() == [0] and np.flatnonzero(dots[2]).tolist() == [5]
    assert dots[1, :9].all() and not dots[:, 9].any()


def test_a_spectrogram_is_loudest_at_the_pitch_while_it_sounds():
    time = np.arange(16_000) / 16_000
    samples = (np.sin(2 * np.pi * 2000 * time) * (time < 0.5))[:, None]
    levels = loudness(samples, 16_000, columns=20, rows=40)
    # The frequency of a row is 8,000 Hz times the square of its height.
    assert set(levels[:, :8].argmax(axis=0)) <= {19, 20} and not levels[:, 12:].any()


def test_numbers_beside_a_sample_rate_are_a_sound_with_a_time_axis():
    wave = np.sin(np.arange(16_000) / 3).tolist()
    kind, drawing = drawn({"audio": wave, "sample_rate": 8000})
    assert (kind, drawing.caption) == ("sound", "2.00 s, 8 kHz")
    assert all(label in text(drawing) for label in ("0.5 s", "2 s", "4,000 Hz"))
    assert drawn({"audio": wave})[0] == "plot"


def test_bands_are_true_colour_and_stretched_past_their_outliers():
    ramp = np.linspace(0.1, 0.2, 32 * 32)
    ramp[-1] = 9999
    flat = [0.0] * len(ramp)
    bands = {"B2": flat, "B3": flat, "B4": ramp.tolist(), "B8": flat}
    pixels = Surface(32, 32, cell_pixels=(1, 1))
    kind, drawing = drawn(bands, pixels)
    assert (kind, drawing.framing.bands) == ("bands", ("B4", "B3", "B2"))
    assert drawing.image.getpixel((0, 16)) == pytest.approx((128, 0, 0), abs=2)
    assert drawn(bands, pixels, contrast=2)[1].image.getpixel((0, 16)) == (0, 0, 0)
    chosen = drawn(bands, pixels, bands=("B8", "B2", "B4"))[1]
    assert chosen.image.getpixel((0, 16)) == pytest.approx((0, 0, 128), abs=2)


def episode(cameras=2, frames=5):
    picture = encoded(noise(24, 32, 3), "PNG")
    return {
        **{f"steps/camera{place}": [picture] * frames for place in range(cameras)},
        "steps/action": [step * 10.0**place for step in range(5) for place in range(3)],
        "steps/reward": [0.0, 0.0, 0.5, 0.0, 1.0],
        "steps/discount": [1.0] * 5,
        "steps/language_instruction": ["lift [/x]\x1b the cup"] * 5,
    }


def test_each_dimension_has_its_own_scale_and_its_value_at_the_step():
    kind, drawing = drawn(episode(cameras=0), Surface(60, 7), step=3)
    rows = text(drawing).splitlines()
    assert kind == "episode" and rows[0] == "lift [/x]\\x1b the cup"
    assert [row.split()[:2] for row in rows[2:5]] == [["0", "3"], ["1", "30"], ["2", "300"]]
    assert len({row[13:29] for row in rows[2:5]}) == 1


@pytest.mark.parametrize("cameras", [0, 1, 2, 7])
@pytest.mark.parametrize("size", [(156, 43), (76, 19), (28, 18), (200, 12), (9, 3)])
def test_an_episode_fits_any_screen(cameras, size):
    _, drawing = drawn(episode(cameras), Surface(*size), step=99)
    assert (drawing.framing.step, drawing.problems) == (4, [])
    if size[0] > 20:
        assert len(drawing.lines) <= size[1] and max(map(line_width, drawing.lines)) <= size[0]


def test_a_camera_that_stops_short_says_so():
    _, drawing = drawn(episode(cameras=1, frames=3), like=episode(cameras=1), step=4)
    assert drawing.problems == ["camera0: it has only 3 frames"]


def test_an_episode_is_drawn_though_the_description_has_since_lost_its_group():
    one = record(episode())
    description = taught([one])
    visual = visuals_of(record_nodes(one, description), description)[0]
    assert painter_of(visual, taught([record({"a": 1})]))(SCREEN, Framing()).step_count == 5

"""A sound as its waveform over its spectrogram, on one time axis."""

from functools import cached_property

import numpy as np
from PIL import Image

from tfrbrowse.content.kinds.pixels import heat_colours
from tfrbrowse.display.drawing import plots
from tfrbrowse.display.drawing.blocks import blocks
from tfrbrowse.display.drawing.drawing import Drawing, Framing, Line, Surface
from tfrbrowse.display.meaning_text import meaning_text
from tfrbrowse.display.trees.node import Node

#: Long enough to part the harmonics of a voice, and short enough to show its syllables.
_WINDOW_SECONDS = 0.032
_SHORTEST_WINDOW, _LONGEST_WINDOW = 16, 4096
#: Whatever is this much quieter than the loudest is drawn as silence.
_DECIBELS_SHOWN = 70
#: A column of the spectrogram is the loudest of up to so many windows, lest it miss a click.
_WINDOWS_PER_COLUMN = 8


class Sound:
    def __init__(self, node: Node, rate: int) -> None:
        self._node, self._rate = node, rate

    @cached_property
    def _samples(self) -> np.ndarray:
        return plots.series_of(self._node)

    def draw(self, surface: Surface, framing: Framing) -> Drawing:
        framing, shown = plots.window(len(self._samples), framing)
        samples = self._samples[shown.start : shown.stop]
        width = max(1, surface.width - plots.MARGIN)
        room = surface.height - plots.AXIS_LINES
        lines = plots.curves(samples, width, room // 3)
        lines += self._spectrogram(samples, width, max(1, room - len(lines)), surface.few_colours)
        start, stop = shown.start / self._rate, shown.stop / self._rate
        lines += plots.bottom_axis(start, stop, width, "{:.6g} s".format)
        meaning = self._node.meaning
        caption = f"{len(self._samples) / self._rate:.2f} s, {self._rate / 1000:g} kHz"
        if meaning and meaning.kind == "audio":
            caption = meaning_text(meaning)
        return Drawing(framing, lines, caption=caption)

    def _spectrogram(
        self, samples: np.ndarray, width: int, height: int, few_colours: bool
    ) -> list[Line]:
        levels = loudness(samples, self._rate, 2 * width, 2 * height)
        picture = blocks(Image.fromarray(heat_colours(levels[::-1])), few_colours=few_colours)
        axis = plots.left_axis(0, 1, height, lambda up: f"{up**2 * self._rate / 2:,.0f} Hz")
        return [[start, *line] for start, line in zip(axis, picture, strict=True)]


def loudness(samples: np.ndarray, rate: int, columns: int, rows: int) -> np.ndarray:
    """From 0 to 1, for each of `rows` frequencies up to half the rate, at `columns` times.

    The frequency grows with the square of the row, since most of a sound is in its low notes.
    """
    size = int(np.clip(rate * _WINDOW_SECONDS, _SHORTEST_WINDOW, _LONGEST_WINDOW))
    per_column = int(np.clip(2 * len(samples) // (columns * size) + 1, 1, _WINDOWS_PER_COLUMN))
    size = max(2, min(size, len(samples)))
    centres = np.linspace(0, len(samples) - 1, columns * per_column).astype(int)
    # A window that ran past an end would show a click there.
    starts = (centres - size // 2).clip(0, max(0, len(samples) - size))
    places = (starts[:, None] + np.arange(size)).clip(0, len(samples) - 1)
    windows = np.nan_to_num(samples[places].mean(axis=2, dtype=np.float64), posinf=0, neginf=0)
    strengths = np.abs(np.fft.rfft(windows * np.hanning(size)))
    strengths = strengths.reshape(columns, per_column, -1).max(axis=1).T
    strengths = np.maximum.reduceat(strengths, np.arange(rows) ** 2 * len(strengths) // rows**2)
    with np.errstate(all="ignore"):
        decibels = 20 * np.log10(strengths / strengths.max())
    return np.nan_to_num(1 + decibels / _DECIBELS_SHOWN).clip(0, 1)

"""Sound that is held as numbers, as a WAV file."""

import io
import wave
from dataclasses import replace

import numpy as np

from tfrbrowse.content.meaning import Meaning
from tfrbrowse.description.key import KeyDescription
from tfrbrowse.expressions.functions import lists, numbers
from tfrbrowse.expressions.shapes import unpacked, whole_numbers
from tfrbrowse.expressions.values import FLOATS, Unfit, Values, first_gaps

#: A float sample of 1.0 in 16 bits, as tf.audio.encode_wav and decode_wav have it.
_FULL_SCALE = 2**15
_HIGHEST_RATE = 10_000_000
_MOST_CHANNELS = 64


def wav(samples: Values, rate: Values) -> Values:
    """One file of 16 bits for each list or step, which is all that tf.audio.decode_wav reads."""
    samples, rate = unpacked(samples), lists.sole(rate)
    numbers.expect_numbers(samples)
    channels = samples.row_shape[0] if len(samples.row_shape) == 1 else 1
    cells = samples.as_cells()
    steps = np.diff(samples.as_steps().bounds)

    def encode(start: int, end: int, hertz: int) -> bytes:
        if len(samples.row_shape) > 1 or not 1 <= channels <= _MOST_CHANNELS:
            raise Unfit("its shape is not that of samples by channels")
        return _wav_file(_levels(samples, start, end), channels, hertz)

    rate_gaps = None if rate.gaps is None else np.repeat(rate.gaps, steps)
    starts = Values.single("int64", cells.offsets[:-1], first_gaps(cells.record_gaps, rate_gaps))
    ends = Values.single("int64", cells.offsets[1:])
    rates = Values.single("int64", np.repeat(whole_numbers(rate), steps))
    return replace(
        starts.each("bytes", encode, ends, rates),
        steps=samples.steps,
        is_list=samples.steps is not None,
        rows=1,
        meaning=KeyDescription(content=Meaning("audio", "WAV")),
    )


def _levels(samples: Values, start: int, end: int) -> np.ndarray:
    """Floats run from -1 to 1, and integers are taken to be of 16 bits already."""
    is_float = samples.kind in FLOATS
    levels = numbers.floats(samples.items[start:end]) * (_FULL_SCALE if is_float else 1)
    if not (abs(levels) <= _FULL_SCALE).all():
        limit = 1 if is_float else _FULL_SCALE
        raise Unfit(f"its samples are not all from -{limit} to {limit}. Scale or clip them")
    return levels.round().clip(max=_FULL_SCALE - 1).astype("<i2")


def _wav_file(levels: np.ndarray, channels: int, rate: int) -> bytes:
    if not 1 <= rate <= _HIGHEST_RATE:
        raise Unfit(f"{rate} is not a number of samples a second")
    output = io.BytesIO()
    with wave.open(output, "wb") as sound:
        sound.setnchannels(channels)
        sound.setsampwidth(levels.itemsize)
        sound.setframerate(rate)
        sound.writeframes(levels.tobytes())
    return output.getvalue()

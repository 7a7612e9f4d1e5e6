"""WAV files of whole or floating-point samples."""

import struct
from typing import TYPE_CHECKING, NamedTuple

from tfrbrowse.content.meaning import Meaning
from tfrbrowse.errors import DataError

if TYPE_CHECKING:
    import numpy as np

_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_MOST_CHUNKS = 64


class _Sound(NamedTuple):
    is_float: bool
    channels: int
    rate: int
    #: The bytes of one sample.
    width: int
    data: memoryview

    @property
    def frames(self) -> int:
        return len(self.data) // (self.width * self.channels)


def audio_meaning(value: bytes) -> Meaning | None:
    if value[:4] != b"RIFF" or value[8:12] != b"WAVE":
        return None
    try:
        sound = _opened(value)
    except DataError as error:
        return Meaning("audio", "WAV", problem=str(error))
    detail = f"{sound.frames / max(sound.rate, 1):.2f} s, {sound.rate / 1000:g} kHz"
    return Meaning("audio", "WAV", shape=(sound.frames, sound.channels), detail=detail)


def sample_rate(value: bytes) -> int:
    return _opened(value).rate


def samples(value: bytes) -> "np.ndarray":
    """Frames by channels, from -1 to 1."""
    import numpy as np

    sound = _opened(value)
    width, shape = sound.width, (sound.frames, sound.channels)
    data = sound.data[: width * sound.frames * sound.channels]
    if sound.is_float:
        with np.errstate(all="ignore"):
            return np.frombuffer(data, f"<f{width}").astype(np.float32).reshape(shape)
    stored = np.frombuffer(data, np.uint8).reshape(-1, width)
    widened = np.zeros((len(stored), 4), np.uint8)
    widened[:, -min(width, 4) :] = stored[:, -4:]
    if width == 1:
        # Only 8-bit samples are unsigned.
        widened[:, 3] ^= 0x80
    return (widened.view("<i4") / 2**31).astype(np.float32).reshape(shape)


def _opened(value: bytes) -> _Sound:
    """Python's `wave` reads no floats, and no extensible header before 3.12."""
    chunks: dict[bytes, memoryview] = {}
    start = 12
    while start + 8 <= len(value) and b"data" not in chunks and len(chunks) < _MOST_CHUNKS:
        name, size = struct.unpack_from("<4sI", value, start)
        if name in chunks and not size:
            break
        chunks[name] = memoryview(value)[start + 8 : start + 8 + size]
        start += 8 + size + size % 2
    header = chunks.get(b"fmt ", memoryview(b""))
    if len(header) < 16 or b"data" not in chunks:
        raise DataError("not a whole WAV: it is cut short")
    coding, channels, rate, _, _, bits = struct.unpack_from("<HHIIHH", header)
    if coding == _EXTENSIBLE:
        coding = int.from_bytes(header[24:26], "little")
    if not (channels and bits and (coding == _PCM or (coding == _FLOAT and bits in (32, 64)))):
        raise DataError(f"not a PCM or float WAV: its format is {coding}, with {bits} bits")
    return _Sound(coding == _FLOAT, channels, rate, (bits + 7) // 8, chunks[b"data"])

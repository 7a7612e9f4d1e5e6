"""A value as the file that other programs would open. Nothing in it is lost."""

import io

import numpy as np
from PIL import Image

from tfrbrowse.content.kinds import images
from tfrbrowse.content.kinds.arrays import array_of
from tfrbrowse.content.kinds.pixels import channels_last
from tfrbrowse.content.meaning import Meaning
from tfrbrowse.errors import DataError
from tfrbrowse.records.record import Feature

_EXTENSIONS = {"audio": "wav", "json": "json", "text": "txt", "example": "pb", "message": "pb"}
#: By dtype, as Pillow writes them.
_MOST_PNG_CHANNELS = {"uint8": 4, "uint16": 1}


def file_form(value: bytes | Feature, meaning: Meaning | None) -> tuple[str, bytes]:
    """The extension and the contents, for some bytes or a list of numbers."""
    if isinstance(value, Feature):
        return _array_form(array_of(value, meaning), meaning)
    if meaning is None or not meaning.may_be_decoded:
        return "bin", value
    if meaning.kind == "image" and meaning.format:
        return images.EXTENSIONS[meaning.format], images.image_bytes(value)
    if meaning.kind in ("raw", "tensor") and meaning.dtype != "string":
        try:
            return _array_form(array_of(value, meaning), meaning)
        except DataError:
            return "bin", value
    return _EXTENSIONS.get(meaning.kind, "bin"), value


def _array_form(array: np.ndarray | None, meaning: Meaning | None) -> tuple[str, bytes]:
    """A PNG where that holds the numbers exactly, and otherwise NumPy's own format."""
    assert array is not None
    stream = io.BytesIO()
    if meaning and meaning.is_picture and array.ndim in (2, 3) and array.size:
        pixels = channels_last(array)
        if pixels.dtype == np.int64 and pixels.min() >= 0 and pixels.max() <= 255:
            pixels = pixels.astype(np.uint8)
        channels = pixels.shape[2]
        if channels <= _MOST_PNG_CHANNELS.get(pixels.dtype.name, 0):
            pixels = pixels[..., 0] if channels == 1 else pixels
            Image.fromarray(np.ascontiguousarray(pixels)).save(stream, "PNG")
            return "png", stream.getvalue()
    np.save(stream, array, allow_pickle=False)
    return "npy", stream.getvalue()

"""Arrays and images of any kind as RGB that a screen can show."""

import numpy as np
from PIL import Image

from tfrbrowse.content.meaning import CHANNEL_COUNTS

#: Far enough apart to tell in 256 colours.
CLASS_COLOURS = [
    (255, 95, 95),
    (95, 215, 255),
    (255, 215, 0),
    (95, 255, 135),
    (215, 135, 255),
    (255, 175, 95),
    (0, 215, 175),
    (255, 135, 215),
    (135, 175, 255),
    (175, 215, 0),
]
_HEAT = np.array([(20, 12, 60), (90, 30, 130), (200, 60, 100), (250, 150, 50), (252, 245, 180)])
_BACKDROP = (48, 48, 48)


def channels_last(array: np.ndarray) -> np.ndarray:
    """Height, width and channels."""
    if array.ndim == 2:
        return array[..., None]
    has_channels_first = array.shape[0] in (1, 3) and array.shape[2] > max(CHANNEL_COUNTS)
    return np.moveaxis(array, 0, 2) if has_channels_first else array


def planes(array: np.ndarray) -> np.ndarray:
    """Pictures along the first axis: frames, or each of too many channels to be colours."""
    if array.ndim == 4:
        return array
    array = channels_last(array)
    return array[None] if array.shape[2] in CHANNEL_COUNTS else np.moveaxis(array, 2, 0)[..., None]


def array_picture(pixels: np.ndarray) -> Image.Image:
    """Other dtypes than uint8 are stretched to their range, and one channel of them is coloured."""
    if pixels.dtype == np.uint8:
        return flattened(Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels))
    with np.errstate(all="ignore"):
        levels = (np.abs(pixels) if pixels.dtype.kind == "c" else pixels).astype(np.float32)
        finite = levels[np.isfinite(levels)]
        low, high = (finite.min(), finite.max()) if finite.size else (0, 1)
        if pixels.shape[2] > 1 and low >= 0 and high <= 255:
            # Colours from 0 to 1, or to 255, are shown as they are meant.
            low, high = 0, (1 if high <= 1 else 255)
        levels = np.nan_to_num((levels - low) / (high - low or 1)).clip(0, 1)
    if pixels.shape[2] > 1:
        return flattened(Image.fromarray((levels * 255).round().astype(np.uint8)))
    return Image.fromarray(heat_colours(levels[..., 0]))


def heat_colours(levels: np.ndarray) -> np.ndarray:
    """RGB for a plane of numbers from 0 to 1."""
    stops = np.linspace(0, 1, len(_HEAT))
    return np.dstack([np.interp(levels, stops, band).astype(np.uint8) for band in _HEAT.T])


def flattened(image: Image.Image) -> Image.Image:
    """As RGB, with a dark backdrop behind what is transparent."""
    if image.mode.startswith(("I", "F")):
        return array_picture(np.asarray(image)[..., None])
    if not image.has_transparency_data:
        return image.convert("RGB")
    backdrop = Image.new("RGBA", image.size, _BACKDROP)
    return Image.alpha_composite(backdrop, image.convert("RGBA")).convert("RGB")


def class_colour(number: int) -> tuple[int, int, int]:
    return CLASS_COLOURS[(number - 1) % len(CLASS_COLOURS)]


def mask_layer(classes: np.ndarray, opacity: int = 255, offset: int = 0) -> Image.Image:
    """RGBA: a colour for each class, and clear for class 0."""
    palette = np.array([(*colour, opacity) for colour in CLASS_COLOURS], np.uint8)
    numbers = classes.astype(np.int64)
    layer = palette[(numbers + offset - 1) % len(palette)]
    # By convention 255 marks pixels to ignore.
    layer[numbers == 255] = (235, 235, 235, opacity)
    layer[numbers == 0] = 0
    return Image.fromarray(layer)

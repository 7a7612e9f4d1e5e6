"""One picture as an array: decoded, changed and encoded again without spoiling its values.

Pillow alone would cut 16 bits to 8 and multiply colours by their alpha, so the pixels are held in
NumPy, and each channel is resized by itself as `tf.image.resize` does.
"""

import io
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from tfrbrowse.content.kinds import images
from tfrbrowse.expressions.values import Unfit

_EXIF_ORIENTATION = 0x0112
#: For each EXIF orientation: whether to swap rows and columns, then the direction of each.
_TURNS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}
#: Where a PNG's header has its bits for each channel, and its kind of colour, which is 0 for grey.
_PNG_DEPTH, _PNG_COLOUR = 24, 25
_MOST_CHANNELS = 4


@dataclass(frozen=True, eq=False)
class Picture:
    pixels: np.ndarray
    #: The picture whose palette the pixels point into.
    palette: Image.Image | None = None
    orientation: int = 1
    #: Whether it came from an image file, and so is sure to have its channels last.
    is_from_file: bool = False
    #: Its pixels are held as RGB, but its file is not.
    was_cmyk: bool = False

    @property
    def row_axis(self) -> int:
        return 0 if self.is_from_file else row_axis(self.pixels.shape)


def decoded(data: bytes) -> Picture:
    if images.image_format(data) == "PNG" and _has_deep_channels(data):
        from tfrbrowse.codec.tensorflow import png

        return Picture(png.decode(data), is_from_file=True)
    image = images.load_image(data)
    orientation = image.getexif().get(_EXIF_ORIENTATION, 1)
    if image.mode == "CMYK":
        rgb = np.asarray(image.convert("RGB"))
        return Picture(rgb, None, orientation, is_from_file=True, was_cmyk=True)
    # Older versions of Pillow give the 16 bits of a grey PNG as 32.
    pixels = np.asarray(image, np.uint16 if image.mode.startswith("I") else None)
    return Picture(pixels, image if image.mode == "P" else None, orientation, is_from_file=True)


def row_axis(shape: tuple[int, ...]) -> int:
    """The axis of the rows, which that of the columns follows."""
    if len(shape) < 2:
        raise Unfit("its numbers have no height and width. Say its shape with --as")
    has_channels_first = len(shape) == 3 and shape[0] in (1, 3) and shape[2] > _MOST_CHANNELS
    return 1 if has_channels_first else max(len(shape) - 3, 0)


def resized(method: str, height: int, width: int, picture: Picture) -> Picture:
    if min(height, width) < 1 or height * width > images.MAX_PIXELS:
        raise Unfit(f"an image cannot be made {height} high and {width} wide")
    pixels, axis = picture.pixels, picture.row_axis
    old_height, old_width = pixels.shape[axis : axis + 2]
    if (old_height, old_width) == (height, width):
        return picture
    if not pixels.size:
        raise Unfit("it has no pixels to resize")
    # Between two places in a palette, or between true and false, there is nothing.
    if method == "nearest" or picture.palette or pixels.dtype == bool:
        rows, columns = _nearest(old_height, height), _nearest(old_width, width)
        return replace(picture, pixels=pixels.take(rows, axis).take(columns, axis + 1))
    resampling = Image.Resampling[method.upper()]
    if pixels.dtype == np.uint8 and axis == 0 and pixels.shape[2:] in ((), (3,)):
        image = Image.fromarray(pixels).resize((width, height), resampling)
        return replace(picture, pixels=np.asarray(image))
    planes = np.moveaxis(pixels, (axis, axis + 1), (-2, -1))
    result = np.empty((*planes.shape[:-2], height, width), pixels.dtype)
    for index in np.ndindex(planes.shape[:-2]):
        result[index] = _blended(planes[index], height, width, resampling)
    return replace(picture, pixels=np.moveaxis(result, (-2, -1), (axis, axis + 1)))


def upright(picture: Picture) -> Picture:
    if picture.orientation not in _TURNS:
        return picture
    swaps, rows, columns = _TURNS[picture.orientation]
    pixels = picture.pixels.swapaxes(0, 1) if swaps else picture.pixels
    return replace(picture, pixels=pixels[::rows, ::columns], orientation=1)


def in_mode(mode: str, picture: Picture) -> Picture:
    """As "RGB" or "L": three channels of 8 bits, or one."""
    pixels = _plain(picture)
    if pixels.dtype == np.uint16:
        pixels = (pixels >> 8).astype(np.uint8)
    image = _as_image(replace(picture, pixels=pixels, is_from_file=True))
    if image.mode == mode and picture.pixels.dtype == np.uint8 and not picture.was_cmyk:
        return picture
    image = image.convert("RGBA") if image.mode == "P" else image
    return Picture(np.asarray(image.convert(mode)), None, picture.orientation, is_from_file=True)


def as_png(picture: Picture) -> bytes:
    pixels = _plain(picture)
    if pixels.dtype == np.uint16 and pixels.ndim == 3:
        from tfrbrowse.codec.tensorflow import png

        return png.encode(pixels)
    return _saved(picture, "PNG")


def as_jpeg(picture: Picture, quality: int) -> bytes:
    is_gray = not picture.palette and _plain(picture).shape[2:] in ((), (2,))
    return _saved(in_mode("L" if is_gray else "RGB", picture), "JPEG", quality=quality)


def _has_deep_channels(png: bytes) -> bool:
    return len(png) > _PNG_COLOUR and png[_PNG_DEPTH] == 16 and png[_PNG_COLOUR] != 0


def _nearest(old: int, new: int) -> np.ndarray:
    """The old pixel under the centre of each new one. TensorFlow breaks ties in float32."""
    centres = (np.arange(new, dtype=np.float32) + 0.5) * (np.float32(old) / np.float32(new))
    return centres.astype(np.int64).clip(max=old - 1)


def _blended(plane: np.ndarray, height: int, width: int, method: Image.Resampling) -> np.ndarray:
    image = Image.fromarray(np.ascontiguousarray(plane, np.float32))
    blended = np.asarray(image.resize((width, height), method), np.float64)
    if plane.dtype.kind == "f":
        return blended
    limits = np.iinfo(plane.dtype)
    return blended.round().clip(limits.min, limits.max)


def _plain(picture: Picture) -> np.ndarray:
    """As an image file holds them: channels last, if there are several, of 1, 8 or 16 bits."""
    pixels = picture.pixels
    if picture.row_axis == 1 and pixels.ndim == 3:
        pixels = np.moveaxis(pixels, 0, 2)
    if pixels.ndim > 3 or not pixels.size or pixels.shape[2:] > (_MOST_CHANNELS,):
        raise Unfit(f"the shape {list(pixels.shape)} is not that of one picture")
    if pixels.dtype not in (bool, np.uint8, np.uint16):
        if pixels.dtype.kind not in "iu" or pixels.min() < 0 or pixels.max() > 255:
            advice = "as in png(round(clip(x, 0, 1) * 255))"
            raise Unfit(f"its pixels are not integers from 0 to 255. Scale them, {advice}")
        pixels = pixels.astype(np.uint8)
    return pixels[..., 0] if pixels.shape[2:] == (1,) else pixels


def _as_image(picture: Picture) -> Image.Image:
    image = Image.fromarray(_plain(picture))
    if picture.palette:
        image.putpalette(picture.palette.getpalette() or [])
        if "transparency" in picture.palette.info:
            image.info["transparency"] = picture.palette.info["transparency"]
    return image


def _saved(picture: Picture, format: str, **options: object) -> bytes:
    if picture.orientation in _TURNS:
        # The pixels were not turned, so the picture must still say which way is up.
        options["exif"] = exif = Image.Exif()
        exif[_EXIF_ORIENTATION] = picture.orientation
    output = io.BytesIO()
    _as_image(picture).save(output, format, **options)
    return output.getvalue()

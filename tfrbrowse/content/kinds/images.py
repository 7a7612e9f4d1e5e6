"""Encoded images. Pillow is imported only once some bytes start like one."""

import base64
import binascii
import io
import re
import struct
import warnings
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from tfrbrowse.content.meaning import Meaning
from tfrbrowse.errors import DataError

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_PIXELS = 64_000_000
EXTENSIONS = {"JPEG": "jpg", "PNG": "png", "GIF": "gif", "WebP": "webp", "BMP": "bmp"}

_MAGIC = re.compile(
    rb"(?P<JPEG>\xff\xd8\xff)|(?P<PNG>\x89PNG\r\n\x1a\n)|(?P<GIF>GIF8[79]a)"
    rb"|(?P<WebP>RIFF....WEBP)|(?P<BMP>BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0)",
    re.DOTALL,
)
_TIFF_MAGIC = b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"
_ORIENTATION_TAG = 0x0112
UPRIGHT = 1
#: Where a PNG states the bits of each channel.
_PNG_DEPTH_BYTE = 24
#: The same magic numbers as base64 spells them, in either alphabet, perhaps in a data URI.
_BASE64 = re.compile(rb"(data:image/[\w.+-]{1,20};base64,)?(?=[/_]9j[/_]|iVBORw0K|R0lGOD|UklGR|Qk)")
_FROM_WEB_SAFE = bytes.maketrans(b"-_", b"+/")


def image_format(data: bytes) -> str | None:
    magic = _MAGIC.match(data)
    return magic and magic.lastgroup


def image_bytes(value: bytes) -> bytes:
    """The file that a value holds, as it is or as base64 text."""
    prefix = _BASE64.match(value)
    if prefix is None:
        return value
    try:
        data = base64.b64decode(value[prefix.end() :].translate(_FROM_WEB_SAFE) + b"==")
    except binascii.Error:
        return value
    return data if image_format(data) else value


def image_meaning(value: bytes) -> Meaning | None:
    """From the header alone."""
    data = image_bytes(value)
    format = image_format(data)
    if format is None:
        return None
    is_base64 = data is not value
    try:
        image = _opened(data, format)
    except DataError as error:
        return Meaning("image", format, base64=is_base64, problem=str(error))
    channels = 3 if image.mode == "P" else len(image.getbands())
    # Pillow reads 16-bit colour as 8-bit, so the header is asked.
    dtype = "uint16" if format == "PNG" and data[_PNG_DEPTH_BYTE] == 16 else "uint8"
    shape = (image.height, image.width, channels)
    return Meaning("image", format, dtype, shape, detail=image.mode, base64=is_base64)


class Header(NamedTuple):
    #: In lower case, as the Object Detection API writes it.
    format: str
    #: The width and the height.
    size: tuple[int, int]
    #: From 1 to 8, as in EXIF. Viewers turn or flip the picture by it, and TensorFlow does not.
    orientation: int


def header_of(data: bytes) -> Header | None:
    """Of a picture's file, which may also be a TIFF. None if it is no picture, or corrupt."""
    format = "TIFF" if data.startswith(_TIFF_MAGIC) else image_format(data)
    if format is None:
        return None
    try:
        image = _opened(data, format)
        # Asking a PNG that shows no EXIF in its header would decode all its pixels.
        has_exif = format != "PNG" or "exif" in image.info
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tag = image.getexif().get(_ORIENTATION_TAG) if has_exif else None
    except (DataError, OSError, ValueError, SyntaxError):
        return None
    return Header(format.lower(), image.size, int(tag) if tag and tag in range(1, 9) else UPRIGHT)


def load_image(value: bytes, near: tuple[int, int] | None = None, frame: int = 0) -> "Image":
    """A JPEG is decoded at a fraction of its size, where that is still at least `near`."""
    data = image_bytes(value)
    format = image_format(data)
    if format is None:
        raise DataError(not_an_image(value))
    image = _opened(data, format)
    if image.width * image.height > MAX_PIXELS:
        raise DataError(
            f"{image.width}x{image.height} is more than the {MAX_PIXELS:,} pixels that are shown"
        )
    try:
        image.draft(None, near)
        image.seek(frame)
        image.load()
    except Exception as error:
        raise _corrupt(format, error) from error
    return image


def frame_count(value: bytes) -> int:
    data = image_bytes(value)
    format = image_format(data)
    try:
        return _opened(data, format).n_frames if format in ("GIF", "WebP") else 1
    except Exception:
        # Loading the first frame gives the cause.
        return 1


def not_an_image(value: bytes) -> str:
    return f"not an image: it starts {value[:4].hex(' ')}" if value else "no image: it is empty"


def _opened(data: bytes, format: str) -> Any:
    """A Pillow image of which only the header has been read."""
    # Image.open would hide the cause of a failure, and refuse to tell a huge image's size.
    name = "WebP" if format == "WebP" else format.title()
    opener = getattr(import_module(f"PIL.{name}ImagePlugin"), f"{name}ImageFile")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return opener(io.BytesIO(data))
    except Exception as error:
        raise _corrupt(format, error) from error


def _corrupt(format: str, error: Exception) -> DataError:
    """Pillow raises errors of many types. Two of them mean that it ran out of bytes."""
    ran_out = isinstance(error.__cause__ or error, IndexError | struct.error)
    return DataError(f"corrupt {format}: {'it is cut short' if ran_out else error}")

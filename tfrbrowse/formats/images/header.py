"""What the header of a picture says."""

import io
import warnings
from typing import NamedTuple

_FORMATS = ["JPEG", "PNG", "GIF", "BMP", "WEBP", "TIFF"]
_ORIENTATION = 0x0112
UPRIGHT = 1


class Header(NamedTuple):
    format: str
    size: tuple[int, int]
    #: From 1 to 8, as in EXIF. Viewers turn or flip the picture by it, and TensorFlow does not.
    orientation: int


def header_of(data: bytes) -> Header | None:
    from PIL import Image

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            image = Image.open(io.BytesIO(data), formats=_FORMATS)
            format = str(image.format).lower().replace("mpo", "jpeg")
            # Asking a PNG that shows no EXIF in its header would decode all its pixels.
            has_exif = format != "png" or "exif" in image.info
            tag = image.getexif().get(_ORIENTATION) if has_exif else None
            return Header(format, image.size, tag if tag in range(1, 9) else UPRIGHT)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None

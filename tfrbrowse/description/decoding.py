"""How TensorFlow should decode a key, as plain data."""

from dataclasses import dataclass, replace
from typing import Literal

from tfrbrowse.content.meaning import Dimension
from tfrbrowse.description.model import Description
from tfrbrowse.records.record import FeatureKey

Op = Literal["decode_jpeg", "decode_png", "decode_image", "decode_raw", "parse_tensor"]
_IMAGE_OPS: dict[str, Op] = {"JPEG": "decode_jpeg", "PNG": "decode_png"}


@dataclass(frozen=True)
class Decoding:
    op: Op
    #: TensorFlow's name for the dtype of the result.
    dtype: str
    #: decode_raw: what to reshape to. A name stands for all the values of that context key, so
    #: ("image/shape",) may have three dimensions. Otherwise the same as `sizes`.
    shape: tuple[Dimension, ...] | None = None
    #: The shape of the result in the sample, -1 where it varies; None if its rank does.
    sizes: tuple[int, ...] | None = None
    #: For an encoded image. 0 keeps what is stored.
    channels: int | None = None
    #: The value is base64 text: either alphabet, perhaps after "data:image/...;base64,".
    base64: bool = False
    #: Whether the result is height, width and perhaps channels, and so can be resized.
    is_image: bool = False
    #: Whether its pixels are class numbers, which must not be blended or scaled.
    mask: bool = False
    #: Whether the dtype is a guess.
    guess: bool = False
    #: What raw bytes are wrapped in.
    packing: str = ""
    #: Whether some of the images have a palette, whose colours TensorFlow would give.
    has_palette: bool = False


def decoding(description: Description, key: FeatureKey) -> Decoding | None:
    """None for a key that needs no decoding, or where nothing but a guess says how."""
    meaning = description.meaning(key)
    if meaning is None:
        return None
    sizes, is_mask = meaning.shape, bool(meaning.mask) or description[key].role == "mask"
    if meaning.kind == "image":
        if not meaning.format and not description[key].is_declared("content"):
            # Only its name suggests a picture.
            return None
        height, width, channels = sizes or (-1, -1, -1)
        op = _IMAGE_OPS.get(meaning.format, "decode_image")
        modes = set(meaning.detail.split("/"))
        # TensorFlow reads grey only from JPEG and PNG, and grey with alpha only as colour.
        if channels not in (1, 3, 4) or op == "decode_image" or "CMYK" in modes:
            channels = 3
        has_palette = op == "decode_png" and "P" in modes
        if has_palette and is_mask:
            channels, has_palette = (1, True) if modes <= {"P", "L"} else (channels, False)
        sizes = (height, width, channels)
        dtype = meaning.dtype if op == "decode_png" and meaning.dtype else "uint8"
        found = Decoding(op, dtype, sizes, sizes, channels, meaning.base64, True, is_mask)
        return replace(found, has_palette=has_palette)
    if meaning.kind not in ("raw", "tensor") or meaning.dtype is None:
        return None
    if not meaning.may_be_decoded:
        return None
    rank = len(sizes or ())
    channels_last = rank == 3 and sizes is not None and not (sizes[0] in (1, 3) and sizes[2] > 4)
    return Decoding(
        "decode_raw" if meaning.kind == "raw" else "parse_tensor",
        meaning.dtype,
        meaning.shape_from or sizes,
        sizes,
        is_image=meaning.is_picture and (rank == 2 or channels_last),
        mask=is_mask,
        guess=meaning.guess,
        packing=meaning.packing,
    )

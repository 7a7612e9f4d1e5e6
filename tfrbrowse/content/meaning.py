"""What one value, or all the values of a key, mean."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

Kind = Literal[
    "image",  # An encoded picture.
    "raw",  # Bytes for decode_raw.
    "tensor",  # From serialize_tensor.
    "array",  # A list of numbers that has a shape.
    "audio",
    "json",
    "text",
    "example",  # An Example or a SequenceExample inside bytes.
    "message",
    "tokens",
    "classes",
    "plain",  # Numbers or bytes, and nothing more.
]

#: The dtypes of raw bytes, with their struct codes.
RAW_DTYPES = {
    "uint8": "B",
    "int8": "b",
    "uint16": "H",
    "int16": "h",
    "uint32": "I",
    "int32": "i",
    "uint64": "Q",
    "int64": "q",
    "float16": "e",
    "float32": "f",
    "float64": "d",
    "bool": "?",
}

#: Grey, colour, and colour with alpha.
CHANNEL_COUNTS = (1, 3, 4)
_TOO_FEW_PIXELS = range(4)

#: A name stands for all the values of that context key.
Dimension = int | str


@dataclass(frozen=True)
class Meaning:
    kind: Kind
    #: JPEG, WAV, or the full name of a message type. Several are joined by "/".
    format: str = ""
    dtype: str | None = None
    #: -1 where a size is unknown or varies. For an image: height, width, channels.
    shape: tuple[int, ...] | None = None
    #: The shape as each record states it, where records do.
    shape_from: tuple[Dimension, ...] | None = None
    #: An image's Pillow mode (several are joined by "/"), or the rate and length of a sound.
    detail: str = ""
    base64: bool = False
    #: Whether an image's pixels are class numbers. None where a declaration leaves that open.
    mask: bool | None = False
    #: Whether a text is made of sentences, rather than a name or a code.
    prose: bool = False
    guess: bool = False
    #: Whether a guess of float16 has nothing to speak for it over 16-bit integers.
    undecided: bool = False
    #: Class names by number.
    names: tuple[str, ...] = ()
    #: Why this value is not what its key should hold.
    problem: str = ""
    #: What raw bytes are wrapped in, "zlib" or "PNG", if anything. `raw.unpacked` takes it off.
    packing: str = ""

    @property
    def may_be_decoded(self) -> bool:
        """Whether output may rest on it. A guess needs at least a shape that the record states."""
        return not self.guess or (bool(self.shape_from) and not self.undecided)

    @property
    def is_picture(self) -> bool:
        if self.kind == "image":
            return True
        return self.kind in ("raw", "tensor", "array") and self._has_pixel_shape

    @property
    def _has_pixel_shape(self) -> bool:
        """-1 stands for any size, so it is never too small."""
        shape = self.shape or ()
        if self.dtype in ("string", None) or len(shape) < 2 or shape[1] in _TOO_FEW_PIXELS:
            return False
        if len(shape) == 2:
            # A matrix of floats is a picture only if the record gives it a height and a width.
            is_meant = self.mask or self.dtype == "uint8" or len(self.shape_from or ()) == 2
            return is_meant and shape[0] not in _TOO_FEW_PIXELS
        if len(shape) == 3:
            has_channels_first = shape[0] in (1, 3)
            return self.dtype == "uint8" or shape[2] in CHANNEL_COUNTS or has_channels_first
        # Four dimensions are the frames of a video.
        return len(shape) == 4 and shape[3] in CHANNEL_COUNTS

    @property
    def could_be_mask(self) -> bool:
        """Whether it is one plane of whole numbers, stored without loss."""
        shape = self.shape or ()
        is_one_plane = len(shape) == 2 or shape[2:] == (1,) or self.detail == "P"
        return is_one_plane and "int" in (self.dtype or "") and self.format != "JPEG"

    def with_renamed_keys(self, names: Mapping[str, str]) -> "Meaning":
        """After the keys that state its shape were renamed."""
        if not self.shape_from:
            return self
        sizes = (
            names.get(size, size) if isinstance(size, str) else size for size in self.shape_from
        )
        return replace(self, shape_from=tuple(sizes))

    def class_name(self, number: int) -> str | None:
        return (self.names[number] or None) if 0 <= number < len(self.names) else None


def shape_text(shape: tuple[Dimension, ...] | None) -> str:
    if shape is None:
        return ""
    return "[" + ",".join("?" if size == -1 else str(size) for size in shape) + "]"

"""What the values of a key decode to: numbers, or the looks of pictures and masks.

Several checks need the same decoding, so each is done once for a chunk, through `View.once`.
"""

import io
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tfrbrowse.codec import arrays
from tfrbrowse.codec.unpacking import stated_shapes, unpack, with_shape
from tfrbrowse.content.kinds import audio, images
from tfrbrowse.content.meaning import Meaning
from tfrbrowse.errors import DataError
from tfrbrowse.pipeline.similarity import pictures as similar
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.summaries.view import Values, View

if TYPE_CHECKING:
    from PIL.Image import Image

#: The kinds of bytes that hold numbers.
NUMBER_KINDS = ("raw", "tensor", "audio")
SIDE = similar.SIDE
MOST_VALUES = 1 << 20
_EXIF_ORIENTATION = 0x0112
#: Compression can make the levels of a picture of one colour differ by this much.
_BLANK_RANGE = 3
_MIDDLE_GREY = 128
#: The marker that ends a JPEG, and bytes that are no marker.
_JPEG_END, _MORE_DATA = b"\xff\xd9", bytes(range(1, 255))
#: Texture is judged on at most this many rows and columns in the middle of a picture.
_TEXTURE_SIDE = 128


def numbers_in(view: View, key: FeatureKey, meaning: Meaning | None) -> Values | None:
    """A key's numbers, whether it lists them or holds them in bytes. Broken values give none."""
    if meaning is None or meaning.kind not in NUMBER_KINDS:
        return view.values(key, "float", "int64")
    return view.once(_NumberDecoder(meaning), key)


def leading(values: Values | None) -> Values | None:
    """The start of each list, so that one huge record costs no more memory."""
    if not values or len(values.data) <= MOST_VALUES:
        return values
    counts = np.minimum(np.diff(values.offsets), MOST_VALUES)
    if counts.sum() == len(values.data):
        return values
    data = values.data[arrays.runs(values.offsets[:-1], counts)]
    return Values(data, values.holders, arrays.offsets_of(counts))


def count_in_lists(is_counted: np.ndarray, values: Values) -> np.ndarray:
    """For each list, how many of its values are counted. It makes no copy of them."""
    counts, is_filled = np.zeros(len(values.holders), np.int64), np.diff(values.offsets) > 0
    counts[is_filled] = np.add.reduceat(is_counted, values.offsets[:-1][is_filled], dtype=np.int32)
    return counts


@dataclass(frozen=True)
class _NumberDecoder:
    meaning: Meaning

    def __call__(self, view: View, key: FeatureKey) -> Values | None:
        stored = view.values(key, "bytes")
        if not stored or not len(stored.data):
            return None
        if self.meaning.kind == "raw" and not self.meaning.packing:
            data, bounds = arrays.binary_parts(stored.data)
            dtype = np.dtype(self.meaning.dtype or "uint8")
            if not (bounds % dtype.itemsize).any():
                offsets = bounds[stored.offsets] // dtype.itemsize
                return Values(data.view(dtype), stored.holders, offsets)
        decoded = [self._decode(value) for value in stored.data.to_pylist()]
        bounds = arrays.offsets_of(np.array([len(numbers) for numbers in decoded]))
        return Values(np.concatenate(decoded), stored.holders, bounds[stored.offsets])

    def _decode(self, value: bytes) -> np.ndarray:
        try:
            if self.meaning.kind == "audio":
                numbers = audio.samples(value)[:, 0]
            else:
                numbers = unpack(with_shape(self.meaning, None), value).ravel()
        except DataError:
            return np.zeros(0, np.uint8)
        return numbers if numbers.dtype.kind in "biuf" else np.zeros(0, np.uint8)


class PictureHeader(NamedTuple):
    """What an encoded picture says of itself."""

    row: int
    #: Its place among the frames of its record.
    frame: int
    value: bytes
    problem: str
    is_base64: bool = False
    dtype: str | None = None
    format: str = ""
    height: int = 0
    width: int = 0
    channels: int = 0


def headers_of(view: View, key: FeatureKey) -> list[PictureHeader]:
    return view.once(_read_headers, key)


def _read_headers(view: View, key: FeatureKey) -> list[PictureHeader]:
    headers: list[PictureHeader] = []
    for row, frame, value in each_bytes(view, key):
        if meaning := images.image_meaning(value):
            details = meaning.problem, meaning.base64, meaning.dtype, meaning.format
            headers.append(PictureHeader(row, frame, value, *details, *(meaning.shape or ())))
        else:
            headers.append(PictureHeader(row, frame, value, images.not_an_image(value)))
    return headers


def each_bytes(view: View, key: FeatureKey) -> Iterator[tuple[int, int, bytes]]:
    """Each bytes value, after its row and its place in that row."""
    if values := view.values(key, "bytes"):
        places = np.arange(len(values.rows)) - values.rows.searchsorted(values.rows)
        yield from zip(values.rows.tolist(), places.tolist(), values.data.to_pylist(), strict=True)


class Look(NamedTuple):
    """What a quick decoding shows of one picture or mask."""

    row: int
    height: int = 0
    width: int = 0
    #: Why it cannot be decoded, where its header was sound.
    problem: str = ""
    #: SIDE by SIDE: levels of red, green and blue, or for a mask its class numbers.
    thumbnail: np.ndarray | None = None
    #: For the search for near copies.
    signature: bytes = b""
    #: The mean change of level to the next pixel across, plus that to the next one down.
    roughness: float = math.nan
    #: The share of the rows or columns that are all of one level.
    plain_share: float = math.nan
    is_blank: bool = False
    is_turned: bool = False
    is_cut: bool = False
    #: For a mask: how many pixels each value has, and the share of its edges that are gradual.
    pixel_counts: dict[int, int] | None = None
    blended_share: float = 0.0


def looks_of(view: View, key: FeatureKey, meaning: Meaning | None, is_mask: bool) -> list[Look]:
    """One for each picture that the key holds. For encoded ones, one for each of `headers_of`."""
    return view.once(_LookDecoder(meaning or Meaning("image"), is_mask), key)


@dataclass(frozen=True)
class _LookDecoder:
    meaning: Meaning
    is_mask: bool

    def __call__(self, view: View, key: FeatureKey) -> list[Look]:
        if self.meaning.kind == "image":
            return [self._of_encoded(header) for header in headers_of(view, key)]
        return [
            self._of_array(row, frame if frame.shape[2] in (1, 3, 4) else frame[..., :1])
            for row, frame in array_frames(view, key, self.meaning)
        ]

    def _of_encoded(self, header: PictureHeader) -> Look:
        look = Look(header.row, header.height, header.width)
        if header.problem or header.width * header.height > images.MAX_PIXELS:
            return look
        try:
            small = None if self.is_mask else (similar.DECODED_SIDE, similar.DECODED_SIDE)
            image = images.load_image(header.value, small)
            if header.format == "PNG":
                _verify_checksums(header.value)
            elif header.format == "JPEG":
                _verify_end(header.value)
            turn = image.getexif().get(_EXIF_ORIENTATION, 1) if "exif" in image.info else 1
        except (DataError, OSError, SyntaxError, ValueError) as error:
            return look._replace(problem=str(error))
        look = look._replace(is_turned=turn in range(2, 9))
        if self.is_mask:
            return _mask_look(look, np.asarray(image))
        if image.mode.startswith(("I", "F")):
            return self._of_array(header.row, np.asarray(image)[..., None])
        look = _picture_look(look, image)
        if look.is_blank and image.width < header.width:
            look = look._replace(is_blank=_is_one_colour(images.load_image(header.value)))
        is_cut = header.format == "JPEG" and _ends_grey(image) and _wants_more(header.value)
        return look._replace(is_cut=is_cut)

    def _of_array(self, row: int, pixels: np.ndarray) -> Look:
        from tfrbrowse.content.kinds.pixels import array_picture

        look = Look(row, *pixels.shape[:2])
        if self.is_mask:
            return _mask_look(look, pixels)
        if pixels.dtype.kind == "i" and pixels.min() >= 0 and pixels.max() <= 255:
            pixels = pixels.astype(np.uint8)
        look = _picture_look(look, array_picture(pixels))
        return look._replace(is_blank=bool((pixels == pixels[0, 0]).all()))


def _verify_checksums(png: bytes) -> None:
    """Pillow passes over a PNG's checksums when it decodes one. TensorFlow does not."""
    from PIL.PngImagePlugin import PngImageFile

    PngImageFile(io.BytesIO(images.image_bytes(png))).verify()


def _verify_end(jpeg: bytes) -> None:
    """Pillow may do without the marker that ends a JPEG. TensorFlow does not."""
    from PIL.JpegImagePlugin import JpegImageFile

    data = images.image_bytes(jpeg)
    if data.endswith(_JPEG_END):
        return
    # Opening reads up to the picture's own data, past any thumbnail with an end of its own.
    JpegImageFile(stream := io.BytesIO(data))
    if data.find(_JPEG_END, stream.tell()) < 0:
        raise DataError("the JPEG lacks its end marker")


def _picture_look(look: Look, image: "Image") -> Look:
    encoding = similar.encoding_of(image, look.width, look.height)
    thumbnail = similar.thumbnail_of(image, look.width, look.height)
    left, top = (max(0, (side - _TEXTURE_SIDE) // 2) for side in image.size)
    grey = np.asarray(image.convert("L"))
    middle = grey[top : top + _TEXTURE_SIDE, left : left + _TEXTURE_SIDE].astype(np.int16)
    changes = np.abs(middle[1:] - middle[:-1]).sum() + np.abs(middle[:, 1:] - middle[:, :-1]).sum()
    plain_share = max(
        np.count_nonzero(grey.max(axis) - grey.min(axis) <= _BLANK_RANGE) / grey.shape[1 - axis]
        for axis in (0, 1)
    )
    return look._replace(
        thumbnail=np.asarray(thumbnail),
        signature=similar.signature_of(thumbnail, encoding),
        roughness=changes / middle.size,
        plain_share=plain_share,
        is_blank=plain_share == 1 and _is_one_colour(image),
    )


def _is_one_colour(image: "Image") -> bool:
    spread = np.diff(np.reshape(image.getextrema(), (-1, 2))).max()
    return bool(spread <= (0 if image.mode in ("P", "1") else _BLANK_RANGE))


def _ends_grey(image: "Image") -> bool:
    """A decoder fills in the middle grey where a JPEG's data ends early."""
    corner = image.getpixel((image.width - 1, image.height - 1))
    if corner not in (_MIDDLE_GREY, (_MIDDLE_GREY,) * 3):
        return False
    is_grey = (np.asarray(image) == _MIDDLE_GREY).reshape(image.height, -1).all(axis=1)
    return bool(is_grey[-1] and not is_grey[0])


def _wants_more(jpeg: bytes) -> bool:
    """Tells lost data from grey padding: only a cut picture changes if more data comes first."""
    data = images.image_bytes(jpeg)
    end = data.rfind(_JPEG_END)
    try:
        longer = images.load_image(data[:end] + _MORE_DATA + data[end:])
        return longer.tobytes() != images.load_image(data).tobytes()
    except DataError:
        return True


def _classes_of(pixels: np.ndarray) -> np.ndarray:
    classes = (np.nan_to_num(pixels) if pixels.dtype.kind == "f" else pixels).astype(np.int32)
    if classes.ndim == 3:
        # A mask in colours has one number for each colour. A grey one has its level.
        colours = classes[..., :3]
        is_grey = (colours == colours[..., :1]).all()
        classes = colours[..., 0] if is_grey else colours @ 256 ** np.arange(colours.shape[2])
    return classes


def class_counts(pixels: np.ndarray) -> dict[int, int]:
    """How many pixels of a mask each class has."""
    # Most pixels equal the one before, so the values are counted by runs.
    flat = _classes_of(pixels).ravel()
    starts = np.flatnonzero(np.append(True, flat[1:] != flat[:-1]))
    values, of_run = np.unique(flat[starts], return_inverse=True)
    counts = np.bincount(of_run, np.diff(starts, append=len(flat))).astype(np.int64)
    return dict(zip(values.tolist(), counts.tolist(), strict=True))


def _mask_look(look: Look, pixels: np.ndarray) -> Look:
    classes = _classes_of(pixels)
    left, middle, right = classes[:, :-2], classes[:, 1:-1], classes[:, 2:]
    is_between = ((left < middle) & (middle < right)) | ((left > middle) & (middle > right))
    rows, columns = ((2 * np.arange(SIDE) + 1) * size // (2 * SIDE) for size in classes.shape)
    return look._replace(
        thumbnail=classes[np.ix_(rows, columns)],
        pixel_counts=class_counts(classes),
        blended_share=np.count_nonzero(is_between) / max(1, int((left != middle).sum())),
    )


def array_frames(view: View, key: FeatureKey, meaning: Meaning) -> Iterator[tuple[int, np.ndarray]]:
    """The row and the pixels of each picture that is stored as plain numbers."""
    from tfrbrowse.content.kinds.pixels import channels_last

    numbers = numbers_in(view, key, meaning)
    if not numbers:
        return
    shapes = stated_shapes(meaning, view.batch)
    for place, row in enumerate(numbers.holders.tolist()):
        shape = list(shapes[row] or ())[-3:]
        if len(shape) == 3 and shape[0] == -1:
            shape = shape[1:]
        pixels = numbers.data[numbers.offsets[place] : numbers.offsets[place + 1]]
        if len(shape) > 1 and min(shape) > 0 and not len(pixels) % math.prod(shape):
            for frame in pixels.reshape(-1, *shape):
                yield row, channels_last(frame)

"""An annotated picture as an Example."""

import hashlib
import io
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tfrbrowse.content.kinds.images import UPRIGHT, Header, header_of
from tfrbrowse.errors import os_cause
from tfrbrowse.records.record import Dtype, Feature, example
from tfrbrowse.storage.tfrecord.scanning import Damage

ENCODED, FILENAME, SOURCE_ID = "image/encoded", "image/filename", "image/source_id"
WIDTH, HEIGHT, FORMAT, SHA256 = "image/width", "image/height", "image/format", "image/key/sha256"
OBJECT = "image/object/"
LABEL, TEXT = f"{OBJECT}class/label", f"{OBJECT}class/text"
SIDES = tuple(f"{OBJECT}bbox/{side}" for side in ("xmin", "ymin", "xmax", "ymax"))

#: The Pillow modes that PNG holds without loss, and the bits of each sample.
_PNG_MODES = {"1": 1, "L": 8, "LA": 8, "P": 8, "RGB": 8, "RGBA": 8, "I;16": 16}
_TIFF_BITS_PER_SAMPLE = 258


class _Turn(NamedTuple):
    """How a point of the upright picture is found among the stored pixels, in this order."""

    swaps_axes: bool
    mirrors_x: bool
    mirrors_y: bool


#: By EXIF orientation.
_TURNS = {
    1: _Turn(False, False, False),
    2: _Turn(False, True, False),
    3: _Turn(False, True, True),
    4: _Turn(False, False, True),
    5: _Turn(True, False, False),
    6: _Turn(True, False, True),
    7: _Turn(True, True, True),
    8: _Turn(True, True, False),
}


class AnnotatedBox(NamedTuple):
    #: xmin, ymin, xmax and ymax: edges, where the picture starts at 0.
    sides: Sequence[float]
    label: int
    text: str
    #: A value for each of the picture's `extras`.
    extras: tuple[float | str, ...] = ()


class AnnotatedPicture(NamedTuple):
    #: The annotation, for messages.
    origin: str
    path: str
    filename: str
    source_id: str
    boxes: list[AnnotatedBox]
    #: The width and height that the annotation gives, with None for what it does not say.
    size: tuple[float | None, float | None] = (None, None)
    #: Whether the sides are pixels, or fractions already.
    in_pixels: bool = True
    #: More keys under image/object/.
    extras: Mapping[str, Dtype] = {}


def fault(origin: str, cause: object) -> Damage:
    return Damage(0, 0, f"{origin}: {cause}" if origin else str(cause))


def example_of(
    picture: AnnotatedPicture, absolute_path: str, boxes_on: str | None
) -> bytes | Damage:
    """The boxes come out as fractions of the stored pixels, which are what TensorFlow decodes."""
    try:
        with open(absolute_path, "rb") as stream:
            data = stream.read()
        header = header_of(data)
        if header is None or not all(header.size):
            raise ValueError(f"{picture.path} is no image that can be read")
        if header.format == "tiff":
            data, header = _tiff_as_png(data, header, picture.path), header._replace(format="png")
        turn = _turn_of_boxes(picture, header, boxes_on)
    except OSError as error:
        return fault(picture.origin, f"{picture.path}: {os_cause(error)}")
    except ValueError as error:
        return fault(picture.origin, error)

    boxes = picture.boxes
    scale = _annotated_size(header, turn) if picture.in_pixels else (1, 1)
    fractions = [_stored_sides(box.sides, scale, turn) for box in boxes]
    features = {
        ENCODED: Feature("bytes", [data]),
        FORMAT: _texts([header.format]),
        FILENAME: _texts([picture.filename]),
        SOURCE_ID: _texts([picture.source_id]),
        SHA256: _texts([hashlib.sha256(data).hexdigest()]),
        WIDTH: Feature("int64", [header.size[0]]),
        HEIGHT: Feature("int64", [header.size[1]]),
        LABEL: Feature("int64", [box.label for box in boxes]),
        TEXT: _texts([box.text for box in boxes]),
    }
    for side, key in enumerate(SIDES):
        features[key] = Feature("float", [sides[side] for sides in fractions])
    for place, (name, dtype) in enumerate(picture.extras.items()):
        values = [box.extras[place] for box in boxes]
        features[OBJECT + name] = _texts(values) if dtype == "bytes" else Feature(dtype, values)
    return example(features)


def _turn_of_boxes(picture: AnnotatedPicture, header: Header, boxes_on: str | None) -> _Turn:
    """Some labelling tools obey the EXIF tag and some do not. The stated size may tell which."""
    turns = {"stored": _TURNS[UPRIGHT], "upright": _TURNS[header.orientation]}
    possible = [turns[boxes_on]] if boxes_on else list(dict.fromkeys(turns.values()))
    fitting = [turn for turn in possible if _fits(picture.size, _annotated_size(header, turn))]
    if not fitting:
        stated = "x".join(f"{side:g}" if side else "?" for side in picture.size)
        width, height = _annotated_size(header, possible[0])
        raise ValueError(f"the size is given as {stated}, but {picture.path} is {width}x{height}")
    if len(fitting) > 1 and picture.boxes:
        raise ValueError(
            f"{picture.path} is turned by its EXIF tag, which TensorFlow ignores; say how the "
            "labelling tool showed it with --boxes-on upright or --boxes-on stored"
        )
    return fitting[0]


def _annotated_size(header: Header, turn: _Turn) -> tuple[int, int]:
    width, height = header.size
    return (height, width) if turn.swaps_axes else (width, height)


def _fits(stated: tuple[float | None, float | None], real: tuple[int, int]) -> bool:
    return all(said in (None, side) for said, side in zip(stated, real, strict=True))


def _stored_sides(sides: Sequence[float], size: tuple[int, int], turn: _Turn) -> list[float]:
    width, height = size
    xs, ys = (sides[0] / width, sides[2] / width), (sides[1] / height, sides[3] / height)
    if turn.swaps_axes:
        xs, ys = ys, xs
    if turn.mirrors_x:
        xs = 1 - xs[1], 1 - xs[0]
    if turn.mirrors_y:
        ys = 1 - ys[1], 1 - ys[0]
    return [xs[0], ys[0], xs[1], ys[1]]


def _tiff_as_png(data: bytes, header: Header, path: str) -> bytes:
    from PIL import Image

    image = Image.open(io.BytesIO(data), formats=["TIFF"])
    # Pillow reads 16-bit colour as 8 bits, and the first page alone.
    bits = max(getattr(image, "tag_v2", {}).get(_TIFF_BITS_PER_SAMPLE, (1,)))
    is_plain = getattr(image, "n_frames", 1) == 1 and header.orientation == UPRIGHT
    if not is_plain or bits > _PNG_MODES.get(image.mode, 0):
        raise ValueError(
            f"{path} is a TIFF, which TensorFlow cannot read, and its pages, turn or samples do "
            "not go into a PNG unchanged; save it as PNG or JPEG yourself"
        )
    png = io.BytesIO()
    image.save(png, "PNG")
    return png.getvalue()


def _texts(texts: Sequence[object]) -> Feature:
    return Feature("bytes", [str(text).encode(errors="backslashreplace") for text in texts])

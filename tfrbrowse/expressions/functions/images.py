"""Functions of pictures: encoded images, raw pixels, tensors, and lists of numbers with a shape.

A function only notes its change. The picture is decoded when its bytes are needed, one picture at
a time, so nested functions encode it once, and one that needs no change keeps its bytes.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tfrbrowse.codec import unpacking
from tfrbrowse.content.kinds import images
from tfrbrowse.content.meaning import Meaning
from tfrbrowse.description.key import KeyDescription
from tfrbrowse.errors import DataError
from tfrbrowse.expressions import shapes
from tfrbrowse.expressions.functions import pixels
from tfrbrowse.expressions.functions.pixels import Picture
from tfrbrowse.expressions.functions.texts import expect_text
from tfrbrowse.expressions.syntax import ExpressionError
from tfrbrowse.expressions.values import NUMBERS, Mismatch, Unfit, Values

#: That of tf.io.encode_jpeg.
_QUALITY = 95
_METHODS = ("bilinear", "nearest", "bicubic", "lanczos")
_ANY_IMAGE = Meaning("image", shape=(-1, -1, -1))


@dataclass(frozen=True, eq=False)
class _Pending:
    """A picture as it is stored, and what is to be done to it."""

    stored: bytes | np.ndarray
    #: How its bytes are packed, unless they are an image file.
    packing: Meaning | None = None
    #: Each gives back the very picture that it was given, if it has nothing to do.
    changes: tuple[Callable[[Picture], Picture], ...] = ()

    def load(self) -> Picture:
        if isinstance(self.stored, np.ndarray):
            return Picture(self.stored)
        if self.packing:
            return Picture(shapes.unpack(self.packing, self.stored))
        return pixels.decoded(images.image_bytes(self.stored))


def pictures(values: Values) -> Values:
    """With one item for each picture. Every function below takes its first argument so."""
    if values.kind == "image":
        return values
    known = values.meaning or KeyDescription()
    if values.kind in NUMBERS and values.row_shape:
        return _of_numbers(values, known)
    expect_text(values)
    packing = unpacking.packed_content(known)
    if known.kind == "raw" and not packing:
        advice = "Say their type, as in --as 'KEY=raw:uint8[28,28,3]'"
        raise Mismatch(f"needs a picture, and has bytes whose type is only guessed. {advice}")
    content = known.content if packing or known.kind == "image" else _ANY_IMAGE
    pending = values.each("image", lambda value: _Pending(value, packing))
    return replace(pending, meaning=replace(known, content=content))


def resize(values: Values, height: Values, width: Values, method: Values | None = None) -> Values:
    if {height.kind, width.kind} - {"int64", None}:
        raise Mismatch("needs integers for the height and the width. Write round(...)")
    size = [side.literal if isinstance(side.literal, int) else None for side in (height, width)]
    if any(side is not None and side < 1 for side in size):
        raise ExpressionError("resize needs a height and a width of at least 1.")
    name = "nearest" if _is_mask(values) else "bilinear"
    if method:
        name = method.literal.decode(errors="replace") if isinstance(method.literal, bytes) else ""
    if name not in _METHODS:
        raise ExpressionError(f"resize knows the methods {', '.join(_METHODS)}.")
    shape = list(_content(values).shape or ())
    if len(shape) >= 2:
        axis = 0 if _content(values).kind == "image" else pixels.row_axis(tuple(shape))
        shape[axis : axis + 2] = [side or -1 for side in size]
    changed = _changed(partial(pixels.resized, name), values, height, width)
    return _described(changed, shape=tuple(shape) or None, shape_from=None)


def in_mode(mode: str, values: Values) -> Values:
    """As "RGB" or "L". Raw pixels become an image file."""
    shape = (*_file_shape(_content(values))[:2], len(mode))
    changed = _changed(partial(pixels.in_mode, mode), values)
    formats = _content(values).format if _content(values).kind == "image" else "PNG"
    content = Meaning("image", formats, "uint8", shape, detail=mode)
    return replace(changed, meaning=replace(_known(values), content=content))


def upright(values: Values) -> Values:
    content = _content(values)
    if content.kind != "image":
        return values
    height, width, channels = content.shape or (-1, -1, -1)
    side = height if height == width else -1
    return _described(_changed(pixels.upright, values), shape=(side, side, channels))


def finished(values: Values) -> Values:
    """Stored as it was before. Of image files, a JPEG stays one and the rest become PNG."""
    content = _content(values)
    if content.kind == "image":
        return encoded(None, values)
    if content.kind != "array":
        return replace(values.each("bytes", _packed_again), meaning=values.meaning)
    shape = content.shape or ()
    arrays = values.each("objects", lambda pending: _with_changes(pending, pending.load()).pixels)
    numbers = shapes.flattened(arrays, shapes.number_kind(content.dtype or ""))
    if values.rows == 1:
        rows, row_shape = (None if shape[0] == -1 else shape[0]), shape[1:]
    else:
        rows, row_shape = None, shape
    known = replace(_known(values), content=None)
    return replace(numbers, rows=rows, row_shape=row_shape, origins=values.origins, meaning=known)


def encoded(format: str | None, values: Values, quality: Values | None = None) -> Values:
    written = quality.literal if quality and isinstance(quality.literal, int) else None
    if quality and written not in range(1, 101):
        raise ExpressionError("jpeg needs a quality from 1 to 100, as in jpeg(image, 90).")
    if _is_mask(values):
        if format == "JPEG":
            raise ExpressionError("a JPEG would change the classes in a mask. Write png(...).")
        encode = partial(_encoded, format, None, keeps_jpeg=False)
    else:
        encode = partial(_encoded, format, written, keeps_jpeg=True)
    known = replace(_known(values), content=_encoded_content(_content(values), format))
    return replace(values.each("bytes", encode), meaning=known)


def measure(side: int, values: Values) -> Values:
    """0 is the height, 1 the width and 2 the channels."""

    def size(pending: _Pending) -> int:
        if isinstance(pending.stored, bytes) and not (pending.packing or pending.changes):
            return (_header(pending.stored).shape or ())[side]
        picture = _with_changes(pending, _loaded(pending))
        shape = picture.pixels.shape
        height, width, channels = (*shape, 1)[:3] if picture.is_from_file else _as_in_file(shape)
        return (height, width, 3 if picture.palette else channels)[side]

    return values.each("int64", size)


def format_of(values: Values) -> Values:
    files = finished(values)
    expect_text(files)
    return files.each("bytes", lambda value: _header(value).format.lower().encode())


def _of_numbers(values: Values, known: KeyDescription) -> Values:
    """A list with a fixed number of rows is one picture. In any other, each row is one."""
    is_one = values.rows is not None or len(values.row_shape) == 1
    cells = values.as_cells()
    parts = cells if is_one else shapes.by_rows(cells).as_cells()
    shape = (values.rows or -1, *values.row_shape) if is_one else values.row_shape

    def pending(start: int, end: int) -> _Pending:
        try:
            return _Pending(parts.items[start:end].reshape(shape))
        except ValueError:
            raise Unfit(f"its {end - start:,} values do not have the shape {list(shape)}") from None

    starts = Values.single("int64", parts.offsets[:-1], parts.record_gaps)
    found = starts.each("image", pending, Values.single("int64", parts.offsets[1:]))
    dtype = {"float": "float32", "double": "float64"}.get(values.kind or "", "int64")
    return replace(
        found,
        offsets=found.offsets if is_one else shapes.by_rows(cells).bounds,
        steps=values.steps,
        is_list=True,
        rows=1 if is_one else None,
        origins=values.origins,
        meaning=replace(known, content=Meaning("array", dtype=dtype, shape=shape)),
    )


def _known(values: Values) -> KeyDescription:
    return values.meaning or KeyDescription()


def _content(values: Values) -> Meaning:
    return _known(values).content or _ANY_IMAGE


def _is_mask(values: Values) -> bool:
    return _known(values).role == "mask" or bool(_content(values).mask)


def _changed(change: Callable[..., Picture], values: Values, *arguments: Values) -> Values:
    def noted(pending: _Pending, *given: int) -> _Pending:
        return replace(pending, changes=(*pending.changes, partial(change, *given)))

    return replace(values.each("image", noted, *arguments), meaning=values.meaning)


def _described(values: Values, **facts: object) -> Values:
    content = replace(_content(values), **facts)  # type: ignore[arg-type]
    return replace(values, meaning=replace(_known(values), content=content))


def _as_in_file(shape: tuple[int, ...]) -> tuple[int, int, int]:
    """The height, width and channels of an array."""
    axis = pixels.row_axis(shape)
    channels = 1 if len(shape) == 2 else shape[0 if (len(shape), axis) == (3, 1) else -1]
    return shape[axis], shape[axis + 1], channels


def _file_shape(content: Meaning) -> tuple[int, ...]:
    """Height, width and channels, as an image file of this content would have them."""
    if content.shape is None or len(content.shape) < 2:
        return (-1, -1, -1)
    return content.shape if content.kind == "image" else _as_in_file(content.shape)


def _encoded_content(content: Meaning, format: str | None) -> Meaning:
    height, width, channels = _file_shape(content)
    if format == "JPEG":
        channels = {2: 1, 4: 3}.get(channels, channels)
    elif format is None and content.format not in ("JPEG", "PNG"):
        # A picture that needs no change keeps its format, so there may be several.
        return replace(content, format="", base64=False)
    is_deep = content.dtype == "uint16" and format != "JPEG"
    return Meaning(
        "image",
        format or content.format,
        "uint16" if is_deep else "uint8",
        (height, width, channels),
        detail=content.detail if format != "JPEG" else {1: "L", 3: "RGB"}.get(channels, ""),
        mask=content.mask,
    )


def _header(value: bytes) -> Meaning:
    meaning = images.image_meaning(value)
    if meaning is None or meaning.problem:
        raise Unfit(meaning.problem if meaning else images.not_an_image(value))
    return meaning


def _loaded(pending: _Pending) -> Picture:
    try:
        return pending.load()
    except (DataError, OSError, ValueError, SyntaxError) as error:
        raise Unfit(str(error)) from error


def _with_changes(pending: _Pending, picture: Picture) -> Picture:
    for change in pending.changes:
        picture = change(picture)
    return picture


def _packed_again(pending: _Pending) -> bytes:
    assert pending.packing and isinstance(pending.stored, bytes)
    original = _loaded(pending)
    picture = _with_changes(pending, original)
    if picture is original:
        return pending.stored
    return unpacking.pack(pending.packing, picture.pixels, pending.stored)


def _encoded(
    format: str | None, quality: int | None, pending: _Pending, *, keeps_jpeg: bool
) -> bytes:
    is_file = isinstance(pending.stored, bytes) and not pending.packing
    data = images.image_bytes(pending.stored) if is_file else b""  # type: ignore[arg-type]
    if is_file and not data and format is None:
        # Robot data marks a camera that was absent with an empty value, which stays empty.
        return data
    stored_format, original = images.image_format(data), _loaded(pending)
    picture = _with_changes(pending, original)
    if is_file and picture is original and quality is None and format in (stored_format, None):
        return data
    if images.frame_count(data) > 1:
        raise Unfit("the image is animated, and all but its first frame would be lost")
    try:
        if (format or stored_format) == "JPEG" and keeps_jpeg:
            return pixels.as_jpeg(picture, quality or _QUALITY)
        return pixels.as_png(picture)
    except (OSError, ValueError, TypeError) as error:
        raise Unfit(f"the picture cannot be encoded: {error}") from error

"""--resize, and the keys that must follow any picture that was changed.

Both are made of --put stages, so they work on whatever form of picture the expressions do.
"""

import math
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial

from tfrbrowse.codec.unpacking import packed_content
from tfrbrowse.description.conventions import is_named
from tfrbrowse.description.groups import Boxes
from tfrbrowse.description.key import KeyDescription, Role
from tfrbrowse.description.model import Description
from tfrbrowse.errors import UsageError
from tfrbrowse.expressions.evaluator import PICTURE_EDITS
from tfrbrowse.expressions.functions.pixels import row_axis
from tfrbrowse.expressions.syntax import functions_in, key_source, shortened
from tfrbrowse.pipeline.stages.editing import guards
from tfrbrowse.pipeline.stages.editing.putting import Put, assignment
from tfrbrowse.pipeline.stages.key_search import KnownKeys
from tfrbrowse.records.record import FeatureKey

#: An array with a shorter side is a pose or a list of points, rather than a picture.
_SMALLEST_SIDE = 8
#: A list of up to this many numbers may be as long as a small picture by chance.
_LONGEST_EMBEDDING = 1024
_SHA256_DIGITS = 64
_DETAILS: tuple[Role, ...] = ("height", "width", "channels", "shape", "format", "checksum")


def puts_and_resizing(
    texts: Collection[str], size: str | None, is_written: Callable[[str], bool], known: KnownKeys
) -> Iterator[Put]:
    """Every --put, then --resize, then what keeps the pictures' other keys true.

    `is_written` says whether a key of that name reaches the output. It must pickle.
    """
    puts = []
    put_names = {assignment(text, known.names)[0] for text in texts}
    for text in texts:
        put = Put.plan(text, known)
        if "upright" in functions_in(put.expression.tree):
            drawn = _drawn_on(put.key, known.description, with_fractions=True)
            if left := _left_behind(drawn, put_names, is_written):
                put = replace(put, guards=(partial(guards.refuse_turn, put.key, left),))
        puts.append(put)
        yield put
    if not size and not any(map(_edits_a_picture, puts)):
        return
    before = known.description_before(puts[0]) if puts else known.description
    _refuse_stranded(puts, before, is_written)
    if size:
        _refuse_unknown_layouts(puts, before, is_written)
    yield from _following(puts, before, known)
    if size:
        before, puts = known.description, []
        settled = before.where(lambda key: key.content or key.dtype in ("int64", "float"))
        names = frozenset(key.name for key in settled)
        checks = [partial(guards.refuse_unseen_picture, names, is_written)]
        checks += [
            partial(guards.refuse_other_unit, boxes)
            for boxes in before.boxes
            if is_written(boxes.keys[0].name)
            and before[boxes.keys[0]].declared.get("unit") != "--as"
        ]
        for put in _resizing(size, known):
            puts.append(put if puts else replace(put, guards=tuple(checks)))
            yield puts[-1]
        yield from _following(puts, before, known)


def _resizing(text: str, known: KnownKeys) -> Iterator[Put]:
    """The boxes come first, while their picture still has its old size."""
    size = re.fullmatch(r"\s*([1-9]\d{0,8})\s*,\s*([1-9]\d{0,8})\s*", text)
    if not size:
        raise UsageError(f"--resize: cannot read '{text}'. Write HEIGHT,WIDTH, as in 240,320.")
    height, width = int(size[1]), int(size[2])
    description = known.description
    pictures = [key for key in description if _is_picture(key, description)]
    if not pictures and known.schema.sampled:
        raise UsageError(
            "--resize: no key holds pictures. Name one with --as, as in 'KEY=raw:uint8[28,28,3]'."
        )
    for boxes in description.boxes:
        if description[boxes.keys[0]].unit is None:
            raise UsageError(
                f"--resize: after --put, it is not known whether {boxes.keys[0].name} is in "
                "pixels. Resize in a job of its own."
            )
        yield from _scaled_boxes(boxes, boxes.picture or pictures[0], height, width, known)
    for key in pictures:
        source = f"resize({_source(key, known)}, {height}, {width})"
        yield _put(key, source, known, f"--resize {key.name}")


def _following(puts: Collection[Put], before: Description, known: KnownKeys) -> Iterator[Put]:
    """For each picture that was changed, its size, format and checksum keys, unless put too."""
    put_names = {put.key.name for put in puts}
    for picture in dict.fromkeys(
        put.key for put in puts if put.key in before and _edits_a_picture(put)
    ):
        for key in before.with_role(*_DETAILS, of=picture):
            source = _true_detail(key, picture, known)
            if source and key.name not in put_names and key.name in known.names:
                source = f"({source}) if has({_source(key, known)}) else None"
                put = _put(key, source, known, f"{key.name}, to match {picture.name}")
                yield replace(put, known=before[key], is_lenient=True)


def _refuse_stranded(
    puts: Collection[Put], before: Description, is_written: Callable[[str], bool]
) -> None:
    """Masks, and boxes in pixels, would not fit a picture that --put has resized alone."""
    put_names = {put.key.name for put in puts}
    for put in puts:
        if "resize" not in functions_in(put.expression.tree):
            continue
        drawn = _drawn_on(put.key, before, with_fractions=False)
        if left := _left_behind(drawn, put_names, is_written):
            raise UsageError(
                f"--put: {left[0].name} would no longer fit its picture. "
                "Use --resize, which changes both, or else --put or --drop it."
            )


def _drawn_on(
    picture: FeatureKey, description: Description, *, with_fractions: bool
) -> list[tuple[FeatureKey, ...]]:
    """The keys of each mask, set of boxes or list of points that goes with the picture."""
    units = ("pixel", "fraction") if with_fractions else ("pixel",)
    drawn: list[tuple[FeatureKey, ...]] = [
        boxes.keys
        for boxes in description.boxes
        if boxes.unit in units and boxes.picture == picture
    ]
    drawn += [(mask,) for mask in description.with_role("mask", of=picture)]
    if description.pictures == [picture]:
        points = description.where(lambda known: known.unit in units and known.role != "box")
        drawn += [(key,) for key in points]
    return drawn


def _left_behind(
    drawn: list[tuple[FeatureKey, ...]], put_names: set[str], is_written: Callable[[str], bool]
) -> list[FeatureKey]:
    """Those that reach the output. A --put of one side of the boxes speaks for all four."""
    unhandled = (keys for keys in drawn if put_names.isdisjoint(key.name for key in keys))
    return [key for keys in unhandled for key in keys if is_written(key.name)]


def _refuse_unknown_layouts(
    puts: Collection[Put], before: Description, is_written: Callable[[str], bool]
) -> None:
    """Nothing says which numbers of key points are x or y, or where a row of flat pixels ends."""
    put_keys = {put.key for put in puts}
    left = [key for key in before if is_written(key.name) and key not in put_keys]
    in_pixels = [key for key in left if before[key].unit == "pixel" and before[key].role != "box"]
    flat = [key for key in left if _may_be_flat_pixels(key, before)]
    if flat:
        name, cause, remedy = flat[0].name, "hold pixels", "Give its shape with --as"
    elif in_pixels:
        name, *others = (key.name for key in in_pixels)
        cause, remedy = "be in pixels", "Scale it with --put"
        if others:
            cause += f", like {shortened(', '.join(others))}"
            remedy += ", name each side of a box as in --as KEY=box:xmin"
    else:
        return
    raise UsageError(
        f"--resize: {name} seems to {cause}, and would no longer fit its picture. "
        f"{remedy}, --drop it, or keep it by --put '{name}={name}'."
    )


def _may_be_flat_pixels(key: FeatureKey, description: Description) -> bool:
    known = description[key]
    if known.kind not in (None, "raw", "array") or _is_picture(key, description):
        return False
    lengths = known.observed.lengths
    size = known.observed.typical_bytes or (lengths.high if lengths else 0)
    shapes = [_sides(description[picture]) for picture in description.pictures]
    areas = [math.prod(sides) for sides in shapes if sides and min(sides) > 0]
    fits = any(area > _LONGEST_EMBEDDING and size % area == 0 for area in areas)
    return size > _LONGEST_EMBEDDING and (fits or is_named("object_mask", key.name))


def _is_picture(key: FeatureKey, description: Description) -> bool:
    known = description[key]
    if known.kind == "image":
        return True
    shape = known.content.shape if known.dtype == "bytes" and known.content else known.shape
    if shape is None or len(shape) < 2:
        return False
    sides = shape[row_axis(shape) :][:2]
    is_stated = bool(known.content and known.content.shape_from)
    is_like_a_picture = known.is_picture and all(side >= _SMALLEST_SIDE for side in sides)
    # Such as a depth map.
    is_as_large_as_one = any(sides == _sides(description[other]) for other in description.pictures)
    is_packed_in_png = bool(known.content and known.content.packing == "PNG")
    return (
        known.role == "mask"
        or is_packed_in_png
        or (is_stated and known.is_picture)
        or is_like_a_picture
        or (is_as_large_as_one and (is_stated or -1 not in sides))
    )


def _sides(picture: KeyDescription) -> tuple[int, ...]:
    return ((picture.content and picture.content.shape) or ())[:2]


def _scaled_boxes(
    boxes: Boxes, picture: FeatureKey, height: int, width: int, known: KnownKeys
) -> Iterator[Put]:
    """Coordinates and areas that are in pixels."""
    description = known.description

    def scale(is_horizontal: bool, key: FeatureKey) -> str:
        size, function = (width, "image_width") if is_horizontal else (height, "image_height")
        return f"({size} / {_measured(function, picture, key, known)})"

    sources = {}
    for key in boxes.keys if boxes.unit == "pixel" else ():
        factors = [scale(boxes.is_horizontal(name), key) for name in description[key].coordinates]
        factor = factors[0] if len(factors) == 1 else f"concat({', '.join(factors)})"
        sources[key] = f"{_source(key, known)} * {factor}"
    for key in description.where(lambda other: boxes.group and other.group == boxes.group):
        if is_named("area", key.name) and description[key].dtype != "bytes":
            # COCO counts an area in pixels even beside boxes in fractions. A fraction stays.
            area = _source(key, known)
            scaled = f"{area} * {scale(True, key)} * {scale(False, key)}"
            sources[key] = f"{scaled} if any({area} > 1) else {area}"
    for key, source in sources.items():
        source = f"round({source})" if description[key].dtype == "int64" else source
        yield replace(_put(key, source, known, f"--resize {key.name}"), known=description[key])


def _edits_a_picture(put: Put) -> bool:
    return not functions_in(put.expression.tree).isdisjoint(PICTURE_EDITS)


def _true_detail(key: FeatureKey, picture: FeatureKey, known: KnownKeys) -> str | None:
    """An expression for what the key should now say of its picture."""
    role, own, image = known.description[key].role, _source(key, known), _source(picture, known)
    if role in ("height", "width", "channels"):
        return _measured(f"image_{role}", picture, key, known)
    if role == "shape":
        return _true_shape(key, picture, known)
    is_encoded = known.description[picture].kind == "image"
    if role == "format" and is_encoded:
        first = "[0][0]" if picture.section == "sequence" else "[0]"
        format = f"image_format({image}{'' if _runs_beside(key, picture, known) else first})"
        return f'{own} if replace(lower({own}), "jpg", "jpeg") == {format} else {format}'
    if role == "checksum" and _runs_beside(key, picture, known):
        return f"sha256({image}) if size({own}) == {_SHA256_DIGITS} else {own}"
    return None


def _true_shape(key: FeatureKey, picture: FeatureKey, known: KnownKeys) -> str:
    described = known.description[picture]
    content = packed_content(described)
    shape = content.shape if content else described.shape
    if described.kind != "image" and shape and -1 not in shape:
        return str(list(shape))
    functions = "image_height", "image_width", "image_channels"
    sizes = ", ".join(_measured(function, picture, key, known) for function in functions)
    return f"concat({sizes})[:size({_source(key, known)})]"


def _measured(function: str, picture: FeatureKey, key: FeatureKey, known: KnownKeys) -> str:
    """A size of each picture, or one for them all where `key` has no value for each."""
    each = f"{function}({_source(picture, known)})"
    is_packed_box = len(known.description[key].coordinates) > 1
    return each if _runs_beside(key, picture, known) and not is_packed_box else f"max({each})"


def _runs_beside(key: FeatureKey, picture: FeatureKey, known: KnownKeys) -> bool:
    ours, theirs = known.description[key], known.description[picture]
    is_single = not theirs.group and known.schema.context[picture.name].lengths in ((0, 1), (1, 1))
    return is_single or (ours.group is not None and ours.group == theirs.group)


def _source(key: FeatureKey, known: KnownKeys) -> str:
    is_hidden = key.section == "sequence" and key.name in known.schema.context
    return f"steps({key_source(key.name)})" if is_hidden else key_source(key.name)


def _put(key: FeatureKey, source: str, known: KnownKeys, title: str) -> Put:
    return Put.of(key.name, known.parsed(source, title), known, title, title)

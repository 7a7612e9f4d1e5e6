"""Encoded pictures and masks: unreadable, blank, or unlike their keys and the other pictures."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tfrbrowse.checks.check import Check, Mark, Subject, fault
from tfrbrowse.content.kinds import images, raw
from tfrbrowse.display.values import counted
from tfrbrowse.expressions.syntax import key_source
from tfrbrowse.findings import Fault, Finding
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.summaries.pictures import Header, Pixels, headers, pixels, sampled_headers
from tfrbrowse.summaries.roles import Roles
from tfrbrowse.summaries.summary import Summary
from tfrbrowse.summaries.view import NO_ROWS, View

EMPTY = fault("image_empty", "error", "Decoding it stops training.", proven=True)
UNDECODABLE = fault("image_undecodable", "error", "Decoding it stops training.", proven=True)
HUGE = fault("image_huge", "error", "Decoding it can exhaust memory. It was not tried.")
BLANK = fault("image_blank", "warning", "It shows nothing of what its label says.")
CUT = fault("image_cut", "warning", "A part of it is lost, with no error when it is decoded.")
TURNED = fault(
    "image_exif", "warning", "Viewers turn it and TensorFlow does not, so labels may not fit."
)
_UNREAD = "image_empty image_undecodable image_huge"
SIZE = fault(
    "image_size_mismatch",
    "error",
    "Reshapes fail, and boxes scale wrongly.",
    _UNREAD + " image_exif",
    proven=True,
)
FORMAT = fault("image_format", "warning", "A decoder for one format may refuse it.", _UNREAD)
CHANNELS = fault(
    "image_channels",
    "warning",
    "Unless forced to one depth, it fails to batch.",
    _UNREAD + " image_blank",
)
ODD_SIZE = fault(
    "image_odd_size",
    "warning",
    "Unless resized, it fails to batch; if tiny, it shows nothing.",
    _UNREAD + " image_exif image_blank *near_duplicates near_leak",
)
MASK_SIZE = fault(
    "mask_size_mismatch",
    "error",
    "Pixels get the classes of other pixels.",
    _UNREAD + " image_exif",
)

_SPELLINGS = {b"jpg": "JPEG", **{name.lower().encode(): name for name in images.EXTENSIONS}}


def stated_keys(roles: Roles) -> dict[FeatureKey, list[FeatureKey]]:
    """For each picture, the keys of its height, width and perhaps channels; or of its shape."""
    found: dict[FeatureKey, list[FeatureKey]] = {}
    for key in sorted(roles.pictures, key=lambda key: key.name != "image/encoded"):
        shapes = (raw.stated_shape(record, key.name) for record in roles.studied)
        keys = [FeatureKey("context", str(name)) for name in next(filter(None, shapes), ())]
        if keys and keys not in found.values() and "thumb" not in key.name.lower():
            found[key] = keys
    return found


class StatedSizes(Check):
    """Needs only the headers."""

    def __init__(self, subject: Subject) -> None:
        self.stated = stated_keys(subject.roles)

    def look(self, view: View) -> Iterator[Mark]:
        for key, sides in self.stated.items():
            heights, widths = _stated(view, sides)[:2]
            put: tuple[str, ...] = ()
            if len(sides) > 1 and key.section == "context":
                put = tuple(
                    f"{key_source(side.name)}=image_{name}({key_source(key.name)})"
                    for side, name in zip(sides, ("height", "width"), strict=False)
                )
            counts = view.counts(key)
            for one in view.once(headers, key):
                height, width = heights[one.row], widths[one.row]
                is_known = not (one.problem or np.isnan(height + width))
                if is_known and (height, width) != (one.height, one.width):
                    cause = f"it is {one.width}x{one.height}, which disagrees with the stored "
                    cause += f"width and height, {width:.0f}x{height:.0f}"
                    own = put if counts[one.row] == 1 else ()
                    yield Mark(SIZE, (key, *sides[:2]), [one.row], cause, own)


def _stated(view: View, sides: list[FeatureKey]) -> list[np.ndarray]:
    """The height, width and channels that each row states, or NaN."""
    found = [view.singles(side, "int64") for side in sides] if len(sides) > 1 else []
    found += [np.full(view.size, np.nan) for _ in range(3 - len(found))]
    if len(sides) == 1 and (shapes := view.values(sides[0], "int64")):
        for axis, numbers in enumerate(found):
            fits = np.isin(np.diff(shapes.offsets), (3, 2) if axis < 2 else 3)
            numbers[shapes.holders[fits]] = shapes.data[shapes.offsets[:-1][fits] + axis]
    return found


class _Usual(NamedTuple):
    """What nearly all of a key's pictures have. None where they vary."""

    format: str | None
    channels: int | None
    size: tuple[int, int] | None
    #: The median of the shorter sides.
    side: float
    format_key: FeatureKey | None
    is_base64: bool


def _usual(roles: Roles, key: FeatureKey) -> _Usual:
    sample = [one for one in sampled_headers(roles, key) if not one.problem]

    def nearly_all(share: float, values: Iterator[Any]) -> Any:
        common = Counter(values).most_common(1)
        return common[0][0] if common and common[0][1] >= max(4, share * len(sample)) else None

    stem = re.sub(r"[/_](encoded|raw|bytes)$", "", key.name)
    named = (FeatureKey("context", name) for name in (f"{stem}/format", f"{stem}_format", "format"))
    return _Usual(
        nearly_all(0.8, (one.format for one in sample)),
        nearly_all(0.8, (one.channels for one in sample)),
        nearly_all(0.9, ((one.width, one.height) for one in sample)),
        float(np.median([min(one.width, one.height) for one in sample] or [0])),
        next((one for one in named if one in roles.texts and one != key), None),
        2 * sum(one.is_base64 for one in sample) > len(sample),
    )


class Pictures(StatedSizes):
    def __init__(self, subject: Subject) -> None:
        super().__init__(subject)
        roles = subject.roles
        self.pictures, self.masks = roles.pictures, roles.masks
        self.usual = {key: _usual(roles, key) for key in self.pictures + self.masks}

    def look(self, view: View) -> Iterator[Mark]:
        yield from super().look(view)
        for key, usual in self.usual.items():
            depths = _stated(view, self.stated.get(key, []))[2]
            said: dict[int, bytes] = {}
            if usual.format_key and (formats := view.values(usual.format_key, "bytes")):
                said = dict(zip(formats.rows.tolist(), formats.data.to_pylist(), strict=True))
            for one, seen in zip(view.once(headers, key), view.once(pixels, key), strict=True):
                if not (found := [*self._unreadable(key, one, seen)]):
                    found += self._of_channels(key, one, depths[one.row])
                    # What must be left out for its channels needs no other format.
                    if all(put for _, _, *put in found):
                        found += self._of_format(key, one, said.get(one.row, b""))
                    found += self._of_pixels(key, one, seen)
                for kind, cause, *put in found:
                    own = tuple(put) if key.section == "context" else ()
                    yield Mark(kind, (key,), [one.row], cause, own)
        for key in self.masks if self.pictures else ():
            yield from _mask_sizes(view, key, next(iter(self.stated), self.pictures[0]))

    def findings(self, subject: Subject, summary: Summary, marked: Any) -> Iterator[Finding]:
        unread = [one for one in marked if one.fault in (EMPTY, UNDECODABLE, HUGE)]
        for one in marked:
            is_common = one.count > max(3, summary.records / 2)
            sizes = [other.records for other in marked if other.fault in (SIZE, MASK_SIZE)]
            # Sizes that fit only the turned picture show that its labels were drawn on that.
            if one.fault is TURNED and any(np.isin(one.records, own).any() for own in sizes):
                one = one.at("error")
            if one.fault is MASK_SIZE and is_common:
                one = one.at("warning")
            # Pictures that were brought to one size often keep the size of their originals.
            if one.fault is SIZE and is_common and _are_resized(subject.roles, summary, one.keys):
                one = one.at("note")
            # One of several cameras is often filled with zeros on purpose, and pictures padded.
            may_be_meant = one.fault is CUT or (one.fault is BLANK and len(self.pictures) > 1)
            if may_be_meant and one.count > max(3 * (one.fault is CUT), summary.records / 10):
                one = one.at("note")
            if one.fix.put:
                barred = [other.records for other in unread if other.key == one.key]
                one = replace(one, fix=replace(one.fix, barred=np.concatenate([NO_ROWS, *barred])))
            yield one

    def _unreadable(
        self, key: FeatureKey, header: Header, seen: Pixels
    ) -> Iterator[tuple[Any, ...]]:
        if not header.value:
            yield EMPTY, "the value is empty"
        elif header.problem or seen.problem:
            yield UNDECODABLE, header.problem or seen.problem
        elif header.is_base64 and not self.usual[key].is_base64:
            yield UNDECODABLE, "it is base64 text, and the others are not"
        elif header.width * header.height > images.MAX_PIXELS:
            yield HUGE, f"{header.width}x{header.height} is over {images.MAX_PIXELS:,} pixels"

    def _of_format(self, key: FeatureKey, one: Header, said: bytes) -> Iterator[tuple[Any, ...]]:
        usual, source = self.usual[key], key_source(key.name)
        stated = _SPELLINGS.get(said.lower().lstrip(b"."))
        if usual.format_key and stated and stated != one.format:
            name = key_source(usual.format_key.name)
            test = (
                f'image_format({source}) == "{one.format.lower()}" and {name} == "{said.decode()}"'
            )
            cause = f'it is {one.format}, but {usual.format_key.name} says "{said.decode()}"'
            yield FORMAT, cause, f'{name}="{one.format.lower()}" if {test} else {name}'
        elif not stated and usual.format not in (None, one.format):
            cause = f"it is {one.format}, and the others are {usual.format}"
            can_mend = usual.format in ("JPEG", "PNG") and key in self.pictures
            yield FORMAT, cause, *[f"{source}={str(usual.format).lower()}({source})"] * can_mend

    def _of_channels(self, key: FeatureKey, one: Header, said: float) -> Iterator[tuple[Any, ...]]:
        usual, source = self.usual[key].channels, key_source(key.name)
        if usual not in (None, one.channels):
            cause = f"it has {counted(one.channels, 'channel')}, and the others have {usual}"
            # Only 8-bit grey loses nothing on its way to RGB.
            can_mend = (usual, one.channels, one.dtype) == (3, 1, "uint8")
            can_mend &= one.format in ("JPEG", "PNG")
            form = one.format.lower()
            test = f'image_channels({source}) == 1 and image_format({source}) == "{form}"'
            put = f"{source}={form}(rgb({source})) if {test} else {source}"
            yield CHANNELS, cause, *[put] * (can_mend and key in self.pictures)
        elif said == said and said != one.channels:
            *_, depth = sides = self.stated[key]
            cause = f"it has {counted(one.channels, 'channel')}, but {depth.name} says {said:.0f}"
            put = f"{key_source(depth.name)}=image_channels({source})"
            yield CHANNELS, cause, *[put] * (len(sides) == 3)

    def _of_pixels(self, key: FeatureKey, one: Header, seen: Pixels) -> Iterator[tuple[Fault, str]]:
        if key in self.masks:
            return
        usual, size = self.usual[key], f"it is {one.width}x{one.height}"
        if seen.is_blank:
            yield BLANK, "it is all one colour"
        if seen.ends_grey:
            yield CUT, "its last rows are plain grey, as when the data of a JPEG ends early"
        if seen.is_turned:
            yield TURNED, "its EXIF data says to turn or mirror it"
        if usual.size not in (None, (one.width, one.height)):
            yield ODD_SIZE, "{}, and the others are {}x{}".format(size, *usual.size or ())
        elif min(one.width, one.height) <= min(16, usual.side / 8):
            yield ODD_SIZE, f"{size}, far smaller than the others"


def _are_resized(roles: Roles, summary: Summary, keys: tuple[FeatureKey, ...]) -> bool:
    stated = [summary.features[key].values for key in keys[1:] if key in summary.features]
    varies = any(values and values.distinct > 1 for values in stated)
    return varies and not roles.boxes and _usual(roles, keys[0]).size is not None


def _mask_sizes(view: View, key: FeatureKey, picture: FeatureKey) -> Iterator[Mark]:
    is_single = view.counts(picture) == 1
    shown = {one.row: one for one in view.once(headers, picture) if is_single[one.row]}
    for mask in view.once(headers, key):
        one = shown.get(mask.row)
        is_known = one and not (one.problem or mask.problem)
        if one and is_known and (one.width, one.height) != (mask.width, mask.height):
            cause = f"it is {mask.width}x{mask.height}, and its image {one.width}x{one.height}"
            yield Mark(MASK_SIZE, (key, picture), [mask.row], cause)


class DecodedByTensorFlow(Check):
    """The slow and final word on which pictures can be read."""

    def __init__(self, subject: Subject) -> None:
        self.keys = frozenset(subject.roles.pictures + subject.roles.masks)

    def look(self, view: View) -> Iterator[Mark]:
        from tfrbrowse.codec.tensorflow.images import undecodable_images

        for row, key, cause in undecodable_images(view.batch, self.keys):
            yield Mark(UNDECODABLE, (key,), [row], cause)

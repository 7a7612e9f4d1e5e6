"""Pictures and masks that are unreadable, blank, or unlike their keys and the other pictures."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tfrbrowse.checks.check import Check, Context, Mark, Results, usual_trait
from tfrbrowse.checks.contents import Look, PictureHeader, headers_of, looks_of
from tfrbrowse.content.kinds import images
from tfrbrowse.description.key import Role
from tfrbrowse.description.model import Description
from tfrbrowse.display.values import counted
from tfrbrowse.expressions.syntax import key_source
from tfrbrowse.findings import Fault, Finding, fault
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.summaries.view import NO_ROWS, View

EMPTY = fault("image_empty", "error", "Decoding it stops training.", proven=True)
UNDECODABLE = fault("image_undecodable", "error", "Decoding it stops training.", proven=True)
HUGE = fault("image_huge", "error", "Decoding it can exhaust memory. It was not tried.")
_UNREAD = "image_empty image_undecodable image_huge"
BLANK = fault("image_blank", "warning", "It shows nothing of what its label says.", "raw_size")
CUT = fault("image_cut", "warning", "A part of it is lost, with no error when it is decoded.")
TURNED = fault(
    "image_exif", "warning", "Viewers turn it and TensorFlow does not, so labels may not fit."
)
SIZE = fault(
    "image_size_mismatch",
    "error",
    "Reshapes fail, and boxes scale wrongly.",
    f"{_UNREAD} image_exif",
    proven=True,
)
FORMAT = fault("image_format", "warning", "A decoder for one format may refuse it.", _UNREAD)
CHANNELS = fault(
    "image_channels",
    "warning",
    "Unless forced to one depth, it fails to batch.",
    f"{_UNREAD} image_blank",
)
ODD_SIZE = fault(
    "image_odd_size",
    "warning",
    "Unless resized, it fails to batch; if tiny, it shows nothing.",
    f"{_UNREAD} image_exif image_blank image_size_mismatch near_duplicates near_leak",
)
MASK_SIZE = fault(
    "mask_size_mismatch",
    "error",
    "Pixels get the classes of other pixels.",
    f"{_UNREAD} image_exif",
)

_SPELLINGS = {b"jpg": "JPEG", **{name.lower().encode(): name for name in images.EXTENSIONS}}
#: A picture is tiny if its shorter side is at most this long, and an eighth of the usual one.
_TINY_SIDE = 16
#: A fault of one picture: its kind, its cause, and a value for --put that mends it.
_Flaw = tuple[Fault, str, str | None]


def size_keys(description: Description, picture: FeatureKey | None) -> list[FeatureKey]:
    """The keys of a picture's height, width and perhaps channels; or the one of its shape."""
    roles: list[Role] = ["height", "width", "channels"]
    keys = [key for role in roles for key in description.with_role(role, of=picture)[:1]]
    if picture is None:
        return []
    return keys if len(keys) > 1 else description.with_role("shape", of=picture)[:1]


def _stated(view: View, sides: list[FeatureKey]) -> list[np.ndarray]:
    """The height, width and channels that each row states, or NaN."""
    found = [view.singles(side, "int64") for side in sides] if len(sides) > 1 else []
    found += [np.full(view.size, np.nan) for _ in range(3 - len(found))]
    if len(sides) == 1 and (shapes := view.values(sides[0], "int64")):
        for axis, numbers in enumerate(found):
            fits = np.isin(np.diff(shapes.offsets), (3, 2) if axis < 2 else 3)
            numbers[shapes.holders[fits]] = shapes.data[shapes.offsets[:-1][fits] + axis]
    return found


def _mark(
    flaw: _Flaw, keys: tuple[FeatureKey, ...], header: PictureHeader, counts: np.ndarray
) -> Mark:
    """A mend that --put makes is for a record with one picture. A clip gets the frame's place."""
    kind, cause, put = flaw
    if counts[header.row] > 1 or keys[0].section == "sequence":
        return Mark(kind, keys, [header.row], cause, positions=[header.frame])
    return Mark(kind, keys, [header.row], cause, tuple(put.split("\n")) if put else ())


class StatedSizes(Check[None]):
    """Holds pictures to the size that their record states or a declaration gives."""

    def __init__(self, context: Context) -> None:
        description = context.description
        self.known = {
            key: description[key] for key in description.where(lambda k: k.kind == "image")
        }
        self.size_keys = {key: size_keys(description, key) for key in self.known}
        #: Where boxes are in pixels, the stated size may be the one that they were drawn on.
        self.boxed = {boxes.picture for boxes in description.boxes if boxes.unit == "pixel"}

    def mark(self, view: View) -> Iterator[Mark]:
        for key, sides in self.size_keys.items():
            known, counts = self.known[key], view.counts(key)
            heights, widths, _ = _stated(view, sides)
            put = None
            if len(sides) > 1:
                put = "\n".join(
                    f"{key_source(side.name)}=image_{name}({key_source(key.name)})"
                    for side, name in zip(sides, ("height", "width"), strict=False)
                )
            source = known.declared.get("content_shape")
            declared = (source and known.content and known.content.shape) or ()
            for header in headers_of(view, key):
                if header.problem:
                    continue
                size = header.height, header.width
                height, width = heights[header.row], widths[header.row]
                cause = f"it is {header.width}x{header.height}, which disagrees with "
                if not np.isnan(height + width) and (height, width) != size:
                    cause += f"the stored width and height, {width:.0f}x{height:.0f}"
                    kind = SIZE.proven_if(key not in self.boxed)
                    yield _mark((kind, cause, put), (key, *sides[:2]), header, counts)
                elif any(due not in (-1, own) for due, own in zip(declared, size, strict=False)):
                    cause += f"the {declared[1]}x{declared[0]} of {source}"
                    yield _mark((SIZE, cause, None), (key,), header, counts)


class _Usual(NamedTuple):
    """What most of a key's pictures have. None where they vary."""

    format: str | None
    channels: int | None
    size: tuple[int, int] | None
    #: The median of the shorter sides.
    side: float
    is_base64: bool

    @classmethod
    def of(cls, headers: list[PictureHeader]) -> "_Usual":
        headers = [header for header in headers if not header.problem]
        sizes = [(header.width, header.height) for header in headers]
        size = usual_trait(sizes)
        # Photographs often have one common size, that size upright, and a few others.
        has_others = len(set(sizes)) > 2 or (size is not None and size[::-1] in set(sizes) - {size})
        varies = has_others and sizes.count(size or (0, 0)) < 0.9 * len(sizes)
        return cls(
            usual_trait(header.format for header in headers),
            usual_trait(header.channels for header in headers),
            None if varies else size,
            float(np.median([min(size) for size in sizes] or [0])),
            2 * sum(header.is_base64 for header in headers) > len(headers),
        )


class PictureFiles(StatedSizes):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        description = context.description
        self.usual = {key: _Usual.of(headers_of(context.sample, key)) for key in self.known}
        self.format_keys = {description.referent(k): k for k in description.with_role("format")}
        self.masks = {key: description.referent(key) for key in description.masks}
        #: Pictures that are stored as plain numbers.
        self.arrays = {
            key: known.meaning
            for key, known in description.keys.items()
            if known.is_picture and known.kind != "image" and known.role != "mask"
        }

    def mark(self, view: View) -> Iterator[Mark]:
        yield from super().mark(view)
        for key, known in self.known.items():
            depths, counts = _stated(view, self.size_keys[key])[2], view.counts(key)
            said: dict[int, bytes] = {}
            if key in self.format_keys and (formats := view.values(self.format_keys[key], "bytes")):
                said = dict(zip(formats.rows.tolist(), formats.data.to_pylist(), strict=True))
            looks = looks_of(view, key, known.meaning, key in self.masks)
            for header, look in zip(headers_of(view, key), looks, strict=True):
                if not (flaws := list(self._unreadable(key, header, look))):
                    flaws += self._of_channels(key, header, depths[header.row])
                    # What must be left out for its channels needs no other format.
                    if all(put for _, _, put in flaws):
                        flaws += self._of_format(key, header, said.get(header.row, b""))
                    if key not in self.masks:
                        flaws += self._of_pixels(key, look)
                yield from (_mark(flaw, (key,), header, counts) for flaw in flaws)
        for key, meaning in self.arrays.items():
            rows = [look.row for look in looks_of(view, key, meaning, False) if look.is_blank]
            yield Mark(BLANK, (key,), rows, "it is all one colour")
        for key, picture in self.masks.items():
            if picture in self.known and key in self.known:
                yield from _mask_sizes(view, key, picture)

    def findings(self, results: Results, marked: list[Finding]) -> Iterator[Finding]:
        def records_of(kinds: tuple[Fault, ...], key: FeatureKey | None) -> np.ndarray:
            names = [kind.name for kind in kinds]
            lists = [f.records for f in marked if f.check in names and key in f.keys]
            return np.concatenate([NO_ROWS, *lists])

        for finding in marked:
            key, kind, fix = finding.keys[0], finding.fault, finding.fix
            is_common = finding.count > 3 and not results.is_exception(finding)
            if fix and fix.put:
                unread = records_of((EMPTY, UNDECODABLE, HUGE), key)
                finding = replace(finding, fix=replace(fix, barred=unread))
            # Sizes that fit only the turned picture show that its labels were drawn on that.
            misfitting = records_of((SIZE, MASK_SIZE), key)
            if kind == TURNED and np.isin(finding.records, misfitting).any():
                finding = finding.at("error")
            elif kind == MASK_SIZE and is_common:
                finding = finding.at("warning")
            elif kind.name == SIZE.name and is_common:
                finding = finding.noted_if(self._are_resized(results, finding.keys))
            elif kind in (BLANK, EMPTY) and len(results.description.pictures) > 1:
                # One of several cameras is often left empty, or filled with zeros, on purpose.
                finding = finding.proven_if(False).noted_if(is_common)
            elif kind == EMPTY and results.description.prose:
                finding = finding.proven_if(False)  # Some examples may be of text alone.
            yield finding.noted_if(kind == CUT and is_common)

    def _are_resized(self, results: Results, keys: tuple[FeatureKey, ...]) -> bool:
        """Pictures that were brought to one size often keep the size of their originals."""
        stated = [results.summary.features[key].values for key in keys[1:]]
        varies = any(values and values.distinct > 1 for values in stated)
        return varies and not results.description.boxes and self.usual[keys[0]].size is not None

    def _unreadable(self, key: FeatureKey, header: PictureHeader, look: Look) -> Iterator[_Flaw]:
        if not header.value:
            yield EMPTY, "the value is empty", None
        elif header.problem or look.problem:
            yield UNDECODABLE, header.problem or look.problem, None
        elif header.is_base64 and not self.usual[key].is_base64:
            yield UNDECODABLE, "it is base64 text, and the others are not", None
        elif header.width * header.height > images.MAX_PIXELS:
            yield HUGE, f"{header.width}x{header.height} is over {images.MAX_PIXELS:,} pixels", None

    def _of_format(self, key: FeatureKey, header: PictureHeader, said: bytes) -> Iterator[_Flaw]:
        usual, source, own = self.usual[key].format, key_source(key.name), header.format.lower()
        stated = _SPELLINGS.get(said.lower().lstrip(b"."))
        if stated and stated != header.format:
            format_key = self.format_keys[key].name
            name = key_source(format_key)
            test = f'image_format({source}) == "{own}" and {name} == "{said.decode()}"'
            cause = f'it is {header.format}, but {format_key} says "{said.decode()}"'
            yield FORMAT.proven_if(True), cause, f'{name}="{own}" if {test} else {name}'
        elif not stated and usual not in (None, header.format):
            can_mend = usual in ("JPEG", "PNG") and key not in self.masks
            put = f"{source}={str(usual).lower()}({source})" if can_mend else None
            yield FORMAT, f"it is {header.format}, and the others are {usual}", put

    def _of_channels(self, key: FeatureKey, header: PictureHeader, said: float) -> Iterator[_Flaw]:
        usual, source = self.usual[key].channels, key_source(key.name)
        cause = f"it has {counted(header.channels, 'channel')}"
        if usual not in (None, header.channels):
            # Only 8-bit grey loses nothing on its way to RGB.
            can_mend = (usual, header.channels, header.dtype) == (3, 1, "uint8")
            can_mend &= header.format in ("JPEG", "PNG") and key not in self.masks
            form = header.format.lower()
            test = f'image_channels({source}) == 1 and image_format({source}) == "{form}"'
            put = f"{source}={form}(rgb({source})) if {test} else {source}"
            yield CHANNELS, f"{cause}, and the others have {usual}", put if can_mend else None
        elif not np.isnan(said) and said != header.channels:
            sides = self.size_keys[key]
            put = f"{key_source(sides[-1].name)}=image_channels({source})"
            cause += f", but {sides[-1].name} says {said:.0f}"
            yield CHANNELS, cause, put if len(sides) == 3 else None

    def _of_pixels(self, key: FeatureKey, look: Look) -> Iterator[_Flaw]:
        usual, size = self.usual[key], f"it is {look.width}x{look.height}"
        if look.is_blank:
            yield BLANK, "it is all one colour", None
        if look.is_cut:
            yield CUT, "its last rows are plain grey, as when the data of a JPEG ends early", None
        if look.is_turned:
            yield TURNED, "its EXIF data says to turn or mirror it", None
        if usual.size and usual.size != (look.width, look.height):
            yield ODD_SIZE, f"{size}, and the others are {usual.size[0]}x{usual.size[1]}", None
        elif min(look.width, look.height) <= min(_TINY_SIDE, usual.side / 8):
            yield ODD_SIZE, f"{size}, far smaller than the others", None


def _mask_sizes(view: View, key: FeatureKey, picture: FeatureKey) -> Iterator[Mark]:
    sizes = {h.row: f"{h.width}x{h.height}" for h in headers_of(view, picture) if not h.problem}
    counts = view.counts(key)
    for mask in headers_of(view, key):
        size = f"{mask.width}x{mask.height}"
        if not mask.problem and sizes.get(mask.row, size) != size:
            cause = f"it is {size}, and its image {sizes[mask.row]}"
            yield _mark((MASK_SIZE, cause, None), (key, picture), mask, counts)


class DecodedByTensorFlow(Check[None]):
    """The slow and final word on which pictures can be read."""

    def __init__(self, context: Context) -> None:
        self.keys = frozenset(context.description.where(lambda known: known.kind == "image"))

    def mark(self, view: View) -> Iterator[Mark]:
        from tfrbrowse.codec.tensorflow.images import undecodable_images

        for row, key, cause in undecodable_images(view.batch, self.keys):
            yield Mark(UNDECODABLE, (key,), [row], cause)

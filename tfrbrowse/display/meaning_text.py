"""Meanings as short, safe text. A question mark ends a guess."""

import math
from collections.abc import Sequence

from tfrbrowse.content.meaning import Meaning, shape_text
from tfrbrowse.display.safe import safe

#: They stop short of the top of the line, or the bars of two rows would merge.
_BARS = "▁▂▃▄▅▆"
_LOOKS_PER_BAR = 16
_SHOWN_CLASSES = 3


def meaning_text(meaning: Meaning | None) -> str:
    """Such as "JPEG 640x480" or "raw uint8[28,28,1]"."""
    if meaning is None:
        return ""
    words = " ".join(filter(None, _words(meaning)))
    return safe(f"{words}?" if meaning.guess else words, 120)


def _words(meaning: Meaning) -> list[str]:
    kind, shape = meaning.kind, meaning.shape
    mask = "mask" if meaning.mask else ""
    if kind == "image":
        size = f"{shape[1]}x{shape[0]}" if shape and -1 not in shape[:2] else ""
        return ["base64" if meaning.base64 else "", meaning.format or "image", mask, size]
    if kind in ("raw", "tensor", "array"):
        sizes = shape_text(meaning.shape_from if shape is None else shape)
        rival = "or integers" if meaning.undecided else ""
        return [meaning.packing, kind, (meaning.dtype or "") + sizes, rival, mask]
    if kind == "classes":
        named = [name for name in meaning.names if name]
        shown = named if len(named) <= _SHOWN_CLASSES else [*named[:_SHOWN_CLASSES], "…"]
        return [f"{len(named):,} classes:", ", ".join(shown)]
    if kind == "audio":
        return ["WAV", meaning.detail]
    names = {"json": "JSON", "tokens": "token ids", "example": "Example", "message": "protobuf"}
    return [meaning.format.rpartition(".")[2] or names.get(kind, kind)]


def sparkline(values: Sequence[float], width: int) -> str:
    """Bars for the mean of each stretch. A long list is probed, so this takes constant time."""
    count = min(width, len(values))
    means = []
    for bar in range(count):
        stretch = range(len(values) * bar // count, len(values) * (bar + 1) // count)
        probed = (values[i] for i in stretch[:: len(stretch) // _LOOKS_PER_BAR + 1])
        finite = [value for value in probed if math.isfinite(value)]
        means.append(sum(finite) / len(finite) if finite else None)
    known = [mean for mean in means if mean is not None]
    low, high = min(known, default=0), max(known, default=0)
    scale = (len(_BARS) - 1) / (high - low) if 1e-300 < high - low < math.inf else 0
    return "".join(
        "·" if mean is None else _BARS[round((mean - low) * scale) if scale else 0]
        for mean in means
    )

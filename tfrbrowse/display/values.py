"""Values and features as short, safe text."""

import codecs
import math
import struct
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from tfrbrowse.display.safe import safe
from tfrbrowse.records.record import Feature

_FLOAT32 = struct.Struct("<f")
_SHOWN_BYTES = 6
#: From here on, a number would round to infinity as a float32.
_FLOAT32_OVERFLOW = 3.4028235677e38
#: Below this, a float32 has fewer significant digits than its usual six to nine.
_FLOAT32_TINY = 1e-37
#: Text may hold a stray NUL, while raw numbers hold many.
_MOST_NULS_IN_TEXT = 4


def size_text(count: float) -> str:
    for unit in ("B", "KB", "MB", "GB", "TB"):
        if count < 999.5 or unit == "TB":
            break
        count /= 1000
    return f"{count:.1f} {unit}" if unit != "B" and count < 10 else f"{count:.0f} {unit}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def float_text(value: float) -> str:
    """The shortest text that reads back as the same float32."""
    if not math.isfinite(value):
        return repr(value)
    stored = _FLOAT32.pack(value)
    for digits in range(1 if abs(value) < _FLOAT32_TINY else 6, 10):
        rounded = float(f"{value:.{digits}g}")
        if abs(rounded) < _FLOAT32_OVERFLOW and _FLOAT32.pack(rounded) == stored:
            break
    return repr(rounded)


def brief_float_text(value: float) -> str:
    """To four digits or three decimals, whichever says more."""
    return float_text(round(value, 3) if abs(value) >= 1 else float(f"{value:.4g}"))


def as_text(value: bytes, limit: int | None = None) -> str | None:
    """About `limit` characters of a value that starts as UTF-8 text, else None."""
    # A character takes at most four bytes.
    head = value if limit is None else value[: 4 * limit + 64]
    try:
        text = codecs.getincrementaldecoder("utf-8")().decode(head, len(head) == len(value))
    except UnicodeDecodeError:
        return None
    return None if text.count("\0") > _MOST_NULS_IN_TEXT else text


def binary_text(value: bytes) -> str:
    more = "…" if len(value) > _SHOWN_BYTES else ""
    return f"‹{size_text(len(value))} {value[:_SHOWN_BYTES].hex(' ')}{more}›"


def value_text(value: object, limit: int = 200, quoted: bool = True) -> str:
    if isinstance(value, float):
        return float_text(value)
    if not isinstance(value, bytes):
        return str(value)
    text = as_text(value, limit)
    if text is None:
        return binary_text(value)
    return f'"{safe(text, limit)}"' if quoted or not text.strip() else safe(text, limit)


def type_text(feature: Feature) -> str:
    return f"{feature.dtype}[{len(feature.values):,}]" if feature.dtype else "no kind"


def feature_text(feature: Feature, width: int, brief: bool = False) -> str:
    """One value bare, several as a list that says how long it is when it does not fit."""
    values = feature.values
    if feature.dtype is None:
        return "null"
    text: Callable[[Any], str] = partial(value_text, limit=width, quoted=len(values) > 1)
    if brief and feature.dtype == "float":
        text = brief_float_text
    if len(values) == 1:
        return text(values[0])
    return list_text((text(values[i]) for i in range(len(values))), len(values), width)


def steps_text(steps: Sequence[Feature], width: int, brief: bool = False) -> str:
    return list_text((feature_text(step, width, brief) for step in steps), len(steps), width)


def list_text(items: Iterable[str], count: int, width: int) -> str:
    """Such as "[1, 2, 3]", or if that is too wide, "[1, 2, …500]". Few items are looked at."""
    shown: list[str] = []
    used = 0
    for item in items:
        used += len(item) + len(", ")
        if used > width and (shown or count > 1):
            break
        shown.append(item)
    else:
        return f"[{', '.join(shown)}]"
    ending = f", …{count:,}]"
    while len(shown) > 1 and len(f"[{', '.join(shown)}{ending}") > width:
        shown.pop()
    shown = shown or [safe(item, max(4, width - len(ending) - 1))]
    return f"[{', '.join(shown)}{ending}"

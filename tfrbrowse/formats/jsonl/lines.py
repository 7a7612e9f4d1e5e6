"""The objects on a block of JSON Lines, and the lines that hold none."""

import json
from collections.abc import Sequence
from typing import NamedTuple

import orjson

from tfrbrowse.formats.common.text_blocks import BAD_ENCODING, TextBlock
from tfrbrowse.formats.objects.fields import Object, Objects

TOO_LARGE = "a number too long or a value nested too deep to read"
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"0" * 9)


class Parsed(NamedTuple):
    objects: Objects
    lines: Sequence[int]
    #: By row, why its line holds no object. An empty one stands in its place.
    faults: dict[int, str]


def parse_lines(block: TextBlock) -> Parsed:
    objects: list[Object] = []
    lines, faults = [], {}
    has_long_numbers = _has_long_number(block.data)
    for line, text in zip(block.numbers, block.lines(), strict=True):
        try:
            value = orjson.loads(text)
            if (has_long_numbers and _has_long_number(text)) or _may_repeat_a_key(text, value):
                value = _parse_leniently(text)
        except (orjson.JSONDecodeError, orjson.JSONEncodeError):
            if not text.strip():
                continue
            value = _parse_leniently(text)
        if type(value) is not dict:
            faults[len(objects)], value = _why_no_object(text, value), {}
        objects.append(value)
        lines.append(line)
    return Parsed(objects, lines, faults)


def _has_long_number(text: bytes) -> bool:
    """orjson reads an integer that 64 bits cannot hold as a float, and so loses its digits."""
    digits = text.translate(_DIGITS_AS_ZERO)
    return b"0" * 20 in digits or b"-" + b"0" * 19 in digits


def _may_repeat_a_key(text: bytes, value: object) -> bool:
    """Of a key that is given twice, orjson keeps the last value, so the other's colon is gone."""
    colons = text.count(b":") + text.count(b"\\u003a") + text.count(b"\\u003A")
    return orjson.dumps(value).count(b":") < colons


class _RepeatedKey(Exception):
    """Its text is the key."""


def _whole_object(pairs: list[tuple[str, object]]) -> Object:
    fields: Object = {}
    for name, value in pairs:
        if fields.setdefault(name, value) is not value and fields[name] != value:
            raise _RepeatedKey(name)
    return fields


def _parse_leniently(text: bytes) -> object:
    """Python writes a bare NaN, which is not JSON. If more is wrong, this gives a ValueError."""
    try:
        value = json.loads(text.decode(), object_pairs_hook=_whole_object)
        json.dumps(value, ensure_ascii=False).encode()
    except _RepeatedKey as key:
        return ValueError(f"the key {json.dumps(str(key)[:60])} is given twice, with two values")
    except UnicodeDecodeError:
        return ValueError(BAD_ENCODING)
    except json.JSONDecodeError as error:
        return ValueError(f"not JSON at character {error.colno} ({error.msg.lower()})")
    except UnicodeEncodeError:
        return ValueError("a string holds half of a surrogate pair")
    except (ValueError, RecursionError):
        return ValueError(TOO_LARGE)
    return value


def _why_no_object(text: bytes, value: object) -> str:
    text = text.strip()
    if text.startswith((b"#", b"//", b"/*")):
        return "a comment, which JSON does not allow"
    if text.startswith(b"```"):
        return "a fence of Markdown, which is no part of the data"
    cause = str(value) if isinstance(value, ValueError) else "not a JSON object"
    if text.startswith(b"[") or text == b"{":
        return f"{cause}; put one object on each line, as `jq -c` does"
    return cause

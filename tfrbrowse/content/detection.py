"""What a bytes value is, judged by its bytes alone."""

import json
import re
from itertools import islice

from tfrbrowse.content.kinds import raw
from tfrbrowse.content.kinds.audio import audio_meaning
from tfrbrowse.content.kinds.images import image_meaning
from tfrbrowse.content.kinds.messages import recognised_type
from tfrbrowse.content.kinds.tensors import tensor_meaning
from tfrbrowse.content.meaning import Meaning
from tfrbrowse.records import wire
from tfrbrowse.records.record import Record

TEXT = Meaning("text")
_CONTROL_CODES = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_CHECKED_TEXT_BYTES = 1024
_CHECKED_JSON_BYTES = 1 << 16
#: Fewer bytes than this often parse as a protobuf message by chance.
_SHORTEST_MESSAGE = 12
#: Real messages have small field numbers, and random bytes do not.
_FIELD_NUMBERS = 64


def detect_bytes(value: bytes) -> Meaning | None:
    """None for bytes that are not even text."""
    return recognised(value) or guessed(value)


def recognised(value: bytes) -> Meaning | None:
    """By a header or a syntax that other bytes do not have."""
    found = image_meaning(value) or audio_meaning(value) or tensor_meaning(value) or _example(value)
    if found:
        return found
    if is_text(value):
        return Meaning("json") if _is_json(value) else TEXT
    # The shortest is an Event with only its time.
    name = recognised_type(value) if len(value) >= 9 else None
    return Meaning("message", name) if name else None


def guessed(value: bytes) -> Meaning | None:
    """For bytes that have no header."""
    return raw.bare_numbers(value) or _any_message(value)


def is_text(value: bytes) -> bool:
    head = value[:_CHECKED_TEXT_BYTES]
    try:
        head.decode()
    except UnicodeDecodeError as error:
        is_cut_character = len(value) > len(head) and error.start >= len(head) - 3
        if not is_cut_character:
            return False
    return not _CONTROL_CODES.search(head)


def parses_as_json(value: bytes) -> bool:
    try:
        json.loads(value)
    except (ValueError, RecursionError):
        return False
    return True


def _example(value: bytes) -> Meaning | None:
    starts_with_features = value[:1] in (b"\n", b"\x12")
    if not starts_with_features or len(value) < _SHORTEST_MESSAGE:
        return None
    inner = Record(value)
    firsts = (step for key in inner.keys()[:8] for step in (inner.features(key) or [])[:1])
    if not any(feature.dtype for feature in firsts):
        return None
    return Meaning("example", "Example" if inner.kind == "example" else "SequenceExample")


def _is_json(value: bytes) -> bool:
    if value[:64].lstrip()[:1] + value[-64:].rstrip()[-1:] not in (b"{}", b"[]"):
        return False
    if len(value) > _CHECKED_JSON_BYTES:
        return re.match(rb'\s*(\{\s*"|\[\s*[-\d"\[{])', value) is not None
    return parses_as_json(value)


def _any_message(value: bytes) -> Meaning | None:
    if len(value) < _SHORTEST_MESSAGE:
        return None
    try:
        numbers = [field.number for field in islice(wire.fields(value), 64)]
    except wire.WireError:
        return None
    # A stretch of equal pixels parses as one field, again and again.
    is_flat = len(numbers) == 64 and len(set(numbers)) == 1
    return None if is_flat or max(numbers) >= _FIELD_NUMBERS else Meaning("message", guess=True)

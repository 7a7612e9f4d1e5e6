"""What a bytes value is, judged by its bytes alone."""

import json
import re
from itertools import islice

from tfrbrowse.content.kinds import number_types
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
#: The shortest message of a known type is an Event with only its time.
_SHORTEST_EVENT = 9
_CHECKED_KEYS, _CHECKED_FIELDS = 8, 64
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
    name = recognised_type(value) if len(value) >= _SHORTEST_EVENT else None
    return Meaning("message", name) if name else None


def guessed(value: bytes) -> Meaning | None:
    """For bytes that have no header."""
    return number_types.numbers_of_any_width(value) or _any_message(value)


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
    lists = (inner.features(key) for key in inner.keys()[:_CHECKED_KEYS])
    if not any(features and features[0].dtype for features in lists):
        return None
    return Meaning("example", "Example" if inner.kind == "example" else "SequenceExample")


def _is_json(value: bytes) -> bool:
    """An object or an array. Of a long one, only the start and the end are looked at."""
    first, last = value[:64].lstrip()[:1], value[-64:].rstrip()[-1:]
    if first + last not in (b"{}", b"[]"):
        return False
    if len(value) > _CHECKED_JSON_BYTES:
        return re.match(rb'\s*(\{\s*"|\[\s*[-\d"\[{])', value) is not None
    return parses_as_json(value)


def _any_message(value: bytes) -> Meaning | None:
    if len(value) < _SHORTEST_MESSAGE:
        return None
    try:
        numbers = [field.number for field in islice(wire.fields(value), _CHECKED_FIELDS)]
    except wire.WireError:
        return None
    # A stretch of equal pixels parses as one field, again and again.
    is_flat = len(numbers) == _CHECKED_FIELDS and len(set(numbers)) == 1
    return None if is_flat or max(numbers) >= _FIELD_NUMBERS else Meaning("message", guess=True)

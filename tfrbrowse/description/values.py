"""What one value means: the description of its key, fitted to the record that it is in."""

from dataclasses import replace
from typing import Any

from tfrbrowse.content import detection
from tfrbrowse.content.kinds import images, messages, raw
from tfrbrowse.content.meaning import Dimension, Meaning
from tfrbrowse.description import conventions
from tfrbrowse.description.model import Description
from tfrbrowse.errors import DataError
from tfrbrowse.records.record import Feature, FeatureKey, Record

_OF_NUMBERS = ("array", "tokens", "classes")
_EXPECTED = {"tensor": "a serialized tensor", "audio": "WAV", "example": "an Example"}


def stated_shape(record: Record, name: str) -> tuple[Dimension, ...] | None:
    """The nearest context keys that state the shape of the key `name`."""
    choices = conventions.shape_keys(name, record.context)
    return next((choice for choice in choices if raw.sizes(record, choice)), None)


def detect_bytes(record: Record, name: str, value: bytes) -> Meaning | None:
    """What a bytes value looks like, with the help of the record around it."""
    found = detection.recognised(value)
    if found is None or found.problem:
        stated = stated_shape(record, name)
        found = (stated and raw.shaped_bytes(record, stated, value)) or found
    found = found or detection.guessed(value)
    if found and found.could_be_mask and conventions.is_named("mask", name):
        return replace(found, mask=True)
    return found


def detect_numbers(record: Record, name: str, feature: Feature) -> Meaning | None:
    """An array, if the record states a shape that the list fits."""
    stated = len(feature.values) >= raw.SHORTEST_ARRAY and stated_shape(record, name)
    return raw.shaped_list(record, stated, feature) if stated else None


def confirms(declared: Meaning, found: Meaning) -> bool:
    """Whether what was found is what was declared, in more detail."""
    if declared.kind == "image":
        return found.is_picture
    if declared.kind == "raw":
        # TF-Agents declares pixels, and may store them in the format that it names.
        return found.kind == "image" and found.format == declared.format
    return declared.kind == found.kind and declared.kind in _EXPECTED


def meaning_of_feature(
    description: Description, record: Record, key: FeatureKey, feature: Feature
) -> Meaning | None:
    """Of the list if it holds numbers, and otherwise of its first value."""
    if not feature.values:
        return None
    if feature.dtype == "bytes":
        return meaning_of_bytes(description, record, key, feature.values[0])
    meaning = description.meaning(key)
    if meaning is None:
        return None if key in description else detect_numbers(record, key.name, feature)
    if meaning.kind in ("array", "raw"):
        shaped = replace(meaning, kind="array", dtype=raw.list_dtype(feature))
        return raw.fitted(shaped, record, len(feature.values))
    fits = meaning.kind in _OF_NUMBERS and feature.dtype == "int64"
    return meaning if fits or meaning.kind == "plain" else None


def meaning_of_bytes(
    description: Description, record: Record, key: FeatureKey, value: bytes
) -> Meaning | None:
    """With the sizes that the value has, and with a problem if it is not what its key holds."""
    known = description[key]
    expected = known.content if known.kind not in _OF_NUMBERS else None
    if expected and known.is_declared("content"):
        if expected.kind == "raw":
            return raw.fitted_bytes(expected, record, value)
        if expected.kind in ("plain", "text", "json", "message"):
            return expected

    found = detect_bytes(record, key.name, value)
    if found and found.is_picture and expected and expected.is_picture:
        found = replace(found, mask=expected.mask)
    if found and found.kind == "image" and not found.problem:
        return replace(found, problem=_size_disagreement(record, key.name, found))
    if expected is None or not value:
        # One value's guess does not stand against a sample in which the key is nothing special.
        return None if found and found.guess and key in description else found
    return _held_to(expected, found, record, value)


def _held_to(
    expected: Meaning, found: Meaning | None, record: Record, value: bytes
) -> Meaning | None:
    if expected.kind == "raw" and not (found and found.kind == "tensor"):
        # A shape that was only seen in the sample binds no other record.
        loose = expected if expected.shape_from else replace(expected, shape=None)
        return raw.fitted(loose, record, len(value))
    if found and (found.kind == expected.kind or confirms(expected, found)):
        return found
    if expected.kind == "image":
        return Meaning("image", problem=images.not_an_image(value))
    if expected.kind in _EXPECTED:
        return Meaning("plain", problem=f"not {_EXPECTED[expected.kind]}")
    return None if found and found.guess else found


def _size_disagreement(record: Record, name: str, image: Meaning) -> str:
    stated = None if conventions.is_named("thumbnail", name) else stated_shape(record, name)
    sizes = (stated and raw.sizes(record, stated)) or ()
    if len(sizes) not in (2, 3) or sizes[:2] == (image.shape or ())[:2]:
        return ""
    return f"stored size {sizes[1]}x{sizes[0]} disagrees"


def meaning_of_payload(record: Record) -> Meaning | None:
    """What a whole record is, if it has no keys."""
    return detection.detect_bytes(record.payload) if record.kind == "other" else None


def message_type(description: Description, name: str) -> Any:
    return messages.find_type(name, *(description.descriptor_set or (None, None)))


def parsed_message(description: Description, payload: bytes) -> Any:
    """The payload parsed as --message or as a well-known type; None where it has no known type."""
    name = description.message or messages.recognised_type(payload)
    if not name:
        return None
    parsed = messages.parse(message_type(description, name), payload)
    if parsed is None:
        raise DataError(f"The payload is no {name}. Check --message.")
    return parsed

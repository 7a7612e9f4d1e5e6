"""A double of another message that float32 would spoil is kept as its eight bytes.

A format that can hold such a number gets it back as one.
"""

import base64
import math
from array import array
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tfrbrowse.content.meaning import Meaning
from tfrbrowse.formats.contract import Records
from tfrbrowse.records.record import FeatureKey

if TYPE_CHECKING:
    from tfrbrowse.description.model import Description

RAW_DOUBLES = Meaning("raw", dtype="float64")


@dataclass(frozen=True)
class DoubleKeys:
    """Tells which keys hold such bytes. The bytes of an Example always stay bytes."""

    description: "Description | None" = None

    @classmethod
    def of(cls, records: Records) -> "DoubleKeys":
        layout = records.dataset.layout
        if layout is None or layout.is_ranking:
            return cls()
        # The whole Description takes a sample, and only edits can make it differ.
        return cls(layout.declared() if records.keeps_messages else records.description)

    def __bool__(self) -> bool:
        return self.description is not None

    def __contains__(self, key: FeatureKey) -> bool:
        content = None if self.description is None else self.description[key].content
        if content is None or content.guess or content.packing:
            return False
        return (content.kind, content.dtype) == (RAW_DOUBLES.kind, RAW_DOUBLES.dtype)


def with_doubles(value: object) -> object:
    """Takes the parsed JSON of such a key: one value of bytes, a list of them, or steps."""
    if isinstance(value, str | dict):
        numbers = _doubles(value)
        return numbers[0] if len(numbers) == 1 else numbers
    if not isinstance(value, list):
        return value
    if all(isinstance(item, str | dict) for item in value):
        return [number for item in value for number in _doubles(item)]
    return list(map(with_doubles, value))


def _doubles(value: str | dict[str, str]) -> list[object]:
    data = value.encode() if isinstance(value, str) else base64.b64decode(value["b64"])
    if len(data) % 8:
        # An edit has put other bytes under the key.
        return [value]
    names = {math.inf: "Infinity", -math.inf: "-Infinity"}
    return [
        number if math.isfinite(number) else names.get(number, "NaN") for number in array("d", data)
    ]

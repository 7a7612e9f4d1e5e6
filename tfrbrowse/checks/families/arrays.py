"""Numbers inside bytes: serialized tensors, and raw values."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow.compute as pc

from tfrbrowse.checks.check import PARTLY, Check, Mark, Subject, fault
from tfrbrowse.checks.families.numbers import INF, NAN, ZEROS
from tfrbrowse.checks.families.pictures import BLANK
from tfrbrowse.codec import arrays
from tfrbrowse.content.kinds import raw
from tfrbrowse.content.kinds.audio import audio_meaning
from tfrbrowse.content.kinds.tensors import tensor_array, tensor_meaning
from tfrbrowse.content.meaning import Meaning, shape_text
from tfrbrowse.display.values import counted
from tfrbrowse.errors import DataError
from tfrbrowse.findings import Finding
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.summaries.summary import Summary
from tfrbrowse.summaries.view import Values, View

RAW_SIZE = fault("raw_size", "error", "Reshaping it stops training.", proven=True)
TENSOR = fault(
    "tensor_mismatch", "error", "Parsing it, or batching it with the others, fails.", proven=True
)
AUDIO = fault("audio_mismatch", "error", "Decoding it fails, or it plays at another speed.")

#: Shorter bytes are ids and hashes.
_LEAST_UNREAD = 64
#: How a serialized tensor of float32, float64, bfloat16 or float16 starts.
_FLOAT_TENSORS = (b"\x08\x01\x12", b"\x08\x02\x12", b"\x08\x0e\x12", b"\x08\x13\x12")


class FloatTensors(Check):
    def look(self, view: View) -> Iterator[Mark]:
        for key in view.columns:
            values = view.values(key, "bytes")
            if not values or not arrays.flags(pc.starts_with(values.data, "\x08")).any():
                continue
            for row, value in _each(values):
                if value.startswith(_FLOAT_TENSORS):
                    try:
                        yield from _not_finite(key, row, tensor_array(value), "a serialized tensor")
                    except DataError:
                        continue  # Other bytes that start the same way.


class Arrays(Check):
    def __init__(self, subject: Subject) -> None:
        roles = subject.roles
        meanings = {key: roles.meaning(key) for key in roles.sample.columns}
        self.raw = {
            key: meaning
            for key, meaning in meanings.items()
            if meaning.kind in ("raw", "array") and (meaning.shape_from or not meaning.guess)
            if not meaning.packing
        }
        #: What nearly all of a key's tensors or sounds are. None where they vary.
        self.usual: dict[FeatureKey, tuple[str, str | None]] = {}
        for key, meaning in meanings.items():
            values = roles.sample.values(key, "bytes")
            if values and meaning.kind in ("tensor", "audio"):
                sample = values.data[:100].to_pylist()
                [(form, count)] = Counter(_form(meaning.kind, v) for v in sample).most_common(1)
                self.usual[key] = meaning.kind, form if count >= 0.9 * len(sample) else None

    def findings(self, subject: Subject, summary: Summary, marked: Any) -> Iterator[Finding]:
        yield from marked
        roles = subject.roles
        unread = [
            key
            for key, feature in summary.items()
            if feature.dtype == "bytes" and feature.by_dtype["bytes"].sizes.mean >= _LEAST_UNREAD
            if key not in (*self.raw, *self.usual, *roles.texts, *roles.pictures, *roles.masks)
        ]
        if unread:
            more = f"; likewise {len(unread) - 1:,} more keys" * (len(unread) > 1)
            kind = replace(PARTLY, why="If they are raw numbers, say so with --as.")
            yield Finding(kind, tuple(unread), f"these bytes were not looked into{more}")

    def look(self, view: View) -> Iterator[Mark]:
        for key, meaning in self.raw.items():
            yield from _of_raw(view, key, meaning)
        for key, (kind, usual) in self.usual.items():
            for row, value in _each(view.values(key, "bytes")):
                form = _form(kind, value)
                if not form or usual not in (None, form):
                    cause = f"it is {form}, and the others are {usual}"
                    cause = cause if form else f"it is no whole {kind.replace('audio', 'WAV file')}"
                    yield Mark(TENSOR if kind == "tensor" else AUDIO, (key,), [row], cause)
                elif kind == "audio" and not any(value[value.find(b"data") + 8 :]):
                    yield Mark(ZEROS, (key,), [row], "it is silent")


def _each(values: Values | None) -> Iterator[tuple[int, bytes]]:
    if values:
        yield from zip(values.rows.tolist(), values.data.to_pylist(), strict=True)


def _form(kind: str, value: bytes) -> str:
    meaning = tensor_meaning(value) if kind == "tensor" else audio_meaning(value)
    if not meaning or meaning.problem:
        return ""
    if kind == "tensor":
        return f"{meaning.dtype}{shape_text(meaning.shape)}"
    # A stream's header has 0 or the largest number for its size.
    if len(value) + 1 < int.from_bytes(value[4:8], "little") < 2**31 - 2**16:
        return ""
    rate, channels = meaning.detail.rpartition(", ")[2], (meaning.shape or (0, 0))[1]
    return f"{rate} in {counted(channels, 'channel')}"


def _of_raw(view: View, key: FeatureKey, meaning: Meaning) -> Iterator[Mark]:
    dtype = meaning.dtype or "uint8"
    if meaning.kind == "array":
        rows = np.flatnonzero(view.has(key)) if key.section == "context" else np.zeros(0, int)
        sizes, unit, width = view.counts(key)[rows], "values", 1
    elif values := view.values(key, "bytes"):
        rows, sizes, unit, width = (
            values.rows,
            arrays.lengths(values.data),
            "bytes",
            raw.item_bytes(dtype),
        )
    else:
        return
    dimensions = meaning.shape_from or meaning.shape or (-1,)
    needed = np.full(view.size, float(width))
    for size in dimensions:
        needed *= (
            abs(size) if isinstance(size, int) else _product(view, FeatureKey("context", size))
        )
    needed = needed[rows]
    is_wrong = (sizes % needed > 0 if -1 in dimensions else sizes != needed) & ~np.isnan(needed)
    if is_wrong.any():
        first = is_wrong.argmax()
        cause = f"it has {sizes[first]:,} {unit}, and {dtype}{shape_text(dimensions)} needs "
        cause += "a multiple of " * (-1 in dimensions) + f"{needed[first]:,.0f}"
        yield Mark(RAW_SIZE, (key,), np.unique(rows[is_wrong]), cause)
    if meaning.kind == "raw" and (meaning.is_picture or dtype.startswith("float")):
        for (row, value), skipped in zip(_each(view.values(key, "bytes")), is_wrong, strict=True):
            numbers = np.frombuffer(value, dtype, len(value) // width)
            if dtype.startswith("float"):
                yield from _not_finite(key, row, numbers, "the raw values")
            is_shown = meaning.is_picture and not (meaning.mask or skipped) and len(numbers)
            if is_shown and numbers.min() == numbers.max():
                yield Mark(BLANK, (key,), [row], "it is all one colour")


def _product(view: View, key: FeatureKey) -> np.ndarray:
    """Of each row's integers, or NaN where it has none."""
    products = np.where(view.counts(key, "int64"), 1, np.nan)
    if values := view.values(key, "int64"):
        np.multiply.at(products, values.rows, values.data)
    return products


def _not_finite(key: FeatureKey, row: int, numbers: np.ndarray, where: str) -> Iterator[Mark]:
    if not np.isfinite(numbers).all():
        kind, name = (NAN, "NaN") if np.isnan(numbers).any() else (INF, "infinity")
        yield Mark(kind, (key,), [row], f"{name} in {where}")

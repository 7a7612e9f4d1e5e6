"""Numbers inside bytes that do not have the form they should: raw values, tensors and sounds."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from tfrbrowse.checks.check import Check, Context, Mark, Results, not_checked, some_of, usual_trait
from tfrbrowse.checks.contents import each_bytes
from tfrbrowse.checks.measures.opaque import SHORTEST_OPAQUE
from tfrbrowse.codec import arrays
from tfrbrowse.codec.unpacking import stated_shapes
from tfrbrowse.content.kinds import raw
from tfrbrowse.content.kinds.audio import audio_meaning
from tfrbrowse.content.kinds.tensors import tensor_meaning
from tfrbrowse.content.meaning import Meaning, shape_text
from tfrbrowse.display.values import counted
from tfrbrowse.findings import Finding, fault
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.summaries.view import View

RAW_SIZE = fault("raw_size", "error", "Reshaping it stops training.", "schema_shape", proven=True)
TENSOR = fault("tensor_mismatch", "error", "Parsing it, or batching it with the others, fails.")
AUDIO = fault("audio_mismatch", "error", "Decoding it fails, or it plays at another speed.")

_FORMS_SAMPLED = 300
_READ_KINDS = ("image", "raw", "tensor", "audio", "text", "json")


class Arrays(Check[None]):
    def __init__(self, context: Context) -> None:
        description, sample = context.description, context.sample
        self.shaped = {
            key: meaning
            for key, known in description.keys.items()
            if (meaning := known.content)
            and meaning.kind in ("raw", "array")
            and not meaning.packing
            if meaning.shape_from or known.is_declared("content")
        }
        #: For each key of tensors or sounds: which of them it holds, and their usual form.
        self.usual: dict[FeatureKey, tuple[str, str | None]] = {}
        for key in description.where(lambda known: known.kind in ("tensor", "audio")):
            kind = str(description[key].kind)
            values = islice(each_bytes(sample, key), _FORMS_SAMPLED)
            self.usual[key] = kind, usual_trait(_form(kind, value) for _, _, value in values)
        rates = description.with_role("sample_rate")
        self.rates = {key: usual_trait(sample.singles(key).tolist()) for key in rates}

    def mark(self, view: View) -> Iterator[Mark]:
        for key, meaning in self.shaped.items():
            yield from _of_size(view, key, meaning)
        for key, (kind, usual) in self.usual.items():
            mismatch, noun = (TENSOR, "tensor") if kind == "tensor" else (AUDIO, "WAV file")
            for row, _, value in each_bytes(view, key):
                if not (form := _form(kind, value)):
                    yield Mark(mismatch.proven_if(True), (key,), [row], f"it is no whole {noun}")
                elif usual not in (None, form):
                    yield Mark(mismatch, (key,), [row], f"it is {form}, and the others are {usual}")
        for key, rate in self.rates.items():
            if rate and len(rows := np.flatnonzero(np.abs(view.singles(key) - rate) > 0)):
                cause = f"it is {view.singles(key)[rows[0]]:g}, and the others are {rate:g}"
                yield Mark(AUDIO.at("warning"), (key,), rows, cause)

    def findings(self, results: Results, marked: list[Finding]) -> Iterator[Finding]:
        yield from marked
        unread = [
            key
            for key, feature in results.summary.items()
            if feature.dtype == "bytes" and feature.by_dtype["bytes"].sizes.mean >= SHORTEST_OPAQUE
            if results.description[key].kind not in _READ_KINDS
        ]
        if unread:
            cause = "these bytes were not looked into"
            if others := some_of([key.name for key in unread[1:]]):
                cause += f"; likewise {others}"
            yield not_checked(cause, *unread, advice="If they are raw numbers, say so with --as.")


def _form(kind: str, value: bytes) -> str:
    """Empty for a broken value."""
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


def _of_size(view: View, key: FeatureKey, meaning: Meaning) -> Iterator[Mark]:
    dtype = meaning.dtype or "uint8"
    if values := view.values(key, "bytes"):
        rows, sizes, unit = values.rows, arrays.lengths(values.data), "bytes"
        item_size = raw.item_bytes(dtype)
    elif key.section == "context":
        rows = np.flatnonzero(view.has(key))
        sizes, unit, item_size = view.counts(key)[rows], "values", 1
    else:
        return
    dimensions = meaning.shape_from or meaning.shape or (-1,)
    shapes = stated_shapes(replace(meaning, shape=meaning.shape or (-1,)), view.batch)
    counts = np.array([abs(math.prod(shape)) if shape else np.nan for shape in shapes], float)
    needed = item_size * counts[rows]
    is_wrong = (sizes % needed > 0 if -1 in dimensions else sizes != needed) & ~np.isnan(needed)
    if is_wrong.any():
        first = is_wrong.argmax()
        cause = f"it has {sizes[first]:,} {unit}, and {dtype}{shape_text(dimensions)} needs "
        cause += f"{'a multiple of ' if -1 in dimensions else ''}{needed[first]:,.0f}"
        yield Mark(RAW_SIZE, (key,), np.unique(rows[is_wrong]), cause)

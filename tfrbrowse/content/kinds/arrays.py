"""Any value that holds numbers, as a NumPy array."""

from collections.abc import Sequence

import numpy as np

from tfrbrowse.content.kinds.audio import samples
from tfrbrowse.content.kinds.raw import unpacked
from tfrbrowse.content.kinds.tensors import tensor_array
from tfrbrowse.content.meaning import Meaning, shape_text
from tfrbrowse.errors import DataError
from tfrbrowse.records.record import Feature

#: One long step among many short ones must not make a huge array of padding.
_MOST_PADDED_VALUES = 1 << 26


def array_of(value: object, meaning: Meaning | None) -> np.ndarray | None:
    """`value` is bytes, a Feature or the steps of a feature list. None if it holds no numbers."""
    if isinstance(value, bytes):
        return _of_bytes(value, meaning) if meaning else None
    if not isinstance(value, Feature):
        return _of_steps(value) if isinstance(value, Sequence) else None
    if value.dtype == "bytes":
        return array_of(value.values[0], meaning) if len(value.values) == 1 else None
    array = np.asarray(value.array())
    if meaning and meaning.kind == "array" and not meaning.problem:
        return array.reshape(meaning.shape or ())
    return array


def _of_bytes(value: bytes, meaning: Meaning) -> np.ndarray | None:
    if meaning.kind == "tensor":
        return tensor_array(value)
    if meaning.kind == "audio":
        return samples(value)
    if meaning.kind != "raw":
        return None
    if meaning.problem:
        raise DataError(f"{meaning.dtype}{shape_text(meaning.shape)} {meaning.problem}")
    return np.frombuffer(unpacked(meaning, value), meaning.dtype).reshape(meaning.shape or ())


def _of_steps(steps: Sequence[Feature]) -> np.ndarray | None:
    """A row for each step. Steps of unequal length are padded with NaN."""
    if not steps or any(step.dtype == "bytes" for step in steps):
        return None
    rows = [np.asarray(step.array()) for step in steps]
    lengths = {len(row) for row in rows}
    if len(lengths) == 1:
        return np.stack(rows)
    if len(rows) * max(lengths) > _MOST_PADDED_VALUES:
        return np.concatenate(rows)
    padded = np.full((len(rows), max(lengths)), np.nan)
    for target, row in zip(padded, rows, strict=True):
        target[: len(row)] = row
    return padded

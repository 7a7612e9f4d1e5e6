"""TensorFlow's verdict on a spec: before it sees data, on a batch, and on one record."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tfrbrowse.codec.spec import Spec
from tfrbrowse.codec.tensorflow.guest.datasets import (
    described,
    message_of,
    op_errors,
    records,
    survivors,
    untouched,
)
from tfrbrowse.codec.tensorflow.runtime import tensorflow
from tfrbrowse.codec.tensorflow.spec_objects import build

#: Values in the padded output of one batch.
_BATCH_ELEMENTS = 1 << 26


class Shown(NamedTuple):
    """A tensor as plain data."""

    name: str
    dtype: str
    shape: tuple[int | None, ...] | None
    #: "sparse", "ragged", or empty for a dense one.
    layout: str
    values: list[Any]
    size: int


def rejection(spec: Spec) -> str | None:
    """Why TensorFlow refuses to trace the spec, if it does."""
    tf = tensorflow()
    try:
        with tf.Graph().as_default():
            Parser(spec).parse(tf.compat.v1.placeholder(tf.string, []))
    except Exception as error:  # Nonsense in a spec raises errors of every type.
        return message_of(error)
    return None


class Parser:
    def __init__(self, spec: Spec) -> None:
        self._tf = tensorflow()
        self._spec = spec
        self._context, self._sequence = build(spec)

    def parse(self, record: Any) -> Any:
        if self._spec.is_sequence:
            return self._tf.io.parse_single_sequence_example(record, self._context, self._sequence)
        return self._tf.io.parse_single_example(record, self._context)

    def error(self, payload: bytes) -> str | None:
        try:
            if any(entry.feature.is_composite for entry in self._spec.entries):
                # Row partitions are checked only as they leave a map.
                next(iter(records([payload]).map(untouched(self.parse))))
            else:
                self.parse(payload)
        except op_errors() as error:
            return message_of(error)
        return None

    def passes(self, payloads: Sequence[bytes]) -> bool:
        """As one verdict on them all. Not for Sparse or partitioned Ragged features."""
        widest = max(map(len, payloads), default=1)
        widest = max(widest, sum(entry.feature.size for entry in self._spec.entries), 1)
        rows = max(1, _BATCH_ELEMENTS // widest)
        try:
            for start in range(0, len(payloads), rows):
                batch = self._tf.constant(payloads[start : start + rows], self._tf.string)
                if self._spec.is_sequence:
                    self._tf.io.parse_sequence_example(batch, self._context, self._sequence)
                else:
                    self._tf.io.parse_example(batch, self._context)
        except op_errors():
            return False
        return True

    def failing(self, payloads: Sequence[bytes]) -> np.ndarray:
        """Whether each record fails when parsed alone, as in `dataset.map`."""
        failed = np.ones(len(payloads), bool)
        for rows, _ in survivors(payloads, self.parse, lambda parsed: ()):
            failed[rows] = False
        return failed

    def tensors(self, payload: bytes) -> list[Shown]:
        parsed = self.parse(payload)
        context, sequence = parsed if self._spec.is_sequence else (parsed, {})
        sections = {"context": context, "sequence": sequence}
        return [
            Shown(entry.key, **described(sections[entry.section][entry.key]))
            for entry in self._spec.entries
        ]


def tensors_of(spec: Spec, payload: bytes) -> list[Shown | str]:
    """For each entry its tensor, or its key where it gives none."""
    try:
        return list(Parser(spec).tensors(payload))
    except Exception:  # Nonsense in a spec raises errors of every type.
        if len(spec.entries) < 2:
            return [entry.key for entry in spec.entries]
    half = len(spec.entries) // 2
    halves = spec.entries[:half], spec.entries[half:]
    return [tensor for part in halves for tensor in tensors_of(spec.having(part), payload)]

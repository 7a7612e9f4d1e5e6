"""--sort: gives each record a key of bytes, such that the keys' order is the order asked for.

A key holds each value in turn, then the record's place, which keeps ties stable. Each value
starts with a byte that puts the records without one last.
"""

import ast
import shlex
from dataclasses import dataclass

import numpy as np

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.errors import RowError
from tfrbrowse.expressions import columns
from tfrbrowse.expressions.expression import Expression
from tfrbrowse.expressions.pairing import as_kind
from tfrbrowse.expressions.syntax import ExpressionError
from tfrbrowse.expressions.values import blanks, noun
from tfrbrowse.pipeline.stages.arranging.reordering import Reordering
from tfrbrowse.pipeline.stages.key_search import KnownKeys
from tfrbrowse.records.record import Dtype

_PLACE = "--sort"
_ONE_TYPE = "Write str(...) or float(...)."
_SIGN = np.uint64(1 << 63)
_INVERTED = bytes(range(255, -1, -1))


@dataclass(frozen=True)
class _SortValue:
    """One of the expressions between the commas."""

    expression: Expression
    dtype: Dtype

    @classmethod
    def plan(cls, tree: ast.expr, known: KnownKeys) -> "_SortValue":
        expression = Expression.of(
            tree, "one value", _PLACE, known.schema, known.description_for(tree)
        )
        trials = expression.check(known.notices.append)
        dtypes = set(filter(None, map(columns.stored_dtype, trials)))
        if "bytes" in dtypes and len(dtypes) > 1:
            cause = f"it is text in some records and a number in others. {_ONE_TYPE}"
            raise ExpressionError(cause, _PLACE)
        return cls(expression, dtypes.pop() if len(dtypes) == 1 else "float")

    def of(self, chunk: Chunk) -> tuple[np.ndarray, np.ndarray]:
        """Each record's value, and whether it has one. NaN is none."""
        items, has_value = blanks(self.dtype, len(chunk)), np.zeros(len(chunk), bool)
        for result in self.expression(chunk.decode(self.expression.wanted)):
            values, dtype = result.values, columns.stored_dtype(result.values)
            if dtype == self.dtype == "int64":
                values = columns.storable(values)
            result._replace(values=values).raise_faults(_PLACE)
            if values.missing.all():
                continue
            if dtype != self.dtype and (dtype, self.dtype) != ("int64", "float"):
                cause = f"it is {noun(dtype)} here, and {noun(self.dtype)} in other records"
                row = int(result.rows[values.missing.argmin()])
                raise RowError(row, f"{_PLACE}: {cause}. {_ONE_TYPE}")
            items[result.rows] = as_kind(values, self.dtype).items
            has_value[result.rows] = ~values.missing
        if self.dtype == "float":
            has_value &= ~np.isnan(items)
        return items, has_value


@dataclass(frozen=True)
class Sort(Reordering):
    text: str
    values: tuple[_SortValue, ...]
    descending: bool

    @classmethod
    def plan(cls, text: str, descending: bool, most: int | None, known: KnownKeys) -> "Sort":
        tree = known.parsed(text, _PLACE)
        trees = tree.elts if isinstance(tree, ast.Tuple | ast.List) and tree.elts else [tree]
        return cls(most, text, tuple(_SortValue.plan(tree, known) for tree in trees), descending)

    @property
    def label(self) -> str:
        return f"--sort {shlex.quote(self.text)}" + (" --descending" if self.descending else "")

    def keys(self, chunk: Chunk, places: np.ndarray) -> np.ndarray:
        # Each part is a matrix of bytes with a row for each record, or a list of byte strings.
        parts: list[np.ndarray | list[bytes]] = []
        for value in self.values:
            encode = self._text_part if value.dtype == "bytes" else self._number_part
            parts.append(encode(*value.of(chunk)))
        parts.append(_big_endian(places))
        if all(isinstance(part, np.ndarray) for part in parts):
            matrix = np.hstack(parts)
            return matrix.view(f"S{matrix.shape[1]}").ravel()
        rows = zip(*(map(bytes, part) for part in parts), strict=True)
        return np.array([b"".join(row) for row in rows], object)

    def _number_part(self, numbers: np.ndarray, has_value: np.ndarray) -> np.ndarray:
        numbers = np.where(has_value, numbers, 0) + 0  # Adding 0 makes -0.0 plain 0.
        bits = numbers.view(np.uint64) ^ _SIGN
        if numbers.dtype.kind == "f":
            # A float is a sign and a magnitude, so the negative ones run backwards.
            bits = np.where(numbers < 0, ~numbers.view(np.uint64), bits)
        lacks_value = (~has_value).astype(np.uint8)
        return np.column_stack([lacks_value, _big_endian(~bits if self.descending else bits)])

    def _text_part(self, texts: np.ndarray, has_value: np.ndarray) -> list[bytes]:
        parts = []
        for text, is_there in zip(texts.tolist(), has_value.tolist(), strict=True):
            if not is_there:
                parts.append(b"\x01")
                continue
            # Two zeros end the text, and sort before anything that could continue it.
            ended = text.replace(b"\x00", b"\x00\xff") + b"\x00\x00"
            parts.append(b"\x00" + (ended.translate(_INVERTED) if self.descending else ended))
        return parts


def _big_endian(numbers: np.ndarray) -> np.ndarray:
    return numbers.astype(">u8").view(np.uint8).reshape(-1, 8)

"""The dtype of a key that comes from CSV, JSON, a frame or a table: one rule for them all.

A reader sorts the values of each key into `Holds`, and notes them in the key's `KeyEvidence`. The
narrowest dtype that holds them all is chosen, unless --types names one.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntFlag

import numpy as np
import pyarrow as pa

from tfrbrowse.codec import arrays
from tfrbrowse.codec.narrowing import LARGEST_EXACT_INTEGER, Harm, first_harm, narrowed
from tfrbrowse.errors import DataError
from tfrbrowse.records.record import Dtype


class Holds(IntFlag):
    """The kinds of value in a cell, which is one value or one list."""

    NOTHING = 0
    INTEGER = 1
    FLOAT = 2
    TEXT = 4
    #: "NaN", "Infinity" or "-Infinity" in JSON: floats, unless the key has other text.
    NAMED_FLOAT = 8
    #: An integer beyond int64.
    HUGE = 16
    #: A null, a list or an object, where a value belongs.
    NESTED = 32
    NUMBER = INTEGER | FLOAT | HUGE


@dataclass
class KeyEvidence:
    """What the values of one key have looked like so far."""

    #: Each kind of cell, and where the first of that kind is.
    cells: dict[Holds, str] = field(default_factory=dict)
    #: By the kind of number, the first that float32 would spoil: where it is, and how.
    harms: dict[Holds, tuple[str, str]] = field(default_factory=dict)

    @property
    def holds(self) -> Holds:
        """All that the key holds."""
        holds = Holds.NOTHING
        for cell in self.cells:
            holds |= cell
        return holds

    def add_numbers(self, values: np.ndarray, where: Callable[[int], str]) -> None:
        """`where` says where the value at a position stands in its file."""
        kind = Holds.FLOAT if values.dtype.kind == "f" else Holds.INTEGER
        if kind not in self.harms and (harm := _find_harm(values)):
            self.harms[kind] = where(harm.position), harm.cause

    def merge(self, other: "KeyEvidence") -> None:
        self.cells = other.cells | self.cells
        self.harms = other.harms | self.harms

    def refuse_harm(self, name: str, floats: Holds, advice: str = "") -> None:
        """`floats` are the kinds of number that are about to become float32."""
        for kind, (where, cause) in self.harms.items():
            if kind & floats:
                raise _harm_error(where, name, cause, advice)


def dtype_of(cell: Holds, key: Holds, *, integers_stay: bool = False) -> Dtype:
    """The dtype of a cell, by what it holds and by what all the cells of its key hold.

    Integers become floats where the key holds floats too, unless `integers_stay`.
    """
    if cell & Holds.TEXT or not cell:
        return "bytes"
    if not cell & Holds.NUMBER:
        return "bytes" if key & Holds.TEXT else "float"
    has_floats = key & Holds.FLOAT or (key & Holds.NAMED_FLOAT and not key & Holds.TEXT)
    if has_floats and not (integers_stay and cell == Holds.INTEGER):
        return "float"
    if key & Holds.HUGE:
        return "bytes"
    return "int64" if cell == Holds.INTEGER else "float"


def refuse_harmed_doubles(doubles: np.ndarray, where: str, name: str) -> None:
    """For a column that its format says is float64, and so needs no inference."""
    if harm := _find_harm(doubles):
        raise _harm_error(where, name, harm.cause)


def _find_harm(values: np.ndarray) -> Harm | None:
    """As `first_harm`, but a float32 that was printed and read again comes to no harm."""
    if values.dtype.kind != "f":
        largest = max(int(values.max(initial=0)), -int(values.min(initial=0)))
        return first_harm(values) if largest > LARGEST_EXACT_INTEGER else None
    if first_harm(values) is None:
        return None
    printed = arrays.numbers(narrowed(values)).cast(pa.string()).cast(pa.float64())
    others = np.flatnonzero(arrays.number_parts(printed) != values)
    harm = first_harm(values[others])
    return harm and Harm(int(others[harm.position]), harm.cause)


class UnfitValues(DataError):
    """The values of one key fit no dtype without harm."""

    def __init__(self, where: str, cause: str, advice: str) -> None:
        super().__init__(where, cause, advice)
        self.cause = cause

    def __str__(self) -> str:
        return "{}: {}. {}".format(*self.args)


def _harm_error(where: str, name: str, cause: str, advice: str = "") -> UnfitValues:
    advice += f"To keep every digit, give --types '{name}=bytes'; to round, --types '{name}=float'."
    return UnfitValues(where, f"in '{name}', {cause}", advice)

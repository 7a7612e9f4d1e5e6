"""What an expression gives for some records: one flat array, and how it is divided among them.

A record has one *cell* of values, or in a feature list one cell for each step. Where a value is
missing, a *gap* holds its place and says why. So arithmetic works on whole arrays, and a missing
value does no harm until it is stored.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, Literal

import numpy as np

from tfrbrowse.codec.arrays import offsets_of, runs
from tfrbrowse.description.key import KeyDescription

#: "float" is a float32 as it was stored, and "double" the result of arithmetic. An "image" is a
#: picture with changes still to be made, and "objects" are on their way to being lists.
Kind = Literal["int64", "float", "double", "bool", "bytes", "image", "objects"]
#: A number or a text that is written out in the expression.
Constant = bytes | int | float

#: A gap is one of these marks followed by its cause. Of two gaps, the greater string prevails.
#: NONE is a written None, FAULT a value that cannot be converted, LACK an absent key or index.
NONE, FAULT, LACK = "123"
FLOATS = ("float", "double")
NUMBERS = ("int64", *FLOATS, "bool")

_ARRAY_TYPES: dict[Kind | None, type] = {
    None: np.int64,
    "int64": np.int64,
    "float": float,
    "double": float,
    "bool": bool,
    "bytes": object,
    "image": object,
    "objects": object,
}
_NOUNS = {"int64": "an integer", "bytes": "text", "bool": "a condition", "image": "a picture"}
UNEVEN = FAULT + "the lists differ in length"


class Mismatch(Exception):
    """The operands have the wrong types: in these records, or if in all, in the expression."""


class Unfit(Exception):
    """One value cannot be converted."""


@dataclass(frozen=True, eq=False)
class Values:
    #: None where there is no value to tell it by.
    kind: Kind | None
    #: Integers that do not fit in 64 bits are held as Python objects.
    items: np.ndarray
    #: Cell i has items[offsets[i]:offsets[i + 1]]. An absent key is a cell of one gap.
    offsets: np.ndarray
    #: For each item its gap, or "".
    gaps: np.ndarray | None = None
    #: In a feature list, record i has the cells steps[i]:steps[i + 1].
    steps: np.ndarray | None = None
    #: The cells that are empty because they have no kind.
    kindless: np.ndarray | None = None
    #: False for what has one value a record by its nature, such as a length.
    is_list: bool = False
    #: A cell is an array of `rows` rows, each of `row_shape`. In a plain list a row is one value.
    row_shape: tuple[int, ...] = ()
    #: None where the number of rows varies.
    rows: int | None = None
    #: The keys whose lengths it has.
    origins: frozenset[str] = frozenset()
    #: The usual number of values in a cell.
    width: int = 1
    #: What the values are, for as long as they are only picked and moved.
    meaning: KeyDescription | None = None
    #: Its value, if that is written out in the expression.
    literal: Constant | None = None

    @classmethod
    def single(
        cls, kind: Kind | None, items: np.ndarray, gaps: np.ndarray | None = None
    ) -> "Values":
        """One value for each record."""
        return cls(kind, items, np.arange(len(items) + 1), gaps)

    @classmethod
    def gap(cls, size: int, gap: str, kind: Kind | None = None) -> "Values":
        return cls.single(kind, blanks(kind, size), gaps_where(np.ones(size, bool), gap))

    @classmethod
    def constant(cls, size: int, value: Constant) -> "Values":
        kind = kind_of([value])
        return replace(cls.single(kind, packed(kind, [value]).repeat(size)), literal=value)

    @property
    def size(self) -> int:
        """The number of records."""
        return len(self.bounds) - 1

    @property
    def bounds(self) -> np.ndarray:
        """Each record's offsets into its steps, or where there are none, into its values."""
        return self.offsets if self.steps is None else self.steps

    @cached_property
    def lengths(self) -> np.ndarray:
        """The number of values in each cell."""
        return np.diff(self.offsets)

    @cached_property
    def missing(self) -> np.ndarray:
        """Whether each item is a gap."""
        return np.zeros(len(self.items), bool) if self.gaps is None else self.gaps.astype(bool)

    @cached_property
    def has_no_kind(self) -> np.ndarray:
        """`kindless`, with a flag for every cell."""
        return np.zeros(len(self.lengths), bool) if self.kindless is None else self.kindless

    @cached_property
    def record_gaps(self) -> np.ndarray | None:
        """For each record its greatest gap, or ""."""
        if self.gaps is None:
            return None
        places, gaps = np.flatnonzero(self.missing), np.full(self.size, "", object)
        records = np.searchsorted(self.flat().offsets, places, "right") - 1
        np.maximum.at(gaps, records, self.gaps[places])
        return gaps

    def marked(self, mark: str) -> np.ndarray:
        """The records whose gap has this mark."""
        if self.record_gaps is None:
            return np.zeros(self.size, bool)
        return self.record_gaps.astype("U1") == mark

    # Other values in the same places

    def holding(
        self, kind: Kind | None, items: np.ndarray, gaps: np.ndarray | None = None
    ) -> "Values":
        """A new gap does not replace the old one that caused it."""
        gaps = first_gaps(self.gaps, gaps)
        return replace(self, kind=kind, items=items, gaps=gaps, meaning=None, literal=None)

    def test(self, holds: np.ndarray) -> "Values":
        """A condition, which is false at a gap."""
        return self.holding("bool", holds if self.gaps is None else holds & ~self.missing)

    def each(self, kind: Kind, function: Callable[..., object], *others: "Values") -> "Values":
        """Python's own `function` of each value, and of the values in its place in `others`."""
        places = np.flatnonzero(~self.missing).tolist()
        columns = [values.items[places].tolist() for values in (self, *others)]
        items, gaps = [blank(kind)] * len(self.items), None
        for place, arguments in zip(places, zip(*columns, strict=True), strict=True):
            try:
                items[place] = function(*arguments)
            except Unfit as unfit:
                gaps = np.full(len(items), "", object) if gaps is None else gaps
                gaps[place] = f"{FAULT}{unfit}"
        return self.holding(kind, packed(kind, items), gaps)

    # The same values, divided in another way

    def flat(self) -> "Values":
        """All of a record's values as one plain list."""
        if self.steps is not None:
            offsets = self.offsets[self.steps]
            return replace(
                self, offsets=offsets, steps=None, kindless=None, row_shape=(), rows=None
            )
        return replace(self, row_shape=(), rows=None) if self.row_shape else self

    def as_steps(self) -> "Values":
        """A list outside any step counts as one step."""
        return self if self.steps is not None else replace(self, steps=np.arange(self.size + 1))

    def as_cells(self) -> "Values":
        """As if each step were a record."""
        return replace(self, steps=None)

    # Some of the values

    def pick(
        self, places: np.ndarray, counts: np.ndarray, gaps: np.ndarray | None = None
    ) -> "Values":
        """The values or steps at `places`, counts[i] of them for record i, or else `gaps`."""
        if self.steps is None:
            return self.pick_items(places, counts, gaps)
        lengths = gather(self.lengths, places, 0)
        kindless = None if self.kindless is None else gather(self.kindless, places, False)
        if gaps is not None:
            lengths = np.where(gaps.astype(bool), 1, lengths)
            gaps = np.repeat(gaps, lengths)
        if kindless is not None:
            kindless &= lengths == 0
        cells = self.pick_items(runs(gather(self.offsets, places, 0), lengths), lengths, gaps)
        return replace(cells, steps=offsets_of(counts), kindless=kindless)

    def pick_items(
        self, places: np.ndarray, counts: np.ndarray, gaps: np.ndarray | None = None
    ) -> "Values":
        """The values at `places`, counts[i] of them for cell i, or else `gaps`."""
        items = gather(self.items, places, blank(self.kind))
        old_gaps = None if self.gaps is None else gather(self.gaps, places, "")
        if gaps is not None:
            items[gaps.astype(bool)] = blank(self.kind)
        gaps = first_gaps(gaps, old_gaps)
        kindless = None
        if self.kindless is not None and len(counts) == len(self.kindless):
            kindless = self.kindless & (counts == 0)
        return replace(
            self,
            items=items,
            offsets=offsets_of(counts),
            gaps=gaps,
            kindless=kindless,
            literal=self.literal if gaps is None else None,
        )

    def unless(self, record_gaps: np.ndarray | None) -> "Values":
        """A record that is given a gap has only that, in place of all its values."""
        if record_gaps is None:
            return self
        counts = np.where(record_gaps.astype(bool), 1, np.diff(self.bounds))
        return self.pick(runs(self.bounds[:-1], counts), counts, np.repeat(record_gaps, counts))

    def spread(self, counts: np.ndarray) -> "Values":
        """counts[i] values in cell i. A sole value is repeated, and a short list gets gaps."""
        if np.array_equal(counts, self.lengths):
            return self
        if self.literal is not None:
            items = np.broadcast_to(self.items[:1], int(counts.sum()))
            return replace(self, items=items, offsets=offsets_of(counts))
        places, gaps = _stretched(self.offsets, counts)
        return self.pick_items(places, counts, gaps)

    def spread_steps(self, counts: np.ndarray) -> "Values":
        """Likewise counts[i] steps for record i. A list outside any step is in every step."""
        stepped = self.as_steps()
        if np.array_equal(counts, np.diff(stepped.bounds)):
            return stepped
        places, gaps = _stretched(stepped.bounds, counts)
        return stepped.pick(places, counts, gaps)


def kind_of(constants: Sequence[Constant]) -> Kind:
    types = set(map(type, constants))
    if bytes in types:
        return "bytes"
    return "double" if float in types else "int64"


def noun(kind: str | None) -> str:
    return _NOUNS.get(kind or "", "a float")


def blank(kind: Kind | None) -> Any:
    """What stands in the items where there is a gap."""
    return b"" if _ARRAY_TYPES[kind] is object else 0


def blanks(kind: Kind | None, count: int) -> np.ndarray:
    return np.full(count, blank(kind), _ARRAY_TYPES[kind])


def packed(kind: Kind | None, items: Sequence[object]) -> np.ndarray:
    """Python's values in the narrowest array that changes none of them."""
    objects = np.fromiter(items, object, len(items))
    try:
        narrow: np.ndarray = objects.astype(_ARRAY_TYPES[kind], copy=False)
    except (OverflowError, ValueError):
        return objects
    return narrow if kind != "int64" or (narrow == objects).all() else objects


def gather(items: np.ndarray, places: np.ndarray, otherwise: object) -> np.ndarray:
    """items[places], with any value at all for a place that is out of range."""
    if len(items):
        return items.take(places, mode="clip")
    return np.full(len(places), otherwise, items.dtype)


def any_in_runs(flags: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Whether each run offsets[i]:offsets[i + 1] has a true flag."""
    is_filled = offsets[1:] > offsets[:-1]
    found = np.zeros(len(is_filled), bool)
    found[is_filled] = np.logical_or.reduceat(flags, offsets[:-1][is_filled])
    return found


def gaps_where(flags: np.ndarray, gap: str) -> np.ndarray | None:
    return np.array(["", gap], object)[flags.view(np.int8)] if flags.any() else None


def greatest_gaps(*gaps: np.ndarray | None) -> np.ndarray | None:
    given = [array for array in gaps if array is not None]
    return reduce(np.maximum, given) if given else None


def first_gaps(*gaps: np.ndarray | None) -> np.ndarray | None:
    """In each place, the gap of the first array that has one there."""
    given = [array for array in gaps if array is not None]
    if not given:
        return None
    return reduce(lambda first, later: np.where(first.astype(bool), first, later), given)


def _stretched(offsets: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    starts, lengths = offsets[:-1], np.diff(offsets)
    if (lengths == 1).all():
        return np.repeat(starts, counts), None
    is_sole = np.repeat(lengths == 1, counts)
    places = np.where(is_sole, np.repeat(starts, counts), runs(starts, counts))
    return places, gaps_where(places >= np.repeat(offsets[1:], counts), UNEVEN)

"""Any number of lines, each made when it is asked for."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from tfrbrowse.display.spans import Span


class Page(NamedTuple):
    length: int
    line: Callable[[int], list[Span]]
    #: A line above the others: a size, or statistics.
    heading: str = ""

    @classmethod
    def of(cls, lines: Sequence[list[Span]], heading: str = "") -> "Page":
        return cls(len(lines), lines.__getitem__, heading)


class TablePage(NamedTuple):
    length: int
    titles: Sequence[str]
    #: Given a row and a column.
    cell: Callable[[int, int], Span]
    #: The columns that are aligned on the right.
    numeric: Collection[int] = ()

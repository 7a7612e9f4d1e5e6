"""Any number of lines, each made when it is asked for."""

from collections.abc import Callable
from typing import NamedTuple

from tfrbrowse.display.spans import Span


class Page(NamedTuple):
    length: int
    line: Callable[[int], list[Span]]
    #: A line above the others: a size, or statistics.
    heading: str = ""
    #: In a table, the name over each span. All but the first scroll sideways.
    columns: tuple[str, ...] = ()

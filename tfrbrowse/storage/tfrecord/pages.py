"""What indexing a file has found.

An offset for each record would take too much memory, so only that of each page is kept. A page is
a run of records that is cheap to read at once, or else one damaged span.
"""

from array import array
from bisect import bisect_right
from dataclasses import dataclass, field

from tfrbrowse.storage.compression.inflating import Compression
from tfrbrowse.storage.compression.seek_points import SeekPoints
from tfrbrowse.storage.tfrecord.framing import Frames
from tfrbrowse.storage.tfrecord.scanning import Damage

PAGE_BYTES = 256 << 10


@dataclass(eq=False)
class PageTable:
    """One thread may add to it while others read."""

    compression: Compression
    points: SeekPoints
    #: The index and the offset at which each page starts, and then those at which the last ends.
    firsts: "array[int]" = field(default_factory=lambda: array("q", [0]))
    offsets: "array[int]" = field(default_factory=lambda: array("q", [0]))
    #: The spans that the headers alone show, by index.
    damage: dict[int, Damage] = field(default_factory=dict)
    complete: bool = False
    #: Part of it was found in an earlier state of the file, and has only been spot-checked.
    inherited: bool = False

    @property
    def known(self) -> int:
        """The number of records and damaged spans."""
        return self.firsts[-1]

    def page_of(self, index: int) -> int:
        return bisect_right(self.firsts, index) - 1

    def add(self, item: Frames | Damage) -> None:
        if isinstance(item, Damage):
            self.damage[self.known] = item
            self._add_page(1, item.end)
            return
        row, bounds = 0, item.bounds
        while row < len(item):
            stop = min(len(item), bisect_right(bounds, bounds[row] + PAGE_BYTES, row + 1))
            self._add_page(stop - row, item.base + bounds[stop])
            row = stop

    def _add_page(self, records: int, end: int) -> None:
        # A reader that sees the new count must find the offset that goes with it.
        self.offsets.append(end)
        self.firsts.append(self.known + records)

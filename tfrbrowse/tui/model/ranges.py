"""A set of record numbers, kept as ranges so that selecting a billion costs nothing."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator

#: Stands for the end of a dataset that is still being counted.
END = 2**62


class RangeSet:
    def __init__(self) -> None:
        #: Starts and stops, in turn.
        self._bounds: list[int] = []

    def __bool__(self) -> bool:
        return bool(self._bounds)

    def __contains__(self, number: int) -> bool:
        return bisect_right(self._bounds, number) % 2 == 1

    def __iter__(self) -> Iterator[range]:
        return map(range, self._bounds[::2], self._bounds[1::2])

    def __str__(self) -> str:
        """As --records takes it."""
        return ",".join(
            str(r.start) if len(r) == 1 else f"{r.start}:{'' if r.stop == END else r.stop}"
            for r in self
        )

    def count(self, total: int) -> int:
        """How many of its numbers are below `total`."""
        bounds = self._bounds[: bisect_left(self._bounds, total)]
        return sum(bounds[1::2]) - sum(bounds[::2]) + total * (len(bounds) % 2)

    def update(self, numbers: Iterable[int], member: bool = True) -> None:
        ordered, start = sorted(numbers), 0
        for i, number in enumerate(ordered, start=1):
            if i == len(ordered) or ordered[i] > number + 1:
                self.put(ordered[start], number + 1, member)
                start = i

    def invert(self, total: int) -> None:
        """Among the numbers below `total`, which may be `END`."""
        self.put(total, END + 1, member=False)
        self._bounds = sorted({0, total}.symmetric_difference(self._bounds)) if total else []

    def put(self, start: int, stop: int, member: bool = True) -> None:
        low, high = bisect_left(self._bounds, start), bisect_right(self._bounds, stop)
        # An end needs a bound unless the numbers beyond it are already as the range will be.
        ends = (start, low), (stop, high)
        self._bounds[low:high] = [end for end, place in ends if (place % 2 == 1) != member]

"""The records that the table is narrowed to or sorted into, as they are found."""

from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.errors import UsageError
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.selection import Selection
from tfrbrowse.pipeline.stages.options import Edits
from tfrbrowse.records.keys import KeyFilter
from tfrbrowse.tui.model.current import RowId
from tfrbrowse.tui.model.ranges import END

_ITEM_NUMBER = "item_number"


def unordered(selection: Selection) -> Selection:
    return replace(selection, sort=None, descending=False, shuffle=False)


@dataclass
class Matches:
    label: str
    selection: Selection
    #: In the order of the table.
    numbers: "array[int]" = field(default_factory=lambda: array("q"))
    #: Beside each number, its item, where the edits may make several rows of a record.
    items: "array[int]" = field(default_factory=lambda: array("q"))
    complete: bool = False
    #: Whether the search was cancelled, or failed, before its end.
    stopped: bool = False
    #: Whether the user selected them all, so that later ones are selected too.
    selected: bool = False

    @property
    def is_reordered(self) -> bool:
        return bool(self.selection.sort or self.selection.shuffle)

    @property
    def order_text(self) -> str:
        selection = self.selection
        if selection.sort:
            return f"sorted by {selection.sort} {'↓' if selection.descending else '↑'}"
        return "shuffled" if selection.shuffle else ""

    @property
    def doing(self) -> str:
        """What the status line calls the search for them."""
        if self.is_reordered:
            return "sorting" if self.selection.sort else "shuffling"
        return "listing the rows" if self.selection.is_as_stored else "filtering"

    def row_of(self, number: int) -> int | None:
        """In stored order, a record that is not among them gives the row of the next that is."""
        if not self.is_reordered or number == END:
            return len(self.numbers) if number == END else bisect_left(self.numbers, number)
        with suppress(ValueError):
            return self.numbers.index(number)
        return None

    def id_at(self, row: int) -> RowId:
        return RowId(self.numbers[row], self.items[row] if self.items else None)

    def add(self, numbers: Sequence[int], items: Sequence[int] = ()) -> None:
        if self.is_reordered or items:
            self.numbers.extend(numbers)
            self.items.extend(items)
            return
        # --records may name them in any order, and twice.
        ordered = sorted(set(numbers))
        if ordered and self.numbers and ordered[0] <= self.numbers[-1]:
            self.numbers = array("q", sorted({*self.numbers, *ordered}))
        else:
            self.numbers.extend(ordered)


def rows_of(job: Job, edits: Edits) -> Iterator[tuple[Sequence[int], Sequence[int]]]:
    """What `Matches.add` takes, a chunk at a time. `edits` are those of the table."""
    if edits.keeps_count:
        yield from ((numbers, ()) for numbers in job.numbers())
    elif edits.each and not edits.map:
        # A filter or a sort moves the items, so each is asked which it is.
        for places, items in job.selecting(keys=None, drop=None).map(_item_numbers):
            job.index_to(max(places.numbers, default=0))
            yield places.numbers, items
    else:
        seen: Counter[int] = Counter()
        for numbers in job.numbers():
            items = []
            for number in numbers:
                items.append(seen[number])
                seen[number] += 1
            yield numbers, items


def _item_numbers(chunk: Chunk) -> list[int]:
    narrowed = replace(chunk, keys=KeyFilter.exactly([_ITEM_NUMBER]))
    features = [record.context.get(_ITEM_NUMBER) for record in narrowed.records()]
    if not all(feature and feature.dtype == "int64" and feature.values for feature in features):
        raise UsageError(f"The table needs {_ITEM_NUMBER} as --each writes it. Leave it unedited.")
    return [feature.values[0] for feature in features if feature]

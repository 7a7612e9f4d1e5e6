"""The rows of the table, the cursor among them, and the records that are selected."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.pipeline.selection import Selection
from tfrbrowse.tui.model.current import RowId
from tfrbrowse.tui.model.matches import Matches
from tfrbrowse.tui.model.ranges import END, RangeSet

_ROWS_AHEAD = 100


class Cursor:
    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        #: A few records that stand in for the dataset's until it has inferred its types.
        self.opening: Dataset | None = None
        #: Why indexing stopped short.
        self.index_error: str | None = None
        self.matches: Matches | None = None
        #: The cursor, as a row of the table.
        self.row = 0
        self.selected = RangeSet()
        #: The selection as it was last saved, loaded or exported.
        self.kept = ""
        self._is_only_matches = False
        self._mark: int | None = None
        self._heading_for: Callable[[], int | None] | None = None

    @property
    def known(self) -> int:
        return (self.opening or self.dataset).known

    @property
    def row_count(self) -> int:
        return len(self.matches.numbers) if self.matches else self.known

    @property
    def growing(self) -> bool:
        """Whether `row_count` is short of the total."""
        if self.matches:
            return not self.matches.complete
        return self.opening is not None or not self.dataset.complete

    @property
    def needs_index(self) -> bool:
        """Whether the cursor is near the last known record, or bound for one beyond it."""
        is_near = self.row + _ROWS_AHEAD >= self.dataset.known
        return not self.matches and (is_near or self._heading_for is not None)

    def number_at(self, row: int) -> int:
        return self.matches.numbers[row] if self.matches else row

    @property
    def number(self) -> int | None:
        """Of the record under the cursor."""
        return self.number_at(self.row) if self.row < self.row_count else None

    def id_at(self, row: int) -> RowId:
        return self.matches.id_at(row) if self.matches else RowId(row)

    @property
    def row_id(self) -> RowId | None:
        """Of the row under the cursor."""
        return self.id_at(self.row) if self.row < self.row_count else None

    def move_to(self, row: int) -> None:
        self._heading_for = None
        self.row = max(0, min(row, self.row_count - 1))

    def move_by(self, rows: int) -> None:
        self.move_to(self.row + rows)

    @property
    def is_seeking(self) -> bool:
        """Whether the cursor is bound for a row that has not been found yet."""
        is_stopped = self.matches.stopped if self.matches else self.index_error is not None
        has_no_row = self.number is None or self._heading_for is not None
        return has_no_row and self.growing and not is_stopped

    def go_to(self, number: int) -> None:
        """To a record, or the next that the table shows, waiting for the index if need be."""
        self.head_for(lambda: number)

    def head_for(self, number: Callable[[], int | None]) -> None:
        """To a record whose number may not be known yet. Any other move calls it off."""
        self._heading_for = number
        self.advance()

    def advance(self) -> None:
        """As near to where the cursor is heading as the rows found so far allow."""
        growing, heading_for = self.growing, self._heading_for
        row = heading_for() if heading_for else None
        if row is not None and self.matches:
            row = self.matches.row_of(row)
        self.move_to(self.row if row is None else row)
        if growing and (row is None or row >= self.row_count):
            self._heading_for = heading_for

    # Narrowing the table

    def show(self, matches: Matches | None) -> None:
        number = self.number
        self.matches, self._is_only_matches = matches, False
        self.move_to(0)
        if matches is None and number is not None:
            self.go_to(number)

    def add_matches(self, matches: Matches, numbers: Sequence[int], items: Sequence[int]) -> None:
        matches.add(numbers, items)
        if matches.selected:
            self.selected.update(numbers)

    # The selection

    @property
    def selects_the_matches(self) -> bool:
        """Whether the selection is the matches and no more, so that their options describe it."""
        return self._is_only_matches and bool(self.matches and self.matches.selected)

    def toggle(self) -> None:
        if (number := self.number) is not None:
            self.unlink_selection()
            self.selected.put(number, number + 1, number not in self.selected)
            self._mark = number

    def select(self) -> None:
        """Toggles, and moves on. Under --each, the rows of one record are selected together."""
        self.toggle()
        later = range(self.row + 1, self.row_count)
        self.move_to(next((row for row in later if self.number_at(row) != self.number), self.row))

    def select_to_here(self) -> None:
        if (number := self.number) is None:
            return
        self.unlink_selection()
        mark = number if self._mark is None else self._mark
        if self.matches:
            row = self.matches.row_of(mark)
            low, high = sorted((self.row if row is None else row, self.row))
            is_past_mark = not self.matches.is_reordered and mark > number
            chosen = self.matches.numbers[low : high + 1]
            self.selected.update(n for n in chosen if not (is_past_mark and n > mark))
        else:
            self.selected.put(min(mark, number), max(mark, number) + 1)
        self._mark = number

    def select_all(self) -> None:
        """Adds what the table shows."""
        if not self.matches:
            self.selected.put(0, END)
        elif not self.matches.selected:
            self._is_only_matches, self.matches.selected = not self.selected, True
            self.selected.update(self.matches.numbers)

    def invert(self) -> None:
        """Among what the table shows."""
        self.unlink_selection()
        if self.matches:
            were = [number for number in self.matches.numbers if number in self.selected]
            self.selected.update(self.matches.numbers)
            self.selected.update(were, member=False)
        else:
            self.selected.invert(END if self.growing else self.known)

    def select_none(self) -> None:
        self.unlink_selection()
        self.selected, self._mark = RangeSet(), None

    def unlink_selection(self) -> None:
        if self.matches:
            self.matches.selected = False

    def export_selection(self) -> Selection:
        """The selected records, else the current one, in the terms of the command line."""
        if self.matches and self.selects_the_matches:
            return replace(self.matches.selection, keys=None)
        records = str(self.selected) or ("0:0" if self.number is None else str(self.number))
        selection = Selection(records=None if records == "0:" else records)
        return self.ordered(selection) if self.selected else selection

    def ordered(self, selection: Selection) -> Selection:
        """With the order that the table has."""
        if not (self.matches and self.matches.is_reordered):
            return selection
        now = self.matches.selection
        order = {name: getattr(now, name) for name in ("sort", "descending", "shuffle", "seed")}
        return replace(selection, **order)

"""Reads records for the screen in a thread of its own, so a slow disk never holds up a key."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from tfrbrowse.content.kinds.vocabulary import Vocabulary
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.description.inference import extended
from tfrbrowse.description.model import Description
from tfrbrowse.display.safe import safe
from tfrbrowse.display.table.cell import ColumnKey, table_cell
from tfrbrowse.errors import TfrbrowseError
from tfrbrowse.formats.source import Stored
from tfrbrowse.records.record import Record
from tfrbrowse.tui.model.columns import Columns, Key
from tfrbrowse.tui.model.corrections import Corrections
from tfrbrowse.tui.model.current import Current, RowId
from tfrbrowse.tui.model.editing import Editor

_KEPT_ROWS = 2000
#: A record over this size is read once for all its cells, and its neighbours are not read ahead.
_LARGE_BYTES = 1 << 20
#: The cursor must stay this long on a huge record before that is parsed.
_RESTING_SECONDS = 0.1
#: A record with fewer keys than this gets all its cells at once, in view or not.
_FEW_KEYS = 24


@dataclass
class Row:
    """The texts of a table row. The record itself is not kept: it may be 100 MB."""

    #: Why there are no cells.
    fault: str | None = None
    cells: dict[ColumnKey, str] = field(default_factory=dict)
    is_large: bool = False
    #: The size of a huge record that has not been parsed.
    unparsed_bytes: int = 0
    #: Cells of an earlier version stay on the screen until their replacements are ready.
    version: int = 0


@dataclass(frozen=True)
class Wanted:
    """The rows to read, the most urgent first, and the columns to fill."""

    cursor: RowId | None = None
    visible: Sequence[RowId] = ()
    nearby: Sequence[RowId] = ()
    keys: Sequence[ColumnKey] = ()


class RowLoader:
    def __init__(
        self,
        dataset: Dataset,
        description: Description,
        columns: Columns,
        corrections: Corrections,
        changed: Callable[[], None],
    ) -> None:
        self.dataset = dataset
        self.editor: Editor | None = None
        self.description = description
        self.rows: dict[RowId, Row] = {}
        #: Trails the cursor while a read is under way.
        self.current: Current | None = None
        #: Keys met in rows, for the thread that owns the columns to take.
        self.new_keys: list[set[Key]] = []
        #: By path. Once its vocabulary has been loaded, a key of token ids shows as text.
        self.vocabularies: dict[str, Vocabulary] = {}
        self.version = self._switched_at = 0
        self._columns = columns
        self._corrections = corrections
        self._changed = changed
        self._wanted = Wanted()
        self._seen_keys: set[Key] = set()
        self._wake = threading.Event()
        self._closed = self._loading = self._reads_ahead = False

    @property
    def is_idle(self) -> bool:
        return not (self._wake.is_set() or self._loading)

    def read(self, number: int, item: int | None = None) -> Current:
        """A record as the browser shows it. Any thread but the UI's may ask."""
        row_id, version, in_hand = RowId(number, item), self.version, self.current
        if in_hand and (in_hand.id, in_hand.version) == (row_id, version):
            return in_hand
        if in_hand and in_hand.id == row_id and in_hand.version >= self._switched_at:
            # Only its look has changed, so it need not be read or parsed again.
            restyled = Current(row_id, in_hand.entry, self.describe, version)
            restyled.record = in_hand.record
            return restyled
        entry = self._corrections.applied(self.dataset.entry(number))
        entry = self.editor.edited(entry, item or 0) if self.editor else entry
        return Current(row_id, entry, self.describe, version)

    def switch(self, dataset: Dataset, editor: Editor | None) -> None:
        """Read every record afresh."""
        self.dataset, self.editor, self._seen_keys = dataset, editor, set()
        self._switched_at = self.version + 1
        self.invalidate()

    def want(self, wanted: Wanted) -> None:
        if wanted != self._wanted:
            self._wanted = wanted
            self._wake.set()

    def read_ahead(self) -> None:
        """From now on, also fill the rows near the screen. They would delay the first paint."""
        self._reads_ahead = True
        self._wake.set()

    def learn(self, description: Description, keys: set[Key]) -> None:
        """Takes what a sample says, in place of what single rows did."""
        self.description = description
        self.new_keys.append(keys)
        self.invalidate()

    def describe(self, record: Record) -> Description:
        """The description, which from now on also has the keys of this record."""
        before = self.description
        after = extended(before, record)
        # The sample may have come in meanwhile.
        if self.description is before:
            self.description = after
        return after

    def invalidate(self) -> None:
        self.version += 1
        self._wake.set()

    def close(self) -> None:
        self._closed = True
        self._wake.set()

    def run(self) -> None:
        while self._wake.wait() and not self._closed:
            self._loading = True
            self._wake.clear()
            self._load(self._wanted)
            self._loading = False

    def _load(self, wanted: Wanted) -> None:
        if wanted.cursor is not None:
            is_new = self._load_current(wanted.cursor)
            if self._fill(wanted.cursor, wanted.keys) or is_new:
                self._changed()
        filled = False
        for row_id in self._until_woken(wanted.visible):
            if self._fill(row_id, wanted.keys):
                filled = True
                if self.rows[row_id].is_large:
                    self._changed()
        if filled or self.new_keys:
            self._changed()
        has_large_rows = any(self.rows.get(row_id, Row()).is_large for row_id in wanted.visible)
        if self._reads_ahead and not has_large_rows:
            for row_id in self._until_woken(wanted.nearby):
                self._fill(row_id, wanted.keys)
        if len(self.rows) > _KEPT_ROWS:
            kept = [*wanted.visible, *wanted.nearby]
            self.rows = {row_id: self.rows[row_id] for row_id in kept if row_id in self.rows}

    def _until_woken(self, row_ids: Sequence[RowId]) -> Iterator[RowId]:
        """Once the screen wants other rows, the rest of these can wait."""
        return takewhile(lambda _: not self._wake.is_set(), row_ids)

    def _load_current(self, row_id: RowId) -> bool:
        """Says whether anything has changed."""
        version = self.version
        try:
            current = self.read(*row_id)
        except TfrbrowseError as error:
            self.current = None
            self.rows[row_id] = Row(safe(str(error)), version=version)
            return True
        if current is self.current:
            return False
        if current.is_huge and not (self.current and self.current.entry is current.entry):
            # The screen lets go of the last one, so that two are never parsed at once.
            self.current = None
            self._changed()
            time.sleep(_RESTING_SECONDS)
            if self._wanted.cursor != row_id:
                return True
        # These are worked out here so that the UI thread need not.
        _ = current.tree, current.visuals
        self.current = current
        if current.record and self.rows.get(row_id, Row()).fault:
            del self.rows[row_id]
        return True

    def _fill(self, row_id: RowId, keys: Sequence[ColumnKey]) -> bool:
        """Gives the row those cells, and says whether it lacked any."""
        version, row = self.version, self.rows.get(row_id)
        is_in_hand = bool(self.current and self.current.id == row_id)
        cells: dict[ColumnKey, str] = {}
        if row and row.version == version:
            is_done = not is_in_hand if row.unparsed_bytes else row.cells.keys() >= set(keys)
            if row.fault or is_done:
                return False
            cells = dict(row.cells)
        try:
            current = self.read(*row_id)
        except TfrbrowseError as error:
            self.rows[row_id] = Row(safe(str(error)), version=version)
            return True
        content = current.entry.content
        if not isinstance(content, Stored):
            fault = ": ".join(filter(None, [content.place, content.cause]))
            self.rows[row_id] = Row(safe(fault), version=version)
        elif current.is_huge and not is_in_hand:
            self.rows[row_id] = Row(is_large=True, unparsed_bytes=current.size, version=version)
        else:
            self._add_cells(cells, current, keys)
            self.rows[row_id] = Row(None, cells, current.size > _LARGE_BYTES, version=version)
        return True

    def _add_cells(
        self, cells: dict[ColumnKey, str], current: Current, keys: Sequence[ColumnKey]
    ) -> None:
        assert current.record
        own, description = current.keys, self.describe(current.record)
        if current.version >= self._switched_at and not own <= self._seen_keys:
            self.new_keys.append(own)
            self._seen_keys |= own
        wanted = set(keys)
        if current.size > _LARGE_BYTES or len(own) < _FEW_KEYS:
            wanted.update(own, description.boxes[:1])
        for key in wanted - cells.keys():
            full = key in self._columns.fitted
            cells[key] = table_cell(current.record, key, description, self.vocabularies, full)

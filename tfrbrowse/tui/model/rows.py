"""Reads records for the screen in a thread of its own, so a slow disk never holds up a key."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from tfrbrowse.content.kinds.vocabulary import Vocabulary
from tfrbrowse.dataset.dataset import Dataset, Entry
from tfrbrowse.description.inference import extended
from tfrbrowse.description.model import Description
from tfrbrowse.display.drawing.visuals import Visual, visuals_of
from tfrbrowse.display.safe import safe
from tfrbrowse.display.table.cell import ColumnKey, table_cell
from tfrbrowse.display.trees.folders import nested
from tfrbrowse.display.trees.nodes import Node, record_nodes
from tfrbrowse.errors import TfrbrowseError
from tfrbrowse.formats.source import Stored
from tfrbrowse.records.record import Record
from tfrbrowse.tui.model.columns import Columns, Key
from tfrbrowse.tui.model.corrections import Corrections
from tfrbrowse.tui.model.editing import Editor

_KEPT_ROWS = 2000
#: A record over this size is read once for all its cells, and its neighbours are not read ahead.
_LARGE_BYTES = 1 << 20
#: Parsing holds up every thread, so a record over this size is parsed only under the cursor.
_HUGE_BYTES = 32 << 20
_RESTING_SECONDS = 0.1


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


@dataclass
class Current:
    """The record under the cursor."""

    entry: Entry
    #: Gives the description that covers a record's keys.
    describe: Callable[[Record], Description]
    version: int

    @property
    def is_huge(self) -> bool:
        content = self.entry.content
        return isinstance(content, Stored) and len(content.payload) > _HUGE_BYTES

    @cached_property
    def record(self) -> Record | None:
        """None for damage."""
        content = self.entry.content
        return Record(content.payload) if isinstance(content, Stored) else None

    @cached_property
    def keys(self) -> set[Key]:
        if self.record is None:
            return set()
        return {None} if self.record.kind == "other" else set(self.record.keys())

    @cached_property
    def nodes(self) -> list[Node]:
        return record_nodes(self.record, self.describe(self.record)) if self.record else []

    @cached_property
    def tree(self) -> list[Node]:
        """The nodes, nested by the slashes in their names."""
        return nested(self.nodes, self.describe(self.record)) if self.record else []

    @cached_property
    def visuals(self) -> list[Visual]:
        return visuals_of(self.nodes, self.describe(self.record)) if self.record else []


@dataclass(frozen=True)
class Wanted:
    cursor: int | None = None
    visible: Sequence[int] = ()
    nearby: Sequence[int] = ()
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
        self.rows: dict[int, Row] = {}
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
        self._closed = self._loading = False

    @property
    def is_idle(self) -> bool:
        return not (self._wake.is_set() or self._loading)

    def entry(self, number: int) -> Entry:
        """A record as the browser shows it. Any thread but the UI's may ask."""
        entry = self._corrections.applied(self.dataset.entry(number))
        return self.editor.edited(entry) if self.editor else entry

    def read(self, number: int) -> Current:
        """The record in hand, or else that record read afresh. Not for the UI thread."""
        version = self.version
        in_hand = self._current_for(number, version)
        return in_hand or Current(self.entry(number), self.describe, version)

    def switch(self, dataset: Dataset, editor: Editor | None) -> None:
        """Read every record afresh."""
        self.dataset, self.editor, self._seen_keys = dataset, editor, set()
        self._switched_at = self.version + 1
        self.invalidate()

    def want(self, wanted: Wanted) -> None:
        if wanted != self._wanted:
            self._wanted = wanted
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
        for number in wanted.visible:
            if self._wake.is_set():
                break
            if self._fill(number, wanted.keys):
                filled = True
                if self.rows[number].is_large:
                    self._changed()
        if filled or self.new_keys:
            self._changed()
        if not any(self.rows[n].is_large for n in wanted.visible if n in self.rows):
            for number in wanted.nearby:
                if self._wake.is_set():
                    break
                self._fill(number, wanted.keys)
        if len(self.rows) > _KEPT_ROWS:
            kept = [*wanted.visible, *wanted.nearby]
            self.rows = {number: self.rows[number] for number in kept if number in self.rows}

    def _load_current(self, number: int) -> bool:
        version = self.version
        if self._current_for(number, version):
            return False
        try:
            current = self._restyled(number, version) or self._read(number, version)
        except TfrbrowseError as error:
            self.current = None
            self.rows[number] = Row(safe(str(error)), version=version)
            return True
        if current:
            _ = current.tree
            self.current = current
            if current.record and self.rows.get(number, Row()).fault:
                del self.rows[number]
        return True

    def _current_for(self, number: int, version: int) -> Current | None:
        shown = self.current
        return shown if shown and (shown.entry.number, shown.version) == (number, version) else None

    def _restyled(self, number: int, version: int) -> Current | None:
        """The record in hand, unless the files have been reloaded or the edits changed."""
        shown = self.current
        if not (shown and shown.entry.number == number):
            return None
        current = Current(shown.entry, self.describe, version)
        current.record = shown.record
        return current if shown.version >= self._switched_at else None

    def _read(self, number: int, version: int) -> Current | None:
        """None for a huge record that the cursor only passes over."""
        current = Current(self.entry(number), self.describe, version)
        if current.is_huge:
            # The screen lets go of the last one, so that two are never in memory together.
            self.current = None
            self._changed()
            time.sleep(_RESTING_SECONDS)
            if self._wanted.cursor != number:
                return None
        return current

    def _fill(self, number: int, keys: Sequence[ColumnKey]) -> bool:
        version = self.version
        row, in_hand = self.rows.get(number), self._current_for(number, version)
        cells: dict[ColumnKey, str] = {}
        if row and row.version == version:
            cells.update(row.cells)
            is_done = not in_hand if row.unparsed_bytes else all(key in cells for key in keys)
            if row.fault or is_done:
                return False
        try:
            current = in_hand or Current(self.entry(number), self.describe, version)
        except TfrbrowseError as error:
            self.rows[number] = Row(safe(str(error)), version=version)
            return True
        content = current.entry.content
        if not isinstance(content, Stored):
            fault = ": ".join(filter(None, [content.place, content.cause]))
            self.rows[number] = Row(safe(fault), version=version)
            return True
        if current.is_huge and not in_hand:
            self.rows[number] = Row(None, {}, True, len(content.payload), version)
            return True
        record = current.record
        assert record is not None
        own, description = current.keys, self.describe(record)
        if version >= self._switched_at and not own <= self._seen_keys:
            self.new_keys.append(own)
            self._seen_keys |= own
        is_large = len(content.payload) > _LARGE_BYTES
        wanted = set(keys)
        if is_large or len(own) < 24:
            wanted.update(own, description.boxes[:1])
        for key in wanted - cells.keys():
            full = key in self._columns.fitted
            cells[key] = table_cell(record, key, description, self.vocabularies, full)
        self.rows[number] = Row(None, cells, is_large, version=version)
        return True

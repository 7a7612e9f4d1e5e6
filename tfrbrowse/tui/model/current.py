"""One record as the browser shows it. Each view of it is worked out when it is first needed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from tfrbrowse.dataset.dataset import Entry
from tfrbrowse.description.model import Description
from tfrbrowse.display.drawing.visuals import Visual, visuals_of
from tfrbrowse.display.trees.folders import nested
from tfrbrowse.display.trees.node import Node
from tfrbrowse.display.trees.nodes import record_nodes
from tfrbrowse.formats.source import Stored
from tfrbrowse.records.record import HUGE_BYTES, FeatureKey, Record


class RowId(NamedTuple):
    """A stored record, and which of the rows that the edits make of it."""

    number: int
    #: Under --each, the step or object. It is None where each record is one row.
    item: int | None = None

    def __str__(self) -> str:
        return f"{self.number:,}" if self.item is None else f"{self.number:,}·{self.item:,}"


@dataclass
class Current:
    id: RowId
    entry: Entry
    #: Gives the description that covers a record's keys.
    describe: Callable[[Record], Description]
    #: The loader's, when this was read.
    version: int

    @property
    def size(self) -> int:
        """Of its payload, or of the damaged span."""
        content = self.entry.content
        return len(content.payload) if isinstance(content, Stored) else content.end - content.offset

    @property
    def is_huge(self) -> bool:
        """Parsing holds up every thread, so such a record is parsed only under the cursor."""
        return isinstance(self.entry.content, Stored) and self.size > HUGE_BYTES

    @cached_property
    def record(self) -> Record | None:
        """None for damage."""
        content = self.entry.content
        return Record(content.payload) if isinstance(content, Stored) else None

    @cached_property
    def keys(self) -> set[FeatureKey | None]:
        """None stands for a payload that is no Example."""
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

    @property
    def drawable(self) -> list[Visual]:
        """The visuals that the stage can show."""
        return [visual for visual in self.visuals if visual.kind != "text"]

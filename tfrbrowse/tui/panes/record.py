"""The record under the cursor, as a tree."""

from rich.cells import cell_len

from tfrbrowse.display.safe import safe
from tfrbrowse.display.spans import Span, fit, fit_end
from tfrbrowse.display.trees.node import Node
from tfrbrowse.display.values import size_text
from tfrbrowse.formats.source import Stored
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.tui.model.current import Current
from tfrbrowse.tui.model.outline import Outline, OutlineLine, Path
from tfrbrowse.tui.model.rows import Wanted
from tfrbrowse.tui.panes.pane import Pane
from tfrbrowse.tui.shell.host import Host

_INDENT = 2


class RecordTree(Pane):
    def __init__(self, host: Host) -> None:
        super().__init__(host, "record")
        self.outline = Outline()
        self._shown: Current | None = None
        #: Where the user put the cursor, to return to after a record that lacks that key.
        self._path: Path = ()
        self._label_width = self._type_width = 0

    @property
    def count(self) -> int:
        return len(self.outline.lines)

    @property
    def node(self) -> Node | None:
        return self._line.node if self._line else None

    @property
    def key(self) -> FeatureKey | None:
        return self.node.key if self.node else None

    def catch_up(self) -> None:
        """Show the latest record that has been read, with the cursor on the same key."""
        state = self.state
        if not self.browser.main.panes["table"].display:
            state.loader.want(Wanted(state.row_id))
        current = None if state.number is None else state.loader.current
        if current is not self._shown:
            self._shown = current
            self.outline.show(current.tree if current else [])
            self._return_to(self._path)

    @property
    def natural_width(self) -> int:
        """What its first lines need in order to be read whole."""
        lines = self.outline.lines[:60]
        parts = [
            (" " * _INDENT * len(path) + node.label, node.type, node.summary)
            for node, path, _ in lines
        ]
        return 3 + sum(max(map(cell_len, part)) for part in zip(*parts, strict=True))

    def reveal(self, key: FeatureKey) -> None:
        if self.key != key:
            self.outline.open_to(key)
            lines = enumerate(self.outline.lines)
            self.move_to(next((i for i, line in lines if line.node.key == key), self.cursor))

    def move_to(self, index: int) -> None:
        super().move_to(index)
        self._path = self._line.path if self._line else ()

    def sideways(self, steps: int) -> None:
        line = self._line
        if line is None:
            return
        if line.node.children and line.is_open == (steps < 0):
            self.fold()
        elif steps < 0:
            self.move_to(self.outline.find(line.path[:-1] or line.path) or 0)
        elif line.is_open:
            self.move(1)

    def fold(self) -> None:
        if self._line:
            self.outline.set_open([self._line.path], not self._line.is_open)

    def fold_siblings(self, is_open: bool) -> None:
        if line := self._line:
            self.outline.set_open(self.outline.siblings(line.path), is_open)
            self._return_to(line.path)

    def activate(self) -> None:
        self.fold()

    space = activate

    def clicked(self, x: int, again: bool) -> None:
        if self._line and x <= _INDENT * len(self._line.path):
            self.fold()
        elif again:
            self.browser.perform("enter")

    def when_empty(self) -> str:
        if self._shown is None:
            return "Reading…" if self.state.is_reading else ""
        content = self._shown.entry.content
        return "No features." if isinstance(content, Stored) else f"Damaged: {safe(content.cause)}"

    def heading(self, width: int, shown: range) -> list[list[Span]]:
        lines = self.outline.lines[shown.start : shown.stop]
        typed = [line for line in lines if line.node.type or line.node.summary]
        self._type_width = min(16, max((cell_len(line.node.type) for line in typed), default=0))
        widest = max((_INDENT * len(ln.path) + cell_len(ln.node.label) for ln in typed), default=0)
        self._label_width = min(widest, max(12, (width - self._type_width) * 9 // 16))
        if self._shown is None:
            return [[(" " * (width + 1), "heading")]]
        entry = self._shown.entry
        number, tail = f" #{self._shown.id}  ", f"  {size_text(self._shown.size)} "
        room = max(1, width + 1 - len(number) - len(tail))
        origin = fit(fit_end(safe(entry.origin.rpartition("/")[2]), room), room)
        return [[(number, "heading"), (origin + tail, "heading dim")]]

    def line(self, index: int, width: int) -> list[Span]:
        node, path, is_open = self.outline.lines[index]
        indent = _INDENT * len(path)
        marker = "▾ " if is_open else "▸ " if node.children else "  "
        is_cursor = index == self.cursor and self.has_focus
        role = "strong" if node.group else "key" if len(path) == 1 or node.type else "dim"
        lead = (" " * (indent - _INDENT) + marker, "dim")
        if not (node.type or node.summary):
            return [lead, (node.label, "cell" if is_cursor else "strong")]
        room = max(min(8, cell_len(node.label)), self._label_width - indent)
        label = fit_end(node.label, room)
        return [
            lead,
            (label, "cell" if is_cursor else role),
            (" " * (room - cell_len(label) + 1) + fit(node.type, self._type_width) + " ", "dim"),
            (node.summary, dtype if (dtype := node.type.partition("[")[0]) in _DTYPES else ""),
        ]

    @property
    def _line(self) -> OutlineLine | None:
        return self.outline.lines[self.cursor] if self.count else None

    def _return_to(self, path: Path) -> None:
        found = self.outline.find(path)
        super().move_to(self.cursor if found is None else found)


_DTYPES = ("int64", "float", "bytes")

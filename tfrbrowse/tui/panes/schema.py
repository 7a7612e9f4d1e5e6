"""The inferred keys, with their types, lengths and presence."""

from rich.cells import cell_len

from tfrbrowse.display.schema_text import SchemaRow, schema_rows
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.tui.lines import Span, fit, fit_end
from tfrbrowse.tui.panes.pane import Pane
from tfrbrowse.tui.shell.host import Host


class SchemaList(Pane):
    def __init__(self, host: Host) -> None:
        super().__init__(host, "schema")
        self._rows: list[tuple[FeatureKey, SchemaRow]] = []
        self._version = -1
        self._widest: list[int] = []
        self._widths: list[int] = []

    @property
    def count(self) -> int:
        return len(self._rows)

    @property
    def key(self) -> FeatureKey | None:
        return self._rows[self.cursor][0] if self._rows else None

    def catch_up(self) -> None:
        """Take in a new sample or new meanings."""
        state = self.state
        if state.inference is None:
            self._rows = []
        if state.inference is None or self._version == state.loader.version:
            return
        self._version = state.loader.version
        self._rows = list(schema_rows(state.inference.schema, state.description).items())
        self.border_title = f"3 Schema, from {state.inference.basis}"
        columns = zip(SchemaRow._fields, *(row for _, row in self._rows), strict=True)
        self._widest = [max(map(cell_len, texts)) * any(texts[1:]) for texts in columns]

    def reveal(self, key: FeatureKey) -> None:
        self.move_to(next((i for i, row in enumerate(self._rows) if row[0] == key), self.cursor))

    def activate(self) -> None:
        if self.key:
            self.browser.reveal(self.key)
            self.browser.open_pane("table")

    def when_empty(self) -> str:
        if self.state.inference is None:
            return "" if self.state.index_error else "Sampling…"
        return "No keys: the records are empty, or are not Examples."

    def heading(self, width: int, shown: range) -> list[list[Span]]:
        if not self._rows:
            return [[]]
        key, *facts, content = self._widest
        room = width - 3 - sum(size + 2 for size in facts if size)
        key = min(key, max(12, room - min(content, 16)))
        self._widths = [key, *facts, max(0, min(content, room - key - 1))]
        titles = "".join(text for text, _ in self._cells(SchemaRow(*SchemaRow._fields)))
        return [[(fit(titles, width + 1), "heading")]]

    def line(self, index: int, width: int) -> list[Span]:
        key, row = self._rows[index]
        is_cursor = index == self.cursor and self.has_focus
        name = "cell" if is_cursor else "dim" if key in self.state.columns.hidden else "key"
        dtype = "error" if "+" in row.dtype else "dim" if " " in row.dtype else row.dtype
        return self._cells(
            row, (name, dtype, "", "", "dim" if row.present == "100%" else "mark", "")
        )

    def _cells(self, row: SchemaRow, roles: tuple[str, ...] = ("",) * 6) -> list[Span]:
        texts = row._replace(key=fit_end(row.key, self._widths[0]))
        return [
            (f" {fit(text, size, right=name == 'present')} ", role)
            for name, text, size, role in zip(row._fields, texts, self._widths, roles, strict=True)
            if size
        ]

"""The keys, with their types, lengths, presence, content, roles and groups."""

from collections.abc import Mapping

from rich.cells import cell_len
from textual.content import Content

from tfrbrowse.display.schema_text import DECLARED, SchemaRow, schema_rows
from tfrbrowse.display.spans import Span, fit, fit_end
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.summaries.inference import Inference
from tfrbrowse.tui.panes.pane import Pane
from tfrbrowse.tui.shell.host import Host

#: Where the pane is narrow, each of these columns in turn is cut down to this width.
_NARROWEST = [
    *[("content", 22), ("role", 16), ("key", 26), ("group", 12), ("content", 14), ("key", 18)],
    *[("group", 0), ("shape", 0), ("role", 8), ("key", 12), ("role", 0), ("content", 0)],
]


def _fitted_widths(widest: list[int], room: int) -> list[int]:
    widths = dict(zip(SchemaRow._fields, widest, strict=True))
    for column, narrowest in _NARROWEST:
        excess = sum(width + 2 for width in widths.values() if width) - room
        if excess > 0 and widths[column] > narrowest:
            widths[column] = max(narrowest, widths[column] - excess) if narrowest else 0
    return list(widths.values())


class SchemaList(Pane):
    def __init__(self, host: Host) -> None:
        super().__init__(host, "schema")
        self._rows: list[tuple[FeatureKey, SchemaRow]] = []
        self._version = -1
        self._shown_note = ""
        self._widest: list[int] = []
        self._widths: list[int] = []

    @property
    def count(self) -> int:
        return len(self._rows)

    @property
    def key(self) -> FeatureKey | None:
        return self._rows[self.cursor][0] if self._rows else None

    def catch_up(self) -> None:
        """Take in a new description, or a move of the cursor."""
        state = self.state
        if state.inference is None:
            self._rows = []
        elif self._version != state.loader.version:
            self._version = state.loader.version
            self._take(state.inference)
        if (note := self._note()) != self._shown_note:
            self._shown_note = note
            self.border_subtitle = Content(note)

    def _take(self, inference: Inference) -> None:
        self._rows = list(schema_rows(inference.schema, self.state.description).items())
        self.border_title = f"3 Schema, from {inference.basis}"
        columns = zip(SchemaRow._fields, *(row for _, row in self._rows), strict=True)
        self._widest = [max(map(cell_len, texts)) if any(texts[1:]) else 0 for texts in columns]

    def _note(self) -> str:
        """What there is no room for of the key under the cursor, and what the marks mean."""
        if not self._rows:
            return ""
        row = self._rows[self.cursor][1]
        widths = _fitted_widths(self._widest, self.size.width - 1)
        cells = zip(row._fields, row, widths, strict=True)
        notes = [f"{name} {text}" for name, text, width in cells if text and not width]
        if any(text.endswith(DECLARED) for text in row[1:]):
            notes.append(f"{DECLARED} declared")
        return " · ".join(notes)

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
        self._widths = _fitted_widths(self._widest, width)
        titles = "".join(text for text, _ in self._cells(SchemaRow(*SchemaRow._fields), {}))
        return [[(fit(titles, width + 1), "heading")]]

    def line(self, index: int, width: int) -> list[Span]:
        key, row = self._rows[index]
        is_cursor = index == self.cursor and self.has_focus
        name = "cell" if is_cursor else "dim" if key in self.state.columns.hidden else "key"
        dtype = "error" if "+" in row.dtype else "dim" if " " in row.dtype else row.dtype
        present = "dim" if row.present == "100%" else "mark"
        return self._cells(row, {"key": name, "dtype": dtype, "present": present})

    def _cells(self, row: SchemaRow, styles: Mapping[str, str]) -> list[Span]:
        texts = row._replace(key=fit_end(row.key, self._widths[0]))
        return [
            (f" {fit(text, size, right=name == 'present')} ", styles.get(name, ""))
            for name, text, size in zip(row._fields, texts, self._widths, strict=True)
            if size
        ]

"""The records as rows, with a column for each key."""

import re

from rich.cells import cell_len

from tfrbrowse.display.safe import safe
from tfrbrowse.display.spans import Span, fit, fit_ends
from tfrbrowse.display.table.cell import ColumnKey
from tfrbrowse.display.values import size_text
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.tui.model.current import RowId
from tfrbrowse.tui.model.ranges import END
from tfrbrowse.tui.model.rows import Row, Wanted
from tfrbrowse.tui.panes.pane import Pane
from tfrbrowse.tui.shell.host import Host

_TITLE_WIDTH = 18
_COLUMNS_READ_AHEAD = 6
_MARKS_WIDTH = 2
_SPARKLINE = re.compile("[▁-█]{4}")


class TablePane(Pane):
    def __init__(self, host: Host) -> None:
        super().__init__(host, "table")
        self._left = 0
        #: They only grow, so that columns do not jitter as rows scroll by.
        self._widths: dict[ColumnKey, int] = {}
        self._wordy: set[ColumnKey] = set()
        self._version = 0
        self._number_width = 1
        self._layout: list[tuple[ColumnKey, int]] = []
        self._current: ColumnKey = None

    @property
    def count(self) -> int:
        return self.state.row_count

    @property
    def cursor(self) -> int:
        return self.state.row

    @property
    def key(self) -> FeatureKey | None:
        return next(iter(self.state.columns.current_keys), None)

    def reveal(self, key: FeatureKey) -> None:
        self.state.columns.reveal(key)

    def move_to(self, index: int) -> None:
        self.state.move_to(index)

    def move_to_end(self) -> None:
        self.state.go_to(END)

    def sideways(self, steps: int) -> None:
        self.state.columns.move_to(self.state.columns.position + steps)

    def activate(self) -> None:
        if self.key:
            column = self.state.columns.position
            self.browser.reveal(self.key)
            self.state.columns.move_to(column)
        self.browser.open_pane("record")

    def clicked(self, x: int, again: bool) -> None:
        x -= _MARKS_WIDTH + self._number_width
        if x < -self._number_width:
            self.state.toggle()
            return
        for position, (_, width) in enumerate(self._layout, start=self._left):
            if 0 <= x < width + 2:
                self.state.columns.move_to(position)
            x -= width + 2
        super().clicked(x, again)

    def when_empty(self) -> str:
        if self.state.matches and self.state.matches.stopped:
            return "The filter stopped before it found a match. Esc shows every record."
        if self.state.growing and not self.state.index_error:
            if self.state.matches and self.state.matches.is_reordered:
                return "Putting the records in order…"
            return "Searching…" if self.state.matches else "Reading…"
        return "No record matches. Esc shows them all." if self.state.matches else "No records."

    def heading(self, width: int, shown: range) -> list[list[Span]]:
        state, columns = self.state, self.state.columns
        ids = [state.id_at(row) for row in shown]
        rows = [row for row_id in ids if (row := state.loader.rows.get(row_id))]
        if self._version != state.loader.version and all(
            row.version == state.loader.version for row in rows
        ):
            self._version, self._widths, self._wordy = state.loader.version, {}, set()
        self._number_width = max(self._number_width, 0, *(len(str(row_id)) for row_id in ids))
        self._current = columns.current
        self._lay_out(width - _MARKS_WIDTH - self._number_width, rows)
        self._ask_for(shown, ids)

        more_left = "‹" if self._left else " "
        spans = [(more_left + fit("#", self._number_width + 1, right=True), "heading dim")]
        for key, size in self._layout:
            role = "heading key" if key == self._current else "heading"
            spans.append(
                (f" {fit(fit_ends(columns.title(key), size), size, self._is_number(key))} ", role)
            )
        used = sum(cell_len(text) for text, _ in spans)
        more_right = "›" if self._left + len(self._layout) < len(columns.shown) else " "
        return [[*spans, (" " * (width - used) + more_right, "heading")]]

    def line(self, index: int, width: int) -> list[Span]:
        state = self.state
        row_id = state.id_at(index)
        number, row = row_id.number, state.loader.rows.get(row_id) or Row()
        is_selected, is_cursor = number in state.selected, index == state.row
        removal = state.corrections.removal(number)
        sign = (
            "!" if row.fault else "✗" if removal else "✎" if state.corrections.of(number) else " "
        )
        spans = [
            ("›" if is_cursor else " ", "strong"),
            ("●", "mark") if is_selected else (sign, "float" if sign == "✎" else "error"),
            (fit(str(row_id), self._number_width, right=True), "mark" if is_selected else "dim"),
        ]
        if row.fault:
            return [*spans, (f" {row.fault}", "error")]
        if removal:
            return [*spans, (f" removed{': ' if removal.why else ''}{safe(removal.why)}", "dim")]
        if row.unparsed_bytes:
            note = "reading…" if is_cursor else "move here to see it"
            return [*spans, (f" {size_text(row.unparsed_bytes)}: {note}", "dim")]
        for key, size in self._layout:
            text = row.cells.get(key, "")
            is_current = is_cursor and key == self._current and self.has_focus
            is_faint = text in ("-", "[]", "null", "no boxes") or bool(_SPARKLINE.match(text))
            role = "cell" if is_current else "dim" if is_faint else ""
            spans.append((f" {fit(text, size, self._is_number(key))} ", role))
        return spans

    def _lay_out(self, room: int, rows: list[Row]) -> None:
        shown, position = self.state.columns.shown, self.state.columns.position
        self._left = max(position - room // 3, min(self._left, position))
        sizes = [self._measure(key, rows) + 2 for key in shown[self._left : position + 1]]
        while len(sizes) > 1 and sum(sizes) > room:
            self._left += 1
            sizes.pop(0)
        self._layout = []
        for key in shown[self._left : self._left + room]:
            size = self._measure(key, rows)
            # A number cut short would read as another number.
            if size > room - 2 and self._layout and (room < 10 or self._is_number(key)):
                break
            self._layout.append((key, min(size, room - 2)))
            room -= size + 2
        cut = [i for i, (key, size) in enumerate(self._layout) if self._widths[key] > size]
        for left, i in enumerate(sorted(cut, key=lambda i: self._widths[self._layout[i][0]])):
            key, size = self._layout[i]
            more = max(0, min(self._widths[key] - size, room // (len(cut) - left)))
            self._layout[i], room = (key, size + more), room - more

    def _measure(self, key: ColumnKey, rows: list[Row]) -> int:
        columns = self.state.columns
        texts = {row.cells[key] for row in rows if key in row.cells}
        if not all(_is_numeric(text) for text in texts):
            self._wordy.add(key)
        limit = columns.width_limit(key)
        title = min(cell_len(columns.title(key)), limit if key in columns.fitted else _TITLE_WIDTH)
        self._widths[key] = max(1, title, self._widths.get(key, 0), *map(cell_len, texts))
        return min(limit, self._widths[key])

    def _is_number(self, key: ColumnKey) -> bool:
        return key not in self._wordy

    def _ask_for(self, shown: range, ids: list[RowId]) -> None:
        state = self.state
        below = range(shown.stop, min(state.row_count, shown.stop + len(shown)))
        above = range(shown.start - 1, max(-1, shown.start - 1 - len(shown)), -1)
        first = max(0, self._left - _COLUMNS_READ_AHEAD)
        keys = state.columns.shown[first : self._left + len(self._layout) + _COLUMNS_READ_AHEAD]
        nearby = [state.id_at(row) for row in (*below, *above)]
        state.loader.want(Wanted(state.row_id, ids, nearby, keys))


def _is_numeric(text: str) -> bool:
    return text in ("[]", "null", "nan", "inf", "-inf") or not text.strip("0123456789.-+e")

"""The keys to export, each with a tick and its type."""

from collections.abc import Callable

from textual.binding import Binding

from tfrbrowse.display.safe import safe
from tfrbrowse.tui.export.draft import Draft
from tfrbrowse.tui.lines import CursorLines, Span, fit, fit_end

_TYPE_WIDTH = 7


class KeyList(CursorLines):
    BINDINGS = [
        Binding("down,j", "move(1)"),
        Binding("up,k", "move(-1)"),
        Binding("pagedown", "move(10)"),
        Binding("pageup", "move(-10)"),
        Binding("space", "tick"),
        Binding("a", "tick_all"),
        Binding("t", "retype"),
        Binding("enter", "screen.write"),
    ]

    def __init__(self, draft: Draft, changed: Callable[[], None]) -> None:
        super().__init__(id="keys")
        self._draft = draft
        self._changed = changed
        self._names: list[str] = []

    @property
    def count(self) -> int:
        return len(self._draft.dtypes)

    def heading(self, width: int, shown: range) -> list[list[Span]]:
        self._names = list(self._draft.dtypes)
        kept = len(self._draft.dtypes.keys() - self._draft.left_out)
        title = fit(f" Keys: {kept:,} of {self.count:,}", width - _TYPE_WIDTH)
        return [[(title + fit(" Type", _TYPE_WIDTH + 1), "heading")]]

    def line(self, index: int, width: int) -> list[Span]:
        name, draft = self._names[index], self._draft
        is_out, room = name in draft.left_out, width - _TYPE_WIDTH - 5
        dtype = draft.types.get(name, draft.dtypes[name])
        return [
            ("›" if index == self.cursor and self.has_focus else " ", "mark"),
            ("[ ] ", "dim") if is_out else ("[x] ", "mark"),
            (fit(fit_end(safe(name[-200:]), room), room), "dim" * is_out),
            (f" {dtype}", dtype if dtype in ("int64", "float", "bytes") else "dim"),
            ("*" * (name in draft.types), "mark"),
        ]

    def clicked(self, x: int, again: bool) -> None:
        if x >= self.size.width - _TYPE_WIDTH - 1 and self._draft.reads("types"):
            self.action_retype()
        else:
            self.action_tick()

    def action_move(self, lines: int) -> None:
        self.move(lines)
        self.redraw()

    def action_tick(self) -> None:
        self._draft.left_out ^= set(self._under_cursor())
        self._changed()

    def action_tick_all(self) -> None:
        self._draft.left_out = set() if self._draft.left_out else set(self._draft.dtypes)
        self._changed()

    def action_retype(self) -> None:
        for name in self._under_cursor() if self._draft.reads("types") else ():
            self._draft.next_type(name)
            self._changed()

    def _under_cursor(self) -> list[str]:
        return list(self._draft.dtypes)[self.cursor : self.cursor + 1]

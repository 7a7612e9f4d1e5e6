"""The keys to export, each with a tick and its type. It fills in --keys and --types."""

from collections.abc import Callable

from textual.binding import Binding

from tfrbrowse.display.safe import safe
from tfrbrowse.display.spans import Span, fit, fit_end
from tfrbrowse.records.keys import KeyFilter
from tfrbrowse.records.schema import Schema
from tfrbrowse.storage.locations.paths import natural_key
from tfrbrowse.tui.lines import CursorLines
from tfrbrowse.tui.writing.draft import ConvertDraft

_TYPE_WIDTH = 7
#: In the order that `t` steps through them.
_DTYPES = ("float", "bytes", "int64")


class KeyList(CursorLines):
    HEADING_LINES = 1
    BINDINGS = [
        Binding("space", "tick"),
        Binding("a", "tick_all"),
        Binding("t", "retype"),
        Binding("enter", "screen.write"),
    ]

    def __init__(self, draft: ConvertDraft, changed: Callable[[], None]) -> None:
        super().__init__(id="keys")
        self._draft, self._changed = draft, changed
        self.forget()

    def forget(self) -> None:
        """The files are read another way from now on, and may have other keys."""
        self._names: list[str] = []
        self._inferred: dict[str, str] = {}
        self._retyped: dict[str, str] = {}
        self._left_out: set[str] = set()
        #: What --types said before any key was retyped here.
        self._given_types = str(self._draft.values.get("types", ""))
        self._draft.set("keys", "")

    def learn(self, schema: Schema) -> None:
        for key, feature in schema.items():
            if key.name not in self._retyped:
                self._inferred[key.name] = feature.dtype or ""
        self.add(set(self._inferred))

    def add(self, names: set[str], left_out: bool = False) -> None:
        self._names = sorted({*self._names, *names}, key=natural_key)
        if left_out:
            self._left_out |= names
        self._tell_draft()
        self.redraw()

    @property
    def has_none_ticked(self) -> bool:
        return bool(self._names) and self._left_out.issuperset(self._names)

    @property
    def count(self) -> int:
        return len(self._names)

    def heading(self, width: int, shown: range) -> list[list[Span]]:
        ticked = len(set(self._names) - self._left_out)
        title = fit(f" Keys: {ticked:,} of {self.count:,}", width - _TYPE_WIDTH)
        return [[(title + fit(" Type", _TYPE_WIDTH + 1), "heading")]]

    def line(self, index: int, width: int) -> list[Span]:
        name, room = self._names[index], width - _TYPE_WIDTH - 5
        is_ticked = name not in self._left_out
        dtype = self._retyped.get(name) or self._inferred.get(name, "")
        return [
            ("›" if index == self.cursor and self.has_focus else " ", "mark"),
            ("[x] ", "mark") if is_ticked else ("[ ] ", "dim"),
            (fit(fit_end(safe(name[-200:]), room), room), "" if is_ticked else "dim"),
            (f" {dtype}", dtype if dtype in _DTYPES else "dim"),
            ("*" if name in self._retyped else "", "mark"),
        ]

    def clicked(self, x: int, again: bool) -> None:
        if x >= self.size.width - _TYPE_WIDTH - 1 and self._draft.applies("types"):
            self.action_retype()
        else:
            self.action_tick()

    def action_tick(self) -> None:
        if self._names:
            self._left_out ^= {self._names[self.cursor]}
            self._chosen()

    def action_tick_all(self) -> None:
        self._left_out = set() if self._left_out else set(self._names)
        self._chosen()

    def action_retype(self) -> None:
        """Steps through the other types, and back to the inferred one."""
        if not (self._names and self._draft.applies("types")):
            return
        name = self._names[self.cursor]
        others = [dtype for dtype in _DTYPES if dtype != self._inferred.get(name)]
        place = others.index(self._retyped.pop(name)) + 1 if name in self._retyped else 0
        if place < len(others):
            self._retyped[name] = others[place]
        self._chosen()

    def _chosen(self) -> None:
        self._tell_draft()
        self.redraw()
        self._changed()

    def _tell_draft(self) -> None:
        ticked = [name for name in self._names if name not in self._left_out]
        self._draft.set("keys", str(KeyFilter.exactly(ticked)) if self._left_out else "")
        rules = [f"{KeyFilter.exactly([name])}={dtype}" for name, dtype in self._retyped.items()]
        self._draft.set("types", ",".join(filter(None, [self._given_types, *rules])))

"""A list of any length that narrows as the user types."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Input

from tfrbrowse.display.safe import safe
from tfrbrowse.display.spans import Span
from tfrbrowse.tui.lines import CursorLines
from tfrbrowse.tui.shell.overlay import Overlay

_Item = TypeVar("_Item")


class Choices(CursorLines, Generic[_Item], can_focus=False):
    def __init__(self, spans: Callable[[_Item], list[Span]], pick: Callable[[], None]) -> None:
        super().__init__()
        self.items: Sequence[_Item] = []
        self._spans = spans
        self._pick = pick

    @property
    def count(self) -> int:
        return len(self.items)

    def line(self, index: int, width: int) -> list[Span]:
        return [("› " if index == self.cursor else "  ", "mark"), *self._spans(self.items[index])]

    def when_empty(self) -> str:
        return "Nothing matches."

    def clicked(self, x: int, again: bool) -> None:
        self._pick()


class Chooser(Overlay[_Item]):
    """Its result is the item that was picked."""

    HINTS: Sequence[tuple[str, str]] = (("↑ ↓", "move"), ("Enter", "choose"), ("Esc", "close"))
    BINDINGS = [
        Binding("down,ctrl+n", "move(1)"),
        Binding("up", "move(-1)"),
        Binding("pagedown", "move(15)"),
        Binding("pageup", "move(-15)"),
    ]
    DEFAULT_CSS = """
    Chooser > #frame { max-width: 90; max-height: 36; }
    Chooser Input { margin-bottom: 1; }
    """

    def __init__(self, title: str, items: Sequence[_Item]) -> None:
        super().__init__(title)
        self.items = items
        self.field = Input(placeholder="Type to narrow the list", compact=True)
        self.choices = Choices(self.spans, self._pick)
        self.choices.items = items

    def label(self, item: _Item) -> str:
        """What typing is matched against."""
        return str(item)

    def spans(self, item: _Item) -> list[Span]:
        return [(safe(self.label(item)), "")]

    def picked(self, item: _Item) -> None:
        self.dismiss(item)

    def body(self) -> ComposeResult:
        yield self.field
        yield self.choices

    def narrow(self) -> None:
        words = self.field.value.casefold().split()
        labelled = [(self.label(item).casefold(), item) for item in self.items]
        found = [pair for pair in labelled if all(word in pair[0] for word in words)]
        self.choices.items = [item for _, item in sorted(found, key=lambda p: [p[0]] != words)]
        self.choices.move_to(0)
        self.choices.redraw()

    def action_move(self, lines: int) -> None:
        self.choices.move(lines)
        self.choices.redraw()

    def on_input_changed(self) -> None:
        self.narrow()

    def on_input_submitted(self) -> None:
        self._pick()

    def _pick(self) -> None:
        if self.choices.items:
            self.picked(self.choices.items[self.choices.cursor])
            self.choices.redraw()

"""A list of keys under headings, in as many columns as fit."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding

from tfrbrowse.display.spans import Span, clipped
from tfrbrowse.tui.action import Action, Keymap
from tfrbrowse.tui.lines import CursorLines
from tfrbrowse.tui.model.state import State
from tfrbrowse.tui.shell.overlay import Overlay

#: Wide enough for a key and the longest line of help.
_COLUMN_WIDTH = 72
_KEYS_WIDTH = 10
_LEGEND = {
    "-": "An absent key",
    "[]": "An empty list",
    "null": "A feature with no kind",
    "key[]": "A feature list",
    "120+": "A total that is still growing",
}


class HelpLine(NamedTuple):
    keys: str
    text: str

    @classmethod
    def of(cls, action: Action[Any]) -> "HelpLine":
        return cls(" ".join(action.shown_keys), action.help)


Sections = Mapping[str, Sequence[HelpLine]]


def main_sections(keymap: Keymap[Any], state: State) -> Sections:
    """What suits this data comes first, and what it has no use for last."""
    special = [action for action in keymap.by_name.values() if action.offer]
    suited = [action for action in special if action.hint_for(state)]
    actions = {"For this data": suited}
    for group in keymap.groups:
        actions[group.title] = [action for action in group.actions if not action.offer]
    actions["For other data"] = [action for action in special if action not in suited]
    sections = {title: list(map(HelpLine.of, listed)) for title, listed in actions.items()}
    return {**sections, "In the table": [HelpLine(*line) for line in _LEGEND.items()]}


class Help(Overlay[None]):
    HINTS = (("j k", "scroll"), ("Esc", "close"))
    BINDINGS = [Binding("question_mark,f1", "close")]

    def __init__(self, sections: Sections) -> None:
        super().__init__("Keys")
        self._sections = sections

    def body(self) -> ComposeResult:
        yield _Columns(self._sections)


class _Columns(CursorLines):
    SHOWS_CURSOR = False

    def __init__(self, sections: Sections) -> None:
        super().__init__()
        self._sections = [_lines(title, lines) for title, lines in sections.items() if lines]

    @property
    def count(self) -> int:
        return max(map(len, self._dealt()))

    def line(self, index: int, width: int) -> list[Span]:
        columns = self._dealt()
        cells = (column[index] if index < len(column) else [] for column in columns)
        return [span for cell in cells for span in clipped(cell, width // len(columns))]

    def move(self, lines: int, scroll: bool = False) -> None:
        self.move_to(self.top + lines)

    def move_to(self, index: int) -> None:
        """With no cursor to see, every key scrolls."""
        self.top = max(0, min(index, self.count - self.page))
        super().move_to(self.top)

    def _dealt(self) -> list[list[list[Span]]]:
        """Columns of about equal height. A section goes to the one that its middle falls in."""
        count = max(1, self.size.width // _COLUMN_WIDTH)
        columns: list[list[list[Span]]] = [[] for _ in range(count)]
        total, above = sum(map(len, self._sections)), 0
        for lines in self._sections:
            columns[(above + len(lines) // 2) * count // total] += lines
            above += len(lines)
        return columns


def _lines(title: str, lines: Sequence[HelpLine]) -> list[list[Span]]:
    spans = [[(f"{keys:>{_KEYS_WIDTH}}  ", "mark"), (text, "")] for keys, text in lines]
    return [[(title, "key strong")], *spans, []]

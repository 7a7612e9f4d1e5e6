"""The list of keys, with those that suit this data first."""

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import ItemGrid, VerticalScroll
from textual.content import Content
from textual.widgets import Static

from tfrbrowse.tui.action import Action
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.dialog import Dialog

_LEGEND = "-  absent key    []  empty list    null  no kind    key[]  feature list    +  counting"
#: Wide enough for a key and the longest line of help.
_COLUMN_WIDTH = 70


class Page(VerticalScroll):
    BINDINGS = [
        Binding("j", "scroll_down"),
        Binding("k", "scroll_up"),
        Binding("space", "page_down"),
        Binding("b", "page_up"),
    ]


class Help(Dialog[None]):
    HINTS = (("j k", "scroll"), ("Esc", "close"))
    BINDINGS = [Binding("question_mark,f1", "close")]
    DEFAULT_CSS = """
    Help ItemGrid { height: auto; grid-gutter: 0 2; }
    Help ItemGrid > Static { height: auto; }
    Help #legend { color: $text-muted; }
    """

    def body(self) -> ComposeResult:
        columns = _dealt(self._sections(), max(1, self.app.size.width // _COLUMN_WIDTH))
        with Page():
            with ItemGrid(min_column_width=50):
                yield from (Static(Content("\n").join(lines)) for lines in columns if lines)
            yield Static(Content(_LEGEND), id="legend")

    def _sections(self) -> list[list[Content]]:
        """What this data has no use for goes last."""
        keymap, state = self.browser.keymap, self.browser.state
        special = [action for action in keymap.by_name.values() if action.offer]
        suited = [action for action in special if action.hint_for(state)]
        sections = {"For this data": suited}
        for group in keymap.groups:
            sections[group.title] = [action for action in group.actions if not action.offer]
        sections["For other data"] = [action for action in special if action not in suited]
        return [_section(title, actions) for title, actions in sections.items() if actions]


def _section(title: str, actions: Sequence[Action[Browser]]) -> list[Content]:
    lines = [
        Content.assemble((f"{' '.join(action.shown_keys):>10}  ", "bold $text-accent"), action.help)
        for action in actions
    ]
    return [Content.styled(title, "bold $text-primary"), *lines, Content("")]


def _dealt(sections: list[list[Content]], count: int) -> list[list[Content]]:
    """Columns of about equal height. A section goes to the column that its middle falls in."""
    columns: list[list[Content]] = [[] for _ in range(count)]
    total, above = sum(map(len, sections)), 0
    for lines in sections:
        columns[(above + len(lines) // 2) * count // total] += lines
        above += len(lines)
    return columns

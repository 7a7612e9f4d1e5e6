"""A list of keys under headings, in as many columns as fit."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest

from textual.app import ComposeResult
from textual.binding import Binding

from tfrbrowse.display.spans import Span, clipped
from tfrbrowse.tui.lists import Entries, plain
from tfrbrowse.tui.shell.hints import Hint
from tfrbrowse.tui.shell.overlay import Overlay

#: Wide enough for a key and the longest line of help.
_COLUMN_WIDTH = 72
_KEYS_WIDTH = 10


class Help(Overlay[None]):
    HINTS = (("j k", "scroll"), ("Esc", "close"))
    BINDINGS = [Binding("question_mark,f1", "close")]

    def __init__(self, sections: Mapping[str, Sequence[Hint]]) -> None:
        super().__init__("Keys")
        self._sections = [_lines(title, keys) for title, keys in sections.items() if keys]
        self._entries = Entries()

    def body(self) -> ComposeResult:
        yield self._entries

    def on_resize(self) -> None:
        """Columns of about equal height. A section goes to the one that its middle falls in."""
        count = max(1, self.text_width // _COLUMN_WIDTH)
        columns: list[list[list[Span]]] = [[] for _ in range(count)]
        total, above = sum(map(len, self._sections)), 0
        for lines in self._sections:
            columns[(above + len(lines) // 2) * count // total] += lines
            above += len(lines)
        width = self.text_width // count
        self._entries.show(
            [
                plain(*(span for cell in cells for span in clipped(cell or [], width)))
                for cells in zip_longest(*columns)
            ]
        )


def _lines(title: str, keys: Sequence[Hint]) -> list[list[Span]]:
    spans = [[(f"{key:>{_KEYS_WIDTH}}  ", "mark"), (text, "")] for key, text in keys]
    return [[(title, "key strong")], *spans, []]

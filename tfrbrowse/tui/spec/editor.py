"""A Python editor that marks lines in its gutter."""

from collections.abc import Mapping

from rich.segment import Segment
from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.strip import Strip
from textual.widgets import TextArea

_MARKS = {"error": "✗", "warning": "!"}


class SpecEditor(TextArea):
    BINDINGS = [Binding("ctrl+a", "select_all", show=False)]
    COMPONENT_CLASSES = {f"editor--{severity}" for severity in _MARKS}
    DEFAULT_CSS = """
    SpecEditor {
        border: none !important;
        padding: 0;
        background: $background;
        scrollbar-size: 0 1;
        & > .editor--error { background: $error; color: $background; text-style: bold; }
        & > .editor--warning { background: $warning; color: $background; text-style: bold; }
    }
    """

    def __init__(self) -> None:
        super().__init__(language="python", soft_wrap=False, show_line_numbers=True)
        self.cursor_blink = False
        #: A text that the user did not write, and that a pasted one takes the place of.
        self.stand_in: str | None = None
        self._marks: Mapping[int, str] = {}

    def mark(self, severities: Mapping[int, str]) -> None:
        """By line, from 1."""
        self._marks = severities
        self.refresh()

    def rewrite(self, text: str) -> None:
        """As an edit, so that it can be undone."""
        cursor = self.cursor_location
        self.history.checkpoint()
        self.replace(text, (0, 0), self.document.end)
        self.history.checkpoint()
        self.move_cursor(cursor)

    def get_line(self, line_index: int) -> Text:
        line = super().get_line(line_index)
        if not line.plain.isprintable():
            # One character for one, so that the cursor stays true.
            line.plain = "".join(c if c.isprintable() or c == "\t" else "�" for c in line.plain)
        return line

    def render_line(self, y: int) -> Strip:
        strip = super().render_line(y)
        number = y + self.scroll_offset.y + 1
        if severity := self._marks.get(number):
            width = self.gutter_width - 1
            style = self.get_component_rich_style(f"editor--{severity}")
            label = Strip([Segment(f"{number}{_MARKS[severity]}".rjust(width), style)])
            return Strip.join([label.crop(0, width), strip.crop(width)])
        return strip

    def on_paste(self, event: events.Paste) -> None:
        if self.text == self.stand_in and ("Feature" in event.text or "feature {" in event.text):
            is_whole_spec = "\n" in event.text.strip() or "\r" in event.text.strip()
            if is_whole_spec or event.text.rstrip().endswith("}"):
                self.select_all()

    def on_key(self, event: events.Key) -> None:
        if event.key == "enter":
            event.stop()
            event.prevent_default()
            row, column = min(self.selection)
            before = self.document[row][:column]
            indent = before[: len(before) - len(before.lstrip())]
            indent += "    " * before.rstrip().endswith((":", "{", "[", "("))
            self.replace(f"\n{indent}", *self.selection, maintain_selection_offset=False)

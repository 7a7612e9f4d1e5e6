"""Widgets that draw a line at a time and send only the lines that changed.

Over SSH a full repaint costs twenty times a cursor move, and Textual's own table and tree take
seconds to hold a hundred thousand rows.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

from rich.segment import Segment
from rich.style import Style as RichStyle
from textual import events
from textual.binding import Binding
from textual.geometry import Region
from textual.strip import Strip
from textual.style import Style
from textual.widget import Widget

from tfrbrowse.display.drawing.drawing import Line, Pixels
from tfrbrowse.display.spans import Span, clipped
from tfrbrowse.tui.shell.base_app import BaseApp

#: The style of each role. Any other word of a span's roles is itself a style, such as a colour.
_ROLES = {
    "dim": "$foreground 55%",
    "key": "$text-primary",
    "strong": "bold",
    "int64": "$text-accent",
    "float": "$text-warning",
    "bytes": "$text-success",
    "error": "bold $text-error",
    "mark": "bold $text-accent",
    "heading": "bold on $panel",
    "cursor": "on #284b75",  # This is still blue among 256 colours.
    "resting": "on $foreground 10%",
    "cell": "bold $background on $primary",
}
_WHEEL_LINES = 3


class Lines(Widget):
    """Subclasses give `draw`, and call `redraw` whenever its result may have changed."""

    ALLOW_SELECT = False

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.drawn: dict[int, Line] = {}
        self._role_styles: dict[str, RichStyle] = {}

    @property
    def base_app(self) -> BaseApp[object]:
        return cast(BaseApp[object], self.app)

    def draw(self, width: int, height: int) -> Sequence[Line]:
        raise NotImplementedError

    def redraw(self) -> None:
        if self.display and self.size.area:
            lines = dict(enumerate(self.draw(*self.size)))
            changed, self.drawn = self.changed_rows(lines), lines
            self.repaint(changed)

    def changed_rows(self, lines: dict[int, Line]) -> list[int]:
        return [row for row in range(self.size.height) if lines.get(row) != self.drawn.get(row)]

    def repaint(self, rows: list[int]) -> None:
        if rows:
            self.refresh(*(Region(0, row, self.size.width, 1) for row in rows))

    def render_line(self, y: int) -> Strip:
        segments: list[Segment] = []
        for part in self.drawn.get(y, ()):
            segments += self.segments(part)
        return Strip(segments).adjust_cell_length(self.size.width, self._style(""))

    def segments(self, part: Span | Pixels) -> list[Segment]:
        if isinstance(part, Pixels):
            return part.segments()
        text, roles = part
        return [Segment(text, self._style(roles))] if text else []

    def _style(self, roles: str) -> RichStyle:
        if roles not in self._role_styles:
            words = roles.split()
            styles = [_ROLES[word] for word in words if word in _ROLES]
            styles.append(" ".join(word for word in words if word not in _ROLES))
            if self.app.no_color and "cell" in words:
                styles.append("reverse")
            self._role_styles[roles] = sum(map(Style.parse, styles), self.visual_style).rich_style
        return self._role_styles[roles]

    def on_resize(self) -> None:
        self.redraw()

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._role_styles.clear()


class Move(NamedTuple):
    #: Textual's names, with spaces between.
    keys: str
    help: str
    run: Callable[["CursorLines"], object]
    hint: str = ""


#: The keys that work in every list, be it a pane or part of a dialog.
MOVES = [
    Move("j down", "Down", lambda lines: lines.step(1)),
    Move("k up", "Up", lambda lines: lines.step(-1)),
    Move("h left", "Previous column; in the tree, close", lambda lines: lines.sideways(-1)),
    Move("l right", "Next column; in the tree, open", lambda lines: lines.sideways(1)),
    Move("space", "Page down; in the tree, fold", lambda lines: lines.space(), "fold"),
    Move("pagedown", "Page down", lambda lines: lines.move_by_pages(1)),
    Move("b pageup", "Page up", lambda lines: lines.move_by_pages(-1)),
    Move("ctrl+d", "Half a page down", lambda lines: lines.move_by_pages(0.5)),
    Move("ctrl+u", "Half a page up", lambda lines: lines.move_by_pages(-0.5)),
    Move("g home", "First line", lambda lines: lines.move_to(0)),
    Move("G end", "Last line", lambda lines: lines.move_to_end()),
]


class CursorLines(Lines, can_focus=True):
    """A list of any length under a few fixed lines, with a cursor and a scroll bar."""

    HEADING_LINES = 0
    BINDINGS = [
        Binding("enter", "activate"),
        *(Binding(move.keys.replace(" ", ","), f"move({n})") for n, move in enumerate(MOVES)),
    ]
    DEFAULT_CSS = "CursorLines { height: 1fr; }"

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.top = 0
        self.shows_cursor = True
        self._cursor = 0

    @property
    def count(self) -> int:
        raise NotImplementedError

    @property
    def cursor(self) -> int:
        return max(0, min(self._cursor, self.count - 1))

    @property
    def page(self) -> int:
        return max(1, self.size.height - self.HEADING_LINES)

    def heading(self, width: int, shown: range) -> list[list[Span]]:
        """The fixed lines. It is called before the lines of `shown`, so it may lay them out."""
        return []

    def line(self, index: int, width: int) -> list[Span]:
        raise NotImplementedError

    def when_empty(self) -> str:
        return ""

    def move_to(self, index: int) -> None:
        self._cursor = max(0, min(index, self.count - 1))

    def move(self, lines: int, scroll: bool = False) -> None:
        self.top += lines if scroll else 0
        self.move_to(self.cursor + lines)

    def step(self, direction: int) -> None:
        """With no cursor to see, the list scrolls."""
        self.move(direction, scroll=not self.shows_cursor)

    def space(self) -> None:
        self.move_by_pages(1)

    def move_by_pages(self, pages: float) -> None:
        self.move(round(self.page * pages), scroll=True)

    def move_to_end(self) -> None:
        self.move_to(self.count - 1)

    def sideways(self, steps: int) -> None:
        """Left or right, where that means something."""

    def activate(self) -> None:
        """Enter, or a double click."""

    def clicked(self, x: int, again: bool) -> None:
        if again:
            self.activate()

    def moved(self) -> None:
        """After a key or the mouse has changed something."""
        self.redraw()

    def action_activate(self) -> None:
        self.activate()

    def action_move(self, number: int) -> None:
        MOVES[number].run(self)
        self.moved()

    def draw(self, width: int, height: int) -> list[list[Span]]:
        count, cursor, page = self.count, self.cursor, self.page
        if not self.top <= cursor < self.top + page:
            # Scrolling a line at a time would resend the whole pane for each key.
            self.top = cursor - page // 2
        self.top = max(0, min(self.top, count - page))
        shown = range(self.top, min(count, self.top + page))
        lines = self.heading(width - 1, shown)
        thumb_size = max(1, page * page // max(count, 1))
        thumb = round((page - thumb_size) * self.top / (count - page)) if count > page else -page
        for y, index in enumerate(shown):
            role = "cursor" if self.has_focus else "resting"
            role = role if index == cursor and self.shows_cursor else ""
            spans = clipped(self.line(index, width - 1), width - 1, role)
            lines.append(
                [*spans, ("▐" if thumb <= y < thumb + min(page, thumb_size) else " ", "dim")]
            )
        if not count:
            lines += [[], [(f" {self.when_empty()}", "dim")]]
        return lines

    def on_focus(self) -> None:
        self.call_later(self.moved)

    def on_blur(self) -> None:
        self.call_later(self.redraw)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is None:
            return
        y = offset.y - self.HEADING_LINES
        if offset.x == self.size.width - 1 and self.count > self.page:
            self.move_to((self.count - 1) * max(0, y) // max(1, self.page - 1))
        elif self.top + y < self.count:
            if y >= 0:
                self.move_to(self.top + y)
            self.clicked(offset.x, event.chain > 1 and y >= 0)
        self.moved()

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._wheel(event, 1)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._wheel(event, -1)

    def _wheel(self, event: events.MouseEvent, direction: int) -> None:
        if event.shift:
            self.sideways(direction)
        else:
            self.move(direction * _WHEEL_LINES, scroll=True)
        event.stop()
        self.moved()

"""Widgets that draw a line at a time and send only the lines that changed.

Over SSH a full repaint costs twenty times a cursor move, and Textual's own table and tree take
seconds to hold a hundred thousand rows.
"""

from collections.abc import Iterable

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import Binding
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

#: Safe text, and the names of its styles with spaces between.
Span = tuple[str, str]
_ROLES = [
    *("dim", "key", "strong", "int64", "float", "bytes", "error", "mark"),
    *("heading", "cursor", "resting", "cell"),
]
_WHEEL_LINES = 3


def fit(text: str, width: int, right: bool = False) -> str:
    """Exactly `width` cells, with an ellipsis where it was cut."""
    spare = width - (len(text) if text.isascii() else cell_len(text))
    if spare < 0:
        return set_cell_size(text, width - 1) + "…" if width > 0 else ""
    return " " * spare + text if right else text + " " * spare


def fit_end(text: str, width: int) -> str:
    """At most `width` cells from the end, which is where keys and paths differ."""
    if cell_len(text) <= width:
        return text
    text = text[len(text) - width + 1 :]
    while cell_len(text) >= width > 0:
        text = text[1:]
    return "…" + text


def fit_ends(text: str, width: int) -> str:
    """At most `width` cells, cut in the middle: a name may differ from others at either end."""
    if cell_len(text) <= width:
        return text
    start = set_cell_size(text, width * 2 // 5)
    return start + fit_end(text, width - cell_len(start))


class Lines(Widget):
    ALLOW_SELECT = False
    COMPONENT_CLASSES = {f"lines--{role}" for role in _ROLES}
    DEFAULT_CSS = """
    Lines {
        & > .lines--dim { color: $foreground 55%; }
        & > .lines--key { color: $text-primary; }
        & > .lines--strong { text-style: bold; }
        & > .lines--int64 { color: $text-accent; }
        & > .lines--float { color: $text-warning; }
        & > .lines--bytes { color: $text-success; }
        & > .lines--error { color: $text-error; text-style: bold; }
        & > .lines--mark { color: $text-accent; text-style: bold; }
        & > .lines--heading { background: $panel; text-style: bold; }
        & > .lines--cursor { background: #284b75; }  /* Still blue among 256 colours. */
        & > .lines--resting { background: $foreground 10%; }
        & > .lines--cell { background: $primary; color: $background; text-style: bold; }
    }
    """

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self._drawn: list[list[Span]] = []
        self._role_styles: dict[str, Style] = {}

    def draw(self, width: int, height: int) -> list[list[Span]]:
        raise NotImplementedError

    def redraw(self) -> None:
        width, height = self.size
        if not (self.display and width and height):
            return
        before, self._drawn = self._drawn, self.draw(width, height)
        changed = [y for y in range(height) if before[y : y + 1] != self._drawn[y : y + 1]]
        if changed:
            self.refresh(*(Region(0, y, width, 1) for y in changed))

    def render_line(self, y: int) -> Strip:
        spans = self._drawn[y] if y < len(self._drawn) else []
        strip = Strip([Segment(text, self._style(roles)) for text, roles in spans]).simplify()
        return strip.adjust_cell_length(self.size.width, self._style(""))

    def on_resize(self) -> None:
        self.redraw()

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._role_styles.clear()

    def _style(self, roles: str) -> Style:
        if roles not in self._role_styles:
            style = self.rich_style
            for role in roles.split():
                full = self.get_component_rich_style(f"lines--{role}")
                own = self.get_component_styles(f"lines--{role}")
                style += own.text_style + Style.from_color(
                    full.color if own.has_rule("color") else None,
                    full.bgcolor if own.has_rule("background") else None,
                )
                if self.app.no_color and role == "cell":
                    style += Style(reverse=True)
            self._role_styles[roles] = style
        return self._role_styles[roles]


class CursorLines(Lines, can_focus=True):
    """A list of any length under a few fixed lines, with a cursor and a scroll bar."""

    HEADING_LINES = 1
    SHOWS_CURSOR = True

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.top = 0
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
        raise NotImplementedError

    def line(self, index: int, width: int) -> list[Span]:
        raise NotImplementedError

    def when_empty(self) -> str:
        return ""

    def move_to(self, index: int) -> None:
        self._cursor = max(0, min(index, self.count - 1))

    def move(self, lines: int, scroll: bool = False) -> None:
        self.top += lines if scroll else 0
        self.move_to(self.cursor + lines)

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
        """After the mouse has changed something."""
        self.redraw()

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
            role = role if index == cursor and self.SHOWS_CURSOR else ""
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


def clipped(spans: Iterable[Span], width: int, role: str = "") -> list[Span]:
    """Exactly `width` cells, on the background of `role`."""
    kept = []
    for text, roles in spans:
        size = len(text) if text.isascii() else cell_len(text)
        roles = "" if (role, roles) == ("cursor", "dim") else roles
        kept.append((fit(text, width) if size > width else text, f"{role} {roles}"))
        width -= size
        if width <= 0:
            return kept
    return [*kept, (" " * width, role)]


class ScrollingLines(CursorLines):
    """In a dialog, where the browser's keys do not reach, a list brings those for moving."""

    BINDINGS = [
        Binding("j,down", "by_lines(1)"),
        Binding("k,up", "by_lines(-1)"),
        Binding("space,pagedown", "by_pages(1)"),
        Binding("b,pageup", "by_pages(-1)"),
        Binding("ctrl+d", "by_pages(0.5)"),
        Binding("ctrl+u", "by_pages(-0.5)"),
        Binding("g,home", "to_line(0)"),
        Binding("G,end", "to_line(-1)"),
        Binding("l,right", "sideways(1)"),
        Binding("h,left", "sideways(-1)"),
        Binding("enter", "activate"),
    ]
    DEFAULT_CSS = "ScrollingLines { height: 1fr; }"

    def action_by_lines(self, step: int) -> None:
        self.move(step)
        self.moved()

    def action_by_pages(self, pages: float) -> None:
        self.move_by_pages(pages)
        self.moved()

    def action_to_line(self, index: int) -> None:
        self.move_to(index % max(1, self.count))
        self.moved()

    def action_sideways(self, steps: int) -> None:
        self.sideways(steps)
        self.moved()

    def action_activate(self) -> None:
        self.activate()

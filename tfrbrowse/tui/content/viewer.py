"""The whole of one value: as text, JSON, numbers, a table of steps, or hex."""

from collections.abc import Callable
from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding

from tfrbrowse.display.drawing.visuals import visual_of
from tfrbrowse.display.pages.page import Page
from tfrbrowse.display.pages.value_pages import page_makers
from tfrbrowse.display.safe import safe
from tfrbrowse.display.trees.node import Node
from tfrbrowse.errors import TfrbrowseError
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.dialog import Dialog
from tfrbrowse.tui.lines import CursorLines, Span, fit


class PageView(CursorLines):
    def __init__(self) -> None:
        super().__init__()
        self.shown = Page(0, lambda index: [])
        self.first_column = 1

    @property
    def count(self) -> int:
        return self.shown.length

    def heading(self, width: int, shown: range) -> list[list[Span]]:
        columns = self.shown.columns
        text = "".join([*columns[:1], *columns[self.first_column :]]) or self.shown.heading
        return [[(fit(text, width + 1), "heading" if columns else "heading dim")]]

    def line(self, index: int, width: int) -> list[Span]:
        spans = self.shown.line(index)
        return [*spans[:1], *spans[self.first_column :]]

    def sideways(self, steps: int) -> None:
        self.first_column = max(1, min(self.first_column + steps, len(self.shown.columns) - 1))


class Pager(Dialog[None]):
    """Scrolls through a page. Subclasses give `make`, which calls `ask`."""

    BINDINGS = [
        Binding("j,down", "move(1, 0)"),
        Binding("k,up", "move(-1, 0)"),
        Binding("space,pagedown", "move(0, 1)"),
        Binding("b,pageup", "move(0, -1)"),
        Binding("ctrl+d", "move(0, 0.5)"),
        Binding("ctrl+u", "move(0, -0.5)"),
        Binding("g,home", f"move({-(2**62)}, 0)"),
        Binding("G,end", f"move({2**62}, 0)"),
        Binding("l,right", "sideways(1)"),
        Binding("h,left", "sideways(-1)"),
    ]
    DEFAULT_CSS = "Pager PageView { height: 1fr; }"

    def __init__(self, browser: Browser) -> None:
        super().__init__("")
        self.view = PageView()

    def make(self) -> None:
        raise NotImplementedError

    def ask(self, maker: Callable[[int], Page]) -> None:
        """`maker` is given the width, off the UI thread."""
        work = partial(maker, self.view.size.width - 1)
        self.browser.tasks.start(work, self._show, failed=self._failed, slot=self)

    def body(self) -> ComposeResult:
        yield self.view

    def on_resize(self) -> None:
        self.call_after_refresh(self.make)

    def action_move(self, lines: int, pages: float) -> None:
        self.view.move(lines + int(pages * self.view.page), scroll=bool(pages))
        self.view.redraw()

    def action_sideways(self, steps: int) -> None:
        self.view.sideways(steps)
        self.view.redraw()

    def _show(self, page: Page) -> None:
        self.view.shown = page
        self.view.redraw()

    def _failed(self, error: TfrbrowseError) -> None:
        self._show(Page(1, lambda index: [(f"! {safe(str(error))}", "error")]))


class Viewer(Pager):
    BINDINGS = [Binding("tab", "next_form", priority=True), Binding("i", "draw")]

    def __init__(self, browser: Browser, node: Node, draw: Callable[[Node], None]) -> None:
        super().__init__(browser)
        self._node, self._draw = node, draw
        self._makers = page_makers(node, browser.state.description, browser.state.view.hide_padding)
        self._forms = list(self._makers)

    def action_next_form(self) -> None:
        self._forms.append(self._forms.pop(0))
        self.view.move_to(0)
        self.make()

    def action_draw(self) -> None:
        if visual_of(self._node):
            self.browser.later(self._draw, self._node)

    def make(self) -> None:
        form, key, label = self._forms[0], self._node.key, self._node.label
        name = key.name if key and not label.startswith(safe(key.name, 20)[:19]) else ""
        self.retitle(f"{name} {label}  {form}".lstrip())
        hints = [("j k", "move"), *[("h l", "columns")] * (form == "Steps")]
        hints += [("Tab", other) for other in self._forms[1:2]]
        hints += [("i", visual) for visual in [visual_of(self._node)] if visual]
        self.show_hints([*hints, ("Esc", "close")])
        self.ask(self._makers[form])

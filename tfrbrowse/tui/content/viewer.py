"""The whole of one value: as text, JSON, numbers, a table of items, or hex."""

from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding

from tfrbrowse.display.drawing.visuals import visual_of
from tfrbrowse.display.pages.page import Page, TablePage
from tfrbrowse.display.pages.value_pages import ITEMS, PageMaker, page_makers
from tfrbrowse.display.safe import safe
from tfrbrowse.display.trees.node import Node
from tfrbrowse.errors import TfrbrowseError
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.dialog import Dialog
from tfrbrowse.tui.lists import PageView


class Pager(Dialog[int]):
    """Scrolls through a page. Subclasses give `make`, which calls `ask`."""

    def __init__(self) -> None:
        super().__init__("")
        self.view = PageView(self.line_chosen, self.make)

    def make(self) -> None:
        raise NotImplementedError

    def line_chosen(self) -> None:
        """Enter, or a double click."""

    def ask(self, maker: PageMaker, line: int | None = None) -> None:
        """`maker` is given the width, off the UI thread. The cursor then goes to `line`."""
        work = partial(maker, self.view.size.width - 1)
        show = partial(self._show, line)
        self.browser.tasks.start(work, show, failed=self._failed, slot=self)

    def body(self) -> ComposeResult:
        yield self.view

    def _show(self, line: int | None, page: Page | TablePage) -> None:
        self.view.show(page, self.view.cursor if line is None else line)

    def _failed(self, error: TfrbrowseError) -> None:
        self._show(0, Page.of([[(f"! {safe(str(error))}", "error")]]))


class Viewer(Pager):
    """Its result, if the user asks to see the value drawn, is the item to draw."""

    BINDINGS = [Binding("tab", "next_form", priority=True), Binding("i", "draw")]

    def __init__(self, browser: Browser, node: Node, item: int) -> None:
        super().__init__()
        self._node, self._item = node, item
        state = browser.state
        self._makers = page_makers(node, state.description, state.view.hide_padding)
        self._forms = list(self._makers)
        visual = visual_of(node, state.description)
        self._visual_name = visual.kind if visual and visual.kind != "text" else ""
        self._has_drawn_items = bool(state.current and state.current.visuals)

    def action_next_form(self) -> None:
        self._forms.append(self._forms.pop(0))
        self.view.move_to(0)
        self.make()

    def action_draw(self) -> None:
        if self._forms[0] == ITEMS:
            self.line_chosen()
        elif self._visual_name:
            self.dismiss(self._item)

    def line_chosen(self) -> None:
        if self._forms[0] == ITEMS and self._has_drawn_items:
            self.dismiss(self.view.cursor)

    def make(self) -> None:
        node, form = self._node, self._forms[0]
        name = node.group.name if node.group else node.key.name if node.key else ""
        # A node within a key is called "[3]" or "step 3".
        is_named = node.group or safe(name).endswith(node.label)
        self.retitle(f"{name}{'' if is_named else ' ' + node.label}  {form}".lstrip())
        hints = [("j k", "move")]
        if form == ITEMS:
            hints.append(("h l", "columns"))
            hints += [("Enter", "see the item")] if self._has_drawn_items else []
        elif self._visual_name:
            hints.append(("i", self._visual_name))
        hints += [("Tab", other) for other in self._forms[1:2]]
        self.hint_bar.show([*hints, ("Esc", "close")])
        self.ask(self._makers[form], self._item if form == ITEMS and not self.view.cursor else None)

"""Finding a key, and choosing the columns and their widths."""

from typing import cast

from textual.binding import Binding

from tfrbrowse.display.safe import safe
from tfrbrowse.display.spans import Span
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.chooser import Chooser


def hide(browser: Browser) -> None:
    columns = browser.state.columns
    if browser.pane is browser.main.table:
        columns.hide(columns.hidden | set(columns.current_keys))
    elif browser.key:
        columns.hide(columns.hidden ^ {browser.key})


def widen(browser: Browser) -> None:
    columns = browser.state.columns
    columns.fitted ^= {columns.current if browser.pane is browser.main.table else browser.key}
    browser.state.loader.invalidate()


class FindKey(Chooser[FeatureKey]):
    HINTS = (("Enter", "go"), ("↑↓", "move"), ("Esc", "close"))
    TITLE = "Find a key"

    def __init__(self) -> None:
        self._browser = browser = cast(Browser, self.app)
        super().__init__(self.TITLE, [key for key in browser.state.columns.every if key])

    def label(self, item: FeatureKey) -> str:
        return item.name

    def spans(self, item: FeatureKey) -> list[Span]:
        note = "  feature list" if item.section == "sequence" else ""
        return [(safe(item.name, 200), ""), (note, "dim")]

    def picked(self, item: FeatureKey) -> None:
        self._browser.reveal(item)
        self.dismiss()


class ChooseColumns(FindKey):
    HINTS = (("Enter", "show or hide"), ("ctrl+t", "all listed"), ("Esc", "done"))
    TITLE = "Columns"
    BINDINGS = [Binding("ctrl+t", "toggle_listed")]

    def spans(self, item: FeatureKey) -> list[Span]:
        is_hidden = item in self._browser.state.columns.hidden
        return [("[ ] ", "dim") if is_hidden else ("[x] ", "mark"), *super().spans(item)]

    def picked(self, item: FeatureKey) -> None:
        columns = self._browser.state.columns
        columns.hide(columns.hidden ^ {item})
        self._browser.sync()

    def action_toggle_listed(self) -> None:
        columns, listed = self._browser.state.columns, set(self.choices.items)
        is_any_hidden = bool(columns.hidden & listed)
        columns.hide(columns.hidden - listed if is_any_hidden else columns.hidden | listed)
        self.choices.redraw()
        self._browser.sync()

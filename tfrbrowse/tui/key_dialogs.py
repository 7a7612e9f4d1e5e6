"""Finding a key, and choosing the columns."""

from textual.binding import Binding

from tfrbrowse.display.safe import safe
from tfrbrowse.display.spans import Span
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.chooser import Chooser


class FindKey(Chooser[FeatureKey]):
    HINTS = (("Enter", "go"), ("↑↓", "move"), ("Esc", "close"))

    def __init__(self, title: str, browser: Browser) -> None:
        super().__init__(title, [key for key in browser.state.columns.every if key])
        self._browser = browser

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

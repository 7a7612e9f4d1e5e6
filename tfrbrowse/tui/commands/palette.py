"""Every action by name. Textual's own palette crashes on a double click, or an early PgUp."""

from tfrbrowse.tui.action import Action
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.chooser import Chooser
from tfrbrowse.tui.lines import Span


def show(browser: Browser) -> None:
    def chosen(action: Action[Browser] | None) -> None:
        if action:
            browser.perform(action.name)

    actions = [action for action in browser.keymap.by_name.values() if action.name != "palette"]
    browser.push_screen(Palette("Commands", actions), chosen)


def choose_theme(browser: Browser) -> None:
    def chosen(name: str | None) -> None:
        browser.theme = name or browser.theme

    browser.push_screen(Chooser[str]("Theme", sorted(browser.available_themes)), chosen)


class Palette(Chooser[Action[Browser]]):
    def label(self, item: Action[Browser]) -> str:
        return item.help

    def spans(self, item: Action[Browser]) -> list[Span]:
        return [(f"{' '.join(item.shown_keys):>10}  ", "mark"), (item.help, "")]

"""The help, the command palette, and the commands that only the palette offers."""

from dataclasses import replace

from tfrbrowse.display.spans import Span
from tfrbrowse.tui.action import Action
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.chooser import Chooser
from tfrbrowse.tui.help import Help

_LEGEND = [
    ("-", "An absent key"),
    ("[]", "An empty list"),
    ("null", "A feature with no kind"),
    ("key[]", "A feature list"),
    ("120+", "A total that is still growing"),
]


class _Palette(Chooser[Action[Browser]]):
    """Textual's own palette crashes on a double click, or on an early PgUp."""

    def label(self, item: Action[Browser]) -> str:
        return item.help

    def spans(self, item: Action[Browser]) -> list[Span]:
        return [(f"{item.shown_keys:>10}  ", "mark"), (item.help, "")]


def show_palette(browser: Browser) -> None:
    def chosen(action: Action[Browser] | None) -> None:
        if action:
            browser.perform(action.name)

    actions = [action for action in browser.keymap.actions if action.name != "ctrl+p"]
    browser.push_screen(_Palette("Commands", actions), chosen)


def ask_theme(browser: Browser) -> None:
    def chosen(name: str | None) -> None:
        browser.theme = name or browser.theme

    browser.push_screen(Chooser[str]("Theme", sorted(browser.available_themes)), chosen)


def forget(browser: Browser) -> None:
    state = browser.state
    state.view = replace(state.view, view_as=(), vocab=None, hide_padding=False)
    state.columns.fitted = set()
    state.columns.hide(set())
    browser.edit(state.edits)


def show_help(browser: Browser) -> None:
    """What suits this data comes first, and what it has no use for last."""
    special = [action for action in browser.keymap.actions if callable(action.hint)]
    suited = [action for action in special if action.hint_for(browser.state)]
    groups = {"For this data": suited}
    for title, actions in browser.keymap.groups.items():
        groups[title] = [action for action in actions if action not in special]
    groups["For other data"] = [action for action in special if action not in suited]
    sections = {
        title: [(action.shown_keys, action.help) for action in actions]
        for title, actions in groups.items()
    }
    browser.push_screen(Help({**sections, "In the table": _LEGEND}))

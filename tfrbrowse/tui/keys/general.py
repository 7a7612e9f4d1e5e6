"""Keys that help, go back and quit."""

from dataclasses import replace

from tfrbrowse.display.spans import Span
from tfrbrowse.tui.action import Action, ActionGroup
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.chooser import Chooser

KEYS = ActionGroup[Browser]("General")


class _Palette(Chooser[Action[Browser]]):
    """Textual's own palette crashes on a double click, or on an early PgUp."""

    def label(self, item: Action[Browser]) -> str:
        return item.help

    def spans(self, item: Action[Browser]) -> list[Span]:
        return [(f"{' '.join(item.shown_keys):>10}  ", "mark"), (item.help, "")]


@KEYS.on("ctrl+p", "Command palette")
def palette(browser: Browser) -> None:
    def chosen(action: Action[Browser] | None) -> None:
        if action:
            browser.perform(action.name)

    actions = [action for action in browser.keymap.by_name.values() if action.run is not palette]
    browser.push_screen(_Palette("Commands", actions), chosen)


@KEYS.on("", "Theme: change the colours")
def theme(browser: Browser) -> None:
    def chosen(name: str | None) -> None:
        browser.theme = name or browser.theme

    browser.push_screen(Chooser[str]("Theme", sorted(browser.available_themes)), chosen)


@KEYS.on("", "Forget this data's views, vocabulary and columns")
def forget(browser: Browser) -> None:
    state = browser.state
    state.view = replace(state.view, view_as=(), vocab=None, hide_padding=False)
    state.columns.fitted = set()
    state.columns.hide(set())
    browser.edit(state.edits)


@KEYS.on("ctrl+c", "Cancel the job; if there is none, quit")
def interrupt(browser: Browser) -> None:
    browser.action_interrupt()


@KEYS.on("escape", "Back to the table; there, clear the filter and the sort")
def back(browser: Browser) -> None:
    matches = browser.state.matches
    if browser.main.pane_name != "table":
        browser.open_pane("table")
    elif browser.main.zoomed:
        browser.main.toggle_zoom()
    elif browser.state.edits.each and matches and matches.selection.is_as_stored:
        browser.perform("each")
    elif matches:
        browser.narrow(None)


@KEYS.on("question_mark f1", "Help", hint="help")
def show_help(browser: Browser) -> None:
    from tfrbrowse.tui.help import Help, main_sections

    browser.push_screen(Help(main_sections(browser.keymap, browser.state)))


@KEYS.on("q", "Back; from the table, to the list of datasets or quit", hint="quit")
def leave(browser: Browser) -> None:
    if browser.main.pane_name != "table":
        back(browser)
    else:
        browser.leave(to_list=browser.state.is_from_list)

"""Asks for a filter, and narrows the table to the records that pass it."""

from tfrbrowse.errors import UsageError
from tfrbrowse.expressions.completion import choices, completed
from tfrbrowse.expressions.syntax import parse
from tfrbrowse.pipeline.selection import Selection
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.model.state import State
from tfrbrowse.tui.panes.prompt import Completer

_PLACEHOLDER = 'label == 3 and "cat" in caption   (Tab completes a key)'


def key_completer(state: State) -> Completer:
    return Completer(lambda text: completed(text, *choices(text, _names(state))))


def ask(browser: Browser, text: str | None = None) -> None:
    state = browser.state
    if text is None:
        text = (state.matches and state.matches.selection.where) or ""
    completer = key_completer(state)
    browser.main.prompt.ask(
        "Filter", lambda typed: _apply(browser, typed.strip()), text, _PLACEHOLDER, completer
    )


def _apply(browser: Browser, text: str) -> None:
    state = browser.state
    before, number = state.matches, state.number

    def refused(error: UsageError) -> None:
        """The table goes back to what it showed, and the text to the prompt, to be mended."""
        browser.narrow(before.selection if before else None, before.label if before else "")
        state.go_to(number or 0)
        can_edit = browser.screen is browser.main and not browser.main.prompt.display
        if can_edit:
            ask(browser, text)
            browser.main.prompt.complaint = str(error)
        if not can_edit or len(str(error)) >= browser.size.width:
            raise error

    if text:
        parse(text, set(_names(state)))
        browser.narrow(state.ordered(Selection(where=text)), refused=refused)
    else:
        browser.narrow(state.ordered(Selection()) if before and before.is_reordered else None)


def _names(state: State) -> list[str]:
    return [key.name for key in state.columns.every if key]

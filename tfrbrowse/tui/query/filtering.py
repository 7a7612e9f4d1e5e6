"""The filter bar."""

from dataclasses import replace

from tfrbrowse.errors import Cancelled, TfrbrowseError
from tfrbrowse.expressions.completion import choices, completed
from tfrbrowse.expressions.syntax import parse
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.selection import Selection
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.model.state import State
from tfrbrowse.tui.panes.prompt import Completer

_CHECKING = "checking the filter"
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
    browser.tasks.drop(_CHECKING)
    state = browser.state
    state.selects_next_matches = None
    if not text:
        is_reordered = state.matches and state.matches.is_reordered
        browser.narrow(state.ordered(Selection()) if is_reordered else None)
        return
    parse(text, set(_names(browser.state)))

    state.selects_next_matches = False

    def check(job: Job) -> None:
        _ = replace(job, notify=lambda notice: None).quick_planner(text).record_stages
        job.stop_if_cancelled()

    def refuse(error: TfrbrowseError) -> None:
        state.selects_next_matches = None
        if isinstance(error, Cancelled):
            return
        can_edit = browser.screen is browser.main and not browser.main.prompt.display
        if can_edit:
            ask(browser, text)
            browser.main.prompt.complaint = str(error)
        if not can_edit or len(str(error)) >= browser.size.width:
            browser.say(str(error), severity="error")

    def narrow(_: None) -> None:
        selected, state.selects_next_matches = bool(state.selects_next_matches), None
        browser.narrow(state.ordered(Selection(where=text)), selected=selected)

    job = state.job(Selection(where=text))
    browser.tasks.start_job(_CHECKING, job, check, narrow, failed=refuse, slot=_CHECKING)


def _names(state: State) -> list[str]:
    return [key.name for key in state.columns.every if key]

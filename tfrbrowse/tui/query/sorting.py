"""Sorts the table by a column or an expression."""

from dataclasses import replace

from tfrbrowse.description.groups import Boxes
from tfrbrowse.errors import UsageError
from tfrbrowse.expressions.syntax import key_source
from tfrbrowse.pipeline.selection import Selection
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.query.filtering import key_completer

_PLACEHOLDER = "len(ids), or xmax - xmin; empty for the stored order"


def cycle(browser: Browser) -> None:
    """By the column under the cursor: rising, then falling, then as stored."""
    expression, now = _of_column(browser), _selection(browser)
    if now.sort != expression:
        _sort(browser, expression)
    elif not now.descending:
        _sort(browser, expression, descending=True)
    else:
        _sort(browser, None)


def ask(browser: Browser) -> None:
    def sort(typed: str) -> None:
        now, expression = _selection(browser), typed.strip() or None
        is_again = expression is not None and expression == now.sort
        _sort(browser, expression, descending=is_again and not now.descending)

    now = _selection(browser).sort or ""
    browser.main.prompt.ask("Sort by", sort, now, _PLACEHOLDER, key_completer(browser.state))


def _selection(browser: Browser) -> Selection:
    return browser.state.matches.selection if browser.state.matches else Selection()


def _of_column(browser: Browser) -> str:
    """Lists go by their length, and pictures and other binary values by their size."""
    state = browser.state
    if browser.pane is browser.main.table and isinstance(state.columns.current, Boxes):
        return f"len({key_source(state.columns.current.keys[0].name)})"
    key = browser.required_key
    if state.inference is None:
        raise UsageError("The keys are still being sampled. Try again in a moment.")
    source, meaning = key_source(key.name), state.description.meaning(key)
    feature = dict(state.inference.schema.items()).get(key)
    if key.section == "sequence" or (feature and feature.lengths and feature.lengths.high > 1):
        return f"len({source})"
    is_binary = feature and feature.dtype == "bytes" and not (meaning and meaning.kind == "text")
    return f"size({source})" if is_binary else source


def _sort(browser: Browser, expression: str | None, descending: bool = False) -> None:
    matches, now = browser.state.matches, _selection(browser)
    if matches and now.limit is not None:
        # -n comes after the sort, which would then show other records than these.
        now = Selection(records=",".join(map(str, sorted(matches.numbers))) or "0:0")
    selection = replace(now, sort=expression, descending=descending, shuffle=False)
    browser.narrow(None if selection.is_as_stored else selection, matches.label if matches else "")

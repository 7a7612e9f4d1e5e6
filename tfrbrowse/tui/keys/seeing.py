"""Keys that show values as what they mean: pictures, plots and text."""

from collections.abc import Callable
from dataclasses import replace

from tfrbrowse.description.model import Description
from tfrbrowse.display.drawing.visuals import Rank, Visual, step_groups
from tfrbrowse.errors import UsageError
from tfrbrowse.pipeline.selection import Selection
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.tui.action import ActionGroup
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.model.matches import unordered
from tfrbrowse.tui.model.ranges import RangeSet
from tfrbrowse.tui.model.state import State

KEYS = ActionGroup[Browser]("See values")
_VERBS = {"episode": "play", "picture": "image", "bands": "image", "sound": "sound", "plot": "plot"}


def _visuals(state: State) -> list[Visual]:
    """Of the last record that was read, so that the footer keeps still while the next one is."""
    return state.loader.current.visuals if state.loader.current else []


def _if_drawn(state: State) -> str:
    kinds = (visual.kind for visual in _visuals(state) if visual.rank < Rank.ON_REQUEST)
    return next((_VERBS[kind] for kind in kinds if kind in _VERBS), "")


def _if_pictures(state: State) -> str:
    return "gallery" if any(visual.has_thumbnail for visual in _visuals(state)) else ""


def _if_tokens(hint: str) -> Callable[[State], str]:
    return lambda state: hint if state.description.tokens else ""


@KEYS.on(
    "i", "Play the episode, or show the image, sound or plot", offer=_if_drawn, needs_record=True
)
def view(browser: Browser) -> None:
    from tfrbrowse.tui.content import showing

    showing.show_visual(browser)


@KEYS.on("M", "Gallery of the records' images", offer=_if_pictures, needs_record=True)
def gallery(browser: Browser) -> None:
    from tfrbrowse.tui.content import showing

    showing.show_gallery(browser)


def _if_groups(state: State) -> str:
    if state.edits.each:
        return "whole records"
    if step_groups(state.description):
        return "each step"
    return "each box" if any(boxes.group for boxes in state.description.boxes) else ""


@KEYS.on("X", "A row for each step or object, as --each gives; and back", offer=_if_groups)
def each(browser: Browser) -> None:
    state = browser.state
    group = None if state.edits.each else _group_to_split(state.description, browser.key)
    # The records stay, but a filter or a sort is about the keys as they were.
    matches = state.matches
    is_narrowed = group and matches and not unordered(matches.selection).is_as_stored
    if matches and is_narrowed and not matches.complete:
        raise UsageError("The filter is still running. Wait for it, or clear it with Esc.")
    number, records = state.number or 0, RangeSet()
    records.update(matches.numbers if matches and is_narrowed else ())
    state.unlink_selection()
    state.show(None)
    browser.edit(replace(state.edits, each=group))
    if matches and is_narrowed:
        browser.narrow(Selection(records=str(records) or "0:0"), f"of {matches.label}")
    state.go_to(number)


def _group_to_split(description: Description, key: FeatureKey | None) -> str:
    """That of the key under the cursor, or else the likeliest."""
    names = [description[key].group] if key else []
    names += [group.name for group in step_groups(description)]
    names += [boxes.group for boxes in description.boxes] + list(description.groups)
    if name := next(filter(None, names), None):
        return name
    raise UsageError("No keys run in parallel here. v puts a key in a group.")


@KEYS.on("t", "Show or hide token ids as text", offer=_if_tokens("text"))
def tokens(browser: Browser) -> None:
    from tfrbrowse.tui.content import tokens

    tokens.toggle(browser)


@KEYS.on("J", "Scroll that text down", offer=_if_tokens("down"))
def text_down(browser: Browser) -> None:
    from tfrbrowse.tui.content import tokens

    tokens.scroll(browser, 1)


@KEYS.on("K", "Scroll that text up", offer=_if_tokens("up"))
def text_up(browser: Browser) -> None:
    from tfrbrowse.tui.content import tokens

    tokens.scroll(browser, -1)


@KEYS.on(
    "W",
    "Line up tokens with their ids, masks and labels",
    offer=_if_tokens("line up"),
    needs_record=True,
)
def align(browser: Browser) -> None:
    from tfrbrowse.tui.content import aligned

    aligned.show(browser)


@KEYS.on("B", "Choose the vocabulary", offer=_if_tokens("vocabulary"))
def vocabulary(browser: Browser) -> None:
    from tfrbrowse.tui.content import tokens

    tokens.ask_vocabulary(browser)


@KEYS.on("P", "Hide or show padding tokens", offer=_if_tokens("padding"))
def padding(browser: Browser) -> None:
    from tfrbrowse.tui.content import tokens

    tokens.toggle_padding(browser)


@KEYS.on("v", "View a key as…", hint="view as")
def view_as(browser: Browser) -> None:
    from tfrbrowse.tui.content import view_as

    view_as.ask(browser)


@KEYS.on("Z", "Save the description of the keys")
def save_description(browser: Browser) -> None:
    from tfrbrowse.tui.content import view_as

    view_as.ask_to_save(browser)

"""Keys that show values as what they mean: pictures, plots and text."""

from collections.abc import Callable

from tfrbrowse.display.drawing.visuals import Rank, Visual
from tfrbrowse.tui.action import ActionGroup
from tfrbrowse.tui.app import Browser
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


@KEYS.on("t", "Show or hide token ids as text", offer=_if_tokens("text"))
def tokens(browser: Browser) -> None:
    from tfrbrowse.tui.content import tokens

    tokens.toggle(browser)


@KEYS.on("J", "Scroll that text down", offer=_if_tokens("down"))
def text_down(browser: Browser) -> None:
    from tfrbrowse.tui.content import tokens

    tokens.scroll_down(browser)


@KEYS.on("K", "Scroll that text up", offer=_if_tokens("up"))
def text_up(browser: Browser) -> None:
    from tfrbrowse.tui.content import tokens

    tokens.scroll_up(browser)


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

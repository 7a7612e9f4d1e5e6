"""Opens the stage, the gallery or the viewer on the record under the cursor."""

from functools import partial

from tfrbrowse.display.drawing.drawing import Framing
from tfrbrowse.display.drawing.visuals import Visual, visual_of
from tfrbrowse.display.trees.node import Node
from tfrbrowse.errors import UsageError
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.content.gallery import Gallery
from tfrbrowse.tui.content.stage import StageScreen
from tfrbrowse.tui.content.viewer import Viewer


def show_visual(browser: Browser, key: FeatureKey | None = None, item: int | None = None) -> None:
    """Opens what shows the key, at that step, frame or box. The record must have been read.

    Without a key, it is the value under the cursor, or failing that the record's first visual.
    """
    visuals = _visuals(browser)
    node = browser.node if key is None and browser.pane is browser.main.record else None
    if node and node.group:
        key = node.group.keys[0]
    elif node:
        key, item = node.key, _item_of(node, browser) if item is None else item
        own = visual_of(node, browser.state.description)
        if own and own.kind != "text" and not any(visual.shows(key) for visual in visuals):
            # It is a value inside another, which a look at the whole record does not find.
            visuals, key = [own], None
    else:
        key = key or browser.key
    # The sides and classes of boxes are seen in their picture, and not as a plot.
    is_box = key and browser.state.description[key].group in _box_groups(browser)
    visuals.sort(key=lambda visual: not visual.shows(key) or bool(is_box and visual.kind == "plot"))
    if not visuals:
        raise UsageError("This record has no image and no list to plot. v says what a key holds.")
    browser.push_screen(StageScreen(browser, visuals[0], item))


def show_at(browser: Browser, number: int, key: FeatureKey | None, item: int | None) -> None:
    """Goes to a record and a key, and opens that step, frame or box once it has been read."""

    def show() -> None:
        if key and key in browser.state.columns.every:
            browser.reveal(key)
        if _visuals(browser):
            show_visual(browser, key, item)

    browser.state.go_to(number)
    browser.later(browser.once_read, show)


def show_value(browser: Browser, node: Node) -> None:
    """An encoded picture is drawn, and any other value is shown in full."""
    if node.meaning and node.meaning.kind == "image" and node.meaning.shape:
        show_visual(browser)
    else:
        viewer = Viewer(browser, node, _item_of(node, browser) or 0)
        browser.push_screen(viewer, partial(_show_item, browser))


def show_gallery(browser: Browser) -> None:
    visuals = [visual for visual in _visuals(browser) if visual.has_thumbnail]
    if not visuals:
        raise UsageError("This record has no image. v says what a key holds.")
    visual = min(visuals, key=lambda visual: not visual.shows(browser.key))
    key = visual.nodes[0].key

    def closed(is_chosen: bool | None) -> None:
        if is_chosen:
            browser.later(browser.once_read, lambda: show_visual(browser, key))

    browser.push_screen(Gallery(browser, visual, Framing()), closed)


def _show_item(browser: Browser, item: int | None) -> None:
    if item is not None:
        browser.later(show_visual, browser, None, item)


def _visuals(browser: Browser) -> list[Visual]:
    current = browser.state.current
    return current.drawable if current else []


def _item_of(node: Node, browser: Browser) -> int | None:
    """The step or box that a line of the tree belongs to, if it is not a whole key."""
    if node.key is None or node.key.section == "sequence":
        return node.position or None
    if node.index is None:
        return None
    known = browser.state.description[node.key]
    return node.position // (known.values_per_item or 1) if known.group else node.position


def _box_groups(browser: Browser) -> set[str]:
    return {boxes.group for boxes in browser.state.description.boxes if boxes.group}

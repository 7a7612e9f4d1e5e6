"""Lets the user overrule what a key holds."""

from dataclasses import replace

from tfrbrowse.content.meaning import shape_text
from tfrbrowse.description.language import FORMS, with_meaning
from tfrbrowse.display.meaning_text import meaning_text
from tfrbrowse.display.safe import safe
from tfrbrowse.errors import UsageError
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.chooser import Chooser
from tfrbrowse.tui.lines import Span
from tfrbrowse.tui.model.state import State

_DETECTED = "detected"
_SHAPES = "shapes"
_FEWEST_PIXELS = 25
_CHOICES = {
    _SHAPES: "pick from the shapes that fit, by their thumbnails",
    **FORMS,
    _DETECTED: "whatever it looks like",
}


class ViewAs(Chooser[str]):
    HINTS = (("↑ ↓", "move"), ("Enter", "choose"), ("Esc", "close"))
    DEFAULT_CSS = "ViewAs > #frame { max-height: 20; }"

    def label(self, item: str) -> str:
        return item

    def spans(self, item: str) -> list[Span]:
        return [(f"{item:18}", "key"), (_CHOICES[item], "dim")]

    def picked(self, item: str) -> None:
        self.dismiss(item)


def ask(browser: Browser) -> None:
    key = browser.key
    if key is None:
        raise UsageError("Put the cursor on a key first.")
    now = meaning_text(browser.state.description.meaning(key))
    title = f"View {key.name} as" + f" (now {now})" * bool(now)

    value = _bare_bytes(browser.state, key)

    def chosen(form: str | None) -> None:
        if form == _SHAPES:
            from tfrbrowse.tui.content.shape_picker import ShapePicker

            browser.push_screen(ShapePicker(browser, key.name, value), chosen)
        elif form:
            browser.later(_complete, browser, key, form)

    forms = [form for form in _CHOICES if value or form != _SHAPES]
    browser.push_screen(ViewAs(title, forms), chosen)


def _bare_bytes(state: State, key: FeatureKey) -> bytes:
    """The key's first value in this record, if that may be pixels."""
    steps = (state.record and state.record.features(key)) or []
    if not (steps and steps[0].dtype == "bytes" and steps[0].values):
        return b""
    value, meaning = steps[0].values[0], state.description.meaning(key)
    is_bare = meaning is None or meaning.guess or meaning.kind in ("raw", "plain")
    is_bare = is_bare and not (meaning and meaning.packing)
    return value if is_bare and len(value) >= _FEWEST_PIXELS else b""


def _complete(browser: Browser, key: FeatureKey, form: str) -> None:
    if form.islower():
        _apply(browser, key, None if form == _DETECTED else form)
        return
    known = browser.state.description.meaning(key)
    shape = shape_text((known and (known.shape_from or known.shape)) or (-1,)).replace("?", "-1")
    dtype = (known and known.kind == "raw" and known.dtype) or "uint8"
    start = form.replace("DTYPE", dtype).replace("[SHAPE]", shape)
    start = start.removesuffix("FILE").removesuffix("NAME").removesuffix("LAYOUT")
    label = f"view {safe(key.name, 30)} as"
    browser.main.prompt.ask(label, lambda text: _apply(browser, key, text), safe(start))


def _apply(browser: Browser, key: FeatureKey, meaning: str | None) -> None:
    state = browser.state
    view_as = with_meaning(state.view.view_as, key.name, meaning)
    state.change_view(replace(state.view, view_as=view_as))
    browser.background.sample()
    if meaning:
        browser.say(f"On the command line: --as '{key.name}={meaning}'")

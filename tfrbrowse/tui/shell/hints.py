"""The line at the bottom of a screen that says what its keys do."""

from collections.abc import Callable, Sequence

from textual import events
from textual.keys import key_to_character

from tfrbrowse.display.spans import Span
from tfrbrowse.tui.lines import Lines

#: A key as it is shown, and a word for what it does.
Hint = tuple[str, str]
_KEY_LABELS = {
    "up": "↑",
    "down": "↓",
    "left": "←",
    "right": "→",
    "ctrl+up": "ctrl+↑",
    "ctrl+down": "ctrl+↓",
    "pageup": "PgUp",
    "pagedown": "PgDn",
    "escape": "Esc",
    "space": "Space",
    "minus": "-",
    "plus": "+",
    "underscore": "_",
    "slash": "/",
}
#: However narrow the screen, the way to the help and the way out are shown.
_ALWAYS_SHOWN = ("?", "q", "Esc")


def key_label(key: str) -> str:
    """Of one of Textual's names for keys."""
    if key in _KEY_LABELS or "+" in key:
        return _KEY_LABELS.get(key, key)
    character = key_to_character(key)
    return character if character and character.isprintable() else key.title()


class HintBar(Lines):
    DEFAULT_CSS = "HintBar { height: 1; }"

    def __init__(self, hints: Sequence[Hint], clicked: Callable[[str], None] | None = None) -> None:
        """`clicked` is given the key of a hint."""
        super().__init__("hints")
        self._hints, self._clicked = hints, clicked

    def show(self, hints: Sequence[Hint]) -> None:
        """The most useful first, since a narrow screen has no room for the last."""
        self._hints = hints
        self.redraw()

    def draw(self, width: int, height: int) -> list[list[Span]]:
        pairs = (((f" {key}", "mark"), (f" {word} ", "dim")) for key, word in self._fitting())
        return [[span for pair in pairs for span in pair]]

    def on_click(self, event: events.Click) -> None:
        start = 0
        for hint in self._fitting():
            if self._clicked and 0 <= event.x - start < _width(hint):
                self._clicked(hint[0])
            start += _width(hint)

    def _fitting(self) -> list[Hint]:
        shown = list(self._hints)
        for hint in reversed(self._hints):
            # The space after the last hint may be cut off.
            if sum(map(_width, shown)) - 1 > self.size.width and hint[0] not in _ALWAYS_SHOWN:
                shown.remove(hint)
        return shown


def _width(hint: Hint) -> int:
    return len(" {} {} ".format(*hint))

"""An action is named once. Its bindings, hint, help line and palette entry all come from that."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

from textual.keys import key_to_character

if TYPE_CHECKING:
    from tfrbrowse.tui.app import Browser

Handler = Callable[["Browser"], object]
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
    "underscore": "_",
    "slash": "/",
}


@dataclass(frozen=True)
class Action:
    #: Textual's names, with spaces between: "x ctrl+s", "slash", "ampersand".
    keys: str
    name: str
    help: str
    #: May raise one of our errors, which becomes a notification.
    run: Handler
    #: A word for the footer, if it belongs there.
    hint: str = ""
    hint_panes: tuple[str, ...] = ("table", "record", "schema")
    #: Whether it waits for the record under the cursor to be read.
    needs_record: bool = False

    @property
    def key_names(self) -> list[str]:
        return self.keys.split()

    @property
    def shown_keys(self) -> list[str]:
        return [_label(key) for key in self.key_names]


def lazy(target: str) -> Handler:
    """The handler "module:function" under tfrbrowse.tui, imported when it is first used."""
    module, function = target.split(":")
    return lambda browser: getattr(import_module(f"tfrbrowse.tui.{module}"), function)(browser)


def _label(key: str) -> str:
    if key in _KEY_LABELS or "+" in key:
        return _KEY_LABELS.get(key, key)
    character = key_to_character(key)
    return character if character and character.isprintable() else key.title()

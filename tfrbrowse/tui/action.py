"""An action is declared once. Its keys, hint, help line and palette entry come from that."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from textual.keys import key_to_character

from tfrbrowse.tui.model.state import State

#: The browser, which this module cannot name because the browser imports it.
_App = TypeVar("_App")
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


@dataclass(frozen=True)
class Action(Generic[_App]):
    #: May raise one of our errors, which becomes a notice.
    run: Callable[[_App], object]
    #: Textual's names, such as "ctrl+s" and "slash".
    keys: Sequence[str]
    help: str
    #: Its word in the footer.
    hint: str
    #: For an action that suits only some data: its word in the footer, or "" where it does not.
    offer: Callable[[State], str] | None
    #: Whether it waits for the record under the cursor to be read.
    needs_record: bool
    #: Whether its keys also work on the stage and in the gallery.
    everywhere: bool

    @property
    def name(self) -> str:
        return self.run.__name__

    @property
    def shown_keys(self) -> list[str]:
        return [key_label(key) for key in self.keys]

    def hint_for(self, state: State) -> str:
        return self.offer(state) if self.offer else self.hint


@dataclass
class ActionGroup(Generic[_App]):
    """The actions under one heading of the help."""

    title: str
    actions: list[Action[_App]] = field(default_factory=list)

    def on(
        self,
        keys: str,
        help: str,
        *,
        hint: str = "",
        offer: Callable[[State], str] | None = None,
        needs_record: bool = False,
        everywhere: bool = False,
    ) -> Callable[[Callable[[_App], None]], Callable[[_App], None]]:
        """Makes the decorated function an action. `keys` has spaces between, or is empty."""

        def add(run: Callable[[_App], None]) -> Callable[[_App], None]:
            action = Action(run, keys.split(), help, hint, offer, needs_record, everywhere)
            self.actions.append(action)
            return run

        return add


class Keymap(Generic[_App]):
    def __init__(
        self,
        groups: Sequence[ActionGroup[_App]],
        footers: Mapping[str, Sequence[Callable[[_App], None]]],
    ) -> None:
        """`footers` lists each pane's hints, the most useful first."""
        self.groups = groups
        self.by_name = {action.name: action for group in groups for action in group.actions}
        self.by_key = {key: action for action in self.by_name.values() for key in action.keys}
        self.everywhere = [action for action in self.by_name.values() if action.everywhere]
        self.footers = {
            pane: [self.by_name[run.__name__] for run in functions]
            for pane, functions in footers.items()
        }


def key_label(key: str) -> str:
    if key in _KEY_LABELS or "+" in key:
        return _KEY_LABELS.get(key, key)
    character = key_to_character(key)
    return character if character and character.isprintable() else key.title()

"""An action is declared once. Its keys, hint, help line and palette entry come from that."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Generic, TypeVar

from tfrbrowse.tui.model.state import State
from tfrbrowse.tui.shell.hints import Hint, key_label

#: The browser, which this module cannot name because the browser imports it.
_App = TypeVar("_App")


@dataclass
class Action(Generic[_App]):
    #: Textual's names, such as "ctrl+s" and "slash", with spaces between.
    keys: str
    help: str
    #: May raise one of our errors, which becomes a notice.
    run: Callable[[_App], object]
    #: Its word in the footer. An action that suits only some data has a function here, which
    #: gives "" for other data.
    hint: str | Callable[[State], str] = ""
    _: KW_ONLY
    #: What `Browser.perform` knows it by, if not by its first key.
    name: str = ""
    #: Whether it waits for the record under the cursor to be read.
    needs_record: bool = False
    #: Whether its keys also work on the stage and in the gallery.
    everywhere: bool = False

    def __post_init__(self) -> None:
        self.name = self.name or self.keys.split()[0]

    @property
    def shown_keys(self) -> str:
        return " ".join(map(key_label, self.keys.split()))

    def hint_for(self, state: State) -> str:
        return self.hint(state) if callable(self.hint) else self.hint


class Keymap(Generic[_App]):
    def __init__(
        self, groups: Mapping[str, Sequence[Action[_App]]], footers: Mapping[str, str]
    ) -> None:
        """`groups` are by their headings in the help. `footers` has each pane's keys, as shown."""
        self.groups = groups
        self.actions = [action for group in groups.values() for action in group]
        self.by_name = {action.name: action for action in self.actions}
        self.by_key = {key: action for action in self.actions for key in action.keys.split()}
        self.by_label = {key_label(key): action for key, action in self.by_key.items()}
        self.everywhere = [action for action in self.actions if action.everywhere]
        self.footers = footers

    def hints(self, labels: str, state: State) -> list[Hint]:
        """Of those of these keys that suit the data."""
        hints = [(label, self.by_label[label].hint_for(state)) for label in labels.split()]
        return [(label, word) for label, word in hints if word]

"""What the panes need of the browser. They cannot import it, since it is built from them."""

from typing import Protocol

from textual.widget import Widget

from tfrbrowse.records.record import FeatureKey
from tfrbrowse.tui.model.state import State
from tfrbrowse.tui.shell.hints import Hint
from tfrbrowse.tui.tasks import Tasks


class PaneLayout(Protocol):
    panes: dict[str, Widget]
    pane_name: str

    @property
    def shows_one_pane(self) -> bool: ...


class Host(Protocol):
    """`Browser` explains each of these."""

    state: State
    tasks: Tasks

    @property
    def main(self) -> PaneLayout: ...

    def sync(self) -> None: ...

    def open_pane(self, name: str) -> None: ...

    def reveal(self, key: FeatureKey) -> None: ...

    def perform(self, name: str) -> None: ...

    def hints(self) -> list[Hint]: ...

    def hint_clicked(self, label: str) -> None: ...

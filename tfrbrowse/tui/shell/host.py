"""The app as its panes see it. `tui.app` builds on the panes, so they cannot know it."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from textual.app import App
from textual.notifications import SeverityLevel
from textual.widget import Widget

from tfrbrowse.records.record import FeatureKey
from tfrbrowse.tui.model.state import State
from tfrbrowse.tui.tasks import Tasks


class Hint(NamedTuple):
    key: str
    label: str
    run: Callable[[], object]


class Layout(Protocol):
    panes: dict[str, Widget]
    pane_name: str

    @property
    def shows_one_pane(self) -> bool: ...


class Host(App[None]):
    state: State
    tasks: Tasks
    main: Layout

    def sync(self) -> None:
        """Bring the screen up to date with the state. Actions and job callbacks get this free."""
        raise NotImplementedError

    def later(self, callback: Callable[..., object], *arguments: Any) -> None:
        """From any thread, and without waiting: run `callback` on the UI thread, then sync."""
        raise NotImplementedError

    def say(self, *lines: str, severity: SeverityLevel = "information") -> None:
        raise NotImplementedError

    def open_pane(self, name: str) -> None:
        raise NotImplementedError

    def reveal(self, key: FeatureKey) -> None:
        """Put the cursor of every pane on a key."""
        raise NotImplementedError

    def perform(self, name: str) -> None:
        """Run the action of this name."""
        raise NotImplementedError

    def hints(self, pane: str) -> list[Hint]:
        raise NotImplementedError

    def make_pane(self, name: str) -> Widget:
        """One that is built when it is first opened."""
        raise NotImplementedError

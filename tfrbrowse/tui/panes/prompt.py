"""A line of input in place of the key hints."""

import asyncio
import glob
import os
from collections.abc import Callable

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.content import Content
from textual.suggester import Suggester
from textual.widget import Widget
from textual.widgets import Input, Static

from tfrbrowse.errors import TfrbrowseError
from tfrbrowse.tui.shell.host import Host


class Completer(Suggester):
    """Shows in grey what Tab would make of the text."""

    def __init__(self, complete: Callable[[str], str | None]) -> None:
        super().__init__(use_cache=False, case_sensitive=True)
        self._complete = complete

    async def get_suggestion(self, value: str) -> str | None:
        return self._complete(value)


class PathCompleter(Suggester):
    def __init__(self) -> None:
        super().__init__(use_cache=False, case_sensitive=True)

    async def get_suggestion(self, value: str) -> str | None:
        start = os.path.expanduser(value)
        names = await asyncio.to_thread(glob.glob, glob.escape(start) + "*")
        rest = os.path.commonprefix(names)[len(start) :]
        return value + rest if rest and rest.isprintable() else None


class Prompt(Horizontal):
    DEFAULT_CSS = """
    Prompt {
        height: 1;
        display: none;
        & > Static { width: auto; padding: 0 1; color: $text-accent; text-style: bold; }
        & > Input { width: 1fr; }
    }
    """
    BINDINGS = [
        Binding("escape,ctrl+c", "close", priority=True),
        Binding("tab", "complete"),
        Binding("up", "recall(-1)"),
        Binding("down", "recall(1)"),
    ]

    def __init__(self, host: Host, hints: Widget) -> None:
        super().__init__()
        self._browser = host
        self._hints = hints
        #: Why the latest answer was refused. The status line shows it.
        self.complaint: str | None = None
        self._submit: Callable[[str], object] = lambda text: None
        self._histories: dict[str, list[str]] = {}
        self._history: list[str] = []
        self._recalled = 0

    def compose(self) -> ComposeResult:
        yield Static()
        field = Input(compact=True, select_on_focus=False)
        field.cursor_blink = False
        yield field

    def ask(
        self,
        label: str,
        submit: Callable[[str], object],
        value: str = "",
        placeholder: str = "",
        suggester: Suggester | None = None,
    ) -> None:
        """If `submit` raises one of our errors, the prompt stays open under its message."""
        self._submit = submit
        self._history = self._histories.setdefault(label, [])
        self._recalled = len(self._history)
        self.query_one(Static).update(Content(label))
        field = self.query_one(Input)
        field.suggester, field.placeholder, field.value = suggester, placeholder, value
        field.action_end()
        self.display, self._hints.display = True, False
        self.screen.set_focus(field)

    def action_close(self) -> None:
        self._hide()
        self._browser.open_pane(self._browser.main.pane_name)

    def action_complete(self) -> None:
        self.query_one(Input).action_cursor_right()

    def action_recall(self, step: int) -> None:
        self._recalled = max(0, min(self._recalled + step, len(self._history)))
        field = self.query_one(Input)
        field.value = [*self._history, ""][self._recalled]
        field.action_end()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        try:
            self._submit(event.value)
        except TfrbrowseError as error:
            self.complaint = str(error)
            self._browser.sync()
            return
        if event.value and self._history[-1:] != [event.value]:
            self._history.append(event.value)
        self.action_close()

    def on_descendant_blur(self) -> None:
        if self.screen.focused in self._browser.main.panes.values():
            self._hide()

    def _hide(self) -> None:
        self.complaint = None
        self.display, self._hints.display = False, True

"""What the browser and the pickers before it share: the theme, notices and background tasks."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from textual.app import App
from textual.notifications import SeverityLevel

from tfrbrowse.errors import TfrbrowseError
from tfrbrowse.tui.shell.driver import ThriftyDriver
from tfrbrowse.tui.shell.link import Link
from tfrbrowse.tui.shell.notices import Notices
from tfrbrowse.tui.shell.timers import SureTimers
from tfrbrowse.tui.tasks import Tasks
from tfrbrowse.tui.theme import THEME

_Result = TypeVar("_Result")
_FRAME_SECONDS = 0.03


class BaseApp(App[_Result], SureTimers):
    TITLE = "tfrbrowse"
    ENABLE_COMMAND_PALETTE = False
    CSS = "ToastRack { margin-bottom: 2; }"

    def __init__(self) -> None:
        self.link = Link()
        super().__init__(driver_class=partial(ThriftyDriver, self.link))  # type: ignore[arg-type]
        self.animation_level = "none"
        self.register_theme(THEME)
        self.theme = THEME.name
        self.tasks = Tasks(self, self.ask_for_sync)
        self._notices = Notices(self)
        self._events: asyncio.AbstractEventLoop | None = None
        self._sync_is_due = False
        self._synced_at = 0.0

    def sync(self) -> None:
        """Brings the screen up to date. Actions and callbacks get this free."""

    def ask_for_sync(self) -> None:
        """From any thread. However often they ask, the screen is drawn at most once a frame."""
        if self._sync_is_due or not self._events:
            return
        self._sync_is_due = True
        wait = max(0, self._synced_at + _FRAME_SECONDS - time.monotonic())
        with suppress(RuntimeError):  # The app has ended.
            self._events.call_soon_threadsafe(
                self._events.call_later, wait, self.later, self._synced
            )

    def _synced(self) -> None:
        self._sync_is_due, self._synced_at = False, time.monotonic()

    def later(self, callback: Callable[..., object], *arguments: object) -> None:
        """From any thread, and without waiting: has the UI thread `attempt` it."""
        if self._events:
            with suppress(RuntimeError):  # The app has ended.
                self._events.call_soon_threadsafe(
                    self.call_later, self.attempt, callback, *arguments
                )

    def attempt(self, callback: Callable[..., object], *arguments: object) -> None:
        """Runs it as an action is run: one of our errors becomes a notice."""
        try:
            callback(*arguments)
        except TfrbrowseError as error:
            self.say(str(error), severity="error")
        self.sync()

    async def run_action(self, *action: Any, **options: Any) -> bool:
        """In the action of any widget's key too, one of our errors becomes a notice."""
        try:
            return await super().run_action(*action, **options)
        except TfrbrowseError as error:
            self.say(str(error), severity="error")
            return True

    def say(self, *lines: str, severity: SeverityLevel = "information") -> None:
        self._notices.say(lines, severity)

    def on_load(self) -> None:
        self._events = asyncio.get_running_loop()

"""Gives each key to whatever the keys before it have opened, however fast they come.

Textual hands a key to the focused widget at once, but fires a binding only when its key has
bubbled up to the app. By then a slow link may have delivered the next keys to the wrong place.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from textual import events
from textual.app import App

#: A key rises to its binding, the binding's message to its handler, and that moves the focus.
_ROUNDS = 3
#: A widget that is removed may never answer.
_PATIENCE_SECONDS = 1


class Typeahead:
    def __init__(self, app: App[Any], deliver: Callable[[events.Event], Awaitable[bool]]) -> None:
        """`deliver` says whether the event's effect is still to come."""
        self._app = app
        self._deliver = deliver
        self._held: deque[events.Event] = deque()
        self._settling: asyncio.Task[None] | None = None

    @property
    def is_idle(self) -> bool:
        return not (self._held or self._settling)

    async def take(self, event: events.Event) -> None:
        self._held.append(event)
        await self._release()

    async def _release(self) -> None:
        while self._held and not self._settling and self._app.screen_stack:
            if await self._deliver(self._held.popleft()):
                self._settling = asyncio.create_task(self._settle())

    async def _settle(self) -> None:
        app = self._app
        for _ in range(_ROUNDS):
            for node in (app.focused or app.screen).ancestors_with_self if app.screen_stack else ():
                reached = asyncio.Event()
                if node.call_later(reached.set):
                    with suppress(asyncio.TimeoutError):
                        await asyncio.wait_for(reached.wait(), _PATIENCE_SECONDS)
        self._settling = None
        app.call_later(self._release)

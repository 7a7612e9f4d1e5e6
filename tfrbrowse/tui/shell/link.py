"""Knows when what was painted has reached the terminal, so that pictures never queue up.

A write to SSH returns long before its bytes arrive: megabytes may wait in buffers, and the answer
to a key would wait behind them. So a slice of a picture is followed by a question that terminals
answer, and the next slice waits for that answer.
"""

import asyncio
import math
import time
from collections.abc import Callable
from contextlib import suppress


class Verbatim(str):
    """Escape codes that are as short as they can be, so the driver passes them on as they are."""


#: "Where is the cursor?"
QUESTION = Verbatim("\x1b[6n")
#: How long a slice may occupy the link, unless a round trip takes longer than this anyway.
_SLICE_SECONDS = 0.03
_FIRST_SLICE_LINES, _MOST_SLICE_LINES = 8, 256
#: After this long an answer is taken for lost.
_PATIENCE_SECONDS = 5


class Link:
    def __init__(self) -> None:
        #: Writes to the terminal. It is None where there is none, as in tests.
        self.write: Callable[[str], None] | None = None
        #: How many lines of a picture to send before asking again.
        self.slice_lines = _FIRST_SLICE_LINES
        self._asked = self._sent = self._answered = 0
        self._round_trip = math.inf
        self._progress = asyncio.Event()

    def question_sent(self) -> None:
        self._sent += 1
        self._progress.set()

    def question_answered(self) -> None:
        self._answered += 1
        self._progress.set()

    def send(self, escape_codes: str) -> None:
        if self.write:
            self.write(Verbatim(escape_codes))

    async def deliver(self, lines: int) -> None:
        """Waits for the `lines` that were just painted to arrive, and sizes the next slice."""
        if self.write is None:
            return
        started = time.monotonic()
        self._asked += 1
        self.write(QUESTION)
        await self._until(lambda: self._sent >= self._asked)
        # Of a terminal that has never answered, it is only known that it has read the bytes.
        if self._answered:
            with suppress(asyncio.TimeoutError):
                answer = self._until(lambda: self._answered >= self._asked)
                await asyncio.wait_for(answer, _PATIENCE_SECONDS)
            self._answered = self._asked
            self._round_trip = min(self._round_trip, time.monotonic() - started)
        delay = self._round_trip if self._answered else 0
        busy_seconds = max(time.monotonic() - started - delay, 1e-4)
        fitting = int(lines * max(_SLICE_SECONDS, delay) / busy_seconds)
        if lines >= self.slice_lines or fitting < lines:
            self.slice_lines = max(1, min(fitting, 2 * self.slice_lines, _MOST_SLICE_LINES))

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self._progress.clear()
            await self._progress.wait()

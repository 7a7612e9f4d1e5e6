"""Sends pictures no faster than they reach the terminal, so that none of them queues up.

A write to SSH returns long before its bytes arrive. Megabytes may wait in buffers, and the answer
to a key would wait behind them. So the link follows its bytes with a question that every terminal
answers, and counts them as on their way until the answer comes.
"""

import asyncio
import math
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple


class Verbatim(str):
    """Escape codes that are as short as they can be, so the driver passes them on as they are."""


#: "Where is the cursor?"
QUESTION = Verbatim("\x1b[6n")
#: How long the answer to a key may wait behind a picture.
_QUEUE_SECONDS = 0.015
#: A far terminal may also wait a tenth of its round trip, or its rate would take long to find.
_GAIN = 1.1
#: The link's rate is judged by this many of the latest answers.
_RATE_SAMPLES = 50
#: With several questions in each window, the link need not fall idle while an answer travels.
_QUESTIONS_A_WINDOW = 8
#: After this long an answer is taken for lost.
_PATIENCE_SECONDS = 3


class _Question(NamedTuple):
    asked_at: float
    #: The link's counts of bytes at that time.
    sent: int
    arrived: int


class Link:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        #: Writes to the terminal. It is None where there is none, as in tests.
        self.write: Callable[[str], None] | None = None
        self._clock = clock
        self._sent = self._asked_about = self._arrived = 0
        self._unanswered: deque[_Question] = deque()
        self._answer_came = asyncio.Event()
        self._round_trip = math.inf
        self._rates: deque[float] = deque(maxlen=_RATE_SAMPLES)
        #: Whether the terminal has let its first question go unanswered.
        self._is_mute = False

    @property
    def _window(self) -> float:
        """How many bytes may be on their way.

        Each of the rates is too low if anything, since its time includes the way back.
        """
        return max(self._rates) * (self._round_trip * _GAIN + _QUEUE_SECONDS) if self._rates else 0

    @property
    def is_full(self) -> bool:
        return bool(self._unanswered) and self._sent - self._arrived > self._window

    def send(self, escape_codes: str) -> None:
        if self.write:
            self.write(Verbatim(escape_codes))
            self.count(len(escape_codes.encode()))

    def count(self, size: int) -> None:
        """Takes note of a part of a picture that has just been written."""
        self._sent += size
        if self._sent - self._asked_about > self._window / _QUESTIONS_A_WINDOW:
            self.ask()

    def ask(self) -> None:
        if self.write and not self._is_mute:
            self._asked_about = self._sent
            self._unanswered.append(_Question(self._clock(), self._sent, self._arrived))
            self.write(QUESTION)

    def answered(self) -> None:
        self._is_mute = False
        if self._unanswered:
            question = self._unanswered.popleft()
            seconds = max(self._clock() - question.asked_at, 1e-6)
            self._round_trip = min(self._round_trip, seconds)
            self._rates.append((question.sent - question.arrived) / seconds)
            self._arrived = question.sent
            self._answer_came.set()

    async def room(self, for_everything: bool = False) -> None:
        """Waits until more may be sent, or else until every question has been answered."""
        await asyncio.sleep(0)  # However fast the link is, keys get their turn.
        while self.is_full or (for_everything and self._unanswered):
            self._answer_came.clear()
            try:
                await asyncio.wait_for(self._answer_came.wait(), _PATIENCE_SECONDS)
            except asyncio.TimeoutError:
                self._is_mute, self._arrived = not self._rates, self._sent
                self._unanswered.clear()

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
#: No time is taken to be shorter than this.
_TICK_SECONDS = 1e-6
#: After this long an answer is taken for lost.
_PATIENCE_SECONDS = 3


class _Arrival(NamedTuple):
    """What an answer told: this many bytes have arrived."""

    size: int
    asked_at: float
    answered_at: float


class _Question(NamedTuple):
    #: The bytes that were sent before it.
    size: int
    asked_at: float
    #: The latest that was known when it was asked.
    earlier: _Arrival


class Link:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        #: Writes to the terminal. It is None where there is none, as in tests.
        self.write: Callable[[str], None] | None = None
        self._clock = clock
        self._sent = self._asked_about = 0
        self._arrived = _Arrival(0, clock(), clock())
        self._unanswered: deque[_Question] = deque()
        self._answer_came = asyncio.Event()
        self._round_trip = math.inf
        self._rates: deque[float] = deque(maxlen=_RATE_SAMPLES)
        #: Whether the terminal has let its first question go unanswered.
        self._is_mute = False

    @property
    def _window(self) -> float:
        """How many bytes may be on their way."""
        return max(self._rates) * (self._round_trip * _GAIN + _QUEUE_SECONDS) if self._rates else 0

    @property
    def is_full(self) -> bool:
        return bool(self._unanswered) and self._sent - self._arrived.size > self._window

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
            self._unanswered.append(_Question(self._sent, self._clock(), self._arrived))
            self.write(QUESTION)

    def answered(self) -> None:
        self._is_mute = False
        if self._unanswered:
            (size, asked_at, earlier), now = self._unanswered.popleft(), self._clock()
            self._round_trip = min(self._round_trip, now - asked_at)
            # Answers that were held up come in a burst, which says nothing of the link's rate.
            seconds = max(now - earlier.answered_at, asked_at - earlier.asked_at, _TICK_SECONDS)
            self._rates.append((size - earlier.size) / seconds)
            self._arrived = _Arrival(size, asked_at, now)
            self._answer_came.set()

    async def room(self, for_everything: bool = False) -> None:
        """Waits until more may be sent, or else until every question has been answered."""
        await asyncio.sleep(0)  # However fast the link is, keys get their turn.
        while self.is_full or (for_everything and self._unanswered):
            self._answer_came.clear()
            try:
                await asyncio.wait_for(self._answer_came.wait(), _PATIENCE_SECONDS)
            except asyncio.TimeoutError:
                self._is_mute = not self._rates
                self._arrived = self._arrived._replace(size=self._sent)
                self._unanswered.clear()

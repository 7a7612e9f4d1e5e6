"""Timers that go off even if they start late."""

from typing import Any

from textual.message_pump import MessagePump
from textual.timer import Timer, TimerCallback

_SHORTEST_SECONDS = 0.001


class SureTimers(MessagePump):
    """Textual skips a timer's only tick if a busy thread holds up its start for that long.

    The app, for one, would then ignore every resize. An interval always has a next tick.
    """

    def set_timer(
        self, delay: float, callback: TimerCallback | None = None, **options: Any
    ) -> Timer:
        if callback is None:
            return super().set_timer(delay, **options)

        def once() -> None:
            timer.stop()
            self.call_next(callback)

        timer = self.set_interval(max(delay, _SHORTEST_SECONDS), once, **options)
        return timer

"""Timers that go off even if they start late."""

from typing import Any

from textual.message_pump import MessagePump
from textual.timer import Timer


class SureTimers(MessagePump):
    """Textual skips a timer's only tick if a busy thread holds up its start for that long.

    The app, for one, would then ignore every resize.
    """

    def set_timer(self, *arguments: Any, **options: Any) -> Timer:
        timer = super().set_timer(*arguments, **options)
        timer._skip = False
        return timer

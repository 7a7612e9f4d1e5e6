"""How far a pass over the records has come, how fast it goes, and how long it will take."""

import time
from datetime import timedelta
from typing import NamedTuple

from tfrbrowse.display.values import counted, size_text


class Progress(NamedTuple):
    #: Records read so far in this pass.
    records: int
    #: None where the amount of work is not known.
    fraction: float | None
    finished: bool = False
    stored_bytes: int = 0
    seconds: float = 0
    #: The whole stage that makes this pass, such as --shuffle. It is empty in the sink's pass.
    step: str = ""

    def __str__(self) -> str:
        parts = [counted(self.records, "record")]
        if self.seconds and self.stored_bytes:
            parts.append(f"{size_text(int(self.stored_bytes / self.seconds))}/s")
        if self.seconds and self.fraction:
            seconds_left = self.seconds * (1 - self.fraction) / self.fraction
            parts.append(f"{timedelta(seconds=round(seconds_left))} left")
        return ", ".join(parts) + (f" in this pass of {self.step}" if self.step else "")


class Meter:
    """Measures a pass by stored bytes, or by records where only some are read."""

    def __init__(self, total_bytes: int | None, total_records: int | None = None) -> None:
        self._total_bytes = total_bytes
        self._total_records = total_records
        self._records = self._bytes = 0
        self._started = time.monotonic()

    def add(self, records: int, stored_bytes: int) -> None:
        self._records += records
        self._bytes += stored_bytes

    def reading(self, *, finished: bool = False) -> Progress:
        amounts = (self._bytes, self._total_bytes), (self._records, self._total_records)
        fraction = max((min(1, done / total) for done, total in amounts if total), default=None)
        seconds = time.monotonic() - self._started
        return Progress(self._records, fraction, finished, self._bytes, seconds)

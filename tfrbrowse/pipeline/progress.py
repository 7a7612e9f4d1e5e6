"""How far a pass over the records has come."""

from typing import NamedTuple


class Progress(NamedTuple):
    #: Records read so far in this pass.
    records: int
    #: None where the amount of work is not known.
    fraction: float | None
    finished: bool = False
    stored_bytes: int = 0


class Meter:
    """Measures a pass by stored bytes, or by records where only some are read."""

    def __init__(self, total_bytes: int | None, total_records: int | None = None) -> None:
        self._total_bytes = total_bytes
        self._total_records = total_records
        self._records = self._bytes = 0

    def add(self, records: int, stored_bytes: int) -> None:
        self._records += records
        self._bytes += stored_bytes

    def reading(self, *, finished: bool = False) -> Progress:
        amounts = (self._bytes, self._total_bytes), (self._records, self._total_records)
        fractions = [min(1, done / total) for done, total in amounts if total]
        return Progress(self._records, max(fractions, default=None), finished, self._bytes)

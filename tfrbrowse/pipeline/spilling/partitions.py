"""A few numbers for each record, in memory while they are few and on disk after that."""

from collections.abc import Iterator

import numpy as np

from tfrbrowse.storage.spool import Spool

#: Sorting takes a few copies of this.
HELD_BYTES = 8 << 20
#: The first runs are smaller, so that a million records take no more memory than a few. Later ones
#: grow with what is on disk, since each part is read back from every run.
_FIRST_RUN_SHARE, _SMALL_RUNS = 8, 64
#: The top bits of the hash choose the part, and one part must fit in memory.
_PART_BITS = 12
_PARTS = 1 << _PART_BITS


class Partitions:
    """Rows of uint64 whose first column is a hash. They come back in parts, by rising hash."""

    def __init__(self, folder: str) -> None:
        self._spool = Spool(folder)
        self._held: list[np.ndarray] = []
        self._held_bytes = 0
        self._width = 0
        #: For each run in the spool, the bytes at which its parts start and end.
        self._runs: list[np.ndarray] = []

    def add(self, *columns: np.ndarray) -> None:
        self._width = len(columns)
        self._held.append(np.stack([column.astype(np.uint64) for column in columns], axis=1))
        self._held_bytes += self._held[-1].nbytes
        run_bytes = max(HELD_BYTES // _FIRST_RUN_SHARE, self._spool.size // _SMALL_RUNS)
        if self._held_bytes > min(run_bytes, HELD_BYTES):
            self._write_run()

    def __iter__(self) -> Iterator[np.ndarray]:
        """Each part is sorted by its hash."""
        if not self._runs:
            self._held = [_by_hash(np.concatenate(self._held))] if self._held else []
            yield from self._held
            return
        if self._held:
            self._write_run()
        # This many parts together are about as large as one run.
        step = max(1, _PARTS // len(self._runs))
        for first in range(0, _PARTS, step):
            last = min(_PARTS, first + step)
            if data := b"".join(self._spool.read(run[first], run[last]) for run in self._runs):
                yield _by_hash(np.frombuffer(data, np.uint64).reshape(-1, self._width))

    def _write_run(self) -> None:
        rows, self._held, self._held_bytes = np.concatenate(self._held), [], 0
        parts = (rows[:, 0] >> np.uint64(64 - _PART_BITS)).astype(np.uint16)
        bounds = np.cumsum([0, *np.bincount(parts, minlength=_PARTS)]) * rows[:1].nbytes
        span = self._spool.append(rows.take(np.argsort(parts, kind="stable"), axis=0).data)
        self._runs.append(span.start + bounds)


def blank_marks(count: int, folder: str) -> np.ndarray:
    """A byte of zero for each of so many records."""
    if count <= HELD_BYTES:
        return np.zeros(count, np.uint8)
    # The zeros are written out, since a full disk under a sparse map would be a crash.
    spool = Spool(folder)
    while spool.size < count:
        spool.append(bytes(min(HELD_BYTES, count - spool.size)))
    return spool.mapped(np.uint8)


def run_starts(*columns: np.ndarray) -> np.ndarray:
    """Whether each row differs from the one before."""
    starts = np.ones(len(columns[0]), bool)
    starts[1:] = np.any([column[1:] != column[:-1] for column in columns], axis=0)
    return starts


def _by_hash(rows: np.ndarray) -> np.ndarray:
    return rows.take(np.argsort(rows[:, 0]), axis=0)

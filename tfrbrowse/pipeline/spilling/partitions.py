"""A few numbers for each record, in memory while they are few and on disk after that."""

import tempfile
from collections.abc import Iterator
from typing import IO

import numpy as np

from tfrbrowse.pipeline.spilling.spill import explained
from tfrbrowse.storage.locations.paths import is_url

HELD_BYTES = 32 << 20
_PARTS = 256


class Partitions:
    """Rows of uint64 whose first column is a hash. They come back in parts, by rising hash."""

    def __init__(self, folder: str) -> None:
        self._folder = tempfile.gettempdir() if is_url(folder) else folder
        self._held: list[np.ndarray] = []
        self._held_bytes = 0
        self._file: IO[bytes] | None = None
        self._width = 0
        #: For each run in the file, the bytes at which its parts start and end.
        self._runs: list[np.ndarray] = []

    def add(self, *columns: np.ndarray) -> None:
        self._width = len(columns)
        self._held.append(np.stack([column.astype(np.uint64) for column in columns], axis=1))
        self._held_bytes += self._held[-1].nbytes
        if self._held_bytes > HELD_BYTES:
            self._write_run()

    def __iter__(self) -> Iterator[np.ndarray]:
        """Each part is sorted by its hash."""
        if self._file is None:
            self._held = [_by_hash(np.concatenate(self._held))] if self._held else []
            yield from self._held
            return
        if self._held:
            self._write_run()
        for part in range(_PARTS):
            data = bytearray()
            for bounds in self._runs:
                self._file.seek(bounds[part])
                data += self._file.read(bounds[part + 1] - bounds[part])
            if data:
                yield _by_hash(np.frombuffer(data, np.uint64).reshape(-1, self._width))

    def marks(self, size: int) -> np.ndarray:
        """A zero for each of so many records."""
        if size <= HELD_BYTES:
            return np.zeros(size, np.uint8)
        with explained(f"{self._folder}/"), self._temporary() as file:
            # Written out, since a full disk under a sparse map would be a crash.
            file.writelines(bytes(HELD_BYTES) for _ in range(0, size, HELD_BYTES))
            file.flush()
            return np.memmap(file, np.uint8, "r+", shape=size)

    def _write_run(self) -> None:
        rows, self._held, self._held_bytes = np.concatenate(self._held), [], 0
        parts = (rows[:, 0] >> np.uint64(56)).astype(np.uint8)
        ends = np.cumsum([0, *np.bincount(parts, minlength=_PARTS)]) * 8 * self._width
        with explained(f"{self._folder}/"):
            self._file = self._file or self._temporary()
            self._runs.append(self._file.seek(0, 2) + ends)
            self._file.write(rows[np.argsort(parts, kind="stable")].data)
            self._file.flush()

    def _temporary(self) -> IO[bytes]:
        return tempfile.TemporaryFile(prefix=".tfrbrowse-", dir=self._folder)


def _by_hash(rows: np.ndarray) -> np.ndarray:
    return rows[np.argsort(rows[:, 0])]


def run_starts(*columns: np.ndarray) -> np.ndarray:
    """Whether each row differs from the one before."""
    starts = np.ones(len(columns[0]), bool)
    starts[1:] = np.any([column[1:] != column[:-1] for column in columns], axis=0)
    return starts

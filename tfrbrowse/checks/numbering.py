"""The record number and the file of each record that a pass has met.

Checks count the records as they come, from 0; that count is a record's *index*. It differs from
the record's number wherever records were filtered, damaged or reordered.
"""

from collections import Counter
from functools import cached_property
from itertools import groupby

import numpy as np

from tfrbrowse.formats.places import Places


class Numbering:
    """It keeps runs of records, so that its size does not grow with data that is read in order."""

    def __init__(self) -> None:
        self.count = 0
        self.file_sizes: Counter[str] = Counter()
        #: For each run of records from one file: the file, and the index of its first record.
        self.files: list[str] = []
        self.file_starts: list[int] = []
        #: For each run of consecutive numbers: its first index and its first number.
        self._runs = [np.zeros((0, 2), np.int64)]

    def add(self, places: Places) -> np.ndarray:
        """Returns the numbers of the chunk's records."""
        given = places.numbers
        if isinstance(given, range):
            numbers = np.arange(given.start, given.stop, given.step)
        else:
            numbers = np.asarray(given, np.int64)
        firsts = np.flatnonzero(np.diff(numbers, prepend=-2) != 1)
        self._runs.append(np.column_stack([self.count + firsts, numbers[firsts]]))

        sizes = [(places.file, len(numbers))]
        if places.files is not None:
            sizes = [(file, len(list(run))) for file, run in groupby(places.files)]
        for file, size in sizes:
            if size and self.files[-1:] != [file]:
                self.files.append(file)
                self.file_starts.append(self.count)
            self.file_sizes[file] += size
            self.count += size
        return numbers

    @cached_property
    def _shifts(self) -> tuple[np.ndarray, np.ndarray]:
        """The indexes at which a number's distance from its index changes, and each distance."""
        first_indexes, first_numbers = np.concatenate(self._runs).T
        shifts = first_numbers - first_indexes
        changes = np.flatnonzero(np.diff(shifts, prepend=shifts[:1] - 1))
        return first_indexes[changes], shifts[changes]

    def numbers_at(self, indexes: np.ndarray) -> np.ndarray:
        """Only once the pass is over."""
        starts, shifts = self._shifts
        return indexes + shifts[starts.searchsorted(indexes, "right") - 1]

    def file_runs_at(self, indexes: np.ndarray) -> np.ndarray:
        """For each index, a place in `files`."""
        return np.searchsorted(self.file_starts, indexes, "right") - 1

    def first_number_of(self, file: str) -> int:
        return int(self.numbers_at(np.array([self.file_starts[self.files.index(file)]]))[0])

"""The steps that records pass through between a job's source and its sink.

A `Stage` takes a chunk and gives a chunk, in whichever worker holds it. The other kind of step is
in `whole.py`. Neither knows the job, nor where its work runs.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.errors import RowError

if TYPE_CHECKING:
    from tfrbrowse.description.model import Description

#: Records, by a stage's label and what befell them there: "removed", "changed" or a remark.
Tally = Counter[tuple[str, str]]


class Step(ABC):
    """What both kinds have in common."""

    #: Whether each record that comes in goes out, once. Then --sample and -n may come before it.
    keeps_count: ClassVar[bool] = True
    #: False if it only chooses or orders records, and leaves their bytes alone.
    changes_records: ClassVar[bool] = True
    #: Whether it may crash, or be slow on a small input. It then runs in workers at any size.
    runs_user_code: ClassVar[bool] = False

    @property
    @abstractmethod
    def label(self) -> str:
        """As the user would type it."""

    @property
    def new_keys(self) -> tuple[str, ...]:
        """For a whole stage: the keys that it adds, which --keys may then name."""
        return ()

    def describe(self, description: Description) -> Description:
        """What is true of the records that go out, given what is true of those that come in."""
        return description

    def preview(self, chunk: Chunk) -> Chunk:
        """For a step that changes records: what it would make of this chunk of a sample."""
        return chunk


class Stage(Step):
    """It must pickle. A RowError that it raises is given its record and file by the runner."""

    #: Whether it reads `chunk.numbers`. The files are then read in turn, which is slower.
    needs_numbers: ClassVar[bool] = False

    @property
    def releases_gil(self) -> bool:
        """Whether nearly all its work is in compiled code, so that threads can share it."""
        return False

    @abstractmethod
    def __call__(self, chunk: Chunk, tally: Tally) -> Chunk:
        """Counts in `tally` what it changes. What it removes or adds is counted for it.

        To change the number of records, return `chunk.take(...)` or `chunk.becoming(...)`.
        """

    def pieces(self, chunk: Chunk, tally: Tally) -> Iterator[Chunk]:
        """What a call gives, as one chunk or more. A stage that multiplies its input gives more."""
        yield self(chunk, tally)

    def preview(self, chunk: Chunk) -> Chunk:
        return next(self.pieces(chunk, Tally()))


@dataclass(frozen=True)
class Limit(Stage):
    """--limit. The pass lowers `count` as records go by, and ends when it reaches 0.

    Every stage after this one in the same pass must keep the count.
    """

    count: int

    keeps_count = False
    changes_records = False
    releases_gil = True

    @property
    def label(self) -> str:
        return f"--limit {self.count}"

    def __call__(self, chunk: Chunk, tally: Tally) -> Chunk:
        return chunk if len(chunk) <= self.count else chunk.take(range(self.count))


def previewed(steps: Sequence[Step], chunk: Chunk) -> Chunk:
    """A chunk of a sample after these steps, less the records that one of them fails on."""
    if not len(chunk.rows):
        chunk = Chunk(chunk.stored, rows=range(len(chunk)))
    for step in steps:
        while len(chunk):
            try:
                chunk = step.preview(chunk)
                break
            except RowError as error:
                chunk = chunk.take([row for row in range(len(chunk)) if row != error.row])
    return chunk

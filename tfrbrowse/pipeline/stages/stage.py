"""The two kinds of step that records pass through between a job's source and its sink.

A `Stage` takes a chunk and gives a chunk, in whichever worker holds it. A `WholeStage` must see
every record before it gives any. Neither knows the job, nor where its work runs.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from tfrbrowse.codec.chunk import Chunk
    from tfrbrowse.description.model import Description

#: Records, by a stage's label and what befell them there: "removed", "changed" or a remark.
Tally = Counter[tuple[str, str]]


class Step(ABC):
    """What both kinds have in common."""

    #: Whether each record that comes in goes out, once. Then --sample and -n may come before it.
    keeps_count: ClassVar[bool] = True
    #: False if it only chooses or orders records, and leaves their bytes alone.
    changes_records: ClassVar[bool] = True

    @property
    @abstractmethod
    def label(self) -> str:
        """As the user would type it."""

    def describe(self, description: Description) -> Description:
        """What is true of the records that go out, given what is true of those that come in."""
        return description


class Stage(Step):
    """It must pickle. A RowError that it raises is given its record and file by the runner."""

    #: Whether it reads `chunk.numbers`. The files are then read in turn, which is slower.
    needs_numbers: ClassVar[bool] = False
    #: Whether nearly all its work is in compiled code, so that threads can share it.
    releases_gil: ClassVar[bool] = False

    @abstractmethod
    def __call__(self, chunk: Chunk, tally: Tally) -> Chunk:
        """Counts in `tally` what it changes. What it removes or adds is counted for it.

        To change the number of records, return `chunk.take(...)` or `chunk.becoming(...)`.
        """

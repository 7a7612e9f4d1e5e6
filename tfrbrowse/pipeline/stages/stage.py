"""The two kinds of step that records pass through between a job's source and its sink.

A `Stage` takes a chunk and gives a chunk, in whichever worker holds it. A `WholeStage` must see
every record before it gives any. Neither knows the job, nor where its work runs.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, TypeVar

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.errors import RowError

if TYPE_CHECKING:
    from tfrbrowse.codec.messages.layout import Layout
    from tfrbrowse.dataset.dataset import Dataset
    from tfrbrowse.description.model import Description
    from tfrbrowse.formats.places import Places
    from tfrbrowse.pipeline.account import Account
    from tfrbrowse.pipeline.sources import FileSource
    from tfrbrowse.pipeline.spilling.segments import Segment
    from tfrbrowse.pipeline.spilling.spill import SpillArea

_Result = TypeVar("_Result")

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


class WholeStage(Step):
    """It stays in the job's own process, and hands its bulk work to the workers."""

    changes_records = False
    #: False if it needs only to know which records there are. A count then spills no values.
    reads_payloads: ClassVar[bool] = True
    #: False if `arrange` gives a FileSource, whose records have yet to be read and counted.
    gives_segments: ClassVar[bool] = True

    @abstractmethod
    def arrange(self, records: Upstream) -> list[Segment] | FileSource:
        """The records that go out, in order."""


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


class Upstream(Protocol):
    """The records that reach a whole stage, and the means to work on them."""

    @property
    def spill_area(self) -> SpillArea: ...

    @property
    def account(self) -> Account: ...

    @property
    def are_payloads_wanted(self) -> bool:
        """False if all who come after this stage want only to know which records it gives."""

    @property
    def layout(self) -> Layout | None:
        """For a chunk of payloads that were loaded from a segment."""

    @property
    def expected_bytes(self) -> int | None:
        """Their stored size, if that is known without reading them."""

    def notify(self, message: str, /) -> None: ...

    def stop_if_cancelled(self) -> None: ...

    def map(
        self, work: Callable[[Chunk], _Result], *, bulky: bool = ..., is_light: bool = ...
    ) -> Iterator[tuple[Places, _Result]]:
        """One pass: the result of `work`, which must pickle, for each chunk in order."""

    def segments(
        self,
        look: Callable[[Chunk], _Result] | None = ...,
        take: Callable[[_Result], object] | None = ...,
    ) -> list[Segment]:
        """The records in a form that can be counted, masked and read again.

        On the way, a worker may `look` at each chunk. `take` gets what it saw, in order.
        """

    def spread(
        self, task: Callable[[Any], _Result], items: Sequence[Any], *, is_light: bool = ...
    ) -> Iterator[_Result]:
        """The result of `task` for each item, in order.

        An item has `count`, `stored_bytes` and `is_brief`, as a segment has.
        """

    def over(self, records: list[Segment] | Dataset) -> Upstream:
        """The same means, for other records."""

"""tfrbrowse.open: records by number, without TensorFlow."""

import operator
import sys
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING, Any

from tfrbrowse.api.functions import WARNING, function
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.codec.payloads import Payloads
from tfrbrowse.codec.plain import plain
from tfrbrowse.codec.spool import Spool
from tfrbrowse.dataset.sampling import DEFAULT_SAMPLE
from tfrbrowse.errors import DataError
from tfrbrowse.formats.source import Stored
from tfrbrowse.operations.request import Reading
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.known_keys import require_keys

if TYPE_CHECKING:
    import pandas
    import pyarrow

    from tfrbrowse.api.frames import Frames

    _Base = Sequence[dict[str, Any]]
else:
    _Base = object


@dataclass(frozen=True)
class Open(Reading[Any]):
    """The records of files, folders, globs, shard patterns or URLs, as a read-only sequence."""


class Records(_Base):
    """An Example maps each key to a NumPy array, a list of bytes, or None if it has no kind.

    A SequenceExample is {"context": such a map, "sequence": {key: [one such value a step]}}.
    Any other record is {"payload": bytes}.

    Where records are selected or edited, a loop streams them. Asking for their number, or for one
    by its number, first writes them all to a temporary file.
    """

    def __init__(self, job: Job) -> None:
        self._job, self._dataset = job, job.dataset
        self._keys = job.selection.key_filter
        self._is_as_stored = job.selection.is_as_stored and not job.selection.skip_damaged
        self._spool: Spool | None = None
        self._spooling = threading.Lock()

    def __len__(self) -> int:
        return self._dataset.count() if self._is_as_stored else len(self._spooled())

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[number] for number in range(len(self))[index]]
        number = operator.index(index)
        number += len(self) if number < 0 else 0
        if not self._is_as_stored:
            if 0 <= number < len(self):
                return plain(self._spooled()[number])
        elif number >= 0 and self._dataset.reach(number):
            payload = self._dataset.payload(number)
            return self._plain(self._from_page(number) if payload is None else payload)
        raise IndexError(f"no record {index} among {len(self):,}")

    def __iter__(self) -> Iterator[dict[str, Any]]:
        if self._is_as_stored:
            for number in count():
                if not self._dataset.reach(number):
                    return
                yield self._plain(self._from_page(number))
        elif self._spool is not None:
            yield from map(self.__getitem__, range(len(self)))
        else:
            for payloads in self._runs():
                yield from map(plain, payloads)

    def __repr__(self) -> str:
        return f"tfrbrowse.open({list(self._dataset.paths)!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        job = self._job
        return _restored, (job.dataset, job.selection, job.workers, job.engine)

    if not TYPE_CHECKING:
        index, count = Sequence.index, Sequence.count
        __contains__, __reversed__ = Sequence.__contains__, Sequence.__reversed__

        @property
        def __class__(self) -> type:
            # Polars reads any Sequence row by row, and looks for an Arrow stream only in other
            # things. So this is a Sequence to every isinstance, but those that Polars makes.
            frame = sys._getframe().f_back
            while frame and frame.f_globals.get("__name__") in ("abc", "typing"):
                frame = frame.f_back
            asker = frame.f_globals.get("__name__", "") if frame else ""
            return Records if asker.partition(".")[0] == "polars" else _RecordSequence

    def schema(self, sample: int | None = DEFAULT_SAMPLE) -> dict[str, Any]:
        """As `tfrbrowse schema --json`. With `sample=None`, from every record."""
        from tfrbrowse.summaries.inference import inferred

        return inferred(self._job, sample).report().to_dict()

    def to_arrow(self) -> "pyarrow.Table":
        """The selection as a table. A key that always holds one value is a plain column."""
        return self._frames.to_arrow()

    def to_pandas(self) -> "pandas.DataFrame":
        return self._frames.to_pandas()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._frames.stream(requested_schema)

    @cached_property
    def _frames(self) -> "Frames":
        from tfrbrowse.api.frames import Frames

        return Frames(self._job)

    def _runs(self) -> Iterator[Payloads]:
        results = self._job.map(operator.attrgetter("chosen"), bulky=True, is_light=True)
        return (payloads for _, payloads in results)

    def _spooled(self) -> Spool:
        with self._spooling:
            if self._spool is None:
                self._spool = Spool(self._runs())
            return self._spool

    def _plain(self, stored: bytes) -> dict[str, Any]:
        return plain(stored if self._keys is None else Chunk([stored], keys=self._keys).chosen[0])

    def _from_page(self, number: int) -> bytes:
        entry = self._dataset.entry(number)
        if not isinstance(entry.content, Stored):
            raise DataError(f"{entry.problem}. `tfrbrowse verify` lists all the damage.")
        return entry.content.payload


class _RecordSequence(Records, Sequence[dict[str, Any]]):
    pass


def _restored(*parts: Any) -> Records:
    return Records(replace(Job(*parts), notify=WARNING.notify))


def _opened(request: Open) -> Records:
    job = request.open(WARNING)
    if job.selection.is_as_stored and (keys := job.selection.key_filter):
        require_keys("", keys, job)
    return Records(job)


open = function(Open, _opened)

"""tfrbrowse.open: records by number, without TensorFlow."""

import itertools
import operator
import threading
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from tfrbrowse.api.functions import WARNING, Opened, function
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.codec.payloads import Payloads
from tfrbrowse.codec.plain import plain
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.dataset.sampling import DEFAULT_SAMPLE
from tfrbrowse.errors import DataError
from tfrbrowse.formats.source import Stored
from tfrbrowse.operations.request import Reading
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.selection import Selection
from tfrbrowse.storage.spool import Spool
from tfrbrowse.storage.tfrecord.framing import FOOTER_BYTES, HEADER_BYTES, shifted

if TYPE_CHECKING:
    import pandas
    import pyarrow

    from tfrbrowse.api.frames import Frames


@dataclass(frozen=True)
class Open(Reading[Any]):
    """The records of files, folders, globs, shard patterns or URLs, as a read-only sequence."""


class _Spooled:
    """Payloads that wait on disk to be read by number."""

    def __init__(self, runs: Iterable[Payloads], spool: Spool) -> None:
        self._spool = spool
        self._bounds = array("q", [0])
        for run in runs:
            span = spool.append(run.view())
            self._bounds += shifted(run.bounds, span.start - run.bounds[0])[1:]

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def __getitem__(self, number: int) -> bytes:
        start, stop = self._bounds[number : number + 2]
        return self._spool.read(start + HEADER_BYTES, stop - FOOTER_BYTES)


class Records(Opened):
    """An Example maps each key to a NumPy array, a list of bytes, or None if it has no kind.

    A SequenceExample is {"context": such a map, "sequence": {key: [one such value a step]}}.
    The fields of another message are its keys, and any other record is {"payload": bytes}.

    Where records are selected or edited, a loop streams them. Asking for their number, or for one
    by its number, first writes them all to a temporary file.

    It is not registered as a Sequence, because Polars reads those row by row and not as Arrow.
    """

    index, count = Sequence.index, Sequence.count
    __contains__, __reversed__ = Sequence.__contains__, Sequence.__reversed__

    def __init__(self, request: Open, job: Job) -> None:
        super().__init__(request, job)
        self._dataset = job.dataset
        self._keys = job.selection.key_filter
        self._is_as_stored = job.selection.is_as_stored and not job.selection.skip_damaged
        self._spool: _Spooled | None = None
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
            for number in itertools.count():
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
        return _restored, (self._request, self._dataset, self._job.selection)

    def schema(self, sample: int | None = DEFAULT_SAMPLE) -> dict[str, Any]:
        """As `tfrbrowse schema --json`. With `sample=None`, from every record."""
        from tfrbrowse.summaries.inference import inferred

        return inferred(self._job, sample).report(self._job).to_dict()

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
        stream = self._job.prepare(last_pass=True)
        results = stream.map(_as_examples, bulky=True, is_light=True)
        return (payloads for _, payloads in results)

    def _spooled(self) -> _Spooled:
        with self._spooling:
            if self._spool is None:
                self._spool = _Spooled(self._runs(), self._job.spool())
            return self._spool

    def _plain(self, stored: bytes) -> dict[str, Any]:
        return plain(stored if self._keys is None else Chunk([stored], keys=self._keys).chosen[0])

    def _from_page(self, number: int) -> bytes:
        entry = self._dataset.entry(number)
        if not isinstance(entry.content, Stored):
            raise DataError(f"{entry.problem}. `tfrbrowse verify` lists all the damage.")
        return entry.content.payload


def _as_examples(chunk: Chunk) -> Payloads:
    return chunk.as_examples().chosen


def _restored(request: Open, dataset: Dataset, selection: Selection) -> Records:
    """The dataset brings its index along, and the selection the numbers that it read from files."""
    return Records(request, request.job_on(dataset, selection, WARNING))


def _opened(request: Open) -> Records:
    job = request.open(WARNING)
    if job.selection.is_as_stored and (keys := job.selection.key_filter):
        job.planner.require_keys("", keys)
    return Records(request, job)


open = function(Open, _opened)

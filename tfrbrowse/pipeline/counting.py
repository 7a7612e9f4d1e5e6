"""How many records each file has. It builds each file's index, so a second count is free."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import ExitStack
from copy import copy
from functools import partial
from typing import NamedTuple

from tfrbrowse.formats.source import Problem, Source
from tfrbrowse.formats.tfrecord.source import TFRecordSource
from tfrbrowse.pipeline.executors.dispatcher import result_of
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.progress import Meter
from tfrbrowse.storage.cache import OFF_SWITCH
from tfrbrowse.storage.locations.tfds import SIDECAR
from tfrbrowse.storage.prefetching import REQUESTS_AT_ONCE, in_background
from tfrbrowse.storage.tfrecord.index import Index
from tfrbrowse.storage.tfrecord.record_file import RecordFile
from tfrbrowse.storage.tfrecord.scanning import Damage

#: Less than this is not worth a thread.
_SMALL_FILE_BYTES = 1 << 20


class _Tally(NamedTuple):
    known: int
    damage: Mapping[int, Damage]


def count_by_file(job: Job) -> Iterator[tuple[str, int]]:
    """Of the records as stored. Only the headers are checked."""
    return _Counter(job).by_file()


class _Counter:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._meter = Meter(job.dataset.stored_bytes)
        self._cleanup = ExitStack()
        self._stopped = threading.Event()
        self._submit: Callable[..., Future[_Tally]] | None = None
        self._window = 0

    def by_file(self) -> Iterator[tuple[str, int]]:
        job = self._job
        job.dataset.read_sidecars()
        first = 0
        with self._cleanup:
            self._cleanup.callback(self._stopped.set)
            for source, started in self._started():
                known, damage = started()
                for index, span in damage.items():
                    job.meet_damage(Problem(source.file.name, first + index, index, span))
                first += known
                self._meter.add(known, source.file.size or 0)
                job.on_progress(self._meter.reading())
                yield source.file.name, known - len(damage)
        job.on_progress(self._meter.reading(finished=True))
        if any(isinstance(s, TFRecordSource) and s.declared for s in job.dataset.sources):
            job.notify(f"Counted from {SIDECAR}. To check the headers, set {OFF_SWITCH}=1.")

    def _started(self) -> Iterator[tuple[Source, Callable[[], _Tally]]]:
        running: deque[tuple[Source, Callable[[], _Tally]]] = deque()
        for source in self._job.dataset.sources:
            self._job.stop_if_cancelled()
            running.append((source, self._start(source)))
            while len(running) > self._window:
                yield running.popleft()
        yield from running

    def _start(self, source: Source) -> Callable[[], _Tally]:
        file, job = source.file, self._job
        if not isinstance(source, TFRecordSource) or not file.portable:
            return partial(self._here, source, partial(job.dataset.advance, source))
        if (declared := source.declared) is not None:
            return lambda: _Tally(declared, {})
        index = Index(RecordFile(file), strict=True)
        index.recall()
        has_others = len(job.dataset.sources) > 1
        is_large = (file.size or 0) > _SMALL_FILE_BYTES
        if index.complete:
            return lambda: _Tally(index.known, index.damage)
        if job.workers.scheduler:
            if self._submit is None:
                executor, width = self._cleanup.enter_context(job.workers.start())
                self._submit, self._window = executor.submit, 2 * width
            future = self._submit(_tally, index)
        elif has_others and (file.remote or (is_large and job.workers.count > 1)):
            # Reading and inflating release the GIL, so threads do as well as processes.
            self._window = REQUESTS_AT_ONCE if file.remote else job.workers.count - 1
            future = in_background(partial(_tally, stopped=self._stopped), index)
        else:
            return partial(self._here, index, index.advance)
        return partial(result_of, future, job.cancelled)

    def _here(self, index: Index | Source, advance: Callable[[], None]) -> _Tally:
        while not index.complete:
            self._job.stop_if_cancelled()
            advance()
            meter = copy(self._meter)
            meter.add(index.known, index.progress)
            self._job.on_progress(meter.reading())
        return _Tally(index.known, index.damage)


def _tally(index: Index, stopped: threading.Event | None = None) -> _Tally:
    while not (index.complete or (stopped and stopped.is_set())):
        index.advance()
    return _Tally(index.known, index.damage)

"""The threads behind the screen: the index, the schema sample and the rows."""

import math
import threading
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial

from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.errors import TfrbrowseError, UsageError
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.stages.options import Edits
from tfrbrowse.summaries.inference import from_sample
from tfrbrowse.tui.model.state import State
from tfrbrowse.tui.tasks import Tasks

_FIRST_SCREEN_ROWS = 100
_AFTER_KEY_SECONDS = 0.06
#: Stores charge for transfer, so a browser that is left open must not fetch a whole dataset.
_UNASKED_REMOTE_SECONDS = 10
_PAUSED_POLL_SECONDS = 0.1


class Background:
    def __init__(self, state: State, tasks: Tasks) -> None:
        self._state = state
        self._tasks = tasks
        self._closed = threading.Event()
        self._painted = threading.Event()
        self._last_key = 0.0

    def start(self) -> None:
        self._tasks.start(self._state.loader.run)
        self.survey()

    def survey(self) -> None:
        """Index and sample the state's dataset, until it is replaced."""
        dataset = self._state.dataset
        self._tasks.start(lambda: self._index(dataset))
        self.sample()
        corrections = self._state.corrections
        self._tasks.start(partial(corrections.find_stale, dataset), corrections.set_aside)

    def sample(self) -> None:
        job = replace(self._state.uncorrected_job(), cancelled=self._closed)
        self._tasks.start(partial(self._sample, job, self._state.edits))

    def painted(self) -> None:
        self._state.loader.read_ahead()
        self._painted.set()

    def key_pressed(self) -> None:
        self._last_key = time.monotonic()

    def close(self) -> None:
        self._closed.set()
        self._painted.set()
        self._state.loader.close()

    def _index(self, dataset: Dataset) -> None:
        state = self._state
        is_remote = any(source.file.remote for source in dataset.sources)
        unasked_until = time.monotonic() + (_UNASKED_REMOTE_SECONDS if is_remote else math.inf)
        try:
            if opening := state.opening:
                opening.count()
                state.changed()
                self._give_way()
            while not dataset.complete and state.dataset is dataset and not self._closed.is_set():
                paused = time.monotonic() > unasked_until and not state.needs_index
                if paused != state.index_paused:
                    state.index_paused = paused
                    state.changed()
                if paused:
                    self._closed.wait(_PAUSED_POLL_SECONDS)
                    continue
                dataset.advance()
                state.changed()
                if state.opening or dataset.known >= _FIRST_SCREEN_ROWS:
                    self._give_way()
        except TfrbrowseError as error:
            state.index_error = str(error)
            state.changed()

    def _sample(self, job: Job, edits: Edits) -> None:
        state = self._state
        self._give_way()
        while self._must_wait() and not self._closed.wait(_PAUSED_POLL_SECONDS):
            pass
        try:
            job.declared  # noqa: B018
        except UsageError as error:
            state.notices.append(str(error))
            state.changed()
        # The index meets the same fault, and reports it.
        with suppress(TfrbrowseError):
            inference = from_sample(job)
            self._give_way()
            is_same_view = replace(state.view, hide_padding=job.view.hide_padding) == job.view
            if state.dataset is job.dataset and state.edits is edits and is_same_view:
                state.loader.learn(inference.description, {k for k, _ in inference.schema.items()})
                self._load_vocabulary()
                state.inference = inference
                state.loader.invalidate()
                state.changed()

    def _must_wait(self) -> bool:
        """The sample shares a huge record with the screen, once that has finished with it."""
        state, loader = self._state, self._state.loader
        may_be_huge = loader.current is None or loader.current.is_huge
        is_unread = not state.dataset.known and state.growing and not state.index_error
        is_busy = is_unread or state.is_reading or not loader.is_idle
        return bool(state.opening) or (may_be_huge and is_busy)

    def _load_vocabulary(self) -> None:
        for key in self._state.description.tokens:
            with suppress(TfrbrowseError):  # The views of the text say what is wrong with it.
                self._state.load_vocabulary(key)

    def _give_way(self) -> None:
        """Threads share one interpreter: the first paint and each key press go first."""
        self._painted.wait(timeout=2)
        time.sleep(max(0, self._last_key + _AFTER_KEY_SECONDS - time.monotonic()))

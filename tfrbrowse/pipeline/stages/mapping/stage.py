"""The stage. Planning tries the function on a few records, to learn which keys it gives."""

import pickle
import threading
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import cloudpickle

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.codec.thinning import studied_records
from tfrbrowse.description.inference import infer
from tfrbrowse.description.model import Description
from tfrbrowse.errors import RowError, UsageError
from tfrbrowse.pipeline.executors.dispatcher import result_of
from tfrbrowse.pipeline.executors.pool import ProcessPool
from tfrbrowse.pipeline.executors.workers import Workers
from tfrbrowse.pipeline.stages.key_search import KnownKeys
from tfrbrowse.pipeline.stages.mapping.building import Builder
from tfrbrowse.pipeline.stages.mapping.calling import call_on_each
from tfrbrowse.pipeline.stages.mapping.function import (
    FileFunction,
    GivenFunction,
    Neighbours,
    RecordFunction,
    UserFunction,
)
from tfrbrowse.pipeline.stages.stage import Stage, Tally
from tfrbrowse.records.record import FeatureKey

_Result = TypeVar("_Result")
#: Enough to show the keys and their types, and few enough for a function that is slow.
_TRIAL_RECORDS = 50


class _TrialWorker:
    """Runs the function for a look at the data, in a process of its own.

    So a crash there does not end the job's process, and the function's state stays as it was.
    """

    def __init__(self, cancelled: threading.Event) -> None:
        self.cancelled = cancelled
        self._pool = ProcessPool(1)
        weakref.finalize(self, self._pool.shutdown)

    def run(self, function: UserFunction, call: Callable[[], _Result]) -> _Result:
        if cause := _why_unsendable(function):
            raise UsageError(
                f"map: {function.label} cannot be sent to another process ({cause}). "
                "Make that object inside the function, or convert with jobs=1."
            )
        return result_of(self._pool.submit(call), self.cancelled)


@dataclass(frozen=True)
class _Trial:
    #: The records that the function made, and the keys in them whose values it did not alter.
    made: list[bytes]
    unchanged: frozenset[FeatureKey]
    worker: _TrialWorker


@dataclass(frozen=True)
class Map(Stage):
    function: UserFunction
    builder: Builder
    trial: _Trial

    keeps_count = False
    runs_user_code = True

    @classmethod
    def plan(
        cls,
        given: str | RecordFunction,
        known: KnownKeys,
        workers: Workers,
        cancelled: threading.Event,
    ) -> "Map":
        function: UserFunction
        function = FileFunction.parse(given) if isinstance(given, str) else GivenFunction(given)
        if workers.jobs == 1 and _why_unsendable(function):
            stage = cls(function, Builder(), _Trial([], frozenset(), _TrialWorker(cancelled)))
        else:
            key = function, *(stage.label for stage in known.stages if stage.changes_records)
            stage = known.dataset.remembered(
                key, lambda: cls._after_trial(function, known, cancelled)
            )
            stage.trial.worker.cancelled = cancelled
        known.schema = Chunk(stage.trial.made).schema()
        known.gone.clear()
        return stage

    @classmethod
    def _after_trial(
        cls, function: UserFunction, known: KnownKeys, cancelled: threading.Event
    ) -> "Map":
        worker = _TrialWorker(cancelled)
        payloads = [payload for chunk in known.sample(_TRIAL_RECORDS) for payload in chunk.stored]
        trial = partial(_tried, function, payloads)
        neighbours, builder, made, unchanged = worker.run(function, trial)
        if isinstance(function, FileFunction):
            function = replace(function, neighbours=neighbours)
        return cls(function, builder, _Trial(made, unchanged, worker))

    def __getstate__(self) -> dict[str, object]:
        """The trial stays in the job's own process."""
        return {"function": self.function, "builder": self.builder}

    @property
    def label(self) -> str:
        return f"--map {self.function.label}"

    def __call__(self, chunk: Chunk, tally: Tally) -> Chunk:
        objects, rows = call_on_each(self.function, chunk.stored)
        try:
            made = chunk.becoming(self.builder.batch(objects), rows)
        except RowError as error:
            raise RowError(rows[error.row], f"{self.label}: {error.cause}") from None
        if len(set(rows)) == len(rows):
            is_equal = made.identities() == chunk.identities()[rows]
            tally[self.label, "changed"] += len(rows) - int(is_equal.all(axis=1).sum())
        else:
            tally[self.label, "changed"] += len(set(rows))
        return made

    def preview(self, chunk: Chunk) -> Chunk:
        payloads, rows = self.trial.worker.run(
            self.function, partial(self._previewed, chunk.payloads)
        )
        return chunk.becoming(payloads, rows)

    def describe(self, description: Description) -> Description:
        """A key that the function left alone keeps what was declared of it."""
        stored_names = {key.name for key in description}
        declarations = description.declarations_of(self.trial.unchanged)
        # What was declared of a key that the input lacks is meant for the function's.
        declarations += [d for d in description.declarations if d.name not in stored_names]
        declared = replace(description, keys={}, declarations=tuple(declarations), closed_by=None)
        return infer(declared, studied_records(self.trial.made))

    def _previewed(self, payloads: list[bytes]) -> tuple[list[bytes], list[int]]:
        objects, rows = call_on_each(self.function, payloads, skips_failures=True)
        sound = self.builder.count_sound(objects)
        return Chunk(self.builder.batch(objects[:sound])).payloads, rows[:sound]


def _tried(
    function: UserFunction, payloads: Sequence[bytes]
) -> tuple[Neighbours, Builder, list[bytes], frozenset[FeatureKey]]:
    """A failure here is passed over: a filter may yet leave its record out."""
    objects, rows = call_on_each(function, payloads, skips_failures=True)
    sound = Builder().count_sound(objects)
    builder = Builder.after(objects[:sound])
    made = Chunk(builder.batch(objects[:sound]))
    given = Chunk([payloads[row] for row in rows[:sound]])
    unchanged = frozenset(
        key
        for key, _ in made.batch.columns()
        if (made.identities(key.name.__eq__) == given.identities(key.name.__eq__)).all()
    )
    return function.find_neighbours(), builder, made.payloads, unchanged


def _why_unsendable(function: UserFunction) -> str | None:
    try:
        cloudpickle.dumps(function)
    except (pickle.PicklingError, TypeError, AttributeError, ValueError) as error:
        return str(error)
    return None

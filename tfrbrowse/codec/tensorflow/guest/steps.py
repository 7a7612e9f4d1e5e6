"""The steps of a script's pipeline, built in tf.data on records that we supply."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

from . import datasets

BATCHING = ("batch", "padded_batch", "ragged_batch", "sparse_batch", "bucket_by_sequence_length")
#: These are built with the script's arguments only to see that TensorFlow takes them.
TRIED = ("shuffle", "repeat", "cache", "prefetch", "take", "skip", "shard")
#: These only choose, order or store elements. They are left out, so every record is tried once.
ORDERING = (
    *(*TRIED, "with_options", "assert_cardinality", "snapshot"),
    *("prefetch_to_device", "copy_to_device", "take_while"),
)
#: These arguments of a step change only its speed.
TUNING = ("num_parallel_calls", "num_parallel_batches", "deterministic", "name")
#: These read files, but not as TFRecords.
OTHER_READERS = ("TextLineDataset", "FixedLengthRecordDataset", "CsvDataset")
#: Before the parse, these turn the names of files into records.
OPENING = ("interleave", "flat_map")
#: These take several datasets.
MIXING = ("zip", "concatenate", "sample_from_datasets", "choose_from_datasets")
METHODS = (
    *(*BATCHING, *ORDERING, *OPENING, *MIXING),
    *("map", "filter", "unbatch", "rebatch", "window", "group_by_window", "enumerate", "scan"),
    *("apply", "ignore_errors", "unique", "rejection_resample"),
)
#: These change the number of elements in a way that their arguments tell.
_COUNTING = ("take", "skip", "shard", "repeat")
#: A step may make elements without end, so only this many for each record are drawn.
_MOST_ELEMENTS = 10_000

#: Each keyword, or None, with a function that gives the value.
Arguments = Sequence[tuple["str | None", Callable[[], Any]]]


@cache
def _payloads() -> Any:
    """Every pipeline starts from this variable, so it is built once and run on each chunk."""
    import tensorflow as tf

    return tf.Variable(tf.constant([], tf.string), shape=[None])


class DataStep:
    """One call of tf.data. It stands in for the dataset in the script."""

    def __init__(self, method: str, place: Any = None, before: DataStep | None = None) -> None:
        self.method, self.place, self.before = method, place, before
        #: Whether the function that --run names has been mapped, here or earlier.
        self.is_parsed: bool = bool(before and before.is_parsed)
        self.repeats: bool = method == "repeat" or bool(before and before.repeats)
        #: For a step in TRIED, its arguments by name, once TensorFlow has taken them.
        self.tried: dict[str, Any] | None = None
        #: For a batching after steps that change the number of records, a variable with the size
        #: of a short batch to add.
        self._short: Any = None
        #: How many records fill the batches so far.
        self.multiple: int = before.multiple if before else 1
        self.after: list[DataStep] = []
        self.args: list[Any] = []
        self.kwargs: dict[str, Any] = {}
        self.dataset: Any = None
        #: Why it could not be built.
        self.fault: dict[str, Any] | None = None
        self._first_shapes: list[tuple[int, ...]] = []
        if before:
            before.after.append(self)

    def lineage(self) -> list[DataStep]:
        return [*self.before.lineage(), self] if self.before else []

    def descendants(self) -> Iterator[DataStep]:
        for step in self.after:
            yield step
            yield from step.descendants()

    def take_arguments(self, arguments: Arguments) -> None:
        for position, (keyword, value_of) in enumerate(arguments):
            if keyword in TUNING and self.method not in TRIED:
                value_of()
                continue
            is_first = keyword in ("batch_size", "map_func") or (position, keyword) == (0, None)
            if is_first:
                is_size = self.method.endswith("batch")
                self.args.insert(0, _batch_size(value_of) if is_size else value_of())
            elif keyword is None:
                self.args.append(value_of())
            else:
                self.kwargs.update(value_of() if keyword == "**" else {keyword: value_of()})

    def try_arguments(self, is_known: bool) -> None:
        """Builds a step that is left out, and throws it away. Unknown values show only names."""
        import tensorflow as tf

        method = getattr(tf.data.Dataset.range(1), self.method)
        arguments = inspect.signature(method).bind_partial(*self.args, **self.kwargs).arguments
        if is_known:
            method(*self.args, **self.kwargs)
            self.tried = dict(arguments)

    def count(self, records: int) -> float | None:
        """How many elements the script itself would get here, if its steps tell that."""
        if self.before is None:
            return records
        count = self.before.count(records)
        if count is None or (self.method in _COUNTING and self.tried is None):
            return None
        given = self.tried or {}
        number = math.inf if given.get("count") in (None, -1) else int(given["count"])
        if self.method == "take":
            return min(count, number)
        if self.method == "skip":
            return count - number if number < count else 0
        if self.method == "repeat":
            return count and count * number
        if self.method == "shard" and count < math.inf:
            return len(range(given["index"], int(count), given["num_shards"]))
        return count if self.method in ("map", "enumerate", "with_options", *TRIED) else None

    def last_batch_error(self, payloads: list[bytes], records: int) -> tuple[DataStep, str] | None:
        """The step that fails on the short batch which ends the script's own run, and why."""
        count = self.before.count(records) if self.before and self._short is not None else None
        if not count or count == math.inf or not (size := int(count % self.args[0])):
            return None
        self._short.assign(size)
        errors = (
            (step, step.error(payloads)) for step in self.descendants() if step.dataset is not None
        )
        failure = next(((step, cause) for step, cause in errors if cause), None)
        self._short.assign(0)
        return failure and (failure[0], f"The last batch holds only {size}. {failure[1]}")

    def build(self) -> Any:
        import tensorflow as tf

        if self.dataset is not None:
            return self.dataset
        if self.before is None:
            slices = datasets.untouched(lambda _: tf.data.Dataset.from_tensor_slices(_payloads()))
            _payloads()
            self.dataset = tf.data.Dataset.range(1).flat_map(slices)
        elif self.method == "zip":
            self.dataset = tf.data.Dataset.zip(tf.nest.map_structure(DataStep.build, self.args[0]))
        elif self.method in (*ORDERING, *MIXING):
            self.dataset = self.before.build()
        elif self.method in BATCHING[:4]:
            self.dataset = self._batched(self.before.build())
        else:
            self.dataset = getattr(self.before.build(), self.method)(*self.args, **self.kwargs)
        return self.dataset

    def _batched(self, dataset: Any) -> Any:
        """Where the script never makes a short batch, the last one is filled up and not dropped."""
        import tensorflow as tf

        size, args, kwargs = self.args[0], self.args, dict(self.kwargs)
        if self.method == "batch" and len(args) > 1:
            args, kwargs["drop_remainder"] = args[:1], args[1]
        self.multiple *= size
        drops = kwargs.get("drop_remainder")
        is_recounted = self._is_recounted and not drops and len(args) == 1
        if self.method == "sparse_batch" or not (self.repeats or drops or is_recounted):
            return getattr(dataset, self.method)(*args, **kwargs)
        filled = dataset.concatenate(dataset.repeat().take(size - 1))
        whole = getattr(filled, self.method)(*args, **{**kwargs, "drop_remainder": True})
        if not is_recounted:
            return whole
        self._short = tf.Variable(0, dtype=tf.int64)
        short = datasets.untouched(lambda _: dataset.repeat().take(self._short))
        last = getattr(tf.data.Dataset.range(1).flat_map(short), self.method)(*args, **kwargs)
        return whole.concatenate(last)

    @property
    def _is_recounted(self) -> bool:
        """Whether earlier steps end the records at a known place, which need not be their end."""
        count = self.before.count(1) if self.before else None
        has_end = count is not None and count < math.inf
        return has_end and any(step.method in _COUNTING for step in self.lineage())

    @property
    def needs_equal_shapes(self) -> bool:
        return self.method == "batch" and self.args[0] != 1

    def error(self, payloads: list[bytes]) -> str | None:
        """Why the pipeline stops on these records, at this step or an earlier one."""
        import tensorflow as tf

        _payloads().assign(tf.constant(payloads, tf.string))
        most = _MOST_ELEMENTS * len(payloads)
        try:
            if self.needs_equal_shapes and self.before:
                return self._unequal_shape(self.before.dataset.take(most))
            for _ in self.dataset.take(most):
                pass
        except datasets.op_errors() as error:
            return f"TensorFlow says: {datasets.message_of(error).rstrip('.')}."
        return None

    def _unequal_shape(self, dataset: Any) -> str | None:
        """A shuffle may put any two elements into one batch, so each must be like the first."""
        names = [name for name, _ in datasets.leaves(dataset.element_spec)]
        measure = datasets.untouched(lambda *element: datasets.padded_shapes(element))
        for measured in datasets.unfused(dataset.map(measure).batch(4096)) if names else ():
            if not self._first_shapes:
                self._first_shapes = [datasets.distinct_shapes(sizes[:1])[0] for sizes in measured]
            for leaf, first in enumerate(self._first_shapes):
                for shape in datasets.distinct_shapes(measured[leaf]):
                    if shape != first:
                        name = f"element{names[leaf]}"
                        return f"{name} has the shape {shape} here, and {first} in earlier records."
        return None


def first_failure(steps: list[DataStep], payloads: list[bytes]) -> tuple[DataStep, int, str] | None:
    """The step that fails, the row, and why. Each of the `steps` comes after those before it."""
    inner = {step.before for step in steps}
    ends = [step for step in steps if step not in inner or step.needs_equal_shapes]
    if not any(step.error(payloads) for step in ends):
        return None
    for step in steps:
        if cause := step.error(payloads):
            break
    # TensorFlow does not say which record it was, so we look for the shortest run that fails.
    stride = step.before.multiple if step.before else 1
    low, high = 0, (len(payloads) - 1) // stride
    while low < high:
        middle = (low + high) // 2
        if earlier := step.error(payloads[: (middle + 1) * stride]):
            high, cause = middle, earlier
        else:
            low = middle + 1
    return step, high * stride, cause or "It fails only now and then."


def _batch_size(value_of: Callable[[], Any]) -> int:
    """A size that the script does not give is taken to be more than one."""
    try:
        return int(value_of())
    except Exception:  # It is the user's code, so it may raise anything.
        return 2

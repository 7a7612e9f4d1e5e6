"""Replays in tf.data what a script does with its parsed records, as far as their batching."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from . import datasets
from .loading import Missing

#: In place of a variable: the dataset that a function is left with, and the one that it returns.
INCOMING, RETURNED = "<incoming>", "<returned>"
BATCHING_METHODS = ("batch", "padded_batch", "ragged_batch", "bucket_by_sequence_length")
#: These only choose or order elements. They are not replayed, so every record is tried once.
ORDERING_METHODS = (
    "shuffle",
    "repeat",
    "cache",
    "prefetch",
    "take",
    "skip",
    "shard",
    "with_options",
)


class Method(NamedTuple):
    """One call on the dataset."""

    name: str
    #: The file and the line.
    place: tuple[str, int]
    #: Each keyword, or None, with a function that gives the value.
    arguments: Sequence[tuple[str | None, Callable[[], Any]]]
    #: The test of each `if` around the call, and the outcome that leads to the call.
    conditions: Sequence[tuple[Callable[[], Any], bool]] = ()


def pipelines(functions: list[Any]) -> list[list[Method]]:
    """The methods that lead to each batching. `functions` has their links, innermost first."""
    found = []
    incoming: list[Method] | None = []
    for links in functions:
        variables = {INCOMING: incoming}
        for source, calls, target, conditions in links:
            if not all(_may_hold(*condition) for condition in conditions):
                continue
            methods = variables.get(source)
            if methods is not None:
                methods = methods + [
                    Method(*call)._replace(conditions=conditions) for call in calls
                ]
                ends = [at for at, method in enumerate(methods) if method.name in BATCHING_METHODS]
                if ends:
                    found.append(methods[: ends[0] + 1])
                    methods = None
            variables[target] = methods
            if target == RETURNED:
                break
        incoming = variables.get(RETURNED)
    return found


def _may_hold(test: Callable[[], Any], wanted: bool) -> bool:
    try:
        return bool(test()) == wanted
    except Exception:  # `Replay` meets the same error, and then reports it.
        return True


class Replay:
    """Making one raises whatever the script's own calls would raise before they see a record."""

    def __init__(self, parse: Any, methods: list[Method]) -> None:
        self._parse = parse
        self._calls = [_evaluated(method) for method in methods if _is_replayed(method)]
        name, args, kwargs = self._calls[-1]
        self._needs_equal_shapes = name == "batch" and kwargs.get("batch_size", [*args, 2][0]) != 1
        #: The shape of each tensor of the first element.
        self._shapes: list[tuple[int, ...]] = []
        self._dataset([b""], self._calls)

    def first_failure(self, payloads: list[bytes]) -> tuple[int, str] | None:
        """The row, and why the pipeline stops there."""
        cause = self._error(payloads)
        if not cause:
            return None
        # TensorFlow does not say which record it was, so we look for the shortest run that fails.
        low, high = 0, len(payloads) - 1
        while low < high:
            middle = (low + high) // 2
            if earlier := self._error(payloads[: middle + 1]):
                high, cause = middle, earlier
            else:
                low = middle + 1
        return high, cause

    def _dataset(self, payloads: list[bytes], calls: list[Any]) -> Any:
        dataset = datasets.records(payloads).map(datasets.untouched(self._parse))
        for name, args, kwargs in calls:
            dataset = getattr(dataset, name)(*args, **kwargs)
        return dataset

    def _error(self, payloads: list[bytes]) -> str | None:
        try:
            if self._needs_equal_shapes:
                return self._unequal_shape(self._dataset(payloads, self._calls[:-1]))
            for _ in self._dataset(payloads, self._calls):
                pass
        except datasets.op_errors() as error:
            return f"TensorFlow says: {datasets.message_of(error).rstrip('.')}."
        return None

    def _unequal_shape(self, dataset: Any) -> str | None:
        """A shuffle may put any two elements into one batch, so each must be like the first."""
        names = [name for name, _ in datasets.leaves(dataset.element_spec)]
        if len(names) == 0:
            return None
        measure = datasets.untouched(lambda *element: datasets.padded_shapes(element))
        for measured in dataset.map(measure).batch(4096).as_numpy_iterator():
            shapes = [datasets.distinct_shapes(sizes) for sizes in measured]
            self._shapes = self._shapes or [datasets.distinct_shapes(s[:1])[0] for s in measured]
            for position, first in enumerate(self._shapes):
                for shape in shapes[position]:
                    if shape != first:
                        name = f"element{names[position]}"
                        return f"{name} has the shape {shape} here, and {first} in earlier records."
        return None


def _is_replayed(method: Method) -> bool:
    # A condition that cannot be worked out raises here, so that nothing is judged on a guess.
    for test, _ in method.conditions:
        bool(test())
    return method.name not in ORDERING_METHODS


def _evaluated(method: Method) -> tuple[str, list[Any], dict[str, Any]]:
    args: list[Any] = []
    kwargs: dict[str, Any] = {}
    for position, (keyword, value_of) in enumerate(method.arguments):
        is_size = keyword == "batch_size" or (position == 0 and keyword is None)
        is_size = is_size and method.name.endswith("batch")
        value: Any = _batch_size(value_of) if is_size else value_of()
        if keyword == "drop_remainder":
            # Dropping the last records would hide a fault in them.
            continue
        if keyword is None:
            args.append(value)
        else:
            kwargs.update(value if keyword == "**" else {keyword: value})
    return method.name, args, kwargs


def _batch_size(value_of: Callable[[], Any]) -> int:
    """A size that the script does not give is taken to be more than one."""
    try:
        size = value_of()
        return 2 if isinstance(size, Missing) else int(size)
    except Exception:  # It is the user's code, so it may raise anything.
        return 2

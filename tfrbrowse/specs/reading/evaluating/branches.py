"""Reads code that may or may not run. What it would change becomes unknown."""

import ast
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

from tfrbrowse.codec.spec import FeatureSpec, Symbol
from tfrbrowse.specs.reading.evaluating.objects import Attributes, Variables
from tfrbrowse.specs.reading.values import ABSENT, MAX_STEPS, MORE, SCALARS, Gap, Unknown

_Container = TypeVar("_Container")
_MOST_ROUNDS = 8


class OutOfSteps(Exception):
    pass


@dataclass(eq=False)
class Fork:
    """A choice that cannot be decided."""

    condition: Unknown
    #: Shared with the choice of whether the code after it runs.
    token: object = field(default_factory=object)
    #: Whether it is of how many times its code runs, and not of which code does.
    is_count: bool = False


class Exit(NamedTuple):
    """How a block is left early: by return, raise, break or continue."""

    kinds: frozenset[type]
    value: Any = ABSENT
    #: Set if it may also not be left.
    fork: Fork | None = None
    #: Set if there are several ways, to say which.
    condition: Unknown | None = None


Arm = Callable[[], Exit | None]
#: Each container that has been changed, and what was made of it.
State = dict[int, tuple[Any, Any]]


@dataclass
class _Changes:
    #: Containers that were made after this many others need no restoring.
    start: int
    #: Each changed container, and what it held before.
    before: dict[int, tuple[Any, Any]] = field(default_factory=dict)


class Branches:
    def __init__(self) -> None:
        self.steps = 0
        self.allowed_steps = MAX_STEPS
        #: The undecided choices around the code being read, and which arm of each it is in.
        self.forks: list[tuple[Fork, int]] = []
        #: How many try statements are around it.
        self.trying = 0
        self._open: list[_Changes] = []
        self._births: dict[int, tuple[int, Any]] = {}
        self._lost_a_value = False
        #: For each block that may be cut short: its first open changes, and where it may stop.
        self._watched: list[tuple[int, list[State]]] = []
        self._has_changed = False

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > self.allowed_steps:
            raise OutOfSteps

    @property
    def is_on_trial(self) -> bool:
        return self.allowed_steps < MAX_STEPS

    @contextmanager
    def off_trial(self) -> Iterator[None]:
        """For what is read only once, and so must be neither cut short nor undone."""
        allowed, steps, self.allowed_steps = self.allowed_steps, self.steps, MAX_STEPS
        around, self._watched, self.trying = (self._watched, self.trying), [], 0
        try:
            yield
        finally:
            self._watched, self.trying = around
            self.allowed_steps = min(MAX_STEPS, allowed + self.steps - steps)

    def born(self, container: _Container) -> _Container:
        self._births.setdefault(id(container), (len(self._births), container))
        return container

    def changing(self, container: Any, before: Any = None) -> None:
        """To be called before any list, dict, set, variable or attribute is changed."""
        self._has_changed = True
        changes = self._open[-1] if self._open else None
        if not changes or id(container) in changes.before:
            return
        if self._births.get(id(container), (-1,))[0] < changes.start:
            self.steps += len(container) // 64
            changes.before[id(container)] = (
                container,
                container.copy() if before is None else before,
            )

    @contextmanager
    def tentatively(self, keep: bool = False) -> Iterator[State]:
        """Undoes what the block changes, unless it ends well and is to be kept."""
        self._open.append(changes := _Changes(len(self._births)))
        after: State = {}
        is_kept = False
        try:
            yield after
            is_kept = keep
        finally:
            self._open.pop()
            for key, (container, before) in changes.before.items():
                if is_kept:
                    self.changing(container, before)
                else:
                    after[key] = container, container.copy()
                    refill(container, before)
                    self._has_changed = True

    @contextmanager
    def watching(self, stops: list[State]) -> Iterator[None]:
        """For the whole of an arm: notes how things stand wherever it `may_stop`."""
        self._watched.append((len(self._open) - 1, stops))
        try:
            yield
        finally:
            self._watched.pop()

    def may_stop(self) -> None:
        for first, stops in self._watched:
            if self._has_changed or not stops:
                changed = [
                    one for changes in self._open[first:] for one, _ in changes.before.values()
                ]
                stops.append({id(one): (one, one.copy()) for one in changed})
                self.steps += sum(map(len, changed)) // 32
            for changes in self._open[first:]:
                changes.start = len(self._births)
        self._has_changed = False

    def resume(self, condition: Unknown, stops: list[State]) -> None:
        """From any of these."""

        def restore(state: State) -> None:
            for container, content in state.values():
                self.changing(container)
                refill(container, content)

        self.perhaps(condition, [partial(restore, state) for state in stops or [{}]])

    def perhaps(self, choice: Unknown | Fork, arms: Sequence[Arm], first: int = 0) -> Exit | None:
        """Reads each arm from the same start, and keeps only what they all agree on."""
        fork = choice if isinstance(choice, Fork) else Fork(choice)
        outcomes = []
        for number, arm in enumerate(arms, first):
            self.forks.append((fork, number))
            try:
                with self.tentatively() as after:
                    outcomes.append((after, arm()))
            finally:
                self.forks.pop()
        if not self.trying:
            # An arm that stops the script leads to no spec.
            outcomes = [one for one in outcomes if not is_raise(one[1])] or outcomes
        self._lost_a_value = False
        changed = {key: pair[0] for after, _ in outcomes for key, pair in after.items()}
        for key, container in changed.items():
            versions = [after[key][1] if key in after else container for after, _ in outcomes]
            merged = self._merged(container, versions, fork.condition)
            self.changing(container)
            refill(container, merged)
        return _joined(fork, [left for _, left in outcomes])

    def one_of(self, condition: Unknown, options: Sequence[Callable[[], Any]]) -> Any:
        def arm(option: Callable[[], Any]) -> Arm:
            return lambda: Exit(frozenset([ast.Return]), option())

        left = self.perhaps(condition, [arm(option) for option in options])
        return left and left.value

    def repeatedly(self, choice: Unknown | Fork, body: Arm) -> Exit | None:
        """Any number of times: until another round would make nothing more unknown."""
        fork = choice if isinstance(choice, Fork) else Fork(choice, is_count=True)
        for _ in range(_MOST_ROUNDS):
            left = self.perhaps(fork, [lambda: None, body])
            if not self._lost_a_value:
                break
        return left

    def _merged(self, container: Any, versions: list[Any], condition: Unknown) -> Any:
        self.spend(len(container) // 32)
        first = versions[0]
        if not isinstance(container, dict):
            if all(len(one) == len(first) and all(map(same, one, first)) for one in versions):
                return first.copy()
            self._lost_a_value |= Gap not in map(type, container)
            return [Gap.chosen_by(condition, [item for one in versions for item in one])]
        merged = {}
        for key in dict.fromkeys(key for one in versions for key in one):
            values = [one[key] for one in versions if key in one]
            # Where a variable is not set, the script would stop at its first use.
            if len(values) == len(versions) or isinstance(container, Variables) and key != MORE:
                merged[key] = either(condition, values)
            else:
                merged[key] = Unknown.chosen_by(condition, values)
                if not isinstance(container, Attributes):
                    merged.setdefault(MORE, Unknown.chosen_by(condition))
            was_known = not isinstance(container.get(key, merged[key]), Unknown)
            self._lost_a_value |= was_known and isinstance(merged[key], Unknown)
        self._lost_a_value |= MORE in merged and MORE not in container
        return merged


def refill(container: Any, content: Any) -> None:
    container.clear()
    (container.extend if isinstance(container, list) else container.update)(content)


def either(condition: Unknown, values: list[Any]) -> Any:
    first = values[0]
    if all(one is first or same(one, first) for one in values):
        return first
    return Unknown.chosen_by(condition, values)


def same(one: Any, other: Any) -> bool:
    if one is other or type(one) is not type(other):
        return one is other
    if isinstance(one, tuple):
        return len(one) == len(other) and all(map(same, one, other))
    if isinstance(one, Unknown):
        paths = {
            value.path.replace(".compat.v1", "").replace(".compat.v2", "") for value in (one, other)
        }
        return bool(one.path) and len(paths) == 1
    return isinstance(one, (*SCALARS, Symbol, FeatureSpec)) and one == other


def is_raise(left: Exit | None) -> bool:
    return left is not None and left.kinds == {ast.Raise} and not left.fork


def _joined(fork: Fork, exits: list[Exit | None]) -> Exit | None:
    taken = [one for one in exits if one]
    if len(exits) == 1 or not taken:
        return exits[0]
    inner = [one.condition for one in taken if one.condition]
    condition = Unknown.of([fork.condition, *inner]) if inner else fork.condition
    values = [one.value for one in taken if one.value is not ABSENT]
    may_stay = len(taken) < len(exits) or any(one.fork for one in taken)
    return Exit(
        frozenset(kind for one in taken for kind in one.kinds),
        either(condition, values) if values else ABSENT,
        (replace(fork, condition=condition) if inner else fork) if may_stay else None,
        condition,
    )

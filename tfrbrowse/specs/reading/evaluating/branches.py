"""Reads code that may or may not run.

Every variable lives in a dict, so all state is in lists, dicts and sets. Code calls `changing`
before it changes one, which lets `tentatively` undo a block. `perhaps` reads each arm of a choice
in that way and merges the results: whatever the arms disagree on becomes unknown.
"""

import ast
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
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
    #: Equal for the choice at an `if` that may return, and the choice of running what follows it.
    token: object = field(default_factory=object)
    #: True if the doubt is how many times some code runs, and not which code runs.
    is_count: bool = False


class Exit(NamedTuple):
    """How a block is left early: by return, raise, break or continue."""

    kinds: frozenset[type]
    value: Any = ABSENT
    #: Set if the block may also run to its end: the choice between the two.
    fork: Fork | None = None
    #: Set if there are several kinds: the unknown value that says which is taken.
    condition: Unknown | None = None


Arm = Callable[[], Exit | None]
#: By its id, each container that has been changed, with a copy of its content.
State = dict[int, tuple[Any, Any]]
#: By its id, each container that has been changed, with a copy of each content that it has had.
History = dict[int, tuple[Any, list[Any]]]


class Branches:
    def __init__(self) -> None:
        self.steps = 0
        #: The undecided choices around the code being read, and which arm of each it is in.
        self.forks: list[tuple[Fork, int]] = []
        #: How many try statements are around it.
        self.trying = 0
        #: For each open block: how many containers had been born when it began, and its record.
        self._open: list[tuple[int, State]] = []
        self.histories: list[tuple[int, History]] = []
        self._births: dict[int, tuple[int, Any]] = {}
        self._lost_a_value = False

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > MAX_STEPS:
            raise OutOfSteps

    def born(self, container: _Container) -> _Container:
        """Notes that the container is new, so that undoing an open block will leave it alone."""
        self._births.setdefault(id(container), (len(self._births), container))
        return container

    def changing(self, container: Any) -> None:
        """Must be called before any list, dict, set, variable or attribute is changed."""
        key = id(container)
        birth = self._births.get(key, (-1,))[0]
        for start, before in self._open[-1:]:
            if birth < start and key not in before:
                self.steps += len(container) // 64
                before[key] = container, container.copy()
        for start, history in self.histories:
            if birth < start:
                versions = history.setdefault(key, (container, []))[1]
                if isinstance(container, Variables | Attributes):
                    self.steps += len(container) // 64
                    versions.append(container.copy())

    @contextmanager
    def tentatively(self) -> Iterator[State]:
        """Undoes what the block changes, and fills the yielded state with what was undone."""
        before: State = {}
        after: State = {}
        self._open.append((len(self._births), before))
        try:
            yield after
        finally:
            self._open.pop()
            for key, (container, content) in before.items():
                after[key] = container, container.copy()
                refill(container, content)

    @contextmanager
    def recording(self, includes_new: bool) -> Iterator[History]:
        """For code that may stop anywhere. Only variables and attributes get their versions."""
        history: History = {}
        self.histories.append((sys.maxsize if includes_new else len(self._births), history))
        try:
            yield history
        finally:
            self.histories.pop()
            for container, versions in history.values():
                versions += [container.copy()] if versions else []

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
            outcomes = [outcome for outcome in outcomes if not is_raise(outcome[1])] or outcomes
        self._lost_a_value = False
        changed = {key: pair[0] for after, _ in outcomes for key, pair in after.items()}
        for key, container in changed.items():
            versions = [after[key][1] if key in after else container for after, _ in outcomes]
            merged = self._merged(container, versions, fork.condition)
            self.changing(container)
            refill(container, merged)
        return _joined(fork, [left for _, left in outcomes])

    def one_of(self, condition: Unknown, options: Sequence[Callable[[], Any]]) -> Any:
        """The value of one of the options. The condition stands for not knowing which."""

        def arm(option: Callable[[], Any]) -> Arm:
            return lambda: Exit(frozenset([ast.Return]), option())

        left = self.perhaps(condition, [arm(option) for option in options])
        return left and left.value

    def repeatedly(self, choice: Unknown | Fork, body: Arm) -> Exit | None:
        """Reads a body that runs any number of times, until a round makes nothing more unknown."""
        fork = choice if isinstance(choice, Fork) else Fork(choice, is_count=True)
        for _ in range(_MOST_ROUNDS):
            left = self.perhaps(fork, [lambda: None, body])
            if not self._lost_a_value:
                break
        return left

    def _merged(self, container: Any, versions: list[Any], condition: Unknown) -> Any:
        """One content for the container, which keeps only what all its versions agree on."""
        self.spend(len(container) // 32)
        first = versions[0]
        if not isinstance(container, dict):
            if all(
                len(version) == len(first) and all(map(same, version, first))
                for version in versions
            ):
                return first.copy()
            self._lost_a_value |= Gap not in map(type, container)
            return [Gap.chosen_by(condition, [item for version in versions for item in version])]
        merged = {}
        for key in dict.fromkeys(key for version in versions for key in version):
            values = [version[key] for version in versions if key in version]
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
    if all(value is first or same(value, first) for value in values):
        return first
    return Unknown.chosen_by(condition, values)


def same(first: Any, second: Any) -> bool:
    """Whether one may stand for the other. Two lists or dicts may not, even if they are equal."""
    if first is second or type(first) is not type(second):
        return first is second
    if isinstance(first, tuple):
        return len(first) == len(second) and all(map(same, first, second))
    if isinstance(first, Unknown):
        paths = {re.sub(r"\.compat\.v[12]", "", value.path) for value in (first, second)}
        return bool(first.path) and len(paths) == 1
    return isinstance(first, (*SCALARS, Symbol, FeatureSpec)) and first == second


def is_raise(left: Exit | None) -> bool:
    return left is not None and left.kinds == {ast.Raise} and not left.fork


def _joined(fork: Fork, exits: list[Exit | None]) -> Exit | None:
    """How a choice is left, given how each of its arms is."""
    taken = [left for left in exits if left]
    if len(exits) == 1 or not taken:
        return exits[0]
    inner = [left.condition for left in taken if left.condition]
    condition = Unknown.of([fork.condition, *inner]) if inner else fork.condition
    values = [left.value for left in taken if left.value is not ABSENT]
    may_stay = len(taken) < len(exits) or any(left.fork for left in taken)
    return Exit(
        frozenset(kind for left in taken for kind in left.kinds),
        either(condition, values) if values else ABSENT,
        (replace(fork, condition=condition) if inner else fork) if may_stay else None,
        condition,
    )

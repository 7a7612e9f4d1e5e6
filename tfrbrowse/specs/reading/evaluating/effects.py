"""What code that cannot be read may do with the objects that it is given.

It may change them, keep them, and call the functions among them. We assume that it does all three,
unless it belongs to a library that `names.HARMLESS_LIBRARIES` trusts.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from tfrbrowse.specs.reading.evaluating.branches import Branches, Fork, History, refill, same
from tfrbrowse.specs.reading.evaluating.mentions import written_outside
from tfrbrowse.specs.reading.evaluating.objects import (
    CALLABLES,
    Attributes,
    Class,
    Descriptor,
    Function,
    Instance,
    Method,
    Model,
    Module,
    Partial,
    Variables,
)
from tfrbrowse.specs.reading.evaluating.pure import CHANGING_METHODS
from tfrbrowse.specs.reading.values import (
    MORE,
    VIEWS,
    Arguments,
    Gap,
    Lazy,
    Table,
    Unknown,
    file_of,
    files_in,
    holds_features,
    objects,
    options_of,
    readers_of,
    unknowns_in,
)

_CODE = (Function, Descriptor, Class, Module)


@dataclass
class Frame:
    """A function that is being read."""

    function: Function
    #: How many undecided choices were around its call.
    forks: int
    #: The script's line that it was called from.
    line: int
    #: What --name may call it, such as "Reader.parse" and "parse".
    names: tuple[str, ...]
    yielded: list[Any] | None = None


class Effects(Branches):
    def __init__(self) -> None:
        super().__init__()
        self.frames: list[Frame] = []
        #: The line of the script itself that is being read, or that led to an imported file.
        self.line = 1
        #: Every dict that has been made.
        self.tables: list[Table] = []
        #: Everything met so far that may raise an exception.
        self.risks: list[Unknown] = []
        #: How many times a parser has been called.
        self.parses = 0
        #: Functions that unreadable code was given, and may call again after things have changed.
        self.kept_callbacks: list[tuple[Fork, Any, Any]] = []
        #: The variables and attributes that such a function has set, and may set at any later call.
        self._set_by_callbacks: dict[tuple[int, str], tuple[Any, Unknown]] = {}
        #: Set once the script has done something after which no spec can be trusted.
        self.doubt: Unknown | None = None
        #: Set while an iterator is read a second time, only to compare its items with the first.
        self.is_rehearsing = False

    def call(self, callee: Any, given: Arguments, unprompted: bool = False) -> Any:
        """An `unprompted` call is made by code that cannot be seen, with arguments of its own."""
        raise NotImplementedError

    def line_of(self, node: Any) -> int:
        return self.line if file_of(node) else node.lineno

    @property
    def owners(self) -> tuple[str, ...]:
        return tuple(name for frame in self.frames for name in frame.names)

    def made(self, value: Any, node: Any) -> Any:
        """Registers a value that the script has just made, and gives a dict its line and owners."""
        if isinstance(value, list | dict | set | str | tuple):
            self.spend(len(value) // 64)
        if isinstance(value, list | dict | set):
            self.born(value)
        if isinstance(value, Table) and not value.line:
            value.line, value.owners = self.line_of(node), self.owners
            value.is_imported = bool(file_of(node))
            self.tables.append(value)
            if keys := [key for key in value if isinstance(key, Unknown)]:
                self.blur(value, Unknown.of(keys, [value.pop(key) for key in keys]))
        return value

    def risk(self, unknown: Unknown) -> Unknown:
        """Notes that computing this value may raise an exception, and returns the value."""
        self.risks.append(unknown)
        return unknown

    def blur(self, container: Any, why: Unknown) -> None:
        """Makes the content of one container unknown: items may be replaced, added or removed."""
        self.changing(container)
        self.spend(len(container) // 16)
        if not isinstance(container, dict):
            refill(container, [Gap.of([why], container)])
            return
        is_namespace = isinstance(container, Variables | Attributes)
        for key, value in container.items():
            is_code = isinstance(value, _CODE) or isinstance(value, Unknown) and value.path
            if key != MORE and not (is_namespace and (is_code or key.startswith("__"))):
                container[key] = unknown = Unknown.of([why])
                unknown.holds = objects([value])
                unknown.readers = readers_of([value])
                unknown.is_harmless = isinstance(value, Unknown) and value.is_harmless
        container[MORE] = Unknown.of([*unknowns_in([container.get(MORE)]), why])

    def unsettle(self, history: History, why: Unknown) -> None:
        """The recorded code has stopped somewhere, so whatever it touched is in doubt."""
        for container, versions in history.values():
            if not versions:
                self.blur(container, why)
            for name, values in _varying(container, versions):
                self.changing(container)
                container[name] = Unknown.chosen_by(why, [*values, container.get(name)])

    def spoil(self, values: Iterable[Any], why: Unknown) -> None:
        """Blurs every container that can be reached from these values."""
        reason = Unknown(why.node, sources=why.roots, tested=why.tested)
        for container in list(self._within(values)):
            self.blur(container, reason)

    def _within(self, values: Iterable[Any]) -> Iterator[Any]:
        waiting, seen = list(objects(values)), {}
        while waiting:
            if id(value := waiting.pop()) in seen:
                continue
            seen[id(value)] = value
            self.spend(1)
            if isinstance(value, list | dict | set):
                yield value
            if isinstance(value, Instance | Class | Module):
                waiting.append(value.attributes)
            elif isinstance(value, Unknown | Model):
                waiting += value.holds
            elif isinstance(value, dict):
                waiting += [v for v in objects(value.values()) if not isinstance(v, _CODE)]
            elif isinstance(value, (list, tuple, set, *VIEWS)):
                waiting += objects(value)  # type: ignore[arg-type]
            elif type(value) in CALLABLES and isinstance(
                getattr(value, "owner", None), list | dict
            ):
                waiting.append(value.owner)

    def change_through(self, unknown: Unknown, node: Any, added: Iterable[Any] = ()) -> None:
        """The script changes an unknown value, and so perhaps any object that it may be."""
        has_cause = unknown.sources or any(root.name for root in unknown.roots)
        self.spoil(unknown.holds, unknown if has_cause else Unknown(node, is_effect=True))
        # What a library gives is mostly tensors, among which a list is only a shape.
        kept = objects(item for item in added if not unknown.is_harmless or isinstance(item, dict))
        for holder in (unknown, *unknown.holds):
            if isinstance(holder, Unknown) and not holder.path:
                holder.holds += kept

    def consume(self, iterator: Lazy) -> Any:
        """Its items as a list, or an unknown value.

        We do not follow how far an iterator has got. So whatever its code changes outside itself
        becomes unknown, and so do its items if it has been used before.
        """
        node, was_used = iterator.node, bool(iterator.uses) and not self.is_rehearsing
        self.changing(iterator.uses)
        iterator.uses[:] = [True]
        with self.recording(includes_new=False) as history:
            items = iterator.produce()
        self.unsettle(history, Unknown(node, fault="what an iterator changes is not followed"))
        if was_used:
            fault = "an iterator that is used twice is not followed"
            return Unknown(node, fault=fault, holds=objects([items]))
        return items

    def consume_all(self, values: list[Any]) -> list[Any]:
        """Uses every iterator that is among the values, that they may be, or that they list."""
        listed = (item for value in values if isinstance(value, list | tuple) for item in value)
        options = (option for value in objects([*values, *listed]) for option in options_of(value))
        return [self.consume(option) for option in options if isinstance(option, Lazy)]

    def lazy(self, node: Any, produce: Callable[[], Any]) -> Lazy:
        return Lazy(node, produce, self.born([]))

    def call_back(self, given: Arguments, why: Unknown) -> list[Any]:
        """Reads each function among the arguments as if it were called any number of times."""
        results: list[Any] = []
        for item in _callbacks(given.all):
            fork = Fork(why, is_count=True)
            if is_result_used(given.node):
                self.kept_callbacks.append((fork, item, given.node))

            def once(callee: Any = item) -> None:
                results.append(self.call_unprompted(callee, given.node))

            with self.recording(includes_new=False) as history:
                self.repeatedly(fork, once)
            for container, versions in history.values():
                for name, _ in _varying(container, versions):
                    self._set_by_callbacks[id(container), name] = container, why
                if not versions and holds_features(container):
                    self.doubt = self.doubt or why
        return results

    def call_unprompted(self, callee: Any, node: Any) -> Any:
        """Calls it with no known arguments, and then the function that it returns, if any."""
        found = self.call(callee, Arguments(node), unprompted=True)
        if isinstance(found, Lazy):
            return self.consume(found)
        if is_callback(found) and not isinstance(found, Instance):
            return self.call(found, Arguments(node), unprompted=True)
        return found

    def hand_over(self, given: Arguments, is_harmless: bool, may_keep: bool = True) -> Unknown:
        """The unknown result of a call that is not followed, after its effects are applied.

        With `may_keep`, the result may contain the arguments, so a later change to it may change
        them.
        """
        why = Unknown(given.node, is_effect=True)
        for (_, name), (container, cause) in self._set_by_callbacks.items():
            if not isinstance(container.get(name, cause), Unknown):
                self.changing(container)
                container[name] = Unknown.chosen_by(cause, [container[name]])
        results = self.call_back(given, why)
        items = self.consume_all(given.all)
        # It may call a function of another library that it is given, such as dict.update.
        named = [value for value in given.all if isinstance(value, Unknown) and value.path]
        calls_others = Method in map(type, given.all) or any(
            function.path.rpartition(".")[2] in CHANGING_METHODS for function in named
        )
        if not is_harmless or calls_others:
            self.spoil([*given.all, *items], why)
        kept = [
            value for value in (*given.all, *items, *results) if may_keep and not is_callback(value)
        ]
        return self.risk(
            Unknown(
                given.node,
                holds=objects(kept),
                is_harmless=is_harmless,
                readers=readers_of([*given.all, *results]),
                files=files_in(given.all),
            )
        )


def _varying(container: Any, versions: list[Any]) -> Iterator[tuple[str, list[Any]]]:
    """The variables or attributes on which the versions disagree, each with its values."""
    for name in dict.fromkeys(name for version in versions for name in version):
        values = [version[name] for version in versions if name in version]
        # Where a variable is not set, the script would stop at its first use.
        is_set = len(values) == len(versions) or isinstance(container, Variables)
        if not (is_set and all(same(value, values[0]) for value in values)):
            yield name, values


def is_callback(value: Any) -> bool:
    def is_callable(option: Any) -> bool:
        bases = option.cls.order if isinstance(option, Instance) and option.cls else ()
        has_call = any("__call__" in base.attributes for base in bases if isinstance(base, Class))
        return has_call or isinstance(option, Function | Partial)

    return any(map(is_callable, options_of(value)))


def is_result_used(call: Any) -> bool:
    return not hasattr(call, "is_statement")


def _callbacks(values: Iterable[Any], depth: int = 3) -> Iterator[Any]:
    for value in objects(values):
        if is_callback(value):
            yield value
        elif depth and isinstance(value, list | tuple | dict):
            yield from _callbacks(value.values() if isinstance(value, dict) else value, depth - 1)
        elif isinstance(value, Instance) and value.cls:
            methods = (
                m for base in value.cls.order for m in getattr(base, "attributes", {}).values()
            )
            for method in methods:
                if isinstance(method, Function) and _may_reach_outside(method):
                    yield Partial(method, (value,))


def _may_reach_outside(method: Function) -> bool:
    is_manager = method.name.endswith(("__enter__", "__exit__"))
    return is_manager or bool(written_outside(method.node)) and not method.name.endswith("__")

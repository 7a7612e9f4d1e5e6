"""What the spec reader computes with, beside plain Python data, and the limits that it keeps."""

import ast
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tfrbrowse.codec.spec import Call, FeatureSpec, Ranking, Span
from tfrbrowse.errors import DataError
from tfrbrowse.specs.reading.readers import FileReader

MAX_SOURCE_BYTES = 1 << 20
MAX_KEYS = 10_000
TOO_MANY_KEYS = f"A spec may have at most {MAX_KEYS:,} keys. Check its loops."
#: Expressions evaluated in one reading.
MAX_STEPS = 200_000
#: Items or characters in one value.
MAX_ITEMS = 300_000
#: Elements in the shape of one feature.
MAX_ELEMENTS = 1 << 27

#: Stands for no value at all, where None is one.
ABSENT: Any = object()
#: A dict with this key may have other keys than it shows. Its value says why.
MORE = "\0more"
VIEWS: tuple[type, ...] = (type({}.keys()), type({}.values()), type({}.items()))
SCALARS = (int, float, str, bytes, type(None))
_FILE_NAME = re.compile(r"(\*|\.[\w-]+)$")


class SpecError(DataError):
    """The source cannot be read as a spec."""

    def __init__(self, line: int | None, cause: str) -> None:
        super().__init__(line, cause)
        self.line = line
        self.cause = cause

    def __str__(self) -> str:
        return f"line {self.line}: {self.cause}" if self.line else self.cause


class TooLarge(ValueError):
    def __str__(self) -> str:
        return f"it makes a value of more than {MAX_ITEMS:,} items or digits"


@dataclass(eq=False, repr=False)
class Unknown:
    """A value that only running the code would give. It matters only if a spec depends on it.

    One that is computed from others lists the original ones as its `roots`. Those are what the user
    is asked for, or told about.
    """

    node: Any
    #: The name that --set can give it.
    name: str | None = None
    #: Why it is unknown, where that is a fault of the code.
    fault: str | None = None
    #: Whether it stands for what a call, which cannot be followed, did to its arguments.
    is_effect: bool = False
    #: Whether it stands for the outcome of a `try`: does its node raise an exception?
    may_raise: bool = False
    #: For a flag or a parameter, its value when nobody gives one.
    default: Any = ABSENT
    #: The roots that it was computed from, and those among them that only chose a branch.
    sources: tuple["Unknown", ...] = ()
    tested: tuple["Unknown", ...] = ()
    #: The objects that it may be, or may contain. A change to it may be a change to them.
    holds: tuple[Any, ...] = ()
    #: Its name in the library that it was imported from.
    path: str = ""
    #: Whether it comes from a library that leaves the objects that it is given as they are.
    is_harmless: bool = False
    #: The readers whose records it carries, and whether it surely carries them in batches.
    readers: tuple[FileReader, ...] = ()
    is_batched: bool = False
    #: The names and patterns of files that went into it.
    files: tuple[str, ...] = ()

    @classmethod
    def of(cls, unknowns: Iterable["Unknown"], holds: Iterable[Any] = ()) -> Any:
        """A value that is computed from these."""
        given, holds = list(unknowns), list(holds)
        roots = tuple(dict.fromkeys(root for unknown in given for root in unknown.roots))[:16]
        return cls(
            roots[0].node,
            sources=roots,
            tested=tuple(dict.fromkeys(root for unknown in given for root in unknown.tested))[:16],
            holds=objects([*given, *holds]),
            is_harmless=all(unknown.is_harmless for unknown in given),
            readers=readers_of(given),
            files=files_in([*given, *holds[:8]]),
        )

    @classmethod
    def chosen_by(cls, condition: "Unknown", options: Iterable[Any] = ()) -> Any:
        """One of these, and the condition says which."""
        roots, given = condition.roots, list(options)
        return cls(
            condition.node,
            sources=roots,
            tested=roots,
            holds=objects(given),
            is_harmless=all(getattr(option, "is_harmless", option is None) for option in given),
            readers=readers_of(given),
        )

    @property
    def roots(self) -> tuple["Unknown", ...]:
        return self.sources or (self,)


class Gap(Unknown):
    """Any number of items, in a list, a set or the arguments of a call."""


class Table(dict[Any, Any]):
    """A dict that knows where its keys were written."""

    line = 0
    is_imported = False
    #: The variable that first held it, and the functions around it.
    name = ""
    owners: tuple[str, ...] = ()

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.places: dict[Any, Span | None] = {}


@dataclass(eq=False)
class Lazy:
    """An iterator, such as a generator or the result of `map`. Its code runs when it is used."""

    node: Any
    #: Reads that code, and gives a list of the items, or an unknown value.
    produce: Callable[[], Any]
    #: Empty until it is used. It is a list so that a branch which is undone restores it.
    uses: list[bool] = field(default_factory=list)


class Parse(NamedTuple):
    """What a parser is given. Any part of it may be unknown."""

    context: Any
    sequence: Any = None
    is_sequence: bool = False
    ranking: Ranking | None = None


@dataclass
class Arguments:
    """Of one call."""

    node: Any
    args: list[Any] = field(default_factory=list)
    kwargs: dict[str, Any] = field(default_factory=dict)

    @property
    def all(self) -> list[Any]:
        return [*self.args, *self.kwargs.values()]

    def get(self, position: int | None, name: str, default: Any = ABSENT) -> Any:
        if name in self.kwargs:
            return self.kwargs[name]
        if position is not None and (gap := gap_in(self.args[: position + 1])):
            return Unknown.of([gap])
        if position is not None and position < len(self.args):
            return self.args[position]
        return Unknown.of([self.kwargs[MORE]]) if MORE in self.kwargs else default


def objects(values: Iterable[Any]) -> tuple[Any, ...]:
    """The values that can be changed or called, or that hold one that can."""
    return tuple(
        value
        for value in values
        if not isinstance(value, SCALARS)
        and (not isinstance(value, Unknown) or value.holds or value.path)
    )


def readers_of(values: Iterable[Any]) -> tuple[FileReader, ...]:
    found = (reader for value in values if isinstance(value, Unknown) for reader in value.readers)
    return tuple(dict.fromkeys(found))[:16]


def files_in(values: Iterable[Any]) -> tuple[str, ...]:
    """The texts among the values that look like the name of a file, or like a pattern."""
    found: list[str] = []
    for value in values:
        for item in value[:1024] if isinstance(value, list | tuple) else [value]:
            if isinstance(item, Unknown):
                found += item.files
            elif isinstance(item, str) and _FILE_NAME.search(item[-40:]):
                found.append(item)
    return tuple(dict.fromkeys(found))[:1024]


def gap_in(value: Any) -> Unknown | None:
    """Why the keys or the length of a container are not known, if they are not."""
    if isinstance(value, VIEWS):
        return value.mapping.get(MORE)  # type: ignore[attr-defined]
    if isinstance(value, dict):
        return value.get(MORE)
    if isinstance(value, list | tuple | set) and Gap in map(type, value):
        return next(item for item in value if type(item) is Gap)
    return None


def options_of(value: Any) -> list[Any]:
    """The known objects that a value may be."""
    found, waiting, seen = [], [value], set()
    while waiting:
        if id(option := waiting.pop()) not in seen:
            seen.add(id(option))
            if isinstance(option, Unknown) and not option.path:
                waiting += reversed(option.holds)
            else:
                found.append(option)
    return found


def holds_features(value: Any) -> bool:
    """Whether it is a dict with a feature in it, or may be."""
    values = (
        v for option in options_of(value) if isinstance(option, Table) for v in option.values()
    )
    # A stray comma makes a tuple of one.
    values = (entry[0] if type(entry) is tuple and len(entry) == 1 else entry for entry in values)
    return any(isinstance(option, FeatureSpec) for value in values for option in options_of(value))


def file_of(node: Any) -> str | None:
    """The imported file that it is in. None for the script itself."""
    return getattr(node, "file", None)


def span_of(node: Any) -> Span:
    return Span(node.lineno, node.col_offset, node.end_lineno, node.end_col_offset, file_of(node))


def imported_place(span: Span | None) -> str | None:
    """Such as "line 7 of inputs.py". None for a place in the script itself."""
    return f"line {span.line} of {os.path.relpath(span.file)}" if span and span.file else None


def text_of(node: Any) -> str:
    """The source of an expression, as --set spells it."""
    if isinstance(node, ast.Name):
        return node.id
    if not hasattr(node, "text"):
        is_dotted = isinstance(node, ast.Attribute) and type(node.value) in (ast.Name, type(node))
        node.text = f"{text_of(node.value)}.{node.attr}" if is_dotted else ast.unparse(node)
    return node.text


def children(value: Any) -> list[Any]:
    if isinstance(value, SCALARS):
        return []
    if isinstance(value, VIEWS) and (gap := gap_in(value)):
        return [gap]
    if isinstance(value, FeatureSpec):
        return [*value.arguments.values(), *value.surplus]
    if isinstance(value, Call):
        return [*value.args, *value.kwargs.values()]
    if isinstance(value, dict):
        return [*value, *value.values()]
    return list(value) if isinstance(value, (list, tuple, set, *VIEWS)) else []  # type: ignore[call-overload]


def parts(value: Any) -> Iterator[Any]:
    """The value and everything in it. One that holds itself never ends, so count them."""
    waiting = [value]
    while waiting:
        yield (value := waiting.pop())
        waiting += children(value)
        if len(waiting) > MAX_ITEMS:
            raise TooLarge


def survey(value: Any) -> tuple[int, list[Any]]:
    """Its size in items and characters, and whatever in it is not plain data."""
    size, others = 0, []
    for part in parts(value):
        size += 1 + len(part) if isinstance(part, str | bytes) else 1
        if not isinstance(part, _PLAIN):
            others.append(part)
        if size > MAX_ITEMS:
            raise TooLarge
    return size, others


def unknowns_in(values: Iterable[Any]) -> list[Unknown]:
    return [value for value in values if isinstance(value, Unknown)]


_PLAIN: tuple[Any, ...] = (*SCALARS, list, tuple, dict, set, range, slice, *VIEWS)

"""An option is declared once, as a field of a frozen dataclass.

The Click option, the Python keyword, a dialog's field, the "same command" line and the manual's
table all come from that field. A class may also hold whole groups of options as fields. Users
never see the groups: to them, and to the methods of `Options`, every option has one flat name.

Three rules hold for all options. One that takes a single value and gets several joins them if it
says how, and is otherwise refused. One that would have no effect is refused. And on the command
line an empty value is refused.
"""

from __future__ import annotations

import operator
import os
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields, replace
from functools import partial
from inspect import get_annotations
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, TypedDict, TypeVar

from tfrbrowse.errors import UsageError

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

Path = str | os.PathLike[str]
Kind = Literal["flag", "count", "text", "path", "choice", "many", "argument", "arguments"]
_Group = TypeVar("_Group", bound="Options")


class Option(NamedTuple):
    kind: Kind
    metavar: str | None
    help: str
    #: A short spelling, or a long one other than the field's name.
    flags: tuple[str, ...] = ()
    default: object = None
    least: int = 0
    choices: Sequence[str] = ()
    #: On the command line.
    required: bool = False
    #: Makes one value of several. Without it, an option that is given twice is refused.
    join: Callable[[Sequence[str]], str] | None = None
    #: What to type instead, for someone who gave it twice.
    instead_of_two: str = "Give it once."
    #: It has no effect, and so is refused, unless one of these options is given too.
    needs: tuple[str, ...] = ()
    #: It is refused together with any of these options.
    excludes: tuple[str, ...] = ()
    #: From Python, its value may also be a function.
    takes_function: bool = False
    #: From Python, what an empty list stands for, where that is not the default.
    when_empty: str | None = None
    #: These two are filled in by `Options.options`.
    name: str = ""
    heading: str = ""

    @property
    def spellings(self) -> list[str]:
        """Shortest first."""
        if any(flag.startswith("--") for flag in self.flags):
            return list(self.flags)
        return [*self.flags, "--" + self.name.replace("_", "-")]

    @property
    def long_flag(self) -> str:
        return self.spellings[-1]


class _Rules(TypedDict, total=False):
    """What any declaration below may add. `Option` explains each."""

    required: bool
    join: Callable[[Sequence[str]], str]
    instead_of_two: str
    needs: tuple[str, ...]
    excludes: tuple[str, ...]
    takes_function: bool
    when_empty: str


def flag(help: str, *flags: str, **rules: Unpack[_Rules]) -> Any:
    return _field(Option("flag", None, help, flags, False, **rules))


def count(
    help: str, *flags: str, default: int | None = None, least: int = 0, **rules: Unpack[_Rules]
) -> Any:
    return _field(Option("count", "N", help, flags, default, least, **rules))


def text(metavar: str, help: str, *flags: str, **rules: Unpack[_Rules]) -> Any:
    return _field(Option("text", metavar, help, flags, **rules))


def listed(help: str, *flags: str, metavar: str = "LIST", **rules: Unpack[_Rules]) -> Any:
    """Items between commas. Given twice, it has the items of both."""
    rules.setdefault("join", ",".join)
    return text(metavar, help, *flags, **rules)


def path(metavar: str, help: str, *flags: str, **rules: Unpack[_Rules]) -> Any:
    return _field(Option("path", metavar, help, flags, **rules))


def choice(
    of: Sequence[str],
    help: str,
    *flags: str,
    default: str | None = None,
    metavar: str | None = None,
    **rules: Unpack[_Rules],
) -> Any:
    return _field(Option("choice", metavar, help, flags, default, choices=of, **rules))


def many(metavar: str, help: str, *flags: str, **rules: Unpack[_Rules]) -> Any:
    """An option that repeats. From Python it takes a string, several, or a mapping."""
    return _field(Option("many", metavar, help, flags, (), **rules))


def argument(metavar: str) -> Any:
    return _field(Option("argument", metavar, "", default=MISSING, required=True))


def arguments(metavar: str, *, required: bool = True) -> Any:
    default = MISSING if required else ()
    return _field(Option("arguments", metavar, "", default=default, required=required))


def group(options: type[_Group]) -> _Group:
    """A field that holds a whole group of options."""
    return field(default_factory=options, kw_only=True, metadata={"group": options})


def _field(option: Option) -> Any:
    return field(default=option.default, metadata={"option": option})


@dataclass(frozen=True)
class Options:
    """Values are checked, and held as the command line would give them.

    Where two groups declare the same option, both get its value. A field of the class itself
    hides a group's option of the same name.
    """

    #: What `--help` lists the class's own options under.
    heading: ClassVar[str] = "Options"
    #: Options of its groups that the class has no use for, and so does not offer.
    not_offered: ClassVar[tuple[str, ...]] = ()
    #: Options that the class has a use for even without the others that they need.
    always_used: ClassVar[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        for name, option in self.options().items():
            if name in self.__dataclass_fields__ and getattr(self, name) is not option.default:
                object.__setattr__(self, name, _checked(option, getattr(self, name)))

    @classmethod
    def options(cls) -> Mapping[str, Option]:
        """Every option by its name, those of the groups included."""
        if cls not in _known_options:
            _known_options[cls] = _options_of(cls)
        return _known_options[cls]

    @classmethod
    def spellings(cls, name: str) -> list[str]:
        return cls.options()[name].spellings

    @classmethod
    def build(cls, /, *arguments: object, **values: object) -> Self:
        """From options by their names, whichever group holds each."""
        return cls(*arguments, **cls._fields_from(values, lambda name, kind: kind()))

    def replacing(self, /, **values: object) -> Self:
        """A copy with these options changed. None stands for the default."""
        return replace(self, **self._fields_from(values, lambda name, kind: getattr(self, name)))

    def value(self, name: str) -> Any:
        if name in self.__dataclass_fields__:
            return getattr(self, name)
        for holder, kind in _groups_of(type(self)).items():
            if name in kind.options():
                return getattr(self, holder).value(name)
        raise KeyError(name)

    def changed(self) -> dict[str, Any]:
        """The options whose values differ from their defaults."""
        options = self.options()
        values = {name: self.value(name) for name in options}
        return {name: value for name, value in values.items() if value != options[name].default}

    def part(self, kind: type[_Group]) -> _Group:
        """The values that this shares with another class of options."""
        shared = kind.options()
        return kind.build(**{name: self.value(name) for name in self.options() if name in shared})

    def words(self) -> list[str]:
        """The changed options as typed in a shell, the required ones first."""
        options, given = self.options(), self.changed()
        names = sorted(given, key=lambda name: not options[name].required)
        return [word for name in names for word in _typed(options[name], given[name])]

    def idle(self) -> list[str]:
        """The given options that have no effect, for want of another."""
        options, given = self.options(), self.changed()
        return [
            name
            for name in given
            if options[name].needs
            and name not in self.always_used
            and given.keys().isdisjoint(options[name].needs)
        ]

    def refuse_senseless(self) -> None:
        """Refuses options that have no effect, or that contradict each other."""
        options, given = self.options(), self.changed()
        for name in given:
            for other in given.keys() & options[name].excludes:
                both = f"{options[name].long_flag} and {options[other].long_flag}"
                raise UsageError(f"{both} cannot both apply. Give one.")
        for name in self.idle():
            option = options[name]
            needed = [options[other].long_flag for other in option.needs if other in options]
            raise UsageError(
                f"{option.long_flag} has no effect without {' or '.join(needed)}. "
                f"Add {'that' if len(needed) == 1 else 'one'}, or leave {option.long_flag} out."
            )

    @classmethod
    def _fields_from(
        cls, values: Mapping[str, object], current: Callable[[str, type[Options]], Options]
    ) -> dict[str, Any]:
        """Hands each value to its groups. `current` gives a group as it is before the change."""
        groups = _groups_of(cls)
        grouped = {name for name in cls.options() if name not in cls.__dataclass_fields__}
        own = {name: value for name, value in values.items() if name not in grouped}
        for holder, kind in groups.items():
            theirs = {
                name: values[name] for name in grouped & values.keys() & kind.options().keys()
            }
            if theirs:
                own[holder] = current(holder, kind).replacing(**theirs)
        return own


def _groups_of(owner: type[Options]) -> dict[str, type[Options]]:
    return {
        declared.name: declared.metadata["group"]
        for declared in fields(owner)
        if "group" in declared.metadata
    }


_known_options: dict[type, dict[str, Option]] = {}


def _options_of(owner: type[Options]) -> dict[str, Option]:
    found: dict[str, Option] = {}
    for declared in fields(owner):
        if "option" in declared.metadata:
            home: Any = next(c for c in owner.__mro__ if declared.name in get_annotations(c))
            option = declared.metadata["option"]
            found[declared.name] = option._replace(name=declared.name, heading=home.heading)
    for kind in _groups_of(owner).values():
        for name, option in kind.options().items():
            if name not in owner.__dataclass_fields__ and name not in owner.not_offered:
                found.setdefault(name, option)
    return found


def _typed(option: Option, value: object) -> Iterator[str]:
    for item in value if isinstance(value, tuple) else [value]:
        word = str(item)
        if option.kind in ("argument", "arguments"):
            looks_like_a_flag = word.startswith("-") and word != "-"
            yield f"./{word}" if looks_like_a_flag else word
        elif option.kind == "flag":
            yield option.spellings[0]
        else:
            yield from (option.spellings[0], word)


def _checked(option: Option, value: Any) -> object:
    """`value` in the one form that the command line gives."""
    if value is None:
        return None if option.default is MISSING else option.default
    if option.takes_function and callable(value):
        return value if isinstance(value, Hashable) else partial(value)
    if option.kind in ("many", "arguments"):
        return _several(option, value)
    if isinstance(value, Mapping) and (option.join or "=" in (option.metavar or "")):
        value = _several(option, value)
    if isinstance(value, range) or getattr(value, "ndim", 0) == 1:
        value = list(value)
    if isinstance(value, list | tuple):
        if value and "," in (option.metavar or "") and not isinstance(value[0], str):
            return ",".join(map(str, value))
        return _one_of(option, [_checked(option, item) for item in value])
    if option.kind == "flag":
        return bool(value)
    if option.kind == "count":
        number = operator.index(value)
        if number < option.least:
            bound = f"less than {option.least}" if number >= 0 else "negative"
            raise UsageError(f"{option.name} cannot be {bound}. Leave it out, or give a count.")
        return number
    if option.kind == "choice":
        if str(value).lower() not in option.choices:
            raise UsageError(f"{option.name} {value!r} is not one of {', '.join(option.choices)}.")
        return str(value).lower()
    if isinstance(value, Mapping | set):
        raise TypeError(f"{option.name} takes a string, as on the command line")
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def _several(option: Option, value: Any) -> tuple[str, ...]:
    if isinstance(value, Mapping):
        return tuple(f"{key}={item}" for key, item in value.items())
    items = [value] if isinstance(value, str | os.PathLike) else value
    values = tuple(os.fspath(item) for item in items)
    if option.required and not values:
        raise UsageError("No paths were given. Name a file, a folder, a glob or a shard pattern.")
    return values


def _one_of(option: Option, values: list[Any]) -> object:
    """The single value that stands for all those given."""
    if not values:
        return option.when_empty or option.default
    if len(values) > 1 and option.join:
        return option.join(values)
    first, *others = dict.fromkeys(values)
    if others:
        raise UsageError(
            f"{option.long_flag} takes one value, and got {first!r} and {others[0]!r}. "
            f"{option.instead_of_two}"
        )
    return first

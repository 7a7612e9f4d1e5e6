"""Command-line flags: absl and tf.flags, argparse, optparse, click, typer and fire.

A flag is an unknown value that has a default.
"""

import ast
import re
from dataclasses import dataclass, replace
from typing import Any

from tfrbrowse.codec.spec import Symbol
from tfrbrowse.specs.reading.evaluating.call_state import CallState
from tfrbrowse.specs.reading.evaluating.objects import (
    Attributes,
    Function,
    Instance,
    Model,
    Partial,
)
from tfrbrowse.specs.reading.values import ABSENT, MORE, Arguments, Table, Unknown, gap_in

ABSL = re.compile(r"(?:(?:absl|tf)\.(?:[\w.]+\.)?flags|gflags)\.(\w+)")
_ABSL_TYPES = {"integer": "int", "float": "float", "string": "str", "enum": "str"}
_SWITCHES = {"store_true": False, "store_false": True}
_RUNNERS = re.compile(r"(absl|tf)\.([\w.]+\.)?app\.run")


def call(reader: CallState, path: str, given: Arguments) -> Any:
    """Models a call of one of these libraries. ABSENT for any other path."""
    if (absl := ABSL.fullmatch(path)) and absl[1].startswith("DEFINE_"):
        return _define(reader, absl[1].removeprefix("DEFINE_"), given)
    if absl and absl[1] == "set_default" and isinstance(holder := given.get(0, ""), _Holder):
        return call_flags(
            reader, "set_default", Arguments(given.node, [holder.name, *given.args[1:]])
        )
    if _RUNNERS.fullmatch(path):
        main = given.get(0, "main", None) or reader.script.names.get("main")
        overrule(reader, reader.absl_flags, given.get(1, "argv", None), given.node)
        return reader.call(main, Arguments(given.node, [Unknown(given.node, "argv")]))
    if path in ("argparse.ArgumentParser", "optparse.OptionParser"):
        return _parser(reader, given)
    if path in ("click.option", "click.argument"):
        return _ClickOption(given)
    if path in ("typer.Option", "typer.Argument"):
        default = given.get(0, "default", ...)
        return Unknown(given.node) if default is ... else default
    return ABSENT


def flag(reader: CallState, name: str, default: Any, convert: Any, node: Any) -> Any:
    """The value of a flag, from --set or by default. Text goes through `convert`."""
    setter = reader.setup.setter
    if setting := setter.flags.get(name.rpartition(".")[2]):
        setter.used.add(setting)
        default = reader.deep_copy(setter.values[setting])
        default = (
            str(default)
            if convert == Symbol("str") and isinstance(default, int | float)
            else default
        )
    if isinstance(default, str) and convert is not None:
        default = reader.call(convert, Arguments(node, [default]))
    return default if setting else reader.assumed(name, default, node)


def overrule(reader: CallState, flags: Instance, words: Any, node: Any) -> None:
    """Makes the flags unknown if the script parses `words` of its own, not the command line."""
    is_command_line = (
        words is None
        or isinstance(words, Unknown)
        and all(
            isinstance(root.node, ast.arg) or "argv" in (root.name or "") for root in words.roots
        )
    )
    has_options = not isinstance(words, list | tuple) or any(
        not isinstance(word, str) or word.startswith("-") for word in words
    )
    if reader.is_argv_changed or has_options and not is_command_line:
        reader.spoil([flags], Unknown(node, is_effect=True))


def call_flags(reader: CallState, method: str, given: Arguments) -> Any:
    """A method of absl's FLAGS, or the object itself."""
    flags, name = reader.absl_flags, given.get(0, "name", None)
    if method == "set_default" and isinstance(name, str):
        value = flag(reader, f"FLAGS.{name}", given.get(1, "value"), None, given.node)
        return reader.put(flags.attributes, name, value, given.node)
    if method == "__call__":
        overrule(reader, flags, given.get(0, "argv", None), given.node)
    elif not re.match("mark_|is_parsed|flag_values_dict|flags_into|get_|append_flags_into", method):
        reader.spoil([flags], Unknown(given.node, is_effect=True))
    return Unknown(given.node)


def _define(reader: CallState, kind: str, given: Arguments) -> Any:
    name, default, node = given.get(0, "name"), given.get(1, "default"), given.node
    if not isinstance(name, str) or "flag_values" in given.kwargs or kind == "alias":
        return Unknown(node, is_harmless=True)
    convert: Any = None
    if kind in _ABSL_TYPES:
        convert = Symbol(_ABSL_TYPES[kind])
    elif kind in ("list", "spaceseplist"):
        convert = _Words("," if kind == "list" else None)
    elif kind.removeprefix("multi_") in _ABSL_TYPES:
        default = [default] if isinstance(default, int | float | str) else default
    elif kind not in ("bool", "boolean") or isinstance(default, str):
        default = ABSENT
    value = flag(reader, f"FLAGS.{name}", default, convert, node)
    reader.put(reader.absl_flags.attributes, name, value, node)
    return _Holder(reader.absl_flags, name, node)


@dataclass
class _Words(Model):
    """Reads a list flag's text."""

    separator: str | None

    def call(self, reader: CallState, method: str, given: Arguments) -> Any:
        words = given.args[0].split(self.separator) if given.args[0] else []
        return reader.made([word.strip() for word in words], given.node)


@dataclass(eq=False)
class _Holder(Model):
    """What absl's DEFINE functions return."""

    flags: Instance
    name: str
    node: Any

    def attribute(self, name: str) -> Any:
        unknown = Unknown(self.node, f"FLAGS.{self.name}")
        return self.flags.attributes.get(self.name, unknown) if name == "value" else unknown

    def call(self, reader: CallState, method: str, given: Arguments) -> Any:
        return reader.spoil([self.flags], Unknown(given.node, is_effect=True))


def _parser(reader: CallState, given: Arguments) -> "_Parser":
    parser = _Parser(reader.born(Table()))
    for parent in reader.listed(given.kwargs.get("parents", []), given.node):
        options = parent.options if isinstance(parent, _Parser) else Unknown(given.node)
        reader.merge(parser.options, options, given.node)
    if "argument_default" in given.kwargs:
        reader.put(parser.options, "\0no defaults", True, given.node)
    return parser


@dataclass(eq=False)
class _Parser(Model):
    """An argparse or optparse parser, with its groups and its subcommands."""

    #: By name: the default, and what converts text.
    options: Table
    is_subcommand: bool = False

    @property
    def holds(self) -> tuple[Any, ...]:
        return (self.options,)

    def call(self, reader: CallState, method: str, given: Arguments) -> Any:
        node = given.node
        if method in ("add_argument", "add_option"):
            self._add(reader, given)
        elif method in ("set_defaults", "set_default"):
            pairs = given.kwargs.items() if method == "set_defaults" else [tuple(given.args[:2])]
            for name, default in pairs:
                if name == MORE:
                    reader.blur(self.options, default)
                else:
                    self._set(reader, name, default, self._option(name)[1], node)
        elif method.startswith("parse_"):
            return self._parse(reader, method, given)
        elif method.startswith("add_"):
            return _Parser(self.options, self.is_subcommand or "parser" in method)
        return Unknown(node, is_harmless=True)

    def _option(self, name: str) -> tuple[Any, Any]:
        found = self.options.get(name)
        return found if isinstance(found, tuple) else (ABSENT, None)

    def _set(self, reader: CallState, name: Any, default: Any, convert: Any, node: Any) -> None:
        if self.is_subcommand and name in self.options and self._option(name)[0] != default:
            default = ABSENT
        reader.put(self.options, name, (default, convert), node)

    def _add(self, reader: CallState, given: Arguments) -> None:
        words, keywords = given.args, given.kwargs
        if not words or not all(isinstance(word, str) for word in words) or MORE in keywords:
            # It may be any option, and leaves the defaults of the others as they are.
            return
        word = next((spelling for spelling in words if spelling.startswith("--")), words[0])
        name = keywords.get("dest", word.lstrip("-").replace("-", "_"))
        action, convert = keywords.get("action"), keywords.get("type", Symbol("str"))
        is_optional = word.startswith("-") or keywords.get("nargs") == "?"
        implied = _SWITCHES.get(action) if isinstance(action, str) else None
        is_repeat = isinstance(name, str) and name in self.options and not self.is_subcommand
        default = self._option(name)[0] if is_repeat else implied
        if not is_repeat or implied is None or default is None:
            default = keywords.get("default", default)
        if not is_optional or keywords.get("required") or "\0no defaults" in self.options:
            default = ABSENT
        if isinstance(convert, str):
            convert = Symbol({"int": "int", "float": "float"}.get(convert, "str"))
        self._set(
            reader, name, default, None if action and action != "store" else convert, given.node
        )

    def _parse(self, reader: CallState, method: str, given: Arguments) -> Any:
        node, holder = given.node, reader.assigned_name or "args"
        parsed = Instance(None, reader.born(Attributes()), has_flags=True)
        for name in [name for name in self.options if not str(name).startswith("\0")]:
            parsed.attributes[name] = flag(reader, f"{holder}.{name}", *self._option(name), node)
        overrule(reader, parsed, given.get(0, "args", None), node)
        if (target := given.get(1, "namespace", None)) is not None:
            reader.spoil([target, parsed], Unknown(node, is_effect=True))
        is_pair = "known" in method or reader.is_unpacked
        return (parsed, Unknown(node, is_harmless=True)) if is_pair else parsed


@dataclass(eq=False)
class _ClickOption(Model):
    declared: Arguments

    def call(self, reader: CallState, method: str, given: Arguments) -> Any:
        function, words, keywords = given.get(0, ""), self.declared.args, self.declared.kwargs
        if not isinstance(function, Function) or gap_in(words) or not words:
            return function
        name = click_parameter([word for word in words if isinstance(word, str)])
        is_switch = keywords.get("is_flag") is True or any("/" in str(word) for word in words)
        default = keywords.get("default", False if is_switch else None)
        is_plain = not {"callback", "envvar", "flag_value", "multiple", MORE} & set(keywords)
        if not is_plain or isinstance(default, Function | Partial):
            default = ABSENT
        convert = keywords.get("type")
        convert = convert if isinstance(convert, Symbol) else None
        value = flag(reader, name, default, convert, self.declared.node)
        return replace(function, options={**function.options, name: value})


def click_parameter(words: list[str]) -> str:
    """The name of the parameter that click gives an option with these spellings."""
    names = [word.partition("/")[0] for word in words] or [""]
    name = min(
        names, key=lambda spelling: (not spelling.isidentifier(), not spelling.startswith("--"))
    )
    return name.lstrip("-").replace("-", "_").lower()

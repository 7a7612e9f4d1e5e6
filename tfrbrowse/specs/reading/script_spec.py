"""The dicts that a parser was given, as a spec, with whatever about them is not known."""

import ast
import math
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from os.path import basename
from typing import Any

from tfrbrowse.codec.spec import (
    NOT_A_FEATURE,
    Call,
    Entry,
    FeatureSpec,
    Ranking,
    Spec,
    Symbol,
)
from tfrbrowse.display.safe import safe
from tfrbrowse.records.record import FeatureKey, Section
from tfrbrowse.specs.reading.following.interpreter import Use
from tfrbrowse.specs.reading.readers import FileReader
from tfrbrowse.specs.reading.values import (
    ABSENT,
    MAX_ELEMENTS,
    MAX_ITEMS,
    MAX_KEYS,
    TOO_MANY_KEYS,
    SpecError,
    Table,
    TooLarge,
    Unknown,
    children,
    file_of,
    imported_place,
    options_of,
    parts,
    survey,
    text_of,
    unknowns_in,
)

_MOST_NESTING = 16
_PLAIN = (
    *(type(None), int, float, str, bytes, list, tuple, dict),
    *(Symbol, Call, FeatureSpec, Unknown),
)


@dataclass
class ScriptSpec:
    """One spec of a source. Entries that are not known are left out of `spec`."""

    spec: Spec
    #: What --name may call it: its own variable first, then the functions around it.
    names: tuple[str, ...] = ("spec",)
    line: int = 1
    #: The free names that it needs, each with a line that uses it.
    needs: dict[str, int] = field(default_factory=dict)
    #: The free names that the script only tests for truth.
    switches: set[str] = field(default_factory=set)
    error: SpecError | None = None
    #: The first line with a name that only TensorFlow 1 has, and that name.
    old_name: tuple[int, str] | None = None
    #: The defaults of flags and parameters that it rests on, by the names that --set takes.
    defaults: dict[str, Any] = field(default_factory=dict)
    #: The calls of TFRecordDataset whose records it parses.
    readers: list[FileReader] = field(default_factory=list)
    #: The line of a parser of single records that is given a batch.
    batch_line: int | None = None
    #: Whether the script batches in a way that can refuse the shape of an element.
    is_batched: bool = False
    #: The names given with --set that the script, or a file that it imports, uses.
    used_settings: frozenset[str] = frozenset()
    #: Whether the script defines it but, as far as can be seen, never parses with it.
    is_idle: bool = False
    #: Whether running the script from its top parses with it.
    is_reached: bool = False
    #: The keys that it may have, known or not.
    keys: set[FeatureKey] = field(default_factory=set)
    #: The unknown values that it depends on.
    unknowns: list[Unknown] = field(default_factory=list, repr=False)
    #: The same spec, but also needing the value that decides between it and a rival.
    undecided: "ScriptSpec | None" = None
    #: The steps that reading the script took.
    steps: int = 0

    @property
    def is_whole(self) -> bool:
        return not (self.needs or self.error)

    @property
    def label(self) -> str:
        return f"{self.names[0]} (line {self.line})"


def spec_of(use: Use) -> ScriptSpec:
    given: list[tuple[Section, Any]] = [
        ("context", use.parse.context),
        ("sequence", use.parse.sequence),
    ]
    tables = [table for _, table in given if isinstance(table, Table)]
    names = [table.name for table in tables] + [*reversed(use.owners)]
    names += [owner for table in tables for owner in reversed(table.owners)]
    found = ScriptSpec(
        Spec((), use.parse.is_sequence),
        tuple(dict.fromkeys(name for name in names if name not in ("", "lambda"))) or ("spec",),
        min((table.line for table in tables if table.line), default=use.line),
        is_idle=use.is_idle,
    )
    entries: list[Entry] = []
    for section, table in given:
        for option in options_of(table):
            keys = option if isinstance(option, Table) else ()
            found.keys.update(FeatureKey(section, key) for key in keys if isinstance(key, str))
        if isinstance(table, Table):
            entries += _entries(section, table, found)
        elif isinstance(table, Unknown) and table.name and table.default is ABSENT:
            found.error = SpecError(
                use.line,
                f"The spec `{safe(table.name, 60)}` is not built in this file, or in one beside "
                "it that can be read. Give the file that builds it, or use --run.",
            )
        elif isinstance(table, Unknown):
            depend_on(table, use.line, found)
        elif table is not None:
            found.error = SpecError(use.line, "The parser needs a dict of keys and features here.")
    found.spec = Spec(tuple(entries), use.parse.is_sequence, _ranking(use, found))
    found.keys.update(entry.stored for entry in entries)
    return found


def _ranking(use: Use, found: ScriptSpec) -> Ranking | None:
    ranking = use.parse.ranking
    for unknown in unknowns_in(ranking or ()):
        depend_on(unknown, use.line, found)
    if ranking is None or isinstance(ranking.layout, Unknown):
        return None
    has_size = isinstance(ranking.list_size, int) and ranking.list_size > 0
    return ranking if has_size else ranking._replace(list_size=None)


def _entries(section: Section, table: Table, found: ScriptSpec) -> Iterator[Entry]:
    if len(table) > MAX_KEYS:
        raise SpecError(table.line, TOO_MANY_KEYS)
    room = 4 * MAX_ITEMS
    for key, value in table.items():
        place = table.places.get(key)
        written = value.span if isinstance(value, FeatureSpec) and not place else place
        line = written.line if written and not written.file else table.line
        try:
            size, others = survey([key, value])
            if (room := room - size) < 0:
                raise TooLarge
        except TooLarge as error:
            raise SpecError(line, f"This is too large to read: {error}.") from None
        for unknown in (unknowns := unknowns_in(others)):
            depend_on(unknown, line, found)
        if unknowns:
            continue
        key = key.decode(errors="replace") if isinstance(key, bytes) else key
        if fault := _fault(key, value):
            found.error = found.error or SpecError(line, fault)
        else:
            is_feature = isinstance(value, FeatureSpec)
            feature = value if is_feature else FeatureSpec(NOT_A_FEATURE, {"value": value})
            yield Entry(section, key, feature, line, place, imported_place(written))


def _fault(key: Any, value: Any) -> str | None:
    if not isinstance(key, str) or key.encode(errors="replace").decode() != key:
        return f"The key {safe(repr(key), 40)} is not text. Keys are strings."
    for part in parts(value):
        if not isinstance(part, _PLAIN):
            return f"A {type(part).__name__.lower()} cannot stand in a spec. Write the value out."
        if isinstance(part, FeatureSpec) and _elements(part.get("shape")) > MAX_ELEMENTS:
            return f"A shape may have at most {MAX_ELEMENTS:,} elements. Check this one."
        if isinstance(part, Call) and _elements(_array_shape(part)) > MAX_ELEMENTS // 8:
            return f"A default may have at most {MAX_ELEMENTS // 8:,} elements. Check this one."
    level = [value]
    for _ in range(_MOST_NESTING):
        level = [part for outer in level for part in children(outer)]
    return "This nests too deeply. Simplify it." if level else None


def _array_shape(call: Call) -> Any:
    place = {"constant": 2, "array": 9}.get(call.function.path.rpartition(".")[2], 0)
    by_place = call.args[place] if place < len(call.args) else None
    return call.kwargs.get("shape", call.kwargs.get("dims", by_place))


def _elements(shape: Any) -> float:
    sizes = [min(abs(size), 1 << 40) for size in parts(shape) if isinstance(size, int) and size]
    return math.prod(map(float, sizes))


def depend_on(unknown: Unknown, line: int, found: ScriptSpec) -> None:
    """Notes that the spec needs this value, as a question or as an error."""
    found.unknowns.append(unknown)
    for root in unknown.roots:
        if root.name:
            found.needs.setdefault(root.name, line)
        elif not found.error:
            file = file_of(root.node)
            place = f"In {safe(basename(file))}, on line {root.node.lineno}, " if file else ""
            found.error = SpecError(line if file else root.node.lineno, place + _why_unknown(root))


def _why_unknown(unknown: Unknown) -> str:
    try:
        whole = text_of(unknown.node)
    except RecursionError:
        whole = "this"
    text = safe(whole.partition("\n")[0], 60)
    if unknown.fault:
        return f"`{text}` cannot be worked out: {safe(unknown.fault.rstrip('.'))}. Use --run."
    if unknown.may_raise:
        return (
            f"The spec depends on whether `{text}` raises an exception, which only running it "
            "would tell. Use --run."
        )
    if unknown.is_effect:
        can_be_set = text == whole and isinstance(unknown.node, ast.Call | ast.Name | ast.Attribute)
        setting = shlex.quote(f"{text}=None")
        advice = f", or if it does not, --set {setting}" if can_be_set else ""
        return f"`{text}` may change the spec, and cannot be read. Use --run{advice}."
    return (
        f"`{text}` would have to be run, and reading a spec runs no code. "
        "Give its value with --set, or use --run."
    )

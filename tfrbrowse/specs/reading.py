"""The specs in a dict, a snippet, a script or a TFX schema. None of the code is run."""

import ast
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from tfrbrowse.codec.spec import (
    NOT_A_FEATURE,
    SIGNATURES,
    STEPS,
    Call,
    Entry,
    FeatureSpec,
    Spec,
    Symbol,
)
from tfrbrowse.display.safe import safe
from tfrbrowse.records.record import Section
from tfrbrowse.specs import tfx
from tfrbrowse.specs.calls import Use
from tfrbrowse.specs.expressions import PARSERS
from tfrbrowse.specs.statements import TOO_LONG, Interpreter
from tfrbrowse.specs.syntax import parse_source
from tfrbrowse.specs.values import (
    MAX_ELEMENTS,
    MAX_ITEMS,
    MAX_KEYS,
    TOO_MANY_KEYS,
    SpecError,
    Table,
    TooLarge,
    Unknown,
    parts,
    survey,
)

_MOST_SPECS = 100
_MOST_NESTING = 16
_PLAIN = (
    *(type(None), int, float, str, bytes, list, tuple, dict),
    *(Symbol, Call, FeatureSpec, Unknown),
)


class NoSpec(SpecError):
    pass


@dataclass
class Found:
    """One spec of a source. Entries that are not known are left out of `spec`."""

    spec: Spec
    #: Its variables and the functions around it, any of which chooses it. The first is its own.
    names: tuple[str, ...] = ("spec",)
    line: int = 1
    #: The free names that it needs, each with a line that uses it.
    needs: dict[str, int] = field(default_factory=dict)
    error: SpecError | None = None
    #: The first line with a name that only TensorFlow 1 has, and that name.
    old_name: tuple[int, str] | None = None

    @property
    def is_whole(self) -> bool:
        return not (self.needs or self.error)

    @property
    def label(self) -> str:
        return f"{self.names[0]} (line {self.line})"


def read_specs(source: str, settings: Mapping[str, Any] | None = None) -> list[Found]:
    """At least one, in the order of their lines."""
    if tfx.is_schema(source):
        return [Found(tfx.read_schema(source), ("schema",))]
    module = parse_source(source)
    reach = _reach(module)
    for patient in (False, True):
        interpreter = Interpreter(settings or {}, patient)
        interpreter.read(module, reach)
        found = _distinct(_specs(interpreter))
        cut_short = not found or any(one.error and TOO_LONG in one.error.cause for one in found)
        if not (interpreter.gave_up and cut_short):
            break
    if not found:
        raise NoSpec(
            None,
            "No parse spec was found. One looks like "
            '{"label": tf.io.FixedLenFeature([], tf.int64)}.',
        )
    return found


def _reach(module: ast.Module) -> dict[ast.AST, int]:
    """The functions that lead to a spec, each with the number of calls on the way."""
    users: dict[str, list[ast.AST]] = defaultdict(list)
    names = {*SIGNATURES, *PARSERS}
    waiting: list[tuple[ast.AST, tuple[ast.AST, ...]]] = [(module, ())]
    while waiting:
        node, around = waiting.pop()
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
            around = (*around[-4:], node)
        elif isinstance(node, ast.Name | ast.Attribute):
            users[node.id if isinstance(node, ast.Name) else node.attr] += around
        elif isinstance(node, ast.alias) and node.asname and node.name in names:
            names.add(node.asname)
        waiting += [(child, around) for child in ast.iter_child_nodes(node)]
    reach: dict[ast.AST, int] = {}
    for calls in range(8):
        reached = [user for name in names for user in users[name] if user not in reach]
        reach.update(dict.fromkeys(reached, calls))
        names = {getattr(function, "name", "") for function in reached}
    return reach


def _specs(interpreter: Interpreter) -> Iterator[Found]:
    uses = [
        use
        for use in interpreter.uses[:_MOST_SPECS]
        if any(isinstance(table, Table) and table for table in (use.context, use.sequence))
    ]
    tables = [table for table in interpreter.tables if _holds_features(table)]
    used = [one for use in uses for one in (use.context, use.sequence) if isinstance(one, Table)]
    tables = tables[-_MOST_SPECS:]
    spare = [table for table in tables if not _is_part(table, used, tables)]
    uses += _guessed_uses(spare, interpreter.tables)
    if not uses:
        # Say what the parser's argument waits for, which is better than finding nothing.
        uses = [use for use in interpreter.uses[:1] if use.context is not None]
    for use in uses:
        yield replace(_found(use), old_name=interpreter.old_name)


def _holds_features(table: Table) -> bool:
    # A stray comma makes a tuple of one.
    values = (one[0] if type(one) is tuple and len(one) == 1 else one for one in table.values())
    return any(isinstance(value, FeatureSpec) for value in values)


def _is_part(table: Table, used: list[Table], tables: list[Table]) -> bool:
    """Whether its features went into a larger dict, or into one that a parser was given."""
    larger = [other for other in tables if len(other) > len(table)]
    return any(
        all(other.get(key) is value for key, value in table.items()) for other in used + larger
    )


def _guessed_uses(tables: list[Table], every: list[Table]) -> Iterator[Use]:
    """For dicts that no parser is given, their names say which are context and sequence."""

    def is_context(table: Table) -> bool:
        return "context" in table.name.lower() or "ctx" in table.name.lower()

    def is_lists(table: Table) -> bool:
        kinds = {value.kind for value in table.values() if isinstance(value, FeatureSpec)}
        says_so = any(word in table.name.lower() for word in ("seq", "feature_list"))
        has_partner = any(is_context(other) and other.owners == table.owners for other in every)
        if is_context(table) or not says_so:
            return has_partner and not is_context(table) and kinds == {STEPS}
        return has_partner or STEPS in kinds or table.name.lower().startswith("sequence_")

    contexts = [table for table in tables if is_context(table)]
    paired = set()
    for lists in filter(is_lists, tables):
        near = [table for table in contexts if table.owners == lists.owners]
        plain = [table for table in tables if table.owners == lists.owners and not is_lists(table)]
        context = min(near or plain, key=lambda table: abs(table.line - lists.line), default=None)
        paired |= {id(lists), id(context)}
        yield Use(context, lists, True, lists.line, lists.owners)
    for table in tables:
        if id(table) not in paired:
            yield Use(table, None, table.name == "context_features", table.line, table.owners)


def _found(use: Use) -> Found:
    given: list[tuple[Section, Any]] = [("context", use.context), ("sequence", use.sequence)]
    tables = [table for _, table in given if isinstance(table, Table)]
    names = [table.name for table in tables] + [*reversed(use.owners)]
    names += [owner for table in tables for owner in reversed(table.owners)]
    found = Found(
        Spec((), use.is_sequence),
        tuple(dict.fromkeys(name for name in names if name not in ("", "lambda"))) or ("spec",),
        min((table.line for table in tables if table.line), default=use.line),
    )
    entries = []
    for section, table in given:
        if isinstance(table, Table):
            entries += _entries(section, table, found)
        elif isinstance(table, Unknown) and table.name:
            found.error = SpecError(
                use.line,
                f"The spec `{safe(table.name, 60)}` is not built in this file. "
                "Give the file that builds it.",
            )
        elif isinstance(table, Unknown):
            _note(table, use.line, found)
        elif table is not None:
            found.error = SpecError(use.line, "The parser needs a dict of keys and features here.")
    return replace(found, spec=found.spec.having(entries))


def _entries(section: Section, table: Table, found: Found) -> Iterator[Entry]:
    if len(table) > MAX_KEYS:
        raise SpecError(table.line, TOO_MANY_KEYS)
    room = 4 * MAX_ITEMS
    for key, value in table.items():
        place = table.places.get(key)
        written = value.span if isinstance(value, FeatureSpec) and not place else place
        line = written.line if written else table.line
        try:
            size, unknowns = survey([key, value])
            if (room := room - size) < 0:
                raise TooLarge
        except TooLarge as error:
            raise SpecError(line, f"This is too large to read: {error}.") from None
        for unknown in unknowns:
            _note(unknown, line, found)
        if unknowns:
            continue
        key = key.decode(errors="replace") if isinstance(key, bytes) else key
        if fault := _fault(key, value):
            found.error = found.error or SpecError(line, fault)
        else:
            is_feature = isinstance(value, FeatureSpec)
            feature = value if is_feature else FeatureSpec(NOT_A_FEATURE, {"value": value})
            yield Entry(section, key, feature, line, place)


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
        level = [part for one in level for part in _children(one)]
    return "This nests too deeply. Simplify it." if level else None


def _children(value: Any) -> list[Any]:
    if isinstance(value, FeatureSpec):
        return [*value.arguments.values(), *value.surplus]
    if isinstance(value, Call):
        return [*value.args, *value.kwargs.values()]
    if isinstance(value, dict):
        return [*value, *value.values()]
    return list(value) if isinstance(value, list | tuple) else []


def _array_shape(call: Call) -> Any:
    place = {"constant": 2, "array": 9}.get(call.function.path.rpartition(".")[2], 0)
    by_place = call.args[place] if place < len(call.args) else None
    return call.kwargs.get("shape", call.kwargs.get("dims", by_place))


def _elements(shape: Any) -> float:
    sizes = [min(abs(size), 1 << 40) for size in parts(shape) if isinstance(size, int) and size]
    return math.prod(map(float, sizes))


def _note(unknown: Unknown, line: int, found: Found) -> None:
    for root in unknown.roots:
        if root.name:
            found.needs.setdefault(root.name, line)
        elif not found.error:
            found.error = SpecError(root.node.lineno, _why_unknown(root))


def _why_unknown(unknown: Unknown) -> str:
    try:
        text = safe(ast.unparse(unknown.node).partition("\n")[0], 60)
    except RecursionError:
        text = "this"
    if unknown.fault:
        return f"`{text}` cannot be worked out: {safe(unknown.fault.rstrip('.'))}."
    return (
        f"`{text}` would have to be run, and reading a spec runs no code. "
        "Write its value out, or give it with --set."
    )


def _distinct(specs: Iterator[Found]) -> list[Found]:
    """A function read twice gives its spec twice, perhaps once without its arguments."""
    kept: list[Found] = []
    for one in sorted(specs, key=lambda one: not one.is_whole):
        same = (
            other
            for other in kept
            if (other.line == one.line and not one.is_whole)
            or (one.is_whole and other.spec == one.spec)
        )
        if twin := next(same, None):
            twin.names = tuple(dict.fromkeys(twin.names + one.names))
        else:
            kept.append(one)
    return sorted(kept, key=lambda one: one.line)

"""Operators and methods, on values that may be unknown in whole or in part."""

import ast
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from tfrbrowse.codec.spec import Call, FeatureSpec, Symbol
from tfrbrowse.specs.reading.evaluating import pure
from tfrbrowse.specs.reading.evaluating.effects import Effects
from tfrbrowse.specs.reading.evaluating.objects import Attributes, Class, Function, Instance, Module
from tfrbrowse.specs.reading.values import (
    ABSENT,
    MAX_KEYS,
    MAX_STEPS,
    MORE,
    SCALARS,
    TOO_MANY_KEYS,
    Arguments,
    Gap,
    Lazy,
    SpecError,
    Table,
    TooLarge,
    Unknown,
    gap_in,
    parts,
    span_of,
    survey,
    unknowns_in,
)

_FAULTS = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError, RuntimeError)
_ITEMS_A_STEP = 8
#: How much of the steps that are left one loop may take.
_SHARE_OF_LOOP = 3 / 4
#: A loop that trains goes on making calls that cannot be read, and may parse in every epoch.
_MOST_BLIND_CALLS, _MOST_PARSES = 1000, 40
#: Given the arguments and what in them is not plain data, whether the function can be trusted.
Trust = Callable[[Any, list[Any]], bool]


def arranging(args: Any, others: list[Any]) -> bool:
    """A `Trust` for functions such as `zip`, which move items without looking at them."""
    return not any(
        gap_in(argument) or isinstance(argument, Unknown | Instance | Class | Lazy)
        for argument in args
    )


def comparing(args: Any, others: list[Any]) -> bool:
    """A `Trust` for `==` and the like, which holds only where we can compare as Python does.

    A dtype of TensorFlow equals its own name, and a member of an enumeration may equal its value.
    Our stand-ins for them do not.
    """
    members = [
        other for other in others if isinstance(other, Instance) and other.cls and other.cls.members
    ]
    symbols = [other for other in others if isinstance(other, Symbol)]
    libraries = {symbol.path.rpartition(".")[0] for symbol in symbols}
    code = [other for other in others if isinstance(other, Class | Function | Module)]
    is_loose = members or libraries - {""}
    is_mixed = len(libraries) > 1 or is_loose and any(isinstance(p, int | str) for p in parts(args))
    return len(members) + len(symbols) + len(code) == len(others) and not is_mixed


class Operations(Effects):
    def apply(
        self, node: Any, function: Callable[..., Any], *args: Any, trust: Trust | None = None
    ) -> Any:
        """Really calls a pure function, or gives an unknown value if an argument is not known.

        The function must not return a list or a dict that already exists, since the result is
        registered as new.
        """
        try:
            size, others = (0, []) if pure.are_numbers(args) else survey(args)
            self.spend(size // _ITEMS_A_STEP)
            if others and not (trust and trust(args, others)):
                outermost = unknowns_in([*args, *map(gap_in, args)])
                why = outermost or unknowns_in(others) or [Unknown(node)]
                return Unknown.of(why, args)
            return self.made(pure.bounded(function(*args)), node)
        except _FAULTS as error:
            return self.failed(node, error)

    def failed(self, node: Any, error: Exception) -> Unknown:
        self.spend(MAX_STEPS // 10 if isinstance(error, TooLarge) else 1)
        cause = f"there is no key {error}" if isinstance(error, KeyError) else str(error)
        return self.risk(Unknown(node, fault=cause[:200]))

    def truth(self, value: Any, node: Any) -> bool | Unknown:
        if isinstance(value, Unknown):
            return value
        if isinstance(value, Instance) and value.cls:
            is_plain = all(
                isinstance(base, Class) and not {"__bool__", "__len__"} & set(base.attributes)
                for base in value.cls.order
            )
            return is_plain or Unknown(node)
        if isinstance(value, Call):
            return Unknown(node)
        return gap_in(value) or bool(value)

    def items_of(self, value: Any) -> Any:
        """What a loop over it would meet, if it is an iterator, an enumeration or a named tuple."""
        if isinstance(value, Lazy):
            return self.consume(value)
        if isinstance(value, Unknown):
            self.consume_all([value])
        if isinstance(value, Class) and value.members:
            return value.members
        if isinstance(value, Instance) and value.cls and value.cls.is_tuple:
            return tuple(value.attributes.get(name) for name in value.cls.fields or ())
        return value

    def listed(self, value: Any, node: Any) -> list[Any]:
        """The items that a loop over the value would meet, or a list of one `Gap`."""
        found = self.apply(node, pure.listed, self.items_of(value), trust=arranging)
        return [Gap.of([found])] if isinstance(found, Unknown) else found

    def each(self, value: Any, node: Any) -> Iterator[Any]:
        """The same items one by one, so that a loop sees what its body appends."""
        is_live = isinstance(value, range) or isinstance(value, list) and not gap_in(value)
        return self.rounds(value if is_live else self.listed(value, node), node)

    def rounds(self, items: Iterable[Any], node: Any) -> Iterator[Any]:
        """The items of a loop. If it takes too long, a gap stands for the rest of them."""
        start, risks, parses = self.steps, len(self.risks), self.parses
        for item in items:
            is_long = self.steps - start > _SHARE_OF_LOOP * (MAX_STEPS - start)
            if is_long and isinstance(node, ast.While):
                raise SpecError(self.line_of(node), "This loop is too long to follow. Use --run.")
            is_blind = len(self.risks) - risks > _MOST_BLIND_CALLS
            if is_long or is_blind or self.parses - parses > _MOST_PARSES:
                item = Gap.of([Unknown(node, fault="the loop is too long to follow")], [items])
            yield item
            if type(item) is Gap:
                return
            if isinstance(items, list) and (gap := gap_in(items[:1])):
                yield gap
                return

    def operate(self, node: Any, op: ast.AST, *args: Any) -> Any:
        if type(op) not in pure.OPERATORS:
            return Unknown(node)
        left, right = args[0], args[-1]
        if isinstance(op, ast.In | ast.NotIn):
            args = left, self.items_of(right)
        trust: Trust | None = None
        if isinstance(op, ast.BitOr) and isinstance(left, dict):
            self.merge(table := self.made(pure.table(left), node), right, node)
            return table
        if isinstance(op, ast.In | ast.NotIn) and isinstance(right, dict):
            found = self.lookup(right, left, node)
            is_sure = MORE not in right and not unknowns_in([self._key(left, node)])
            if is_sure or not isinstance(found, Unknown):
                return (found is ABSENT) == isinstance(op, ast.NotIn)
            return Unknown.of(unknowns_in([left, right.get(MORE)]) or [found])
        if isinstance(op, ast.Is | ast.IsNot):
            unknowns = unknowns_in(args)
            return Unknown.of(unknowns) if unknowns else pure.OPERATORS[type(op)](*args)
        if isinstance(op, ast.cmpop):
            trust = comparing
        elif isinstance(op, ast.Add | ast.Mult) and isinstance(left, list | tuple):
            trust = arranging
        return self.apply(node, pure.OPERATORS[type(op)], *args, trust=trust)

    def _key(self, key: Any, node: Any) -> Any:
        if isinstance(key, str | int | Unknown):
            return key
        return self.apply(node, lambda key: (hash(key), key)[1], key, trust=comparing)

    def lookup(self, table: dict[Any, Any], key: Any, node: Any) -> Any:
        """ABSENT if the key is surely not there."""
        if isinstance(key := self._key(key, node), Unknown):
            self.spend(len(table) // 16)
            return Unknown.of([key], table.values())
        if key in table:
            return table[key]
        if MORE in table:
            return Unknown.of([table[MORE]])
        is_sure = isinstance(key, str | int) and all(isinstance(k, str | int) for k in table)
        return (
            ABSENT
            if is_sure or comparing([key, *table], survey([key, *table])[1])
            else Unknown(node)
        )

    def put(self, table: Table, key: Any, value: Any, node: Any) -> None:
        if isinstance(key := self._key(key, node), Unknown):
            self.blur(table, Unknown.of([key], [value]))
            return
        if len(table) >= MAX_KEYS and isinstance(value, FeatureSpec) and key not in table:
            raise SpecError(self.line_of(node), TOO_MANY_KEYS)
        self.changing(table)
        table[key] = value
        table.places[key] = span_of(node)

    def merge(self, table: Table, more: Any, node: Any) -> None:
        """Does `table.update(more)`."""
        if not isinstance(more, dict):
            more = self.apply(node, pure.table, more, trust=arranging)
        if why := more if isinstance(more, Unknown) else more.get(MORE):
            self.blur(table, why)
        if isinstance(more, dict):
            self.spend(len(more) // _ITEMS_A_STEP)
            self.changing(table)
            table.update(more)
            table.places.update(getattr(more, "places", {}))

    def method(self, owner: Any, name: str, given: Arguments) -> Any:
        """Calls a method of a string or a container."""
        node, args = given.node, given.args
        if name not in ("get", "pop", "setdefault", "append", "insert"):
            args = [self.items_of(argument) for argument in args]
        if isinstance(owner, Table) and name in ("get", "pop", "setdefault") and args:
            return self._keyed(owner, name, given)
        if isinstance(owner, Table) and name == "update":
            for more in (*args, given.kwargs):
                self.merge(owner, more, node)
            return None
        if isinstance(owner, dict) and name in ("items", "keys", "values"):
            return getattr(owner, name)()
        if isinstance(owner, list | dict | set) and name == "copy":
            return self.made(pure.copied(owner), node)
        if isinstance(owner, list) and name == "append" and len(args) == 1 and not gap_in(args):
            self.changing(owner)
            owner.append(args[0])
            return None

        def run(*rest: Any) -> Any:
            return pure.call_method(owner, name, *rest[1 : len(args) + 1], **given.kwargs)

        if name in pure.READING_METHODS or not isinstance(owner, list | dict | set):
            trust = comparing if name in ("index", "count") else None
            if name not in pure.READING_METHODS:
                return Unknown(node)
            return self.apply(node, run, owner, *args, *given.kwargs.values(), trust=trust)
        self.changing(owner)
        found: Any = Unknown(node, is_effect=True)
        if name in pure.CHANGING_METHODS:
            trust = arranging if name in pure.ARRANGING_METHODS and not given.kwargs else None
            # In a tuple, since what it gives is not new.
            found = self.apply(
                node, lambda *rest: (run(*rest),), owner, *args, *given.kwargs.values(), trust=trust
            )
        if isinstance(found, Unknown):
            self.blur(owner, Unknown.of([found], args))
            return found
        return found[0]

    def _keyed(self, table: Table, name: str, given: Arguments) -> Any:
        """Calls `get`, `pop` or `setdefault` of a dict."""
        node, key = given.node, given.args[0]
        found, default = self.lookup(table, key, node), given.get(1, "default", None)
        if found is ABSENT and name == "pop" and len(given.args) < 2:
            return self.failed(node, KeyError(key))
        if found is ABSENT:
            if name == "setdefault":
                self.put(table, key, default, node)
            return default
        if name == "pop":
            self.remove(table, key, node)
        if isinstance(found, Unknown) and (MORE in table or isinstance(key, Unknown)):
            found = Unknown.of([found], [default])
            if name == "setdefault":
                self.put(table, key, found, node)
        return found

    def remove(self, table: Table, key: Any, node: Any) -> None:
        if isinstance(key := self._key(key, node), Unknown):
            self.blur(table, key)
        elif key in table or MORE in table:
            self.changing(table)
            table.pop(key, None)
        else:
            self.failed(node, KeyError(key))

    def deep_copy(self, value: Any, copies: dict[int, Any] | None = None) -> Any:
        copies = {} if copies is None else copies
        self.spend(0 if isinstance(value, SCALARS) else 1)
        if id(value) in copies:
            return copies[id(value)]
        copy = partial(self.deep_copy, copies=copies)
        if isinstance(value, dict):
            made = copies[id(value)] = self.born(
                Attributes() if type(value) is Attributes else Table()
            )
            made.update({key: copy(item) for key, item in value.items()})
            vars(made).update(
                getattr(value, "__dict__", {}), places=dict(getattr(value, "places", {}))
            )
            return made
        if isinstance(value, list | set):
            items = copies[id(value)] = self.born(type(value)())
            (items.extend if isinstance(items, list) else items.update)(map(copy, value))
            return items
        if isinstance(value, tuple):
            return tuple(map(copy, value))
        if isinstance(value, FeatureSpec):
            arguments = {name: copy(argument) for name, argument in value.arguments.items()}
            return replace(value, arguments=arguments, surplus=copy(value.surplus))
        if isinstance(value, Call):
            return replace(value, args=copy(value.args), kwargs=dict(copy(value.kwargs)))
        if isinstance(value, Instance) and not (value.cls and value.cls.members):
            twin = copies[id(value)] = replace(value)
            twin.attributes = copy(value.attributes)
            return twin
        return value
